"""format-1/ is a project as the first release left it, made against a mock. It must never be written again."""

import json
import shutil
from pathlib import Path

from bakeoff.history.rows import scoreboard_rows
from bakeoff.preflight.plan import make_plan
from bakeoff.workflow.build import Build, open_comparison
from bakeoff.workflow.in_process import rebuild_outputs

SAMPLE = Path(__file__).with_name("format-1")


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_the_first_format_opens_whole_and_nothing_is_bought_again(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project")
    assert {row.model for row in scoreboard_rows([project])} == {"hosted-1", "hosted-2", "script-1", "old-1"}

    comparison = open_comparison(project)
    rebuild_outputs(comparison)
    then, now = rows(SAMPLE / "cells.jsonl"), rows(project / "results/sample/cells.jsonl")
    assert [{name: new[name] for name in old} for old, new in zip(then, now, strict=True)] == then

    build = Build(comparison)
    plan = make_plan(build.session, build.staleness)
    assert (plan.reused, plan.calls, plan.retries, plan.judge_calls) == (8, 0, 0, 0)
    for stored in filter(Path.is_file, (SAMPLE / "results").rglob("*")):
        assert (project / stored.relative_to(SAMPLE)).read_bytes() == stored.read_bytes()
