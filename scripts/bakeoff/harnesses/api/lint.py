"""Settings that a lane's wire cannot send, or that its model is known to refuse."""

from collections.abc import Iterator

from bakeoff.config.lane import Lane
from bakeoff.config.model import CaseRequest, Comparison
from bakeoff.harnesses.api.settings import Settings
from bakeoff.harnesses.api.wires import WIRES
from bakeoff.store.results import Fault


def setting_faults(lane: Lane, comparison: Comparison) -> Iterator[Fault]:
    """Each once, however many cases share it."""
    is_judge = comparison.judge is not None and lane is comparison.judge.lane
    requests = [CaseRequest()] if is_judge else (case.request for case in comparison.cases)
    unsent = {name for request in requests for name in WIRES[lane.wire].unsent(lane, Settings.of(request, lane))}
    if unsent:
        yield "warning", f"the {lane.wire} wire has no field for {', '.join(sorted(unsent))}, so it is sent without."
