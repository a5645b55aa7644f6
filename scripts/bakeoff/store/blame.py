"""Failures that look like the model's and are not. New replies and stored ones are held to the same rules."""

import re

from bakeoff.store.records import Failure

RUN_AGAIN = "Run again: only the cells with errors are redone."
SEE_THE_PLAN = "The provider refused the request. `bakeoff plan` shows what is sent."

EMPTY_REPLY = Failure(
    layer="provider",
    detail="empty_reply",
    message="The provider's reply held no text, and counted no output tokens.",
    next_step=RUN_AGAIN,
)
SLEPT = Failure(
    layer="setup", detail="slept", message="This machine slept during the call, which cut it off.", next_step=RUN_AGAIN
)

NO_SPACE = re.compile(r"No space left on device|Disk quota exceeded|\bENOSPC\b|database or disk is full", re.IGNORECASE)
# bakeoff's own words, and those of a program that has a time limit of its own or could not get memory or a process.
STARVED = re.compile(
    r"time limit|killed by signal 9|timed out|TimeoutExpired|TimeoutError|Timeout \(?>|Exceeded timeout"
    r"|MemoryError|Cannot allocate memory|Resource temporarily unavailable",
    re.IGNORECASE,
)
# The finish reasons by which a provider says that it gave up.
ERROR_ENDINGS = "error abort aborted cancelled canceled failed timeout network_error insufficient_system_resource"
OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum context|(prompt|input|messages) (is |are )?too long"
    r"|exceeds the maximum number of tokens|too_many_prompt_tokens",
    re.I,
)
MODERATION = re.compile(r"moderation|(input|prompt|content) (was|is) flagged|content[ _](policy|filter)", re.I)

# Where an error begins to quote the request, as pydantic, serde and OpenAI write it.
_QUOTING = re.compile(
    r"""['"]input\\*['"]: ?|input_value=|extra_forbidden|unrecognized request argument"""
    r"""|(invalid|unknown|unsupported) (schema for \w+|type: string|(value|parameter|field|variant):?) \\*['"`]""",
    re.I,
)
_HTTP = re.compile(r"HTTP (\d+): (.*)", re.DOTALL)
_PAGE = re.compile(r"<(!doctype|html|head|body|title|h1|p|div|\?xml)\b", re.I)
_MODERATED = re.compile(r"moderation|(input|prompt|content) (was|is) flagged|safety|usage (polic|guide)", re.I)
_CONTEXT = re.compile(
    r"context (?:length|window|size|limit)(?: is| of|:)?(?: only)? \(?([\d,]++)(?! \+)|\d \+ \d+ > (\d+)", re.I
)
_INPUT = re.compile(
    r"(\d[\d,]*) (?:tokens )?(?:in the messages|in your prompt|of text input|input tokens|from the input|\+ \d+ >)",
    re.I,
)
_OUTPUT = re.compile(
    r"max_(?:new_|completion_|output_)?tokens"
    r"|\b[1-9][\d,]* (?:tokens )?(?:(?:in|for) the (?:completion|output)|output t)",
    re.I,
)


def own_words(error: str, model: str) -> str:
    """A provider's error without the model's name or what it quotes of the request, which can hold any words."""
    names = "|".join(map(re.escape, (model, model.rpartition("/")[2])))
    return re.sub(rf"(?<![\w-])({names})(?![\w-])", "", _QUOTING.split(error, maxsplit=1)[0])


def only_quoted(failure: Failure, model: str) -> Failure | None:
    """The error that a stored refusal or overflow is, where the words that made it one were the request's."""
    signs = {"refusal": MODERATION, "context_overflow": OVERFLOW}.get(failure.detail)
    said = failure.message
    if not (signs and _HTTP.fullmatch(said)) or signs.search(own_words(said, model)):
        return None
    if signs.search(said) or _QUOTING.search(said):  # otherwise they were in its code, which is not stored
        return Failure(layer="setup", detail="bad_request", message=said, next_step=SEE_THE_PLAN)
    return None


def not_the_models(failure: Failure, max_tokens: int | None) -> Failure | None:
    """The error that a provider's refusal is, where its words show that the model was never asked."""
    if not (found := _HTTP.fullmatch(failure.message)):
        return None
    status, said = int(found[1]), found[2]
    if _PAGE.search(said) or (status == 403 and failure.detail == "refusal" and not _MODERATED.search(said)):
        next_step = "Something on the way, such as a proxy or a firewall, blocked the request. Ask who runs it."
        return Failure(layer="setup", detail="blocked", message=failure.message, next_step=next_step)
    if failure.detail == "context_overflow" and _output_does_not_fit(said, max_tokens):
        next_step = "Lower the lane's max_tokens: the prompt fits the model's context, but not with that much room."
        return Failure(layer="setup", detail="bad_request", message=failure.message, next_step=next_step)
    return None


def _output_does_not_fit(said: str, max_tokens: int | None) -> bool:
    context, prompt = _number(_CONTEXT, said), _number(_INPUT, said)
    if context and prompt and prompt >= context:
        return False
    return bool(_OUTPUT.search(said) or (context and max_tokens and max_tokens >= context))


def _number(pattern: re.Pattern[str], said: str) -> int | None:
    digits = "".join(found.groups("")).replace(",", "") if (found := pattern.search(said)) else ""
    return int(digits) if digits else None


def stalled(limit_s: float) -> Failure:
    message = f"No answer within {limit_s:g} s: the reply began, and then stalled."
    return Failure(layer="provider", detail="timeout", message=message, next_step=RUN_AGAIN)


def disk_full(where: str) -> Failure:
    message = f"{where} was full during the attempt."
    return Failure(
        layer="setup", detail="disk_full", message=message, next_step="Make room or set TMPDIR, and run again."
    )
