import threading
from collections import Counter

import pytest

from support.provider import Answer


@pytest.mark.parametrize("batch_above", [200, 0, 1000], ids=["cells", "batches", "one core"])
def test_calls_in_flight_reach_the_limits_and_never_pass_them(project, provider, batch_above):
    flying, most, lock, full = Counter(), Counter(), threading.Lock(), threading.Event()

    def respond(call):
        with lock:
            flying[call.model] += 1
            most[call.model] = max(most[call.model], flying[call.model])
            if flying.total() == 4:
                full.set()
        full.wait(20)
        threading.Event().wait(0.05)
        with lock:
            flying[call.model] -= 1
        return "ok"

    provider.respond = respond
    project.cases(8)
    lanes = {"a": project.lane("a"), "b": project.lane("b", concurrency=1)}
    project.configure(lanes=lanes, concurrency=4, batch_above=batch_above)
    project.snakemake(*(["--cores", "1"] if batch_above == 1000 else []))
    assert (provider.most_in_flight, most["b"]) == (4, 1)


def test_a_slow_cell_holds_up_no_other(project, provider):
    others_done = threading.Event()

    def respond(call):
        if call.number == 12:
            others_done.set()
        return "ok" if call.number > 1 or others_done.wait(30) else "the others waited for this one"

    provider.respond = respond
    project.cases(12)
    project.configure(concurrency=2)
    assert all(row["first_try"] for row in project.run())


@pytest.mark.parametrize("batch_above", [200, 0], ids=["cells", "batches"])
def test_lanes_take_turns(project, provider, batch_above):
    provider.respond = lambda call: Answer("ok", delay=0.02)
    project.cases(12)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")}, batch_above=batch_above)
    project.snakemake()
    assert [call.model for call in provider.calls] == ["a", "b"] * 12
