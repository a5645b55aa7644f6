"""Lists of right answers, typography, and `loose`."""

import json
import random
import shutil

import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.loose import loosely_equal
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.preflight.lint import lint


@pytest.fixture
def passing(project):
    """Which of the answers pass a check, whose row has `target`."""

    def of(check, *answers, target="", prompt="Question"):
        project.write("cases/c/prompt.md", prompt)
        project.write("cases/c/case.yaml", f"table: rows.jsonl\nchecks:\n  - {check}")
        project.write("cases/c/rows.jsonl", json.dumps({"id": "1", "target": target}))
        comparison = project.comparison()
        results = [check_output(Output(answer), Context(comparison.cases[0], comparison))[0] for answer in answers]
        assert "error" not in [result.outcome for result in results]
        return [answer for answer, result in zip(answers, results, strict=True) if result.outcome == "pass"]

    return of


@pytest.mark.parametrize("target", [["Oslo", "Christiania", ""], "['Oslo', 'Christiania']"])
@pytest.mark.parametrize("kind", ["equals", "contains"])
def test_any_value_of_a_rows_list_passes_and_lint_asks_if_that_is_meant(passing, project, kind, target):
    right = ["Oslo", "Christiania", target if isinstance(target, str) else json.dumps(target)]
    assert passing(f"{{kind: {kind}, expected: '{{{{ target }}}}'}}", *right, "Bergen", "", target=target) == right
    (finding,) = lint(project.comparison())
    assert finding.level == "error" and "any one of its values" in finding.message


def test_any_of_settles_what_a_list_means(passing, project):
    for any_of, right in (("true", ["2", "[2, 3]"]), ("false", ["[2, 3]"])):
        check = f"{{kind: equals, expected: '{{{{ target }}}}', any_of: {any_of}}}"
        assert passing(check, "2", "[2, 3]", target=[2, 3]) == right
        assert lint(project.comparison()) == []


def test_an_object_whose_fields_may_all_be_left_out_is_still_no_other_value(passing):
    buyer = "{buyer: {vat: {any_of: [X, null]}}}"
    right = ['{"buyer": {"vat": "X"}}', '{"buyer": {}}', '{"buyer": null}', "{}"]
    wrong = ['{"buyer": "rubbish"}', '{"buyer": []}', '{"buyer": 0}', "42", "null", "I cannot help [1, 2]"]
    assert passing(f"{{kind: json, expected: {buyer}}}", *right, *wrong) == right
    right, wrong = ([f"[{one}]" for one in answers] for answers in (right, wrong))
    assert passing(f"{{kind: json, expected: [{buyer}]}}", *right, *wrong) == right


def test_a_list_may_be_written_in_the_check(passing, project):
    assert passing("{kind: equals, expected: [no, 1.10, '{{ target }}']}", "no", "1.10", "1.1", "") == ["no", "1.10"]
    assert lint(project.comparison()) == []
    assert passing("{kind: contains, expected: [sorry, regret], absent: true}", "We regret it", "Yes") == ["Yes"]
    assert passing("{kind: contains, expected: '[1]'}", "As [1] says", "1") == ["As [1] says"]
    assert passing("{kind: number, expected: '{{ target }}'}", "½", "2.0", "3", target=[0.5, "2"]) == ["½", "2.0"]


def test_relative_tolerance_goes_by_each_rows_value(passing):
    check = "{kind: number, expected: '{{ target }}', relative_tolerance: 0.01}"
    assert passing(check, "-202", "-198", "-202.1", "200", target="-200") == ["-202", "-198"]
    assert passing(check, "0", "0.001", target="0") == ["0"]
    assert passing(check[:-1] + ", tolerance: 0.5}", "1.5", "1.6", target="1") == ["1.5"]


def test_a_word_of_scale_is_a_factor_or_the_unit(passing):
    right = ["$2.5 million", "250万", r"\boxed{2.5 \text{ Million}}", "2,500 thousand"]
    assert passing("{kind: number, expected: 2500000}", *right, "2.5 billion", "2.5 millionths", "2.5") == right
    short = ["$2.5M", "2500k", "2.5 millions", "$0.0025bn", "25 lakh", "2.5百万"]
    assert passing("{kind: number, expected: 2500000}", *short, "2.5M", "2500km") == short


@pytest.mark.parametrize(
    ("prompt", "unit"),
    [
        ("How many?", []),
        ("How many, in Millions?", ["18 million", "$18M"]),
        ("Revenue ($M)?", ["18 million", "$18M"]),
        ("Sales, in $000s?", ["18 thousand", "$18k"]),
        ("多少万元？", ["18万"]),
    ],
)
def test_a_scale_word_is_the_unit_only_where_the_request_uses_it(passing, prompt, unit):
    answers = ["18", "18K", "18 M", "18 million", "$18M", "18 thousand", "$18k", "18万", "18 bn", "18000000"]
    assert passing("{kind: number, expected: 18}", *answers, prompt=prompt) == ["18", "18K", "18 M", *unit]


def test_an_input_may_name_the_unit(passing, project):
    project.write("cases/c/inputs/accounts.csv", "Year,Sales in millions\n2025,18")
    assert passing("{kind: number, expected: 18}", "18 million", "18 billion") == ["18 million"]


def test_typography_does_not_count_unless_it_is_what_is_checked(passing):
    dressed = ["I can’t re‑run", "I ca\u200bn't re-\u00adrun"]
    assert passing('{kind: contains, expected: "can\'t re-run"}', *dressed, "I cant re-run") == dressed
    assert passing('{kind: contains, expected: "can\'t", absent: true}', *dressed) == []
    assert passing('{kind: regex, pattern: "can\'t|cannot", absent: true}', "I can’t", "I can") == ["I can"]
    assert passing("{kind: equals, expected: '“a”'}", '\ufeff "a"', "a") == ['\ufeff "a"']
    for sign in "’–—":
        assert passing(f"{{kind: contains, expected: {sign}, absent: true}}", f"a{sign}b", "it's-a") == ["it's-a"]


@pytest.mark.parametrize(
    ("expected", "same", "other"),
    [
        (
            "B",
            ["**B**", "b.", "(B)", "B)", "`B`", "**B.**", "# B", "- B", r"$\boxed{\text{B}}$"],
            ["B+", "A, B", "~~B~~"],
        ),
        ("yes", ["Yes.", '"Yes!"', "_yes_", "```\nyes\n```", "ＹＥＳ。"], ["yes, no", "y es"]),
        ("New York", ["new  york", "New\nYork."], ["York"]),
        ("5", ["5.", "$5$", r"\(5\)", "**5**"], ["-5", "−5", "- 5", ".5", "5%", "> 5", "$5", "5'"]),
        ("-5", ["−5.", r"$-5$"], ["5", "- 5"]),
        ("15", ["15!"], ["1.5", "1,5", "1 5", "1/5", "1-5", "1*5", "1_5", "1⁵", "1^5"]),
        ("234", [], ["2*3*4", "2_3_4"]),
        ("1.5", ["1.5."], ["15", "1. 5"]),
        ("C", ["c"], ["C++", "C#"]),
        ("x^2+1", ["$x^{2} + 1$", "$$ x^2 + 1 $$"], ["x^2-1"]),
        (r"\frac{1}{2}", [r"\dfrac12", "1/2"], ["12", "2/1"]),
        ("(1, 2]", [r"\left(1,2\right]"], ["[1, 2]", "(1, 2)", "1, 2"]),
        ("100 °C", ["100°c"], ["100 °F"]),
        ("?", ["?"], ["!", "."]),
    ],
)
def test_loose_passes_over_dress_and_nothing_else(passing, expected, same, other):
    assert passing("{kind: equals, expected: '{{ target }}', loose: true}", *same, *other, target=expected) == same


def test_loose_finds_whole_words_and_numbers(passing):
    check = "{kind: contains, expected: '{{ target }}', loose: true}"
    assert passing(check, "In **new** York", "Newark", target="New York.") == ["In **new** York"]
    assert passing(check, "So b", "maybe", target="(B)") == ["So b"]
    assert passing(check, "5kg", "-5kg", "1.5kg", "25kg", target="5 kg") == ["5kg"]


def test_loose_never_makes_two_numbers_one():
    rng = random.Random(6)
    numbers = [f"{sign}{digits}" for sign in ("", "-") for digits in ("15", "1.5", ".15", "1,5", "1/5", "150", "15%")]
    for _ in range(1000):
        pair = rng.choices(numbers, k=2)
        dressed = [rng.choice(["%s", "**%s**", "%s.", "$%s$", "(%s)", r"\boxed{%s}", '"%s"']) % one for one in pair]
        if not any(text.startswith("(") and "," in text for text in dressed):  # those brackets make a pair of it
            assert loosely_equal(*dressed) == (pair[0] == pair[1]), dressed


def test_failures_on_dress_alone_are_named_and_loose_buys_nothing(project, provider):
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b")}, attempts=1)
    provider.respond = lambda call: {"a": "ok", "b": "**OK**" if "c01" not in call.prompt else "no"}[call.model]
    project.cases(3)
    project.run()
    said = [project.record("check", case, "b")["verdicts"][0]["results"][0]["output"] for case in ("c01", "c02")]
    assert ["`loose: true`" in output for output in said] == [False, True]
    assert provider.new_calls() == 6
    project.cases(3, checks=[{"kind": "equals", "expected": "ok", "loose": True}])
    assert [row["status"] for row in project.run()].count("pass") == 5 and provider.new_calls() == 0


def test_nq301_runs_as_it_is_and_loose_passes_only_what_its_source_does(project, reference_data):
    """The source's exact match also drops articles and inner punctuation, so it passes a few more."""
    answers = reference_data / "nq301/answers.jsonl"
    published = {"fid-kd": 152, "instructgpt-zero-shot": 38, "fid": 144, "ance-fid": 145}
    check = {"kind": "equals", "expected": "{{ accepted }}", "loose": True, "any_of": True}
    project.case("nq", "{{ question }}", [check], table="cases.jsonl")
    shutil.copy(reference_data / "nq301/cases.jsonl", project.folder / "cases/nq")
    project.configure(lanes={m: {"model": m, "harness": "recorded", "answers": str(answers)} for m in published})
    ours = {(row["case"], row["lane"]) for row in project.run() if row["status"] == "pass"}
    labels = {(f"nq/{a['id']}", a["model"]): a for a in map(json.loads, answers.read_bytes().splitlines())}
    theirs = {cell for cell, label in labels.items() if label["exact_match"]}
    assert len(theirs) == sum(published.values())
    assert len(ours & theirs) > 0.9 * len(theirs)
    assert all(labels[cell]["human"] for cell in ours - theirs)
