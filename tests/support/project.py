"""A user's project in a scratch folder, and the ways to run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

import bakeoff
from bakeoff.pipeline.build import open_comparison
from bakeoff.sandbox.confinement import best_sandbox

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
BAKEOFF = [str(BIN / "bakeoff")]
SNAKEMAKE = [str(BIN / "snakemake"), "-s", str(ROOT / "Snakefile")]
SAYS_OK = [{"kind": "equals", "expected": "ok"}]


class Project:
    """Its comparison is named `trial`. Until told otherwise it has one lane, `a`, on the provider."""

    def __init__(self, folder, provider):
        self.folder = folder
        self.provider = provider
        self.config = {"name": "trial", "cases": ["cases"], "lanes": {"a": self.lane("a")}}
        self.configure(sandbox=None if best_sandbox() else "off")

    @property
    def results(self):
        return self.folder / "results" / self.config["name"]

    @property
    def evidence(self):
        return self.folder / "results" / "evidence"

    def lane(self, model, **settings):
        return {"model": model, "base_url": self.provider.url, **settings}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure(self, **keys):
        """Set top-level keys; None removes one."""
        self.config = {key: value for key, value in (self.config | keys).items() if value is not None}
        self.write("config/config.yaml", yaml.safe_dump(self.config, sort_keys=False))

    def case(self, name, prompt=None, checks=SAYS_OK, **keys):
        self.write(f"cases/{name}/prompt.md", f"Question {name}" if prompt is None else prompt)
        self.write(f"cases/{name}/case.yaml", yaml.safe_dump({"checks": checks, **keys}, sort_keys=False))

    def cases(self, count, **keys):
        for n in range(1, count + 1):
            self.case(f"c{n:02}", **keys)

    def comparison(self):
        return open_comparison(self.folder)

    def run(self):
        """A whole run from Python. Returns the rows of cells.jsonl."""
        return bakeoff.run(self.folder).cells

    def bakeoff(self, *arguments, expect=None, **options):
        return self._execute([*BAKEOFF, *arguments], expect, **options)

    def start(self, *arguments):
        return subprocess.Popen([*BAKEOFF, *arguments], cwd=self.folder, stdin=subprocess.DEVNULL)

    def snakemake(self, *arguments, expect=0, **options):
        return self._execute([*SNAKEMAKE, *arguments], expect, **options)

    def _execute(self, command, expect, env=None, **options):
        """The result's `said` is stdout and stderr together."""
        options = {"stdin": subprocess.DEVNULL, "timeout": 300} | options
        environment = os.environ | {"COLUMNS": "120"} | (env or {})
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, **options)
        done.said = done.stdout + done.stderr
        assert "Traceback" not in done.said, done.said
        assert expect is None or done.returncode == expect, f"exit {done.returncode}\n{done.said}"
        return done

    def rows(self):
        return [json.loads(line) for line in (self.results / "cells.jsonl").read_bytes().splitlines()]

    def summary(self):
        return json.loads((self.results / "summary.json").read_bytes())

    def record(self, step, case, lane="a", repeat=1):
        return json.loads((self.results / "cells" / case / lane / str(repeat) / f"{step}.json").read_bytes())
