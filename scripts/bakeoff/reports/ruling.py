"""The gates that a candidate must pass, and the decision that follows from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bakeoff.config.model import CASE_KINDS, Comparison
from bakeoff.reports.wording import VERDICTS, per_accepted
from bakeoff.scoring.cost import Side, compare_costs, minutes
from bakeoff.scoring.differences import Paired, difference
from bakeoff.scoring.summary import CostComparison, Decision, DecisionResult, Difference, Gate, LaneSummary
from bakeoff.scoring.tallies import accepted, accepted_at_once, case_counts, is_scored, passed, stopped_early
from bakeoff.words import counted, listed, percent, points

CASES_FOR_DEFAULT = 20
PROVIDER_ERROR_LIMIT = 0.05
GOOD_ENOUGH = ("better", "within_margin")
MERITS = ("good_enough", "cheaper", "identity")

# The first level with a missing gate gives the decision.
WHEN_MISSING: dict[str, Decision] = {
    "no_decision": "no_decision",
    "keep_out": "keep_out",
    "specialist": "challenger",
    "default": "specialist",
}

Finding = tuple[str, str, bool, str]  # a gate's name, label, whether it is met, and detail


@dataclass(frozen=True)
class PairedComparison:
    """A candidate against the baseline. Faults of a whole lane count in every task type."""

    comparison: Comparison
    candidate: Side
    baseline: Side
    lanes: dict[str, LaneSummary]
    confounded: bool
    explanation: str

    def ruling(self) -> DecisionResult:
        levels = {
            "no_decision": self._trust(),
            "keep_out": self._harm(),
            "specialist": self._merit(),
            "default": self._readiness(),
        }
        gates = tuple(
            Gate(name=name, guards=level, label=label, met=met, detail=detail)  # type: ignore[arg-type]
            for level, findings in levels.items()
            for name, label, met, detail in findings
        )
        level = next((gate.guards for gate in gates if not gate.met), None)
        # Whoever reads why a lane is held back should also learn how well it did.
        shown = MERITS if level in ("default", None) else MERITS[:2] if level == "specialist" else ()
        earned = [gate for gate in gates if gate.met and gate.name in shown]
        return DecisionResult(
            first_try=self._first_try,
            eventual=self._eventual,
            checks_only=difference(self.candidate, self.baseline, passed, self.comparison.margin),
            cost=self._costs,
            decision=WHEN_MISSING[level] if level else "default",
            reasons=tuple(gate.detail for gate in earned + [g for g in gates if g.guards == level and not g.met]),
            gates=gates,
        )

    @cached_property
    def _eventual(self) -> Difference:
        return difference(self.candidate, self.baseline, accepted, self.comparison.margin)

    @cached_property
    def _first_try(self) -> Difference:
        return difference(self.candidate, self.baseline, accepted_at_once, self.comparison.margin)

    @cached_property
    def _costs(self) -> CostComparison:
        return compare_costs(self.candidate, self.baseline, self._eventual.cases)

    def _standing(self, found: Difference, when: str = "") -> str:
        if not found.cases:
            return "The two lanes have no scored case in common."
        undecided = f"and {self.baseline.lane.name} are too close to call{when}"
        if abs(gap := found.difference or 0) > self.comparison.margin:
            undecided = f"is {'ahead' if gap > 0 else 'behind'}{when}, but that may still be luck"
        verdict = {
            "better": f"is better{when}",
            "within_margin": f"is good enough (at worst, less than {points(self.comparison.margin)} behind){when}",
            "worse": f"is worse{when}",
            "undecided": undecided,
        }[found.verdict]
        rates = f"{percent(found.candidate_rate)} accepted against {percent(found.baseline_rate)}"
        some = found.cases < len({result.run.case for result in self.candidate.cells})
        cases = f"the {counted(found.cases, 'case')} that both answered" if some else counted(found.cases, "case")
        return f"{self.candidate.lane.name} {verdict}: {rates}, on {cases}."

    def _trust(self) -> Iterator[Finding]:
        both = {side.lane.name: self.lanes[side.lane.name] for side in (self.candidate, self.baseline)}
        faults = [f"{name} is not ranked: {why}." for name, lane in both.items() for why in lane.unranked_reasons]
        yield (
            "ranked",
            "Real answers from the right models",
            not faults,
            " ".join(dict.fromkeys(f"{fault.rstrip('.')}." for fault in faults))
            or "No wrong model, simulated answer or unranked route was found.",
        )
        yield "attributable", "A fair comparison", not self.confounded, self.explanation
        yield "few_errors", "Errors do not change the verdict", *self._errors()

    def _errors(self) -> tuple[bool, str]:
        found = self._eventual.verdict
        # What was left out because the candidate is clearly worse is not missing.
        ours, theirs = (
            [result for result in side.cells if not (found == "worse" and stopped_early(result))]
            for side in (self.candidate, self.baseline)
        )
        errors = sum(not is_scored(result) for result in ours + theirs)
        ended = f"{counted(errors, 'result')} ended in an error"
        if not self._eventual.cases:
            return False, f"{ended}, which leaves no case that both lanes answered." if errors else "No case was run."
        if not errors:
            return True, "There were no errors."
        otherwise = Paired.of(ours, theirs, accepted).verdict(self.comparison.margin)
        if otherwise == found:
            return True, f"{ended}; counting errors as failures gives the same verdict."
        change = f'from "{VERDICTS[found]}" to "{VERDICTS[otherwise]}"'
        return False, f"{ended}; counting errors as failures would change the verdict {change}."

    def _harm(self) -> Iterator[Finding]:
        lane, limit = self.candidate.lane, self.comparison.max_repair_minutes
        yield "not_worse", "Not shown to be worse", self._eventual.verdict != "worse", self._standing(self._eventual)

        ours, theirs = (
            case_counts((r for r in side.cells if r.cell.case.critical and is_scored(r)), accepted)
            for side in (self.candidate, self.baseline)
        )
        always = {case for case, (met, total) in theirs.items() if met == total}
        failed = [case for case, (met, total) in ours.items() if met < total and case in always]
        detail = "No critical case was scored."
        if failed:
            detail = (
                f"{lane.name} failed critical work that {self.baseline.lane.name} always got right: {listed(failed)}."
            )
        elif ours:
            detail = f"{lane.name} failed no critical case that {self.baseline.lane.name} always got right."
        yield "critical_cases", "No critical case lost", not failed, detail

        reviewed = [result for result in self.candidate.cells if result.marks]
        repair = (minutes(reviewed, "repair_minutes") or 0) / len(reviewed) if reviewed else 0
        detail = "No limit is set." if limit is None else "Nothing has been reviewed."
        if limit is not None and reviewed:
            detail = f"Repairs took {repair:.3g} minutes per reviewed result; your limit is {limit:g}."
        yield "repair_minutes", "Repair time within your limit", limit is None or repair <= limit, detail

        detail = f"The data path of {lane.name} is {'not ' * lane.data_path_acceptable}marked as unacceptable."
        yield "data_path_acceptable", "Data path not ruled out", lane.data_path_acceptable, detail

    def _merit(self) -> Iterator[Finding]:
        lane = self.candidate.lane
        untested = sum(r.cell.case.unchecked and is_scored(r) and not r.final_marks for r in self.candidate.cells)
        detail = self._standing(self._eventual)
        if untested:
            detail = f"{counted(untested, 'result')} had neither a check nor a review, so any answer passed."
        yield "good_enough", "Better or good enough", self._eventual.verdict in GOOD_ENOUGH and not untested, detail
        yield "cheaper", "Cheaper per accepted result", bool(self._costs.cheaper), self._cost_detail()

        identity = self.lanes[lane.name].identity
        vouched = identity == "unverified" and lane.vouched
        detail = {
            "match": "Every answer came from the model that was asked for.",
            "mismatch": "Another model answered.",
            "unverified": "You vouch for which model answered; bakeoff could not confirm it."
            if vouched
            else f"Nothing confirms which model answered for {lane.name} (if you know, set vouched: true on the lane).",
        }[identity]
        yield "identity", "The model is confirmed", identity == "match" or vouched, detail

    def _cost_detail(self) -> str:
        ours, theirs = (side.ledger.cost(side.cells) for side in (self.candidate, self.baseline))
        name = self.candidate.lane.name
        if not any(map(accepted, self.candidate.cells)):
            return f"No result of {name} was accepted."
        amounts = f"{per_accepted(ours)} against {per_accepted(theirs)}"
        if self._costs.cheaper is not None:
            return f"{name} is {'' if self._costs.cheaper else 'not '}cheaper per accepted result: {amounts}."
        if missing := dict.fromkeys(ours.missing + theirs.missing):
            lanes = [lane for lane, cost in ((name, ours), (self.baseline.lane.name, theirs)) if cost.missing]
            whose = "both lanes" if len(lanes) > 1 else lanes[0]
            return f"Whether {name} is cheaper is not known. Missing for {whose}: {listed(missing)}."
        return f"{name} looks cheaper ({amounts}) only because fewer of its results have been reviewed."

    def _readiness(self) -> Iterator[Finding]:
        lane, sides = self.candidate.lane, (self.candidate, self.baseline)
        detail = self._standing(self._first_try, " on first tries")
        yield "first_try", "Better or good enough on first tries", self._first_try.verdict in GOOD_ENOUGH, detail

        ours, theirs = ({r.run.case: r.cell.case.kind for r in side.cells if is_scored(r)} for side in sides)
        shared = ours.keys() & theirs.keys()
        detail = f"Both lanes answered {counted(len(shared), 'case')}; a default needs {CASES_FOR_DEFAULT}."
        yield "enough_cases", f"At least {CASES_FOR_DEFAULT} cases", len(shared) >= CASES_FOR_DEFAULT, detail

        covered = {ours[case] for case in shared}
        lacking = [kind for kind in CASE_KINDS if kind not in covered]
        detail = f"No case is of the kind {listed(lacking, joiner='or')}." if lacking else "All five kinds are there."
        yield "all_kinds", "Every kind of case", not lacking, detail

        blind = shared.intersection(
            *({r.run.case for r in side.cells if any(mark.blind for mark in r.final_marks)} for side in sides)
        )
        detail = (
            f"Blind review covers {counted(len(blind), 'case')} in both lanes; a default needs {CASES_FOR_DEFAULT}."
        )
        yield "reviewed_blind", "Reviewed blind", len(blind) >= CASES_FOR_DEFAULT, detail

        calls = [call for result in self.candidate.cells for call in result.run.attempts + result.run.errors]
        failed = sum(call.reply.failure is not None and call.reply.failure.layer == "provider" for call in calls)
        detail = f"The provider failed {failed:,} of {counted(len(calls), 'attempt')}, earlier runs included."
        label = f"Under {percent(PROVIDER_ERROR_LIMIT)} provider errors"
        yield "provider_errors", label, bool(calls) and failed / len(calls) < PROVIDER_ERROR_LIMIT, detail

        detail = lane.data_path or "Where its data goes is not stated (set data_path on the lane)."
        yield "data_path", "A stated data path", bool(lane.data_path), detail
        detail = lane.rollback or "When to switch back is not stated (set rollback on the lane)."
        yield "rollback", "A stated rollback condition", bool(lane.rollback), detail
