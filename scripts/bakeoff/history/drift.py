"""Each lane of a comparison against itself in the round before."""

from pathlib import Path

from bakeoff.decision.summary import Summary
from bakeoff.grouping import grouped
from bakeoff.history.contrast import Cells, Contrast, contrast, round_name
from bakeoff.history.past import first_used, read_past


def drifts(summary: Summary, evidence: Path) -> dict[str, Contrast]:
    """By lane, for those that have rates in an earlier round. A lane is known by its settings, or else by its name."""
    cells, found = read_past([evidence], summary.name).comparable, {}
    rounds = grouped(cells, lambda cell: cell.round)
    if not (current := rounds.pop(summary.round, [])):
        return {}
    began = first_used(current)
    earlier = sorted((own for own in rounds.values() if first_used(own) < began), key=first_used, reverse=True)
    for name, lane in summary.lanes.items():
        now = [cell for cell in current if cell.lane.id == lane.lane_id]
        for before in (_same_lane(own, lane.lane_id, name) for own in earlier if now):
            names = (round_name(before[0]), round_name(now[0])) if before else None
            if names and (change := contrast(before, now, "time", names)) and change.production:
                found[name] = change
                break
    return found


def _same_lane(cells: Cells, lane_id: str, name: str) -> Cells:
    if alike := [cell for cell in cells if cell.lane.id == lane_id]:
        return alike
    named = grouped((cell for cell in cells if cell.lane.name == name), lambda cell: cell.lane.id)
    return max(named.values(), key=first_used, default=[])
