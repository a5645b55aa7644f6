import json
from collections import Counter
from types import SimpleNamespace

import pytest
import yaml

from bakeoff.engine import retries
from bakeoff.pipeline.in_process import todays_choice
from support.logs import user
from support.loopback import loopback_only
from support.orders import table
from support.provider import Raw
from support.rollouts import CHEAP, DEAR, command, litellm_router, needs_litellm, number

SCHEMA = {"kind": "json", "name": "form", "schema": {"type": "object", "required": ["order"]}}
KEY = {"kind": "json", "name": "key", "expected": '{"order": 7}'}
RIGHT, WRONG, MALFORMED = '{"order": 7}', '{"order": 8}', "no idea"
AT_OPENROUTER = {"provider": "openrouter", "api_key_env": "MOCK_KEY"}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MOCK_KEY", "the-key-itself")


def decide(project, small=lambda n: RIGHT, *, rows=60, lanes=({}, {}), checks=(SCHEMA, KEY), feedback="full", **config):
    """`big` is always right. Every fourth ticket is in German."""
    project.write("cases/t/rows.csv", table([{"id": n, "language": "en" if n % 4 else "DE"} for n in range(rows)]))
    project.case("t", "Ticket {{ id }}", list(checks), table="rows.csv", template="jinja", feedback=feedback)
    both = {"big": project.lane("big", price=DEAR, **lanes[0]), "small": project.lane("small", price=CHEAP, **lanes[1])}
    project.configure(lanes=both, concurrency=4, **{"attempts": 1} | config)
    project.provider.respond = lambda call: RIGHT if call.model == "big" else small(number(str(call.messages)))
    project.run()
    project.provider.calls.clear()


def weights(config):
    entries = (entry["litellm_params"] for entry in yaml.safe_load(config)["model_list"])
    return {entry["model"]: entry["weight"] for entry in entries if "weight" in entry}


def loaded(code):
    names = {}
    exec(code, names)
    return names["answer"]


def client(project, asked):
    """Stands for chat.completions.create, and notes each request in `asked`."""

    def create(**request):
        asked.append(request)
        call = SimpleNamespace(model=request["model"].removeprefix("trial-"), messages=request["messages"])
        if isinstance(text := project.provider.respond(call), Raw):
            raise ConnectionError
        return SimpleNamespace(choices=[SimpleNamespace(finish_reason="stop", message=SimpleNamespace(content=text))])

    return create


def request(n, **more):
    return {"model": "big", "messages": [user(f"Ticket {n}")], **more}


def test_a_lane_that_earned_the_work_gets_a_tenth_and_its_rollback_is_filled_once(project):
    secrets = {"api_key_env": "MOCK_KEY", "headers": {"x-team": "Team ${MOCK_KEY}", "x-auth": "a-typed-secret"}}
    decide(project, lanes=({}, secrets), whole_lanes=True)
    path = project.folder / "config/config.yaml"
    path.write_bytes(b"# My comment\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    before = path.read_bytes()
    done = command(project, "export", "--to", "litellm")
    assert weights(done.stdout) == {"openai/small": 10, "openai/big": 90}
    assert "os.environ/MOCK_KEY" in done.stdout and "Set SMALL_X_TEAM to" in done.said
    assert "the-key-itself" not in done.said and "a-typed-secret" not in done.said
    [added] = set(path.read_bytes().split(b"\r\n")) - set(before.split(b"\r\n"))
    assert b"rollback: " in added and project.comparison().lane("small").rollback in done.said
    assert next(gate for gate in project.summary()["versus_baseline"]["small"]["gates"] if gate["name"] == "rollback")[
        "met"
    ]

    filled = path.read_bytes()
    assert weights(command(project, "export", "--share", "100%").stdout) == {"openai/small": 100}
    assert "small" not in command(project, "export", "--share", "0").stdout
    assert "not a percentage" in command(project, "export", "--share", "120", expect=2).said
    assert (path.read_bytes(), project.provider.calls) == (filled, [])


def test_a_challenger_gets_a_small_share_and_a_lane_that_is_kept_out_none(project):
    decide(project, rows=8)
    done = command(project, "export", "--share", "50")
    assert weights(done.stdout) == {"openai/small": 5, "openai/big": 95} and "needs more cases" in done.said
    decide(project, lambda n: WRONG, rows=20, round="worse")
    done = command(project, "export", expect=2)
    assert "small is kept out" in done.said and done.stdout == ""


def test_openrouter_gets_plain_fields_where_they_say_it_all_and_else_a_function(project):
    decide(project, lanes=(AT_OPENROUTER, AT_OPENROUTER | {"effort": "low"}), whole_lanes=True)
    fields = json.loads(command(project, "export", "--to", "openrouter", "--share", "100").stdout)
    assert fields == {"model": "small", "models": ["small", "big"], "reasoning": {"effort": "low"}}

    own = {"host": "acme", "temperature": 0.5, "system": "Be '''brief'''.", "wording": "<{prompt}>"}
    decide(project, lanes=(AT_OPENROUTER, AT_OPENROUTER | own))
    tested = project.record("run", "t/1", "small")["attempts"][0]
    answer, asked = loaded(command(project, "export", "--to", "openrouter", "--share", "30").stdout), []
    for n in range(1000):
        answer(client(project, asked), request(1, temperature=0), f"conversation {n}")
    assert 260 < Counter(one["model"] for one in asked)["small"] < 340 and tested["settings"]["host"] == "acme"
    pin = {"only": ["acme"], "allow_fallbacks": False, "require_parameters": True}
    new, old = (next(one for one in asked if one["model"] == model) for model in ("small", "big"))
    assert (new["extra_body"], "temperature" in new) == ({"temperature": 0.5, "provider": pin}, False)
    assert [message["content"] for message in new["messages"]] == ["Be '''brief'''.", "<Ticket 1>"]
    assert old == request(1, temperature=0, extra_body={})

    project.provider.respond = lambda call: RIGHT if call.model == "big" else Raw(500)
    replies = [answer(client(project, []), request(1), n) for n in range(50)]
    assert {reply.choices[0].message.content for reply in replies} == {RIGHT}


def test_a_lane_that_was_tested_elsewhere_is_not_sent_to_openrouter(project):
    decide(project, rows=8)
    assert "Use --to litellm" in command(project, "export", "--to", "openrouter", expect=2).said


@pytest.mark.parametrize(
    "policy", [{"cascade": ["small", "big"]}, {"route": "language", "to": {"de": "big"}, "otherwise": "small"}]
)
def test_the_function_makes_the_policys_own_choice_on_every_stored_case(project, policy):
    def small(n):
        return f"Here: {RIGHT}" if n == 2 else WRONG if n == 1 else RIGHT if n % 4 else [MALFORMED, "{}"][n % 8 // 4]

    decide(project, small, lanes=(AT_OPENROUTER, AT_OPENROUTER), policies={"mix": policy})
    answer = loaded(
        command(project, "export", "--to", "openrouter", "--lane", "mix", "--share", "100").stdout.replace(
            "SHARE = 5 ", "SHARE = 100 "
        )
    )
    outcomes = todays_choice(project.comparison()).candidates["mix"].side.outcomes
    assert {outcome.lane for outcome in outcomes} == {"small", "big"}
    for outcome in outcomes:
        row, asked = outcome.case.row, []
        reply = answer(client(project, asked), request(row["id"]), row["id"], *[row["language"]] * ("route" in policy))
        assert [one["model"] for one in asked] == [one.lane for one in outcome.asked]
        assert reply.choices[0].message.content == outcome.answer


def test_a_cascade_is_not_dropped_for_litellm_and_a_check_that_cannot_be_written_is_asked_for(project):
    form = {"kind": "regex", "name": "form", "pattern": r"\p{Nd}"}  # which Python's own `re` lacks
    decide(
        project,
        lambda n: RIGHT if n % 4 else MALFORMED,
        checks=(form, KEY),
        policies={"mix": {"cascade": ["small", "big"]}},
        attempts=None,
    )
    done = command(project, "export", "--share", "100")
    assert "LiteLLM has no cascade" in done.said and "your own function `fault`" in done.said
    assert [entry["model_name"] for entry in yaml.safe_load(done.stdout)["model_list"]] == ["trial-small", "big"]
    answer, asked = loaded((project.results / "bakeoff_answer.py").read_text()), []
    answer(client(project, asked), request(4), "c", lambda text: None if "7" in text else "No order.")
    assert [(one["model"], len(one["messages"])) for one in asked] == [
        ("trial-small", 1),
        ("trial-small", 3),
        ("big", 1),
    ]


def test_a_prompt_that_a_row_fills_is_filled_by_the_function(project):
    decide(project, rows=8, lanes=({}, {"system": "Answer in {{ language }}."}), whole_lanes=True)
    assert "cannot fill in a prompt" in command(project, "export").said
    answer, asked = (
        loaded((project.results / "bakeoff_answer.py").read_text().replace("SHARE = 5 ", "SHARE = 100 ")),
        [],
    )
    answer(client(project, asked), request(1), "c", {"language": "Norwegian"})
    assert asked[0]["messages"][0] == {"role": "system", "content": "Answer in Norwegian."}


@needs_litellm
@loopback_only
def test_the_real_router_shares_falls_back_routes_and_sends_what_was_tested(project, provider):
    def who(config, requests):
        provider.calls.clear()
        assert None not in serve(config, requests)
        return Counter(call.model for call in provider.calls)

    own = {"system": "Be brief.", "wording": "<{prompt}>", "temperature": 0.5, "extra_body": {"top_k": 3}}
    with litellm_router(project) as serve:
        decide(project, lanes=({}, own | {"api_key_env": "MOCK_KEY"}), whole_lanes=True)
        config = command(project, "export", "--share", "20").stdout
        counts = who(config, [request(1, temperature=0)] * 150)
        assert 18 <= counts["small"] <= 42 and counts.total() == 150
        new, old = (next(call for call in provider.calls if call.model == model) for model in ("small", "big"))
        assert [message["content"] for message in new.messages] == ["Be brief.", "<Ticket 1>"]
        assert (new.body["temperature"], new.body["top_k"], new.headers["authorization"]) == (0.5, 3, "Bearer dummy")
        assert (old.messages, old.body["temperature"]) == (request(1)["messages"], 0)

        provider.respond = lambda call: RIGHT if call.model == "big" else Raw(400)
        assert who(command(project, "export", "--share", "100").stdout, [request(1)] * 3) == {"small": 3, "big": 3}
        assert provider.calls[-1].messages == request(1)["messages"]

        decide(project, lanes=({}, {"wire": "anthropic", "temperature": 0.5, "max_tokens": 50}))
        assert who(command(project, "export", "--share", "100").stdout, [request(1, temperature=0)]) == {"small": 1}
        sent = provider.calls[0]
        assert (sent.path, sent.body["temperature"], sent.body["max_tokens"]) == ("/v1/messages", 0.5, 50)

        route = {"route": "language", "to": {"de": "big"}, "otherwise": "small"}
        decide(project, lambda n: RIGHT if n % 4 else WRONG, policies={"mix": route}, round="routed")
        config = command(project, "export", "--share", "100").stdout
        for tags, model in (["language:en"], "small"), (["language:DE"], "big"), ([], "big"):
            assert who(config, [request(1, metadata={"tags": tags})] * 8) == {model: 8}
        provider.respond = lambda call: RIGHT if call.model == "big" else Raw(400)
        assert who(config, [request(1, metadata={"tags": ["language:en"]})]) == {"small": 1, "big": 1}


@pytest.mark.parametrize("messages", [[], [{"role": "system", "content": "Ticket 1"}]])
def test_a_request_with_no_user_message_reaches_either_model(project, messages):
    own = {"system": "Be brief.", "wording": "<{prompt}>"}
    decide(project, lanes=(AT_OPENROUTER, AT_OPENROUTER | own), whole_lanes=True)
    answer = loaded(command(project, "export", "--to", "openrouter", "--share", "50").stdout)
    sent = {one["model"]: one["messages"] for one in (answer(dict, {"messages": messages}, n) for n in range(20))}
    opening = "\n\n".join(["Be brief.", *(message["content"] for message in messages)])
    assert sent == {"big": messages, "small": [{"role": "system", "content": opening}]}


@pytest.mark.parametrize(("feedback", "told"), [("full", ["No order."]), ("none", [])])
def test_the_function_words_a_retry_as_it_was_tested(project, monkeypatch, feedback, told):
    monkeypatch.setattr(retries, "_FAILED", 'That "answer" {failed}.')
    policies = {"mix": {"cascade": ["small", "big"]}}
    decide(project, lambda n: RIGHT if n % 4 else MALFORMED, policies=policies, attempts=None, feedback=feedback)
    opening, *_, closing = project.record("run", "t/4", "small")["attempts"][1]["feedback"].split("\n\n")
    command(project, "export", "--share", "100")
    answer, asked = loaded((project.results / "bakeoff_answer.py").read_text()), []
    answer(client(project, asked), request(4), "c", lambda text: None if "7" in text else "No order.")
    assert asked[1]["messages"][-1]["content"] == "\n\n".join([opening, *told, closing])
