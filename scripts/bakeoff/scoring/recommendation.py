"""Choosing one lane or policy: who earned the work once their number is allowed for, and which of those costs least."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from bakeoff.config.model import Policy
from bakeoff.scoring.cost_comparison import UNEVEN_REVIEW
from bakeoff.scoring.decision import EARNED, Assessment
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.summary import Decision

WORTH_A_POLICY = 0.95  # one that bakeoff found must cost at most this share of the simpler choice
_NEARNESS = ("default", "specialist", "challenger", "no_decision", "keep_out")


@dataclass(frozen=True)
class Candidate:
    """A lane or a policy that could be recommended."""

    on_all: Assessment
    on_held_out: Assessment | None = None  # for a policy that was chosen on the other cases
    policy: Policy | None = None
    found: bool = False  # by bakeoff

    @property
    def name(self) -> str:
        return self.on_all.pairing.candidate.name

    @cached_property
    def assessment(self) -> Assessment:
        """The cases that a policy was chosen on cannot speak for it, but they can speak against it."""
        assessments = filter(None, [self.on_held_out, self.on_all])
        return min(assessments, key=lambda assessment: get_args(Decision).index(assessment.decision))


def total_cost(pairing: Pairing, side: int = 0, *, with_people: bool = False) -> float:
    """Per accepted result or, where failures have a price, per result with that price. Infinite if unknown."""
    account = pairing.accounts[side]
    spending, count = account.spending, account.results if pairing.failures_usd else account.accepted
    if not (count and spending.money_bounded):
        return math.inf
    spent = spending.money + spending.lost_usd + (spending.human if with_people else 0)
    return round(spent / count + (pairing.failures_usd[side] if pairing.failures_usd else 0), 12)


def _step_down(family: Sequence[Candidate]) -> dict[str, Assessment]:
    """Holm's procedure: each assessment, corrected for the number of candidates that had not yet earned the work."""
    left, corrected = list(family), {}
    while True:
        for one in left:
            corrected[one.name] = (
                one.assessment.among(len(left)) if one.assessment.decision in EARNED else one.assessment
            )
        still = [one for one in left if corrected[one.name].decision not in EARNED]
        if len(still) == len(left):
            return corrected | {
                one.name: one.assessment.among(len(left)) for one in left if one.assessment.obstacles == ["good_enough"]
            }
        left = still


@dataclass(frozen=True)
class Choice:
    """What follows from the assessments of all candidates. Lanes come before policies, so a tie goes to the simpler."""

    candidates: Sequence[Candidate]

    @cached_property
    def corrected(self) -> dict[str, Assessment]:
        """Each candidate's assessment, allowing for their number.

        One end of a 95% interval errs 2.5% of the time. Policies that were chosen on the cases get 2.5% of their own,
        so that the search makes it no harder for a lane, and the two together stay within 5%.
        """
        families = ([one for one in self.candidates if bool(one.on_held_out) == chosen] for chosen in (False, True))
        return {name: assessment for family in families for name, assessment in _step_down(family).items()}

    @cached_property
    def _earners(self) -> list[Candidate]:
        return [one for one in self.candidates if self.corrected[one.name].decision in EARNED]

    @cached_property
    def counts_people(self) -> bool:
        """Minutes that nobody has yet spent on a candidate's answers are no saving."""
        accounts = [account for one in self._earners for account in one.on_all.pairing.accounts]
        earners = [account.reviewed_share for account in accounts[::2]]
        is_priced = any(account.spending.human for account in accounts)
        return is_priced and max(earners) - min(earners) <= UNEVEN_REVIEW

    def cost(self, candidate: Candidate, side: int = 0) -> float:
        """Its total cost, or with `side` 1 the baseline's."""
        return total_cost(candidate.on_all.pairing, side, with_people=self.counts_people)

    @cached_property
    def earned(self) -> list[Candidate]:
        """The cheapest first."""
        simpler = min((self.cost(one) for one in self._earners if not one.found), default=math.inf)
        worthy = (one for one in self._earners if not one.found or self.cost(one) <= WORTH_A_POLICY * simpler)
        return sorted(worthy, key=self.cost)

    @cached_property
    def nearest(self) -> Candidate | None:
        """If none earned the work: the one with the least in its way."""

        def distance(candidate: Candidate) -> tuple[float, ...]:
            assessment = self.corrected[candidate.name]
            found, obstacles = assessment.pairing.deciding, set(assessment.obstacles)
            needed = (found.more_cases or math.inf) if "good_enough" in obstacles else 0
            return (
                _NEARNESS.index(assessment.decision),
                len(obstacles - {"good_enough"}),
                needed,
                -(found.difference or 0),
            )

        return None if self.earned else min(self.candidates, key=distance, default=None)

    @cached_property
    def shown(self) -> list[Candidate]:
        """A policy that bakeoff found is of interest only if it earned the work, or is the nearest."""
        wanted = {one.name for one in (*self.earned, self.nearest) if one}
        return [one for one in self.candidates if not one.found or one.name in wanted]
