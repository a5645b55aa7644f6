"""A CLI's version is a condition of its lane. The first run freezes it."""

from dataclasses import replace

from bakeoff.config.lane import Lane
from bakeoff.errors import UserError
from bakeoff.store.records import FrozenVersion, now
from bakeoff.store.store import RecordDir, Store


def _record_dir(lane: Lane, store: Store) -> RecordDir:
    return store.record_dir("versions", replace(lane, harness_version=None).id)


def frozen_version(lane: Lane, store: Store) -> str | None:
    return next((record.version for record in _record_dir(lane, store).read("version", FrozenVersion)), None)


def hold_to_version(lane: Lane, installed: str, store: Store) -> None:
    """Raises a UserError unless the lane's evidence is of the installed version. The first call records it."""
    frozen = frozen_version(lane, store)
    expected = lane.harness_version or frozen or installed
    if expected != installed:
        raise UserError(
            f"this lane's version of {lane.harness} is {expected}, but {installed} is installed. "
            f"Install {expected} again, or accept the change by writing `harness_version: {installed}` in the lane. "
            "That buys its answers anew and keeps the old ones."
        )
    if frozen is None:
        _record_dir(lane, store).append("version", FrozenVersion(harness=lane.harness, version=installed, at=now()))
