"""What every harness provides, and what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bakeoff.comparison.model import Case, Cell
from bakeoff.evidence.log import Log
from bakeoff.evidence.records import Reply, Request
from bakeoff.evidence.store import Store


class Meter(Protocol):
    """The budget, for a worker that makes many requests in one attempt. What it does not report is counted after."""

    def add(self, request: Request) -> None: ...

    @property
    def exhausted(self) -> bool: ...


@dataclass(frozen=True)
class Retry:
    earlier: Reply
    feedback: str  # the whole message for the model


@dataclass(frozen=True)
class Job:
    cell: Cell
    retry: Retry | None
    log: Log
    store: Store
    meter: Meter


class Worker(Protocol):
    """Serves one lane, from several threads. Its class takes (lane, comparison) and does nothing slow with them."""

    def problems(self, cases: Sequence[Case]) -> list[str]:
        """Why it could not do these cases on this machine, each with the cure. Free and quick."""

    def describe(self, case: Case) -> str:
        """The request or command that it would use, with no key in it."""

    def start(self) -> None:
        """Called once, before the first job and outside its time. A UserError stops the lane as a setup error."""

    def work(self, job: Job) -> Reply:
        """Ends within the lane's time limit. Whatever goes wrong is the reply's `failure`, on its layer."""

    def stop(self) -> None:
        """Called when the lane has no more work."""
