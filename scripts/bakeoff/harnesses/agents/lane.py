"""The options and traits of lanes that run a program in a working folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.lane import VARIABLE_NAME, Lane, Spec
from bakeoff.config.options import Json, option


@dataclass(frozen=True, kw_only=True)
class AgentLane(Lane):
    """A lane that runs a program: the user's own, or an agent CLI."""

    command: tuple[str, ...] = option((), format="command")  # for a CLI, the program to use in place of the usual one
    args: tuple[str, ...] = option((), format="command")
    env: Mapping[str, str] = option({})
    full_access: bool = False
    pass_env: tuple[str, ...] = option((), keyed=False, items=VARIABLE_NAME)
    readable: tuple[Path, ...] = option((), keyed=False, items={"type": "string"})  # more that the sandbox shows
    relay: bool = option(True, keyed=False)

    has_workspace = True
    typical_seconds = 300

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        return {"readable": tuple(project / Path(name).expanduser() for name in spec.get("readable", ()))}

    @property
    def passed_variables(self) -> tuple[str, ...]:
        return self.pass_env

    def shown_settings(self) -> dict[str, Json]:
        return self.settings | {"command": " ".join(self.command)}


@dataclass(frozen=True, kw_only=True)
class CliLane(AgentLane):
    """A lane that runs an agent CLI."""

    sign_in: bool = False

    third_party = True
    default_concurrency = 1

    @classmethod
    def needs_address(cls, spec: Spec) -> bool:
        return not spec.get("sign_in")

    @property
    def prepaid(self) -> bool:
        return self.sign_in
