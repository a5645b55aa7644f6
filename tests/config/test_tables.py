import csv
import datetime
import random
import zipfile

import pytest
from openpyxl import Workbook

from bakeoff import limits
from bakeoff.config.tables import read_table
from bakeoff.errors import UserError

CLEAN = [{"id": "1", "question": "a, b; c", "expected": "007"}, {"id": "2", "question": "x\ny", "expected": "None"}]
CSV = 'id,question,expected\n1,"a, b; c",007\n2,"x\ny",None\n'
SEMICOLONS = 'id;question;expected\n1;"a, b; c";007\n2;"x\ny";None\n'


@pytest.fixture
def saved(tmp_path):
    def save(content, name="rows.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(*sheets, style=None):
        book = Workbook()
        for rows in sheets:
            sheet = book.create_sheet()
            for row in rows:
                sheet.append(row)
            if style:
                sheet["B2"].number_format = style
        book.save(tmp_path / "rows.xlsx")
        return tmp_path / "rows.xlsx"

    return save


def values(path, required=("id",)):
    return [row.values for row in read_table(path, required)]


@pytest.mark.parametrize("required", [(), ("id",), ("ID", "expected")])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("rows.csv", CSV),
        ("ROWS.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("rows.csv", CSV.replace("\n", "\r").strip()),
        ("rows.csv", SEMICOLONS),
        ("rows.csv", f"```csv\n{CSV}```\n"),
        ("rows.csv", "sep=;\r\n" + SEMICOLONS),
        ("rows.csv", 'Invoices, "March"\n\n' + CSV),
        ("rows.csv", "Invoices;;\nExported;2026-01-05;\n;;\n" + SEMICOLONS + ";;\n;;\n"),
        ("rows.csv", CSV.replace("id,question", " ID ,Question").replace("\n2", "\n\n , ,\n2")),
        ("rows.csv", 'id, question, expected\n1, "a, b; c", 007\n2, "x\ny", None\n'),
        ("rows.csv", ',id,question,expected,\n0,1,"a, b; c",007,\n1,2,"x\ny",None,,,\n'),
        ("rows.csv", CSV.replace("\n2", "\nid,question,expected\n2")),
        ("rows.tsv", 'id\tquestion\texpected\n1\ta, b; c\t007\n2\t"x\ny"\tNone\n'),
        (
            "rows.jsonl",
            '\ufeff{"ID": 1, "question": "a, b; c", "expected": "007"}\r\n\r\n'
            '{"expected": "None", "question": "x\\ny", "id": "2"}',
        ),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(saved, name, content, required):
    assert values(saved(content, name), required) == CLEAN


def test_cells_stay_as_typed(saved):
    cells = ["None", "NA", "007", "1.10", " padded ", "{# x {{y}} {% z", "=1+1", "日本語", "a\u2028b", "x" * 500_000]
    assert [row["v"] for row in values(saved("id,v\n" + "".join(f"1,{cell}\n" for cell in cells)))] == cells


def test_whatever_the_csv_module_writes_is_read_back(tmp_path):
    rng = random.Random(4)
    for _ in range(200):
        names = ["id", "b", "c"][: rng.randint(2, 3)]
        rows = [[str(n), *("".join(rng.choices('a,;\t|"\n é', k=6)) for _ in names[1:])] for n in range(4)]
        with (tmp_path / "rows.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=rng.choice(",;\t|")).writerows([names, *rows])
        assert values(tmp_path / "rows.csv") == [dict(zip(names, row, strict=True)) for row in rows]


def test_a_table_inside_a_cell_is_not_taken_for_the_header(saved):
    cell = "Query this:\n| id | name | age |\nid;name;age"
    assert values(saved(f'ID\nid,q\n1,"{cell}"\n')) == [{"id": "1", "q": cell}]


@pytest.mark.parametrize("above", ["Exported,2026-01-05\n\n", "Text\n", "Rows,2\nMade by,Ann\n\n"])
def test_one_likely_name_tells_the_header_from_a_title_or_lines_that_stand_apart(saved, above):
    path = saved(f"{above}Text,Done by\nHi,Ann\nText,Done by\nBye,Bo\n")
    assert [row.values["text"] for row in read_table(path, likely=["text", "label"])] == ["Hi", "Bye"]


def test_one_likely_name_right_below_a_line_as_wide_could_be_a_label(saved):
    with pytest.raises(UserError, match="line 2 could be the header, or a row"):
        read_table(saved("Made by,Ann\nText,Done by\nHi,Ann\n"), likely=["text", "label"])


def test_a_line_that_names_all_that_a_case_uses_is_the_header_whatever_else_it_holds(saved):
    path = saved("Q1,Q2\nComment,How would you rate us from 1 to 5?\ncomment,4\n")
    assert [row.values["comment"] for row in read_table(path, optional=["id"], likely=["id", "comment"])] == ["comment"]


def test_rows_know_their_line_and_short_ones_are_filled(saved):
    rows = read_table(saved('Title\n\nid,a,b\n1,"x\ny"\n\n2,z\n'), ["id"])
    assert [(row.line, row.values["b"]) for row in rows] == [(4, ""), (7, "")]


def test_a_tsv_with_no_quoting_keeps_its_quotation_marks(saved):
    assert values(saved('id\tq\n1\t"Hi" she said\n', "rows.tsv")) == [{"id": "1", "q": '"Hi" she said'}]


def test_known_columns_are_found_with_spaces_for_underscores(saved):
    (row,) = read_table(saved("Item,Repair Minutes,Other Name\n1,2,3\n"), ["item"], optional=["repair_minutes"])
    assert list(row.values) == ["item", "repair_minutes", "other name"]


def test_jsonl_values_keep_their_spelling(saved):
    text = '{"id": 1.10, "v": {"n": [1e3, 2.50, "é", null]}, "w": true}\n{"id": -0, "v": null, "x": "a\\udc00b"}\n'
    assert values(saved(text, "rows.jsonl")) == [
        {"id": "1.10", "v": '{"n": [1e3, 2.50, "é", null]}', "w": "true", "x": ""},
        {"id": "-0", "v": "", "w": "", "x": "a\ufffdb"},
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.csv", "idd,question\n1,a\n", 'no column "id" (did you mean "idd"?)'),
        ("rows.csv", "key;question\n1;a\n", 'The columns are: "key", "question"'),
        ("rows.csv", "id,a,A\n1,2,3\n", '2 columns are named "a"'),
        ("rows.csv", "id,total\n1,5\n2,5,600\n", "line 3: this row has 3 cells"),
        ("rows.csv", 'id,q\n1,"open\n2,b\n', "line 2: a cell opens with a quotation mark"),
        ("rows.csv", "\n,,\n", "is empty"),
        ("rows.csv", "id,q\n1,café\n".encode("cp1252"), "not UTF-8"),
        ("rows.csv", "id,q\n1,a\n".encode("utf-16"), "not UTF-8"),
        ("rows.csv", "id,q\n1,a\n".encode("utf-16-le"), "not UTF-8"),
        ("rows.xls", "id\n1\n", "must end in .csv"),
        ("rows.xlsx", "id\n1\n", "not a readable .xlsx"),
        ("rows.jsonl", '{"id": 1}\n{"id": 2},\n', "line 2: this is not valid JSON"),
        ("rows.jsonl", '[{"id": 1}]', "line 1: this is not a JSON object"),
        ("rows.jsonl", '{"id": 1}\n{"q": 2}\n', 'line 2: there is no column "id"'),
        ("rows.jsonl", '{"id": 1, "id": 2}', "same key twice"),
        pytest.param("rows.jsonl", '{"id": ' + "[" * 70 + "]" * 70 + "}", "nested more than", id="deep"),
        pytest.param("rows.jsonl", '{"id": ' + "[" * 100_000, "nested more than", id="deeper"),
    ],
)
def test_a_bad_table_gets_a_message_that_names_the_cause(saved, name, content, message):
    with pytest.raises(UserError) as refusal:
        read_table(saved(content, name), ["id"], where="my table")
    assert str(refusal.value).startswith("my table: ") and message in str(refusal.value)


def test_tables_past_the_limits_are_refused(saved, workbook, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ROWS", 2)
    for path in (saved("id\n1\n2\n3\n"), saved('{"id": 1}\n' * 3, "rows.jsonl"), workbook([["id"], [1], [2], [3]])):
        with pytest.raises(UserError, match="at most 2 rows"):
            values(path)
    monkeypatch.setattr(limits, "TABLE_BYTES", limits.MIB)
    with pytest.raises(UserError, match="at most 1 MiB"):
        values(saved("id\n" + "x" * limits.MIB))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 2 * limits.MIB)
    with pytest.raises(UserError, match="unpacked"):
        values(path)


def test_the_sheet_with_the_table_is_found_among_others(workbook):
    table = [["March"], [], [None, "ID", "Question", "Expected"], [None, 1, "a, b; c", "007"], []]
    table.append([None, 2.0, "x\ny", "None"])
    assert values(workbook([["Notes"], ["Read me"]], table)) == CLEAN
    with pytest.raises(UserError, match="both have the columns"):
        values(workbook(table, table))


@pytest.mark.parametrize(
    ("value", "style", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1e-7, "General", "0.0000001"),
        (1234567890123, "General", "1234567890123"),
        (True, "General", "TRUE"),
        (7, "000", "007"),
        (1.1, "0.00", "1.10"),
        (2.675, "0.00", "2.68"),
        (-5600, "#,##0", "-5,600"),
        (0.125, "0.0%", "12.5%"),
        (-1234.5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($1,234.50)"),
        (12, "#,##0.00\\ [$€-407]", "12.00 €"),
        (12345, "0.00E+00", "1.23E+04"),
        (datetime.date(2026, 3, 4), "yyyy-mm-dd", "2026-03-04"),
        (datetime.date(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
        (datetime.date(2026, 3, 4), "dd/mm/yyyy;@", "04/03/2026"),
        (datetime.date(2026, 3, 4), "[$-409]mmmm\\ d\\,\\ yyyy", "March 4, 2026"),
        (datetime.datetime(2026, 3, 4, 15, 7), "d-mmm-yy h:mm AM/PM", "4-Mar-26 3:07 PM"),
        (datetime.time(9, 5), "hh:mm", "09:05"),
        (datetime.timedelta(hours=30, seconds=5), "[h]:mm:ss", "30:00:05"),
    ],
)
def test_a_workbook_cell_reads_as_it_was_shown(workbook, value, style, shown):
    assert values(workbook([["id", "v"], [1, value]], style=style))[0]["v"] == shown


def test_a_cell_whose_look_is_not_known_gets_a_message(workbook):
    with pytest.raises(UserError, match="line 2, column 'v': cannot tell how the format"):
        values(workbook([["id", "v"], [1, 0.5]], style="# ?/?"))


def test_a_formula_gives_its_saved_result_or_a_message(workbook, tmp_path):
    path = workbook([["id", "v"], [1, "=1+1"]])
    with pytest.raises(UserError, match="line 2, column 'v': this formula has no saved result"):
        values(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "worked.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"<v />", b"<v>2</v>").replace(b"<v></v>", b"<v>2</v>"))
    assert values(tmp_path / "worked.xlsx") == [{"id": "1", "v": "2"}]


@pytest.mark.parametrize("written", ["Customer", " customer "])
def test_the_group_column_is_found_in_any_letter_case(project, written):
    project.case("t", "{{ question }}", table="rows.csv", group_column=written)
    project.write("cases/t/rows.csv", "question,Customer\na,Ann\nb,Bo\nc,Ann\n")
    units = [case.sampling_unit for case in project.comparison().cases]
    assert units == ["/customer/Ann", "/customer/Bo", "/customer/Ann"]
