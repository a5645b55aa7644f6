"""The import of a promptfoo config."""
