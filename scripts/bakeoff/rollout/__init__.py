"""After the decision: the config that carries it out, and whether it still holds in production."""
