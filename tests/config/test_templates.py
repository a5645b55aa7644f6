"""Tables as people bring them, and the templates that are filled from them."""

import base64
import datetime
import json
import random
import re
import sys

import pytest
import yaml

from bakeoff import limits
from bakeoff.errors import UserError
from bakeoff.preflight.lint import lint

TARGET = [{"kind": "equals", "expected": "{{ target }}"}]
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(100))
ROWS = [{"input": "Say ok", "target": "ok"}, {"input": "Say no, please", "target": "no"}]


def table(project, rows, prompt="{{ input }}", checks=TARGET, **keys):
    project.case("t", prompt, checks, table="rows.json", **keys)
    project.write("cases/t/rows.json", json.dumps(rows))


def loaded(project):
    return [(case.name, case.prompt, case.checks[0].expected) for case in project.comparison().cases]


def messages(project):
    return [finding.message for finding in lint(project.comparison())]


def test_rows_with_no_id_are_bought_once_however_the_table_is_edited(project, provider):
    project.configure(attempts=1)
    rows = [{"input": f"Question {n % 5}", "target": str(n)} for n in range(7)]
    table(project, rows)
    assert len({row["case"] for row in project.run()}) == provider.new_calls() == 7
    random.Random(1).shuffle(rows)
    rows[0]["target"] = "corrected"
    table(project, [{"input": "New", "target": "ok"}, *({"note": "seen"} | row for row in rows)])
    assert len(project.run()) == 8 and provider.new_calls() == 1


def test_every_format_gives_the_same_cases(project):
    table(project, ROWS)
    wanted = loaded(project)
    assert [case[1:] for case in wanted] == [("Say ok", "ok"), ("Say no, please", "no")]
    lines = "\n".join(map(json.dumps, ROWS))
    for name, text in [
        ("rows.csv", 'input,target\nSay ok,ok\n"Say no, please",no\n'),
        ("rows.csv", "My cases;2026\n\nTarget;Input\nok;Say ok\nno;Say no, please\n"),
        ("rows.jsonl", lines),
        ("rows.json", lines),
        ("rows.json", json.dumps({"version": 1, "examples": ROWS}, indent=2)),
    ]:
        project.case("t", "{{ input }}", TARGET, table=name)
        project.write(f"cases/t/{name}", text)
        assert loaded(project) == wanted, name


def test_parquet_values_read_as_they_would_in_json(project, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet", reason="the `parquet` extra is not installed")
    import pyarrow

    table(project, ROWS)
    wanted = loaded(project)
    project.case("t", "{{ input }}", TARGET, table="rows.parquet")
    parquet.write_table(pyarrow.Table.from_pylist(ROWS), project.folder / "cases/t/rows.parquet")
    assert loaded(project) == wanted
    columns = {
        "share": pyarrow.array([0.1], "float32"),
        "missing": [float("nan")],
        "day": [datetime.date(2026, 3, 4)],
        "answers": [{"text": ["é"], "start": [3]}],
        "image": [{"bytes": b"\x89PNG"}],
    }
    project.case("t", table="rows.parquet")
    parquet.write_table(pyarrow.table(columns), project.folder / "cases/t/rows.parquet")
    row = {"share": "0.1", "missing": "", "day": "2026-03-04", "answers": '{"text": ["é"], "start": [3]}'}
    assert project.comparison().cases[0].row == row
    project.write("cases/t/rows.parquet", "version https://git-lfs.github.com/spec/v1")
    with pytest.raises(UserError, match="not a readable Parquet file"):
        project.comparison()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(UserError, match="needs the extra `parquet`"):
        project.comparison()


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ([], {}, "the table has no rows"),
        (["Say ok"], {}, "row 1: this is not a JSON object"),
        ({"train": ROWS, "test": ROWS}, {}, r"several tables \(train, test\)"),
        (ROWS, {"id_column": "inputs"}, 'no column "inputs" .did you mean "input"'),
        (ROWS * 2, {"id_column": "Target"}, 'row 3: duplicate target "ok", as on row 1'),
        ([ROWS[0] | {"id": 1}, ROWS[1]], {}, "row 2: the row has no id"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(project, rows, keys, message):
    table(project, rows, **keys)
    with pytest.raises(UserError, match=message):
        project.comparison()


def test_id_column_names_the_rows(project):
    table(project, [row | {"id": "same"} for row in ROWS], id_column="Target")
    assert [case.name for case in project.comparison().cases] == ["t/ok", "t/no"]


@pytest.mark.parametrize(
    ("prompt", "cell", "hint"),
    [
        ("{{ input }}", [{"role": "user", "content": "Hi"}], 'messages: "{{ input }}"'),
        ("{{ input[0] }}", ["a"], "`template: jinja`"),
        ("{{ input | trim }}", "a", "`template: jinja`"),
        ("{{ inptu | trim }}", "a", "`template: jinja`"),
        ("Say: {input}", "a", "Write {{ input }}"),
        ("{{ input }}", "file://note.txt", "`inputs`"),
        ("{{ input }}", "scans/1.png", "`inputs`"),
        ("{{ input }}", "See ![](data:image/png;base64," + "A" * 2000 + ")", "a column of its own"),
        ("Sum up: {{ input }}", " ", "blank in row 1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_would_go_out_unread_is_refused_before_any_call_unless_it_is_meant(project, provider, prompt, cell, hint):
    table(project, [{"input": cell, "target": "ok"}], prompt)
    with pytest.raises(UserError, match=re.escape(hint)) as refusal:
        project.run()
    assert provider.calls == []
    way_out = yaml.safe_load(re.search("`(verbatim: .*)` to case.yaml", str(refusal.value))[1])
    table(project, [{"input": cell, "target": "ok"}], prompt, **way_out)
    assert messages(project) == []


def test_braces_that_name_no_column_and_optional_blanks_are_left_alone(project):
    rows = [{"input": f"{n} {{{{ target | trim }}}} at file://x", "hint": "x" * n, "target": "ok"} for n in range(3)]
    table(project, rows, r'{{ input }} {{ hint }} as {{"a": 1}}, {name} or \boxed{target}')
    assert messages(project) == []


@pytest.mark.parametrize(("column", "rows"), [("question", 2), ("ticket", 20)])
def test_a_blank_question_beside_its_context_is_refused(project, column, rows):
    filled = [{"context": f"c{n}", column: "Why?" * bool(n), "target": "ok"} for n in range(rows)]
    table(project, filled, f"{{{{ context }}}} {{{{ {column} }}}}")
    assert [message.split(".")[0] for message in messages(project)] == [f'the column "{column}" is blank in row 1']


def test_lint_names_rows_that_only_repeat_others(project):
    table(project, [*ROWS, ROWS[0]])
    assert [message.split(".")[0] for message in messages(project)] == ["1 of its rows only repeat others"]


@pytest.mark.parametrize("form", ["url", "bare", "parquet"])
def test_a_picture_in_a_cell_is_sent_as_a_picture(project, provider, monkeypatch, tmp_path, form):
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
    encoded = base64.b64encode(PICTURE).decode()
    cell = {"url": f"data:image/png;base64,{encoded}", "bare": encoded, "parquet": {"bytes": PICTURE, "path": "a.png"}}
    rows = [{"input": "What is it?", "image": cell[form], "target": "ok"}]
    if form == "parquet":
        project.case("t", "{{ image }}{{ input }}", TARGET, table="rows.parquet")
        parquet = pytest.importorskip("pyarrow.parquet", reason="the `parquet` extra is not installed")
        parquet.write_table(sys.modules["pyarrow"].Table.from_pylist(rows), project.folder / "cases/t/rows.parquet")
    else:
        table(project, rows, "{{ image }}{{ input }}")
    project.run()
    text, picture = provider.calls[0].body["messages"][0]["content"]
    assert (text["text"], picture["image_url"]["url"]) == ("What is it?", cell["url"])


def test_a_picture_that_a_message_already_attaches_stays_there(project):
    url = f"data:image/png;base64,{base64.b64encode(PICTURE).decode()}"
    chat = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "{{ image }}"}}]}]
    table(project, [{"input": "What is it?", "image": url, "target": "ok"}], messages=chat)
    (case,) = project.comparison().cases
    assert (len(case.messages[0].attachments), case.inputs, messages(project)) == (1, (), [])


def test_a_glob_reads_several_files_as_one_table_with_their_names(project):
    project.case("t", "{{ file }}: {{ input }}", TARGET, table="data/*.csv")
    with pytest.raises(UserError, match="no table has such a name"):
        project.comparison()
    for name, text in {"law": "id,input,target\n1,a,ok", "art": "Target;ID;Input\nno;1;b", "~$art": "\0"}.items():
        project.write(f"cases/t/data/{name}.csv", text)
    assert loaded(project) == [("t/art-1", "art: b", "no"), ("t/law-1", "law: a", "ok")]
    project.write("cases/t/data/law.csv", "id,input,target\n1,a,ok\n1,b,ok")
    with pytest.raises(UserError, match="line 3 of law: duplicate id"):
        project.comparison()


def test_a_template_that_fills_out_past_a_limit_is_refused(project, monkeypatch):
    table(project, [{"input": "x" * 1_000_000, "target": "ok"}], "{{ input }}" * 100_000)
    with pytest.raises(UserError, match=r"row 1: .* limit of 16 MiB"):
        project.comparison()
    monkeypatch.setattr(limits, "FILLED_BYTES", limits.MIB)
    rows = [{"input": str(n), "target": "ok"} for n in range(20)]
    table(project, rows, "x" * 100_000 + "{{ input }}")
    assert len(project.comparison().cases) == 20  # they share the long prompt
    project.write("cases/t/rubric.md", "x" * 100_000 + "{{ input }}")
    with pytest.raises(UserError, match="limit of 1 MiB"):
        project.comparison()


def test_jinja_reaches_into_cells_and_never_renders_them(project):
    row = {"input": " {{ target }} {% x %} ", "choices": ["a", "b"], "answer": 1, "Unit price": 1.5, "o": {"items": 2}}
    prompt = "{{ input | trim }}|{% for c in choices %}{{ loop.index }}{{ c }}{% endfor %}|{{ unit_price * o.items }}"
    table(project, [row], prompt, [{"kind": "equals", "expected": "{{ choices[answer] }}"}], template="jinja")
    assert loaded(project)[0][1:] == ("{{ target }} {% x %}|1a2b|3.0", "b")
    assert messages(project) == []


def test_turning_jinja_on_buys_nothing_again(project):
    project.case("t", "{{ Input }} {{ n }} {{ list }} {{ ok }} {{ none }}\n", table="rows.jsonl")
    project.write("cases/t/rows.jsonl", '{"input": "<a>", "n": 1.10, "list": ["é", 2], "ok": true, "none": null}')
    before = project.comparison().cells[0].key
    project.write("cases/t/case.yaml", (project.folder / "cases/t/case.yaml").read_text() + "template: jinja")
    assert project.comparison().cells[0].key == before


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{{ inptu }}", 'row 1: .*there is no column "inptu" .did you mean "input"'),
        ("{{ input[99] }}", "has no element 99"),
        ("Hi\n{% if input %}", "Unexpected end of template"),
        ("{{ input.__class__ }}", "unsafe"),
        ("{% include 'case.yaml' %}", "cannot be filled in"),
        ("{{ input * 10**9 }}", "too long"),
        ("{{ input.upper }}", "Call it with"),
    ],
)
def test_a_faulty_jinja_template_is_refused(project, prompt, message):
    table(project, ROWS, prompt, template="jinja")
    with pytest.raises(UserError, match=message):
        project.comparison()


def test_jinja_cannot_put_a_cell_into_a_shell(project):
    check = {"kind": "command", "run": ["sh", "-c", "{% print input %}"]}
    table(project, ROWS, checks=[check], template="jinja")
    with pytest.raises(UserError, match="would run the table's text as code"):
        project.comparison()


def test_a_variants_placeholders_are_refused_or_are_filled_in_and_enter_the_key(project, provider):
    project.configure(variants={"v": {"wording": "In {{ language }}: {prompt}", "system": "Be {{ tone }}"}}, attempts=1)
    rows = [row | {"language": "{prompt}", "tone": "calm"} for row in ROWS]
    table(project, rows, task_type="{{ tone }}")
    assert [message.split(" is ")[0] for message in messages(project)] == [
        "{{ language }} in the wording of the variant v",
        "{{ tone }} in the system prompt of the variant v",
    ]
    table(project, rows, task_type="{{ tone }}", template="jinja")
    assert messages(project) == [] and {row["task_type"] for row in project.run()} == {"calm"}
    sent = [[one["content"] for one in call.body["messages"]] for call in provider.calls]
    assert ["Be calm", "In {prompt}: Say ok"] in sent
    assert provider.new_calls() == 2
    rows[1]["language"] = "French"
    table(project, rows, template="jinja")
    assert "the prompt changed" in project.bakeoff("plan").said
    project.run()
    assert provider.new_calls() == 1 and provider.calls[-1].prompt == "In French: Say no, please"


def test_a_variants_messages_take_the_place_of_the_cases(project, provider):
    chat = [{"role": "system", "content": "Obey"}, {"role": "user", "content": "{{ input | upper }}"}]
    project.configure(variants={"plain": {}, "chat": {"messages": chat}}, attempts=1)
    table(project, ROWS[:1])
    assert "it needs `template: jinja`" in messages(project)[0]
    table(project, ROWS[:1], template="jinja")
    project.run()
    sent = sorted([one["content"] for one in call.body["messages"]] for call in provider.calls)
    assert sent == [["Obey", "SAY OK"], ["Say ok"]]
    assert project.summary()["versus_baseline"]["a+chat"]["comparison"] == "twin"
