"""How many calls the judge still needs, and of what size. It only reads.

A cell that has no answer yet counts too. Second requests, after an unusable verdict, count once they are known.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from bakeoff.checks.judge.calls import ask_judge
from bakeoff.checks.judge.eligibility import CaseRuns, why_case_is_refused
from bakeoff.checks.judge.filed import filed_verdict
from bakeoff.checks.judge.inputs import shown_task
from bakeoff.checks.judge.prompts import scoring_prompt
from bakeoff.checks.judge.questions import (
    JudgedAnswer,
    Refused,
    check_standards,
    pairwise_question,
    scoring_question,
    standard_of,
)
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.checks.judge.selection import answer_to_judge
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.engine.judging import check_questions, is_settled_by_checks
from bakeoff.store.pricing import CHARACTERS_PER_TOKEN
from bakeoff.store.records import Usage
from bakeoff.store.results import RunRecord
from bakeoff.store.store import Store

ANSWER_TOKENS = 500  # assumed of an answer that has not been bought
TOKENS_PER_REASON = 80  # with its quote and score


def plan_judging(comparison: Comparison, runs: Mapping[str, RunRecord], store: Store) -> list[Usage]:
    """The rough size of each call that a run would make. `runs` is by cell path."""
    if comparison.judge is None or not comparison.judge.lane.makes_calls:
        return []
    planned: list[Usage] = []
    for cells in comparison.cells_by_case.values():
        if is_settled_by_checks(cells[0].case):
            continue
        case_runs = [(cell, runs[cell.path]) for cell in cells]
        if not why_case_is_refused([(cell, run) for cell, run in case_runs if cell.lane.simulated or not run.pending]):
            with suppress(ValueError):  # lint reports a rubric that cannot be used
                planned += _calls(cells[0].case, case_runs, comparison, store)
        planned += (usage for cell, run in case_runs for usage in _check_calls(cell, run, comparison.judge.lane, store))
    return planned


def _check_calls(cell: Cell, run: RunRecord, judge: Lane, store: Store) -> Iterator[Usage]:
    """The calls of its `judge` checks, beyond the one that they share with the judge step."""
    if not (run.pending and (standards := check_standards(cell.case))):
        return
    size = Usage(
        input_tokens=len(cell.case.prompt) // CHARACTERS_PER_TOKEN + 2 * _tokens(cell, None),
        output_tokens=TOKENS_PER_REASON,
    )
    missing = len(standards)
    if run.hold is None and run.attempts:
        questions = check_questions(cell, run, judge, store)
        missing = sum(ask_judge(question, judge, store, None).need is not None for question in questions)
    yield from [size] * (missing - (standard_of(cell.case) in standards))


def _entries(
    case_runs: CaseRuns, comparison: Comparison, store: Store
) -> dict[tuple[str, int], tuple[Cell, JudgedAnswer | None]]:
    """The cells that will be judged, by lane and repeat. The entry is None while the answer is still to come."""
    entries: dict[tuple[str, int], tuple[Cell, JudgedAnswer | None]] = {}
    for cell, run in case_runs:
        to_come = run.pending and (run.hold is not None or not run.attempts)
        with suppress(Refused):
            entries[run.lane, run.repeat] = cell, None if to_come else answer_to_judge(cell, run, comparison, store)
    return entries


def _calls(case: Case, case_runs: CaseRuns, comparison: Comparison, store: Store) -> Iterator[Usage]:
    assert comparison.judge
    judge, rubric = comparison.judge.lane, parse_rubric(standard_of(case).rubric)
    entries = _entries(case_runs, comparison, store)
    prompt = len(scoring_prompt(shown_task(case, judge)[0], "", rubric)) // CHARACTERS_PER_TOKEN
    for cell, entry in entries.values():
        if entry is None or not (
            filed_verdict(entry.attempt, cell, comparison, store)
            or ask_judge(scoring_question(entry, judge), judge, store, None).need is None
        ):
            reasons = TOKENS_PER_REASON * len(rubric.criteria)
            yield Usage(input_tokens=prompt + _tokens(cell, entry), output_tokens=reasons)
        baseline = entries.get((comparison.baseline, cell.repeat))
        if comparison.judge.head_to_head and baseline and baseline[0] is not cell:
            size = prompt + _tokens(cell, entry) + _tokens(*baseline)
            for first, second in ((entry, baseline[1]), (baseline[1], entry)):
                if (
                    not (first and second)
                    or ask_judge(pairwise_question(first, second, judge), judge, store, None).need
                ):
                    yield Usage(input_tokens=size, output_tokens=TOKENS_PER_REASON)


def _tokens(cell: Cell, entry: JudgedAnswer | None) -> int:
    if like := entry or cell.case.logged:
        return len(like.text) // CHARACTERS_PER_TOKEN
    return min(ANSWER_TOKENS, cell.lane.max_tokens or ANSWER_TOKENS)
