"""The grid and the view of one cell, in Chromium."""

import json
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

from bakeoff.installation import TEMPLATES
from bakeoff.reports.html import grid
from support.browser import PHONE, scrolls_sideways
from support.conversations import TOOLS
from support.judging import respond_with, shown, verdict
from support.orders import orders, table
from support.provider import Answer, Use
from support.showcase import CASES, HOSTILE, RIGHT, WRONG


def listed(page):
    return page.locator("#grid tbody th").evaluate_all("cells => cells.map(cell => cell.firstChild.data)")


def target(link):
    return Path(unquote(urlsplit(link.evaluate("link => link.href")).path))


def test_each_outcome_has_a_sign_and_words(showcase, visit):
    assert visit(showcase).locator("#grid td:nth-child(3) .badge").all_inner_texts() == [
        "✓ pass",
        "✗ fail: cut off",
        "✓ pass",
        "! provider error",
        "✗ rejected on review",
        "↻ pass on retry",
        "✗ fail",
    ]


def test_each_filter_keeps_its_cases(showcase, visit):
    page = visit(showcase)
    for name, cases in {
        "Failures": ["cut-off", "rejected", "wrong"],
        "Errors": ["outage", "wrong"],
        "Rescued by retry": ["rescued"],
        "Lanes disagree": ["cut-off", "rejected", "wrong"],
        "All cases": list(CASES),
    }.items():
        page.get_by_role("button", name=f"{name} {len(cases)}").click()
        assert listed(page) == cases


def test_filters_combine_and_survive_a_reload(showcase, visit):
    page = visit(showcase)
    page.get_by_label("Task type", exact=True).select_option("refunds")
    assert listed(page) == ["all-pass", "cut-off", "rescued", "wrong"]
    page.get_by_label("Kind", exact=True).select_option("hard")
    assert listed(page) == ["cut-off", "wrong"]
    page.get_by_role("button", name="Errors").click()
    page.reload()
    assert listed(page) == ["wrong"]
    page.get_by_label("Lane", exact=True).select_option("small")
    page.get_by_role("link", name="Show all cases").click()
    expect(page.locator("#grid tbody th")).to_have_count(len(CASES))


def test_search_finds_names_first_tries_and_signs_taken_literally(showcase, visit):
    page = visit(showcase)
    for words, cases in {
        "CUT-off": ["cut-off"],
        "is  declined": ["rescued", "wrong"],
        ".*": [],
        "alert(1": ["hostile"],
    }.items():
        page.get_by_role("searchbox").fill(words)
        assert listed(page) == cases
    expect(page.locator("#grid mark")).to_have_text("alert(1")


def test_a_cell_opens_beside_the_baseline_with_the_differences_marked(showcase, visit):
    page = visit(showcase)
    page.locator("#grid tr", has_text="wrong").locator("a").nth(1).click()
    columns = page.locator("dialog article")
    expect(columns.locator("h3")).to_have_text(["small", "large", "swapped", "agent"])
    assert columns.nth(0).bounding_box()["y"] == columns.nth(1).bounding_box()["y"]
    expect(columns.nth(0).locator("ins")).to_have_text(["12.80", "declined"])
    expect(columns.nth(1).locator("del")).to_have_text(["12.50", "approved"])
    page.get_by_role("button", name="Mark differences").click()
    expect(page.locator("ins, del")).to_have_count(0)
    page.get_by_label("Compared with").select_option(label="✓ agent")
    expect(columns.locator("h3")).to_have_text(["small", "agent", "large", "swapped"])
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()


def test_a_cell_shows_both_attempts_checks_judge_receipt_and_log(showcase, visit):
    cell = visit(showcase, "#case=rescued&lane=small&repeat=1").locator(".chosen")
    expect(cell.locator(".answer")).to_have_text([RIGHT, WRONG])
    expect(cell).to_contain_text("found 12.80")
    expect(cell).to_contain_text("quality: 4 of 5")
    expect(cell.locator("blockquote").first).to_have_text(RIGHT[:30])
    cell.locator("summary", has_text="Receipt").last.click()
    expect(cell.locator("dt:text('Reported model') + dd").last).to_have_text("small-1")
    assert "declined" in target(cell.get_by_role("link", name="Raw log").last).read_text()
    assert json.loads(target(cell.get_by_role("link", name="run.json")).read_text())["answer"] == RIGHT


def test_a_cell_shows_marks_files_errors_and_a_mismatch(showcase, visit):
    cell = visit(showcase, "#case=rejected&lane=small").locator(".chosen")
    for words in ("✗ rejected", "by first", "2 min repair", "Not Zanzibar."):
        expect(cell).to_contain_text(words)
    visit(showcase, "#case=outage&lane=small")
    expect(cell.locator(".notice").first).to_contain_text("HTTP 503")
    visit(showcase, "#case=wrong&lane=swapped")
    expect(cell.locator("dt:text('Reported model') + dd")).to_be_visible()
    expect(cell.locator("dt:text('Reported model') + dd")).to_have_text("other-9")
    visit(showcase, "#case=wrong&lane=agent")
    cell.get_by_text("File seal.png").click()
    assert target(cell.get_by_role("link", name="Stored file")).read_bytes() == bytes(range(256))
    cell.get_by_text("File letter.txt").click()
    expect(cell.get_by_text("<b>signed</b>")).to_be_visible()


def test_the_keyboard_alone_searches_opens_steps_and_returns(showcase, visit):
    page = visit(showcase)
    page.keyboard.press("/")
    page.keyboard.type("declined")
    for _ in range(13):
        page.keyboard.press("Tab")
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail-title, .chosen h3")).to_have_text(["wrong", "small"])
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#detail-title, .chosen h3")).to_have_text(["rescued", "small"])
    assert page.url.endswith("#q=declined&case=rescued&lane=small&repeat=1")
    page.keyboard.press("Escape")
    expect(page.locator("a:focus")).to_contain_text("pass on retry")
    assert page.url.endswith("#q=declined")


def test_a_link_to_a_case_that_is_gone_says_so(showcase, visit):
    for fragment, lacking in {
        "#case=gone&lane=small": "case gone",
        "#case=wrong&lane=small&repeat=2": "repeat 2",
        "#case=wrong&lane=former": "lane former",
    }.items():
        page = visit(showcase, fragment)
        expect(page.locator("#gone")).to_contain_text(f"This report has no {lacking}.")
        expect(page.locator("#gone")).to_be_in_viewport()
        expect(page.locator("dialog")).to_be_hidden()
    page.get_by_role("link", name="Open the other cells").click()
    expect(page.locator("#detail-title")).to_have_text("wrong")


def test_the_cases_that_a_candidate_lost_are_linked_from_its_verdict(showcase, visit):
    page = visit(showcase)
    page.locator("#reasons summary").first.click()
    page.locator("#reasons").get_by_role("link", name="2 cases lost").click()
    # Not the outage, and not the rejected answer, which the baseline gave too.
    expect(page.locator("#grid tbody th")).to_contain_text(["cut-off", "wrong"])
    assert len(listed(page)) == showcase.summary()["versus_baseline"]["small"]["deciding"]["losses"]


def test_cases_won_by_the_judges_verdict_are_linked_too(project, provider, visit):
    project.cases(3, checks=[], unchecked=True)
    project.configure(lanes={name: project.lane(name) for name in "ab"}, judge=project.lane("umpire"))
    answers = {"a": lambda call: "poor" if "c02" in call.prompt else "fine", "b": "fine"}
    respond_with(
        provider, answers, lambda call: verdict(3, shown(call.prompt), acceptable=shown(call.prompt) == "fine")
    )
    project.run()
    page = visit(project)
    page.locator("#answer").get_by_role("link", name="1 case won").click()
    expect(page.locator("#grid .badge")).to_have_text(["✗ rejected by the judge", "✓ accepted by the judge"])


def test_where_reviewers_decide_only_their_verdicts_win_and_lose_cases(project, visit):
    orders(project, {"big": ("p" * 60, 0.01, 1), "small": ("w" * 60, 0.001, 1)})
    project.run()
    labels = [
        {"id": n, "lane": lane, "accepted": (n, lane) != (7, "small")} for n in range(30) for lane in ("big", "small")
    ]
    project.bakeoff("review", "--import", project.write("labels.csv", table(labels)), "--random-sample", expect=0)
    page = visit(project)
    page.locator("#answer").get_by_role("link", name="1 case lost").click()
    expect(page.locator("#grid tbody th")).to_contain_text(["orders/7"])
    page.get_by_role("button", name="Overruled on review").click()
    expect(page.locator("#grid").get_by_text("accepted on review")).to_have_count(29)


def test_a_call_unlike_another_models_differs_and_is_not_called_a_fail(project, provider, visit):
    check = {"kind": "tool_calls", "expected": [{"name": "get_order", "arguments": {"id": "a"}}], "agreement": True}
    project.case("c", checks=[check], tools=TOOLS)
    project.configure(lanes={name: project.lane(name) for name in "ab"}, attempts=1)
    provider.respond = lambda call: Answer(calls=[Use("get_order", {"id": call.model})])
    project.run()
    page = visit(project)
    expect(page.locator("#grid .badge")).to_have_text(["= agrees", "≠ differs"])
    expect(page.locator("#grid td .snippet").first).to_have_text('get_order({ "id": "a" })')


def test_a_link_opens_the_same_two_cells_with_the_same_diff(showcase, visit):
    page = visit(showcase, "#case=wrong&lane=small")
    page.get_by_label("Compared with").select_option(label="✓ agent")
    page.get_by_role("button", name="Mark differences").click()
    page.reload()
    expect(page.locator("dialog article h3")).to_have_text(["small", "agent", "large", "swapped"])
    expect(page.get_by_role("button", name="Mark differences")).to_have_attribute("aria-pressed", "false")


def test_a_discipline_shows_its_own_cases_and_no_others(project, visit):
    project.case("logic", "Not about sums.")
    project.case("logic-2", "More logic.")
    project.case("sums", "{{ id }}", table="rows.csv")
    project.write("cases/sums/rows.csv", "id\none\ntwo\n")
    project.configure(mode="olympiad", lanes={name: project.lane(name) for name in "ab"})
    project.run()
    page = visit(project)
    for discipline, cases in {"logic": ["logic"], "sums": ["sums/one", "sums/two"]}.items():
        page.locator("#disciplines").get_by_role("link", name=discipline, exact=True).click()
        expect(page.locator("#group")).to_contain_text(discipline)
        assert listed(page) == cases
    page.locator("#group").click()
    assert len(listed(page)) == 4


def test_a_report_with_no_room_for_all_cases_keeps_those_won_or_lost_and_says_so(project, provider, visit, monkeypatch):
    monkeypatch.setattr(grid, "MOST_BYTES", 6000)
    project.cases(30)
    project.configure(lanes={name: project.lane(name) for name in "ab"}, attempts=1)
    provider.respond = lambda call: "no" if (call.model, call.prompt[-2:]) in (("a", "29"), ("b", "30")) else "ok"
    project.run()
    page = visit(project)
    kept = listed(page)
    assert 2 < len(kept) < 30 and kept == sorted(kept) and kept[-2:] == ["c29", "c30"]
    expect(page.locator("#left-out")).to_contain_text(f"{30 - len(kept)} of the 30 cases are left out")
    expect(page.locator("#lanes")).to_contain_text("29 of 30")
    absent = next(name for n in range(1, 30) if (name := f"c{n:02}") not in kept)
    expect(visit(project, f"#case={absent}").locator("#gone")).to_contain_text("one of those left out")


def test_markup_in_an_answer_stays_text(showcase, visit):
    page = visit(showcase, "#case=hostile&lane=small")
    expect(page.locator(".chosen .answer")).to_have_text(f"{RIGHT} {HOSTILE}")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 4)


def test_the_page_refuses_any_script_but_its_own(showcase, visit):
    page = visit(showcase)
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in page.problems.pop()


def test_odd_names_stay_text_and_their_links_work(project, visit):
    name, lane = "Größe & <i>#1 50%" + "x" * 60, "<b>a&b=c"
    project.case(name)
    project.configure(note=HOSTILE, repeats=4, lanes={lane: project.lane("a"), "y" * 70: project.lane("y")})
    project.run()
    page = visit(project)
    page.set_viewport_size(PHONE)
    expect(page.locator("#note")).to_have_text(HOSTILE)
    assert not scrolls_sideways(page)
    page.locator("#grid a").nth(3).click()
    page.reload()
    expect(page.locator("#detail-title, .chosen h3")).to_have_text([name, f"{lane}, repeat 4"])
    record = json.loads(target(page.locator(".chosen").get_by_role("link", name="run.json")).read_text())
    assert (record["case"], record["lane"], record["repeat"]) == (name, lane, 4)
    assert page.locator("i, b, img").count() == 0


def test_a_shortened_answer_says_so_and_links_to_the_whole(project, provider, visit):
    answer = f"start {'word ' * 20_000}end"
    project.cases(1)
    provider.respond = lambda call: answer + call.model
    project.configure(attempts=1, lanes={name: project.lane(name) for name in "ab"})
    project.run()
    page = visit(project, "#case=c01&lane=b")
    expect(page.locator("#shortened")).to_contain_text("2 long texts are shortened")
    expect(page.locator(".chosen ins")).to_have_text("endb")
    whole = target(page.locator(".chosen .answer").get_by_role("link", name="Open the whole text"))
    assert json.loads(whole.read_text())["answer"] == f"{answer}b"


def test_a_diff_keeps_both_texts_and_marks_only_what_they_do_not_share(page):
    page.add_script_tag(content=(TEMPLATES / "diff.js").read_text().replace("export ", ""))
    faults = page.evaluate(r"""() => {
        let seed = 1;
        const below = (n) => (seed = (seed * 48271) % 2147483647) % n;
        const tokens = ["a", "b", "1.5", "語", "😀", " ", "\n"];
        const text = (n) => Array.from({ length: n }, () => tokens[below(7)]).join("");
        const join = (runs) => runs.map(([run]) => run).join("");
        const sizes = [...Array(300).keys()].map(() => below(30)).concat(6000, 60000);
        return sizes.map((n) => [text(n), text(n)]).filter((pair) => {
            const sides = difference([pair[0]], [pair[1]]).sides.flat();
            const shared = sides.map((runs) => join(runs.filter((run) => run[1])).replaceAll(" ", ""));
            return sides.some((runs, n) => join(runs) !== pair[n]) || shared[0] !== shared[1];
        });
    }""")
    assert faults == []


@pytest.fixture
def gsm8k(project, reference_data):
    models = ("175b_finetuning", "6b_finetuning", "6b_verification", "175b_verification")
    answers = str(reference_data / "gsm8k/answers.jsonl")
    check = {"kind": "number", "expected": "{{ expected }}", "extract": "A:(.*)"}
    project.case("gsm8k", "{{ question }}", [check], table="cases.jsonl")
    shutil.copy(reference_data / "gsm8k/cases.jsonl", project.folder / "cases/gsm8k")
    project.configure(lanes={model: {"model": model, "harness": "recorded", "answers": answers} for model in models})
    project.run()
    return project


def test_5276_cells_fit_whole_and_are_drawn_a_page_at_a_time(gsm8k, visit):
    assert (gsm8k.results / "report.html").stat().st_size < 15_000_000
    page = visit(gsm8k)
    expect(page.locator("#shortened")).to_have_count(0)
    expect(page.locator("#grid a")).to_have_count(200)
    page.get_by_role("button", name="Next").click()
    page.reload()
    expect(page.get_by_role("status")).to_have_text("51 to 100 of 1,319 cases")
    page.get_by_label("Lane", exact=True).select_option("175b_verification")
    expect(page.get_by_role("button", name="Failures")).to_have_text(f"Failures {1319 - 742}")
    visit(gsm8k, "#case=gsm8k/gsm8k-1319&lane=6b_verification")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("status")).to_have_text("1,301 to 1,319 of 1,319 cases")


def test_each_attempt_shows_its_own_receipt(project, provider, visit):
    project.cases(2)
    provider.respond = lambda call: Answer("ok", model=f"a-2026-07-0{call.prompt[-1]}")
    project.run()
    for n in (1, 2):
        reported = visit(project, f"#case=c0{n}").locator("dt:text('Reported model') + dd")
        expect(reported).to_have_text(f"a-2026-07-0{n}")


def test_a_code_case_shows_the_changes_to_its_repository(project, visit):
    source = project.write("repo/kept.txt", "old\n").parent
    project.write("repo/gone.txt", "gone\n")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "start"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    project.case("c", repository={"source": str(source), "commit": commit})
    work = ["sh", "-c", "echo new > kept.txt; rm gone.txt; echo ok"]
    project.configure(lanes={"a": {"model": "m", "harness": "command", "command": work}})
    project.run()
    cell = visit(project, "#case=c").locator(".chosen")
    expect(cell.locator("details", has_text="Deleted files")).to_contain_text("gone.txt")
    expect(cell.locator(".removed").last).to_have_text("-old")
    expect(cell.locator(".added").last).to_have_text("+new")


def test_a_wrong_argument_is_one_click_from_the_verdict_and_marked_in_the_call(project, provider, visit):
    right = {"order": {"id": "a", "note": "x"}, "id": "b"}
    project.case(
        "c",
        checks=[{"kind": "tool_calls", "expected": [{"name": "refund", "arguments": right}]}],
        tools=[{"name": "refund", "parameters": {"type": "object"}}],
    )
    given = {"a": right, "b": right | {"order": {"id": "z", "note": "x"}}}
    provider.respond = lambda call: Answer("", calls=[Use("refund", given[call.model])])
    project.configure(lanes={name: project.lane(name) for name in given})
    project.run()
    page = visit(project)
    page.locator("#answer").get_by_role("link", name="refund: wrong order.id").click()
    expect(page.locator(".chosen mark")).to_have_text(['"id": "z",'])


def test_the_address_keeps_the_filters_through_a_jump_to_a_section_and_back(showcase, visit):
    page = visit(showcase)
    page.goto(f"{page.url}#show=lost&only=small")
    page.get_by_role("link", name="Conditions").click()
    page.reload()
    expect(page.locator("#conditions-title")).to_be_in_viewport()
    assert listed(page) == ["cut-off", "wrong"]
    page.go_back()
    page.go_back()
    expect(page.locator("#grid tbody th")).to_have_count(len(CASES))


def test_on_a_phone_the_pager_is_in_reach_from_the_top_of_the_grid(project, visit):
    orders(project, {"big": ("p" * 60, 0.01, 1)})
    project.run()
    page = visit(project)
    page.set_viewport_size(PHONE)
    page.locator("#grid tbody th").nth(2).scroll_into_view_if_needed()
    expect(page.locator("#next-page")).to_be_in_viewport()


def test_a_cell_that_the_search_left_is_no_error(project, visit):
    prices = {"big": 1000, "good": 30, "dear": 300}
    lanes = {name: project.lane(name, price={"input": usd, "output": usd}) for name, usd in prices.items()}
    project.configure(lanes=lanes, early_stopping=True)
    project.write("cases/t/rows.csv", table([{"id": n} for n in range(56)]))
    project.case("t", "{{ id }}", table="rows.csv")
    project.run()
    assert project.summary()["lanes"]["dear"]["left"] > 0
    page = visit(project)
    expect(page.get_by_role("button", name="Errors")).to_have_text("Errors 0")
    page.locator("a.cell", has_text="– left").first.click()
    expect(page.locator(".chosen .notice strong")).to_have_text("Left by the search")
    expect(page.locator(".chosen .warn")).to_have_count(0)


def test_two_answers_are_the_same_only_if_their_files_are_too(project, visit):
    work = {"a": "one", "b": "two", "c": "one"}
    commands = {name: ["sh", "-c", f"echo {text} > work.txt; echo ok"] for name, text in work.items()}
    project.configure(lanes={name: {"model": name, "harness": "command", "command": commands[name]} for name in work})
    project.case("c")
    project.run()
    for lane, remark in ("b", "These two answers have the same text, but"), ("c", "These two answers are the same."):
        expect(visit(project, f"#case=c&lane={lane}").locator("dialog .controls")).to_contain_text(remark)


def test_the_range_of_a_labels_recall_is_as_exact_as_the_recall(project, provider, visit):
    project.cases(4, checks=[{"kind": "label", "expected": "ham", "labels": ["ham", "spam"]}])
    project.case("other", checks=[{"kind": "label", "expected": "spam", "labels": ["ham", "spam"]}])
    provider.respond = lambda call: "ham"
    project.run()
    expect(visit(project).locator(".confusion")).to_contain_text("recall 0% (0% to 79.3%)")
