"""The review that a decision needs: which cases, and whether it can settle anything."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile

from bakeoff.decision.standing import Standing
from bakeoff.scoring.measures import FEW, Measure
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.pairing import Row, is_good
from bakeoff.scoring.sample import SMALLEST_SAMPLE
from bakeoff.scoring.statistics import GOOD_ENOUGH


@dataclass(frozen=True)
class Review:
    """The cases to review, in order. Those that have their marks already are among them."""

    sample: list[Row]
    picked: list[Row]  # losses that hold the candidate back, and that people may see differently
    can_settle: bool  # if not, even a review of every case would leave the verdict open

    @property
    def rows(self) -> list[Row]:
        return list({row.case.name: row for row in (*self.sample, *self.picked)}.values())

    @property
    def open(self) -> int:
        return sum(not row.is_final for row in self.rows)


def review_for(standing: Standing, seed: int | None = None) -> Review:
    sample = standing.evidence.sample
    order = sample.in_order(sample.seed if seed is None else seed)
    if sample.speaks and standing.verdict_of(sample.paired) != "undecided":
        is_unsure = standing.verdict in GOOD_ENOUGH and any(
            one.name == "reviewers" for one in standing.evidence.looks_behind
        )
        return Review(order[: _size(standing, order)] if is_unsure else [], _picked(standing), can_settle=True)
    ends = [if_the_rest_tie(standing)]
    ends += [sample.difference(sample.drawn, len(order))] if sample.speaks else []
    can_settle = any(table.verdict(standing.margin, standing.z_after(len(order))) != "undecided" for table in ends)
    return Review(order[: _size(standing, order)], _picked(standing), can_settle)


def if_the_rest_tie(standing: Standing) -> Paired:
    """If people were to find the answers equally good wherever they have not yet looked."""
    return standing.evidence.sample.difference(standing.evidence.sample.differing)


def _sizes() -> Iterator[int]:
    return (size * 2**n for n in count() for size in (SMALLEST_SAMPLE, SMALLEST_SAMPLE * 3 // 2))


def _size(standing: Standing, order: list[Row]) -> int:
    """At first enough for two equal lanes. After that it at least doubles, since each look is a chance to err."""
    sample = standing.evidence.sample
    sizes = takewhile(lambda size: size < len(order), _sizes())
    as_ties = ((size, sample.difference(order[:size], value=lambda _: 1)) for size in sizes)
    size = next(
        (size for size, table in as_ties if table.verdict(standing.margin, standing.z_after(size)) in GOOD_ENOUGH),
        len(order),
    )
    # Cases that were added since leave gaps in the order, and the marks behind those are not to be wasted.
    done = (
        len(sample.drawn)
        if sample.speaks
        else sum(row.is_final and any(one.was_drawn for one in row.outcomes) for row in order)
    )
    if not order or done < size:
        return size
    while size <= done:
        size *= 2
    return size


def doubtful_losses(standing: Standing, measure: Measure) -> list[Row]:
    """The next of a slice's lost cases to review: a few, and then as many again."""
    evidence = standing.evidence
    lost = [row for row in measure.rows if row.gap(is_good) < 0]
    doubtful = [row for row in lost if any(not is_good(one) and evidence.is_doubtful(one) for one in row.sides[0])]
    reviewed = [row for row in measure.rows if row.is_final and not all(one.passed for one in row.sides[0])]
    is_borne_out = len(reviewed) >= FEW and all(row.gap(is_good) < 0 for row in reviewed)
    return [] if is_borne_out else doubtful[: max(FEW, len(reviewed))]


def _picked(standing: Standing) -> list[Row]:
    """Once the rest speaks for the candidate. Until then they would be asked for in vain."""
    evidence = standing.evidence
    if standing.verdict not in GOOD_ENOUGH:
        return []
    rows = [row for row, one in evidence.critical_losses if evidence.is_doubtful(one)]
    return rows + [row for one in (*evidence.behind, *evidence.wiped_out) for row in doubtful_losses(standing, one)]
