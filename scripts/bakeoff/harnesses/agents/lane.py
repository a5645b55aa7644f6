"""The options and traits of lanes that run a program in a working folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.lane import VARIABLE_NAME, Lane, Spec
from bakeoff.config.options import Json, option
from bakeoff.errors import UserError
from bakeoff.sandbox.proxy import Host


@dataclass(frozen=True, kw_only=True)
class AgentLane(Lane):
    """A lane that runs a program: the user's own, or an agent CLI."""

    command: tuple[str, ...] = option((), format="command")  # for a CLI, the program to use in place of the usual one
    args: tuple[str, ...] = option((), format="command")
    env: Mapping[str, str] = option({})
    full_access: bool = False
    # What it may reach beside its model: all, nothing, or these hosts.
    network: bool | tuple[str, ...] | None = option(None, type="array", items={"type": "string"}, minItems=1)
    pass_env: tuple[str, ...] = option((), keyed=False, items=VARIABLE_NAME)
    readable: tuple[Path, ...] = option((), keyed=False, items={"type": "string"})  # more that the sandbox shows
    relay: bool = option(True, keyed=False)

    has_workspace = True
    typical_seconds = 300

    @classmethod
    def parse_options(cls, spec: Spec, project: Path, where: str) -> Spec:
        readable = tuple(project / Path(name).expanduser() for name in spec.get("readable", ()))
        return {"readable": readable, "network": _network(spec, where)}

    @property
    def relayed(self) -> bool:
        return bool(self.relay and self.base_url and not self.prepaid)

    @property
    def hosts(self) -> list[Host]:
        """Those that `network` lists."""
        return [Host.parse(name) for name in self.network] if isinstance(self.network, tuple) else []

    def is_kept_offline(self, *, on_repository: bool) -> bool:
        if self.full_access or self.network is True:
            return False
        is_own_application = not (self.third_party or self.relayed)
        return self.network is not None or on_repository or not is_own_application

    @property
    def passed_variables(self) -> tuple[str, ...]:
        return self.pass_env

    def shown_settings(self) -> dict[str, Json]:
        return self.settings | {"command": " ".join(self.command)}


def _network(spec: Spec, where: str) -> bool | tuple[str, ...] | None:
    if not (written := [word.strip().lower() for word in spec.get("network", ())]):
        return None
    is_open = len(written) == 1 and written[0] in ("true", "yes", "on")
    if spec.get("full_access") and not is_open:
        raise UserError(f"{where}: with `full_access` nothing can hold it to its `network`. Remove one of the two.")
    if is_open or (len(written) == 1 and written[0] in ("false", "no", "off", "none")):
        return is_open
    for name in written:
        try:
            Host.parse(name)
        except ValueError as error:
            raise UserError(f'{where}: network: "{name}" {error}') from None
    return tuple(sorted(set(written)))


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
