"""Verdicts on open-ended work, on agreement, on groups of rows, and where a dearer lane is better."""

import json
import random
import re
from dataclasses import replace

import pytest
from bakeoff.reports.decision_page import decision_markdown
from bakeoff.reports.summarize import summarize
from bakeoff.scoring.differences import Paired
from bakeoff.scoring.units import Unit
from pytest import approx

from bakeoff.checks.equals import Equals
from bakeoff.review.sheet import import_sheet
from bakeoff.scoring.statistics import tango, wilson
from support.judging import accepts, respond_with
from support.scripted import Script, scripted

AGREES = {"checks": (Equals(kind="equals", expected="", agreement=True),)}


def versus(base, new, **config):
    return summarize(scripted({"base": base, "new": new}, **config)).versus_baseline["new"]


def missing(found):
    return [gate["name"] for gate in found["gates"] if not gate["met"] and gate["guards"] != "default"]


def test_two_lanes_that_fail_every_case_get_no_decision():
    found = versus("f" * 40, Script("f" * 40, usd=0.001))
    assert (found.decision, found.deciding.verdict) == ("no_decision", "undecided")
    assert "suspect the prompt or the check" in found.headline
    assert not {gate.name for gate in found.gates if gate.met} & {"good_enough", "first_try"}
    results = scripted({"base": "f" * 40, "new": "f" * 40})
    assert "| good enough |" not in decision_markdown(results, summarize(results))


@pytest.mark.parametrize(
    ("failure_cost", "decision"), [(None, "challenger"), (0.039, "challenger"), (0.041, "specialist")]
)
def test_a_better_and_dearer_lane_earns_the_work_once_a_failure_costs_more_than_its_extra_results(
    failure_cost, decision
):
    found = versus("p" * 20 + "h" * 20, Script("p" * 40, usd=0.03), failure_cost_usd=failure_cost)
    assert (found.cost.ratio, found.break_even_failure_usd, found.decision) == (approx(1.5), approx(0.04), decision)
    if decision == "challenger":
        assert found.headline == "new is better than base, for $0.04 more per extra accepted result"
        assert found.missing_gates[0].problem == "it is better, but for $0.04 more per extra accepted result"


def test_a_price_on_failures_buys_no_work_for_a_dearer_lane_that_is_only_ahead_by_luck():
    found = versus("p" * 98 + "hh", Script("p" * 100, usd=0.02), failure_cost_usd=100)
    assert (found.deciding.verdict, found.decision) == ("within_margin", "challenger")


def test_a_price_on_failures_can_outweigh_a_cheaper_lanes_saving():
    lanes = "p" * 300, Script("p" * 291 + "h" * 9, usd=0.001)
    assert [versus(*lanes, failure_cost_usd=price).decision for price in (0.1, 1)] == ["specialist", "challenger"]


def test_a_lane_with_its_own_prompt_is_decided_on_with_whole_lanes():
    tuned = Script("p" * 40, usd=0.001, lane={"system": "Be exact."})
    found = versus("p" * 40, tuned)
    assert found.decision == "no_decision" and "whole_lanes: true" in found.missing_gates[0].next_step
    found = versus("p" * 40, tuned, whole_lanes=True)
    assert (found.decision, found.comparison) == ("specialist", "operational-lane")


def test_agreeing_earns_the_work_and_disagreeing_leads_to_a_review():
    found = versus("p" * 40, Script("p" * 40, usd=0.001), case=lambda n: AGREES)
    assert found.decision == "specialist" and "100% in agreement" in found.reasons[0]
    differs = Script("h" * 20 + "p" * 20, usd=0.001)
    results = scripted({"base": "p" * 40, "new": differs}, case=lambda n: AGREES | {"critical": n == 0})
    summary = summarize(results)
    found = summary.versus_baseline["new"]
    assert (found.deciding.verdict, found.decision) == ("worse", "challenger")
    page = decision_markdown(results, summary)
    assert "new agrees less often" in page and "bakeoff review --sample 30" in page and "| In agreement |" in page
    reviewed = [Script("p" * 40, marks=[{}]), replace(differs, marks=[{}])]
    assert versus(*reviewed, case=lambda n: AGREES).decision == "keep_out"


def test_beside_unchecked_cases_disagreement_is_still_not_called_worse_and_the_cost_says_what_it_is_of():
    def case(n):
        return AGREES if n < 40 else {"checks": (), "unchecked": True}

    found = versus("p" * 60, Script("h" * 20 + "p" * 40, usd=0.001), case=case)
    assert found.decision == "challenger"
    assert found.reasons[0] == "new is cheaper per answer that failed no check: $0.0015 against $0.01."
    assert found.reasons[1].startswith("new agrees less often: 33.3 points behind")


def in_groups(size):
    return lambda n: {"group_column": "talk", "row": {"talk": str(n // size)}}


def test_rows_that_go_alike_within_their_group_count_once_for_each_group():
    summary = summarize(scripted({"base": "p" * 100, "new": "f" * 30 + "p" * 70}, case=in_groups(10)))
    found = summary.versus_baseline["new"].deciding
    assert (found.cases, found.groups, found.verdict) == (100, 10, "undecided")
    assert found.interval == approx(tango(0, 3, 10))
    assert summary.lanes["new"].production.interval == approx(wilson(7, 10))


def test_rates_weigh_rows_however_they_are_grouped():
    def case(n):
        return {"group_column": "talk", "row": {"talk": "long" if n < 9 else "short"}}

    summary = summarize(scripted({"base": "p" * 10, "new": "p" * 9 + "f"}, case=case))
    assert (summary.lanes["new"].production.rate, summary.versus_baseline["new"].deciding.difference) == approx(
        (0.9, -0.1)
    )


@pytest.mark.parametrize("alike", [0, 0.5, 1])
def test_the_interval_holds_for_groups_of_unequal_size(alike):
    draw, covered = random.Random(alike), 0
    for _ in range(400):
        units = []
        for _ in range(30):
            shared = draw.random(), draw.random()
            rows = [
                tuple(
                    (own if draw.random() < alike else draw.random()) < rate
                    for own, rate in zip(shared, (0.7, 0.8), strict=True)
                )
                for _ in range(draw.choice((2, 5, 30)))
            ]
            units.append(Unit.of(rows))
        low, high = Paired.of_units(units).interval
        covered += low <= -0.1 <= high
    assert covered / 400 >= 0.93


@pytest.fixture
def open_ended(project, provider):
    """Sixty unchecked rows, and a judge that accepts the answers that begin with "good"."""
    project.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(60)))
    project.case("t", "{{ id }}", [], table="rows.csv", unchecked=True)
    prices = {"dear": {"input": 100, "output": 100}, "cheap": {"input": 1, "output": 1}}
    project.configure(lanes={name: project.lane(name, price=price) for name, price in prices.items()}, attempts=1)

    def answer_with(**good):
        lanes = {name: lambda call, n=n: "good" if int(call.prompt) < n else "poor" for name, n in good.items()}
        respond_with(provider, lanes, accepts(lambda answer: answer == "good"))

    project.answer_with = answer_with
    return project


def decided(project):
    project.run()
    return project.summary()["versus_baseline"]["cheap"]


def test_nothing_is_called_accepted_until_the_judge_has_spoken_and_then_it_decides(open_ended):
    open_ended.answer_with(dear=50, cheap=30)
    found = decided(open_ended)
    assert (found["decision"], found["deciding"]["difference"]) == ("challenger", None)
    report = (open_ended.results / "report.html").read_text()
    texts = [(open_ended.results / name).read_text() for name in ("DECISION.md", "summary.md")]
    for text in *texts, re.sub("<[^>]*>", " ", report[report.index("<main") : report.index("</main>")]):
        assert not re.findall("(?i).{0,40}(?:100%|accepted|passed).{0,20}", text)

    open_ended.configure(judge=open_ended.lane("umpire"))
    found = decided(open_ended)
    assert (found["deciding"]["basis"], found["deciding"]["verdict"], found["decision"]) == (
        "judge",
        "worse",
        "keep_out",
    )
    lanes = open_ended.summary()["lanes"].values()
    assert [(lane["passes"], lane["production"]["accepted"]) for lane in lanes] == [(60, 50), (60, 30)]
    page = (open_ended.results / "DECISION.md").read_text()
    assert "50% accepted by the judge against 83.3%" in page and "with a judge's verdicts and no human review" in page


def test_a_judge_check_earns_the_work_only_once_people_have_tested_it_and_costs_the_lane_if_production_runs_it(
    open_ended,
):
    open_ended.answer_with(dear=60, cheap=60)
    check = {"kind": "judge", "rubric": "Is it good?"}
    open_ended.case("t", "{{ id }}", [check], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire", price={"input": 10, "output": 10}))
    found = decided(open_ended)
    assert (found["deciding"]["basis"], found["decision"], missing(found)) == (
        "judge",
        "challenger",
        ["judge_calibrated"],
    )
    assert open_ended.summary()["lanes"]["cheap"]["production"]["cost_per_accepted"] == approx(0.00003)

    labels = [{"id": n, "lane": lane, "accepted": True} for n in range(30) for lane in ("dear", "cheap")]
    path = open_ended.write("labels.jsonl", "\n".join(map(json.dumps, labels)))
    import_sheet(open_ended.comparison(), path, "one", random_sample=True)
    open_ended.case("t", "{{ id }}", [check | {"in_production": True}], table="rows.csv")
    found, lane = decided(open_ended), open_ended.summary()["lanes"]["cheap"]
    assert (found["deciding"]["basis"], found["decision"]) == ("reviewers", "specialist")
    assert (lane["production"]["cost_per_accepted"], list(lane["scores"].values())) == (approx(0.00033), [1])


def test_where_checks_decide_and_the_judge_clearly_disagrees_there_is_a_warning(open_ended):
    open_ended.answer_with(dear=60, cheap=30)
    open_ended.case("t", "{{ id }}", [{"kind": "regex", "pattern": "oo"}], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire"))
    assert decided(open_ended)["deciding"]["basis"] == "checks"
    (warning,) = (one for one in open_ended.summary()["warnings"] if one["kind"] == "judge_disagrees")
    assert "It accepts 50% for cheap and 100% for dear, where they pass 100% and 100%" in warning["message"]
