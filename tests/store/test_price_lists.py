"""List prices, now and over a month."""

import random
from datetime import UTC, date, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from bakeoff.store import price_lists
from bakeoff.store.price_lists import tariff_at, tariff_of_a_month
from bakeoff.store.records import Usage

PROMPT = Usage(input_tokens=10**5, output_tokens=0)


def test_every_model_of_the_large_providers_costs_what_the_package_says():
    draw, moment, compared = random.Random(1), datetime(2026, 12, 2, 7, tzinfo=UTC), 0
    for host in get_snapshot().providers:
        for entry in host.models if host.id in ("openai", "anthropic", "google", "deepseek", "perplexity") else ():
            for terms in {}, {"processing": "batch"}:
                if tariff := tariff_at(host.id, entry.id, terms, moment):
                    tokens = draw.choice([900, 150_000, 300_000])
                    counts = {"input_tokens": tokens, "output_tokens": 70, "web_searches": draw.randrange(3)}
                    counts |= {"cache_read_tokens": tokens // 2, "cache_write_tokens": 200, "cache_write_1h_tokens": 50}
                    theirs = genai_prices.calc_price(
                        genai_prices.Usage(**counts),
                        entry.id,
                        provider_id=host.id,
                        genai_request_timestamp=moment,
                        price_context=terms,
                    )
                    assert tariff(Usage(**counts)) == pytest.approx(float(theirs.total_price)), (entry.id, terms)
                    compared += 1
    assert compared > 200


def test_peak_hours_count_by_their_share_of_the_month_or_by_when_the_request_came(monkeypatch):
    monkeypatch.setattr(price_lists, "_today", lambda: date(2026, 11, 2))  # 22 of the 30 days are weekdays

    def times_the_low_price(like):
        return tariff_of_a_month("deepseek", "deepseek-flash", {}, like)(PROMPT) / 0.015

    assert times_the_low_price(None) == pytest.approx(1 + 7 / 24 * 22 / 30)
    peak, evening, sunday = (datetime(2026, 10, day, hour, tzinfo=UTC) for day, hour in ((5, 7), (5, 20), (4, 7)))
    assert [times_the_low_price(one) for one in (peak, evening, sunday)] == pytest.approx([2, 1, 1])


def test_a_change_on_a_known_date_counts_from_that_day(monkeypatch):
    monkeypatch.setattr(price_lists, "_today", lambda: date(2026, 12, 29))
    before, after = (
        tariff_at("google", "gemini-3.8-flash", {}, datetime(*day, tzinfo=UTC))(PROMPT)
        for day in ((2026, 12, 31), (2027, 1, 1))
    )
    assert after > before
    assert tariff_of_a_month("google", "gemini-3.8-flash", {}, None)(PROMPT) == pytest.approx(
        0.1 * before + 0.9 * after
    )
