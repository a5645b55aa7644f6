"""`bakeoff import` on a table."""

import base64
import json

import pytest
import yaml

from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.formats import run_import
from support.provider import Answer, Use

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(100))
TOOL = {"name": "weather", "parameters": {"type": "dict", "properties": {"city": {"type": "str"}}}}
ESSAY = "The parcel left our store on Monday, and it should be with you by Friday."


@pytest.fixture
def imported(project, provider, tmp_path, monkeypatch):
    """Imports tables, given as text or as rows, into the project. Returns what the user is told."""
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
    (project.folder / "config/config.yaml").unlink()

    def of(tables, **options):
        for name, content in tables.items():
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        given = {"name": "trial", "models": ("right,wrong",), "base_url": provider.url} | options
        return run_import(ImportOptions(sources=tuple(tmp_path / one for one in tables), into=project.folder, **given))

    return of


def spec(project, name="cases/trial/case.yaml"):
    return yaml.safe_load((project.folder / name).read_text())


# By kind of table: its second row, the check, what the prompt must show, and a right and a wrong answer to that row.
TABLES = {
    "label": ({"Ticket": "Where is it?", "Queue": "shipping"}, "label", "billing, shipping", "Shipping.", "billing"),
    "lettered": ({"question": "Capital?", "A": "Rome", "B": "Oslo", "answer": "B"}, "choice", "B. Oslo", "(B)", "A"),
    "listed": ({"question": "Capital?", "choices": ["Rome", "Oslo"], "answer": 1}, "choice", "B. Oslo\n", "Oslo", "A"),
    "number": ({"problem": "70 × 80?", "answer": "So:\n#### 5,600"}, "number", "70 × 80?", "It is 5600.", "560"),
    "json": ({"text": "5 nails", "expected": {"count": 5}}, "json", '"count"', '{"count": 5}', '{"count": 6}'),
    "short": ({"q": "What is the capital?", "gold": "Oslo"}, "equals", "What is the capital?", "**oslo**", "Rome"),
    "aliases": (
        {"question": "Capital?", "answers": ["Oslo", "Kristiania"]},
        "equals",
        "Capital?",
        "Kristiania",
        "Rome",
    ),
    "code": (
        {"text": "Write f.", "test_list": ["assert f() == 2"]},
        "code",
        "f() == 2",
        "def f(): return 2",
        "f = int",
    ),
}
FIRST_ROWS = {
    "label": {"Queue": "billing"},
    "listed": {"answer": 0},
}


@pytest.mark.parametrize("name", TABLES)
def test_the_check_that_is_proposed_tells_a_right_answer_from_a_wrong_one(imported, project, provider, name):
    row, kind, shown, right, wrong = TABLES[name]
    first = row | {next(iter(row)): "This is another question"} | FIRST_ROWS.get(name, {})
    imported({"rows.json": [first, row]})
    assert [check["kind"] for check in spec(project)["checks"]] == [kind]
    provider.respond = lambda call: right if call.model == "right" else wrong
    assert [row["status"] for row in project.run()][2:] == ["pass", "fail"]
    assert any(shown in call.prompt for call in provider.calls)


def test_it_says_what_it_chose_and_leaves_out_rows_that_are_blank(imported, project, provider):
    lines = [f"{n % 3},Ticket number {n},{'de' if n % 2 else 'en'},Because {n},{'ab'[n % 2]}x" for n in range(8)]
    done = imported(
        {"t.csv": "\n".join(["Export", "", "id,Ticket,Language,Why,Queue", *lines, "9,,de,,ax", "Total,8,,,x"])}
    )
    assert [line.split(None, 1) for line in done.summary[1:2]] == [["Sent", "ticket"]]
    assert "line 12" in done.notes[0] and spec(project, "config/config.yaml")["slices"] == ["language"]
    assert len(project.run()) == 16 and not any("Because" in call.prompt for call in provider.calls)


def test_free_text_goes_to_a_judge_that_the_user_must_name(imported, project):
    done = imported({"t.json": [{"question": f"Where is order {n}?", "answer": f"{n}: {ESSAY}"} for n in range(3)]})
    assert spec(project)["checks"] == [{"kind": "judge", "reference": "{{ answer }}"}] and "REPLACE-ME" in done.first


def test_several_files_become_one_table_that_is_sliced_by_file(imported, project, tmp_path):
    imported({f"{name}.csv": f",Question,Answer\n0,Why {name}?,Because\n" for name in ("law", "art")})
    assert (spec(project)["table"], spec(project, "config/config.yaml")["slices"]) == ("data/*.csv", ["file"])
    assert (project.folder / "cases/trial/data/law.csv").read_bytes() == (tmp_path / "law.csv").read_bytes()
    assert [case.row["file"] for case in project.comparison().cases] == ["art", "law"]


def test_a_sample_keeps_every_label_of_the_whole_table(imported, project):
    imported({"t.json": [{"text": f"Text {n}", "label": f"l{n % 10}"} for n in range(100)]}, sample=3)
    assert (len(project.comparison().cases), len(spec(project)["checks"][0]["labels"])) == (3, 10)


@pytest.mark.parametrize("cell", ["cat.png", base64.b64encode(PICTURE).decode()], ids=["named", "held"])
def test_pictures_are_attached_without_their_names(imported, project, provider, tmp_path, cell):
    (tmp_path / "cat.png").write_bytes(PICTURE)
    imported({"t.json": [{"photo": cell, "question": "What is it?", "answer": "a pet"}]})
    project.run()
    text, picture = provider.calls[0].body["messages"][0]["content"]
    assert base64.b64decode(picture["image_url"]["url"].partition(",")[2]) == PICTURE and "cat" not in text["text"]


def test_chats_and_tools_are_sent_as_such(imported, project, provider):
    call = {"name": "weather", "arguments": {"city": {"any_of": ["Oslo", "Oslo, Norway"]}}}
    row = {"question": [[{"role": "user", "content": "Rain in Oslo?"}]], "function": [TOOL], "ground_truth": [call]}
    imported({"t.json": [row]})
    provider.respond = lambda call: Answer(
        calls=[Use("weather", {"city": "Oslo" if call.model == "right" else "Rome"})]
    )
    assert [row["status"] for row in project.run()] == ["pass", "fail"]
    sent = provider.calls[0]
    assert (sent.prompt, sent.body["tools"][0]["function"]["parameters"]["type"]) == ("Rain in Oslo?", "object")


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("x,y\nOne two three four,Five six seven eight\n", {}, r"--input COLUMN(.|\n)*x +One two"),
        ("text,category,priority\nHello,a,b\n", {}, "category or priority. Name it with --expected"),
        ("text,label\nHello,a\n", {"expected": "lable"}, 'did you mean "label"'),
        ("text,label\nHello,a\n", {"expected": "label", "input": ("label",)}, "would be sent the answer"),
        ("Where is my parcel?,shipping\nAnd where is mine?,shipping\n", {}, "names the columns"),
        ("Where is my parcel?,problem\nAnd where is mine?,problem\n", {}, "names the columns"),
        ("Wrote,Type\nno ink,incident\nslow,problem\nmove,task\n", {}, "line 3 could be the header, or a row"),
        ('question,choices,answer\nWhich?,"[""x"", ""y"", ""z""]",1\n', {}, "from 0 or from 1"),
        ("question,A,B,C,answer\nWhich?,O,A,B,A\nAnd now?,O,A,B,B\n", {}, r"texts or their letters.*\(B\)"),
        ("question,A,B,C,answer\nWhich?,2,0,1,0\nAnd now?,1,2,0,2\n", {}, "texts or their positions"),
        ("question,answer\na,1.5\nb,2\nc,#DIV/0!\n", {}, "line 4: the answers are numbers"),
        ("question;answer\na;1,5\nb;5.600\n", {}, 'not clear which "5.600" is'),
        ("text,label\n", {}, "no rows"),
        (f"text,label\nHello,a\nBye,sk-{'a1B2' * 8}\n", {}, "looks like a key"),
        ("text,label\nHello,a\n", {"base_url": None}, "--models"),
    ],
)
def test_what_is_unclear_is_asked_for_and_nothing_is_written(imported, project, text, options, words):
    with pytest.raises(UserError, match=words):
        imported({"t.csv": text}, **options)
    assert not (project.folder / "cases").exists()


def test_the_columns_may_be_named(imported, project):
    imported({"t.csv": "Mail text,Notes,Done by\nHello,Greeting,Sales\n"}, input=("mail_text",), expected="done by")
    (case,) = project.comparison().cases
    assert (case.prompt.splitlines()[0], case.checks[0].expected) == ("Hello", "Sales")


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("My order {} has not come", ["incident"] * 20 + ["problem", "task"] * 10),
        ("Lost order {}", ["incident", "problem", "task", "problem"]),
        ("Lost order {}", ["incident", "problem", "task", "incident"]),
        ("My order {} has not come", ["problem", "incident", "task"]),
        ("Lost order {}", [*"abcdefgh", "problem"]),
    ],
    ids=["often", "twice", "once among labels", "once beside a sentence", "once far down"],
)
def test_a_row_whose_label_could_name_a_column_is_not_taken_for_the_header(imported, project, cell, labels):
    lines = [f"{cell.format(n)},{label}" for n, label in enumerate(labels)]
    imported({"t.csv": "\n".join(["Customer wrote,Type", *lines])})
    assert [case.row["type"] for case in project.comparison().cases] == labels


@pytest.mark.parametrize(
    ("choices", "answers", "letters"),
    [
        (["O", "A", "B", "AB"], ["A", "B", "AB"], ["B", "C", "D"]),
        (["C", "E", "G"], ["C", "G"], ["A", "C"]),
        (["O", "A", "B", "AB"], ["A", "B", "D"], ["A", "B", "D"]),
        (["O", "A", "B", "AB"], ["(A)", "(B)"], ["(A)", "(B)"]),
        (["A", "B"], ["A", "B"], ["A", "B"]),
        (["1", "2", "3"], ["1", "3"], ["A", "C"]),
        ({"text": ["x", "y"], "label": ["B", "A"]}, ["A", "B"], ["B", "A"]),
    ],
)
def test_choices_that_look_like_letters_are_told_from_letters(imported, project, choices, answers, letters):
    imported({"t.json": [{"question": f"Case {n}?", "choices": choices, "answer": a} for n, a in enumerate(answers)]})
    assert [case.checks[0].expected for case in project.comparison().cases] == letters


ASKS = {"role": "user", "content": "Is it spam?"}
EARLIER = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


@pytest.mark.parametrize(
    ("chat", "roles"),
    [
        ([ASKS], ["system", "user"]),
        ([*EARLIER, ASKS], ["system", "user", "assistant", "user"]),
        ([ASKS | {"content": [{"type": "text", "text": "Is it spam?"}]}], ["system", "user", "user"]),
    ],
)
@pytest.mark.parametrize(
    ("more", "ending"), [({}, "nothing else: ham, spam"), ({"choices": ["ham", "spam"]}, "B. spam\n")]
)
def test_all_that_is_said_to_be_sent_beside_a_chat_is_sent(imported, project, provider, chat, roles, more, ending):
    row = {"system": "Be brief.", "messages": chat} | more
    rows = [row | {"context": f"Mail {n}", "label": one} for n, one in enumerate(["ham", "spam"])]
    imported({"t.json": rows}, expected="label")
    project.run()
    messages = provider.calls[0].body["messages"]
    assert [one["role"] for one in messages] == roles and messages[0]["content"] == "Be brief."
    assert json.dumps(messages).count("Is it spam?") == 1
    assert "Mail " in messages[-1]["content"] and ending in messages[-1]["content"]


@pytest.mark.parametrize("answered", [0, 1])
def test_chats_that_wait_for_their_reply_are_a_table_and_no_log(imported, project, answered):
    chats = [[ASKS | {"content": f"Mail {n}"}, *EARLIER[1:] * (n < answered)] for n in range(4)]
    rows = [{"messages": chat, "label": ["ham", "spam"][n % 2]} for n, chat in enumerate(chats)]
    imported({"t.jsonl": "\n".join(map(json.dumps, rows))})
    assert [(case.prompt[:6], case.checks[0].expected) for case in project.comparison().cases] == [
        (f"Mail {n}", row["label"]) for n, row in enumerate(rows)
    ]


def test_a_label_is_one_however_its_accents_are_encoded(imported, project):
    imported({"t.csv": "text,label\nA,caf\u00e9\nB,cafe\u0301\nC,caf\u00e9\nD,bar\n"})
    assert project.comparison().cases[0].checks[0].labels == ("bar", "caf\u00e9")


def test_columns_with_spaces_in_their_names_work_beside_listed_choices(imported, project):
    imported({"t.json": [{"Customer wrote": "Which one is best?", "choices": ["x", "y"], "Correct answer": "y"}]})
    (case,) = project.comparison().cases
    assert case.prompt.startswith("Which one is best?\n\nA. x\nB. y\n") and case.checks[0].expected == "B"
