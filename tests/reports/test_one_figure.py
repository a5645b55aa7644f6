"""Over random comparisons, every output gives the figures that follow from the cells."""

import csv
import io
import json
import random
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace as amend
from pytest import approx
from rich.console import Console

from bakeoff.checks.equals import Equals
from bakeoff.config.model import Cascade, Route
from bakeoff.reports.document import document
from bakeoff.reports.outputs import write_outputs
from bakeoff.reports.terminal import print_document
from bakeoff.store.records import Mark
from bakeoff.words import percent, usd
from support.scripted import KEYED, Script, decided, scripted

CASES = 12
KINDS = {
    "keyed": KEYED,
    "production": {"checks": (Equals(kind="equals", expected="", in_production=True),)},
    "open": {"checks": (), "unchecked": True},
}


def drawn(seed, folder):
    """The results, and by cell what production would have had: accepted or not, and the calls that it paid for."""
    dice = random.Random(seed)
    kinds = [dice.choice(list(KINDS)) for _ in range(CASES)]
    letters = {name: [dice.choice("ppe" if kind == "open" else "pprfwe") for kind in kinds] for name in "abc"}
    results = scripted(
        {name: Script("".join(own), usd=0.01 / 3**n) for n, (name, own) in enumerate(letters.items())},
        case=lambda n: KINDS[kinds[n]] | {"kind": "ordinary", "row": {"side": "lr"[n % 2]}},
        policies=(Cascade("both", ("c", "a")), Route("split", "side", {"l": "b"}, "a")),
    )
    cells, truth, has_judge = [], {}, dice.random() < 0.7
    for n, result in enumerate(results.cells):
        kind, letter = kinds[n // 3], letters[result.run.lane][n // 3]
        accepted = {"p": True, "r": kind == "production", "e": None}.get(letter, False)
        if letter != "e" and has_judge:
            opinion = dice.random() < 0.6
            result = replace(result, judge=amend(result.judge, status="judged", acceptable=opinion))
            accepted = opinion if kind == "open" else accepted
        elif kind == "open":
            accepted = None
        if letter != "e" and dice.random() < 0.3:
            attempt, human = result.run.attempts[result.run.delivered].id, dice.random() < 0.5
            result = replace(result, marks={attempt: (Mark(attempt=attempt, reviewer="one", at="", accepted=human),)})
            accepted = human and (kind != "production" or letter in "pr")
        calls = 0 if letter == "e" else 2 if letter in "rf" and kind == "production" else 1
        truth[result.run.case, result.run.lane] = accepted, calls
        cells.append(result)
    return replace(results, comparison=replace(results.comparison, project=folder), cells=tuple(cells)), truth


@pytest.mark.parametrize("seed", range(25))
def test_every_output_has_the_same_figures(seed, tmp_path):
    results, truth = drawn(seed, tmp_path)
    write_outputs(results)
    texts = {path.name: path.read_text() for path in results.comparison.folder.iterdir()}
    summary, rows = json.loads(texts["summary.json"]), list(map(json.loads, texts["cells.jsonl"].splitlines()))
    sheet = {row["lane"]: row for row in csv.DictReader(io.StringIO(texts["score-sheet.csv"]))}
    suites = {suite.get("name"): suite for suite in ElementTree.fromstring(texts["junit.xml"])}
    grid = json.loads(re.search(r'id="grid-data">(.*?)</script>', texts["report.html"])[1])
    in_grid = [cell[grid["fields"]["GridCell"].index("status")] for case in grid["cases"] for cell in case[-1]]
    print_document(document(decided(results)), Console(file=(terminal := io.StringIO()), width=200))
    pages = [
        terminal.getvalue(),
        texts["DECISION.md"],
        texts["summary.md"],
        re.sub("<[^>]*>", " ", texts["report.html"]),
    ]

    assert {(row["case"], row["lane"]): row["accepted"] for row in rows} == {
        key: one for key, (one, _) in truth.items()
    }
    assert in_grid == [row["status"] for row in rows]
    for n, (name, lane) in enumerate(summary["lanes"].items()):
        own = [found for (_, whose), found in truth.items() if whose == name]
        accepted, rejected = (sum(one is verdict for one, _ in own) for verdict in (True, False))
        scored = sum(bool(calls) for _, calls in own)
        assert (lane["accepted"], lane["scored"], lane["unchecked"]) == (accepted, scored, scored - accepted - rejected)
        assert (int(suites[name].get("failures")), int(suites[name].get("errors"))) == (rejected, CASES - scored)
        assert float(sheet[name]["accepted"] or 0) == accepted
        if lane["cost_per_accepted"] is None:
            assert not accepted and sheet[name]["cost_per_accepted"] == ""
            continue
        spent = sum(calls for _, calls in own) * 0.01 / 3**n
        assert (
            lane["rate"]
            == approx(accepted / (accepted + rejected))
            == approx(float(sheet[name]["acceptance"]), abs=1e-4)
        )
        assert (
            lane["cost_per_accepted"]
            == approx(spent / scored / lane["rate"])
            == approx(float(sheet[name]["cost_per_accepted"]))
        )
    is_priced = all(one["rate"] is not None for one in (summary["lanes"] | summary["policies"]).values())
    for name, found in (summary["lanes"] | summary["policies"]).items():
        if is_priced and found["cost_per_accepted"]:
            row = (
                rf"\b{name}\b[^$]*?{re.escape(percent(found['rate']))}[^$]*{re.escape(usd(found['cost_per_accepted']))}"
            )
            assert all(re.search(row, page) for page in pages)
    split = [truth[f"case{n}", "ba"[n % 2]][0] for n in range(CASES)]
    assert summary["policies"]["split"]["accepted"] == split.count(True)
    assert all(" ".join(page.split()).count(summary["recommendation"]["headline"]) == 1 for page in pages)
