"""Importing a log of requests and replies."""
