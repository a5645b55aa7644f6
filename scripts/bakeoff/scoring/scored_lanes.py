"""A comparison's lanes and policies as contenders, and the assessment of each candidate."""

from dataclasses import replace
from functools import cached_property

from bakeoff.config.model import Policy, Route
from bakeoff.scoring.attribution import comparison_kind, what_varies
from bakeoff.scoring.cost import Ledger
from bakeoff.scoring.decision import Assessment, decide
from bakeoff.scoring.outcomes import Contender, lane_contender
from bakeoff.scoring.policies import policy_contender
from bakeoff.scoring.policy_search import find_policies, is_held_out
from bakeoff.scoring.ranking import provenances_of, trust_in
from bakeoff.scoring.recommendation import Candidate, Choice
from bakeoff.store.results import Results


class ScoredLanes:
    """What scoring works out of a comparison's results. Each mapping is by lane."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.comparison = comparison = results.comparison
        self.provenances = provenances_of(results)
        self.trust = trust_in(self.provenances.values())
        self.ledgers = {
            name: Ledger(provenance.lane, provenance.cells, comparison.hourly_rate_usd)
            for name, provenance in self.provenances.items()
        }
        self.contenders = {name: self._contender(name) for name in self.provenances}
        self.varies = {
            name: what_varies(provenance, self.provenances[comparison.baseline])
            for name, provenance in self.provenances.items()
            if name != comparison.baseline
        }
        baseline = self.contenders[comparison.baseline]
        self.assessments = {
            name: decide(self.contenders[name], baseline, comparison, confounded=self.is_confounded(name))
            for name in self.varies
        }

    @cached_property
    def choice(self) -> Choice:
        """Among the lanes, the config's policies and those that a search finds."""
        comparison = self.comparison
        usable = {name: lane for name, lane in self.contenders.items() if self._may_serve(name)}
        found = find_policies(usable, comparison) if comparison.mode == "bakeoff" else []
        written = [replace(policy, name="", held_out=True) for policy in comparison.policies]
        return Choice(
            [
                *map(Candidate, self.assessments.values()),
                *(self._candidate(policy, found=False) for policy in comparison.policies),
                *(self._candidate(policy, found=True) for policy in found if replace(policy, name="") not in written),
            ]
        )

    def contender(self, name: str) -> Contender:
        """A lane or a policy."""
        if name in self.contenders:
            return self.contenders[name]
        return next(one.on_all.pairing.candidate for one in self.choice.candidates if one.name == name)

    def _may_serve(self, name: str) -> bool:
        is_baseline = name == self.comparison.baseline
        return is_baseline or not {"ranked", "attributable", "identity"} & set(self.assessments[name].obstacles)

    def _candidate(self, policy: Policy, *, found: bool) -> Candidate:
        comparison, confounded = self.comparison, any(map(self.is_confounded, policy.lanes))
        ours, theirs = policy_contender(policy, self.contenders), self.contenders[comparison.baseline]
        on_all, on_held_out = decide(ours, theirs, comparison, confounded=confounded), None
        if policy.held_out:
            ours, theirs = ours.where(is_held_out), theirs.where(is_held_out)
            on_held_out = decide(ours, theirs, comparison, confounded=confounded, part_of=on_all)
            on_held_out = replace(on_held_out, tests_moved_rows=isinstance(policy, Route))
        return Candidate(on_all, on_held_out, policy, found)

    def is_confounded(self, name: str) -> bool:
        """Whether a lane differs from the baseline in too much, or was served by the same model."""
        kind = comparison_kind(self.varies.get(name, ()), self.comparison.whole_lanes)
        return kind == "confounded" or self.comparison.baseline in self.trust[name].served_like

    def assessment_with_every_retry(self, name: str) -> Assessment:
        """As if production could run all the checks."""
        candidate, baseline = (self._contender(lane, every_retry=True) for lane in (name, self.comparison.baseline))
        return decide(candidate, baseline, self.comparison, confounded=self.is_confounded(name))

    def _contender(self, name: str, *, every_retry: bool = False) -> Contender:
        cells = self.provenances[name].cells
        return lane_contender(self.ledgers[name], cells, self.trust[name], every_retry=every_retry)
