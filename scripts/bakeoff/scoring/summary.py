"""summary.json. Rates are shares from 0 to 1, money is USD, and null means unknown or undefined, never zero."""

from typing import Any, Literal

from msgspec import field
from msgspec.structs import asdict, force_setattr

from bakeoff.store.records import FORMAT, Layer, Record
from bakeoff.store.results import Identity, PriceSource

Interval = tuple[float, float]  # 95%, low then high
ComparisonKind = Literal["model-only", "operational-lane", "twin", "variance", "confounded"]
Axis = Literal["time", "prompt", "system", "model", "run", "variant"]
RateVerdict = Literal["better", "within_margin", "worse", "undecided"]
Decision = Literal["no_decision", "keep_out", "challenger", "specialist", "default"]
GateLevel = Literal["no_decision", "keep_out", "specialist", "default"]
Basis = Literal["checks", "judge", "reviewers"]  # whose verdicts count
AgreementChecks = Literal["none", "some", "all"]  # how many cases have a check with `agreement: true`
WarningKind = Literal[
    "contradicted",  # by a reviewed sample
    "no_sample",  # reviewers overrule the proxy, on cases that are no random sample
    "judge_disagrees",
    "uncounted_retries",
    "no_comparison",
    "identity_mismatch",
    "identity_unverified",
    "simulated",
    "unranked",
    "confounded",
    "errors",
    "held_retries",
    "mixed_hosts",
    "receipt",  # such as a dropped effort or a broken pin
    "unconfined",
    "unproved_checks",
    "strict_checks",
    "touched_tests",
    "lint",
    "age_gap",
    "several_machines",
    "several_candidates",
    "early_stop",
    "uneven_review",
    "recurring_failure",
]


def _filled_in() -> Any:
    """A field that the summaries of older versions lack. `__post_init__` derives it from those that they have."""
    return field(default_factory=lambda: None)


class Rate(Record, frozen=True, kw_only=True):
    """The mean over cases of each case's mean over its scored repeats, with Wilson's interval."""

    rate: float | None
    interval: Interval | None


class Tally(Record, frozen=True, kw_only=True):
    """Counts and rates of some cells, with every retry. In those named `accepted`, a person overrides the checks."""

    cells: int
    scored: int
    errors: int
    cases: int  # with a scored cell
    first_try_passes: int
    passes: int
    first_try_accepted: int
    accepted: int
    reviewed: int
    first_try: Rate  # of acceptance
    eventual: Rate  # of acceptance
    checks_only: Rate  # eventual, with no person's verdict


class RepeatRate(Record, frozen=True, kw_only=True):
    """How often a lane succeeds when a case is run k times."""

    k: int
    cases: int  # with at least k scored repeats
    pass_at_k: float  # at least one of k repeats is accepted
    pass_hat_k: float  # all k are


class FieldAccuracy(Record, frozen=True, kw_only=True):
    """How often one field of a `json` check was right."""

    checked: int
    right: int
    first_try_checked: int
    first_try_right: int


class ToolAccuracy(Record, frozen=True, kw_only=True):
    """What became of the calls of one tool that `tool_calls` checks expected. `checked` is the sum of the next four."""

    checked: int
    right: int
    wrong_arguments: int
    invalid: int  # it broke the tool's schema
    missing: int
    unexpected: int
    arguments: dict[str, int]  # how often each one differed; the most frequent first


class FailureCount(Record, frozen=True, kw_only=True):
    """Cells that ended the same way. Every layer but `model` is an error."""

    layer: Layer
    detail: str
    count: int
    message: str  # the most frequent one; for the layer `model` it is empty, since it could quote an answer
    next_step: str | None


class Spread(Record, frozen=True, kw_only=True):
    """The least, the median, the 90th percentile and the most of some values."""

    count: int
    minimum: float
    median: float
    p90: float
    maximum: float


class Timing(Record, frozen=True, kw_only=True):
    """How long a lane's results took, and when they were made."""

    total_s: float | None
    latency_s: Spread | None  # of scored cells, with the retry
    first_token_s: Spread | None  # of scored attempts
    concurrency: tuple[int, ...]  # the limits on calls in flight that they were taken under
    first_at: str | None
    last_at: str | None


class CostSplit(Record, frozen=True, kw_only=True):
    """The known parts of a cost."""

    provider: float
    tools: float
    human: float
    total: float


class Cost(Record, frozen=True, kw_only=True):
    """What some results cost, and what is unknown about that."""

    basis: Literal["exact", "lower_bound", "unknown"]
    missing: tuple[str, ...]  # each unknown part, and how to supply it
    spent: CostSplit
    per_accepted: CostSplit | None  # null when the basis is unknown or nothing was accepted
    provider_charge: float | None  # the invoice or the plan's share, where one was entered
    tools_usd: float | None  # null when none was entered
    sources: tuple[PriceSource | Literal["invoice", "plan_share"], ...]
    plan_estimate_usd: float | None  # what a plan's calls would cost at list price; part of no total
    review_minutes: float | None  # null until someone gives some
    repair_minutes: float | None


class JudgeTally(Record, frozen=True, kw_only=True):
    """The judge's scores and head-to-head verdicts, and what they cost."""

    judged: int
    refused: int
    errors: int
    mean_scores: dict[str, float]  # by criterion, on its own scale
    mean_share: float | None  # of all scores, each moved onto a scale from 0 to 1
    wins: int  # head to head against the baseline
    losses: int
    ties: int
    flips: int
    flip_rate: float | None
    charge_usd: float | None  # part of no lane's cost
    known_charge_usd: float


class Share(Record, frozen=True, kw_only=True):
    """How some of the delivered answers fared."""

    accepted: int
    scored: int
    unchecked: int


class Production(Record, frozen=True, kw_only=True):
    """The answers that production would have delivered. Where no check decides, the judge's verdict counts."""

    accepted: int  # never one that nothing has checked
    scored: int
    cost_per_accepted: float | None  # null unless exact
    rate: float | None  # of the results that are not `unchecked`
    interval: Interval | None
    cost: Cost
    basis: Basis = "checks"
    agreement: AgreementChecks = "none"
    unchecked: int = 0  # scored, with no verdict of a check, the judge or a person
    first_try_accepted: int = 0
    first_try_rate: float | None = None
    reviewed: int = 0
    uncounted_retries: int = 0  # those that production could not have made
    cost_per_result: float | None = None  # null unless exact
    by_task_type: dict[str, Share] = field(default_factory=dict)
    by_kind: dict[str, Share] = field(default_factory=dict)
    repeats: tuple[RepeatRate, ...] = ()  # for k = 1, 2 and so on


class CalibratedRate(Record, frozen=True, kw_only=True):
    """What reviewers would accept of all a lane's delivered answers, from a random sample."""

    rate: float
    interval: Interval
    reviewed_cases: int
    reviewed_groups: int | None  # where `group_column` joins cases
    cost_per_accepted: float | None  # at that rate; null unless exact
    cost: Cost


class LabelRates(Record, frozen=True, kw_only=True):
    """How well one label of a `label` check was given."""

    expected: int  # results that should have it
    given: int
    right: int
    recall: Rate
    precision: Rate


class Confusion(Record, frozen=True, kw_only=True):
    """What the delivered answers gave at one `label` check."""

    counts: dict[str, dict[str, int]]  # by the expected label, then the given one, which is "" for any other answer
    labels: dict[str, LabelRates]


class FailureGroup(Record, frozen=True, kw_only=True):
    """Delivered answers that were not accepted for the same reason."""

    check: str  # its name; or `model`, `judge` or `reviewers`
    finding: str  # what the answers differ in is left out, as "…"
    count: int
    examples: tuple[str, ...]  # the first few cases


class LaneSummary(Tally, frozen=True, kw_only=True):
    """All that is known about one lane."""

    lane_id: str
    model: str
    lab: str | None
    harness: str
    harness_versions: tuple[str, ...]
    provider_or_plan: str
    effort: str | None
    variant: str | None
    ranked: bool
    unranked_reasons: tuple[str, ...]
    identity: Identity  # the worst over its answers
    identities: dict[Identity, int]  # cells that were answered
    vouched: bool
    reported_models: tuple[str, ...]
    hosts: dict[str, int]  # attempts served by each
    evidence: dict[str, int]  # cells of each kind
    provider_charge: float | None
    cost_per_accepted: float | None  # null unless exact; `cost.per_accepted` also holds a lower bound
    cost: Cost
    input_tokens: int | None
    output_tokens: int | None
    timing: Timing
    rescued: int  # failed at first and passed the retry
    overruled: int  # a person's verdict differs from the checks'
    repeats: tuple[RepeatRate, ...]  # for k = 1, 2 and so on
    fields: dict[str, FieldAccuracy]  # of `json` checks
    failures: tuple[FailureCount, ...]  # most frequent first
    judge: JudgeTally | None
    by_task_type: dict[str, Tally]
    by_kind: dict[str, Tally]
    production: Production = _filled_in()
    tools: dict[str, ToolAccuracy] = field(default_factory=dict)  # of the delivered answers
    calibrated: CalibratedRate | None = None
    scores: dict[str, float] = field(default_factory=dict)  # by check: the mean score of the delivered answers
    monthly_usd: float | None = None  # provider and tool costs at `volume_per_month`
    p95_latency_s: float | None = None  # of the delivered answers
    confusion: dict[str, Confusion] = field(default_factory=dict)  # by `label` check
    failure_groups: tuple[FailureGroup, ...] = ()  # the largest first

    def __post_init__(self) -> None:
        if self.production is None:
            production = Production(
                accepted=self.accepted,
                scored=self.scored,
                cost_per_accepted=self.cost_per_accepted,
                cost=self.cost,
                first_try_accepted=self.first_try_accepted,
                first_try_rate=self.first_try.rate,
                reviewed=self.reviewed,
                **asdict(self.eventual),
            )
            force_setattr(self, "production", production)


class Difference(Record, frozen=True, kw_only=True):
    """Candidate less baseline, on the cases that both have, with Tango's interval."""

    difference: float | None
    interval: Interval | None
    verdict: RateVerdict
    cases: int
    candidate_rate: float | None
    baseline_rate: float | None
    wins: int  # cases where the candidate did better
    losses: int
    mcnemar_p: float  # for information: the interval alone gives the verdict
    more_cases: int | None  # when undecided, about how many more would settle it if they went like these
    more_cases_usd: float | None  # the providers' charges for them, in both lanes
    groups: int | None = None  # where `group_column` joins cases; the interval, wins and losses then go by these


class CostComparison(Record, frozen=True, kw_only=True):
    """A candidate's cost per accepted result against the baseline's."""

    cheaper: bool | None  # per accepted result; null when it cannot be told
    ratio: float | None  # candidate ÷ baseline
    interval: Interval | None  # approximate, and only from 50 cases
    break_even_hourly_usd: float | None  # the hourly rate at which both cost the same
    cheaper_below_break_even: str | None  # a lane's name


class Deciding(Difference, frozen=True, kw_only=True):
    """The difference that a decision rests on: of the delivered answers, by the verdicts of `basis`."""

    basis: Basis
    cost: CostComparison
    agreement: AgreementChecks = "none"
    unchecked: int = 0  # results of either lane that nothing has checked
    contradicted: bool = False  # a reviewed sample contradicts the checks or the judge
    estimated: bool = False  # its figures are carried over from a reviewed sample to all cases


class CalibratedDifference(Record, frozen=True, kw_only=True):
    """The difference that reviewers would find on all cases, from a random sample."""

    difference: float
    interval: Interval
    verdict: RateVerdict
    reviewed_cases: int
    reviewed_groups: int | None  # where `group_column` joins cases
    more_reviews: int | None  # when undecided, about how many more cases (or groups) would settle it


class Gate(Record, frozen=True, kw_only=True):
    """A condition of a decision, and whether the candidate meets it."""

    name: str
    guards: GateLevel  # the first two follow when it is missing
    label: str  # what must hold
    met: bool
    detail: str  # what was found, as a sentence
    problem: str = ""  # what is wrong when it is missing, in a few words
    next_step: str | None = None  # when it is missing, what could change that


class DecisionResult(Record, frozen=True, kw_only=True):
    """A candidate against the baseline, on all cases or on those of one task type."""

    first_try: Difference
    eventual: Difference  # with every retry; a person's verdict overrides the checks'
    checks_only: Difference
    cost: CostComparison  # with every retry
    decision: Decision
    reasons: tuple[str, ...]
    gates: tuple[Gate, ...]
    deciding: Deciding = _filled_in()
    calibrated: CalibratedDifference | None = None
    break_even_failure_usd: float | None = None  # if better and dearer: the extra spend per extra accepted result
    rests_on: tuple[str, ...] = ()  # whose verdicts count, and what is assumed of production

    def __post_init__(self) -> None:
        if self.deciding is None:
            force_setattr(self, "deciding", Deciding(**asdict(self.eventual), basis="checks", cost=self.cost))

    @property
    def missing_gates(self) -> list[Gate]:
        """Those that stand between it and a higher decision."""
        missing = [gate for gate in self.gates if not gate.met]
        return [gate for gate in missing if gate.guards == missing[0].guards]


class Versus(DecisionResult, frozen=True, kw_only=True):
    """A candidate against the baseline on all cases, with what varies between them."""

    comparison: ComparisonKind
    varies: tuple[str, ...]
    explanation: str  # what a difference can be put down to
    axes: tuple[Axis, ...]  # those that differ between the two lanes
    headline: str  # the answer, in a few plain words
    sentence: str
    voided_by: tuple[str, ...]
    by_task_type: dict[str, DecisionResult]


class PolicySummary(Production, frozen=True, kw_only=True):
    """What a cascade or a route would have delivered, on all cases."""

    rule: str  # in words
    config: str  # as it is written under `policies`
    found: bool  # by bakeoff, and not in the config
    held_out: bool  # `versus_baseline` leaves out the cases that it was chosen on
    share: dict[str, float]  # of the results, by the lane that gave them
    monthly_usd: float | None
    p95_latency_s: float | None
    calibrated: CalibratedRate | None
    confusion: dict[str, Confusion]
    headline: str
    versus_baseline: DecisionResult


class SliceTally(Tally, frozen=True, kw_only=True):
    """One lane in one slice."""

    production: Production


class Slice(Record, frozen=True, kw_only=True):
    """The cases that have one value in a column. The paired intervals hold for all slices together."""

    cases: int
    lanes: dict[str, SliceTally]
    versus_baseline: dict[str, DecisionResult]
    policies: dict[str, DecisionResult]  # each against the baseline


class Recommendation(Record, frozen=True, kw_only=True):
    """The one lane or policy to use. Monthly figures need `volume_per_month`, and are against the baseline."""

    choice: str  # the baseline if nothing earned the work
    headline: str
    reason: str
    earned: tuple[str, ...]  # after correcting for their number; the cheapest first
    runner_up: str | None
    nearest: str | None  # if nothing earned the work
    more_cases: int | None  # about how many more would give the nearest a verdict
    more_cases_usd: float | None  # their charges, with the judge's and the simulated user's
    monthly_saving_usd: float | None  # on provider and tool costs; below zero if it spends more
    monthly_saving_interval: Interval | None
    monthly_extra_failures: float | None  # results that are not accepted; below zero if there are fewer
    monthly_extra_failures_interval: Interval | None
    notes: tuple[str, ...]  # the monthly figures in words, and what to know about them
    config: str | None  # the lines to paste, for a policy that bakeoff found


class ComparisonCost(Record, frozen=True, kw_only=True):
    """What the providers charged for the comparison itself, errors and retries included."""

    total_usd: float
    exact: bool  # if not, some charge is unknown and every amount is a lower bound
    lanes_usd: float
    judge_usd: float | None  # null where there is none
    user_usd: float | None  # of the simulated user


class Disagreement(Record, frozen=True, kw_only=True):
    """A case on which the lanes differ."""

    case: str
    accepted: dict[str, tuple[int, int]]  # by lane: accepted, of so many scored


class Agreement(Record, frozen=True, kw_only=True):
    """How often two raters gave the same verdict on the same answers."""

    between: Literal["checks_and_human", "judge_and_human", "reviewers"]
    raters: tuple[str, str]
    answers: int
    agreed: int
    kappa: float | None  # null when both only ever gave the same one verdict


class ComparisonWarning(Record, frozen=True, kw_only=True):
    """Something that a reader must know before trusting the figures."""

    kind: WarningKind
    level: Literal["alert", "warning", "note"]  # an alert belongs above the results
    lanes: tuple[str, ...]
    message: str
    next_step: str | None = None
    quote: str | None = None  # a check's output, apart from the message since it can hold an answer


class VariantEffect(Record, frozen=True, kw_only=True):
    """What a variant changed, against the first variant of the same lane."""

    lane: str
    against: str
    measure: Literal["accepted", "judge_points"] | None  # null where nothing tells the two apart
    value: float | None  # a share, or the mean of the judge's points
    against_value: float | None
    effect: Literal["helped", "hurt", "none", "unclear"]


class Summary(Record, frozen=True, kw_only=True):
    """The figures and decisions of one comparison."""

    schema_version: int = FORMAT
    name: str
    job: str
    note: str | None
    mode: Literal["bakeoff", "race", "olympiad"]
    round: str | None
    cases: int
    repeats: int
    attempts: int
    margin: float
    smallest_margin: float  # the tightest that this many cases could show for two lanes that never disagree
    hourly_rate_usd: float | None
    baseline: str
    comparison: ComparisonKind
    varies: tuple[str, ...]  # the names of the lane settings that differ, and `machine` where that counts
    explanation: str
    warnings: tuple[ComparisonWarning, ...]  # gravest first
    lanes: dict[str, LaneSummary]
    versus_baseline: dict[str, Versus]
    disagreements: tuple[Disagreement, ...]
    agreements: tuple[Agreement, ...]
    judge: JudgeTally | None  # over all lanes
    production_checks: tuple[str, ...] | None = None  # those that production is taken to run; null in older versions
    variants: tuple[VariantEffect, ...] = ()
    volume_per_month: float | None = None
    by_slice: dict[str, dict[str, Slice]] = field(default_factory=dict)  # by column, then value
    policies: dict[str, PolicySummary] = field(default_factory=dict)
    recommendation: Recommendation | None = None  # null where there is nothing to decide
    comparison_cost: ComparisonCost | None = None
