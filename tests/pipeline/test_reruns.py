"""What each edit costs, counted by the provider: 5 cases × 2 lanes × 3 repeats, all passing."""

import json
import os
import shutil
import time

import pytest

from support.provider import Answer, Raw


@pytest.fixture
def matrix(project, provider):
    provider.respond = lambda call: f"ok {call.number}"
    project.cases(5, checks=[{"kind": "contains", "expected": "ok"}])
    project.write("cases/c02/inputs/source.txt", "first")
    lanes = {"a": project.lane("a", effort="low"), "b": project.lane("b", price={"input": 1, "output": 2})}
    project.configure(lanes=lanes, repeats=3, concurrency=4, attempts=2)
    return project


def outputs(project):
    files = (path for path in project.results.rglob("*") if path.is_file() and "batches" not in path.parts)
    return {str(path.relative_to(project.results)): path.read_bytes() for path in files if path.name != ".built"}


def backdate(path):
    os.utime(path, (1_000_000_000, 1_000_000_000))


def test_snakemake_buys_nothing_again_whatever_happens_to_its_own_state(matrix, provider, tmp_path):
    matrix.snakemake()
    assert provider.new_calls() == 30
    first = matrix.rows()
    assert "Nothing to be done" in matrix.snakemake().said

    def touch_everything():
        for path in matrix.folder.rglob("*"):
            os.utime(path, (time.time() + 3600,) * 2)

    def move():
        matrix.folder = matrix.folder.rename(tmp_path / "elsewhere")

    for upset in (
        touch_everything,
        lambda: matrix.snakemake("--forceall"),
        lambda: matrix.snakemake("--delete-all-output"),
        lambda: [shutil.rmtree(matrix.folder / ".snakemake"), shutil.rmtree(matrix.results)],
        move,
    ):
        upset()
        matrix.snakemake()
        assert provider.new_calls() == 0
        assert matrix.rows() == first


@pytest.mark.parametrize("batch_above", [200, 0], ids=["cells", "batches"])
def test_an_edit_and_its_undoing_show_with_older_mtimes_and_no_snakemake_folder(matrix, provider, batch_above):
    matrix.configure(batch_above=batch_above)
    matrix.snakemake()
    provider.new_calls()
    before = outputs(matrix)
    for text, calls in (("Another question", 6), ("Question c01", 0)):
        backdate(matrix.write("cases/c01/prompt.md", text))
        shutil.rmtree(matrix.folder / ".snakemake")
        matrix.snakemake()
        assert provider.new_calls() == calls
        assert (outputs(matrix) == before) == (calls == 0)


def test_one_file_of_one_cell_is_a_target_and_is_never_stale(matrix, provider):
    target = "results/trial/cells/c01/b/2/check.json"
    matrix.snakemake(target)
    assert provider.new_calls() == 1
    matrix.case("c01", checks=[{"kind": "contains", "expected": "never"}])
    shutil.rmtree(matrix.folder / ".snakemake")
    matrix.snakemake(target)
    assert provider.new_calls() == 1
    assert matrix.record("check", "c01", "b", 2)["status"] == "fail"
    assert not (matrix.results / "summary.json").exists()


def test_the_cells_of_another_config_are_removed_even_if_it_never_had_a_report(matrix):
    matrix.snakemake()
    before = outputs(matrix)
    extra = matrix.write("extra.yaml", json.dumps({"repeats": 4}))
    matrix.snakemake("results/trial/cells/c01/b/4/run.json", "--configfile", str(extra))
    assert (matrix.results / "cells/c01/b/4/run.json").exists()
    matrix.snakemake()
    assert outputs(matrix) == before


def test_both_routes_write_the_same_files_and_repair_damaged_ones(matrix, provider):
    provider.respond = lambda call: "no" if call.prompt.startswith("Question c03") and not call.is_retry else "ok"
    matrix.snakemake()
    by_cells = outputs(matrix)
    shutil.rmtree(matrix.results)
    batched = ("--config", "batch_above=0", "batch_size=12")
    matrix.snakemake(*batched)
    assert len(list(matrix.results.glob("batches/*.done"))) == 3
    assert outputs(matrix) == by_cells
    (matrix.results / "cells/c04/a/1/receipt.json").unlink()
    (matrix.results / "cells/c01/b/3/run.json").write_text("junk")
    (matrix.results / "score-sheet.csv").write_text("junk")
    matrix.snakemake(*batched)
    assert outputs(matrix) == by_cells
    assert provider.new_calls() == 36


def test_a_dry_run_calls_nobody_and_writes_no_results(matrix, provider):
    assert "receipt" in matrix.snakemake("-n").said
    assert provider.new_calls() == 0
    assert not (matrix.folder / "results").exists()


def change_lane(**settings):
    return lambda project: project.configure(
        lanes=project.config["lanes"] | {"b": project.config["lanes"]["b"] | settings}
    )


def rename_lane(project):
    project.configure(lanes={"a": project.config["lanes"]["a"], "Renamed lane": project.config["lanes"]["b"]})


EDITS = {
    "check": (lambda p: p.case("c01", checks=[{"kind": "regex", "pattern": r"ok \d"}]), 0),
    "price": (change_lane(price={"input": 3, "output": 4}), 0),
    "hourly rate": (lambda p: p.configure(hourly_rate_usd=90), 0),
    "lane name": (rename_lane, 0),
    "prompt": (lambda p: backdate(p.write("cases/c01/prompt.md", "Other")), 6),
    "input": (lambda p: backdate(p.write("cases/c02/inputs/source.txt", "other")), 6),
    "lane added": (lambda p: p.configure(lanes=p.config["lanes"] | {"c": p.lane("c")}), 15),
    "model": (change_lane(model="b2"), 15),
    "route": (change_lane(provider="openrouter", api_key_env="PATH"), 15),
    "effort": (change_lane(effort="high"), 15),
    "conditions": (change_lane(conditions={"region": "eu"}), 15),
    "repeats": (lambda p: p.configure(repeats=5), 20),
    "round": (lambda p: p.configure(round="2027-01"), 30),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_buys_exactly_what_it_changes(matrix, provider, edit):
    matrix.run()
    assert provider.new_calls() == 30
    before = outputs(matrix)
    change, calls = EDITS[edit]
    change(matrix)
    matrix.run()
    assert provider.new_calls() == calls
    assert outputs(matrix) != before
    assert len(list(matrix.results.glob("cells/*/*/*/run.json"))) == len(matrix.rows())


def test_transport_settings_line_ends_and_litter_buy_nothing(matrix, provider):
    matrix.write("cases/c01/prompt.md", "Two\nlines")
    matrix.run()
    provider.new_calls()
    matrix.write("cases/c01/prompt.md", "\ufeffTwo\r\nlines")
    for litter in (".DS_Store", "source.txt~", ".source.txt.swp"):
        matrix.write(f"cases/c02/inputs/{litter}", b"\0")
    change_lane(stream=False, api_key_env="PATH", lab="someone", concurrency=1)(matrix)
    matrix.configure(concurrency=2, timeout_s=30)
    matrix.run()
    assert provider.new_calls() == 0


def test_an_upgrade_rebuilds_the_outputs_and_buys_nothing(matrix, provider, tmp_path):
    from support.project import ROOT

    matrix.run()
    provider.new_calls()
    newer = tmp_path / "newer"
    for part in ("scripts/bakeoff", "workflow"):
        shutil.copytree(ROOT / part, newer / part)
    shutil.copy(ROOT / "Snakefile", newer)
    (newer / "scripts/bakeoff/__init__.py").write_text('__version__ = "99.0"\n')
    done = matrix.bakeoff("run", expect=0, env={"PYTHONPATH": str(newer / "scripts")})
    assert "Nothing to be done" not in done.said
    assert provider.new_calls() == 0


def test_repeats_are_separate_calls_and_are_kept(project, provider):
    provider.respond = lambda call: str(call.number)
    project.case("one", checks=[{"kind": "regex", "pattern": r"\d"}])
    project.configure(repeats=3)
    assert [row["answer"] for row in project.run()] == ["1", "2", "3"]
    assert [row["answer"] for row in project.run()] == ["1", "2", "3"]
    assert provider.new_calls() == 3


def test_a_reused_answer_keeps_its_own_time(project, provider):
    provider.respond = lambda call: Answer("ok", delay=1)
    project.case("one")
    first = project.run()[0]["duration_s"]
    shutil.rmtree(project.results)
    assert project.run()[0]["duration_s"] == first >= 1


def test_a_stricter_check_buys_only_the_retries_that_it_needs(matrix, provider):
    provider.respond = lambda call: "ok, fully" if call.model == "a" or call.is_retry else "ok"
    matrix.run()
    provider.new_calls()
    matrix.case("c01", checks=[{"kind": "contains", "expected": "ok, fully"}])
    rows = matrix.run()
    assert provider.new_calls() == 3
    assert [(row["lane"], row["attempts"]) for row in rows if not row["first_try"]] == [("b", 2)] * 3


def test_two_configs_share_their_evidence(matrix, provider):
    matrix.run()
    provider.new_calls()
    other = {
        "name": "other",
        "cases": ["cases/c01"],
        "lanes": {"old": matrix.config["lanes"]["b"], "c": matrix.lane("c")},
    }
    matrix.write("config/other.yaml", json.dumps(other))
    matrix.bakeoff("run", "--configfile", "config/other.yaml", expect=0)
    assert [call.model for call in provider.calls[30:]] == ["c"]
    assert list(json.loads((matrix.folder / "results/other/summary.json").read_text())["lanes"]) == ["old", "c"]


def test_answers_and_marks_survive_a_forced_run_against_a_failing_provider(project, provider):
    from bakeoff.store.marks import save_marks
    from bakeoff.store.records import Mark, now
    from bakeoff.store.store import Store

    project.case("one")
    project.run()
    attempt = project.record("run", "one")["attempts"][0]["id"]
    save_marks(Store(project.evidence), [Mark(attempt=attempt, reviewer="me", at=now(), accepted=False)])
    provider.respond = lambda call: Raw(500)
    project.snakemake("--forceall")
    assert [(row["answer"], row["human_accepted"]) for row in project.rows()] == [("ok", False)]
    assert provider.new_calls() == 1


def test_an_attempt_stands_while_todays_time_limit_would_have_ended_it_the_same_way(project, provider):
    provider.respond = lambda call: Answer("ok", delay=0.5)
    project.case("one")
    for limit, calls, status in ((60, 1, "pass"), (30, 0, "pass"), (0.2, 1, "error"), (60, 0, "pass")):
        project.configure(timeout_s=limit)
        assert (project.run()[0]["status"], provider.new_calls()) == (status, calls)


def test_an_input_edited_during_the_run_is_never_answered_under_its_old_digest(project, provider):
    def respond(call):
        project.write("cases/c02/inputs/source.txt", "edited")
        return "ok"

    provider.respond = respond
    project.cases(2)
    project.write("cases/c02/inputs/source.txt", "as it was")
    project.configure(lanes={"a": project.lane("a", concurrency=1)})
    assert [row["failure_detail"] for row in project.run()] == [None, "edited"]
    assert [row["status"] for row in project.run()] == ["pass", "pass"]
    assert provider.new_calls() == 2


def test_a_check_that_fails_again_with_other_timings_buys_no_second_retry(project, provider):
    project.write("cases/one/check.py", "import time\nexit(f'1 failed in {time.time() % 1000:.6f}s')")
    project.case("one", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}])
    project.configure(attempts=2)
    before = project.run()[0]["failure_message"]
    project.write("cases/one/NOTES.md", "Any file here could be one that the check reads.")
    assert project.run()[0]["failure_message"] != before
    assert provider.new_calls() == 2


def test_a_script_among_a_commands_arguments_is_part_of_the_assignment(project):
    project.case("one")
    project.configure(lanes={"a": {"model": "a", "harness": "command", "command": ["python"], "args": ["agent.py"]}})
    for answer, status in (("no", "fail"), ("ok", "pass")):
        project.write("agent.py", f"print('{answer}')")
        assert project.run()[0]["status"] == status
