"""Choosing two rounds or two systems from history, and finding each lane on both sides."""

from collections.abc import Callable, Iterator, Sequence

from bakeoff.config.text import suggestion
from bakeoff.errors import UserError
from bakeoff.grouping import grouped
from bakeoff.history.contrast import Across, Cells, Contrast, contrast, round_name
from bakeoff.history.past import PastCell, first_used
from bakeoff.words import listed

_NOUNS = {"time": "round", "system": "system"}
_HOW_TO_GET_TWO = {
    "time": "Set a new `round` in the config, or give a race --round, and run it again.",
    "system": "Run the same config in a folder of its own on each machine, and name both folders with --project.",
}


def compare_sides(
    cells: Cells, across: Across, names: Sequence[str], lane: str | None = None, task_type: str | None = None
) -> tuple[list[Contrast], list[str]]:
    """A contrast for each lane that both sides have, and a line on each lane that has none."""
    cells = _only(cells, "--lane", lane, lambda cell: (cell.lane.name, cell.lane.model))
    cells = _only(cells, "--task-type", task_type, lambda cell: (cell.outcome.task_type,))
    sides = grouped(cells, round_name if across == "time" else lambda cell: cell.system or "")
    sides.pop("", None)
    first, second = _two(sorted(sides, key=lambda name: first_used(sides[name])), names, across)
    contrasts, unpaired, noun = [], [], _NOUNS[across]
    for one, other in _lane_pairs(sides[first], sides[second]):
        if found := contrast(one, other, across, (first, second)):
            contrasts.append(found)
        else:
            named = (one or other)[0].lane
            why = "no case in common" if one and other else f"nothing that counts in {noun} {second if one else first}"
            unpaired.append(f"Not compared: {named.name} ({named.model}) has {why}.")
    if not contrasts:
        raise UserError("\n".join([f"The {noun}s {first} and {second} have no lane and case in common.", *unpaired]))
    return sorted(contrasts, key=lambda found: (found.lane, found.model)), unpaired


def _only(cells: Cells, option: str, wanted: str | None, names: Callable[[PastCell], Sequence[str]]) -> Cells:
    if wanted is None:
        return cells
    if chosen := [cell for cell in cells if wanted.casefold() in map(str.casefold, names(cell))]:
        return chosen
    known = {name for cell in cells for name in names(cell)}
    raise UserError(f'{option}: history has no result that counts for "{wanted}"{suggestion(wanted, known)}')


def _two(known: Sequence[str], names: Sequence[str], across: Across) -> tuple[str, str]:
    noun = _NOUNS[across]
    if len(known) < 2:
        has = f"only the {noun} {known[0]}" if known else "no result that counts"
        raise UserError(f"It takes two {noun}s, and history has {has}. {_HOW_TO_GET_TWO[across]}")
    choice = f"History has {listed(known, most=20)}."
    if names and (len(names) != 2 or names[0] == names[1]):
        raise UserError(f"Name two different {noun}s, or give no name for the last two. {choice}")
    for name in names:
        if name not in known:
            raise UserError(f'There is no {noun} "{name}"{suggestion(name, known)}. {choice}')
    first, second = names or known[-2:]
    return first, second


def _lane_pairs(first: Cells, second: Cells) -> Iterator[tuple[Cells, Cells]]:
    """By their settings. What is left is paired by name, so that an edited lane is shown as confounded."""
    ours, theirs = (grouped(side, lambda cell: cell.lane.id) for side in (first, second))
    for lane_id in [lane_id for lane_id in ours if lane_id in theirs]:
        yield ours.pop(lane_id), theirs.pop(lane_id)
    by_name = {cells[0].lane.name: lane_id for lane_id, cells in sorted(theirs.items(), key=lambda x: first_used(x[1]))}
    for cells in sorted(ours.values(), key=first_used, reverse=True):
        yield cells, theirs.pop(by_name.get(cells[0].lane.name, ""), [])
    yield from (([], cells) for cells in theirs.values())
