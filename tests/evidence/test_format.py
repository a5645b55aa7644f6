"""Frozen projects, made against a mock. They must never be written again.

format-1/ is as the first release left it. format-1-extended/ has what was added within that format: records named by
their time, the turns of a conversation, tool calls, a simulated user, a judge's check and labels made elsewhere.
"""

import json
import shutil
from pathlib import Path

import pytest

from bakeoff.history.rows import read_scoreboard
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.pipeline.in_process import rebuild_outputs
from bakeoff.preflight.plan import make_plan

OF_THE_VERDICT = {"status", "accepted", "first_try", "answer", "duration_s", "checks"}
OF_THE_VERDICT |= {"failure_type", "failure_detail", "failure_message"}


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "models"),
    [("format-1", {"hosted-1", "hosted-2", "script-1", "old-1"}), ("format-1-extended", {"hosted-1", "hosted-2"})],
)
def test_stored_evidence_opens_whole_and_nothing_is_bought_again(tmp_path, name, models):
    sample = Path(__file__).with_name(name)
    project = shutil.copytree(sample, tmp_path / "project")
    assert {row.model for row in read_scoreboard([project]).rows} == models

    comparison = open_comparison(project)
    rebuild_outputs(comparison)
    then, now = rows(sample / "cells.jsonl"), rows(project / "results/sample/cells.jsonl")
    for old, new in zip(then, now, strict=True):
        # Those rows were of the last attempt, and their status was the checks' alone.
        differ = {"delivered_human_accepted"}
        if new["retry_passed"] is not None or new["human_accepted"] is False:
            differ |= OF_THE_VERDICT
        assert {field: new[field] for field in old.keys() - differ} == {
            field: old[field] for field in old.keys() - differ
        }
        if new["retry_passed"] is not None:
            assert (new["status"], new["retry_passed"]) == ("fail", old["status"] == "pass")
            assert new["answer"] == new["first_answer"]

    build = Build(comparison)
    plan = make_plan(build.session, build.staleness)
    assert (plan.reused, plan.calls, plan.retries, plan.judge_calls) == (8, 0, 0, 0)
    for stored in filter(Path.is_file, (sample / "results").rglob("*")):
        assert (project / stored.relative_to(sample)).read_bytes() == stored.read_bytes()
