"""Each format as its library writes it, against what the requests really were."""

import gzip
import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.config.chat_form import messages_from_chat, tool_call_from, tools_from_chat
from bakeoff.config.loading import load_comparison
from bakeoff.errors import UserError
from bakeoff.importers.logs.reading import requests_in
from bakeoff.importers.logs.request import LoggedRequest, Skip
from bakeoff.importers.logs.spool import scratch_database
from bakeoff.importers.logs.traffic import Traffic
from bakeoff.preflight.lint import lint
from bakeoff.store.records import Usage
from support.logs import as_lines, calls, import_files, import_records, logged, system, user

BATCHES = ["batch-input", "batch-output", "batch-errors", "batch-tools-input", "batch-tools-output"]
FILES = [
    "otel-genai-spans", "otel-genai-events", "otel-v2-spans", "otel-v2-message-events", "openinference",
    "openinference-long", "openllmetry", "openllmetry-0.47", "openllmetry-0.47-long", "litellm", "litellm-gcs",
    "fine-tuning", "langfuse", "plain",
]  # fmt: skip
each_log = pytest.mark.parametrize("names", [*([name] for name in FILES), BATCHES], ids=lambda names: names[0])


@pytest.fixture
def logs(reference_data):
    return reference_data / "request-logs"


def read(*paths):
    database = scratch_database()
    traffic = Traffic(requests_in(paths, database), 100, database)
    return [one.request for model in traffic.models for one in traffic.drawn(traffic.sample(model))], traffic.skipped


def as_data(calls):
    return [(call.name, json.loads(call.arguments)) for call in calls]


def conversation(messages):
    return [(one.role, one.content, as_data(one.tool_calls), one.tool_call_id) for one in messages]


def compared(request):
    """By the names that truth.json has for what a format loses."""
    form = (request.response_format or {}).get("json_schema", {})
    return {
        "model": request.model,
        "served_model": request.served_model,
        "messages": conversation(request.messages),
        "tools": [(tool.name, tool.description, tool.parameters) for tool in request.tools],
        "tools.strict": [tool.strict for tool in request.tools],
        "settings.tool_choice": request.tool_choice,
        "settings.response_format": form.get("schema"),
        "settings.response_format.name": form.get("name"),
        "settings.response_format.strict": form.get("strict"),
        "usage": request.usage and (request.usage.input_tokens, request.usage.output_tokens),
        "usage.cached_input_tokens": request.usage.cache_read_tokens if request.usage else 0,
    } | {f"settings.{name}": value for name, value in request.settings.items() if name != "only_for"}


def true_request(truth):
    given = {name.replace("max_completion", "max"): value for name, value in truth["settings"].items()}
    return LoggedRequest(
        messages=messages_from_chat(truth["messages"]),
        reply=None,
        tools=tools_from_chat(truth["tools"] or []),
        tool_choice=given.pop("tool_choice", None),
        response_format=given.pop("response_format", None),
        settings=given,
        model=truth["model"],
        served_model=truth["served_model"],
        usage=Usage(
            input_tokens=truth["usage"]["input_tokens"],
            output_tokens=truth["usage"]["output_tokens"],
            cache_read_tokens=truth["usage"]["cached_input_tokens"],
        ),
    )


@each_log
def test_each_request_is_read_as_it_was_sent_or_is_counted(names, logs):
    truth = json.loads((logs / "truth.json").read_text())
    files = [truth["files"][f"{name}.jsonl"] for name in names]
    held = {one["id"]: one for one in truth["requests"] if any(one["id"] in file["holds"] for file in files)}
    loses = {name: [f.replace("max_completion", "max") for f in lost] for name, lost in files[0]["loses"].items()}
    mangled = [name for name in held if "messages" in loses.get(name, ())]
    requests, skipped = read(*(logs / f"{name}.jsonl" for name in names))

    assert (skipped[Skip.FAILED], skipped[Skip.INCOMPLETE]) == ("failed" in held, len(mangled))
    assert skipped[Skip.NO_CONTENT] == len(files[0].get("without_content", ()))
    assert len(requests) == len(held) - len(mangled) - ("failed" in held)
    for name in held.keys() - {"failed", *mangled}:
        reply = held[name]["reply_text"] or "", as_data(map(tool_call_from, held[name]["tool_calls"]))
        (request,) = (one for one in requests if (one.reply.content, as_data(one.reply.tool_calls)) == reply)
        found, wanted = compared(request), compared(true_request(held[name]))
        differing = {field for field in found | wanted if found.get(field) != wanted.get(field)}
        if names == ["fine-tuning"]:  # its lines were given this by hand
            differing.discard("settings.parallel_tool_calls")
        lost = tuple(loses.get(name, ()))
        assert {field for field in differing if not field.startswith(lost)} == set(), name
        assert request.loss or not set(lost) - {"served_model"}, f"{name}: the user is not told"


@each_log
def test_each_log_is_known_by_its_content_and_becomes_a_project_that_lints(names, logs, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    paths = [logs / f"{name}.jsonl" for name in names]
    if names[0] in ("openllmetry-0.47-long", "litellm-gcs"):
        with pytest.raises(UserError, match=r"no request to import(.|\n)*1  requests whose messages the log cut"):
            import_files(tmp_path, *paths)
        assert list(tmp_path.iterdir()) == []
        return
    is_long = names == ["openinference-long"]
    done = import_files(tmp_path, *paths, model=None if is_long else "gpt-4.1")
    assert [one.message for one in lint(load_comparison(tmp_path)) if one.level == "error"] == []
    assert done.group_sizes == ([1] if is_long else [1] * 5 if names == ["fine-tuning"] else [3])


def test_tools_that_the_log_lacks_are_rebuilt_and_the_report_will_say_so(logs, tmp_path):
    done = import_files(tmp_path, logs / "otel-v2-spans.jsonl", model="gpt-4.1")
    assert {tuple(tool.name for tool in case.request.tools) for case in done.cases} == {("get_order", "track_parcel")}
    assert "rebuilt" in done.said and "rebuilt" in done.config["note"]
    assert "2 more that could not be sent again" in done.config["note"]


def test_a_schema_that_the_log_lacks_is_rebuilt_from_the_replies(logs, tmp_path):
    done = import_files(tmp_path, logs / "otel-genai-spans.jsonl", model="gpt-4o-mini")
    (form,) = filter(None, (case.request.response_format for case in done.cases))
    assert form["json_schema"]["schema"]["properties"] == {"queue": {"type": "string"}, "urgent": {"type": "boolean"}}
    assert "not its schema" in done.said and "does not keep tool_choice" in done.said


@pytest.mark.parametrize("name", ["otel-genai-events", "otel-v2-message-events"])
def test_events_and_their_spans_may_be_in_two_files_and_named_twice(name, logs, tmp_path):
    lines = (logs / f"{name}.jsonl").read_text().splitlines(keepends=True)
    for kind in "resourceSpans", "resourceLogs":
        (tmp_path / kind).write_text("".join(line for line in lines if kind in line[:20]))
    apart = tmp_path / "resourceSpans", tmp_path / "resourceLogs"
    assert read(*apart, *apart)[0] != [] and sorted(map(repr, read(*apart, *apart)[0])) == sorted(
        map(repr, read(logs / f"{name}.jsonl")[0])
    )


def test_openinference_without_the_bodies_is_read_from_its_flat_form_unless_that_is_cut(logs, tmp_path):
    for name in "openinference", "openinference-long":
        (tmp_path / name).write_text((logs / f"{name}.jsonl").read_text().replace('"input.value"', '"gone"'))
    whole, flat = (
        {one.reply.content + str(as_data(one.reply.tool_calls)): compared(one) for one in read(path)[0]}
        for path in (logs / "openinference.jsonl", tmp_path / "openinference")
    )
    assert flat == whole
    assert read(tmp_path / "openinference-long") == ([], Counter({Skip.INCOMPLETE: 1}))


def test_batches_that_use_the_same_ids_are_told_apart_by_their_names_or_left_out(tmp_path):
    for day in "monday", "tuesday":
        line = logged(f"Which day is {day}?", day)
        (tmp_path / f"{day}-input.jsonl").write_text(as_lines([{"custom_id": "1", "body": line["request"]}]))
        result = {"custom_id": "1", "response": {"status_code": 200, "body": line["response"]}}
        (tmp_path / f"{day}-output.jsonl").write_text(as_lines([result]))
    requests, _ = read(*tmp_path.iterdir())
    assert len(requests) == 2 and all(one.reply.content in one.messages[0].content for one in requests)
    (tmp_path / "monday-output.jsonl").rename(tmp_path / "batch_abc_output.jsonl")
    requests, skipped = read(*tmp_path.iterdir())
    assert ([one.reply.content for one in requests], skipped[Skip.UNPAIRED]) == (["tuesday"], 1)


def test_langfuses_scheduled_export_has_snake_case_and_json_in_text(logs, tmp_path):
    names = {"traceId": "trace_id", "model": "provided_model_name", "modelParameters": "model_parameters"}
    names |= {"usageDetails": "usage_details", "startTime": "start_time"}
    records = [json.loads(line) for line in (logs / "langfuse.jsonl").read_text().splitlines()]
    (tmp_path / "blob").write_text(
        as_lines(
            {names.get(k, k): json.dumps(v) if isinstance(v, dict | list) else v for k, v in record.items()}
            for record in records
        )
    )
    assert read(tmp_path / "blob") == read(logs / "langfuse.jsonl")


RECORDS = [logged(f"Frage {n}: Größe?", f"Antwort {n}") for n in range(3)]
PLAIN = "".join(f"{json.dumps(record, ensure_ascii=False)}\n" for record in RECORDS)
SAVED = {
    "gzip": gzip.compress(PLAIN.encode()),
    "windows": f"\r\n{PLAIN}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": PLAIN.encode("utf-16"),
    "no last newline": PLAIN.strip().encode(),
    "a list": json.dumps(RECORDS).encode(),
    "an indented list": json.dumps(RECORDS, indent=2).encode(),
    "indented records": "".join(json.dumps(record, indent=2) + "\n" for record in RECORDS).encode(),
    "a page of an API": json.dumps({"data": RECORDS, "meta": {}}).encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_log_reads_the_same_however_it_was_saved(way, tmp_path):
    (tmp_path / "log").write_bytes(SAVED[way])
    (tmp_path / "clean").write_text(PLAIN)
    assert len(read(tmp_path / "clean")[0]) == 3 and read(tmp_path / "log") == read(tmp_path / "clean")


def test_what_is_left_out_is_counted_by_its_reason(tmp_path):
    good = [logged("Hello", "Hi", around={"id": n}) for n in range(2)]
    others = [
        good[0],
        {"level": "info", "message": "started"},
        [1, 2],
        logged("Hello", " "),
        logged("Hello", "Hi") | {"response": {"error": {"message": "slow down"}}},
        logged("Hello", "Hi") | {"response": 'data: {"choices": []}\n\n'},
        logged("Hello", "Hi", previous_response_id="resp_1"),
        logged("Hello", "Hi", tools=[{"type": "web_search"}]),
    ]
    (tmp_path / "log").write_bytes(as_lines(good + others).encode() + b'\xff\n{"request": {"mod')
    requests, skipped = read(tmp_path / "log")
    assert len(requests) == 2
    assert {reason.name: count for reason, count in skipped.items()} == {
        "DOUBLED": 1, "FOREIGN": 3, "EMPTY": 1, "FAILED": 1, "INCOMPLETE": 1, "KEPT_BY_PROVIDER": 1,
        "NOT_PORTABLE": 1, "TORN": 2,
    }  # fmt: skip
    assert "1  failed requests" in import_files(tmp_path / "project", tmp_path / "log").said


def test_a_gzip_that_is_still_being_written_gives_what_it_has(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(as_lines(logged(f"{n}", "x") for n in range(500)).encode())[:-300])
    requests, skipped = read(tmp_path / "log.gz")
    assert len(requests) == 100 and skipped == {Skip.TORN: 1}


def test_a_folder_stands_for_the_logs_below_it(tmp_path):
    for n, record in enumerate(RECORDS):
        (tmp_path / f"bucket/day-{n}").mkdir(parents=True)
        (tmp_path / f"bucket/day-{n}/log.json").write_text(json.dumps(record))
    assert len(import_files(tmp_path / "project", tmp_path / "bucket").cases) == 3


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


ODD = st.sampled_from([None, "", "\ud83d", "{", -1, 1e400, 10**30, True, [], [None], ["x"], {}, {"type": "x"}, [[]]])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(data=st.data())
def test_a_record_with_any_odd_value_is_imported_so_that_it_loads_or_is_left_out(data, tmp_path_factory):
    tool = {"type": "function", "function": {"name": "find", "description": "", "parameters": {"type": "object"}}}
    history = [
        system("Help."),
        user("Find it."),
        calls("find", q="a"),
        {"role": "tool", "tool_call_id": "call_1", "content": "x"},
    ]
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"type": "object"}}}
    reply = data.draw(st.sampled_from([calls("find", q="b"), {"role": "assistant", "content": '{"a": 1}'}]))
    around = {"timestamp": 1_800_000_000, "url": "http://127.0.0.1:9/v1", "session_id": "s"}
    line = logged(history, reply, around=around, tools=[tool], tool_choice="auto", response_format=form, temperature=0)
    line = json.loads(json.dumps(line))
    holder, key = data.draw(st.sampled_from(list(places(line))))
    holder[key] = data.draw(ODD)
    done = import_records(tmp_path_factory.mktemp("odd"), [logged("Hello", "Hi"), line], model="gpt-4o")
    assert len(done.cases) == 2 or "Left out" in done.said or "also has" in done.said
