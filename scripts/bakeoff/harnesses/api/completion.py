"""What a provider's reply says, whichever format it came in, and whether whole or as a stream."""

import json
import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from bakeoff.config.conversation import ToolCall, calls_as_json
from bakeoff.config.json_text import whole_characters
from bakeoff.config.model_names import likeness
from bakeoff.store.blame import ERROR_ENDINGS
from bakeoff.store.misplaced import mended_arguments
from bakeoff.store.records import EARLIER_MODEL, UNKNOWN_ENDING, Usage

Body = dict[str, Any]
Ending = Literal["done", "cut_off", "refusal", "context_overflow", "bad_call"]

_FINISH_REASONS: dict[Ending | Literal["error"], str] = {
    "done": "stop end_turn stop_sequence tool_calls tool_call tool_use function_call eos eos_token end complete "
    "completed finished normal",
    "cut_off": "length max_tokens max_output_tokens max_completion_tokens token_limit pause_turn",
    "refusal": "content_filter content_filtered refusal safety image_safety prohibited_content blocklist spii "
    "recitation sensitive guardrail_intervened error_toxic",
    "context_overflow": "model_context_window_exceeded model_length error_limit",
    "bad_call": "malformed_function_call unexpected_tool_call too_many_tool_calls malformed_tool_use "
    "schema_enforcement_failed",
    "error": ERROR_ENDINGS,
}
_MEANINGS = {reason: meaning for meaning, reasons in _FINISH_REASONS.items() for reason in reasons.split()}
_ONLY_THINKING = re.compile(r"\s*(<think>(?:(?!</think>).)*+</think>\s*)?", re.DOTALL)


@dataclass
class PartialCall:
    """A tool call while its pieces arrive. `index` is its place as the provider numbers it."""

    index: Hashable = None
    id: str = ""
    name: str = ""
    pieces: list[str] = field(default_factory=list)  # of its arguments
    extra: Body = field(default_factory=dict)  # what the provider wants back with it

    def add_arguments(self, arguments: Any) -> None:
        """Some servers send an object where the format has JSON text."""
        if arguments:
            self.pieces.append(arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))

    @property
    def whole(self) -> ToolCall:
        return ToolCall(*map(whole_characters, (self.id, self.name, mended_arguments("".join(self.pieces)))))


@dataclass
class Block:
    """A part of a reply in the provider's own form, such as signed reasoning, while its pieces arrive."""

    fields: Body = field(default_factory=dict)
    pieces: dict[str, list[str]] = field(default_factory=dict)  # by the field that they continue

    def extend(self, name: str, text: Any) -> None:
        if text and isinstance(text, str):
            self.pieces.setdefault(name, [self.fields.get(name) or ""]).append(text)

    @property
    def whole(self) -> Body:
        return self.fields | {name: "".join(pieces) for name, pieces in self.pieces.items()}


@dataclass
class Completion:
    """One reply of a model, as far as it has been read."""

    pieces: list[str] = field(default_factory=list)  # of its text
    calls: list[PartialCall] = field(default_factory=list)
    blocks: dict[Hashable, Block] = field(default_factory=dict)
    working: bool = False  # some text or thinking has come
    ending: Ending | None = None
    error: Any = None  # an error that came inside a reply with status 200
    model: str | None = None
    model_source: str | None = None
    host: str | None = None
    response_id: str | None = None
    usage: Usage | None = None
    raw_usage: Body = field(default_factory=dict)
    cites_web: bool = False
    billed_usd: float | None = None
    details: dict[str, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return whole_characters("".join(self.pieces))

    @property
    def answer(self) -> str:
        """The text or, where the model called tools and said nothing, those calls as JSON after any thinking."""
        text = self.text
        if self.calls and _ONLY_THINKING.fullmatch(text):
            return f"{text.strip()}\n{calls_as_json(call.whole for call in self.calls)}".lstrip()
        return text

    def add_text(self, text: Any) -> None:
        if text and isinstance(text, str):
            self.pieces.append(text)
            self.working = True

    def start_call(self, index: Hashable, call_id: Any = None, name: Any = None) -> PartialCall:
        self.calls.append(PartialCall(index, str(call_id or ""), str(name or "")))
        self.working = True
        return self.calls[-1]

    def call_at(self, index: Hashable) -> PartialCall | None:
        """The latest call that has this place."""
        return next((call for call in reversed(self.calls) if call.index == index), None)

    def name_model(self, model: Any, source: str) -> None:
        if name := label(model):
            if self.model and name != self.model and likeness(self.model, name) == "other":
                self.details.setdefault(EARLIER_MODEL, self.model)
            self.model, self.model_source = name, source

    def note(self, name: str, value: Any) -> None:
        """Keeps a fact for the receipt."""
        if text := label(value):
            self.details[name] = text

    def finish(self, reason: Any, native: Any = None) -> None:
        """Takes in a finish reason of any provider. One that is not known counts as done, and goes on the receipt.

        `native` is the host's own reason behind a gateway's, which says more where it is not a plain stop.
        """
        meaning = _meaning(reason)
        if (own := _meaning(native)) and own != "done":
            meaning, reason = own, native
        if meaning == "error":
            self.error = self.error or f"finish_reason: {reason}"
        elif self.ending in (None, "done"):
            self.ending = meaning or "done"
        if meaning is None:
            self.note(UNKNOWN_ENDING, str(reason))


def _meaning(reason: Any) -> Ending | Literal["error"] | None:
    """Gemini's chat endpoint writes "function_call_filter: MALFORMED_FUNCTION_CALL"."""
    word = re.sub(r"[ -]", "_", str(reason).rpartition(":")[2].strip().lower())
    return _MEANINGS.get(word.removeprefix("finish_reason_"))


def dig(value: Any, *names: str) -> Any:
    """The value under these keys in turn, or None."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def label(value: Any) -> str | None:
    return whole_characters(value[:200]) if isinstance(value, str) and value.strip() else None


def amount(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value < 1e15 and math.isfinite(value) else None


def count(value: Any) -> int:
    return int(amount(value) or 0)
