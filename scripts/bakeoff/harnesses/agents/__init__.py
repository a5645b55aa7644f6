"""Agents: programs that work in a folder. One module for each CLI, around one way of running them."""
