"""From a log to the bills that its payer would recognise."""

import pytest
from pytest import approx

import bakeoff
from support.logs import as_lines, import_files, import_records, logged, system, used, user
from support.provider import Answer

MONTH = 365.25 / 12 * 86_400
VOLUME = 1_000_000
OPENAI = {"provider": "openai", "api_key_env": "TEST_KEY"}
ANTHROPIC = {"provider": "anthropic", "api_key_env": "TEST_KEY"}
RULES = "Sort the ticket. " * 200


@pytest.fixture(autouse=True)
def only_a_dummy_key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "a-test-key")
    for name in "OPENAI_API_KEY", "ANTHROPIC_API_KEY":
        monkeypatch.delenv(name, raising=False)


def at_openai(model="gpt-4.1", count=40, **usage):
    """20,000 tokens in and 100 out."""
    around = {"provider": "openai"}
    lines = (logged([system(RULES), user(f"T{n}")], "billing", model=model, around=around) for n in range(count))
    return [used(line, 20_000, 100, **usage) for line in lines]


def at_anthropic(read=19_000, ttl="5m"):
    usage = {"input_tokens": 20_000 - read, "cache_read_input_tokens": read, "output_tokens": 100}
    rules = [{"type": "text", "text": RULES, "cache_control": {"type": "ephemeral", "ttl": ttl}}]
    response = {"role": "assistant", "content": [{"type": "text", "text": "billing"}], "stop_reason": "end_turn"}
    request = {"model": "claude-sonnet-4-6", "max_tokens": 200, "system": rules}
    return [
        {
            "provider": "anthropic",
            "request": request | {"messages": [user(f"T{n}")]},
            "response": response | {"usage": usage},
        }
        for n in range(40)
    ]


def run(done, provider, /, settings=None, cached=0, **lane):
    """The candidate always agrees, and takes as many tokens."""
    usage = {"prompt_tokens": 20_000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": cached}}
    provider.respond = lambda call: Answer("billing", usage=usage)
    done.change_lane("cheap", base_url=provider.url, **lane)
    summary = bakeoff.run(done.folder, config={"volume_per_month": VOLUME, **(settings or {})}).summary
    return [lane["monthly_usd"] for lane in summary["lanes"].values()], summary["recommendation"]


def test_a_candidate_with_no_cache_is_dearer_than_a_cached_baseline(tmp_path, provider):
    bills, said = run(import_records(tmp_path, at_anthropic()), provider, price={"input": 1, "output": 5})
    assert bills == approx([1000 * 3 + 19_000 * 0.3 + 100 * 15, 20_000 + 500])
    assert said["answer"] == "keep" and "costs $10,300 a month more" in said["headline"]


@pytest.mark.parametrize(
    ("log", "lane", "bill"),
    [
        (at_anthropic(), ANTHROPIC | {"model": "claude-haiku-4-5"}, 1000 + 1900 + 500),
        (at_anthropic(read=3000), ANTHROPIC | {"model": "claude-haiku-4-5"}, 20_000 + 500),
        (at_anthropic(), OPENAI | {"model": "gpt-4.1-mini"}, 400 + 1900 + 160),
        (at_anthropic(), OPENAI | {"model": "gpt-5.6-luna"}, 250 + 380 + 120),
        (at_openai(cached=19_000), ANTHROPIC | {"model": "claude-haiku-4-5"}, 20_000 + 500),
        (at_openai(cached=0), OPENAI | {"model": "gpt-4.1-mini"}, 8000 + 160),
    ],
    ids=["marks", "below its minimum", "automatic", "writes cost more", "no marks", "too sparse in production"],
)
def test_a_candidate_gets_the_cache_that_its_own_provider_would_give(log, lane, bill, tmp_path, provider):
    """Whatever the comparison's own calls got."""
    assert run(import_records(tmp_path, log[:2]), provider, cached=10_000, **lane)[0][1] == approx(bill)


def test_an_unknown_cache_that_decides_the_matter_stops_the_switch(tmp_path, provider):
    done, price = import_records(tmp_path, at_anthropic()), {"input": 1, "output": 5, "cache_read": 0.1}
    _, said = run(done, provider, price=price)
    assert said["answer"] == "unknown" and "cached_share" in said["next_step"]
    bills, said = run(done, provider, price=price, cached_share=0.9)
    assert bills[1] == approx(2000 + 1800 + 500) and said["answer"] == "switch"
    bills, said = run(done, provider, price=price | {"input": 0.2}, cached_share=None)
    assert bills[1] == approx(4000 + 500) and "save at least $5,700" in said["headline"]


def test_a_log_that_does_not_count_its_cache_may_have_cost_far_less(tmp_path, provider):
    done, price = import_records(tmp_path, at_openai()), {"input": 1, "output": 5}
    _, said = run(done, provider, price=price)
    assert said["answer"] == "unknown" and "production_cached_share" in said["next_step"]
    bills, said = run(done, provider, {"production_cached_share": 0.1}, price=price)
    assert bills[0] == approx(18_000 * 2 + 2000 * 0.5 + 800) and said["answer"] == "switch"


@pytest.mark.parametrize(
    ("lane", "bill", "answer"),
    [
        ({"price": {"input": 1.4, "output": 4}}, 28_400, "keep"),
        (OPENAI | {"model": "gpt-4.1-mini"}, 8160 / 2, "switch"),
    ],
)
def test_a_batch_has_its_price_and_so_has_a_candidate_that_offers_one(lane, bill, answer, tmp_path, provider):
    lines = list(enumerate(at_openai(cached=0)))
    sent = [
        {"custom_id": n, "method": "POST", "url": "/v1/chat/completions", "body": one["request"]} for n, one in lines
    ]
    got = [
        {"id": f"b{n}", "custom_id": n, "response": {"status_code": 200, "body": one["response"]}} for n, one in lines
    ]
    (tmp_path / "in.jsonl").write_text(as_lines(sent))
    (tmp_path / "out.jsonl").write_text(as_lines(got))
    bills, said = run(import_files(tmp_path / "p", tmp_path / "in.jsonl", tmp_path / "out.jsonl"), provider, **lane)
    assert bills == approx([40_800 / 2, bill]) and said["answer"] == answer


def test_the_bill_is_that_of_the_whole_log_though_the_sample_misses_the_dear_requests(tmp_path, provider):
    lines = at_openai(count=400, cached=0)
    for n, line in enumerate(lines):
        line["timestamp"] = 1_800_000_000 + n * MONTH / 2000
        line["response"]["usage"]["prompt_tokens"] = 900_000 if n == 7 else 20_000
    done = import_records(tmp_path, lines, sample=40)
    true_bill = 2000 * (20_000 + 880_000 / 400) * 2e-6 + 2000 * 800e-6
    assert "This traffic costs $90.40 a month" in done.said and true_bill == approx(90.4)
    bills, said = run(
        done, provider, {"volume_per_month": done.config["volume_per_month"]}, price={"input": 1, "output": 4}
    )
    assert bills == approx([true_bill, true_bill / 2], rel=1e-5)
    assert said["monthly_saving_interval"] == approx([true_bill / 2] * 2, rel=1e-5)


def test_the_import_says_what_each_model_and_system_prompt_costs(tmp_path):
    def line(n, model, prompt, tokens, **usage):
        around = {"timestamp": 1_800_000_000 + n * MONTH / 1000}
        return used(logged([system(prompt), user(str(n))], "ok", model=model, around=around), tokens, 0, 0, **usage)

    lines = [line(n, "gpt-4.1", *[("Sort.", 1000), ("Sum up.", 9000)][n % 2]) for n in range(100)]
    lines += [line(n * 4, "acme/swift", "Sort.", 1000, cost=0.5) for n in range(25)]
    lines += [line(n, "ours", "Sort.", 1000) for n in (50, 51)]
    said = " ".join(import_records(tmp_path, lines).said.split())
    assert "This traffic costs $135 a month, without ours" in said and "genai-prices" in said
    assert "acme/swift 250 $125 0% gpt-4.1 1,000 $10.00 0% · Sum up." in said
    assert ") 500 $9.00 · Sort." in said and "ours 20 unknown" in said


@pytest.mark.parametrize(("logged_usd", "bill"), [(0.02, 20_000), (0.09, 40_800)])
def test_a_loggers_own_estimate_counts_only_where_it_is_lower(logged_usd, bill, tmp_path, provider):
    lines = [
        {
            "call_type": "acompletion",
            "id": str(n),
            "model": "gpt-4.1",
            "custom_llm_provider": "openai",
            "response_cost": logged_usd,
        }
        | {
            "messages": one["request"]["messages"],
            "response": one["response"],
            "model_parameters": {},
            "status": "success",
        }
        for n, one in enumerate(at_openai(count=2, cached=0))
    ]
    assert run(import_records(tmp_path, lines), provider, price={"input": 0.1, "output": 1})[0][0] == approx(bill)
