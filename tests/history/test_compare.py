import json

import pytest

from bakeoff.errors import UserError
from bakeoff.history.past import read_past
from bakeoff.history.sides import compare_sides
from bakeoff.pipeline.in_process import rebuild_outputs
from bakeoff.scoring.statistics import tango
from bakeoff.store.attempts import this_system
from support.project import Project
from support.provider import Answer


@pytest.fixture
def run(monkeypatch):
    def on(project, system="desk", cluster=None, **config):
        monkeypatch.setenv("BAKEOFF_SYSTEM", system)
        monkeypatch.setenv("SLURM_CLUSTER_NAME", cluster or "")
        this_system.cache_clear()
        project.configure(**{"attempts": 1} | config)
        project.run()

    yield on
    this_system.cache_clear()


@pytest.fixture
def other(tmp_path, provider):
    return Project(tmp_path / "other", provider)


def compared(across, *projects, names=(), **filters):
    cells = [cell for cell in read_past([project.folder for project in projects]).cells if not cell.outcome.left_out]
    (found,), _ = compare_sides(cells, across, names, **filters)
    return found


def axes(found):
    return [confounder.axis for confounder in found.confounded]


def test_a_drop_between_rounds_is_paired_by_case_and_put_down_to_time(project, provider, run):
    project.cases(10)
    provider.respond = lambda call: "no" if "c10" in call.prompt else "ok"
    run(project)
    provider.respond = lambda call: "ok" if call.prompt[-2:] in ("01", "10") else "no"
    run(project, round="june", lanes={"renamed": project.lane("a"), "new": project.lane("b")})
    done = project.bakeoff("compare", "rounds", "none", "june", "--json", expect=0)
    (found,) = json.loads(done.stdout)
    assert (found["lane"], found["cases"], found["attributed_to"]) == ("renamed", 10, "time")
    change = found["first_try"]
    assert (change["first_rate"], change["second_rate"], change["direction"]) == (0.9, 0.2, "worse")
    assert change["interval"] == pytest.approx(tango(1, 8, 10))
    assert "Not compared: new (b) has nothing that counts in round none." in done.stderr
    said = project.bakeoff("compare", "rounds", "--lane", "A", expect=0).stdout
    assert "Accepted 90% 20% -70" in " ".join(said.split()) and "can be put down to time" in said
    assert compared("time", project, names=["june", "none"]).production.direction == "better"


def test_a_small_difference_is_within_chance(project, provider, run):
    project.cases(3)
    run(project, round="may")
    provider.respond = lambda call: "no" if "c01" in call.prompt else "ok"
    run(project, round="june")
    assert compared("time", project).first_try.direction == "unclear"


def test_a_new_round_on_a_new_machine_is_confounded_both_ways(project, run):
    project.cases(2)
    run(project, "desk", round="may")
    run(project, "server", round="june")
    by_round, by_system = compared("time", project), compared("system", project)
    assert (by_round.attributed_to, axes(by_round)) == (None, ["system"])
    assert (by_system.attributed_to, axes(by_system)) == (None, ["time"])
    assert "desk against server" in by_round.explanation


@pytest.mark.parametrize(
    ("change", "axis"),
    [({"model": "b"}, "model"), ({"effort": "high"}, "variant"), ({"headers": {"x": "y"}}, "system")],
)
def test_an_edited_lane_is_confounded(project, run, change, axis):
    project.cases(2)
    run(project, round="may")
    run(project, round="june", lanes={"a": project.lane("a") | change})
    assert axes(compared("time", project)) == [axis]


def test_another_snapshot_behind_one_name_is_a_change_of_model(project, provider, run):
    project.cases(2)
    for name, snapshot in ("may", "a-2026-01-01"), ("june", "a-2026-06-01"):
        provider.respond = lambda call, snapshot=snapshot: Answer("ok", snapshot)
        run(project, round=name)
    assert "model (served by a-2026-01-01 against a-2026-06-01)" in compared("time", project).explanation


def test_edited_cases_are_left_out_and_confound_only_when_none_is_left(project, run):
    project.cases(2)
    run(project, round="may")
    project.case("c01", "Reworded")
    run(project, round="june")
    found = compared("time", project)
    assert (found.cases, found.attributed_to) == (1, "time")
    assert "Left out 1 case" in found.warnings[0]
    project.case("c02", "Reworded too")
    run(project, round="july")
    assert axes(compared("time", project, names=["may", "july"])) == ["prompt"]


def test_edited_checks_confound_until_the_old_round_is_checked_again(project, run):
    project.cases(2)
    run(project, round="may")
    project.cases(2, checks=[{"kind": "contains", "expected": "ok"}])
    run(project, round="june")
    assert axes(compared("time", project)) == ["checks"]
    project.configure(round="may")
    rebuild_outputs(project.comparison())
    assert compared("time", project).attributed_to == "time"


def test_two_systems_are_compared_on_the_round_that_both_ran(project, other, provider, run):
    for one in project, other:
        one.cases(6)
    run(project, "desk", round="may")
    run(project, "desk", round="june")
    provider.respond = lambda call: "no"
    run(other, "server", round="june")
    done = project.bakeoff("compare", "systems", "--project", ".", "--project", other.folder, "--json", expect=0)
    (found,) = json.loads(done.stdout)
    assert (found["first"], found["second"], found["attributed_to"]) == ("desk", "server", "system")
    assert found["production"]["difference"] == -1
    assert compared("time", project, other).production.difference == 0


def test_systems_weeks_apart_are_confounded_with_time(project, other, run):
    for one, system in (project, "desk"), (other, "server"):
        one.cases(1)
        run(one, system)
    (path,) = project.evidence.glob("cells/*/*/attempt.*.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"started_at": "2020-03-04T05:06:07.000+00:00"}))
    run(project)
    assert "time (2020-03-04 against" in compared("system", project, other).explanation


def test_the_nodes_of_a_cluster_are_one_system_with_a_warning(project, other, run):
    project.cases(2)
    run(project, "desk")
    for count in 1, 2:
        other.cases(count)
        run(other, f"node{count}", "hpc")
    found = compared("system", project, other)
    assert (found.second, found.cases, found.attributed_to) == ("hpc", 2, "system")
    assert found.warnings == ("The nodes node1 and node2 of the cluster hpc count as one system.",)


def test_what_cannot_be_compared_gets_a_message(project, run):
    project.cases(1)
    run(project, round="may")
    with pytest.raises(UserError, match="only the system desk"):
        compared("system", project)
    run(project, round="june", lanes={"b": project.lane("b")})
    for options, message in (
        ({"names": ["may", "juni"]}, 'did you mean "june"'),
        ({"names": ["may"]}, "Name two different rounds"),
        ({"task_type": "generel"}, 'did you mean "general"'),
        ({}, "no lane and case in common"),
    ):
        with pytest.raises(UserError, match=message):
            compared("time", project, **options)
