"""bakeoff import"""

from pathlib import Path
from typing import Annotated

import typer


def import_source(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="A table, logs of requests, a promptfooconfig.yaml, a git repository or a Ringer manifest.",
        ),
    ],
    into: Annotated[Path, typer.Option(metavar="DIR", help="The project to add it to, or to start.")] = Path(),
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="KIND", help="table, log, promptfoo, git or ringer. Default: detected."),
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The name of the comparison.")] = None,
    models: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Table, promptfoo: the models, as provider/model, the baseline first."),
    ] = None,
    input_columns: Annotated[
        list[str] | None, typer.Option("--input", metavar="COLUMN", help="Table: a column to send. Repeat it for more.")
    ] = None,
    expected: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Table: the column of right answers, or none.")
    ] = None,
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="MODEL", help="Log: a model to try. Repeat it for more.")
    ] = None,
    candidates: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=50, help="Log: how many models to pick. Default: 8, with no --candidate."),
    ] = None,
    provider: Annotated[
        str | None, typer.Option(metavar="NAME", help="Log: the provider of the candidates and the judge.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The models' own address.")] = None,
    judge: Annotated[str | None, typer.Option(metavar="MODEL", help="The judge of free text.")] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="How many rows or requests to draw. Default: all of a table, 300 of a log."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Log: take the requests to this model. Default: the most frequent. "
            "Manifest: the model of the tasks that name none.",
        ),
    ] = None,
    commits: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Repository: how many commits to make cases of.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="COMMAND", help="Repository: what runs its tests.")] = None,
    setup: Annotated[
        list[str] | None,
        typer.Option(metavar="COMMAND", help="Repository: what installs its dependencies. Repeat it for more."),
    ] = None,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Repository: run its setup and tests with your own rights.")
    ] = False,
) -> None:
    """Make a config and cases from a table, a log, a promptfoo config, a repository or a manifest.

    Calls no model and replaces no file.
    """
    from bakeoff.config.loading import DEFAULT_CONFIG
    from bakeoff.importers.base import ImportOptions
    from bakeoff.importers.formats import run_import
    from bakeoff.terminal import show

    options = ImportOptions(
        sources=tuple(sources),
        into=into,
        name=name,
        models=tuple(models or ()),
        input=tuple(input_columns or ()),
        expected=expected,
        model=model,
        candidate=tuple(candidate or ()),
        candidates=candidates,
        provider=provider,
        base_url=base_url,
        judge=judge,
        sample=sample,
        commits=commits,
        test=test,
        setup=tuple(setup or ()),
        no_sandbox=no_sandbox,
    )
    done = run_import(options, format_name)
    lines = list(done.summary)
    if done.notes:
        lines += ["", "Not carried over as it was:", *(f"- {note}" for note in done.notes)]
    config = done.destination.config
    chosen = "" if config == DEFAULT_CONFIG else f" --configfile {config}"
    commands = " and ".join(f"`bakeoff {command}{chosen}`" for command in done.next_commands)
    first = f"{done.first}, then " if done.first else ""
    where = "" if into == Path() else f", in {into}"
    show([*lines, "", f"Next{where}: {first}{commands}."])
