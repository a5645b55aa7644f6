import json
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest

from bakeoff.history.rows import read_scoreboard
from bakeoff.pipeline.in_process import rebuild_outputs
from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark, now
from bakeoff.store.store import Store
from support.judging import accepts, respond_with
from support.project import Project
from support.provider import Answer, Raw

SAYS_NO = [{"kind": "equals", "expected": "no"}]


def rows_of(*projects, **filters):
    rows = read_scoreboard([project.folder for project in projects], **filters).rows
    return {(row.model, row.task_type): row for row in rows}


def only_row(*projects, **filters):
    (row,) = rows_of(*projects, **filters).values()
    return row


def history_files(project):
    return sorted(path for path in project.evidence.glob("history/*/*/*.json") if '"key"' in path.read_text())


def mark(project, case, **fields):
    attempt = project.record("run", case)["attempts"][-1]["id"]
    save_marks(Store(project.evidence), [Mark(attempt=attempt, reviewer="r", at=now(), **fields)])


def test_tasks_and_attempts_are_counted_apart(project, provider):
    project.cases(4, task_type="extraction")
    lane = project.lane("acme/a", effort="high", price={"input": 1000, "output": 2000})
    project.configure(repeats=2, lanes={"a": lane}, attempts=2)
    provider.respond = lambda call: (
        "no" if "c04" in call.prompt or ("c03" in call.prompt and not call.is_retry) else "ok"
    )
    project.run()
    row = only_row(project)
    assert (row.model, row.lab, row.harness, row.effort) == ("acme/a", "acme", "api", "high")
    assert (row.task_type, row.tasks, row.cells, row.attempts) == ("extraction", 4, 8, 12)
    assert (row.first_try_rate, row.rate, row.tier) == (0.5, 0.5, "probation")
    assert row.median_tokens == 45
    assert row.cost_per_accepted == pytest.approx(8 * 0.05 / 4)
    assert row.cost_per_accepted == pytest.approx(project.summary()["lanes"]["a"]["cost_per_accepted"])
    runs = [project.record("run", cell["case"], repeat=cell["repeat"]) for cell in project.rows()]
    assert row.last_used == max(run["attempts"][0]["started_at"] for run in runs)


@pytest.mark.parametrize(
    ("cases", "repeats", "failing", "tier"),
    [(3, 1, 1, "proven"), (2, 3, 0, "probation"), (5, 1, 2, "probation"), (6, 1, 2, "proven")],
)
def test_proven_takes_three_distinct_cases_and_two_thirds_at_once(project, provider, cases, repeats, failing, tier):
    project.cases(cases)
    project.configure(repeats=repeats)
    provider.respond = lambda call: "ok" if call.is_retry or int(call.prompt[-2:]) > failing else "no"
    project.run()
    assert only_row(project).tier == tier


def test_editing_one_case_again_and_again_proves_nothing(project):
    for wording in "one", "two", "three":
        project.case("c", wording)
        project.run()
    row = only_row(project)
    assert (row.tasks, row.attempts, row.tier) == (1, 1, "probation")


def test_an_unchanged_rerun_or_report_adds_nothing_and_a_new_case_adds_itself(project):
    project.cases(3)
    project.run()
    before = history_files(project)
    project.run()
    shutil.rmtree(project.results)
    assert only_row(project).tasks == 3
    rebuild_outputs(project.comparison())
    assert history_files(project) == before
    project.case("new")
    project.run()
    assert [cell["case"] for cell in json.loads(history_files(project)[-1].read_text())["cells"]] == ["new"]


def test_an_edited_check_changes_the_row_and_undoing_it_goes_back(project):
    project.cases(3)
    project.configure(attempts=1)
    project.run()
    before = only_row(project)
    project.cases(3, checks=SAYS_NO, task_type="other")
    project.run()
    row = only_row(project)
    assert (row.task_type, row.attempts, row.rate) == ("other", 3, 0)
    project.cases(3)
    project.run()
    assert only_row(project) == before


@pytest.mark.parametrize("where", ["case", "lane"])
def test_a_mended_prompt_replaces_the_old_answers_and_undoing_it_brings_them_back(project, provider, where):
    provider.respond = lambda call: "ok" if "mended" in str(call.messages) else "no"
    rates = []
    for text in "broken", "mended", "broken":
        for n in range(4):
            project.case(f"c{n}", f"{text if where == 'case' else ''} {n}")
        project.configure(lanes={"a": project.lane("a", system=text if where == "lane" else "Answer.")})
        project.run()
        rates.append((only_row(project).first_try_rate, only_row(project).cells))
    assert rates == [(0, 4), (1, 4), (0, 4)]


@pytest.mark.parametrize("its_cases", ["cases", "others"])
def test_another_comparison_between_two_rounds_hides_no_drop(project, provider, its_cases):
    project.cases(20)
    project.write("others/x/prompt.md", "Another job")
    project.write("others/x/case.yaml", "checks: [{kind: equals, expected: ok}]")
    project.configure(round="may")
    project.run()
    provider.respond = lambda call: "no" if call.prompt[-1] in "02468" else "ok"
    for name, cases, round in ("other", its_cases, None), ("trial", "cases", "june"):
        project.configure(name=name, cases=[cases], round=round)
        project.run()
    drift = only_row(project).drift
    assert (drift.first, drift.second, drift.production.difference) == ("may", "june", -0.5)


def test_reused_evidence_counts_once_across_comparisons_and_copies(project, provider, tmp_path):
    project.cases(3)
    project.run()
    project.configure(name="second", lanes={"renamed": project.lane("a")})
    project.run()
    copy = Project(tmp_path / "copy", provider)
    shutil.copytree(project.folder, copy.folder, dirs_exist_ok=True)
    copy.run()
    row = only_row(project, copy, project)
    assert (row.tasks, row.attempts, len(provider.calls)) == (3, 3, 3)


def test_another_project_adds_what_it_bought_and_its_own_cases(project, provider, tmp_path):
    other = Project(tmp_path / "other", provider)
    project.cases(2)
    other.case("c01")
    other.case("c02", "The same name, but other work")
    project.run()
    other.run()
    row = only_row(project, other)
    assert (row.tasks, row.attempts) == (3, 4)


def test_the_same_recorded_answers_count_once(project, provider, tmp_path):
    other = Project(tmp_path / "other", provider)
    for one in project, other:
        one.cases(1)
        one.write("old.jsonl", '{"id": "c01", "model": "m", "answer": "ok"}\n')
        one.configure(lanes={"old": {"model": "m", "harness": "recorded", "answers": "old.jsonl"}})
        one.run()
    row = only_row(project, other)
    assert (row.harness, row.attempts, row.unverified, row.cost_per_accepted) == ("recorded", 1, 1, None)


def test_mismatched_simulated_and_unranked_cells_do_not_count(project, provider):
    project.cases(2)
    lanes = {
        "honest": project.lane("honest"),
        "swapped": project.lane("swapped"),
        "pretend": project.lane("pretend", simulated=True),
        "astray": project.lane("astray", override_route=True),
    }
    project.configure(lanes=lanes, routes={"astray": {"provider": "openai"}})
    provider.respond = lambda call: Answer("ok", "swapped-mini" if call.model == "swapped" else call.model)
    project.run()
    board = read_scoreboard([project.folder])
    assert [row.model for row in board.rows] == ["honest"]
    assert board.left_out == {"mismatched": 2, "simulated": 2, "unranked": 2}

    project.configure(lanes=lanes | {"swapped": project.lane("swapped", accept_models=["swapped-mini"])})
    project.run()
    assert {model for model, _ in rows_of(project)} == {"honest", "swapped"}


def test_after_a_substitution_only_cells_with_a_matching_receipt_count(project, provider):
    project.cases(3)
    provider.respond = lambda call: Answer("ok", {"1": "a", "2": "b", "3": None}[call.prompt[-1]])
    project.run()
    board = read_scoreboard([project.folder])
    assert (board.rows[0].tasks, board.left_out) == (1, {"mismatched": 1, "unranked": 1})


def test_lanes_that_one_model_served_count_for_neither(project, provider):
    project.cases(1)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", accept_models=["a"])})
    provider.respond = lambda call: Answer("ok", "a")
    project.run()
    assert rows_of(project) == {}


def test_no_result_passes_to_another_model_effort_or_task_type(project):
    project.cases(3, task_type="code")
    project.configure(lanes={"a": project.lane("glm-5"), "b": project.lane("glm-5", effort="low")})
    project.run()
    project.case("letter", task_type="prose")
    project.configure(cases=["cases/letter"], lanes={"c": project.lane("glm-5-air")})
    project.run()
    rows = read_scoreboard([project.folder], task_type="Code").rows
    assert [(row.model, row.effort, row.task_type, row.tasks, row.tier) for row in rows] == [
        ("glm-5", None, "code", 3, "proven"),
        ("glm-5", "low", "code", 3, "proven"),
        ("glm-5-air", None, "code", 0, "untested"),
    ]


def test_errors_stand_beside_the_rate_until_they_are_made_good(project, provider):
    project.cases(2)
    project.configure(lanes={"a": project.lane("a", resends=0)})
    provider.respond = lambda call: Raw(503)
    project.run()
    row = only_row(project)
    assert (row.tier, row.tasks, row.errors, row.first_try_rate) == ("untested", 0, 2, None)
    provider.respond = lambda call: "ok"
    project.run()
    row = only_row(project)
    assert (row.tasks, row.errors, row.first_try_rate) == (2, 0, 1)


def test_a_persons_verdict_and_minutes_count(project):
    project.cases(2)
    project.configure(hourly_rate_usd=60)
    project.run()
    mark(project, "c01", accepted=False, repair_minutes=3)
    project.run()
    row, reported = only_row(project), project.summary()["lanes"]["a"]["cost"]["per_accepted"]["total"]
    assert (row.rate, row.cost_per_accepted, row.cost_per_accepted_at_least) == (0.5, None, reported)


def test_a_case_with_no_check_counts_only_once_reviewed(project):
    project.cases(3, checks=[], unchecked=True)
    project.run()
    assert read_scoreboard([project.folder]).left_out == {"unchecked": 3}
    mark(project, "c01", accepted=True)
    project.run()
    assert only_row(project).tasks == 1


def test_the_row_has_the_reports_figures_with_a_judge_and_with_a_reviewed_sample(project, provider):
    price = {"price": {"input": 1000, "output": 0}}
    project.configure(lanes={"a": project.lane("a", **price)}, judge=project.lane("umpire"), hourly_rate_usd=60)
    project.cases(30, checks=[], unchecked=True)
    answers = {"a": lambda call: f"{'Good' if call.prompt[-1] in '01234' else 'Poor'} answer to {call.prompt}"}
    respond_with(provider, answers, accepts(lambda answer: "Good" in answer))
    project.run()
    assert only_row(project).rate == project.summary()["lanes"]["a"]["rate"] == 0.5
    for n in range(1, 22):
        mark(project, f"c{n:02}", accepted=True, repair_minutes=2, random_sample=True)
    rebuild_outputs(project.comparison())
    row, lane = only_row(project), project.summary()["lanes"]["a"]
    assert lane["estimated"]
    assert (row.rate, *row.interval) == pytest.approx((lane["rate"], *lane["interval"]))
    assert row.cost_per_accepted == pytest.approx(lane["cost_per_accepted"])


def test_history_of_the_last_attempt_is_read_as_that_of_the_delivered_answer(project):
    lane = {"id": "x", "name": "a", "model": "a", "harness": "api", "provider": "mock", "settings": {}}
    endings = [
        {"accepted": True, "attempts": 2, "passed": False},  # by a retry that production could not have made
        {"accepted": True, "first_try": True, "passed": False, "left_out": "unchecked"},  # the judge rejects it
        {"accepted": True, "first_try": True, "passed": False, "reviewed": True},
        {"accepted": True, "first_try": True},
    ]
    same = {"at": now(), "task_type": "t", "prompt": "p", "checks": "c"}
    cells = [{"key": f"k{n}", "attempt": f"a{n}", "case": f"c{n}", **same, **one} for n, one in enumerate(endings)]
    record = {"schema_version": 1, "at": now(), "comparison": "trial", "lane": lane, "cells": cells}
    project.write("results/evidence/history/ab/abc/outcomes.1.json", json.dumps(record))
    assert (only_row(project).cells, only_row(project).rate) == (4, 0.5)


def test_since_goes_by_when_the_answer_was_bought(project):
    project.cases(1)
    project.run()
    between = datetime.now(UTC)
    project.cases(2, task_type="retyped")
    project.run()
    assert only_row(project, since=between).tasks == 1
    assert only_row(project, since=date(2020, 1, 1)).tasks == 2
    assert rows_of(project, since=between.date() + timedelta(days=2)) == {}


def test_drift_is_measured_on_the_cases_that_both_rounds_have(project, provider):
    project.cases(8)
    project.configure(round="may", attempts=1)
    project.run()
    provider.respond = lambda call: "ok" if "new" in call.prompt else "no"
    project.case("new")
    project.configure(round="june")
    project.run()
    row = only_row(project)
    assert [(one.round, one.tasks) for one in row.rounds] == [("may", 8), ("june", 9)]
    drift = row.drift
    assert (drift.cases, drift.first_try.difference, drift.first_try.direction) == (8, -1, "worse")
    assert drift.attributed_to == "time"


@pytest.mark.parametrize("content", ['{"schema_version": 1, "ce', '{"schema_version": 99}', ""])
def test_an_unreadable_file_is_named_and_loses_nothing_else(project, capsys, content):
    project.cases(2)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    project.run()
    damaged = history_files(project)[0]
    damaged.write_text(content)
    board = read_scoreboard([project.folder])
    assert len(board.rows) == 1
    assert str(damaged) in board.unread[0]
    rebuild_outputs(project.comparison())
    assert str(damaged) in capsys.readouterr().err
    assert len(rows_of(project)) == 2
    assert damaged.read_text() == content


def test_history_holds_no_prompt_answer_or_key(project, provider, monkeypatch):
    monkeypatch.setenv("MY_KEY", "private-key-123")
    project.case("c", "private prompt")
    lane = project.lane("a", api_key_env="MY_KEY", system="private system", headers={"x-team": "private header"})
    project.configure(lanes={"a": lane})
    provider.respond = lambda call: "private answer"
    project.run()
    text = "".join(file.read_text() for file in history_files(project))
    assert "cells" in text and "private" not in text
