"""Choosing one lane or policy: who earned the work once their number is allowed for, and which of those costs least."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from bakeoff.config.model import Policy, Route
from bakeoff.decision.assessment import DECISIONS, EARNED, Assessment
from bakeoff.decision.fairness import fairness_of
from bakeoff.decision.policy_search import WORTH_A_POLICY, find_policies, is_held_out
from bakeoff.decision.standing import Evidence
from bakeoff.scoring.figures import Figures, figures
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Contender
from bakeoff.scoring.pairing import Pairing, rows_of
from bakeoff.scoring.policies import policy_contender
from bakeoff.scoring.sample import Sample
from bakeoff.scoring.statistics import Rate


@dataclass(frozen=True)
class Candidate:
    """A lane or a policy that could be recommended."""

    evidence: Evidence  # on all cases
    policy: Policy | None = None
    found: bool = False  # by bakeoff

    @property
    def side(self) -> Contender:
        return self.evidence.pairing.candidate

    @property
    def name(self) -> str:
        return self.side.name

    @property
    def is_adapted(self) -> bool:
        return any(trust.lane.adapted for trust in self.side.lanes)

    @property
    def was_searched_for(self) -> bool:
        return bool(self.policy and self.policy.held_out)

    @cached_property
    def held_out(self) -> Evidence | None:
        """Where a policy or a prompt was chosen on some of the cases: the others."""
        return self.evidence.where(is_held_out) if self.was_searched_for or self.is_adapted else None

    @property
    def counted(self) -> Evidence:
        """What its figures count. The cases that a prompt was fitted to would flatter it."""
        return self.held_out if self.held_out and self.is_adapted else self.evidence

    def assessed(self, among: int) -> Assessment:
        """The cases that it was chosen on cannot speak for it, but they can speak against it."""
        on_all = Assessment(self.evidence, among)
        if self.held_out is None:
            return on_all
        moved = self.held_out.moved_rows if isinstance(self.policy, Route) else None
        both = Assessment(self.held_out, among, moved), on_all
        return min(both, key=lambda one: (DECISIONS.index(one.decision), one.is_open))


def _step_down(family: Sequence[Candidate]) -> dict[str, Assessment]:
    """Holm's procedure: each is corrected for the number of candidates that had not yet earned the work."""
    left, assessments = list(family), dict[str, Assessment]()
    while True:
        assessments |= {one.name: one.assessed(len(left)) for one in left}
        still = [one for one in left if assessments[one.name].decision not in EARNED]
        if len(still) == len(left):
            return assessments
        left = still


class Choice:
    """The assessment of every candidate, and what follows from them. A tie goes to a lane, which is simpler."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.comparison = scores, scores.comparison

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        """The lanes, the config's policies and those that a search finds."""
        scores, comparison = self.scores, self.comparison
        usable = {name: lane for name, lane in scores.lanes.items() if self._may_serve(name)}
        found = find_policies(usable, scores) if comparison.mode == "bakeoff" and not comparison.recheck else []
        written = [replace(policy, name="", held_out=True) for policy in comparison.policies]
        policies = [*comparison.policies, *(one for one in found if replace(one, name="") not in written)]
        each = [Candidate(self._beside_baseline(scores.lanes[name])) for name in scores.varies]
        each += [
            Candidate(self._beside_baseline(policy_contender(one, scores.lanes)), one, one in found) for one in policies
        ]
        return {one.name: one for one in each}

    @cached_property
    def assessments(self) -> dict[str, Assessment]:
        """One end of a 95% interval errs 2.5% of the time. Policies that were chosen on the cases get their own 2.5%.

        So the search makes it no harder for a lane, and the two together stay within 5%. An adapted lane is a lane.
        """
        families = ([one for one in self.candidates.values() if one.was_searched_for == own] for own in (False, True))
        found = {name: one for family in families for name, one in _step_down(family).items()}
        return {name: found[name] for name in self.candidates}

    @cached_property
    def samples(self) -> dict[str, tuple[Sample, int]]:
        """By lane or policy, the reviewed sample that speaks for it, and its side in that."""
        pairs = {name: one.counted.sample for name, one in self.candidates.items() if one.counted.sample.speaks}
        found = {name: (sample, 0) for name, sample in pairs.items()}
        if largest := max(pairs.values(), key=lambda sample: len(sample.drawn), default=None):
            found[self.comparison.baseline] = largest, 1
        elif not self.candidates and (alone := Sample(rows_of(self.scores.baseline))).speaks:
            found[self.comparison.baseline] = alone, 0
        return found

    @cached_property
    def counted(self) -> dict[str, Contender]:
        """Each lane and policy, on the cases that its figures count."""
        return self.scores.lanes | {name: one.counted.pairing.candidate for name, one in self.candidates.items()}

    @cached_property
    def figures(self) -> dict[str, Figures]:
        """By lane or policy."""
        return {name: figures(side, self.comparison, self._estimate(name)) for name, side in self.counted.items()}

    def cost(self, name: str) -> float:
        """Per accepted result or, where failures have a price, per result with that price. Infinite if unknown."""
        found, each = self.figures[name], self.comparison.failure_cost_usd
        rate = self.assessments[name].rates[0] if found.rate is None and name in self.assessments else found.rate
        if found.cost.per_result is None or not rate:
            return math.inf
        if each is not None:
            return found.cost.per_result + each * (1 - rate)
        return found.cost.per_accepted.total if found.cost.per_accepted else found.cost.per_result / rate

    @cached_property
    def earned(self) -> list[Candidate]:
        """The cheapest first."""
        earners = [one for name, one in self.candidates.items() if self.assessments[name].decision in EARNED]
        simpler = min((self.cost(one.name) for one in earners if not one.found), default=math.inf)
        worthy = (one for one in earners if not one.found or self.cost(one.name) <= WORTH_A_POLICY * simpler)
        return sorted(worthy, key=lambda one: round(self.cost(one.name), 12))

    @cached_property
    def nearest(self) -> Candidate | None:
        """If none earned the work: the cheapest of those that look good enough, or else the one that looks best."""

        def distance(candidate: Candidate) -> tuple[float, ...]:
            found = self.assessments[candidate.name]
            behind = max(0, -found.table.estimate - found.margin / 2) if found.table.cases else math.inf
            is_trusted = found.decision != "no_decision" or found.gates[0].met
            return (
                not (found.is_open and is_trusted),
                found.decision == "keep_out",
                behind,
                candidate.found,
                self.cost(candidate.name),
            )

        if self.earned or len(self.candidates) < 2:
            return None if self.earned else next(iter(self.candidates.values()), None)
        return min(self.candidates.values(), key=distance)

    @property
    def named(self) -> Candidate | None:
        """The one that is recommended, or else that the recommendation waits for."""
        return self.earned[0] if self.earned else self.nearest

    @cached_property
    def shown(self) -> list[Candidate]:
        """A policy that bakeoff found is of interest only if it earned the work, or is the nearest."""
        wanted = {one.name for one in (*self.earned, self.nearest) if one}
        return [one for one in self.candidates.values() if not one.found or one.name in wanted]

    def _beside_baseline(self, side: Contender) -> Evidence:
        return Evidence(Pairing(side, self.scores.baseline), self.scores)

    def _may_serve(self, name: str) -> bool:
        scores, trust = self.scores, self.scores.trust[name]
        if name == self.comparison.baseline:
            return True
        is_finished = not any(one.unrun for one in scores.lanes[name].outcomes)
        return is_finished and trust.ranked and trust.confirmed and fairness_of(scores, [name]).kind != "confounded"

    def _estimate(self, name: str) -> Rate | None:
        """What reviewers would accept, where their sample decides and is not all that there is to review."""
        if name not in self.samples or (sample := self.samples[name][0]).is_complete:
            return None
        owners = [one for one in self.candidates.values() if one.counted.sample is sample]
        if owners and not self.assessments[owners[0].name].is_for_people:
            return None
        is_alone_and_right = not owners and all(
            one.proxy == "checks" and not one.is_overruled for one in self.scores.baseline.scored
        )
        return None if is_alone_and_right else sample.rate(self.samples[name][1])
