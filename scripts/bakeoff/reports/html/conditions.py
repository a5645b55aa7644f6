"""The settings and versions that someone needs to repeat a run."""

import json
from collections.abc import Iterable

from bakeoff import __version__
from bakeoff.config.digests import digest
from bakeoff.config.lane import Lane
from bakeoff.config.options import Json
from bakeoff.decision.summary import Summary
from bakeoff.scoring.lane_summary import LaneSummary
from bakeoff.scoring.lanes import Scores
from bakeoff.words import listed, one_line, points, usd

VALUE_CHARACTERS = 2_000
NAMES_ONLY = ("headers", "env")  # a report gets mailed, and their values may be private
CAN_HOLD_A_PROMPT = ("system", "wording", "adapted", "messages", "response_format", "extra_body", "command", "args")


_ATTEMPTS = {1: "no retry", 2: "one retry where production would make it", 3: "one retry after every failure"}


def _distinct(values: Iterable[str | None]) -> str:
    return listed(sorted(set(filter(None, values))), 8)


def _period(times: Iterable[str | None]) -> str:
    minutes = sorted({time[:16].replace("T", " ") for time in times if time})
    return f"{' to '.join(dict.fromkeys([minutes[0], minutes[-1]]))} UTC" if minutes else ""


def run_conditions(scores: Scores, summary: Summary) -> dict[str, str]:
    comparison = scores.comparison
    attempts = [attempt for one in scores.outcomes for attempt in one.calls]
    systems = {attempt.system for attempt in attempts}
    builds = {(attempt.bakeoff_version, attempt.bakeoff_commit) for attempt in attempts}
    timings = [lane.timing for lane in summary.lanes.values()]
    found = {
        "Config": comparison.source,
        "Answers made": _period(time for timing in timings for time in (timing.first_at, timing.last_at)),
        "Round": comparison.round,
        "Cases": f"{summary.cases:,}: {listed(dict.fromkeys(case.group for case in comparison.cases), 8)}",
        "Digest of the cases": digest([(c.name, c.prompt_digest, c.inputs_digest) for c in comparison.cases]),
        "Checks": _distinct(check.kind for case in comparison.cases for check in case.checks) or "none",
        "Repeats": str(comparison.repeats),
        "Attempts": _ATTEMPTS[comparison.attempts + comparison.always_retries],
        "Concurrency": listed(map(str, sorted({limit for timing in timings for limit in timing.concurrency}))),
        "Margin": points(comparison.margin),
        "Hourly rate": "not set" if comparison.hourly_rate_usd is None else usd(comparison.hourly_rate_usd),
        "Budget": None if comparison.budget_usd is None else usd(comparison.budget_usd),
        "Judge": comparison.judge and f"{comparison.judge.lane.model} ({comparison.judge.lane.harness})",
        "Systems": _distinct(
            f"{scores.veil('machine', s.name)} ({s.os}, {s.machine}, Python {s.python})" for s in systems
        ),
        "Answers made by": _distinct(f"bakeoff {version} {(commit or '')[:12]}".strip() for version, commit in builds),
        "Report made by": f"bakeoff {__version__}",
    }
    return {label: value for label, value in found.items() if value}


def _setting(name: str, value: Json, with_text: bool) -> str:
    if name in CAN_HOLD_A_PROMPT and not with_text:
        return "left out"
    if name in NAMES_ONLY:
        return f"{', '.join(value)} (values left out)"
    return one_line(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), VALUE_CHARACTERS)


def _counts(counts: dict[str, int]) -> str:
    return listed((f"{name} ({count:,})" for name, count in counts.items()), 8)


def _of_lane(lane: Lane, found: LaneSummary, with_text: bool) -> dict[str, Json]:
    settings = lane.shown_settings() | {
        "harness_version": ", ".join(found.harness_versions),
        "lab": lane.lab,
        "plan": lane.plan,
        "variant": lane.variant,
        "timeout_s": None if lane.answers_file else f"{lane.timeout_s:g}",
        "price": lane.price and f"{usd(lane.price.input)} in, {usd(lane.price.output)} out, per million tokens",
        "data_path": lane.data_path,
        "rollback": lane.rollback,
        "identity": "vouched for" if found.vouched and found.identity == "unverified" else found.identity,
        "reported model": listed(found.reported_models),
        "serving hosts": _counts(found.hosts),
        "evidence": _counts(found.evidence),
        "lane_id": found.lane_id,
    }
    return {name: _setting(name, value, with_text) for name, value in settings.items() if value not in (None, "")}


def lane_conditions(scores: Scores, summary: Summary) -> dict[str, list[str]]:
    """For each setting that any lane has, every lane's value."""
    comparison = scores.comparison
    lanes = [_of_lane(lane, summary.lanes[lane.name], scores.veil.with_text) for lane in comparison.lanes]
    return {name: [lane.get(name, "") for lane in lanes] for name in dict.fromkeys(n for lane in lanes for n in lane)}
