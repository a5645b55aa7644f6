"""format-1-reviewed/ was made against a mock, with scripted marks. It must never be written again.

It has an imported log, a conversation with a simulated user, a judge, and the marks of three reviewers: a random sample
of 20 whole groups, a sample of another seed, and a label made elsewhere. Two of its outputs are beside it.
"""

import json
import shutil
from pathlib import Path

import msgspec

from bakeoff.engine.collecting import collect
from bakeoff.pipeline.build import Build, open_comparison
from bakeoff.pipeline.in_process import rebuild_outputs
from bakeoff.preflight.plan import make_plan
from bakeoff.store.results import Preflight

SAMPLE = Path(__file__).with_name("format-1-reviewed")
KEPT = ("case", "lane", "answer", "provider_charge", "judge_scores", "human_accepted")


def cells(path):
    rows = map(json.loads, path.read_text().splitlines())
    return {row["key"]: ([row[field] for field in KEPT], [one["outcome"] for one in row["checks"]]) for row in rows}


def test_a_reviewed_log_opens_whole_keeps_every_mark_and_buys_nothing(tmp_path):
    project = shutil.copytree(SAMPLE, tmp_path / "project")
    comparison = open_comparison(project)
    rebuild_outputs(comparison)
    assert cells(project / "results/sample/cells.jsonl") == cells(SAMPLE / "cells.jsonl")

    files = (SAMPLE / "results/evidence/marks").iterdir()
    stored = [mark for file in files for mark in json.loads(file.read_text())["marks"]]
    counted = {}
    for result in collect(comparison, Preflight()).cells:
        counted |= {(attempt, mark.reviewer): mark for attempt, marks in result.marks.items() for mark in marks}
    assert len(stored) == 51
    for mark in stored:
        now = msgspec.structs.asdict(counted[mark["attempt"], mark["reviewer"]])
        assert [field for field in mark if now[field] != mark[field] and field not in ("attempt", "at")] == []

    build = Build(comparison)
    plan = make_plan(build.session, build.staleness)
    assert (plan.reused, plan.calls, plan.retries, plan.judge_calls) == (52, 0, 0, 0)
    for file in filter(Path.is_file, (SAMPLE / "results").rglob("*")):
        assert (project / file.relative_to(SAMPLE)).read_bytes() == file.read_bytes()
