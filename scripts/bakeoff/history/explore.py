"""Models of the catalog that history has not seen, and what a small trial of each would cost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import Path
from statistics import median
from typing import Literal

from bakeoff.catalog.choice import Needs, choose, plain_id
from bakeoff.catalog.lines import origin_line
from bakeoff.catalog.listing import Catalog, CatalogModel
from bakeoff.config.loading import DEFAULT_CONFIG, load_comparison
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.api.content import media_type
from bakeoff.history.rows import PROVEN_TASKS, Scoreboard
from bakeoff.store.pricing import estimate, priced
from bakeoff.store.production import Bounds
from bakeoff.store.records import FORMAT, Record, Usage
from bakeoff.terminal import columns
from bakeoff.words import usd

MOST_USD = 1.0
MOST_MODELS = 10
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


def trials(board: Scoreboard, catalog: Catalog, task_type: str | None, projects: Sequence[Path] = ()) -> list[Trial]:
    """The cheapest first. The configs of the projects say what the job needs, and what it costs today."""
    tested = dict.fromkeys((plain_id(row.model) for row in board.rows if row.tasks), False)
    sizes = [
        (outcome.input_tokens, outcome.output_tokens)
        for cell in board.cells
        if (outcome := cell.outcome).input_tokens is not None and outcome.output_tokens is not None
    ]
    tokens_in, tokens_out = (round(median(column)) for column in zip(*sizes or [ASSUMED_TOKENS], strict=True))
    usage = Usage(input_tokens=tokens_in, output_tokens=tokens_out)
    needs, today = Needs(context=max(map(sum, sizes or [ASSUMED_TOKENS]))), list[float | None]()
    for comparison in _comparisons(projects):
        wanted = (
            case for case in comparison.cases if (task_type or case.task_type).casefold() == case.task_type.casefold()
        )
        if own := list(map(_needs, wanted)):
            needs = reduce(or_, own, needs)
            today.append(estimate(comparison.lane(comparison.baseline), usage))

    def cost(model: CatalogModel) -> Bounds | None:
        each = model.price and priced(usage, model.price)
        return Bounds.of(each) if each and PROVEN_TASKS * each <= MOST_USD else None

    below = Bounds.of(max(filter(None, today))) if today and all(today) else None
    return [
        Trial(
            model=model.id,
            lab=model.lab,
            task_type=task_type,
            added=model.added,
            input_price=model.input_price or 0,
            output_price=model.output_price or 0,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            tokens_from="history" if sizes else "assumed",
            estimated_usd=round(PROVEN_TASKS * each.least, 9),
        )
        for model, each in choose(catalog, needs, cost, MOST_MODELS, below=below, standing=tested)
    ]


def _comparisons(projects: Sequence[Path]) -> Iterator[Comparison]:
    """A folder of results may come without its config, and a config that does not load says nothing of the job."""
    for project in projects:
        for config in sorted((project / DEFAULT_CONFIG.parent).glob("*.yaml")):
            with suppress(UserError):
                if (comparison := load_comparison(project, [config.relative_to(project)])).folder.exists():
                    yield comparison


def _needs(case: Case) -> Needs:
    files = {media_type(file) for file in case.inputs} - {None}
    given = Needs(pictures=bool(files - {"application/pdf"}), files="application/pdf" in files)
    return given | Needs.of(case.messages, case.request.tools, case.request.response_format, 0)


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
        if catalog.origin == "bundled":
            yield "The bundled list does not say whether a model takes tools, schemas or pictures."
    else:
        yield f"No untested model can take this work for less than today, with a trial of at most {usd(MOST_USD)}."
    yield origin_line(catalog)
