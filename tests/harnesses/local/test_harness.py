import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest
import yaml

from bakeoff.config.digests import file_digest
from bakeoff.config.loading import parse_comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.local import requirements
from bakeoff.harnesses.local.harness import MAX_TOKENS, LocalHarness
from bakeoff.installation import BUNDLE
from support.earlier import rewrite_attempts


def servers_of(pid):
    children = [child for child in psutil.Process(pid).children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "bakeoff.harnesses.local.child" in child.cmdline()]


def test_the_reply_says_which_weights_answered_and_names_no_port(bench, tiny):
    reply = bench(tiny, context=512).started().ask()
    [request] = reply.requests
    assert (request.reported_model, request.host, request.usage.output_tokens) == ("tiny.gguf", "local", 8)
    assert {
        "weights_sha256": file_digest(tiny),
        "quantization": "Q8_0",
        "context": "512",
    }.items() <= reply.facts.items()
    assert reply.harness_version.startswith("xllamacpp 20")


def test_a_rambling_model_is_cut_off_by_default(bench, tiny):
    reply = bench(tiny, max_tokens=None).started().ask()
    assert (reply.failure.layer, reply.failure.detail) == ("model", "cut_off")
    assert reply.requests[0].usage.output_tokens == MAX_TOKENS


def test_repeats_differ_and_each_can_be_reproduced(bench, tiny):
    lane = bench(tiny, temperature=1).started()
    answers = [lane.ask(repeat).answer for repeat in (1, 2, 3, 1)]
    assert len(set(answers)) == 3
    assert answers[3] == answers[0]


def test_a_seed_of_the_users_own_is_kept(bench, tiny):
    lane = bench(tiny, temperature=1, extra_body={"seed": 7}).started()
    first, second = lane.ask(1), lane.ask(2)
    assert (first.answer, first.facts["seed"]) == (second.answer, "7")


def test_a_prompt_past_the_context_is_the_models_failure(bench, tiny):
    failure = bench(tiny, prompt="word " * 200, context=256).started().ask().failure
    assert (failure.layer, failure.detail) == ("model", "context_overflow")


def test_the_server_wants_a_key_that_is_on_no_command_line_and_in_no_log(bench, tiny):
    lane = bench(tiny).started()
    assert lane.ask().answer
    [server], log, key = servers_of(os.getpid()), Path(lane.log.path).read_text(), lane.worker._key
    assert key not in f"{server.cmdline()} {server.environ()} {log} {lane.worker.describe(lane.comparison.cases[0])}"
    url = re.search(r"http://127\.0\.0\.1:\d+\S+", log)[0]
    assert httpx2.post(url, json={"messages": []}, trust_env=False).status_code == 401
    lane.worker.stop()
    assert not server.is_running()


def test_the_server_ends_when_bakeoff_is_killed(bench, tiny):
    lane = bench(tiny)
    program = """
import json, pathlib, sys
from bakeoff.config.loading import parse_comparison
from bakeoff.harnesses.local.harness import LocalHarness
comparison = parse_comparison(json.loads(sys.argv[1]), pathlib.Path.cwd(), "config.yaml")
worker = LocalHarness(comparison.lanes[0], comparison)
worker.start()
print("started", flush=True)
input()
"""
    command = [sys.executable, "-c", program, json.dumps(lane.config)]
    with subprocess.Popen(command, cwd=lane.comparison.project, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"started\n"
        [server] = servers_of(run.pid)
        run.kill()
    for _ in range(100):  # in a container with no init, an orphan stays a zombie
        if psutil.wait_procs([server], timeout=0.1)[0] or server.status() == psutil.STATUS_ZOMBIE:
            return
    server.kill()
    pytest.fail("the server outlived bakeoff")


def test_a_model_is_unloaded_before_the_next_is_loaded_and_not_between_its_own_cells(project, tiny, monkeypatch):
    loads, start = [], LocalHarness.start

    def watched(harness):
        start(harness)
        loads.append((harness.lane.name, len(servers_of(os.getpid()))))

    monkeypatch.setattr(LocalHarness, "start", watched)
    project.cases(2)
    lane = {"harness": "local", "model": str(tiny), "threads": 1}
    project.configure(lanes={"one": lane | {"max_tokens": 4}, "two": lane | {"max_tokens": 5}})
    assert [row["status"] for row in project.run()] == ["fail"] * 4
    assert loads == [("one", 1), ("two", 1)]


def test_a_dead_server_is_not_held_against_the_model(bench, tiny):
    lane = bench(tiny).started()
    servers_of(os.getpid())[0].kill()
    failure = lane.ask().failure
    assert (failure.layer, failure.detail) == ("harness", "crash")
    assert "memory" in failure.message


def test_weights_that_changed_after_the_config_was_read_are_not_served(bench, tiny):
    lane = bench(tiny)
    tiny.write_bytes(tiny.read_bytes() + b"\0")
    with pytest.raises(UserError, match="has changed since the config was read"):
        lane.started()


def test_a_file_that_llama_cpp_cannot_load_is_a_setup_error_with_its_reason(bench, tiny):
    tiny.write_bytes(tiny.read_bytes()[:-5000])
    with pytest.raises(UserError, match=r"(?s)cannot load .*tiny.gguf.*corrupted or incomplete"):
        bench(tiny).started()
    assert servers_of(os.getpid()) == []


def test_asking_for_a_gpu_never_falls_back_to_the_cpu_in_silence(bench, tiny):
    try:
        assert bench(tiny, gpus=1).started().ask().facts["device"] == "gpu"
    except UserError as error:
        assert "finds no GPU" in str(error)


def test_problems_name_the_missing_file_part_or_name(bench, tiny, tmp_path):
    assert bench(tiny).problems() == ""
    assert "gone.gguf: cannot read it" in bench(tmp_path / "gone.gguf").problems()
    assert "m-00002-of-00002.gguf: cannot read it" in bench(tiny.rename(tmp_path / "m-00001-of-00002.gguf")).problems()
    tiny.write_text("version https://git-lfs")
    assert "is not a GGUF file" in bench(tiny).problems()
    assert "neither a hub repository (owner/name) nor a path" in bench("llama3:8b").problems()


def test_problems_say_what_to_install(bench, tiny, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    monkeypatch.setitem(requirements.SYSTEM_LIBRARIES, "libabsent.so.1", ("libabsent1", "libabsent"))
    monkeypatch.setattr(sys, "platform", "linux")
    lane = bench(tiny)
    assert "need xllamacpp. Install bakeoff with its `local` extra" in lane.problems()
    with pytest.raises(UserError, match="apt install libabsent1"):
        lane.started()


def test_answers_made_at_once_each_get_the_whole_context(bench, tiny):
    lane = bench(tiny, prompt="word " * 80, context=512, concurrency=2).started()
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(lane.ask, (1, 2, 3)))
    assert {(reply.facts["context"], reply.requests[0].usage.output_tokens) for reply in replies} == {("512", 8)}


def test_a_response_format_shapes_the_answer(bench, tiny):
    form = {"type": "json_schema", "json_schema": {"name": "pick", "schema": {"enum": ["yes", "no"]}}}
    assert json.loads(bench(tiny, response_format=form, max_tokens=60).started().ask().answer) in ("yes", "no")


def test_the_lanes_in_the_manual_load(tmp_path):
    example = re.search(r"```yaml\n(.*?)```", (BUNDLE / "docs/local-models.md").read_text(), re.DOTALL)[1]
    config = {"name": "x", "cases": [str(BUNDLE / "cases/demo")], **yaml.safe_load(example)}
    lanes = parse_comparison(config, tmp_path, "config.yaml").lanes
    assert [lane.weights for lane in lanes] == [None, None, tmp_path / "models/tuned.gguf"]


@pytest.mark.parametrize(
    ("settings", "lane", "tokens"),
    [
        ({"max_tokens": MAX_TOKENS + 6}, {}, MAX_TOKENS + 6),
        ({"max_completion_tokens": 5}, {}, 5),
        ({"max_tokens": 5}, {"max_tokens": 3}, 3),
        ({"max_tokens": 5}, {"extra_body": {"max_completion_tokens": 4}}, 4),
    ],
)
def test_a_cases_limit_and_seed_come_before_the_defaults(project, tiny, settings, lane, tokens):
    project.case("one", settings=settings | {"seed": 7})
    project.configure(attempts=1, lanes={"a": {"harness": "local", "model": str(tiny), "threads": 1} | lane})
    project.run()
    [path] = project.evidence.rglob("attempt*.json")
    reply = json.loads(path.read_bytes())["reply"]
    assert reply["requests"][0]["usage"]["output_tokens"] == tokens
    assert (reply["facts"]["max_tokens"], reply["facts"]["seed"]) == (str(tokens), "7")


@pytest.mark.parametrize("turns", [{}, {"turns": ["And then?"]}])
def test_only_an_answer_that_the_default_cut_short_of_its_cases_limit_is_made_again(project, tiny, turns):
    def as_cut_at_the_default(attempt):
        attempt["blame_rules"] = 1
        attempt["reply"]["requests"][-1]["usage"]["output_tokens"] = MAX_TOKENS

    for name, settings in {"more": {"max_tokens": MAX_TOKENS + 1}, "none": {}}.items():
        project.case(name, settings=settings, **turns)
    project.configure(attempts=1, lanes={"a": {"harness": "local", "model": str(tiny), "threads": 1}})
    project.run()
    rewrite_attempts(project, as_cut_at_the_default)
    for _ in range(2):
        assert [row["output_tokens"] > MAX_TOKENS for row in project.run()] == [True, False]
        stored = sorted(json.loads(path.read_bytes())["case"] for path in project.evidence.rglob("attempt*.json"))
        assert stored == ["more", "more", "none"]
