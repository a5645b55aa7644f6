"""Whether a switch still holds, by a sample of what the new model has answered in production."""

from dataclasses import replace
from statistics import NormalDist
from typing import Literal, NamedTuple

from msgspec.structs import replace as amend

from bakeoff.config.recheck import Recheck
from bakeoff.decision.assessment import Assessment
from bakeoff.decision.choice import Choice
from bakeoff.decision.gates import on_cases
from bakeoff.decision.recommendation import Recommendation, recommend
from bakeoff.decision.standing import LEAST_SELF_AGREEMENT
from bakeoff.scoring.bills import monthly_saving
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.statistics import Interval, Z, wilson
from bakeoff.store.records import Record
from bakeoff.words import counted, dollars, listed, percent, points, usd

FALSE_ALARMS = 0.001  # of one recheck of a model that is just at the margin. Weekly, that makes 5% in a year
_Z_ALARM = NormalDist().inv_cdf(1 - FALSE_ALARMS)
_MOST_BY_OTHERS = 0.01
# The recheck has its own test for the first two, and the decision has settled the third.
_NOT_ASKED = ("good_enough", "cheaper", "attributable")

Answer = Literal["switch", "keep", "unknown"]  # it still holds, go back, cannot tell yet


class Ruling(NamedTuple):
    """The end of a recheck."""

    answer: Answer
    headline: str
    reason: str
    next_step: str | None = None


class RecheckFigures(Record, frozen=True, kw_only=True):
    """What a recheck found. Differences are the new model less the old, and money is for one request."""

    of: str
    period: str
    candidate: str
    requests: int  # to the new model, in the whole log
    failed_share: float
    difference: float | None  # null while nothing has checked the answers
    interval: Interval | None
    allowed: float  # behind: the margin, and what the decision has let pass
    cost_usd: float | None
    promised_usd: float | None


def standing_of(table: Paired, margin: float, facts: Recheck) -> Answer:
    """To go back takes far stronger proof than to go on, since the question is put again every week."""
    if (alarm := table.interval(_Z_ALARM)) and alarm[1] < -(margin + facts.differed_at_most):
        return "keep"
    return "switch" if (usual := table.interval()) and usual[0] > -(margin + facts.differed) else "unknown"


def fails_too_often(failed: int, facts: Recheck, margin: float) -> bool:
    """Wilson's usual interval on so many fewer requests is the one at the level for an alarm."""
    fewer = (Z / _Z_ALARM) ** 2
    return wilson(failed * fewer, facts.requests * fewer)[0] > margin


class Rechecking:
    """The new model's logged answers against the old model's."""

    def __init__(self, choice: Choice) -> None:
        comparison = choice.comparison
        assert comparison.recheck
        self._choice, self._facts, self._margin = choice, comparison.recheck, comparison.margin
        name = next(iter(comparison.policies), None) or next(lane for lane in comparison.lanes if lane.logged)
        self._found = found = Assessment(choice.candidates[name.name].evidence)
        self._new, self._old = found.names
        if found.by_sample:  # people have seen the answers that differ, so nothing is left to let pass
            self._facts = amend(self._facts, differed=0, differed_at_most=0)
        self._is_unchecked = found.unchecked > 0
        sampled = found.table if found.by_sample else found.pairing.counted
        useless = sampled.cases * self._facts.useless / self._facts.answered
        self._table = sampled.with_more(useless, useless)
        self._cost = choice.figures[found.name].cost

    @property
    def figures(self) -> RecheckFigures:
        facts, is_known = self._facts, bool(self._table.cases) and not self._is_unchecked
        return RecheckFigures(
            of=facts.of,
            period=facts.period,
            candidate=self._found.name,
            requests=facts.requests,
            failed_share=facts.failed / facts.requests,
            difference=self._table.estimate if is_known else None,
            interval=self._table.interval() if is_known else None,
            allowed=self._margin + facts.differed,
            cost_usd=self._cost.per_result if self._cost.basis == "exact" else None,
            promised_usd=facts.promised_usd,
        )

    @property
    def recommendation(self) -> Recommendation | None:
        """In the place of the one that a comparison ends in."""
        usual, ruling, name = recommend(self._choice), self.ruling, self._found.name
        quoting = self._facts.quoting_notes if self._choice.scores.veil.with_text else ()
        return usual and amend(
            usual,
            **ruling._asdict(),
            **dict.fromkeys(("runner_up", "monthly_extra_failures", "monthly_extra_failures_interval")),
            choice=self._choice.comparison.baseline if ruling.answer == "keep" else name,
            nearest=name if ruling.answer == "keep" else None,
            earned=(name,) * (ruling.answer == "switch"),
            checklist=(),
            notes=(*self._facts.notes[:1], self._bill, *self._facts.notes[1:], *quoting),
        )

    @property
    def has_losses(self) -> bool:
        """Whether the old model did better anywhere."""
        return bool(self._found.pairing.counted.lost)

    @property
    def ruling(self) -> Ruling:
        return (
            self._go_back()
            or self._doubt()
            or Ruling("switch", f"The switch to {self._new} still holds", self._quality)
        )

    def _go_back(self) -> Ruling | None:
        facts, new = self._facts, self._new
        if standing_of(self._table, self._margin, facts) == "keep" and self._is_trusted:
            problem, reason = f"{new} has fallen behind", self._quality
        elif fails_too_often(facts.failed, facts, self._margin):
            problem, reason = f"{new} fails too often", self._failures
        elif facts.was_cheaper and self._is_surely_dearer:
            problem, reason = f"{new} costs more", self._gate("cheaper")
        else:
            return None
        return Ruling(
            "keep", f"Go back to {self._old}: {problem}", reason, "Deploy what this prints: bakeoff export --share 0"
        )

    def _doubt(self) -> Ruling | None:
        found, facts, new = self._found, self._facts, self._new
        review = f"Review the answers: bakeoff review --configfile {self._choice.comparison.source}"
        passed_over = (*_NOT_ASKED, *["slices"] * (not self._has_slice_behind))
        gates = (one for one in found.gates if not one.met and one.guards != "default" and one.name not in passed_over)
        is_loose = found.agreement != "none" and min(found.rates[1], 1 - facts.differed) < LEAST_SELF_AGREEMENT
        if facts.by_others > _MOST_BY_OTHERS * facts.requests:
            problem, reason = (
                "another model is answering",
                f"It gave {percent(facts.by_others / facts.requests)} of the answers.",
            )
            next_step: str | None = "Mend the route, or list that name under accept_models if it is the same model."
        elif facts.failed > self._margin * facts.requests:
            problem, reason, next_step = f"{new} may fail too often", self._failures, "Recheck a longer log."
        elif gate := next(gates, None):
            problem, reason = gate.problem, gate.detail
            next_step = review if "bakeoff review" in (gate.next_step or "") else gate.next_step
        elif self._is_unchecked or (is_loose and not found.by_sample and not found.is_good_at_worst):
            problem, next_step = "the answers need a review", review
            reason = (
                "No check or judge has read them." if self._is_unchecked else "They vary too much to go by agreement."
            )
        elif standing_of(self._table, self._margin, facts) != "switch":
            problem, reason, next_step = "it is too close to call", self._quality, "Recheck with a larger --sample."
            if self._table.cases >= facts.answered * 0.9:
                next_step = "Recheck when the log is longer."
        elif facts.was_cheaper and found.costs.less_per_result is False:
            problem, reason, next_step = (
                f"{new} may no longer be cheaper",
                self._gate("cheaper"),
                "Recheck with a larger --sample.",
            )
        else:
            return None
        return Ruling("unknown", f"Cannot tell yet: {problem}", reason, next_step)

    @property
    def _has_slice_behind(self) -> bool:
        """By more than the decision has let pass."""
        evidence, allowed = self._found.evidence, self._margin + self._facts.differed_at_most
        slices = (one.paired for one in evidence.behind if one.kind == "slice")
        return bool(evidence.wiped_out) or any(one.estimate <= -allowed for one in slices)

    @property
    def _is_trusted(self) -> bool:
        """Whether the answers are those of the right models, and the checks are sound."""
        return all(gate.met for gate in self._found.gates if gate.name in ("ranked", "sound_checks", "formatting"))

    @property
    def _is_surely_dearer(self) -> bool:
        saving = monthly_saving(self._found.pairing, replace(self._choice.comparison, volume_per_month=1e6))
        if self._found.costs.less_per_result is not False or saving is None or saving.interval is None:
            return False
        return saving.usd + (saving.interval[1] - saving.usd) * _Z_ALARM / Z < 0

    def _gate(self, name: str) -> str:
        return next(gate.detail for gate in self._found.gates if gate.name == name)

    @property
    def _failures(self) -> str:
        facts = self._facts
        return f"{facts.failed:,} of its {counted(facts.requests, 'request')} ended in an error."

    @property
    def _quality(self) -> str:
        found, table, differed = self._found, self._table, self._facts.differed
        low, high = table.interval() or (0, 0)
        by = {"reviewers": "the reviewers", "judge": "your checks and the judge", "checks": "your checks"}[found.basis]
        gap = (
            "level"
            if not round(table.estimate, 3)
            else f"{points(table.estimate)} {'ahead' if table.estimate > 0 else 'behind'}"
        )
        bound = (
            f"at least {points(high)}"
            if high < 0 and standing_of(table, self._margin, self._facts) == "keep"
            else f"at worst {points(min(0, low))} behind"
        )
        allowed = (
            f"You allow {points(self._margin)}"
            + f", beyond the {points(differed)} that the decision let pass" * bool(differed)
        )
        gap = "at least " * self._is_unchecked + gap
        return f"By {by}, {self._new} is {gap} ({bound}), on {on_cases(found)}. {allowed}."

    @property
    def _bill(self) -> str:
        cost, promised, volume = (
            self.figures.cost_usd,
            self._facts.promised_usd,
            self._choice.comparison.volume_per_month,
        )
        if cost is None:
            return "Its bill is not known." + f" Enter {listed(self._cost.missing)}." * bool(self._cost.missing)
        amounts = [dollars(one * volume) if volume else usd(one) for one in (cost, promised) if one is not None]
        promise = f", where the decision promised {amounts[-1]}" * (promised is not None)
        return f"Its bill is {amounts[0]} {'a month' if volume else 'a request'}{promise}."
