"""Lanes that make one HTTP request, in one of three wire formats."""
