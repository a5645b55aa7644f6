"""What an import makes of the traffic: groups, the sample, checks, lanes and the monthly volume."""

import json
import tracemalloc
from collections import Counter

import pytest

import bakeoff
from bakeoff import limits
from bakeoff.config.loading import load_comparison
from bakeoff.engine.collecting import collect
from bakeoff.errors import UserError
from bakeoff.scoring.lanes import Scores
from bakeoff.store.results import Preflight
from support.logs import calls, import_files, import_records, logged, requests_of, says, system, used, user
from support.provider import Answer, Use

REFUND = {"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}}
BOOK = {"type": "function", "function": {"name": "book", "parameters": {"type": "object"}}}
AZURE = "https://shop.openai.azure.com/openai"
PROSE = "We have looked into this and will write to you by Monday."


def chat(n, turns=3, opening=()):
    said = [
        (user(f"Question {turn} of {n}"), says(f"{PROSE} That is reply {turn} to customer {n}."))
        for turn in range(turns)
    ]
    return [*opening, *(message for pair in said for message in pair)]


def test_unmarked_requests_are_one_conversation_when_one_goes_on_from_another(tmp_path):
    lines = [line for n in range(4) for line in requests_of(chat(n, turns=n + 1))]
    assert import_records(tmp_path, reversed(lines)).group_sizes == [1, 2, 3, 4]


def test_the_plan_counts_conversations(tmp_path):
    plan = bakeoff.plan(import_records(tmp_path, [line for n in range(2) for line in requests_of(chat(n))]).folder)
    assert (plan["cases"], plan["groups"]) == (6, 2)


def test_conversations_that_open_with_the_same_words_stay_apart(tmp_path):
    opening = user("Hi"), says("How can I help?")
    lines = [line for n in range(5) for line in requests_of(chat(n, opening=opening))]
    assert import_records(tmp_path, [line | {"id": n} for n, line in enumerate(lines)]).group_sizes == [4] * 5


def test_examples_in_a_prompt_do_not_make_one_conversation_of_all_requests(tmp_path):
    lines = [logged([*chat("examples"), user(f"Ticket {n}")], "billing") for n in range(5)]
    assert import_records(tmp_path, lines).group_sizes == [1] * 5


def test_a_gap_a_changing_system_prompt_and_a_shortened_history_do_not_split_a_conversation(tmp_path):
    gap, clock, window = (requests_of(chat(n, turns=4)) for n in range(3))
    del gap[1:3]
    for n, line in enumerate(clock):
        line["request"]["messages"].insert(0, system(f"It is {['early', 'late', 'dark', 'light'][n]}."))
    for line in window:
        del line["request"]["messages"][:-3]
    assert import_records(tmp_path, gap + clock + window).group_sizes == [2, 4, 4]


def test_a_session_joins_requests_and_so_does_a_trace_unless_it_is_a_whole_batch_job(tmp_path):
    marks = [{"session_id": "a"}] * 2 + [{"trace_id": "b"}] * 3 + [{"trace_id": "nightly"}] * 60
    lines = [logged(f"Ticket {n}", "billing", around=mark) for n, mark in enumerate(marks)]
    assert import_records(tmp_path, lines).group_sizes == [1] * 60 + [2, 3]


def test_the_sample_is_even_seeded_and_inside_any_larger_one(tmp_path):
    lines = [logged(str(n), "ok") for n in range(2000)]
    done, backwards, larger = (
        import_records(tmp_path / name, records, sample=size)
        for name, records, size in (("a", lines, None), ("b", lines[::-1], None), ("c", lines, 400))
    )
    drawn, again, more = ({(case.name, case.prompt) for case in one.cases} for one in (done, backwards, larger))
    assert "300 of 2,000 requests to gpt-4o, drawn at random" in done.said
    assert len(drawn) == 300 and drawn == again and drawn < more
    quarters = [sum(int(prompt) // 500 == n for _, prompt in drawn) for n in range(4)]
    assert all(50 < count < 100 for count in quarters)


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(count):
        with (log := tmp_path / f"{count}.jsonl").open("w") as file:
            file.writelines(json.dumps(logged(f"{n} {'word ' * 2000}", "ok")) + "\n" for n in range(count))
        tracemalloc.start()
        import_files(tmp_path / str(count), log, sample=5)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(5)  # imports
    assert peak(1500) < peak(500) + 500_000  # the log is 10 MB larger


def test_a_sample_of_long_requests_stops_at_its_limit_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOG_SAMPLE_BYTES", 35_000)
    done = import_records(tmp_path, [logged(f"{n} {'word ' * 2000}", "ok") for n in range(10)])
    assert sum(not case.top_up for case in done.cases) == 3 and "the sample stops at" in done.said


def mixed_traffic():
    for n in range(6):
        yield logged([system("Sort the ticket."), user(f"Ticket {n}")], ["billing", "Late delivery"][n % 2])
        yield logged([system("Give a title."), user(f"Story {n}")], f"The tale of {'abcdef'[n]}")
        yield logged([system("Extract."), user(f"Invoice {n}")], json.dumps({"total": n, "paid": True}))
        yield logged([system("Sum up."), user(f"Call {n}")], json.dumps({"mood": "calm", "summary": PROSE}))
        yield logged([system("Help."), user(f"Refund {n}")], calls("refund", order=n, why=PROSE), tools=[REFUND])
        yield logged([system("Help."), user(f"Chat {n}")], PROSE if n else "Yes.", tools=[REFUND])


def test_each_kind_of_reply_gets_a_folder_whose_checks_find_a_wrong_answer(tmp_path, provider):
    lines = list(mixed_traffic())
    done = import_records(tmp_path, lines, base_url=provider.url, candidate=("wrong",))
    assert sorted(done.rows_by_folder) == ["json", "json-2", "labels", "text", "text-2", "tool-calls-with-text"]
    assert set(done.rows_by_folder.values()) == {6}
    assert "but for refund.why" in done.said and "users' text" in done.said
    replies = {line["request"]["messages"][1]["content"]: line["response"]["choices"][0]["message"] for line in lines}
    wrong = {
        "Ticket": "fraud",
        "Story": "Anything",
        "Invoice": '{"total": 99, "paid": true}',
        "Call": json.dumps({"mood": "calm", "summary": "Other words."}),
        "Refund": Answer(calls=[Use("refund", {"order": 99, "why": PROSE})]),
        "Chat": Answer(calls=[Use("refund", {"order": 1})]),
    }

    def respond(call):
        if call.model == "wrong":
            return wrong[call.prompt.split()[0]]
        reply = replies[call.prompt]
        return reply["content"] or Answer(calls=[Use(**reply["tool_calls"][0]["function"])])

    provider.respond = respond
    results = bakeoff.run(done.folder)
    jobs = {case.name: case.messages[1].content.split()[0] for case in done.cases}
    failed = {(cell["lane"], jobs[cell["case"]]) for cell in results.cells if cell["accepted"] is False}
    assert failed == {("wrong", job) for job in ("Ticket", "Invoice", "Refund", "Chat")}
    assert results.summary["lanes"]["gpt-4o"]["unchecked"] == 24  # free text waits for the review
    assert provider.new_calls() == 36  # no retry, as in production


def test_with_a_judge_free_text_is_judged_against_the_logged_reply(tmp_path):
    done = import_records(tmp_path, mixed_traffic(), judge="wise")
    judged = [case for case in done.cases if case.checks[-1].is_opinion]
    assert len(judged) == 24 and not any(case.unchecked for case in done.cases)
    assert all(case.checks[-1].agreement for case in judged)
    assert all(case.checks[-1].reference == case.row.get("calls", case.row.get("reply")) for case in judged)
    assert done.config["judge"]["model"] == "wise"


def test_every_lane_is_sent_what_production_sent(tmp_path, provider):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGVsbG8="}}
    messages = [system("Use {{ name }}."), user([{"type": "text", "text": "What is this?"}, image])]
    sent = {"temperature": 0.3, "stop": ["END"], "max_tokens": 50, "tools": [REFUND], "tool_choice": "none"}
    line = logged(messages, PROSE, logit_bias={"7": 5}, n=2, **sent)
    done = import_records(tmp_path, [line], base_url=provider.url)
    done.change_lane("gpt-4o", logged=None)
    bakeoff.run(done.folder)
    assert len(provider.calls) == 2 and "n: no lane is sent this" in done.said
    for call in provider.calls:
        assert call.body["messages"] == messages
        assert call.tools == ["refund"] and all(call.body[key] == sent[key] for key in sent.keys() - {"tools"})
        assert ("logit_bias" in call.body) == (call.model == "gpt-4o")


def test_columns_to_slice_by(tmp_path):
    lines = [*mixed_traffic(), logged([system("Today is 1 May."), user("word " * 1000)], PROSE)]
    lines.append(logged([system("Today is 22 May."), user("Hello")], PROSE))
    done = import_records(tmp_path, lines)
    values = {column: {case.value_of(column) for case in done.cases} for column in done.config["slices"]}
    assert values["tool"] == {"refund", "none"} and values["length"] == {"under 1k tokens", "1k to 4k tokens"}
    assert len(values["system_prompt"]) == 6
    assert all("tool" in case.reply_columns for case in done.cases)


def test_no_key_reaches_the_project_or_the_terminal(tmp_path):
    keys = ["sk-" + "Ab3" * 10, "ghp_" + "Cd4" * 12, "opaque0123456789opaque", "hunter2pass", "Qx9" * 20, "Zy8" * 9]
    keys += ["eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJlMTIz", "header" + "7" * 20]
    pem = f"-----BEGIN RSA PRIVATE KEY-----\n{'M' * 64}\n{keys[4]}\n-----END RSA PRIVATE KEY-----"
    result = {"role": "tool", "tool_call_id": "call_1", "content": json.dumps({"env": f"x\n{keys[1]}", "pem": pem})}
    history = [system(f"{keys[0]} is yours."), user(f"Bearer {keys[2]}, postgres://me:{keys[3]}@db/x, {keys[6]}")]
    history += [calls("refund", api_key=keys[5]), result]
    around = {"url": f"https://me:{keys[3]}@llm.example/v1?key={keys[7]}", "headers": {"authorization": keys[7]}}
    line = logged(history, calls("refund", api_key=keys[5]), around=around, tools=[REFUND], api_key=keys[7])
    done = import_records(tmp_path, [line], base_url=None)
    written = done.said + "".join(path.read_text() for path in done.folder.rglob("*") if path.is_file())
    assert [key for key in keys if key in written] == [] and "1 row: what looked like a key" in done.said
    (case,) = done.cases
    assert json.loads(case.messages[2].tool_calls[0].arguments) == json.loads(case.row["calls"])[0]["arguments"]


@pytest.mark.parametrize(
    ("model", "around", "flags", "current"),
    [
        ("gpt-4o", {"provider": "OpenAI"}, {"provider": "openrouter"}, {"provider": "openai"}),
        ("gpt-4o", {}, {"provider": "openrouter"}, {"model": "openai/gpt-4o", "provider": "openrouter"}),
        ("claude-haiku-4-5", {}, {}, {"provider": "anthropic"}),
        ("a/b", {"provider": "openai", "url": "https://openrouter.ai/api/v1"}, {}, {"provider": "openrouter"}),
        ("gpt-4o", {"provider": "openai", "url": "https://proxy.example/v1"}, {}, {"provider": "openai"}),
        (
            "ours",
            {"provider": "openai", "url": "http://gpu:8000/v1/chat/completions"},
            {},
            {"base_url": "http://gpu:8000/v1"},
        ),
        ("ours", {}, {}, {}),
        (
            "ours",
            {"url": f"{AZURE}/deployments/ours/chat/completions"},
            {},
            {"provider": "azure", "base_url": AZURE.removesuffix("/openai")},
        ),
    ],
)
def test_the_logged_model_keeps_the_logged_provider_and_no_key_goes_to_an_address_from_the_log(
    model, around, flags, current, tmp_path
):
    done = import_records(tmp_path, [logged("Hello", "Hi", model=model, around=around)], base_url=None, **flags)
    assert done.config["lanes"][model.rpartition("/")[2]] == {"model": model, "logged": True} | current
    assert ("fill in each" in done.said) == (not current)


def test_the_most_frequent_model_is_taken_and_the_others_are_named(tmp_path):
    lines = [logged(f"Question {n}", "ok", model=model) for n, model in enumerate(["small", "big", "big"])]
    done = import_records(tmp_path / "a", lines)
    assert list(done.config["lanes"]) == ["big", "cheap"] and "also has requests to small (1)" in done.said
    assert [case.prompt for case in import_records(tmp_path / "b", lines, model="small").cases] == ["Question 0"]
    with pytest.raises(UserError, match=r"It has big \(2\) and small \(1\)"):
        import_records(tmp_path / "c", lines, model="tiny")
    with pytest.raises(UserError, match="did you mean"):
        import_records(tmp_path / "d", lines, provider="openruter", base_url=None)


def test_an_empty_file_is_called_empty(tmp_path):
    with pytest.raises(UserError, match="the file is empty"):
        import_records(tmp_path, [])


def test_half_a_character_is_replaced(tmp_path):
    assert import_records(tmp_path, [logged("Cut \ud83d", "ok")]).cases[0].prompt == "Cut \ufffd"


def test_the_volume_comes_from_the_whole_log(tmp_path):
    lines = [logged(str(n), "ok", around={"timestamp": 1_800_000_000 + 3600 * n}) for n in range(49)]
    done = import_records(tmp_path / "a", lines, sample=5)
    assert done.config["volume_per_month"] == 730  # one an hour
    assert "49 requests in 2 days" in done.said
    assert "volume_per_month" not in import_records(tmp_path / "b", lines[:1]).config


def rare_traffic():
    """One request in a hundred is of each rare kind."""
    for n in range(600):
        tool, label, mood = ("book", "fraud", "angry") if n % 100 == 7 else ("refund", "billing", "calm")
        yield logged([system("Help."), user(f"Order {n}")], calls(tool, order=n), tools=[REFUND, BOOK])
        yield logged([system("Sort."), user(f"Ticket {n}")], "spam" if n % 40 == 1 else label)
        yield logged([system("Rate."), user(f"Call {n}")], json.dumps({"mood": mood, "call": f"C-{n}"}))
        yield logged([system("Name it."), user(f"Story {n}")], f"Tale {n}")


def test_rare_tools_and_labels_are_topped_up_beside_a_sample_that_stays_random(tmp_path):
    done = import_records(tmp_path, rare_traffic(), sample=80)
    cases = done.cases
    counts = Counter(case.value_of(column) for case in cases for column in ("tool", "reply", "reply_mood"))
    assert [counts[value] for value in ("book", "fraud", "angry", "spam")] == [6, 6, 6, 10]
    assert sum(not case.top_up for case in cases) == 80 and all(case.from_traffic for case in cases)
    assert not any(case.top_up for case in cases if "Story" in case.prompt) and "reply_mood" in done.config["slices"]


def test_a_candidate_that_never_uses_a_rare_tool_does_not_earn_the_work(tmp_path, provider):
    lines = [used(line, 900, 20, 0) for line in rare_traffic() if "tools" in line["request"]]
    done = import_records(tmp_path, lines, sample=60, base_url=provider.url)
    done.change_lane("cheap", price={"input": 0.1, "output": 0.1})
    provider.respond = lambda call: Answer(calls=[Use("refund", {"order": int(call.prompt.split()[1])})])
    done.change_lane("gpt-4o", api_key_env="A_KEY_THAT_IS_NOT_SET")
    summary = bakeoff.run(done.folder).summary
    assert summary["lanes"]["cheap"]["scored"] == 60 and summary["lanes"]["cheap"]["rate"] > 0.95
    (gate,) = (gate for gate in summary["versus_baseline"]["cheap"]["gates"] if gate["name"] == "slices")
    assert summary["recommendation"]["answer"] != "switch" and not gate["met"] and "book" in gate["detail"]


@pytest.mark.parametrize(
    ("reply", "other", "broken"),
    [
        ('{"total": 1}', '{"total": 2}', ['Here it is: {"total": 1}', '```json\n{"total": 1}\n```', '{"Total": 1}']),
        ("billing", "late (again)", ["**billing**", "Billing", "It is billing", "invoices"]),
    ],
)
def test_what_productions_parser_could_not_use_is_a_failure_and_no_disagreement(
    reply, other, broken, tmp_path, provider
):
    answers = [reply, other, *broken]
    lines = [logged(str(n), reply) for n in range(len(answers))] + [logged(f"0 {n}", other) for n in range(15)]
    done = import_records(tmp_path, lines, base_url=provider.url)
    done.change_lane("gpt-4o", api_key_env="A_KEY_THAT_IS_NOT_SET")
    provider.respond = lambda call: answers[int(call.prompt[0])]
    bakeoff.run(done.folder)
    outcomes = Scores(collect(load_comparison(done.folder), Preflight())).lanes["cheap"].outcomes
    assert {one.answer for one in outcomes if one.unusable} == set(broken)
    assert {one.answer for one in outcomes if one.only_disagrees} == {reply, other}


def test_a_call_that_breaks_its_tools_schema_is_a_failure_and_another_value_a_disagreement(tmp_path, provider):
    tool = {"name": "refund", "parameters": {"type": "object", "properties": {"order": {"type": "integer"}}}}
    lines = [logged(str(n), calls("refund", order=n), tools=[tool]) for n in range(2)]
    done = import_records(tmp_path, lines, base_url=provider.url)
    provider.respond = lambda call: Answer(calls=[Use("refund", {"order": [7, "seven"][int(call.prompt)]})])
    bakeoff.run(done.folder)
    outcomes = Scores(collect(load_comparison(done.folder), Preflight())).lanes["cheap"].outcomes
    found = {one.case.prompt: (one.only_disagrees, one.unusable) for one in outcomes}
    assert found == {"0": (True, False), "1": (False, True)}


@pytest.mark.parametrize(("typed", "preset"), [("together_ai", "together"), ("gcp.gemini", "gemini")])
def test_a_provider_may_be_named_as_logs_name_it(tmp_path, typed, preset):
    done = import_records(tmp_path, [logged("Hi", "ok")], provider=typed, base_url=None, judge="umpire")
    comparison = load_comparison(done.folder)
    assert (comparison.lanes[1].provider, comparison.judge.lane.provider) == (preset, preset)
