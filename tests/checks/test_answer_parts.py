import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from bakeoff.checks.embedded_json import find_json, json_values
from bakeoff.checks.output import Output
from bakeoff.checks.thinking import without_thinking
from bakeoff.config.model import Case


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("<think>a</think>\n\nb", "b"),
        ("\n<THINKING>a\n</THINKING><think>c</think>b", "b"),
        ("the template opened it\n</think>\nb", "b"),
        ("Let me see.\n<think>a</think>b", "Let me see.\nb"),
        ("<think>cut off while thinking", ""),
        ('{"tag": "<think>a</think>"}', '{"tag": "<think>a</think>"}'),
        ('{"tag": "</think>"}', '{"tag": "</think>"}'),
        ("<reply>\n<reasoning>a</reasoning>\n</reply>", "<reply>\n<reasoning>a</reasoning>\n</reply>"),
        (" a < b ", " a < b "),
        ("[THINK]7?[/THINK]8", "8"),
        ("[THINK]7, or", ""),
        ("[Think] about it", "[Think] about it"),
        ("<|channel>thought\n7?<channel|>8", "8"),
        ("<mm:think>7?</mm:think>8", "8"),
        ("</mm:think>8", "8"),
        ("<seed:think>7?</seed:think>\n8", "8"),
        ("◁think▷7?◁/think▷8", "8"),
        ("<|START_THINKING|>7?<|END_THINKING|><|START_RESPONSE|>8<|END_RESPONSE|>", "8"),
        ("<|channel|>analysis<|message|>7?<|end|><|start|>assistant<|channel|>final<|message|>8<|return|>", "8"),
        ("<|start|>assistant<|channel|>final <|constrain|>json<|message|>[8]", "[8]"),
        ("<|channel|>analysis<|message|>7, or", ""),
        ("7?<|end|><|start|>assistant<|channel|>final<|message|>8", "8"),
        ("analysisPerhaps 7.assistantfinal8", "8"),
        ("analysis of 8", "analysis of 8"),
        ('{"tag": "[THINK]a[/THINK]"}', '{"tag": "[THINK]a[/THINK]"}'),
    ],
)
def test_thinking_is_removed_and_nothing_else(text, rest):
    assert without_thinking(text) == rest


@pytest.mark.parametrize(
    ("name", "answer", "content"),
    [
        ("a.json", "<think>x</think>```json\n{}\n```\n", "{}\n"),
        ("a.py", "Here you are:\n```python\nx = 1\n```\nEnjoy.", "x = 1\n"),
        ("a.py", "```python\r\nx = 1\r\n```\r\n", "x = 1\r\n"),
        ("a.md", "```markdown\n# T\n```sh\nls\n```\n```", "# T\n```sh\nls\n```\n"),
        ("a.md", "# T\n```sh\nls\n```\n", None),
        ("a.py", '"""Use:\n```\nf()\n```\n"""\n', None),
        ("a.py", "x = 1\n", None),
    ],
)
def test_an_answer_becomes_a_file_without_its_wrapping(name, answer, content):
    assert Output(answer, answer_file=name).answer_as_file() == (content or answer)


def test_a_fixture_with_only_an_answer_stands_for_the_expected_file(tmp_path):
    case = Case(name="c", folder=Path(), messages=(), expect_files=("out/a.json",))
    (tmp_path / "answer.txt").write_bytes(b"\xef\xbb\xbf{}\r\n")
    (tmp_path / ".DS_Store").write_text("x")
    assert Output.from_fixture(tmp_path, case) == Output("{}\n", answer_file="out/a.json")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.json").write_text("[]")
    work = Output.from_fixture(tmp_path, case)
    assert (list(work.files), work.answer_file) == (["out/a.json"], None)


def test_a_fence_wins_over_prose_and_the_last_over_the_first():
    text = 'Draft: {"n": 1}\n```json\n{"n": 2}\n```\n```\n{"n": 3}\n```\nEmpty would be {}.'
    assert find_json(text) == {"n": 3}
    assert json_values(text) == [{"n": 1}, {"n": 2}, {"n": 3}, {}]
    assert find_json('Use {name}. {"n": 1} then {"n": "}"}\n[A link](x)') == {"n": "}"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": 1}\n[1] The manual', {"a": 1}),
        ('{"a": 1}\n\n[1]: https://example.org\n[^2]: A note\n[2026-01-05 10:00] done', {"a": 1}),
        ('{"a": 1}\nWith no data I would give {}.', {"a": 1}),
        ('{"a": 1}\nI left out ["b"], and the pages are [3, 4].', {"a": 1}),
        ('{"a": 1}\nSources: [1, 2]', {"a": 1}),
        ('{"a": 1}\n[1]', {"a": 1}),
        ('{"a": 1}\nNo, rather {"a": 2}.', {"a": 2}),
        ('{"a": 1}\nOtherwise I would give {"a": 2}, e.g. {"a": 3}.', {"a": 1}),
        ('{"a": 1}\nCheck if so. No: {"a": 2}', {"a": 2}),
        ('The form is {"a": 0}. If so, it is {"a": 2}.', {"a": 2}),
        ('Draft: {"a": 1}\nFinal answer: {}', {}),
        ("I would give {}.", {}),
        ("The primes are [2, 3].", [2, 3]),
        ("The primes are [2].", [2]),
        ("The primes are [2, 3] [1], as x[0] shows. See [4, 5].", [2, 3]),
        ("Of [1, 2, 3, 4], the primes are **[2, 3]**, unlike [1, 4].", [2, 3]),
        ("[2, 3]\n[1] Euclid\nWith none I would give [].", [2, 3]),
        ("[1, 2]\nSorry, it is [2, 3].", [2, 3]),
        ('The pairs are [["a", 1], ["b", 2]].', [["a", 1], ["b", 2]]),
        ("In [0, 1) the flags are [true, false].", [True, False]),
        ('Between [0, 10[ I find {"a": 1}', {"a": 1}),
    ],
)
def test_the_json_that_the_prose_gives_is_the_answer(text, value):
    assert find_json(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "As [1] shows, no.",
        "[1] The manual",
        "- [ ] Do it",
        "The pairs are [[1, 2], [3,",
        '{"a": 1}\nBetter: {"a": 2,,}',
        "[1, 2]\n[1, 2,, 3]",
    ],
)
def test_neither_prose_nor_a_draft_stands_in_for_the_answer(text):
    with pytest.raises(ValueError):
        find_json(text)


def test_any_value_is_found_in_any_wrapping_and_no_text_causes_a_crash():
    rng = random.Random(3)
    pieces = ["{", "}", "[", "]", '"', "\\", "\n", "```", "<think>", "</think>", ":", ",", "1", " ", "é"]
    for _ in range(500):
        noise = "".join(rng.choices(pieces, k=rng.randint(0, 12)))
        value = {noise: [noise, {"n": rng.random()}]}
        wrapping = rng.choice(["%s", "```json\n%s\n```", "So:\n\n%s\nDone.", "<think>{</think>%s"])
        assert find_json(without_thinking(wrapping % json.dumps(value, indent=rng.choice([None, 2])))) == value
        with suppress(ValueError):
            find_json(without_thinking(noise))
