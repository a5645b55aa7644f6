"""keys/ was made by the first release, against a mock. A key that changes would buy its answer again."""

import json
import shutil
from pathlib import Path

import pytest

from bakeoff.pipeline.build import open_comparison
from support.project import Project

FROZEN = Path(__file__).with_name("keys")


@pytest.mark.parametrize("name", ["config", "variants"])
def test_every_harness_and_setting_keeps_its_key(name):
    frozen = json.loads((FROZEN / "assignments/keys.json").read_text())[name]
    comparison = open_comparison(FROZEN / "assignments", [Path(f"config/{name}.yaml")])
    assert {cell.path: cell.key for cell in comparison.cells} == frozen["cells"]
    assert {case.name: case.checks_digest for case in comparison.cases} == frozen["checks"]


def test_stored_retries_and_judge_calls_are_found_again(tmp_path, provider):
    project = Project(tmp_path / "project", provider)
    shutil.copytree(FROZEN / "retries", project.folder, dirs_exist_ok=True)
    project.bakeoff("report", expect=0)

    plan = json.loads(project.bakeoff("plan", "--json", expect=0).stdout)
    assert (plan["reused"], plan["calls"], plan["retries"], plan["judge_calls"]) == (14, 0, 0, 0)
    passes = [row for row in project.rows() if row["status"] == "pass" or row["retry_passed"]]
    assert {(row["lane"], row["attempts"]) for row in passes} == {("a", 1), ("b", 2)} and passes == project.rows()
