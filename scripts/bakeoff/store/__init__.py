"""What cost money or a person's time: its records, its store, and what can be read from it."""
