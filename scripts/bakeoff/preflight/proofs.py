"""Trying each case folder's checks on work whose verdict is known."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bakeoff.checks.base import Check, Context, shortened
from bakeoff.checks.fixtures import case_answered_by, fixture_digest, fixture_name, fixture_output, own_good_fixture
from bakeoff.checks.output import Output
from bakeoff.checks.presence import presence_checks
from bakeoff.checks.verdict import all_checks, conclusive_result, revision_of
from bakeoff.config.digests import digest
from bakeoff.config.model import Case, Comparison, Fixture
from bakeoff.errors import UserError
from bakeoff.preflight.folders import case_folders, missing_programs
from bakeoff.sandbox.repository import is_at_hand, note_commits
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Preflight, Proof
from bakeoff.store.store import read_record
from bakeoff.terminal import say

_RULES = 4  # raise it when what counts as a proof changes
_LISTED = 5
_QUOTED = 1500

_Tried = dict[int, tuple[Check, CheckResult]]  # by the check's place in `all_checks`


def prove(comparison: Comparison) -> tuple[Proof, ...]:
    return tuple(_remembered(rows, comparison) for rows in case_folders(comparison))


def proofs_digest(comparison: Comparison) -> str:
    """Changes with anything that a proof was made from."""
    return digest([_digest(rows) for rows in case_folders(comparison)])


def _digest(rows: Sequence[Case]) -> str:
    first = rows[0]
    fixtures = [
        [fixture_name(one, first), one.expect, one.mentions, one.row, fixture_digest(one, first)]
        for one in first.fixtures
    ]
    cases = [[row.name, row.checks_digest, row.inputs_digest if row.inputs or row.repository else None] for row in rows]
    return digest([_RULES, revision_of(first), cases, first.unchecked, fixtures, missing_programs(first)])


def _remembered(rows: Sequence[Case], comparison: Comparison) -> Proof:
    repositories = [row.repository for row in rows if row.repository]
    for repository in repositories:
        note_commits(repository, comparison.project)
    key = _digest(rows)
    path = comparison.project / "results" / ".proofs" / f"{key}.json"
    with suppress(UserError, IndexError):
        return read_record(path, Preflight).proofs[0]
    if gone := next((repository for repository in repositories if not is_at_hand(repository)), None):
        line = f"The repository {gone.name} is not at its `source`. Stored results stand, but nothing new can run."
        return Proof(case=rows[0].group, status="unproved", lines=(line,))
    proof = _proof(rows, comparison)
    # What breaks a proof can lie outside the case, as a missing module does, so a broken one is always tried again.
    if proof.status != "broken" and not missing_programs(rows[0]):
        write_atomic(path, encode(Preflight(digest=key, proofs=(proof,))))
    return proof


def _proof(rows: Sequence[Case], comparison: Comparison) -> Proof:
    first = rows[0]
    faults: list[str] = []
    failures: list[CheckResult] = []  # of the first row, with no work done
    states = set()
    for number, row in enumerate(rows, 1):
        # A command is slow, so it is tried on the first row, and on each that starts from other code.
        is_new = row.repository not in states and len(faults) <= _LISTED
        states.add(row.repository)
        if is_new and row.repository and row.runs_code and len(rows) > 1:
            say(f"Proving {row.name} ({number} of {len(rows)})")
        results = _with_no_worker(row, is_new, comparison)
        failures = failures if number > 1 else [result for _, result in results.values() if result.outcome == "fail"]
        found = list(_no_worker_faults(row, results))
        if is_new and not found:
            own = first.fixtures if number == 1 else [fixture for fixture in row.fixtures if fixture.commit]
            found += (fault for fixture in own for fault in _fixture_faults(fixture, row, comparison))
        faults += found
    faults[_LISTED:] = [f"And {len(faults) - _LISTED:,} more like these."] if len(faults) > _LISTED else []
    if faults:
        return Proof(case=first.group, status="broken", lines=tuple(faults))
    gap = _gap(first)
    lines = (*([gap] if gap else []), *_trials(rows, failures))
    return Proof(case=first.group, status="unproved" if gap else "proved", lines=lines)


def _with_no_worker(case: Case, with_commands: bool, comparison: Comparison) -> _Tried:
    checks = enumerate(all_checks(case))
    tried = {n: check for n, check in checks if not check.is_opinion and (with_commands or not check.runs_code)}
    return {n: (check, conclusive_result(n, Output(), Context(case, comparison))) for n, check in tried.items()}


def _no_worker_faults(case: Case, tried: _Tried) -> Iterator[str]:
    start = "With no work done" if case.row_id is None else f"Row {case.row_id}: with no work done"
    for check, result in tried.values():
        if result.outcome == "error":
            yield f"{start}, a check gives no verdict.{_quoted([result])}"
        elif check.guard and result.outcome == "fail":
            yield f"{start}, a guard fails. Mend it, or take off `guard` if it checks new work.{_quoted([result])}"
    all_pass = all(result.outcome == "pass" for _, result in tried.values())
    untried = [check for n, check in enumerate(all_checks(case)) if n not in tried and not check.guard]
    if all_pass and not untried and not all(check.guard for check in case.checks):
        yield f"{start}, the case passes, so doing nothing would count as success. Add a check that needs the work."


def _fixture_faults(fixture: Fixture, first: Case, comparison: Comparison) -> Iterator[str]:
    name = fixture_name(fixture, first)
    case = case_answered_by(fixture, first, comparison)
    if case is None or (fixture.row is not None and case.row_id is None):
        yield f'{name} answers the row "{fixture.row}", which this case does not have. Give `row` an id of its table.'
        return
    executed = [n for n, check in enumerate(all_checks(case)) if not check.is_opinion]  # a proof buys nothing
    # A check that is held to this very fixture has run on it already.
    is_reference = fixture == own_good_fixture(case, comparison) and not fixture.mentions
    needed = [n for n in executed if not (is_reference and all_checks(case)[n].runs_suite)]
    try:
        output = fixture_output(fixture, case)
        results = [conclusive_result(n, output, Context(case, comparison)) for n in needed]
    except UserError as error:
        yield str(error)
        return
    name += "" if case.row_id is None else f" (row {case.row_id})"
    errors, failures = ([result for result in results if result.outcome == outcome] for outcome in ("error", "fail"))
    said = "\n".join(f"{result.output}\n{result.feedback}" for result in failures or results).casefold()
    if errors:
        yield f"On {name}, a check gives no verdict.{_quoted(errors)}"
    elif fixture.expect == "pass" and failures:
        yield f"{name} should pass, but it fails. Mend the check or the fixture.{_quoted(failures)}"
    elif not failures and len(executed) < len(all_checks(case)):
        return
    elif fixture.expect == "fail" and not failures:
        yield f"{name} should fail, but it passes. Make the check stricter.{_quoted(results)}"
    elif unsaid := [words for words in fixture.mentions if words.casefold() not in said]:
        yield f"On {name}, the output does not mention {_listed(unsaid)}.{_quoted(failures or results)}"


def _gap(case: Case) -> str | None:
    """Why a case whose trials all went as they should is still not proved."""
    verdicts = {fixture.expect for fixture in case.fixtures}
    if not case.checks:
        return "It has no check, so any answer passes. Only a judge or a person can tell them apart."
    if any(check.is_opinion for check in case.checks):
        return "The judge is not asked about fixtures. A reviewed sample shows how far it can be trusted."
    if all(check.guard for check in case.checks):
        if verdicts != {"pass", "fail"}:
            return "All its checks are guards. Add a good and a bad fixture to show that they can fail."
    elif case.repository:
        verdicts.add("fail")  # the repository as it stands
    if case.runs_code and verdicts != {"pass", "fail"}:
        lacking = " and ".join(
            f"one with `expect: {verdict}`" for verdict in ("pass", "fail") if verdict not in verdicts
        )
        return f"A check that runs your code needs fixtures to be proved. Add {lacking}."
    return None


def _trials(rows: Sequence[Case], failures: Sequence[CheckResult]) -> Iterator[str]:
    first = rows[0]
    if any(check.is_opinion for check in first.checks):
        return
    for fixture in first.fixtures:
        mentions = f", and the output mentions {_listed(fixture.mentions)}" if fixture.mentions else ""
        fix = "Each row's fix" if len(rows) > 1 else "The fix"
        name = fix if fixture.commit else fixture_name(fixture, first)
        yield f"{name} {'passes' if fixture.expect == 'pass' else 'fails'}{mentions}."
    if any(check.guard for check in first.checks):
        yield "With no work done, the guards pass."
    work_checks = [check for check in first.checks if not check.guard]
    if work_checks or presence_checks(first):
        only_first = any(check.runs_code for check in work_checks) and len({r.repository for r in rows}) < len(rows)
        which = (
            "it fails" if len(rows) == 1 else "the first row fails" if only_first else f"all {len(rows):,} rows fail"
        )
        # Without a good fixture, only the user can tell whether it fails for the right reason.
        has_good = any(fixture.expect == "pass" for fixture in first.fixtures)
        shows_why = first.runs_suite or (first.runs_code and not has_good)
        whose = " In the first:" if shows_why and len(rows) > 1 and not only_first else ""
        yield f"With no work done, {which}.{whose}{''.join(map(_last_lines, failures)) if shows_why else ''}"


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def _last_lines(result: CheckResult) -> str:
    """Where a runner sums up, and where a traceback names its error."""
    text = re.sub(r"^Traceback \(most recent call last\):\n(?: .*\n)*", "", result.output, flags=re.MULTILINE)
    lines = [shortened(line) for line in text.splitlines() if line.strip()]
    return f"\n{result.name}: " + "\n".join(lines[-_LISTED:])


def _quoted(results: Sequence[CheckResult]) -> str:
    outputs = (result.output.strip() or "(no output)" for result in results)
    ends = (
        output if len(output) <= _QUOTED else f"{output[: _QUOTED // 3]}\n…\n{output[-_QUOTED * 2 // 3 :]}"
        for output in outputs
    )
    return "".join(f"\n{result.name}: {end}" for result, end in zip(results, ends, strict=True))
