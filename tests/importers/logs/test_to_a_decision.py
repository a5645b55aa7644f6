"""Real conversations with tool calls, from a log to a verdict, and the manual's page on that."""

import json
import re
import shlex

import pytest

import bakeoff
from bakeoff.config.chat_form import chat_messages
from bakeoff.pipeline.build import open_comparison
from bakeoff.review.items import Answers
from bakeoff.review.marking import MarkForm
from bakeoff.review.scope import Selection
from bakeoff.review.session import ReviewSession, ScreenForm
from support.catalog import listed
from support.logs import as_lines, calls, import_records, logged, requests_of, used, user
from support.project import ROOT
from support.provider import WIRES, Answer, Use

PRICE = {"input": 1, "output": 1}


def gist(messages):
    """What a history still says on any wire, where call ids are made anew."""
    said = [(one["role"], (one.get("content") or "").strip(), len(one.get("tool_calls") or ())) for one in messages]
    return json.dumps([one for one in said if one[0] != "system" and (one[0] != "tool" or one[1:] != ("", 0))])


def repeated(reply, spoil=False):
    functions = [call["function"] for call in reply.get("tool_calls") or ()]
    uses = [Use(function["name"], json.loads(function["arguments"])) for function in functions]
    if spoil:
        name = next(name for name, value in uses[0].arguments.items() if isinstance(value, str))
        uses[0].arguments[name] += "x"
    return Answer(reply.get("content") or "", calls=uses)


@pytest.fixture
def airline(reference_data):
    """The log, and its replies by the history that they answer."""
    source = reference_data / "tau-airline"
    tools = json.loads((source / "tools.json").read_text())
    conversations = [json.loads(line)["messages"] for line in (source / "conversations.jsonl").read_text().splitlines()]
    lines = [line for messages in conversations for line in requests_of(messages, tools=tools)]
    return lines, {gist(line["request"]["messages"]): line["response"]["choices"][0]["message"] for line in lines}


def test_an_equal_candidate_on_the_airline_log_is_settled_in_forty_screens(airline, tmp_path, provider):
    lines, replies = airline
    priced = (used(line, 4000, 100, 0) for line in lines)
    done = import_records(tmp_path, priced, sample=400, base_url=provider.url, candidate=("equal",))
    done.change_lane("equal", price={"input": 0.1, "output": 0.1})

    def reworded(call):
        reply = replies[gist(call.messages)]
        return repeated(reply if reply.get("tool_calls") else {"content": f"Well. {reply['content']}"})

    provider.respond = reworded
    assert bakeoff.run(done.folder).summary["recommendation"]["answer"] == "unknown"
    session = ReviewSession(Answers(open_comparison(done.folder)), Selection(), "first")
    for screen in session.scope.screens:
        session.save(screen, ScreenForm(answers=(MarkForm(accepted=True),) * len(screen.items)))
    assert len(session.scope.screens) == 20 and session.outcome()[0].advice.startswith("Switch from gpt-4o to equal")


def test_the_airline_conversations_run_on_three_wires_and_a_spoilt_argument_is_found(airline, tmp_path, provider):
    lines, replies = airline
    spoilt = set([history for history, reply in replies.items() if reply.get("tool_calls")][::3])
    functions = {one: replies[one]["tool_calls"][0]["function"] for one in spoilt}
    wordy = ("think", "transfer_to_human_agents")
    spoilt = {
        one for one, function in functions.items() if function["arguments"] != "{}" and function["name"] not in wordy
    }

    done = import_records(tmp_path, lines, sample=400, base_url=provider.url, candidate=(*WIRES[1:], "sloppy"))
    assert "357 of 357 requests to gpt-4o, from 30 conversations" in done.said
    assert done.rows_by_folder == {"tool-calls": 141, "tool-calls-with-text": 18, "text": 198}
    assert {gist(chat_messages(case.messages)) for case in done.cases} == set(replies)
    on_wires = {wire: {"wire": wire, "price": PRICE} for wire in WIRES[1:]}
    for name, settings in (on_wires | {"sloppy": {"price": PRICE}, "gpt-4o": {"logged": None}}).items():
        done.change_lane(name, **settings)
    provider.respond = lambda call: repeated(
        replies[history := gist(call.messages)], call.model == "sloppy" and history in spoilt
    )
    summary = bakeoff.run(done.folder, config={"early_stopping": False}).summary

    assert provider.refused == [] and {call.wire for call in provider.calls} == set(WIRES)
    for name in "gpt-4o", *on_wires:
        lane = summary["lanes"][name]
        assert (lane["accepted"], lane["rate"], lane["unchecked"]) == (141, 1, 216)
        assert sum(tool["right"] for tool in lane["tools"].values()) == 159
    sloppy, versus = summary["lanes"]["sloppy"], summary["versus_baseline"]["sloppy"]
    assert sloppy["accepted"] == 141 - len(spoilt)
    assert versus["decision"] == "challenger"
    assert (versus["deciding"]["cases"], versus["deciding"]["groups"]) == (357, 30)
    assert list(sloppy["tools"]["get_reservation_details"]["arguments"]) == ["reservation_id"]


@pytest.mark.parametrize(("spoil", "decision"), [(False, "specialist"), (True, "challenger")])
def test_the_manuals_commands_lead_to_a_decision(spoil, decision, project, provider, openrouter):
    """Agreeing earns the work. Disagreeing on every request only asks for a review, which can earn it too."""
    page = (ROOT / "docs/logs.md").read_text()
    tools = [{"name": "refund", "parameters": {"type": "object"}}]
    lines = [logged([user(f"A-{n}")], calls("refund", order=f"A-{n}"), tools=tools) for n in range(40)]
    project.write("traces.jsonl", as_lines(used(line, 4000, 20, 0) for line in lines))
    openrouter.models = [listed("z-ai/glm-5.2", supported_parameters=["tools"])]

    def respond(call):
        answer = repeated(calls("refund", order=call.prompt), spoil and "glm" in call.model)
        answer.usage |= {"cost": 0.001}
        return answer

    provider.respond = respond
    for command, *words in map(shlex.split, "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()):
        if command == "cd":
            project.folder, project.config["name"] = project.folder / words[0], words[0]
            continue
        more = {"import": ["--base-url", provider.url], "review": ["--export", "packet"]}.get(words[0], [])
        project.bakeoff(*words, *more, expect=spoil * (words == ["run"]), env={"OPENROUTER_API_KEY": "a-test-key"})
    versus = project.summary()["versus_baseline"]["glm-5.2"]
    assert (versus["decision"], versus["deciding"]["agreement"]) == (decision, "all")
    assert "agree" in (project.results / "DECISION.md").read_text().lower()
    assert {call.model for call in provider.calls} == {"z-ai/glm-5.2"}

    items = [path.name for path in (project.folder / "packet").glob("item-*")]
    project.write("marks.csv", "item,accepted,note\n" + "".join(f"{item},yes,as good\n" for item in items))
    project.bakeoff("review", "--import", "marks.csv", expect=0)
    assert project.summary()["versus_baseline"]["glm-5.2"]["decision"] == "specialist"


def test_the_plain_line_that_the_manual_shows_is_read(tmp_path):
    (line,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/log-formats.md").read_text(), re.DOTALL)
    (case,) = import_records(tmp_path, [json.loads(line)]).cases
    assert (case.prompt, case.row["reply"], case.row["logged_at"]) == ("Hi", "Hello", "2026-03-04T10:00:00+00:00")
