import itertools
from pathlib import Path

import pytest

from bakeoff.config.loading import parse_comparison
from bakeoff.harnesses.base import Job
from bakeoff.harnesses.local.harness import LocalHarness
from bakeoff.store.log import Log
from bakeoff.store.redaction import Redactor

for module in ("xllamacpp", "gguf", "huggingface_hub"):
    pytest.importorskip(module, reason="the `local` extra is not installed")


class Bench:
    """One local lane on one case, three times over."""

    def __init__(self, folder, lane, prompt):
        (folder / "case").mkdir(parents=True)
        (folder / "case" / "prompt.md").write_text(prompt)
        self.config = {"name": "x", "cases": ["case"], "repeats": 3, "lanes": {"one": {"harness": "local", **lane}}}
        self.config["concurrency"] = 2
        self.comparison = parse_comparison(self.config, folder, "config.yaml")
        self.lane = self.comparison.lanes[0]
        self.worker = LocalHarness(self.lane, self.comparison)
        self.log = Log(folder / "log.txt", Redactor())

    def started(self):
        self.worker.start()
        return self

    def ask(self, repeat=1):
        return self.worker.work(Job(self.comparison.cells[repeat - 1], None, self.log, store=None, meter=None))

    def problems(self):
        return "\n".join(self.worker.problems(self.comparison.cases))


@pytest.fixture
def bench(tmp_path):
    made, numbers = [], itertools.count()

    def make(model, prompt="Hello", **lane):
        lane = {"model": str(model), "threads": 1, "max_tokens": 8} | lane
        lane = {key: value for key, value in lane.items() if value is not None}
        made.append(Bench(tmp_path / f"project{next(numbers)}", lane, prompt))
        return made[-1]

    yield make
    for each in made:
        each.worker.stop()
        each.log.close()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from support.hub import Hub

    hub = Hub()
    for name in ("HF_TOKEN", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
    yield hub
    hub.close()


@pytest.fixture
def converted(tmp_path):
    """Turns the files of a repository into a GGUF file. `converted.fetched` names those that it asked for."""
    from bakeoff.harnesses.local.conversion import convert

    def run(files, name="tiny.gguf"):
        def download(name) -> Path:
            run.fetched.append(name)
            (tmp_path / name).write_bytes(files[name])
            return tmp_path / name

        convert("lab/tiny", list(files), download, tmp_path / name, lambda text: None)
        return tmp_path / name

    run.fetched = []
    return run


@pytest.fixture
def tiny(converted):
    from support.hub import tiny_repository

    return converted(tiny_repository())
