"""What a decision rests on, in words: whose verdicts count, and what is assumed of production."""

from collections import Counter
from collections.abc import Iterable, Iterator

from bakeoff.config.model import Case
from bakeoff.reports.wording import gap_range, sample_size
from bakeoff.scoring.calibration import SMALLEST_SAMPLE
from bakeoff.scoring.decision import Assessment
from bakeoff.scoring.pairing import GOOD_ENOUGH, Pairing
from bakeoff.words import counted, listed, points, usd

USUAL_SAMPLE = 30  # the fewest agreeing reviews that show the default margin


def production_checks(cases: Iterable[Case]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check.label for case in cases for check in case.checks if check.runs_in_production))


def answer_key_checks(cases: Iterable[Case]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(check.label for case in cases for check in case.checks if not check.runs_in_production))


def named_checks(names: tuple[str, ...]) -> str:
    quoted = [f'"{name}"' for name in names]
    return f"the check{'s' * (len(names) > 1)} {listed(quoted, len(names))}"


def proxy_name(pairing: Pairing) -> str:
    proxies = {outcome.proxy for outcome in pairing.candidate.scored}
    return (
        "the checks" if "judge" not in proxies else "the checks and the judge" if "checks" in proxies else "the judge"
    )


def review_command(pairing: Pairing, size: int | None) -> str:
    """For a sample of this size, or all cases, in the order that the review has gone in so far."""
    seeds = Counter(mark.seed for one in pairing.candidate.scored for mark in one.marks if mark.seed is not None)
    words = ["bakeoff review", *([f"--sample {size}"] if size and size < pairing.units else [])]
    words += [f"--seed {seed}" for seed, _ in seeds.most_common(1) if seed] + ["--unreviewed"] * bool(seeds)
    return f"{' '.join(words)} (for a packet, add --export DIR --hide-checks)"


def ask_for_reviews(pairing: Pairing) -> str:
    """The review that would give a calibrated verdict, or settle it."""
    found = pairing.calibrated
    if found is None:
        what = "a random sample" if pairing.units > USUAL_SAMPLE else "the answers"
        return f"Review {what}: {review_command(pairing, USUAL_SAMPLE)}."
    unit, done = ("group", found.reviewed_groups) if found.reviewed_groups else ("case", found.reviewed_cases)
    if found.verdict != "undecided":
        return "The sample is large enough for a verdict, so no more reviews are needed."
    if found.more_reviews is None:
        rest = f"Reviewing the other {counted(pairing.units - done, unit)} would probably not settle it"
        return f"{rest if done < pairing.units else 'Every case is reviewed'}; more cases or a wider margin could."
    return (
        f"Reviewing about {counted(found.more_reviews, f'more {unit}')} would settle it, if they go like these: "
        f"{review_command(pairing, done + found.more_reviews)}."
    )


def rests_on(assessment: Assessment) -> tuple[str, ...]:
    if not assessment.pairing.units:
        return ()
    return *_verdicts(assessment.pairing), *_assumptions(assessment)


def _verdicts(pairing: Pairing) -> Iterator[str]:
    deciding, found, proxy = pairing.deciding, pairing.calibrated, proxy_name(pairing)
    marked = sum(bool(outcome.marks) for side in pairing.sides for outcome in side.scored)
    if found and pairing.deciding_sample:
        if found.reviewed_cases == deciding.cases:
            yield "The reviewers' verdicts on every case."
        else:
            why = f" It contradicts {proxy}, so it decides." if deciding.contradicted else ""
            yield f"The reviewers' verdicts on a random sample of {sample_size(found)}, carried over to all.{why}"
    elif deciding.basis == "reviewers":
        yield "The reviewers' verdicts, where no check decides."
    elif deciding.unchecked and not any(outcome.proxy for outcome in pairing.candidate.scored):
        yield "No check and no judge: bakeoff knows only that these answers are whole."
    elif found:
        yield f"The verdicts of {proxy}. A reviewed random sample of {sample_size(found)} does not contradict them."
        if found.verdict in GOOD_ENOUGH or found.interval[0] < 0:
            missed = f"up to {points(found.interval[0])} behind" if found.interval[0] < 0 else gap_range(found.interval)
            yield f"A sample of that size can miss a gap: to reviewers, {pairing.candidate.name} could be {missed}."
    else:
        opinion = ", which are a model's opinion" if proxy == "the judge" else ""
        yield f"The verdicts of {proxy}{opinion}. No reviewed sample shows yet that people would agree."
        if marked:
            yield (
                f"The marks on {counted(marked, 'answer')} correct only those answers, since they are no random "
                f"sample of {SMALLEST_SAMPLE} cases or more in both lanes."
            )
    if deciding.agreement != "none":
        yield "Agreement with another model's answers, which are not the truth: an answer that differs can be right."
    if deciding.groups:
        yield f"Ranges count {counted(deciding.groups, 'group')}, since the cases of one group tend to go alike."


def _assumptions(assessment: Assessment) -> Iterator[str]:
    pairing, comparison = assessment.pairing, assessment.comparison
    outcomes = [outcome for side in pairing.sides for outcome in side.scored]
    cases = [outcome.case for outcome in pairing.candidate.outcomes]
    can_retry = comparison.attempts > 1 and any(
        trust.lane.makes_calls for side in pairing.sides for trust in side.lanes
    )
    if can_retry and (names := production_checks(cases)):
        yield f"It assumes that production also runs {named_checks(names)}, and asks once more after a failure there."
    if uncounted := sum(len(outcome.result.run.attempts) > outcome.attempt + 1 for outcome in outcomes):
        names = answer_key_checks(cases)
        why = f": it assumes that production cannot run {named_checks(names)}, and so would not ask again"
        yield f"The first answers, and not the {counted(uncounted, 'retry', 'retries')}{why * bool(names)}."
    if comparison.failure_cost_usd is not None:
        yield f"Your price of {usd(comparison.failure_cost_usd)} for each result that is not accepted."
