"""The four formats that agents speak: what a request asks for, and what its reply reports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from bakeoff.config.lane import Lane
from bakeoff.config.providers import PROVIDERS
from bakeoff.harnesses.api import anthropic, openai
from bakeoff.harnesses.api.completion import Completion, Ending, count, label
from bakeoff.harnesses.api.harness import laid_over
from bakeoff.store.records import Usage

Body = dict[str, Any]

# What costs nothing. Any other path could spend unrecorded money, or manage the account.
FREE = {
    "GET": re.compile(r"(/v1\w*)?/models(/[\w:@-][\w.:@-]*){0,2}"),
    "POST": re.compile(r"(/v1\w*)?/(messages/count_tokens|models/[\w.-]+:countTokens)"),
}

_GEMINI = re.compile(r"(?:/v1\w*)?/models/([\w.@-]+):(?:streamG|g)enerateContent")
_GEMINI_ENDINGS: dict[str, Ending] = {"MAX_TOKENS": "cut_off", "SAFETY": "refusal", "PROHIBITED_CONTENT": "refusal"}


def dig(value: Any, *names: str) -> Any:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def responses_usage(usage: Any) -> Usage | None:
    found = Usage(
        input_tokens=count(dig(usage, "input_tokens")),
        output_tokens=count(dig(usage, "output_tokens")),
        cache_read_tokens=count(dig(usage, "input_tokens_details", "cached_tokens")),
        cache_write_tokens=count(dig(usage, "input_tokens_details", "cache_write_tokens")),
        reasoning_tokens=count(dig(usage, "output_tokens_details", "reasoning_tokens")),
    )
    return found if found.input_tokens or found.output_tokens else None


def _read_responses(event: Body, completion: Completion) -> None:
    kind, response = str(event.get("type")), event.get("response") or event
    completion.error = response.get("error") or (event if kind == "error" else completion.error)
    completion.name_model(response.get("model"), "response.model")
    completion.response_id = label(response.get("id")) or completion.response_id
    completion.host = label(response.get("provider")) or completion.host
    completion.working |= kind.endswith(".delta") or kind.startswith("response.output_item")
    if isinstance(usage := response.get("usage"), dict):
        completion.usage, completion.billed_usd = responses_usage(usage), openai.billed_usd(usage)
    if response.get("status") == "incomplete":
        completion.ending = (
            "refusal" if dig(response, "incomplete_details", "reason") == "content_filter" else "cut_off"
        )
    elif kind == "response.completed" or response.get("status") == "completed":
        completion.ending = "done"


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
            completion.ending = _GEMINI_ENDINGS.get(reason, "done")


def _chat_effort(body: Body, lane: Lane) -> str | None:
    """`thinking.effort` is Moonshot's own field, which the providers with a preset do not read."""
    moonshots = None if lane.provider in PROVIDERS else label(dig(body, "thinking", "effort"))
    return openai.sent_effort(body) or moonshots


def _gemini_effort(body: Body, lane: Lane) -> str | None:
    level = label(dig(body, "generationConfig", "thinkingConfig", "thinkingLevel"))
    return level and level.lower()


@dataclass(frozen=True)
class Format:
    path: re.Pattern[str]
    read: Callable[[Body, Completion], None]
    effort: Callable[[Body, Lane], str | None]
    token_limit: str

    def model(self, path: str, body: Body) -> str | None:
        return label(unquote(found[1]) if (found := _GEMINI.fullmatch(path)) else body.get("model"))

    def with_settings(self, body: Body, lane: Lane) -> Body:
        """The lane's request settings, for which the CLIs have no options."""
        limit = self.token_limit
        if self is CHAT:
            preset = PROVIDERS.get(lane.provider or "")
            usual = preset.token_limit_field if preset else limit
            limit = "max_completion_tokens" if "max_completion_tokens" in body else usual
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


CHAT = Format(re.compile(r"(/v1)?/chat/completions"), openai.read, _chat_effort, "max_tokens")
GEMINI = Format(_GEMINI, _read_gemini, _gemini_effort, "maxOutputTokens")
FORMATS = (
    CHAT,
    GEMINI,
    Format(re.compile(r"(/v1)?/responses(/compact)?"), _read_responses, _chat_effort, "max_output_tokens"),
    Format(re.compile(r"(/v1)?/messages"), anthropic.read, lambda body, _: anthropic.sent_effort(body), "max_tokens"),
)
