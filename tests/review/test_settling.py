"""A review asks for what the decision needs, and says whether that has settled it."""

import json
import re

import pytest

from bakeoff.errors import UserError
from bakeoff.review.items import Answers
from bakeoff.review.marking import MarkForm
from bakeoff.review.scope import Selection, scope_of
from bakeoff.review.session import ReviewSession, ScreenForm
from bakeoff.review.sheet import import_sheet
from support.logs import as_lines
from support.project import ROOT
from support.recorded import half_alike, recorded


def start(project, reviewer="first", **selection):
    return ReviewSession(Answers(project.comparison()), Selection(**selection), reviewer)


def mark(session, screens, accepts=lambda item: True):
    for screen in screens:
        session.save(screen, ScreenForm(answers=tuple(MarkForm(accepted=accepts(item)) for item in screen.items)))


def test_an_equal_candidate_is_settled_by_the_cases_that_the_headline_names(project):
    recorded(project, half_alike(140, "big", "small", "mid"), big=0.2, small=0.02, mid=0.1)
    needed = project.summary()["recommendation"]["more_reviews"]
    session = start(project)
    assert (session.scope.sides, len(session.screens)) == (("big", "small"), needed)
    assert needed <= 40 and f"It takes {needed} cases" in session.scope.outlook
    assert {len(screen.items) for screen in session.scope.screens} == {2}

    mark(session, session.scope.screens[:5])
    assert session.outcome()[0].advice == ""
    assert (start(project).cases_left(), start(project).scope.cases) == (needed - 5, needed)
    assert start(project, "second").scope.screens == session.scope.screens[5:]

    mark(session, session.scope.screens[5:])
    ending, _ = session.outcome()
    assert (ending.verdict, ending.more) == ("It is settled.", 0)
    assert ending.advice.startswith("Switch from big to small")
    assert start(project, lane="mid").scope.sides == ("big", "mid")
    assert start(project, lane="big", sample=3).scope.sides == ("big",)
    with pytest.raises(UserError, match='did you mean "small"'):
        start(project, lane="smal")


def test_a_review_that_leaves_it_open_can_go_on(project):
    recorded(project, half_alike(140, "big", "small"), big=0.2, small=0.02)
    session = start(project)
    first = session.scope.screens
    lost = {screen.case.name for screen in first[:2]}
    mark(session, first, lambda item: item.case.name not in lost or "big" in item.attempt.reply.answer)
    ending, _ = session.outcome()
    assert ending.verdict == "It is not settled yet." and ending.more > 0
    session.extend()
    assert (session.scope.screens[: len(first)], session.cases_left()) == (first, ending.more)


def test_where_no_review_could_settle_it_that_is_said_first_with_what_would(project):
    recorded(project, half_alike(6, "big", "small"), big=0.2, small=0.02)
    more = project.summary()["recommendation"]["more_cases"]
    outlook = scope_of(Answers(project.comparison()), Selection()).outlook
    assert outlook.startswith("No review can settle") and f"Add {more} cases" in outlook


def test_the_labels_that_the_manual_shows_are_read(project):
    recorded(project, {("c01", "big"): "Long", ("c01", "small"): "Short"}, big=0.2, small=0.02)
    [labels] = re.findall(r"```csv\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL)
    import_sheet(project.comparison(), project.write("labels.csv", labels), "first")
    [entry] = (session := start(project)).entries().values()
    assert session.scope.screens[0].items[entry.better == "right"].attempt.reply.answer == "Long"
    assert entry.better != "same"


def test_a_policy_is_reviewed_by_the_answers_that_it_delivers(project):
    recorded(project, half_alike(8, "big", "small"), big=0.2, small=0.02)
    project.configure(policies={"split": {"route": "id", "to": {"q1": "small", "q2": "small"}, "otherwise": "big"}})
    [screen] = start(project, lane="split", sample=8).scope.screens
    assert {item.attempt.reply.answer for item in screen.items} == {"From big", "From small"}


@pytest.mark.parametrize(
    ("baseline", "candidate", "preferred", "answer"),
    [("chatgpt", "tulu_65B", (74, 70), "switch"), ("tulu_65B", "tulu_human_only_65B", (100, 34), "keep")],
)
def test_peoples_preference_among_accepted_answers_holds_a_switch(
    project, reference_data, baseline, candidate, preferred, answer
):
    source = reference_data / "tulu-preferences" / f"{baseline}-vs-{candidate}.jsonl"
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    rejected = {row["id"] for row in rows if not row["human"]}
    rows = [row for row in rows if row["id"] not in rejected]
    recorded(project, {(row["id"], row["model"]): row["answer"] for row in rows}, **{baseline: 0.2, candidate: 0.02})
    labels = ({"id": r["id"], "lane": r["model"], "accepted": True, "preferred": r["preferred"]} for r in rows)
    import_sheet(project.comparison(), project.write("labels.jsonl", as_lines(labels)), "tulu", random_sample=True)
    project.run()
    summary = project.summary()
    found = summary["versus_baseline"][candidate]["preference"]
    assert ((found["losses"], found["wins"]), summary["recommendation"]["answer"]) == (preferred, answer)
