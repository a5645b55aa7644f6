import base64
import csv
import re
import sys

import pytest
from playwright.sync_api import expect

from bakeoff.pipeline.lock import run_lock
from bakeoff.store.marks import current_marks
from bakeoff.store.store import Store
from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.judging import respond_with
from support.serving import serving

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
DONE = [{"kind": "contains", "expected": "done"}]


def marks(project):
    return [mark for marks in current_marks(Store(project.evidence)).values() for mark in marks]


def at(page, number):
    expect(page.locator("#position")).to_have_text(re.compile(rf"^{number} of"))


def fill(page, key, text):
    page.keyboard.press(key)
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def sheet(project):
    with (project.results / "score-sheet.csv").open(encoding="utf-8-sig") as file:
        return {row["exact_model_id"]: row for row in csv.DictReader(file)}


@pytest.fixture
def two_answers(project, provider):
    project.cases(2)
    project.run()
    return project


def test_a_blind_review_changes_the_score_sheet_and_the_decision_on_the_next_run(project, provider, page):
    price = {"price": {"input": 1, "output": 1}}
    lanes = {"heron": project.lane("acme/heron-9b", **price), "otter": project.lane("zenith/otter-2", **price)}
    project.configure(lanes=lanes, hourly_rate_usd=60)
    project.cases(8, checks=DONE)
    provider.respond = lambda call: f"I am {call.model}: done {'sloppily' if 'otter' in call.model else 'well'}"
    project.bakeoff("run", expect=0)
    before = sheet(project)["zenith/otter-2"]
    assert project.summary()["versus_baseline"]["otter"]["decision"] == "challenger"
    provider.new_calls()

    responses = []
    page.on("response", lambda response: responses.append(response))
    with serving(project, "review") as served:
        page.goto(served.url)
        for number in range(1, 17):
            at(page, number)
            if sloppy := "sloppily" in page.inner_text("#answer"):
                fill(page, "m", "2,5")
                fill(page, "f", "inc")
                fill(page, "n", "a rather rough answer")
            page.keyboard.press("r" if sloppy else "a")
        expect(page.locator("#agreement")).to_contain_text("agreed on 8 of 16 answers (kappa 0.00)")
        assert accessibility_faults(page) == []
        seen = [f"{one.url} {one.request.post_data} {one.headers} {one.text()}" for one in responses]
        assert len(seen) > 32
        assert not re.search("heron|otter|acme|zenith", "".join([*seen, page.content()]))
    assert sheet(project)["zenith/otter-2"] == before

    project.bakeoff("run", expect=0)

    after = sheet(project)["zenith/otter-2"]
    assert (float(before["acceptance_after_retry"]), float(after["acceptance_after_retry"])) == (1, 0)
    assert float(after["human_repair_minutes"]) == 20
    assert "incomplete" in after["failure_type"]
    assert project.summary()["versus_baseline"]["otter"]["decision"] == "keep_out"
    assert provider.new_calls() == 0


def test_marks_are_saved_at_once_undone_corrected_and_resumed(two_answers, page):
    with serving(two_answers, "review", "--reviewer", "first") as served:
        page.goto(served.url)
        at(page, 1)
        page.keyboard.press("r")
        at(page, 2)
        assert [(mark.reviewer, mark.accepted) for mark in marks(two_answers)] == [("first", False)]
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("Undone")
        assert marks(two_answers) == []
        page.keyboard.press("a")
        at(page, 2)
        page.keyboard.press("k")
        at(page, 1)
        fill(page, "m", "7")
        expect(page.locator("#own")).to_have_text("You accepted it")
        page.keyboard.press("j")
        at(page, 2)
        assert [mark.repair_minutes for mark in marks(two_answers)] == [7]
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("its earlier mark")
        assert [(mark.accepted, mark.repair_minutes) for mark in marks(two_answers)] == [(True, 0)]
        said = served.interrupt()
    assert "first has marked 1 of 2 answers" in said
    assert "Updated results/trial/report.html" in said
    assert "First try" not in said
    for reviewer, resumes_at in ("first", 2), ("second", 1):
        with serving(two_answers, "review", "--reviewer", reviewer) as served:
            page.goto(served.url)
            at(page, resumes_at)


def test_review_time_is_measured_and_can_be_corrected_and_finishing_updates_the_report(two_answers, page):
    page.clock.install()
    with serving(two_answers, "review") as served:
        page.goto(served.url)
        at(page, 1)
        page.clock.run_for("03:00")
        page.keyboard.press("a")
        at(page, 2)
        fill(page, "t", "12")
        page.clock.run_for("01:00")
        page.keyboard.press("a")
        page.get_by_role("button", name="Finish and update the report").click()
        expect(page.locator("#end-title")).to_have_text("The review is finished", timeout=90_000)
        said = served.said()
    assert served.process.returncode == 0
    assert "has marked 2 of 2 answers" in said
    assert "agreed on 2 of 2 answers" in said
    assert "trial: 2 cases" in said
    measured, corrected = sorted(mark.review_minutes for mark in marks(two_answers))
    assert (3 <= measured < 4, corrected) == (True, 12)
    assert two_answers.summary()["lanes"]["a"]["reviewed"] == 2


def test_the_checks_are_shown_only_with_a_mark_and_bad_minutes_are_named(project, provider, page):
    project.cases(1)
    provider.respond = lambda call: "okay"
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        [item] = served.client.get("/marks").json()["items"]
        assert [served.client.get(f"/items/{item}").json()[key] for key in ("passed", "checks")] == [None, None]
        expect(page.locator("#checks-part")).to_be_hidden()
        fill(page, "m", "an hour")
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text('"an hour" are not a number of minutes')
        page.get_by_label("Repair minutes").fill("60")
        page.keyboard.press("Enter")
        assert marks(project) == []  # Enter gives no verdict, whatever was pressed before
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#end-title")).to_have_text("Every answer is marked")
        expect(page.locator("#agreement")).to_contain_text("agreed on 0 of 1 answer")
        page.keyboard.press("k")
        expect(page.locator("#verdict")).to_have_text("Checks failed")
    assert [(mark.accepted, mark.repair_minutes) for mark in marks(project)] == [(True, 60)]


def test_no_correction_is_lost_and_no_key_marks_what_was_not_seen(project, page):
    project.cases(4)
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        waiting, view = [], re.compile(r"/items/[\w-]+$")
        page.route(view, lambda route: waiting.append(route))
        page.keyboard.press("a")
        expect(page.locator("#tally")).to_have_text("1 of 4 marked")
        page.keyboard.press("a")
        while not waiting:
            page.wait_for_timeout(20)
        waiting[0].continue_()
        page.unroute(view)
        at(page, 2)

        page.keyboard.press("k")
        at(page, 1)
        assert len(marks(project)) == 1
        for key, text in ("m", "3"), ("n", "too long"):
            page.keyboard.press(key)
            page.keyboard.type(text)
            page.keyboard.press("Escape")
        page.keyboard.press("j")
        at(page, 2)
        assert [(mark.repair_minutes, mark.note) for mark in marks(project)] == [(3, "too long")]

        for number in 3, 4:
            page.keyboard.press("r")
            at(page, number)
        for _ in range(5):
            page.keyboard.down("u")
        page.keyboard.up("u")
        at(page, 3)
        page.keyboard.press("j")
        at(page, 4)
        assert len(marks(project)) == 2


def test_typing_outlasts_a_reload_and_a_second_tab_is_kept_up_to_date(two_answers, page):
    with serving(two_answers, "review") as served:
        page.goto(served.url)
        at(page, 1)
        page.keyboard.press("j")
        at(page, 2)
        page.get_by_label("Note").fill("half a thought")
        page.reload()
        at(page, 2)
        expect(page.get_by_label("Note")).to_have_value("half a thought")

        other = page.context.new_page()
        other.goto(served.url)
        at(other, 1)
        fill(other, "m", "4")
        other.keyboard.press("r")
        expect(page.locator("#tally")).to_have_text("1 of 2 marked")
        page.get_by_role("button", name="Previous").click()
        expect(page.locator("#own")).to_have_text("You rejected it")
        expect(page.get_by_label("Repair minutes")).to_have_value("4")

        page.get_by_role("button", name="Finish…").click()
        page.get_by_role("button", name="Finish and update the report").click()
        expect(page.locator("#closing")).to_contain_text("The report is up to date", timeout=90_000)
        assert two_answers.summary()["lanes"]["a"]["reviewed"] == 1
        expect(page.locator("#agreement-part")).to_be_hidden()
        assert "agreed" not in served.said()
    page.problems[:] = [problem for problem in page.problems if "ERR_CONNECTION_REFUSED" not in problem]


def test_the_page_says_when_the_report_could_not_be_updated(two_answers, page):
    with serving(two_answers, "review") as served, run_lock(two_answers.comparison()):
        page.goto(served.url)
        for number in 1, 2:
            at(page, number)
            page.keyboard.press("a")
        page.get_by_role("button", name="Finish and update the report").click()
        expect(page.locator("#closing")).to_contain_text("the report does not show them yet", timeout=90_000)
        assert "Then use: bakeoff report" in served.said()


def test_markdown_and_json_are_rendered_with_the_raw_text_a_key_away(project, page):
    answer = "## Plan\n\n| a | b |\n|--:|---|\n| <i>1</i> | [x](javascript:alert(1)) |\n\n![p](http://127.0.0.1/p.png)"
    files = {"data.json": '{"a":1.10,"b":["<b>"]}', "main.py": "## set up\n__all__ = 2*3*4", "notes.md": "# Notes"}
    script = f"print({answer!r})\nfor name, text in {files!r}.items(): open(name, 'w').write(text)\n"
    project.write("agent.py", f"{script}open('pixel.gif', 'wb').write({PIXEL!r})\n")
    project.configure(lanes={"a": {"model": "m1", "harness": "command", "command": [sys.executable, "agent.py"]}})
    project.case("one", checks=[{"kind": "contains", "expected": "Plan"}])
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        expect(page.locator("#answer").get_by_role("cell")).to_have_text(["<i>1</i>", "[x](javascript:alert(1))"])
        assert page.locator("#answer :is(a, img, i)").count() == 0
        expect(page.locator("#file-list button")).to_have_text([*files, "pixel.gif"])
        shown = page.locator("#files").inner_text()
        assert all(text in shown for text in ('{\n  "a": 1.10,', files["main.py"]))
        expect(page.get_by_role("heading", name="Notes")).to_be_visible()

        page.get_by_alt_text("pixel.gif").click()
        assert page.locator("#zoom img").bounding_box()["width"] > 1000
        page.keyboard.press("a")
        page.keyboard.press("Escape")
        page.keyboard.press("v")
        assert page.locator("#answer").inner_text().strip() == answer
        assert files["data.json"] in page.locator("#files").inner_text()
    assert marks(project) == []


def test_the_judge_is_compared_with_the_reviewer_but_not_shown_to_them(project, provider):
    project.configure(judge=project.lane("umpire"))
    project.cases(2)
    respond_with(provider, {"a": "ok"})
    project.run()
    with serving(project, "review") as served:
        for item, accepted in zip(served.client.get("/marks").json()["items"], (True, False), strict=True):
            assert "Reason for" not in served.client.get(f"/items/{item}").text
            served.client.post(f"/items/{item}/mark", json={"accepted": accepted})
        lines = served.client.get("/agreement").json()
    assert "The judge and the reviewers agreed on 1 of 2 answers (kappa 0.00)." in lines


def test_a_mark_that_cannot_be_saved_is_said_to_be_lost(two_answers, page):
    with serving(two_answers, "review") as served:
        page.goto(served.url)
        at(page, 1)
        served.interrupt()
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        at(page, 1)
    page.problems[:] = [problem for problem in page.problems if "ERR_CONNECTION_REFUSED" not in problem]


def test_what_a_model_wrote_is_only_ever_text(project, page):
    markup = "<script>alert(1)</script><img src=x onerror=alert(2)>"
    script = project.write(
        "agent.py",
        f"print({markup!r})\n"
        f"for name in 'page.html', '<b>.svg': open(name, 'w').write({markup!r})\n"
        f"for name in 'pixel.gif', 'data.bin': open(name, 'wb').write({PIXEL!r})\n",
    )
    project.configure(lanes={"a": {"model": "m1", "harness": "command", "command": [sys.executable, script.name]}})
    project.case("one", prompt=markup + " wide" * 50, checks=[{"kind": "contains", "expected": "script"}])
    project.write("cases/one/rubric.md", markup)
    project.write("cases/one/inputs/source.html", markup + "x" * 500)
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        expect(page.locator("#answer")).to_have_text(markup)
        expect(page.locator("#files pre")).to_have_text([markup, markup])
        expect(page.locator("#sources pre")).to_contain_text(markup)
        expect(page.get_by_alt_text("pixel.gif")).to_have_js_property("naturalWidth", 1)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download it").click()
        assert download.value.path().read_bytes() == PIXEL
        [item] = served.client.get("/marks").json()["items"]
        alone = served.client.get(f"/items/{item}/files/2")
        assert (alone.text, alone.headers["content-type"]) == (markup, "text/plain; charset=utf-8")
        assert "sandbox" in alone.headers["content-security-policy"]
        assert accessibility_faults(page) == []
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE)
        assert accessibility_faults(page) == []
        assert not scrolls_sideways(page)
