"""One logged request with its reply, in the same form whatever wrote the log."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from enum import Enum

import msgspec

from bakeoff.config.conversation import Message, Tool
from bakeoff.config.options import Json
from bakeoff.store.records import Usage

_DECIMAL_COMMA = re.compile(r"0,\d+|\d+,(?!\d{3}$)\d+")  # 1,200 may be a thousand and two hundred


class Skip(Enum):
    """Why something in a log does not become a row. The value names it, after which a count follows."""

    TORN = "lines that are cut off, too long or not JSON"
    FOREIGN = "records that are no request to a chat model"
    FAILED = "failed requests"
    EMPTY = "requests with an empty reply, or none"
    DOUBLED = "doubles of a request that is logged already"
    NO_CONTENT = "requests logged without their messages (turn on content capture)"
    NO_PROMPTS_STORED = "spend logs without their requests (set store_prompts_in_spend_logs in LiteLLM)"
    CUT_BY_LITELLM = "requests with a text that LiteLLM cut short (raise its MAX_STRING_LENGTH_PROMPT_IN_DB)"
    STORED_APART = "requests whose large bodies lie in a `data` folder of the bucket (copy that too)"
    INCOMPLETE = "requests whose messages the log cut short or mangled"
    NO_USER = "requests with no message from a user"
    BROKEN_CALL = "requests whose reply has a call with broken arguments"
    NO_SPAN = "requests whose messages have no span (name the file of traces too)"
    KEPT_BY_PROVIDER = "requests whose history or prompt is stored at the provider"
    NOT_PORTABLE = "requests with audio, an uploaded file or a provider's own tool, which not every lane can be sent"
    UNPAIRED = "batch results that match no request, or several (give each batch's input file, named like its output)"


class Unusable(Exception):
    """A record cannot become a row."""

    def __init__(self, reason: Skip, response_id: str = "") -> None:
        super().__init__(reason.value)
        self.reason = reason
        self.response_id = response_id  # by which it may prove to be the double of a usable one
        self.model = self.trace = ""  # as a LoggedRequest has them, where the record says


class LoggedRequest(msgspec.Struct, frozen=True, kw_only=True):
    """What production sent and what came back. A text that the log does not give is empty."""

    messages: tuple[Message, ...]
    reply: Message
    tools: tuple[Tool, ...] = ()
    tool_choice: Json = None
    response_format: dict[str, Json] | None = None
    schema_lost: bool = False  # it asked for JSON, and the log does not say in what form
    settings: dict[str, Json] = {}  # those that any model can be sent, and under `only_for` the logged model's own
    dropped: tuple[str, ...] = ()  # the names of the rest
    model: str = ""  # as asked for
    served_model: str = ""
    provider: str = ""
    address: str = ""
    wire: str = "openai"
    batched: bool = False  # it went through a batch API, at a lower price
    service_tier: str = ""  # such as flex or priority, which have prices of their own
    usage: Usage | None = None
    tells_cache: bool = False  # the log counts what was read from a cache, so that 0 there means none
    cost_usd: float | None = None
    is_billed: bool = False  # `cost_usd` is the provider's own charge, and not a logger's estimate
    duration_s: float | None = None
    cut_off: bool = False  # the reply ended at the token limit
    time: float | None = None
    response_id: str = ""
    record_id: str = ""
    session: str = ""  # names the whole conversation
    trace: str = ""  # names a part of it, or all, or a whole batch job
    loss: str = ""  # a sentence on what its format does not keep

    @property
    def cache_lifetimes(self) -> set[str]:
        """Those that its `cache_control` marks ask for: 5m, 1h, both or none."""
        places = [self.settings, *(tool.extras for tool in self.tools), *(one.extras for one in self.messages)]
        places += [part.extras for message in self.messages for part in message.parts]
        marks = (place.get("cache_control") for place in places if place)
        return {str(mark.get("ttl") or "5m") for mark in marks if isinstance(mark, dict)}


Reading = Callable[[], LoggedRequest]  # gives one request of a log, or raises Unusable


def refusal(reason: Skip, response_id: str = "") -> Reading:
    def refuse() -> LoggedRequest:
        raise Unusable(reason, response_id)

    return refuse


def text_of(*values: Json) -> str:
    """The first of the values that is a text or a whole number, and not empty."""
    return next((str(value) for value in values if type(value) in (str, int) and value != ""), "")


def number_of(*values: Json) -> float | None:
    """The first of the values that is a number from 0 up, or a text that spells one."""
    for value in values:
        if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value):
            value = value.replace(",", ".")
        with suppress(ValueError, OverflowError):
            if type(value) in (int, float, str) and 0 <= (number := float(value)) < 2**40:
                return number
    return None


def count_of(*values: Json) -> int | None:
    return None if (number := number_of(*values)) is None else round(number)


def seconds_between(start: Json, end: Json) -> float | None:
    first, last = time_of(start), time_of(end)
    return round(last - first, 4) if first and last and last > first else None


def time_of(*values: Json) -> float | None:
    """The first time stamp among the values, in seconds. It may be ISO text, or count any thousandth of a second."""
    for value in filter(None, values):
        try:
            if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
                moment = datetime.fromisoformat(value)
                value = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            return next(seconds for unit in (1.0, 1e3, 1e6, 1e9) if 1e9 < (seconds := float(value) / unit) < 1e10)
        except (ValueError, TypeError, OverflowError, StopIteration):
            continue
    return None
