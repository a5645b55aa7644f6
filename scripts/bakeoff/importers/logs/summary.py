"""What the user is told of an imported log."""

from collections.abc import Iterator, Sequence
from typing import Any

from bakeoff.importers.base import Notes
from bakeoff.importers.logs.examples import Example
from bakeoff.importers.logs.proposal import Folder
from bakeoff.importers.logs.request import Skip
from bakeoff.importers.logs.traffic import ModelTraffic, Traffic
from bakeoff.importers.writing import Destination
from bakeoff.words import counted, listed, one_line

_FEW_CONVERSATIONS = 35  # the fewest that can show the default margin
# These say nothing of the traffic that is left. The others may take one kind of request out of it.
_HARMLESS = (Skip.TORN, Skip.FOREIGN, Skip.FAILED, Skip.EMPTY, Skip.DOUBLED)


def summary_lines(
    to: Destination, model: str, logged_as: str, traffic: Traffic, folders: dict[str, Folder], settings: dict[str, Any]
) -> Iterator[str]:
    examples = [example for folder in folders.values() for example in folder.examples]
    total, conversations = traffic.models[logged_as].requests, len({example.conversation for example in examples})
    yield (
        f"Imported {len(examples):,} of {counted(total, 'request')}{f' to {one_line(model, 80)}' * bool(model)}"
        f"{', drawn at random' * (len(examples) < total)}, from {counted(conversations, 'conversation')}, "
        f"into {to.project / to.folder}:"
    )
    yield from (f"{len(one.examples):>9,}  {name}: {one.compares}" for name, one in folders.items())
    if traffic.skipped:
        yield from ["Left out:", *left_out_lines(traffic)]
    if others := listed_models(traffic, but=logged_as):
        yield f"The log also has requests to {others}. Choose with --model."
    if conversations < _FEW_CONVERSATIONS:
        yield f"Each conversation counts once, and it takes {_FEW_CONVERSATIONS} to show that a model is good enough."
    yield ""
    yield "The logged replies are a reference, not the truth, so the checks measure agreement with them."
    lanes = [*settings["lanes"].values(), *filter(None, [settings.get("judge")])]
    places = dict.fromkeys(lane.get("base_url") or lane["provider"] for lane in lanes)
    yield (
        "The rows hold your users' text. A run sends it to the providers of the candidates and of every other lane: "
        f"{listed(places)}."
    )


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
        if request.batched:
            notes.add(
                "prices", "production used a batch API. Lanes are priced without its discount, unless you set `price`."
            )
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
