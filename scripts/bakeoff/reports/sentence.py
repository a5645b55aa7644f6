"""A decision as a headline, as one narrow sentence, and with the changes that would void it."""

from bakeoff.config.lane import Lane, lane_class
from bakeoff.config.model import Comparison
from bakeoff.scoring.decision import EARNED
from bakeoff.scoring.recommendation import Choice
from bakeoff.scoring.summary import Decision, DecisionResult, LaneSummary
from bakeoff.words import counted, listed, usd

HEADLINES: dict[Decision, str] = {
    "no_decision": "This run cannot tell whether {candidate} can replace {baseline}",
    "keep_out": "Do not replace {baseline} with {candidate}",
    "challenger": "Do not switch from {baseline} to {candidate} yet",
    "specialist": "{candidate} can take this job from {baseline}, but not yet as the default",
    "default": "{candidate} can replace {baseline} as the default for this job",
}
OUTCOMES: dict[Decision, str] = {
    "no_decision": "the evidence cannot say whether {candidate} earned the work of {baseline}",
    "keep_out": "{candidate} did not earn the work of {baseline}",
    "challenger": "{candidate} has not yet earned the work of {baseline}",
    "specialist": "{candidate} earned the work of {baseline} as a specialist",
    "default": "{candidate} earned the work of {baseline} as the default",
}


def headline(result: DecisionResult, candidate: str, baseline: str) -> str:
    missing, extra = {gate.name for gate in result.missing_gates}, result.break_even_failure_usd
    if missing == {"some_accepted"}:
        return f"Neither {candidate} nor {baseline} does this job: suspect the prompt or the check"
    if result.decision == "challenger" and "cheaper" in missing and extra is not None:
        return f"{candidate} is better than {baseline}, for {usd(extra)} more per extra accepted result"
    return HEADLINES[result.decision].format(candidate=candidate, baseline=baseline)


def headline_among(choice: Choice, result: DecisionResult, candidate: str, baseline: str) -> str:
    """Only the one that is recommended is said to take the job."""
    earned = [one.name for one in choice.earned]
    if result.decision not in EARNED or earned[:1] == [candidate]:
        return headline(result, candidate, baseline)
    if candidate in earned:
        return f"{candidate} also earned the work of {baseline}, but costs no less than {earned[0]}"
    return f"{candidate} looks good enough to replace {baseline}, but among several candidates that may be luck"


def _exact_model(lane: Lane) -> str:
    revision = lane.settings.get("revision") and f"revision {lane.settings['revision'][:12]}"
    details = ", ".join(filter(None, [lane.settings.get("file"), revision, lane.effort and f"{lane.effort} effort"]))
    return f"{lane.model} ({details})" if details else lane.model


def _harness(lane: LaneSummary) -> str:
    return f"the {lane.harness} harness" + (f" ({', '.join(lane.harness_versions)})" if lane.harness_versions else "")


def _provider(lane: LaneSummary) -> str:
    known = {"local": "local hardware", "unknown": "an unnamed provider"}
    return known.get(lane.provider_or_plan, lane.provider_or_plan)


def _checks(comparison: Comparison, lane: LaneSummary) -> str:
    kinds = sorted({check.kind for case in comparison.cases for check in case.checks})
    claims = {case.verified for case in comparison.cases}
    claim = claims.pop() if len(claims) == 1 else None
    if not kinds and lane.production.basis == "judge":
        return "a judge's verdicts"
    if not kinds:
        return "a check that the files exist" if any(case.expect_files for case in comparison.cases) else "no check"
    checks = f"the {listed(kinds)} check{'s' * (len(kinds) > 1)}"
    return f'{checks} ("{claim.strip().rstrip(".")}")' if claim else checks


def _review(comparison: Comparison, lane: LaneSummary) -> str:
    if not (reviewed := lane.production.reviewed or lane.reviewed):
        return "no human review"
    spent = (lane.cost.review_minutes or 0) + (lane.cost.repair_minutes or 0)
    if not spent:
        return f"{counted(reviewed, 'result')} reviewed"
    rate = comparison.hourly_rate_usd
    price = "not priced" if rate is None else f"{usd(lane.cost.spent.human)} at {usd(rate)} an hour"
    return f"{counted(reviewed, 'result')} reviewed and repaired in {round(spent, 1):g} minutes ({price})"


def narrow_sentence(comparison: Comparison, lane: Lane, summary: LaneSummary, decision: Decision) -> str:
    job = comparison.job or f'the job "{comparison.name}"'
    outcome = OUTCOMES[decision].format(candidate=lane.name, baseline=comparison.baseline)
    return (
        f"For {job} ({counted(len(comparison.cases), 'case')}), running {_exact_model(lane)} through "
        f"{_harness(summary)} on {_provider(summary)}, with {_checks(comparison, summary)} and "
        f"{_review(comparison, summary)}, {outcome}."
    )


def voided_by(lane: Lane) -> tuple[str, ...]:
    return (
        "the model, or a new version under the same name",
        "the harness or its version",
        "the hardware or quantization" if lane_class(lane.harness).runs_model else "the provider, serving host or plan",
        "the prompt, effort or other request settings",
        "the checks, or the kind of work that comes in",
        "the prices, or the cost of review and repair",
    )
