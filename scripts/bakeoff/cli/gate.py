"""bakeoff gate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from bakeoff.errors import UserError

if TYPE_CHECKING:
    from bakeoff.decision.summary import Summary
    from bakeoff.history.contrast import Contrast


T = TypeVar("T")


def _read_summary(path: Path, kind: type[T]) -> T:
    import msgspec

    from bakeoff.config.text import text_of

    path = path / "summary.json" if path.is_dir() else path
    try:
        return msgspec.json.decode(text_of(path), type=kind)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. bakeoff run writes results/<name>/summary.json.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: this is not a summary.json ({error}). bakeoff report writes it again.") from error


def _drifts(path: Path, summary: "Summary", names: list[str]) -> dict[str, "Contrast"]:
    from bakeoff.history.drift import drifts

    evidence = (path if path.is_dir() else path.parent).resolve().parent / "evidence"
    if not (evidence / "history").is_dir():
        raise UserError(f"--drift: there is no history in {evidence}. Keep results/evidence/ beside the results.")
    found = drifts(summary, evidence)
    if not found.keys() & names:
        raise UserError(
            f'--drift: "{summary.name}" has no earlier round with checked or judged results of these lanes. '
            "Keep results/evidence/, and run again with a new `round`."
        )
    return found


def gate(
    summary: Annotated[Path, typer.Argument(help="A summary.json, or its folder.")],
    lane: Annotated[list[str] | None, typer.Option(help="Hold only this lane to the gate. May be repeated.")] = None,
    require: Annotated[
        str, typer.Option(help="The lowest decision that passes: challenger, specialist, default, or any.")
    ] = "challenger",
    min_accepted: Annotated[
        float | None, typer.Option(min=0, max=1, help="The lowest share of accepted results, such as 0.9.")
    ] = None,
    previous: Annotated[Path | None, typer.Option(help="An earlier summary.json to compare each lane with.")] = None,
    max_drop: Annotated[
        float | None, typer.Option(min=0, max=1, help="How far a share may fall from --previous. Default: the margin.")
    ] = None,
    drift: Annotated[
        bool, typer.Option("--drift", help="Fail a lane that is worse than in the round before, beyond chance.")
    ] = False,
    max_errors: Annotated[int, typer.Option(min=0, help="How many errors a lane may have.")] = 0,
) -> None:
    """Exit 1 if a lane has regressed, for CI."""
    from bakeoff.config.text import suggestion
    from bakeoff.decision.assessment import DECISIONS
    from bakeoff.decision.summary import Summary
    from bakeoff.history.lines import change_text
    from bakeoff.reports.shortfalls import Demands, Previous, shortfalls
    from bakeoff.reports.tables import rate_text
    from bakeoff.words import one_line

    decisions = {name: name for name in DECISIONS[2:]} | {"any": None}
    if require not in decisions:
        raise UserError(f'--require: "{require}" is not one of {", ".join(decisions)}.')
    if max_drop is not None and previous is None:
        raise UserError("--max-drop needs --previous, the summary.json to measure the drop from.")
    found = _read_summary(summary, Summary)
    for name in lane or []:
        if name not in found.lanes:
            raise UserError(f'--lane: {summary} has no lane "{name}"{suggestion(name, list(found.lanes))}')
    names = lane or list(found.lanes)
    demands = Demands(
        decision=decisions[require],
        min_accepted=min_accepted,
        max_errors=max_errors,
        previous=_read_summary(previous, Previous) if previous else None,
        max_drop=found.margin if max_drop is None else max_drop,
    )
    if not (
        previous or drift or min_accepted is not None or (demands.decision and found.versus_baseline.keys() & names)
    ):
        raise UserError(
            f"{summary}: there is nothing to hold a lane against. Add --min-accepted, --previous or --drift."
        )
    missed = {name: list(shortfalls(found, name, demands)) for name in names}
    changes = _drifts(summary, found, names) if drift else {}
    for name, reasons in missed.items():
        passing = f"ok {name}: {rate_text(found.lanes[name])}"
        if (contrast := changes.get(name)) and (change := contrast.production):
            passing += f"; it went {change_text(contrast, change)}"
            if change.direction == "worse":
                reasons.append(f"it fell {change_text(contrast, change)}. {contrast.explanation}")
        elif drift:
            passing += "; no earlier round has it"
        for line in [f"FAIL {name}: {reason}" for reason in reasons] or [passing]:
            print(one_line(line))
    if any(missed.values()):
        raise typer.Exit(1)
