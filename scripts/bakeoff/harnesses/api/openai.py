"""OpenAI's chat format, which most providers and servers speak."""

import json
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from bakeoff.config.chat_form import chat_content, chat_message
from bakeoff.config.conversation import Attachment, Message, Tool
from bakeoff.config.labs import lab_of
from bakeoff.config.lane import Lane
from bakeoff.config.model_names import parse_name
from bakeoff.config.options import Json
from bakeoff.config.providers import Provider, preset_of, takes_schemas, token_limit_field
from bakeoff.harnesses.api.completion import Block, Body, Completion, PartialCall, amount, count, dig, label
from bakeoff.harnesses.api.history import NO_ANSWER
from bakeoff.harnesses.api.settings import Settings, parameters_of, present
from bakeoff.store.misplaced import REASONING, answer_in_reasoning
from bakeoff.store.records import Usage

PATH = "/chat/completions"
TOKEN_LIMIT_FIELD = "max_tokens"

_CACHED = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")  # DeepSeek, Mistral, Moonshot
_TICKS_PER_USD = 1e10
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # Google's mark for a foreign call
_MISTRALS = ("mistral", "mixtral", "ministral", "magistral", "devstral", "codestral", "pixtral")


def headers(lane: Lane, key: str | None) -> dict[str, str]:
    signed = {"authorization": f"Bearer {key}"} if key else {}
    return signed | ({"x-openrouter-metadata": "enabled"} if lane.provider == "openrouter" else {})


def pin(lane: Lane) -> Body:
    """Without `require_parameters`, a host at OpenRouter silently drops what it lacks."""
    wanted = {"only": lane.host, "quantizations": lane.quantization}
    chosen = {name: [value] for name, value in wanted.items() if value}
    return {"provider": chosen | {"allow_fallbacks": False, "require_parameters": True}} if chosen else {}


def body(lane: Lane, messages: Sequence[Message], settings: Settings) -> Body:
    at_openrouter, extras = lane.provider == "openrouter", known_extras(lane)
    if schema := schema_in_words(lane, settings):
        messages = _with_schema(messages, schema)
    fields = {
        "model": lane.model,
        "messages": [_message(message, lane, extras, bool(settings.tools)) for message in _turns(messages, lane)],
        "tools": [_tool(tool, extras) for tool in settings.tools] or None,
        "tool_choice": settings.tool_choice,
        "parallel_tool_calls": settings.parallel_tool_calls,
        "temperature": settings.temperature,
        settings.limit_as_asked or token_limit_field(lane): settings.max_tokens,
        "stop": settings.stop,
        "response_format": {"type": "json_object"} if schema else _format(settings),
        "reasoning": {"effort": settings.effort} if settings.effort and at_openrouter else None,
        "reasoning_effort": None if at_openrouter else settings.effort,
        **settings.without(frozenset({"cache_control"}) - extras),
        "stream": lane.stream,
        "stream_options": {"include_usage": True} if lane.stream else None,
        **pin(lane),
    }
    own = _own_fields(lane)
    return {sent: value for name, value in fields.items() if (sent := own.get(name, name))}


def known_extras(lane: Lane) -> frozenset[str]:
    """The additions to the plain chat form that its server takes. A gateway's name for a model may stand for any."""
    return _known_extras(lane.model, preset_of(lane))


@lru_cache(maxsize=256)
def _known_extras(model: str, preset: Provider | None) -> frozenset[str]:
    name = parse_name(model)
    lab = lab_of(name.text)
    may_be_any = lab is None and (preset is None or preset.has_deployments)
    is_openais = lab == "openai" and not name.text.startswith("gpt-oss")
    takes = {
        "parts": preset is None or preset.takes_parts,
        "name": preset is None or preset.takes_parts,
        "detail": True,
        "role": is_openais or may_be_any,
        "cache_control": lab == "anthropic" or (preset.takes_cache_marks if preset else lab is None),
        "prompt_cache_breakpoint": (is_openais and name.version >= (5, 6)) or may_be_any,
    }
    return frozenset(extra for extra, is_known in takes.items() if is_known)


def schema_in_words(lane: Lane, settings: Settings) -> Json:
    """The reply's schema, where the provider can only be asked for JSON, and the model must be told the rest."""
    return None if takes_schemas(lane) else dig(settings.json_schema, "schema")


def _with_schema(messages: Sequence[Message], schema: Json) -> list[Message]:
    told = f"Reply with only a JSON object that fits this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
    if messages[0].role != "system":
        return [Message("system", told), *messages]
    return [replace(messages[0], content=f"{messages[0].content}\n\n{told}"), *messages[1:]]


def _format(settings: Settings) -> Json:
    """Some servers refuse the `strict` of null that a log of the Responses API leaves."""
    wanted = settings.response_format
    if wanted and isinstance(inner := wanted.get("json_schema"), dict):
        return {**wanted, "json_schema": present(inner)}
    return wanted


def _own_fields(lane: Lane) -> Mapping[str, str | None]:
    preset = preset_of(lane)
    return preset.own_fields if preset else {}


def unsent(lane: Lane, settings: Settings) -> list[str]:
    own = _own_fields(lane)
    return [name for name in settings.other if own.get(name, name) is None]


def _tool(tool: Tool, extras: Set[str]) -> Body:
    function = {"name": tool.name, "description": tool.description or None, "parameters": parameters_of(tool)}
    mark = dig(tool.extras, "cache_control") if "cache_control" in extras else None
    function = present(function | {"strict": tool.strict or None})
    return present({"type": "function", "function": function, "cache_control": mark})


def _turns(messages: Sequence[Message], lane: Lane) -> Iterator[Message]:
    """A result holds only text, so its images follow in a user's turn. Mistral's models take none after a result."""
    attached: list[Attachment] = []
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        if message.role != "tool":
            yield message
            continue
        attached += message.attachments
        yield replace(message, attachments=())
        next_role = following.role if following else None
        if next_role != "tool":
            if (attached or next_role == "user") and any(name in lane.model.lower() for name in _MISTRALS):
                yield Message("assistant", NO_ANSWER)
            if attached:
                yield Message("user", "These came with the results of the calls.", tuple(attached))
                attached.clear()


def _message(message: Message, lane: Lane, extras: Set[str], has_tools: bool) -> Body:
    written = chat_message(message)
    if message.parts and (message.attachments or "parts" in extras or "cache_control" in extras):
        written["content"] = chat_content(message, extras)
    written |= {name: value for name, value in (message.extras or {}).items() if name in extras}
    if message.role != "assistant":
        return written
    own = dig(message.provider_data, "openai") or {}
    calls = written.get("tool_calls", [])
    for call, extra in zip(calls, own.get("calls", []), strict=False):
        call.update(extra)
    written |= own.get("message", {})
    # These providers refuse a turn that lacks their reasoning, as one does that another model made.
    route = f"{lane.provider} {lane.base_url}".lower()
    if calls and ("gemini" in route or "googleapis.com" in route):
        calls[0].setdefault("extra_content", _UNSIGNED)
    if ("deepseek" in route and (has_tools or calls)) or (calls and "moonshot" in route):
        written.setdefault("reasoning_content", " ")
    return written


def sent_effort(sent: Body) -> str | None:
    return label(sent.get("reasoning_effort") or dig(sent, "reasoning", "effort"))


def read(event: Body, completion: Completion) -> None:
    """Take in a whole reply, or one event of a stream."""
    # OpenRouter follows a reply that was cut off with the error "Token limit reached".
    if completion.ending != "cut_off":
        completion.error = event.get("error") or completion.error
    completion.name_model(event.get("model"), "response.model")
    completion.response_id = label(event.get("id")) or completion.response_id
    completion.host = _host(event) or completion.host
    for name in ("service_tier", "system_fingerprint"):
        completion.note(name, event.get(name))
    choice: Body = next(iter(event.get("choices") or []), {})
    # In a stream, Groq and Moonshot have places of their own for it.
    if isinstance(usage := event.get("usage") or dig(event, "x_groq", "usage") or choice.get("usage"), dict):
        completion.usage = usage_of(usage) or completion.usage
        completion.billed_usd = billed_usd(usage)
        completion.note("service_tier", usage.get("service_tier"))
    if choice and not choice.get("index"):
        _read_choice(choice, completion)
    # OpenAI's search models charge a fee for each call, and count no searches.
    searched = completion.cites_web or "-search-" in (completion.model or "")
    if searched and completion.usage and not completion.usage.web_searches:
        completion.usage = replace(completion.usage, web_searches=1)


def _read_choice(choice: Body, completion: Completion) -> None:
    # Perplexity sends both: an empty delta beside a whole reply, and all the text so far beside each piece.
    delta, whole = choice.get("delta") or {}, choice.get("message") or {}
    streamed = bool(delta) and (not whole or bool(completion.pieces or completion.calls or delta.get("content")))
    message = delta if streamed else whole
    completion.cites_web |= any(dig(note, "type") == "url_citation" for note in message.get("annotations") or [])
    content = message.get("content")
    for text in [part.get("text") for part in content] if isinstance(content, list) else [content]:
        completion.add_text(text)
    completion.working |= bool(content)  # Mistral's thinking is a part with no text
    for piece in message.get("tool_calls") or []:
        _read_call(piece, completion, streamed)
    _read_reasoning(message, completion, streamed)
    if message.get("refusal"):
        completion.add_text(message["refusal"])
        completion.ending = "refusal"
    if choice.get("error"):
        completion.error = choice["error"]
    elif (reason := choice.get("finish_reason")) or ("message" in choice and not delta):
        completion.finish(reason or "stop", choice.get("native_finish_reason"))


def _read_call(piece: Body, completion: Completion, streamed: bool) -> None:
    index, call_id = piece.get("index"), str(piece.get("id") or "")
    name, arguments = str(dig(piece, "function", "name") or ""), dig(piece, "function", "arguments")
    candidates = [call for call in completion.calls if streamed and index in (None, call.index)]
    call = next((call for call in reversed(candidates) if call_id and call.id == call_id), None)
    if call is None and candidates and not _starts_another(candidates[-1], call_id, name, arguments):
        call = candidates[-1]
    call = call or completion.start_call(index)
    call.id = call.id or call_id
    # Some servers repeat the name in each piece, and a few split it.
    call.name = name if name.startswith(call.name) else call.name + name
    call.add_arguments(arguments)
    if piece.get("extra_content"):
        call.extra["extra_content"] = piece["extra_content"]


def _starts_another(call: PartialCall, call_id: str, name: str, arguments: Any) -> bool:
    """Some servers give every call the same index, or none, and some no id either."""
    if not name or not call.name:
        return False
    if call_id and call.id:
        return True
    opens = isinstance(arguments, dict) or str(arguments).lstrip().startswith("{")
    if not call.pieces or not (opens or name != call.name):
        return False
    try:
        json.loads("".join(call.pieces))
    except ValueError:
        return False
    return True


def _read_reasoning(message: Body, completion: Completion, streamed: bool) -> None:
    blocks = completion.blocks
    for name in (*REASONING, "reasoning_details"):
        completion.working |= bool(message.get(name))
    own = blocks.setdefault("message", Block())
    for name in REASONING:
        own.extend(name, message.get(name))
    if message.get("extra_content"):
        own.fields["extra_content"] = message["extra_content"]
    for detail in message.get("reasoning_details") or []:
        # A stream splits a text into many details. Its signature is of the whole, and comes with the last.
        last = blocks.get(len(blocks) - 1)
        continues = last and all(last.fields.get(name) == detail.get(name) for name in ("type", "index"))
        if streamed and last and continues and "data" not in detail and not last.fields.get("signature"):
            for name, value in detail.items():
                if name in ("text", "summary"):
                    last.extend(name, value)
                elif value:
                    last.fields[name] = value
        else:
            blocks[len(blocks)] = Block(dict(detail))


def recover_answer(completion: Completion, sent: Body) -> bool:
    """Takes the thinking of a whole reply with no text for its text, if it is the JSON that was asked for."""
    if completion.ending != "done" or completion.calls or completion.text.strip():
        return False
    own = completion.blocks.get("message", Block()).whole
    answer = answer_in_reasoning(sent, (own.get(name, "") for name in REASONING))
    if answer:
        completion.pieces = [answer]
    return answer is not None


def provider_data(completion: Completion, with_tools: bool) -> Json:
    """Signed reasoning, and beside tools the plain reasoning too, under the names that it came with."""
    own = completion.blocks.get("message", Block()).whole
    details = [block.whole for key, block in completion.blocks.items() if key != "message"]
    if details or not with_tools:
        own = {name: value for name, value in own.items() if name not in REASONING}
    extras = [call.extra for call in completion.calls]
    message = own | ({"reasoning_details": details} if details else {})
    return present({"message": message or None, "calls": extras if any(extras) else None})


def _host(event: Body) -> str | None:
    for endpoint in dig(event, "openrouter_metadata", "endpoints", "available") or []:
        if endpoint.get("selected"):
            return label(endpoint.get("provider"))
    return label(event.get("provider"))


def usage_of(usage: Body) -> Usage | None:
    prompt, output = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if not prompt and not output:
        return None
    cache = usage.get("prompt_tokens_details") or {}
    # Gemini leaves thinking out of completion_tokens, but bills it and counts it in the total.
    hidden = max(0, count(usage.get("total_tokens")) - prompt - output)
    return Usage(
        input_tokens=prompt,
        output_tokens=output + hidden,
        cache_read_tokens=max(count(cache.get("cached_tokens")), *(count(usage.get(name)) for name in _CACHED)),
        cache_write_tokens=count(cache.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")),
        cache_write_1h_tokens=count(dig(cache, "cache_creation_token_details", "ephemeral_1h_input_tokens")),  # LiteLLM
        reasoning_tokens=count(dig(usage, "completion_tokens_details", "reasoning_tokens")) or hidden,
        web_searches=count(usage.get("num_search_queries") or dig(usage, "server_tool_use", "web_search_requests")),
    )


def billed_usd(usage: Body) -> float | None:
    """As xAI, Perplexity and OpenRouter state it. With the user's own key there, `cost` is only the gateway's fee."""
    if (ticks := amount(usage.get("cost_in_usd_ticks"))) is not None:
        return ticks / _TICKS_PER_USD
    stated = usage.get("cost")
    cost = amount(stated.get("total_cost") if isinstance(stated, dict) else stated)
    if cost is None or not usage.get("is_byok"):
        return cost
    upstream = amount(dig(usage, "cost_details", "upstream_inference_cost"))
    return None if upstream is None else cost + upstream
