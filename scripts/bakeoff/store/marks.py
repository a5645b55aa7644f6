"""Human marks, tied to the id of the attempt that was reviewed."""

from collections.abc import Iterable

from bakeoff.store.records import Mark, Marks
from bakeoff.store.store import Store


def save_marks(store: Store, marks: Iterable[Mark]) -> None:
    store.record_dir("marks").append("marks", Marks(marks=tuple(marks)))


def current_marks(store: Store) -> dict[str, tuple[Mark, ...]]:
    """By attempt id, each reviewer's last mark unless it was taken back."""
    latest: dict[str, dict[str, Mark]] = {}
    for saved in store.record_dir("marks").read("marks", Marks):
        for mark in saved.marks:
            latest.setdefault(mark.attempt, {})[mark.reviewer] = mark
    return {
        attempt: current
        for attempt, marks in latest.items()
        if (current := tuple(mark for mark in marks.values() if mark.accepted is not None))
    }
