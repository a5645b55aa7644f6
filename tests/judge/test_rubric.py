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


def test_a_rubric_without_scales_is_scored_from_one_to_five():
    assert criteria("## Tone\nKind.\n## Facts") == [("Tone", 1, 5), ("Facts", 1, 5)]
    assert criteria("# Rubric\nIt should be kind.") == [("overall", 1, 5)]
    assert criteria("Keep it short (2-3 sentences).") == [("overall", 1, 5)]


@pytest.mark.parametrize(
    ("text", "why"),
    [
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
