"""GEPA's search, with bakeoff's cells as its measure and the writer's proposals held to the rules of a prompt."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.instruction_proposal import InstructionProposalSignature
from msgspec.structs import replace

from bakeoff.adapting.quoting import OwnTexts
from bakeoff.adapting.trials import Stopped, Trials
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.conversation import Message, transcript
from bakeoff.config.model import Case
from bakeoff.config.rewrites import SLOT, Rewrite, fitting, place_of
from bakeoff.errors import UserError
from bakeoff.preflight.lint_templates import left_unfilled
from bakeoff.scoring.outcomes import Outcome
from bakeoff.store.records import Failure, Reply
from bakeoff.terminal import say

PROPOSALS = 8
EXAMPLES, FAILED_EXAMPLES = 8, 6  # cases that the writer sees at once
MOST_ADDED = 3000  # characters
_MOST_ROUNDS = 200  # one whose examples all pass asks for nothing
_LONG_PROMPT = 500  # characters; it may have rules that no case tries, so most of it must stay
_SHOWN = 2000  # characters of each text in an example

_BRIEF = """\
A language model gets this text as its {role} message:
```
<curr_param>
```

Here are some requests, its answers, and what was found when they were checked:

<side_info>

Rewrite the text so that this model gets such requests right. Find what the failures have in common, and say plainly
what to do about it.
- Keep every rule that the text has, and its language. Add little: each word is paid for in every request.
- Keep each placeholder in double braces exactly as it is, and add none. It stands for a part that varies by request.
- Copy nothing from the requests or their answers: no sentence, name, number or solution. Labels and formats are fine.

Reply with the whole new text in one ``` block."""

Texts = dict[str, str]  # GEPA's candidate: each prompt's text, by its number


def _cut(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} [...] {text[-_SHOWN // 2 :]}"


def _complaints(outcome: Outcome) -> Iterator[str]:
    if failure := outcome.attempt.reply.failure:
        yield failure.message
    for _, result in outcome.check_results:
        if result.outcome == "fail":
            yield result.output if outcome.case.feedback == "full" else f"It failed the check {result.name}."
    yield from (f"{one.criterion}: {one.reason}" for one in outcome.result.judge.scores if one.score < one.maximum)
    yield from (f"A reviewer: {mark.note}" for mark in outcome.marks if mark.note)


def why_unscored(outcome: Outcome) -> Failure | None:
    """An error of the lane's or the judge's. It must not pass for a wrong answer."""
    judge = outcome.result.judge
    if outcome.unchecked and (judge.pending or judge.status == "judge_error"):
        return judge.hold or Failure(layer="checker", detail="judge", message=judge.reason or "")
    return None if outcome.scored else outcome.result.run.hold or outcome.failure


class Optimiser:
    """GEPA's adapter. `best` is kept up to date, so a search that is stopped loses nothing."""

    def __init__(self, trials: Trials, cases: Sequence[Case], prompts: Sequence[Rewrite]) -> None:
        self._trials, self._cases, self._prompts = trials, list(cases), prompts
        self._own_texts = OwnTexts(cases, trials.lane, prompts)
        self._number = {case.name: self._number_of(case) for case in cases}
        self.best: list[Rewrite] = []
        self.before = self.accepted = sum(bool(one.accepted) for one in trials.outcomes(cases, ()))
        self.proposals = 0
        self.refusals: list[str] = []
        self.stopped: Stopped | None = None

    def search(self) -> None:
        try:
            optimize(
                seed_candidate={str(n): one.before for n, one in enumerate(self._prompts)},
                trainset=self._cases,
                adapter=self,  # type: ignore[arg-type]  # its protocol declares the proposer as a field
                module_selector=self._most_failing,  # type: ignore[arg-type]
                batch_sampler=self,
                candidate_selection_strategy="current_best",
                stop_callbacks=self._is_over,
                logger=self,
                seed=0,
            )
        except Stopped as stopped:
            self.stopped = stopped

    # What GEPA calls

    def log(self, message: str) -> None:
        """Its own log would print every prompt."""

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[Any]:
        """Mostly failures. Where they are few, a random draw would show one, and no pattern."""
        outcomes = self._trials.outcomes(self._cases, self.best)
        order = random.Random(state.i).sample(range(len(outcomes)), len(outcomes))
        failed = [n for n in order if not outcomes[n].accepted]
        passed = [n for n in order if outcomes[n].accepted]
        return [*failed[:FAILED_EXAMPLES], *passed, *failed[FAILED_EXAMPLES:]][:EXAMPLES]

    def evaluate(self, batch: list[Case], candidate: Texts, capture_traces: bool = False) -> Any:
        rewrites = self._rewrites(candidate)
        outcomes = self._trials.outcomes(batch, rewrites)
        if failure := next(filter(None, map(why_unscored, outcomes)), None):
            raise Stopped(self._trials.lane.model, failure)
        scores = [float(bool(one.accepted)) for one in outcomes]
        if len({case.name for case in batch}) == len(batch) == len(self._cases) and sum(scores) > self.accepted:
            self.best, self.accepted = rewrites, round(sum(scores))
            say(f"  It is the best so far: {self.accepted} of {len(batch)} accepted.")
        return EvaluationBatch(outputs=[None] * len(batch), scores=scores, trajectories=outcomes)

    def make_reflective_dataset(self, candidate: Texts, batch: Any, numbers: list[str]) -> dict[str, list[Texts]]:
        return {
            n: [self._example(one) for one in batch.trajectories if self._number[one.case.name] == n] for n in numbers
        }

    def propose_new_texts(self, candidate: Texts, examples: Mapping[str, Any], numbers: list[str]) -> Texts:
        try:
            return {n: text for n in numbers if (text := self._propose(int(n), candidate[n], examples[n]))}
        except UserError as error:
            raise Stopped("bakeoff", Failure(layer="setup", detail="error", message=str(error))) from None

    def _most_failing(self, state: Any, outcomes: list[Outcome], *_: Any) -> list[str]:
        failing = Counter(self._number[one.case.name] for one in outcomes if not one.accepted)
        return [number for number, _ in failing.most_common(1) if number]

    def _is_over(self, gepa_state: Any) -> bool:
        return self.accepted == len(self._cases) or self.proposals >= PROPOSALS or gepa_state.i >= _MOST_ROUNDS

    # Asking for a prompt

    def _propose(self, number: int, current: str, examples: Sequence[Texts]) -> str | None:
        """A proposal that breaks a rule is sent back once."""
        self.proposals += 1
        say(f"Asking for prompt {self.proposals} of at most {PROPOSALS}.")
        prompt = self._prompts[number]
        template = _BRIEF.format(role=prompt.role)
        brief = InstructionProposalSignature.prompt_renderer(
            {"current_instruction_doc": current, "dataset_with_feedback": examples, "prompt_template": template}
        )
        messages = [Message("user", str(brief))]
        for _ in range(2):
            reply = self._trials.ask_writer(messages, self.proposals)
            answer = without_thinking(reply.answer)
            text = InstructionProposalSignature.output_extractor(answer)["new_instruction"]
            if not (fault := _no_prompt_in(reply, answer) or self._fault(replace(prompt, after=text))):
                return text
            again = f"That cannot be used: {fault}. Reply with the whole new text in one ``` block."
            messages += [Message("assistant", answer.strip() or "(nothing)"), Message("user", again)]
        self.refusals.append(str(fault))
        say(f"  It is refused: {fault}.")
        return None

    def _fault(self, new: Rewrite) -> str | None:
        had, has = (len(SLOT.sub("", text)) for text in (new.before, new.after))
        if new.fault:
            return new.fault
        if left := next(filter(None, (left_unfilled(new, case) for case in self._cases)), None):
            return f"nothing fills in {left}"
        if quoted := self._own_texts.quoted_in(SLOT.sub("", new.after)):
            return f'it quotes a case ("{quoted}")'
        if has > had + MOST_ADDED:
            return f"it adds more than {MOST_ADDED:,} characters"
        return "it drops most of the prompt" if had > _LONG_PROMPT and 2 * has < had else None

    def _rewrites(self, candidate: Texts) -> list[Rewrite]:
        """A prompt that stays as it is must still come before a looser one that would fit its requests."""
        rewrites = [replace(one, after=candidate[str(n)]) for n, one in enumerate(self._prompts)]
        while rewrites and rewrites[-1].after == rewrites[-1].before:
            rewrites.pop()
        return rewrites

    def _number_of(self, case: Case) -> str:
        prompt = fitting(self._prompts, case.messages_for(self._trials.lane))
        return str(self._prompts.index(prompt)) if prompt else ""

    def _example(self, outcome: Outcome) -> Texts:
        messages = outcome.case.messages_for(self._trials.lane)
        prompt = self._prompts[int(self._number[outcome.case.name])]
        values = [f"{{{{ {name} }}}} = {_cut(value)}" for name, value in (prompt.values_in(messages) or {}).items()]
        del messages[place_of(prompt.role, messages) or 0]
        tools = ", ".join(tool.name for tool in outcome.case.request.tools)
        found = "Accepted." if outcome.accepted else "\n".join(["Not accepted.", *_complaints(outcome)])
        return {
            "Request": "\n".join(filter(None, [*values, tools and f"Tools: {tools}", _cut(transcript(messages))])),
            "Answer": _cut(transcript(outcome.attempt.reply.messages) or outcome.answer or ""),
            "Found": _cut(found),
        }


def _no_prompt_in(reply: Reply, answer: str) -> str | None:
    """GEPA would take a refusal, or half a reply, for the new prompt."""
    if reply.failure:
        return f"the writer gave no whole reply ({reply.failure.detail.replace('_', ' ')})"
    if answer.count("```") < 2:
        start = re.sub(r"\s+", " ", answer.strip())[:80]
        return f'the writer gave no prompt, but "{start}"'
    return None
