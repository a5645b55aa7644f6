"""Labels that were made elsewhere, and how a mark records the way in which its case was chosen."""

import csv

import pytest

from bakeoff.errors import UserError
from bakeoff.review.items import Answers
from bakeoff.review.marking import MarkForm
from bakeoff.review.scope import Selection
from bakeoff.review.session import ReviewSession, ScreenForm
from bakeoff.review.sheet import import_sheet


def bring(project, text, name="labels.csv", **options):
    return import_sheet(project.comparison(), project.write(name, text), "first", **options)


def verdicts(project):
    return {
        (row["case"], row["lane"]): row["human_accepted"] for row in project.run() if row["human_accepted"] is not None
    }


@pytest.fixture
def table(project):
    """Fifty rows, which two lanes answer differently."""
    project.write("cases/t/rows.csv", "id\n" + "".join(f"q{n}\n" for n in range(50)))
    project.case("t", "Question {{ id }}", [{"kind": "contains", "expected": "ok"}], table="rows.csv")
    project.write("answers.csv", "id,model,answer\n" + "".join(f"q{n},{m},ok {m}\n" for n in range(50) for m in "ab"))
    project.configure(lanes={m: {"model": m, "harness": "recorded", "answers": "answers.csv"} for m in "ab"})
    project.run()
    return project


def calibrated(project):
    project.run()
    return project.summary()["versus_baseline"]["b"]["calibrated"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "id,lane,accepted\nc01,heron,no\nc03,otter,yes\n"),
        ("l.csv", "\ufeffLabels of May\r\n\r\nLane;ID;Accepted\r\nHeron; c01 ;FALSCH\r\n;;\r\nOTTER;c03;WAHR\r\n"),
        ("l.jsonl", '{"id": "c01", "lane": "heron", "accepted": false}\n{"id": "c03", "lane": "otter", "accepted": 1}'),
    ],
)
def test_labels_are_read_as_people_save_them(answered, name, text):
    assert bring(answered, text, name).saved == 2
    assert verdicts(answered) == {("c01", "heron"): False, ("c03", "otter"): True}


def test_labels_for_other_lanes_and_cases_are_passed_over_and_named(answered):
    lane, case, _ = bring(answered, "id,lane,accepted\nc01,heron,no\nc01,oter,no\nc99,heron,no\n").notices
    assert 'no such lane: 1 row, with oter (did you mean "otter"?)' in lane and "no such id: 1 row, with c99" in case
    assert verdicts(answered) == {("c01", "heron"): False}


@pytest.mark.parametrize(
    ("text", "options", "why"),
    [
        ("id,model,accepted\nc01,heron,no\n", {}, 'the columns "id" and "lane"'),
        ("id,lane,accepted\nc01,crane,no\n", {}, "no row names an answer"),
        ("id,lane,accepted\nc01,heron,no\n,heron,no\n", {}, "line 3 .* both an id and a lane"),
        ("id,lane,accepted\nc01,heron,no\nc01,heron,yes\n", {}, "marks the same item differently"),
        ("id,lane,accepted,repeat\nc01,heron,no,2\n", {}, "a number from 1 to 1"),
        ("id,lane,accepted,blind\nc01,heron,no,mostly\n", {}, "yes or no under blind"),
        ("item,accepted\nitem-1,no\n", {"random_sample": True}, "Leave out --random-sample"),
    ],
)
def test_a_faulty_file_of_labels_is_explained_and_nothing_is_imported(answered, text, options, why):
    with pytest.raises(UserError, match=why):
        bring(answered, text, **options)
    assert verdicts(answered) == {}


def test_with_repeats_a_label_must_say_which_answer_it_means(answered, provider):
    provider.respond = lambda call: f"done by {call.model}"
    answered.configure(repeats=2)
    answered.run()
    with pytest.raises(UserError, match="under repeat"):
        bring(answered, "id,lane,accepted\nc01,heron,no\n")
    bring(answered, "id,lane,repeat,accepted\nc01,heron,2,no\n")
    assert [row["repeat"] for row in answered.run() if row["human_accepted"] is False] == [2]


def test_labels_are_a_sample_only_on_the_users_word_and_blind_only_if_they_say_so(table):
    labels = "id,lane,accepted\n" + "".join(f"q{n},{lane},yes\n" for n in range(45) for lane in "ab")
    bring(table, labels)
    assert calibrated(table) is None
    assert (
        "Imported 90 marks"
        in table.bakeoff("review", "--import", "labels.csv", "--random-sample", "--reviewer", "first", expect=0).said
    )
    assert calibrated(table)["reviewed_cases"] == 45

    def is_blind():
        return next(g["met"] for g in table.summary()["versus_baseline"]["b"]["gates"] if g["name"] == "reviewed")

    assert not is_blind()
    bring(table, labels.replace("accepted\n", "accepted,blind\n").replace("yes\n", "yes,yes\n"), random_sample=True)
    table.run()
    assert is_blind()


def test_a_packet_of_another_seed_is_a_sample_up_to_its_first_gap(table):
    table.bakeoff("review", "--export", "packet", "--sample", "30", "--seed", "7", "--hide-checks", expect=0)
    with (table.folder / "packet/marks.csv").open() as sheet:
        rows = list(csv.DictReader(sheet))
    del rows[2 * 23]
    bring(table, "item,accepted,seed\n" + "".join(f"{row['item']},yes,{row['seed']}\n" for row in rows))
    assert calibrated(table)["reviewed_cases"] == 23


def test_a_review_in_the_page_may_stop_early(table):
    session = ReviewSession(Answers(table.comparison()), Selection(sample=24, seed=3), "first")
    for screen in session.scope.screens[:21]:
        session.save(screen, ScreenForm(answers=(MarkForm(accepted=True),) * 2))
    assert (session.cases_left(), calibrated(table)["reviewed_cases"]) == (3, 21)
