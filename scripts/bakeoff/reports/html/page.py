"""Putting the page together: the answer and the plots as HTML, and the cells as data for its script."""

import base64
import hashlib
import re
from functools import cache

import jinja2
from markupsafe import Markup
from msgspec.structs import replace

from bakeoff.installation import TEMPLATES
from bakeoff.reports import choice_passages, decision_page, lane_table, passages, wording
from bakeoff.reports.html import conditions, plots
from bakeoff.reports.html.grid import Grid
from bakeoff.reports.html.subsets import Subsets
from bakeoff.reports.html.texts import Texts, script_json
from bakeoff.reports.race_page import MEDAL_RULES, olympiad_medals, standings
from bakeoff.reports.templates import environment_for
from bakeoff.reports.tool_table import tool_rows, tool_title
from bakeoff.scoring.code_work import code_tally
from bakeoff.scoring.criteria import criterion_means
from bakeoff.scoring.race_tally import race_tally
from bakeoff.scoring.summary import LaneSummary, Summary
from bakeoff.scoring.tallies import grouped
from bakeoff.store.results import Results
from bakeoff.store.store import Store

FILE_BYTES = 14_000_000  # small enough to mail
LEAST_TEXT_BYTES = 1_000_000
MOST_TALLIES = 20
STYLES = ("theme.css", "report/report.css", "report/results.css", "report/choice.css")
_OWN_SCRIPTS = ("data", "elements", "diff", "cell", "detail", "grid", "main")
SCRIPTS = ("make.js", "conversation.js", "tables.js", *(f"report/{name}.js" for name in _OWN_SCRIPTS))


@cache
def _template() -> jinja2.Template:
    environment = environment_for("report")
    environment.globals |= {"words": wording, "passages": passages, "plots": plots, "needed": decision_page.NEEDED}
    environment.globals |= {"lane_table": lane_table, "standings": standings, "other_views": decision_page.other_views}
    environment.globals["choice"] = choice_passages
    environment.filters["count"] = "{:,}".format
    return environment.get_template("page.html")


@cache
def _inlined(names: tuple[str, ...]) -> tuple[Markup, str]:
    """The files as one text, and the hash by which the content security policy allows it and nothing else."""
    text = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in names)
    text = re.sub(r"^import .*\n", "", text, flags=re.MULTILINE)  # joined, the scripts are one module
    return Markup(text), f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _without_quotes(summary: Summary) -> Summary:
    """An error's message can repeat the prompt or the answer, and a finding of lint the expected value."""
    lanes = {
        name: replace(lane, failures=tuple(replace(found, message="message left out") for found in lane.failures))
        for name, lane in summary.lanes.items()
    }
    warnings = tuple(
        replace(found, quote=None, message="Lint has a finding (left out)." if found.kind == "lint" else found.message)
        for found in summary.warnings
    )
    return replace(summary, lanes=lanes, warnings=tuple(dict.fromkeys(warnings)))


def _twins(summary: Summary) -> dict[str, dict[str, LaneSummary]]:
    """By the lane as it was written, then by variant."""
    families: dict[str, dict[str, LaneSummary]] = {}
    for name, lane in summary.lanes.items():
        if lane.variant:
            families.setdefault(name.removesuffix(f"+{lane.variant}"), {})[lane.variant] = lane
    return families


def report_html(results: Results, summary: Summary) -> str:
    with_text = results.comparison.report_text
    summary = summary if with_text else _without_quotes(summary)
    texts = Texts(shown=with_text)
    grid = Grid(results, summary, texts)
    cells = script_json(grid.data)
    subsets = Subsets(grid, summary)
    subset_cases = script_json(subsets.cases)
    fitted, shortened = texts.fitted(max(FILE_BYTES - len(cells) - len(subset_cases), LEAST_TEXT_BYTES))
    by_lane = grouped(results.cells, lambda result: result.run.lane)
    return _template().render(
        summary=summary,
        medals=olympiad_medals(results) if summary.mode == "olympiad" else None,
        medal_caveat=MEDAL_RULES,
        tallies=race_tally(results)[:MOST_TALLIES] if summary.mode == "race" else (),
        criteria={name: criterion_means(cells) for name, cells in by_lane.items()},
        tools=(tool_title(summary), tool_rows(summary)),
        code={name: code_tally(cells, Store(results.comparison.evidence_folder)) for name, cells in by_lane.items()},
        twins=_twins(summary),
        proofs=results.preflight.proofs,
        cost_notes=decision_page.cost_notes(summary),
        run_conditions=conditions.run_conditions(results, summary),
        lane_conditions=conditions.lane_conditions(results, summary),
        with_text=with_text,
        shortened=shortened,
        style=_inlined(STYLES),
        script=_inlined(SCRIPTS),
        left_out=grid.left_out,
        subsets=subsets,
        subset_cases=Markup(subset_cases.decode()),
        grid=Markup(cells.decode()),
        texts=Markup(fitted.decode()),
    )
