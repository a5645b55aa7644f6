"""The options that `bakeoff race` and `bakeoff olympiad` share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from bakeoff.cli.options import ConfigFiles, Overrides


class Mode(StrEnum):
    """Whether a race's lanes run at once or one after the other."""

    SEQUENTIAL = "sequential"
    PARALLEL = "parallel"


def _option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **more)


@dataclass(frozen=True, kw_only=True)
class RaceOptions:
    """Each field is an option of both commands."""

    models: Annotated[
        list[str] | None,
        _option("A,B", "Lanes of the config, provider/model or harness:model. Default: all its lanes."),
    ] = None
    repeats: Annotated[int | None, _option("N", "How often each lane answers. Default: 1.", min=1, max=10_000)] = None
    mode: Annotated[Mode, typer.Option(case_sensitive=False, help="One call at a time, or all lanes together.")] = (
        Mode.SEQUENTIAL
    )
    judge: Annotated[bool, typer.Option("--judge", help="Have the config's judge score the answers.")] = False
    judge_model: Annotated[str | None, _option("MODEL", "Have this model score them; written as in --models.")] = None
    head_to_head: Annotated[
        bool, typer.Option("--head-to-head", help="Also judge each answer against the baseline's.")
    ] = False
    max_tokens: Annotated[int | None, _option("N", "The token limit of every contestant.", min=1)] = None
    temperature: Annotated[float | None, _option("T", "The temperature of every contestant.", min=0)] = None
    timeout_s: Annotated[float | None, _option("SECONDS", "The time limit of one call.")] = None
    budget_usd: Annotated[float | None, _option("USD", "The most that this invocation may spend.", min=0)] = None
    round: Annotated[str | None, _option("LABEL", "A new label buys fresh answers and keeps the old.", "--round")] = (
        None
    )
    base_url: Annotated[str | None, _option("URL", "The server of all models that are not lanes of the config.")] = None
    api_key_env: Annotated[str | None, _option("NAME", "The variable that holds the key for those models.")] = None
    files: ConfigFiles = None
    overrides: Overrides = None
    name: Annotated[str | None, _option("NAME", "The outputs go to results/NAME/.", "--name")] = None
    save: Annotated[Path | None, _option("DIR", "Also save it as a project, with its evidence.")] = None
    dry_run: Annotated[bool, typer.Option("--dry-run", "-n", help="Show what it would buy, and make no call.")] = False


def with_race_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command these options after its own. It receives them as its first argument."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        command(RaceOptions(**{field.name: given.pop(field.name) for field in fields(RaceOptions)}), **given)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(RaceOptions).parameters.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options
