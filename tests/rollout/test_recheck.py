import json
import random
import re
import shlex
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from playwright.sync_api import expect

from bakeoff.config.recheck import Recheck
from bakeoff.decision.recheck import standing_of
from bakeoff.scoring.paired import Paired
from support.browser import accessibility_faults
from support.catalog import listed, openrouter  # noqa: F401  (a fixture)
from support.judging import accepts, respond_with
from support.logs import calls
from support.loopback import loopback_only
from support.orders import table
from support.project import ROOT
from support.provider import Answer, Raw, Use
from support.rollouts import (
    CHEAP,
    DEAR,
    PROMPT,
    QUEUES,
    command,
    line,
    litellm_router,
    needs_litellm,
    number,
    queue,
    ticket,
    write_log,
)
from support.serving import serving

LIVE = range(1000, 1060)


def right(call):
    return queue(number(str(call.messages)))


def switched(project, reply=queue, *options, rows=40, **lane):
    """A project from a log of `big`, in which `small` has been compared with it."""
    (project.folder / "config/config.yaml").unlink()
    log = write_log(project, "before.jsonl", [line(n, "big", reply(n)) for n in range(rows)])
    command(
        project, "import", log, "--name", "trial", "--candidate", "small", "--base-url", project.provider.url, *options
    )
    project.config = yaml.safe_load((project.folder / "config/config.yaml").read_text())
    lanes = project.config["lanes"]
    project.configure(lanes={"big": lanes["big"] | {"price": DEAR}, "small": lanes["small"] | {"price": CHEAP} | lane})
    project.provider.respond = project.provider.respond if options else lambda call: reply(number(str(call.messages)))
    project.run()
    project.provider.calls.clear()


def recheck(project, lines, *options, expect):
    return command(project, "recheck", write_log(project, "live.jsonl", lines), *options, expect=expect)


def last_summary(project):
    return json.loads(
        max(project.folder.glob("results/*-recheck-*/summary.json"), key=lambda path: path.stat().st_mtime).read_text()
    )


def test_a_canary_that_holds_costs_one_call_a_request_and_says_what_the_decision_never_saw(project, provider):
    switched(project, system="Be brief.")
    tool = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}
    lines = [line(n, "small", tokens=12) for n in LIVE] + [line(n, "big") for n in range(1060, 1249)]
    lines[0] = line(1000, "small", tools=[tool], tokens=12)
    lines[1] = line(1001, "small", prompt="Sort the complaint. " * 20, tokens=12)
    lines[2]["request"]["messages"].insert(0, {"role": "system", "content": "Be brief."})
    lines += [line(n, "small", served="big") for n in range(2000, 2003)]
    said = recheck(project, lines, expect=0).said
    assert [call.model for call in provider.calls] == ["big"] * 60
    assert not any("Be brief." in str(call.messages) for call in provider.calls)
    assert "small was sent 63 requests, 25% of the work. 4.8% failed, and 4.8% fell back" in said
    assert re.search(
        'never saw the tool "refund" .1 request., the system prompt "Sort the complaint.* and 1 request over', said
    )
    summary = last_summary(project)
    assert summary["recommendation"]["headline"] == "The switch to small still holds"
    assert (summary["recheck"]["cost_usd"], summary["recheck"]["promised_usd"]) == pytest.approx((0.0012, 0.001))
    recheck(project, lines, expect=0)
    assert len(provider.calls) == 60
    [folder] = project.folder.glob("results/*-recheck-*")
    command(project, "report", "--no-text", "--configfile", str(folder / "sample/config.yaml"))
    page = (folder / "report-no-text.html").read_text()
    assert "still holds" in page and "the complaint" not in page and "refund" not in page


def test_disagreement_past_the_margin_goes_back_and_the_dashboard_shows_each_recheck(project, provider, page):
    switched(project, rows=4)
    recheck(project, [line(n, "small") for n in LIVE], expect=0)
    later = range(20_000, 20_060)
    done = recheck(project, [line(n, "small", queue(n + (n % 5 < 2))) for n in later], expect=1)
    assert "Go back to big: small has fallen behind" in done.said and "40 points behind" in done.said
    [entry] = yaml.safe_load(done.stdout[done.stdout.index("model_list:") :])["model_list"]
    assert entry["litellm_params"]["model"] == "openai/big"
    with serving(project, "serve") as served:
        page.goto(served.url)
        expect(page.locator(".rechecks .badge")).to_have_text(["go back", "still holds"])
        expect(page.locator('[data-label="Against the old model"]')).to_contain_text(["-40 points", "0 points"])
        assert accessibility_faults(page) == []
        page.locator(".rechecks a").first.click()
        expect(page.locator("#recommendation h2")).to_have_text("Go back to big: small has fallen behind")


def test_a_new_model_is_not_blamed_for_what_the_old_one_does_not_repeat_either(project, provider):
    switched(project, rows=4)
    seen = set()

    def unsteady(call):
        n = number(call.prompt)
        is_first, _ = n not in seen, seen.add(n)
        return queue(n + (is_first and n % 5 < 2))

    provider.respond = unsteady
    assert "is level" in recheck(project, [line(n, "small") for n in LIVE], expect=0).said
    assert len(provider.calls) == 120


@pytest.mark.parametrize(
    ("changed", "code", "words"),
    [
        (lambda n: line(n, "small", ""), 1, "50% got an empty reply"),
        (lambda n: line(n, "small") | {"response": {"error": {"message": "Overloaded"}}}, 1, "fails too often"),
        (lambda n: line(n, "small", tokens=500), 1, "small costs more"),
        (lambda n: line(n, "small", served="tiny"), 2, "another model is answering"),
    ],
)
def test_what_is_wrong_outside_the_sampled_answers_keeps_it_from_holding(project, changed, code, words):
    switched(project, rows=4)
    lines = [line(n, "small") for n in range(1000, 1040)] + [changed(n) for n in range(1040, 1080)]
    assert words in recheck(project, lines, expect=code).said


def test_a_short_log_cannot_tell_and_one_without_the_new_model_says_what_it_has(project, provider):
    switched(project, rows=4)
    assert "Recheck when the log is longer" in recheck(project, [line(n, "small") for n in range(5)], expect=2).said
    assert "no request to small. Its requests went to big (1)" in recheck(project, [line(1, "big")], expect=2).said
    assert "Go back to big" in recheck(project, [line(n, "small", served="big") for n in LIVE], expect=1).said
    provider.respond = lambda call: Raw(401, '{"error": {"message": "Incorrect API key"}}')
    assert "Incorrect API key" in recheck(project, [line(n, "small") for n in LIVE], expect=2).said


def test_a_live_log_with_no_cache_counts_is_priced_with_the_share_in_the_config(project):
    switched(project, price=CHEAP | {"cache_read": 0})
    project.configure(production_cached_share=0.5)
    recheck(project, [line(n, "small") for n in LIVE], expect=0)
    assert last_summary(project)["recheck"]["cost_usd"] == pytest.approx(0.0005)


def test_an_edit_to_the_checks_stays(project):
    switched(project, lambda n: json.dumps({"queue": queue(n), "mood": "calm"}), rows=4)
    lines = [line(n, "small", json.dumps({"queue": queue(n), "mood": "angry"})) for n in LIVE]
    recheck(project, lines, expect=1)
    [path] = project.folder.glob("cases/trial/*/case.yaml")
    spec = yaml.safe_load(path.read_text())
    spec["checks"][-1]["ignore"] = ["mood"]
    path.write_text(yaml.safe_dump(spec))
    recheck(project, lines, expect=0)


def test_a_script_of_the_users_checks_the_live_answers_too(project):
    switched(project, rows=4)
    [path] = project.folder.glob("cases/trial/*/case.yaml")
    script = {"kind": "python", "call": "mine.py:is_known"}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"checks": [script]}))
    path.with_name("mine.py").write_text("def is_known(output):\n    return output.answer in ('billing', 'shipping')")
    recheck(project, [line(n, "small", "sales") for n in range(1000, 1012)], expect=1)
    assert last_summary(project)["lanes"]["big"]["accepted"] == 12


def test_free_text_goes_by_the_judge_with_the_old_models_answer_as_the_reference(project, provider):
    def letter(n, kind="Good"):
        return f"{kind} morning, and thank you for writing to us about the matter of number {n}."

    answers = dict.fromkeys(("big", "small"), lambda call: letter(number(call.prompt)))
    respond_with(provider, answers, accepts(lambda answer: "Good" in answer))
    switched(project, letter, "--judge", "umpire", rows=4)
    assert (
        "judge" in recheck(project, [line(n, "small", letter(n) + " Bye.") for n in range(1000, 1040)], expect=0).said
    )
    recheck(project, [line(n, "small", letter(n, "Bad")) for n in range(2000, 2020)], expect=1)


def test_tool_calls_are_held_to_those_of_the_old_model(project, provider):
    provider.respond = lambda call: Answer(calls=[Use("move", {"to": right(call)})])
    switched(project, lambda n: calls("move", to=queue(n)), "--sample", "40", rows=4)
    recheck(project, [line(n, "small", calls("move", to=queue(n))) for n in range(1000, 1040)], expect=0)
    recheck(project, [line(n, "small", "I would rather not do that today.") for n in range(2000, 2020)], expect=1)


def test_a_project_with_an_answer_key_lets_pass_the_disagreement_that_it_had(project, provider):
    def answer(model, n):
        """Each is wrong on its own tenth."""
        return queue(n + (n % 10 == {"big": 0, "small": 1}[model]))

    project.write("cases/t/rows.csv", table([{"id": n, "truth": queue(n)} for n in range(100)]))
    check = {"kind": "label", "name": "key", "expected": "{{ truth }}", "labels": list(QUEUES)}
    project.case("t", "Ticket {{ id }}", [check], table="rows.csv")
    project.configure(
        lanes={"big": project.lane("big", price=DEAR), "small": project.lane("small", price=CHEAP)},
        concurrency=4,
        margin=0.15,
    )
    provider.respond = lambda call: answer(call.model, number(call.prompt))
    project.run()
    said = recheck(project, [line(n, "small", answer("small", n)) for n in range(1000, 1100)], expect=0).said
    assert "no answer key for key" in said and "beyond the 20 points" in said
    recheck(project, [line(n, "small", queue(n + 1)) for n in LIVE], expect=1)


def test_a_cascade_is_not_blamed_for_the_answers_that_production_threw_away(project, provider):
    switched(project, lambda n: json.dumps({"queue": queue(n)}), rows=4)
    [path] = project.folder.glob("cases/trial/*/case.yaml")
    spec = yaml.safe_load(path.read_text())
    spec["checks"][0] |= {"in_production": True, "agreement": False}
    path.write_text(yaml.safe_dump(spec))
    project.configure(policies={"mix": {"cascade": ["small", "big"]}})
    lines = [line(n, "small", json.dumps({"queue": queue(n)}) if n % 2 else "No idea.") for n in LIVE]
    recheck(project, lines, "--lane", "small", expect=1)
    assert "mix still holds" in recheck(project, lines, "--lane", "mix", expect=0).said


def test_it_names_new_models_and_moved_prices_that_could_save_more(project, openrouter, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENROUTER_API_KEY", "dummy")
    switched(project, provider="openrouter", rows=4)
    lanes = project.config["lanes"]
    project.configure(
        lanes=lanes | {"other": lanes["small"] | {"model": "acme/other", "price": {"input": 200, "output": 0}}}
    )
    project.run()
    day = lambda days: int((datetime.now(UTC) + timedelta(days)).timestamp())  # noqa: E731
    openrouter.models = [
        listed("acme/other", "0.00005", "0", created=day(-90)),
        listed("acme/fresh", created=day(0)),
        listed("acme/stale", created=day(-30)),
    ]
    command(project, "catalog", "--refresh")
    lines = [line(n, "small") for n in LIVE]
    for one in lines:
        one["response"]["usage"]["cost"] = 0.001
    said = recheck(project, lines, expect=0).said
    assert "other would now cost 50% less than small" in said and "acme/fresh" in said and "acme/stale" not in said


@pytest.mark.parametrize(
    ("won", "lost", "least", "most"), [(0.03, 0.13, 0, 0.06), (0.05, 0.05, 0, 0), (0.03, 0.28, 1, 1)]
)
def test_the_share_of_years_in_which_a_weekly_recheck_says_go_back(won, lost, least, most):
    """At the margin, level, and 25 points behind. A recheck has 300 requests."""
    facts = Recheck(
        of="", period="", answered=300, useless=0, failed=0, by_others=0, promised_usd=None, was_cheaper=True,
        differed=0, differed_at_most=0, notes=(),
    )  # fmt: skip
    chance, endings = random.Random(1), {}

    def goes_back():
        drawn = chance.choices("wl=", (won, lost, 1 - won - lost), k=300)
        if (counts := (drawn.count("w"), drawn.count("l"))) not in endings:
            endings[counts] = standing_of(Paired(*counts, 300), 0.1, facts)
        return endings[counts] == "keep"

    years = 300
    assert least <= sum(any(goes_back() for _ in range(52)) for _ in range(years)) / years <= most


@needs_litellm
@loopback_only
def test_the_manual_leads_from_a_log_through_the_real_routers_own_log_and_back(project, provider, monkeypatch):
    page = (ROOT / "docs/rollout.md").read_text()
    commands = [
        shlex.split(one.partition(" >")[0], comments=True)[1:] for one in re.findall(r"^bakeoff .*", page, re.M)
    ]
    canary, check, everything, back = commands
    switched(project, rows=20)
    project.configure(margin=0.25)

    def week(config, first, count):
        provider.calls.clear()
        assert None not in serve(config, [{"model": "big", "messages": ticket(n)} for n in range(first, first + count)])
        return sum(call.model == "small" for call in provider.calls)

    with litellm_router(project) as serve:
        assert 12 <= week(command(project, *canary).stdout, 1000, 200) <= 30
        assert "still holds" in command(project, *check).said
        config = command(project, *everything).stdout

        def decayed(call):
            n = number(call.prompt)
            return right(call) if call.model == "big" else Raw(400) if n % 20 == 0 else queue(n + (n % 5 < 4))

        provider.respond = decayed
        assert week(config, 2000, 40) == 40
        said = command(project, *check, expect=1).said
        assert "small has fallen behind" in said and "5% failed, and 5% fell back" in said and PROMPT not in said
        assert week(command(project, *back).stdout, 3000, 20) == 0
