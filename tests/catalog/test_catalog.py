import json
from datetime import UTC, datetime

import pytest

from bakeoff.catalog.listing import copy_path, current_catalog
from bakeoff.catalog.refresh import refresh
from bakeoff.errors import UserError
from support.catalog import listed


def test_a_refresh_is_dated_sends_no_key_and_serves_later_listings(project, openrouter):
    said = project.bakeoff("catalog", "--refresh", expect=0, env={"OPENROUTER_API_KEY": "private-key"}).stdout
    assert said.splitlines()[1].split() == ["acme/swift-2", "acme", "$1.00", "$4.00", "128,000"]
    assert f"2 models in the catalog of {current_catalog().fetched_at:%Y-%m-%d}" in said
    assert (datetime.now(UTC) - current_catalog().fetched_at).total_seconds() < 600
    found = json.loads(project.bakeoff("catalog", "--json", "swift TWO", expect=0).stdout)
    assert [(model["id"], model["input_price"]) for model in found["models"]] == [("acme/swift-2", 1)]
    assert len(openrouter.requests) == 1
    assert "private-key" not in str(openrouter.requests)


def test_a_refresh_shows_what_changed(project, openrouter):
    refresh(openrouter.url)
    openrouter.models = [listed("z-ai/glm-5.2", "0.0000005"), listed("acme/swift-3\x1b[2J")]
    lines = project.bakeoff("catalog", "--refresh", expect=0).stdout.splitlines()
    assert lines[0].endswith("1 added, 1 removed, 1 repriced.")
    assert [" ".join(line.split()) for line in lines[1:4]] == [
        r"added acme/swift-3\x1b[2J",
        "removed acme/swift-2",
        "repriced z-ai/glm-5.2 $1.00 / $4.00 -> $0.50 / $4.00",
    ]


def test_with_no_copy_the_bundled_list_stands_in_and_says_so(project, openrouter):
    said = project.bakeoff("catalog", "openai/", expect=0).stdout
    assert "openai/gpt-4o " in said
    assert "bundled with genai-prices" in said and "bakeoff catalog --refresh" in said
    assert not openrouter.requests and not copy_path().exists()


def test_an_odd_price_is_unknown_and_a_free_one_is_zero(openrouter):
    prices = ["-1", "soon", None, "nan", "inf", {}, "0"]
    openrouter.models = [listed(f"a/{n}", price, created="x", architecture=3) for n, price in enumerate(prices)]
    assert [model.input_price for model in refresh(openrouter.url).models] == [None] * 6 + [0]


def test_a_price_that_changes_by_the_hour_is_that_of_a_whole_week(openrouter):
    weekdays = ["monday", "tuesday", "wednesday", "thursday", "friday"]
    peak = listed("a/peak", "0.000008")  # fetched at a peak hour
    peak["pricing"]["overrides"] = [
        {"utc_days": weekdays, "utc_start": 30, "utc_end": 1230, "prompt": "0.000008"},
        {"utc_days": weekdays, "utc_start": 1230, "utc_end": 30, "prompt": "0.000001"},
        {"utc_days": ["saturday", "sunday"], "prompt": "0.000001"},
        {"min_prompt_tokens": 200000, "prompt": "0.0001"},
    ]
    openrouter.models = [peak]
    (model,) = refresh(openrouter.url).models
    assert (model.input_price, model.output_price) == (3.5, 4)


@pytest.mark.parametrize(
    ("status", "body", "reason"),
    [
        (503, b"busy", "answered 503"),
        (200, b"<html>Sign in to the wifi</html>", "not a list of models"),
        (200, b'{"data": [{"id": "a/b"}', "not a list of models"),
        (200, b'{"data": []}', "lists no model"),
    ],
)
def test_a_failed_refresh_keeps_the_old_copy(openrouter, status, body, reason):
    before = refresh(openrouter.url)
    openrouter.status, openrouter.body = status, body
    with pytest.raises(UserError, match=reason):
        refresh(openrouter.url)
    assert current_catalog() == before


@pytest.mark.parametrize("url", ["models", "http://[", ""])
def test_a_bad_address_gets_a_message(openrouter, url):
    with pytest.raises(UserError, match="catalog"):
        refresh(url)


@pytest.mark.parametrize(
    ("name", "value"), [("SSL_CERT_FILE", "none.pem"), ("all_proxy", "http://me:private/x@localhost")]
)
def test_a_bad_certificate_file_or_proxy_is_named_and_no_password_is_shown(project, openrouter, name, value):
    url = openrouter.url.replace("127.0.0.1", "127.1")  # the same server, by a name that a proxy applies to
    said = project.bakeoff("catalog", "--refresh", "--url", url, expect=2, env={name: value, "no_proxy": ""}).said
    assert name.upper() in said and "private" not in said


def test_a_password_in_the_address_is_not_kept(openrouter):
    refresh(openrouter.url.replace("//", "//me:private@") + "?key=private")
    assert "private" not in copy_path().read_text()


def test_a_damaged_copy_is_named_and_a_refresh_mends_it(openrouter):
    refresh(openrouter.url)
    copy_path().write_text("{")
    with pytest.raises(UserError, match=r"openrouter\.json: the catalog is damaged"):
        current_catalog()
    assert refresh(openrouter.url) == current_catalog()
