"""The calls of one `adapt`, all through one caller and so within one budget: the lane's answers, and the writer's."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from bakeoff.config.conversation import Message
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.config.rewrites import Rewrite
from bakeoff.engine.caller import ModelCaller
from bakeoff.engine.collecting import collect
from bakeoff.engine.local_models import UnfinishedCells
from bakeoff.engine.pool import run_cells
from bakeoff.engine.session import Session
from bakeoff.engine.spending import Limits
from bakeoff.engine.staleness import find_stale
from bakeoff.harnesses.base import harness_for
from bakeoff.preflight.plan import Plan, make_plan
from bakeoff.sandbox.functions import close_interpreters
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.store.attempts import FIRST_TRY, current_attempt, read_attempts
from bakeoff.store.records import Failure, Reply
from bakeoff.store.results import Preflight
from bakeoff.store.store import Store

_FOR_THE_TASK = ("stop", "stop_sequences", "tools", "tool_choice", "response_format", "max_tokens")


class Stopped(BaseException):
    """The search cannot go on. GEPA would swallow an Exception, and carry on as if nothing had happened."""

    def __init__(self, who: str, failure: Failure) -> None:
        self.for_money = failure.detail == "budget"
        cause = "Its part of the budget was used up." if self.for_money else f"{who}: {failure.message.strip()}"
        super().__init__(" ".join(filter(None, [cause, None if self.for_money else failure.next_step])))


def writer_for(comparison: Comparison, lane: Lane) -> tuple[Lane, str]:
    """The judge, or else the baseline, and what to call it. A log's baseline may have no key; then the lane itself."""
    if comparison.judge and (judge := comparison.judge.lane).makes_calls:
        return replace(judge, name="prompt writer"), f"{judge.model} (the judge)"
    one = comparison.lane(comparison.baseline)
    is_usable = one.makes_calls and (one.base_url or not one.logged) and not harness_for(one, comparison).problems(())
    role = "the baseline" if is_usable else "the lane itself, since there is no judge and the baseline cannot be called"
    one = one if is_usable else lane
    plain = replace(one, name="prompt writer", logged=False, system=None, wording=None, messages=None, adapted=())
    extra = {key: value for key, value in one.extra_body.items() if key not in _FOR_THE_TASK}
    return replace(plain, skills=(), response_format=None, max_tokens=None, extra_body=extra), f"{one.model} ({role})"


class Trials:
    """An answer is stored as the adapted lane's would be, so the run that follows reuses those of the best prompt."""

    def __init__(self, comparison: Comparison, lane: Lane, writer: Lane) -> None:
        self.lane, self.writer, self._comparison = lane, writer, comparison
        everyone = replace(comparison, lanes=(lane, writer), baseline=lane.name)
        self._store = Store(comparison.evidence_folder)
        self.caller = ModelCaller(everyone, self._store, Limits.whole(everyone))
        self._known: dict[tuple[tuple[Rewrite, ...], str], Outcome] = {}

    def plan(self, cases: Sequence[Case]) -> Plan:
        session = self._session(cases, ())
        return make_plan(session, find_stale(session), show_requests=False)

    def outcomes(self, cases: Sequence[Case], rewrites: Sequence[Rewrite]) -> list[Outcome]:
        """Of first tries. With no rewrite, they are the lane's own."""
        key = tuple(rewrites)
        if new := {case.name: case for case in cases if (key, case.name) not in self._known}:
            scored = self.scores(list(new.values()), rewrites).outcomes
            self._known |= {(key, one.case.name): one for one in scored}
        return [self._known[key, case.name] for case in cases]

    def scores(self, cases: Sequence[Case], rewrites: Sequence[Rewrite] = ()) -> Scores:
        session = self._session(cases, rewrites)
        stale, cells = find_stale(session), session.comparison.cells
        self.caller.unfinished = UnfinishedCells(stale.to_run(cells))
        run_cells(session, cells, stale)
        return Scores(collect(session.comparison, Preflight(), session.files))

    def ask_writer(self, messages: Sequence[Message], turn: int) -> Reply:
        """`turn` keeps a question that comes up again from getting the same answer."""
        key = digest([[one.for_key() for one in messages], self.writer.id, self._comparison.round, turn])
        record_dir = self._store.record_dir("prompts", key)
        with record_dir.locked():
            attempt = current_attempt(read_attempts(record_dir, FIRST_TRY), self.writer.timeout_s)
            case = Case(name=f"prompt {turn}", folder=self._comparison.project, messages=tuple(messages))
            found = attempt or self.caller.buy(Cell(case, self.writer, 1), record_dir, FIRST_TRY)
        if isinstance(found, Failure):
            raise Stopped(self.writer.model, found)
        if found.is_error and found.reply.failure:
            raise Stopped(self.writer.model, found.reply.failure)
        return found.reply

    def close(self) -> None:
        """The trials' cell files would pass for results. Their evidence stays."""
        self.caller.close()
        close_interpreters()
        for case in self._comparison.cases:
            shutil.rmtree(
                (self._comparison.folder / "cells" / Cell(case, self.lane, 1).path).parent, ignore_errors=True
            )

    def _session(self, cases: Sequence[Case], rewrites: Sequence[Rewrite]) -> Session:
        judge = self._comparison.judge
        needs_judge = any(not case.is_proved_by_checks or any(one.is_opinion for one in case.checks) for case in cases)
        trial = replace(
            self._comparison,
            cases=tuple(cases),
            lanes=(replace(self.lane, adapted=tuple(rewrites)),),
            baseline=self.lane.name,
            judge=replace(judge, head_to_head=False) if judge and needs_judge else None,
            repeats=1,
            attempts=1,
            always_retries=False,
            policies=(),
        )
        return Session(trial, self.caller)
