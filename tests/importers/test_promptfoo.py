"""The import of a promptfoo config. support/promptfoo.py recorded what promptfoo itself made of the shared ones."""

import json

import pytest
import yaml

import bakeoff
from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.formats import run_import
from bakeoff.pipeline.build import open_comparison
from bakeoff.preflight.lint import lint
from support import promptfoo
from support.judging import fair, respond_with
from support.provider import Answer


@pytest.fixture(autouse=True)
def mock(provider, monkeypatch):
    provider.respond = promptfoo.respond
    for name, value in promptfoo.environment(provider).items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("config", sorted(promptfoo.CONFIGS.iterdir()), ids=lambda path: path.name)
def test_requests_and_verdicts_are_promptfoos_own(config, provider, tmp_path):
    run_import(ImportOptions(sources=(config / "promptfooconfig.yaml",), into=tmp_path))
    comparison = open_comparison(tmp_path)
    assert [one for one in lint(comparison) if "the same prompt" not in one.message] == []
    statuses = {(row["case"], row["lane"], row["repeat"]): row["status"] for row in bakeoff.run(tmp_path).cells}
    verdicts = [
        {
            "model": cell.lane.model,
            "messages": [message.content for message in cell.case.messages_for(cell.lane)],
            "pass": {"pass": True, "fail": False}[statuses[cell.case.name, cell.lane.name, cell.repeat]],
        }
        for cell in comparison.cells
    ]
    theirs = json.loads((config / promptfoo.RECORD).read_text())
    assert promptfoo.requests_to(provider) == theirs["requests"]
    assert promptfoo.in_order(verdicts) == theirs["verdicts"]
    assert {verdict["pass"] for verdict in verdicts} == {True, False}


SAYS_OK = {"vars": {"say": "ok"}, "assert": [{"type": "equals", "value": "ok"}]}


@pytest.fixture
def imported(tmp_path):
    """Imports a small config with these keys into tmp_path, and returns the notes as one text."""

    def of(**keys):
        config = {"prompts": ["«{{ say }}»"], "providers": ["openai:chat:echo"], "tests": [SAYS_OK]} | keys
        (tmp_path / "eval.yaml").write_text(yaml.safe_dump(config))
        return "\n".join(run_import(ImportOptions(sources=(tmp_path / "eval.yaml",), into=tmp_path, name="n")).notes)

    return of


def written(folder):
    return "".join(path.read_text() for path in folder.glob("c*/**/*.*"))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"assert": [{"type": "is-sql"}, *SAYS_OK["assert"]]}, "`is-sql` is lost"),
        ({"assert": [{"type": "regex", "value": "(ok"}]}, "not a valid pattern"),
        ({"assert": [{"type": "contains", "value": "{{ nothing }}"}]}, "value is empty"),
        ({"assert": [{"type": "python", "value": "context['providerResponse']"}]}, "reads providerResponse"),
        ({"assert": [{"type": "python", "value": "True", "transform": "output.trim()"}]}, "after a transform"),
        ({"assert": [{"type": "llm-rubric", "value": "Good", "rubricPrompt": "Mine"}]}, "`rubricPrompt`"),
        ({"assert": [{"type": "llm-rubric", "value": "Good"}], "threshold": 0.5}, "`threshold` is lost"),
        ({"assert": [{"type": "is-json", "value": {"items": {"format": "hostname"}}}]}, "`hostname` is not checked"),
        ({"providerOutput": "ok"}, "`providerOutput`"),
        ({"options": {"transformVars": "vars"}}, "`transformVars`"),
        ({"options": {"temperature": 1}}, "`temperature`"),
        ({"vars": {"say": "file://make.py"}}, "make.py"),
        ({"vars": {"say": "{{ env.OPENAI_API_KEY }}"}}, "may be a secret"),
        ({"vars": {"say": "sk-" + "a1B2" * 8}}, "looks like a key"),
        ({"vars": {"say": "Mine is\nsk-" + "a1B2" * 8}}, "looks like a key"),
    ],
)
def test_a_test_that_lost_anything_is_listed_and_does_not_run(imported, tmp_path, changes, named):
    notes = imported(tests=[SAYS_OK, SAYS_OK | changes])
    assert notes.splitlines()[1].startswith("test 2: ") and named in notes.splitlines()[1]
    comparison = open_comparison(tmp_path)
    assert [case.row_id for case in comparison.cases] == ["1"]
    assert "left out 1 of promptfoo's 2 tests" in comparison.note
    assert named in written(tmp_path) and "a-test-key" not in written(tmp_path) and "a1B2" not in written(tmp_path)


def test_javascript_is_lost_where_there_is_no_node(imported, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(UserError, match="needs Node"):
        imported(defaultTest={"assert": [{"type": "javascript", "value": "true"}]})


def test_a_test_that_needs_another_ones_answer_is_left_out(imported, tmp_path):
    stores = SAYS_OK | {"name": "stores", "options": {"storeOutputAs": "fruit"}, "owner": "sales"}
    reads = SAYS_OK | {"assert": [{"type": "python", "value": "output in context['vars']['fruit']"}]}
    notes = imported(tests=[stores, SAYS_OK | {"vars": {"say": "Why {{ fruit }}?"}}, reads, SAYS_OK])
    assert "test 2 and test 3: left out, since it needs `fruit`" in notes and "`owner` is no key" in notes
    assert [case.row_id for case in open_comparison(tmp_path).cases] == ["stores", "4"]


def test_named_models_join_the_providers_and_get_their_tools(tmp_path, provider):
    sources = (promptfoo.CONFIGS / "calls/promptfooconfig.yaml",)
    run_import(ImportOptions(sources=sources, into=tmp_path, models=("other",), base_url=provider.url))
    comparison = open_comparison(tmp_path)
    assert [lane.name for lane in comparison.lanes] == ["echo", "other"]
    assert {tool.name for case in comparison.cases for tool in case.request.tools} == {"refund"}


def test_tests_that_share_a_prompt_with_no_variable_run(imported, tmp_path):
    imported(prompts=["«ok»"], tests=[{"assert": [{"type": "equals", "value": word}]} for word in ("ok", "no")])
    assert [row["status"] for row in by_test(tmp_path)] == ["pass", "fail"]


def test_latency_and_cost_decide_each_answer_and_follow_the_price(imported, tmp_path, provider):
    allowed = [("latency", 600_000), ("latency", 0), ("cost", 1), ("cost", 0.5)]
    tests = [SAYS_OK | {"assert": [{"type": kind, "threshold": most}]} for kind, most in allowed]
    imported(tests=tests, providers=[{"id": "openai:echo", "config": {"cost": 0.05}}])
    provider.respond = lambda call: Answer("ok", usage={"prompt_tokens": 9, "completion_tokens": 3})
    assert [row["status"] for row in by_test(tmp_path)] == ["pass", "fail", "pass", "fail"]
    config, bought = tmp_path / "config/config.yaml", len(provider.calls)
    config.write_text(config.read_text().replace("50000", "500"))
    assert [row["status"] for row in by_test(tmp_path)] == ["pass", "fail", "pass", "pass"]
    assert len(provider.calls) == bought


def by_test(folder):
    return sorted(bakeoff.run(folder).cells, key=lambda row: row["case"].rpartition("/")[2])


def test_similar_and_g_eval_go_to_the_judge_and_are_listed(imported, tmp_path):
    asserts = [
        {"type": "similar", "value": "⟨ok⟩", "provider": "huggingface:feature-extraction:x"},
        {"type": "similar", "value": ["other", "⟨no⟩"], "threshold": 0.9},
        {"type": "g-eval", "value": ["Is short", "Says ⟨ok⟩"]},
        {"type": "g-eval", "value": "Says ⟨no⟩"},
    ]
    grader = {"options": {"provider": {"text": "openai:umpire", "embedding": "openai:embedding:x"}}}
    notes = imported(tests=[SAYS_OK | {"assert": [one]} for one in asserts], defaultTest=grader)
    assert "`similar` is changed" in notes and "`g-eval` is changed" in notes
    assert [row["status"] for row in by_test(tmp_path)] == ["pass", "fail", "pass", "fail"]


def test_select_best_has_the_judge_compare_the_lanes(imported, tmp_path, provider):
    best = {"type": "select-best", "value": "The louder {{ say }}", "provider": "openai:umpire"}
    notes = imported(tests=[{"vars": {"say": "ok"}, "assert": [best]}], providers=["openai:echo", "openai:shout"])
    duel = json.dumps({"reason": "Louder.", "winner": "A"})
    respond_with(
        provider, {"echo": "ok", "shout": "OK"}, lambda call: duel if "Answer A:" in call.prompt else fair(call)
    )
    assert "`select-best` is changed" in notes and [row["status"] for row in by_test(tmp_path)] == ["pass", "pass"]
    asked = ["".join(one["content"] for one in call.messages) for call in provider.calls if call.model == "umpire"]
    assert all("The louder ok" in text for text in asked) and sum("Answer A:" in t for t in asked) == 2


@pytest.mark.parametrize(("kind", "code"), [("python", "import not_here\nreturn True"), ("javascript", "notHere()")])
def test_a_script_that_cannot_run_stops_the_run_before_any_call(imported, tmp_path, provider, kind, code):
    imported(defaultTest={"assert": [{"type": kind, "value": code}]})
    with pytest.raises(UserError, match=r"not_here|notHere"):
        bakeoff.run(tmp_path)
    assert provider.calls == []


def test_what_is_left_out_of_the_config_is_listed(imported, tmp_path):
    notes = imported(
        prompts=["«{{ say }}»", "file://make.js", "{{ say.toUpperCase() }}", "{{ _conversation }}"],
        providers=[
            {"id": "openai:echo", "config": {"maxRetries": 2}, "delay": 5},
            {"id": "openai:shout", "transform": "output"},
            "openai:embedding:small",
            "python:mine.py",
        ],
        tests=[SAYS_OK, "file://make.py:tests", "huggingface://datasets/x"],
        extensions=["file://hooks.js"],
        evaluateOptions={"delay": 1, "repeat": 3},
    )
    words = "make.js prompt-2 _conversation maxRetries `delay` transform embedding mine.py make.py datasets extensions"
    assert [word for word in [*words.split(), "evaluateOptions.delay"] if word not in notes] == []
    comparison = open_comparison(tmp_path)
    assert ([lane.name for lane in comparison.lanes], len(comparison.cells)) == (["echo"], 3)


def test_a_table_with_a_misspelt_expected_column_is_said_to_be_unchecked(imported, tmp_path):
    (tmp_path / "a.CSV").write_text("say,_expected\nok,ok\n")
    (tmp_path / "b.YAML").write_text("")
    notes = imported(tests=["file://a.CSV", "file://b.YAML"])
    assert "test 1: there is no assertion" in notes and "b.YAML: it holds no test" in notes


def test_no_key_is_written_and_none_is_sent_to_another_server(imported, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    elsewhere = {"apiBaseUrl": "https://llm.example/v1", "apiKey": "hunter2", "headers": {"X-Token": "hunter3"}}
    imported(
        env={"OPENAI_API_KEY": "hunter4"},
        providers=[
            {"id": "openai:a", "config": {"apiKey": "hunter1"}},
            {"id": "openai:b", "label": "own", "config": elsewhere},
            {"id": "togetherai:c", "config": {"apiKey": "{{ env.MINE }}", "headers": {"X-Team": "{{ env.TEAM }}"}}},
        ],
    )
    assert "hunter" not in written(tmp_path)
    assert [(lane.provider, lane.api_key_env, lane.headers) for lane in open_comparison(tmp_path).lanes] == [
        ("openai", "OPENAI_API_KEY", {}),
        (None, "OWN_API_KEY", {"X-Token": "${OWN_X_TOKEN}"}),
        ("together", "MINE", {"X-Team": "${TEAM}"}),
    ]


def test_templates_stay_templates_and_metadata_can_be_sliced_by(imported, tmp_path):
    tests = [{"vars": {"say": word, "Right": "ok"}, "metadata": {"tier": word}} for word in ("ok", "no")]
    imported(tests=tests, defaultTest={"assert": [{"type": "equals", "value": "{{ Right }}"}]})
    with (tmp_path / "cases/n/n/tests.jsonl").open("a") as table:
        table.write('{"id": "new", "say": "yes", "right": "yes", "tier": "ok"}\n')
    results = bakeoff.run(tmp_path, config={"slices": ["tier"]})
    assert [row["status"] for row in results.cells] == ["pass", "fail", "pass"]
    assert [row["row"]["tier"] for row in results.cells] == ["ok", "no", "ok"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tests": "file://none.csv"}, "there is no file .*none.csv"),
        ({"tests": [["say"]]}, "a test must be a mapping"),
        ({"tests": [{"assert": [{"value": "x"}]}]}, "test 1: an assertion needs a type"),
        ({"tests": [{"assert": [{"$ref": "#/nowhere"}]}]}, "leads nowhere"),
        ({"tests": [{"assert": [{"$ref": "#/tests"}]}]}, "leads back to itself"),
        ({"tests": [{"vars": {name: list("abcdefghij") for name in "abcdefghi"}}]}, "more than the limit"),
        ({"prompts": ["file://make.py"]}, "no prompt can be carried over.\n- prompt 1: left out"),
        ({"prompts": ['[{"role": "user", "content": "Hi"},]']}, "chat messages are not valid JSON"),
        ({"prompts": ["{{ Say }}"]}, 'no test has the variable `Say` .did you mean "say"'),
        ({"providers": [{"config": {}, "label": "x"}]}, "a provider needs an id"),
        ({"tests": [{"say": "ok"}]}, "not under `vars`"),
        ({"providers": ["python:mine.py"]}, "no provider can be carried over.\n- provider python:mine.py"),
        ({"defaultTest": {"assert": [{"type": "moderation"}]}}, "(?s)no test can be.*`moderation` is lost"),
        ({"prompts": ["Use sk-" + "a1B2" * 8]}, "looks like a key"),
    ],
)
def test_a_faulty_config_is_refused_and_nothing_is_written(imported, tmp_path, keys, message):
    with pytest.raises(UserError, match=message):
        imported(**keys)
    assert [path.name for path in tmp_path.iterdir()] == ["eval.yaml"]


@pytest.mark.parametrize(
    ("env", "own", "address"),
    [
        ({"OPENAI_BASE_URL": "{{ env.UNSET | default('http://localhost:8000/v1') }}"}, {}, "http://localhost:8000/v1"),
        ({"OPENAI_BASE_URL": "{{ env.GATEWAY }}/v1"}, {}, "http://localhost:9/v1"),
        ({"OPENAI_API_BASE_URL": "{{ env.GATEWAY }}/{{ env.TEAM }}"}, {}, "http://localhost:9/sales"),
        ({"GATEWAY": "{{ env.GATEWAY }}/a"}, {"OPENAI_BASE_URL": "{{ env.GATEWAY }}/v1"}, "http://localhost:9/a/v1"),
    ],
)
def test_an_address_in_env_is_filled_in_whole(imported, tmp_path, monkeypatch, env, own, address):
    monkeypatch.setenv("GATEWAY", "http://localhost:9")
    monkeypatch.setenv("TEAM", "sales")
    imported(env=env, providers=[{"id": "openai:chat:llama3", "env": own}])
    assert [(lane.provider, lane.base_url) for lane in open_comparison(tmp_path).lanes] == [(None, address)]


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("{{ env.UNSET }}/v1", "UNSET, which is not set"),
        ("{{ env.OPENAI_BASE_URL }}", "OPENAI_BASE_URL, which is not set"),
        ("http://localhost:9/{{ env.OPENAI_API_KEY }}", "may be a secret"),
        ("{{ env.UNSET or 'http://localhost:9' }}", "cannot be filled in"),
    ],
)
def test_a_provider_whose_address_is_not_known_does_not_go_to_openai(imported, monkeypatch, address, why):
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UserError, match=why):
        imported(env={"OPENAI_BASE_URL": address})


def test_a_header_keeps_its_default(imported, tmp_path):
    headers = {"X-Team": "team-{{ env.UNSET | default('sales') }}", "X-Token": "{{ env.UNSET | default('hunter') }}"}
    imported(providers=[{"id": "openai:echo", "config": {"headers": headers}}])
    assert open_comparison(tmp_path).lanes[0].headers == {"X-Team": "team-sales", "X-Token": "${UNSET}"}


@pytest.mark.parametrize(
    ("model", "env", "path"),
    [
        ("google:gemini-2.5-flash", {"GOOGLE_API_HOST": "llm.example"}, "/v1beta/openai"),
        ("google:gemini-2.5-flash", {"GOOGLE_API_BASE_URL": "https://llm.example"}, "/v1beta/openai"),
        ("mistral:mistral-small", {"MISTRAL_API_HOST": "llm.example"}, "/v1"),
        ("xai:grok-4", {"XAI_API_BASE_URL": "https://llm.example/v1"}, "/v1"),
    ],
)
def test_other_providers_go_to_the_address_in_their_variable_too(imported, tmp_path, model, env, path):
    imported(env=env, providers=[model])
    assert open_comparison(tmp_path).lanes[0].base_url == f"https://llm.example{path}"


@pytest.mark.parametrize(
    ("cells", "assertion"),
    [
        ("similar(0.95):ok,", {"type": "similar", "value": "ok", "threshold": 0.95}),
        ("not-similar(0.5):ok,", {"type": "not-similar", "value": "ok", "threshold": 0.5}),
        ("similar:ok,", {"type": "similar", "value": "ok", "threshold": 0.8}),
        ("similar(0.95):ok,0.6", {"type": "similar", "value": "ok", "threshold": 0.6}),
        ("latency(1000),", {"type": "latency", "threshold": 1000.0}),
        ("cost(0.01),", {"type": "cost", "threshold": 0.01}),
        ("llm-rubric(0.9):Is ok,", {"type": "llm-rubric", "value": "Is ok"}),
    ],
)
def test_a_threshold_in_a_cell_counts_as_it_does_in_promptfoo(imported, tmp_path, cells, assertion):
    (tmp_path / "tests.csv").write_text(f"say,__expected,__config:__expected:threshold\nok,{cells}\n")
    imported(tests=["file://tests.csv", {"vars": {"say": "again"}, "assert": [assertion]}])
    from_cell, from_yaml = open_comparison(tmp_path).cases
    assert from_cell.checks == from_yaml.checks
