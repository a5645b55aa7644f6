import pytest

from bakeoff.errors import UserError
from support.provider import Answer


@pytest.fixture(autouse=True)
def one_case(project, openrouter, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "for-the-mock")
    project.cases(1)


def pinned(project, **settings):
    pins = {"host": "deepinfra", "quantization": "fp8"}
    project.configure(lanes={"a": project.lane("z-ai/glm-5.2", provider="openrouter", **pins | settings)})


def test_a_pin_is_sent_with_fallbacks_off_and_another_pin_buys_anew(project, provider):
    pinned(project, extra_body={"provider": {"data_collection": "deny"}})
    project.run()
    assert provider.calls[0].body["provider"] == {
        "only": ["deepinfra"],
        "quantizations": ["fp8"],
        "allow_fallbacks": False,
        "require_parameters": True,
        "data_collection": "deny",
    }
    pinned(project, extra_body={"provider": {"data_collection": "deny"}}, quantization="bf16")
    project.run()
    assert len(provider.calls) == 2


@pytest.mark.parametrize(("host", "broken"), [("DeepInfra", False), ("Novita", True)])
def test_a_broken_pin_is_flagged(project, provider, host, broken):
    pinned(project)
    provider.respond = lambda call: Answer("ok", extra={"provider": host})
    project.run()
    assert any("broken pin" in warning["message"] for warning in project.summary()["warnings"]) == broken


@pytest.mark.parametrize("routing", [{"allow_fallbacks": True}, {"only": ["novita"]}, None])
def test_extra_body_cannot_undo_a_pin(project, routing):
    pinned(project, extra_body={"provider": routing})
    with pytest.raises(UserError, match="would undo the pin"):
        project.comparison()


def test_only_openrouter_takes_a_pin(project):
    project.configure(lanes={"a": project.lane("a", host="deepinfra")})
    with pytest.raises(UserError, match="pin a route at openrouter"):
        project.comparison()


@pytest.mark.parametrize("model", ["gpt-5.2", "openai/gpt-5.2", "OpenAI/GPT-5.2:nitro"])
def test_another_route_is_refused_under_any_of_the_models_names(project, model):
    project.configure(
        lanes={"a": project.lane(model, provider="openrouter")}, routes={"gpt-5.2": {"provider": "openai"}}
    )
    with pytest.raises(UserError, match=r"lanes\.a: .* has provider openai, not openrouter\. .*override_route"):
        project.comparison()


def test_a_providers_name_with_another_address_is_another_route(project):
    project.configure(lanes={"a": project.lane("m", provider="openrouter")}, routes={"m": {"provider": "OpenRouter"}})
    with pytest.raises(UserError, match="has base_url"):
        project.comparison()


def test_an_override_runs_unranked_and_leaves_other_lanes_alone(project, provider):
    lanes = {
        "kept": project.lane("a", override_route=True),
        "astray": project.lane("b", override_route=True),
        "relative": project.lane("b-mini"),
    }
    project.configure(lanes=lanes, routes={"a": {"base_url": f"{provider.url}/"}, "b": {"harness": "codex"}})
    assert [row["status"] for row in project.run()] == ["pass"] * 3
    ranked = {name: lane["ranked"] for name, lane in project.summary()["lanes"].items()}
    assert ranked == {"kept": True, "astray": False, "relative": True}
