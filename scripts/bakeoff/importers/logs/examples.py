"""The sample without its long histories: what checks and columns are worked out from."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from msgspec.structs import replace as amend

from bakeoff.checks.tool_arguments import Call
from bakeoff.config.logged import Logged
from bakeoff.config.options import Json
from bakeoff.importers.logs.conversations import fingerprint
from bakeoff.importers.logs.replies import job_of, logged_of, text_and_data
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.traffic import Drawn, Traffic

_NAMED_PROMPTS = 10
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
    logged: Logged
    top_up: bool = False  # it is no part of the random sample
    fields: tuple[str, ...] = ()  # the columns for those fields of a JSON reply that hold labels


def sampled(traffic: Traffic, model: str) -> list[Example]:
    """The random sample of the requests to a model, and then its top-ups."""
    numbers, totals = traffic.sample(model), traffic.models[model]
    examples = examples_of(traffic.drawn([*numbers, *traffic.top_ups(model)]))
    weights, fields = totals.weights([one.logged for one in examples[: len(numbers)]]), tuple(totals.strata.fields)
    return [
        replace(example, logged=amend(example.logged, **weights), top_up=n >= len(numbers), fields=fields)
        for n, example in enumerate(examples)
    ]


def examples_of(sample: Iterable[Drawn]) -> list[Example]:
    """Prompts that are put together anew for each request share the name `other`."""
    examples = list(map(_example, sample))
    jobs = Counter(example.job for example in examples)
    named = {job for job, count in jobs.most_common(_NAMED_PROMPTS) if count > 1 or len(jobs) <= _NAMED_PROMPTS}
    return [example if example.job in named else replace(example, job="other") for example in examples]


def _example(drawn: Drawn) -> Example:
    request = drawn.request
    (text, data), logged = text_and_data(request), logged_of(request)
    everything = () if request.tools else (*request.messages, request.reply)
    return Example(
        number=drawn.number,
        id=drawn.id,
        conversation=drawn.conversation,
        request=amend(request, messages=(), tools=()),
        job=job_of(request),
        length=next((name for most, name in _LENGTHS if logged.input_tokens < most), "over 16k tokens"),
        tools=fingerprint(repr(request.tools)) if request.tools else b"",
        calls=tuple(map(Call.of, request.reply.tool_calls)),
        calls_without_tools=tuple(Call.of(call) for message in everything for call in message.tool_calls),
        text=text,
        data=data,
        logged=logged,
        is_bare=request.reply.content.lstrip().startswith(("{", "[")),
    )
