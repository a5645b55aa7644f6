"""Race, twin and olympiad: each writes a config and its cases, for the same pipeline."""
