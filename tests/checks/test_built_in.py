import itertools
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from bakeoff import limits
from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.config.inputs import InputFile
from bakeoff.config.model import Case, Comparison, Fixture
from bakeoff.config.plugins import CHECKS
from bakeoff.store.records import Reply
from bakeoff.store.store import Store

SLOW_PATTERN = r"^(a|aa)+$"
SLOW_TEXT = "a" * 80 + "!"


def check_of(kind, **options):
    return CHECKS[kind](kind=kind, **options)


def case_with(*checks, **fields):
    return Case(name="c", folder=Path("c"), messages=(), checks=checks, **fields)


def comparison_of(*cases):
    return Comparison(name="n", project=Path(), source="config.yaml", cases=cases, lanes=(), baseline="")


def results(work, case):
    return check_output(work, Context(case, comparison_of(case)))


def result(answer, **check):
    (only,) = results(Output(answer), case_with(check_of(**check)))
    return only


def passes(answer, **check):
    outcome = result(answer, **check).outcome
    assert outcome != "error"
    return outcome == "pass"


@pytest.mark.parametrize(
    ("expected", "answer", "right"),
    [
        ("5", "25", False),
        ("-5", "5", False),
        ("−5", "5", False),
        ("5", "-5", False),
        ("5", "－５", False),
        ("5", "It is −5.", False),
        ("5,600", "5600", True),
        ("5600", "That makes **$5,600.00**.", True),
        ("5600", r"\boxed{5{,}600}", True),
        ("5 600", "5\u202f600 €", True),
        ("$1,200", "1'200", True),
        ("100000", "₹1,00,000", True),
        ("-5", "a loss of -$5", True),
        ("-5", "$-5", True),
        ("5", "pages 3-5", True),
        ("5", "- 5", True),
        ("5", "First 7, then 5.", True),
        ("7", "First 7, then 5.", False),
        ("5", "0.5", False),
        ("0.5", "about .5", True),
        ("5", "Well...5", True),
        ("5", "12,5", False),
        ("12.5", "12,5", True),
        ("1234.56", "1.234,56", True),
        ("125", "0,125", False),
        ("5", "1/5", False),
        ("0.2", "1/5", True),
        ("3", "version 1.2.3", False),
        ("1500", "1.5e3", True),
        ("7", "007", True),
        ("42", "٤٢", True),
        ("12%", "12 percent", True),
        ("9007199254740993", "9007199254740992", False),
        ("5", "five", False),
        ("5", "<think>5</think>I do not know.", False),
        ("5", "<think>6</think>5", True),
        pytest.param("5", "9" * 100_000, False, id="huge"),
    ],
)
def test_number_compares_the_last_number_by_value(expected, answer, right):
    assert passes(answer, kind="number", expected=expected) == right


def test_tolerance_is_absolute_and_includes_its_end():
    verdicts = [passes(a, kind="number", expected="1", tolerance=0.01) for a in ("1.01", "0.99", "1.011", "0.989")]
    assert verdicts == [True, True, False, False]


def test_any_usual_spelling_of_a_number_equals_it_and_no_neighbour():
    rng = random.Random(1)
    for _ in range(300):
        cents = rng.randint(-(10 ** rng.randint(1, 11)), 10 ** rng.randint(1, 11))
        answer = rng.choice(["{:.2f}", "So {:,.2f}.", "3 + 4, so ({:,.3f})", "${:,.2f}"]).format(cents / 100)
        assert passes(answer, kind="number", expected=f"{cents / 100:.2f}")
        assert not passes(answer, kind="number", expected=f"{(cents + 1) / 100:.2f}")


@pytest.mark.parametrize(
    "check",
    [
        {"kind": "number", "expected": "many"},
        {"kind": "regex", "pattern": "("},
        {"kind": "regex", "pattern": "((a{9999}){9999}){9999}"},
        {"kind": "contains", "expected": " "},
        {"kind": "json", "expected": "{oops"},
        {"kind": "json", "schema": {"type": "objekt"}},
        {"kind": "json", "schema": {"$ref": "#"}},
    ],
)
def test_a_miswritten_check_is_a_checker_error(check):
    assert result("5", **check).outcome == "error"


@pytest.mark.parametrize(
    ("answer", "check", "right"),
    [
        (" yes\r\n", {"kind": "equals", "expected": "yes"}, True),
        ("yes.", {"kind": "equals", "expected": "yes"}, False),
        ("Yes", {"kind": "equals", "expected": "yes"}, False),
        ("STRASSE", {"kind": "equals", "expected": "Straße", "ignore_case": True}, True),
        ("cafe\u0301", {"kind": "equals", "expected": "café"}, True),
        ("5\u202fkg", {"kind": "equals", "expected": "5\u00a0kg"}, True),
        ("7", {"kind": "equals", "expected": "007"}, False),
        ("no", {"kind": "equals", "expected": "no", "absent": True}, False),
        ("Not (A) but (C).", {"kind": "equals", "expected": "(C)", "extract": r"\([A-F]\)"}, True),
        ("Not (A) but (C).", {"kind": "equals", "expected": "A", "extract": r"\(([A-F])\)"}, False),
        ("why\nyes", {"kind": "equals", "expected": "yes", "extract": "(.*)"}, True),
        ("b=2", {"kind": "equals", "expected": "2", "extract": r"a=(\d)|b=(\d)"}, True),
        ("A: 3\nA: 4\n9 steps", {"kind": "number", "expected": "4", "extract": "A:(.*)"}, True),
        ("4", {"kind": "number", "expected": "4", "extract": "A:(.*)"}, False),
        ("fine", {"kind": "contains", "expected": "bad", "absent": True, "extract": "A:(.*)"}, False),
        ("A refund is due", {"kind": "contains", "expected": "refund"}, True),
        ("<think>refund?</think>No.", {"kind": "contains", "expected": "refund"}, False),
        ("Sorry", {"kind": "contains", "expected": "sorry", "absent": True, "ignore_case": True}, False),
        ("Done", {"kind": "contains", "expected": "sorry", "absent": True}, True),
        ("\n2026-01-05", {"kind": "regex", "pattern": r"^\d{4}-"}, True),
        ("On\n2026-01-05", {"kind": "regex", "pattern": r"^\d{4}-"}, False),
        ("ORD-1", {"kind": "regex", "pattern": r"ord-\d", "ignore_case": True, "absent": True}, False),
        ("{# x {{y}} {% z", {"kind": "equals", "expected": "{# x {{y}} {% z"}, True),
    ],
)
def test_text_checks(answer, check, right):
    assert passes(answer, **check) == right


@pytest.mark.parametrize(
    "check",
    [
        {"kind": "equals", "expected": "4711"},
        {"kind": "equals", "expected": "4711", "extract": "(4711)"},
        {"kind": "number", "expected": "4711"},
        {"kind": "contains", "expected": "4711"},
        {"kind": "regex", "pattern": "4711"},
        {"kind": "json", "expected": '{"total": 4711}'},
        {"kind": "json", "schema": {"properties": {"total": {"const": 4711}}}},
        {"kind": "json", "schema": {"properties": {"total": {"enum": [4711]}}}},
        {"kind": "json", "schema": {"properties": {"total": {"minimum": 4711}}}},
    ],
)
def test_the_user_sees_the_expected_answer_and_the_model_does_not(check):
    failed = result('{"total": 12}', **check)
    assert failed.outcome == "fail"
    assert "4711" in failed.output and "12" in failed.output
    assert failed.feedback and "4711" not in failed.feedback


@pytest.mark.parametrize(
    "answer",
    ['```json\n{"a": 1}\n```', '<think>{"a": 2}</think>\n{"a": 1}', 'Here it is: {"a": 1}. See [1].'],
)
def test_wrapped_json_passes_unless_bare_json_was_asked_for(answer):
    assert passes(answer, kind="json", expected='{"a": 1}')
    assert not passes(answer, kind="json", expected='{"a": 1}', bare=True)
    assert passes(' {"a": 1}\n', kind="json", expected='{"a": 1}', bare=True)


@pytest.mark.parametrize(
    "answer",
    ["", "prose", '{"a": {"b": 1}', '{"a": 1,, "b": {"c": 1}}', '{"a": NaN}', "[" * 70 + "]" * 70, "[" * 5000],
    ids=range(7),
)
def test_broken_json_fails_even_if_a_part_is_sound(answer):
    assert not passes(answer, kind="json")


def test_json_gives_a_verdict_on_each_field():
    expected = '{"total": 12.5, "paid": true, "buyer": {"name": "A", "vat": null}, "items": [1, 2]}'
    answer = '{"total": 12.50, "paid": 1, "buyer": {"name": "A"}, "items": [2, 1], "note": ""}'
    found = result(answer, kind="json", expected=expected)
    assert found.fields == {"total": True, "paid": False, "buyer.name": True, "buyer.vat": False, "items": False}
    assert "buyer.vat is missing" in found.feedback and "note is not asked for" in found.feedback
    assert result("prose", kind="json", expected=expected).fields == dict.fromkeys(found.fields, False)
    optional = json.dumps({"date": {"any_of": ["", None]}})
    assert [result(text, kind="json", expected=optional).fields for text in ("prose", "42")] == [{"date": False}] * 2


def test_json_tolerance_order_and_ignored_fields():
    answer = '{"why": "x", "items": [{"n": 2.004, "id": 8}, {"n": 1, "id": 9}]}'
    options = {"tolerance": 0.005, "unordered": True, "ignore": ("why", "items.id")}
    check = {"kind": "json", "expected": '{"items": [{"n": 1, "id": 1}, {"n": 2}]}'}
    assert passes(answer, **check, **options)
    for left_out in options:
        assert not passes(answer, **check, **{name: value for name, value in options.items() if name != left_out})


def test_unordered_lists_agree_with_trying_every_order():
    rng = random.Random(2)
    for _ in range(400):
        size = rng.randint(0, 5)
        expected, found = ([[rng.randint(8, 11)] for _ in range(size)] for _ in range(2))
        right = any(
            all(abs(a[0] - b[0]) <= 1 for a, b in zip(expected, order, strict=True))
            for order in itertools.permutations(found)
        )
        assert passes(str(found), kind="json", expected=str(expected), unordered=True, tolerance=1) == right


def test_a_schema_names_each_fault_and_checks_dates():
    schema = {"required": ["total"], "properties": {"due": {"format": "date"}, "at": {"format": "date-time"}}}
    failed = result('{"due": "2026-02-30", "at": "noon"}', kind="json", schema=schema)
    assert [word in failed.feedback for word in ("'total' is a required", "At due", "At at")] == [True] * 3
    assert passes('{"total": 1, "due": "2026-02-28", "at": "2026-02-28T12:00:00Z"}', kind="json", schema=schema)


def test_half_a_surrogate_pair_in_json_can_be_saved():
    failed = result(r'{"a\udc00": "\ud800"}', kind="json", expected='{"b": 1}')
    assert "a\ufffd" in msgspec.json.encode(failed).decode()


def test_a_remote_reference_is_never_fetched():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            found = result("{}", kind="json", schema={"$ref": f"http://127.0.0.1:{server.server_port}/s.json"})
        finally:
            server.shutdown()
    assert (found.outcome, asked) == ("error", [])


@pytest.mark.parametrize(
    ("check", "answer"),
    [
        ({"kind": "regex", "pattern": SLOW_PATTERN}, SLOW_TEXT),
        ({"kind": "equals", "expected": "a", "extract": SLOW_PATTERN}, SLOW_TEXT),
        ({"kind": "json", "schema": {"pattern": SLOW_PATTERN}}, json.dumps(SLOW_TEXT)),
        (
            {"kind": "json", "schema": {"additionalProperties": False, "patternProperties": {SLOW_PATTERN: {}}}},
            json.dumps({SLOW_TEXT: 1}),
        ),
    ],
)
def test_a_pattern_cannot_hang(check, answer, monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.05)
    found = result(answer, **check)
    assert found.outcome == "error" and "regular expression took" in found.output


def test_a_check_that_runs_out_of_time_blames_the_answer_if_it_passes_its_good_fixture(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.05)
    case = case_with(check_of(kind="regex", pattern=SLOW_PATTERN), fixtures=(Fixture(tmp_path, "pass"),))
    (tmp_path / "answer.txt").write_text("aaa")
    assert results(Output(SLOW_TEXT), case)[0].outcome == "fail"
    (tmp_path / "answer.txt").write_text(f"a{SLOW_TEXT}")
    assert results(Output(SLOW_TEXT), case)[0].outcome == "error"


def test_an_unchecked_case_passes_any_answer_that_is_not_empty():
    case = case_with(unchecked=True)
    outcomes = [results(Output(answer), case)[0].outcome for answer in ("x", " \n", "<think>x</think>")]
    assert outcomes == ["pass", "fail", "fail"]


@pytest.fixture
def outcomes(tmp_path):
    """Of a case that expects result.json and has a right one among its inputs."""
    store = Store(tmp_path / "evidence")
    (tmp_path / "old").write_text('{"a": 1}')

    def of(answer="", files=None, read=None):
        case = case_with(
            check_of(kind="json", expected='{"a": 1}', read=read),
            expect_files=("result.json",),
            inputs=(InputFile("result.json", tmp_path / "old", "digest"),),
        )
        stored = {}
        for name, content in (files or {}).items():
            (tmp_path / "new").write_bytes(content)
            stored[name] = store.keep_file(tmp_path / "new")
        reply = Reply(answer=answer, files=None if files is None else stored)
        return [
            found.outcome
            for found in results(Output.from_attempt(SimpleNamespace(id="1", reply=reply), case, store), case)
        ]

    return of


def test_one_case_serves_a_lane_with_a_folder_and_one_without(outcomes):
    assert outcomes('```json\n{"a": 1}\n```') == ["pass", "pass"]
    assert outcomes("Done.", {"result.json": b'{"a": 1}'}) == ["pass", "pass"]
    assert outcomes('{"a": 1}', {"result.json": b'{"a": 2}'}) == ["pass", "fail"]
    assert outcomes('{"a": 1}', {"result.json": b'{"a": 2}'}, read="answer") == ["pass", "pass"]


def test_an_expected_file_must_be_new_and_hold_text(outcomes):
    assert outcomes('{"a": 1}', {})[0] == "fail"
    assert outcomes("", {"result.json": b""}) == ["fail", "fail"]
    assert outcomes("```json\n```") == ["fail", "fail"]
    assert outcomes("", {"result.json": b"\xff\xfe"}) == ["pass", "fail"]
