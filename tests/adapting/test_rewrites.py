"""The parts of `adapt` that read and write text."""

from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from bakeoff.adapting.prompts import prompts_of
from bakeoff.adapting.quoting import OwnTexts
from bakeoff.config.conversation import Message
from bakeoff.config.lane import Lane
from bakeoff.config.model import Case
from bakeoff.config.rewrites import fitting, rewritten
from bakeoff.store.config_edits import add_key

LANE = Lane(name="a", model="a")


def traffic(requests):
    return [
        Case(name=str(n), folder=Path(), from_traffic=True, messages=[Message("system", told), Message("user", asked)])
        for n, (told, asked) in enumerate(requests)
    ]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a", "b. ", "\n", " ", "{{ x }}", "{", "2026-01-02"])), min_size=1))
def test_every_request_fits_a_prompt_and_loses_nothing(texts):
    cases = traffic(("".join(text), "?") for text in texts)
    longer = [replace(one, after=f"New.\n{one.before}") for one in prompts_of(cases, LANE)]
    for case in cases:
        assert rewritten(case.messages, longer)[0].content == f"New.\n{case.messages[0].content}"


def test_two_jobs_of_one_log_have_a_prompt_each():
    jobs = ["You sort the tickets of our shop into queues. Shop: s{}", "Translate what follows into French for u{}."]
    cases = traffic((jobs[n % 2].format(n), "?") for n in range(12))
    prompts = prompts_of(cases, LANE)
    assert [fitting(prompts, case.messages).before for case in cases[:2]] == [
        "You sort the tickets of our shop into queues. Shop: {{ part 1 }}",
        "Translate what follows into French for {{ part 1 }}.",
    ]


@pytest.mark.parametrize(
    ("text", "quoted"),
    [
        ("If they say THE KETTLE that I bought last week, refund it.", "the kettle that i bought last"),
        ("Write to ann@example.com.", "ann@example.com"),
        ("Zanzibar is a place.", "zanzibar"),
        ("Think of the kettle. Say refund, in at most 100 words.", None),
    ],
)
def test_a_cases_own_words_are_a_quotation_and_shared_ones_are_not(text, quoted):
    asked = ["The kettle that I bought last week leaks. Mail ann@example.com", "Zanzibar", *["refund"] * 3]
    cases = traffic(("Help.", one) for one in asked)
    assert OwnTexts(cases, LANE, prompts_of(cases, LANE)).quoted_in(text) == quoted


@pytest.mark.parametrize(
    "text",
    [
        "lanes:\n  a: {model: m}  # one\n# two\nname: x\n",
        "\ufefflanes:\r\n    a:\r\n        system: |\r\n            # one\r\n\r\nname: x\r\n",
        "lanes:\n  a:\n    model: m  # one",
        "x: &m {model: m}\nlanes:\n  a: *m\n  # one\n",
        "lanes: {a: {model: m},  # one\n}\n",
        '{"lanes": {"a": {"model": "m"}}}',
    ],
)
def test_a_lane_is_added_last_and_the_comments_stay(tmp_path, text):
    path, spec = tmp_path / "config.yaml", {"model": "m", "temperature": 0.5, "system": "no"}
    path.write_bytes(text.encode())
    assert add_key(path, ["lanes"], "b", spec)
    assert list(yaml.safe_load(path.read_bytes())["lanes"].items())[1:] == [("b", spec)]
    assert path.read_text().count("#") == text.count("#")
