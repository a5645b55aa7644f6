"""Who is ranked. Decisions, medals, the judge's order and the scoreboard all go by this one rule."""

from collections.abc import Collection
from dataclasses import dataclass

from bakeoff.config.lane import Lane
from bakeoff.scoring.attribution import Provenance, served_alike
from bakeoff.scoring.tallies import grouped, is_scored
from bakeoff.store.results import Identity, Results


@dataclass(frozen=True)
class Trust:
    """What is known about whether a lane's answers came from the model that it names."""

    lane: Lane
    identity: Identity  # the worst over its answers
    mismatches: int  # results that another model gave
    served_like: tuple[str, ...]  # the lanes that ask for another model and got the same one
    simulated: bool

    @property
    def ranked(self) -> bool:
        return not (self.mismatches or self.served_like or self.simulated or self.lane.unranked)

    @property
    def confirmed(self) -> bool:
        return self.identity == "match" or (self.identity == "unverified" and self.lane.vouched)


def provenances_of(results: Results) -> dict[str, Provenance]:
    cells = grouped(results.cells, lambda result: result.run.lane)
    return {lane.name: Provenance(lane, cells.get(lane.name, [])) for lane in results.comparison.lanes}


def trust_in(provenances: Collection[Provenance]) -> dict[str, Trust]:
    """By lane."""
    pairs = [pair for one, other, _ in served_alike(provenances) for pair in ((one, other), (other, one))]
    found = {}
    for provenance in provenances:
        lane, cells = provenance.lane, provenance.cells
        mismatches = sum(result.receipt.identity == "mismatch" for result in cells)
        identities = {result.receipt.identity for result in cells if is_scored(result)}
        found[lane.name] = Trust(
            lane=lane,
            identity="mismatch" if mismatches else "match" if identities == {"match"} else "unverified",
            mismatches=mismatches,
            served_like=tuple(other for one, other in pairs if one == lane.name),
            simulated=lane.simulated or any(result.run.evidence == "simulated" for result in cells),
        )
    return found


def unranked_lanes(results: Results) -> dict[str, Trust]:
    """The lanes that get no place anywhere."""
    return {name: trust for name, trust in trust_in(provenances_of(results).values()).items() if not trust.ranked}
