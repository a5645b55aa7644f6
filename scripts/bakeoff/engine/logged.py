"""A logged reply as a lane's attempt, and what it means if the model, asked again, does not repeat it."""

from collections.abc import Sequence

from msgspec.structs import replace

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import all_checks, conclusive_result
from bakeoff.config.conversation import Message, calls_as_json
from bakeoff.config.digests import digest
from bakeoff.config.logged import Logged
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.config.model_names import likeness
from bakeoff.harnesses.api.failures import ENDINGS
from bakeoff.scoring.outcomes import breaks_a_logged_tool
from bakeoff.store.identity import identity_of
from bakeoff.store.production import usage_of
from bakeoff.store.records import BLAME_RULES, Attempt, Failure, Reply, Request, System, Verdict

_PRODUCTION = System(name="production", os="", machine="", python="")
_NOT_REPEATED = "This is the logged reply. Asked again, the model gave another."


def logged_attempt(cell: Cell, logged: Logged) -> Attempt:
    """It is made from the row each time, and never stored. Its id outlives a change of the lane's route."""
    at, answer = logged.moment.isoformat(timespec="milliseconds"), logged.text
    request = Request(
        at=at,
        reported_model=logged.model or None,
        model_source="the log",
        usage=None if logged.guessed else usage_of(logged),
        billed_usd=logged.usd if logged.billed else None,
    )
    reply = Reply(
        answer=answer if answer.strip() or not logged.calls else calls_as_json(logged.calls),
        failure=Failure(layer="model", detail="cut_off", message=ENDINGS["cut_off"]) if logged.cut_off else None,
        requests=(request,),
        duration_s=logged.duration_s,
        messages=(Message("assistant", answer, tool_calls=logged.calls),) if logged.calls else (),
    )
    return Attempt(
        id=digest([cell.case.name, cell.repeat, answer, calls_as_json(logged.calls)])[:20],
        key=cell.key,
        case=cell.case.name,
        repeat=cell.repeat,
        round=cell.round,
        variant=cell.lane.variant,
        settings=cell.lane.settings,
        prompt_digest=cell.prompt_digest,
        inputs_digest=cell.case.inputs_digest,
        evidence="simulated" if cell.lane.simulated else "manual",
        started_at=at,
        timeout_s=cell.lane.timeout_s,
        concurrency=1,
        system=_PRODUCTION,
        bakeoff_version="",
        bakeoff_commit=None,
        log=None,
        reply=reply,
        blame_rules=BLAME_RULES,
    )


def shows_agreement(case: Case) -> bool:
    """Whether a second answer to it would show how well the logged model agrees with itself."""
    is_faithful = case.logged is not None and not (case.logged.rebuilt or case.logged.cut_off)
    return is_faithful and any(check.agreement and not (check.is_opinion or check.runs_code) for check in case.checks)


def second_answer(cell: Cell, logged: Logged, bought: Sequence[Attempt]) -> Attempt | None:
    """The first whole answer of the very model that is in the log. Any other would lower the bar for no reason."""

    def counts(attempt: Attempt) -> bool:
        names = (request.reported_model for request in attempt.reply.requests if request.reported_model)
        is_other = bool(logged.model) and any(likeness(logged.model, name) == "other" for name in names)
        is_whole = attempt.evidence == "live" and not attempt.reply.failure and bool(attempt.reply.answer.strip())
        return is_whole and not is_other and identity_of(attempt, cell.lane)[0] != "mismatch"

    return next(filter(counts, bought), None) if shows_agreement(cell.case) else None


def with_second_answer(verdict: Verdict, again: Attempt, cell: Cell, comparison: Comparison) -> Verdict:
    """The logged reply's verdict, failed where the second answer differs from it and has no other fault.

    A logged reply agrees with itself by definition. So each case that is asked again can only lower the baseline
    towards what it would score on all of them, whichever cases those are and wherever the asking stops.
    """
    output = Output(again.reply.answer, messages=again.reply.messages, attempt=again)
    context, results = Context(cell.case, comparison, cell.lane), list(verdict.results)
    for n, check in enumerate(all_checks(cell.case)):
        if check.is_opinion or check.runs_code or (result := conclusive_result(n, output, context)).outcome == "pass":
            continue
        if not check.agreement or result.outcome == "error" or breaks_a_logged_tool(cell.case, result):
            return verdict
        results[n] = replace(result, output=f"{_NOT_REPEATED} {result.output}")
    return replace(verdict, results=tuple(results))
