"""The pictures of slices, labels and failures, and the sets of cases that their parts open in the grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from bakeoff.reports.choice_passages import confusions, results_of, slice_figures, slice_results
from bakeoff.reports.failure_groups import failure_groups
from bakeoff.reports.html.grid import Grid
from bakeoff.reports.html.plots import Range, Scale
from bakeoff.reports.lane_table import reviewers_decide
from bakeoff.scoring.labels import NO_LABEL, readings
from bakeoff.scoring.slices import Slicing
from bakeoff.scoring.summary import Confusion, FailureGroup, Slice, Summary
from bakeoff.scoring.tallies import grouped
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
    value: str
    cases: int
    baseline: str  # its rate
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
    check: str
    name: str  # of a lane or a policy
    confusion: Confusion
    columns: list[str]
    rows: dict[str, list[Square]]  # by the expected label


class Subsets:
    def __init__(self, grid: Grid, summary: Summary) -> None:
        self._grid, self._scored, self._summary = grid, grid.scored, summary
        self.cases: dict[str, list[int]] = {}  # by the title of a set: places in the grid
        ends = [
            end
            for parts in summary.by_slice.values()
            for found in parts.values()
            for result in slice_results(found).values()
            for end in result.deciding.interval or ()
        ]
        self.scale = Scale.over(min([-1.2 * summary.margin, *ends]), max([summary.margin, *ends]), signed)
        self.slices = {column: self._slice_rows(column) for column in summary.by_slice}
        self.matrices = [
            self._matrix(check, name, confusion)
            for check, by_name in confusions(summary).items()
            for name, confusion in by_name.items()
        ]
        self.failures = {name: groups for name in summary.lanes if (groups := self._failures(name))}
        self.lost_and_won = {name: self._lost_and_won(name) for name in results_of(summary)}
        self.largest_group = max((group.count for own in self.failures.values() for group, _ in own), default=0)

    def _link(self, title: str, cases: Iterable[str], lane: str = "") -> str:
        places = self._grid.places  # a large report leaves some cases out
        self.cases[title] = sorted({places[case] for case in cases if case in places})
        return f"#{urlencode({'set': title} | ({'only': lane} if lane in self._summary.lanes else {}))}"

    def _lost_and_won(self, name: str) -> dict[str, str]:
        """Links, by their words. The grid has filters of its own for a lane."""
        links, noun = {}, "reviewed case" if reviewers_decide(self._summary) else "case"
        for verb, sign in ("lost", -1), ("won", 1):
            if cases := [case for case, lead in self._grid.leads[name].items() if lead == sign]:
                words = f"{noun if len(cases) == 1 else counted(len(cases), noun)} that {name} {verb}"
                is_lane = name in self._summary.lanes
                own_filter = f"#{urlencode({'show': verb, 'only': name})}"
                links[f"The {words}"] = own_filter if is_lane else self._link(f"{noun}s that {name} {verb}", cases)
        return links

    def _gaps(self, found: Slice) -> list[Gap]:
        gaps = []
        for name, result in slice_results(found).items():
            one, mark = result.deciding, None
            if one.difference is not None and one.interval:
                mark = Range.on(self.scale, one.verdict, one.difference, one.interval)
            gaps.append(Gap(name, ", ".join(slice_figures(one)), mark))
        return gaps

    def _slice_rows(self, column: str) -> list[SliceRow]:
        """Those in which some candidate is worse come first."""
        cases, baseline = Slicing(column, self._scored.comparison.cases).cases, self._summary.baseline
        ordered = sorted(
            self._summary.by_slice[column].items(),
            key=lambda item: all(one.deciding.verdict != "worse" for one in slice_results(item[1]).values()),
        )
        return [
            SliceRow(
                value,
                found.cases,
                percent(found.lanes[baseline].production.rate),
                self._link(f"{column} is {value}", (case.name for case in cases[value])),
                self._gaps(found),
            )
            for value, found in ordered[:MOST_SLICES]
        ]

    def _matrix(self, check: str, name: str, confusion: Confusion) -> Matrix:
        """Of very many labels, those with the most mistakes."""
        by_expected = grouped(readings(self._scored.contender(name))[check], lambda one: one.key.expected)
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
        return Matrix(check, name, confusion, columns, rows)

    def _failures(self, name: str) -> list[tuple[FailureGroup, str]]:
        groups = failure_groups(self._scored.contenders[name], with_text=self._scored.comparison.report_text)
        return [
            (group, self._link(f"failure group {n} of {name}", (outcome.case.name for outcome in own), name))
            for n, (group, own) in enumerate(groups, 1)
        ]
