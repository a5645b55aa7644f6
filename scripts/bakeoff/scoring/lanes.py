"""A comparison's results, scored once."""

from functools import cached_property

from bakeoff.grouping import grouped
from bakeoff.scoring.case_sizes import case_sizes
from bakeoff.scoring.cost import Ledger
from bakeoff.scoring.measures import Slicings, slicings_of
from bakeoff.scoring.outcomes import Contender, Outcome, outcome_of
from bakeoff.scoring.provenance import Provenance, trust_in, what_varies
from bakeoff.scoring.veil import Veil
from bakeoff.store.results import Results

_ROLES = ("current", "baseline", "candidate")  # a lane's name that says nothing of its model
_LEAST_PICKED = 3  # passes that were rejected among cases that somebody picked, before the checks are in doubt


class Scores:
    """All that the decision and the reports know of the cells. Each mapping is by lane."""

    def __init__(self, results: Results, *, with_text: bool = True) -> None:
        self.comparison = comparison = results.comparison
        self.preflight, self.finishing_usd = results.preflight, results.finishing_usd
        self.veil = Veil(comparison, with_text=with_text and comparison.report_text)
        cells = grouped(results.cells, lambda result: result.run.lane)
        self.provenances = {lane.name: Provenance(lane, cells.get(lane.name, [])) for lane in comparison.lanes}
        self.trust = trust_in(self.provenances.values())
        ledgers = {name: Ledger(one.lane, one.cells, comparison) for name, one in self.provenances.items()}
        self.outcomes: list[Outcome] = [outcome_of(one, ledgers[one.run.lane]) for one in results.cells]
        by_lane = grouped(self.outcomes, lambda outcome: outcome.lane)
        sizes = case_sizes(by_lane, comparison)
        self.lanes = {
            name: Contender(name, by_lane.get(name, []), (trust,), sizes=sizes) for name, trust in self.trust.items()
        }
        self.baseline = self.lanes[comparison.baseline]
        self.varies = {
            name: what_varies(provenance, self.provenances[comparison.baseline])
            for name, provenance in self.provenances.items()
            if name != comparison.baseline
        }

    @cached_property
    def slicings(self) -> Slicings:
        return slicings_of(self.comparison, self.veil)

    @cached_property
    def checks_leak(self) -> bool:
        """Whether people have rejected what the checks passed. Then the checks speak for no candidate."""
        for lane in self.lanes.values():
            marked = [one for one in lane.every if one.marks and one.passed and one.proxy == "checks"]
            rejected = [one for one in marked if one.is_overruled]
            is_many = len(rejected) >= max(_LEAST_PICKED, self.comparison.margin * len(marked))
            if lane is not self.baseline and (is_many or any(one.was_drawn for one in rejected)):
                return True
        return False

    def title(self, name: str) -> str:
        """What to call a lane or a policy in a sentence: a lane such as `current` goes by its model."""
        if name not in _ROLES or name not in self.trust:
            return name
        models = [lane.model.rpartition("/")[2] for lane in self.comparison.lanes]
        model = self.trust[name].lane.model.rpartition("/")[2]
        return model if models.count(model) == 1 and model not in self.lanes else name
