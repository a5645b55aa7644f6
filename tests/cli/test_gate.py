import json
import os
import re
import subprocess

import pytest
from typer.testing import CliRunner

from bakeoff.cli.main import app
from bakeoff.errors import UserError
from bakeoff.store.files import encode
from bakeoff.words import percent
from support.project import BIN, ROOT
from support.scripted import Script, decided, scripted


@pytest.fixture
def gate(tmp_path):
    def run(lanes, *options, previous=None):
        for name, content in ("summary.json", lanes), ("previous.json", previous):
            if content:
                (tmp_path / name).write_bytes(encode(decided(scripted(content))))
        earlier = ["--previous", str(tmp_path / "previous.json")] if previous else []
        return CliRunner().invoke(app, ["gate", str(tmp_path), *options, *earlier], catch_exceptions=False)

    return run


@pytest.mark.parametrize(
    ("candidate", "options", "complaint"),
    [
        ("p" * 9 + "f", [], None),
        ("f" * 10, [], "the decision is keep_out"),
        ("f" * 10, ["--require", "any", "--min-accepted", "0"], None),
        ("p" * 10, ["--require", "specialist"], "the decision is challenger, below specialist"),
        ("p" * 9 + "f", ["--min-accepted", "0.9"], None),
        ("p" * 8 + "ff", ["--min-accepted", "0.9"], "80% accepted, below 90%"),
        ("p" * 9 + "e", [], "1 error"),
        ("p" * 9 + "e", ["--max-errors", "1"], None),
        ("f" * 10, ["--lane", "base", "--min-accepted", "1"], None),
        (Script("p" * 10, lane={"simulated": True}), ["--require", "any", "--min-accepted", "0"], "it is not ranked"),
    ],
)
def test_the_gate_fails_just_when_a_demand_is_missed(gate, candidate, options, complaint):
    done = gate({"base": "p" * 10, "new": candidate}, *options)
    assert done.exit_code == bool(complaint)
    assert (f"FAIL new: {complaint}" if complaint else "ok base: 100% accepted") in done.output


def test_a_lane_may_fall_from_its_previous_rate_by_the_margin_and_no_more(gate):
    before = {"only": "p" * 8 + "ff"}
    assert gate({"only": "p" * 7 + "fff"}, previous=before).exit_code == 0
    assert "fell from 80% to 60%" in gate({"only": "p" * 6 + "ffff"}, previous=before).output
    assert gate({"only": "p" * 7 + "fff"}, "--max-drop", "0", previous=before).exit_code == 1
    assert gate({"renamed": "p" * 10}, previous=before).exit_code == 1


@pytest.mark.parametrize(
    ("lanes", "options", "message"),
    [
        (None, [], "summary.json: No such file"),
        ({"only": "p"}, [], "nothing to hold a lane against"),
        ({"base": "p", "new": "p"}, ["--lane", "neww"], 'did you mean "new"'),
        ({"base": "p", "new": "p"}, ["--require", "best"], "not one of challenger, specialist, default, any"),
        ({"base": "p", "new": "p"}, ["--max-drop", "0"], "needs --previous"),
        ({"base": "p", "new": "p"}, ["--previous", __file__], "not a summary.json"),
    ],
)
def test_a_gate_that_could_not_fail_or_cannot_read_is_refused(gate, lanes, options, message):
    with pytest.raises(UserError, match=message):
        gate(lanes, *options)


def test_the_gate_fails_when_both_lanes_fail_every_case(gate):
    done = gate({"base": "f" * 40, "new": Script("f" * 40, usd=0.001)})
    assert done.exit_code == 1 and "no_decision" in done.output and "Suspect the prompt or the check" in done.output


def gate_on(project, *options):
    return CliRunner().invoke(app, ["gate", str(project.results), *options], catch_exceptions=False)


def test_drift_fails_a_fall_within_the_margin_and_lets_noise_through(project):
    project.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(300)))
    project.case("t", "{{ id }}", table="rows.csv")

    def answer_round(name, wrong):
        project.write(
            "answers.csv", "id,model,answer\n" + "".join(f"{n},a,{'no' if n in wrong else 'ok'}\n" for n in range(300))
        )
        project.configure(round=name, lanes={"a": {"model": "a", "harness": "recorded", "answers": "answers.csv"}})
        project.run()

    answer_round("may", range(48))
    with pytest.raises(UserError, match="no earlier round"):
        gate_on(project, "--drift")
    answer_round("june", range(20, 74))
    noise = gate_on(project, "--drift")
    assert noise.exit_code == 0 and "from 84% in round may to 82%" in noise.output
    june = project.write("june.json", (project.results / "summary.json").read_bytes())
    answer_round("july", range(28, 106))
    assert gate_on(project, "--previous", str(june)).exit_code == 0
    fall = gate_on(project, "--drift")
    assert fall.exit_code == 1 and "FAIL a: it fell from 82% in round june to 74%, on 300 cases" in fall.output


def test_guessing_again_hides_no_fall_from_the_gate(project, provider):
    project.cases(12)
    project.run()
    provider.respond = lambda call: "ok" if call.is_retry or call.prompt[-2:] > "08" else "no"
    project.configure(round="june")
    project.run()
    assert "it fell from 100% in round none to 33.3%" in gate_on(project, "--drift").output
    assert "33.3% accepted, below 90%" in gate_on(project, "--min-accepted", "0.9").output


def test_answers_that_nothing_checked_meet_no_least_share(project):
    project.case("c", checks=[], unchecked=True)
    project.run()
    assert "FAIL a: nothing has checked its results" in gate_on(project, "--min-accepted", "0.5").output


def test_the_documented_recipe_passes_and_then_fails_when_a_lane_regresses(project, provider):
    recipe = re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def run_job():
        return subprocess.run(["sh", "-c", recipe], cwd=project.folder, env=environment, capture_output=True, text=True)

    project.cases(5)
    project.configure(name="invoices", attempts=1)
    provider.respond = lambda call: "no" if call.prompt.endswith("1") else "ok"
    project.run()
    project.write("ci/accepted.json", (project.results / "summary.json").read_bytes())
    done = run_job()
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "ok a: 80% accepted"), done.stderr

    project.configure(lanes={"a": project.lane("a", system="A new prompt.")})
    provider.respond = lambda call: "no" if call.prompt[-1] in "12" else "ok"
    done = run_job()
    assert done.returncode == 1
    assert "FAIL a: acceptance fell from 80% to 60%" in done.stdout


def test_the_gate_goes_by_the_decision_that_allows_for_the_number_of_candidates(gate):
    lanes = {"base": "p" * 40, "level": Script("p" * 40, usd=0.001), "bad": "pw" * 20, "worse": "w" * 40}
    assert "FAIL level: the decision is challenger" in gate(lanes, "--require", "specialist", "--lane", "level").output


def test_a_stored_summary_of_the_release_serves_as_the_previous_one(gate):
    stored = next((ROOT / "tests/evidence/format-1-reviewed").rglob("summary.json"))
    name, lane = next(iter(json.loads(stored.read_bytes())["lanes"].items()))
    done = gate({name: "w" * 10}, "--previous", str(stored))
    assert f"FAIL {name}: acceptance fell from {percent(lane['production']['rate'])} to 0%" in done.output
