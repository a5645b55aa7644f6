"""The answers that are up for review, in an order and under names that say nothing of their lanes."""

from dataclasses import dataclass

from bakeoff.config.digests import digest
from bakeoff.config.model import Case, Comparison
from bakeoff.engine.session import Session
from bakeoff.errors import UserError
from bakeoff.store.marks import current_marks
from bakeoff.store.records import Attempt, Verdict
from bakeoff.store.store import Store


def item_id(attempt: str) -> str:
    """An attempt's id is random, so this is too. The word in front keeps a spreadsheet from seeing a number."""
    return f"item-{digest(['item', attempt])[:12]}"


@dataclass(frozen=True)
class Item:
    id: str
    case: Case
    attempt: Attempt
    verdict: Verdict | None  # null when the model failed before there was anything to check
    passed: bool


@dataclass(frozen=True)
class Selection:
    sample: int | None = None  # so many cases, each with the answers of all lanes
    seed: int = 0
    unreviewed: bool = False


def standing_items(comparison: Comparison, selection: Selection) -> list[Item]:
    """The cases are shuffled, and so are the answers to each. A review that stops early so covers the lanes evenly."""
    session, items, cases = Session(comparison), [], 0
    marked = current_marks(session.store) if selection.unreviewed else {}
    for case in sorted(comparison.cases, key=lambda case: digest([selection.seed, case.name])):
        answers = {}
        for cell in comparison.cells_by_case[case.name]:
            for last in session.state(cell).tries[-1:]:
                # What ended in an error, such as another model's answer, is not the lane's work.
                if last.failure is None or last.failure.layer == "model":
                    name = item_id(last.attempt.id)
                    answers[name] = Item(name, case, last.attempt, last.verdict, last.failure is None)
        items += [answers[name] for name in sorted(answers) if answers[name].attempt.id not in marked]
        cases += bool(answers)
        if cases == selection.sample:
            break
    return items


def items_to_review(comparison: Comparison, selection: Selection) -> list[Item]:
    if items := standing_items(comparison, selection):
        return items
    if selection.unreviewed and standing_items(comparison, Selection(sample=1)):
        raise UserError(f'Every answer of "{comparison.name}" has a mark. Leave out --unreviewed to see them again.')
    raise UserError(f'"{comparison.name}" has no answers to review yet. Use `bakeoff run` first.')


def former_answers(store: Store, wanted: set[str]) -> dict[str, tuple[str, bool]]:
    """For items that no longer stand: by item, the attempt's id and whether it ever passed its checks."""
    found = {}
    for folder in (store.folder / "cells").glob("*/*") if wanted else ():
        record_dir = store.record_dir("cells", folder.name)
        series = {path.name.partition(".")[0] for path in folder.glob("[!.]*.json")}
        for attempt in (a for name in series if not name.startswith("check-") for a in record_dir.read(name, Attempt)):
            if item_id(attempt.id) in wanted:
                checks = (name for name in series if name.startswith(f"check-{attempt.id}"))
                verdicts = [verdict for name in checks for verdict in record_dir.read(name, Verdict)]
                found[item_id(attempt.id)] = attempt.id, any(verdict.outcome == "pass" for verdict in verdicts)
    return found
