"""Trying each case folder's checks on work whose verdict is known."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.presence import presence_checks
from bakeoff.checks.verdict import all_checks, case_answered_by, conclusive_result, revision_of
from bakeoff.config.digests import digest, file_digest
from bakeoff.config.inputs import files_under
from bakeoff.config.model import Case, Comparison, Fixture
from bakeoff.config.text import shown
from bakeoff.errors import UserError
from bakeoff.preflight.folders import case_folders, missing_programs
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Preflight, Proof
from bakeoff.store.store import read_record

_RULES = 2  # raise it when what counts as a proof changes
_LISTED = 5
_QUOTED = 1500


def prove(comparison: Comparison) -> tuple[Proof, ...]:
    return tuple(_remembered(rows, comparison) for rows in case_folders(comparison))


def proofs_digest(comparison: Comparison) -> str:
    """Changes with anything that a proof was made from."""
    return digest([_digest(rows) for rows in case_folders(comparison)])


def _digest(rows: Sequence[Case]) -> str:
    first = rows[0]
    fixtures = [
        [
            [shown(fixture.path, first.folder), fixture.expect, fixture.mentions, fixture.row],
            [
                [shown(path, fixture.path), file_digest(path), path.stat().st_mode & 0o100]
                for path in files_under(fixture.path, first.group)
                if path.is_file()
            ],
        ]
        for fixture in first.fixtures
    ]
    cases = [[row.name, row.checks_digest, row.inputs_digest if row.inputs or row.repository else None] for row in rows]
    return digest([_RULES, revision_of(first), cases, first.unchecked, fixtures, missing_programs(first)])


def _remembered(rows: Sequence[Case], comparison: Comparison) -> Proof:
    key = _digest(rows)
    path = comparison.project / "results" / ".proofs" / f"{key}.json"
    with suppress(UserError, IndexError):
        return read_record(path, Preflight).proofs[0]
    proof = _proof(rows, comparison)
    # What breaks a proof can lie outside the case, as a missing module does, so a broken one is always tried again.
    if proof.status != "broken" and not missing_programs(rows[0]):
        write_atomic(path, encode(Preflight(digest=key, proofs=(proof,))))
    return proof


def _proof(rows: Sequence[Case], comparison: Comparison) -> Proof:
    first = rows[0]
    faults = [fault for row in rows for fault in _no_worker_faults(row, row is first, comparison)]
    faults[_LISTED:] = [f"And {len(faults) - _LISTED:,} more like these."] if len(faults) > _LISTED else []
    faults += [fault for fixture in first.fixtures for fault in _fixture_faults(fixture, first, comparison)]
    if faults:
        return Proof(case=first.group, status="broken", lines=tuple(faults))
    gap = _gap(first)
    lines = (*([gap] if gap else []), *_trials(rows))
    return Proof(case=first.group, status="unproved" if gap else "proved", lines=lines)


def _no_worker_faults(case: Case, with_commands: bool, comparison: Comparison) -> Iterator[str]:
    start = "With no worker" if case.row_id is None else f"Row {case.row_id}: with no worker"
    context, checks = Context(case, comparison), all_checks(case)
    tried = {
        n: check for n, check in enumerate(checks) if not check.is_opinion and (with_commands or not check.runs_code)
    }
    results = [conclusive_result(n, Output(), context) for n in tried]
    for check, result in zip(tried.values(), results, strict=True):
        if result.outcome == "error":
            yield f"{start}, a check gives no verdict.{_quoted([result])}"
        elif _dies_at_once(result, case):
            next_step = "A check sees only its own case folder, and the packages of bakeoff's Python."
            yield f"{start}, a check's own script cannot run. {next_step}{_quoted([result])}"
        elif check.guard and result.outcome == "fail":
            yield f"{start}, a guard fails. Mend it, or take off `guard` if it checks new work.{_quoted([result])}"
    all_pass = all(result.outcome == "pass" for result in results)
    untried = [check for n, check in enumerate(checks) if n not in tried and not check.guard]
    if all_pass and not untried and not all(check.guard for check in case.checks):
        yield f"{start}, the case passes, so doing nothing would count as success. Add a check that needs the work."


def _dies_at_once(result: CheckResult, case: Case) -> bool:
    """Such a check would fail every answer. A module that the work is to supply is rightly missing now."""
    frames = re.findall(r'^  File "(.*)", line', result.output, re.MULTILINE)
    if result.outcome != "fail" or not frames or not all(frame.startswith("{case}/") for frame in frames):
        return False
    last = result.output.rstrip().rpartition("\n")[2]
    if missing := re.match(r"ModuleNotFoundError: No module named '(\w+)", last):
        supplied = " ".join([case.prompt, *case.expect_files])
        return not (case.repository or missing[1] in supplied or any(f.expect == "pass" for f in case.fixtures))
    return False


def _fixture_faults(fixture: Fixture, first: Case, comparison: Comparison) -> Iterator[str]:
    name = shown(fixture.path, first.folder)
    case = case_answered_by(fixture, first, comparison)
    if case is None or (fixture.row is not None and case.row_id is None):
        yield f'{name} answers the row "{fixture.row}", which this case does not have. Give `row` an id of its table.'
        return
    executed = [n for n, check in enumerate(all_checks(case)) if not check.is_opinion]  # a proof buys nothing
    try:
        output = Output.from_fixture(fixture.path, case)
        results = [conclusive_result(n, output, Context(case, comparison)) for n in executed]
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
    if any(check.runs_code for check in case.checks) and verdicts != {"pass", "fail"}:
        lacking = " and ".join(
            f"one with `expect: {verdict}`" for verdict in ("pass", "fail") if verdict not in verdicts
        )
        return f"A check that runs your code needs fixtures to be proved. Add {lacking}."
    return None


def _trials(rows: Sequence[Case]) -> Iterator[str]:
    first = rows[0]
    if any(check.is_opinion for check in first.checks):
        return
    for fixture in first.fixtures:
        mentions = f", and the output mentions {_listed(fixture.mentions)}" if fixture.mentions else ""
        yield f"{shown(fixture.path, first.folder)} {'passes' if fixture.expect == 'pass' else 'fails'}{mentions}."
    if any(check.guard for check in first.checks):
        yield "With no worker, the guards pass."
    work_checks = [check for check in first.checks if not check.guard]
    if work_checks or presence_checks(first):
        only_first = any(check.runs_code for check in work_checks)
        which = (
            "it fails" if len(rows) == 1 else "the first row fails" if only_first else f"all {len(rows):,} rows fail"
        )
        yield f"With no worker, {which}."


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


def _quoted(results: Sequence[CheckResult]) -> str:
    outputs = (result.output.strip() or "(no output)" for result in results)
    ends = (output if len(output) <= _QUOTED else f"… {output[-_QUOTED:]}" for output in outputs)
    return "".join(f"\n{result.name}: {end}" for result, end in zip(results, ends, strict=True))
