"""What a run would buy, why, and for about how much. It reads the store and calls nobody."""

import json
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import msgspec

from bakeoff import words
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Cell, Comparison
from bakeoff.config.templates import texts_in
from bakeoff.engine.asking_again import can_ask_again
from bakeoff.engine.judge_plan import plan_judging
from bakeoff.engine.logged import shows_agreement
from bakeoff.engine.search import searches
from bakeoff.engine.session import Session
from bakeoff.engine.staleness import Staleness, known_calls
from bakeoff.engine.toolbox import as_first_sent
from bakeoff.errors import UserError
from bakeoff.harnesses.api.content import media_type
from bakeoff.harnesses.base import harness_for
from bakeoff.scoring.statistics import smallest_margin
from bakeoff.store.attempts import FIRST_TRY
from bakeoff.store.pricing import CHARACTERS_PER_TOKEN, charge_of, estimate
from bakeoff.store.records import FORMAT, Attempt, Record, Reply, Usage
from bakeoff.store.redaction import Redactor
from bakeoff.store.results import CheckRecord, RunRecord

_UNANSWERED = ("blocked", "failed", "unknown")
_ATTACHMENT_CHARACTERS = 8000  # an image or a short PDF costs far fewer tokens than its bytes suggest
_GUESSED_OUTPUT_TOKENS = 500
_GUESSED_TURNS = 5
_GUESSED_AGENT_TOKENS = 100_000  # an agent's own prompt and tools come to some 20,000, and it sends them every turn


class LanePlan(Record, frozen=True, kw_only=True):
    """What a run would reuse and buy for one lane."""

    request: str  # for the first case that is to be bought
    reused: int
    calls: int  # first tries
    retries: int  # those that are known to be needed already
    rechecks: int  # answers that a command has yet to check; each that fails buys a retry
    held: tuple[str, ...]  # why cells will stay without an answer
    why: dict[str, int]
    estimated_usd: float | None
    basis: str
    note: str | None = None
    tools: tuple[str, ...] = ()  # that the request offers
    tool_tokens: int = 0  # a guess; they are sent with every call
    why_checked: dict[str, int] = msgspec.field(
        default_factory=dict
    )  # why stored answers to code cases are checked again


class Plan(Record, frozen=True, kw_only=True):
    """What a run would reuse, buy and cost."""

    schema_version: int = FORMAT
    name: str
    cells: int
    reused: int
    calls: int  # first tries
    retries: int
    judge_calls: int
    estimated_usd: float | None  # null when any lane's is unknown
    judge_estimated_usd: float | None  # part of estimated_usd
    budget_usd: float | None
    cases: int
    groups: int  # what intervals count: the cases, unless a group_column joins some
    margin: float | None  # null in a race, which decides nothing
    smallest_margin: float
    lanes: dict[str, LanePlan]
    searches: bool = False  # the figures are then for finishing the lanes whose turn it is


def make_plan(session: Session, staleness: Staleness, *, show_requests: bool = True) -> Plan:
    comparison = session.comparison
    lanes = {lane.name: _lane_plan(lane, session, staleness, show_requests) for lane in comparison.lanes}
    judge_calls, judge_usd = _judge_plan(session, staleness)
    estimates = [judge_usd, *(lane.estimated_usd for lane in lanes.values())]
    counted = [case for case in comparison.cases if not case.top_up]
    return Plan(
        name=comparison.name,
        cells=len(comparison.cells),
        reused=sum(lane.reused for lane in lanes.values()),
        calls=sum(lane.calls for lane in lanes.values()),
        retries=sum(lane.retries for lane in lanes.values()),
        judge_calls=judge_calls,
        estimated_usd=None if None in estimates else round(sum(filter(None, estimates)), 8),
        judge_estimated_usd=judge_usd,
        budget_usd=comparison.budget_usd,
        cases=len(counted),
        groups=(groups := len({case.sampling_unit for case in counted})),
        margin=comparison.margin if comparison.mode == "bakeoff" else None,
        smallest_margin=smallest_margin(groups),
        lanes=lanes,
        searches=searches(comparison),
    )


def _judge_plan(session: Session, staleness: Staleness) -> tuple[int, float | None]:
    judge = session.comparison.judge
    if judge is None:
        return 0, 0
    planned = plan_judging(session.comparison, staleness.runs, session.store)
    costs = [0 if _is_free(judge.lane) else estimate(judge.lane, usage) for usage in planned]
    return len(planned), None if None in costs else round(sum(filter(None, costs)), 8)


def _is_free(lane: Lane) -> bool:
    return lane.runs_model or lane.prepaid


def _lane_plan(lane: Lane, session: Session, staleness: Staleness, show_request: bool) -> LanePlan:
    comparison = session.comparison
    stopped = session.holds.get(lane.name)
    halted = session.caller.breaker.blocked_reason(lane) if session.caller else None
    needs = [] if halted else known_calls(session, staleness, lambda cell: cell.lane is lane)
    rechecks = sum(cell.lane is lane and _may_retry_later(cell.case, comparison) for cell in staleness.unchecked)
    damage = [run.hold for run in staleness.runs.values() if run.lane == lane.name and run.evidence == "unknown"]
    first = [cell for cell, call in needs if call.prefix == FIRST_TRY]
    retries = [cell for cell, call in needs if call.prefix != FIRST_TRY]
    former = {cell.path: run for cell in first if (run := session.files.find(cell, RunRecord)) and run.attempts}
    answered = staleness.attempts_of(lane)
    known_cases = {attempt.case for attempt in answered}
    why = Counter(_why(cell, staleness.runs[cell.path], former.get(cell.path), known_cases, session) for cell in first)
    edits = (_why_checked(cell, session) for cell in staleness.unchecked if cell.lane is lane)
    if retries:
        why["a retry, since the first try fails today's check"] = len(retries)
    runs = [run for run in staleness.runs.values() if run.lane == lane.name and run.evidence not in _UNANSWERED]
    usd, basis = _estimate(lane, [*first, *retries], runs, list(former.values()))
    case = first[0].case if first else comparison.cases[0]
    try:
        case = as_first_sent(case, comparison) if show_request else case
    except UserError:  # lint says why
        show_request = False
    request = harness_for(lane, comparison).describe(case) if show_request else "(not shown while lint finds errors)"
    if lane.logged and not first and not can_ask_again(comparison):
        request = "no call"
    return LanePlan(
        request=Redactor.for_lanes([lane]).text(request),
        reused=len(runs),
        calls=len(first),
        retries=len(retries),
        rechecks=rechecks if lane.makes_calls else 0,
        held=tuple(hold.message for hold in (stopped, halted, *damage) if hold),
        why=dict(why.most_common()),
        why_checked=dict(Counter(filter(None, edits))),
        estimated_usd=usd,
        basis=basis,
        note=_logged_note(lane, comparison, staleness),
        tools=tuple(tool.name for tool in case.request.tools) if lane.makes_calls else (),
        tool_tokens=_tool_tokens(case) if lane.makes_calls else 0,
    )


def _logged_note(lane: Lane, comparison: Comparison, staleness: Staleness) -> str | None:
    cells = [cell for cell in comparison.cells if cell.lane is lane and cell.logged]
    open_cells = [cell for cell in cells if shows_agreement(cell.case) and not staleness.runs[cell.path].asked_again]
    if not (open_cells and lane.name == comparison.baseline and can_ask_again(comparison)):
        return "The log's replies stand as its answers." if cells else None
    each = estimate(lane, _guessed_usage(lane, open_cells))
    most = words.counted(len(open_cells), "call") + (
        "" if each is None else f", about {words.usd(each * len(open_cells))}"
    )
    return f"The log's replies stand as its answers. If a close result needs it, it is asked again: at most {most}."


def _may_retry_later(case: Case, comparison: Comparison) -> bool:
    """Whether checks that the plan does not run may ask for a retry."""
    can_count = comparison.attempts > 1 and any(check.runs_in_production for check in case.checks)
    return case.slow_to_check and (can_count or comparison.always_retries)


def _why(cell: Cell, run: RunRecord, former: RunRecord | None, known_cases: set[str], session: Session) -> str:
    """`former` is what the last run of this comparison wrote for the cell."""
    if run.failure and run.attempts:
        return f"the last try ended in an error ({run.failure.layer}: {run.failure.detail})"
    if former is None and cell.repeat > 1:
        first_repeat = session.files.find(Cell(cell.case, cell.lane, 1), RunRecord)
        former = first_repeat if first_repeat and first_repeat.attempts else None
    changes = _changes(former.attempts[0], cell) if former else []
    if changes:
        return "; ".join(changes)
    if former and former.key == cell.key and former.attempts[0].timeout_s != cell.lane.timeout_s:
        return _change("timeout_s", former.attempts[0].timeout_s, cell.lane.timeout_s)
    if cell.case.name in known_cases:
        return "a new repeat"
    return "a case that this lane has not answered" if known_cases else "this lane has no answers yet"


def _changes(earlier: Attempt, cell: Cell) -> list[str]:
    before, after = earlier.settings | {"round": earlier.round}, cell.lane.settings | {"round": cell.round}
    changes = [
        _change(key, before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)
    ]
    if earlier.prompt_digest != cell.prompt_digest:
        changes.append("the prompt changed")
    if earlier.inputs_digest != cell.case.inputs_digest:
        changes += _repository_changes(earlier.reply, cell.case) or ["an input changed"]
    return changes


def _repository_changes(earlier: Reply, case: Case) -> list[str]:
    if not (repository := case.repository):
        return ["the repository was taken away"] if earlier.commit else []
    if not earlier.commit:  # an earlier version did not record it
        return ["the commit, the setup or an input changed"]
    changes = (
        [] if earlier.commit == repository.commit else [_change("commit", earlier.commit[:7], repository.commit[:7])]
    )
    return changes + ["the setup changed"] * (earlier.setup_digest != digest(repository.setup))


def _why_checked(cell: Cell, session: Session) -> str | None:
    """What was edited since the stored answer to a code case got its verdict."""
    former = session.files.find(cell, CheckRecord) if cell.case.repository else None
    verdict = next(filter(None, former.verdicts), None) if former else None
    if not verdict or verdict.checks_digest == cell.case.checks_digest:
        return None
    digests = {result.tests_digest for result in verdict.results} - {None}
    return (
        "the hidden tests changed" if digests - {cell.case.hidden_tests_digest} else "the checks or their files changed"
    )


def _change(setting: str, before: object, after: object) -> str:
    texts = [
        "none" if v is None else v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in (before, after)
    ]
    return f"{setting}: {' → '.join(texts)}" if max(map(len, texts)) <= 60 else f"{setting} changed"


def _estimate(
    lane: Lane, cells: Sequence[Cell], own: Sequence[RunRecord], former: Sequence[RunRecord]
) -> tuple[float | None, str]:
    if not cells:
        return 0, "nothing to buy"
    if _is_free(lane):
        return 0, "it runs on this machine" if lane.runs_model else "the plan covers it"
    same_model = [run for run in former if run.attempts[0].settings["model"] == lane.model]
    for runs, basis in ((own, "this lane's earlier attempts"), (same_model, "earlier attempts of this model")):
        repriced = [_repriced(run, lane) for run in runs]
        if known := [usd for usd in repriced if usd is not None]:
            return round(fmean(known) * len(cells), 8), f"from {basis}, retries included"
    sizes = [(run.charge.input_tokens, run.charge.output_tokens or 0) for run in former if run.charge.input_tokens]
    if sizes:
        usage = Usage(input_tokens=round(fmean(s[0] for s in sizes)), output_tokens=round(fmean(s[1] for s in sizes)))
        basis = "from the tokens of earlier attempts by another model"
    elif all(cell.case.logged and not cell.case.logged.guessed for cell in cells):
        usage = _guessed_usage(lane, cells)
        basis = f"from the log's counts: {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out for each call"
    else:
        usage = _guessed_usage(lane, cells)
        basis = f"a guess: {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out for each call, and no retry"
        basis += f"; {_GUESSED_TURNS} calls for a conversation" if any(c.case.request.loop for c in cells) else ""
    each = estimate(lane, usage)
    calls = sum(_GUESSED_TURNS if cell.case.request.loop and not sizes else 1 for cell in cells)
    return (None, "no price is known; give the lane a price") if each is None else (round(each * calls, 8), basis)


def _repriced(run: RunRecord, lane: Lane) -> float | None:
    return charge_of((request for attempt in run.attempts for request in attempt.reply.requests), lane).usd


def _tool_tokens(case: Case) -> int:
    """A guess at what the tools' definitions add to every call."""
    tools = case.request.tools
    return round(len(msgspec.json.encode(tools)) / CHARACTERS_PER_TOKEN) if tools else 0


def _guessed_usage(lane: Lane, cells: Sequence[Cell]) -> Usage:
    def tokens(cell: Cell) -> tuple[float, float]:
        files = sum(_ATTACHMENT_CHARACTERS if media_type(f) else f.path.stat().st_size for f in cell.case.inputs)
        own = sum(map(len, texts_in([lane.system, lane.wording, lane.messages])))
        if logged := cell.case.logged:
            return logged.input_tokens + own / CHARACTERS_PER_TOKEN, logged.output_tokens
        sent = (len(cell.case.prompt) + own + files) / CHARACTERS_PER_TOKEN + _tool_tokens(cell.case) + 10
        return sent, _GUESSED_OUTPUT_TOKENS * (5 if lane.third_party else 1)

    sent, answered = (round(fmean(counts)) for counts in zip(*map(tokens, cells), strict=True))
    return Usage(
        input_tokens=sent + (_GUESSED_AGENT_TOKENS if lane.third_party else 0),
        output_tokens=min(lane.max_tokens or 10**9, answered),
    )
