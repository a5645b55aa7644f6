"""Results written as one letter for each cell, for tests of what is computed from results."""

from dataclasses import dataclass, field
from pathlib import Path

from bakeoff.checks.equals import Equals
from bakeoff.config.conversation import Message
from bakeoff.config.lane import lane_class
from bakeoff.config.model import CASE_KINDS, Case, Comparison
from bakeoff.decision.choice import Choice
from bakeoff.decision.summary import summarize
from bakeoff.scoring.lanes import Scores
from bakeoff.store.identity import receipt_of, worst
from bakeoff.store.pricing import charge_of
from bakeoff.store.records import Attempt, CheckResult, Failure, Mark, Reply, Request, System, Usage, Verdict
from bakeoff.store.results import CellResult, CheckRecord, JudgeRecord, Preflight, ReceiptRecord, Results, RunRecord

# Whether each attempt passes: at once, on the retry, never, not yet (its retry is held up), and with no retry.
ANSWERED = {"p": [True], "r": [False, True], "f": [False, False], "h": [False], "w": [False]}
OUTAGE = Failure(layer="provider", detail="server_error", message="HTTP 503", next_step="Run again later.")
ERRORS = {
    "e": OUTAGE,
    "s": Failure(layer="setup", detail="stopped_early", message="The lane was stopped."),
    "b": Failure(layer="setup", detail="budget", message="The budget ran out."),
}
KEYED = {"checks": (Equals(kind="equals", expected=""),)}  # for `case`: a check that production cannot run


@dataclass
class Script:
    """A lane's cells, case by case and repeat by repeat, and what each of its attempts looks like."""

    outcomes: str
    usd: float | None = 0.01
    lane: dict = field(default_factory=dict)
    request: dict = field(default_factory=dict)
    reply: dict = field(default_factory=dict)
    day: str = "2026-07-01"
    machine: str = "desk"
    cluster: str | None = None
    output: str | None = None  # of a failed check; by default each cell has its own
    marks: list[dict] = field(default_factory=list)  # on every final answer
    reviewed: int | None = None  # or only on those of so many cells


def _attempt(cell, script, number, failure=None):
    at = f"{script.day}T12:00:00.000+00:00"
    served = {
        "reported_model": cell.lane.model,
        "sent_effort": cell.lane.effort,
        "usage": Usage(input_tokens=100, output_tokens=20),
        "billed_usd": script.usd,
    }
    request = Request(at=at, served=False) if failure else Request(at=at, **served | script.request)
    reply = {"answer": f"an answer of {cell.lane.name}", "duration_s": 2.0, "first_token_s": 0.5} | script.reply
    return Attempt(
        id=f"{cell.path}/{number}",
        key=cell.key,
        case=cell.case.name,
        repeat=cell.repeat,
        round=None,
        variant=None,
        settings=cell.lane.settings,
        prompt_digest="",
        inputs_digest="",
        evidence="failed" if failure else "simulated" if cell.lane.simulated else "live",
        started_at=at,
        timeout_s=900,
        concurrency=1,
        system=System(name=script.machine, os="Linux", machine="x86_64", python="3.11", cluster=script.cluster),
        bakeoff_version="1",
        bakeoff_commit="abc1234",
        log=None,
        reply=Reply(failure=failure, requests=(request,), **reply),
    )


def _result(cell, script, position):
    letter, where = script.outcomes[position], {"case": cell.case.name, "lane": cell.lane.name, "repeat": cell.repeat}
    passes = ANSWERED.get(letter, [])
    attempts = [_attempt(cell, script, n) for n in range(len(passes))]
    output = script.output or f"{cell.path} is wrong"
    checks = [
        CheckResult(kind="equals", name="equals", outcome="pass" if ok else "fail", output=output) for ok in passes
    ]
    verdicts = [Verdict(attempt=a.id, checks_digest="", results=(c,)) for a, c in zip(attempts, checks, strict=True)]
    if letter == "e":
        attempts, verdicts = [_attempt(cell, script, 0, OUTAGE)], [None]
    status = "error" if letter in ERRORS else "pass" if passes[-1] else "fail"
    wrong = Failure(layer="model", detail="wrong", message=output)
    receipts = tuple(receipt_of(attempt, cell.lane) for attempt in attempts)
    marked = passes and script.marks and (script.reviewed is None or position < script.reviewed)
    usual = {"attempt": attempts[-1].id, "reviewer": "one", "at": "", "accepted": status == "pass"} if marked else {}
    return CellResult(
        cell=cell,
        run=RunRecord(
            **where,
            key=cell.key,
            status=status,
            first_try=letter == "p",
            failure=None if status == "pass" else ERRORS.get(letter, wrong),
            hold=OUTAGE if letter == "h" else ERRORS.get(letter),
            pending=False,
            evidence=attempts[-1].evidence if attempts else "blocked",
            answer=attempts[-1].reply.answer if passes else None,
            duration_s=2.0 * len(passes) or None,
            charge=charge_of([request for attempt in attempts for request in attempt.reply.requests], cell.lane),
            attempts=tuple(attempts),
            errors=(),
            delivered=max(0, len(passes) - 1) if cell.case.checks and cell.case.checks[0].runs_in_production else 0,
        ),
        check=CheckRecord(**where, status=status, first_try=letter == "p", verified=None, verdicts=tuple(verdicts)),
        receipt=ReceiptRecord(**where, identity=worst(receipt.identity for receipt in receipts), attempts=receipts),
        judge=JudgeRecord(**where, status="not_requested"),
        marks={attempts[-1].id: tuple(Mark(**usual | mark) for mark in script.marks)} if marked else {},
    )


def scripted(lanes, *, repeats=1, case=lambda n: {}, preflight=None, **config):
    """`lanes` maps names to Scripts or to their outcomes; the first is the baseline. The kinds of case take turns."""
    scripts = {name: Script(script) if isinstance(script, str) else script for name, script in lanes.items()}
    baseline = next(iter(scripts))
    check = Equals(kind="equals", expected="", in_production=True)
    usual = {"folder": Path(), "checks": (check,)}
    comparison = Comparison(
        name="job",
        project=Path(),
        source="config.yaml",
        cases=tuple(
            Case(
                **usual
                | {"name": f"case{n}", "kind": CASE_KINDS[n % 5], "messages": (Message("user", f"{n}?"),)}
                | case(n)
            )
            for n in range(len(scripts[baseline].outcomes) // repeats)
        ),
        lanes=tuple(
            lane_class(script.lane.get("harness", "api"))(
                **{"name": name, "model": f"{name}-model", "provider": "openrouter"} | script.lane
            )
            for name, script in scripts.items()
        ),
        baseline=baseline,
        repeats=repeats,
        **config,
    )
    cells = (_result(cell, scripts[cell.lane.name], n // len(scripts)) for n, cell in enumerate(comparison.cells))
    return Results(comparison, tuple(cells), preflight or Preflight())


def decided(results):
    return summarize(Choice(Scores(results)))


def versus(base, new, **config):
    return decided(scripted({"base": base, "new": new}, **config)).versus_baseline["new"]


def missing(found):
    """The gates between a candidate and the next higher decision."""
    lacking = [gate for gate in found.gates if not gate.met]
    level = found.obstacle.guards if found.obstacle else "default"
    return [gate.name for gate in lacking if gate.guards == level]
