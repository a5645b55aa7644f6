"""The files by which a run hands its shares to its jobs. They rest on an atomic rename, and on no lock or clock.

results/<name>/jobs/<run>/ holds submission.json and a file for each share: `2.free`, or `2.<holder>.taken` while a job
has it. That file's last line is the budget that is left, and the holder shows that it lives by adding lines.
"""

import math
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.pipeline.cluster.shares import Submission
from bakeoff.store.files import encode, write_atomic
from bakeoff.terminal import say

RUN_VARIABLE = "BAKEOFF_RUN"
PULSE_S = 2.0
DEAD_AFTER_S = 60.0

_FILE = "submission.json"
_NO_SHARE = (
    "This job has no share of the limits and the budget, so it bought nothing. The run that submitted it has ended "
    "or was replaced by a later one. Run again."
)


class Leases:
    """The shares of work on offer to a cluster's jobs, kept as files."""

    def __init__(self, comparison: Comparison, run: str) -> None:
        self.folder = comparison.folder / "jobs" / run

    def offer(self, submission: Submission) -> None:
        for number, share in enumerate(submission.shares, 1):
            write_atomic(
                self.folder / f"{number}.free", f"{math.inf if share.budget_usd is None else share.budget_usd}\n"
            )
        write_atomic(self.folder / _FILE, encode(submission))

    def submission(self) -> Submission:
        try:
            return msgspec.json.decode((self.folder / _FILE).read_bytes(), type=Submission)
        except (OSError, msgspec.DecodeError):
            raise UserError(_NO_SHARE) from None

    def take(self, number: int) -> "Lease":
        """Waits while another job has it."""
        mine, watch = self.folder / f"{number}.{secrets.token_hex(4)}.taken", _Watch()
        while True:
            if _moved(self.folder / f"{number}.free", mine):
                share = Lease(mine, float(mine.read_text().split()[-1]))
                break
            taken = list(self.folder.glob(f"{number}.*.taken"))
            if taken and not watch.living(taken) and _moved(taken[0], mine):
                share = Lease(mine, 0)  # nobody knows what its holder spent in the end
                break
            self.submission()
            time.sleep(PULSE_S / 2)
        # A later run removes the submission and then looks for holders, so one of the two sees the other.
        try:
            self.submission()
        except UserError:
            share.give_back(share.left_usd)
            raise
        return share

    def withdraw(self) -> None:
        """A job that is still there finds its share gone, and ends."""
        held = any(self.folder.glob("*.taken"))
        shutil.rmtree(self.folder, ignore_errors=True)
        if held:
            time.sleep(1.5 * PULSE_S)


class Lease:
    """A job's hold on its share, which it keeps alive until it gives it back."""

    def __init__(self, file: Path, left_usd: float) -> None:
        self.left_usd = left_usd  # when it was taken
        self._file = file
        self._given_back = False
        self._lock = threading.Lock()

    def keep(self, on_loss: Callable[[], None]) -> None:
        def beat() -> None:
            while self._pulse():
                time.sleep(PULSE_S)
            if not self._given_back:
                on_loss()

        threading.Thread(target=beat, daemon=True).start()

    def give_back(self, left_usd: float) -> None:
        with self._lock:
            if not self._given_back and self._add_line(left_usd):
                _moved(self._file, self._file.with_name(f"{self._file.name.split('.')[0]}.free"))
            self._given_back = True

    def _pulse(self) -> bool:
        with self._lock:
            return self._add_line(0)

    def _add_line(self, left_usd: float) -> bool:
        try:
            with os.fdopen(os.open(self._file, os.O_WRONLY | os.O_APPEND), "w") as file:
                file.write(f"{left_usd}\n")
        except OSError:
            return False
        return True


def earlier_runs(comparison: Comparison, run: str) -> list[Path]:
    return [folder for folder in (comparison.folder / "jobs").glob("*") if folder.name != run]


def take_over(folders: list[Path]) -> None:
    """Their queued jobs will buy nothing. Those that have begun are waited for, as they use up the limits."""
    for folder in folders:
        with suppress(OSError):
            (folder / _FILE).unlink()
    watch, told = _Watch(), 0
    while living := watch.living(file for folder in folders for file in folder.glob("*.taken")):
        if living != told:
            jobs = "1 job" if living == 1 else f"{living} jobs"
            say(f"Waiting for {jobs} of an earlier run to end. One that is silent for {DEAD_AFTER_S:g} s has ended.")
        told = living
        time.sleep(PULSE_S / 2)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


class _Watch:
    """Tells the living holders from the dead by whether their files grow, as the nodes' clocks may differ."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Path, int], float] = {}

    def living(self, files: Iterable[Path]) -> int:
        now, count = time.monotonic(), 0
        for file in files:
            # Opening makes a network file system ask its server, where a stat may be answered from a cache.
            with suppress(OSError), file.open("rb") as opened:
                count += now - self._seen.setdefault((file, opened.seek(0, os.SEEK_END)), now) < DEAD_AFTER_S
        return count


def _moved(source: Path, target: Path) -> bool:
    with suppress(OSError):
        source.rename(target)
    # Over NFS a rename can succeed and still report an error.
    return target.exists()
