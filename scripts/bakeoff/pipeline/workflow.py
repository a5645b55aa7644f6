"""The public name of what a Snakefile calls."""

from bakeoff.workflow.pipeline import Pipeline

__all__ = ["Pipeline"]
