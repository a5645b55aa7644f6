"""Making Snakemake redo a job, though its outputs exist and their paths and times have not changed."""

import atexit
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

_TEN_YEARS = 10 * 365 * 86400


class RerunTrigger:
    """An input that is newer than any output can be. It lies in .snakemake, so a dry run changes nothing else."""

    def __init__(self, project: Path) -> None:
        self._project = project

    @cached_property
    def path(self) -> str:
        folder = self._project / ".snakemake" / "tickets"
        folder.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(dir=folder, prefix="out-of-date-")
        os.close(handle)
        os.utime(name, (time.time() + _TEN_YEARS,) * 2)
        atexit.register(Path(name).unlink, missing_ok=True)
        return str(Path(name).relative_to(self._project))

    def input_if(self, stale: bool) -> list[str]:
        return [self.path] if stale else []


def date_back(inputs: Iterable[str]) -> None:
    """Snakemake fails a job whose output is older than an input, such as a trigger or a file from a fast clock."""
    for name in inputs:
        with suppress(FileNotFoundError):
            if Path(name).stat().st_mtime > time.time():
                os.utime(name, (time.time() - 60,) * 2)
