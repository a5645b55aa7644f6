"""bakeoff installed outside its checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.project import BIN, ROOT

UV = shutil.which("uv", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")


def execute(*command, cwd=None, expect=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([str(word) for word in command], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == expect, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.skipif(not UV or not (ROOT / ".git").exists(), reason="needs uv and a git checkout")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_run_work_from_an_installed_copy(tmp_path, source):
    venv, project = tmp_path / "venv", tmp_path / "my project"
    if source == "wheel":
        execute(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl"), f"bakeoff @ git+{ROOT.as_uri()}")
    locked = tmp_path / "locked.txt"
    execute(UV, "export", "--frozen", "--no-emit-project", "--no-hashes", "--output-file", locked, cwd=ROOT)
    execute(UV, "venv", "--python", sys.executable, venv)
    execute(UV, "pip", "install", "--python", venv / "bin/python", "--constraint", locked.name, package, cwd=tmp_path)
    bakeoff = venv / "bin/bakeoff"

    assert str(venv) in execute(bakeoff, "docs")
    for topic, page in ("config", "docs/config.md"), ("race-referee.de", "docs/roles/race-referee.de.md"):
        assert execute(bakeoff, "docs", topic).splitlines()[0] == (ROOT / page).read_text().splitlines()[0]
    execute(bakeoff, "init", project)
    assert "nothing was changed" in execute(bakeoff, "init", cwd=project, expect=2)
    assert "`local` extra" in execute(bakeoff, "run", cwd=project, expect=2)
    execute(bakeoff, "run", "--configfile", "config/recorded.yaml", cwd=project, expect=1)

    report = next(project.glob("results/*/report.html"))
    receipt = json.loads(next(report.parent.rglob("receipt.json")).read_text())["attempts"][0]
    head = execute("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    assert receipt["bakeoff_commit"] == head
