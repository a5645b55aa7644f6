"""Warnings that the automatic verdicts may not be the right ones."""

from collections.abc import Iterator

from bakeoff.checks.thinking import without_thinking
from bakeoff.reports.basis import answer_key_checks, ask_for_reviews, named_checks, proxy_name
from bakeoff.scoring.agreement import judge_against_checks
from bakeoff.scoring.outcomes import Outcome
from bakeoff.scoring.pairing import Pairing
from bakeoff.scoring.scored_lanes import ScoredLanes
from bakeoff.scoring.summary import ComparisonWarning
from bakeoff.words import counted, listed, one_line, percent

EXAMPLES = 3
LEAST_OVERRULED = 3
EXAMPLE_CHARACTERS = 80


def proxy_warnings(scored: ScoredLanes) -> Iterator[ComparisonWarning]:
    for name, assessment in scored.assessments.items():
        yield from contradiction(assessment.pairing)
        yield from _no_sample(assessment.pairing)
        yield from _judge_disagrees(assessment.pairing)
        yield from _uncounted_retries(scored, name)


def _answer(outcome: Outcome) -> str:
    answer = outcome.result.run.attempts[outcome.attempt].reply.answer
    return one_line(without_thinking(answer), EXAMPLE_CHARACTERS)


def contradiction(pairing: Pairing) -> Iterator[ComparisonWarning]:
    """The alert that a reviewed sample contradicts the checks or the judge, if it does."""
    if (found := pairing.contradiction) is None:
        return
    rejected = [outcome for outcome in pairing.overruled if outcome.human]
    let_through = [outcome for outcome in pairing.overruled if not outcome.human]
    most = max(rejected, let_through, key=len)
    verb, opposite = ("reject", "accept") if most is rejected else ("accept", "reject")
    who = proxy_name(pairing)
    lead = f"Your judge {verb}s" if who == "the judge" else f"Your {who.removeprefix('the ')} {verb}"
    others = len(pairing.overruled) - len(most)
    rates = (
        f"about {percent(found.rate(n).value)} for {side.name} ({who}: {percent(found.rate(n).proxy)})"
        for n, side in enumerate(pairing.sides)
    )
    examples = most[:EXAMPLES]
    yield ComparisonWarning(
        kind="contradicted",
        level="alert",
        lanes=tuple(side.name for side in pairing.sides),
        message=(
            f"{lead} answers that reviewers {opposite}: {len(most):,} in the sample"
            f"{f', and {others:,} the other way round' if others else ''}. Reviewers would accept {listed(rates)}, "
            "so the decision goes by the reviewers. "
            f"Examples: {listed(f'{one.case.name} by {one.result.run.lane}' for one in examples)}."
        ),
        quote=" / ".join(filter(None, map(_answer, examples))) or None,
        next_step=ask_for_reviews(pairing),
    )


def _no_sample(pairing: Pairing) -> Iterator[ComparisonWarning]:
    """Added cases, or a skipped one, break a sample. What its reviewers found must not vanish with it."""
    marked = [one for side in pairing.sides for one in side.scored if one.proxy and one.human is not None]
    overruled = sum(one.human != one.passed and not one.unjudged for one in marked)
    unmarked = any(one.human is None for side in pairing.sides for one in side.scored)
    if unmarked and not pairing.calibrated and overruled >= max(LEAST_OVERRULED, pairing.margin * len(marked)):
        yield ComparisonWarning(
            kind="no_sample",
            level="warning",
            lanes=tuple(side.name for side in pairing.sides),
            message=(
                f"Reviewers overruled {proxy_name(pairing)} on {overruled:,} of {counted(len(marked), 'answer')}, but "
                "those are no random sample, so the other answers are not corrected."
            ),
            next_step=ask_for_reviews(pairing),
        )


def _judge_disagrees(pairing: Pairing) -> Iterator[ComparisonWarning]:
    if pairing.deciding.basis != "checks" or not (found := judge_against_checks(pairing)):
        return
    (judge, checks), (name, base) = found, (side.name for side in pairing.sides)
    yield ComparisonWarning(
        kind="judge_disagrees",
        level="warning",
        lanes=(name, base),
        message=(
            f"The judge clearly disagrees with the checks, which decide. It accepts {percent(judge.candidate_rate)} "
            f"for {name} and {percent(judge.baseline_rate)} for {base}, where they pass "
            f"{percent(checks.candidate_rate)} and {percent(checks.baseline_rate)}."
        ),
        next_step="JUDGE.md has its reasons." + ("" if pairing.calibrated else f" {ask_for_reviews(pairing)}"),
    )


def _uncounted_retries(scored: ScoredLanes, name: str) -> Iterator[ComparisonWarning]:
    assessment, comparison = scored.assessments[name], scored.comparison
    outcomes = (outcome for side in assessment.pairing.sides for outcome in side.scored)
    uncounted = sum(len(outcome.result.run.attempts) > outcome.attempt + 1 for outcome in outcomes)
    if not uncounted or comparison.mode != "bakeoff" or not (checks := answer_key_checks(comparison.cases)):
        return
    other = scored.assessment_with_every_retry(name)
    # The retries have no marks, so a sample would be lost. That is no finding about them.
    if other.decision != assessment.decision and bool(other.pairing.calibration) == bool(
        assessment.pairing.calibration
    ):
        yield ComparisonWarning(
            kind="uncounted_retries",
            level="warning",
            lanes=(name, comparison.baseline),
            message=(
                f"With in_production: true on {named_checks(checks)}, {counted(uncounted, 'retry', 'retries')} would "
                f"count, and the decision on {name} would be {other.decision} in place of {assessment.decision}."
            ),
            next_step="Set it only if production can run that check, without knowing the right answer.",
        )
