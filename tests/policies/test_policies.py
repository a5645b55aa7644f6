"""Cascades and routes, worked out from stored answers."""

import json
import re
from statistics import stdev

import pytest
import yaml
from pytest import approx

from bakeoff.errors import UserError
from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark, now
from bakeoff.store.store import Store
from support.orders import CHECKS, missing, orders, record, summary_of
from support.project import ROOT
from support.provider import Answer

CASCADE = {"cheap_first": {"cascade": ["small", "big"]}}
ROUTE = {"english": {"route": "language", "to": {"en": "small"}, "otherwise": "big"}}
LANGUAGES = {"language": ["en"] * 80 + ["de"] * 20}


def by_hand(project, **config):
    """The example of docs/policies.md."""
    big, small = "w" * 2 + "p" * 98, "m" * 1 + "w" * 1 + "m" * 1 + "p" * 77 + "m" * 19 + "w"
    lanes = {"big": (big, 0.01, 2), "small": (small, 0.001, 0.5)}
    orders(project, lanes, LANGUAGES, **{"policies": CASCADE | ROUTE, "volume_per_month": 123_456} | config)
    return summary_of(project)


def test_the_example_agrees_to_the_cent_with_the_figures_worked_out_by_hand(project):
    summary = by_hand(project)
    cascade, route = summary["policies"]["cheap_first"], summary["policies"]["english"]
    # small is malformed 21 times, and big is wrong on one of those. small is wrong unnoticed twice.
    assert (cascade["accepted"], cascade["scored"], cascade["share"]) == (97, 100, {"small": 0.79, "big": 0.21})
    assert cascade["cost_per_accepted"] == approx((100 * 0.001 + 21 * 0.01) / 97)
    assert (route["accepted"], route["share"]) == (97, {"small": 0.8, "big": 0.2})
    assert route["cost_per_accepted"] == approx((80 * 0.001 + 20 * 0.01) / 97)
    bills = {name: round(one["monthly_usd"], 2) for name, one in (summary["lanes"] | summary["policies"]).items()}
    assert bills == {"big": 1234.56, "small": 123.46, "cheap_first": 382.71, "english": 345.68}
    assert (cascade["p95_latency_s"], route["p95_latency_s"]) == (2.5, 2)

    found = summary["recommendation"]
    assert (found["choice"], found["runner_up"], round(found["monthly_saving_usd"], 2)) == (
        "english",
        "cheap_first",
        888.88,
    )
    reach = 1.98422 * stdev([0.009] * 80 + [0] * 20) / 10 * 123_456  # Student's t for 99 degrees of freedom
    assert found["monthly_saving_interval"] == approx([888.8832 - reach, 888.8832 + reach], abs=0.005)
    assert found["monthly_extra_failures"] == approx(1234.56)
    assert summary["comparison_cost"]["total_usd"] == approx(1.10)
    manual = " ".join((ROOT / "docs/policies.md").read_text().split())
    assert found["headline"] in manual


def test_every_report_gives_the_one_headline_once(project):
    headline = by_hand(project)["recommendation"]["headline"]
    said = " ".join(project.bakeoff("report").said.split())
    for text in said, *((project.results / name).read_text() for name in ("DECISION.md", "summary.md")):
        assert (text.count(headline), text.count("Switch"), text.count("recommended")) == (1, 1, 1)


def test_a_cascades_times_add_up_and_hold_it_back_past_the_limit(project):
    summary = by_hand(project, max_p95_latency_s=2)
    cascade = summary["policies"]["cheap_first"]["versus_baseline"]
    assert (cascade["decision"], missing(cascade)) == ("challenger", ["latency"])
    assert summary["recommendation"]["earned"] == ["english"]


def test_an_error_on_the_way_is_the_policys_error_and_cannot_hide_its_hard_cases(project):
    lanes = {"big": ("p" * 70 + "-" * 30, 0.01, 1), "small": ("p" * 70 + "m" * 29 + "-", 0.001, 1)}
    orders(project, lanes, policies=CASCADE)
    cascade = summary_of(project)["policies"]["cheap_first"]
    assert (cascade["accepted"], cascade["scored"]) == (70, 70)
    orders(project, {"big": ("p" * 100, 0.01, 1), "small": ("p" * 70 + "-" * 30, 0.001, 1)}, name="other")
    assert summary_of(project)["policies"]["cheap_first"]["versus_baseline"]["decision"] == "no_decision"


def test_a_cascade_asks_on_after_a_cut_off_and_pays_for_the_retry_but_not_for_one_steered_by_the_key(project, provider):
    def respond(call):
        usage = {"prompt_tokens": 1_000_000, "completion_tokens": 0}
        if call.model == "big":
            return Answer("order 7", usage=usage)
        first = str(call.body["messages"])
        if "Mail 0" in first:
            return Answer("ord", finish="length", usage=usage)
        wrong = "no idea" if "Mail 1" in first else "order 8"
        return Answer("order 7" if call.is_retry else wrong, usage=usage)

    provider.respond = respond
    orders(project, {"big": ("ppp", 0, 0)})
    lanes = {name: project.lane(name, price={"input": usd, "output": 0}) for name, usd in (("big", 10), ("small", 1))}
    project.configure(lanes=lanes, policies=CASCADE, budget_usd="none")
    cascade = summary_of(project)["policies"]["cheap_first"]
    assert (cascade["accepted"], cascade["cost"]["spent"]["total"]) == (2, (1 + 1 + 10) + (1 + 1) + 1)
    assert provider.new_calls() == 3 + 5 and "once more" in cascade["rule"]


def test_a_policy_is_calibrated_by_the_marks_on_the_answers_that_it_delivers(project):
    lanes = {"big": ("p" * 60, 0.01, 1), "small": ("q" * 40 + "m" * 20, 0.001, 1)}
    orders(project, lanes, policies=CASCADE, hourly_rate_usd=60)
    assert summary_of(project)["recommendation"]["choice"] == "cheap_first"
    marks = [
        Mark(
            attempt=project.record("run", f"orders/{n}", lane)["attempts"][0]["id"],
            reviewer="one",
            at=now(),
            accepted=lane == "big" or n < 10,
            repair_minutes=5 if lane == "small" and n >= 40 else 0,
        )
        for lane in lanes
        for n in range(60)
    ]
    save_marks(Store(project.evidence), marks)
    summary = summary_of(project)
    cascade = summary["policies"]["cheap_first"]
    assert (cascade["calibrated"]["rate"], cascade["versus_baseline"]["calibrated"]["verdict"]) == (0.5, "worse")
    assert cascade["cost"]["spent"]["human"] == 0  # those answers were thrown away
    assert (cascade["versus_baseline"]["decision"], summary["recommendation"]["choice"]) == ("keep_out", "big")


@pytest.mark.parametrize(
    ("fault", "gate"),
    [
        ({"simulated": True}, "ranked"),
        ({"vouched": False}, "identity"),
        ({"data_path_acceptable": False}, "data_path_acceptable"),
    ],
)
def test_a_policy_has_the_faults_of_its_lanes(project, fault, gate):
    orders(project, {"big": ("p" * 90, 0.01, 1), "small": ("ppm" * 30, 0.001, 1)}, policies=CASCADE)
    project.config["lanes"]["small"] |= fault
    project.config["lanes"]["big"]["vouched"] = False
    project.configure()
    summary = summary_of(project)
    assert summary["policies"]["cheap_first"]["versus_baseline"]["obstacle"]["name"] == gate
    assert summary["recommendation"]["choice"] == "big"


def test_early_stopping_spares_a_lane_that_a_policy_needs(project, provider):
    provider.respond = lambda call: "order 7" if call.model == "big" else "no idea"
    orders(project, {"big": ("p" * 30, 0, 0)})
    lanes = {name: project.lane(name) for name in ("big", "small")}
    project.configure(lanes=lanes, policies=CASCADE, early_stopping=True, attempts=1)
    assert summary_of(project)["policies"]["cheap_first"]["scored"] == 30


def test_a_route_ignores_letter_case_and_spaces_and_takes_values_that_yaml_reads_as_no_text(project):
    lanes = {"big": ("p" * 6, 0.01, 1), "small": ("p" * 6, 0.001, 1)}
    orders(project, lanes, {"language": ["en", "EN", " en ", "no", "1", ""]})
    route = "policies: {some: {route: Language, to: {En: small, no: small, 1: small}, otherwise: big}}"
    project.write("config/config.yaml", yaml.safe_dump(project.config, sort_keys=False) + route)
    assert summary_of(project)["policies"]["some"]["share"] == approx({"small": 5 / 6, "big": 1 / 6})


def by(column, value="en"):
    return {"route": column, "to": {value: "small"}, "otherwise": "big"}


@pytest.mark.parametrize(
    ("policy", "case", "said"),
    [
        (CASCADE["cheap_first"], {"checks": CHECKS[1:]}, "only the answer key could tell it"),
        ({"cascade": ["small"]}, {}, "two or more different lanes"),
        ({"cascade": ["smal", "big"]}, {}, 'no lane "smal"'),
        ({"route": "language"}, {}, "write {cascade"),
        (by("languag"), {}, 'no table has a column "languag"'),
        (by("language", "fr"), {}, 'no row has the language "fr"'),
        (by("order", "order 7"), {}, "a check of orders reads it"),
        (by("language"), {"reply_columns": ["Language"]}, "comes from a logged reply"),
        (
            by("language"),
            {"checks": [{"kind": "python", "call": "own.py:fits"}]},
            "own.py, a check of orders, names it",
        ),
        (
            by("mail language"),
            {"template": "jinja", "checks": [{"kind": "contains", "expected": "{{ mail_language | upper }}"}]},
            "a check of orders reads it",
        ),
    ],
)
def test_a_policy_that_production_could_not_follow_is_refused(project, policy, case, said):
    columns = dict.fromkeys(("language", "mail language"), ("en", "de"))
    orders(project, {"big": ("pp", 1, 1), "small": ("pp", 1, 1)}, columns, policies={"mine": policy})
    project.case("orders", "{{ text }}", **{"table": "rows.csv", "checks": CHECKS} | case)
    project.write("cases/orders/own.py", "def fits(output):\n    return output.row['language'] in output.answer\n")
    with pytest.raises(UserError, match=re.escape(said)):
        project.comparison()


def test_on_gsm8k_the_policies_agree_with_a_separate_calculation(project, reference_data):
    """The prices are made up: $0.0002 for an answer of a 6B model, and $0.006 for one of a 175B model."""
    cases, given = (
        [json.loads(line) for line in (reference_data / "gsm8k" / name).read_text().splitlines()]
        for name in ("cases.jsonl", "answers.jsonl")
    )
    prices, form = {"175b_verification": 0.006, "6b_verification": 0.0002}, r"A: [\d,]+\s*$"
    big, small = ({one["id"]: one for one in given if one["model"] == model} for model in prices)
    length = {case["id"]: "short" if len(case["question"]) < 150 else "long" for case in cases}
    project.write("cases/sums/rows.jsonl", "\n".join(json.dumps(one | {"length": length[one["id"]]}) for one in cases))
    checks = [{"kind": "regex", "pattern": form}, {"kind": "number", "expected": "{{ expected }}"}]
    project.case("sums", "{{ question }}", checks, table="rows.jsonl")
    policies = {
        "cascade": {"cascade": list(prices)[::-1]},
        "route": {"route": "length", "to": {"short": "6b_verification"}, "otherwise": "175b_verification"},
    }
    lanes = {
        model: ({row: one["answer"] for row, one in own.items()}, usd, 1)
        for (model, usd), own in zip(prices.items(), (big, small), strict=True)
    }
    record(project, lanes, policies=policies, volume_per_month=1_000_000)
    summary = summary_of(project)

    asked = {
        "cascade": [[small[n]] if re.search(form, small[n]["answer"]) else [small[n], big[n]] for n in length],
        "route": [[small[n] if length[n] == "short" else big[n]] for n in length],
    }
    for name, turns in asked.items():
        accepted = sum(turn[-1]["is_correct"] for turn in turns)
        spent = sum(prices[one["model"]] for turn in turns for one in turn)
        found = summary["policies"][name]
        assert (found["accepted"], found["scored"]) == (accepted, 1319)
        assert found["cost_per_accepted"] == approx(spent / accepted)
        assert found["monthly_usd"] == approx(spent / 1319 * 1_000_000, abs=0.005)
        assert found["share"]["175b_verification"] == approx(
            sum(turn[-1] is big[turn[-1]["id"]] for turn in turns) / 1319
        )
        assert found["versus_baseline"]["deciding"]["difference"] == approx((accepted - 742) / 1319)
