"""A table of inputs and right answers, as a project."""
