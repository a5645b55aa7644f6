"""All of a case's checks on one output."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec.structs import replace as amend

from bakeoff import limits
from bakeoff.checks.base import BadCheck, Check, Context, Inconclusive, NothingToRead, checks_of
from bakeoff.checks.fixtures import case_answered_by, fixture_output
from bakeoff.checks.machine_faults import fairly
from bakeoff.checks.output import Output
from bakeoff.checks.presence import presence_checks
from bakeoff.checks.shortcuts import why_pass_is_doubtful
from bakeoff.config.model import Case
from bakeoff.errors import UserError
from bakeoff.store.records import CheckResult

_REVISION = 2  # raise it when something that all kinds share is corrected
_IN_DOUBT = "No good fixture or other answer shows that the check is sound, so this is not held against the answer."
_REPOSITORY_CORRECTIONS = 1  # likewise, for how work is laid over a repository


def all_checks(case: Case) -> tuple[Check, ...]:
    """The checks in the order of a verdict's results: whether the work is there, then the case's own."""
    return presence_checks(case) + checks_of(case)


def revision_of(case: Case) -> int:
    """A number that rises with every correction to the code of the case's checks."""
    on_a_repository = _REPOSITORY_CORRECTIONS if case.repository and case.runs_code else 0
    return _REVISION + on_a_repository + sum(check.revision - 1 for check in checks_of(case))


def check_output(output: Output, context: Context) -> tuple[CheckResult, ...]:
    return tuple(conclusive_result(n, output, context) for n in range(len(all_checks(context.case))))


def conclusive_result(index: int, output: Output, context: Context) -> CheckResult:
    """The result of one of `all_checks`. One that gives no verdict is sound if it passes its good fixture."""
    try:
        return _run(all_checks(context.case)[index], output, context)
    except Inconclusive as doubt:
        result = doubt.result
    if _passes_good_fixture(index, output, context):
        return blamed_on_answer(result, "passes its good fixture")
    return amend(result, outcome="error", output=f"{result.output}\n{_IN_DOUBT}", inconclusive=True)


def blamed_on_answer(result: CheckResult, why: str) -> CheckResult:
    """A failure, in place of a result that gave no verdict."""
    said = result.output.removesuffix(f"\n{_IN_DOUBT}")
    told = f"{said}\nThe check {why}, so the answer is to blame."
    return amend(result, outcome="fail", output=told, feedback=result.feedback or said, inconclusive=False)


def _run(check: Check, output: Output, context: Context) -> CheckResult:
    if not check.runs_code:
        return _evaluate(check, output, context)
    result = fairly(partial(_evaluate, check, output, context), output.answer, context.case.prompt)
    is_hand_written_pass = check.command and check.proves and result.outcome == "pass"
    if is_hand_written_pass and (why := why_pass_is_doubtful(output, context.case, partial(_passes, check, context))):
        return check.error(f"{why} So its pass proves nothing. Run answers with `kind: code`.")
    return result


def _passes(check: Check, context: Context, output: Output) -> bool:
    with suppress(Inconclusive):
        return _evaluate(check, output, context).outcome == "pass"
    return False


def _evaluate(check: Check, output: Output, context: Context) -> CheckResult:
    try:
        return check.evaluate(output, context)
    except NothingToRead as lack:
        return check.result(False, f"{lack} {lack.detail}".strip(), str(lack))
    except BadCheck as fault:
        return check.error(f"This check cannot be used: {fault}")
    except TimeoutError:
        slow = f"A regular expression took more than {limits.REGEX_SECONDS:g} s on this answer."
        raise Inconclusive(check.error(slow, "The answer is not in the form that was asked for.")) from None
    except OSError as error:
        return check.error(f"{error.filename or 'A file'}: {error.strerror or error}. Mend this and run again.")
    except (Inconclusive, UserError):
        raise
    except Exception as error:  # a fault in a plug-in must not end the run
        return check.error(f"The check broke: {error!r}")


def _passes_good_fixture(index: int, output: Output, context: Context) -> bool:
    case = context.case
    fixture = next((fixture for fixture in case.fixtures if fixture.expect == "pass"), None)
    if fixture is None or (row := case_answered_by(fixture, case, context.comparison)) is None:
        return False
    try:
        good = fixture_output(fixture, row)
        is_other = (good, row) != (output, case)
        return is_other and _run(all_checks(row)[index], good, replace(context, case=row)).outcome == "pass"
    except (Inconclusive, UserError):
        return False
