"""Where a lane holds and where it breaks: slices, labels and groups of failures."""

import pytest
from pytest import approx

from bakeoff.store.marks import save_marks
from bakeoff.store.records import Mark, now
from bakeoff.store.store import Store
from support.orders import missing, orders, record, summary_of, table


def test_a_lane_that_is_level_overall_and_fails_all_german_rows_stays_challenger_unless_they_are_routed(project):
    lanes = {"big": ("w" * 10 + "p" * 190, 0.01, 1), "small": ("p" * 190 + "w" * 10, 0.001, 1)}
    columns = {"language": ["en"] * 190 + ["de"] * 5 + ["DE "] * 5, "tier": ["free", "paid", ""] * 66 + ["free"] * 2}
    orders(project, lanes, columns)
    assert summary_of(project)["versus_baseline"]["small"]["decision"] == "specialist"

    route = {"route": "language", "to": {"de": "big"}, "otherwise": "small"}
    project.configure(slices=["Language", "tier"], policies={"routed": route})
    summary = summary_of(project)
    versus, german = summary["versus_baseline"]["small"], summary["by_slice"]["Language"]["de"]
    assert (versus["deciding"]["difference"], versus["decision"], missing(versus)) == (0, "challenger", ["slices"])
    assert "where Language is de, it has none right of 10 cases" in versus["obstacle"]["detail"]
    assert {name: (lane["accepted"], lane["scored"]) for name, lane in german["lanes"].items()} == {
        "big": (10, 10),
        "small": (0, 10),
    }
    assert german["versus_baseline"]["small"]["deciding"]["verdict"] == "worse"
    assert list(summary["by_slice"]["tier"]) == ["free", "paid", "(empty)"]
    assert summary["recommendation"]["choice"] == "routed"


def test_a_gap_within_the_margin_does_not_hold_a_lane_back_in_a_slice_either(project):
    lanes = {"big": ("p" * 240, 0.01, 1), "small": (("w" * 6 + "p" * 114) * 2, 0.001, 1)}
    orders(project, lanes, {"shop": ["a"] * 120 + ["b"] * 120}, slices=["shop"])
    summary = summary_of(project)
    assert summary["by_slice"]["shop"]["a"]["versus_baseline"]["small"]["deciding"]["interval"][1] < 0
    assert summary["recommendation"]["choice"] == "small"


def test_the_rarest_values_of_a_column_with_very_many_share_a_slice(project):
    orders(project, {"big": ("p" * 230, 0.01, 1)}, slices=["id"])
    slices = summary_of(project)["by_slice"]["id"]
    assert (len(slices), slices["(others)"]["cases"]) == (201, 30)


def mail(project, answers, spam=20, **check):
    """Nine ham rows to each spam. The baseline is always right; `answers` are the candidate's to the spam."""
    truth = ["spam"] * spam + ["ham"] * 9 * spam
    project.write("cases/mail/rows.csv", table([{"id": n, "truth": label} for n, label in enumerate(truth)]))
    check = {"kind": "label", "expected": "{{ truth }}", "labels": ["ham", "spam"], "loose": True} | check
    project.case("mail", "Mail {{ id }}", [{key: value for key, value in check.items() if value}], table="rows.csv")
    lanes = {"big": (dict(enumerate(truth)), 0.01, 1), "small": (dict(enumerate(answers + truth[spam:])), 0.001, 1)}
    record(project, lanes, margin=0.2)
    return summary_of(project)


@pytest.mark.parametrize("labels", [["ham", "spam"], None])
def test_a_model_that_always_says_ham_shows_no_recall_of_spam(project, labels):
    summary = mail(project, ["Ham."] * 17 + ["**ham**", "maybe", "I would say that it is ham"], labels=labels)
    found = summary["lanes"]["small"]["confusion"]["label"]
    assert found["counts"] == {"ham": {"ham": 180}, "spam": {"ham": 18, "": 2}}
    spam, ham = found["labels"]["spam"], found["labels"]["ham"]
    assert (spam["recall"]["rate"], spam["recall"]["interval"]) == (0, approx([0, 0.1611], abs=1e-4))
    assert (spam["precision"]["rate"], ham["recall"]["rate"], ham["precision"]["rate"]) == (None, 1, approx(180 / 198))
    assert "recurring_failure" not in [warning["kind"] for warning in summary["warnings"]]
    assert summary["recommendation"]["headline"] == "Keep big: small is worse where label is spam"


@pytest.mark.parametrize(
    ("found", "check", "decision"),
    [
        (18, {}, "specialist"),
        (17, {}, "challenger"),  # the interval reaches 94.8%
        (15, {}, "keep_out"),  # and here 88.8%
        (15, {"agreement": True}, "challenger"),
        (20, {"labels": ["ham", "spam", "fraud"], "min_recall": {"fraud": 0.5}}, "challenger"),  # no row has it
    ],
)
def test_min_recall_keeps_out_by_the_interval_and_holds_back_by_the_estimate(project, found, check, decision):
    summary = mail(project, ["spam"] * found + ["ham"] * (20 - found), **{"min_recall": {"SPAM": 0.9}} | check)
    assert summary["versus_baseline"]["small"]["decision"] == decision


def test_reviewers_overrule_the_answer_key_in_a_recall(project):
    mail(project, ["ham"] * 5 + ["spam"] * 15)
    attempts = {n: project.record("run", f"mail/{n}", "small")["attempts"][0]["id"] for n in (0, 1, 2, 19)}
    marks = [Mark(attempt=attempt, reviewer="one", at=now(), accepted=n < 19) for n, attempt in attempts.items()]
    save_marks(Store(project.evidence), marks)
    counts = summary_of(project)["lanes"]["small"]["confusion"]["label"]["counts"]
    assert counts["spam"] == {"spam": 17, "ham": 2, "": 1}


def test_failures_are_grouped_by_what_the_check_found_with_the_largest_first(project):
    answers = [
        *(f'{{"total": {n + 100}, "currency": "EUR"}}' for n in range(2)),
        *(f"The total is {n}, my secret" for n in range(2, 6)),
        *(f'{{"total": {n}, "currency": "USD"}}' for n in range(6, 9)),
        '{"total": 9, "currency": "EUR"}',
    ]
    rows = [{"id": n, "right": f'{{"total": {n}, "currency": "EUR"}}'} for n in range(10)]
    project.write("cases/bills/rows.csv", table(rows))
    project.case("bills", "Bill {{ id }}", [{"kind": "json", "expected": "{{ right }}"}], table="rows.csv")
    record(project, {"one": (dict(enumerate(answers)), 0, 1)})
    groups = summary_of(project)["lanes"]["one"]["failure_groups"]
    assert [(group["count"], group["examples"][:2]) for group in groups] == [
        (4, ["bills/2", "bills/3"]),
        (3, ["bills/6", "bills/7"]),
        (2, ["bills/0", "bills/1"]),
    ]
    assert [group["finding"] for group in groups[1:]] == ["Wrong: currency.", "Wrong: total."]


def test_a_finding_keeps_what_its_answers_share_and_quotes_none_without_report_text(project):
    orders(project, {"big": ("wwwmmp", 0, 1)})
    groups = summary_of(project)["lanes"]["big"]["failure_groups"]
    assert [(group["check"], group["count"]) for group in groups] == [("key", 3), ("form", 2)]
    assert "order 8" in groups[0]["finding"]
    project.configure(report_text=False)
    assert "order 8" not in str(summary_of(project)["lanes"])
    for name in "DECISION.md", "report.html", "summary.md":
        assert "order 8" not in (project.results / name).read_text()


@pytest.mark.parametrize(
    ("check", "written", "column"),
    [
        ("label", "{}", "label"),
        ("equals", "{}", "label"),
        ("json", '{{"risk": "{}", "id": 7}}', "risk"),
    ],
)
def test_a_lane_that_never_gives_a_rare_label_gets_no_switch_under_any_check(project, check, written, column):
    rows = [{"id": n, "truth": written.format("fraud" if n < 6 else "fine")} for n in range(200)]
    project.write("cases/pay/rows.csv", table(rows))
    project.case("pay", "Payment {{ id }}", [{"kind": check, "expected": "{{ truth }}"}], table="rows.csv")
    right = {row["id"]: row["truth"] for row in rows}
    record(project, {"big": (right, 0.01, 1), "small": (dict.fromkeys(right, written.format("fine")), 0.001, 1)})
    summary = summary_of(project)
    assert summary["versus_baseline"]["small"]["deciding"]["verdict"] == "within_margin"
    assert summary["recommendation"]["headline"] == f"Keep big: small is worse where {column} is fraud"
