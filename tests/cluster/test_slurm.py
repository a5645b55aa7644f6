"""Comparisons on a real SLURM, which `.ci/start-slurm` starts."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zipfile
from collections import Counter
from pathlib import Path

import pytest

from support.judging import fair
from support.limits import Bucket
from support.project import BAKEOFF, BIN, ROOT, SNAKEMAKE
from support.provider import Answer, Raw
from support.waiting import start, wait_until

QUICKLY = ["--slurm-init-seconds-before-status-checks", "2"]
RUN = [*BAKEOFF, "run", "--profile", "slurm", *QUICKLY]
PLAIN = [*SNAKEMAKE, "--profile", str(ROOT / "workflow/profiles/slurm"), *QUICKLY]
KEY = "sk-a-key-that-must-stay-secret"
TIMES = ("duration_s", "first_token_s", "started_at")


@pytest.fixture(autouse=True)
def slurm(project):
    pytest.importorskip("snakemake_executor_plugin_slurm", reason="the `slurm` extra is not installed")
    # These tests are not for a cluster that others use, whose nodes could not reach the provider anyway.
    if not Path("/var/tmp/bakeoff-slurm").exists() or not queue("sinfo", "--noheader"):
        pytest.skip("no SLURM answers: .ci/start-slurm starts one")
    yield
    if left := jobs(project):
        queue("scancel", *left)


def queue(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def jobs(project, field="%k", states="PENDING,RUNNING"):
    """The project's jobs by their ids. The default field is the comment, which ends in the batch's number."""
    lines = queue("squeue", "--noheader", f"--states={states}", f"--format=%Z|%i|{field}").splitlines()
    rows = [line.split("|") for line in lines]
    return {job: value for folder, job, value in rows if folder == str(project.folder)}


def cases(project, count):
    """Their prompts count up in the order of work, which is that of the batches."""
    project.cases(count)
    for number, case in enumerate(project.comparison().work_order, 1):
        project.case(case.name, f"Question c{number:02}")


def asked(provider):
    return Counter(call.prompt.split()[-1] for call in provider.calls)


@pytest.fixture
def released(provider):
    """Until it is set, the provider answers only the odd cases."""
    event = threading.Event()
    provider.respond = lambda call: "ok" if int(call.prompt[-1]) % 2 or event.wait() else ""
    yield event
    event.set()


@pytest.fixture
def installed(tmp_path):
    """The variables under which bakeoff is the one from a wheel."""
    if not (uv := shutil.which("uv", path=f"{BIN}{os.pathsep}{os.environ['PATH']}")):
        pytest.skip("needs uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    return {"PYTHONPATH": str(tmp_path / "site")}


def test_an_installed_copy_gives_the_results_of_a_local_run_and_keeps_the_key(
    project, provider, installed, monkeypatch
):
    def respond(call):
        right = call.model == "a" or call.prompt[-1] == "1" or (call.is_retry and call.prompt[-1] != "4")
        return fair(call) if call.model == "umpire" else "ok" if right else "no"

    def essentials():
        rows = [{key: value for key, value in row.items() if key not in TIMES} for row in project.rows()]
        return rows, project.summary()["versus_baseline"]["b"]["decision"], provider.new_calls()

    provider.respond = respond
    monkeypatch.setenv("SECRET", KEY)
    cases(project, 4)
    lanes = {name: project.lane(name, api_key_env="SECRET") for name in "ab"}
    project.configure(lanes=lanes, judge=project.lane("umpire"), concurrency=3, batch_size=4)
    project.run()
    local = essentials()
    (project.folder / "results").rename(project.folder / "local")

    command = [sys.executable, "-m", "bakeoff", *RUN[1:], "--verbose", "--slurm-keep-successful-logs"]
    said = project._execute(command, 1, env=installed).said
    assert essentials() == local
    assert {row["judge_status"] for row in project.rows()} == {"judged"}
    assert list(jobs(project, "%T", "all").values()) == ["COMPLETED"] * 2
    assert "site/bakeoff/bundle/Snakefile" in said and "sbatch call" in said

    assert any(KEY in call.headers.get("authorization", "") for call in provider.calls[-local[2] :])
    assert len(list(project.folder.glob(".snakemake/slurm_logs/**/*.log"))) == 2
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert KEY not in said and [path for path in files if KEY.encode() in path.read_bytes()] == []
    assert "Nothing to be done" in project._execute(command, 1, env=installed).said


def test_after_one_job_is_cancelled_the_next_run_buys_only_what_is_missing(project, provider, released):
    cases(project, 4)
    project.configure(concurrency=2, batch_size=2)
    with start(project, RUN) as run:
        wait_until(lambda: len(provider.calls) == 4)
        second = next(job for job, comment in jobs(project).items() if comment.endswith("2"))
        queue("scancel", second)
        wait_until(lambda: second in jobs(project, states="CANCELLED"), every=0.5)
        released.set()
        run.communicate(timeout=240)
    assert run.returncode == 2
    project._execute(RUN, 0)
    assert asked(provider) == {"c01": 1, "c02": 1, "c03": 1, "c04": 2}  # the call that was cut off
    assert len(jobs(project, states="all")) == 3


def test_a_restart_beside_running_jobs_buys_nothing_twice_and_keeps_the_limit(project, provider, released):
    cases(project, 5)
    project.configure(concurrency=2, batch_size=2)
    with start(project, PLAIN) as first:
        wait_until(lambda: len(provider.calls) == 4)
        first.kill()
    # As if locks did not reach from one node to another: the next process to open one gets a file of its own.
    for lock in project.evidence.rglob(".lock"):
        lock.unlink()
    with start(project, PLAIN) as second:
        assert any("Waiting for 2 jobs" in line for line in second.stdout)
        assert len(jobs(project)) == 2
        released.set()
        second.communicate(timeout=240)
    assert (second.returncode, provider.most_in_flight) == (0, 2)
    assert asked(provider) == {f"c0{n}": 1 for n in range(1, 6)}
    assert [row["status"] for row in project.rows()] == ["pass"] * 5


def test_ctrl_c_cancels_the_jobs(project, provider, released):
    cases(project, 2)
    with start(project, RUN) as run:
        wait_until(lambda: len(provider.calls) == 2)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=60)[0]
    assert run.returncode == 130 and "Traceback" not in said
    wait_until(lambda: jobs(project, states="CANCELLED"), every=0.5)
    released.set()
    assert "Waiting" not in project.bakeoff("run", expect=0).said
    assert asked(provider) == {"c01": 1, "c02": 2}


def test_a_queued_job_outlives_the_run_that_submitted_it_and_its_ticket(project, provider):
    cases(project, 2)
    with start(project, [*RUN, "--set-resources", "batch:slurm_extra='--hold'"]) as run:
        wait_until(lambda: jobs(project), every=0.5)
        run.kill()
    shutil.rmtree(project.folder / ".snakemake/tickets")
    queue("scontrol", "release", *jobs(project))
    wait_until(lambda: not jobs(project), every=0.5)
    assert provider.new_calls() == 2
    project.bakeoff("run", expect=0)
    assert provider.new_calls() == 0


def test_a_lanes_limit_of_one_and_the_budget_hold_across_jobs(project, provider):
    provider.respond = lambda call: Answer("ok", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 1}, delay=1)
    cases(project, 6)
    project.configure(lanes={"a": project.lane("a", concurrency=1)}, concurrency=4, batch_size=3, budget_usd=4)
    project._execute(RUN, 1)
    assert (len(provider.calls), provider.most_in_flight) == (4, 1)
    assert list(asked(provider)) == ["c01", "c02", "c03", "c04"]  # the batches keep their order
    assert Counter(row["failure_detail"] for row in project.rows()) == {None: 4, "budget": 2}
    (_, first_end), (second_start, _) = sorted(times.split() for times in jobs(project, "%V %e", "all").values())
    assert first_end <= second_start


def test_jobs_that_share_no_pace_finish_under_one_rate_limit(project, provider):
    admits, both_ask = Bucket(5, 4), threading.Event()

    def respond(call):
        if len({case <= "c20" for case in asked(provider)}) == 2:
            both_ask.set()
        with provider.lock:
            admitted = admits(time.monotonic())
        return "ok" if admitted and both_ask.wait(120) else Raw(429, headers={"retry-after": "1"})

    provider.respond = respond
    cases(project, 40)
    project.configure(concurrency=40, batch_size=20)
    project._execute(RUN, 0)
    assert [row["first_try"] for row in project.rows()] == [True] * 40
    assert len(jobs(project, states="all")) == 2


def test_a_local_lane_loads_its_model_in_the_job_and_can_ask_for_a_gpu(project):
    pytest.importorskip("xllamacpp", reason="the `local` extra is not installed")
    from bakeoff.harnesses.local.conversion import convert
    from support.hub import tiny_repository

    files, tiny = tiny_repository(), project.folder / "tiny.gguf"
    convert("lab/tiny", list(files), lambda name: project.write(f"source/{name}", files[name]), tiny, print)
    cases(project, 1)
    lane = {"model": str(tiny), "harness": "local", "max_tokens": 4, "threads": 1, "context": 512}
    project.configure(lanes={"cpu": lane, "gpu": lane | {"gpus": 1, "temperature": 0}}, attempts=1)
    project._execute([*RUN, "--slurm-keep-successful-logs"], 2)
    [job] = jobs(project, states="all")
    assert "gpu:1" in queue("scontrol", "show", "job", job) and jobs(project, "%C", "all") == {job: "2"}
    on_cpu, on_gpu = project.rows()
    assert (on_cpu["evidence"], on_cpu["output_tokens"]) == ("live", 4)
    # The test node's GPUs are empty files.
    assert on_gpu["failure_detail"] == "cannot_start" and "finds no GPU" in str(project.record("run", "c01", "gpu"))


def test_a_dry_run_shows_the_jobs_with_the_users_own_profile_and_no_single_cell_is_bought(project, provider):
    cases(project, 3)
    project.configure(batch_size=2)
    project.write("home/snakemake/slurm/config.yaml", "set-resources: {batch: {runtime: 240}}")
    said = project._execute([*RUN, "--dry-run"], 0, env={"XDG_CONFIG_HOME": str(project.folder / "home")}).said
    assert said.count("rule batch:") == said.count("runtime=240") == 2
    last = project.comparison().work_order[-1].name
    said = project._execute([*RUN, f"results/trial/cells/{last}/a/1/run.json"], 2).said
    assert "ask for results/trial/batches/2.done" in said
    assert not provider.calls and not jobs(project, states="all")
