"""A CLI's version is a condition of its lane. The first run freezes it."""

from contextlib import suppress
from dataclasses import replace

from bakeoff.comparison.model import AGENT_CLIS, Comparison, Lane
from bakeoff.errors import UserError
from bakeoff.evidence.records import FrozenVersion, now
from bakeoff.evidence.store import Shelf, Store


def _shelf(lane: Lane, store: Store) -> Shelf:
    return store.shelf("versions", replace(lane, harness_version=None).id)


def _frozen(lane: Lane, store: Store) -> str | None:
    return next((record.version for record in _shelf(lane, store).read("version", FrozenVersion)), None)


def freeze(comparison: Comparison, store: Store) -> Comparison:
    """Give each CLI lane its version: the config's, else its first run's, else the installed one. Writes nothing."""

    def with_version(lane: Lane) -> Lane:
        if lane.harness not in AGENT_CLIS or lane.harness_version:
            return lane
        if (version := _frozen(lane, store)) is None:
            from bakeoff.workers.agents.cli_worker import CliWorker

            with suppress(UserError):  # the lane's worker reports it
                version = CliWorker(lane, comparison).installed_version()
        return replace(lane, harness_version=version)

    judge = comparison.judge
    if not any(lane.harness in AGENT_CLIS for lane in comparison.all_lanes):
        return comparison
    lanes = tuple(map(with_version, comparison.lanes))
    return replace(comparison, lanes=lanes, judge=judge and replace(judge, lane=with_version(judge.lane)))


def hold_to_version(lane: Lane, installed: str, store: Store) -> None:
    """Raises a UserError unless the lane's evidence is of the installed version. The first call records it."""
    frozen = _frozen(lane, store)
    expected = lane.harness_version or frozen or installed
    if expected != installed:
        raise UserError(
            f"this lane's version of {lane.harness} is {expected}, but {installed} is installed. "
            f"Install {expected} again, or accept the change by writing `harness_version: {installed}` in the lane. "
            "That buys its answers anew and keeps the old ones."
        )
    if frozen is None:
        _shelf(lane, store).append("version", FrozenVersion(harness=lane.harness, version=installed, at=now()))
