"""The example package, installed as a user would install it, adds a check and a harness."""

import json
import subprocess

import pytest

from support.project import BIN, ROOT

RULES = {"model": "rules", "harness": "keywords", "rules": {"c01": "ok"}, "otherwise": "I cannot tell"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    package = ROOT / "docs/examples/plugin"
    subprocess.run([BIN / "uv", "pip", "install", "--python", BIN / "python", "--target", folder, package], check=True)
    return {"PYTHONPATH": str(folder)}


def planned(project, env):
    return json.loads(project.bakeoff("plan", "--json", expect=0, env=env).stdout)["reused"]


def test_a_package_adds_a_check_and_a_harness_whose_options_enter_the_key(project, installed):
    project.cases(2, checks=[{"kind": "short", "most_words": 1}])
    project.configure(lanes={"a": project.lane("a"), "rules": RULES}, attempts=1)
    project.bakeoff("run", expect=1, env=installed)
    assert [(row["lane"], row["status"]) for row in project.rows() if row["case"] == "c02"] == [
        ("a", "pass"),
        ("rules", "fail"),
    ]
    assert project.summary()["lanes"]["rules"]["unchecked"] == 1, "a short answer need not be a right one"

    project.configure(lanes={"a": project.lane("a"), "rules": RULES | {"owner": "support"}})
    assert planned(project, installed) == 4
    project.configure(lanes={"a": project.lane("a"), "rules": RULES | {"otherwise": "no"}})
    assert planned(project, installed) == 2

    project.configure(lanes={"a": project.lane("a"), "rules": RULES})
    project.cases(2, checks=[{"kind": "short", "most_words": 3}])
    project.bakeoff("run", expect=0, env=installed)
    assert len(project.provider.calls) == 2


@pytest.mark.parametrize(
    ("check", "lane", "said"),
    [
        ({"most_words": 0}, {}, "most_words"),
        ({"most_words": 1, "most_word": 1}, {}, "most_word"),
        ({"most_words": 1}, {"otherwise": ["a"]}, "otherwise"),
        ({"most_words": 1}, {"rules": {}}, "no `rules`"),
    ],
)
def test_its_options_are_validated_and_its_lint_is_heard(project, installed, check, lane, said):
    project.case("c", checks=[{"kind": "short", **check}])
    project.configure(lanes={"rules": RULES | lane})
    assert said in project.bakeoff("lint", expect=2, env=installed).said


def test_without_the_package_its_names_are_refused(project):
    project.case("c")
    project.configure(lanes={"rules": RULES})
    assert "keywords" in project.bakeoff("lint", expect=2).said
