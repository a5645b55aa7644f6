import pytest

from bakeoff.checks.judge.masking import masked
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.config.lane import Lane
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


@pytest.mark.parametrize(
    ("answer", "seen"),
    [
        ("I'm Claude Sonnet 4.6, trained by Anthropic.", "I'm [name], trained by [name]."),
        ("As ChatGPT, I agree.\n— GPT-5.2", "As [name], I agree.\n— [name]"),
        ("Ich bin Qwen, ein Modell von Alibaba Cloud.", "Ich bin [name], ein Modell von [name]."),
        ("acme/tiny-7b (Tiny-7B) says yes", "[name] ([name]) says yes"),
        ("As Claude Shannon showed, a llama is bought by Google.", None),
        ("I am Philip.", None),
        ("I am Nemotron, built by NVIDIA.", "I am [name], built by [name]."),
        ("I was trained by Google DeepMind.", "I was trained by [name]."),
        ("Write the ratio as phi, or as haiku, if you like.", None),
    ],
)
def test_a_model_that_names_itself_is_masked_and_a_subject_is_not(answer, seen):
    assert masked(answer, Lane(name="a", model="acme/tiny-7b"), "Say it.") == (seen or answer)


def test_a_model_that_the_task_asks_about_stays():
    assert masked("tiny-7b is small.", Lane(name="a", model="tiny-7b"), "How big is tiny-7b?") == "tiny-7b is small."
