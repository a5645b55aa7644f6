"""Which cases each candidate won and lost, and which cases a report keeps when it has no room for all."""

from collections import defaultdict
from collections.abc import Mapping
from zlib import crc32

from bakeoff.scoring.outcomes import Contender
from bakeoff.store.results import Results

Leads = dict[str, dict[str, int]]  # by lane, then by case: 1 where it beat the baseline and -1 where it lost


def _accepted_shares(lane: Contender, only_reviewed: bool) -> dict[str, float]:
    repeats = defaultdict(list)
    for outcome in lane.rated:
        if outcome.human is not None or not (only_reviewed or (outcome.unchecked and outcome.passed)):
            repeats[outcome.case.name].append(outcome.accepted)
    return {case: sum(found) / len(found) for case, found in repeats.items()}


def leads_over(baseline: str, contenders: Mapping[str, Contender], *, only_reviewed: bool) -> Leads:
    """By the answers that the decision counts. An error or an answer that nothing has checked wins and loses none.

    `only_reviewed` is for a decision that goes by the reviewers, where the checks' verdicts would mislead.
    """
    means = {name: _accepted_shares(lane, only_reviewed) for name, lane in contenders.items()}
    theirs = means[baseline]
    return {
        name: {case: 1 if mean > theirs[case] else -1 for case, mean in own.items() if theirs.get(case, mean) != mean}
        for name, own in means.items()
    }


def most_telling_first(results: Results, leads: Leads) -> list[int]:
    """The cases' positions: those won or lost, those with a failure or an error, the rest. Each part is shuffled."""
    decisive = {case for own in leads.values() for case in own}
    troubled = {result.run.case for result in results.cells if not (result.accepted and result.run.first_try)}
    names = [case.name for case in results.comparison.cases]
    return sorted(
        range(len(names)), key=lambda n: (names[n] not in decisive, names[n] not in troubled, crc32(names[n].encode()))
    )
