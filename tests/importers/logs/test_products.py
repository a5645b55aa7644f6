"""The tracing products' own exports, against the requests that were really sent, as JSON and as tables."""

import csv
import gzip
import json
import sys
from collections import Counter
from pathlib import Path

import pytest

from bakeoff.config.chat_form import written_tool
from bakeoff.config.loading import load_comparison
from bakeoff.errors import UserError
from bakeoff.importers.logs.reading import is_log, log_files, requests_in
from bakeoff.importers.logs.request import LoggedRequest, Skip
from bakeoff.importers.logs.spool import scratch_database
from support.logs import as_lines, import_files, logged

SAMPLES = Path(__file__).parent / "samples"
DIRECT, LANGCHAIN = ["chat", "stream", "responses"], ["langchain", "langchain-schema"]
ALL = [*DIRECT, "anthropic", *LANGCHAIN, "langchain-claude"]
# The requests that each holds whole, and what it loses of them.
HOLDS = {
    "langsmith.jsonl": (ALL, {}),
    "braintrust.jsonl": ([name for name in ALL if name != "langchain"], {}),
    "mlflow.jsonl": (ALL, {"langchain-claude": {"writes"}}),
    "litellm-spend.jsonl": ([*DIRECT, "anthropic"], {}),
    "phoenix-api.json": ([*DIRECT, *LANGCHAIN], {}),
    "phoenix-otlp.json": ([*DIRECT, *LANGCHAIN], {}),
    "phoenix-table.csv": ([*DIRECT, *LANGCHAIN], {}),
    "langfuse-langchain.jsonl": (
        [*LANGCHAIN, "langchain-claude"],
        {"langchain": {"tool_choice"}, "langchain-schema": {"response_format"}},
    ),
    "bedrock.jsonl": (["anthropic", "langchain-claude"], {}),
}


def read(*paths):
    """The requests, by the word that the user's message starts with, and a count of the rest."""
    found = list(requests_in(log_files(paths), scratch_database()))
    requests = (one for one in found if isinstance(one, LoggedRequest))
    by_name = {next(m.content for m in one.messages if m.role == "user").partition(":")[0]: one for one in requests}
    return by_name, Counter(one.reason for one in found if not isinstance(one, LoggedRequest))


def gist(request):
    def said(message):
        calls = [(call.name, json.loads(call.arguments)) for call in message.tool_calls]
        return message.role, message.content, calls, message.parts

    usage = request.usage
    return {
        "messages": list(map(said, request.messages)),
        "reply": said(request.reply),
        "tools": list(map(written_tool, request.tools)),
        "tool_choice": request.tool_choice,
        "response_format": request.response_format,
        "settings": {name: value for name, value in request.settings.items() if name != "only_for"},
        "dropped": request.dropped,
        "tokens": (usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, request.tells_cache),
        "writes": (usage.cache_write_tokens, usage.cache_write_1h_tokens),
    }


def records(name):
    return [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]


@pytest.mark.parametrize("name", HOLDS)
def test_each_request_is_read_as_it_was_sent(name):
    (held, losses), sent, (found, _) = HOLDS[name], read(SAMPLES / "sent.jsonl")[0], read(SAMPLES / name)
    assert found.keys() - {"converse"} == set(held) and is_log(SAMPLES / name)
    for key in held:
        ours, true = gist(found[key]), gist(sent[key])
        assert {field for field in true if ours[field] != true[field]} == losses.get(key, set()), key
        assert sent[key].model in found[key].model and found[key].time
        assert found[key].duration_s or name == "bedrock.jsonl"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("langsmith.jsonl", Skip.FAILED),
        ("mlflow.jsonl", Skip.FAILED),
        ("phoenix-table.csv", Skip.FAILED),
        ("braintrust.jsonl", Skip.INCOMPLETE),  # its handler for LangChain loses a reply's calls
        ("litellm-spend.jsonl", Skip.CUT_BY_LITELLM),
    ],
)
def test_what_a_product_could_not_keep_is_counted_under_its_true_reason(name, reason):
    assert read(SAMPLES / name)[1][reason] == 1


def as_cells(rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    cell = {dict: json.dumps, list: json.dumps, type(None): lambda value: None}
    return [{name: cell.get(type(row.get(name)), str)(row.get(name)) for name in names} for row in rows]


def write_csv(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


TABLES = ["sent", "langsmith", "braintrust", "litellm-spend", "langfuse-langchain", "bedrock"]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("separator", ",;")
def test_a_log_reads_the_same_as_csv(name, separator, tmp_path):
    write_csv(tmp_path / "log.csv", as_cells(records(f"{name}.jsonl")), delimiter=separator)
    assert is_log(tmp_path / "log.csv") and read(tmp_path / "log.csv") == read(SAMPLES / f"{name}.jsonl")


@pytest.mark.parametrize("name", TABLES)
def test_a_log_reads_the_same_as_parquet(name, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet", reason="the `parquet` extra is not installed")
    import pyarrow

    table = pyarrow.Table.from_pylist(as_cells(rows := records(f"{name}.jsonl")))
    if name == "langfuse-langchain":  # its own export has maps and time stamps
        counts = [list(row["usage_details"].items()) for row in rows]
        typed = {
            "usage_details": pyarrow.array(counts, pyarrow.map_(pyarrow.string(), pyarrow.uint64())),
            "start_time": table["start_time"].cast(pyarrow.timestamp("us")),
        }
        table = pyarrow.table({column: typed.get(column, table[column]) for column in table.column_names})
    parquet.write_table(table, tmp_path / "log.parquet")
    assert read(tmp_path / "log.parquet") == read(SAMPLES / f"{name}.jsonl")


def test_a_log_that_went_through_a_spreadsheet(tmp_path):
    line = logged("a: Hello", "Hi")
    row = {"Request": json.dumps(line["request"]), "Response": json.dumps(line["response"]), "Cost USD": "0,0125"}
    write_csv(tmp_path / "log.csv", [row, row | {"Request": row["Request"][:-9]}], delimiter=";")
    found, skipped = read(tmp_path / "log.csv")
    assert (found["a"].cost_usd, skipped) == (0.0125, {Skip.INCOMPLETE: 1})


def test_parquet_without_its_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "log.parquet").write_bytes(b"PAR1")
    with pytest.raises(UserError, match="pip install pyarrow"):
        import_files(tmp_path / "project", tmp_path / "log.parquet", candidate=(), base_url=None)


def test_mlflows_table_of_traces_has_its_spans_as_python_spells_them(tmp_path):
    rows = [{"trace_id": one["info"]["trace_id"], "spans": one["data"]["spans"]} for one in records("mlflow.jsonl")]
    write_csv(tmp_path / "traces.csv", rows)
    assert read(tmp_path / "traces.csv") == read(SAMPLES / "mlflow.jsonl")


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("langsmith", lambda rows: {"runs": rows, "cursors": {}}),
        ("braintrust", lambda rows: {"events": rows, "cursor": "a"}),
        ("litellm-spend", lambda rows: {"data": rows, "total_pages": 1}),
        ("bedrock", lambda rows: {"events": [{"timestamp": 1, "message": json.dumps(row)} for row in rows]}),
    ],
)
def test_a_page_of_a_products_api_is_read_as_its_records(name, page, tmp_path):
    (tmp_path / "page.json").write_text(json.dumps(page(records(f"{name}.jsonl")), indent=1))
    assert read(tmp_path / "page.json") == read(SAMPLES / f"{name}.jsonl")


def test_a_request_that_both_a_framework_and_its_client_logged_counts_once(tmp_path):
    trace, inner = records("mlflow.jsonl")[5], records("mlflow.jsonl")[0]["data"]["spans"][0]
    trace["data"]["spans"].append(inner | {"parent_span_id": trace["data"]["spans"][0]["span_id"]})
    outer, below = records("braintrust.jsonl")[:2]
    below |= {"root_span_id": outer["root_span_id"], "span_parents": [outer["span_id"]]}
    (tmp_path / "log").write_text(as_lines([trace, outer, below]))
    found, skipped = read(tmp_path / "log")
    assert (found.keys(), skipped) == ({"chat", "stream"}, {Skip.DOUBLED: 2})


def test_bedrocks_converse_keeps_its_picture_its_cache_point_and_its_region(tmp_path):
    request = read(SAMPLES / "bedrock.jsonl")[0]["converse"]
    model = "eu.anthropic.claude-haiku-4-5-20251001-v1:0"
    assert (request.model, request.tool_choice, request.cache_lifetimes) == (model, "required", {"5m"})
    assert request.settings == {"temperature": 0.2, "max_tokens": 99, "only_for": {model: {"top_k": 5}}}
    assert [one.content for one in request.messages][1:] == [
        "converse: where are A1 and B2?",
        "",
        '{"state": "shipped"}',
    ]
    assert (request.messages[1].attachments[0].media_type, request.usage.input_tokens) == ("image/png", 1200)
    done = import_files(tmp_path, SAMPLES / "bedrock.jsonl", candidate=("openai.gpt-oss-120b-1:0",), base_url=None)
    host = "https://bedrock-runtime.eu-west-1.amazonaws.com"
    assert [(lane.base_url, lane.wire) for lane in load_comparison(done.folder).lanes] == [
        (f"{host}/anthropic/v1", "anthropic"),
        (f"{host}/openai/v1", "openai"),
    ]


def test_a_large_body_of_bedrocks_is_read_from_the_folder_beside_its_record(tmp_path):
    record = records("bedrock.jsonl")[1]
    body = record["input"].pop("inputBodyJson")
    record["input"]["inputBodyS3Path"] = "s3://logs/2026/12/29/10/data/request-2_input.json.gz"
    (tmp_path / "log.json").write_text(f"2026-12-29T10:00:02.000Z {json.dumps(record)}\n")
    assert read(tmp_path) == ({}, {Skip.STORED_APART: 1})
    (tmp_path / "data").mkdir()
    (tmp_path / "data/request-2_input.json.gz").write_bytes(gzip.compress(json.dumps(body).encode()))
    assert read(tmp_path) == ({"anthropic": read(SAMPLES / "bedrock.jsonl")[0]["anthropic"]}, {})


def test_spend_logs_without_their_requests_name_the_setting(tmp_path):
    (tmp_path / "log").write_text(as_lines([records("litellm-spend.jsonl")[0] | {"proxy_server_request": "{}"}]))
    with pytest.raises(UserError, match="store_prompts_in_spend_logs"):
        import_files(tmp_path / "project", tmp_path / "log")


@pytest.mark.parametrize("count", [1200, 1200.0, "1200", "1200.0"])
def test_a_count_of_tokens_is_read_however_it_is_spelt(count, tmp_path):
    line = logged("a: Hello", "Hi")
    line["response"]["usage"] = {"prompt_tokens": count, "prompt_tokens_details": {"cached_tokens": count}}
    (tmp_path / "log").write_text(as_lines([line]))
    usage = read(tmp_path / "log")[0]["a"].usage
    assert (usage.input_tokens, usage.cache_read_tokens) == (1200, 1200)


def genai_span(name, **attributes):
    def message(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    attributes |= {"input.messages": message("user", f"{name}: Hello"), "output.messages": message("assistant", "Hi")}
    pairs = [{"key": f"gen_ai.{key}", "value": {"string_value": value}} for key, value in attributes.items()]
    return {"resource_spans": [{"scope_spans": [{"spans": [{"attributes": pairs}]}]}]}


def test_a_genai_span_keeps_its_effort_and_is_left_out_if_its_history_is_at_the_provider(tmp_path):
    spans = (
        genai_span("a", **{"request.reasoning.level": "low"}),
        genai_span("b", **{"request.previous_response.id": "r"}),
    )
    (tmp_path / "log").write_text(as_lines(spans))
    found, skipped = read(tmp_path / "log")
    assert (found["a"].settings, skipped) == ({"reasoning_effort": "low"}, {Skip.KEPT_BY_PROVIDER: 1})


def test_a_table_of_questions_or_of_conversations_is_no_log(tmp_path):
    write_csv(tmp_path / "a.csv", [{"input": "Hello", "output": "Hi", "request": "Refund it", "response": "Done"}])
    write_csv(tmp_path / "b.csv", as_cells([{"messages": [{"role": "user", "content": "Hello"}]}]))
    assert not is_log(tmp_path / "a.csv") and not is_log(tmp_path / "b.csv")
