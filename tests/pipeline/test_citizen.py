"""The workflow under Snakemake's own tools, without its profile, and inside another workflow."""

import re
import threading

import pytest

from support.project import BIN, ROOT
from support.provider import Answer
from support.waiting import start, wait_until

EXAMPLE = ROOT / "docs/examples/importing/Snakefile"
PLAIN = [str(BIN / "snakemake"), "--cores", "2"]
A_CENT = {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.01}


@pytest.fixture
def importer(project):
    """Runs the example in the project."""
    project.write("Snakefile", EXAMPLE.read_text())
    project.cases(4)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")}, concurrency=3)
    return lambda *arguments, expect=0: project._execute([*PLAIN, *arguments], expect)


def answer_once_three_are_in_flight(provider):
    full = threading.Event()

    def respond(call):
        if provider.in_flight == 3:
            full.set()
        full.wait(120)
        full.set()
        return Answer("ok", usage=A_CENT, delay=0.05)

    provider.respond = respond


def test_lint_finds_only_what_the_manual_explains(project):
    project.cases(1)
    titles = set(re.findall(r"^ +\* (.*):$", project.snakemake("--lint", expect=1).said, re.MULTILINE))
    assert titles == {"No log directive defined"}
    assert titles.pop() in (ROOT / "docs/snakemake.md").read_text()


def test_the_graph_the_summary_and_snakemakes_report_work_and_buy_nothing(project, provider):
    project.cases(2)
    graph = project.snakemake("--dag").stdout
    assert graph.lstrip().startswith("digraph") and len(re.findall(r'label = "run\b', graph)) == 2
    assert not provider.calls and not (project.folder / "results").exists()

    project.snakemake()
    project.snakemake("--report", "snakemake.html")
    assert "DECISION.md" in (project.folder / "snakemake.html").read_text()

    project.case("c02", "Another question")
    lines = [line.split("\t") for line in project.snakemake("--summary").stdout.splitlines()]
    plans = {line[0]: line[-1] for line in lines}
    assert plans["results/trial/cells/c01/a/1/run.json"] == "no update"
    assert plans["results/trial/cells/c02/a/1/run.json"] == plans["results/trial/report.html"] == "update pending"
    assert len(provider.calls) == 2


def test_without_its_profile_it_is_one_batch_within_the_limits_and_the_budget(project, provider):
    answer_once_three_are_in_flight(provider)
    project.cases(12)
    bounded = project.lane("a", price={"input": 0, "output": 500}, max_tokens=20)
    project.configure(lanes={"a": bounded}, concurrency=3, budget_usd=0.04)
    bare = ["--workflow-profile", "none", "--cores", "2"]
    project.snakemake(*bare)
    assert provider.most_in_flight == 3 and len(provider.calls) == 4
    assert [path.name for path in (project.results / "batches").iterdir()] == ["1.done"]

    project.configure(budget_usd=None)
    project.snakemake(*bare)
    assert [row["status"] for row in project.rows()] == ["pass"] * len(provider.calls) == ["pass"] * 12
    assert "Nothing to be done" in project.snakemake(*bare).said


def test_the_example_imports_it_as_a_module(project, provider, importer):
    answer_once_three_are_in_flight(provider)
    importer()
    decision = project.summary()["versus_baseline"]["b"]["decision"]
    assert (project.folder / "decisions.tsv").read_text() == f"b\t{decision}\n"
    assert (provider.new_calls(), provider.most_in_flight) == (8, 3)
    assert "Nothing to be done" in importer().said

    project.case("c04", "Another question")
    assert "rule decisions" in importer().said
    assert provider.new_calls() == 2


def test_a_modules_batches_share_one_budget(project, provider, importer):
    provider.respond = lambda call: Answer("ok", usage=A_CENT)
    project.configure(concurrency=1, batch_size=4, budget_usd=0.05)
    importer("results/trial/batches/1.done", "results/trial/batches/2.done")
    assert len(provider.calls) == 5


def test_a_search_is_one_job_in_a_process_of_its_own(project, provider, importer):
    provider.respond = lambda call: "ok" if call.model == "a" else "no"
    project.cases(24)
    project.configure(early_stopping=True, batch_size=4)
    importer()
    assert [path.name for path in (project.results / "batches").iterdir()] == ["1.done"]
    assert len(provider.calls) == 40 and project.summary()["lanes"]["b"]["left"] == 4


def test_a_modules_cells_share_one_budget(project, provider, importer):
    provider.respond = lambda call: Answer("ok", usage=A_CENT)
    project.configure(concurrency=1, budget_usd=0.02)
    importer(*(f"results/trial/cells/c0{n}/a/1/run.json" for n in (1, 2, 3, 4)))
    assert len(provider.calls) == 2


def test_a_job_that_cannot_find_its_share_buys_nothing(provider, importer):
    assert "has no share" in importer("results/trial/batches/1.done", "--mode", "remote", expect=2).said
    assert "--no-hooks keeps bakeoff" in importer("--no-hooks", expect=2).said
    assert not provider.calls


def test_a_rule_of_the_module_can_be_changed_by_the_importer(project, provider, importer):
    changed = "\nuse rule batch from bakeoff as bakeoff_batch with:\n    priority: 5\n"
    project.write("Snakefile", EXAMPLE.read_text() + changed)
    assert "priority: 5" in importer("--force-use-threads").said
    assert len(provider.calls) == 8


def test_a_module_with_a_prefix_is_refused(project, importer):
    project.write("Snakefile", EXAMPLE.read_text().replace("    config:", '    prefix: "elsewhere"\n    config:'))
    assert "Remove its `prefix:`" in importer(expect=2).said


def test_a_second_run_beside_a_module_is_refused(project, provider, importer):
    released = threading.Event()
    provider.respond = lambda call: "ok" if released.wait(120) else ""
    with start(project, [*PLAIN, "results/trial/batches/1.done"]) as first:
        wait_until(lambda: provider.calls)
        said = project.bakeoff("run").said
        released.set()
        first.communicate(timeout=120)
    assert "Another run" in said and (first.returncode, len(provider.calls)) == (0, 8)


def test_a_run_is_one_batch_unless_some_rules_are_picked(project, provider):
    project.cases(2)
    project.configure(judge=project.lane("other-judge"))
    project.bakeoff("run", "--until", "receipt")
    assert [call.model for call in provider.calls] == ["a", "a"] and not (project.results / "batches").exists()

    project.configure(judge=None)
    project.case("c03")
    project.bakeoff("run", expect=0)
    assert (project.results / "batches/1.done").exists()
    (project.results / "cells/c01/a/1/check.json").unlink()
    project.bakeoff("run", expect=0)
    assert "Nothing to be done" in project.bakeoff("run", "-n", expect=0).said


def test_a_snakemake_that_does_not_fit_is_named_before_any_call(project, provider):
    project.cases(1)
    project.write(
        "newer/sitecustomize.py",
        "import snakemake.api, snakemake.workflow\ndel snakemake.workflow.Workflow.register_envvars\n",
    )
    said = project.bakeoff("run", expect=2, env={"PYTHONPATH": str(project.folder / "newer")}).said
    assert re.search(r"does not fit Snakemake 9\.\d+.*register_envvars.*snakemake==9", said, re.DOTALL)
    assert not provider.calls
