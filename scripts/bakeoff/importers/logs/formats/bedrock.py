"""Amazon Bedrock's model invocation log, from its S3 bucket or from CloudWatch."""

import re
from pathlib import Path

from bakeoff.config.chat_form import chat_message
from bakeoff.config.clouds import is_claude
from bakeoff.config.conversation import Message
from bakeoff.config.options import Json
from bakeoff.harnesses.api import anthropic, openai
from bakeoff.harnesses.api.completion import Completion, dig
from bakeoff.importers.logs import converse
from bakeoff.importers.logs.bodies import from_bodies, is_request_body, parsed
from bakeoff.importers.logs.files import document_in
from bakeoff.importers.logs.messages import Chat
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable, number_of, text_of, time_of

_SCHEMA = "ModelInvocationLog"
_NAMED_BY_ARN = re.compile(r"arn:.*:(?:foundation-model|inference-profile)/")


def recognises(record: Chat) -> bool:
    return text_of(dig(_entry(record), "schemaType")) == _SCHEMA


def is_large_body(path: Path) -> bool:
    """Whether the file holds one body that was too large for its record, and lies in a folder beside that."""
    return path.parent.name == "data" and bool(re.search(r"_(in|out)put\.json(\.gz)?$", path.name))


def _entry(record: Chat) -> Json:
    message = text_of(record.get("message"), record.get("@message"))
    return parsed(message) if _SCHEMA in message else record


def read(record: Chat, path: Path) -> LoggedRequest:
    entry = _entry(record)
    sent, received = (parsed(entry.get(side)) or {} for side in ("input", "output"))
    request, response = _body(sent, "input", path), _body(received, "output", path)
    model, failed = _NAMED_BY_ARN.sub("", text_of(entry.get("modelId"))), bool(entry.get("errorCode"))
    if request and not is_request_body(request):  # an embedding, a picture, or a prompt in one model's own form
        raise Unusable(Skip.FOREIGN)
    milliseconds = number_of(dig(response, "metrics", "latencyMs"))
    if converse.is_converse(request):
        request, response = converse.request_body(request), converse.response_body(response)
    elif isinstance(response, list):
        response = _put_together(response)
    usage = {
        "input_tokens": sent.get("inputTokenCount"),
        "output_tokens": received.get("outputTokenCount"),
        "cache_read_input_tokens": sent.get("cacheReadInputTokenCount"),
        "cache_creation_input_tokens": sent.get("cacheWriteInputTokenCount"),
    }
    region = text_of(entry.get("region"))
    return from_bodies(
        (request or {}) | {"model": model},
        response,
        usage,
        failed=failed,
        provider="bedrock",
        address=region and f"https://bedrock-runtime.{region}.amazonaws.com",
        wire="anthropic" if is_claude(model) else "responses" if "input" in (request or {}) else "openai",
        time=time_of(entry.get("timestamp")),
        duration_s=milliseconds and milliseconds / 1000,
        record_id=text_of(entry.get("requestId")),
    )


def _body(side: Chat, name: str, log: Path) -> Json:
    if not (address := text_of(side.get(f"{name}BodyS3Path"))):
        return parsed(side.get(f"{name}BodyJson"))
    path = log.parent / "data" / address.rpartition("/")[2]
    if not (is_large_body(path) and path.is_file()):
        raise Unusable(Skip.STORED_APART)
    return document_in(path)


def _put_together(events: list[Chat]) -> Chat:
    """A streamed reply is logged as the list of its events."""
    completion = Completion()
    for event in events:
        (openai if "choices" in event else anthropic).read(event, completion)
    if completion.ending is None and not completion.error:
        raise Unusable(Skip.INCOMPLETE)
    message = Message("assistant", completion.text, tool_calls=tuple(call.whole for call in completion.calls))
    return {
        "id": completion.response_id,
        "model": completion.model,
        "error": completion.error,
        "choices": [{"message": chat_message(message), "finish_reason": completion.ending}],
        "usage": completion.raw_usage or next((event["usage"] for event in events[::-1] if event.get("usage")), None),
    }
