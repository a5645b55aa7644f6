"""The four formats that agents speak: what a request asks for, and what its reply reports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

from bakeoff.config.lane import Lane
from bakeoff.config.providers import preset_of, token_limit_field
from bakeoff.harnesses.api import openai
from bakeoff.harnesses.api.completion import Body, Completion, count, dig, label
from bakeoff.harnesses.api.wires import WIRES, laid_over
from bakeoff.store.records import Usage

# What costs nothing. Any other path could spend unrecorded money, or manage the account.
FREE = {
    "GET": re.compile(r"(/v1\w*)?/models(/[\w:@-][\w.:@-]*){0,2}"),
    "POST": re.compile(r"(/v1\w*)?/(messages/count_tokens|models/[\w.-]+:countTokens)"),
}

_GEMINI = re.compile(r"(?:/v1\w*)?/models/([\w.@-]+):(?:streamG|g)enerateContent")


def _read_gemini(event: Body, completion: Completion) -> None:
    completion.error = event.get("error") or completion.error
    completion.name_model(event.get("modelVersion"), "modelVersion")
    completion.response_id = label(event.get("responseId")) or completion.response_id
    usage = event.get("usageMetadata") or {}
    if prompt := count(usage.get("promptTokenCount")):
        thoughts = count(usage.get("thoughtsTokenCount"))
        completion.usage = Usage(
            input_tokens=prompt + count(usage.get("toolUsePromptTokenCount")),
            output_tokens=count(usage.get("candidatesTokenCount")) + thoughts,
            cache_read_tokens=count(usage.get("cachedContentTokenCount")),
            reasoning_tokens=thoughts,
        )
    if dig(event, "promptFeedback", "blockReason"):
        completion.ending = "refusal"
    for candidate in (event.get("candidates") or [])[:1]:
        completion.working = True
        if reason := candidate.get("finishReason"):
            completion.finish(reason)


def _gemini_effort(body: Body, lane: Lane) -> str | None:
    level = label(dig(body, "generationConfig", "thinkingConfig", "thinkingLevel"))
    return level and level.lower()


@dataclass(frozen=True)
class Format:
    """A wire format as the relay sees it: the paths that it is sent to, and how its settings and replies are read."""

    path: re.Pattern[str]
    read: Callable[[Body, Completion], None]
    effort: Callable[[Body, Lane], str | None]
    token_limit: str

    @classmethod
    def of_wire(cls, name: str, endpoints: str = "") -> "Format":
        wire = WIRES[name]

        def effort(body: Body, lane: Lane) -> str | None:
            """`thinking.effort` is Moonshot's own field, which the other providers with a preset do not read."""
            preset = preset_of(lane)
            reads_it = name != "anthropic" and (preset is None or preset.reads_thinking_effort)
            return wire.sent_effort(body) or (label(dig(body, "thinking", "effort")) if reads_it else None)

        return cls(re.compile(f"(/v1)?{wire.path}{endpoints}"), wire.read, effort, wire.token_limit_field)

    def model(self, path: str, body: Body) -> str | None:
        return label(unquote(found[1]) if (found := _GEMINI.fullmatch(path)) else body.get("model"))

    def with_settings(self, body: Body, lane: Lane) -> Body:
        """The lane's request settings, for which the CLIs have no options."""
        limit = self.token_limit
        if self is CHAT:
            limit = "max_completion_tokens" if "max_completion_tokens" in body else token_limit_field(lane)
        wanted: Body = {
            name: value
            for name, value in {"temperature": lane.temperature, limit: lane.max_tokens}.items()
            if value is not None
        }
        if wanted and self is GEMINI:
            wanted = {"generationConfig": wanted}
        elif self is CHAT and limit in wanted:
            wanted = {"max_tokens": None} | wanted
        for changes in (wanted, openai.pin(lane), dict(lane.extra_body)):
            body = laid_over(body, changes) if changes else body
        return body


CHAT = Format.of_wire("openai")
GEMINI = Format(_GEMINI, _read_gemini, _gemini_effort, "maxOutputTokens")
FORMATS = (CHAT, GEMINI, Format.of_wire("responses", "(/compact)?"), Format.of_wire("anthropic"))
