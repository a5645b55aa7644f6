"""A model's opinion of each answer, backed by quotes."""
