"""All of a case's checks on one piece of work."""

from collections.abc import Callable

from msgspec.structs import replace

from bakeoff import limits
from bakeoff.checks.contains import check_contains
from bakeoff.checks.equals import check_equals
from bakeoff.checks.json_value import check_json
from bakeoff.checks.number import check_number
from bakeoff.checks.outcomes import BadCheck, NothingToRead, judged, name_of
from bakeoff.checks.presence import check_answered, check_expected_files
from bakeoff.checks.regex_match import check_regex
from bakeoff.checks.work import Inconclusive, Work
from bakeoff.comparison.model import Case, Check, Comparison, Fixture
from bakeoff.errors import UserError
from bakeoff.evidence.records import CheckResult, Reply
from bakeoff.evidence.store import Store

REVISION = 1  # raise it when a built-in check is corrected, so that stored verdicts are made again


def _check_command(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    from bakeoff.checks.command import check_command

    return check_command(check, work, case, comparison)


KINDS: dict[str, Callable[[Check, Work, Case, Comparison], CheckResult]] = {
    "equals": check_equals,
    "number": check_number,
    "contains": check_contains,
    "regex": check_regex,
    "json": check_json,
    "command": _check_command,
}


def check_reply(reply: Reply, case: Case, comparison: Comparison, store: Store) -> tuple[CheckResult, ...]:
    return check_work(Work.from_reply(reply, case, store), case, comparison)


def check_work(work: Work, case: Case, comparison: Comparison) -> tuple[CheckResult, ...]:
    """Whether the work is there, then one result for each of the case's checks, in order."""
    results = check_presence(work, case)
    for n, check in enumerate(case.checks):
        try:
            results.append(run_check(check, work, case, comparison))
        except Inconclusive as doubt:
            results.append(_blamed(doubt.result, n, work, case, comparison))
    return tuple(results)


def check_presence(work: Work, case: Case) -> list[CheckResult]:
    if case.expect_files:
        try:
            return [check_expected_files(work, case)]
        except OSError as error:
            return [_error(Check(kind="expect_files"), _unreadable(error))]
    return [check_answered(work)] if case.unchecked or not case.checks else []


def run_check(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    """Raises Inconclusive."""
    try:
        return KINDS[check.kind](check, work, case, comparison)
    except NothingToRead as lack:
        return judged(check, False, f"{lack} {lack.detail}".strip(), str(lack))
    except BadCheck as fault:
        return _error(check, f"This check cannot be used: {fault}")
    except TimeoutError:
        slow = _error(check, f"A regular expression took more than {limits.REGEX_SECONDS:g} s on this answer.")
        raise Inconclusive(replace(slow, feedback="The answer is not in the form that was asked for.")) from None
    except OSError as error:
        return _error(check, _unreadable(error))


def case_answered_by(fixture: Fixture, case: Case, comparison: Comparison) -> Case | None:
    """The row of the case's table that a fixture answers, or the case itself if it has no table."""
    if case.row_id is None or case.row_id == fixture.row:
        return case
    rows = (row for row in comparison.cases if row.folder == case.folder)
    return next((row for row in rows if fixture.row in (None, row.row_id)), None)


def _blamed(result: CheckResult, index: int, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    """A check that gives no verdict is sound if it passes its good fixture, and then the answer is at fault."""
    if _passes_good_fixture(index, work, case, comparison):
        output = f"{result.output}\nThe check passes its good fixture, so the answer is to blame."
        return replace(result, outcome="fail", output=output, feedback=result.feedback or result.output)
    output = f"{result.output}\nNo good fixture shows that the check is sound, so this is not held against the answer."
    return replace(result, outcome="error", output=output, feedback="")


def _passes_good_fixture(index: int, work: Work, case: Case, comparison: Comparison) -> bool:
    fixture = next((fixture for fixture in case.fixtures if fixture.expect == "pass"), None)
    if fixture is None or (row := case_answered_by(fixture, case, comparison)) is None:
        return False
    try:
        good = Work.from_fixture(fixture.path, row)
        return (good, row) != (work, case) and run_check(row.checks[index], good, row, comparison).outcome == "pass"
    except (Inconclusive, UserError):
        return False


def _error(check: Check, output: str) -> CheckResult:
    return CheckResult(kind=check.kind, name=name_of(check), outcome="error", output=output)


def _unreadable(error: OSError) -> str:
    return f"{error.filename or 'A file'}: {error.strerror or error}. Mend this and run again."
