"""The harnesses that are agent CLIs."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from bakeoff.config.lane import Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.config.providers import PROVIDERS
from bakeoff.errors import UserError
from bakeoff.harnesses.agents.harness import AgentHarness
from bakeoff.harnesses.agents.lane import CliLane
from bakeoff.harnesses.agents.launch import AgentReport, Cli, Launch, LaunchContext
from bakeoff.harnesses.agents.versions import frozen_version, hold_to_version
from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access
from bakeoff.sandbox.confinement import confined
from bakeoff.sandbox.programs import find_program, located
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.store import Store

_VERSION = re.compile(r"\d+(\.\d+)+([-+][\w.]+)?")
_VERSION_SECONDS = 120
_versions: dict[tuple[object, ...], str] = {}  # some CLIs take seconds to say theirs


class CliHarness(AgentHarness[CliLane]):
    """Runs an agent CLI, at the version that its lane's first run found. Each CLI is a subclass that sets `cli`."""

    lane_class = CliLane
    own_python = False
    cli: ClassVar[Cli]

    def __init__(self, lane: CliLane, comparison: Comparison) -> None:
        super().__init__(lane, comparison)
        self._command = [located(word, comparison.project) for word in lane.command] or [self.cli.program]

    @property
    def program(self) -> str:
        return self._command[0]

    @property
    def endpoint(self) -> str | None:
        lane, preset = self.lane, PROVIDERS.get(self.lane.provider or "")
        if not lane.base_url or (lane.sign_in and preset and lane.base_url == preset.base_url):
            return None
        address = urlsplit(lane.base_url)
        usual = address.path or ("/v1" if lane.wire == "anthropic" else "")
        return address._replace(path=re.sub(self.cli.root, "", usual) if self.cli.root else usual).geturl()

    def own_files(self) -> list[Path]:
        return [Path(word) for word in self._command[1:] if word.startswith("/")]

    def launch(self, setting: LaunchContext) -> Launch:
        launch = self.cli.launch(setting)
        return replace(launch, words=[*self._command[1:], *launch.words, *self.lane.args])

    def read(self, done: processes.Finished, home: Path) -> AgentReport:
        return self.cli.read(done, home)

    def problems(self, cases: Sequence[Case]) -> list[str]:
        lane, cli = self.lane, self.cli
        problems = [] if find_program(self.program) else [self._missing()]
        if lane.wire not in cli.wires and not lane.sign_in:
            problems.append(f"{lane.harness} cannot use the {lane.wire} format. Choose another provider or harness.")
        if lane.response_format:
            problems.append(f"{lane.harness} takes no response_format. Ask for the format in the prompt.")
        if lane.sign_in and not cli.sign_in:
            problems.append(f"{lane.harness} has no sign-in that bakeoff can use. Remove sign_in, and give it a key.")
        elif lane.sign_in and cli.sign_in:
            needed = cli.sign_in.find()
            if not (needed.exists() if isinstance(needed, Path) else os.environ.get(needed)):
                problems.append(f"there is no sign-in in {needed}. Sign in with: {cli.sign_in.how}")
        return problems + super().problems(cases)

    def _missing(self) -> str:
        return f"the program {self.program} is not installed. Install it with: npm install --global {self.cli.package}"

    def pinned_lane(self, store: Store) -> Lane:
        """The version is the config's, else the first run's, else the installed one."""
        version = self.lane.harness_version or frozen_version(self.lane, store)
        with suppress(UserError):  # `start` reports it
            version = version or self.installed_version()
        return replace(self.lane, harness_version=version)

    def start(self) -> None:
        super().start()
        self.version = self.installed_version()
        hold_to_version(self.lane, self.version, Store(self.comparison.evidence_folder))

    def installed_version(self) -> str:
        if not (program := find_program(self.program)):
            raise UserError(self._missing())
        command = [program, *self._command[1:], "--version"]
        key = (*command, *(path.stat().st_ctime_ns for path in [Path(program), *self.own_files()] if path.exists()))
        if key not in _versions:
            with scratch_folder() as scratch:
                env = self.environment(scratch) | dict(self.lane.env)
                wrapper = confined(Access(self.view(frozenset()), [scratch]), self.confinement)
                done = processes.run(command, cwd=scratch, env=env, timeout_s=_VERSION_SECONDS, wrapper=wrapper)
            if not (done.ok and (found := _VERSION.search(done.stdout))):
                raise UserError(
                    f"`{self.program} --version` {'named no version' if done.ok else done.how}: {done.output_tail}\n"
                    "If it works in your shell, list the folders that it needs under the lane's `readable`."
                )
            _versions[key] = found[0]
        return _versions[key]
