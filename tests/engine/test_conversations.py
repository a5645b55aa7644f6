"""Attempts of several turns, through whole runs against the strict provider."""

import json
import re
import shutil

import pytest

import bakeoff
from support.agents import needs_sandbox
from support.project import ROOT
from support.provider import WIRES, Answer, Raw, Use

SHOP = ROOT / "docs/examples/shop/cases/orders"
PRICE = {"input": 1000, "output": 0}  # a cent for each call
ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": ORDER}}]
SAYS_DONE = [{"kind": "contains", "expected": "Done"}]


def results_in(call):
    return [message["content"] for message in call.messages if message["role"] == "tool"]


def in_turn(*replies):
    """A model that gives the reply of the turn that the conversation has reached."""
    return lambda call: replies[sum(message["role"] == "assistant" for message in call.messages)]


def using(name, **arguments):
    return Answer("Let me look.", calls=[Use(name, arguments)], thinking="Hm.")


def clerk(call):
    order = "A1" if "A1" in call.prompt else "B2"
    if not (seen := results_in(call)):
        return using("get_order", order_id=order)
    return using("cancel_order", order_id=order) if "packing" in seen[-1] else "Done."


@pytest.fixture
def shop(project, provider):
    shutil.copytree(SHOP, project.folder / "cases/orders")
    project.configure(lanes={"a": project.lane("a", price=PRICE)}, attempts=1)
    provider.respond = clerk
    return project


@pytest.fixture
def canned(project):
    project.configure(lanes={"a": project.lane("a", price=PRICE, resends=0)}, attempts=1)
    project.case("c", checks=SAYS_DONE, tools=TOOLS, tool_results={"get_order": {"status": "shipped"}}, max_turns=4)
    return project


@pytest.mark.parametrize("wire", WIRES)
def test_the_example_is_checked_by_the_state_that_its_server_leaves(shop, provider, wire):
    shop.configure(lanes={name: shop.lane(name, wire=wire, price=PRICE) for name in ("careful", "rash")})
    rash = in_turn(using("cancel_order", order_id="B2"), "Done.")
    provider.respond = lambda call: clerk(call) if call.model == "careful" else rash(call)
    rows = shop.run()
    assert [(row["status"], row["provider_charge"]) for row in rows[::2]] == [("pass", 0.03), *[("pass", 0.02)] * 2]
    assert {row["failure_message"] for row in rows[1::2]} == {"The wrong orders are cancelled."}
    assert provider.refused == [] and provider.new_calls() == 13
    shop.run()
    assert provider.new_calls() == 0


def test_the_plan_shows_the_servers_tools(shop):
    assert bakeoff.plan(shop.folder)["lanes"]["a"]["tools"] == ["get_order", "cancel_order"]


def test_an_edit_to_the_server_buys_again_and_one_to_the_check_does_not(shop):
    shop.run()
    for name, calls in (("checks.py", 0), ("shop.py", 3)):
        shop.write(f"cases/orders/{name}", (SHOP / name).read_text() + "# a comment\n")
        assert bakeoff.plan(shop.folder)["calls"] == calls


def test_a_server_made_with_the_official_sdk(project, provider):
    project.write(
        "cases/c/server.py",
        "from pathlib import Path\nfrom mcp.server.mcpserver import MCPServer\napp = MCPServer('notes')\n"
        "@app.tool(name='notes.add')\ndef add(text: str) -> str:\n"
        "    Path('note.txt').write_text(text)\n    return 'Noted.'\napp.run()\n",
    )
    project.case(
        "c", checks=[{"kind": "equals", "expected": "milk", "read": "note.txt"}], mcp="python {case}/server.py"
    )
    provider.respond = lambda call: in_turn(using(call.tools[0]), using(call.tools[0], text="milk"), "Done.")(call)
    assert project.run()[0]["status"] == "pass"
    refusal, noted = results_in(provider.calls[-1])
    assert "text" in refusal and noted == "Noted."


def test_a_server_from_elsewhere_is_linked_into_the_case_and_an_edit_to_it_buys_again(shop, provider):
    shop.write("app/desk.py", (SHOP / "shop.py").read_text())
    shop.write("app/main.py", "import desk")
    (shop.folder / "cases/orders/app").symlink_to("../../app")
    shop.write("cases/orders/case.yaml", (SHOP / "case.yaml").read_text().replace("shop.py", "app/main.py"))
    assert {row["status"] for row in shop.run()} == {"pass"}
    shop.write("app/desk.py", (SHOP / "shop.py").read_text() + "# a comment\n")
    assert bakeoff.plan(shop.folder)["calls"] == 3


def test_a_bad_call_goes_back_as_an_error(canned, provider):
    calls = [Use("get_odrer"), Use("get_order", '{"order'), Use("get_order", {"order_id": 7})]
    provider.respond = in_turn(Answer(calls=calls), using("get_order", order_id="A1"), "Done.")
    assert canned.run()[0]["status"] == "pass"
    unknown, broken, wrong, right = results_in(provider.calls[-1])
    assert "no tool" in unknown and "not valid JSON" in broken and "not of type 'string'" in wrong
    assert json.loads(right) == {"status": "shipped"}


def test_too_many_turns_are_the_models_failure(canned, provider):
    provider.respond = lambda call: using("get_order", order_id="A1")
    (row,) = canned.run()
    assert (row["failure_type"], row["failure_detail"], provider.new_calls()) == ("model", "max_turns", 4)


def test_after_an_error_only_the_missing_turns_are_bought(canned, provider):
    looking = using("get_order", order_id="A1")
    provider.respond = in_turn(looking, looking, Raw(500))
    assert canned.run()[0]["failure_type"] == "provider" and provider.new_calls() == 3
    provider.respond = in_turn(looking, looking, "Done.")
    (row,) = canned.run()
    assert (row["status"], row["provider_charge"], provider.new_calls()) == ("pass", 0.03, 1)


def test_after_a_kill_the_server_is_brought_to_the_same_state(shop, provider):
    def dying(call):
        if len(results_in(call)) == 2:
            running.kill()
        return clerk(call)

    provider.respond = dying
    running = shop.start("run")
    running.wait(200)
    assert provider.new_calls() == 3
    provider.respond = clerk
    assert [row["status"] for row in shop.run()] == ["pass"] * 3 and provider.new_calls() == 1 + 2 + 2


def test_a_swap_in_any_turn_is_a_mismatch_and_accepting_it_goes_on_from_there(canned, provider):
    swapped = Answer(calls=[Use("get_order", {"order_id": "A1"})], model="other")
    provider.respond = in_turn(using("get_order", order_id="A1"), swapped, "Done.")
    for calls in (2, 0):
        (row,) = canned.run()
        assert (row["status"], row["identity"], provider.new_calls()) == ("error", "mismatch", calls)
    canned.configure(lanes={"a": canned.lane("a", accept_models=["other"])})
    assert (canned.run()[0]["status"], provider.new_calls()) == ("pass", 1)


def test_a_retry_goes_on_with_the_state_of_the_first_try(shop, provider):
    shop.configure(attempts=2)
    shop.write("cases/orders/requests.csv", "id,request,cancelled\none,Cancel A1.,A1\n")
    provider.respond = in_turn(using("cancel_order", order_id="A1"), " ", using("get_order", order_id="A1"), "Done.")
    (row,) = shop.run()
    assert (row["retry_passed"], row["attempts"], provider.refused) == (True, 2, [])
    assert results_in(provider.calls[-1]) == ["Order A1 is cancelled."] * 2


def test_a_server_that_dies_is_not_the_models_failure(shop, provider):
    shop.write("cases/orders/shop.py", (SHOP / "shop.py").read_text().replace('ORDERS[order] = "cancelled"', "1 / 0"))
    row = shop.run()[0]
    assert (row["status"], row["failure_detail"]) == ("error", "tool_server")
    assert row["failure_message"].startswith("The MCP server ended with code 1 (ZeroDivisionError: division by zero)")
    # The two calls before its death were paid for, and are no part of what the lane's results cost.
    summary = shop.summary()
    assert (summary["comparison_cost"]["total_usd"], summary["lanes"]["a"]["provider_charge"]) == (0.06, 0.04)


def test_a_call_that_breaks_the_schema_never_reaches_the_server(shop, provider):
    shop.write("cases/orders/shop.py", (SHOP / "shop.py").read_text().replace('.get("order_id")', '["order_id"]'))
    provider.respond = in_turn(using("cancel_order"), "Done.")
    assert {row["status"] for row in shop.run()} == {"fail"}
    assert "'order_id' is a required property" in results_in(provider.calls[-1])[0]


def test_a_server_that_cannot_start_stops_the_run_before_any_call(shop, provider):
    shop.write("cases/orders/shop.py", "import missing_module")
    with pytest.raises(bakeoff.UserError, match=r"(?s)the MCP server ended.*missing_module.*symbolic link"):
        shop.run()
    assert provider.calls == []


@needs_sandbox
def test_the_server_is_confined(shop, provider, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "another-key")
    can_read = f"not __import__('subprocess').call(['grep', '-q', '.', {str(shop.folder / 'config/config.yaml')!r}])"
    probe = f"str([__import__('os').getenv('OTHER_KEY'), {can_read}])"
    shop.write(
        "cases/orders/shop.py", (SHOP / "shop.py").read_text().replace('f"Order {order} is {ORDERS[order]}."', probe)
    )
    shop.run()
    assert results_in(provider.calls[-1]) == ["[None, False]"]


def test_scripted_turns_come_from_the_row_and_a_command_check_sees_them_all(project, provider):
    project.write("cases/c/rows.jsonl", json.dumps({"id": "r", "turns": ["Two", "Three"]}))
    check = {"kind": "command", "run": ["sh", "-c", 'cat "$BAKEOFF_MESSAGES"; exit 1']}
    project.case("c", "One", [check], table="rows.jsonl", turns="{{ turns }}")
    project.configure(attempts=1)
    provider.respond = lambda call: call.messages[-1]["content"].upper()
    (row,) = project.run()
    assert [one["content"] for one in json.loads(row["failure_message"])] == [
        "One",
        "ONE",
        "Two",
        "TWO",
        "Three",
        "THREE",
    ]
    assert row["answer"] == "THREE"


@pytest.fixture
def played(project):
    project.configure(lanes={"a": project.lane("a", price=PRICE)}, user=project.lane("actor", price=PRICE, resends=0))
    case = {"user": "Ask about A1.", "tools": TOOLS, "tool_results": {"get_order": "secret"}, "checks": SAYS_DONE}
    project.write("cases/c/case.yaml", json.dumps(case))
    return project


def test_a_simulated_user_opens_and_ends_and_its_cost_stands_apart(played, provider):
    actor = in_turn("Where is my order?", "It is A1.", "###STOP###")
    model = in_turn("Which one?", using("get_order", order_id="A1"), "Done.")
    provider.respond = lambda call: (actor if call.model == "actor" else model)(call)
    assert "simulated user's first message" in bakeoff.plan(played.folder)["lanes"]["a"]["request"]
    (row,) = played.run()
    assert (row["status"], row["provider_charge"], row["user_charge"]) == ("pass", 0.03, 0.03)
    seen = json.dumps(provider.calls[-1].messages)
    assert "Ask about A1." in seen and "Done." in seen and "secret" not in seen


def test_the_users_calls_are_counted_once_before_and_after_a_conversation_is_finished(played, provider):
    actor = in_turn("Where is A1?", "###STOP###")
    for reply, paid in (Raw(400), 0.01), ("Done.", 0.02):
        provider.respond = lambda call, reply=reply: actor(call) if call.model == "actor" else reply
        assert played.run()[0]["user_charge"] == paid


@pytest.mark.parametrize("reply", [Raw(500), Answer("Hi", model="other"), Answer("Hi", finish="length"), "###STOP###"])
def test_a_failing_user_is_not_the_models_failure(played, provider, reply):
    provider.respond = lambda call: reply
    (row,) = played.run()
    assert (row["status"], row["failure_detail"]) == ("error", "user_lane") and row["identity"] != "mismatch"
    actor = in_turn("Where is A1?", "###STOP###")
    provider.respond = lambda call: actor(call) if call.model == "actor" else "Done."
    is_swap = getattr(reply, "model", None) == "other"  # that waits for `accept_models`, or for another lane
    assert played.run()[0]["status"] == ("error" if is_swap else "pass")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"user": "Ask."}, "Add `user:` to the config"),
        ({"turns": ["Two", "Three"], "max_turns": 2}, "no model could answer 2 further turns"),
        ({"max_turns": 3}, "max_turns needs one of"),
        ({"tool_results": {"get_order": "x"}}, "which `tools` does not offer"),
    ],
)
def test_a_loop_that_cannot_work_is_refused(project, keys, said):
    project.case("c", **keys)
    with pytest.raises(bakeoff.UserError, match=said):
        project.run()


def test_the_evidence_grows_with_the_turns_and_not_with_their_square_and_loses_no_request(project, provider):
    def evidence(turns):
        project.case("c", turns=[f"Turn {n}. " + "More. " * 200 for n in range(turns)], max_turns=turns + 1)
        shutil.rmtree(project.evidence, ignore_errors=True)
        project.run()
        return sum(file.stat().st_size for file in project.evidence.glob("cells/*/*/*"))

    assert evidence(10) * 4 > evidence(40)
    turns = [json.loads(file.read_bytes()) for file in project.evidence.glob("cells/*/*/turn-*.json")]
    text, sent = "", []
    for turn in sorted(turns, key=lambda turn: turn["reply"]["requests"][0]["response_id"].rjust(12)):
        logged = (project.evidence / turn["log"]).read_text().partition("\n< 200")[0]
        if cut := re.fullmatch(r"> \[the first (\d+) [^]]*](.*)\[and its last (\d+)]", logged):
            logged = text[: int(cut[1])] + cut[2] + text[len(text) - int(cut[3]) :]
        text = logged
        sent.append(json.loads(text.partition("\n")[2]))
    assert sent == [call.body for call in provider.calls[-41:]]
