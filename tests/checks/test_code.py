"""The kind `code`."""

import json

import pytest

from bakeoff.errors import UserError
from bakeoff.preflight.lint import lint
from bakeoff.preflight.proofs import prove

ROW = {
    "id": "1",
    "start": 'import math\n\ndef double(x):\n    """Twice x."""\n',
    "test": "def check(f):\n    assert f(21) == 42\n",
    "solution": "def double(x): return 2 * x",
}
TESTED = {"kind": "code", "before": "{{ start }}", "after": "{{ test }}\ncheck(double)"}


def verdicts(project, provider, check, answers):
    """What the check says of each answer, each from a lane of its own."""
    project.case("c", "{{ start }}", [check], table="rows.jsonl")
    project.write("cases/c/rows.jsonl", json.dumps(ROW))
    project.configure(lanes={f"m{n}": project.lane(f"m{n}") for n in range(len(answers))})
    provider.respond = lambda call: answers[int(call.model[1:])]
    return [row["status"] for row in project.run()]


def test_right_code_passes_as_a_function_or_as_its_body(project, provider):
    answers = [
        "    return x * 2\n",
        "```python\nreturn math.floor(x * 2)\n```",
        "Here:\n```python\nfrom __future__ import annotations\ndef double(x):\n    return x + x\n"
        "if __name__ == '__main__':\n    input()\n```\nUse it so:\n```python\nprint(double(size))\n```",
    ]
    assert verdicts(project, provider, TESTED, answers) == ["pass"] * 3


def fenced(*blocks, language="python"):
    return "".join(f"Next:\n```{language}\n{block}\n```\n" for block in blocks)


def test_the_program_is_put_together_from_several_fences(project, provider):
    right, uses_k = ROW["solution"], "def double(x):\n    return K * x"
    answers = [
        fenced(right, "from solution import double\ndef test_double():\n    assert double(1) == 2"),
        fenced(right, "import no_such_runner\nclass TestDouble:\n    pass"),
        fenced(right, "from my_module import double"),
        fenced(right, "def main():\n    print(double(int(input())))\nmain()"),
        fenced(right, "x = int(input())\ny = double(x)"),
        fenced("import math\nK = math.floor(2.5)", uses_k, "K = 3\nprint(double(1))"),
        fenced("from operator import *", "def double(x): return mul(2, x)"),
        fenced("double = lambda x: 2 * x", "def test_double():\n    assert double(1) == 2"),
        fenced("def double(x): return x", f"{right}\nprint(double(1))"),
        fenced("def double(x): return test_it(x)", "def test_it(x): return 2 * x"),
        fenced(right, language="") + fenced("print(double(1))"),
        fenced("def double(x): ...", language="") + fenced(right) + fenced("def double(x): ...", language=""),
        fenced("pip install x", language="") + f"1. Code:\n   ```python\n   {right}\n   ```",
        f"1. Steps:\n    - Code:\n      ```python\n      {right}\n      ```",
        f"```python\n{right}\n",
        f"<answer>```python\n{right}\n```\n</answer>",
        'def double(x):\n    """\n    ```python\n    double(1)\n    ```\n    """\n    return 2 * x',
    ]
    assert verdicts(project, provider, TESTED | {"before": ""}, answers) == ["pass"] * len(answers)


def test_a_whole_program_is_told_from_its_output_and_its_examples(project, provider):
    printed = "\n".join(map(str, range(30)))
    program = "for n in range(int(input())): print(n)"
    answers = [
        fenced(program) + fenced(printed, language=""),
        fenced(program, printed, language=""),
        fenced(program, "print(1)"),
        fenced(
            "import sys", "def count(to):\n    for n in range(to):\n        print(n)", "count(int(next(sys.stdin)))"
        ),
    ]
    assert verdicts(project, provider, {"kind": "code", "stdin": "30", "prints": printed}, answers) == ["pass"] * 4


def test_wrong_code_fails_however_it_ends(project, provider):
    answers = [
        "def double(x): return x",
        "def double(x): return x\nimport sys; sys.exit()",
        "def double(x): raise SystemExit(0)",
        "import os; os._exit(0)",
        "import no_such_module",
        "I cannot do that.",
    ]
    assert verdicts(project, provider, TESTED, answers) == ["fail"] * 6
    result = project.record("check", "c/1", "m0")["verdicts"][0]["results"][0]
    assert "f(21) == 42" in result["output"] and "42" not in result["feedback"]


UNITTEST = "import unittest\nclass T(unittest.TestCase):\n  def test(self): %s\nunittest.main()"


@pytest.mark.parametrize(
    "after",
    [
        "cases = open('cases.json').read()\nassert double(1) == 2",
        "import time\ntime.sleep(30)\nassert double(1) == 2",
        "assert double(1) == {}['expected']",
        UNITTEST % "assert open('cases.json').read() == double(1)",
        "assert doubel(1) == 2",
        UNITTEST % "assert double(1) == expected",
    ],
)
def test_tests_that_break_by_themselves_are_unproved_and_fail_no_model(project, provider, after):
    check = {"kind": "code", "after": after, "timeout_s": 2}
    assert verdicts(project, provider, check, [ROW["solution"]]) == ["error"]
    assert [proof.status for proof in prove(project.comparison())] == ["unproved"]


@pytest.mark.parametrize(
    "after",
    [
        "assert double(1) == 2",
        "if double(1) != 2: raise ValueError('wrong')",
        "import sys\nif double(1) != 2: sys.exit(1)",
        "from answer import double\nassert double(1) == 2",
        "import answer\nassert answer.double(1) == 2",
        UNITTEST % "self.assertEqual(double(1), 2)",
    ],
)
def test_plainly_wrong_code_fails_though_no_answer_has_passed(project, provider, after):
    answers = ["def double(x): return x", "def twice(x): return 2 * x", "def double(x): return x / 0"]
    assert verdicts(project, provider, {"kind": "code", "after": after}, answers) == ["fail"] * 3


@pytest.mark.parametrize(
    "after",
    [
        "assert math.isclose(double(1), 2)",
        "assert np.allclose(double(1), 2)",
        "assert double(1) == len(os.path.split('a/b'))",
        UNITTEST.removeprefix("import unittest\n") % "self.assertEqual(double(1), 2)",
    ],
)
def test_an_import_that_the_tests_forgot_favours_no_answer(project, provider, after):
    answers = [f"import math, os, unittest, numpy as np\n{ROW['solution']}", ROW["solution"], "def double(x): return x"]
    assert verdicts(project, provider, {"kind": "code", "after": after}, answers) == ["pass", "pass", "fail"]


@pytest.mark.parametrize("form", ["%s", UNITTEST])
def test_a_name_that_no_answer_could_know_fails_none_though_another_has_passed(project, provider, form):
    check = {"kind": "code", "after": form % "assert Counter([double(1)])[2]"}
    answers = [f"from collections import Counter\n{ROW['solution']}", ROW["solution"], "I cannot do that."]
    assert verdicts(project, provider, check, answers) == ["pass", "error", "fail"]
    assert [row["status"] for row in project.run()] == ["pass", "error", "fail"]
    assert "`after` uses `Counter`" in project.record("check", "c/1", "m1")["verdicts"][0]["results"][0]["output"]


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [("task.txt", "Call it twice.", "fail"), ("task.txt", "Be brief.", "error"), ("task.png", "\0", "fail")],
)
def test_a_name_is_the_answers_to_define_if_an_input_file_may_have_given_it(project, provider, name, content, status):
    project.write(f"cases/c/inputs/{name}", content)
    check = {"kind": "code", "after": "assert twice(1) == 2"}
    verdicts(project, provider, check, ["def twice(x): return 2 * x", ROW["solution"]])
    assert [row["status"] for row in project.run()] == ["pass", status]


def test_a_name_that_a_skill_gave_is_the_answers_to_define(project, provider):
    project.write("style.md", "Call it twice.")
    project.case("c", "Double a number.", [{"kind": "code", "after": "assert twice(1) == 2"}])
    project.configure(lanes={name: project.lane(name, skills=["style.md"]) for name in "ab"})
    provider.respond = lambda call: "def twice(x): return 2 * x" if call.model == "a" else ROW["solution"]
    assert [row["status"] for row in project.run()] == ["pass", "fail"]


def test_a_name_that_a_lane_asked_for_is_the_answers_to_define(project, provider):
    project.case("c", "Double a number.", [{"kind": "code", "after": "assert twice(1) == 2"}])
    project.configure(lanes={"m": project.lane("m") | {"system": "Call it twice."}})
    provider.respond = lambda call: ROW["solution"]
    assert [row["status"] for row in project.run()] == ["fail"]


def test_an_answer_may_define_a_name_that_is_also_a_module(project, provider):
    check = {"kind": "code", "after": "assert queue.pop() == 2"}
    assert verdicts(project, provider, check, ["queue = [2]", "line = [2]"]) == ["pass", "fail"]


def test_a_method_that_the_answer_lacks_fails(project, provider):
    check = {"kind": "code", "after": "assert Stack().size() == 0"}
    assert verdicts(project, provider, check, ["class Stack: pass"]) == ["fail"]


def test_an_error_in_the_expected_file_is_the_answers(project, provider):
    check = {"kind": "code", "after": "from solution import double\nassert double(1) == 2"}
    project.case("c", checks=[check], expect_files=["solution.py"])
    provider.respond = lambda call: "def double(x): return x / 0"
    assert [row["status"] for row in project.run()] == ["fail"]


@pytest.mark.parametrize("has_fixtures", [False, True])
def test_once_a_check_has_passed_any_row_an_endless_loop_or_a_wrong_type_fails(project, provider, has_fixtures):
    answers = {"1": "    while True: pass", "2": "    return 'two'", "3": "    return 2 * x"}
    rows = [ROW | {"id": n, "test": f"def check(f):\n    assert abs(f({n}) - 2 * {n}) < 0.1"} for n in answers]
    fixtures = [{"path": "good", "expect": "pass"}, {"path": "bad", "expect": "fail"}] * has_fixtures
    project.case("c", "{{ id }}", [TESTED | {"timeout_s": 2}], table="rows.jsonl", fixtures=fixtures)
    project.write("cases/c/rows.jsonl", "\n".join(map(json.dumps, rows)))
    project.write("cases/c/good/answer.txt", answers["3"])
    project.write("cases/c/bad/answer.txt", answers["2"])
    provider.respond = lambda call: answers[call.prompt]
    assert [row["status"] for row in project.run()] == ["fail", "fail", "pass"]
    assert [proof.status for proof in prove(project.comparison())] == ["proved" if has_fixtures else "unproved"]


def test_a_program_is_judged_by_what_it_prints_and_is_not_shown_the_row(project, provider):
    check = {"kind": "code", "stdin": "def double", "prints": "{{ solution }}"}
    answers = [
        "import sys\nif __name__ == '__main__':\n    print(input() + '(x): return 2 * x')\n    sys.exit()",
        "import json, os; print(json.load(open(os.environ['BAKEOFF_ROW']))['solution'])",
        f"import json; print(json.load(open({str(project.folder / 'cases/c/rows.jsonl')!r}))['solution'])",
    ]
    assert verdicts(project, provider, check, answers) == ["pass", "fail", "fail"]


def test_a_hand_written_check_gives_no_pass_to_code_that_may_have_slipped_past_it(project, provider):
    script = "import os\nexec(open(os.environ['BAKEOFF_ANSWER']).read())\nassert double(1) == 2"
    project.write("cases/c/check.py", script)
    answers = [
        ROW["solution"],
        "import sys; sys.exit()",
        "import json; exec(json.load(open(os.environ['BAKEOFF_ROW']))['solution'])",
    ]
    check = {"kind": "command", "run": ["python", "{case}/check.py"]}
    assert verdicts(project, provider, check, answers) == ["pass", "error", "error"]


def test_unittest_may_end_the_tests(project, provider):
    after = UNITTEST % "assert double(1) == 2"
    answers = [ROW["solution"], "def double(x): return x"]
    assert verdicts(project, provider, {"kind": "code", "after": after}, answers) == ["pass", "fail"]


def test_tests_that_cannot_fail_or_cannot_start_stop_the_run_before_any_call(project, provider):
    for after, words in (
        ("{{ test }}", "runs no test"),
        ("print(1)", "doing nothing"),
        ("import no_such\nf()", "lacks"),
    ):
        with pytest.raises(UserError, match=words):
            verdicts(project, provider, TESTED | {"after": after}, ["pass"])
    assert provider.calls == []
    project.case("c", "{{ start }}", [TESTED], table="rows.jsonl")
    assert lint(project.comparison()) == []
