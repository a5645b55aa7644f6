"""The figures of `label` checks: a confusion table, and each label's recall and precision."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.check import LabelKey
from bakeoff.config.model import Case
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.summary import Confusion, LabelRates, Rate
from bakeoff.scoring.tallies import grouped
from bakeoff.scoring.units import Unit, rate_of

NO_LABEL = ""


class Reading(NamedTuple):
    """The label that one delivered answer gave."""

    case: Case
    key: LabelKey
    given: str
    agreement: bool  # the expected label is another model's answer, and nobody has reviewed this one


class RecallFloor(NamedTuple):
    """A `min_recall`, and how a lane or a policy stands to it."""

    label: str
    floor: float
    rates: LabelRates
    agreement: bool

    @property
    def is_met(self) -> bool:
        return self.rates.recall.rate is not None and round(self.rates.recall.rate - self.floor, 9) >= 0

    @property
    def is_surely_missed(self) -> bool:
        """To differ from another model is not yet to be wrong."""
        interval = self.rates.recall.interval
        return interval is not None and interval[1] < self.floor and not self.agreement


def readings(side: Contender) -> dict[str, list[Reading]]:
    """By check. Checks of several case folders are one where they share their name and their list of labels."""
    found: dict[tuple[str, frozenset[str]], list[Reading]] = defaultdict(list)
    for outcome in side.rated:
        if not (checks := [(check, key) for check in outcome.case.checks if (key := check.label_key)]):
            continue
        given, seen = {id(check): result.label for check, result in outcome.check_results}, Counter[str]()
        for check, key in checks:
            seen[check.label] += 1
            name = check.label if seen[check.label] == 1 else f"{check.label} {seen[check.label]}"
            label = _as_reviewed(given.get(id(check)) or NO_LABEL, key, outcome)
            reading = Reading(outcome.case, key, label, check.agreement and outcome.human is None)
            found[name, frozenset(key.labels)].append(reading)
    uses = Counter(name for name, _ in found)
    return {
        name if uses[name] == 1 else f"{own[0].case.group}: {name}": _known_only(own)
        for (name, _), own in found.items()
    }


def _as_reviewed(given: str, key: LabelKey, outcome: Outcome) -> str:
    """Reviewers overrule the check. Where a case has other checks, their rejection need not be about the label."""
    if outcome.human:
        return key.expected
    is_overruled = outcome.human is False and given == key.expected and len(outcome.case.checks) == 1
    return NO_LABEL if is_overruled else given


def _known_only(own: Sequence[Reading]) -> list[Reading]:
    """With no list of labels, any short answer is read as one. Only those that some case expects are."""
    known = set(_labels(own))
    return [one if one.given in known else one._replace(given=NO_LABEL) for one in own]


def _labels(own: Sequence[Reading]) -> list[str]:
    return list(own[0].key.labels) or sorted({one.key.expected for one in own})


def _share_right(own: Sequence[Reading]) -> Rate:
    """Results weigh the same, and the interval goes by sampling units, so repeats do not narrow it unduly."""
    units = grouped(own, lambda one: one.case.sampling_unit).values()
    return rate_of(Unit(len(unit), (fmean(one.given == one.key.expected for one in unit),)) for unit in units)


def _rates(expected: Sequence[Reading], given: Sequence[Reading]) -> LabelRates:
    return LabelRates(
        expected=len(expected),
        given=len(given),
        right=sum(one.given == one.key.expected for one in expected),
        recall=_share_right(expected),
        precision=_share_right(given),
    )


def _confusion(own: Sequence[Reading]) -> Confusion:
    expected, given = grouped(own, lambda one: one.key.expected), grouped(own, lambda one: one.given)
    labels = _labels(own)
    return Confusion(
        counts={label: dict(Counter(one.given for one in expected.get(label, ()))) for label in labels},
        labels={label: _rates(expected.get(label, ()), given.get(label, ())) for label in labels},
    )


def confusions(side: Contender) -> dict[str, Confusion]:
    return {check: _confusion(own) for check, own in readings(side).items()}


def recall_floors(side: Contender) -> list[RecallFloor]:
    """Where case folders set different floors for one label, the highest holds."""
    found = []
    for own in readings(side).values():
        floors = sorted({pair for one in own for pair in one.key.min_recall.items()})
        for label, floor in dict(floors).items():
            expected = [one for one in own if one.key.expected == label]
            rates = _rates(expected, [one for one in own if one.given == label])
            found.append(RecallFloor(label, floor, rates, any(one.agreement for one in expected)))
    return found
