"""The same job as each tool's users would write it, and how to read from each tool that it was done."""

import json
import re
import subprocess
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, ClassVar, Self

import yaml

from bakeoff.installation import BUNDLE
from benchmark.installing import install_in_venv, program, run_installer

MODELS = ("model-a", "model-b")
IN_FLIGHT = 16
_ASK = "Repeat this code and nothing else: "
_PROMPT = _ASK + "{{ code }}"
_KEY = "a-dummy-key-for-the-benchmark"
# With its debug log on, promptfoo can crash at exit after 1,000 cached cells.
_PROMPTFOO_OFF = ("TELEMETRY", "UPDATE", "SHARING", "DEBUG_LOG")


@dataclass(frozen=True)
class Job:
    """One tool's project. The provider answers every case rightly."""

    folder: Path
    url: str
    codes: range
    in_flight: int = IN_FLIGHT

    @property
    def cells(self) -> int:
        return len(self.codes) * len(MODELS)

    @property
    def project(self) -> Path:
        return self.folder / "project"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def write(self, name: str, content: str | dict[str, Any]) -> None:
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False))

    def write_table(self, name: str) -> None:
        self.write(name, "id,code\n" + "".join(f"row-{n},code-{n}\n" for n in self.codes))


@dataclass(frozen=True)
class Tool(ABC):
    """An evaluation tool: how to install it, give it a job and count its passes."""

    prefix: Path  # where it is installed
    name: ClassVar[str]
    release: ClassVar[str]

    @classmethod
    def in_cache(cls, cache: Path) -> Self:
        return cls(cache / f"{cls.name.lower()}-{cls.release}")

    def environment(self, job: Job) -> dict[str, str]:
        """Nothing of the user's reaches a tool."""
        return {
            "HOME": str(job.home),
            "PATH": f"{self.prefix}/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "MOCK_API_KEY": _KEY,
        }

    def output_of(self, job: Job, *command: str | Path) -> str:
        """For questions about a run, which are not timed."""
        return subprocess.check_output(command, cwd=job.project, env=self.environment(job), text=True)

    def package_version(self, package: str) -> str:
        folders = [str(folder) for folder in self.prefix.glob("lib/python*/site-packages")]
        return next(iter(metadata.distributions(name=package, path=folders))).version

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def write_project(self, job: Job) -> None: ...

    @abstractmethod
    def run_command(self, job: Job) -> list[str]: ...

    @abstractmethod
    def passes(self, job: Job, said: str) -> int:
        """The cells that passed by the tool's own account, or 0 if it left no report."""


@dataclass(frozen=True)
class Bakeoff(Tool):
    """bakeoff, installed from this checkout."""

    checkout: Path = BUNDLE
    name, release = "bakeoff", "checkout"

    def install(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            run_installer("uv", "build", "--wheel", "--out-dir", folder, self.checkout)
            install_in_venv(self.prefix, "--reinstall-package", "bakeoff", *Path(folder).glob("*.whl"))

    def version(self) -> str:
        asked = [str(self.prefix / "bin" / "python"), "-Pc", "from bakeoff.installation import commit; print(commit())"]
        source = f"the checkout at {subprocess.check_output(asked, text=True).strip()[:7]}"
        return f"{self.package_version('bakeoff')} ({source}; Snakemake {self.package_version('snakemake')})"

    def write_project(self, job: Job) -> None:
        self.write_config(job)
        job.write("cases/codes/prompt.md", _PROMPT)
        job.write_table("cases/codes/rows.csv")
        self.write_check(job)

    def route(self, job: Job) -> dict[str, Any]:
        return {"base_url": job.url, "api_key_env": "MOCK_API_KEY", "price": {"input": 1.0, "output": 2.0}}

    def write_config(self, job: Job, **settings: Any) -> None:
        lanes = {model: {"model": model, **self.route(job)} for model in MODELS}
        config = {"name": "speed", "cases": ["cases"], "lanes": lanes, "concurrency": job.in_flight}
        job.write("config/config.yaml", config | settings)

    def write_check(self, job: Job, **settings: str) -> None:
        check = {"kind": "equals", "expected": "{{ code }}", **settings}
        job.write("cases/codes/case.yaml", {"table": "rows.csv", "checks": [check]})

    def command(self, *arguments: str) -> list[str]:
        return [str(self.prefix / "bin" / "bakeoff"), *arguments]

    def run_command(self, job: Job) -> list[str]:
        return self.command("run")

    def results(self, job: Job) -> Path:
        return job.project / "results" / "speed"

    def rows(self, job: Job) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (self.results(job) / "cells.jsonl").read_bytes().splitlines()]

    def passes(self, job: Job, said: str) -> int:
        reported = (self.results(job) / "report.html").exists()
        return sum(row["status"] == "pass" for row in self.rows(job)) if reported else 0


class OtherBakeoff(Bakeoff):
    """bakeoff from another checkout, such as the last release."""

    name = "bakeoff-other"


class Promptfoo(Tool):
    """promptfoo, installed from npm."""

    name, release = "promptfoo", "0.121.20"  # the last that runs on Node 20

    def install(self) -> None:
        done = self.prefix / ".installed"
        if not done.exists():
            run_installer("npm", "install", "--no-audit", "--prefix", self.prefix, f"promptfoo@{self.release}")
            done.touch()

    def version(self) -> str:
        return f"{self.release} (Node {subprocess.check_output([program('node'), '--version'], text=True).strip()})"

    def environment(self, job: Job) -> dict[str, str]:
        switches = {f"PROMPTFOO_DISABLE_{what}": "1" for what in _PROMPTFOO_OFF}
        return super().environment(job) | switches

    def write_project(self, job: Job) -> None:
        route = {"apiBaseUrl": job.url, "apiKeyEnvar": "MOCK_API_KEY"}
        config = {
            "prompts": [_PROMPT],
            "providers": [{"id": f"openai:chat:{model}", "config": dict(route)} for model in MODELS],
            "defaultTest": {"assert": [{"type": "equals", "value": "{{ code }}"}]},
            "tests": "file://rows.csv",
        }
        job.write("promptfooconfig.yaml", config)
        job.write_table("rows.csv")

    def run_command(self, job: Job) -> list[str]:
        start = [program("node"), str(self.prefix / "node_modules" / ".bin" / "promptfoo")]
        return [*start, "eval", "-j", str(job.in_flight), "-o", "report.html", "--no-table", "--no-progress-bar"]

    def passes(self, job: Job, said: str) -> int:
        count = re.search(r"([\d,]+) passed", said)
        return int(count[1].replace(",", "")) if count and (job.project / "report.html").exists() else 0


_INSPECT_TASK = f"""\
from inspect_ai import Task, task
from inspect_ai.dataset import Sample, csv_dataset
from inspect_ai.scorer import match


def sample(row):
    return Sample(id=row["id"], input={_ASK!r} + row["code"], target=row["code"])


@task
def codes():
    return Task(dataset=csv_dataset("rows.csv", sample), scorer=match("exact"))
"""
_INSPECT_PASSES = """\
from inspect_ai.log import list_eval_logs, read_eval_log

logs = [read_eval_log(log, header_only=True) for log in list_eval_logs("logs")]
scores = [log.results.scores[0] for log in logs if log.status == "success"]
print(round(sum(score.scored_samples * score.metrics["accuracy"].value for score in scores)))
"""


class Inspect(Tool):
    """Inspect, installed from PyPI."""

    name, release = "Inspect", "0.3.298"

    def install(self) -> None:
        install_in_venv(self.prefix, f"inspect-ai=={self.release}", "openai")

    def version(self) -> str:
        return f"{self.package_version('inspect_ai')} (openai {self.package_version('openai')})"

    def environment(self, job: Job) -> dict[str, str]:
        return super().environment(job) | {"MOCK_BASE_URL": job.url}

    def write_project(self, job: Job) -> None:
        job.write("codes.py", _INSPECT_TASK)
        job.write_table("rows.csv")

    def run_command(self, job: Job) -> list[str]:
        models = ",".join(f"openai-api/mock/{model}" for model in MODELS)
        # Its limits are per model. With more samples open than connections, scoring leaves no connection idle.
        limits = ["--max-connections", str(job.in_flight // len(MODELS)), "--max-samples", str(job.in_flight)]
        logging = ["--log-dir", "logs", "--no-log-realtime", "--display", "none"]
        return [str(self.prefix / "bin" / "inspect"), "eval-set", "codes.py", "--model", models, *limits, *logging]

    def passes(self, job: Job, said: str) -> int:
        return int(self.output_of(job, self.prefix / "bin" / "python", "-c", _INSPECT_PASSES))


TOOLS: dict[str, type[Tool]] = {"bakeoff": Bakeoff, "promptfoo": Promptfoo, "inspect": Inspect}
