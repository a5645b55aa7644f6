"""Whatever ends a run, the plain command resumes it."""

import os
import random
import signal
import threading
import time

import pytest

from support.project import BAKEOFF, SNAKEMAKE
from support.provider import Answer
from support.waiting import start, to_another_thread, wait_until

TIMES = ("duration_s", "first_token_s", "started_at")


@pytest.fixture
def released():
    """Until it is set, the provider never answers the calls that wait for it."""
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize("send", [os.killpg, to_another_thread])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_without_waiting_for_calls_in_flight(project, provider, released, number, send):
    provider.respond = lambda call: "ok" if call.number <= 3 or released.wait() else ""
    project.cases(6)
    project.configure(concurrency=2)
    with start(project, [*BAKEOFF, "run"]) as run:
        wait_until(lambda: len(provider.calls) == 5)
        send(run.pid, number)
        said = run.communicate(timeout=30)[0]
    assert run.returncode == 130
    assert "run again" in said and "Traceback" not in said
    released.set()
    project.bakeoff("run", expect=0)
    assert len(provider.calls) == 8


def test_a_second_run_at_the_same_time_is_refused(project, provider, released):
    provider.respond = lambda call: "ok" if released.wait() else ""
    project.cases(2)
    with start(project, SNAKEMAKE) as first:
        wait_until(lambda: provider.calls)
        assert "Another run" in project.bakeoff("run", expect=2).said
        released.set()
        first.communicate(timeout=120)
    assert (first.returncode, len(provider.calls)) == (0, 2)


def test_two_comparisons_that_share_cells_buy_each_once_even_at_the_same_time(project, provider):
    provider.respond = lambda call: Answer("ok", delay=0.5)
    project.cases(6)
    runs = [start(project, [*BAKEOFF, "run", "--config", f"name={name}"]) for name in ("one", "two")]
    for run in runs:
        run.communicate(timeout=120)
    assert [run.returncode for run in runs] == [0, 0]
    assert len(provider.calls) == 6


@pytest.mark.parametrize("batch_above", [200, 0], ids=["cells", "batches"])
def test_a_run_killed_at_random_moments_ends_like_an_undisturbed_one(project, provider, batch_above):
    def respond(call):
        right = call.is_retry if call.prompt[-1] in "36" else call.prompt[-1] != "5"
        return Answer("ok" if right else "no", delay=0.03)

    def essentials():
        return [{key: value for key, value in row.items() if key not in TIMES} for row in project.rows()]

    provider.respond = respond
    project.cases(8)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")}, concurrency=2, batch_above=batch_above)
    project.run()
    needed, undisturbed = provider.new_calls(), essentials()
    (project.folder / "results").rename(project.folder / "undisturbed")

    chance, kills = random.Random(batch_above), 5
    for _ in range(kills):
        enough = len(provider.calls) + chance.randint(1, 7)
        with start(project, SNAKEMAKE) as run:
            wait_until(lambda enough=enough, run=run: len(provider.calls) >= enough or run.poll() is not None)
            time.sleep(chance.uniform(0, 0.08))
            run.kill()
    project.snakemake()
    assert essentials() == undisturbed
    assert needed <= provider.new_calls() <= needed + 2 * kills
