"""The kind `choice`, and the marks that some models put round their answer."""

import json

import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.preflight.lint import lint


def passing(project, check, answers, **row):
    project.case("c", "Question", [check], table="rows.jsonl")
    project.write("cases/c/rows.jsonl", json.dumps({"id": "1", **row}))
    comparison = project.comparison()
    results = [check_output(Output(answer), Context(comparison.cases[0], comparison))[0] for answer in answers]
    assert "error" not in [result.outcome for result in results]
    return [answer for answer, result in zip(answers, results, strict=True) if result.outcome == "pass"]


PICKS = [
    *(
        "%s",
        "%s.",
        "(%s)",
        "%s)",
        "**%s**",
        "%s. Oslo",
        "%s) Oslo, the capital",
        "%s: Oslo",
        "%s. pH",
        "%s. 错误",
        "%s - Oslo",
        "Option %s",
    ),
    *(
        "The answer is %s",
        "The answer is (%s).",
        "Answer: %s",
        "**Answer:** %s",
        "The correct answer is:\n\n**%s. Oslo**",
    ),
    *("The answer is %s because it is the capital.", "%s is correct.", "I would choose %s.", "I think it's %s"),
    *(r"So $\boxed{%s}$", r"\boxed{\text{(%s)}}", "<think>E? F?</think>%s", "<|begin_of_box|>%s<|end_of_box|>"),
    *(
        "答案是%s",
        "答案：%s。",
        "正确答案是 **%s**",
        "故选%s",
        "%s、卵巢",
        "%s选项正确",
        "正解は%sです",
        "Die Antwort ist %s.",
    ),
    *("Not (E) but (%s).", "E is wrong. F is wrong. The answer is %s.", "The answer is E. Wait, no: the answer is %s."),
    *("E. Bergen: no.\nF. Molde: no.\n\n%s", "%s\n\nE. is wrong, and\nF. is too", '{"answer": "%s"}'),
    *("%s\nA capital is where I would look.", "Answer: %s. Vitamin E is another matter.", "Answer: I think %s"),
]
NO_PICKS = [
    *(
        "%s or E",
        "E or %s",
        "%s/E",
        "The answer is %s or E.",
        "(%s) or (E)",
        "%s, E",
        "%s and E",
        "答案是%s或E",
        "%s、E",
    ),
    *("The answer is not %s.", "%s is wrong.", "Not (%s).", "%s. Oslo or E. Bergen", "%s\nE\nF", "%s. Oslo\nE. Bergen"),
    *(
        "The answer is %s. No: the answer is E.",
        "%s is correct. E is correct.",
        "Vitamin %s",
        "不选%s",
        "Either %s or E",
    ),
]


@pytest.mark.parametrize("letter", "ABI")
def test_a_letter_is_read_however_it_is_worded_and_a_hedge_fails(project, letter):
    right, wrong = ([form % letter for form in forms] for forms in (PICKS, NO_PICKS))
    others = [form % "C" for form in PICKS] + ["", "A city in Norway", "I do not know.", "The answer is a city."]
    found = passing(project, {"kind": "choice", "expected": letter}, [*right, letter.lower(), *wrong, *others])
    assert (set(right) - set(found), set(found) - {*right, letter.lower()}) == (set(), set())


EXPLAINED = [
    "The answer is B.\n\nIncorrect answers:\nA) Paris is in France.\nC) Rome is in Italy.",
    "The answer is B.\n\nWhy not the other answers:\nA. too small\nC. too large",
    "The answer is B.\n\nLooking at each answer:\nA) too small\nB) fits\nC) too large",
    "The correct answer is B. Answer C ignores friction.",
    "The answer is **B**.\n\nA common wrong answer is C.",
    "The answer is B, A is wrong.",
    "The answer is B, A and C are incorrect.",
    "**Answer: B**\n\nThe most tempting answer is C, but it ignores friction.",
    "**Answer: B**\n\n- Answer A: too small\n- Answer C: too large",
    "Answer: B\n\nIf there were no friction, the answer would be C.",
    "Answer: B\n\nThe answer would be C if the slope were smooth.",
    "Answer: B\n\nWithout friction, the answer would be C.",
    "The answer is B. Many students think the answer is C.",
    "The answer is B. You might assume that the correct answer is C, but it is too large.",
    "The answer is B. (An alternative answer would be C.)",
    "The answer is B. A frequent answer is C, which is wrong.",
    "The answer is B. The answer is C only when x is negative.",
    "Answer: B\n\nAnother possible answer is C, but it is weaker.",
    "B. Oslo\n\nIf the question had asked about Italy, the answer is C.",
    "B is the right one. C is right about the size alone.",
    "The best answer is B. The second best answer is C.",
    "The correct option is B. The next-best choice is C.",
    "B) Oslo\n\nPeople who choose C confuse the two.",
    "**B. Oslo**\n\nMany people think C because it is larger.",
    "B. Vitamin K. It is C that prevents scurvy.",
    "B. Oslo\n\nIf we choose C, we get a port and no capital.",
    "B. Oslo\n\nI would not pick C.",
    "B. Oslo\n\nI don't think C is correct.",
    "B. Oslo\n\nNeither A nor C is correct.",
    "B) 4 m/s\n\nOption C is correct only in a vacuum.",
    "B) Oslo\n\nAnswer C names the second city.",
    "**B) Oslo**\n\nWhy the others are wrong:\n- A) Paris is in France.\n- C) Rome is in Italy.",
    "B) Oslo\n\n### Explanation\nA) Paris is in France.\nB) Oslo is in Norway.\nC) Rome is in Italy.",
    "Option B is correct. Some would argue that C is correct, but it ignores friction.",
    "Answer B is correct. Answer C ignores friction.",
    "The capital is Oslo (B). Answer C names a port.",
    "I would go with B. It is tempting to pick C.",
    "I'd choose B, although some would say C.",
    "答案是B。常见的错误答案是C。",
    "故选B。很多同学误选C。",
    # Here it is the later words that count.
    "C) Rome\n\nWait, actually it's B.",
    "C) Rome\n\nOn reflection, I would choose B.",
    "A) Paris is in France.\nThat leaves Oslo, so choose B.",
    "A) Paris is in France.\nThat leaves Oslo. It's B.",
    "A) Paris is in France.\nThat leaves Oslo, so you should pick B.",
    "Paris (A) is in France. Answer B.",
    "At first I thought the answer is C. The other options are closer, so the answer is B.",
    "Some think the answer is C, but the answer is B.",
    "If we ignore friction, the answer would be B.",
    "A) too small\nB) fits\nC) too large\nIf we round up, the answer is B.",
    "Let's check the possible answers:\nA) too small\nB) fits\nC) too large\n\nB",
    "Most doctors would choose B.",
    "Antwort B",
]


@pytest.mark.parametrize("letter", "ABC")
def test_what_an_explanation_says_of_other_options_is_not_the_answer(project, letter):
    no_pick = ["A common wrong answer is B.", "I would not choose B.", "Neither A nor B is correct."]
    found = passing(project, {"kind": "choice", "expected": letter}, [*EXPLAINED, *no_pick])
    assert set(found) == set(EXPLAINED if letter == "B" else ())


def test_several_letters_must_all_be_picked(project):
    right = ["AC", "A, C", "The answers are C and A.", "答案：A、C"]
    assert passing(project, {"kind": "choice", "expected": "A,C"}, [*right, "A", "A or C", "ABC"]) == right


def test_a_choice_may_be_given_by_its_text(project):
    check = {"kind": "choice", "expected": "B", "choices": "{{ choices }}"}
    assert passing(project, check, ["oslo.", "Bergen", "B"], choices=["Bergen", "Oslo"]) == ["oslo.", "B"]


def test_an_expected_answer_that_is_no_letter_is_refused(project):
    project.case("c", checks=[{"kind": "choice", "expected": 1}])
    assert [(one.level, "no letter" in one.message) for one in lint(project.comparison())] == [("error", True)]


@pytest.mark.parametrize("marks", ["<|begin_of_box|>%s<|end_of_box|>", "<answer>\n%s\n</answer>"])
@pytest.mark.parametrize(
    ("check", "right", "wrong"),
    [
        ({"kind": "label", "expected": "spam"}, "spam", "ham"),
        ({"kind": "equals", "expected": "Oslo", "loose": True}, "Oslo", "Bergen"),
        ({"kind": "number", "expected": "42"}, "42", "7"),
        ({"kind": "json", "expected": [1]}, "[1]", "[2]"),
    ],
)
def test_a_models_own_marks_round_its_answer_are_read(project, marks, check, right, wrong):
    answers = [marks % right, f"It is {marks % right}, not {wrong}", f"It is {marks % wrong}, not {right}"]
    assert passing(project, check, answers) == answers[:2]


@pytest.mark.parametrize("kind", ["label", "equals"])
def test_those_marks_fail_where_formatting_counts(project, kind):
    check = {"kind": kind, "expected": "spam", "loose": False}
    assert passing(project, check, ["<|begin_of_box|>spam<|end_of_box|>", "spam"]) == ["spam"]
