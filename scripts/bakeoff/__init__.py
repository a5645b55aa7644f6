"""Find out whether a cheaper or newer language model can take over a real job."""

from typing import TYPE_CHECKING

from bakeoff.errors import UserError

if TYPE_CHECKING:
    from bakeoff.api import Results, plan, results, run

__all__ = ["Results", "UserError", "plan", "results", "run"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """Imports the engine only when it is asked for, so that `bakeoff --help` is quick."""
    if name not in __all__:
        raise AttributeError(f"module 'bakeoff' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("bakeoff.api"), name)
