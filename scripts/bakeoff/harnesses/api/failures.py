"""Putting a provider's refusal on its layer, and saying whether the request is worth sending again."""

import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bakeoff import limits
from bakeoff.config.json_text import whole_characters
from bakeoff.config.lane import Lane
from bakeoff.harnesses.api.rate_limits import asked_wait
from bakeoff.harnesses.traffic import Setback
from bakeoff.store.blame import (
    EMPTY_REPLY,
    MODERATION,
    OVERFLOW,
    RUN_AGAIN,
    SEE_THE_PLAN,
    SLEPT,
    not_the_models,
    own_words,
    stalled,
)
from bakeoff.store.records import Failure, Layer
from bakeoff.store.redaction import Redactor

if TYPE_CHECKING:
    from bakeoff.harnesses.api.exchange import Exchange

ENDINGS = {
    "cut_off": "The reply was cut off at the token limit.",
    "refusal": "The model refused to answer.",
    "context_overflow": "The conversation outgrew the model's context.",
    "bad_call": "The provider refused what the model wrote, since it was no valid tool call or JSON.",
}
IDLE_SHARE = 0.1  # of the time limit. With more lost to something else, running out of time is not the model's failure

_TOO_LARGE = re.compile(r"request too large for.{0,200}per min", re.I)
_BILLING = re.compile(r"insufficient_quota|credit[ _]balance|spend(ing)?[ _]limit|usage[ _]limit(s|_exceeded)", re.I)
_DAILY = re.compile(r"per[ _-]?day|\((TPD|RPD)\)|daily (\w+ )?(quota|limit)", re.I)
_BAD_KEY = re.compile(r"API_KEY_INVALID|(incorrect|invalid) api[ _-]?key|api key (is )?(not valid|expired)", re.I)
_PASSING = ("rate_limit", "server_error")
_STATUS_OF_KIND = {"rate_limit": 429, "insufficient_quota": 429, "overloaded": 529, "context_length_exceeded": 400}
_TOMORROW = "Run again when the day's quota is back, in 24 hours at the latest."


def error_text(error: Any) -> str:
    """The message in an error's body, in any of the shapes that providers give it."""
    for _ in range(3):
        if isinstance(error, list) and error:
            error = error[0]
        if isinstance(error, dict):
            error = error.get("error") or error.get("message") or error.get("detail") or error
    return whole_characters(" ".join((error if isinstance(error, str) else json.dumps(error)).split())[:600])


def http_failure(status: int, body: str, lane: Lane) -> Failure:
    """`body` must be free of keys already: once it is shortened, a part of one would not be recognised."""
    try:
        said = error_text(json.loads(body))
    except (ValueError, RecursionError):
        said = error_text(body)
    layer, detail, next_step = _classify(status, own_words(body, lane.model), lane)
    failure = Failure(layer=layer, detail=detail, message=f"HTTP {status}: {said}", next_step=next_step)
    doubtful = layer == "model" or (status == 403 and detail == "auth")
    return (doubtful and not_the_models(failure, lane.max_tokens)) or failure


def _classify(status: int, body: str, lane: Lane) -> tuple[Layer, str, str | None]:
    if status in (413, 429) and _TOO_LARGE.search(body):
        return (
            "setup",
            "bad_request",
            "One request is more than a minute's allowance. Lower max_tokens.",
        )
    if status in (400, 413, 422) and OVERFLOW.search(body):
        return "model", "context_overflow", None
    if status in (400, 403) and MODERATION.search(body):
        return "model", "refusal", None
    if status == 402 or (status < 500 and _BILLING.search(body)) or (status == 403 and "volume quota" in body):
        return "setup", "billing", "Add credit or raise the spending limit at the provider, and run again."
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(body)):
        name = lane.api_key_env
        return "setup", "auth", f"Check the key in {name}." if name else "Name the key's variable in api_key_env."
    if status == 404:
        return "setup", "not_found", "Check the lane's exact model id and its base_url."
    if status == 429:
        return "provider", "rate_limit", _TOMORROW if _DAILY.search(body) else RUN_AGAIN
    if status >= 500 or status in (408, 409):
        return "provider", "server_error", RUN_AGAIN
    if status < 400:
        return "setup", "redirect", "Give the final address as base_url: a key follows no redirect."
    return "setup", "bad_request", SEE_THE_PLAN


def refusal_in(exchange: "Exchange") -> tuple[int, str] | None:
    """The status and the body of an error, which may have come inside a reply with status 200."""
    if exchange.status is not None and exchange.status >= 300:
        return exchange.status, exchange.body.decode(errors="replace")
    if not (error := exchange.completion.error):
        return None
    fields = error if isinstance(error, dict) else {}
    if re.fullmatch(r"[45]\d\d", code := str(fields.get("status_code") or fields.get("code"))):
        return int(code), json.dumps(error)
    kind = f"{code} {fields.get('type')}"
    return next((status for word, status in _STATUS_OF_KIND.items() if word in kind), 502), json.dumps(error)


def setback_of(exchange: "Exchange", lane: Lane, redactor: Redactor) -> Setback | None:
    """Why an exchange brought no whole reply. How a whole one ended is for `ENDINGS`."""
    completion, status = exchange.completion, exchange.status
    if exchange.unreachable:
        message = f"Cannot reach {urlsplit(lane.base_url or '').netloc}: {exchange.unreachable}"
        if "certificate" in exchange.unreachable.lower():
            return Setback(_untrusted(lane, exchange.unreachable))
        next_step = "Check that the server is up, the lane's base_url, and any proxy in HTTPS_PROXY or ALL_PROXY."
        failure = Failure(layer="provider", detail="unreachable", message=message, next_step=next_step)
        return Setback(failure, passing=True)
    if refusal := refusal_in(exchange):
        return _refused(refusal[0], redactor.text(refusal[1]), exchange, lane)
    if exchange.timed_out:
        return _timeout(exchange, lane.timeout_s)
    if exchange.too_large:
        message = f"The reply cannot be read: it is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB"
        return Setback(Failure(layer="provider", detail="too_large", message=message, next_step="Set max_tokens."))
    if exchange.is_page:
        message, next_step = "A web page came in place of a reply.", "Check the lane's base_url, and your network."
        return Setback(
            Failure(layer="provider", detail="broken_reply", message=message, next_step=next_step), passing=True
        )
    if completion.ending is None:
        message = error_text(redactor.text(f"The reply cannot be read: {exchange.broken or 'it ended too soon'}"))
        next_step = f"See the raw log. {RUN_AGAIN}"
        failure = Failure(layer="provider", detail="broken_reply", message=message, next_step=next_step)
        return Setback(failure, status, passing=True)
    wrote = completion.usage.output_tokens if completion.usage else completion.working
    if completion.ending == "done" and not (completion.answer or wrote):
        return Setback(EMPTY_REPLY, status, passing=True)
    return None


def _untrusted(lane: Lane, said: str) -> Failure:
    """Waiting does not help, and no request was sent."""
    reason = re.sub(r"^.*certificate verify failed: | \(_ssl\.c:\d+\)$", "", said)
    return Failure(
        layer="setup",
        detail="certificate",
        message=f"The certificate of {urlsplit(lane.base_url or '').netloc} is not trusted: {reason}",
        next_step="If your company signs it, or has a proxy that does, set SSL_CERT_FILE to the file of its authority.",
    )


def _refused(status: int, body: str, exchange: "Exchange", lane: Lane) -> Setback:
    failure, wait_s = http_failure(status, body, lane), asked_wait(exchange.headers, body)
    if failure.next_step == _TOMORROW:  # Gemini names a wait of seconds, which will not help
        return Setback(failure, status, wait_s if wait_s and wait_s > lane.outage_s else None, spent=True)
    if failure.detail == "billing":  # OpenRouter's 402 with a Retry-After is about the calls in flight
        temporary = "retry-after" in exchange.headers
        return Setback(failure, status, wait_s, passing=temporary, spent=not temporary)
    passing = failure.detail in _PASSING and exchange.headers.get("x-should-retry") != "false"
    return Setback(failure, status, wait_s, passing)


def _timeout(exchange: "Exchange", limit_s: float) -> Setback:
    if exchange.slept_s > IDLE_SHARE * limit_s:
        return Setback(SLEPT, exchange.status, passing=True)
    if not exchange.completion.working:
        message = f"No answer within {limit_s:g} s: there was no sign of the model working."
        return Setback(Failure(layer="provider", detail="timeout", message=message, next_step=RUN_AGAIN))
    if exchange.stalled(limit_s):
        return Setback(stalled(limit_s))
    return Setback(
        Failure(layer="model", detail="timeout", message=f"The answer was not finished within {limit_s:g} s.")
    )
