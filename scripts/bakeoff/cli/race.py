"""bakeoff race"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.race_options import RaceOptions, with_race_options
from bakeoff.errors import UserError


@with_race_options
def race(
    options: RaceOptions,
    prompt_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The prompt.")] = None,
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The prompt itself, in place of a file.")] = None,
    rubric: Annotated[Path | None, typer.Option(metavar="FILE", help="Replaces the default rubric.")] = None,
    twin: Annotated[bool, typer.Option("--twin", help="Race one model against its own variants.")] = False,
    variants: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The twin's: base, cot, fewshot or the config's own.")
    ] = None,
    examples: Annotated[Path | None, typer.Option(metavar="FILE", help="Worked examples for fewshot.")] = None,
) -> None:
    """Put one prompt to several models. It needs no case, check or config, and exits as `run` does."""
    from bakeoff import limits
    from bakeoff.cli.race_runner import RaceRunner
    from bakeoff.config.digests import digest, slug
    from bakeoff.config.json_text import whole_characters
    from bakeoff.config.text import read_text
    from bakeoff.config.yaml_text import yaml_text
    from bakeoff.races.twin import twin_variants

    def text_of(path: Path | None) -> str | None:
        return read_text(path, str(path), limits.PROMPT_BYTES) if path else None

    if (prompt_file is None) == (prompt is None):
        raise UserError("Give the prompt once: as --prompt-file FILE, or as --prompt TEXT.")
    text = text_of(prompt_file) or whole_characters(prompt or "")
    if not text.strip():
        raise UserError(f"{prompt_file or '--prompt'}: the prompt is empty. Write what the models are to do.")
    runner, chosen = RaceRunner(options), None
    if twin or variants or examples:
        chosen = twin_variants(variants or [], text_of(examples), runner.lanes, runner.config)
    case = slug("-".join(prompt_file.stem.lower().split())) if prompt_file else f"prompt-{digest(text)[:6]}"
    files = {"prompt.md": text, "case.yaml": yaml_text({"unchecked": True})}
    files |= {"rubric.md": text_of(rubric) or ""} if rubric else {}
    name = f"{'twin' if chosen else 'race'}-{case}"
    raise typer.Exit(runner.run(name, "race", {"variants": chosen}, new_cases={case: files}))
