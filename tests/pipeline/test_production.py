"""The decision counts only the answers that production could have delivered."""

import pytest
from pytest import approx

import bakeoff
from bakeoff.review.sheet import import_sheet
from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark
from bakeoff.store.store import Store
from support.judging import judge_calls, respond_with, shown
from support.provider import Answer

KEY = {"kind": "equals", "expected": "ok", "name": "key"}
FORM = {"kind": "regex", "pattern": "^[a-z]+$", "name": "form"}


@pytest.fixture
def rows(project):
    """Forty rows for a dear baseline and a cheap candidate. A call costs $0.003 or $0.00003."""
    prices = {"dear": {"input": 100, "output": 100}, "cheap": {"input": 1, "output": 1}}
    project.configure(lanes={name: project.lane(name, price=price) for name, price in prices.items()})
    project.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(40)))
    project.case("t", "{{ id }}", [KEY], table="rows.csv")
    return project


def guesses_again(call):
    return "no" if call.model == "cheap" and not call.is_retry and int(call.prompt) < 12 else "ok"


def test_a_second_guess_at_the_answer_key_earns_nothing_until_production_can_make_it(rows, provider):
    provider.respond = guesses_again
    rows.configure(attempts=2)
    cells = rows.run()
    summary = rows.summary()
    lane, versus = summary["lanes"]["cheap"], summary["versus_baseline"]["cheap"]
    assert (lane["accepted"], lane["scored"], lane["cost_per_accepted"]) == (28, 40, approx(40 * 0.00003 / 28))
    assert (versus["deciding"]["verdict"], versus["decision"]) == ("worse", "keep_out")
    assert {row["delivered_attempt"] for row in cells} == {1} and sum(bool(row["retry_passed"]) for row in cells) == 12

    provider.new_calls()
    rows.case("t", "{{ id }}", [KEY | {"in_production": True}], table="rows.csv")
    rows.run()
    assert (rows.summary()["versus_baseline"]["cheap"]["decision"], provider.new_calls()) == ("specialist", 0)


def test_where_a_check_of_production_failed_the_retry_is_told_nothing_else(project, provider):
    project.case("form", "form", [KEY, FORM])
    project.case("key", "key", [KEY, FORM])
    project.case("cut", "cut", [KEY, FORM])
    first = {"form": "NO!", "key": "no", "cut": Answer("o", finish="length")}
    provider.respond = lambda call: "ok" if call.is_retry else first[call.prompt]
    assert {row["case"]: row["delivered_attempt"] for row in project.run()} == {"form": 2, "key": 1, "cut": 2}
    told = project.record("run", "form")["attempts"][1]["feedback"]
    key, form = (one["feedback"] for one in project.record("check", "form")["verdicts"][0]["results"])
    assert key and form and form in told and key not in told


def test_a_stored_retry_that_was_also_told_of_the_answer_key_is_kept_and_does_not_count(project, provider):
    provider.respond = lambda call: "ok" if call.is_retry else "NO!"
    project.configure(attempts=2)
    project.case("c", checks=[KEY, FORM | {"in_production": False}])
    project.run()
    provider.new_calls()
    project.case("c", checks=[KEY, FORM])
    (row,) = project.run()
    assert (row["status"], row["retry_passed"], provider.new_calls()) == ("fail", True, 0)


def test_the_judge_is_shown_the_delivered_answer_and_a_stored_verdict_on_the_retry_is_not_bought_again(
    project, provider
):
    project.configure(judge=project.lane("umpire"))
    respond_with(provider, {"a": lambda call: "ok" if call.is_retry else f"wrong on {call.prompt}"})
    project.case("new", "new", [KEY])
    project.case("old", "old", [KEY | {"in_production": True}])
    project.run()
    assert sorted(shown(call.prompt) for call in judge_calls(provider)) == ["ok", "wrong on new"]
    provider.new_calls()
    project.case("old", "old", [KEY])
    assert [row["judge_status"] for row in project.run()] == ["judged", "judged"]
    assert provider.new_calls() == 0


def test_a_mark_on_a_retry_that_does_not_count_stays_with_that_retry(project, provider):
    provider.respond = lambda call: "ok" if call.is_retry else "no"
    project.case("c")
    project.configure(attempts=2)
    project.run()
    retry = project.record("run", "c")["attempts"][1]["id"]
    save_marks(Store(project.evidence), [Mark(attempt=retry, reviewer="one", at="", accepted=True)])
    (row,) = project.run()
    assert (row["human_accepted"], row["accepted"], project.summary()["lanes"]["a"]["accepted"]) == (None, False, 0)


def test_one_check_that_fails_makes_a_fail_though_another_ends_in_an_error(project, provider):
    project.write("cases/c/checks.py", "def broken(output):\n    raise OSError('no database')\n")
    project.case("c", checks=[KEY, {"kind": "python", "call": "checks.py:broken"}])
    project.configure(attempts=1, lanes={name: project.lane(name) for name in "ab"})
    provider.respond = lambda call: "ok" if call.model == "a" else "no"
    assert [row["status"] for row in project.run()] == ["error", "fail"]


def test_by_default_only_a_retry_that_can_count_is_bought_and_a_stored_one_stays(project, provider):
    provider.respond = lambda call: "ok" if call.is_retry else {"form": "NO!", "key": "no"}[call.prompt]
    for name in ("form", "key"):
        project.case(name, name, [KEY, FORM])
    assert [row["attempts"] for row in project.run()] == [2, 1] and provider.new_calls() == 3
    assert not project.record("run", "key")["pending"] and bakeoff.plan(project.folder)["retries"] == 0

    project.configure(attempts=2)
    assert [row["attempts"] for row in project.run()] == [2, 2] and provider.new_calls() == 1
    project.configure(attempts=None)
    assert [row["attempts"] for row in project.run()] == [2, 2] and provider.new_calls() == 0


def stopped(cells):
    return sum(row["failure_detail"] == "stopped_early" for row in cells)


def test_early_stopping_goes_by_the_delivered_answers(rows, provider):
    provider.respond = guesses_again
    rows.configure(early_stopping=True)
    assert stopped(rows.run()) > 0


def test_a_lane_that_only_disagrees_is_finished_for_a_review(rows, provider):
    provider.respond = guesses_again
    rows.case("t", "{{ id }}", [KEY | {"agreement": True}], table="rows.csv")
    rows.configure(early_stopping=True)
    assert stopped(rows.run()) == 0


def test_early_stopping_no_longer_goes_by_checks_that_a_sample_contradicts(rows, provider):
    provider.respond = lambda call: "fine" if call.model == "cheap" else "ok"
    rows.configure(attempts=1)
    rows.run()
    rows.write("cases/t/rows.csv", "id\n" + "".join(f"{n}\n" for n in range(50)))
    rows.configure(early_stopping=True)
    assert stopped(rows.run()) > 0
    labels = "id,lane,accepted\n" + "".join(f"{n},{lane},yes\n" for n in range(20, 40) for lane in ("dear", "cheap"))
    import_sheet(rows.comparison(), rows.write("labels.csv", labels), "one", random_sample=True)
    assert stopped(rows.run()) == 0
