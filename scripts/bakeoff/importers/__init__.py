"""Turning what a user already has, such as a log of requests, into a config and cases."""
