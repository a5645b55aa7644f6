"""What the store holds. These are a released format: add fields with defaults, and never rename or remove one."""

from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from bakeoff.config.conversation import Message

FORMAT = 1
BLAME_RULES = 2  # the edition of the rules that tell a model's failure from an error

Layer = Literal["setup", "harness", "provider", "checker", "model"]
EvidenceKind = Literal["live", "manual", "simulated", "blocked", "failed", "unknown"]

# Among a request's details.
UNKNOWN_ENDING = "unknown_finish_reason"
EARLIER_MODEL = "earlier_model"  # a stream named it, and then another
BILLED_APART = "billed_apart"  # work of the provider's that the token counts leave out


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Record(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    """The base of every stored or exported record. None refers back to itself, so the collector can pass them by."""


class Failure(Record, frozen=True, kw_only=True):
    """Only the layer `model` counts against a lane; the others are errors."""

    layer: Layer
    detail: str  # one word, such as wrong, cut_off, refusal, context_overflow, timeout, auth, rate_limit or budget
    message: str
    next_step: str | None = None


class Usage(Record, frozen=True, kw_only=True):
    """The input includes what was read from or written to a cache; the output includes reasoning."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0  # part of cache_write_tokens
    reasoning_tokens: int = 0
    web_searches: int = 0  # that the provider ran, for a fee


class Request(Record, frozen=True, kw_only=True):
    """One exchange with a provider, or all of an agent's where only their sum is known."""

    at: str
    served: bool = True  # false when it was turned away, so that it cost nothing and names no model
    status: int | None = None
    sent_model: str | None = None
    sent_effort: str | None = None
    on_the_wire: bool = True  # false when `sent_model` and `sent_effort` are only what a CLI was told to send
    reported_model: str | None = None
    model_source: str | None = None  # the field that `reported_model` was read from
    host: str | None = None  # who served it: the host that a gateway names, else the server's address
    response_id: str | None = None
    usage: Usage | None = None
    billed_usd: float | None = None
    list_usd: float | None = None  # by genai-prices, on the day; filled in when the attempt is stored
    list_model: str | None = None
    price_list: str | None = None  # the provider whose list it is; null in older records
    details: dict[str, str] = {}  # such as service_tier and system_fingerprint
    lost: bool = False  # the provider may bill for it, and its reply ended before it said how much
    reserved_usd: float | None = None  # what a lost request is taken to have cost at most, where there is a price


class StoredFile(Record, frozen=True, kw_only=True):
    """A file that an attempt left, by the digest of its content."""

    blob: str
    size: int
    executable: bool = False


class Reply(Record, frozen=True, kw_only=True):
    """What a harness brings back."""

    answer: str = ""
    failure: Failure | None = None
    requests: tuple[Request, ...] = ()
    duration_s: float | None = None  # without waits between resends
    first_token_s: float | None = None
    files: dict[str, StoredFile] | None = None  # what an agent made or changed; null for a lane with no folder
    deleted: tuple[str, ...] = ()
    diff: StoredFile | None = None
    commit: str | None = None  # that a code case started from
    setup_digest: str | None = None  # of its setup commands
    harness_version: str | None = None
    confinement: str | None = None  # bubblewrap, seatbelt, full_access or unavailable
    inner_model: str | None = None  # what the case's session validator found
    facts: dict[str, str] = {}  # for the receipt, such as weights_sha256 and quantization
    notes: tuple[str, ...] = ()  # warnings for the receipt
    messages: tuple[Message, ...] = ()  # what it added to the conversation, if that is more than the answer
    user_requests: tuple[Request, ...] = ()  # of the lane that played the user


class System(Record, frozen=True, kw_only=True):
    """The machine that an attempt was made from."""

    name: str
    os: str
    machine: str
    python: str
    cluster: str | None = None


class Attempt(Record, frozen=True, kw_only=True):
    """One try of a lane at a case: what was asked, what came back, and when."""

    schema_version: int = FORMAT
    id: str
    key: str
    case: str
    repeat: int
    round: str | None
    variant: str | None
    settings: dict[str, Any]  # the lane's, as they went into the key
    prompt_digest: str
    inputs_digest: str
    form_digest: str | None = None  # of what the key leaves out, such as an image's detail; null in older records
    feedback: str | None = None  # on a retry, what the model was told
    evidence: EvidenceKind
    started_at: str
    timeout_s: float
    concurrency: int
    system: System
    bakeoff_version: str
    bakeoff_commit: str | None
    log: str | None  # relative to the store
    reply: Reply
    blame_rules: int = 0

    @property
    def is_error(self) -> bool:
        return self.reply.failure is not None and self.reply.failure.layer != "model"


class SuiteCounts(Record, frozen=True, kw_only=True):
    """What became of the tests that pass on the good fixture. Those that passed before and still do are in none."""

    fixed: int = 0
    still_failing: int = 0
    broken: int = 0
    not_run: int = 0


class CallResult(Record, frozen=True, kw_only=True):
    """What a check found of one tool call that was expected, or made. An `invalid` one breaks its tool's schema."""

    tool: str
    outcome: Literal["right", "wrong_arguments", "invalid", "missing", "unexpected"]
    arguments: tuple[str, ...] = ()  # the dotted names of those that differ


class CheckResult(Record, frozen=True, kw_only=True):
    """What one check said of one attempt."""

    kind: str
    name: str
    outcome: Literal["pass", "fail", "error"]
    output: str = ""  # for the user; it may show the expected answer
    feedback: str = ""  # for the model
    fields: dict[str, bool] = {}  # a json check's verdict on each expected field
    confinement: str | None = None
    label: str | None = None  # the class that a label check read in the answer; null if it was none
    calls: tuple[CallResult, ...] = ()  # of a tool_calls check
    score: float | None = None  # from 0 to 1, where the check grades
    passes_if_loose: bool = False  # it failed on dress alone, which `loose` passes over
    inconclusive: bool = False  # an error in which the check died or ran out of time, perhaps by the answer's fault
    tests: SuiteCounts | None = None  # of a tests check
    touched_tests: tuple[str, ...] = ()  # the tests and test settings of a repository that the work changed
    tests_digest: str | None = None  # of the hidden tests that it ran
    requests: tuple[Request, ...] = ()  # the judge's, where it gave the verdict


class Verdict(Record, frozen=True, kw_only=True):
    """All of a case's checks on one attempt."""

    schema_version: int = FORMAT
    attempt: str
    checks_digest: str
    results: tuple[CheckResult, ...]
    blame_rules: int = 0

    @property
    def outcome(self) -> Literal["pass", "fail", "error"]:
        outcomes = {result.outcome for result in self.results}
        return "fail" if "fail" in outcomes else "error" if "error" in outcomes else "pass"


class Mark(Record, frozen=True, kw_only=True):
    """A person's verdict on an answer to a case, whoever gave it. A reviewer's later mark replaces their earlier."""

    attempt: str
    reviewer: str
    at: str
    accepted: bool | None  # null takes the mark back
    repair_minutes: float | None = None
    review_minutes: float | None = None
    failure_type: str | None = None
    note: str = ""
    blind: bool = True
    seed: int | None = 0  # of the order that the review went in; null for a label made elsewhere
    random_sample: bool = False  # a label made elsewhere, on cases that the user says were drawn at random
    preferred: bool | None = None  # it was the better of two answers; in a tie, neither was. Null if nobody was asked
    beside: str | None = None  # the `answer_digest` of the answer that it was compared with
    tied: bool = False  # neither of the two was better
    answer: str | None = None  # the `answer_key` of what was marked; where it is null, `attempt` leads to it


class Marks(Record, frozen=True, kw_only=True):
    """Marks that were saved together: all of them or none."""

    schema_version: int = FORMAT
    marks: tuple[Mark, ...]


class FrozenVersion(Record, frozen=True, kw_only=True):
    """The version of a CLI at its lane's first run."""

    schema_version: int = FORMAT
    harness: str
    version: str
    at: str
