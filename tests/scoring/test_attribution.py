import pytest

from support.scripted import Script, decided, scripted

SAME = {"model": "base-model"}
LOCAL = {"harness": "local", "provider": None}


def summary_of(base, new, **others):
    return decided(scripted({"base": Script("pp", **base), "new": Script("pp", **new), **others}))


def kinds(summary):
    return [warning.kind for warning in summary.warnings]


@pytest.mark.parametrize(
    ("lane", "comparison", "varies", "axes"),
    [
        ({}, "model-only", {"model"}, ("model",)),
        ({"simulated": True, "timeout_s": 5}, "model-only", {"model"}, ("model",)),
        ({"harness": "opencode"}, "operational-lane", {"model", "harness"}, ("system", "model")),
        (SAME | {"provider": "openai"}, "operational-lane", {"provider"}, ("system",)),
        (SAME | {"conditions": {"region": "eu"}}, "operational-lane", {"conditions"}, ("system",)),
        (SAME | {"system": "Be brief.", "effort": "low"}, "twin", {"system", "effort"}, ("variant",)),
        (SAME, "variance", set(), ("run",)),
        ({"effort": "low"}, "confounded", {"model", "effort"}, ("model", "variant")),
        (SAME | {"host": "x", "wording": "{prompt}!"}, "confounded", {"host", "wording"}, ("system", "variant")),
    ],
)
def test_a_comparison_is_named_by_what_varies(lane, comparison, varies, axes):
    summary = summary_of({}, {"lane": lane})
    assert (summary.comparison, set(summary.varies), summary.versus_baseline["new"].axes) == (comparison, varies, axes)
    assert (summary.versus_baseline["new"].decision == "no_decision" and "simulated" not in lane) == (
        comparison == "confounded"
    )


def test_one_lane_with_repeats_measures_variance():
    summary = decided(scripted({"only": "pfp"}, repeats=3))
    assert (summary.comparison, summary.varies, summary.versus_baseline) == ("variance", (), {})


def test_a_confounded_comparison_says_by_what():
    assert "the model and the request (temperature)" in summary_of({}, {"lane": {"temperature": 0}}).explanation


def test_one_confounded_candidate_does_not_spoil_another():
    summary = summary_of({}, {}, warm=Script("pp", lane={"temperature": 1}))
    assert summary.comparison == "confounded"
    assert [(v.comparison, v.decision) for v in summary.versus_baseline.values()] == [
        ("model-only", "challenger"),
        ("confounded", "no_decision"),
    ]


def test_two_versions_of_one_cli_are_two_routes():
    old, new = ({"lane": {"harness": "codex"}, "reply": {"harness_version": version}} for version in ("1.0", "2.0"))
    assert summary_of(old, new).varies == ("model", "harness_version")


@pytest.mark.parametrize(
    ("base", "new"),
    [
        ({}, {"request": {"reported_model": "base-model"}}),
        ({}, {"request": {"reported_model": "base-model"}, "lane": {"accept_models": ("base-model",)}}),
        ({"reply": {"facts": {"weights_sha256": "aa"}}}, {"reply": {"facts": {"weights_sha256": "aa"}}}),
    ],
)
def test_two_lanes_served_by_one_model_are_no_comparison_at_all(base, new):
    summary = summary_of(base, new)
    assert (summary.comparison, summary.versus_baseline["new"].decision) == ("confounded", "no_decision")
    assert summary.explanation.startswith("This is no comparison at all")
    assert not any(lane.ranked for lane in summary.lanes.values())


def test_one_model_under_its_names_on_two_routes_is_a_comparison_of_routes():
    gateway = {"lane": {"model": "openai/gpt-x"}, "request": {"reported_model": "gpt-x"}}
    summary = summary_of(gateway, {"lane": {"model": "gpt-x", "provider": "openai"}})
    assert (summary.comparison, summary.warnings) == ("operational-lane", ())


def test_an_old_baseline_still_counts_and_both_dates_are_given():
    summary = summary_of({"day": "2026-07-01"}, {"day": "2026-08-15"})
    (warning,) = summary.warnings
    assert "2026-07-01" in warning.message and "2026-08-15" in warning.message
    assert (summary.comparison, summary.versus_baseline["new"].axes) == ("model-only", ("time", "model"))
    assert summary_of({"day": "2026-07-01"}, {"day": "2026-07-10"}).warnings == ()


def test_the_nodes_of_one_cluster_still_count():
    summary = summary_of(*({"lane": LOCAL, "machine": node, "cluster": "hpc"} for node in ("n1", "n2")))
    assert (summary.comparison, kinds(summary)) == ("model-only", ["several_machines"])


def test_models_run_on_two_machines_are_confounded_with_them():
    summary = summary_of({"lane": LOCAL}, {"lane": LOCAL, "machine": "laptop"})
    assert (summary.comparison, summary.varies) == ("confounded", ("model", "machine"))


def test_a_machine_that_only_sends_requests_confounds_the_times_alone():
    summary = summary_of({}, {"machine": "laptop"})
    assert (summary.comparison, kinds(summary)) == ("model-only", ["several_machines"])


def test_a_local_models_revision_belongs_to_the_model():
    versus = summary_of(
        {"lane": {"harness": "local"}}, {"lane": {"harness": "local", "revision": "abc"}}
    ).versus_baseline
    assert (versus["new"].comparison, set(versus["new"].varies)) == ("model-only", {"model", "revision"})
