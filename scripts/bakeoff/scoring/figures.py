"""The figures of a lane or a policy. Every output shows these, and works out none of its own."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Literal

from bakeoff.config.model import Comparison
from bakeoff.grouping import grouped
from bakeoff.scoring.outcomes import BY_CHOICE, LEFT, Contender, Outcome
from bakeoff.scoring.paired import rate_of, units_of
from bakeoff.scoring.statistics import Interval, Rate
from bakeoff.store.records import Record

Basis = Literal["checks", "judge", "reviewers"]  # whose verdicts count
AgreementChecks = Literal["none", "some", "all"]  # how many cases have a check with `agreement: true`


class Tally(Record, frozen=True, kw_only=True):
    """How some delivered answers fared."""

    cells: int
    scored: int  # the lane's own work
    accepted: int
    unchecked: int  # scored, with no verdict of a check, the judge or a person
    errors: int
    unasked: int = 0  # of those, the ones that the budget did not reach or that have no recorded answer
    left: int  # that the search had no need of
    reviewed: int
    cases: int  # with a scored cell
    rate: float | None  # the mean over the cases of those results that are not unchecked
    interval: Interval | None


class CostSplit(Record, frozen=True, kw_only=True):
    """The known parts of a cost."""

    provider: float
    tools: float
    human: float  # repairs, at the hourly rate
    total: float


class Cost(Record, frozen=True, kw_only=True):
    """What production would pay for some results, and what is unknown about that."""

    basis: Literal["exact", "lower_bound", "unknown"]
    missing: tuple[str, ...]  # each unknown part, and how to supply it
    spent: CostSplit
    per_result: float | None
    per_accepted: CostSplit | None  # null when the basis is unknown or nothing was accepted
    repair_minutes: float | None  # a sample's speak for all results; null with no review


class Figures(Tally, frozen=True, kw_only=True):
    """What production would have got from a lane or a policy, and for how much."""

    basis: Basis
    estimated: bool  # `rate` is what reviewers would accept, carried over from a sample
    agreement: AgreementChecks
    cost_per_accepted: float | None  # null unless exact; `cost.per_accepted` also holds a lower bound
    cost: Cost


def rate_by(outcomes: Iterable[Outcome], accepted: Callable[[Outcome], bool | None]) -> Rate:
    """Repeats are averaged within their case first."""
    by_case = grouped((one for one in outcomes if accepted(one) is not None), lambda one: one.case.name).values()
    return rate_of(units_of((own[0].case, (sum(map(bool, map(accepted, own))) / len(own),)) for own in by_case))


def tally(outcomes: Sequence[Outcome]) -> Tally:
    scored = [one for one in outcomes if one.scored]
    verdicts = [one.accepted for one in scored]
    left = sum(one.unrun == LEFT for one in outcomes)
    # A check of form can only fail an answer, so its failures alone make no rate.
    is_rated = None not in verdicts or any(
        one.accepted or (one.accepted is False and (one.case.is_proved_by_checks or one.proxy != "checks"))
        for one in scored
    )
    found = rate_by(scored if is_rated else (), lambda one: one.accepted)
    return Tally(
        cells=len(outcomes),
        scored=len(scored),
        accepted=verdicts.count(True),
        unchecked=verdicts.count(None),
        errors=len(outcomes) - len(scored) - left,
        unasked=sum(one.failure.detail in BY_CHOICE for one in outcomes if not one.scored and one.failure) - left,
        left=left,
        reviewed=sum(bool(one.marks) for one in scored),
        cases=len({one.case.name for one in scored}),
        rate=found.rate,
        interval=found.interval,
    )


def basis_of(outcomes: Sequence[Outcome]) -> Basis:
    """The weakest of those whose verdicts count in these results."""
    unreviewed = {one.proxy for one in outcomes if not one.is_final}
    if "judge" in unreviewed:
        return "judge"
    return "reviewers" if not unreviewed and any(one.marks for one in outcomes) else "checks"


def agreement_checks(outcomes: Iterable[Outcome]) -> AgreementChecks:
    """How many of their verdicts only compare with another model's answer."""
    found = {one.human is None and any(check.agreement for check in one.case.checks) for one in outcomes if one.proxy}
    return "all" if found == {True} else "some" if True in found else "none"


def figures(side: Contender, comparison: Comparison, estimate: Rate | None = None) -> Figures:
    """`estimate` is what reviewers would accept, where a sample of theirs decides."""
    counts = tally(side.outcomes)
    fields = {name: getattr(counts, name) for name in counts.__struct_fields__}
    share = None if counts.rate is None else counts.accepted / (counts.scored - counts.unchecked)
    if estimate:
        fields |= {"rate": estimate.rate, "interval": estimate.interval}
    cost = _cost(side, estimate.rate if estimate else share, comparison.hourly_rate_usd)
    return Figures(
        **fields,
        basis="reviewers" if estimate else basis_of(side.scored),
        estimated=estimate is not None,
        agreement="none" if estimate else agreement_checks(side.scored),
        cost_per_accepted=cost.per_accepted.total if cost.basis == "exact" and cost.per_accepted else None,
        cost=cost,
    )


def _split(provider: float, tools: float, human: float) -> dict[str, float]:
    return {"provider": provider, "tools": tools, "human": human, "total": provider + tools + human}


def _cost(side: Contender, accepted_share: float | None, hourly_rate: float | None) -> Cost:
    spent, results = side.spending, len(side.scored)
    human = (side.repair_minutes or 0) / 60 * (hourly_rate or 0)
    parts = _split(spent.provider, spent.tools or 0, human)
    usual = _split(spent.provider * side.scale, (spent.tools or 0) * side.scale, human)
    no_rate = ["the price of repair time (set hourly_rate_usd)"] if side.repair_minutes and hourly_rate is None else []
    missing = (*spent.missing, *no_rate)
    is_known = bool(results) and (not missing or parts["total"] > 0)
    accepted = results * (accepted_share or 0)
    return Cost(
        basis="exact" if not missing else "lower_bound" if parts["total"] > 0 else "unknown",
        missing=missing,
        spent=CostSplit(**parts),
        per_result=usual["total"] / results if is_known else None,
        per_accepted=CostSplit(**{k: usd / accepted for k, usd in usual.items()}) if is_known and accepted else None,
        repair_minutes=side.repair_minutes,
    )


def mean_repair_minutes(side: Contender) -> float | None:
    """Over its reviewed results."""
    reviewed = [one.repair_minutes or 0 for one in side.scored if one.marks]
    return fmean(reviewed) if reviewed else None
