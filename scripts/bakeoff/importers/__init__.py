"""Turning another tool's manifest into a config and cases."""
