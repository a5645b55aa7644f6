"""What the user is told of an imported log."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from bakeoff.importers.base import Notes
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.production import DAY, HOUR, MONTH
from bakeoff.importers.logs.proposal import Folder
from bakeoff.importers.logs.request import Skip
from bakeoff.importers.logs.route import BASELINE
from bakeoff.importers.logs.traffic import JobBill, ModelTraffic, Traffic
from bakeoff.importers.writing import Destination
from bakeoff.store.price_lists import price_list_title
from bakeoff.store.production import Bounds
from bakeoff.terminal import columns
from bakeoff.words import counted, dollars, listed, one_line

_FEW_CONVERSATIONS = 35  # the fewest that can show the default margin
_FEW_REQUESTS = 20
_JOBS_SHOWN, _ROWS_SHOWN = 5, 20
# These say nothing of the traffic that is left. The others may take one kind of request out of it.
_HARMLESS = (Skip.TORN, Skip.FOREIGN, Skip.FAILED, Skip.EMPTY, Skip.DOUBLED)


def bill_lines(traffic: Traffic) -> Iterator[str]:
    """What the usable requests cost, by model and system prompt: in a month, if their time stamps tell."""
    models = sorted(traffic.models.items(), key=lambda pair: (-pair[1].most_usd, -pair[1].requests, pair[0]))
    is_monthly = all(totals.per_month for _, totals in models[:1])
    rows, whole = [], [Bounds.of(0)]
    for name, totals in models:
        scale = monthly_requests(totals, traffic) / totals.requests if is_monthly else 1
        whole.append(bill := (totals.cost or Bounds.of(0)).times(totals.requests * scale))
        cached = "" if totals.cached_share is None else f"{totals.cached_share:.0%}"
        rows.append(
            [one_line(name, 60) or "no name", f"{totals.requests * scale:,.0f}", _range(totals.cost and bill), cached]
        )
        jobs = traffic.dearest_jobs(name, _JOBS_SHOWN)
        if (others := totals.requests - sum(job.requests for job in jobs)) and totals.cost:
            left = (
                whole - sum(job.usd[n] for job in jobs if job.usd)
                for n, whole in enumerate(totals.cost.times(totals.requests))
            )
            jobs.append(JobBill("other system prompts", others, Bounds.of(*(max(0, amount) for amount in left))))
        for job, requests, cost in jobs if len(jobs) > 1 else ():
            label = "no system prompt" if job == "none" else job
            rows.append([f"· {label}", f"{requests * scale:,.0f}", _range(cost and cost.times(scale)), ""])
    total = Bounds(*map(math.fsum, zip(*whole, strict=True)))
    unpriced = [one_line(name, 60) or "the model" for name, totals in models if not totals.cost]
    if total.most:
        period = " a month" if is_monthly else " in all"
        apart = f", without {listed(unpriced)}" * bool(unpriced)
        yield f"This traffic costs {_range(total)}{period}{apart} (prices: the log's own, or {price_list_title()})."
    else:
        yield "What this traffic costs is not known."
    header = ["Model and system prompt", "Requests", "Cost", "Cached"]
    yield from (f"  {line}" for line in columns([header, *rows[:_ROWS_SHOWN]], right={1, 2, 3}))


def monthly_requests(totals: ModelTraffic, traffic: Traffic) -> float:
    """A few requests say little of how long a model has been in use, so they are spread over the whole log."""
    span = max(one.last for one in traffic.models.values()) - min(one.first for one in traffic.models.values())
    if totals.per_month and (totals.timed >= _FEW_REQUESTS or totals.span == span):
        return totals.per_month
    return totals.requests * MONTH / span


def _range(cost: Bounds | None) -> str:
    return " to ".join(dict.fromkeys(map(dollars, cost))) if cost else "unknown"


def sample_lines(to: Destination, model: str, traffic: Traffic, folders: dict[str, Folder]) -> Iterator[str]:
    examples = [example for folder in folders.values() for example in folder.examples if not example.top_up]
    total, conversations = traffic.models[model].requests, len({example.conversation for example in examples})
    yield (
        f"Imported {len(examples):,} of {counted(total, 'request')}{f' to {one_line(model, 80)}' * bool(model)}"
        f"{', drawn at random' * (len(examples) < total)}, from {counted(conversations, 'conversation')}, "
        f"into {to.project / to.folder}:"
    )
    yield from (f"{len(one.examples):>9,}  {name}: {one.compares}" for name, one in folders.items())
    if extra := sum(example.top_up for folder in folders.values() for example in folder.examples):
        yield f"That is with {extra:,} more for rare tools and labels, which count towards those alone."
    if traffic.skipped:
        yield from ["Left out:", *left_out_lines(traffic)]
    if len(traffic.models) > 1:
        yield f"The log also has requests to {listed_models(traffic, but=model)}. Choose with --model."
    if conversations < _FEW_CONVERSATIONS:
        yield f"Each conversation counts once, and it takes {_FEW_CONVERSATIONS} to show that a model is good enough."


def where_text_goes(settings: dict[str, Any]) -> str:
    lanes = [*settings["lanes"].values(), *filter(None, [settings.get("judge")])]
    first, *others = (lane.get("base_url") or lane.get("provider") for lane in lanes)
    again = f", and to {first} if the logged model is asked again" * (first not in (None, *others))
    return f"The rows hold your users' text. A run sends it to {listed(dict.fromkeys(filter(None, others)))}{again}."


def left_out_lines(traffic: Traffic) -> list[str]:
    return [f"{count:>9,}  {reason.value}" for reason, count in traffic.skipped.most_common()]


def listed_models(traffic: Traffic, but: str | None = None) -> str:
    by_size = sorted(traffic.models.items(), key=lambda pair: -pair[1].requests)
    return listed(f"{one_line(name, 80) or 'no name'} ({one.requests:,})" for name, one in by_size if name != but)


def caveats(drawn: int, totals: ModelTraffic, traffic: Traffic, rebuilt: bool) -> Iterator[str]:
    """For the top of the report, whose reader has not seen the import."""
    yield f"{drawn:,} of {counted(totals.requests, 'logged request')}{', drawn at random' * (drawn < totals.requests)}."
    if lost := sum(count for reason, count in traffic.skipped.items() if reason not in _HARMLESS):
        yield f"The log has {lost:,} more that could not be sent again, and nothing here speaks for those."
    if rebuilt:
        yield "The log lacks the definitions of tools, so they were rebuilt from its calls."


def note_losses(examples: Sequence[Example], folders: dict[str, Folder], rebuilt: bool, notes: Notes) -> None:
    for request in (example.request for example in examples):
        if request.loss:
            notes.add("the log", request.loss)
        for setting in request.dropped:
            notes.add(one_line(setting, 40), "no lane is sent this setting. To send it, use a lane's extra_body.")
    if rebuilt:
        notes.add(
            "tools",
            "the log lacks their definitions. Every lane is offered tools that were rebuilt from the logged calls, "
            "with no descriptions. Write your own into a tools.json, and name that as `tools` in each case.yaml.",
        )
    for name, folder in folders.items():
        for note in folder.notes:
            notes.add(name, note)


def note_the_bill(totals: ModelTraffic, notes: Notes) -> None:
    """What the user can add to the config, where the log leaves the bill open."""
    if totals.per_month:
        span = totals.span
        covered = counted(round(span / DAY), "day") if span >= 2 * DAY else counted(round(span / HOUR), "hour")
        doubt = "if the log holds only a part of the traffic" + ", or if that time was not typical" * (span < 7 * DAY)
        basis = f"{counted(totals.requests, 'request')} in {covered}"
        notes.add("volume_per_month", f"it is worked out from {basis}. Change it {doubt}.")
    else:
        lack = "the log covers less than an hour" if totals.timed else "the log has no time stamps"
        notes.add("volume_per_month", f"{lack}. Add it to the config to see monthly bills.")
    if not (cost := totals.cost):
        notes.add(
            BASELINE, "no price is known. Give the lane `price: {input: ..., output: ...}`, in USD per million tokens."
        )
    elif cost.least < cost.most and totals.sums["guessed"]:
        notes.add("the log", "it lacks token counts, so they are estimated from the text, and its bill is a range.")
    elif cost.least < cost.most and totals.cached_share is None:
        notes.add("production_cached_share", "the log does not count cached tokens. Add it to narrow the bill.")
