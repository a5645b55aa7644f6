"""A kind of check and a harness, added to bakeoff by entry point."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bakeoff.plugins import Check, CheckResult, Context, Fault, Harness, Job, Lane, Output, Reply, option


@dataclass(frozen=True, kw_only=True)
class Short(Check):
    """Passes an answer that has some words, but no more than `most_words`."""

    most_words: int = option(minimum=1)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        words = len(output.answer.split())
        feedback = f"Answer in 1 to {self.most_words} words."
        return self.result(0 < words <= self.most_words, f"It has {words} words.", feedback)

    @property
    def has_answer_key(self) -> bool:
        return False


@dataclass(frozen=True, kw_only=True)
class KeywordLane(Lane):
    """A lane with no model behind it, to see whether a few rules would do the job."""

    rules: Mapping[str, str] = option({})  # a keyword, and the answer that it gives
    otherwise: str = "unknown"
    owner: str | None = option(None, keyed=False)

    billed = False


class KeywordHarness(Harness[KeywordLane]):
    """Answers by the first keyword that the prompt holds."""

    lane_class = KeywordLane

    def work(self, job: Job) -> Reply:
        start, prompt = time.perf_counter(), job.cell.case.prompt
        answer = next((answer for word, answer in self.lane.rules.items() if word in prompt), self.lane.otherwise)
        return Reply(answer=answer, duration_s=time.perf_counter() - start)

    def lint(self) -> Iterator[Fault]:
        if not self.lane.rules:
            yield "error", "it has no `rules`, so every answer would be the same."
