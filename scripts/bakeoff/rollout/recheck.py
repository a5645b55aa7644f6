"""A live log as a comparison of its own: the new model's logged answers against the old model, asked now."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace as amend

from bakeoff.config.conversation import Message
from bakeoff.config.digests import digest, slug
from bakeoff.config.lane import Lane, Spec
from bakeoff.config.lanes import lane_specs
from bakeoff.config.model import Cascade, Comparison
from bakeoff.config.recheck import Recheck
from bakeoff.config.text import shown
from bakeoff.config.yaml_text import yaml_text
from bakeoff.decision.assessment import Assessment
from bakeoff.decision.choice import Candidate, Choice
from bakeoff.decision.recheck import Rechecking, Ruling, fails_too_often
from bakeoff.errors import UserError
from bakeoff.importers.logs.bodies import parsed
from bakeoff.importers.logs.examples import Example, sampled
from bakeoff.importers.logs.keys import scrubbed
from bakeoff.importers.logs.reading import log_files, requests_in
from bakeoff.importers.logs.replies import could_be_a_label, text_and_data
from bakeoff.importers.logs.request import LoggedRequest
from bakeoff.importers.logs.spool import scratch_database
from bakeoff.importers.logs.summary import left_out_lines
from bakeoff.importers.logs.traffic import Drawn, ModelTraffic, Traffic
from bakeoff.pipeline.build import open_comparison
from bakeoff.pipeline.in_process import building, choice_of, run_with_progress
from bakeoff.rollout.export import candidate_named
from bakeoff.rollout.live_log import Asked, LiveLog
from bakeoff.rollout.news import news
from bakeoff.rollout.sample import Sample
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.paired import Paired
from bakeoff.scoring.pairing import Row
from bakeoff.scoring.statistics import percentile
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.gitignore import protect_results
from bakeoff.terminal import say
from bakeoff.words import counted, listed, percent, seconds

_CARRIED = (
    "judge", "head_to_head", "margin", "budget_usd", "concurrency", "timeout_s", "sandbox", "limits", "routes",
    "report_text", "job", "max_p95_latency_s", "failure_cost_usd", "hourly_rate_usd", "production_cached_share",
)  # fmt: skip
_OWN_PROMPT = ("system", "system_file", "wording", "messages", "skills", "adapted")
_AGAIN = "asked-again"


@dataclass(frozen=True)
class Rechecked:
    """How a recheck ended. With no answer of the new model's there is no comparison, and so no report."""

    ruling: Ruling
    comparison: Comparison | None = None
    spent_usd: float = 0


@dataclass(frozen=True)
class _Live:
    """The lane that is at work in a log, and what the log says of it."""

    lane: Lane
    candidate: Candidate
    asked: Asked
    of_all: float  # its share of the requests to it and to the old model
    totals: ModelTraffic
    drawn: Sequence[Drawn]
    examples: Sequence[Example]  # of those


def recheck(choice: Choice, config: Spec, logs: Sequence[Path], name: str | None, size: int) -> Rechecked:
    """`config` is that of the decision, once it has been validated."""
    live = _read(choice, logs, name, size)
    facts = _facts(choice, live)
    if not live.drawn:
        return Rechecked(_without_answers(choice, live, facts))
    sample = Sample(live.drawn, live.examples, choice.comparison)
    if unused := sample.unused_checks:
        note = f"A log has no answer key for {listed(unused)}, so the old model's answers are the reference."
        facts = amend(facts, notes=(*facts.notes, note))
    settings, old = _settings(choice, config, live, facts), choice.comparison.baseline
    runs = _Runs(choice.comparison.project, settings["name"], facts)
    alone = {key: value for key, value in settings.items() if key not in ("judge", "head_to_head", "policies")}
    say(f"Putting {counted(len(live.drawn), 'request')} of the log to {choice.scores.title(old)}.")
    asked = runs.run(alone | {"lanes": {old: settings["lanes"][old]}}, sample.files(None), lambda _: False)
    files = sample.files(_references(asked))
    # Until it is asked again, the old model agrees with itself every time. That can only speak against the new one.
    if not _is_settled(found := runs.run(settings, files, _is_settled)):
        say("Asking it once more, to see how often it differs from itself.")
        found = runs.run(settings | {"round": _AGAIN}, files, lambda _: True)
    return Rechecked(Rechecking(found).ruling, found.comparison, runs.spent_usd)


def _is_settled(choice: Choice) -> bool:
    found = Rechecking(choice)
    return found.ruling.answer == "switch" or not found.has_losses


def _read(choice: Choice, logs: Sequence[Path], name: str | None, size: int) -> _Live:
    """The recommendation may have moved on since the switch, so any candidate is looked for, unless one is named."""
    comparison, first = choice.comparison, candidate_named(choice, name)
    candidates = [first] if name else [first, *choice.earned, *(one for one in choice.shown if not one.policy)]
    owners: dict[str, Candidate] = {}
    for candidate in candidates:
        for one in _logged_lanes(candidate, comparison.baseline):
            owners.setdefault(one, candidate)
    log = LiveLog(comparison, [comparison.lane(lane) for lane in owners])
    for path in logs:
        if not path.exists():
            raise UserError(f"{path}: there is no such file or folder.")
    with closing(scratch_database()) as database:
        traffic = Traffic(log.of_new_lanes(requests_in(log_files(logs), database)), size, database)
        if not (busy := [lane for lane in owners if log.asked[lane].requests]):
            has = listed(f"{model or 'a model with no name'} ({n:,})" for model, n in log.models.most_common())
            left_out = "; ".join(line.strip() for line in left_out_lines(traffic))
            wanted = listed(
                (comparison.lane(lane).model for lane in _logged_lanes(first, comparison.baseline)), joiner="or"
            )
            raise UserError(
                scrubbed(
                    f"The log has no request to {wanted}. "
                    + (f"Its requests went to {has}." if has else "It has none that can be read.")
                    + f" Left out: {left_out}." * bool(left_out)
                    + " If the log has another name for that model, list it under the lane's accept_models."
                )
            )
        lane = comparison.lane(max(busy, key=lambda lane: log.asked[lane].requests))
        totals = traffic.models[lane.model]
        examples = sampled(traffic, lane.model) if totals.requests else []
        drawn = list(traffic.drawn(example.number for example in examples))
    asked = log.asked[lane.name]
    for other in busy:
        if other != lane.name:
            say(f"The log also has requests to {comparison.lane(other).model}. Recheck those with --lane {other}.")
    old = log.to_old
    of_all = asked.requests / (asked.requests + max(0, old - asked.fell_back))
    return _Live(lane, owners[lane.name], asked, of_all, totals, drawn, examples)


def _logged_lanes(candidate: Candidate, baseline: str) -> list[str]:
    """Those whose answers are sampled. A cascade's later lanes see only what the first has failed."""
    policy = candidate.policy
    lanes = [candidate.name] if policy is None else policy.lanes[:1] if isinstance(policy, Cascade) else policy.lanes
    return [lane for lane in lanes if lane != baseline]


def _facts(choice: Choice, live: _Live) -> Recheck:
    """What was promised is worked out on those of the decision's cases that this lane would have been asked."""
    found, asked, name = choice.assessments[live.candidate.name], live.asked, live.lane.name
    own = live.candidate.evidence.where(
        lambda case: not live.candidate.policy or name in live.candidate.policy.lanes_for(case)
    )
    side, totals = own.pairing.candidate, live.totals
    usual = Paired.of((row.case, _agreement(row, found)) for row in own.pairing.rows)
    spent = side.spending
    days = [f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}" for time in (totals.first, totals.last) if totals.timed]
    return Recheck(
        of=choice.comparison.name,
        period=" to ".join(dict.fromkeys(days)),
        answered=asked.answered,
        useless=asked.useless,
        failed=asked.failed,
        by_others=asked.others.total(),
        promised_usd=side.per_result(spent.money) if side.scored and not spent.missing else None,
        was_cheaper=bool(found.costs.less_per_result),
        differed=round(max(0, -usual.estimate), 6),
        differed_at_most=round(max(0, -(usual.interval() or (0, 0))[0]), 6) if usual.lost else 0,
        notes=tuple(_notes(choice, live)),
        quoting_notes=tuple(scrubbed(list(_quoting_notes(asked)))),
    )


def _agreement(row: Row, found: Assessment) -> tuple[float, ...]:
    """How the two sides would have fared in a recheck, as far as the decision let that pass.

    It did where people found the differing answers as good, and where an answer key showed both sides to be as often
    wrong. A recheck has neither, and sees only that they differ.
    """
    if any(check.agreement for check in row.case.checks):
        return row.means(lambda one: one.passed) if found.by_sample and found.verdict != "worse" else (1, 1)
    ours, theirs = (side[0] for side in row.sides)
    text, data = text_and_data(LoggedRequest(messages=(), reply=_reply(theirs)))
    is_label = data is None and could_be_a_label(text)
    if not (is_label or data is not None or _reply(theirs).tool_calls) or ours.digest == theirs.digest:
        return 1, 1
    is_reworded = is_label and (ours.answer or "").strip().casefold() != text.casefold()
    return bool(ours.accepted and theirs.accepted and not is_reworded), 1


def _notes(choice: Choice, live: _Live) -> Iterator[str]:
    asked, title = live.asked, choice.scores.title(live.lane.name)
    failures = f"{asked.share(asked.failed)} failed, and {asked.share(asked.fell_back)} fell back to the old model."
    useless = f" {asked.share(asked.useless)} got an empty reply or a broken call." * bool(asked.useless)
    sent = f"{title} was sent {counted(asked.requests, 'request')}, {percent(live.of_all)} of the work."
    yield f"{sent} {failures if asked.failed else 'None failed.'}{useless}"
    old = choice.comparison.lane(choice.comparison.baseline)
    if live.lane.model == old.model and not (live.lane.system or live.lane.wording):
        yield "Both lanes have the same model, so the whole log is taken to be the new one's."
    times = sorted(one.request.duration_s for one in live.drawn if one.request.duration_s is not None)
    if times:
        tested = choice.scores.lanes[live.lane.name].p95_latency_s
        yield (
            f"19 in 20 answers took at most {seconds(percentile(times, 95))}"
            + f", against {seconds(tested)} in the comparison" * (tested is not None)
            + "."
        )
    if live.drawn:
        yield from news(choice, live.lane, live.totals)


def _quoting_notes(asked: Asked) -> Iterator[str]:
    if asked.others:
        each = (f"{model} ({count:,})" for model, count in asked.others.most_common())
        yield f"Another model answered in its place: {listed(each, 3)}."
    if unseen := list(asked.unseen()):
        yield f"The decision never saw {listed(unseen)}."


def _without_answers(choice: Choice, live: _Live, facts: Recheck) -> Ruling:
    title, old = (choice.scores.title(name) for name in (live.lane.name, choice.comparison.baseline))
    problem, reason = f"the log has no usable answer of {title}", " ".join([*facts.notes, *facts.quoting_notes])
    if fails_too_often(facts.failed + facts.useless, facts, choice.comparison.margin):
        return Ruling("keep", f"Go back to {old}: {problem}", reason, None)
    return Ruling("unknown", f"Cannot tell yet: {problem}", reason, "Mend the route, and recheck a later log.")


def _settings(choice: Choice, config: Spec, live: _Live, facts: Recheck) -> Spec:
    comparison, policy = choice.comparison, live.candidate.policy
    names = policy.lanes if isinstance(policy, Cascade) else [live.lane.name]
    specs = {
        name: {key: value for key, value in spec.items() if key not in ("logged", "variant", "costs")}
        for name, spec, _ in lane_specs(config)
    }
    lanes = {name: specs[name] for name in (comparison.baseline, *names)}
    lanes[live.lane.name] = {key: value for key, value in lanes[live.lane.name].items() if key not in _OWN_PROMPT} | {
        "logged": True
    }
    mark = digest([live.candidate.name, live.lane.name, min(one.id for one in live.drawn), live.asked.requests])[:6]
    return {
        "name": "-".join(filter(None, [comparison.name, "recheck", facts.period[-10:], mark])),
        "job": comparison.name,
        "lanes": lanes,
        "baseline": comparison.baseline,
        **({"policies": {policy.name: {"cascade": list(policy.lanes)}}} if isinstance(policy, Cascade) else {}),
        **{key: config[key] for key in _CARRIED if key in config},
        **({"volume_per_month": live.totals.per_month} if live.totals.per_month else {}),
        "attempts": 1,
        "whole_lanes": True,
    }


def _reply(outcome: Outcome) -> Message:
    added = outcome.attempt.reply.messages
    return (
        Message("assistant", added[0].content, tool_calls=added[0].tool_calls)
        if added
        else Message("assistant", outcome.answer or "")
    )


def _references(asked: Choice) -> dict[str, Message]:
    """By row id, the old model's whole answers that a check can go by."""
    outcomes = asked.scores.baseline.every
    replies = {one.case.row["id"]: _reply(one) for one in outcomes if one.scored and one.passed}
    if usable := {row: reply for row, reply in replies.items() if _is_whole(reply)}:
        return usable
    failure = next(filter(None, (one.failure for one in outcomes)), None)
    why = f" {failure.message} {failure.next_step or ''}".rstrip() if failure else ""
    raise UserError(f"{asked.scores.baseline.lanes[0].lane.model} gave no answer to hold the log against.{why}")


def _is_whole(reply: Message) -> bool:
    return all(isinstance(parsed(call.arguments), dict) for call in reply.tool_calls) and bool(reply.text.strip())


class _Runs:
    """The runs of one recheck. They share a folder and the config's budget."""

    def __init__(self, project: Path, name: str, facts: Recheck) -> None:
        self._project, self._folder = project, project / "results" / slug(name) / "sample"
        self._facts = facts
        self.spent_usd = 0.0

    def run(self, settings: Spec, files: Mapping[Path, bytes], is_last: Callable[[Choice], bool]) -> Choice:
        """Only the last writes the outputs."""
        comparison = self._written(settings, files)
        if comparison.budget_usd is not None:
            comparison = replace(comparison, budget_usd=max(0, comparison.budget_usd - self.spent_usd))
        with building(comparison, calls=True) as build:
            run_with_progress(build)
            self.spent_usd += build.session.caller.budget.spent_usd if build.session.caller else 0
            if is_last(choice := choice_of(comparison)):
                build.write_outputs()
        return choice

    def _written(self, settings: Spec, files: Mapping[Path, bytes]) -> Comparison:
        protect_results(self._project)
        cases, facts, config = (self._folder / name for name in ("cases", "recheck.json", "config.yaml"))
        shutil.rmtree(cases, ignore_errors=True)
        for name, content in files.items():
            write_atomic(cases / name, content)
            if content.startswith(b"#!"):
                (cases / name).chmod(0o755)
        write_atomic(facts, encode(self._facts))
        own = {"cases": [shown(cases, self._project)], "recheck": shown(facts, self._project)}
        write_atomic(config, yaml_text(json.loads(json.dumps(settings | own))))
        return open_comparison(self._project, [config])
