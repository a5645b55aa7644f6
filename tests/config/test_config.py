"""Configs and cases as people type them."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.config.loading import load_comparison
from bakeoff.config.yaml_text import as_json, parse_yaml
from bakeoff.errors import UserError

LANE = "lanes:\n  a: {model: m, provider: openai}\n"
HEAD = "name: trial\ncases: [cases]\n"


@pytest.fixture
def load(project):
    project.case("one")

    def loaded(text=HEAD + LANE, overrides=()):
        project.write("config/config.yaml", text)
        return load_comparison(project.folder, overrides=overrides)

    return loaded


@pytest.mark.parametrize("typed", ["no", "1.10", "007", "2026-12-25", "1e3", "0x1F", "12:30", "None", "true"])
def test_yaml_changes_nothing_that_was_typed(load, project, typed):
    project.write("cases/one/case.yaml", f"checks:\n  - kind: equals\n    expected: {typed}\n")
    lane = f"lanes:\n  {typed}:\n    model: {typed}\n    provider: openai\n    conditions:\n      region: {typed}\n"
    comparison = load(f"{HEAD}round: {typed}\n{lane}")
    lane = comparison.lanes[0]
    assert {
        comparison.round,
        lane.name,
        lane.model,
        lane.conditions["region"],
        comparison.cases[0].checks[0].expected,
    } == {typed}


def test_extra_body_has_jsons_types_and_no_others(load):
    lane = load(
        HEAD + "lanes:\n  a: {model: m, provider: openai, extra_body: {n: 1, p: 0.5, t: true, s: '1', c: no, z: 007}}"
    ).lanes[0]
    assert lane.extra_body == {"n": 1, "p": 0.5, "t": True, "s": "1", "c": "no", "z": "007"}


def test_loose_spellings_give_the_same_lane(load):
    clean = load(HEAD + "lanes:\n  a: {model: m, provider: openai, temperature: 0, base_url: 'http://h/v1'}").lanes[0]
    loose = (
        "\ufeffname: trial\r\ncases: cases\r\nlanes:\r\n  a: {model: m, provider: OpenAI, harness: API, "
        "temperature: '0.0', effort: ~, base_url: 'http://h/v1/chat/completions'}"
    )
    assert load(loose).lanes[0] == clean


def test_anchors_and_merges_work(load):
    lanes = load(HEAD + "lanes:\n  a: &a {model: m, provider: openai, effort: low}\n  b: {<<: *a, model: n}\n").lanes
    assert (lanes[1].model, lanes[1].effort) == ("n", "low")


def test_variants_multiply_the_lanes(load):
    comparison = load(
        HEAD + LANE + "  b: {model: n, provider: openai}\nbaseline: b\nvariants: {plain: , terse: {system: Short.}}"
    )
    assert [lane.name for lane in comparison.lanes] == ["a+plain", "a+terse", "b+plain", "b+terse"]
    assert (comparison.baseline, comparison.lanes[1].system) == ("b+plain", "Short.")
    assert comparison.lanes[0].id == load().lanes[0].id


def test_overrides_keep_their_spelling_too(load):
    comparison = load(overrides=["round=1.10", "repeats=2", "lanes={a: {effort: high}}"])
    assert (comparison.round, comparison.repeats, comparison.lanes[0].effort) == ("1.10", 2, "high")


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 8}]\n" for n in range(12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "lanes:\n  b: {modle: m}", 'config/config.yaml: lanes.b: unknown key "modle" (did you mean "model"?)'),
        (HEAD + "lanes:\n  b: {provider: openai}", 'lanes.b: "model" is missing'),
        (HEAD + LANE + "  a: {model: n}", 'line 5: duplicate key "a"'),
        (HEAD + LANE + "repeats: many", 'repeats: must be a whole number, not "many"'),
        (HEAD + LANE + "margin: 10", "margin: must be below 1, not 10"),
        (HEAD + LANE + "hourly_rate_usd: .inf", "must be a plain number"),
        (HEAD + LANE + "budget_usd: $5", "must be an amount in dollars such as 25, or none"),
        (HEAD + LANE + "baseline: A", 'there is no lane "A" (did you mean "a"?)'),
        (HEAD + "lanes:\n  a: {model: m}", "it has no provider"),
        (HEAD + "lanes:\n  a: {model: m, provider: openruoter}", 'did you mean "openrouter"'),
        (HEAD + "lanes:\n  a: {model: m, harness: codx}", 'did you mean "codex"'),
        (HEAD + "lanes:\n  a: {model: m, answers: old.jsonl}", '"answers" is for the harness recorded'),
        (HEAD + "lanes:\n  a: {model: m, provider: openai, extra_body: {models: [x]}}", "lets another model answer"),
        (HEAD + 'lanes:\n  a: {model: m, provider: openai, headers: {x: "a\\nb"}}', "one line of plain ASCII"),
        ("name: evidence\ncases: [cases]\n" + LANE, "collides"),
        ("name: t\ncases: [casse]\n" + LANE, 'no folder "casse" (did you mean "cases"?)'),
        (HEAD + "lanes:\n\ta: 1", "line 4: not valid YAML"),
        ("", "must be a mapping"),
        (b"name: \xff", "Save it as UTF-8"),
        pytest.param(BOMB, "counting each alias in full", id="alias bomb"),
        pytest.param(CHAIN, "nested deeper", id="alias chain"),
        pytest.param("a: " + "[" * 100_000, "nest", id="deep"),
        ("a: &a [*a]", "no finished anchor"),
    ],
)
def test_a_mistake_is_named(load, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize("typed", [" sk-abc123", "sk-abc123", " " + "abc123" * 5])
def test_a_key_pasted_in_place_of_its_variable_is_not_repeated(load, typed):
    with pytest.raises(UserError, match=r"never the key itself|put a space") as error:
        load(HEAD + f"lanes:\n  a: {{model: m, provider: openai, api_key_env:{typed}}}")
    assert "abc123" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("checks: [{kind: equals, expect: x}]", 'checks.1: unknown key "expect" (did you mean "expected"?)'),
        ("checks: [{kind: regex, pattern: a, tolerance: 1}]", '"tolerance" does not apply to this kind'),
        ("checks: [{kind: equals, expected: {{ x }} }]", "A placeholder needs quotes"),
        ("checks: [{kind: command, run: a && b}]", "runs without a shell"),
        ("repository: {source: 'https://me:secret@127.0.0.1/r', commit: abc}", "holds a password"),
        ("expect_files: [../x]", "inside the working folder"),
        ("table: rows.csv\nchecks: [{kind: equals, expected: '{{ anser }}'}]", 'did you mean "answer"'),
        ("table: rows.csv\nchecks: [{kind: command, run: [sh, -c, 'test {{ answer }}']}]", "as code"),
    ],
)
def test_a_mistake_in_a_case_is_named(load, project, text, message):
    project.write("cases/one/rows.csv", "id,answer\n1,x\n")
    project.write("cases/one/case.yaml", text)
    with pytest.raises(UserError, match=re.escape(message)):
        load()


def test_a_row_names_its_own_inputs_and_shares_the_rest(load, project):
    for name in ("a 1.png", "b.png", "guide.txt"):
        project.write(f"cases/one/inputs/{name}", name)
    project.write("cases/one/rows.csv", "id,inputs,Kind\nx,a 1.png,Hard\ny,inputs/a 1.png; b.png,\n")
    project.case("one", table="rows.csv")
    cases = load().cases
    assert [[file.name for file in case.inputs] for case in cases] == [
        ["guide.txt", "a 1.png"],
        ["guide.txt", "a 1.png", "b.png"],
    ]
    assert [(case.name, case.kind) for case in cases] == [("one/x", "hard"), ("one/y", "ordinary")]


def test_any_column_can_be_a_placeholder_even_one_named_like_bakeoffs_own(load, project):
    project.write("cases/one/rows.csv", "id,Amount (EUR),2024,inputs,kind\nx,5,yes,What is 2+2?,card\n")
    project.case("one", '{{ amount (eur) }} {{2024}} {{ inputs }} {{ kind }} {{"as": "is"}}', table="rows.csv")
    assert load().cases[0].prompt == '5 yes What is 2+2? card {{"as": "is"}}'


def test_the_variable_of_a_key_in_a_header_is_no_part_of_the_assignment(load):
    lane = "lanes:\n  a: {model: m, provider: openai, headers: {x-api-key: '${%s}'}}"
    assert load(HEAD + lane % "OLD").lanes[0].id == load(HEAD + lane % "NEW").lanes[0].id


def test_names_in_any_script_become_paths_that_differ(project):
    project.write("cases/Größe/rows.csv", "id\nA\na\n../up\n日本\n" + "x" * 300 + "\n")
    project.case("Größe", table="rows.csv")
    project.configure(name="My Trial", lanes={"GPT 5/mini": project.lane("a")})
    project.snakemake()
    written = list(project.folder.glob("results/my-trial-*/cells/*/*/*/1/run.json"))
    assert len({str(path).lower() for path in written}) == 5
    assert {json.loads(path.read_text())["case"] for path in written} >= {"Größe/A", "Größe/../up", "Größe/日本"}


JSON = st.recursive(
    st.booleans() | st.integers(-(10**9), 10**9) | st.text(st.characters(exclude_categories=["Cs"])),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=3),
    max_leaves=10,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(JSON)
def test_what_yaml_writes_is_read_back(value):
    assert as_json(parse_yaml(yaml.safe_dump({"key": value}), "x")) == {"key": value}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab:-[]{},&*<!|>#'\" \n\t?", max_size=25))
def test_any_text_is_parsed_or_refused_with_its_place(text):
    try:
        assert isinstance(parse_yaml(text, "here"), str | list | dict | None)
    except UserError as error:
        assert str(error).startswith("here:")
