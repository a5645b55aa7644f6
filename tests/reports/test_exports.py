import csv
import io
import json
import shutil
import subprocess
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pytest import approx
from rich.console import Console

from bakeoff.config.lane import Costs
from bakeoff.decision.choice import Choice
from bakeoff.reports.cell_rows import cells_jsonl
from bakeoff.reports.document import document
from bakeoff.reports.junit import junit_xml
from bakeoff.reports.markdown import decision_markdown, markdown_list, markdown_table, summary_markdown
from bakeoff.reports.score_sheet import score_sheet
from bakeoff.reports.tables import plain_table
from bakeoff.reports.terminal import print_document
from bakeoff.scoring.lanes import Scores
from bakeoff.store.results import Finding, Preflight
from bakeoff.words import one_line
from support.scripted import KEYED, Script, decided, scripted

COLUMNS = (
    "case_type,exact_model_id,lab,harness,provider_or_plan,harness_version,first_try_acceptance,"
    "acceptance_after_retry,human_repair_minutes,total_duration,reported_tokens,provider_charge,"
    "tool_and_infrastructure_cost,failure_type,lane,effort,date,bakeoff_commit,cost_per_accepted,"
)
HOSTILE = "<script>x</script> [red]![a](http://x.example) | `b` \x1b[2J\x00"
GFM = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def written(writer, results):
    if writer in (decision_markdown, summary_markdown):
        return writer(document(decided(results)))
    return writer(Choice(Scores(results)), decided(results)) if writer is score_sheet else writer(Scores(results))


def sheet_rows(results):
    return list(csv.DictReader(io.StringIO(written(score_sheet, results), newline="")))


def printed(results, **options):
    console = Console(file=io.StringIO(), width=80, **options)
    print_document(document(decided(results)), console)
    return console.file.getvalue()


def hostile_results(**config):
    candidate = Script("fff", output=HOSTILE, lane={"model": HOSTILE}, reply={"answer": HOSTILE})
    return scripted(
        {"base": "ppp", HOSTILE: candidate}, case=lambda n: {"name": f"{HOSTILE}{n}"}, note=HOSTILE, **config
    )


def test_the_score_sheet_has_its_columns_and_a_row_for_each_lane_and_kind():
    script = Script("prfe", lane={"costs": Costs(tools_usd=3)}, marks=[{"repair_minutes": 1.5}])
    results = scripted({"a": script, "b": "pppp"}, case=lambda n: {"kind": "hard" if n else "ordinary"})
    assert written(score_sheet, results).startswith(COLUMNS)
    rows = sheet_rows(results)
    assert [row["lane"] + " " + row["case_type"] for row in rows] == ["a ordinary", "a hard", "b ordinary", "b hard"]
    numbers = COLUMNS.split(",")[6:13]
    assert [float(rows[1][column]) for column in numbers] == approx([0, 0.5, 3, 8, 480, 0.04, 2])
    assert rows[1]["failure_type"] == "model: wrong (1) | provider: server_error (1)"
    assert (rows[1]["cost_per_accepted"], float(rows[1]["cost_per_accepted_at_least"])) == ("", approx(2.04))


def test_what_is_unknown_is_empty_in_the_score_sheet_and_null_in_the_rows():
    results = scripted({"a": Script("p", usd=None, request={"usage": None})})
    (row,), cell = sheet_rows(results), json.loads(written(cells_jsonl, results))
    assert (row["provider_charge"], row["reported_tokens"], row["cost_per_accepted"]) == ("", "", "")
    assert (cell["provider_charge"], cell["input_tokens"], cell["human_accepted"]) == (None, None, None)


def test_an_invoice_is_shared_out_over_the_rows_by_their_charges():
    rows = sheet_rows(scripted({"a": Script("pr", lane={"costs": Costs(invoice_usd=6)})}))
    assert [float(row["provider_charge"]) for row in rows] == approx([2, 4])


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@SUM(1)", "\t=1+1", "\r\n=1+1"])
def test_a_formula_stays_text_in_the_score_sheet(text):
    (row,) = sheet_rows(scripted({text: Script("p", lane={"model": text})}))
    assert row["lane"] == row["exact_model_id"] == f"'{text.strip()}"


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice Calc is not installed")
def test_libreoffice_reads_numbers_as_numbers_and_text_as_text(tmp_path):
    results = scripted({"günstig;=2+2": Script("r", usd=1e-7, lane={"model": "=1+1"})})
    (tmp_path / "sheet.csv").write_bytes(written(score_sheet, results).encode())
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    as_utf8 = "--infilter=CSV:44/59/9,34,76"  # and split at commas, semicolons and tabs
    convert = ["soffice", profile, "--headless", as_utf8, "--convert-to", "xlsx", "sheet.csv"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True, timeout=200)
    header, cells = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active.rows
    row = {name.value: cell.value for name, cell in zip(header, cells, strict=True)}
    assert (row["case_type"], row["lane"], row["exact_model_id"]) == ("ordinary", "günstig;=2+2", "'=1+1")
    assert (row["acceptance_after_retry"], row["provider_charge"]) == (1, 2e-7)
    assert all(cell.data_type != "f" for cell in cells)


def test_any_answer_is_one_line_of_cells_jsonl_and_comes_back_unchanged():
    answer = "=1+1\n<script>\u2028\u2029\x85\\u2028 {{ é }}\x00"
    (line,) = written(cells_jsonl, scripted({"a": Script("r", reply={"answer": answer})})).splitlines()
    row = json.loads(line)
    assert (row["answer"], row["status"], row["first_try"], row["attempts"]) == (answer, "pass", False, 2)


def test_junit_tells_failures_from_errors_and_follows_the_review():
    rejected = Script("ppppp", marks=[{"accepted": False, "note": "wrong tone"}], reviewed=1)
    root = ElementTree.fromstring(written(junit_xml, scripted({"a": "prfes", "b": rejected})))
    assert [root.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["10", "2", "1", "1"]
    outcomes = [[child.tag for child in test] for test in root.find("testsuite").iter("testcase")]
    assert outcomes == [[], ["system-out"], ["failure"], ["error"], ["skipped"]]
    assert "wrong tone" in root.find("testsuite[@name='b']/testcase/failure").text


def test_junit_stays_well_formed_whatever_a_check_printed():
    failure = ElementTree.fromstring(written(junit_xml, hostile_results())).find(".//failure")
    assert "<script>x</script>" in failure.text


def test_without_report_text_no_export_for_sharing_quotes_a_check():
    results = scripted({"a": Script("fff", output="the secret total")}, report_text=False)
    assert "secret" not in written(junit_xml, results) + written(decision_markdown, results) + written(
        summary_markdown, results
    )


@pytest.mark.parametrize("writer", [decision_markdown, summary_markdown])
def test_names_and_outputs_stay_text_in_markdown(writer):
    page = GFM.render(written(writer, hostile_results()))
    assert "&lt;script&gt;x&lt;/script&gt; [red]![a](http://x.example) | `b`" in page
    assert not any(active in page for active in ("<script", "<img", "<a ", "\x1b"))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text("ab1 \n\\`*_[]()<>|~&#$!-+=.:/;", min_size=1, max_size=12).filter(str.strip))
@example("12. twelve")
@example("---")
@example("snake_case_ _name_")
def test_any_text_is_rendered_as_it_was_typed(text):
    for source in markdown_list([text]), markdown_table(plain_table("", "", [text], [])):
        (inline,) = (token for token in GFM.parse(source) if token.type == "inline")
        assert [(child.type, child.content) for child in inline.children] == [("text", one_line(text))]


@pytest.mark.parametrize("mode", ["race", "olympiad"])
def test_a_race_or_olympiad_draws_no_conclusion(mode):
    results = scripted({"a": "p" * 20, "b": "f" * 20}, mode=mode)
    assert "Keep" not in written(decision_markdown, results) + written(summary_markdown, results) + printed(results)


def test_the_terminal_fits_eighty_columns_and_gives_errors_their_layer_and_next_step():
    long = Script("pe" * 600, usd=1e-6, lane={"model": "some-lab/a-model-with-a-very-long-name-2026-07-01-instruct"})
    text = printed(scripted({"base": "pp" * 600, "the-candidate-with-a-long-name+variant": long}))
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    for words in "600 provider errors", "Next: Run again later.", "1,200/1,200", "$0.000001":
        assert words in " ".join(text.split())


def test_a_wrong_model_is_loud_in_the_terminal():
    text = " ".join(printed(scripted({"a": "p", "b": Script("p", request={"reported_model": "mini"})})).split())
    assert "Not known yet: the answers of b do not count. b is not ranked: mini answered in place of b-model" in text


def test_names_and_outputs_cannot_steer_the_terminal():
    text = printed(hostile_results())
    assert "[red]" in text and "\x1b" not in text


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(
    st.lists(st.text("prfhes", min_size=4, max_size=4), min_size=1, max_size=3),
    st.sampled_from([1, 2]),
    st.sampled_from([None, 0, 0.01]),
)
def test_any_outcomes_can_be_exported(outcomes, repeats, usd):
    results = scripted({f"lane{n}": Script(letters, usd) for n, letters in enumerate(outcomes)}, repeats=repeats)
    assert sum(int(row["cells"]) for row in sheet_rows(results)) == len(results.cells)
    for text in written(decision_markdown, results), written(summary_markdown, results), printed(results):
        assert "lane0" in text and "None" not in text


def words(text):
    return len([word for word in text.split() if any(letter.isalnum() for letter in word)])


@pytest.mark.parametrize("letters", ["p" * 40, "p" * 30 + "w" * 10, "p" * 36 + "rrwe", "p" * 10 + "e" * 30])
def test_two_lanes_are_read_in_150_words_or_500_however_much_there_is_to_warn_of(letters):
    findings = tuple(
        Finding(level="warning", where="cases", message="Something is not quite right here. " * 8) for _ in range(9)
    )
    new = Script(letters, usd=0.001, day="2026-09-01", machine="laptop", lane={"host": "one"}, request={"host": "Two"})
    results = scripted(
        {"base": "p" * 40, "new": new},
        volume_per_month=1e5,
        preflight=Preflight(findings=findings),
        case=lambda n: {"kind": "ordinary"},
    )
    page = written(decision_markdown, results)
    assert words(printed(results)) <= 145 and words(page) <= 500  # the terminal adds the report's path
    assert not any(term in page.lower() for term in ("interval", "tango", "wilson", "p-value", "significan"))


def test_each_further_candidate_adds_a_row_to_the_decision_page():
    def lines(count):
        others = {f"other{n}": Script("pw" * 40, usd=0.001) for n in range(count)}
        lanes = {"base": "p" * 80, "new": Script("p" * 80, usd=0.001)} | others
        return written(decision_markdown, scripted(lanes, case=lambda n: KEYED)).count("\n")

    assert lines(14) == lines(1) + 13
