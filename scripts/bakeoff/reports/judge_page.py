"""JUDGE.md: the lanes of each case in order, with the judge's reasons."""

from collections.abc import Iterator, Mapping

from bakeoff.config.model import Comparison
from bakeoff.reports import passages
from bakeoff.reports.judge_conflicts import conflicts_of
from bakeoff.reports.plain_text import markdown, markdown_list, markdown_table
from bakeoff.reports.wording import unranked_labels
from bakeoff.scoring.places import judge_order, judge_points, mean, mean_seconds, places
from bakeoff.scoring.summary import Summary
from bakeoff.scoring.tallies import Cells, grouped, is_scored, passed_as_delivered
from bakeoff.store.results import CellResult, Results, Score
from bakeoff.words import listed, one_line, percent, seconds, usd

LONGEST_QUOTE = 400
_NO_JUDGE = (
    "No judge is configured, so no answer was judged. Add `judge:` to the config, written like a lane, "
    "or file a verdict with `bakeoff record --verdict`."
)
_NOT_ASKED = (
    "This was run without a judge. Give the command again with `--judge` or `--judge-model MODEL`: answers and earlier "
    "verdicts are reused. Or file a verdict with `bakeoff record --verdict`."
)
_HOW_TO_READ = (
    "The scores are the judge's opinion. Checks, latency and cost are measured, and the judge saw none of them. "
    "Lanes are placed by their checks first and then by the judge's points, so it never overrides a check. "
    "Figures are means over repeats, each with its place in brackets."
)
_OUTCOMES = {"candidate": "wins", "baseline": "loses", "tie": "ties"}


def judge_markdown(results: Results, summary: Summary) -> str:
    comparison = results.comparison
    blocks = [f"# The judge on {markdown(comparison.name)}", markdown(comparison.note or "")]
    if comparison.judge is None and summary.judge is None:
        blocks.append(_NO_JUDGE if comparison.mode == "bakeoff" else _NOT_ASKED)
    else:
        blocks += [*_opening(results, summary), *_head_to_head(summary)]
        unranked = unranked_labels(results)
        for name, cells in grouped(results.cells, lambda result: result.run.case).items():
            blocks += [f"## {markdown(name)}", *_case(cells, unranked, comparison)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _opening(results: Results, summary: Summary) -> Iterator[str]:
    comparison = results.comparison
    authors = dict.fromkeys(result.judge.judged_by for result in results.cells if result.judge.judged_by)
    receipts = [receipt for result in results.cells for receipt in result.judge.receipts]
    lines = [f"Judged by {listed(authors)}."] if authors else []
    if receipts:
        lines.append(f"Its identity: {listed(dict.fromkeys(f'{r.identity} ({r.reason})' for r in receipts))}.")
    if summary.judge:
        lines.append(passages.judge_line(summary.judge))
    yield markdown(" ".join(lines))
    warnings = conflicts_of(comparison.judge.lane, comparison) if comparison.judge else []
    if comparison.judge and comparison.judge.lane.simulated:
        warnings.append("The judge is simulated, so its scores say nothing.")
    if len(authors) > 1:
        warnings.append("Several judges gave these scores, and one judge's scale is not another's.")
    yield from (f"> **Warning:** {markdown(warning)}" for warning in warnings)
    yield _HOW_TO_READ
    yield markdown(passages.concurrency_note(summary) or "")


def _head_to_head(summary: Summary) -> Iterator[str]:
    rows = [
        [name, *map(str, (tally.wins, tally.losses, tally.ties, tally.flips)), percent(tally.flip_rate)]
        for name, lane in summary.lanes.items()
        if (tally := lane.judge) and tally.flip_rate is not None
    ]
    if rows:
        yield f"## Head to head against {markdown(summary.baseline)}"
        yield "Each pair was shown in both orders. A verdict that flips with the order counts as a tie."
        yield markdown_table(["Lane", "Wins", "Losses", "Ties", "Flips", "Flip rate"], rows)


def _case(cells: Cells, unranked: Mapping[str, str], comparison: Comparison) -> Iterator[str]:
    lanes = grouped(cells, lambda result: result.run.lane)
    scales = next((result.judge.scores for result in cells if result.judge.scores), ())
    verdicts = {(result.judge.status, result.judge.reason) for result in cells}
    if not scales and len(verdicts) == 1:
        status, reason = verdicts.pop()
        yield _status(status, reason)
        yield markdown_list(f"{name}: {_evidence(own)}" for name, own in lanes.items())
        return
    order = judge_order(lanes, unranked)
    ranked = {name: lanes[name] for name in order}
    columns = {
        "Place": {name: str(place) for name, place in order.items()} | dict(unranked),
        "Lane": {name: name for name in lanes},
        "Checks": {name: _checks(own) for name, own in lanes.items()},
        "Points": {name: _figure(mean(map(judge_points, own))) for name, own in lanes.items()},
    }
    figures = [*columns.values(), *(_criterion(n, ranked) for n in range(len(scales))), *_measured(lanes, ranked)]
    header = [*columns, *(f"{s.criterion} ({s.minimum} to {s.maximum})" for s in scales), "Latency", "Cost"]
    names = list(dict.fromkeys([*order, *lanes]))
    yield markdown_table(header, ([column.get(name, "n/a") for column in figures] for name in names))
    yield "\n".join(line for name in names for result in lanes[name] for line in _reasons(result, comparison))


def _status(status: str, reason: str | None) -> str:
    word = {"refused": "Refused", "judge_error": "Judge error"}.get(status, "Not judged")
    return f"**{word}.** {markdown(reason or '')}".rstrip()


def _evidence(cells: Cells) -> str:
    def kind(result: CellResult) -> str:
        failure = result.run.failure
        return result.run.evidence + (f" ({failure.layer}: {failure.detail})" if failure else "")

    return ", ".join(dict.fromkeys(map(kind, cells)))


def _checks(cells: Cells) -> str:
    scored, case = list(filter(is_scored, cells)), cells[0].cell.case
    if not scored:
        return _evidence(cells)
    word = "passed" if case.checks or case.expect_files else "finished (no check)"
    return f"{sum(passed_as_delivered(result.run) for result in scored)} of {len(scored)} {word}"


def _figure(value: float | None) -> str:
    return "n/a" if value is None else f"{round(value, 2):g}"


def _places(figures: Mapping[str, float | None], sign: int) -> dict[str, str]:
    known = {name: [sign * figure] for name, figure in figures.items() if figure is not None}
    return {name: f" (place {place})" for name, place in places(known).items()}


def _criterion(n: int, ranked: Mapping[str, Cells]) -> dict[str, str]:
    means = {name: mean(r.judge.scores[n].score for r in own if r.judge.scores) for name, own in ranked.items()}
    return {name: _figure(means[name]) + place for name, place in _places(means, 1).items()}


def _cost(cells: Cells) -> float | None:
    charges = [result.run.charge.usd for result in cells if is_scored(result)]
    return None if None in charges else mean(charges)


def _measured(lanes: Mapping[str, Cells], ranked: Mapping[str, Cells]) -> Iterator[dict[str, str]]:
    for measure, worded in ((mean_seconds, seconds), (_cost, usd)):
        figures = {name: measure(own) for name, own in lanes.items()}
        found = _places({name: figures[name] for name in ranked}, -1)
        yield {name: worded(figure) + found.get(name, "") for name, figure in figures.items()}


def _reasons(result: CellResult, comparison: Comparison) -> Iterator[str]:
    record = result.judge
    who = markdown(record.lane) + (f", repeat {record.repeat}" if comparison.repeats > 1 else "")
    if record.status == "judged":
        opinion = {True: "Acceptable", False: "Not acceptable", None: "Scored"}[record.acceptable]
        yield f"- {who}: " + markdown(f"{opinion}, says {record.judged_by}. {record.reason or ''}")
    else:
        yield f"- {who}: {_status(record.status, record.reason)}"
    for score in record.scores:
        yield f"  - {markdown(_backed(score, comparison.report_text))}"
    if duel := record.head_to_head:
        flip = " (the verdict flipped with the order)" if duel.flipped else ""
        reasons = zip(("A", "B"), duel.reasons if comparison.report_text else (), strict=False)
        why = " ".join(f"As answer {side}: {one_line(reason, LONGEST_QUOTE)}" for side, reason in reasons)
        yield f"  - {markdown(f'Against {comparison.baseline} it {_OUTCOMES[duel.winner]}{flip}. {why}')}"


def _backed(score: Score, with_text: bool) -> str:
    figure = f"{score.criterion}: {score.score} of {score.maximum}."
    quote = "Rests on something absent." if score.quote is None else f"Quote: “{one_line(score.quote, LONGEST_QUOTE)}”"
    return f"{figure} {one_line(score.reason, LONGEST_QUOTE)} {quote}" if with_text else figure
