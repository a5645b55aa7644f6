"""Fitting a prompt to a lane, with GEPA as the optimiser."""
