"""Each candidate against the baseline, the gates with their words, and the one recommendation."""
