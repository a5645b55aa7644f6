"""The pictures of slices, labels and failures, and the sets of cases that their parts open in the grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from bakeoff.decision.choice import Choice
from bakeoff.decision.summary import Slice, Summary
from bakeoff.grouping import grouped
from bakeoff.reports.html.grid import Grid
from bakeoff.reports.pictures import VERDICTS, Range, Scale
from bakeoff.reports.tables import title_of
from bakeoff.scoring.failure_groups import FailureGroup, failure_groups
from bakeoff.scoring.labels import NO_LABEL, Confusion, Reading, readings
from bakeoff.scoring.paired import Difference
from bakeoff.words import counted, percent, signed

MOST_SLICES = 40  # of one column
MOST_LABELS = 30  # in a confusion table
SHADES = (0, 0.05, 0.2, 0.5)  # a square is a shade darker for each of these shares of its row that it passes


@dataclass(frozen=True)
class Gap:
    """One candidate against the baseline, in one slice."""

    name: str
    figure: str
    mark: Range | None


@dataclass(frozen=True)
class SliceRow:
    """One slice, with each candidate's gap in it."""

    value: str
    cases: int
    link: str
    gaps: list[Gap]


@dataclass(frozen=True)
class Square:
    """The answers that gave one label where another, or the same, was expected."""

    given: str
    count: int
    shade: int
    link: str


@dataclass(frozen=True)
class Matrix:
    """The confusion table of one `label` check."""

    check: str
    name: str  # of a lane or a policy
    confusion: Confusion
    columns: list[str]
    rows: dict[str, list[Square]]  # by the expected label


def _differences(found: Slice) -> dict[str, Difference]:
    return {name: gap.deciding for name, gap in (found.versus_baseline | found.policies).items()}


class Subsets:
    """`cases` is for the page's script, and the rest for its templates."""

    def __init__(self, grid: Grid, choice: Choice, summary: Summary) -> None:
        self._grid, self._choice, self._summary, veil = grid, choice, summary, choice.scores.veil
        self.cases: dict[str, list[int]] = {}  # by the title of a set: places in the grid
        slices = (found for parts in summary.by_slice.values() for found in parts.values())
        ends = [end for found in slices for one in _differences(found).values() for end in one.interval or ()]
        self.scale = Scale.over(min([-1.2 * summary.margin, *ends]), max([summary.margin, *ends]), signed)
        self.slices = {column: self._slice_rows(column) for column in summary.by_slice}
        sides = choice.scores.lanes | {one.name: one.side for one in choice.shown}
        self.matrices = [
            self._matrix(check, name, found.confusion[check], own)
            for name, found in summary.contenders.items()
            for check, own in (readings(sides[name], veil) if found.confusion else {}).items()
        ]
        self.failures = {name: groups for name in summary.lanes if (groups := self._failures(name))}
        self.largest_group = max((group.count for own in self.failures.values() for group, _ in own), default=0)

    def _link(self, title: str, cases: Iterable[str], lane: str = "") -> str:
        places = self._grid.places  # a large report leaves some cases out
        self.cases[title] = sorted({places[case] for case in cases if case in places})
        return f"#{urlencode({'set': title} | ({'only': lane} if lane in self._summary.lanes else {}))}"

    def lost_and_won(self, name: str) -> dict[str, str]:
        """Links, by their words. The grid has filters of its own for a lane."""
        links = {}
        for verb, sign in ("lost", -1), ("won", 1):
            if cases := [case for case, lead in self._grid.leads[name].items() if lead == sign]:
                own_filter = f"#{urlencode({'show': verb, 'only': name})}"
                is_lane = name in self._summary.lanes
                links[f"{counted(len(cases), 'case')} {verb}"] = (
                    own_filter if is_lane else self._link(f"cases that {name} {verb}", cases)
                )
        return links

    def _gaps(self, found: Slice) -> list[Gap]:
        """Both rates are of the cases that both answered, as the dot is."""
        if not found.versus_baseline:
            return [Gap(title_of(self._summary, name), percent(one.rate), None) for name, one in found.lanes.items()]
        gaps = []
        for name, one in _differences(found).items():
            figure, mark = "not checked", None
            if one.difference is not None and one.interval:
                mark = Range.on(self.scale, one.verdict, one.difference, one.interval)
                figure = f"{percent(one.candidate_rate)} against {percent(one.baseline_rate)}"
                figure += f" on {one.cases:,}" * (one.cases < found.cases) + f", {VERDICTS[one.verdict]}" * (
                    one.verdict != "undecided"
                )
            gaps.append(Gap(title_of(self._summary, name), figure, mark))
        return gaps

    def _slice_rows(self, column: str) -> list[SliceRow]:
        """Those in which some candidate is worse come first."""
        cases, slices = self._choice.scores.slicings[column], self._summary.by_slice[column]
        ordered = sorted(
            slices, key=lambda value: all(one.verdict != "worse" for one in _differences(slices[value]).values())
        )
        return [
            SliceRow(
                value,
                slices[value].cases,
                self._link(f"{column} is {value}", (case.name for case in cases[value])),
                self._gaps(slices[value]),
            )
            for value in ordered[:MOST_SLICES]
        ]

    def _matrix(self, check: str, name: str, confusion: Confusion, found: list[Reading]) -> Matrix:
        """Of very many labels, those with the most mistakes."""
        by_expected = grouped(found, lambda one: one.key.expected)
        rates = confusion.labels
        mistakes = {label: one.expected + one.given - 2 * one.right for label, one in rates.items()}
        kept = set(sorted(rates, key=lambda label: -mistakes[label])[:MOST_LABELS])
        labels = [label for label in rates if label in kept]
        columns = labels + [NO_LABEL] * any(NO_LABEL in row for row in confusion.counts.values())
        rows: dict[str, list[Square]] = {label: [] for label in labels}
        for expected, row in rows.items():
            by_given = grouped(by_expected.get(expected, ()), lambda one: one.given)
            for given in columns:
                own = [one.case.name for one in by_given.get(given, ())]
                title = f"{name} gave {given or 'no label'} for {expected} ({check})"
                shade = sum(len(own) > share * rates[expected].expected for share in SHADES)
                row.append(Square(given, len(own), shade, self._link(title, own, name) if own else ""))
        return Matrix(check, title_of(self._summary, name), confusion, columns, rows)

    def _failures(self, name: str) -> list[tuple[FailureGroup, str]]:
        groups = failure_groups(self._choice.scores.lanes[name], self._choice.scores.veil)
        return [
            (group, self._link(f"failure group {n} of {name}", (outcome.case.name for outcome in own), name))
            for n, (group, own) in enumerate(groups, 1)
        ]
