"""What a provider's reply says, whichever format it came in, and whether whole or as a stream."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, Literal

from bakeoff.config.json_text import whole_characters
from bakeoff.store.records import Usage

Ending = Literal["done", "cut_off", "refusal", "context_overflow"]


@dataclass
class Completion:
    pieces: list[str] = field(default_factory=list)
    tool_calls: dict[int, dict[str, str]] = field(default_factory=dict)
    working: bool = False  # some text or thinking has come
    ending: Ending | None = None
    error: Any = None  # an error that came inside a reply with status 200
    model: str | None = None
    model_source: str | None = None
    host: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    raw_usage: dict[str, Any] = field(default_factory=dict)
    billed_usd: float | None = None
    details: dict[str, str] = field(default_factory=dict)

    @property
    def answer(self) -> str:
        """The text or, where the model only called tools, those calls as JSON."""
        text = "".join(self.pieces)
        if not text and self.tool_calls:
            text = json.dumps([_call(call) for call in self.tool_calls.values()], ensure_ascii=False)
        return whole_characters(text)

    def add_text(self, text: Any) -> None:
        if text and isinstance(text, str):
            self.pieces.append(text)
            self.working = True

    def add_tool_call(self, index: int, name: Any, arguments: Any) -> None:
        call = self.tool_calls.setdefault(index, {"name": "", "arguments": ""})
        call["name"] += name or ""
        call["arguments"] += arguments or ""
        self.working = True

    def name_model(self, model: Any, source: str) -> None:
        if name := label(model):
            self.model, self.model_source = name, source


def _call(call: dict[str, str]) -> dict[str, Any]:
    try:
        return {"name": call["name"], "arguments": json.loads(call["arguments"] or "{}")}
    except ValueError:
        return call


def label(value: Any) -> str | None:
    return whole_characters(value[:200]) if isinstance(value, str) and value.strip() else None


def amount(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value < 1e15 and math.isfinite(value) else None


def count(value: Any) -> int:
    return int(amount(value) or 0)
