"""The gates that a candidate must pass, and the decision that follows from them. reports/gates.py words them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from bakeoff.config.model import CASE_KINDS, Case, Comparison
from bakeoff.scoring.labels import RecallFloor, recall_floors
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.pairing import GOOD_ENOUGH, Pairing
from bakeoff.scoring.slices import Slicing, testable_slices
from bakeoff.scoring.summary import Decision, GateLevel
from bakeoff.scoring.tallies import grouped

CASES_FOR_DEFAULT = 20
PROVIDER_ERROR_LIMIT = 0.05
EARNED = ("specialist", "default")

# The first level with a missing gate gives the decision.
WHEN_MISSING: dict[GateLevel, Decision] = {
    "no_decision": "no_decision",
    "keep_out": "keep_out",
    "specialist": "challenger",
    "default": "specialist",
}


class Condition(NamedTuple):
    """A gate, without its words."""

    name: str
    guards: GateLevel
    met: bool


def decide(
    candidate: Contender,
    baseline: Contender,
    comparison: Comparison,
    *,
    confounded: bool = False,
    part_of: "Assessment | None" = None,
    among_slices: int | None = None,
) -> "Assessment":
    """The paired verdict, calibration and gates of a lane or a policy.

    For some of the cases, such as one task type, `part_of` is the assessment of all: a proxy that is contradicted there
    decides nothing here either. For a slice, `among_slices` is the number of slices to correct for.
    """
    refuted = part_of is not None and (part_of.pairing.proxy_refuted or part_of.pairing.contradiction is not None)
    pairing = Pairing(candidate, baseline, comparison.margin, comparison.failure_cost_usd, refuted, among_slices or 1)
    return Assessment(pairing, comparison, confounded, is_part=part_of is not None, is_slice=among_slices is not None)


@dataclass(frozen=True)
class Assessment:
    """The decision on one candidate, with the facts behind each gate. Faults of a whole lane count in every part."""

    pairing: Pairing
    comparison: Comparison
    confounded: bool
    is_part: bool = False  # on some of the cases
    is_slice: bool = False
    tests_moved_rows: bool = False  # for a route that was searched for: rows that it leaves alone must not carry it

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """Lowest level first."""
        own: dict[GateLevel, Iterator[tuple[str, bool]]] = {"no_decision": self._trust(), "keep_out": self._harm()}
        own |= {"specialist": self._merit(), "default": self._readiness()}
        return tuple(Condition(name, level, met) for level in WHEN_MISSING for name, met in own[level])

    @property
    def decision(self) -> Decision:
        return next((WHEN_MISSING[condition.guards] for condition in self.conditions if not condition.met), "default")

    @property
    def p_value(self) -> float:
        return self.pairing.p_value

    @property
    def obstacles(self) -> list[str]:
        """The missing gates that keep it from earning the work."""
        return [condition.name for condition in self.conditions if not condition.met and condition.guards != "default"]

    def among(self, candidates: int) -> "Assessment":
        """The same assessment, with intervals that hold for so many candidates together."""
        return replace(self, pairing=replace(self.pairing, among=candidates)) if candidates > 1 else self

    def by(self, part: Callable[[Case], str], among_slices: int | None = None) -> dict[str, "Assessment"]:
        """The assessment of each part of the cases alone, such as each task type."""
        candidate, baseline = self.pairing.sides
        ours, theirs = (grouped(side.outcomes, lambda outcome: part(outcome.case)) for side in self.pairing.sides)
        if len(ours) == 1:
            return dict.fromkeys(ours, self)
        return {
            name: decide(
                replace(candidate, outcomes=outcomes),
                replace(baseline, outcomes=theirs[name]),
                self.comparison,
                confounded=self.confounded,
                part_of=self,
                among_slices=among_slices,
            )
            for name, outcomes in ours.items()
        }

    @cached_property
    def slices(self) -> dict[str, dict[str, "Assessment"]]:
        """By column and value. Their intervals hold for all of them together."""
        if self.is_slice or not self.comparison.slices:
            return {}
        cases = list({outcome.case.name: outcome.case for outcome in self.pairing.candidate.outcomes}.values())
        slicings = [Slicing(column, cases) for column in self.comparison.slices]
        return {slicing.column: self.by(slicing.value_of, testable_slices(slicings)) for slicing in slicings}

    @cached_property
    def broken_slices(self) -> dict[tuple[str, str], "Assessment"]:
        """Those in which the candidate is shown to be worse, and is further behind than the margin allows."""
        found = {(column, value): part for column, parts in self.slices.items() for value, part in parts.items()}
        worse = {key: part for key, part in found.items() if part.pairing.deciding.verdict == "worse"}
        return {key: part for key, part in worse.items() if part.is_behind_by(self.pairing.margin)}

    def is_behind_by(self, gap: float) -> bool:
        """By the estimate alone."""
        return round((self.pairing.deciding.difference or 0) + gap, 9) <= 0

    @cached_property
    def recall_floors(self) -> list[RecallFloor]:
        """A part of the cases is not held to the floor of a label that it lacks."""
        floors = [] if self.is_slice else recall_floors(self.pairing.candidate)
        return [floor for floor in floors if floor.rates.expected or not self.is_part]

    @cached_property
    def critical_losses(self) -> list[Outcome]:
        """The candidate's failures on critical cases that the baseline always got right."""
        ours, theirs = ([one for one in side.rated if one.case.critical] for side in self.pairing.sides)
        by_case = grouped(theirs, lambda outcome: outcome.case.name)
        always = {case for case, own in by_case.items() if all(outcome.accepted for outcome in own)}
        return [outcome for outcome in ours if outcome.case.name in always and not outcome.accepted]

    @cached_property
    def doubtful_losses(self) -> list[Outcome]:
        """Those of them that rest on an opinion, on mere disagreement, or on checks that people have overruled."""
        pairing = self.pairing
        too_strict = pairing.proxy_refuted or (pairing.contradiction and any(one.human for one in pairing.overruled))
        return [
            outcome
            for outcome in self.critical_losses
            if outcome.human is None and (too_strict or outcome.only_disagrees or outcome.proxy == "judge")
        ]

    @cached_property
    def repair_minutes(self) -> float | None:
        """The mean over the candidate's reviewed results."""
        candidate = self.pairing.candidate
        reviewed = sum(bool(outcome.result.marks) for outcome in candidate.outcomes)
        return sum(one.all_spending.repair_minutes or 0 for one in candidate.outcomes) / reviewed if reviewed else None

    @cached_property
    def lacking_kinds(self) -> list[str]:
        theirs = {outcome.case.name for outcome in self.pairing.baseline.scored}
        covered = {outcome.case.kind for outcome in self.pairing.candidate.scored if outcome.case.name in theirs}
        return [kind for kind in CASE_KINDS if kind not in covered]

    @cached_property
    def reviewed_blind(self) -> int:
        """The sampling units with a blind mark in both lanes."""
        ours, theirs = (
            {one.case.sampling_unit for one in side.scored if any(mark.blind for mark in one.marks)}
            for side in self.pairing.sides
        )
        return len(ours & theirs)

    @cached_property
    def provider_errors(self) -> tuple[int, int]:
        """How many of the candidate's calls the provider failed, and how many there were."""
        runs = (one.result.run for outcome in self.pairing.candidate.outcomes for one in outcome.asked)
        failures = [call.reply.failure for run in runs for call in run.attempts + run.errors]
        return sum(failure is not None and failure.layer == "provider" for failure in failures), len(failures)

    def _trust(self) -> Iterator[tuple[str, bool]]:
        pairing = self.pairing
        yield "ranked", all(trust.ranked for side in pairing.sides for trust in side.lanes)
        yield "attributable", not self.confounded
        yield "few_errors", bool(pairing.units) and pairing.verdict_if_errors_failed == pairing.measured.verdict
        if pairing.both_fail and not pairing.lacks_own_sample:
            yield "some_accepted", False

    def _harm(self) -> Iterator[tuple[str, bool]]:
        pairing, limit = self.pairing, self.comparison.max_repair_minutes
        yield "not_worse", pairing.deciding.verdict != "worse" or pairing.worse_only_by_disagreeing
        yield "critical_cases", len(self.critical_losses) == len(self.doubtful_losses)
        yield "repair_minutes", limit is None or (self.repair_minutes or 0) <= limit
        yield "data_path_acceptable", all(trust.lane.data_path_acceptable for trust in pairing.candidate.lanes)
        if self.recall_floors:
            yield "recall_not_below", not any(floor.is_surely_missed for floor in self.recall_floors)

    def _merit(self) -> Iterator[tuple[str, bool]]:
        pairing = self.pairing
        deciding = pairing.deciding
        yield "good_enough", deciding.verdict in GOOD_ENOUGH
        # Paying more for fewer failures takes proof that there are fewer.
        yield (
            "cheaper",
            bool(pairing.cheaper) and (deciding.verdict == "better" or not pairing.saves_only_by_fewer_failures),
        )
        yield "identity", all(trust.confirmed for trust in pairing.new_lanes)
        if self.tests_moved_rows:
            yield "moved_rows", pairing.on_moved_rows.deciding.verdict in GOOD_ENOUGH
        if self.slices:
            yield "slices", not self.broken_slices
        if self.recall_floors:
            yield "recall", all(floor.is_met for floor in self.recall_floors)
        if (limit := self.comparison.max_p95_latency_s) is not None:
            yield "latency", (latency := pairing.candidate.p95_latency_s) is not None and latency <= limit
        if deciding.basis == "judge":
            yield "judge_calibrated", False
        if pairing.calibrated and not pairing.deciding_sample:
            yield "sample_within_margin", round(pairing.calibrated.difference + pairing.margin, 9) > 0
        if self.doubtful_losses:
            yield "critical_reviewed", False

    def _readiness(self) -> Iterator[tuple[str, bool]]:
        pairing = self.pairing
        lanes, (failed, calls) = [trust.lane for trust in pairing.candidate.lanes], self.provider_errors
        is_telling = not (pairing.unchecked or pairing.both_fail or pairing.lacks_own_sample)
        yield "first_try", is_telling and pairing.measured_first_tries.verdict in GOOD_ENOUGH
        yield "enough_cases", pairing.units >= CASES_FOR_DEFAULT
        yield "all_kinds", not self.lacking_kinds
        yield "reviewed_blind", self.reviewed_blind >= CASES_FOR_DEFAULT
        yield "calibrated", pairing.calibrated is not None and pairing.calibrated.verdict in GOOD_ENOUGH
        yield "provider_errors", bool(calls) and failed / calls < PROVIDER_ERROR_LIMIT
        yield "data_path", all(lane.data_path for lane in lanes)
        yield "rollback", all(lane.rollback for lane in lanes)
