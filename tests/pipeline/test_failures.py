"""Each failure lies on its layer, and the next run redoes only what is not the model's fault."""

import json
import re
import shutil

import pytest

from bakeoff.errors import UserError
from support.provider import Answer, Raw


def outcomes(rows):
    return [(row["status"], row["failure_type"], row["failure_detail"], row["evidence"]) for row in rows]


def test_provider_errors_stand_beside_the_rate_and_only_they_are_retried(project, provider):
    provider.respond = lambda call: Raw(503) if call.prompt[-1] in "258" else "ok"
    project.cases(10)
    project.configure(lanes={"a": project.lane("a", resends=0)})
    project.bakeoff("run", expect=1)
    lane = project.summary()["lanes"]["a"]
    assert (lane["accepted"], lane["scored"], lane["errors"], provider.new_calls()) == (7, 7, 3, 10)
    provider.respond = lambda call: "ok"
    shutil.rmtree(project.folder / ".snakemake")
    project.bakeoff("run", expect=0)
    assert provider.new_calls() == 3
    assert len(project.record("run", "c02")["errors"]) == 1


def test_a_failed_first_try_is_retried_once_with_its_answer_and_without_the_expected_one(project, provider):
    provider.respond = lambda call: "Lisbon" if call.is_retry and call.prompt == "rescued" else "Porto"
    for name in ("hopeless", "rescued"):
        project.case(name, name, [{"kind": "equals", "expected": "Lisbon", "in_production": True}])
    rows = project.run()
    assert [(row["status"], row["first_try"], row["attempts"]) for row in rows] == [
        ("fail", False, 2),
        ("pass", False, 2),
    ]
    retry = next(call for call in provider.calls if call.is_retry).body["messages"]
    assert retry[1] == {"role": "assistant", "content": "Porto"}
    assert "Lisbon" not in retry[2]["content"]
    project.run()
    assert provider.new_calls() == 4


def test_one_attempt_turns_the_retry_off_and_no_feedback_tells_nothing(project, provider):
    provider.respond = lambda call: "wrong"
    project.case("one", checks=[{"kind": "regex", "pattern": "^zebra"}], feedback="none")
    project.configure(attempts=1)
    assert project.run()[0]["attempts"] == 1
    project.configure(attempts=2)
    project.run()
    assert provider.calls[1].body["messages"][2]["content"].split("\n\n") == [
        "Your answer did not pass its check.",
        "Give the whole corrected answer.",
    ]


def test_a_failed_first_try_stays_a_failure_while_an_error_holds_up_its_retry(project, provider):
    provider.respond = lambda call: Raw(503) if call.is_retry else "no"
    project.case("one", checks=[{"kind": "equals", "expected": "ok", "in_production": True}])
    project.configure(lanes={"a": project.lane("a", resends=0)})
    assert outcomes(project.run()) == [("fail", "model", "wrong", "live")]
    provider.respond = lambda call: "ok"
    assert project.run()[0]["status"] == "pass"
    assert [call.is_retry for call in provider.calls] == [False, True, True]


def test_three_setup_errors_stop_a_lane_and_no_other(project, provider):
    provider.respond = lambda call: Raw(401) if call.model == "b" else "ok"
    project.cases(5)
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    done = project.bakeoff("run", expect=2)
    assert done.stdout.count("401") == 1 and "5 setup errors (auth)" in done.stdout
    assert provider.new_calls() == 8
    assert sorted(outcomes(row for row in project.rows() if row["lane"] == "b")) == [
        *[("error", "setup", "auth", "failed")] * 3,
        *[("error", "setup", "lane_stopped", "blocked")] * 2,
    ]
    provider.respond = lambda call: "ok"
    assert {row["status"] for row in project.run()} == {"pass"}
    assert provider.new_calls() == 5


def test_a_mismatch_is_never_bought_again_and_accept_models_mends_it(project, provider):
    provider.respond = lambda call: Answer("ok", model="other")
    project.cases(5)
    rows = project.run()
    assert sorted(row["evidence"] for row in rows) == ["blocked"] * 2 + ["live"] * 3
    assert {(row["status"], row["failure_type"]) for row in rows} == {("error", "provider")}
    assert project.summary()["lanes"]["a"]["ranked"] is False
    project.run()
    assert provider.new_calls() == 3
    project.configure(lanes={"a": project.lane("a", accept_models=["other"])})
    assert {(row["status"], row["identity"]) for row in project.run()} == {("pass", "match")}
    assert provider.new_calls() == 2


@pytest.mark.parametrize("concurrency", [1, 3])
def test_the_budget_stops_new_calls_and_the_next_run_goes_on(project, provider, concurrency):
    provider.respond = lambda call: Answer("ok", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 1})
    project.cases(10)
    project.configure(budget_usd=3, concurrency=concurrency)
    project.bakeoff("run", expect=1)
    bought = provider.new_calls()
    assert 3 <= bought <= 3 + concurrency - 1
    blocked = [("error", "setup", "budget", "blocked")] * (10 - bought)
    assert [outcome for outcome in outcomes(project.rows()) if outcome[0] != "pass"] == blocked
    before = project.rows()
    project.bakeoff("report", expect=0)
    assert project.rows() == before
    project.configure(budget_usd=100)
    project.run()
    assert provider.new_calls() == 10 - bought


def test_a_checker_error_reruns_only_the_check(project, provider):
    project.write(
        "cases/one/check.py", "import os, sys\nif open(os.environ['BAKEOFF_ANSWER']).read() != 'ok': sys.exit('no')"
    )
    project.write(
        "cases/one/slow.py",
        "import os, time\nif os.path.getsize(os.environ['BAKEOFF_ANSWER']): time.sleep(60)\nexit('no')",
    )
    project.case("one", checks=[{"kind": "command", "run": ["python", "{case}/slow.py"], "timeout_s": 2}])
    assert outcomes(project.run()) == [("error", "checker", "check_error", "live")]
    project.case("one", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}])
    assert project.run()[0]["first_try"] is True
    assert provider.new_calls() == 1


def test_a_key_that_several_lanes_lack_is_asked_for_once_and_their_like_requests_are_shown_once(project):
    project.case("one")
    lanes = {name: project.lane(name, api_key_env="NO_SUCH_VARIABLE") for name in "abc"}
    lanes["c"]["temperature"] = 0.5
    project.configure(lanes=lanes)
    said = project.bakeoff("plan").said
    assert said.count("is not set") == 1 and "lanes.a, lanes.b and lanes.c" in said
    assert said.count("POST ") == 2 and 'as for a, with "model": "b"' in said and '"temperature": 0.5' in said


def test_a_broken_check_or_a_missing_key_stops_plain_snakemake_before_any_call(project, provider):
    project.case("one", checks=[{"kind": "regex", "pattern": ".*"}])
    assert "Stopped before any call" in project.snakemake(expect=2).said
    project.case("one")
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", api_key_env="NO_SUCH_VARIABLE")})
    assert "NO_SUCH_VARIABLE is not set" in project.snakemake("results/trial/cells/one/a/1/run.json", expect=2).said
    assert provider.new_calls() == 0


def test_finished_work_needs_no_key(project, provider):
    project.case("one")
    project.configure(lanes={"a": project.lane("a", api_key_env="TRIAL_KEY")})
    project.bakeoff("run", expect=0, env={"TRIAL_KEY": "a-key-for-the-test"})
    shutil.rmtree(project.results)
    project.bakeoff("run", expect=0)
    project.case("two")
    project.bakeoff("report", expect=0)
    assert outcomes(project.rows()) == [("pass", None, None, "live"), ("error", "setup", "not_run", "blocked")]
    assert provider.new_calls() == 1


def test_a_key_that_the_provider_echoes_is_in_no_file_or_message(project, provider):
    key = "sk-live/0123456789abcdefghij"
    refusal = Raw(401, json.dumps({"error": {"message": f"{'x' * 585} {key} is not valid"}}).replace("/", "\\/"))
    provider.respond = lambda call: refusal if call.prompt.endswith("1") else f"ok {call.headers['x-team']}"
    project.cases(2)
    lane = project.lane("a", api_key_env="TRIAL_KEY", headers={"X-Team": "${TEAM_SECRET}"})
    project.configure(lanes={"a": lane})
    done = project.bakeoff("run", expect=2, env={"TRIAL_KEY": key, "TEAM_SECRET": "team-0123456789"})
    assert provider.calls[0].headers["authorization"] == f"Bearer {key}"
    texts = [done.said.encode(), *(path.read_bytes() for path in project.folder.rglob("*") if path.is_file())]
    assert not [text for text in texts if b"sk-live" in text or b"team-0123456789" in text]


def test_a_damaged_evidence_file_is_named_and_costs_nothing_else(project, provider):
    project.cases(3)
    project.run()
    damaged = next(project.evidence.glob(f"cells/*/{project.record('run', 'c02')['key']}/attempt.*.json"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    done = project.bakeoff("run", expect=2)
    assert damaged.parent.name in "".join(done.said.split())
    assert [row["status"] for row in project.rows()] == ["pass", "error", "pass"]
    assert len(damaged.read_bytes()) == 100
    damaged.unlink()
    assert {row["status"] for row in project.run()} == {"pass"}
    assert provider.new_calls() == 4


def test_evidence_of_a_newer_format_is_refused_untouched(project, provider):
    project.cases(2)
    project.run()
    path = next(project.evidence.glob("cells/*/*/attempt.*.json"))
    path.write_text(json.dumps({"schema_version": 2, "something": "else"}))
    project.case("new")
    before = {file: file.read_bytes() for file in project.evidence.rglob("*") if file.is_file()}
    assert "newer than this bakeoff reads" in project.bakeoff("run", expect=2).said
    assert before == {file: file.read_bytes() for file in project.evidence.rglob("*") if file.is_file()}
    assert provider.new_calls() == 2


def test_a_write_that_fails_is_named_and_stops_the_spending(project, provider):
    import resource

    provider.respond = lambda call: "ok" + " " * (200_000 if call.number == 2 else 0)
    project.cases(5)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = project.bakeoff("run", "--config", "batch_above=0", expect=2, preexec_fn=small_disk)
    assert re.search(r"attempt\.\d+\.json: cannot write it", done.said)
    assert provider.new_calls() == 2
    assert {row["status"] for row in project.run()} == {"pass"}
    assert provider.new_calls() == 4


def test_a_lane_that_cannot_take_an_input_says_so_before_spending(project, provider):
    project.case("one")
    project.write("cases/one/inputs/scan.png", b"\x89PNG")
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", attachments=False)})
    with pytest.raises(UserError, match=r"cannot take the attachment scan\.png"):
        project.run()
    assert provider.new_calls() == 0


def test_cases_that_the_provider_rejects_do_not_keep_the_others_from_running(project, provider):
    project.cases(5)
    project.configure(repeats=3)
    first = [case.prompt for case in project.comparison().work_order[:3]]
    provider.respond = lambda call: Raw(400) if call.prompt in first else "ok"
    assert sum(row["evidence"] == "failed" for row in project.run()) == 7
    assert sorted(row["status"] for row in project.run()) == ["error"] * 9 + ["pass"] * 6


def test_a_header_that_is_no_secret_spoils_no_answer(project, provider, monkeypatch):
    monkeypatch.setenv("APP", "invoices")
    provider.respond = lambda call: call.headers["x-title"]
    project.case("one", checks=[{"kind": "equals", "expected": "invoices"}])
    project.configure(lanes={"a": project.lane("a", headers={"X-Title": "${APP}"})})
    assert project.run()[0]["first_try"]


def test_a_check_whose_script_cannot_run_stops_the_run_even_without_fixtures(project, provider):
    project.write("cases/one/check.py", "import pandsa\nexit(pandsa.verdict())")
    project.case("one", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}])
    with pytest.raises(UserError, match="could not start: it needs the module pandsa"):
        project.run()
    assert provider.new_calls() == 0


def test_run_names_a_config_file_that_cannot_be_read_and_takes_a_target_after_its_options(project):
    assert "nope.yaml: cannot read it" in project.bakeoff("run", "--configfile", "nope.yaml", expect=2).said
    project.cases(2)
    project.bakeoff("run", "--config", "repeats=2", "--", "results/trial/cells/c01/a/2/run.json", expect=0)
    assert project.provider.new_calls() == 1


def test_a_second_config_or_configfile_adds_to_the_first(project):
    project.cases(1)
    project.write("name.yaml", "name: other")
    project.write("job.yaml", "job: sorting")
    files = ("--configfile", "name.yaml", "--configfile=job.yaml")
    project.bakeoff("run", "--config", "repeats=2", "round=may", *files, "-C", "round=june", expect=0)
    summary = json.loads((project.folder / "results/other/summary.json").read_bytes())
    assert (project.provider.new_calls(), summary["round"], summary["job"]) == (2, "june", "sorting")
