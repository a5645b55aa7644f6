"""How Anthropic's models are made to think, which differs by their generation."""

from collections.abc import Mapping
from dataclasses import dataclass

from bakeoff.config.labs import lab_of
from bakeoff.config.model_names import parse_name
from bakeoff.config.options import Json

BUDGETS = {"minimal": 1024, "low": 2000, "medium": 8000, "high": 16_000}  # of thinking tokens, by effort


@dataclass(frozen=True)
class Claude:
    """A model of Anthropic's. One whose name gives no version is taken to be like the first that think adaptively."""

    family: str
    version: tuple[int, ...]

    @classmethod
    def named(cls, model: str) -> "Claude | None":
        """None for another lab's model, which may speak Anthropic's wire format and has its own rules."""
        name = parse_name(model)
        if lab_of(name.text) not in (None, "anthropic"):
            return None
        family = name.words[name.words.index("claude") + 1 :] if "claude" in name.words else ()
        return cls(family[0], name.version[:2]) if family and name.version else cls("", (4, 6))

    @property
    def takes_budget(self) -> bool:
        """Whether it thinks within a number of tokens, and not as much as its effort calls for."""
        return self.version < (4, 6)

    @property
    def takes_effort(self) -> bool:
        return not self.takes_budget or (self.family, self.version) == ("opus", (4, 5))

    @property
    def thinks_by_default(self) -> bool:
        return self.version >= (5,)

    @property
    def takes_later_system(self) -> bool:
        """Whether a system message may stand among the turns."""
        return self.version >= (4, 8)

    def thinking(self, effort: str, max_tokens: int | None, others: Mapping[str, Json]) -> dict[str, Json] | None:
        """The `thinking` that an effort stands for. None where the other settings have their own, or rule it out."""
        if "thinking" in others or self.version < (3, 7):
            return None
        if effort == "none":
            return {"type": "between_tools" if (self.family, self.version) == ("sonnet", (5, 5)) else "disabled"}
        if self.thinks_by_default or sets_sampling(others):
            return None
        if not self.takes_budget:
            return {"type": "adaptive"}
        budget = BUDGETS.get(effort, 0)
        budget = min(budget, max_tokens // 2) if max_tokens else budget
        return {"type": "enabled", "budget_tokens": budget} if budget >= BUDGETS["minimal"] else None


def sets_sampling(settings: Mapping[str, Json]) -> bool:
    """Whether they sample in a way that no thinking model takes."""
    top_p = settings.get("top_p")
    narrowed = settings.get("top_k") is not None or (isinstance(top_p, int | float) and top_p < 0.95)
    return narrowed or settings.get("temperature") not in (None, 1)
