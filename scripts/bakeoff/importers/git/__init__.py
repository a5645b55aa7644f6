"""Importing a git repository: the commits of its history that its tests show to be fixes."""
