"""Statistics, cost and the decision, as pure functions."""
