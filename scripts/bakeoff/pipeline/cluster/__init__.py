"""Handing batches to jobs that share no memory, each with its share of the limits."""
