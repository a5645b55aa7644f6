"""The one recommendation: switch, keep or not known yet, why, and one next step."""

import json
import re
from collections.abc import Iterator
from typing import Literal

from bakeoff.config.model import Cascade, Policy, Route
from bakeoff.config.options import Json
from bakeoff.config.policies import as_written
from bakeoff.decision.adapting import suggestion_to_adapt
from bakeoff.decision.assessment import Assessment
from bakeoff.decision.choice import Candidate, Choice
from bakeoff.decision.gates import latency, recall
from bakeoff.decision.standing import Evidence, Standing
from bakeoff.grouping import grouped
from bakeoff.scoring.bills import monthly_saving
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.statistics import Interval
from bakeoff.scoring.veil import Veil
from bakeoff.store.records import Record
from bakeoff.words import counted, dollars, listed, usd

_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w-]*", re.IGNORECASE | re.ASCII)


class Recommendation(Record, frozen=True, kw_only=True):
    """The one lane or policy to use. Monthly figures need `volume_per_month`, and are against the baseline."""

    answer: Literal["switch", "keep", "unknown"]
    choice: str  # the baseline if nothing earned the work
    headline: str
    reason: str
    next_step: str | None
    checklist: tuple[str, ...]  # what the choice still needs to be the default
    notes: tuple[str, ...]
    earned: tuple[str, ...]  # the cheapest first
    runner_up: str | None
    nearest: str | None  # if nothing earned the work
    more_cases: int | None  # that would probably give the nearest a verdict
    more_cases_usd: float | None
    more_reviews: int | None  # the cases that the next step asks people to review
    finishing_usd: float | None  # where the budget ran out: about what the rest would cost
    monthly_saving_usd: float | None  # on provider and tool costs; below zero if it spends more
    monthly_saving_interval: Interval | None
    monthly_extra_failures: float | None  # results that are not accepted; below zero if there are fewer
    monthly_extra_failures_interval: Interval | None
    config: str | None  # the lines to paste, for a policy that bakeoff found


def recommend(choice: Choice) -> Recommendation | None:
    comparison, named = choice.comparison, choice.named
    if comparison.mode != "bakeoff" or named is None:
        return None
    found, earned = choice.assessments[named.name], tuple(one.name for one in choice.earned)
    saving, volume = monthly_saving(named.evidence.pairing, comparison), comparison.volume_per_month
    answer, headline, reason, next_step = _switch(choice, named) if earned else _stay(choice, named)
    interval = found.table.interval(found.z) if earned and volume else None
    more = found.more_cases if found.obstacle and found.obstacle.name == "good_enough" else None
    return Recommendation(
        answer=answer,
        choice=named.name if earned else comparison.baseline,
        headline=headline,
        reason=" ".join(filter(None, [rule_of(named, choice.scores.veil) if named.policy else None, reason])),
        next_step=next_step,
        checklist=tuple(gate.label for gate in found.gates if earned and not gate.met),
        notes=tuple(_notes(choice, named)),
        earned=earned,
        runner_up=[*earned, comparison.baseline][1] if earned else None,
        nearest=None if earned else named.name,
        more_cases=more and more.cases,
        more_cases_usd=more and more.usd,
        more_reviews=found.review.open if next_step and "bakeoff review" in next_step else None,
        finishing_usd=choice.scores.finishing_usd,
        monthly_saving_usd=saving and (saving.usd if earned else 0),
        monthly_saving_interval=saving.interval if saving and earned else None,
        monthly_extra_failures=round(-found.table.estimate * volume, 6) + 0 if interval and volume else None,
        monthly_extra_failures_interval=(-interval[1] * volume, -interval[0] * volume) if interval and volume else None,
        config=f"policies:\n  {config_line(named.policy)}"
        if named.found and named.policy and choice.scores.veil.with_text
        else None,
    )


_Words = tuple[Literal["switch", "keep", "unknown"], str, str, str | None]


def _switch(choice: Choice, chosen: Candidate) -> _Words:
    found = choice.assessments[chosen.name]
    (name, baseline), saving = found.names, monthly_saving(chosen.evidence.pairing, choice.comparison)
    headline = f"Switch from {baseline} to {'the policy ' * bool(chosen.policy)}{name}"
    if saving and saving.usd > 0:
        headline += f", and save {'at least' if saving.is_least else 'about'} {dollars(saving.usd)} a month"
    headline += " (the money ran out, on a fair sample)" * _ran_out(found)
    gates = {gate.name: gate for gate in found.gates}
    reason = gates["good_enough"].detail
    reason += " Those cases had no part in choosing it." * (found.evidence is chosen.held_out)
    if chosen.is_adapted and not choice.comparison.lane(choice.comparison.baseline).adapted:
        reason += f" The prompt of {baseline} was not tuned in turn."
    next_step = "Roll it out: bakeoff export --to litellm"
    if not gates["reviewed"].met and found.review.open:
        next_step = f"To be sure that people agree, review {counted(found.review.open, 'case')}: {found.review_command}"
    return "switch", headline, reason, next_step


def _stay(choice: Choice, nearest: Candidate) -> _Words:
    found = choice.assessments[nearest.name]
    gate, (name, baseline) = found.obstacle, found.names
    assert gate is not None
    if gate.final:
        others = f"Of {len(choice.shown)} candidates, none earned the work. " * (len(choice.shown) > 1)
        next_step = suggestion_to_adapt(choice, choice.comparison.baseline) or gate.next_step
        return "keep", f"Keep {baseline}: {gate.problem}", others + gate.detail, next_step
    if _ran_out(found) and gate.name in ("few_errors", "good_enough", "slices"):
        rest = choice.scores.finishing_usd
        next_step = "Raise budget_usd, and run again." + f" Finishing costs about {usd(rest)}." * (rest is not None)
        return "unknown", f"Not known yet: the money ran out before {name} was settled", gate.detail, next_step
    return "unknown", f"Not known yet: {gate.problem}", gate.detail, gate.next_step


def _ran_out(found: Assessment) -> bool:
    return any(one.result.waits_for_money for side in found.pairing.sides for one in side.every)


def _notes(choice: Choice, named: Candidate) -> Iterator[str]:
    scores = choice.scores
    if not choice.earned:
        # To be told to keep the baseline is not to be told that it is fine.
        itself = Standing(Evidence(Pairing(scores.baseline, scores.baseline), scores))
        missed = (gate for test in (recall, latency) for gate in test(itself) if not gate.met)
        yield from (f"{itself.names[1]} misses your limit itself. {gate.detail}" for gate in missed)
        return
    if suggestion := suggestion_to_adapt(choice, named.name):
        yield suggestion
    if scores.finishing_usd is not None:
        yield f"The budget did not reach every case. Finishing costs about {usd(scores.finishing_usd)}."
    if isinstance(route := named.policy, Route):
        yield f"This assumes that production knows {scores.veil('column', route.column)} before the call."
    hopes = (
        one
        for one in choice.shown
        if (found := choice.assessments[one.name]).is_open and found.decision == "challenger"
    )
    if cheaper := [scores.title(one.name) for one in hopes if choice.cost(one.name) < choice.cost(named.name)]:
        yield f"Cheaper, and neither shown to be good enough nor ruled out: {listed(cheaper, 3)}."


def rule_of(candidate: Candidate, veil: Veil) -> str:
    """The policy as it was priced."""
    policy = candidate.policy
    assert policy is not None
    is_retried = any(one.retried for outcome in candidate.side.outcomes for one in outcome.asked)
    again = " Ask each once more first, with the check's complaint." * is_retried
    if isinstance(policy, Cascade):
        first, *rest = policy.lanes
        return f"Ask {first} first, and {', then '.join(rest)} when a check that production can run fails.{again}"
    column = veil("column", policy.column)
    by_lane = grouped(policy.to, lambda value: policy.to[value])
    parts = (
        f"{lane} where {column} is {listed((veil(policy.column, value) for value in values), 8, 'or')}"
        for lane, values in by_lane.items()
    )
    again = " Ask once more when a check that production can run fails." * is_retried
    return f"Ask {'; '.join(parts)}, and otherwise {policy.otherwise}.{again}"


def config_line(policy: Policy) -> str:
    return f"{_flow_yaml(policy.name)}: {_flow_yaml(as_written(policy))}"


def _flow_yaml(value: Json) -> str:
    """On one line. Text is quoted unless every YAML reader takes it for text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_yaml(key)}: {_flow_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow_yaml, value))}]"
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)
