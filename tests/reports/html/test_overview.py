"""The first screen, the plots and the conditions, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, TABLES_FIT, WIDE, accessibility_faults, scrolls_sideways, watched_page
from support.judging import fair, respond_with
from support.provider import Raw


def test_the_first_screen_gives_the_headline_and_says_what_went_wrong(showcase, visit):
    page, summary = visit(showcase), showcase.summary()
    expect(page.get_by_role("heading", name=summary["recommendation"]["headline"])).to_be_in_viewport()
    for words in ("Letters from March.", "other-9 answered", "! errors"):
        expect(page.locator("#answer").get_by_text(words).first).to_be_in_viewport()


def test_unproved_checks_are_flagged_on_the_first_screen(project, visit):
    project.case("c", checks=[{"kind": "command", "run": ["grep", "-q", "ok", "{case}/prompt.md"]}])
    project.run()
    expect(visit(project).get_by_role("link", name="warning")).to_be_in_viewport()


def test_the_answer_and_the_lanes_can_be_read_without_javascript(showcase, chromium):
    with watched_page(chromium, java_script_enabled=False) as page:
        page.goto((showcase.results / "report.html").as_uri())
        row = page.locator("#lanes tbody tr").nth(1).locator("td").all_inner_texts()
        assert row[:2] == ["50%\n3 of 6", "1"]
        assert "needs JavaScript" in page.locator("#results").inner_text()


def across(mark, track):
    """Where the middle of a mark is drawn, from 0 to 1."""
    box, whole = mark.bounding_box(), track.bounding_box()
    return (box["x"] + box["width"] / 2 - whole["x"]) / whole["width"]


def test_rates_and_their_intervals_are_drawn_where_the_summary_has_them(showcase, visit):
    track, lane = visit(showcase).locator("#plot-rates .track").nth(1), showcase.summary()["lanes"]["small"]
    assert across(track.locator(".eventual circle"), track) == pytest.approx(lane["rate"], abs=0.005)
    ends = [float(track.locator(".eventual line").get_attribute(end)[:-1]) / 100 for end in ("x1", "x2")]
    assert ends == pytest.approx(lane["interval"], abs=0.001)


def test_the_difference_is_drawn_to_scale_with_the_margin(showcase, visit):
    track = visit(showcase).locator("#plot-difference .track").first
    zero, margin, dot = (across(track.locator(part), track) for part in (".zero", ".margin", ".eventual circle"))
    assert (dot - zero) / (zero - margin) == pytest.approx(-2 / 6 / 0.1, abs=0.05)


def test_the_other_plots_give_their_figures_in_words(showcase, visit):
    page = visit(showcase)
    expect(page.locator("#plot-cost")).to_contain_text("$0.069 provider + $0.13 tools + $4.00 repairs")
    expect(page.locator("#plot-cost .plot-row").last).to_have_text("agent unknown")
    expect(page.locator("#plot-scatter title").nth(1)).to_have_text("small: 50% at $4.20")
    expect(page.locator("#plot-failures")).to_contain_text("1 wrong; provider: 1 server error")
    expect(page.locator("#plot-latency circle")).to_have_count(4)


def test_every_gate_and_the_conditions_are_shown(showcase, visit):
    page, versus = visit(showcase), showcase.summary()["versus_baseline"]["small"]
    shown = page.locator("#reasons details").first.locator("table .badge").all_text_contents()
    assert shown == ["✓ met" if gate["met"] else "✗ missing" for gate in versus["gates"]]
    conditions = page.locator("#conditions").inner_text()
    for fact in ("config/config.yaml", "small-1", showcase.provider.url, "python agent.py", "bakeoff 0.", "x-team"):
        assert fact in conditions
    assert "header-value" not in page.content()


@pytest.mark.parametrize(("scheme", "viewport"), [("light", WIDE), ("dark", PHONE)])
def test_axe_finds_nothing_serious_and_nothing_spills_sideways(showcase, visit, scheme, viewport):
    page = visit(showcase)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size(viewport)
    unfold = "document.querySelectorAll('details').forEach(details => details.open = true)"
    page.evaluate(unfold)
    assert (accessibility_faults(page), scrolls_sideways(page)) == ([], False)
    page.locator("#grid tr", has_text="wrong").locator("a").nth(1).click()
    expect(page.locator("dialog ins").first).to_be_visible()
    page.evaluate(unfold)
    assert accessibility_faults(page) == []
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")


def test_the_theme_can_be_switched_and_print_is_light_and_unfolded(showcase, visit):
    page = visit(showcase)

    def brightness():
        return int(page.evaluate("getComputedStyle(document.body).backgroundColor")[4:].split(",")[0])

    assert brightness() > 200
    page.get_by_role("button", name="light and dark").click()
    assert brightness() < 50
    page.emulate_media(media="print")
    assert brightness() == 255
    expect(page.locator("#search")).to_be_hidden()
    page.evaluate(
        "addEventListener('beforeprint', () => window.folded = document.querySelectorAll('details:not([open])').length)"
    )
    page.pdf()
    assert page.evaluate("window.folded") == 0


def test_a_copy_elsewhere_works_and_asks_for_nothing_else(showcase, page, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url.partition("#")[0]))
    copy = shutil.copy(showcase.results / "report.html", tmp_path / "mailed.html")
    page.goto(f"{copy.as_uri()}#case=wrong&lane=small")
    expect(page.locator(".chosen .answer").first).to_contain_text("declined")
    assert requests == [copy.as_uri()]


def test_an_olympiad_shows_medals_and_no_conclusion(project, provider, visit):
    project.cases(2)
    provider.respond = lambda call: "ok" if (call.model == "a") == ("c01" in call.prompt) else "no"
    project.configure(mode="olympiad", lanes={name: project.lane(name) for name in "ab"})
    project.run()
    page = visit(project)
    assert page.locator("#medals tbody").inner_text().split() == ["a", "1", "0", "0", "b", "1", "0", "0"]
    assert [text.split("\n")[0] for text in page.locator("#disciplines td").all_inner_texts()] == [
        "gold",
        "nothing passed",
        "nothing passed",
        "gold",
    ]
    expect(page.locator("#recommendation, #reasons, #plot-difference")).to_have_count(0)
    assert accessibility_faults(page) == []


def test_a_race_shows_its_tally_and_calls_no_unchecked_answer_a_pass(project, provider, visit):
    project.case("q", checks=[], unchecked=True)
    provider.respond = lambda call: "Blue." if call.model == "a" else f"Shade {call.number}"
    project.configure(mode="race", repeats=2, lanes={name: project.lane(name) for name in "ab"})
    project.run()
    page = visit(project)
    expect(page.locator(".tally")).to_contain_text("The same answer came from a (run 1, 2).")
    assert page.locator("#grid .badge").all_inner_texts() == ["• unchecked"] * 4
    expect(page.locator("#plot-rates")).to_have_count(0)
    page.get_by_role("link", name="Read the answers side by side").click()
    (shade,) = (row["answer"] for row in project.rows() if (row["lane"], row["repeat"]) == ("b", 1))
    expect(page.locator("dialog .answer")).to_have_text(["Blue.", shade])


def test_a_twin_shows_each_variant(project, provider, visit):
    project.cases(2)
    provider.respond = lambda call: "ok" if call.body["messages"][0]["role"] == "system" else "no"
    project.configure(variants={"plain": {}, "terse": {"system": "Be short."}})
    project.run()
    expect(visit(project).locator("#remarks")).to_contain_text("100% accepted, against 0% for a+plain")


def test_a_report_before_any_call_shows_blocked_cells(project, visit):
    project.cases(1)
    project.configure(lanes={name: project.lane(name) for name in "ab"})
    project.bakeoff("report", expect=0)
    page = visit(project, "#case=c01&lane=b")
    expect(page.locator(".chosen .notice")).to_contain_text("error")
    expect(page.locator("#plot-rates")).to_contain_text("nothing scored")


def test_with_errors_each_rate_has_the_count_that_it_was_made_from(project, provider, visit):
    project.cases(3)
    project.configure(lanes={"a": project.lane("a", resends=0)}, repeats=4, attempts=1)
    hard = iter(["no", *[Raw(400)] * 3])
    provider.respond = lambda call: next(hard) if "c03" in call.prompt else "ok"
    project.run()
    page = visit(project)
    assert page.locator("#lanes td").first.inner_text() == "66.7%\n2 of 3 cases"
    assert page.locator("#repeats td").last.inner_text() == "100%\n2 of 2 cases"


def test_scores_on_different_scales_are_not_averaged_together(project, provider, visit):
    for name, scale in {"c01": "1-5", "c02": "0-100"}.items():
        project.case(name)
        project.write(f"cases/{name}/rubric.md", f"- quality ({scale}): how good it is")
    project.configure(judge=project.lane("umpire"))
    respond_with(provider, {"a": "ok"}, lambda call: fair(call, 50 if "0 to 100" in call.prompt else 5))
    project.run()
    rows = [" ".join(text.split()) for text in visit(project).locator("#judge tbody tr").all_inner_texts()]
    assert rows[:2] == ["quality (1 to 5) 5.0", "quality (0 to 100) 50.0"]
    assert rows[2].endswith("75%")
    assert project.summary()["judge"]["mean_scores"] == {"quality (1 to 5)": 5, "quality (0 to 100)": 50}


def test_on_a_phone_no_table_hides_a_column(showcase, visit):
    page = visit(showcase)
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    expect(page.locator("#lanes td").last).to_have_attribute("data-label", "Standing")
    page.wait_for_function(TABLES_FIT)
    page.set_viewport_size(WIDE)
    expect(page.locator(".stacks")).to_have_count(0)
