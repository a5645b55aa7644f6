"""One choice among lanes and policies, the search for a policy, and the monthly figures."""

import pytest
import yaml
from pytest import approx

from bakeoff.decision.policy_search import is_held_out
from support.judging import fair
from support.orders import missing, orders, summary_of
from support.provider import Answer

BIG = ("p" * 100, 0.01, 1)


def recommended(project, lanes, columns=None, **config):
    orders(project, lanes, columns, **config)
    return summary_of(project)["recommendation"]


def test_the_cheapest_that_earned_the_work_is_chosen_unless_failures_cost_more(project):
    lanes = {"big": BIG, "mid": ("p" * 100, 0.004, 1), "low": ("ww" + "p" * 98, 0.002, 1), "bad": ("wp" * 50, 1e-4, 1)}
    found = recommended(project, lanes)
    assert (found["choice"], found["runner_up"], found["monthly_saving_usd"]) == ("low", "mid", None)
    found = recommended(project, lanes, failure_cost_usd=0.2)
    assert (found["choice"], found["runner_up"]) == ("mid", "low")


def test_a_lane_that_is_good_enough_alone_may_be_luck_among_several(project):
    lanes = {"big": ("p" * 40, 0.01, 1), "small": ("p" * 40, 0.001, 1)}
    assert recommended(project, lanes)["choice"] == "small"
    found = recommended(project, lanes | {f"other{n}": ("wwpp" * 10, 0.001, 1) for n in range(3)})
    versus = project.summary()["versus_baseline"]["small"]
    assert (versus["decision"], found["choice"], found["nearest"]) == ("challenger", "big", "small")
    assert "allowing for 4 candidates" in found["reason"]
    # With no disagreement the interval reaches z² / (n + z²), and z is 2.4977 + 0.8416 among four: 101 cases.
    assert (found["more_cases"], found["more_cases_usd"]) == (61, approx(61 * 0.011))


def test_if_none_earned_the_work_the_baseline_stays_and_saves_nothing(project):
    lanes = {"big": ("p" * 20, 0.01, 1), "bad": ("w" * 20, 1e-4, 1), "dear": ("p" * 20, 0.1, 1)}
    found = recommended(project, lanes | {"near": ("p" * 20, 0.001, 1)}, volume_per_month=100_000)
    assert (found["choice"], found["nearest"], found["monthly_saving_usd"]) == ("big", "near", 0)
    assert project.summary()["versus_baseline"]["near"]["monthly_saving_usd"] == 900


@pytest.mark.parametrize("unpriced", ["big", "small"])
def test_an_unknown_price_gives_no_saving(project, unpriced):
    lanes = {"big": BIG, "small": ("p" * 100, 0.001, 1)} | {unpriced: ("p" * 100, None, 1)}
    found = recommended(project, lanes, volume_per_month=1000)
    summary = project.summary()
    assert (found["choice"], found["monthly_saving_usd"], summary["lanes"][unpriced]["monthly_usd"]) == (
        "big",
        None,
        None,
    )
    assert f"Enter for {unpriced}" in found["next_step"]
    assert summary["comparison_cost"]["exact"] is False


def test_a_slow_or_untimed_lane_stays_challenger_and_a_slow_baseline_is_named(project):
    lanes = {"big": ("p" * 100, 0.01, 3), "slow": ("p" * 100, 0.001, 2.1), "untimed": ("p" * 100, 0.001, None)}
    found = recommended(project, lanes, max_p95_latency_s=2)
    assert [missing(versus) for versus in project.summary()["versus_baseline"].values()] == [["latency"]] * 2
    assert found["choice"] == "big" and "big misses your limit itself" in found["notes"][0]


def test_the_cost_of_the_comparison_holds_the_judge_and_the_simulated_user(project, provider):
    def respond(call):
        text = fair(call) if call.model == "judge" else "ok"
        return Answer(text, usage={"prompt_tokens": 1_000_000, "completion_tokens": 0})

    provider.respond = respond
    prices = {"big": 10, "small": 1, "judge": 100, "user": 1000}
    big, small, judge, user = (project.lane(name, price={"input": usd, "output": 0}) for name, usd in prices.items())
    project.case("plain", checks=[{"kind": "judge", "rubric": "Is it fine?"}])
    project.case("talk", user="Ask for help.", max_turns=2)
    project.configure(lanes={"big": big, "small": small}, judge=judge, user=user, budget_usd="none")
    cost = summary_of(project)["comparison_cost"]
    ledger = {name: usd * sum(call.model == name for call in provider.calls) for name, usd in prices.items()}
    assert all(ledger.values())
    assert (cost["judge_usd"], cost["user_usd"], cost["exact"]) == (ledger["judge"], ledger["user"], True)
    assert cost["total_usd"] == sum(ledger.values())


@pytest.mark.parametrize(
    ("small", "name", "lines"),
    [
        ("pppm" * 45, "found_cascade", "{cascade: [small, big], held_out: true}"),
        ("pppw" * 45, "found_route", '{route: language, to: {en: small, "no": small}, otherwise: big, held_out: true}'),
    ],
)
def test_a_policy_is_found_judged_on_other_cases_and_gives_the_same_when_pasted(project, small, name, lines):
    lanes = {"big": ("p" * 180, 0.01, 1), "small": (small, 0.001, 1)}
    columns = {"language": ["en", "en", "no", "de"] * 45}
    found = recommended(project, lanes, columns, slices=["language"] if "w" in small else None)
    assert (found["choice"], found["config"]) == (name, f"policies:\n  {name}: {lines}")
    policy = project.summary()["policies"][name]
    held_out = sum(map(is_held_out, project.comparison().cases))
    assert (policy["scored"], policy["versus_baseline"]["deciding"]["cases"]) == (180, held_out)
    assert 100 < held_out < 140

    project.configure(**yaml.safe_load(found["config"]))
    summary = summary_of(project)
    assert (summary["recommendation"]["choice"], summary["recommendation"]["config"]) == (name, None)
    assert summary["policies"] == {name: policy | {"found": False}}


def test_a_policy_that_is_good_only_on_the_cases_that_chose_it_is_not_recommended(project):
    orders(project, {"big": ("p" * 180, 0.01, 1)})
    small = "".join(
        "w" if is_held_out(case) and n % 5 == 1 else "pppm"[n % 4] for n, case in enumerate(project.comparison().cases)
    )
    found = recommended(project, {"big": ("p" * 180, 0.01, 1), "small": (small, 0.001, 1)})
    assert found["choice"] == "big"


def test_a_critical_case_among_those_that_chose_a_policy_still_counts_against_it(project):
    orders(project, {"big": ("p" * 180, 0.01, 1)})
    n = [is_held_out(case) for case in project.comparison().cases].index(False)
    lanes = {"big": ("p" * 180, 0.01, 1), "small": ("p" * n + "w" + "p" * (179 - n), 0.001, 1)}
    critical = {"critical": ["yes" if row == n else "no" for row in range(180)]}
    found = recommended(project, lanes, critical, policies={"mine": {"cascade": ["small", "big"], "held_out": True}})
    assert (found["choice"], project.summary()["policies"]["mine"]["versus_baseline"]["decision"]) == (
        "big",
        "keep_out",
    )


def test_the_search_routes_by_no_column_that_production_may_lack_and_adds_nothing_where_a_lane_will_do(project):
    columns = {"difficulty": ["easy", "easy", "hard"] * 50, "kind": ["ordinary", "ordinary", "hard"] * 50}
    found = recommended(
        project, {"big": ("p" * 150, 0.01, 1), "small": ("ppw" * 50, 0.001, 1)}, columns, slices=["kind"]
    )
    assert (found["choice"], project.summary()["policies"]) == ("big", {})
    found = recommended(project, {"big": ("p" * 150, 0.01, 1), "small": (("m" + "p" * 49) * 3, 0.001, 1)}, columns)
    assert (found["choice"], project.summary()["policies"]) == ("small", {})


def test_of_many_open_candidates_the_nearest_is_the_cheapest_that_looks_good_enough(project):
    lanes = {"big": ("p" * 20, 0.01, 1), "poor": ("pppw" * 5, 1e-4, 1), "dear": ("p" * 20, 0.009, 1)}
    assert recommended(project, lanes | {"cheap": ("w" + "p" * 19, 0.001, 1)})["nearest"] == "cheap"
