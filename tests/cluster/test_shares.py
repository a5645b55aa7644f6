"""Dividing a comparison among jobs, and handing the shares over. None of this needs a cluster."""

import random
import threading
from dataclasses import replace

import pytest

from bakeoff.errors import UserError
from bakeoff.pipeline.batches import MOST_BATCHES, batches_of
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.cluster import leases
from bakeoff.pipeline.cluster.batch_job import BatchJob
from bakeoff.pipeline.cluster.leases import RUN_VARIABLE, Leases, earlier_runs, take_over
from bakeoff.pipeline.cluster.shares import divide
from support.waiting import wait_until


def submission_of(comparison, most_jobs=20):
    return divide(comparison, Build(comparison).staleness, batches_of(comparison, on_cluster=True), most_jobs)


def test_the_shares_add_up_to_the_limits_and_the_batches_to_the_matrix(project):
    project.cases(9)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")}, judge=project.lane("umpire"))
    base, chance = project.comparison(), random.Random(8)
    for _ in range(60):
        limit, lane_limit, judge_limit, jobs = (chance.randint(1, 9) for _ in range(4))
        comparison = replace(
            base,
            lanes=(base.lanes[0], replace(base.lanes[1], concurrency=lane_limit)),
            judge=replace(base.judge, lane=replace(base.judge.lane, concurrency=judge_limit)),
            concurrency=limit,
            budget_usd=7,
            repeats=chance.randint(1, 2),
            batch_size=chance.randint(1, 12),
        )
        made = submission_of(comparison, jobs)
        assert len(made.shares) == min(limit, lane_limit, judge_limit, jobs, len(made.orders))
        assert sum(share.concurrency for share in made.shares) == limit
        assert sum(share.lanes["b"] for share in made.shares) == lane_limit
        assert sum(share.lanes[base.judge.lane.name] for share in made.shares) == judge_limit
        assert sum(share.budget_usd for share in made.shares) == pytest.approx(7)
        batches = [comparison.cells_in_work_order[order.start : order.stop] for order in made.orders]
        assert sum(batches, ()) == comparison.cells_in_work_order
        assert sum(len({cell.case.name for cell in batch}) for batch in batches) == 9


def test_the_budget_goes_where_answers_are_missing_and_a_finished_lane_limits_nothing(project):
    project.cases(4)
    project.configure(lanes={"a": project.lane("a", concurrency=1)}, concurrency=4)
    project.run()
    project.configure(lanes=project.config["lanes"] | {"b": project.lane("b")}, batch_size=6, budget_usd=8)
    assert [share.budget_usd for share in submission_of(project.comparison()).shares] == [6, 2]


@pytest.mark.parametrize(("rows", "batches"), [(10, 1), (30, 3), (2000, MOST_BATCHES)])
def test_by_default_a_batch_is_an_hour_of_calls_and_there_are_never_very_many(project, rows, batches):
    project.configure(repeats=10)
    project.case("table", "{{ id }}", table="rows.csv")
    project.write("cases/table/rows.csv", "id\n" + "\n".join(map(str, range(rows))))
    assert len(batches_of(project.comparison(), on_cluster=True)) == batches


def test_a_job_asks_for_what_its_batch_holds(project):
    def needs(**lanes):
        project.configure(lanes=lanes, concurrency=2, batch_size=100)
        return submission_of(project.comparison()).orders[0].needs

    project.cases(20)
    project.write("m.gguf", b"GGUF" + bytes(8_000_000))
    api = needs(a=project.lane("a"))
    agent = needs(a={"model": "m", "harness": "command", "command": ["cat"]})
    local = needs(a={"model": "m.gguf", "harness": "local", "threads": 3, "gpus": 2})
    assert (api.threads, api.gpu, agent.threads, local.threads, local.gpu) == (1, 0, 2, 3, 2)
    assert agent.runtime > local.runtime > api.runtime > 15
    assert (agent.mem_mb - api.mem_mb, local.mem_mb - api.mem_mb) == (2000, 2011)

    needs(a=project.lane("a"))
    project.run()
    project.configure(repeats=2)
    assert needs(a=project.lane("a")).runtime < api.runtime  # its calls are now known to be quick


@pytest.fixture
def offered(project, monkeypatch):
    monkeypatch.setattr(leases, "PULSE_S", 0.02)
    project.cases(2)
    project.configure(budget_usd=5)
    comparison = project.comparison()
    offered = Leases(comparison, "first")
    offered.offer(submission_of(comparison))
    return offered


def in_background(function, *arguments):
    results = []
    threading.Thread(target=lambda: results.append(function(*arguments)), daemon=True).start()
    return results


def test_a_share_has_one_holder_at_a_time_and_the_next_gets_what_is_left(offered):
    first = offered.take(1)
    second = in_background(offered.take, 1)
    threading.Event().wait(0.2)
    assert (first.left_usd, second) == (5, [])
    first.give_back(1.5)
    wait_until(lambda: second)
    assert second[0].left_usd == 1.5


def test_a_silent_holder_loses_its_share_and_its_budget_counts_as_spent(offered, monkeypatch):
    monkeypatch.setattr(leases, "DEAD_AFTER_S", 0.1)
    silent, lost = offered.take(1), threading.Event()
    assert offered.take(1).left_usd == 0
    silent.keep(on_loss=lost.set)
    assert lost.wait(30)


def test_a_later_run_waits_for_a_living_job_and_leaves_a_queued_one_nothing(project, offered, capsys):
    running = offered.take(1)
    running.keep(on_loss=lambda: None)
    over = in_background(take_over, earlier_runs(project.comparison(), "second"))
    wait_until(lambda: "Waiting for 1 job" in capsys.readouterr().err)
    assert not over
    running.give_back(5)
    with pytest.raises(UserError, match="has no share"):
        offered.take(1)
    wait_until(lambda: over)
    assert not offered.folder.exists()


def test_a_later_run_does_not_wait_for_ever_for_a_dead_job(project, offered, monkeypatch):
    monkeypatch.setattr(leases, "DEAD_AFTER_S", 0.1)
    offered.take(1)
    take_over(earlier_runs(project.comparison(), "second"))
    assert not offered.folder.exists()


def test_a_job_refuses_a_comparison_that_was_edited_while_it_was_queued(project, offered, monkeypatch):
    monkeypatch.setenv(RUN_VARIABLE, "first")
    project.case("c02", "Another question")
    with pytest.raises(UserError, match="not the one that was submitted"):
        BatchJob(project.comparison(), 1)
