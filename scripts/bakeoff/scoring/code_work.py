"""What an attempt did to a repository: to its tests' results, to its lines, and to the tests themselves."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from statistics import median

from msgspec.structs import astuple

from bakeoff.config.model import Case
from bakeoff.config.suite_files import is_suite_file
from bakeoff.scoring.outcomes import Outcome
from bakeoff.store.records import Attempt, Record, SuiteCounts, Verdict
from bakeoff.store.store import Store


@dataclass(frozen=True)
class CodeWork:
    """One attempt at a code case."""

    tests: SuiteCounts | None  # None where no `tests` check ran
    lines_changed: int | None  # added plus removed; None where the stored diff is lost
    touched_tests: tuple[str, ...]


class CodeTally(Record, frozen=True, kw_only=True):
    """A lane's delivered attempts at code cases."""

    results: int
    tests: SuiteCounts | None
    breaking: int  # results in which a test that passed before fails
    median_lines: float | None
    touching: int  # results that change tests or their settings


def code_work(attempt: Attempt, verdict: Verdict | None, case: Case, store: Store) -> CodeWork | None:
    """None unless it is an answer to a code case."""
    if not case.repository or attempt.is_error or attempt.reply.files is None:
        return None
    counts = (result.tests for result in (verdict.results if verdict else ()))
    return CodeWork(_total(counts), _lines_changed(attempt, store), touched_tests(attempt, verdict, case))


def delivered_work(outcome: Outcome, store: Store) -> CodeWork | None:
    return code_work(outcome.attempt, outcome.verdict, outcome.case, store) if outcome.scored else None


def touched_tests(attempt: Attempt, verdict: Verdict | None, case: Case) -> tuple[str, ...]:
    """As the checks found them. Where none has run hidden tests, also by their names."""
    if not case.repository:
        return ()
    results = verdict.results if verdict else ()
    touched = {name for result in results for name in result.touched_tests}
    if not any(result.tests_digest for result in results):
        changed = (*(attempt.reply.files or ()), *attempt.reply.deleted)
        touched |= {name for name in changed if is_suite_file(name, case.repository.test_paths)}
    return tuple(sorted(touched))


def code_tally(outcomes: Iterable[Outcome], store: Store) -> CodeTally | None:
    works = [work for one in outcomes if (work := delivered_work(one, store))]
    if not works:
        return None
    sizes = [work.lines_changed for work in works if work.lines_changed is not None]
    return CodeTally(
        results=len(works),
        tests=_total(work.tests for work in works),
        breaking=sum(bool(work.tests and work.tests.broken) for work in works),
        median_lines=median(sizes) if sizes else None,
        touching=sum(bool(work.touched_tests) for work in works),
    )


def _total(counts: Iterable[SuiteCounts | None]) -> SuiteCounts | None:
    known = [one for one in counts if one is not None]
    sums = map(sum, zip(*map(astuple, known), strict=True))
    return SuiteCounts(**dict(zip(SuiteCounts.__struct_fields__, sums, strict=True))) if known else None


def _lines_changed(attempt: Attempt, store: Store) -> int | None:
    if not attempt.reply.diff:
        return 0
    lines, in_hunk = 0, False
    with suppress(OSError), store.path_of(attempt.reply.diff).open("rb") as diff:
        for line in diff:
            in_hunk = line.startswith(b"@@") or (in_hunk and not line.startswith(b"diff "))
            lines += in_hunk and line.startswith((b"+", b"-"))
        return lines
    return None
