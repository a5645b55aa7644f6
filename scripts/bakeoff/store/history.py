"""How cells ended. Attempts alone do not say: checks, prices, marks and rankings belong to a comparison.

A released format, like records.py. Each record stands by itself, so a damaged one loses nothing but its own cells.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bakeoff.config.digests import digest
from bakeoff.errors import UserError
from bakeoff.store.records import FORMAT, Record
from bakeoff.store.store import RecordDir, Store, read_record
from bakeoff.store.upgrade import todays_outcomes

PREFIX = "outcomes"
STOPPED = "stopped"  # its run ended with no report, so only its charge is known


class PastLane(Record, frozen=True, kw_only=True):
    """A lane as it was when its outcomes were recorded."""

    id: str
    name: str
    model: str
    weights: str | None = None  # for a local model, the file and revision that the lane names
    lab: str | None = None
    harness: str
    provider: str  # or plan
    effort: str | None = None
    settings: dict[str, str]  # a digest of each, since a setting can hold a prompt or a header

    @property
    def identity(self) -> tuple[str | None, ...]:
        """Lanes that share it share a row of the scoreboard."""
        return self.model, self.weights, self.harness, self.provider, self.effort


class PastOutcome(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One cell. It holds no prompt and no answer."""

    key: str
    attempt: str  # the id of its first try
    at: str  # when that began
    case: str
    task_type: str
    prompt: str  # a digest of the case's prompt and inputs
    checks: str  # a digest of its checks, and of what a retry is told
    # Why it does not count: error, mismatched, simulated, unranked, unchecked, tuning (of its prompt) or STOPPED.
    left_out: str | None = None
    attempts: int = 1
    first_try: bool = False  # it is accepted, and took no retry
    accepted: bool = False  # as the report has it
    reviewed: bool = False
    verified: bool = True  # whether its receipt names the model
    served_by: str | None = None  # the model that was reported, or the digest of its weights
    machine: str | None = None  # null for an answer that was made elsewhere
    cluster: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    duration_s: float | None = None
    cost_usd: float = 0  # the known parts: provider, tools and its share of the repairs
    cost_exact: bool = True
    charge_usd: float | None = None  # the provider's part; null when it is unknown
    folder: str | None = None  # a digest of where its case folder lies
    corrections: tuple[str, ...] = ()  # that its first try was made with
    passed: bool | None = None  # no longer written
    group: str | None = None  # a digest, where `group_column` joins its case to others
    judge_points: int | None = None
    answer: str | None = None  # a digest, where no check says more about it
    repeat: int | None = None  # only of an answer that was made elsewhere, which an edit can replace
    # Where a reviewed sample corrects its lane's rate: what that adds to the rate, and how far the interval's ends lie.
    correction: tuple[float, float, float] | None = None


class Outcomes(Record, frozen=True, kw_only=True):
    """The cells of one lane in one round of one comparison, as far as they are new or ended differently.

    One with no cells says which settings the lane's name stands for from then on.
    """

    schema_version: int = FORMAT
    at: str
    comparison: str
    round: str | None = None
    lane: PastLane
    cells: tuple[PastOutcome, ...]
    as_reported: bool = False  # if not, `accepted` is of the last attempt and leaves out the judge


RecordedOutcome = tuple[PastOutcome, Outcomes]  # with the record that it stands in


def history_dir(store: Store, comparison: str, round: str | None, lane_id: str) -> RecordDir:
    """A run reads only its own folders, however long the project's history is."""
    return store.record_dir("history", digest([comparison, round, lane_id]))


def history_dirs(store: Store) -> list[RecordDir]:
    return store.record_dirs("history")


@dataclass
class HistoryReader:
    """A reader of history that passes over damaged files, and remembers which they were."""

    unread: list[str] = field(default_factory=list)  # a message for each file that had to be passed over
    _last: dict[tuple[object, ...], Outcomes] = field(default_factory=dict)  # by a lane's place

    def latest(self, record_dir: RecordDir) -> dict[str, RecordedOutcome]:
        """By key, each cell's last outcome."""
        entries: dict[str, RecordedOutcome] = {}
        for path in record_dir.paths(PREFIX):
            try:
                record = todays_outcomes(read_record(path, Outcomes))
            except UserError as error:
                self.unread.append(str(error))
            else:
                entries.update({outcome.key: (outcome, record) for outcome in record.cells})
                if self._last.setdefault(place := _place(record), record).at <= record.at:
                    self._last[place] = record
        return entries

    def settings_today(self, record: Outcomes) -> str | None:
        """The id that the record's lane had last, in all that has been read. With another model it is another lane."""
        last = self._last.get(_place(record))
        return last.lane.id if last else None


def _place(record: Outcomes) -> tuple[object, ...]:
    return record.comparison, record.round, record.lane.name, record.lane.identity


def unreplaced(entries: Mapping[str, RecordedOutcome]) -> dict[str, RecordedOutcome]:
    """One folder's outcomes, without those to a case that has since been edited and answered again."""
    ended = [entry for entry in entries.values() if entry[0].left_out != STOPPED]
    last = {(one.case, one.repeat): one for one, _ in sorted(ended, key=lambda entry: entry[1].at)}
    return {
        one.key: (one, record)
        for one, record in ended
        if (newest := last[one.case, one.repeat]).prompt == one.prompt and (one.repeat is None or newest is one)
    }
