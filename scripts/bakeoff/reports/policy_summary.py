"""The policies and the slices of summary.json."""

import json
import re

from msgspec.structs import asdict

from bakeoff.config.model import Cascade, Policy
from bakeoff.config.options import Json
from bakeoff.config.policies import as_written
from bakeoff.reports.fairness import name_comparison
from bakeoff.reports.gates import describe
from bakeoff.reports.lane_summary import calibrated_rate, production_of
from bakeoff.reports.sentence import headline_among
from bakeoff.reports.wording import Finding
from bakeoff.scoring.bills import monthly_usd
from bakeoff.scoring.labels import confusions
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.policies import shares
from bakeoff.scoring.recommendation import Candidate
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.slices import Slicing
from bakeoff.scoring.summary import PolicySummary, Slice, SliceTally
from bakeoff.scoring.tallies import grouped, tally
from bakeoff.words import listed

_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w-]*", re.IGNORECASE | re.ASCII)


def _flow_yaml(value: Json) -> str:
    """On one line. Text is quoted unless every YAML reader takes it for text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_yaml(key)}: {_flow_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow_yaml, value))}]"
    return value if isinstance(value, str) and _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def config_line(policy: Policy) -> str:
    return f"{_flow_yaml(policy.name)}: {_flow_yaml(as_written(policy))}"


def rule_of(policy: Policy) -> str:
    if isinstance(policy, Cascade):
        first, *rest = policy.lanes
        return f"Ask {first} first, and {', then '.join(rest)} when a check that production can run fails."
    by_lane = grouped(policy.to, lambda value: policy.to[value])
    parts = (f"{lane} where {policy.column} is {listed(values, 8, 'or')}" for lane, values in by_lane.items())
    return f"Ask {'; '.join(parts)}, and otherwise {policy.otherwise}."


def fairness_of(scored: ScoredLanes, candidate: Candidate) -> Finding:
    """A policy is as fair a comparison as the least fair of its lanes."""
    names = [trust.lane.name for trust in candidate.on_all.pairing.new_lanes]
    if name := next(filter(scored.is_confounded, names), None):
        detail, next_step, _ = name_comparison(scored.varies[name], scored.comparison.whole_lanes)[1]
        return Finding(f"{name} cannot be compared with {scored.comparison.baseline}. {detail}", next_step)
    return Finding("The lanes can be compared.")


def summarize_policy(scored: ScoredLanes, candidate: Candidate, policy: Policy) -> PolicySummary:
    side, comparison = candidate.on_all.pairing.candidate, scored.comparison
    result = describe(candidate.assessment, fairness_of(scored, candidate))
    return PolicySummary(
        **asdict(production_of(side)),
        rule=rule_of(policy),
        config=config_line(policy),
        found=candidate.found,
        held_out=candidate.assessment is candidate.on_held_out,
        share=shares(side),
        monthly_usd=monthly_usd(side, comparison.volume_per_month),
        p95_latency_s=side.p95_latency_s,
        calibrated=calibrated_rate(side),
        confusion=confusions(side),
        headline=headline_among(scored.choice, result, policy.name, comparison.baseline),
        versus_baseline=result,
    )


def _tallies(lane: Contender, slicing: Slicing) -> dict[str, SliceTally]:
    return {
        value: SliceTally(
            **asdict(tally([outcome.result for outcome in own])),
            production=production_of(Contender(lane.name, own, lane.lanes)),
        )
        for value, own in grouped(lane.outcomes, lambda outcome: slicing.value_of(outcome.case)).items()
    }


def _slices(scored: ScoredLanes, column: str) -> dict[str, Slice]:
    slicing = Slicing(column, scored.comparison.cases)
    tallies = {name: _tallies(lane, slicing) for name, lane in scored.contenders.items()}
    candidates = [(one, one.on_all.slices[column], fairness_of(scored, one)) for one in scored.choice.shown]
    return {
        value: Slice(
            cases=len(cases),
            lanes={name: own[value] for name, own in tallies.items()},
            versus_baseline={one.name: describe(own[value], fair) for one, own, fair in candidates if not one.policy},
            policies={one.name: describe(own[value], fair) for one, own, fair in candidates if one.policy},
        )
        for value, cases in sorted(slicing.cases.items(), key=lambda item: -len(item[1]))
    }


def summarize_slices(scored: ScoredLanes) -> dict[str, dict[str, Slice]]:
    """The largest slice of each column comes first."""
    return {column: _slices(scored, column) for column in scored.comparison.slices}
