"""What a mark belongs to, and whose it is."""

import shutil

import pytest

from bakeoff.errors import UserError
from bakeoff.review.items import Answers, item_id
from bakeoff.review.sheet import import_sheet
from bakeoff.store.marks import MarkedAnswers, preferences, save_marks
from bakeoff.store.records import Mark, now
from bakeoff.store.store import Store
from support.project import Project


def bring(project, text, reviewer="first", **options):
    return import_sheet(project.comparison(), project.write("labels.csv", text), reviewer, **options)


def verdicts(project):
    return [row["human_accepted"] for row in project.run()]


def stored(project):
    return sorted((mark.reviewer, mark.accepted) for mark in MarkedAnswers(Store(project.evidence)).all)


def attempt_id(project, case="c01", lane="a"):
    return project.record("run", case, lane)["attempts"][0]["id"]


def mark_attempt(project, accepted, **cell):
    """As marks were stored before they named the answer."""
    mark = Mark(attempt=attempt_id(project, **cell), reviewer="first", at=now(), accepted=accepted)
    save_marks(Store(project.evidence), [mark])


@pytest.mark.parametrize("by_attempt", [False, True])
def test_a_mark_reaches_the_same_answer_in_any_lane_repeat_or_round_but_no_other_question(project, by_attempt):
    project.cases(2)
    project.run()
    mark_attempt(project, False) if by_attempt else bring(project, "id,lane,accepted\nc01,a,no\n")
    project.configure(lanes={"b": project.lane("b"), "c": project.lane("c")}, repeats=2, round="later")
    assert verdicts(project) == [False] * 4 + [None] * 4
    project.case("c01", "Another question")
    assert verdicts(project) == [None] * 8


@pytest.mark.parametrize("by_attempt", [False, True])
def test_a_merge_keeps_the_rejections_of_the_copy_whose_answers_came_later(tmp_path, provider, by_attempt):
    earlier, later = (Project(tmp_path / name, provider) for name in ("earlier", "later"))
    for project in earlier, later:
        project.cases(1)
        project.run()
    mark_attempt(later, False) if by_attempt else bring(later, "id,lane,accepted\nc01,a,no\n")
    shutil.copytree(earlier.evidence, later.evidence, dirs_exist_ok=True)
    assert verdicts(later) == [False]
    assert attempt_id(later) == attempt_id(earlier)


def test_taking_back_the_mark_on_one_attempt_leaves_that_on_its_twin(project):
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    project.cases(1)
    project.run()
    for lane, accepted in ("a", False), ("b", True), ("b", None):
        mark_attempt(project, accepted, lane=lane)
    assert verdicts(project) == [False, False]


def test_a_sheet_that_names_attempts_still_comes_back_and_a_rejection_of_the_same_answer_wins(project):
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")})
    project.cases(1)
    project.run()
    one, other = (item_id(attempt_id(project, lane=lane)) for lane in "ab")
    project.configure(round="later")
    project.run()
    [notice] = bring(project, f"item,accepted\n{one},no\n{other},yes\n").notices
    assert "another row rejects the very same answer: 1 row" in notice
    assert verdicts(project) == [False, False]


def test_a_reviewer_is_the_same_in_any_letter_case(answered):
    bring(answered, "id,lane,accepted\nc01,heron,yes\nc02,heron,yes\n", "First")
    bring(answered, "id,lane,accepted\nc01,heron,no\n", "FIRST")
    assert stored(answered) == [("First", False), ("First", True)]


def test_a_changed_copy_of_anothers_sheet_never_replaces_their_marks(answered):
    sheet = "id,lane,accepted,reviewer\nc01,heron,{0},first\nc02,heron,{0},{1}\n"
    bring(answered, sheet.format("yes", ""), "login", named=False)
    assert "Filed under second" in " ".join(bring(answered, sheet.format("no", ""), "second").notices)
    with pytest.raises(UserError, match="would replace 1 mark of first"):
        bring(answered, sheet.format("no", "third"), "third")
    assert stored(answered) == [("first", True)] * 2 + [("second", False)] * 2


def test_an_import_that_was_killed_after_storing_its_marks_updates_the_outputs_when_it_is_run_again(answered):
    bring(answered, "id,lane,accepted\nc01,heron,no\n")
    assert answered.rows()[0]["human_accepted"] is None
    said = answered.bakeoff("review", "--import", "labels.csv", "--reviewer", "first", expect=0).said
    assert ("Imported 0 marks" in said, answered.rows()[0]["human_accepted"]) == (True, False)


def compared(project, case, *lanes):
    answers, marked = Answers(project.comparison()), MarkedAnswers(Store(project.evidence))
    items = [answers.of(case, lane, 1) for lane in lanes]
    return preferences(*(part for item in items for part in (item.attempt, marked.on(item.case, item.attempt))))


@pytest.mark.parametrize(
    ("heron", "otter", "found"),
    [
        ("yes,", "yes,yes", [1]),
        ("yes,✓", "yes,", [-1]),
        ("no,TRUE", "yes,FALSE", [-1]),
        ("yes,no", "yes,no", [0]),
        ("yes,", "yes,", []),
    ],
)
def test_a_preference_is_imported(answered, heron, otter, found):
    bring(answered, f"id,lane,accepted,preferred\nc01,heron,{heron}\nc01,otter,{otter}\n")
    assert compared(answered, "c01", "otter", "heron") == found


@pytest.mark.parametrize(
    ("cells", "why"),
    [("yes,yes", "In a tie, write yes for neither"), (",yes", "preferred but has no verdict"), ("yes,2", "Under pref")],
)
def test_a_preference_that_cannot_be_meant_is_refused(answered, cells, why):
    with pytest.raises(UserError, match=why):
        bring(answered, f"id,lane,accepted,preferred\nc01,heron,yes,yes\nc01,otter,{cells}\n")
    assert stored(answered) == []


def test_a_preference_outlasts_the_baselines_comparison_with_another_candidate(answered, provider):
    answered.configure(lanes=answered.config["lanes"] | {"stoat": answered.lane("stoat")})
    provider.respond = lambda call: "done, briefly"
    answered.run()
    rows = "id,lane,accepted,preferred\nc01,heron,yes,{0}\nc01,{1},yes,no\nc02,heron,yes,{2}\nc02,{1},yes,\n"
    bring(answered, rows.format("yes", "otter", ""))
    bring(answered, rows.format("no", "stoat", "yes"))
    found = [compared(answered, case, lane, "heron") for lane in ("otter", "stoat") for case in ("c01", "c02")]
    assert found == [[-1], [0], [0], [-1]]
    assert compared(answered, "c01", "otter", "stoat") == []
