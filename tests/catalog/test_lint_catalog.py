import json

import pytest

from bakeoff.catalog.listing import copy_path
from bakeoff.catalog.refresh import refresh
from bakeoff.pipeline.build import Build
from bakeoff.preflight.lint import lint, lint_machine
from support.catalog import listed


@pytest.fixture
def findings(project, openrouter, monkeypatch):
    """Of a lane that is linted and never run."""
    monkeypatch.setenv("OPENROUTER_API_KEY", "unused")
    project.cases(1)

    def of(model, **settings):
        project.configure(lanes={"a": {"model": model, "provider": "openrouter", **settings}})
        comparison, asked = project.comparison(), len(openrouter.requests)
        found = [*lint(comparison), *lint_machine(comparison, comparison.lanes)]
        assert len(openrouter.requests) == asked
        return [(finding.level, finding.message) for finding in found]

    return of


def test_an_id_that_a_recent_copy_lacks_is_an_error(findings, openrouter):
    refresh(openrouter.url)
    for typed in "acme/swift2", "swift-2":
        ((level, message),) = findings(typed)
        assert level == "error" and 'did you mean "acme/swift-2"' in message


def test_it_is_a_warning_where_the_catalog_may_not_know(findings, openrouter, provider):
    ((level, message),) = findings("acme/swift2")
    assert level == "warning" and "bundled with genai-prices" in message
    refresh(openrouter.url)
    assert [level for level, _ in findings("acme/swift2", base_url=provider.url)] == ["warning"]
    copy_path().write_text(json.dumps(json.loads(copy_path().read_text()) | {"fetched_at": "2020-01-02T00:00:00Z"}))
    ((level, message),) = findings("acme/swift2")
    assert level == "warning" and "the catalog of 2020-01-02" in message
    copy_path().write_text("[")
    ((level, message),) = findings("acme/swift2")
    assert level == "warning" and "damaged" in message


def test_listed_ids_their_snapshots_and_other_providers_pass(findings, openrouter):
    openrouter.models = [listed("acme/swift-2", canonical_slug="acme/swift-2-20260301")]
    refresh(openrouter.url)
    for model in "acme/swift-2", "acme/swift-2:nitro", "acme/swift-2-20260301", "@preset/mine":
        assert findings(model) == []
    assert findings("unlisted", provider="vllm") == []
    assert findings("acme/swift-2:free")[0][0] == "error"


def test_moving_aliases_and_retiring_models_are_warnings(findings, openrouter):
    openrouter.models = [
        listed("acme/newest", alias_target={"slug": "acme/swift-2"}),
        listed("acme/old", expiration_date="2027-01-31"),
    ]
    refresh(openrouter.url)
    ((level, message),) = findings("acme/newest")
    assert level == "warning" and "moving alias" in message and "acme/swift-2" in message
    ((level, message),) = findings("acme/old")
    assert level == "warning" and "2027-01-31" in message
    for model in "llama3:latest", "mistral-large-latest", "deepseek-chat":
        ((level, message),) = findings(model, provider="vllm")
        assert level == "warning" and "moving alias" in message


def test_a_refresh_makes_the_stored_findings_stale(project, openrouter, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "for-the-mock")
    project.cases(1)
    project.configure(lanes={"a": project.lane("acme/swift-2", provider="openrouter")})
    refresh(openrouter.url)
    project.run()
    assert not Build(project.comparison()).outputs_are_stale
    openrouter.models = [listed("acme/swift-3")]
    refresh(openrouter.url)
    assert Build(project.comparison()).outputs_are_stale
    project.run()
    assert "is not in the catalog" in (project.results / "preflight.json").read_text()
