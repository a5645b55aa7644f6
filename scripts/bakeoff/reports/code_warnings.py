"""The warning about passes that changed the tests which judged them."""

from collections.abc import Iterator

from bakeoff.scoring.code_work import touched_tests
from bakeoff.scoring.summary import ComparisonWarning
from bakeoff.scoring.tallies import grouped
from bakeoff.store.results import CellResult, Results
from bakeoff.words import counted, listed


def code_warnings(results: Results) -> Iterator[ComparisonWarning]:
    passes = [result for result in results.cells if result.run.status == "pass" and _touched(result)]
    for lane, cells in grouped(passes, lambda result: result.run.lane).items():
        # A `tests` check undoes such changes, so its passes do not rest on them.
        is_doubtful = any(not result.cell.case.runs_suite for result in cells)
        yield ComparisonWarning(
            kind="touched_tests",
            level="warning" if is_doubtful else "note",
            lanes=(lane,),
            message=f"{lane} changed tests or their settings in {counted(len(cells), 'result')} that passed"
            + (", and the checks ran with those changes." if is_doubtful else ". The `tests` check undid that."),
            next_step="Read the diffs, or use `kind: tests`." if is_doubtful else None,
            quote=listed(sorted({name for result in cells for name in _touched(result)})),
        )


def _touched(result: CellResult) -> tuple[str, ...]:
    return touched_tests(result.run.attempts[-1], result.check.verdicts[-1], result.cell.case)
