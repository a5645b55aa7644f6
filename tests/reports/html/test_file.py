"""report.html as a file: what it holds, and how large it gets."""

import json
import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.reports.html.texts import Texts
from bakeoff.reports.pictures import Scale
from support.project import Project
from support.showcase import CASES, PRIVATE

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def report(project):
    return (project.results / "report.html").read_text()


def test_a_plain_search_finds_lanes_cases_and_the_note(showcase):
    text = report(showcase)
    assert text.startswith("<!doctype html>")
    assert [name for name in (*showcase.config["lanes"], *CASES, "Letters from March.") if name not in text] == []


def test_the_same_evidence_gives_the_same_file(project):
    project.cases(2)
    project.run()
    before = report(project)
    (project.results / "report.html").unlink()
    project.bakeoff("report", expect=0)
    assert report(project) == before


def test_no_text_leaves_out_all_that_can_quote_a_prompt_or_an_answer(showcase, tmp_path, page):
    copy = Project(tmp_path / "copy", showcase.provider)
    shutil.copytree(showcase.folder, copy.folder, dirs_exist_ok=True)
    quotes = (PRIVATE, "12.80", "approved", "letter.txt", "Reason for quality", "Overloaded")
    assert all(quote in report(copy) for quote in quotes)
    copy.bakeoff("report", "--no-text", expect=0)
    bare = copy.results / "report-no-text.html"
    assert [quote for quote in quotes if quote in bare.read_text()] == [] and PRIVATE in report(copy)
    page.goto(f"{bare.as_uri()}#case=rescued&lane=small")
    shown = page.locator(".chosen").inner_text()
    assert all(words in shown for words in ("pass on retry", "check: number", "criterion 1: 4 of 5"))
    assert "left out" in page.locator("#no-text").inner_text()


def test_report_text_false_also_drops_a_quote_in_a_warning(project, provider):
    project.cases(4)
    provider.respond = lambda call: PRIVATE
    project.configure(report_text=False)
    project.run()
    assert "recurring_failure" in [warning["kind"] for warning in project.summary()["warnings"]]
    assert PRIVATE not in report(project)


def test_long_answers_that_swell_when_escaped_stay_under_15_mb(project):
    project.case("t", "{{ id }}", [{"kind": "contains", "expected": "end"}], table="rows.csv")
    project.write("cases/t/rows.csv", "id\n" + "".join(f"r{n}\n" for n in range(120)))
    rows = ({"id": f"r{n}", "model": "m", "answer": f"start{n}{'<語' * 25_000}end{n}."} for n in range(120))
    project.write("old.jsonl", "\n".join(map(json.dumps, rows)))
    project.configure(lanes={"a": {"model": "m", "harness": "recorded", "answers": "old.jsonl"}})
    project.run()
    text = report(project)
    assert 10_000_000 < len(text.encode()) < 15_000_000
    assert all(words in text for words in ("120 long texts are shortened", "start119", "end119."))


@seeded
@given(st.lists(st.text("a<語\n", max_size=300), max_size=12, unique=True), st.integers(150, 3000))
def test_texts_fit_their_room_and_only_the_longest_lose_their_middle(given, room):
    texts = Texts(shown=True)
    assert [texts.add(text) for text in given + given] == [*range(len(given))] * 2
    encoded, count = texts.fitted(room)
    pairs = list(zip(given, json.loads(encoded), strict=True))
    cut = [(text, kept) for text, kept in pairs if kept != text]
    assert len(encoded) <= room
    assert len(cut) == count
    assert all(text.startswith(start) and text.endswith(end) for text, (start, end) in cut)
    assert all(len(whole) < len(text) for whole, kept in pairs if kept == whole for text, _ in cut)


@seeded
@given(st.floats(-1, 0), st.just(0) | st.floats(1e-9, 1e7))
def test_a_scale_covers_its_range_with_a_few_ticks(low, high):
    scale = Scale.over(round(low, 4), high, str)
    assert 0 <= scale.at(round(low, 4)) <= scale.at(high) <= 100
    assert 2 <= len(scale.ticks) <= 7
