"""What `bakeoff race` and `bakeoff olympiad` share: their options, the launch and the closing lines."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bakeoff.terminal import columns, show

if TYPE_CHECKING:
    from bakeoff.config.model import Comparison
    from bakeoff.races.setup import Setup
    from bakeoff.reports.race_page import Table


class Mode(StrEnum):
    SEQUENTIAL = "sequential"
    PARALLEL = "parallel"


def _option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **more)


Models = Annotated[
    list[str] | None, _option("A,B", "Lanes of the config, provider/model or harness:model. Default: all its lanes.")
]
Repeats = Annotated[int, _option("N", "How often each lane answers. Default: 1.", min=1, max=10_000)]
Pace = Annotated[Mode, typer.Option(case_sensitive=False, help="One call at a time, or all lanes together.")]
UseJudge = Annotated[bool, typer.Option("--judge", help="Have the config's judge score the answers.")]
JudgeModel = Annotated[str | None, _option("MODEL", "Have this model score them; written as in --models.")]
HeadToHead = Annotated[bool, typer.Option("--head-to-head", help="Also judge each answer against the baseline's.")]
MaxTokens = Annotated[int | None, _option("N", "The token limit of every contestant.", min=1)]
Temperature = Annotated[float | None, _option("T", "The temperature of every contestant.", min=0)]
Timeout = Annotated[float | None, _option("SECONDS", "The time limit of one call.")]
Budget = Annotated[float | None, _option("USD", "The most that this invocation may spend.", min=0)]
Round = Annotated[
    str | None, typer.Option("--round", metavar="LABEL", help="A new label buys fresh answers and keeps the old.")
]
BaseUrl = Annotated[str | None, _option("URL", "The server of all models that are not lanes of the config.")]
KeyVariable = Annotated[str | None, _option("NAME", "The variable that holds the key for those models.")]
Name = Annotated[str | None, typer.Option("--name", metavar="NAME", help="The outputs go to results/NAME/.")]
Save = Annotated[Path | None, _option("DIR", "Also save it as a project, with its evidence.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what it would buy, and make no call.")]


def hold_contest(setup: "Setup", config: dict[str, Any], save: Path | None, dry_run: bool) -> int:
    """Returns the exit code."""
    from bakeoff.cli.launch import launch
    from bakeoff.cli.plan import plan
    from bakeoff.races.saving import refuse_a_used_folder, save_project
    from bakeoff.races.setup import config_file, write_setup
    from bakeoff.workflow.build import open_comparison

    project, file = Path.cwd(), config_file(setup.name)
    if save:
        refuse_a_used_folder(save)
    document = write_setup(setup, project, config)
    if dry_run:
        plan(files=[file])
        return 0
    comparison = open_comparison(project, [file])
    code = launch(["--configfile", str(file)])
    if code < 2:
        _print_outcome(comparison)
    if save and code < 2:
        save_project(document, comparison, save)
        _print(f"Saved as a project in {save.resolve()}. There, `bakeoff run` goes on from this evidence.")
    elif save:
        _print("It was not saved as a project. Mend the error and give the same command again.")
    return code


def _print(line: str) -> None:
    show([line])


def _print_table(table: "Table") -> None:
    from bakeoff.reports.plain_text import one_line

    show(columns([list(map(one_line, row)) for row in (table[0], *table[1])]))


def _print_outcome(comparison: "Comparison") -> None:
    import shlex

    from bakeoff.config.text import shown
    from bakeoff.reports.race_page import MEDAL_RULES, agreement_lines, lane_spreads, medal_counts, read_race

    report, folder = read_race(comparison), shown(comparison.folder, Path.cwd())
    _print("")
    if report.medals:
        _print_table(medal_counts(report.medals))
        _print(MEDAL_RULES)
    else:
        if comparison.repeats > 1:
            _print_table(lane_spreads(report.tallies[0]))
            _print("A range is the least / the median / the most. Overlap is the words that the repeats share.")
        for line in agreement_lines(report.tallies[0]):
            _print(line)
    if any(set(lane.concurrency) - {comparison.concurrency} for tally in report.tallies for lane in tally.lanes):
        _print(
            "Some answers were reused with their times, taken at another concurrency. --round LABEL buys fresh ones."
        )
    verdicts = ", with the verdicts in JUDGE.md" if comparison.judge else ""
    _print(f"\nThe answers are in {folder}/answers/ and the tally in {folder}/RACE.md{verdicts}.")
    for lane in comparison.lanes:
        if not lane.makes_calls and any(
            runs.errors for tally in report.tallies for runs in tally.lanes if runs.lane == lane.name
        ):
            words = ["bakeoff", "record", "--race", comparison.name, "--lane", lane.name, "--answer-file", "FILE"]
            _print(f"To file an answer of {lane.name}: {shlex.join(words)}")
