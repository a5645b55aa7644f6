import json
import re
import sys
import threading

import jsonschema
import pytest
import yaml

from bakeoff.config.named_lanes import CustomHost, lane_spec
from bakeoff.errors import UserError
from bakeoff.installation import SCHEMAS
from bakeoff.races.entrants import judge_settings, lanes_named
from bakeoff.races.twin import GENERIC_EXAMPLES, STEP_BY_STEP, twin_variants
from support.judging import accepts, fair, judge_calls, respond_with
from support.provider import Answer, Raw


def race(project, *words, expect=0):
    return project.bakeoff("race", "--prompt-file", "q.md", "--base-url", project.provider.url, *words, expect=expect)


def answer_file(project, lane, repeat=1):
    _, front, body = (project.results / f"answers/q/{lane}/{repeat}.md").read_text().split("---\n", 2)
    return yaml.safe_load(front), body


def report(project):
    found = json.loads((project.results / "race.json").read_text())
    jsonschema.validate(found, json.loads((SCHEMAS / "race.schema.json").read_text()))
    return found


@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("mine", {"model": "m1", "provider": "vllm"}),
        ("openrouter/openai/gpt-5.2", {"model": "openai/gpt-5.2", "provider": "openrouter"}),
        ("Ollama/llama3:8b", {"model": "llama3:8b", "provider": "ollama"}),
        ("local:openai/gpt-oss-20b", {"model": "openai/gpt-oss-20b", "harness": "local"}),
        ("codex:gpt-5.2", {"model": "gpt-5.2", "harness": "codex"}),
        ("opencode:openrouter/z-ai/glm", {"model": "z-ai/glm", "harness": "opencode", "provider": "openrouter"}),
        ("manual:gpt-5.2", {"model": "gpt-5.2", "harness": "recorded"}),
    ],
)
def test_a_model_is_a_lane_or_has_its_provider_or_harness_in_front(name, spec):
    assert lane_spec(name, {"lanes": {"mine": {"model": "m1", "provider": "vllm"}}}, CustomHost(), "--models") == spec


def test_a_server_of_ones_own_gets_the_whole_name_and_no_providers_key():
    spec = lane_spec("openai/gpt-oss", {}, CustomHost("http://127.0.0.1:1/v1"), "--models")
    assert spec == {"model": "openai/gpt-oss", "base_url": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("models", "why"),
    [
        ("min", 'did you mean "mine"'),
        ("openroutr/x", 'did you mean "openrouter"'),
        ("mine, mine", "named twice"),
        ("local:", "names no model"),
        ("command:x", "needs its words"),
        (",", "name the models"),
    ],
)
def test_a_wrong_name_is_explained(models, why):
    with pytest.raises(UserError, match=why):
        lanes_named([models], {"lanes": {"mine": {"model": "m1"}}}, CustomHost())


def test_the_configs_judge_is_used_only_when_asked_for():
    config = {"judge": {"model": "umpire"}}
    assert judge_settings(False, None, False, config, CustomHost()) == {}
    assert judge_settings(True, None, False, config, CustomHost())["judge"] == {"model": "umpire"}
    with pytest.raises(UserError, match="--judge-model"):
        judge_settings(True, None, False, {}, CustomHost())


def test_a_race_needs_no_config_and_is_tallied_judged_and_reused(bare, provider):
    answers = {
        "a": Answer("Red.", delay=0.05),
        "b": lambda call: "red" if call.number < 4 else "Deep blue",
        "c": Raw(401),
    }
    respond_with(provider, answers)
    words = ["--models", "a,b,c", "--repeats", "2", "--judge-model", "umpire"]
    race(bare, *words, expect=2)
    assert provider.most_in_flight == 1 and provider.calls[0].prompt == "Name a colour. {{ x }} {# y"
    assert [row["judge_status"] for row in bare.rows()] == ["judged", "judged", "refused"] * 2
    (tally,) = report(bare)["tallies"]
    assert tally["agreeing"] == [{"repeats": {"a": [1, 2], "b": [1]}}]
    a, b, c = tally["lanes"]
    assert (a["distinct_answers"], b["distinct_answers"], c["errors"]) == (1, 2, 2)
    assert (b["characters"]["minimum"], b["characters"]["maximum"], b["points"]["median"]) == (3, 9, 16)
    assert (a["word_overlap"], b["word_overlap"], tally["pairs"][0]["word_overlap"]) == (1, 0, 0.5)

    front, body = answer_file(bare, "a", 2)
    assert (body, front["ok"], front["evidence_kind"], front["model"], front["run"]) == ("Red.", True, "live", "a", 2)
    assert front["time"] and front["system"] and front["prompt"] and front["variant"] is None
    assert [answer_file(bare, "c")[0][key] for key in ("ok", "evidence_kind")] == [False, "failed"]

    provider.new_calls()
    said = race(bare, "--models", "b,a", *words[2:], "--mode", "parallel").said
    assert provider.new_calls() == 0 and answer_file(bare, "a", 2) == (front, body)
    assert "taken at another concurrency" in said and "results/race-q/answers/" in said
    assert "at a concurrency of 1" in (bare.results / "RACE.md").read_text()
    assert not (bare.results / "answers/q/c").exists()


def test_in_parallel_all_lanes_start_together(bare, provider):
    together = threading.Barrier(3, timeout=20)
    provider.respond = lambda call: f"{together.wait()}"
    race(bare, "--models", "a,b,c", "--repeats", "2", "--mode", "parallel")
    assert sorted(call.model for call in provider.calls[:3]) == ["a", "b", "c"]
    assert answer_file(bare, "a")[0]["concurrency"] == 3


def test_a_saved_race_is_a_project_that_buys_nothing_again(bare, provider):
    tie = '{"reason": "Alike.", "winner": "tie"}'
    respond_with(provider, {"a": "Red."}, lambda call: tie if "Answer A:" in call.prompt else fair(call))
    bare.write("prompts/system.md", "Be brief.")
    bare.write("agent.py", "open('out.txt', 'w').write('Blue'); print('Done')")
    agent = {"model": "m2", "harness": "command", "command": [sys.executable, "agent.py"]}
    lanes = {"a": bare.lane("a", system_file="prompts/system.md"), "agent": agent}
    bare.write("config/config.yaml", yaml.safe_dump({"lanes": lanes, "judge": bare.lane("umpire")}))
    race(bare, "--head-to-head", "--name", "race-q", "--save", "../kept", "--dry-run")
    assert not provider.calls
    race(bare, "--head-to-head", "--save", "../kept")
    assert len(judge_calls(provider)) == 4 and "exists already" in race(bare, "--save", "../kept", expect=2).said

    rows, _ = bare.rows(), provider.new_calls()
    bare.folder.rename(bare.folder.with_name("gone"))
    bare.folder = bare.folder.with_name("kept")
    assert bare.run() == rows and provider.new_calls() == 0


def test_a_twin_varies_the_wording_alone(bare, provider):
    bare.config["name"] = "twin-q"
    race(bare, "--twin", "--variants", "base,cot,fewshot", "--models", "a")
    base, cot, fewshot = (call.prompt for call in provider.calls)
    assert cot == f"{base}\n\n{STEP_BY_STEP}" and GENERIC_EXAMPLES in fewshot and fewshot.endswith(base)
    assert bare.summary()["comparison"] == "twin"
    assert answer_file(bare, "a+cot")[0]["variant"] == "cot"


def test_the_users_variants_and_examples_win():
    config, lanes = {"variants": {"cot": {"system": "Think."}}}, {"a": {"model": "a", "wording": "Q: {prompt}"}}
    found = twin_variants(["cot,fewshot"], "Q: 1+1\nA: 2", lanes, config)
    assert found["cot"] == {"system": "Think."}
    assert found["fewshot"]["wording"].endswith("Q: 1+1\nA: 2\n\nNow the task:\n\nQ: {prompt}")


@pytest.mark.parametrize(
    ("variants", "models", "why"),
    [("base,cot", "ab", "one model"), ("base,coy", "a", 'did you mean "cot"'), ("cot", "a", "two or more")],
)
def test_what_is_no_twin_is_refused(variants, models, why):
    with pytest.raises(UserError, match=why):
        twin_variants([variants], None, {name: {"model": name} for name in models}, {})


def test_a_race_does_not_overwrite_the_projects_results(project, provider):
    project.write("q.md", "Hello")
    assert "Give another --name" in race(project, "--name", "trial", expect=2).said
    assert not project.results.exists()


def test_a_race_with_no_judge_points_to_no_verdicts_and_explains_its_ranges(bare):
    printed = race(bare, "--models", "a,b", "--repeats", "2").stdout
    assert "RACE.md" in printed and "JUDGE.md" not in printed and "the least / the median / the most" in printed


def test_config_sets_the_keys_of_a_race_and_its_own_options_win(bare, provider):
    said = race(
        bare, "--models", "a", "--config", "repeats=3", "-C", "note=From March", "-C", "round=x", "--round", "y"
    ).said
    assert [bare.summary()[key] for key in ("repeats", "note", "round")] == [3, "From March", "y"]
    assert "profile" not in said
    assert bare.summary()["comparison"] == "variance"
    assert "sets this itself" in race(bare, "--models", "a", "--config", "cases=[x]", expect=2).said
    assert 'did you mean "repeats"' in race(bare, "--models", "a", "--config", "repeat=2", expect=2).said


def test_a_judged_race_that_is_repeated_with_no_judge_keeps_its_verdicts_and_buys_none(bare, provider):
    respond_with(provider, {"a": "Red.", "b": "Blue."})
    race(bare, "--models", "a", "--judge-model", "umpire")
    verdicts = (bare.results / "JUDGE.md").read_text()
    race(bare, "--models", "a")
    assert (bare.results / "JUDGE.md").read_text() == verdicts and "Reason for quality" in verdicts
    assert "Its verdicts stay in the evidence" in race(bare, "--models", "a,b").said
    assert "earlier verdicts are reused" in (bare.results / "JUDGE.md").read_text()
    assert [call.model for call in provider.calls] == ["a", "umpire", "b"]


def test_a_judged_race_leads_with_the_judges_order_the_answers_time_and_cost(bare, provider):
    answers = {"a": "Sydney", "b": "I don't know.", "c": "Canberra"}
    respond_with(provider, answers, accepts(lambda answer: answer == "Canberra"))
    words = ["--prompt", "Capital of Australia?", "--name", "race-q", "--models", "a,b,c", "--judge-model", "umpire"]
    said = bare.bakeoff("race", *words, "--base-url", provider.url, expect=1).stdout
    page, report = ((bare.results / name).read_text() for name in ("RACE.md", "report.html"))
    for text in said, page, re.sub("<[^>]*>", " ", report[report.index("<main") :]):
        plain = " ".join(text.replace("|", " ").split())
        assert re.search(
            r"c 1 20 of 20 yes Canberra [\d.]+ s \S+ a 2 4 of 20 no Sydney .*? b 2 4 of 20 no I don", plain
        )
    assert "100%" not in said
    assert [lane["accepted"] for lane in bare.summary()["lanes"].values()] == [0, 0, 1]


def test_a_judged_twin_says_which_variant_helped(bare, provider):
    answers = {"a": lambda call: "Canberra" if "step by step" in call.prompt else "Sydney"}
    respond_with(provider, answers, accepts(lambda answer: answer == "Canberra"))
    words = ["--prompt", "Capital of Australia?", "--name", "race-q", "--models", "a", "--judge-model", "umpire"]
    said = bare.bakeoff("race", "--twin", *words, "--base-url", provider.url, expect=1).stdout
    for text in said, (bare.results / "RACE.md").read_text(), (bare.results / "report.html").read_text():
        assert "a+cot helped: the judge gives it 20 points, against 4 for a+base." in text
        assert "a+fewshot made no difference" in text and "may be luck" in text


def test_two_rounds_of_a_race_are_compared(bare, provider):
    words = ["race", "--prompt", "Capital of Australia?", "--models", "a,b", "--base-url", provider.url]
    respond_with(provider, {"a": "Canberra", "b": "Canberra"})
    bare.bakeoff(*words, expect=0)
    respond_with(provider, {"a": "canberra.", "b": "Sydney"})
    bare.bakeoff(*words, "--round", "b", expect=0)
    a, b = bare.bakeoff("compare", "rounds", expect=0).stdout.split("\n\n")
    assert "the same in 1 of 1 case" in a and "the same in 0 of 1 case" in b
    assert "Median time" in a and "%" not in a
