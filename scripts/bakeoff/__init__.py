"""Find out whether a cheaper or newer language model can take over a real job."""

__version__ = "0.1.0"
