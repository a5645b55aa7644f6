"""What holds for any CLI, shown with a script in Claude Code's place."""

import json
import os
import re

import pytest
import yaml

from bakeoff.config.loading import load_comparison
from bakeoff.harnesses.base import harness_for
from support.agent_provider import KEY
from support.project import ROOT

SUCCESS = {"type": "result", "subtype": "success", "is_error": False, "result": "ok"}


@pytest.fixture
def install(project, tmp_path, monkeypatch):
    program = tmp_path / "tools" / "stand-in"
    program.parent.mkdir()
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("MOCK_KEY", KEY)
    project.cases(1)

    def install(version="1.0.0", result=SUCCESS, **settings):
        program.write_text(
            f"""#!/bin/sh\n[ "$1" = --version ] && echo "{version} (CLI)" || echo '{json.dumps(result)}'"""
        )
        program.chmod(0o755)
        lane = project.lane("m", harness="claude-code", command=["stand-in"], api_key_env="MOCK_KEY")
        project.configure(lanes={"a": lane | settings})
        return program

    return install


def test_another_version_stops_the_lane_until_it_is_accepted(project, install):
    install("1.0.0")
    assert [row["status"] for row in project.run()] == ["pass"]
    install("1.1.0")
    project.cases(2)
    assert [row["evidence"] for row in project.run()] == ["live", "blocked"]
    assert "harness_version: 1.1.0" in json.dumps(project.record("run", "c02"))
    install("1.1.0", harness_version="1.1.0")
    assert [row["status"] for row in project.run()] == ["pass", "pass"]
    assert '"harness_version": "1.1.0"' in json.dumps(project.record("receipt", "c01"))


def test_the_report_is_rebuilt_with_no_cli_and_no_key(project, install, monkeypatch):
    program = install()
    rows = project.run()
    program.unlink()
    monkeypatch.delenv("MOCK_KEY")
    (project.results / "cells.jsonl").unlink()
    project.bakeoff("report", expect=0)
    assert project.rows() == rows


def test_looking_at_a_project_freezes_nothing(project, install):
    install("1.0.0")
    assert project.comparison().lanes[0].harness_version == "1.0.0"
    install("2.0.0")
    assert project.comparison().lanes[0].harness_version == "2.0.0"


@pytest.mark.parametrize(
    ("result", "detail"), [(SUCCESS | {"is_error": True}, "reported_error"), ({"type": "system"}, "unfinished")]
)
def test_exit_0_with_an_error_or_no_result_is_an_error_whose_text_is_not_checked(project, install, result, detail):
    install(result=result)
    [row] = project.run()
    assert (row["status"], row["failure_type"], row["failure_detail"]) == ("error", "harness", detail)
    assert not row["answer"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"command": ["no-such-cli"]}, "npm install --global @anthropic-ai/claude-code"),
        ({"api_key_env": "UNSET_KEY"}, "UNSET_KEY is not set"),
        ({"sign_in": True}, "claude setup-token"),
        ({"sign_in": True, "harness": "gemini-cli"}, "no sign-in that bakeoff can use"),
        ({"relay": False, "temperature": 0}, "only the relay can set temperature"),
        ({"harness": "codex", "provider": "anthropic"}, "cannot use the anthropic format"),
    ],
)
def test_what_cannot_work_is_said_before_the_run(project, install, monkeypatch, settings, said):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    install(**settings)
    comparison = project.comparison()
    [problem] = harness_for(comparison.lanes[0], comparison).problems(comparison.cases)
    assert said in problem


def test_the_plan_shows_the_command_with_no_key(project, install):
    install(effort="high", args=["--max-turns", "5"])
    comparison = project.comparison()
    shown = harness_for(comparison.lanes[0], comparison).describe(comparison.cases[0])
    assert all(part in shown for part in ("--model m --effort high", "--max-turns 5", "Question c01"))
    assert KEY not in shown


def test_the_lanes_that_the_manual_shows_are_valid(project):
    project.cases(1)
    blocks = re.findall(r"```yaml\n(lanes:.*?)```", (ROOT / "docs/agents.md").read_text(), re.DOTALL)
    lanes = {name: lane for block in blocks for name, lane in yaml.safe_load(block)["lanes"].items()}
    project.configure(lanes=lanes)
    project.write("myapp/__init__.py", "")
    comparison = load_comparison(project.folder)
    shown = [harness_for(lane, comparison).describe(comparison.cases[0]) for lane in comparison.lanes]
    assert len(shown) == 5
    assert all(lane.model in command for lane, command in zip(comparison.lanes, shown, strict=True))
