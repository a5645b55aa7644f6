"""Which answers may be put before the judge. In doubt, none."""

from collections.abc import Sequence

from bakeoff.config.model import Cell
from bakeoff.store.results import RunRecord

CaseRuns = Sequence[tuple[Cell, RunRecord]]

_BARRING = ("simulated", "blocked", "unknown")


def why_case_is_refused(case_runs: CaseRuns) -> str | None:
    """A ranking with a lane missing or made up would pass for a whole one."""
    barred: dict[str, str] = {}
    for cell, run in case_runs:
        evidence = "simulated" if cell.lane.simulated else run.evidence
        if evidence in _BARRING:
            cause = f" ({run.hold.detail})" if run.hold and run.hold.detail == "no_answer" else ""
            barred.setdefault(cell.lane.name, f"{cell.lane.name} is {evidence}{cause}")
    if not barred:
        return None
    return f"The case is not judged, since only live and manual evidence is admitted: {', '.join(barred.values())}."


def why_answer_is_refused(run: RunRecord) -> str | None:
    if run.evidence == "failed" or not run.attempts:
        cause = f" ({run.failure.layer}: {run.failure.detail})" if run.failure else ""
        return f"The lane failed{cause}, so there is no answer to judge."
    if any(failure and failure.detail == "identity_mismatch" for failure in (run.failure, run.hold)):
        return "Another model than the lane's gave this answer."
    return None
