"""The candidates that an import picks where none is named."""

import pytest

import bakeoff
from bakeoff.catalog.refresh import refresh
from bakeoff.config.labs import lab_of
from support.catalog import listed
from support.logs import as_lines, calls, import_files, import_records, logged, used

REFUND = [{"name": "refund", "parameters": {"type": "object"}}]
ABLE = {"supported_parameters": ["tools", "structured_outputs"]}


def traffic(model="gpt-4o", provider="openai", **request):
    """1,000 requests a month at $0.011 each."""
    around = ({"timestamp": 1_800_000_000 + n * 2629.8, "provider": provider} for n in range(40))
    lines = (
        logged(str(n), calls("refund", order=n), around=a, model=model, tools=REFUND, **request)
        for n, a in enumerate(around)
    )
    return [used(line, 4000, 100, cached=0) for line in lines]


def picked(tmp_path, lines, **options):
    done = import_records(tmp_path, lines, **{"candidate": (), "base_url": None} | options)
    return done, [lane["model"] for lane in list(done.config["lanes"].values())[1:]]


def test_only_lasting_models_that_can_take_the_traffic_for_less_are_picked(tmp_path, openrouter):
    schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": {"type": "object"}}}
    openrouter.models = [
        listed("acme/swift-2", **ABLE),
        listed("acme/no-tools", supported_parameters=["structured_outputs"]),
        listed("acme/no-schemas", supported_parameters=["tools", "response_format"]),
        listed("acme/short", context_length=4096, **ABLE),
        listed("acme/dear", "0.000003", **ABLE),
        listed("acme/swift-2:free", "0", "0", **ABLE),
        listed("acme/gift", "0", "0", **ABLE),
        listed("acme/swift-3-preview", **ABLE),
        listed("acme/swift-latest", **ABLE),
        listed("acme/pointer", alias_target="acme/swift-2", **ABLE),
        listed("acme/leaving", expiration_date="2099-01-01", **ABLE),
        listed("acme/mite-1b", **ABLE),
    ]
    refresh(openrouter.url)
    done, models = picked(tmp_path, traffic(response_format=schema), provider="openrouter")
    assert models == ["acme/swift-2"] and "early_stopping" not in done.config
    assert "acme/swift-2 60% $6.60" in " ".join(done.said.split()) and "ceiling" in done.said
    assert bakeoff.plan(done.folder)["estimated_usd"] == pytest.approx(40 * 0.0044)
    assert len(openrouter.requests) == 1


def test_they_are_spread_over_labs_and_prices_and_are_the_newest_of_their_line(tmp_path, openrouter):
    labs = ["qwen/qwen", "z-ai/glm", "deepseek/deepseek", "mistralai/mistral"]
    openrouter.models = [
        listed(f"{lab}-{version}-{size}", f"{price * (1 + n / 10)}e-8", created=1_700_000_000 + version * 10**7, **ABLE)
        for n, lab in enumerate(labs)
        for size, price in (("small", 2), ("medium", 8), ("large", 30), ("max", 120))
        for version in (4, 5)
    ]
    refresh(openrouter.url)
    done, models = picked(tmp_path, traffic(), provider="openrouter", candidates=4)
    assert [model.split("-", 2 if "z-ai" in model else 1)[-1] for model in models] == [
        "5-small",
        "5-medium",
        "5-large",
        "5-max",
    ]
    assert len({lab_of(model) for model in models}) == 4 and done.config["early_stopping"] is True


def test_what_the_project_has_tried_counts(tmp_path, project, provider, openrouter):
    project.cases(3)
    project.configure(lanes={name: project.lane(name) for name in ("good-1", "bad-1")})
    provider.respond = lambda call: "ok" if call.model == "good-1" else "no"
    project.run()
    openrouter.models = [
        listed(f"acme/{name}", created=n * 10**9, **ABLE) for n, name in enumerate(["good-1", "good-2", "bad-1"])
    ]
    refresh(openrouter.url)
    log = project.write("log.jsonl", as_lines(traffic()))
    said = import_files(project.folder, log, candidate=(), base_url=None, provider="openrouter", candidates=1).said
    assert "acme/good-1" in said and "good-2" not in said
    log = project.write("more.jsonl", as_lines(traffic()))
    assert "bad-1" not in import_files(project.folder, log, candidate=(), base_url=None, provider="openrouter").said


@pytest.mark.parametrize(("model", "provider"), [("gpt-5.5", "openai"), ("claude-opus-4-6", "anthropic")])
def test_with_no_provider_named_they_are_the_logged_providers_own(model, provider, tmp_path, openrouter):
    done, models = picked(tmp_path, traffic(model, provider))
    assert len(models) > 2 and model not in models and {lab_of(one) for one in models} == {provider}
    assert {lane["provider"] for lane in done.config["lanes"].values()} == {provider}
    assert not any(word in one for one in models for word in ("audio", "image", "embed", "preview", "latest", "gpt-3"))
    assert "does not say whether they are still served, or take tools" in done.said and not openrouter.requests


def test_at_a_server_of_ones_own_none_is_picked(tmp_path, openrouter):
    done, models = picked(tmp_path, traffic(), base_url="http://127.0.0.1:9/v1")
    assert models == ["REPLACE-ME"] and "No candidate was picked" in done.said and "fill in each" in done.said
