"""From a decision to what a gateway is given, with what the user has to know about it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from bakeoff.config.model import Comparison, Route
from bakeoff.config.text import shown, suggestion
from bakeoff.decision.assessment import EARNED
from bakeoff.decision.choice import Candidate, Choice
from bakeoff.errors import UserError
from bakeoff.rollout import code, litellm, openrouter
from bakeoff.rollout.plan import Rollout
from bakeoff.words import listed

FIRST_SHARE, CHALLENGERS_SHARE = 10, 5  # in percent
_ANSWER_FILE = "bakeoff_answer.py"


@dataclass(frozen=True)
class Exported:
    """The text to print, the files that go with it, and lines that explain them."""

    text: str
    files: dict[str, str] = field(default_factory=dict)  # by name, for the comparison's folder
    lines: list[str] = field(default_factory=list)


def candidate_named(choice: Choice, name: str | None) -> Candidate:
    """By default the one that is recommended, or else that the recommendation waits for."""
    if choice.comparison.mode != "bakeoff" or choice.named is None:
        raise UserError(f"{choice.comparison.name} decides nothing. That takes a baseline and a second lane.")
    if name is not None and name not in choice.candidates:
        known = [one.name for one in choice.shown]
        raise UserError(f'--lane: there is no candidate "{name}"{suggestion(name, known)}. There is {listed(known)}.')
    return choice.candidates[name] if name else choice.named


def going_back(comparison: Comparison) -> tuple[Rollout, str]:
    """It needs no decision."""
    plan = _callable(Rollout(comparison, comparison.baseline, None, 0))
    return plan, f"All requests go to {plan.old.model}."


def rollout_of(choice: Choice, name: str | None, share: float | None) -> tuple[Rollout, str]:
    """With a sentence on who gets how much."""
    comparison, old = choice.comparison, choice.comparison.lane(choice.comparison.baseline).model
    candidate = candidate_named(choice, name)
    found, title = choice.assessments[candidate.name], choice.scores.title(candidate.name)
    why = ""
    if found.decision in EARNED:
        share = share or FIRST_SHARE
    elif found.obstacle:
        reason = f"{found.obstacle.problem}. {found.obstacle.detail}"
        if found.decision != "challenger":
            state = "is kept out" if found.decision == "keep_out" else "has no decision yet"
            raise UserError(
                f"{title} {state}, so it gets no live work: {reason} {found.obstacle.next_step or ''}".strip()
            )
        share = min(share or CHALLENGERS_SHARE, CHALLENGERS_SHARE)
        why = f" It gets at most {CHALLENGERS_SHARE}% until it has earned the work: {reason}"
    assert share
    plan = _callable(Rollout(comparison, candidate.name, candidate.policy, share, candidate.side.outcomes))
    return (
        plan,
        f"{'The policy ' * bool(candidate.policy)}{title} gets {share:g}% of the work, and {old} is the fallback.{why}",
    )


def _callable(plan: Rollout) -> Rollout:
    for lane in plan.lanes:
        if lane.has_workspace or not (lane.billed and lane.makes_calls and lane.base_url):
            raise UserError(
                f"The lane {lane.name} has the harness {lane.harness}, which no gateway can call. "
                "Only lanes with a provider or a base_url can be exported."
            )
    return plan


def to_litellm(plan: Rollout) -> Exported:
    in_application = bool(plan.is_cascade or plan.fills_prompts)
    hook = code.hook(plan, litellm.hook_fields(plan), with_prompts=not in_application)
    files, lines = {}, list(litellm.new_variables(plan))
    if hook:
        files[f"{litellm.HOOK_MODULE}.py"] = hook
        lines += [f"Copy {_path(plan, next(iter(files)))} beside this config: it holds the lanes' prompts."]
    if in_application:
        names = {lane.name: {"model": litellm.model_name(plan, lane)} for lane in plan.lanes}
        files[_ANSWER_FILE] = code.function(plan, names, "LiteLLM's proxy")
        lacks = "has no cascade" if plan.is_cascade else "cannot fill in a prompt"
        lines += [f"LiteLLM {lacks}, so this config alone moves nothing. Call `answer` in {_path(plan, _ANSWER_FILE)}."]
        return Exported(litellm.config_of_lanes(plan, with_hook=bool(hook)), files, [*lines, *_left_to_the_user(plan)])
    lines += [f"Your application asks LiteLLM for the model {litellm.usual_name(plan)}."]
    if isinstance(route := plan.policy, Route):
        lines += [
            f'Tag each request "{route.column}:VALUE". One with no tag that the config lists stays with the old model.'
        ]
    return Exported(litellm.config(plan, with_hook=bool(hook)), files, [*lines, *_left_to_the_user(plan)])


def to_openrouter(plan: Rollout) -> Exported:
    lines = list(_left_to_the_user(plan))
    if headers := [header for lane in plan.new for header in lane.headers]:
        lines += [f"Give your client the {listed(headers)} header that the lane has."]
    if (fields := openrouter.plain_fields(plan)) is not None:
        where = (
            "" if openrouter.is_there(plan.old) else f" Send them to {plan.old.provider or plan.old.base_url} again."
        )
        return Exported(
            json.dumps(fields, indent=2) + "\n", {}, [f"Put these fields into each request.{where}", *lines]
        )
    elsewhere = not openrouter.is_there(plan.old)
    text = code.function(plan, openrouter.fields_by_lane(plan), "OpenRouter", old_elsewhere=elsewhere)
    return Exported(text, {}, ["One request's fields cannot say all of that, so this is a Python function.", *lines])


def _left_to_the_user(plan: Rollout) -> Iterator[str]:
    if plan.is_cascade and code.check(plan) is None:
        checks = dict.fromkeys(
            one.label for case in plan.comparison.cases for one in case.checks if one.runs_in_production
        )
        yield f"Pass `answer` your own function `fault`, which does what the check {listed(checks)} does."
    if plan.retries and not plan.is_cascade:
        yield "The figures count one retry after a failed check, with its complaint. Your application has to make that."


def _path(plan: Rollout, name: str) -> str:
    return shown(plan.comparison.folder / name, plan.comparison.project)


def parse_share(written: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(written.strip().removesuffix("%").replace(",", "."))) <= 100:
            return share
    raise UserError(f'--share: "{written}" is not a percentage from 0 to 100. Write 10 for a tenth of the traffic.')
