"""Where a lane's answers came from: whether it is ranked, and what differs between it and another lane."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import combinations
from typing import Literal

from bakeoff.config.lane import Lane
from bakeoff.store.corrections import CORRECTIONS, Correction, ways_made
from bakeoff.store.records import Attempt
from bakeoff.store.results import CellResult, Identity, Receipt
from bakeoff.words import counted, listed

ComparisonKind = Literal["model-only", "operational-lane", "twin", "variance", "confounded"]
Axis = Literal["time", "prompt", "system", "model", "run", "variant"]
Part = Literal["model", "route", "request", "machine"]

MODEL = frozenset({"model", "revision", "file"})
VARIANT = frozenset(
    {"system", "wording", "skills", "env", "effort", "temperature", "max_tokens", "response_format", "extra_body"}
) | {"context", "messages", "adapted"}
PROMPT = frozenset({"system", "wording", "messages", "adapted"})
MACHINE = "machine"  # any other setting is part of the route
AGE_GAP = timedelta(weeks=2)


def is_scored(result: CellResult) -> bool:
    """Whether it is the lane's own work, and no error."""
    return result.run.status != "error"


@dataclass(frozen=True)
class Provenance:
    """Where, when and by what a lane's answers were made."""

    lane: Lane
    cells: Sequence[CellResult]

    @cached_property
    def _attempts(self) -> list[Attempt]:
        """An answer that was filed by hand bears the time and machine of its filing, which say nothing."""
        scored = filter(is_scored, self.cells)
        return [attempt for result in scored for attempt in result.run.attempts if attempt.evidence != "manual"]

    @cached_property
    def ways(self) -> set[tuple[Correction, bool]]:
        """Each correction that affects its answers, with whether they were made after it. Both can be so."""
        made = ((attempt, result.cell) for result in filter(is_scored, self.cells) for attempt in result.run.attempts)
        return {way for attempt, cell in made if attempt.evidence != "manual" for way in ways_made(attempt, cell)}

    @cached_property
    def machines(self) -> set[str]:
        return {attempt.system.name for attempt in self._attempts}

    @cached_property
    def systems(self) -> set[str]:
        """The nodes of a cluster are one system."""
        return {attempt.system.cluster or attempt.system.name for attempt in self._attempts}

    @cached_property
    def times(self) -> dict[str, datetime]:
        """By case, its oldest answer."""
        newest_first = sorted(self._attempts, key=lambda attempt: attempt.started_at, reverse=True)
        return {attempt.case: datetime.fromisoformat(attempt.started_at) for attempt in newest_first}

    @cached_property
    def receipts(self) -> list[Receipt]:
        return [receipt for result in self.cells for receipt in result.receipt.attempts]

    @cached_property
    def harness_versions(self) -> tuple[str, ...]:
        versions = {receipt.harness_version for receipt in self.receipts}
        return tuple(sorted(filter(None, versions))) or tuple(filter(None, [self.lane.harness_version]))

    @cached_property
    def served_by(self) -> tuple[str, tuple[str, ...]] | None:
        """The weights' digest, where there is one, and the names that most of its receipts report."""
        seen = Counter(
            (receipt.facts.get("weights_sha256", ""), receipt.reported_models)
            for result in self.cells
            for receipt in result.receipt.attempts
            if receipt.reported_models and result.run.evidence != "manual"
        )
        return seen.most_common(1)[0][0] if seen else None


def _ask_for_different_models(one: Lane, other: Lane) -> bool:
    if (one.provider, one.base_url) != (other.provider, other.base_url):
        # One model has several names on several routes: a gateway puts the lab in front.
        return one.model.rpartition("/")[2].lower() != other.model.rpartition("/")[2].lower()
    return any(one.settings.get(name) != other.settings.get(name) for name in MODEL)


def _served_alike(provenances: Collection[Provenance]) -> Iterator[tuple[str, str]]:
    """Each two lanes that ask for different models and get the same one."""
    for one, other in combinations(provenances, 2):
        if one.served_by and other.served_by and _ask_for_different_models(one.lane, other.lane):
            (weights, names), (other_weights, other_names) = one.served_by, other.served_by
            if weights == other_weights and (weights or names == other_names):
                yield from ((one.lane.name, other.lane.name), (other.lane.name, one.lane.name))


@dataclass(frozen=True)
class Trust:
    """What is known about whether a lane's answers came from the model that it names."""

    lane: Lane
    identity: Identity  # the worst over its answers
    mismatches: int  # results that another model gave
    others: tuple[str, ...]  # the names of those models
    served_like: tuple[str, ...]  # the lanes that ask for another model and got the same one
    simulated: bool

    @property
    def unranked_reasons(self) -> tuple[str, ...]:
        """Decisions, medals, the judge's order and the scoreboard all go by these."""
        instead = f"{listed(self.others) or 'another model'} answered in place of {self.lane.model}"
        reasons = {
            f"{instead} ({counted(self.mismatches, 'result')})": self.mismatches,
            f"the same model served {listed(self.served_like)}": self.served_like,
            "its answers are simulated": self.simulated,
            (self.lane.unranked or "").rstrip("."): self.lane.unranked,
        }
        return tuple(reason for reason, applies in reasons.items() if applies)

    @property
    def ranked(self) -> bool:
        return not self.unranked_reasons

    @property
    def confirmed(self) -> bool:
        return self.identity == "match" or (self.identity == "unverified" and self.lane.vouched)


def trust_in(provenances: Collection[Provenance]) -> dict[str, Trust]:
    """By lane."""
    pairs, found = list(_served_alike(provenances)), {}
    for provenance in provenances:
        lane, cells = provenance.lane, provenance.cells
        mismatches = sum(result.receipt.identity == "mismatch" for result in cells)
        identities = {result.receipt.identity for result in cells if is_scored(result)}
        wrong = (receipt for receipt in provenance.receipts if receipt.identity == "mismatch")
        others = {model for one in wrong for model in (*one.reported_models, one.inner_model) if model}
        found[lane.name] = Trust(
            lane=lane,
            identity="mismatch" if mismatches else "match" if identities == {"match"} else "unverified",
            mismatches=mismatches,
            others=tuple(sorted(others - {lane.model})),
            served_like=tuple(other for one, other in pairs if one == lane.name),
            simulated=lane.simulated or any(result.run.evidence == "simulated" for result in cells),
        )
    return found


def age_gap(candidate: Provenance, baseline: Provenance) -> tuple[datetime, datetime] | None:
    """The times of the two answers to one case that lie furthest apart, if that is weeks."""
    return weeks_apart(
        [(time, baseline.times[case]) for case, time in candidate.times.items() if case in baseline.times]
    )


def weeks_apart(pairs: Sequence[tuple[datetime, datetime]]) -> tuple[datetime, datetime] | None:
    widest = max(pairs, key=lambda pair: abs(pair[0] - pair[1]), default=None)
    return widest if widest and abs(widest[0] - widest[1]) >= AGE_GAP else None


def on_other_systems(candidate: Provenance, baseline: Provenance) -> bool:
    return bool(candidate.systems and baseline.systems) and candidate.systems.isdisjoint(baseline.systems)


def what_varies(candidate: Provenance, baseline: Provenance) -> tuple[str, ...]:
    one, other = candidate.lane, baseline.lane
    names = [name for name in other.settings | one.settings if one.settings.get(name) != other.settings.get(name)]
    versions = candidate.harness_versions, baseline.harness_versions
    if one.harness == other.harness and one.third_party and all(versions) and versions[0] != versions[1]:
        names.append("harness_version")
    # The machine that only sends a request cannot change the answer. One that runs the model or its tools can.
    if on_other_systems(candidate, baseline) and all(lane.has_workspace or lane.runs_model for lane in (one, other)):
        names.append(MACHINE)
    ways = candidate.ways | baseline.ways
    names += [found.name for found in CORRECTIONS if {(found, True), (found, False)} <= ways]
    return tuple(name for name in dict.fromkeys(names) if name != "simulated")


def mixed_corrections(varies: Collection[str]) -> list[Correction]:
    """Those that some of the answers were made before, and some after."""
    return [correction for correction in CORRECTIONS if correction.name in varies]


def settings_by_part(varies: Collection[str]) -> Mapping[Part, list[str]]:
    """The settings that differ, by the part of a lane that they belong to."""
    parts: dict[Part, list[str]] = {
        "model": [name for name in varies if name in MODEL],
        "route": [name for name in varies if name not in MODEL | VARIANT | {MACHINE}],
        "request": [name for name in varies if name in VARIANT],
        "machine": [name for name in varies if name == MACHINE],
    }
    return {part: names for part, names in parts.items() if names}


def comparison_kind(varies: Collection[str], whole_lanes: bool) -> ComparisonKind:
    """The machine is no part of a lane, so `whole_lanes` does not excuse it."""
    if mixed_corrections(varies):
        return "confounded"
    parts = settings_by_part(varies)
    if "adapted" in varies and len(parts) > 1 and "machine" not in parts and PROMPT.issuperset(parts["request"]):
        return "operational-lane"  # the prompt was fitted to the model, and would go into production with it
    match list(parts):
        case []:
            return "variance"
        case ["model"]:
            return "model-only"
        case ["request"]:
            return "twin"
        case ["route"] | ["model", "route"]:
            return "operational-lane"
    return "operational-lane" if whole_lanes and MACHINE not in varies else "confounded"


def axes(candidate: Provenance, baseline: Provenance, varies: Collection[str]) -> tuple[Axis, ...]:
    """A route is part of the system that a model runs in."""
    groups = settings_by_part(varies)
    differing: dict[Axis, bool] = {
        "time": age_gap(candidate, baseline) is not None,
        "system": "route" in groups or on_other_systems(candidate, baseline),
        "model": "model" in groups,
        "run": not groups,
        "variant": "request" in groups,
    }
    return tuple(axis for axis, differs in differing.items() if differs)
