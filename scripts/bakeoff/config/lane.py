"""A lane, with the options that all harnesses share. A harness adds its own in a subclass."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal

from bakeoff.config.digests import digest
from bakeoff.config.inputs import InputFile
from bakeoff.config.options import Json, derived, keyed_values, option
from bakeoff.config.plugins import HARNESSES
from bakeoff.config.rewrites import Rewrite

VARIABLE = re.compile(r"\$\{(\w+)\}")  # in a header's value
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH|COOKIE", re.IGNORECASE)
TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")  # one setting, as the wires spell it
VARIABLE_NAME = {
    "type": "string",
    "pattern": "^(?!.*[A-Za-z0-9]{24})[A-Za-z_][A-Za-z0-9_]{0,63}$",
    "description": "the name of an environment variable, never the key itself",
}

Spec = dict[str, Any]  # a lane as the user wrote it, once it has been validated


@dataclass(frozen=True)
class Price:
    """USD per million tokens. Cached tokens cost the input price unless they have their own."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    web_searches: float | None = None  # USD per thousand
    cache_write_1h: float | None = None  # kept for an hour; by default twice the input price, as at Anthropic


@dataclass(frozen=True)
class Costs:
    """What the user knows that a lane cost, over the whole comparison."""

    invoice_usd: float | None = None  # replaces the sum of the provider's charges
    plan_share_usd: float | None = None
    tools_usd: float | None = None
    machine_usd_per_hour: float | None = None


@dataclass(frozen=True, kw_only=True)
class Route:
    """Where a lane's requests go, and how they travel."""

    provider: str | None = None
    base_url: str | None = None
    wire: Literal["openai", "anthropic", "responses"] = "openai"
    headers: Mapping[str, str] = option({})  # values may name a variable: ${NAME}
    host: str | None = None  # pins a gateway's serving host
    quantization: str | None = None
    api_key_env: str | None = option(None, keyed=False)
    echoes_model: bool = option(False, keyed=False)  # the server only repeats the name that it was sent
    attachments: bool = option(True, keyed=False)
    stream: bool = option(True, keyed=False)
    resends: int = option(3, keyed=False)
    outage_s: float = option(120, keyed=False)  # how long a provider that lets nothing through is waited for
    unranked: str | None = derived(None)  # why the lane runs without being ranked

    @property
    def key_variables(self) -> list[str]:
        """The names of the variables that its key and its headers are read from."""
        return [*filter(None, [self.api_key_env]), *VARIABLE.findall(" ".join(self.headers.values()))]

    def read_key(self) -> str:
        """Empty where it has none."""
        return os.environ.get(self.api_key_env or "", "").strip()


@dataclass(frozen=True, kw_only=True)
class RequestOptions:
    """What a lane asks of its model, beside the case. A variant changes these."""

    effort: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    response_format: Mapping[str, Json] | None = None
    extra_body: Mapping[str, Json] = option({})
    system: str | None = None
    wording: str | None = None  # {prompt} stands for the case's prompt
    messages: Json = None  # in place of the case's, which must be a Jinja template
    skills: tuple[InputFile, ...] = ()
    adapted: tuple[Rewrite, ...] = ()  # they were fitted to some of the cases, so only the others judge the lane


@dataclass(frozen=True, kw_only=True)
class Declarations:
    """What the user states of a lane for the decision. None of it can change an answer."""

    plan: str | None = option(None, keyed=False)
    price: Price | None = option(None, keyed=False)
    cached_share: float | None = option(None, keyed=False)  # of its input tokens, in production
    costs: Costs = option(Costs(), keyed=False)
    data_path: str | None = option(None, keyed=False)
    data_path_acceptable: bool = option(True, keyed=False)
    rollback: str | None = option(None, keyed=False)
    vouched: bool = option(False, keyed=False)


@dataclass(frozen=True, kw_only=True)
class Lane(Declarations, RequestOptions, Route):
    """One way to do the work, with its provider's presets and its variant filled in.

    Every field enters the key of its evidence, unless it says otherwise or has its default.
    Code asks a lane for the traits below, and never compares the name of its harness.
    """

    name: str = option(keyed=False)
    model: str
    harness: str = "api"
    harness_version: str | None = None
    conditions: Mapping[str, str] = option({})
    simulated: bool = False
    logged: bool = option(False, keyed=False)  # it is production, so a row's logged reply stands as its answer
    lab: str | None = option(None, keyed=False)
    accept_models: tuple[str, ...] = option((), keyed=False)
    timeout_s: float = option(900, keyed=False)
    concurrency: int | None = option(None, keyed=False)
    variant: str | None = derived(None)
    limits: Mapping[str, float] = derived({})  # the config's, on what its program takes of the machine

    makes_calls: ClassVar[bool] = True  # false where the answers were made elsewhere
    billed: ClassVar[bool] = True  # a provider stands behind it, and charges for each call
    runs_model: ClassVar[bool] = False  # the weights run on this machine
    has_workspace: ClassVar[bool] = False  # it works in a folder, on files
    third_party: ClassVar[bool] = False  # its harness is someone's product, with a name, a version and a prompt
    default_concurrency: ClassVar[int | None] = None
    typical_seconds: ClassVar[float] = 30  # of one attempt, until its own have been timed

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        """The fields that differ from what was written, such as paths and digests. Raises a UserError."""
        return {}

    @classmethod
    def needs_address(cls, spec: Spec) -> bool:
        """Whether it cannot work without a provider or a base_url."""
        return False

    @property
    def takes_tools(self) -> bool:
        """Whether a case's tools and settings reach its model. A program that works in a folder brings its own."""
        return not self.has_workspace

    @property
    def prepaid(self) -> bool:
        """Whether it runs on the user's sign-in, so that a call costs nothing more."""
        return False

    @property
    def written_name(self) -> str:
        """As the config has it, without its variant."""
        return self.name.removesuffix(f"+{self.variant}") if self.variant else self.name

    @property
    def on_plan(self) -> bool:
        """Whether a subscription pays for its calls."""
        return self.prepaid or (self.has_workspace and self.plan is not None and self.api_key_env is None)

    @property
    def answers_file(self) -> Path | None:
        """The table of answers that were made elsewhere."""
        return None

    @property
    def own_files(self) -> tuple[InputFile, ...]:
        """The files whose content is in its key."""
        return self.skills

    @property
    def passed_variables(self) -> tuple[str, ...]:
        """The names of the user's environment variables that its program is given."""
        return ()

    def is_kept_offline(self, *, on_repository: bool) -> bool:
        """Whether its program may reach only its model, and the hosts that the lane lists."""
        return False

    def key_forms(self) -> dict[str, Json]:
        """The options that enter the key in another form than the field's."""
        return {
            "headers": {
                name: VARIABLE.sub("${}", value) if SECRET_NAME.search(name) else value
                for name, value in self.headers.items()
            },
            "skills": {skill.name: skill.digest for skill in self.skills},
            "adapted": [[one.role, one.before, one.after] for one in self.adapted],
        }

    def shown_settings(self) -> dict[str, Json]:
        """The settings as a report lists them."""
        return self.settings

    @cached_property
    def settings(self) -> dict[str, Json]:
        """All of the lane that can change an answer. Evidence is keyed by it."""
        values = {"model": self.model, "harness": self.harness} | keyed_values(self) | self.key_forms()
        plain = {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
        return {name: value for name, value in plain.items() if value not in (None, [], {})}

    @cached_property
    def id(self) -> str:
        """The digest of its settings, which stays the same when the lane is renamed or repriced."""
        return digest(self.settings)


def lane_class(harness: str) -> type[Lane]:
    """The class of a harness's lanes, which has its options and its traits."""
    found: type[Lane] = HARNESSES[harness].lane_class
    return found
