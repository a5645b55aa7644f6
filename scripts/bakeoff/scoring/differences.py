"""A candidate less the baseline, paired by case."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import fsum
from statistics import fmean

from bakeoff.scoring.cost import Side, was_served
from bakeoff.scoring.statistics import cases_to_settle, mcnemar, tango, tango_p, verdict
from bakeoff.scoring.summary import Difference, RateVerdict
from bakeoff.scoring.tallies import Test, case_counts, is_scored
from bakeoff.store.results import CellResult


@dataclass(frozen=True)
class Paired:
    """For each case that both lanes have: the candidate's mean, then the baseline's."""

    means: list[tuple[float, float]]

    @classmethod
    def of(cls, candidate: Iterable[CellResult], baseline: Iterable[CellResult], test: Test) -> "Paired":
        ours, theirs = case_counts(candidate, test), case_counts(baseline, test)
        return cls([(n / of, theirs[case][0] / theirs[case][1]) for case, (n, of) in ours.items() if case in theirs])

    @classmethod
    def scored(cls, candidate: Side, baseline: Side, test: Test) -> "Paired":
        return cls.of(filter(is_scored, candidate.cells), filter(is_scored, baseline.cells), test)

    @property
    def table(self) -> tuple[float, float, int]:
        """What the candidate won, what it lost, and the number of cases."""
        gaps = [ours - theirs for ours, theirs in self.means]
        return fsum(gap for gap in gaps if gap > 0), fsum(-gap for gap in gaps if gap < 0), len(gaps)

    def verdict(self, margin: float) -> RateVerdict:
        return verdict(tango(*self.table), margin) if self.means else "undecided"

    def p_value(self, margin: float) -> float:
        """Of the claim that the verdict makes."""
        found = self.verdict(margin)
        return 1 if found == "undecided" else tango_p(*self.table, -margin if found == "within_margin" else 0)


def _charge_per_case(side: Side) -> float | None:
    spent = side.ledger.spending(side.cells)
    cases = {result.run.case for result in side.cells if was_served(result)}
    return spent.provider / len(cases) if spent.provider_known else None


def difference(candidate: Side, baseline: Side, test: Test, margin: float) -> Difference:
    paired = Paired.scored(candidate, baseline, test)
    won, lost, cases = paired.table
    found = paired.verdict(margin)
    more = more_usd = None
    if cases and found == "undecided" and (needed := cases_to_settle(won, lost, cases, margin)):
        more = needed - cases
        ours, theirs = _charge_per_case(candidate), _charge_per_case(baseline)
        more_usd = None if ours is None or theirs is None else more * (ours + theirs)
    wins = sum(one > other for one, other in paired.means)
    losses = sum(one < other for one, other in paired.means)
    return Difference(
        difference=(won - lost) / cases if cases else None,
        interval=tango(won, lost, cases) if cases else None,
        verdict=found,
        cases=cases,
        candidate_rate=fmean(one for one, _ in paired.means) if cases else None,
        baseline_rate=fmean(other for _, other in paired.means) if cases else None,
        wins=wins,
        losses=losses,
        mcnemar_p=mcnemar(wins, losses),
        more_cases=more,
        more_cases_usd=more_usd,
    )
