"""Failures that look like the model's and are not. New replies and stored ones are held to the same rules."""

import re
from pathlib import Path

from msgspec.structs import replace

from bakeoff.store.cut_prompts import cut_prompt_in_log, is_from_ollama
from bakeoff.store.misplaced import MISREAD, is_misread
from bakeoff.store.records import Attempt, Failure, Reply

RUN_AGAIN = "Run again: only the cells with errors are redone."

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
# The finish reasons by which a provider says that it gave up.
ERROR_ENDINGS = "error abort aborted cancelled canceled failed timeout network_error insufficient_system_resource"

_BROKEN_OFF = re.compile(rf'"(?:finish|stop)_reason": ?"({ERROR_ENDINGS.replace(" ", "|")})"', re.IGNORECASE)
_OVERRUN_S, _AGENT_OVERRUN_S = 1, 15  # past its time limit by more, a call was ended by a process that had stood still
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


def as_error(attempt: Attempt, error: Failure) -> Attempt:
    return replace(attempt, evidence="failed", reply=replace(attempt.reply, failure=error))


def misjudged(attempt: Attempt, folder: Path) -> Failure | None:
    """The error that a stored attempt was, if an earlier version held it against the model. `folder` has its log."""
    reply, failure = attempt.reply, attempt.reply.failure
    if not _is_open_to_doubt(attempt):
        return None
    for request in reply.requests[-1:]:
        if is_from_ollama(request.details) and (cut := cut_prompt_in_log(_log(attempt, folder), request)):
            return cut
    if failure is None:
        return EMPTY_REPLY if _is_empty(reply) else None
    if failure.detail != "timeout":
        return not_the_models(failure, attempt.settings.get("max_tokens"))
    if (reply.duration_s or 0) > attempt.timeout_s + (_AGENT_OVERRUN_S if reply.files is not None else _OVERRUN_S):
        return SLEPT
    return stalled(attempt.timeout_s) if _trickled(attempt, folder) else None


def error_in_log(attempt: Attempt, folder: Path) -> Failure | None:
    """The error that a failed attempt was, if its log shows a full disk, or a reply that was aborted or misread."""
    if is_misread(attempt, folder):
        return MISREAD
    if not _is_open_to_doubt(attempt):
        return None
    log = _log(attempt, folder)
    if attempt.reply.files is not None:
        return disk_full("A disk") if NO_SPACE.search(log) else None
    if found := _BROKEN_OFF.search(log.rpartition("\n< ")[2]):
        message = f"The provider broke off the reply (finish_reason: {found[1]})."
        return Failure(layer="provider", detail="server_error", message=message, next_step=RUN_AGAIN)
    return None


def _is_open_to_doubt(attempt: Attempt) -> bool:
    return not (attempt.blame_rules or attempt.is_error or attempt.evidence == "manual")


def _is_empty(reply: Reply) -> bool:
    if reply.answer or reply.files is not None or not reply.requests:
        return False
    last = reply.requests[-1]
    return last.status == 200 and (not last.usage.output_tokens if last.usage else reply.first_token_s is None)


def _trickled(attempt: Attempt, folder: Path) -> bool:
    """The log has no times. But no hosted model that is at work sends fewer than two events a second."""
    reply = attempt.reply
    if reply.first_token_s is None or "weights_sha256" in reply.facts:
        return False
    return 0 < _log(attempt, folder).count("\ndata:") < 2 * (attempt.timeout_s - reply.first_token_s)


def _log(attempt: Attempt, folder: Path) -> str:
    try:
        return (folder / f"{attempt.id}.log").read_text(errors="replace")
    except OSError:
        return ""
