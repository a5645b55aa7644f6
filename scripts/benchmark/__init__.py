"""Times bakeoff, promptfoo and Inspect on the same work. docs/speed.md has the method."""
