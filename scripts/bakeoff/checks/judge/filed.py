"""Verdicts that were written outside bakeoff, as by the agent that started a race."""

from bakeoff.checks.judge.questions import JudgedAnswer, scoring_question
from bakeoff.checks.judge.rubric import DEFAULT
from bakeoff.config.digests import digest
from bakeoff.config.model import Cell, Comparison
from bakeoff.harnesses.recorded import RecordedLane
from bakeoff.store.attempts import FIRST_TRY, new_attempt
from bakeoff.store.records import Attempt, Reply, now
from bakeoff.store.store import RecordDir, Store


def label(author: str) -> str:
    return f"{author} (filed by hand, not blind)"


def filed_dir(attempt: str, rubric: str | None, comparison: Comparison, store: Store) -> RecordDir:
    """A filed verdict stands in for the judge of its day. A judge that is named later is asked for its own."""
    judge = comparison.judge.lane.id if comparison.judge else None
    return store.record_dir("verdicts", digest([attempt, (rubric or DEFAULT).strip(), judge]))


def filed_verdict(attempt: str, cell: Cell, comparison: Comparison, store: Store) -> Attempt | None:
    filed = filed_dir(attempt, cell.case.rubric, comparison, store).read(FIRST_TRY, Attempt)
    return filed[-1] if filed else None


def file_verdict(entry: JudgedAnswer, verdict: str, author: str, comparison: Comparison, store: Store) -> None:
    """Raises Unusable, and then files nothing."""
    lane = RecordedLane(name="judge", model=author, harness="recorded")
    question = scoring_question(entry, lane)
    question.read(verdict)
    attempt = new_attempt(Cell(question.case(), lane, 1), Reply(answer=verdict), now(), by_hand=True)
    filed_dir(entry.attempt, entry.case.rubric, comparison, store).append(FIRST_TRY, attempt)
