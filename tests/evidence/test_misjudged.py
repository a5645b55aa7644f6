"""misjudged/ is what the first release stored of faults of a mock provider and of a small disk."""

import shutil
from pathlib import Path

import pytest

import bakeoff


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(Path(__file__).with_name("misjudged"), tmp_path / "project")


def endings(sample, name, by):
    rows = bakeoff.results(sample, f"config/{name}.yaml").cells
    return {row[by].rpartition("/")[2]: (row["status"], row["failure_detail"]) for row in rows}


def to_buy(sample, name):
    plan = bakeoff.plan(sample, f"config/{name}.yaml")
    return plan["calls"], plan["judge_calls"]


def test_the_providers_faults_become_errors_and_only_they_are_bought_again(sample):
    assert endings(sample, "api", "case") == {
        "error-only-done": ("error", "empty_reply"),
        "error-no-tokens": ("error", "empty_reply"),
        "error-stall": ("error", "timeout"),
        "error-sleep": ("error", "slept"),
        "error-proxy": ("error", "blocked"),
        "error-max-tokens": ("error", "bad_request"),
        "fail-wrong": ("fail", "wrong"),
        "fail-silent": ("fail", "wrong"),
        "fail-overflow": ("fail", "context_overflow"),
        "fail-endless": ("fail", "timeout"),
        "pass-right": ("pass", None),
    }
    assert to_buy(sample, "api") == (6, 0)


def test_answers_that_a_starved_check_failed_are_checked_again(sample):
    assert endings(sample, "checks", "case") == {"check-disk": ("pass", None), "check-timeout": ("pass", None)}
    assert to_buy(sample, "checks") == (0, 0)


def test_an_agent_that_met_a_full_disk_is_redone_only_if_it_failed(sample):
    assert endings(sample, "agent", "lane") == {"right": ("pass", None), "wrong": ("error", "disk_full")}
    assert to_buy(sample, "agent") == (1, 0)


def test_the_judge_is_asked_again_only_where_empty_replies_left_no_verdict(sample):
    assert bakeoff.results(sample, "config/judge.yaml").cells[0]["judge_status"] == "judged"
    assert to_buy(sample, "judge") == (0, 1)
