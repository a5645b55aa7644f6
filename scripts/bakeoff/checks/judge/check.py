"""The kind `judge`."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

from msgspec.structs import replace

from bakeoff import limits
from bakeoff.checks.base import BadCheck, Check, Context, NothingToRead
from bakeoff.checks.judge.calls import ask_judge
from bakeoff.checks.judge.questions import Refused, judged_answer, scoring_question
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.checks.judge.verdicts import Scoring
from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.check import CheckSource, Standard
from bakeoff.config.model import Case, Cell
from bakeoff.config.options import derived, option
from bakeoff.config.text import read_text
from bakeoff.errors import UserError
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault
from bakeoff.store.store import Store

_NOT_GOOD_ENOUGH = "The answer was judged not good enough."


@dataclass(frozen=True, kw_only=True)
class JudgeCheck(Check):
    """Asks the config's judge, and passes if that finds the answer acceptable or gives it `min_score`."""

    rubric: str | None = option(None, template=True)  # its text, once it is parsed
    reference: str | None = option(None, template=True)
    min_score: float | None = option(None, minimum=0, maximum=1)
    judge: str = derived("", keyed=True)  # the id of its lane: another judge's opinion is another verdict

    is_opinion = True

    @classmethod
    def parse(cls, options: dict[str, Any], source: CheckSource) -> Self:
        if source.judge is None or not source.judge.makes_calls:
            raise UserError(f"{source.where}: this check asks a judge. Add `judge:` to the config, written as a lane.")
        rubric = options.get("rubric", "rubric.md" if (source.folder / "rubric.md").exists() else None)
        if rubric and rubric.endswith((".md", ".txt")) and len(rubric.split()) == 1:
            rubric = read_text(source.folder / rubric, f"{source.where}: {rubric}", limits.PROMPT_BYTES)
        return super().parse(options | {"rubric": rubric, "judge": source.judge.id}, source)

    @property
    def standard(self) -> Standard:
        return Standard(self.rubric, (self.reference or "").strip() or None)

    @property
    def expected_answer(self) -> str | None:
        return self.reference

    def lint(self, case: Case) -> Iterator[Fault]:
        try:
            parse_rubric(self.rubric)
        except ValueError as error:
            yield "error", f"the rubric cannot be used: {error}."

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        if not (output.files or output.messages or without_thinking(output.answer).strip()):
            raise NothingToRead("The answer is empty.")
        comparison, store = context.comparison, Store(context.comparison.evidence_folder)
        if not (output.attempt and context.lane and comparison.judge):
            raise BadCheck("the judge is asked only about a lane's answers.")
        try:
            entry = judged_answer(Cell(context.case, context.lane, 1), output.attempt, self.standard, store)
        except Refused as refusal:
            return self.error(str(refusal))
        judge = comparison.judge.lane
        call = ask_judge(scoring_question(entry, judge), judge, store, context.caller)
        result = self._result(call.verdict) if call.verdict else self.error(call.error or "")
        return replace(result, requests=tuple(request for one in call.attempts for request in one.reply.requests))

    def _result(self, verdict: Scoring) -> CheckResult:
        score = round(fmean((s.score - s.minimum) / (s.maximum - s.minimum) for s in verdict.scores), 6)
        if self.min_score is not None:
            passed, finding = (
                score >= self.min_score,
                f"The judge scored it {score:.3g}, and {self.min_score:g} is needed.",
            )
        elif verdict.acceptable is None:
            return self.error(
                "The judge did not say whether the answer is acceptable. Set `min_score` to use its scores."
            )
        else:
            passed, finding = (
                verdict.acceptable,
                f"The judge finds it {'' if verdict.acceptable else 'not '}acceptable.",
            )
        reasons = "\n".join(f"{one.criterion}: {one.reason}" for one in verdict.scores)
        # Its reasons may give the reference away.
        feedback = _NOT_GOOD_ENOUGH if self.standard.reference else f"{_NOT_GOOD_ENOUGH}\n{reasons}"
        return self.result(passed, f"{finding}\n{reasons}", feedback, score)
