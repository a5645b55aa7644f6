"""Tables as people bring them, and the templates that are filled from them."""

import datetime
import json
import random
import sys

import pytest

from bakeoff.errors import UserError
from bakeoff.preflight.lint import lint

TARGET = [{"kind": "equals", "expected": "{{ target }}"}]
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
        ("{% if input %}{{ input }}{% endif %}", "a", "`template: jinja`"),
        ("{{ input }}", "file://note.txt", "`inputs`"),
        ('{{ input }} as {{"a": 1}}', "{{ target | trim }} at file://x", None),
    ],
)
def test_lint_points_to_what_would_send_it_as_meant(project, prompt, cell, hint):
    table(project, [{"input": cell, "target": "ok"}], prompt)
    assert [hint in message for message in messages(project)] == [True] * bool(hint)


def test_lint_names_rows_that_only_repeat_others(project):
    table(project, [*ROWS, ROWS[0]])
    assert [message.split(",")[0] for message in messages(project)] == ["1 of its rows only repeat others"]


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


def test_a_variants_placeholders_get_a_warning_or_are_filled_in_and_enter_the_key(project, provider):
    project.configure(variants={"v": {"wording": "In {{ language }}: {prompt}", "system": "Be {{ tone }}"}}, attempts=1)
    rows = [row | {"language": "{prompt}", "tone": "calm"} for row in ROWS]
    table(project, rows, task_type="{{ tone }}")
    assert [message.split(" is ")[0] for message in messages(project)] == [
        "{{ language }} in the wording of the variant v",
        "{{ tone }} in the system prompt of the variant v",
        "{{ tone }} in task_type",
    ]
    table(project, rows, task_type="{{ tone }}", template="jinja")
    assert messages(project) == [] and {row["task_type"] for row in project.run()} == {"calm"}
    assert [one["content"] for one in provider.calls[0].body["messages"]] == ["Be calm", "In {prompt}: Say ok"]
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
