"""Putting the page together: the answer and the plots as HTML, and the cells as data for its script."""

import base64
import hashlib
import re
from functools import cache

import jinja2
from markupsafe import Markup

from bakeoff import words
from bakeoff.decision.choice import Choice
from bakeoff.decision.summary import Summary
from bakeoff.installation import TEMPLATES
from bakeoff.reports.document import Document, agreement_line, judge_line
from bakeoff.reports.html import conditions
from bakeoff.reports.html.grid import Grid
from bakeoff.reports.html.subsets import Subsets
from bakeoff.reports.html.texts import Texts, script_json
from bakeoff.reports.pictures import COST_PARTS
from bakeoff.reports.tables import rate_text
from bakeoff.reports.templates import environment_for

FILE_BYTES = 14_000_000  # small enough to mail
LEAST_TEXT_BYTES = 1_000_000
STYLES = ("theme.css", "report/report.css", "report/results.css", "report/choice.css")
_OWN_SCRIPTS = ("data", "elements", "cell", "detail", "grid", "main")
SCRIPTS = ("make.js", "conversation.js", "diff.js", "tables.js", *(f"report/{name}.js" for name in _OWN_SCRIPTS))


@cache
def _template() -> jinja2.Template:
    environment = environment_for("report")
    environment.globals |= {"words": words, "rate_text": rate_text, "cost_parts": COST_PARTS}
    environment.filters["count"] = "{:,}".format
    return environment.get_template("page.html")


@cache
def _inlined(names: tuple[str, ...]) -> tuple[Markup, str]:
    """The files as one text, and the hash by which the content security policy allows it and nothing else."""
    text = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    text = re.sub(r"^import .*\n", "", text, flags=re.MULTILINE)  # joined, the scripts are one module
    return Markup(text), f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def report_html(choice: Choice, summary: Summary, document: Document) -> str:
    scores = choice.scores
    texts = Texts(shown=scores.veil.with_text)
    grid = Grid(choice, summary, texts)
    subsets = Subsets(grid, choice, summary)
    leads = {name: subsets.lost_and_won(name) for name in summary.verdicts}
    cells, subset_cases = script_json(grid.data), script_json(subsets.cases)
    fitted, shortened = texts.fitted(max(FILE_BYTES - len(cells) - len(subset_cases), LEAST_TEXT_BYTES))
    return _template().render(
        document=document,
        summary=summary,
        leads=leads,
        raters=[*map(agreement_line, summary.agreements), *([judge_line(summary.judge)] if summary.judge else [])],
        proofs=scores.preflight.proofs,
        run_conditions=conditions.run_conditions(scores, summary),
        lane_conditions=conditions.lane_conditions(scores, summary),
        with_text=texts.shown,
        shortened=shortened,
        style=_inlined(STYLES),
        script=_inlined(SCRIPTS),
        left_out=grid.left_out,
        subsets=subsets,
        subset_cases=Markup(subset_cases.decode()),
        grid=Markup(cells.decode()),
        texts=Markup(fitted.decode()),
    )
