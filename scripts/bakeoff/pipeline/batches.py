"""Dividing a large matrix into batches of whole cases."""

from bakeoff.comparison.model import Cell, Comparison


def batches_of(comparison: Comparison) -> list[tuple[Cell, ...]]:
    """On one machine a single batch is best: its pool never waits at the end of one batch for the next to begin."""
    per_case = comparison.repeats * len(comparison.lanes)
    size = max(1, (comparison.batch_size or len(comparison.cells)) // per_case) * per_case
    return [comparison.cells[start : start + size] for start in range(0, len(comparison.cells), size)]
