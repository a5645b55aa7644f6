"""bakeoff race"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli import contest
from bakeoff.cli.options import ConfigFiles
from bakeoff.errors import UserError


def race(
    prompt_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The prompt.")] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The prompt itself, in place of a file.")] = None,
    models: contest.Models = None,
    repeats: contest.Repeats = 1,
    mode: contest.Pace = contest.Mode.SEQUENTIAL,
    judge: contest.UseJudge = False,
    judge_model: contest.JudgeModel = None,
    head_to_head: contest.HeadToHead = False,
    rubric: Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the default rubric.")] = None,
    twin: Annotated[bool, typer.Option("--twin", help="Race one model against its own variants.")] = False,
    variants: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The twin's: base, cot, fewshot or the config's own.")
    ] = None,
    examples: Annotated[Path | None, typer.Option(metavar="FILE", help="Worked examples for fewshot.")] = None,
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
    """Put one prompt to several models. It needs no case, check or config, and exits as `run` does."""
    from bakeoff import limits
    from bakeoff.config.digests import digest, slug
    from bakeoff.config.json_text import whole_characters
    from bakeoff.config.text import read_text
    from bakeoff.races.entrants import Server, judge_settings, lanes_named, project_config
    from bakeoff.races.setup import Setup, as_yaml
    from bakeoff.races.twin import twin_variants

    def text_of(path: Path | None) -> str | None:
        return read_text(path, str(path), limits.PROMPT_BYTES) if path else None

    if (prompt_file is None) == (prompt is None):
        raise UserError("Give the prompt once: as --prompt-file FILE, or as --prompt TEXT.")
    text = text_of(prompt_file) or whole_characters(prompt or "")
    if not text.strip():
        raise UserError(f"{prompt_file or '--prompt'}: the prompt is empty. Write what the models are to do.")
    config, server = project_config(Path.cwd(), files or []), Server(base_url, api_key_env)
    lanes = lanes_named(models or [], config, server, max_tokens=max_tokens, temperature=temperature)
    settings = {"repeats": repeats, "timeout_s": timeout_s, "budget_usd": budget_usd, "round": round_}
    chosen = twin_variants(variants or [], text_of(examples), lanes, config) if twin or variants or examples else None
    case = slug("-".join(prompt_file.stem.lower().split())) if prompt_file else f"prompt-{digest(text)[:6]}"
    case_files = {"prompt.md": text, "case.yaml": as_yaml({"unchecked": True})}
    setup = Setup(
        name=name or f"{'twin' if chosen else 'race'}-{case}",
        mode="race",
        lanes=lanes,
        settings=settings | {"variants": chosen} | judge_settings(judge, judge_model, head_to_head, config, server),
        parallel=mode is contest.Mode.PARALLEL,
        new_cases={case: case_files | ({"rubric.md": text_of(rubric) or ""} if rubric else {})},
    )
    raise typer.Exit(contest.hold_contest(setup, config, save, dry_run))
