"""The figures of `label` checks: a confusion table, and each label's recall and precision."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from bakeoff.config.check import LabelKey
from bakeoff.config.model import Case
from bakeoff.grouping import grouped
from bakeoff.scoring.outcomes import Contender, Outcome
from bakeoff.scoring.paired import Unit, rate_of
from bakeoff.scoring.statistics import Rate
from bakeoff.scoring.veil import Veil
from bakeoff.store.records import Record

NO_LABEL = ""


class LabelRates(Record, frozen=True, kw_only=True):
    """How well one label of a `label` check was given."""

    expected: int  # results that should have it
    given: int
    right: int
    recall: Rate
    precision: Rate


class Confusion(Record, frozen=True, kw_only=True):
    """What the delivered answers gave at one `label` check."""

    counts: dict[str, dict[str, int]]  # by the expected label, then the given one, which is "" for any other answer
    labels: dict[str, LabelRates]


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

    def hangs_on(self, unanswered: Iterable[Case]) -> bool:
        """Whether it is met only while the cases of these results are left out."""
        keys = (key for case in unanswered for check in case.checks if (key := check.label_key))
        missing = sum(key.expected == self.label and self.label in key.min_recall for key in keys)
        return self.is_met and round(self.rates.right / (self.rates.expected + missing) - self.floor, 9) < 0

    @property
    def is_surely_missed(self) -> bool:
        """To differ from another model is not yet to be wrong."""
        interval = self.rates.recall.interval
        return interval is not None and interval[1] < self.floor and not self.agreement


def readings(side: Contender, veil: Veil) -> dict[str, list[Reading]]:
    """By check. Checks of several case folders are one where they share their name and their list of labels."""
    found: dict[tuple[str, frozenset[str]], list[Reading]] = defaultdict(list)
    for outcome in (one for one in side.every if one.scored):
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
        name if uses[name] == 1 else f"{own[0].case.group}: {name}": _known_only(own, veil)
        for (name, _), own in found.items()
    }


def _as_reviewed(given: str, key: LabelKey, outcome: Outcome) -> str:
    """Reviewers overrule the check. Where a case has other checks, their rejection need not be about the label."""
    if outcome.human and outcome.accepted:
        return key.expected
    is_overruled = outcome.human is False and given == key.expected and len(outcome.case.checks) == 1
    return NO_LABEL if is_overruled else given


def _known_only(own: Sequence[Reading], veil: Veil) -> list[Reading]:
    """With no list of labels, any short answer is read as one. Only those that some case expects are."""
    known = set(_labels(own))
    found = [one if one.given in known else one._replace(given=NO_LABEL) for one in own]
    return found if veil.with_text else [_veiled(one, veil) for one in found]


def _veiled(one: Reading, veil: Veil) -> Reading:
    labels = tuple(veil("label", label) for label in one.key.labels)
    key = LabelKey(veil("label", one.key.expected), labels, one.key.min_recall)
    return one._replace(key=key, given=veil("label", one.given))


def _labels(own: Sequence[Reading]) -> list[str]:
    return list(own[0].key.labels) or sorted({one.key.expected for one in own})


def _share_right(own: Sequence[Reading]) -> Rate:
    """Results weigh the same, and the interval goes by sampling units, so repeats do not narrow it unduly."""
    units = grouped(own, lambda one: one.case.sampling_unit).values()
    return rate_of(Unit(len(unit), (fmean(one.given == one.key.expected for one in unit),)) for unit in units)


def _rates(expected: Sequence[Reading], given: Sequence[Reading]) -> LabelRates:
    given = [one for one in given if not one.case.top_up]  # more of a rare label would flatter its precision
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


def confusions(side: Contender, veil: Veil) -> dict[str, Confusion]:
    return {check: _confusion(own) for check, own in readings(side, veil).items()}


def recall_floors(side: Contender, veil: Veil) -> list[RecallFloor]:
    """Where case folders set different floors for one label, the highest holds."""
    found = []
    for own in readings(side, veil).values():
        floors = sorted({pair for one in own for pair in one.key.min_recall.items()})
        for label, floor in dict(floors).items():
            expected = [one for one in own if one.key.expected == label]
            rates = _rates(expected, [one for one in own if one.given == label])
            found.append(RecallFloor(label, floor, rates, any(one.agreement for one in expected)))
    return found
