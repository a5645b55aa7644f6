import base64
import re
import sys

import pytest
from playwright.sync_api import expect

from bakeoff.pipeline.lock import run_lock
from bakeoff.review.items import Answers
from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.store import Store
from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.judging import respond_with
from support.recorded import half_alike, recorded
from support.serving import serving

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACH5BAEAAAAALAAAAAABAAEAAAICRAEAOw==")
VIEW = re.compile(r"/screens/\w+$")
DONE = [{"kind": "contains", "expected": "done"}]


def marks(project):
    return MarkedAnswers(Store(project.evidence)).all


def at(page, number):
    expect(page.locator("#position")).to_have_text(f"Case {number}")


def fill(page, key, text):
    page.keyboard.press(key)
    page.keyboard.type(text)
    page.keyboard.press("Enter")


@pytest.fixture
def two_answers(project, provider):
    project.cases(2)
    project.run()
    return project


@pytest.fixture
def pairs(project, provider):
    """Four cases in two lanes. The first lane is thorough, and the second brief."""
    price = {"price": {"input": 1, "output": 1}}
    lanes = {"heron": project.lane("acme/heron-9b", **price), "otter": project.lane("zenith/otter-2", **price)}
    project.configure(lanes=lanes)
    project.cases(4, checks=DONE)
    provider.respond = lambda call: f"I am {call.model}: done {'briefly' if 'otter' in call.model else 'thoroughly'}."
    project.run()
    provider.new_calls()
    return project


def brief_side(page):
    return ["briefly" in text for text in page.locator(".said").all_inner_texts()].index(True)


def test_two_answers_are_compared_blind_and_by_keyboard_alone(pairs, provider, page):
    responses = []
    page.on("response", lambda response: responses.append(response))
    with serving(pairs, "review") as served:
        page.goto(served.url)
        at(page, 1)
        expect(page.locator("#tally")).to_have_text("4 of 4 cases to go")
        assert sorted(page.locator(".said mark").all_inner_texts()) == ["briefly", "thoroughly"]
        left, right = (page.locator(".answer").nth(n).bounding_box() for n in (0, 1))
        assert (left["y"], left["x"] + left["width"]) == (right["y"], right["x"])
        assert accessibility_faults(page) == []

        brief = brief_side(page)
        for key, text in ("m", "2,5"), ("f", "inc"), ("n", "a rather rough answer"):
            fill(page, "Shift+" * brief + key, text)
        page.keyboard.press("21"[brief])
        for number, keys in (2, ["a", "s"]), (3, ["r", "s"]):
            at(page, number)
            for key in keys:
                page.keyboard.press(key)
        at(page, 4)
        seen = [f"{one.url} {one.request.post_data} {one.headers} {one.text()}" for one in responses]
        assert len(seen) > 16
        assert not re.search("heron|otter|acme|zenith", "".join([*seen, page.content()]))
        page.keyboard.press("a")
        page.keyboard.press(("ArrowLeft", "ArrowRight")[brief_side(page)])
        expect(page.locator("#agreement")).to_contain_text("agreed on 5 of 8 answers")
        assert accessibility_faults(page) == []

    answers = Answers(pairs.comparison())
    brief = {answers.of(f"c0{n}", "otter", 1).attempt.id for n in (1, 2, 3, 4)}
    own = [mark for mark in marks(pairs) if mark.attempt in brief]
    assert [(mark.accepted, mark.preferred, mark.tied) for mark in own] == [
        (False, False, False),
        (True, False, True),
        (False, False, True),
        (True, True, False),
    ]
    assert (own[0].repair_minutes, own[0].failure_type, own[0].note) == (2.5, "incomplete", "a rather rough answer")
    assert [row["repair_minutes"] for row in pairs.run() if row["repair_minutes"]] == [2.5]
    assert provider.new_calls() == 0


def test_the_page_counts_down_says_whether_it_is_settled_and_goes_on(project, page):
    recorded(project, half_alike(140, "big", "small"), big=0.2, small=0.02)
    with serving(project, "review", "--sample", "1") as served:
        page.goto(served.url)
        at(page, 1)
        needed = project.summary()["recommendation"]["more_reviews"]
        expect(page.locator("#outlook")).to_have_text(f"This review has 1 case. The decision needs {needed}.")
        for key in "as":
            page.keyboard.press(key)
        expect(page.locator("#end-title")).to_have_text("Every case is marked. It is not settled yet.")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        at(page, 2)
        expect(page.locator("#tally")).to_have_text(f"{needed - 1} of {needed} cases to go")


def test_on_a_phone_the_verdicts_stay_in_reach_and_one_undo_takes_back_the_case(pairs, page):
    page.set_viewport_size(PHONE)
    with serving(pairs, "review") as served:
        page.goto(served.url)
        at(page, 1)
        assert not scrolls_sideways(page)
        for name in "Both", "Answer 2":
            expect(page.get_by_role("button", name=name)).to_be_in_viewport(ratio=1)
            page.get_by_role("button", name=name).click()
        at(page, 2)
        assert [mark.preferred for mark in marks(pairs)] == [False, True]
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#status")).to_have_text("Undone: case 1 has no mark.")
    assert marks(pairs) == []


@pytest.mark.parametrize("begin", [lambda page: page.keyboard.press("n"), lambda page: page.click("#note-0")])
def test_a_note_that_is_begun_while_the_next_case_loads_goes_to_that_case(two_answers, page, begin):
    with serving(two_answers, "review") as served:
        page.goto(served.url)
        at(page, 1)
        waiting = []
        page.route(VIEW, lambda route: waiting.append(route))
        page.keyboard.press("a")
        while not waiting:
            page.wait_for_timeout(20)
        begin(page)
        page.keyboard.type("a rude remark, ")
        waiting[0].continue_()
        at(page, 2)
        page.keyboard.type("and junk")
        expect(page.locator("#note-0")).to_have_value("a rude remark, and junk")
        assert [(mark.accepted, mark.note) for mark in marks(two_answers)] == [(True, "")]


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
        expect(page.locator(".own").first).to_have_text("You accepted it")
        page.keyboard.press("j")
        at(page, 2)
        assert [mark.repair_minutes for mark in marks(two_answers)] == [7]
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("its earlier mark")
        assert [(mark.accepted, mark.repair_minutes) for mark in marks(two_answers)] == [(True, 0)]
        said = served.interrupt()
    assert "first has marked 1 of 2 cases" in said
    assert "Updated results/trial/report.html" in said
    assert "First try" not in said
    for reviewer, resumes_at in ("first", 2), ("second", 1):
        with serving(two_answers, "review", "--reviewer", reviewer) as served:
            page.goto(served.url)
            at(page, resumes_at)


def test_review_time_stops_over_lunch_and_finishing_updates_the_report(two_answers, page):
    page.clock.install()
    with serving(two_answers, "review") as served:
        page.goto(served.url)
        at(page, 1)
        page.clock.fast_forward("01:00")
        page.keyboard.press("a")
        at(page, 2)
        page.clock.fast_forward("01:00:00")
        page.keyboard.press("a")
        page.get_by_role("button", name="Finish and update the report").click()
        expect(page.locator("#end-title")).to_have_text("The review is finished", timeout=90_000)
        said = served.said()
    assert served.process.returncode == 0
    assert "has marked 2 of 2 cases" in said
    read, lunch = sorted(mark.review_minutes for mark in marks(two_answers))
    assert (int(read), int(lunch + 0.1)) == (1, 2)
    assert two_answers.summary()["lanes"]["a"]["reviewed"] == 2


def test_the_checks_are_shown_only_with_a_mark_and_bad_minutes_are_named(project, provider, page):
    project.cases(1)
    provider.respond = lambda call: "okay"
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        [screen] = served.client.get("/marks").json()["marks"]
        [answer] = served.client.get(f"/screens/{screen}").json()["answers"]
        assert (answer["verdict"], answer["checks"]) == (None, None)
        fill(page, "m", "an hour")
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text('"an hour" are not a number of minutes')
        page.locator("#repair_minutes-0").fill("60")
        page.keyboard.press("Enter")
        assert marks(project) == []  # Enter gives no verdict, whatever was pressed before
        page.get_by_role("button", name="Accept").click()
        expect(page.locator("#end-title")).to_contain_text("Every case is marked")
        expect(page.locator("#agreement")).to_contain_text("agreed on 0 of 1 answer")
        page.keyboard.press("k")
        expect(page.locator(".verdict").first).to_have_text("Checks failed")
    assert [(mark.accepted, mark.repair_minutes) for mark in marks(project)] == [(True, 60)]


def test_no_correction_is_lost_and_no_key_marks_what_was_not_seen(project, page):
    project.cases(4)
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        waiting = []
        page.route(VIEW, lambda route: waiting.append(route))
        page.keyboard.press("a")
        expect(page.locator("#tally")).to_have_text("3 of 4 cases to go")
        page.keyboard.press("a")
        while not waiting:
            page.wait_for_timeout(20)
        waiting[0].continue_()
        page.unroute(VIEW)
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
        page.locator("#note-0").fill("half a thought")
        page.reload()
        at(page, 2)
        expect(page.locator("#note-0")).to_have_value("half a thought")

        other = page.context.new_page()
        other.goto(served.url)
        at(other, 1)
        fill(other, "m", "4")
        other.keyboard.press("r")
        expect(page.locator("#tally")).to_have_text("1 of 2 cases to go")
        page.get_by_role("button", name="Previous").click()
        expect(page.locator(".own").first).to_have_text("You rejected it")
        expect(page.locator("#repair_minutes-0")).to_have_value("4")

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


def test_code_a_diff_and_yaml_lose_no_character_beside_each_other(project, provider, page):
    texts = {
        "a": "def f(x, y):\n    return x**2 + y**2\n\n- old\n+ new\n\n## web\nports:\n  - 80\n__all__ = 😀 &amp; a\\_b",
        "b": "def f(x, y):\n  return x**2 - y**2\n\n- old\n+ new\n\n## web\nports:\n  - 80\n__all__ = 😁 &amp; a\\_b",
    }
    project.configure(lanes={name: project.lane(name) for name in texts})
    project.case("one", texts["a"])
    provider.respond = lambda call: texts[call.model]
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        assert sorted(page.locator(".said").all_inner_texts()) == sorted(texts.values())
        assert page.inner_text("#assignment") == texts["a"]
        assert sorted(page.locator("mark").all_text_contents()) == ["\n  ", "\n    ", "+", "-", "😀", "😁"]


def test_json_is_indented_and_markdown_is_a_key_away(project, page):
    answer = "## Plan\n\n| a | b |\n|--:|---|\n| <i>1</i> | [x](javascript:alert(1)) |\n\n![p](http://127.0.0.1/p.png)"
    files = {"data.json": '{"a":1.10,"b":["<b>"]}', "main.py": "## set up\n__all__ = 2*3*4", "notes.md": "# Notes"}
    script = f"print({answer!r})\nfor name, text in {files!r}.items(): open(name, 'w').write(text)\n"
    project.write("agent.py", f"{script}open('pixel.gif', 'wb').write({PIXEL!r})\n")
    project.configure(lanes={"a": {"model": "m1", "harness": "command", "command": [sys.executable, "agent.py"]}})
    project.case("one", checks=[{"kind": "contains", "expected": "Plan"}])
    project.run()
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        assert page.inner_text(".said").strip() == answer
        page.keyboard.press("v")
        expect(page.locator(".said").get_by_role("cell")).to_have_text(["<i>1</i>", "[x](javascript:alert(1))"])
        assert page.locator(".said :is(a, img, i)").count() == 0
        expect(page.locator(".file-list button")).to_have_text([*files, "pixel.gif"])
        shown = page.inner_text(".files")
        assert all(text in shown for text in ('{\n  "a": 1.10,', files["main.py"]))
        expect(page.get_by_role("heading", name="Notes")).to_be_visible()

        page.get_by_alt_text("pixel.gif").click()
        assert page.locator("#zoom img").bounding_box()["width"] > 1000
        page.keyboard.press("a")
        page.keyboard.press("Escape")
    assert marks(project) == []


def test_the_judge_is_compared_with_the_reviewer_but_not_shown_to_them(project, provider):
    project.configure(judge=project.lane("umpire"))
    project.cases(2)
    respond_with(provider, {"a": "ok"})
    project.run()
    with serving(project, "review") as served:
        for screen, accepted in zip(served.client.get("/marks").json()["marks"], (True, False), strict=True):
            served.client.post(f"/screens/{screen}/mark", json={"answers": [{"accepted": accepted}]})
            assert "Reason for" not in served.client.get(f"/screens/{screen}").text
        lines = served.client.get("/outcome").json()["agreement"]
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
        expect(page.locator(".said").first).to_have_text(markup)
        expect(page.locator(".files pre")).to_have_text([markup, markup])
        expect(page.locator("#sources pre")).to_contain_text(markup)
        expect(page.get_by_alt_text("pixel.gif")).to_have_js_property("naturalWidth", 1)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download it").click()
        assert download.value.path().read_bytes() == PIXEL
        [item] = Answers(project.comparison()).items
        alone = served.client.get(f"/items/{item}/files/2")
        assert (alone.text, alone.headers["content-type"]) == (markup, "text/plain; charset=utf-8")
        assert "sandbox" in alone.headers["content-security-policy"]
        assert accessibility_faults(page) == []
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE)
        assert accessibility_faults(page) == []
        assert not scrolls_sideways(page)


@pytest.fixture
def three_lanes(project):
    """The baseline's answer stands on two screens."""
    recorded(
        project, {("q", lane): f"Text {n}" for n, lane in enumerate(["big", "s1", "s2"])}, big=0.2, s1=0.02, s2=0.01
    )
    return project


def baseline_side(page):
    return page.locator(".said").all_inner_texts().index("Text 0")


def verdicts(project):
    return sorted((mark.accepted, mark.note) for mark in marks(project))


def reject_the_baseline(page, note=None):
    """Returns once the page has moved on."""
    expect(page.locator(".said")).to_contain_text(["Text", "Text"])
    side, texts = baseline_side(page), page.locator(".said").all_inner_texts()
    if note:
        fill(page, "Shift+" * side + "n", note)
    page.keyboard.press("21"[side])
    expect(page.locator(".said:visible", has_text=texts[1 - side])).to_have_count(0)


def back_reload_and_undo(page):
    page.keyboard.press("k")
    at(page, 1)
    page.reload()
    at(page, 1)
    page.keyboard.press("u")
    expect(page.locator("#status")).to_have_text("Undone: case 1 has no mark.")


def test_undo_after_a_reload_keeps_the_mark_that_an_answer_got_on_another_screen(three_lanes, page):
    with serving(three_lanes, "review", "--all") as served:
        page.goto(served.url)
        reject_the_baseline(page, "wrong total")
        reject_the_baseline(page)
        back_reload_and_undo(page)
        assert verdicts(three_lanes) == [(False, "wrong total"), (True, "")]
        page.keyboard.press("k")
        expect(page.locator("#better [aria-pressed=true]")).to_have_count(1)
        page.keyboard.press("u")
        expect(page.locator(".own:visible")).to_have_count(0)
    assert marks(three_lanes) == []


def shows_no_note(page):
    assert [page.input_value(f"#note-{side}") for side in (0, 1)] == ["", ""]


def test_an_earlier_mark_stays_hidden_until_the_screen_is_decided_and_is_kept(three_lanes, page):
    with serving(three_lanes, "review", "--lane", "s1") as served:
        page.goto(served.url)
        reject_the_baseline(page, "wrong total")
        expect(page.locator("#end-title")).to_contain_text("Every case is marked")
    with serving(three_lanes, "review", "--lane", "s2") as served:
        page.goto(served.url)
        at(page, 1)
        shows_no_note(page)
        page.keyboard.press("r")
        expect(page.locator("#status")).to_contain_text("Which answer is better?")
        page.reload()
        at(page, 1)
        shows_no_note(page)
        page.keyboard.press("s")
        expect(page.locator("#end-title")).to_contain_text("Every case is marked")
        assert verdicts(three_lanes) == [(False, ""), (False, "wrong total"), (True, "")]
        back_reload_and_undo(page)
        shows_no_note(page)
    assert verdicts(three_lanes) == [(False, "wrong total"), (True, "")]


@pytest.mark.parametrize(("key", "note"), [("a", ""), ("r", "too long")])
def test_an_earlier_mark_is_replaced_only_once_the_reviewer_is_told(three_lanes, page, key, note):
    earlier = [(False, "wrong total"), (True, "")]
    with serving(three_lanes, "review", "--all") as served:
        page.goto(served.url)
        reject_the_baseline(page, "wrong total")
        if note:
            fill(page, "Shift+" * baseline_side(page) + "n", note)
        page.keyboard.press(key)
        expect(page.get_by_role("alert")).to_contain_text("You marked one of these answers before")
        assert verdicts(three_lanes) == earlier
        page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text("Your earlier mark is replaced")
        assert verdicts(three_lanes) == sorted([(key == "a", note), (key == "a", ""), (True, "")])
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("Undone")
        expect(page.locator(f"#note-{baseline_side(page)}")).to_have_value(note)
    assert verdicts(three_lanes) == earlier


@pytest.mark.parametrize(
    ("texts", "marked"),
    [
        (["It is 1,250.00", "It is 1,950.00"], ["1,250.00", "1,950.00"]),
        (["a b c paid", "paid x y z"], ["a b c", "x y z"]),
    ],
)
def test_the_review_and_the_report_mark_the_same_words(project, page, texts, marked):
    recorded(project, {("q", "big"): texts[0], ("q", "small"): texts[1]}, big=0.2, small=0.02)
    page.goto((project.results / "report.html").as_uri() + "#case=t/q&lane=small&diff=on")
    expect(page.locator("ins, del")).to_have_text(marked[::-1])
    with serving(project, "review") as served:
        page.goto(served.url)
        at(page, 1)
        assert sorted(text.strip() for text in page.locator(".said mark").all_inner_texts()) == marked
