"""What is rolled out: which lanes get which part of the traffic, with their own prompts and settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Cascade, CaseRequest, Comparison, Policy
from bakeoff.config.options import Json
from bakeoff.config.wording import filled_wording
from bakeoff.harnesses.api.settings import Settings
from bakeoff.harnesses.api.wires import WIRES, laid_over
from bakeoff.scoring.outcomes import Outcome


@dataclass(frozen=True)
class Rollout:
    """A lane or a policy that takes a share of the baseline's work."""

    comparison: Comparison
    name: str
    policy: Policy | None
    share: float  # in percent
    outcomes: Sequence[Outcome] = ()  # that earned it

    @property
    def old(self) -> Lane:
        return self.comparison.lane(self.comparison.baseline)

    @cached_property
    def new(self) -> list[Lane]:
        names = self.policy.lanes if self.policy else [self.name]
        return [self.comparison.lane(name) for name in names if name != self.old.name]

    @property
    def lanes(self) -> list[Lane]:
        return [*self.new, self.old]

    @property
    def is_cascade(self) -> bool:
        return isinstance(self.policy, Cascade)

    @property
    def retries(self) -> bool:
        """Whether its figures count a second try, after a check that production runs."""
        return any(one.retried for outcome in self.outcomes for one in outcome.asked)

    @property
    def has_prompts(self) -> bool:
        return any(map(has_own_prompt, self.lanes))

    @cached_property
    def fills_prompts(self) -> bool:
        """Whether a lane's own prompt holds values of the row, which only the application knows."""
        return any(filled_wording(lane, case.filler) for case in self.comparison.cases for lane in self.lanes)


def has_own_prompt(lane: Lane) -> bool:
    return bool(lane.system or lane.wording or lane.messages or lane.skills or lane.adapted)


def own_fields(lane: Lane, wire: str) -> dict[str, Json]:
    """What the lane's settings add to a request on that wire. Null stands for a field that the lane removes."""
    plain = Lane(name=lane.name, model=lane.model, provider=lane.provider, base_url=lane.base_url, stream=lane.stream)
    without, own = (
        WIRES[wire].body(one, [Message("user", "?")], Settings.of(CaseRequest(), one)) for one in (plain, lane)
    )
    added = {name: value for name, value in own.items() if value != without.get(name)}
    return laid_over(added, dict(lane.extra_body)) | {name: None for name, v in lane.extra_body.items() if v is None}
