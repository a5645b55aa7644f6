"""What every harness provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.config.plugins import HARNESSES
from bakeoff.harnesses.traffic import Traffic
from bakeoff.store.log import Log
from bakeoff.store.records import Attempt, Failure, Reply, Request
from bakeoff.store.results import Fault
from bakeoff.store.store import RecordDir, Store

L = TypeVar("L", bound=Lane)


class Meter:
    """The budget, for a harness that makes several requests in one call. This one has no limit."""

    def add(self, request: Request) -> None:
        """Counts a request that has ended. The reply's requests after those that were added are counted at its end."""

    def renew(self) -> Failure | None:
        """Waits until the budget has room to send the same request again, or says that it has none."""
        return None

    @property
    def exhausted(self) -> bool:
        return False


@dataclass(frozen=True)
class Retry:
    """A second try: the first one's reply, and what the model is told of it."""

    earlier: Reply
    feedback: str  # the whole message for the model


@dataclass(frozen=True)
class Job:
    """One thing for a harness to answer."""

    cell: Cell
    retry: Retry | None
    log: Log
    store: Store
    meter: Meter
    history: tuple[Message, ...] = ()  # what this attempt has added to the conversation so far
    traffic: Traffic = field(default_factory=Traffic)  # the lane's pace, and what is known of an outage


@dataclass(frozen=True)
class Footprint:
    """What a lane takes of the machine that it runs on, for a cluster to set aside."""

    threads: int = 0
    mem_mb: int = 0
    gpus: int = 0
    start_minutes: int = 0


class Harness(ABC, Generic[L]):
    """Turns jobs into replies, for one lane and from several threads. Making one does nothing slow."""

    lane_class: ClassVar[type[Lane]] = Lane  # has its options, and its traits
    home_provider: ClassVar[str | None] = None  # of a lane that names neither a provider nor a base_url

    def __init__(self, lane: L, comparison: Comparison) -> None:
        self.lane = lane
        self.comparison = comparison

    @abstractmethod
    def work(self, job: Job) -> Reply:
        """Answers within the lane's time limit. Whatever goes wrong is the reply's `failure`, on its layer."""

    def most_usd(self, job: Job) -> float | None:
        """The most that `work` can cost, where there is a bound. The budget reserves it."""
        return None

    def lint(self) -> Iterable[Fault]:
        """Mistakes in how the lane is written."""
        return ()

    def problems(self, cases: Sequence[Case]) -> list[str]:
        """Why it could not do these cases on this machine, each with the next step. Free and quick."""
        return []

    def describe(self, case: Case) -> str:
        """The request or command that it would use, with no key in it."""
        return f"the {self.lane.harness} harness, on:\n{case.prompt}"

    def pinned_lane(self, store: Store) -> Lane:
        """The lane, with any condition that its first run fixes, such as a program's version. It writes nothing."""
        return self.lane

    def note_conditions(self, store: Store) -> None:
        """Records what `pinned_lane` found. It is called by a run that has nothing to buy, too."""

    def footprint(self, at_once: int) -> Footprint:
        """What it needs for so many attempts at a time."""
        return Footprint()

    @property
    def wants_sandbox(self) -> bool:
        """Whether it runs programs that should be confined."""
        return False

    def start(self) -> None:
        """Called before the first job, and outside its time. A UserError stops the lane as a setup error."""

    def stop(self) -> None:
        """Called when the lane has no more work."""


def harness_for(lane: Lane, comparison: Comparison) -> Harness[Any]:
    harness: Harness[Any] = HARNESSES[lane.harness](lane, comparison)
    return harness


class Caller(Protocol):
    """What makes calls and stores them, as a check that asks the judge sees it."""

    def buy(self, cell: Cell, record_dir: RecordDir, prefix: str, retry: Retry | None = None) -> Attempt | Failure: ...
