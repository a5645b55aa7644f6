"""Noticing that a program failed for want of disk space."""

import shutil
from pathlib import Path

from bakeoff.limits import MIB
from bakeoff.store.blame import NO_SPACE


def is_full(folder: Path, printed: str = "") -> bool:
    """Whether its disk has no room, or so little that a program which `printed` that it had none is to be believed."""
    free = shutil.disk_usage(folder).free
    return free < 64 * 1024 or (free < 256 * MIB and bool(NO_SPACE.search(printed)))
