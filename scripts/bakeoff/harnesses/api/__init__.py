"""Lanes that make one HTTP request, in one of two wire formats."""
