"""Importing a Ringer manifest."""
