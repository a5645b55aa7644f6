"""The sample without its long histories: what checks and columns are worked out from."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from msgspec.structs import replace as amend

from bakeoff.checks.fences import fences
from bakeoff.checks.thinking import without_thinking
from bakeoff.checks.tool_arguments import Call
from bakeoff.config.json_text import parse_json
from bakeoff.config.options import Json
from bakeoff.importers.logs.conversations import fingerprint
from bakeoff.importers.logs.keys import scrubbed
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.traffic import Drawn
from bakeoff.words import one_line

_NAMED_PROMPTS = 10
_CHARACTERS_PER_TOKEN = 4
_LENGTHS = ((1_000, "under 1k tokens"), (4_000, "1k to 4k tokens"), (16_000, "4k to 16k tokens"))


@dataclass(frozen=True, kw_only=True)
class Example:
    """One request of the sample."""

    number: int  # in the log
    id: str
    conversation: int
    request: LoggedRequest  # with no messages and no tools
    job: str  # the name of its system prompt
    length: str
    tools: bytes  # a fingerprint of those on offer; empty for none
    calls: tuple[Call, ...]  # the reply's
    calls_without_tools: tuple[Call, ...]  # where no tool was logged: the history's and the reply's
    text: str  # the reply, without its thinking
    data: Json  # the object or list that the reply is; otherwise None
    is_bare: bool  # with nothing around it


def examples_of(sample: Iterable[Drawn]) -> list[Example]:
    """Prompts that are put together anew for each request share the name `other`."""
    examples = list(map(_example, sample))
    jobs = Counter(example.job for example in examples)
    named = {job for job, count in jobs.most_common(_NAMED_PROMPTS) if count > 1 or len(jobs) <= _NAMED_PROMPTS}
    return [example if example.job in named else replace(example, job="other") for example in examples]


def _example(drawn: Drawn) -> Example:
    request = drawn.request
    text = without_thinking(request.reply.content).strip()
    fenced = [fence.content for fence in fences(text) if fence.end - fence.start == len(text)]
    data = None
    with suppress(ValueError):
        data = parse_json(fenced[0] if fenced else text)
    size = sum(len(message.text) for message in request.messages) + len(repr(request.tools))
    tokens = (request.usage and request.usage.input_tokens) or size / _CHARACTERS_PER_TOKEN
    everything = () if request.tools else (*request.messages, request.reply)
    return Example(
        number=drawn.number,
        id=drawn.id,
        conversation=drawn.conversation,
        request=amend(request, messages=(), tools=()),
        job=_job(request),
        length=next((name for most, name in _LENGTHS if tokens < most), "over 16k tokens"),
        tools=fingerprint(repr(request.tools)) if request.tools else b"",
        calls=tuple(map(Call.of, request.reply.tool_calls)),
        calls_without_tools=tuple(Call.of(call) for message in everything for call in message.tool_calls),
        text=text,
        data=data if isinstance(data, dict | list) else None,
        is_bare=request.reply.content.lstrip().startswith(("{", "[")),
    )


def _job(request: LoggedRequest) -> str:
    """The prompt's first words and a digest. Numbers are passed over, since prompts are given dates and ids."""
    system = next((message.content for message in request.messages if message.role == "system"), "")
    if not (plain := re.sub(r"\d+", "#", scrubbed(system).strip())):
        return "none"
    return f"{one_line(plain.lstrip('# '), 40)} ({fingerprint(plain).hex()[:4]})"
