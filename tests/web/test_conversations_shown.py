"""The report, the judge and the review show a conversation as a conversation."""

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.conversations import GOAL, build_conversations
from support.judging import judge_calls, shown
from support.serving import serving


@pytest.fixture
def talked(project):
    return build_conversations(project)


def test_the_report_folds_calls_and_results_and_shows_scores(talked, page):
    report = (talked.results / "report.html").as_uri()
    page.goto(f"{report}#case=played")
    expect(page.locator("#grid tbody th .snippet")).to_have_text(["And A1?", GOAL])
    expect(page.locator(".assignment")).to_contain_text(GOAL)
    turns = page.locator(".chosen .conversation")
    expect(turns.locator(".speaker")).to_have_text(["user", "assistant", "assistant"])
    expect(turns.locator(".what")).to_have_text(["Calls get_order", "Result of get_order"])
    expect(turns.locator("pre", has_text="packing")).to_be_hidden()
    expect(page.locator(".chosen")).to_contain_text("score 0.75")
    assert accessibility_faults(page) == []

    page.set_viewport_size(PHONE)
    page.goto(f"{report}#case=logged")
    expect(page.locator(".chosen pre", has_text='"id": "A1"')).to_be_visible()
    expect(page.locator(".assignment").get_by_text("Where is Z9?")).to_be_hidden()
    page.get_by_text("Result of").click()
    expect(page.locator(".assignment pre", has_text="<b>lost</b>")).to_be_visible()
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
    page.goto(f"{report}#q=packing")
    expect(page.locator("#grid tbody th")).to_have_text([f"played{GOAL}"])


def test_a_report_without_text_has_none_of_the_conversation(talked):
    talked.configure(report_text=False)
    talked.run()
    text = (talked.results / "report.html").read_text()
    assert [words for words in (GOAL, "Z9", "packing", "Please cancel") if words in text] == []


def test_the_judge_is_told_the_users_goal_and_every_turn(talked, provider):
    (prompt,) = (call.prompt for call in judge_calls(provider) if GOAL in shown(call.prompt, "task"))
    said = ["[user]\nPlease cancel it.", 'call get_order({"id": "A1"})', "[tool]\npacking", "[assistant]\nDone."]
    assert [words for words in said if words not in shown(prompt)] == []


def test_the_dashboards_charges_have_the_simulated_user(talked, page):
    talked.configure(user=talked.lane("customer", price={"input": 10_000, "output": 0}))
    talked.run()
    with serving(talked, "serve") as served:
        page.goto(served.url)
        expect(page.locator("[data-figure=spent]")).to_have_text("at least $0.20")
        page.goto("about:blank")


def test_the_review_shows_the_history_the_goal_and_the_turns(talked, page):
    page.set_viewport_size(PHONE)
    seen = {}
    with serving(talked, "review") as served:
        page.goto(served.url)
        for number in 1, 2:
            expect(page.locator("#position")).to_have_text(f"Case {number}")
            task = page.text_content("#assignment") + page.inner_text("#task")
            seen[page.inner_text("#case")] = task, page.locator(".said .what").count()
            assert not scrolls_sideways(page)
            page.keyboard.press("j")
        expect(page.locator("#end-title")).to_have_text("2 cases have no mark yet")
    assert GOAL in seen["played"][0] and "simulated user" not in seen["logged"][0]
    assert "Result of get_order" in seen["logged"][0] and "5 earlier turns\nUser\nAnd A1?" in seen["logged"][0]
    assert (seen["played"][1], seen["logged"][1]) == (2, 1)
