"""Stamping a reply with its assignment, time and machine, and choosing the attempt that stands."""

import os
import platform
import random
from collections.abc import Mapping, Sequence
from functools import cache

from bakeoff import __version__
from bakeoff.config.model import Cell
from bakeoff.installation import commit
from bakeoff.limits import AGENT_LIMITS
from bakeoff.store.corrections import with_corrections
from bakeoff.store.records import BLAME_RULES, Attempt, EvidenceKind, Reply, System, Verdict
from bakeoff.store.store import RecordDir
from bakeoff.store.upgrade import Fails, todays_attempt, todays_verdicts

FIRST_TRY = "attempt"  # the record prefix of a cell's first tries
OWN_TURN, USER_TURN = "turn", "user"  # how the record prefix of one call in a conversation begins
PASSED_LIMIT = "passed_limit"  # among the facts: its name and size
_IDS = random.Random()  # its own, since a plug-in may seed the shared one


@cache
def this_system() -> System:
    return System(
        name=os.environ.get("BAKEOFF_SYSTEM") or platform.node(),
        os=f"{platform.system()} {platform.release()}",
        machine=platform.machine(),
        python=platform.python_version(),
        cluster=os.environ.get("SLURM_CLUSTER_NAME"),
    )


def new_attempt(
    cell: Cell,
    reply: Reply,
    started_at: str,
    *,
    concurrency: int = 1,
    feedback: str | None = None,
    by_hand: bool = False,
) -> Attempt:
    lane = cell.lane
    evidence: EvidenceKind = "manual" if by_hand or not lane.makes_calls else "live"
    if reply.failure and reply.failure.layer != "model":
        evidence = "failed"
    elif lane.simulated:
        evidence = "simulated"
    return Attempt(
        id=_IDS.randbytes(10).hex(),
        key=cell.key,
        case=cell.case.name,
        repeat=cell.repeat,
        round=cell.round,
        variant=lane.variant,
        settings=lane.settings,
        prompt_digest=cell.prompt_digest,
        inputs_digest=cell.case.inputs_digest,
        form_digest=cell.case.form_digest,
        feedback=feedback,
        evidence=evidence,
        started_at=started_at,
        timeout_s=lane.timeout_s,
        concurrency=concurrency,
        system=this_system(),
        bakeoff_version=__version__,
        bakeoff_commit=commit(),
        log=None,
        reply=reply if by_hand else with_corrections(reply, cell),
        blame_rules=BLAME_RULES,
    )


def read_attempts(
    record_dir: RecordDir, prefix: str, fails: Fails | None = None, cell: Cell | None = None
) -> list[Attempt]:
    """Oldest first, in today's form."""
    return [todays_attempt(attempt, record_dir, fails, cell) for attempt in record_dir.read(prefix, Attempt)]


def read_verdicts(record_dir: RecordDir, prefix: str) -> list[Verdict]:
    """Oldest first."""
    return todays_verdicts(record_dir.read(prefix, Verdict))


def current_attempt(
    attempts: Sequence[Attempt], timeout_s: float, form: str | None = None, limits: Mapping[str, float] | None = None
) -> Attempt | None:
    """The last answer that was filed by hand, else the first that today's limits would have ended the same way.

    `form` is the case's `form_digest`. An answer to another form does not stand.
    """
    answered = [attempt for attempt in attempts if not attempt.is_error]
    answered = [one for one in answered if form is None or one.form_digest in (None, form)]
    if by_hand := [attempt for attempt in answered if attempt.evidence == "manual"]:
        return by_hand[-1]
    return next((attempt for attempt in answered if _stands(attempt, timeout_s, limits or {})), None)


def _stands(attempt: Attempt, timeout_s: float, limits: Mapping[str, float]) -> bool:
    name, _, most = attempt.reply.facts.get(PASSED_LIMIT, "").partition(" ")
    if name and {**AGENT_LIMITS, **limits}.get(name, 0) > float(most):
        return False
    failure = attempt.reply.failure
    if failure and failure.detail == "timeout":
        return attempt.timeout_s >= timeout_s
    return attempt.timeout_s <= timeout_s or (attempt.reply.duration_s or 0) <= timeout_s
