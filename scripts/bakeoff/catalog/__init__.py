"""The models that OpenRouter serves, from a dated local copy."""
