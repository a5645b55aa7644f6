import json

import pytest
import yaml

from bakeoff.errors import UserError
from bakeoff.installation import BUNDLE
from bakeoff.races.bundles import read_bundle
from bakeoff.scoring.races import places
from support.judging import accepts, fair, respond_with, shown
from support.provider import Answer, Raw

CHECKS = [{"name": "red", "regex": "red"}, {"name": "blue", "regex": "blue"}]


def medals(project):
    return json.loads((project.results / "race.json").read_text())["medals"]


def won(project, discipline=0):
    return {placing["lane"]: placing["medal"] for placing in medals(project)["disciplines"][discipline]["placings"]}


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ([(1, 0), (1, 0), (0, 9)], [1, 1, 3]),
        ([(1, 2, -9), (1, 1, -1), (1, 1, -2)], [1, 2, 3]),
        ([(1, None, -1), (1, 4, -2), (0, 4, 0)], [1, 2, 3]),
        ([(0.1 + 0.2,), (0.3,)], [1, 1]),
    ],
)
def test_ties_are_shared_and_an_unknown_figure_breaks_none(figures, expected):
    found = places(dict(enumerate(figures)))
    assert [found[n] for n in range(len(figures))] == expected


def test_medals_go_by_checks_then_points_then_latency(project, provider):
    entrants = {
        "half": ("red, finely", 0.1),
        "slow": ("red blue", 9),
        "quick": ("red blue", 2),
        "fine": ("red blue, finely", 20),
        "twin": ("red blue", 2),
    }
    rows = [{"id": "c1", "model": name, "answer": text, "duration_s": s} for name, (text, s) in entrants.items()]
    project.write("answers.jsonl", "\n".join(map(json.dumps, rows)))
    project.case("c1", checks=[{"kind": "regex", "pattern": check["regex"]} for check in CHECKS])
    lanes = {name: {"model": name, "harness": "recorded", "answers": "answers.jsonl"} for name in entrants}
    project.configure(mode="olympiad", lanes=lanes | {"down": project.lane("down")}, judge=project.lane("umpire"))
    respond_with(provider, {"down": Raw(401)}, lambda call: fair(call, 5 if "finely" in shown(call.prompt) else 3))
    project.run()
    placings = medals(project)["disciplines"][0]["placings"]
    assert [(p["lane"], p["place"], p["medal"], p["check_pass_rate"]) for p in placings] == [
        ("fine", 1, "gold", 1),
        ("quick", 2, "silver", 1),
        ("twin", 2, "silver", 1),
        ("slow", 4, None, 1),
        ("half", 5, None, 0.5),
        ("down", None, None, None),
    ]
    assert [count["lane"] for count in medals(project)["counts"]] == [*entrants, "down"]


def test_a_simulated_lane_wins_no_medal(project):
    project.case("c1")
    project.configure(mode="olympiad", lanes={"a": project.lane("a", simulated=True), "b": project.lane("b")})
    project.run()
    assert won(project) == {"a": None, "b": "gold"}


def test_a_bundle_may_mix_plain_tasks_and_case_folders(bare, provider):
    bare.config["name"] = "olympiad-cases"
    bare.case("folder")
    bare.write("cases/README.md", "No task.")
    bare.write("cases/plain.md", "Name two colours.")
    bare.write("cases/plain.checks.json", json.dumps(CHECKS))
    respond_with(provider, {"a": "ok", "b": "red"})
    said = bare.bakeoff("olympiade", "--bundle", "cases", "--models", "a,b", "--base-url", provider.url, expect=1).said
    assert [won(bare, 0), won(bare, 1)] == [{"a": "gold", "b": None}, {"b": "gold", "a": None}]
    assert len(provider.calls) == 4 and "draws no overall conclusion" in said


@pytest.mark.parametrize("language", ["en", "de"])
def test_the_shipped_olympiad_gives_gold_to_its_good_fixtures(bare, provider, language):
    bare.config["name"] = f"olympiad-{language}"
    folders = {path.read_text(): path.parent for path in BUNDLE.glob(f"cases/olympiad/{language}/*/prompt.md")}

    def fixture(call):
        return (folders[call.prompt] / "fixtures" / call.model / "answer.txt").read_text()

    respond_with(provider, {"good": fixture, "bad": fixture}, lambda call: fair(call, 1))
    words = ["--models", "bad,good", "--judge-model", "umpire", "--base-url", provider.url]
    bare.bakeoff("olympiad", "--language", language, *words, expect=1)
    assert [(count["gold"], count["silver"]) for count in medals(bare)["counts"]] == [(0, 8), (8, 0)]
    assert {row["judge_status"] for row in bare.rows()} == {"judged"}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + json.dumps(CHECKS, indent=2).replace("\n", "\r\n"),
        json.dumps({"checks": CHECKS}).replace("regex", "Regex"),
    ],
)
def test_checks_are_read_as_people_save_them(bare, text):
    bare.write("b/Task.MD", "Two colours?")
    bare.write("b/task.checks.json", text)
    checks = yaml.safe_load(read_bundle(bare.folder / "b", bare.folder).tasks["Task"]["case.yaml"])["checks"]
    assert [(check["name"], check["pattern"]) for check in checks] == [("red", "red"), ("blue", "blue")]


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("t.checks.json", r'[{"regex": "\d"}]', "each backslash twice"),
        ("t.checks.json", r'[{"regex": "\bred"}]', "backspace"),
        ("t.checks.json", '[{"regex": "("}]', "check 1: .* not a valid regular expression"),
        ("t.checks.json", '[{"name": "x"}]', '"regex" is missing'),
        ("t.checks.json", '[{"regexp": "x"}]', 'did you mean "regex"'),
        ("t.checks.json", "7", "must be a list"),
        ("other.checks.json", "[]", "no other.md beside it"),
        ("t.md", " ", "it is empty"),
    ],
)
def test_a_faulty_bundle_is_explained_by_its_own_file(bare, name, text, why):
    bare.write("b/t.md", "Two colours?")
    bare.write(f"b/{name}", text)
    with pytest.raises(UserError, match=f"b/{name}: .*{why}"):
        read_bundle(bare.folder / "b", bare.folder)


def test_a_lane_that_never_knows_wins_no_medal_in_the_shipped_olympiad(bare, provider):
    bare.config["name"] = "olympiad-en"
    respond_with(provider, {"short": "I don't know.", "wordy": "I don't know. " * 30})
    bare.bakeoff("olympiad", "--language", "en", "--models", "short,wordy", "--base-url", provider.url, expect=1)
    assert {(one["place"], one["note"]) for each in medals(bare)["disciplines"] for one in each["placings"]} == {
        (None, "nothing passed")
    }


def test_with_no_check_a_medal_takes_the_judges_acceptance_of_a_whole_answer(project, provider):
    project.case("c1", checks=[], unchecked=True)
    project.configure(mode="olympiad", attempts=1, lanes={name: project.lane(name) for name in ("good", "bad", "cut")})
    answers = {"good": "Canberra", "bad": "I don't know.", "cut": Answer("Canberra, since", finish="length")}
    respond_with(provider, answers, accepts(lambda answer: "Canberra" in answer))
    project.run()
    assert won(project) == {"good": None, "bad": None, "cut": None}
    project.configure(judge=project.lane("umpire"))
    project.run()
    assert won(project) == {"good": "gold", "bad": None, "cut": None}


def test_two_lanes_that_one_model_served_are_unranked_in_the_medals_as_in_the_summary(project, provider):
    project.case("c1")
    lanes = {name: project.lane(name, accept_models=["one"]) for name in "ab"}
    project.configure(mode="olympiad", lanes=lanes | {"c": project.lane("c")})
    provider.respond = lambda call: Answer("ok", model="c" if call.model == "c" else "one")
    project.run()
    assert won(project) == {"a": None, "b": None, "c": "gold"}
    assert [lane["ranked"] for lane in project.summary()["lanes"].values()] == [False, False, True]
