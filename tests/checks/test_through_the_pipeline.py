import json
import re
import shutil
from pathlib import Path

import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output

CHECKS_PAGE, TABLES_PAGE = (
    (Path(__file__).parents[2] / f"docs/{page}.md").read_text() for page in ("checks", "tables")
)
EQUALS = [{"kind": "equals", "expected": "{{ expected }}"}]


def statuses(project):
    return [row["status"] for row in project.run()]


def test_numbers_are_compared_by_value(project, provider):
    project.case("t", "{{ say }}", [{"kind": "number", "expected": "{{ expected }}"}], table="rows.csv")
    project.write("cases/t/rows.csv", 'id,expected,say\na,5,25\nb,−5,5\nc,"5,600",5600\n')
    provider.respond = lambda call: call.prompt
    assert statuses(project) == ["fail", "fail", "pass"]


@pytest.mark.parametrize("answer", ['```json\n{"a": 1}\n```', '<think>{"a": 2}</think>\n{"a": 1}'])
def test_wrapped_json_passes_unless_bare_and_is_stored_whole(project, provider, answer):
    project.case("any", checks=[{"kind": "json", "expected": {"a": 1}}])
    project.case("bare", checks=[{"kind": "json", "expected": {"a": 1}, "bare": True}])
    provider.respond = lambda call: answer
    assert [(row["status"], row["answer"]) for row in project.run()] == [("pass", answer), ("fail", answer)]


def test_wrong_work_that_prints_passed_fails(project, provider):
    project.case("c", checks=[{"kind": "command", "run": ["python", "{case}/check.py"]}], expect_files=["work.py"])
    project.write("cases/c/check.py", "exec(open('work.py').read())\nassert total == 5")
    provider.respond = lambda call: "```python\nprint('PASSED')\ntotal = 4\n```"
    assert statuses(project) == ["fail"]
    assert "PASSED" in project.record("check", "c")["verdicts"][0]["results"][1]["output"]


def test_the_retry_is_not_told_the_answer(project, provider):
    project.case("c", checks=[{"kind": "number", "expected": "4711"}])
    project.configure(attempts=2)
    provider.respond = lambda call: "4711" if call.is_retry else "12"
    (row,) = project.run()
    told = json.dumps(provider.calls[1].body["messages"])
    assert (row["retry_passed"], row["first_try"]) == (True, False)
    assert "12, which is not correct" in told and "4711" not in told


def test_cells_reach_prompt_check_and_results_as_typed(project, provider):
    cells = ["None", "NA", "007", "1.10", "{# x {{y}} {% z", "{{ id }}"]
    project.case("t", "{{ Expected }}", EQUALS, table="rows.csv")
    project.write("cases/t/rows.csv", "id,expected\n" + "".join(f"r{n},{cell}\n" for n, cell in enumerate(cells)))
    project.case("u", cells[4], [{"kind": "equals", "expected": cells[4]}], verbatim=["{{ y }}"])
    provider.respond = lambda call: call.prompt
    assert [(row["status"], row["answer"]) for row in project.run()] == [("pass", c) for c in [*cells, cells[4]]]


def test_saving_a_table_another_way_buys_nothing(project, provider):
    project.case("t", "{{ question }}", EQUALS, table="rows.csv")
    project.write("cases/t/rows.csv", 'id,question,expected\na,"x\ny",ok\nb,z,no\n')
    clean = project.run()
    assert provider.new_calls() == 2
    saved = '\ufeffMy cases;;\n;;\nID;Question;Expected\na;"x\ny";ok\n;;\nb;z;no\n\n'
    project.write("cases/t/rows.csv", saved.replace("\n", "\r\n"))
    assert project.run() == clean and provider.new_calls() == 0


def test_optional_columns_may_be_written_as_words(project):
    project.case("t", "{{ id }}", table="rows.csv")
    project.write("cases/t/rows.csv", "ID,Task Type\na,sums\n")
    project.write("old.csv", "ID,Model,Answer,Cost USD\na,m,ok,0.5\n")
    project.configure(lanes={"a": {"model": "m", "harness": "recorded", "answers": "old.csv"}})
    (cell,) = project.comparison().cells
    assert (cell.case.task_type, cell.recorded.cost_usd) == ("sums", 0.5)


def test_half_a_surrogate_pair_is_saved_and_checked(project, provider):
    project.case("c", checks=[{"kind": "regex", "pattern": "^a.b$"}])
    project.write("old.jsonl", r'{"id": "c", "model": "m", "answer": "a\udc00b"}')
    project.configure(
        lanes={"a": project.lane("a"), "b": {"model": "m", "harness": "recorded", "answers": "old.jsonl"}}
    )
    provider.respond = lambda call: "a\udc00b"
    assert statuses(project) == ["pass", "pass"]


def test_gsm8k_agrees_with_every_published_label(project, reference_data):
    answers = reference_data / "gsm8k/answers.jsonl"
    published = {"6b_finetuning": 286, "6b_verification": 515, "175b_finetuning": 458, "175b_verification": 742}
    check = {"kind": "number", "expected": "{{ expected }}", "extract": "A:(.*)"}
    project.case("gsm8k", "{{ question }}", [check], table="cases.jsonl")
    shutil.copy(reference_data / "gsm8k/cases.jsonl", project.folder / "cases/gsm8k")
    project.configure(lanes={m: {"model": m, "harness": "recorded", "answers": str(answers)} for m in published})
    verdicts = {(row["case"], row["lane"]): row["status"] for row in project.run()}
    labels = map(json.loads, answers.read_bytes().splitlines())
    assert verdicts == {(f"gsm8k/{a['id']}", a["model"]): "pass" if a["is_correct"] else "fail" for a in labels}
    assert len(verdicts) == 5276
    lanes = project.summary()["lanes"]
    assert {name: (lane["accepted"], lane["scored"]) for name, lane in lanes.items()} == {
        name: (passes, 1319) for name, passes in published.items()
    }


def verdicts_on(project, check, *answers):
    project.write("cases/c/prompt.md", "Question")
    project.write("cases/c/case.yaml", f"checks:\n  - {check}")
    comparison = project.comparison()
    return [check_output(Output(answer), Context(comparison.cases[0], comparison))[0].outcome for answer in answers]


def test_a_command_sees_no_thinking_but_the_tags_that_a_prompt_may_ask_for(project):
    check = """{kind: command, run: [sh, -c, 'grep -q 7 "$BAKEOFF_ANSWER"']}"""
    answers = ("[THINK]7[/THINK]8", "analysis7assistantfinal8", "[THINK]8[/THINK]7", "<reasoning>7</reasoning>8")
    assert verdicts_on(project, check, *answers) == ["fail", "fail", "pass", "pass"]


def test_the_manuals_checks_do_what_it_says(project):
    examples = re.findall(r"^\| `(\{kind: .*)` \| `(.*)` \| `(.*)` \|$", CHECKS_PAGE, re.MULTILINE)
    numbers = re.findall(r"^\| `([^`]+)` \| (-?[\d.]+) \|", CHECKS_PAGE, re.MULTILINE)
    assert len(examples) > 5 and len(numbers) > 5
    for check, right, wrong in examples:
        assert verdicts_on(project, check, right, wrong) == ["pass", "fail"], check
    for written, value in numbers:
        assert verdicts_on(project, f"{{kind: number, expected: {value}}}", written) == ["pass"], written


def test_the_manuals_table_and_template_run(project, provider):
    spec, prompt = re.findall(r"^```(?:yaml|jinja)\n(.*?)^```", TABLES_PAGE, re.MULTILINE | re.DOTALL)
    project.write("cases/t/case.yaml", f"{spec}template: jinja")
    project.write("cases/t/prompt.md", prompt)
    project.write("cases/t/rows.csv", 'question,choices,answer\n Which is prime? ,"[4, 7]",7\n')
    provider.respond = lambda call: "7" if call.prompt.startswith("Which is prime?\nA. 4\nB. 7\n") else "4"
    assert statuses(project) == ["pass"]
