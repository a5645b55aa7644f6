"""The wire formats that a lane can speak: from a case to the body of a request, and from a reply to a message."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from bakeoff.config.conversation import Message
from bakeoff.config.json_text import whole_characters
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, CaseRequest
from bakeoff.config.options import Json
from bakeoff.config.providers import takes_schemas
from bakeoff.harnesses.api import anthropic, openai, responses
from bakeoff.harnesses.api.completion import Body, Completion
from bakeoff.harnesses.api.content import messages_for
from bakeoff.harnesses.api.history import is_own_history, numbered_id, sendable, sent_names
from bakeoff.harnesses.api.settings import Settings
from bakeoff.harnesses.base import Retry

# How Groq, Ollama and llama.cpp say that they could not parse or validate what the model wrote.
_BAD_CALL = re.compile(r"tool_use_failed|output_parse_failed|(error parsing|failed to parse) tool call", re.IGNORECASE)
_BAD_JSON = re.compile(r"json_validate_failed")


@dataclass(frozen=True)
class Wire:
    """One format of requests and replies. The API harness writes and reads it, and the relay reads it."""

    path: str  # below the base_url
    token_limit_field: str
    headers: Callable[[Lane, str | None], dict[str, str]]
    body: Callable[[Lane, Sequence[Message], Settings], Body]
    unsent: Callable[[Lane, Settings], list[str]]  # the settings that it has no field for
    sent_effort: Callable[[Body], str | None]
    read: Callable[[Body, Completion], None]  # takes in a whole reply, or one event of a stream
    provider_data: Callable[[Completion, bool], Json]  # what must go back; it is told whether tools are in play


WIRES = {
    name: Wire(m.PATH, m.TOKEN_LIMIT_FIELD, m.headers, m.body, m.unsent, m.sent_effort, m.read, m.provider_data)
    for name, m in {"openai": openai, "anthropic": anthropic, "responses": responses}.items()
}


def laid_over(body: Body, extra: Body) -> Body:
    """The lane's `extra_body` wins, and a null in it removes a field."""
    merged = body | {
        name: body[name] | value if isinstance(value, dict) and isinstance(body.get(name), dict) else value
        for name, value in extra.items()
    }
    return {name: value for name, value in merged.items() if value is not None}


def _request(case: Case, lane: Lane, history: Sequence[Message], names: dict[str, str]) -> CaseRequest:
    request, choice = case.request, case.request.tool_choice
    if case.answer_schema and takes_schemas(lane):
        schema = {"name": "verdict", "strict": True, "schema": case.answer_schema}
        request = replace(request, response_format={"type": "json_schema", "json_schema": schema})
    if choice not in (None, "auto", "none") and any(message.tool_calls for message in history):
        choice = "auto"  # a model that had to call a tool in every turn could never finish
    elif isinstance(choice, dict):
        choice = {"type": "function", "function": {"name": names.get(choice["function"]["name"])}}
    return replace(request, tools=tuple(replace(t, name=names[t.name]) for t in request.tools), tool_choice=choice)


def request_body(case: Case, lane: Lane, retry: Retry | None = None, history: Sequence[Message] = ()) -> Body:
    """What the lane is sent for a case, after a first try or after the turns of this attempt so far."""
    names = sent_names(case.request.tools)
    given = case.messages_for(lane)
    foreign = 0 if is_own_history(given, lane) else len(given)
    messages = sendable(messages_for(case, lane, retry, history), foreign, names)
    settings = Settings.of(_request(case, lane, history, names), lane)
    return laid_over(WIRES[lane.wire].body(lane, messages, settings), dict(lane.extra_body))


def restore_names(completion: Completion, case: Case) -> None:
    """Gives each call the name that its tool has in the case, where another was sent."""
    names = {sent: name for name, sent in sent_names(case.request.tools).items()}
    for call in completion.calls:
        call.name = names.get(call.name, call.name)


def added_messages(completion: Completion, case: Case, lane: Lane, history: Sequence[Message]) -> tuple[Message, ...]:
    """The assistant's message, unless it is plain text and the first of its attempt."""
    data = WIRES[lane.wire].provider_data(completion, bool(completion.calls or case.request.tools))
    if not (completion.calls or data or history):
        return ()
    earlier = sum(len(message.tool_calls) for message in (*case.messages, *history))
    calls = tuple(
        replace(call, id=call.id or numbered_id(n))
        for n, call in enumerate((partial.whole for partial in completion.calls), earlier + 1)
    )
    # Half a character, which JSON can escape, could be neither stored nor sent.
    kept = msgspec.json.decode(whole_characters(json.dumps({lane.wire: data}, ensure_ascii=False))) if data else None
    return (Message("assistant", completion.text, tool_calls=calls, provider_data=kept),)


def refuses_models_output(error: str, sent: Body) -> bool:
    """Whether a provider's error says that the model wrote a call, or JSON, that does not fit what it was offered."""
    asks_for_json = sent.get("response_format") or sent.get("text")
    return bool((sent.get("tools") and _BAD_CALL.search(error)) or (asks_for_json and _BAD_JSON.search(error)))
