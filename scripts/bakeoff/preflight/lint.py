"""Mistakes that can be found before anything is bought. An error stops the run, so what may be meant is a warning."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from bakeoff.checks.base import BadCheck, Check, checks_of
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.checks.output import sole_expected_file
from bakeoff.config.case_texts import EVERYTHING
from bakeoff.config.digests import slug
from bakeoff.config.duplicates import assignment_of
from bakeoff.config.lane import Lane
from bakeoff.config.loop import mcp_address
from bakeoff.config.model import Case, Comparison
from bakeoff.config.providers import is_hosted
from bakeoff.config.text import shown
from bakeoff.decision.warnings import conflicts_of
from bakeoff.engine.toolbox import as_first_sent
from bakeoff.errors import UserError
from bakeoff.harnesses.base import harness_for
from bakeoff.preflight.folders import case_folders, missing_programs
from bakeoff.preflight.lint_catalog import catalog_faults, catalog_obstacles
from bakeoff.preflight.lint_keys import keys_in_cases, keys_in_config
from bakeoff.preflight.lint_templates import TOTALS, template_faults
from bakeoff.sandbox.confinement import confinement
from bakeoff.store.key_shapes import without_keys
from bakeoff.store.pricing import has_price
from bakeoff.store.results import Fault, Finding
from bakeoff.words import listed

_PLACEHOLDER_MODEL = re.compile(
    r"""[<>{}]|^\$|^\s*$|^MODEL$|(?i:
    (?:^|/)(?:todo|tbd|fixme|x{3,}|\.{3}|…|\?+|(?:exact[-_\ ])?model[-_\ ](?:id|name|here))$
    |placeholder|(?<![a-z])(?:change|replace|fill)[-_\ ]?(?:me|this|with|in)(?![a-z])|^todo[-_:\ ]
    |(?:^|/)your[-_\ ](?:[\w-]*model|exact))""",
    re.VERBOSE,
)
_ROUTER = re.compile(r"(?:^|/)(?:auto|default)$", re.IGNORECASE)


def lint(comparison: Comparison) -> list[Finding]:
    """All that depends on the files alone."""
    lanes = [(_place(lane, comparison), lane) for lane in comparison.all_lanes]
    findings = list(_judge_findings(comparison))  # first, since a summary repeats only the first few
    findings += [_finding(fault, where) for where, lane in lanes for fault in _lane_faults(lane, comparison)]
    findings += _identical_lanes(comparison)
    findings += _collisions(comparison.source, "lanes", ((lane.name, slug(lane.name)) for lane in comparison.lanes))
    findings += _collisions(comparison.source, "cases", ((case.name, case.slug) for case in comparison.cases))
    findings += keys_in_config(comparison, lanes)
    for rows in case_folders(comparison):
        where = shown(rows[0].folder, comparison.project)
        findings += (_finding(fault, where) for fault in _case_faults(rows, comparison))
        findings += (_finding(fault, where) for fault in template_faults(rows, comparison))
        findings += _check_findings(rows, where)
        findings += keys_in_cases(rows, where, comparison)
    return _presented(findings)


def lint_machine(comparison: Comparison, lanes: Sequence[Lane]) -> list[Finding]:
    """What would keep these lanes, and the checks, from working on this machine."""
    lanes = [lane for lane in lanes if not _is_all_logged(lane, comparison)]
    problems = defaultdict(list)
    for lane in lanes:
        for problem in harness_for(lane, comparison).problems(comparison.cases if lane in comparison.lanes else ()):
            problems[problem].append(_key(lane, comparison))
    findings = [
        Finding(level="error", where=f"{comparison.source}: {listed(dict.fromkeys(keys), 3)}", message=problem)
        for problem, keys in problems.items()
    ]
    findings += (_finding(fault, _place(lane, comparison)) for lane in lanes for fault in catalog_obstacles(lane))
    firsts = [rows[0] for rows in case_folders(comparison)]
    for case in firsts:
        for program in missing_programs(case):
            next_step = "Make it executable (chmod +x)" if "/" in program else "Install it, or put it on PATH"
            message = f"the check's program {program} is missing or cannot be run. {next_step}."
            findings.append(Finding(level="error", where=shown(case.folder, comparison.project), message=message))
        for name in (name for check in case.checks for name in check.passed_variables if name not in os.environ):
            message = f"a check needs the variable {name}, which is not set. Set it with: export {name}=..."
            findings.append(Finding(level="error", where=shown(case.folder, comparison.project), message=message))
    for case in firsts if lanes else ():
        try:
            as_first_sent(case, comparison)
        except UserError as error:
            findings.append(Finding(level="error", where=shown(case.folder, comparison.project), message=str(error)))
    runs_programs = any(harness_for(lane, comparison).wants_sandbox for lane in lanes) or any(
        case.runs_code or _starts_server(case) for case in firsts
    )
    if runs_programs:
        try:
            confinement(comparison)
        except UserError as error:
            findings.append(Finding(level="error", where=comparison.source, message=str(error)))
    return _presented(findings)


def _is_all_logged(lane: Lane, comparison: Comparison) -> bool:
    """Then it needs no key, and its model may be retired."""
    return lane.logged and lane in comparison.lanes and all(case.logged for case in comparison.cases)


def _is_judge(lane: Lane, comparison: Comparison) -> bool:
    return comparison.judge is not None and lane is comparison.judge.lane


def _key(lane: Lane, comparison: Comparison) -> str:
    if _is_judge(lane, comparison):
        return "judge"
    return "user" if lane is comparison.user else f"lanes.{lane.written_name}"


def _place(lane: Lane, comparison: Comparison) -> str:
    return f"{comparison.source}: {_key(lane, comparison)}"


def _finding(fault: Fault, where: str) -> Finding:
    return Finding(level=fault[0], where=where, message=fault[1])


def _presented(findings: Iterable[Finding]) -> list[Finding]:
    """Each once, errors first, and with no key in what they quote."""
    clean = (_finding((one.level, without_keys(one.message)), without_keys(one.where)) for one in findings)
    return sorted(dict.fromkeys(clean), key=lambda finding: finding.level != "error")


def _lane_faults(lane: Lane, comparison: Comparison) -> Iterator[Fault]:
    if _PLACEHOLDER_MODEL.search(lane.model):
        yield "error", f'the model "{lane.model}" is a placeholder. Give an exact ID; `bakeoff catalog` lists them.'
    elif _ROUTER.search(lane.model):
        yield "warning", f'"{lane.model}" leaves the choice of model to the provider. Give an exact ID.'
    elif not _is_all_logged(lane, comparison):
        yield from catalog_faults(lane)
    yield from harness_for(lane, comparison).lint()
    if lane is comparison.user and not (lane.takes_tools and lane.makes_calls):
        yield "error", "the simulated user must be an `api` or a `local` lane."
    if comparison.budget_is_set and is_hosted(lane) and not (lane.on_plan or has_price(lane)):
        next_step = "Give it `price: {input: ..., output: ...}`, in USD per million tokens"
        yield "warning", f"it has no price, so budget_usd will stop it unless its replies hold a bill. {next_step}."


def _judge_findings(comparison: Comparison) -> Iterator[Finding]:
    if comparison.judge is None:
        return
    for conflict in conflicts_of(comparison.judge.lane, comparison):
        yield Finding(level="warning", where=f"{comparison.source}: judge", message=conflict)
    for case, *_ in case_folders(comparison):
        try:
            parse_rubric(case.rubric)
        except ValueError as error:
            yield Finding(
                level="error", where=f"{shown(case.folder, comparison.project)}/rubric.md", message=f"{error}."
            )


def _identical_lanes(comparison: Comparison) -> Iterator[Finding]:
    seen: dict[object, Lane] = {}
    for lane in comparison.lanes:
        if (first := seen.setdefault((lane.id, lane.answers_file), lane)) is not lane:
            message = (
                f'"{lane.name}" is identical to "{first.name}", so they would share every answer. Change or remove '
                "one. To see a lane vary, use `repeats`, or tell the two apart with `conditions`."
            )
            yield Finding(level="error", where=_place(lane, comparison), message=message)


def _collisions(source: str, section: str, paths: Iterable[tuple[str, str]]) -> Iterator[Finding]:
    by_path: dict[str, str] = {}
    by_letters: dict[str, str] = {}
    warned = False
    for name, path in paths:
        if (other := by_path.setdefault(path, name)) != name:
            message = f'the names "{other}" and "{name}" collide: both would be stored as {path}. Rename one.'
            yield Finding(level="error", where=f"{source}: {section}", message=message)
        elif (other := by_letters.setdefault(name.casefold(), name)) != name and not warned:
            warned = True
            message = f'the names "{other}" and "{name}" collide but for letter case, and are easily confused.'
            yield Finding(level="warning", where=f"{source}: {section}", message=message)


def _case_faults(rows: Sequence[Case], comparison: Comparison) -> Iterator[Fault]:
    first = rows[0]
    asked = assignment_of(first, comparison.lanes)
    spoken = [row for row in rows if not (row.request.loop and row.request.loop.user)]
    if empty := [row for row in spoken if not any(m.content.strip() for m in row.messages if m.role == "user")]:
        message = f"the prompt is empty{_in_rows(empty)}. Write what the model is to do."
        yield "warning" if all(row.inputs for row in empty) else "error", message
    elif len(rows) > 1 and all(assignment_of(row, comparison.lanes) == asked for row in rows):
        # Rows that also expect the same are one case, and are counted so.
        is_meant = first.templates.names(first.templates.sent) or first.templates.is_verbatim(EVERYTHING)
        cannot_pass = not is_meant and any(row.checks != first.checks for row in rows)
        message = "every row has the same prompt. Put a column into prompt.md, as {{ column }}."
        yield "error" if cannot_pass else "warning", message
    if TOTALS.fullmatch(rows[-1].row_id or "") and "" in rows[-1].row.values():
        yield (
            "error",
            f'the last row, "{rows[-1].row_id}", looks like a line of totals, but is a case. Delete or rename it.',
        )
    if not first.checks and not first.unchecked:
        next_step = "Add `checks` to case.yaml, or `unchecked: true` to leave the verdict to a judge or a person."
        if first.expect_files:
            yield "warning", f"it has no check, so any content of its expected files passes. {next_step}"
        else:
            yield "error", f"it has no check, so it cannot fail. {next_step}"
    elif not (first.expect_files or first.unchecked) and all(check.guard for check in first.checks):
        yield "warning", "all its checks are guards, so doing nothing passes. Add one that needs the work."
    if unlisted := _unlisted_fixtures(first):
        yield (
            "warning",
            f"case.yaml does not list {listed(unlisted)}, so nothing is proved with it. "
            f"Add `fixtures: [{{path: {unlisted[0]}, expect: pass}}]`, with `expect: fail` for bad work.",
        )
    yield from _request_faults(rows, comparison)
    files = {*first.expect_files, *(name for check in checks_of(first) if (name := check.file_read(first)))}
    files -= {sole_expected_file(first), *(file.name for file in first.inputs if file.name not in first.expect_files)}
    has_server = _starts_server(first)
    if files and not has_server and (folderless := [lane.name for lane in comparison.lanes if not lane.has_workspace]):
        yield (
            "error",
            f"{', '.join(folderless)} can give only an answer, not the files {', '.join(sorted(files))}, and so cannot "
            "pass. An answer stands for a file when `expect_files` names exactly one.",
        )


def _starts_server(case: Case) -> bool:
    command = case.request.loop.mcp if case.request.loop else ()
    return bool(command) and not mcp_address(command)


def _unlisted_fixtures(case: Case) -> list[str]:
    used = [fixture.path for fixture in case.fixtures if not fixture.commit]
    used += [case.repository.hidden_tests] if case.repository and case.repository.hidden_tests else []
    entries = (path for path in sorted((case.folder / "fixtures").glob("*")) if not path.name.startswith("."))
    candidates = (path for path in entries if path.is_dir() or path.suffix in (".patch", ".diff") or not used)
    return [
        f"fixtures/{path.name}"
        for path in candidates
        if not any(path.is_relative_to(other) or other.is_relative_to(path) for other in used)
    ]


def _request_faults(rows: Sequence[Case], comparison: Comparison) -> Iterator[Fault]:
    loops = [(row, row.request.loop) for row in rows if row.request.loop]
    for row, loop in loops[:1]:
        offered = {tool.name for tool in row.request.tools}
        if not loop.mcp and (strays := loop.tool_results.keys() - offered):
            yield "error", f"tool_results names {', '.join(sorted(strays))}, which `tools` does not offer."
        elif not loop.mcp and (silent := offered - loop.tool_results.keys()):
            yield (
                "warning",
                f"a call of {', '.join(sorted(silent))} gets an error, since tool_results has no result for it.",
            )
    if not (lanes := ", ".join(lane.name for lane in comparison.lanes if not lane.takes_tools)):
        return
    if loops:
        yield "error", f"it takes several turns, which {lanes} cannot be led through. Use the `api` or `local` harness."
    elif any(row.request.tools for row in rows):
        yield (
            "error",
            f"it offers tools, which cannot be given to {lanes}: an agent or a command brings its own. "
            "Use the `api` or `local` harness, or put this case in another comparison.",
        )
    elif any(row.request.settings or row.request.response_format for row in rows):
        yield "warning", f"its `settings` and `response_format` do not reach {lanes}, which makes its own requests."


def _check_findings(rows: Sequence[Case], where: str) -> Iterator[Finding]:
    """One for each fault of the first row that has any, however many rows share it."""
    for n in range(len(rows[0].checks)):
        place = f"{where}/case.yaml: checks.{n + 1}"
        tried = rows[:1] if rows[0].checks[n].command else rows
        faulty = [(row, faults) for row in tried if (faults := list(_check_faults(checks_of(row)[n], row)))]
        errors = [(row, faults) for row, faults in faulty if any(level == "error" for level, _ in faults)]
        if worst := errors or faulty:
            same_everywhere = len(worst) == len(tried) and all(faults == worst[0][1] for _, faults in worst)
            place += "" if same_everywhere else _in_rows([row for row, _ in worst])
            yield from (_finding(fault, place) for fault in worst[0][1])


def _check_faults(check: Check, case: Case) -> Iterator[Fault]:
    try:
        yield from check.lint(case)
    except BadCheck as fault:
        yield "error", str(fault)
    except TimeoutError:
        yield "error", "the pattern takes too long even on an empty text. Simplify it."


def _in_rows(rows: Sequence[Case]) -> str:
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return "" if rows[0].row_id is None else f" in {rows[0].row_place}{more}"
