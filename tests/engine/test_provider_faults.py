"""An honest model behind a provider that goes wrong in every known way, at random."""

import json
import random
from collections import Counter

import pytest

from bakeoff.harnesses import traffic
from bakeoff.harnesses.api import exchange
from support.clock import ThreadClock
from support.provider import Answer, Raw, event

STREAM = {"content-type": "text/event-stream"}
PRICE = {"input": 2.0, "output": 10.0}
ROWS, WIRES, STALL = 100, ("openai", "anthropic", "responses"), ": silence\n\n"


def dropped(*pieces):
    yield from pieces
    raise ConnectionError


@pytest.fixture(autouse=True)
def stalls(monkeypatch):
    """A reply with STALL in it has run past its time limit, and no other ever does."""

    def read(logger, lines):
        clock.skipped_s += 1000 * (STALL.encode() in lines)

    monkeypatch.setattr(exchange, "time", clock := ThreadClock())
    monkeypatch.setattr(exchange.Logger, "read", read)


class Faulty:
    """The fault depends on the seed, the request and how often it has come, and not on the order of requests."""

    def __init__(self, seed):
        self.seed = seed
        self.asked, self.answered, self.faults = Counter(), Counter(), Counter()
        self.bills = []

    def __call__(self, call):
        code = call.prompt.split()[-1]
        self.asked[cell := (call.model, code)] += 1
        dice = random.Random(f"{self.seed} {cell} {self.asked[cell]}")
        faults = self._faults(call, code)
        if self.asked[cell] <= 4 and dice.random() < 0.35:
            self.faults[name := dice.choice(sorted(faults))] += 1
            return faults[name]()
        self.answered[cell] += 1
        return Answer(code, usage=self._billed(call, dice.randrange(5, 50), dice.randrange(1, 90)))

    def _billed(self, call, read, written):
        self.bills.append((call.model, (read * PRICE["input"] + written * PRICE["output"]) / 1e6))
        names = ("prompt_tokens", "completion_tokens") if call.wire == "openai" else ("input_tokens", "output_tokens")
        return dict(zip(names, (read, written), strict=True))

    def _faults(self, call, code):
        half = event(
            {
                "openai": {"choices": [{"delta": {"content": code[:2]}}]},
                "anthropic": {"type": "content_block_delta", "delta": {"text": code[:2]}},
                "responses": {"type": "response.output_text.delta", "delta": code[:2]},
            }[call.wire]
        )
        overloaded = event({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        return {
            "429": lambda: Raw(429, headers={"retry-after-ms": "10"}),
            "429, wait in the body": lambda: Raw(429, json.dumps({"error": {"message": "Try again in 10ms."}})),
            "500": lambda: Raw(500),
            "502 page": lambda: Raw(502, "<html>Bad gateway</html>"),
            "529": lambda: Raw(529),
            "403 page": lambda: Raw(403, "<html>Stopped by the content filter</html>"),
            "200 page": lambda: Raw(200, "<html>Sign in to the network</html>"),
            "empty stream": lambda: Raw(200, "", STREAM),
            "only [DONE]": lambda: Raw(200, "data: [DONE]\n\n", STREAM),
            "no tokens": lambda: Answer("", usage=self._billed(call, 7, 0)),
            "cut stream": lambda: Raw(200, half, STREAM),
            "cut event": lambda: Raw(200, half + half[:25], STREAM),
            "dropped": lambda: Raw(200, dropped(half), STREAM),
            "error in the stream": lambda: Raw(200, half + overloaded, STREAM),
            "stall": lambda: Raw(200, half + STALL, STREAM),
        }


def test_no_fault_is_held_against_it_nothing_is_bought_twice_and_the_spend_is_the_ledgers(
    project, provider, monkeypatch
):
    monkeypatch.setattr(traffic, "_FIRST_BACKOFF_S", 0.01)
    provider.respond = faulty = Faulty(seed=1)
    project.case("codes", "Repeat {{ code }}", [{"kind": "equals", "expected": "{{ code }}"}], table="rows.csv")
    project.write("cases/codes/rows.csv", "id,code\n" + "".join(f"r{n},code-{n}\n" for n in range(ROWS)))
    lanes = {wire: project.lane(wire, wire=wire, price=PRICE, max_tokens=100) for wire in WIRES}
    project.configure(lanes=lanes, concurrency=32, budget_usd=10)

    for _ in range(6):
        rows = project.run()
        assert [row for row in rows if row["status"] == "fail"] == []
        if all(row["first_try"] for row in rows):
            break
    assert Counter(row["first_try"] for row in rows) == {True: ROWS * len(WIRES)}
    assert len(faulty.faults) == 15
    assert Counter(faulty.answered.values()) == {1: ROWS * len(WIRES)}
    for name, lane in project.summary()["lanes"].items():
        ledger = sum(usd for model, usd in faulty.bills if model == name)
        assert lane["cost"]["spent"]["provider"] == pytest.approx(ledger, abs=1e-9)
        assert lane["cost"]["basis"] == "lower_bound"
