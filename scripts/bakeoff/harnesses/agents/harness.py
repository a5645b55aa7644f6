"""How any agent makes an attempt: in a fresh folder and home, confined, behind the relay."""

import os
import shlex
import threading
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

from bakeoff.config.digests import digest
from bakeoff.config.json_text import whole_characters
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.agents.assignment import SKILLS, assignment
from bakeoff.harnesses.agents.changes import Keeper, keep_changes, listing, passed_secret_note
from bakeoff.harnesses.agents.failures import classify_failure, machine_failure
from bakeoff.harnesses.agents.lane import AgentLane
from bakeoff.harnesses.agents.launch import AgentReport, Launch, LaunchContext, Spent
from bakeoff.harnesses.agents.network import Reach
from bakeoff.harnesses.agents.sign_in import link_sign_in, redact_sign_in
from bakeoff.harnesses.agents.validator import inner_model
from bakeoff.harnesses.api.harness import key_problems
from bakeoff.harnesses.base import Footprint, Harness, Job
from bakeoff.limits import AGENT_LIMITS
from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access, View, kept_from_agents
from bakeoff.sandbox.case_commands import writable_in
from bakeoff.sandbox.clock import SleepTimer
from bakeoff.sandbox.confinement import SANDBOXES, confined, confinement
from bakeoff.sandbox.programs import clean_environment, find_program, installation_of
from bakeoff.sandbox.repository import Checkout
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.sandbox.workspace import Workspace
from bakeoff.store.attempts import PASSED_LIMIT
from bakeoff.store.files import naming, write_atomic
from bakeoff.store.records import Failure, Reply, Request, now
from bakeoff.store.redaction import REDACTED

if TYPE_CHECKING:
    from bakeoff.harnesses.relay.relay import Relay

_SET_BY_THE_RELAY = ("temperature", "max_tokens", "extra_body", "headers", "host", "quantization")


A = TypeVar("A", bound=AgentLane)


class AgentHarness(Harness[A]):
    """Runs a program on each job. A subclass says how it is started, and how its output is read."""

    own_python = True  # whether bakeoff's interpreter comes first on the agent's PATH

    def __init__(self, lane: A, comparison: Comparison) -> None:
        super().__init__(lane, comparison)
        self.version = lane.harness_version
        self.view = cache(self._view)

    @property
    @abstractmethod
    def program(self) -> str:
        """A name to find on PATH, or an absolute path."""

    @property
    def endpoint(self) -> str | None:
        """The provider's address, as the agent wants it."""
        return self.lane.base_url

    @abstractmethod
    def launch(self, setting: LaunchContext) -> Launch: ...

    @abstractmethod
    def read(self, done: processes.Finished, home: Path) -> AgentReport: ...

    @abstractmethod
    def own_files(self) -> list[Path]:
        """What its command names, beside the program."""

    def problems(self, cases: Sequence[Case]) -> list[str]:
        lane = self.lane
        problems = [] if lane.prepaid else key_problems(lane)
        problems += [f"readable: there is nothing at {path}." for path in lane.readable if not path.exists()]
        unsent = [name for name in _SET_BY_THE_RELAY if getattr(lane, name) not in (None, {})]
        if unsent and not self.lane.relayed and lane.third_party:
            problems.append(
                f"only the relay can set {', '.join(unsent)} for an agent, and this lane has none. Remove them."
            )
        if any(case.repository for case in cases) and not find_program("git"):
            problems.append("a case names a repository, and git is not installed. Install it.")
        return problems

    def describe(self, case: Case) -> str:
        url = "{relay}" + urlsplit(self.endpoint or "").path if self.lane.relayed else self.endpoint
        key = None if self.lane.prepaid else "{key}"
        launch = self.launch(
            LaunchContext(self.lane, "{prompt}", Path("{home}"), url, key, self.lane.relayed, bool(case.repository))
        )
        route = f"through the relay to {self.endpoint}" if self.lane.relayed else "with no relay"
        command = shlex.join([self.program, *launch.words])
        try:
            held = f"confinement: {self.confinement}; network: {self._reach(case)}"
        except UserError:  # lint says why
            held = "no sandbox works here"
        return f"{command}\n({route}; {held})\n{assignment(case, self.lane, None)}"

    def start(self) -> None:
        if problems := self.problems(()):
            raise UserError(problems[0])
        if not self.lane.full_access:
            confinement(self.comparison)

    def footprint(self, at_once: int) -> Footprint:
        return Footprint(threads=at_once, mem_mb=1000 * at_once)

    @property
    def wants_sandbox(self) -> bool:
        return not self.lane.full_access

    @property
    def confinement(self) -> str:
        return "full_access" if self.lane.full_access else confinement(self.comparison)

    def _view(self, hidden: frozenset[Path]) -> View:
        program = find_program(self.program)
        return View(
            self.comparison.project,
            needed=[*(installation_of(Path(program)) if program else ()), *self.own_files()],
            readable=self.lane.readable,
            hidden=[*kept_from_agents(self.comparison), *hidden],
        )

    def _reach(self, case: Case) -> Reach:
        offline = self.confinement in SANDBOXES and self.lane.is_kept_offline(on_repository=bool(case.repository))
        return Reach(self.lane.hosts, offline)

    def environment(self, scratch: Path) -> dict[str, str]:
        passed = {name: os.environ[name] for name in self.lane.pass_env if name in os.environ}
        return clean_environment(scratch, network=True, own_python=self.own_python) | passed

    def work(self, job: Job) -> Reply:
        job.log.redactor = job.log.redactor.with_variables(self.lane.pass_env)
        with scratch_folder() as scratch, naming(scratch, "write"):
            try:
                workspace = Workspace(scratch, job.cell.case, self.comparison)
                workspace.give(SKILLS, self.lane.skills)
            except UserError as error:
                failure = Failure(layer="setup", detail="workspace", message=f"{job.cell.case.group}: {error}")
                return Reply(failure=failure, files={}, harness_version=self.version, confinement=self.confinement)
            return self._attempt(job, scratch, workspace)

    def _attempt(self, job: Job, scratch: Path, workspace: Workspace) -> Reply:
        start = listing(workspace.folder)
        if job.retry:
            workspace.delete(job.retry.earlier.deleted)
            for name, file in (job.retry.earlier.files or {}).items():
                workspace.copy_in(name, job.store.path_of(file), file.executable)
        at, stop, sleep = now(), threading.Event(), SleepTimer()
        relay, reach = self._relay(job, stop), self._reach(job.cell.case)
        try:
            done = self._run(job, scratch, workspace.checkout, relay, reach, stop)
        finally:
            reach.close()
            requests = relay.close() if relay else ()
        account = self._account(done, scratch / "home", job)
        earlier = job.retry.earlier.files if job.retry else None
        changes = keep_changes(workspace, start, job.cell.case, Keeper(job.store, job.log.redactor), earlier or ())
        failure = machine_failure(self.lane, done, scratch, sleep.slept_s) or classify_failure(
            self.lane,
            done,
            account,
            relay,
            changed=changes.files != (earlier or {}),
            confined=self.confinement in SANDBOXES,
            offline=reach.offline,
        )
        inner, doubt = inner_model(job, self.comparison, scratch, account.answer, done.stdout)
        notes = [*account.notes, *changes.notes, *reach.notes(), *([doubt] if doubt else [])]
        if REDACTED in account.answer:
            notes.append(passed_secret_note("the answer"))
        if not requests:
            requests = self._as_reported(account, at, served=failure is None or account.working)
            if relay and requests:
                notes.append("No request passed through the relay, so this receipt rests on the agent's own report.")
        repository = job.cell.case.repository
        passed = {PASSED_LIMIT: "{} {}".format(*done.limit)} if done.limit else {}
        reply = Reply(
            answer=account.answer,
            failure=reach.explained(failure) or changes.failure,
            requests=requests,
            duration_s=round(max(0.0, done.duration_s - (relay.waited_s() if relay else 0)), 3),
            files=changes.files,
            deleted=changes.deleted,
            diff=changes.diff,
            commit=repository.commit if repository else None,
            setup_digest=digest(repository.setup) if repository else None,
            harness_version=self.version,
            confinement=self.confinement,
            inner_model=inner,
            facts={
                **account.facts,
                **passed,
                **reach.facts(),
                **({"inner_model": "unverified"} if doubt else {}),
            },
            notes=tuple(notes),
        )
        return job.log.redactor.record(reply)

    def _relay(self, job: Job, stop: threading.Event) -> "Relay | None":
        if not (self.lane.relayed and self.endpoint):
            return None
        from bakeoff.harnesses.relay.relay import Relay

        return Relay(self.lane, self.endpoint, job, stop)

    def _run(
        self,
        job: Job,
        scratch: Path,
        checkout: Checkout | None,
        relay: "Relay | None",
        reach: Reach,
        stop: threading.Event,
    ) -> processes.Finished:
        lane, home, env = self.lane, scratch / "home", self.environment(scratch)
        prompt = assignment(job.cell.case, lane, job.retry)
        if relay:
            setting = LaunchContext(lane, prompt, home, relay.url, relay.token, relayed=True)
            env.pop(lane.api_key_env or "", None)
        else:
            key = None if lane.prepaid else lane.read_key() or "none"
            setting = LaunchContext(lane, prompt, home, self.endpoint, key, relayed=False)
        if checkout:
            env = checkout.activated(scratch / "work", env)
            # A login shell takes its PATH from /etc/profile, and then reads this.
            write_atomic(home / ".profile", f"export PATH={shlex.quote(self.lane.env.get('PATH', env['PATH']))}\n")
        launch = self.launch(replace(setting, in_repository=bool(checkout), offline=reach.offline))
        for name, text in launch.files.items():
            write_atomic(home / name, text)
        link_sign_in(launch, home)
        if lane.prepaid:
            redact_sign_in(launch, job.log.redactor)
        command = [find_program(self.program) or self.program, *launch.words]
        job.log.write(f"$ {shlex.join(command)}" + (f"\n{prompt}" if launch.prompt_on_stdin else ""))
        env |= reach.open([*launch.services, *filter(None, [setting.url])])
        access = Access(
            self.view(checkout.other_copies if checkout else frozenset()),
            [*writable_in(scratch), *launch.links.values()],
            network=not reach.offline,
            ports=reach.ports,
            limits=AGENT_LIMITS | dict(lane.limits),
        )
        done = processes.run(
            command,
            cwd=scratch / "work",
            env={**env, **launch.env, **lane.env},
            timeout_s=lane.timeout_s,
            stdin=prompt.encode() if launch.prompt_on_stdin else b"",
            wrapper=confined(access, self.confinement),
            end_at_limit=True,
            on_lines=job.log.write,
            stop=stop,
            excused_s=relay.waited_s if relay else lambda: 0,
        )
        if lane.prepaid:
            redact_sign_in(launch, job.log.redactor)  # it may have been refreshed
        job.log.write(f"[{lane.harness} {done.how}]")
        # Before any of it is shortened for a message, since part of a key would not be recognised.
        return replace(done, stdout=job.log.redactor.text(done.stdout), stderr=job.log.redactor.text(done.stderr))

    def _account(self, done: processes.Finished, home: Path, job: Job) -> AgentReport:
        try:
            account = self.read(done, home)
        except (AttributeError, TypeError, ValueError, OSError) as error:
            return AgentReport(error=f"its output is not in the form that bakeoff knows ({error})")
        error_text = account.error and job.log.redactor.text(whole_characters(account.error))
        return replace(account, answer=whole_characters(account.answer), error=error_text)

    def _as_reported(self, account: AgentReport, at: str, served: bool) -> tuple[Request, ...]:
        host = urlsplit(self.endpoint or "").netloc or None
        return tuple(
            Request(
                at=at,
                sent_model=self.lane.model,
                sent_effort=self.lane.effort,
                on_the_wire=False,
                reported_model=part.model,
                model_source=part.source if part.model else None,
                host=host,
                usage=part.usage,
                billed_usd=part.billed_usd,
            )
            for part in account.spent or ([Spent(None)] if served else [])
        )
