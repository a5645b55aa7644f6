import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx2
import pytest

from bakeoff.errors import UserError
from benchmark.__main__ import parse
from benchmark.bench import Bench, Sample, Trial
from benchmark.meter import Reading, meter
from benchmark.nine_models import measure_search
from benchmark.provider import Counts, RateLimit, running_provider
from benchmark.tables import figures_table, targets_table
from benchmark.targets import targets
from benchmark.tools import Bakeoff, Job
from benchmark.workloads import Sizes, take_figures

INSTALLED = Bakeoff(Path(sys.prefix))
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")


def test_the_provider_repeats_the_code_whole_or_streamed_and_counts_the_calls():
    with running_provider(1) as provider, httpx2.Client(trust_env=False, timeout=60) as client:

        def ask(stream):
            body = {"model": "m", "stream": stream, "messages": [{"role": "user", "content": "Say code-7"}]}
            return client.post(f"{provider.url}/chat/completions", json=body)

        with ThreadPoolExecutor(2) as pool:
            whole, streamed = pool.map(ask, [False, True])
        counts = provider.take_counts()
        assert (counts.calls, counts.most_in_flight) == (2, 2)
        assert provider.take_counts() == Counts()
    assert whole.json()["choices"][0]["message"]["content"] == "code-7"
    first, *_, last = (event.removeprefix("data: ") for event in streamed.text.strip().split("\n\n"))
    assert (json.loads(first)["choices"][0]["delta"]["content"], last) == ("code-7", "[DONE]")


def test_a_limited_provider_refuses_what_is_past_its_burst():
    with running_provider(0, RateLimit(0.001, 2)) as provider, httpx2.Client(trust_env=False, timeout=60) as client:
        replies = [client.post(f"{provider.url}/chat/completions", json={"model": "m"}) for _ in range(3)]
        counts = provider.take_counts()
    assert [(one.status_code, one.headers.get("retry-after")) for one in replies[1:]] == [(200, None), (429, "1")]
    assert (counts.calls, counts.requests) == (2, 3)


@on_linux
def test_peak_memory_adds_up_the_whole_process_tree(tmp_path):
    child = "import time; held = b'x' * 2**26; time.sleep(1)"
    parent = f"import subprocess, sys; held = b'x' * 2**26; subprocess.run([sys.executable, '-c', {child!r}])"
    assert 128 < meter([sys.executable, "-c", parent], tmp_path, {}, tmp_path / "log").peak_mib < 192


@on_linux
def test_a_command_that_fails_gives_its_output_and_no_figures(tmp_path):
    with pytest.raises(UserError, match="exited with 1:\nout of order"):
        meter([sys.executable, "-c", "raise SystemExit('out of order')"], tmp_path, {}, tmp_path / "log")


@on_linux
def test_a_tiny_run_of_bakeoff_gives_every_row_with_its_calls(tmp_path):
    sizes = Sizes(4)
    figures = take_figures(Bench(tmp_path), [INSTALLED], ["main", "judged", "help", "store"], sizes, runs=1)
    calls = {row: [sample.counts.calls for sample in samples] for (row, _), samples in figures.items()}
    assert calls.pop("judged") == calls.pop("judged_steps") == [4]
    assert calls == {"first": [4], "unchanged": [0], "edited": [0], "help": [0], "plan": [0], "scoreboard": [0]}
    assert len(list(tmp_path.glob("05-*/project/results/evidence/cells/*/*/attempt.*.json"))) == 400
    assert "| `bakeoff plan`, 400 attempts stored | bakeoff |" in figures_table(figures, sizes)
    assert "| At most 0.6 × the faster peer |  | not measured |" in targets_table(targets(figures, sizes), sizes)


@on_linux
def test_a_run_that_leaves_cells_out_gives_no_figures(tmp_path):
    with running_provider(0) as provider:
        job = Job(tmp_path, provider.url, range(1))
        INSTALLED.write_project(job)
        with pytest.raises(UserError, match="reported 2 of 4 cells as passed"):
            Trial(INSTALLED, replace(job, codes=range(2)), provider).first_run()


def test_on_nine_real_models_the_search_finds_the_same_lane_for_a_quarter_of_the_cost(tmp_path, reference_data):
    found = measure_search(reference_data / "nine-models", tmp_path, orders=1)
    assert (found.choice, found.same, found.false_switches) == ("qwen3-next-80b-a3b", 1, 0) and found.share < 0.25


def took(*seconds, peak=100, calls=0, recorded=None, refused=0):
    return [Sample(Reading(wall, 1, peak), Counts(calls, 16, 0.2, refused), recorded) for wall in seconds]


MEETS_ALL = {
    ("first", "bakeoff"): took(99, 13.8, 13, recorded=0.21),
    ("first", "promptfoo"): took(30),
    ("first", "Inspect"): took(40),
    ("unchanged", "bakeoff"): took(3),
    ("unchanged", "promptfoo"): took(10),
    ("unchanged", "Inspect"): took(6),
    ("small", "bakeoff"): took(4),
    ("small", "promptfoo"): took(4),
    ("small", "Inspect"): took(9),
    ("limited", "bakeoff"): took(40, calls=200, refused=100),
    ("wide", "bakeoff"): took(12),
    ("wide", "promptfoo"): took(40),
    ("wide", "Inspect"): took(140),
    ("edited", "bakeoff"): took(6),
    ("instant", "bakeoff"): took(5),
    ("large", "bakeoff"): took(55),
    ("help", "bakeoff"): took(0.2),
    ("plan", "bakeoff"): took(1),
    ("scoreboard", "bakeoff"): took(1),
}


@pytest.mark.parametrize(
    ("key", "samples", "missed"),
    [
        (("first", "Inspect"), took(22), "At most 0.6 × the faster peer"),
        (("first", "bakeoff"), took(14, recorded=0.2), "Aim: 1.1 × the limit"),
        (("wide", "bakeoff"), took(13), "Aim: 2 × the limit"),
        (("first", "bakeoff"), took(13.8, recorded=0.23), "Median within 10% of the truth"),
        (("unchanged", "bakeoff"), took(4), "At most 0.6 × the faster peer"),
        (("small", "bakeoff"), took(4.1), "No slower than the faster peer"),
        (("edited", "bakeoff"), took(8), "No calls, under half the first run"),
        (("edited", "bakeoff"), took(1, calls=1), "No calls, under half the first run"),
        (("large", "bakeoff"), took(56), "At most 11 × the time, under 500 MiB"),
        (("large", "bakeoff"), took(50, peak=500), "At most 11 × the time, under 500 MiB"),
        (("limited", "bakeoff"), took(40.2, calls=200), "At most 1.1 × the limit, and 1.5 requests a cell"),
        (("limited", "bakeoff"), took(37, calls=200, refused=101), "At most 1.1 × the limit, and 1.5 requests a cell"),
        (("help", "bakeoff"), took(0.3), "Under 0.3 s"),
        (("scoreboard", "bakeoff"), took(4), "Under 3 s"),
    ],
)
def test_one_worse_figure_misses_only_its_own_target(key, samples, missed):
    assert [t.wanted for t in targets(MEETS_ALL | {key: samples}, Sizes(1000)) if not t.met] == [missed]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--runs 0", "at least 1"),
        ("--cells 7", "even number"),
        ("--against tests", "no checkout"),
        ("--keep .", "exists already"),
        ("--tools inspect --workloads help", "for bakeoff alone"),
    ],
)
def test_options_that_cannot_work_are_refused_before_anything_is_installed(arguments, message, capsys):
    with pytest.raises(SystemExit):
        parse(arguments.split())
    assert message in capsys.readouterr().err
