"""Which of a cell's answers the judge is shown, and which answer it is set against."""

from contextlib import suppress

from bakeoff.checks.judge.calls import ask_judge
from bakeoff.checks.judge.eligibility import CaseRuns, why_answer_is_refused, why_case_is_refused
from bakeoff.checks.judge.filed import filed_verdict
from bakeoff.checks.judge.questions import JudgedAnswer, Refused, judged_answer, scoring_question, standard_of
from bakeoff.config.model import Cell, Comparison
from bakeoff.store.records import Attempt
from bakeoff.store.results import RunRecord
from bakeoff.store.store import Store


def admit(cell: Cell, case_runs: CaseRuns, comparison: Comparison, store: Store) -> JudgedAnswer:
    """Raises Refused, saying why."""
    if reason := why_case_is_refused(case_runs):
        raise Refused(reason)
    return answer_to_judge(cell, run_of(case_runs, cell.lane.name, cell.repeat), comparison, store)


def run_of(case_runs: CaseRuns, lane: str, repeat: int) -> RunRecord:
    return next(run for _, run in case_runs if run.repeat == repeat and run.lane == lane)


def answer_to_judge(cell: Cell, run: RunRecord, comparison: Comparison, store: Store) -> JudgedAnswer:
    if reason := why_answer_is_refused(run):
        raise Refused(reason)
    return judged_answer(cell, judged_attempt(cell, run, comparison, store), standard_of(cell.case), store)


def judged_attempt(cell: Cell, run: RunRecord, comparison: Comparison, store: Store) -> Attempt:
    """The delivered one. Where only the retry has a stored verdict, that stands, so that none is bought again."""

    def has_verdict(attempt: Attempt) -> bool:
        if filed_verdict(attempt.id, cell, comparison, store):
            return True
        with suppress(Refused):
            if judge := comparison.judge:
                question = scoring_question(judged_answer(cell, attempt, standard_of(cell.case), store), judge.lane)
                return ask_judge(question, judge.lane, store, None).verdict is not None
        return False

    delivered, last = run.attempts[run.delivered], run.attempts[-1]
    return last if last is not delivered and has_verdict(last) and not has_verdict(delivered) else delivered


def opponent(cell: Cell, case_runs: CaseRuns, comparison: Comparison, store: Store) -> JudgedAnswer | None:
    """The baseline's answer of the same repeat, where there is to be a head-to-head."""
    if not (comparison.judge and comparison.judge.head_to_head) or cell.lane.name == comparison.baseline:
        return None
    baseline = next(pair for pair in case_runs if (pair[1].lane, pair[1].repeat) == (comparison.baseline, cell.repeat))
    try:
        return answer_to_judge(*baseline, comparison, store)
    except Refused:
        return None
