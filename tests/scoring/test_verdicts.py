"""Whose verdict counts: on open-ended work, on agreement, on form and formatting, and on groups of rows."""

import csv
import json
import re
from dataclasses import replace

import pytest
from pytest import approx

from bakeoff.checks.equals import Equals
from bakeoff.review.sheet import import_sheet
from bakeoff.scoring.statistics import tango
from support.judging import accepts, fair, respond_with
from support.orders import missing, record, summary_of, table
from support.provider import Raw
from support.scripted import Script, decided, scripted, versus

AGREES = {"checks": (Equals(kind="equals", expected="", agreement=True),)}


def test_agreeing_earns_the_work_and_disagreeing_leads_to_a_review():
    assert versus("p" * 40, Script("p" * 40, usd=0.001), case=lambda n: AGREES).decision == "specialist"
    differs = Script("w" * 20 + "p" * 20, usd=0.001)
    summary = decided(scripted({"base": "p" * 40, "new": differs}, case=lambda n: AGREES | {"critical": n == 0}))
    assert (summary.versus_baseline["new"].decision, summary.recommendation.headline) == (
        "challenger",
        "Not known yet: new needs a review",
    )
    reviewed = [Script("p" * 40, marks=[{}]), replace(differs, marks=[{}])]
    assert versus(*reviewed, case=lambda n: AGREES).decision == "keep_out"


@pytest.mark.parametrize(
    ("base", "verdict"), [("p" * 60 + "w" * 40, "within_margin"), ("p" * 40 + "w" * 60, "undecided")]
)
def test_to_agree_more_often_is_not_to_be_better_and_means_nothing_where_the_baseline_seldom_does(base, verdict):
    assert (
        versus(base, Script(base.replace("w", "p", 15), usd=0.001), case=lambda n: AGREES).deciding.verdict == verdict
    )


def test_rows_that_go_alike_within_their_group_count_once_for_each_group():
    def case(n):
        return {"group_column": "talk", "row": {"talk": str(n // 10)}}

    found = versus("p" * 100, "f" * 30 + "p" * 70, case=case).deciding
    assert (found.cases, found.groups, found.interval[0]) == (100, 10, approx(tango(0, 3, 10)[0]))


def test_rates_weigh_rows_however_they_are_grouped():
    def case(n):
        return {"group_column": "talk", "row": {"talk": "long" if n < 9 else "short"}}

    summary = decided(scripted({"base": "p" * 10, "new": "p" * 9 + "f"}, case=case))
    assert (summary.lanes["new"].rate, summary.versus_baseline["new"].deciding.difference) == approx((0.9, -0.1))


def test_three_questions_pasted_twenty_times_each_are_three_cases(project):
    project.write("cases/t/rows.csv", table([{"id": n, "question": f"Question {n % 3}"} for n in range(60)]))
    project.case("t", "{{ question }}", table="rows.csv")
    record(project, {name: (dict.fromkeys(range(60), "ok"), usd, 1) for name, usd in (("big", 0.01), ("small", 0.001))})
    summary = summary_of(project)
    assert summary["versus_baseline"]["small"]["deciding"]["interval"] == approx([-0.5615, 0.5615], abs=1e-4)
    assert summary["recommendation"]["answer"] == "unknown"


def answered(project, check, big, small, rows=40):
    """Recorded lanes that give one answer, or one for each row's number."""
    project.write("cases/t/rows.csv", table([{"id": n} for n in range(rows)]))
    project.case("t", "Question {{ id }}", [check], table="rows.csv")
    lanes = {"big": (big, 0.01), "small": (small, 0.001)}
    record(
        project,
        {name: ({n: text.replace("#", str(n)) for n in range(rows)}, usd, 1) for name, (text, usd) in lanes.items()},
    )
    return summary_of(project)


def test_a_schema_can_fail_an_answer_and_cannot_prove_one(project):
    project.write("cases/t/schema.json", json.dumps({"type": "object", "required": ["total"]}))
    check = {"kind": "json", "schema": "schema.json"}
    summary = answered(project, check, '{"total": #}', '{"total": "rubbish"}')
    assert (summary["recommendation"]["answer"], summary["lanes"]["small"]["rate"]) == ("unknown", None)
    assert answered(project, check, '{"total": #}', "rubbish")["recommendation"]["answer"] == "keep"


def test_prose_round_json_that_production_parses_bare_is_a_failure_and_no_disagreement(project):
    project.write("cases/t/schema.json", json.dumps({"type": "object"}))
    check = {"kind": "json", "schema": "schema.json", "bare": True, "agreement": True}
    summary = answered(project, check, '{"total": #}', 'Here you are: {"total": #}')
    assert summary["versus_baseline"]["small"]["decision"] == "keep_out"


@pytest.mark.parametrize("kind", ["equals", "label"])
def test_where_formatting_alone_decides_there_is_no_decision_until_the_case_says_whether_it_counts(project, kind):
    def decision(**loose):
        return answered(project, {"kind": kind, "expected": "Oslo"} | loose, "Oslo", "**Oslo**")["versus_baseline"][
            "small"
        ]

    unsaid = decision()
    assert (unsaid["decision"], unsaid["obstacle"]["name"]) == ("no_decision", "formatting")
    assert decision(loose=False)["decision"] == "keep_out"
    assert decision(loose=True)["decision"] == "specialist"


def test_mean_scores_that_are_behind_by_the_margin_hold_the_switch_though_all_pass(project):
    project.write("cases/t/grade.py", "def grade(output):\n    return float(output.answer)\n")
    summary = answered(project, {"kind": "python", "call": "grade.py:grade", "min_score": 0.5}, "1.0", "0.81")
    assert [lane["accepted"] for lane in summary["lanes"].values()] == [40, 40]
    assert summary["recommendation"]["headline"] == 'Keep big: the mean score of "python" is 0.81 against 1.00'


@pytest.fixture
def open_ended(project, provider):
    """Sixty unchecked rows, and a judge that accepts the answers that begin with "good"."""
    project.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(60)))
    project.case("t", "{{ id }}", [], table="rows.csv", unchecked=True)
    prices = {"dear": {"input": 100, "output": 100}, "cheap": {"input": 1, "output": 1}}
    project.configure(lanes={name: project.lane(name, price=price) for name, price in prices.items()}, attempts=1)

    def answer_with(**good):
        lanes = {
            name: lambda call, n=n: f"good, says {call.model}" if int(call.prompt) < n else "poor"
            for name, n in good.items()
        }
        respond_with(provider, lanes, accepts(lambda answer: answer.startswith("good")))

    project.answer_with = answer_with
    return project


def on_cheap(project):
    return summary_of(project)["versus_baseline"]["cheap"]


def test_nothing_is_accepted_until_the_judge_has_spoken_and_then_every_output_goes_by_it(open_ended):
    open_ended.answer_with(dear=60, cheap=0)
    found = on_cheap(open_ended)
    assert (found["decision"], found["deciding"]["difference"]) == ("challenger", None)
    assert {row["accepted"] for row in open_ended.rows()} == {None}
    assert "100%" not in (open_ended.results / "summary.md").read_text()

    open_ended.configure(judge=open_ended.lane("umpire"))
    said = open_ended.bakeoff("run", expect=1).said
    found = open_ended.summary()["versus_baseline"]["cheap"]
    assert (found["deciding"]["basis"], found["decision"]) == ("judge", "keep_out") and "By the judge" in said
    assert {(row["lane"], row["accepted"], row["status"]) for row in open_ended.rows()} == {
        ("dear", True, "pass"),
        ("cheap", False, "fail"),
    }
    with (open_ended.results / "score-sheet.csv").open(newline="") as sheet:
        assert [float(row["acceptance_after_retry"]) for row in csv.DictReader(sheet)] == [1, 0]
    assert 'tests="120" failures="60"' in (open_ended.results / "junit.xml").read_text()
    assert len((open_ended.results / "JUDGE.md").read_text().split()) < 300


def test_a_judge_check_earns_the_work_only_once_people_have_tested_it_and_costs_the_lane_if_production_runs_it(
    open_ended,
):
    open_ended.answer_with(dear=60, cheap=60)
    check = {"kind": "judge", "rubric": "Is it good?"}
    open_ended.case("t", "{{ id }}", [check], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire", price={"input": 10, "output": 10}))
    found = on_cheap(open_ended)
    assert (found["deciding"]["basis"], found["decision"], missing(found)) == (
        "judge",
        "challenger",
        ["good_enough"],
    )
    assert open_ended.summary()["lanes"]["cheap"]["cost_per_accepted"] == approx(0.00003)

    labels = [{"id": n, "lane": lane, "accepted": True} for n in range(40) for lane in ("dear", "cheap")]
    path = open_ended.write("labels.jsonl", "\n".join(map(json.dumps, labels)))
    import_sheet(open_ended.comparison(), path, "one", random_sample=True)
    open_ended.case("t", "{{ id }}", [check | {"in_production": True}], table="rows.csv")
    found, lane = on_cheap(open_ended), open_ended.summary()["lanes"]["cheap"]
    assert (found["deciding"]["basis"], found["decision"]) == ("reviewers", "specialist")
    assert (lane["cost_per_accepted"], list(lane["scores"].values())) == (approx(0.00033), [1])


def test_where_checks_pass_what_the_judge_clearly_rejects_the_switch_is_held(open_ended):
    open_ended.answer_with(dear=60, cheap=30)
    open_ended.case("t", "{{ id }}", [{"kind": "regex", "pattern": "oo", "answer_key": True}], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire"))
    found = on_cheap(open_ended)
    assert (found["deciding"]["basis"], found["decision"], missing(found)) == ("checks", "challenger", ["scores"])


@pytest.mark.parametrize(
    ("reply", "next_step"),
    [("No JSON.", "JUDGE.md says why it gave no verdict. Or review 40 cases"), (Raw(400, "{}"), "run again")],
)
def test_a_judge_that_has_no_verdict_on_the_poor_answers_does_not_let_them_by(open_ended, provider, reply, next_step):
    answers = {"dear": lambda call: "good", "cheap": lambda call: "good too" if int(call.prompt) < 45 else "poor stuff"}
    respond_with(provider, answers, lambda call: reply if "poor stuff" in call.prompt else fair(call))
    open_ended.case("t", "{{ id }}", [{"kind": "regex", "pattern": "oo", "answer_key": True}], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire"))
    found = summary_of(open_ended)["recommendation"]
    assert (found["answer"], found["reason"]) == ("unknown", "Missing results leave open the judge's opinion.")
    assert next_step in found["next_step"]


def test_a_judge_that_accepts_both_and_prefers_the_baseline_holds_the_switch(open_ended, provider):
    def judge(call):
        if '"winner"' not in call.prompt:
            return fair(call)
        first = re.search(r"says (raed|paehc) (\d+)", call.prompt)
        return json.dumps(
            {"winner": "A" if (first[1] == "raed") == bool(int(first[2]) % 4) else "B", "reason": "Better."}
        )

    answers = {name: lambda call: f"good, says {call.model[::-1]} {call.prompt}" for name in ("dear", "cheap")}
    respond_with(provider, answers, judge)
    open_ended.case("t", "{{ id }}", [{"kind": "regex", "pattern": "oo", "answer_key": True}], table="rows.csv")
    open_ended.configure(judge=open_ended.lane("umpire"), head_to_head=True)
    assert summary_of(open_ended)["recommendation"]["headline"] == "Keep dear: the judge prefers dear, 45 to 15"
    assert open_ended.summary()["versus_baseline"]["cheap"]["preference"]["basis"] == "judge"
