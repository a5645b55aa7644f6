"""bakeoff record"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.cli.options import ConfigFiles, Overrides, chosen_comparison
from bakeoff.errors import UserError

_LARGEST = 1e12


def _text(path: Path) -> str:
    import sys

    from bakeoff import limits
    from bakeoff.config.text import read_text

    if str(path) != "-":
        return read_text(path, str(path), limits.PROMPT_BYTES)
    content = sys.stdin.buffer.read(limits.PROMPT_BYTES + 1)
    if len(content) > limits.PROMPT_BYTES:
        raise UserError(f"stdin: larger than the limit of {limits.PROMPT_BYTES // limits.MIB} MiB")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"stdin: not UTF-8 text (at byte {error.start})") from error


def record(
    answer_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The answer; - is stdin.")] = None,
    case: Annotated[str | None, typer.Option(metavar="NAME", help="Needed where there are several.")] = None,
    lane: Annotated[str | None, typer.Option(metavar="NAME", help="Needed where there are several.")] = None,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Counted from 1.")] = 1,
    duration_s: Annotated[float | None, typer.Option(metavar="SECONDS", help="How long the answer took.")] = None,
    cost_usd: Annotated[float | None, typer.Option(metavar="USD", help="What it cost.")] = None,
    verdict: Annotated[
        Path | None, typer.Option(metavar="FILE", help="File a verdict on the cell's answer; - is stdin.")
    ] = None,
    by: Annotated[str, typer.Option(metavar="NAME", help="Who wrote the verdict.")] = "the starting agent",
    prompt: Annotated[bool, typer.Option("--brief", help="Print what a judge is asked, and file nothing.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let it take the place of a live answer, or of the judge's verdict.")
    ] = False,
    race: Annotated[
        str | None, typer.Option(metavar="NAME", help="The race or olympiad in results/NAME, in place of a config.")
    ] = None,
    files: ConfigFiles = None,
    overrides: Overrides = None,
) -> None:
    """File an answer that was obtained by hand, or a verdict that an agent wrote."""
    import shlex

    from bakeoff.config.model import RecordedAnswer
    from bakeoff.config.text import suggestion
    from bakeoff.engine.cell_files import CellFiles
    from bakeoff.pipeline.in_process import rebuild_outputs
    from bakeoff.races.recording import brief_for, find_cell, record_answer, record_verdict
    from bakeoff.races.setup import config_file
    from bakeoff.store.results import JudgeRecord, RunRecord
    from bakeoff.words import printable

    if (answer_file is not None) + (verdict is not None) + prompt != 1:
        raise UserError("Give one of --answer-file FILE, --verdict FILE and --brief.")
    for option, figure in (("--duration-s", duration_s), ("--cost-usd", cost_usd)):
        if figure is not None and not (answer_file and 0 <= figure < _LARGEST):
            raise UserError(f"{option} goes with --answer-file, and is a plain number such as 1.5")
    if race is not None and not config_file(race).exists():
        races = [path.parents[1].name for path in Path("results").glob("*/setup/config.yaml")]
        raise UserError(f'--race: there is no race "{race}" in results/{suggestion(race, races)}')
    files = [*([config_file(race)] if race else []), *(files or [])]
    comparison = chosen_comparison(files, overrides)
    cell = find_cell(comparison, case, lane, repeat)
    if prompt:
        print(printable(brief_for(cell, comparison)))
        return
    if verdict:
        record_verdict(cell, _text(verdict), by, comparison, replace=replace)
    elif answer_file:
        answer = RecordedAnswer(_text(answer_file), duration_s, cost_usd=cost_usd)
        record_answer(cell, answer, comparison, replace=replace)
    where = f"case {cell.case.name}, lane {cell.lane.name}, repeat {cell.repeat}"
    print(printable(f"Filed the {'verdict' if verdict else 'answer, as manual,'} for {where}."), flush=True)
    rebuild_outputs(comparison)
    written = CellFiles(comparison)
    run = written.read(cell, RunRecord)
    if answer_file and (cell.case.checks or cell.case.expect_files):
        print(printable(f"Its checks: {run.status}. {run.failure.message if run.failure else ''}".strip()))
    if written.read(cell, JudgeRecord).pending:
        options = [*(["--configfile", *map(str, files)] if files else []), *(["-C", *overrides] if overrides else [])]
        print(printable(f"To have it judged: {shlex.join(['bakeoff', 'run', *options])}"))
