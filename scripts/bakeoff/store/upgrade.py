"""Records that earlier versions stored, in today's form. They are changed as they are read, and never on disk."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from bakeoff.config.lane import Lane
from bakeoff.config.model import Cell
from bakeoff.config.providers import FULL_PRESETS
from bakeoff.store import blame
from bakeoff.store.corrections import FORCED_LIMIT, overridden_limit
from bakeoff.store.cut_prompts import cut_prompt, is_from_ollama
from bakeoff.store.misplaced import REASONING, answer_in_reasoning, mended_arguments
from bakeoff.store.price_lists import price_list_of
from bakeoff.store.pricing import terms_of
from bakeoff.store.records import Attempt, Failure, Reply, Request, Verdict
from bakeoff.store.store import RecordDir

if TYPE_CHECKING:
    from bakeoff.store.history import Outcomes, PastOutcome

_BROKEN_OFF = re.compile(rf'"(?:finish|stop)_reason": ?"({blame.ERROR_ENDINGS.replace(" ", "|")})"', re.IGNORECASE)
_ENDINGS = ("cut_off", "refusal", "context_overflow", "bad_call")
_OVERRUN_S, _AGENT_OVERRUN_S = 1, 15  # past its time limit by more, a call was ended by a process that had stood still


_MISREAD = Failure(
    layer="provider",
    detail="broken_reply",
    message="The server put a part of the reply in an odd place, where it was not read.",
    next_step=blame.RUN_AGAIN,
)
_CUT_EARLY = Failure(
    layer="harness",
    detail="cut_off",
    message=f"The reply was cut off at {FORCED_LIMIT} tokens, though the case allows more.",
    next_step=blame.RUN_AGAIN,
)

Fails = Callable[[Attempt], bool]  # whether it counts against the model, by today's checks


def todays_attempt(
    attempt: Attempt, record_dir: RecordDir, fails: Fails | None = None, cell: Cell | None = None
) -> Attempt:
    """One that was wrongly held against the model comes as the error that it was, and so is redone.

    Some faults only excuse a failure, and take no pass away. Those are looked for where `fails` is given.
    """
    reply = attempt.reply
    if any(map(_lacks_price_list, reply.requests)):
        reply = replace(reply, requests=tuple(_with_price_list(one, attempt.settings) for one in reply.requests))
        attempt = replace(attempt, reply=reply)
    if attempt.is_error or attempt.evidence == "manual":
        return attempt
    if attempt.blame_rules < 2 and _was_accepted_by_its_program(attempt, record_dir):
        attempt = replace(attempt, reply=(reply := replace(reply, failure=None)))
    error = None if attempt.blame_rules else _error_in_reply(attempt, record_dir)
    if reply.failure and not error and attempt.blame_rules < 2:
        error = blame.only_quoted(reply.failure, attempt.settings.get("model", ""))
        error = _CUT_EARLY if cell and _was_cut_early(reply, cell) else error
    if fails and not error and _is_misread(attempt, record_dir) and fails(attempt):
        error = _MISREAD
    if fails and not error and not attempt.blame_rules and fails(attempt):
        error = _error_in_log(attempt, record_dir)
    if error is None or _judge_answered_at_second_asking(attempt, record_dir):
        return attempt
    return replace(attempt, evidence="failed", reply=replace(reply, failure=error))


def todays_verdicts(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Without those that failed an answer on signs of a starved machine, and did not rule the machine out."""
    return [verdict for verdict in verdicts if verdict.blame_rules or not _shows_starving(verdict)]


def todays_outcomes(record: "Outcomes") -> "Outcomes":
    """Of the delivered answers, with the judge's verdicts. Their costs stay, until a report records them again."""
    return record if record.as_reported else replace(record, cells=tuple(map(_as_reported, record.cells)))


def _as_reported(cell: "PastOutcome") -> "PastOutcome":
    accepted = cell.accepted if cell.reviewed else cell.first_try if cell.passed is None else cell.passed
    left_out = None if cell.left_out == "unchecked" and cell.passed is not None else cell.left_out
    return replace(cell, accepted=accepted, first_try=accepted and cell.first_try, left_out=left_out, passed=None)


def _shows_starving(verdict: Verdict) -> bool:
    failed = (result.output for result in verdict.results if result.outcome == "fail" and result.confinement)
    return any(blame.STARVED.search(output) or blame.NO_SPACE.search(output) for output in failed)


def _lacks_price_list(request: Request) -> bool:
    return request.list_usd is not None and not request.price_list


def _with_price_list(request: Request, settings: Mapping[str, Any]) -> Request:
    """A price that may be another vendor's, or that of another tier, is dropped. It is then looked up anew."""
    if not _lacks_price_list(request):
        return request
    lane = Lane(
        name="", **{key: settings[key] for key in {"model", "provider", "base_url", "extra_body"} & {*settings}}
    )
    named = FULL_PRESETS.get(lane.provider or "")
    if named and named.price_list == price_list_of(lane) and not terms_of(lane, request.details):
        return replace(request, price_list=named.price_list)
    return replace(request, list_usd=None, list_model=None)


def _judge_answered_at_second_asking(attempt: Attempt, record_dir: RecordDir) -> bool:
    """That answer is found by way of the first, and would be bought again if the first became an error."""
    again = record_dir.read(f"retry-{attempt.id}", Attempt)
    return any(not todays_attempt(one, record_dir).is_error for one in again)


def _was_accepted_by_its_program(attempt: Attempt, record_dir: RecordDir) -> bool:
    """Whether a command was failed for how its model's last reply ended, though it ended well with an answer."""
    reply, failure = attempt.reply, attempt.reply.failure
    if not failure or failure.detail not in _ENDINGS or failure.message.startswith("HTTP") or reply.files is None:
        return False
    return bool(reply.answer.strip()) and "\n[command exited with code 0]" in _log(attempt, record_dir)


def _was_cut_early(reply: Reply, cell: Cell) -> bool:
    if not reply.failure or reply.failure.detail != "cut_off" or (overridden_limit(cell) or 0) <= FORCED_LIMIT:
        return False
    return any(one.usage and one.usage.output_tokens == FORCED_LIMIT for one in reply.requests[-1:])


def _error_in_reply(attempt: Attempt, record_dir: RecordDir) -> Failure | None:
    reply, failure = attempt.reply, attempt.reply.failure
    for request in reply.requests[-1:]:
        if is_from_ollama(request.details) and (cut := _cut_prompt(_log(attempt, record_dir), request)):
            return cut
    if failure is None:
        return blame.EMPTY_REPLY if _is_empty(reply) else None
    if failure.detail != "timeout":
        return blame.not_the_models(failure, attempt.settings.get("max_tokens"))
    if (reply.duration_s or 0) > attempt.timeout_s + (_AGENT_OVERRUN_S if reply.files is not None else _OVERRUN_S):
        return blame.SLEPT
    return blame.stalled(attempt.timeout_s) if _trickled(attempt, record_dir) else None


def _error_in_log(attempt: Attempt, record_dir: RecordDir) -> Failure | None:
    """A full disk or an aborted reply that nobody looked for."""
    log = _log(attempt, record_dir)
    if attempt.reply.files is not None:
        return blame.disk_full("A disk") if blame.NO_SPACE.search(log) else None
    if found := _BROKEN_OFF.search(log.rpartition("\n< ")[2]):
        message = f"The provider broke off the reply (finish_reason: {found[1]})."
        return Failure(layer="provider", detail="server_error", message=message, next_step=blame.RUN_AGAIN)
    return None


def _is_misread(attempt: Attempt, record_dir: RecordDir) -> bool:
    """Whether the server put a part of the reply in the wrong place, and it was taken as it came."""
    reply = attempt.reply
    if not reply.requests:
        return False
    calls = (call for message in reply.messages for call in message.tool_calls)
    if any(mended_arguments(call.arguments) != call.arguments for call in calls):
        return True
    if reply.answer.strip() or reply.failure:
        return False
    with suppress(ValueError, LookupError, AttributeError):
        log = _log(attempt, record_dir)
        sent, received = json.loads(log.split("\n", 2)[1]), log.rpartition("\n< ")[2]
        pieces = (re.findall(rf'"{name}": ?("(?:[^"\\]|\\.)*+")', received) for name in REASONING)
        return answer_in_reasoning(sent, ("".join(map(json.loads, found)) for found in pieces)) is not None
    return False


def _cut_prompt(log: str, request: Request) -> Failure | None:
    """The body of a request is the second line of its raw log."""
    try:
        return cut_prompt(json.loads(log.split("\n", 2)[1]), request.usage, request.details)
    except (ValueError, LookupError, AttributeError):
        return None


def _is_empty(reply: Reply) -> bool:
    if reply.answer or reply.files is not None or not reply.requests:
        return False
    last = reply.requests[-1]
    return last.status == 200 and (not last.usage.output_tokens if last.usage else reply.first_token_s is None)


def _trickled(attempt: Attempt, record_dir: RecordDir) -> bool:
    """The log has no times. But no hosted model that is at work sends fewer than two events a second."""
    reply = attempt.reply
    if reply.first_token_s is None or "weights_sha256" in reply.facts:
        return False
    return 0 < _log(attempt, record_dir).count("\ndata:") < 2 * (attempt.timeout_s - reply.first_token_s)


def _log(attempt: Attempt, record_dir: RecordDir) -> str:
    try:
        return (record_dir.folder / f"{attempt.id}.log").read_text(errors="replace")
    except OSError:
        return ""
