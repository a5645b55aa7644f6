"""bakeoff olympiad"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli import contest
from bakeoff.cli.options import ConfigFiles
from bakeoff.errors import UserError

NOTE = "An olympiad measures behaviour on its own tasks, never reason itself."


class Language(StrEnum):
    EN = "en"
    DE = "de"


def olympiad(
    bundle: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The disciplines. Default: bakeoff's own olympiad of reason.")
    ] = None,
    language: Annotated[
        Language | None, typer.Option(case_sensitive=False, help="Of bakeoff's own olympiad. Default: en.")
    ] = None,
    models: contest.Models = None,
    repeats: contest.Repeats = 1,
    mode: contest.Pace = contest.Mode.SEQUENTIAL,
    judge: contest.UseJudge = False,
    judge_model: contest.JudgeModel = None,
    head_to_head: contest.HeadToHead = False,
    max_tokens: contest.MaxTokens = None,
    temperature: contest.Temperature = None,
    timeout_s: contest.Timeout = None,
    budget_usd: contest.Budget = None,
    round_: contest.Round = None,
    base_url: contest.BaseUrl = None,
    api_key_env: contest.KeyVariable = None,
    files: ConfigFiles = None,
    name: contest.Name = None,
    save: contest.Save = None,
    dry_run: contest.DryRun = False,
) -> None:
    """Run each discipline of a bundle as its own race, and count the medals. It exits as `run` does."""
    from bakeoff.installation import BUNDLE
    from bakeoff.races.bundles import read_bundle
    from bakeoff.races.entrants import Server, judge_settings, lanes_named, project_config
    from bakeoff.races.setup import Setup
    from bakeoff.terminal import say
    from bakeoff.words import listed

    if bundle and language:
        raise UserError("--language chooses among bakeoff's own bundles. Leave it out, or leave out --bundle.")
    folder = bundle.resolve() if bundle else BUNDLE / "cases" / "olympiad" / (language or Language.EN)
    disciplines = read_bundle(folder, Path.cwd())
    if disciplines.unchecked:
        say(f"Warning: no <task>.checks.json lies beside {listed(disciplines.unchecked)}, so any answer passes there.")
    config, server = project_config(Path.cwd(), files or []), Server(base_url, api_key_env)
    settings = {"repeats": repeats, "timeout_s": timeout_s, "budget_usd": budget_usd, "round": round_, "note": NOTE}
    setup = Setup(
        name=name or f"olympiad-{folder.name.lower()}",
        mode="olympiad",
        lanes=lanes_named(models or [], config, server, max_tokens=max_tokens, temperature=temperature),
        settings=settings | judge_settings(judge, judge_model, head_to_head, config, server),
        parallel=mode is contest.Mode.PARALLEL,
        new_cases=disciplines.tasks,
        case_folders=disciplines.folders,
    )
    raise typer.Exit(contest.hold_contest(setup, config, save, dry_run))
