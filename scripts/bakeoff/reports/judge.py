"""JUDGE.md: what the judge made of the lanes, and a few of its reasons. report.html has every verdict."""

from collections import Counter
from collections.abc import Iterator

from bakeoff.decision.summary import Summary
from bakeoff.decision.warnings import conflicts_of
from bakeoff.grouping import grouped
from bakeoff.reports.document import judge_line
from bakeoff.reports.markdown import markdown, markdown_list, markdown_table, page
from bakeoff.reports.races import RaceReport, standings
from bakeoff.reports.tables import judge_table
from bakeoff.scoring.lanes import Scores
from bakeoff.scoring.outcomes import Outcome
from bakeoff.words import counted, listed, one_line

LONGEST_QUOTE = 300
MOST_EXAMPLES = 5
MOST_RACES = 10  # cases, of a race or an olympiad
_NO_JUDGE = (
    "No judge is configured, so no answer was judged. Add `judge:` to the config, written like a lane, "
    "or file a verdict with `bakeoff record --verdict`."
)
_NOT_ASKED = (
    "This was run without a judge. Give the command again with `--judge` or `--judge-model MODEL`: answers and earlier "
    "verdicts are reused. Or file a verdict with `bakeoff record --verdict`."
)
_DUELS = {"candidate": "wins", "baseline": "loses", "tie": "ties"}


def judge_markdown(scores: Scores, summary: Summary, race: RaceReport | None) -> str:
    comparison = scores.comparison
    blocks = [f"# The judge on {markdown(comparison.name)}", markdown(comparison.note or "")]
    if comparison.judge is None and summary.judge is None:
        return page([*blocks, _NOT_ASKED if race else _NO_JUDGE])
    blocks += [*_opening(scores, summary), *map(markdown_table, judge_table(summary)), *_lacking(scores)]
    if race:
        by_case = grouped(scores.outcomes, lambda one: one.case.name).values()
        for tally, own in list(zip(race.tallies, by_case, strict=True))[:MOST_RACES]:
            firsts = [one for one in own if one.result.cell.repeat == 1 and one.judge_points is not None]
            blocks += [f"## {markdown(tally.case)}", markdown_table(standings(tally, summary))]
            blocks.append("\n".join(line for one in firsts for line in _verdict(one, one.lane, scores)))
    elif judged := [one for one in scores.outcomes if one.judge_points is not None]:
        lowest = sorted(judged, key=lambda one: one.judge_points or 0)[:MOST_EXAMPLES]
        lines = (
            line for one in lowest for line in _verdict(one, f"{one.lane} on {scores.veil.case(one.case)}", scores, 1)
        )
        blocks += ["## Its lowest scores", "\n".join(lines)]
    return page(
        [*blocks, "The scores are the judge's opinion, and never override a check. report.html has every verdict."]
    )


def _opening(scores: Scores, summary: Summary) -> Iterator[str]:
    comparison, records = scores.comparison, [one.result.judge for one in scores.outcomes]
    authors = dict.fromkeys(record.judged_by for record in records if record.judged_by)
    identities = dict.fromkeys(f"{one.identity} ({one.reason})" for record in records for one in record.receipts)
    lines = [f"Judged by {listed(authors)}."] * bool(authors) + [f"Its identity: {listed(identities)}."] * bool(
        identities
    )
    yield markdown(" ".join(lines + ([judge_line(summary.judge)] if summary.judge else [])))
    warnings = conflicts_of(comparison.judge.lane, comparison) if comparison.judge else []
    if comparison.judge and comparison.judge.lane.simulated:
        warnings.append("The judge is simulated, so its scores say nothing.")
    if len(authors) > 1:
        warnings.append("Several judges gave these scores, and one judge's scale is not another's.")
    yield from (f"> **Warning:** {markdown(warning)}" for warning in warnings)


def _lacking(scores: Scores) -> Iterator[str]:
    """Why verdicts are missing, the most frequent reason first."""
    words = {"refused": "Refused", "judge_error": "Judge error", "judged": "Judged"}
    records = (one.result.judge for one in scores.outcomes)
    reasons = Counter((one.status, scores.veil.text(one.reason)) for one in records if one.reason)
    yield markdown_list(
        f"{words.get(status, 'Not judged')}, {counted(count, 'answer')}: {one_line(reason, LONGEST_QUOTE)}"
        for (status, reason), count in reasons.most_common(MOST_EXAMPLES)
    )


def _verdict(outcome: Outcome, who: str, scores: Scores, most: int | None = None) -> Iterator[str]:
    record, veil = outcome.result.judge, scores.veil
    opinion = {True: "Acceptable", False: "Not acceptable", None: "Scored"}[record.acceptable]
    yield f"- {markdown(f'{who}: {opinion}, says {record.judged_by}.')}"
    for score in sorted(record.scores, key=lambda one: one.score)[:most] if most else record.scores:
        quote = f"Quote: “{one_line(score.quote, LONGEST_QUOTE)}”" if score.quote else "Rests on something absent."
        why = f" {one_line(score.reason, LONGEST_QUOTE)} {quote}" * veil.with_text
        criterion = veil("criterion", score.criterion)
        yield f"  - {markdown(f'{criterion}: {score.score} of {score.maximum}.{why}')}"
    if duel := record.head_to_head:
        flip = " (the verdict flipped with the order)" * duel.flipped
        yield f"  - {markdown(f'Against {scores.comparison.baseline} it {_DUELS[duel.winner]}{flip}.')}"
