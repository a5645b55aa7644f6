import pytest

from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.installation import BUNDLE


def criteria(text):
    return [(c.name, c.minimum, c.maximum) for c in parse_rubric(text).criteria]


@pytest.mark.parametrize(
    "text",
    [
        "# Title (1-12)\n\n## Tone (0-2)\nKind (1-3 sentences do).\n## Facts (1-10)",
        "### **Tone** (0 – 2)\r\n\r\n###Facts [1 to 10]:",
        "Score these:\n- **Tone** (0 bis 2): kind\n- Facts (1-10 points): on the war",
        "1. Tone (0..2)\n2. Facts (1—10)\nThe war (1914-1918) must be named.",
    ],
)
def test_criteria_are_found_as_people_write_them(text):
    assert criteria(text) == [("Tone", 0, 2), ("Facts", 1, 10)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Is it kind?\n1: rude\n2: neutral\n3: kind", [("overall", 1, 3)]),
        ("Score 0: wrong\nScore 1: partly right\nScore 2: right", [("overall", 0, 2)]),
        ("- **10 points** - perfect\n- **5 points** - half\n- **0 points** - nothing", [("overall", 0, 10)]),
        ("| Score | Meaning |\n|--|--|\n| 1 | poor |\n| 4 | good |", [("overall", 1, 4)]),
        ("3. Excellent\n2. Fair\n1. Poor", [("overall", 1, 3)]),
        ("Excellent (2 points): all.\nPoor (0 points): none.", [("overall", 0, 2)]),
        ("Score 1 if it names the cause, and score 0 otherwise.", [("overall", 0, 1)]),
        ("Rate the reply on a scale from 1 (poor) to 10 (best).", [("overall", 1, 10)]),
        ("Give a score out of 20.", [("overall", 0, 20)]),
        ("Use a 7-point scale.", [("overall", 1, 7)]),
        ("回答を0点から3点で評価してください。", [("overall", 0, 3)]),
        ("## 正確性（0〜2）\n## 流暢さ【１～３点】", [("正確性", 0, 2), ("流暢さ", 1, 3)]),
        ("## Facts (4 points)\n## Tone (0-2)", [("Facts", 0, 4), ("Tone", 0, 2)]),
        ("## Tone\n0: rude. 1: flat. 2: kind.\n## Facts\n1 = wrong\n4 = right", [("Tone", 0, 2), ("Facts", 1, 4)]),
    ],
)
def test_a_rubric_is_scored_on_its_own_scale_and_no_verdict_on_another_is_reused(text, wanted):
    assert criteria(text) == wanted
    assert parse_rubric(text).for_key


@pytest.mark.parametrize(
    "text",
    [
        "1. It is accurate.\n2. It is short.\n3. It is polite.",
        "It must make 3 points, in 1 to 2 paragraphs. The meeting is at 10:30, and the ratio is 1:3.",
        "Score 1: poor\nScore 3: fair\nScore 5: good",
    ],
)
def test_other_numbers_leave_the_usual_scale_and_its_stored_verdicts(text):
    assert criteria(text) == [("overall", 1, 5)] and not parse_rubric(text).for_key


def test_a_rubric_without_scales_is_scored_from_one_to_five():
    assert criteria("## Tone\nKind.\n## Facts") == [("Tone", 1, 5), ("Facts", 1, 5)]
    assert criteria("# Rubric\nIt should be kind.") == [("overall", 1, 5)]
    assert criteria("Keep it short (2-3 sentences).") == [("overall", 1, 5)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("Award 2 points for the cause. Deduct 1 point for blame.", "scale cannot be read"),
        ("## Tone (2-2)", "must rise"),
        ("## Tone (0-2)\n## tone (0-2)", "two criteria"),
        ("\n".join(f"## c{n} (0-1)" for n in range(51)), "limit of 50"),
    ],
)
def test_a_rubric_that_cannot_be_scored_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        parse_rubric(text)


def test_each_discipline_of_the_olympiad_has_two_criteria_from_zero_to_two():
    rubrics = list(BUNDLE.glob("cases/olympiad/*/*/rubric.md"))
    assert [[scale[1:] for scale in criteria(path.read_text())] for path in rubrics] == [[(0, 2)] * 2] * 16
