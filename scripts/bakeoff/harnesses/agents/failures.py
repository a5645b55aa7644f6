"""Putting the end of an agent's attempt on its layer."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff import limits
from bakeoff.config.lane import Lane
from bakeoff.harnesses.agents.launch import AgentReport
from bakeoff.harnesses.api.failures import ENDINGS, IDLE_SHARE, error_text, http_failure
from bakeoff.sandbox.disk import is_full
from bakeoff.sandbox.processes import Finished
from bakeoff.store.blame import NO_SPACE, RUN_AGAIN, SLEPT, disk_full
from bakeoff.store.records import Failure

if TYPE_CHECKING:
    from bakeoff.harnesses.relay.relay import Relay

_HIDDEN = re.compile(
    r"No such file|not found|ENOENT|No module named|Cannot find module|Read-only file|EROFS|not permitted"
    r"|Permission denied|[Cc]an(no|')t (open|create)"
)
_CUT_OFF = re.compile(r"refused|REFUSED|[Uu]nreachable|ENETUNREACH|resolve host|name resol|EAI_AGAIN|Connection error")
_NETWORK = "It may reach only its model. List what else it needs under the lane's `network`, such as localhost:5432."
_SANDBOX = (
    "The sandbox may be the cause: it hides the project and your home, and allows writing only in the working folder. "
    "List what the program must read under the lane's `readable`, or set `full_access: true`."
)


def machine_failure(lane: Lane, done: Finished, scratch: Path, slept_s: float) -> Failure | None:
    """What this machine did to the attempt. An agent may well report success after it could not write its work."""
    if done.ending == "timeout" and slept_s > IDLE_SHARE * lane.timeout_s:
        return SLEPT
    # Its output may quote such words from the task, so they count only beside other signs.
    if is_full(scratch, done.stdout + done.stderr) or (not done.ok and NO_SPACE.search(done.stderr)):
        return disk_full(f"The disk of {scratch.parent}")
    return None


def classify_failure(
    lane: Lane,
    done: Finished,
    account: AgentReport,
    relay: "Relay | None",
    *,
    changed: bool,
    confined: bool,
    offline: bool,
) -> Failure | None:
    """The relay saw the provider's own words, so it is believed before the agent."""
    if relay and relay.fatal:
        return relay.fatal
    calls = relay.calls if relay else []
    served = [call.exchange.completion for call in calls if call.exchange.served]
    working = bool(served) if calls else account.working or changed
    if done.ending == "timeout":
        return _timeout(lane, relay, working)
    if done.ending == "limit":
        if working:
            return Failure(layer="model", detail="limit", message=f"It {done.how}.")
        message = f"It {done.how}, with no sign of the model working."
        return Failure(layer="setup", detail="limit", message=message, next_step="Raise it in the config.")
    if done.ending == "overflow":
        message = f"It printed more than the limit of {limits.REPLY_BYTES // limits.MIB} MiB."
        return Failure(layer="harness", detail="too_large", message=message, next_step="See the raw log.")
    failed = not done.ok or account.error is not None or not account.complete
    if relay and relay.failure and (failed or not served):
        return relay.failure
    ending = account.ending or (served[-1].ending if served else None)
    # The user's own program may mean to stop a reply short, as a classifier that asks for one token does.
    accepted = account.answer.strip() and (changed or not lane.third_party)
    if ending in ENDINGS and (failed or not accepted):
        return Failure(layer="model", detail=ending, message=ENDINGS[ending])
    if not failed:
        return None
    if account.error and isinstance(account.status, int):
        failure = http_failure(account.status, account.error, lane)
        if lane.prepaid and failure.detail == "auth":
            return Failure(layer="setup", detail="auth", message=failure.message, next_step="Sign in to the CLI again.")
        return failure
    return _broken(lane, done, account, confined, offline)


def _timeout(lane: Lane, relay: "Relay | None", working: bool) -> Failure:
    last = relay.cut.exchange if relay and relay.cut else None
    silent = last and (last.stalled(lane.timeout_s) if last.served else last.silent_s > IDLE_SHARE * lane.timeout_s)
    waited = working and silent
    if working and not waited:
        return Failure(
            layer="model", detail="timeout", message=f"The work was not finished within {lane.timeout_s:g} s."
        )
    why = "waiting for the provider used up the time" if waited else "there was no sign of the model working"
    message = f"No answer within {lane.timeout_s:g} s: {why}."
    if relay and not relay.calls and lane.third_party:
        message = f"{lane.harness} sent no request within {lane.timeout_s:g} s."
        next_step = "See the raw log. A busy machine starts a CLI slowly: lower the concurrency, or raise timeout_s."
        return Failure(layer="harness", detail="timeout", message=message, next_step=next_step)
    return Failure(layer="provider", detail="timeout", message=message, next_step=RUN_AGAIN)


def _broken(lane: Lane, done: Finished, account: AgentReport, confined: bool, offline: bool) -> Failure:
    name = lane.harness if lane.third_party else "The command"
    said = error_text(account.error) if account.error else done.output_tail
    next_step = _SANDBOX if confined and _HIDDEN.search(said) else f"See the raw log. {RUN_AGAIN}"
    if offline and _CUT_OFF.search(said):
        next_step = _NETWORK
    if done.ending == "unstarted":
        return Failure(
            layer="setup", detail="missing_program", message=f"{name} could not start: {said}", next_step=next_step
        )
    what = "reported an error" if account.error else "ended without finishing its turn" if done.ok else done.how
    detail = "reported_error" if account.error else "unfinished" if done.ok else "crash"
    return Failure(
        layer="harness", detail=detail, message=f"{name} {what}" + (f": {said}" if said else "."), next_step=next_step
    )
