import os
import re
import signal
import threading
import time

import pytest
from playwright.sync_api import expect

from bakeoff.engine.session import Session
from bakeoff.errors import UserError
from bakeoff.history.rows import read_scoreboard
from bakeoff.pipeline.build import Build
from bakeoff.pipeline.live import PULSE_FILE, Heartbeat
from bakeoff.web.overview import Overview
from support.browser import PHONE, accessibility_faults, scrolls_sideways
from support.judging import respond_with
from support.project import BAKEOFF, SNAKEMAKE
from support.provider import Answer, Raw, event
from support.serving import Served, serving, started
from support.waiting import wait_until

DIME = {"price": {"input": 10_000, "output": 0}}  # for the provider's 10 input tokens
SLOW = {"timeout": 90_000}


def figure(page, name):
    return page.locator(f"[data-figure={name}]")


def looks_right_everywhere(page):
    assert accessibility_faults(page) == []
    wide = page.viewport_size
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    assert accessibility_faults(page) == []
    assert not scrolls_sideways(page)
    page.set_viewport_size(wide)


@pytest.fixture
def held(provider):
    """The answer to c03 stops halfway until this is set."""
    release = threading.Event()

    def halting():
        yield event({"model": "m1", "choices": [{"delta": {"content": "<img src=x onerror=alert(1)> so far"}}]})
        release.wait(120)
        ending = {"choices": [{"delta": {}, "finish_reason": "stop"}]}
        yield event(ending | {"usage": {"prompt_tokens": 10, "completion_tokens": 1}}) + "data: [DONE]\n\n"

    stream = {"content-type": "text/event-stream"}
    provider.respond = lambda call: Raw(200, halting(), stream) if "c03" in call.prompt else "ok"
    yield release
    release.set()


def test_the_dashboard_follows_a_plain_snakemake_run_to_its_report(project, held, page):
    project.configure(lanes={"a": project.lane("m1", **DIME)}, attempts=1, budget_usd=5, batch_above=1)
    project.cases(5)
    with serving(project, "serve") as served:
        page.goto(served.url)
        expect(page.get_by_text("Nothing has run here yet")).to_be_visible()
        assert not (project.folder / "results").exists()
        with started(project, SNAKEMAKE) as run:
            expect(page.locator(".tail")).to_contain_text("<img src=x onerror=alert(1)> so far", **SLOW)
            # Which cells come before the one that is held is the scheduler's choice.
            done = len(project.provider.calls) - 1
            expect(figure(page, "done")).to_have_text(f"{done} of 5")
            expect(figure(page, "running")).to_have_text("1")
            expect(figure(page, "waiting")).to_have_text(str(4 - done))
            expect(figure(page, "spent")).to_have_text(f"${done / 10:.2f}")
            expect(figure(page, "left")).to_have_text(re.compile(r"about \d+ (s|min)" if done else "–"))
            log = served.client.get(served.origin + page.get_by_role("link", name="Whole log").get_attribute("href"))
            assert "so far" in log.text
            expect(page.get_by_role("link", name="Raw log")).to_have_count(done)
            looks_right_everywhere(page)
            held.set()
            assert run.wait(120) == 0
        expect(page.locator(".run .state")).to_have_text("finished")
        expect(figure(page, "done")).to_have_text("5 of 5")
        expect(figure(page, "spent")).to_have_text("$0.50")
        page.get_by_role("link", name="Open the report").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("trial")
        page.locator("a[href*='case=c01'][href*='lane=']").first.click()
        for ending, holds in (".log", "data: [DONE]"), ("run.json", '"case": "c01"'):
            address = page.locator(f"dialog a[href$='{ending}']").first.evaluate("link => link.href")
            assert holds in served.client.get(address).text


def test_run_open_opens_the_dashboard_and_an_interrupted_run_is_shown_as_stopped(project, held):
    project.configure(lanes={"a": project.lane("m1")}, attempts=1)
    project.cases(3)
    browser = project.write("browser", '#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o755)
    with started(project, [*BAKEOFF, "run", "--open"], {"BROWSER": "./browser"}) as run:
        served = Served(run)
        deadline = time.monotonic() + 90
        with served.client:
            while "so far" not in served.client.get("/").text:
                assert time.monotonic() < deadline
                time.sleep(0.2)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
    assert (project.folder / "opened").read_text().startswith("file://")
    [listed] = Overview(project.folder / "results").comparisons()
    assert (listed.state, listed.progress.calls) == ("stopped", [])
    held.set()
    project.bakeoff("run", "--open", env={"BROWSER": "true"}, expect=1)
    assert [listed.state for listed in Overview(project.folder / "results").comparisons()] == ["finished"]


def test_the_browser_is_led_in_by_a_private_file_and_its_command_line_holds_no_token(project, page):
    project.write("results/README.md", "")
    project.write("browser", '#!/bin/sh\necho "$@" > opening && mv opening opened\n').chmod(0o755)
    with started(project, [*BAKEOFF, "serve"], {"BROWSER": "./browser"}) as process:
        served = Served(process)
        wait_until((project.folder / "opened").exists)
        argument = (project.folder / "opened").read_text().strip()
        [file] = project.folder.glob("results/.open-*")
        assert (argument, file.stat().st_mode & 0o777) == (file.as_uri(), 0o600)
        page.goto(argument)
        expect(page.get_by_text("Nothing has run here yet")).to_be_visible(**SLOW)
        page.goto("about:blank")
        served.interrupt()
    assert not file.exists()


def test_cells_that_other_processes_write_are_counted_and_earlier_ones_are_not_spent_again(project):
    project.configure(lanes={"a": project.lane("m1", **DIME)})
    project.cases(3)
    project.run()
    project.case("c02", "Edited")
    project.case("c03", "Edited")
    project.write("results/trial/running/c03,a,1.log", "left by a killed run")
    time.sleep(0.05)  # the file system's clock is coarse
    comparison, overview = project.comparison(), Overview(project.folder / "results")

    def seen():
        [listed] = overview.comparisons()
        [lane] = listed.progress.lanes
        return listed.state, lane.ended["pass"], lane.running, lane.waiting, round(listed.progress.spent_usd, 2)

    build = Build(comparison)
    with Heartbeat(build):
        assert seen() == ("running", 1, 0, 2, 0)
        build.allow_calls()
        Session(comparison, build.session.caller).run(comparison.cells[1])
        build.close()
        assert seen() == ("running", 2, 0, 1, 0.1)
        assert overview.comparisons()[0].progress.left_s > 0


def test_what_the_judge_costs_is_part_of_what_a_run_spends(project, provider):
    project.configure(lanes={"a": project.lane("m1", **DIME)}, judge=project.lane("umpire", **DIME))
    project.cases(2)
    respond_with(provider, {"m1": "ok"})
    build, overview = Build(project.comparison()), Overview(project.folder / "results")
    with Heartbeat(build):
        assert overview.comparisons()[0].progress.unjudged == 2
        build.allow_calls()
        build.run_cells(build.comparison.cells[:1])
        progress = overview.comparisons()[0].progress
        assert progress.judge_left_s == pytest.approx(progress.elapsed_s) and progress.left_s >= progress.judge_left_s
        build.run_cells(build.comparison.cells[1:])
        build.close()
        progress = overview.comparisons()[0].progress
    assert (progress.unjudged, round(progress.spent_usd, 2)) == (0, 0.4)


def test_the_page_says_live_whose_key_is_wrong_and_who_waits_for_a_rate_limit(project, provider, page):
    project.configure(lanes={name: project.lane(name) for name in ("locked", "limited")}, concurrency=6)
    project.cases(3)
    replies = {
        "locked": Raw(401, '{"error": {"message": "Incorrect API key"}}'),
        "limited": Raw(429, '{"error": {"message": "Slow down"}}', {"retry-after": "55"}),
    }

    def respond(call):
        # The lanes share an address, so a refusal would hold back the calls that show the key to be wrong.
        wait_until(lambda: call.model == "locked" or sum(one.model == "locked" for one in provider.calls) == 3)
        return replies[call.model]

    provider.respond = respond
    with started(project, [*BAKEOFF, "run", "--open"], {"BROWSER": "true"}) as run:
        page.goto(Served(run).url)
        expect(page.locator(".holdups .bad")).to_contain_text(re.compile("locked: .*Incorrect API key"), **SLOW)
        expect(page.locator(".holdups .warn")).to_contain_text(re.compile("limited: Waiting for .*rate limit"), **SLOW)
        page.goto("about:blank")


def test_the_charges_keep_what_a_stopped_run_spent_on_a_prompt_that_was_then_edited(project):
    project.configure(lanes={"a": project.lane("m1", **DIME)})
    project.cases(10)
    for cells in slice(0, 4), slice(4, 7):
        build = Build(project.comparison())
        heartbeat = Heartbeat(build)
        build.allow_calls()
        build.run_cells(build.comparison.cells[cells])
        build.close()
        heartbeat.stop(reported=False)
    project.cases(10, prompt="Edited")
    project.run()
    [listed] = Overview(project.folder / "results").comparisons()
    assert listed.progress.lanes[0].known_usd + listed.earlier["a"].known_usd == pytest.approx(1.70)
    [row] = read_scoreboard([project.folder]).rows
    assert (row.cells, row.errors) == (10, 0)


def test_a_run_whose_pulse_has_stopped_is_not_shown_as_running(project):
    project.cases(1)
    Heartbeat(Build(project.comparison())).stop(reported=False)
    pulse, overview = project.write(f"results/trial/{PULSE_FILE}", ""), Overview(project.folder / "results")
    assert overview.comparisons()[0].state == "running"
    os.utime(pulse, (time.time() - 60,) * 2)
    assert overview.comparisons()[0].state == "stopped"


def test_a_finished_comparison_shows_the_reports_headline_and_figures(project, provider, page):
    project.configure(lanes={"a": project.lane("m1", **DIME), "b": project.lane("m2", **DIME)}, attempts=2)
    project.cases(20)
    provider.respond = lambda call: (
        "no" if call.model == "m2" and call.prompt[-1] in "123" and not call.is_retry else "ok"
    )
    build = Build(project.comparison())
    with Heartbeat(build):
        build.allow_calls()
        build.run_cells(build.comparison.cells)
        build.close()
        assert Overview(project.folder / "results").comparisons()[0].progress.lanes[1].ended == {"pass": 14, "fail": 6}
    project.run()
    found = project.summary()["recommendation"]
    project.configure(name="sprint", mode="race")
    project.run()
    project.write("results/older/summary.json", "{}")
    with serving(project, "serve") as served:
        page.goto(f"{served.root}/?show=trial")
        expect(page.locator(".headline")).to_have_text(found["headline"])
        expect(page.locator('[data-label="Accepted"]')).to_contain_text(["20 of 20", "14 of 20"])
        expect(page.locator('[data-label="Cost per accepted"]')).to_have_text(["$0.10", "$0.14"])
        expect(page.locator('[data-label="Answer"]')).to_have_text(["–", found["headline"]])
        expect(page.get_by_text("The outputs of older")).to_contain_text("bakeoff report")
        page.goto("about:blank")


def test_an_answer_that_nothing_checked_is_not_called_passed(project):
    project.cases(2, checks=[], unchecked=True)
    build = Build(project.comparison())
    with serving(project, "serve") as served:
        with Heartbeat(build):
            build.allow_calls()
            build.run_cells(build.comparison.cells[:1])
            build.close()
            running = served.client.get("/").text
        project.run()
        assert ">answered<" in running and ">pass<" not in running
        assert "2 unchecked" in served.client.get("/").text


def test_files_in_results_are_served_as_text_and_no_others(project, provider, tmp_path):
    project.cases(1)
    provider.respond = lambda call: "<script>alert(1)</script>"
    project.run()
    project.write("results/trial/cells/report.html", "<script>alert(1)</script>")
    project.write("results/damaged/summary.json", "{")
    (project.results / "link").symlink_to(project.folder / "config/config.yaml")
    project.evidence.symlink_to(project.evidence.rename(tmp_path / "shared"))
    log = project.record("run", "c01")["attempts"][0]["log"]
    with serving(project, "serve") as served:
        get = served.client.get
        assert "trial" in get("/").text
        for path in (f"evidence/{log}", "trial/cells/c01/a/1/run.json", "trial/cells/report.html"):
            reply = get(f"/results/{path}")
            assert (reply.headers["content-type"], "script" in reply.text) == ("text/plain; charset=utf-8", True)
        assert "receipt.json" in get("/results/trial/cells/c01/a/1").text
        for path in ("%2e%2e/config/config.yaml", "trial/link", "trial/.lock", "trial/none", "a%00b", "%2fconfig"):
            assert get(f"/results/{path}").status_code == 404
        assert served.client.post("/").status_code == 405


def test_the_models_page_shows_the_scoreboard_and_filters_it(project, provider, page):
    project.configure(lanes={"a": project.lane("sound&amp;", **DIME), "b": project.lane("shaky")}, attempts=1)
    project.cases(3, task_type="extraction")
    project.case("memo", task_type="writing")
    provider.respond = lambda call: "no" if call.model == "shaky" and "c01" not in call.prompt else "ok"
    project.run()
    project.configure(round="later")
    project.run()
    with serving(project, "serve") as served:
        page.goto(served.url)
        page.get_by_role("link", name="Models").click()
        expect(page.get_by_role("heading", level=2)).to_have_text(["extraction", "writing"])
        looks_right_everywhere(page)
        page.get_by_label("Task type").select_option("extraction")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_role("rowheader")).to_contain_text(["sound&amp;", "shaky"])
        for label, values in {
            "Tier": ["proven", "probation"],
            "Tasks": ["3", "3"],
            "Attempts": ["6", "6"],
            "Accepted": [re.compile(r"100%\s*43\.9% to 100%"), "33.3%"],
            "Cost per accepted": ["$0.10", "unknown"],
            "Drift": ["0 points", "0 points"],
        }.items():
            expect(page.locator(f'[data-label="{label}"]')).to_contain_text(values)
        page.get_by_label("Since").fill("2999-01-01")
        page.get_by_role("button", name="Show").click()
        expect(page.get_by_text("No results match")).to_be_visible()
        assert served.client.get("/models?since=soon").status_code == 400


def test_a_run_that_ended_short_shows_the_cause_and_the_next_step(project, provider, page):
    project.cases(4)
    project.configure(name="thrifty", lanes={"a": project.lane("m1", **DIME)}, budget_usd=0.15)
    project.run()
    provider.respond = lambda call: Raw(401, '{"error": {"message": "Incorrect API key"}}')
    project.configure(name="locked-out", lanes={"a": project.lane("m2")}, budget_usd=None)
    project.run()
    project.configure(name="unsound")
    project.case("c01", checks=[])
    refusal = project.bakeoff("run", expect=2).said.partition("Error: ")[2].splitlines()[0]
    with serving(project, "serve") as served:
        for name, words in {"thrifty": "budget", "locked-out": "Incorrect API key"}.items():
            page.goto(f"{served.root}/?show={name}")
            expect(page.locator(".run .state")).to_have_text("incomplete")
            expect(page.locator(".errors")).to_contain_text(words)
            expect(page.locator(".errors strong").first).to_contain_text(re.compile("again|key"))
        page.goto(f"{served.root}/?show=unsound")
        expect(page.locator(".run .state")).to_have_text("refused")
        expect(page.locator(".refusal")).to_contain_text(refusal)
        assert "c01" in refusal
        looks_right_everywhere(page)
        page.goto("about:blank")


def test_a_refusal_is_shown_after_a_run_from_python_and_only_until_the_next_run(project):
    overview = Overview(project.folder / "results")
    project.case("c", checks=[])
    with pytest.raises(UserError) as refused:
        project.run()
    assert overview.comparisons()[0].progress.refusal == str(refused.value)
    project.case("c")
    Heartbeat(Build(project.comparison())).stop(reported=False)
    assert overview.comparisons()[0].state == "stopped"


def test_the_time_left_is_that_of_the_slowest_lane(project, provider):
    project.cases(12)
    project.configure(lanes={name: project.lane(name) for name in ("quick", "slow")})
    provider.respond = lambda call: Answer("ok", delay=0.5 * (call.model == "slow"))
    build, overview = Build(project.comparison()), Overview(project.folder / "results")
    quick, slow = build.comparison.cells[::2], build.comparison.cells[1::2]
    with Heartbeat(build):
        build.allow_calls()
        build.run_cells(quick[:11])
        assert overview.comparisons()[0].progress.has_unknown_pace
        build.run_cells(slow[:1])
        build.close()
        progress = overview.comparisons()[0].progress
    assert not progress.has_unknown_pace
    assert progress.left_s == progress.lanes[1].left_s >= 11 * 0.45


def test_the_charges_have_the_judge_and_every_round_and_the_decision_is_rendered(project, provider, page):
    lanes = {name: project.lane(name, **DIME) for name in "ab"}
    project.configure(lanes=lanes, judge=project.lane("umpire", **DIME), note="<b>as typed</b>")
    project.cases(1)
    respond_with(provider, {"a": "ok", "b": "ok"})
    for round in "may", "june":
        project.configure(round=round)
        project.run()
    project.case("c01", "Edited")
    project.run()
    with serving(project, "serve") as served:
        page.goto(served.url)
        expect(figure(page, "spent")).to_have_text("$0.40")
        expect(figure(page, "all-runs")).to_have_text(["$0.30", "$0.30"])
        page.get_by_role("link", name="Decision").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("trial")
        expect(page.locator("article")).to_contain_text("<b>as typed</b>")
        assert page.get_by_role("table").count() > 0
        looks_right_everywhere(page)
        assert served.client.get("/results/trial/DECISION.md?raw").text == (project.results / "DECISION.md").read_text()
        page.goto(f"{served.root}/results/trial/cells/c01/a/1")
        page.get_by_role("link", name="Raw log").click()
        expect(page.locator("body")).to_contain_text("data: [DONE]")


def test_the_scoreboard_tells_cases_of_one_name_apart_and_gives_an_olympiad_one_table(project, page):
    for folder in "sales", "support":
        project.case(f"{folder}/first", f"About {folder}")
        project.configure(name=folder, cases=[f"cases/{folder}/first"])
        project.run()
    project.case("support/first", "Edited")
    project.configure(name="support-again")
    project.run()
    project.bakeoff("olympiad", "--models", "a", expect=1)
    with serving(project, "serve") as served:
        page.goto(f"{served.root}/models")
        expect(page.get_by_role("heading", level=2)).to_have_text(["general", "olympiad"])
        expect(page.locator('[data-label="Tasks"]')).to_have_text(["2", "8"])
