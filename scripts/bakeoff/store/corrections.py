"""Corrections to bakeoff that changed how an answer is made, but not its key.

Stored answers are kept. Each new attempt records the corrections that it was made with, so that a comparison can
tell when it mixes answers from before one with answers from after it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from bakeoff.config.model import Cell
from bakeoff.store.records import Attempt, Reply

_FACT = "corrections"


@dataclass(frozen=True)
class Correction:
    """One such change. Its name is stored, so it never changes."""

    name: str
    change: str  # completes "Some answers were made before ..."
    affects: Callable[[Cell], bool]


CORRECTIONS: tuple[Correction, ...] = ()


def with_corrections(reply: Reply, cell: Cell) -> Reply:
    """The reply, with the names of those that affect its cell among the facts of its receipt."""
    names = [correction.name for correction in CORRECTIONS if correction.affects(cell)]
    return replace(reply, facts=reply.facts | {_FACT: " ".join(names)}) if names else reply


def ways_made(attempt: Attempt, cell: Cell) -> Iterator[tuple[Correction, bool]]:
    """Each correction that affects the cell, and whether the attempt was made with it."""
    recorded = attempt.reply.facts.get(_FACT, "").split()
    return ((correction, correction.name in recorded) for correction in CORRECTIONS if correction.affects(cell))
