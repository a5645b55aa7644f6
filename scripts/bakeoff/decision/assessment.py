"""The decision on one candidate, and the evidence that would settle it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from bakeoff.decision.gates import MERITS, READINESS, TRUST, Gate, GateLevel
from bakeoff.decision.reviews import Review, if_the_rest_tie, review_for
from bakeoff.decision.standing import Evidence, Standing
from bakeoff.scoring.bills import usd_per_cell
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.pairing import Pairing

Decision = Literal["no_decision", "keep_out", "challenger", "specialist", "default"]

DECISIONS: tuple[Decision, ...] = get_args(Decision)  # lowest first
EARNED = ("specialist", "default")
# The first level with a missing gate gives the decision.
_WHEN_MISSING: dict[GateLevel, Decision] = {
    "no_decision": "no_decision",
    "keep_out": "keep_out",
    "specialist": "challenger",
    "default": "specialist",
}


class MoreCases(NamedTuple):
    """The cases to add."""

    cases: int
    usd: float | None  # in every lane that they take, with the judge and the simulated user
    is_likely: bool  # to settle it


@dataclass(frozen=True)
class Assessment(Standing):
    """One candidate against the baseline, already corrected for the number of candidates."""

    moved: Evidence | None = None  # of a route that was searched for: the rows that it takes from the baseline

    @property
    def name(self) -> str:
        return self.pairing.candidate.name

    @cached_property
    def gates(self) -> tuple[Gate, ...]:
        trust, readiness = ([gate for test in tests for gate in test(self)] for tests in (TRUST, READINESS))
        return *trust, *self._merits, *readiness

    @cached_property
    def decision(self) -> Decision:
        return _decision_by(self.gates)

    @property
    def merit(self) -> Decision:
        """The decision, if all else were in order."""
        return _decision_by(self._merits)

    @cached_property
    def obstacle(self) -> Gate | None:
        """What most keeps it from the work. Nobody is asked for evidence that could not change the decision."""
        missing = (gate for gate in self.gates if not gate.met and gate.guards != "default")
        order = list(_WHEN_MISSING)
        return min(missing, key=lambda gate: (order.index(gate.guards), not gate.final), default=None)

    @property
    def is_open(self) -> bool:
        """Whether it has not earned the work, and still may."""
        return self.obstacle is not None and not self.obstacle.final

    @cached_property
    def review(self) -> Review:
        return review_for(self)

    @property
    def review_command(self) -> str:
        seed, is_alone = self.evidence.sample.seed, len(self.scores.lanes) == 2 and self.name in self.scores.lanes
        return "bakeoff review" + f" --lane {self.name}" * (not is_alone) + f" --seed {seed}" * bool(seed)

    @property
    def more_reviews(self) -> int | None:
        """The cases that people must review for a verdict."""
        is_due = self.verdict == "undecided" and self.is_for_people and self.review.can_settle
        return (self.review.open or None) if is_due else None

    @cached_property
    def more_cases(self) -> MoreCases | None:
        """Where the verdict is open, and no review would give one."""
        if self.verdict != "undecided" or self.more_reviews or self.both_fail or not self.table.cases:
            return None
        table = if_the_rest_tie(self) if self.waits_for_people else self.table
        more, is_likely = table.more_cases(self.margin, self.z)
        # A policy that is judged on some of the cases needs as many more of the others.
        more = round(more * len(self.scores.baseline.outcomes) / len(self.pairing.baseline.outcomes))
        asked = {trust.lane.name for side in self.pairing.sides for trust in side.lanes}
        each = [usd_per_cell(self.scores.lanes[name]) for name in asked]
        price = None if None in each else more * self.scores.comparison.repeats * sum(filter(None, each))
        return MoreCases(more, price, is_likely)

    @cached_property
    def by_formatting(self) -> list["Assessment"]:
        """As if formatting did not count, and as if it did, where that changes a verdict and the case does not say.

        Formatting that the baseline gets away with is something that production can read.
        """
        sides = self.pairing.sides
        ours, theirs = ({one.passed for one in side.scored if one.only_formatting} for side in sides)
        turned = (Pairing(*(_turned(side, passed) for side in sides)) for passed in (ours | theirs) - (theirs & {True}))
        each = (Evidence(pairing, self.scores) for pairing in turned)
        return [Assessment(one, self.among, self.moved and one.moved_rows) for one in each]

    @cached_property
    def _merits(self) -> list[Gate]:
        return [gate for test in MERITS for gate in test(self)]


def _decision_by(gates: Iterable[Gate]) -> Decision:
    missing = {gate.guards for gate in gates if not gate.met}
    return next((decision for level, decision in _WHEN_MISSING.items() if level in missing), "default")


def _turned(side: Contender, passed: bool) -> Contender:
    """With the other verdict on each answer that passed, or that failed, by its formatting alone."""

    def turn(one: Outcome) -> Outcome:
        if not one.only_formatting or one.passed != passed:
            return one
        return replace(one, passed=not passed, unusable=False, only_formatting=False, only_disagrees=False)

    return replace(side, every=list(map(turn, side.every)))
