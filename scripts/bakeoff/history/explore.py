"""Models of the catalog that history has not seen, and what a small trial of each would cost."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal

from bakeoff.catalog.lines import origin_line
from bakeoff.catalog.listing import Catalog, CatalogModel
from bakeoff.config.model_names import is_moving_alias
from bakeoff.history.rows import PROVEN_TASKS, Scoreboard
from bakeoff.store.records import FORMAT, Record
from bakeoff.terminal import columns
from bakeoff.words import usd

MOST_USD = 1.0
MOST_MODELS = 10
MOST_OF_A_LAB = 2
ASSUMED_TOKENS = 2000, 1000


class Trial(Record, frozen=True, kw_only=True):
    """A model of the catalog that is worth trying, with what the trial would cost."""

    schema_version: int = FORMAT
    model: str
    lab: str | None
    task_type: str | None
    tasks: int = 0
    tier: Literal["untested"] = "untested"
    added: str | None
    input_price: float  # USD per million tokens
    output_price: float
    trial_cases: int = PROVEN_TASKS
    input_tokens: int  # of one case
    output_tokens: int
    tokens_from: Literal["history", "assumed"]
    estimated_usd: float


def trials(board: Scoreboard, catalog: Catalog, task_type: str | None) -> list[Trial]:
    """The newest first, then the cheapest. The catalog says nothing of quality, so neither does this order."""
    tested = {_name(row.model) for row in board.rows if row.tasks}
    sizes = [
        (outcome.input_tokens, outcome.output_tokens)
        for cell in board.cells
        if (outcome := cell.outcome).input_tokens is not None and outcome.output_tokens is not None
    ]
    tokens_in, tokens_out = (round(median(column)) for column in zip(*sizes or [ASSUMED_TOKENS], strict=True))
    found = [
        Trial(
            model=model.id,
            lab=model.lab,
            task_type=task_type,
            added=model.added,
            input_price=model.input_price,
            output_price=model.output_price,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            tokens_from="history" if sizes else "assumed",
            estimated_usd=round(
                PROVEN_TASKS * (tokens_in * model.input_price + tokens_out * model.output_price) / 1e6, 9
            ),
        )
        for model in catalog.models
        if model.input_price is not None and model.output_price is not None
        if _could_take_work(model, tokens_in + tokens_out) and _name(model.id) not in tested
        # The bundled list keeps retired models unmarked, so only its fully described entries are offered.
        if catalog.origin == "refreshed" or (model.context and model.output_price)
    ]
    found.sort(key=lambda trial: trial.estimated_usd)
    found.sort(key=lambda trial: trial.added or "", reverse=True)
    chosen, of_lab = [], Counter[str | None]()
    for trial in (trial for trial in found if trial.estimated_usd <= MOST_USD):
        of_lab[trial.lab] += 1
        if of_lab[trial.lab] <= MOST_OF_A_LAB:
            chosen.append(trial)
    return chosen[:MOST_MODELS]


def _name(model: str) -> str:
    """A gateway puts the lab in front."""
    return model.rpartition("/")[2].lower()


def _could_take_work(model: CatalogModel, tokens: int) -> bool:
    """An ID under openrouter/ is a router or a model with no name."""
    passing = model.alias_of or is_moving_alias(model.id) or model.expires or model.id.startswith("openrouter/")
    return model.text and not passing and not model.id.endswith(":batch") and tokens <= (model.context or tokens)


def trial_lines(found: Sequence[Trial], catalog: Catalog) -> Iterator[str]:
    if found:
        rows = [
            [t.model, t.lab or "", t.added or "", usd(t.input_price), usd(t.output_price), usd(t.estimated_usd)]
            for t in found
        ]
        yield from columns([["Untested model", "Lab", "Added", "Input", "Output", "Trial"], *rows], right={3, 4, 5})
        one = found[0]
        basis = "the medians in your history" if one.tokens_from == "history" else "assumed: history has no counts"
        yield ""
        yield (
            f"A trial is {one.trial_cases} cases of {one.input_tokens:,} input and {one.output_tokens:,} output tokens "
            f"({basis}). The cost is an estimate, and nothing was run."
        )
        yield f"To try one, add a lane: {{model: {one.model}, provider: openrouter}}"
        if any(trial.estimated_usd == 0 for trial in found):
            yield "Read a free route's terms before you send it real work."
    else:
        yield f"No untested model has a known price at which {PROVEN_TASKS} cases cost at most {usd(MOST_USD)}."
    yield origin_line(catalog)
