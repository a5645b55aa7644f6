import json
import subprocess
import sys

import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.output import Output
from bakeoff.checks.verdict import check_output
from bakeoff.config.loading import parse_comparison
from bakeoff.installation import BUNDLE

CASE = BUNDLE / "cases" / "claims"
GOOD = (CASE / "fixtures/good/result.json").read_text()
CLAIMS = json.loads(GOOD)["claims"]


def changed(number, **fields):
    return [claim | fields if claim["id"] == f"C{number}" else claim for claim in CLAIMS]


def check(claims, folder, part="citations"):
    (folder / "result.json").write_text(json.dumps({"claims": claims}))
    # -S leaves it the standard library alone.
    return subprocess.run([sys.executable, "-IS", CASE / "check.py", part], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("claims", "fault"),
    [
        (CLAIMS[1:], "C1: omitted claim"),
        ([*CLAIMS, CLAIMS[1]], "C2: repeated claim"),
        ([*CLAIMS, CLAIMS[1] | {"id": "C6"}], 'unknown claim "C6"'),
        ([*CLAIMS, {"id": ["C1"]}], "unknown claim"),
        ([{key: value for key, value in CLAIMS[0].items() if key != "explanation"}, *CLAIMS[1:]], "missing field"),
        (changed(2, status="false"), "C2: invalid status"),
        (changed(1, quote=9), "C1: quote must be text or null"),
        (changed(1, source=None), "C1: missing source"),
        (changed(1, source="../key.json"), "C1: missing source"),
        (changed(1, source="board-minutes.md"), "C1: invented quote"),
        (changed(1, quote="Energy for the electric vans cost 8 cents"), "C1: invented quote"),
        (changed(1, quote=" "), "C1: missing quote"),
        (changed(2, source="board-minutes.md"), "C2: citation on an unsupported claim"),
        (changed(3, explanation=""), "C3: missing explanation"),
        (changed(3, source="pilot-report.md", quote="Complaints fell."), "C3: invented quote"),
        (["C1"], "list of objects"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_fails_and_is_the_only_one_named(tmp_path, claims, fault):
    result = check(claims, tmp_path)
    [line] = (result.stdout + result.stderr).splitlines()
    assert (result.returncode, fault in line) == (1, True)


def test_a_rewrapped_quote_and_an_agents_path_to_the_source_pass(tmp_path):
    claims = changed(1, source="inputs/pilot-report.md", quote=CLAIMS[0]["quote"].replace(". ", ".\n"))
    assert [check(claims, tmp_path, part).returncode for part in ("citations", "statuses")] == [0, 0]


def test_a_quote_that_an_agent_wrote_into_its_copy_of_a_source_is_invented(tmp_path):
    (tmp_path / "inputs").mkdir()
    (tmp_path / "inputs" / "pilot-report.md").write_text("Energy was free.")
    assert "invented quote" in check(changed(1, quote="Energy was free."), tmp_path).stdout


@pytest.mark.parametrize("claims", [changed(1, quote="The pilot ran from 3 March"), changed(3, status="unsupported")])
def test_a_wrong_status_or_a_beside_the_point_quote_fails_without_giving_the_key_away(tmp_path, claims):
    assert check(claims, tmp_path).returncode == 0
    result = check(claims, tmp_path, "statuses")
    assert result.returncode == 1
    assert result.stdout == "1 of 5 claims have the wrong status, or a quote that does not back them\n"


def test_an_api_lanes_fenced_answer_is_checked_as_the_result_file(tmp_path):
    config = {"name": "x", "cases": [str(CASE)], "lanes": {"one": {"model": "m", "provider": "vllm"}}}
    comparison = parse_comparison(config, tmp_path, "config.yaml")
    work = Output(f"Here it is:\n```json\n{GOOD}```", answer_file="result.json")
    assert [result.outcome for result in check_output(work, Context(comparison.cases[0], comparison))] == ["pass"] * 3
