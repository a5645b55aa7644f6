"""The wall time, CPU time and peak memory of a command with all that it starts. Linux only."""

import os
import re
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bakeoff.errors import UserError

_SAMPLE_S = 0.05
_FIELD = re.compile(rb"^(PPid|VmRSS|VmHWM):\s+(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Reading:
    """The time and memory that a command took."""

    wall_s: float
    cpu_s: float
    peak_mib: float


def meter(command: Sequence[str], folder: Path, environment: Mapping[str, str], log: Path) -> Reading:
    """All that the command prints goes to `log`."""
    ended = threading.Event()
    with log.open("wb") as output, ThreadPoolExecutor(1) as sampler:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        # Not ru_maxrss: that is of one process only, and starts from the size of the one that forked it.
        peak = sampler.submit(_peak_kib, process.pid, ended)
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start
        finally:
            ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        said = log.read_text(errors="replace")[-2000:]
        raise UserError(f"{folder}: `{' '.join(command)}` exited with {process.returncode}:\n{said}")
    return Reading(wall_s, usage.ru_utime + usage.ru_stime, peak.result() / 1024)


def _peak_kib(root: int, ended: threading.Event) -> int:
    peak = _tree_kib(root)
    while not ended.wait(_SAMPLE_S):
        peak = max(peak, _tree_kib(root))
    return peak


def _tree_kib(root: int) -> int:
    """What the tree holds now or, if that is more, what one of its processes has held between two samples."""
    statuses: dict[int, dict[bytes, int]] = {}
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # it has just ended
            status = {name: int(value) for name, value in _FIELD.findall((folder / "status").read_bytes())}
            statuses[int(folder.name)] = status
            children[status.get(b"PPid")].append(int(folder.name))
    tree = [root] if root in statuses else []
    for pid in tree:
        tree.extend(children[pid])
    resident = sum(statuses[pid].get(b"VmRSS", 0) for pid in tree)
    return max([resident, *(statuses[pid].get(b"VmHWM", 0) for pid in tree)])
