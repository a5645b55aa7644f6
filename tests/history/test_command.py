import json
from datetime import UTC, date, datetime, timedelta

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.catalog.listing import bundled_list
from bakeoff.catalog.refresh import refresh
from bakeoff.errors import UserError
from bakeoff.history.dates import parse_since
from bakeoff.history.explore import trials
from bakeoff.history.rows import read_scoreboard
from bakeoff.installation import SCHEMAS
from support.catalog import listed


def test_a_real_run_reaches_the_scoreboard(project):
    project.cases(3, task_type="[bold]code\x1b[2J")
    project.configure(lanes={"a": project.lane("a"), "b": project.lane("b", simulated=True)})
    assert "no history" in project.bakeoff("scoreboard", expect=0).stdout
    project.snakemake()
    (row,) = json.loads(project.bakeoff("scoreboard", "--json", "--since", "yesterday", expect=0).stdout)
    assert (row["model"], row["task_type"], row["tasks"], row["tier"]) == ("a", "[bold]code\x1b[2J", 3, "proven")
    jsonschema.validate(row, json.loads((SCHEMAS / "scoreboard-row.schema.json").read_text()))
    said = project.bakeoff("scoreboard", expect=0).stdout
    assert said.startswith(r"[bold]code\x1b[2J") and "a proven 3 3 100% 100% 30" in " ".join(said.split())
    assert "early signal" in said and "Not counted: 3 simulated cells." in said
    assert 'no task type "prose"' in project.bakeoff("scoreboard", "--task-type", "prose", expect=0).stdout
    assert "no such folder" in project.bakeoff("scoreboard", "elsewhere", expect=2).stderr


def test_explore_prices_a_trial_of_untested_models_and_runs_nothing(project, provider, openrouter):
    project.cases(1)
    project.configure(lanes={"a": project.lane("tried-1")})
    project.run()
    openrouter.models = [
        listed("acme/tried-1"),
        listed("acme/tried-1-mini", created=1_700_000_000),
        listed("other/fresh", "0.00001", created=1_790_000_000),
        listed("other/dear", "1"),
        listed("other/unpriced", "-1"),
        listed("other/tiny", context_length=8),
        listed("other/leaving", expiration_date="2027-01-01"),
        listed("~other/latest"),
        listed("other/painter", architecture={"output_modalities": ["image"]}),
    ]
    refresh(openrouter.url)
    found = json.loads(project.bakeoff("scoreboard", "--explore", "--json", expect=0).stdout)
    assert [(trial["model"], trial["estimated_usd"]) for trial in found] == [
        ("acme/tried-1-mini", pytest.approx(3 * (10 * 1 + 20 * 4) / 1e6)),
        ("other/fresh", pytest.approx(3 * (10 * 10 + 20 * 4) / 1e6)),
    ]
    assert "$0.00054" in project.bakeoff("scoreboard", "--explore", expect=0).stdout
    assert (len(provider.calls), len(openrouter.requests)) == (1, 1)


def test_explore_offers_only_what_can_take_the_projects_work_for_less(project, openrouter):
    project.cases(1, tools=[{"name": "refund", "parameters": {"type": "object"}}])
    project.configure(lanes={"a": project.lane("tried-1", price={"input": 2, "output": 8})})
    project.run()
    able = {"supported_parameters": ["tools"]}
    openrouter.models = [
        listed("acme/fit", **able),
        listed("acme/mite-1b-instruct", **able),
        listed("acme/talker", supported_parameters=["temperature"]),
        listed("acme/dearer", "0.00002", **able),
    ]
    found = trials(read_scoreboard([project.folder]), refresh(openrouter.url), None, [project.folder])
    assert [trial.model for trial in found] == ["acme/fit"]


def test_explore_with_no_history_says_that_it_assumes(project):
    found = trials(read_scoreboard([project.folder]), bundled_list(), None)
    assert found and {trial.tokens_from for trial in found} == {"assumed"}


@pytest.mark.parametrize(
    "written",
    [
        *("2026-09-01", "2026/9/1", "2026.09.01", "20260901", "1.9.2026", "1. 9. 2026", "2026-09", "9/2026"),
        *("1 Sep 2026", "Sept 1st, 2026", "01-SEP-2026", " september  2026 ", "1. September 2026"),
    ],
)
def test_dates_as_people_write_them(written):
    assert parse_since(written) == date(2026, 9, 1)


def test_spans_times_and_days_that_can_only_be_one():
    assert parse_since("today") - parse_since("2 weeks ago") == parse_since("1d") - parse_since("15d") == timedelta(14)
    assert (
        parse_since("2026-09-01T12:00+02:00") == parse_since("2026-09-01 10:00") == datetime(2026, 9, 1, 10, tzinfo=UTC)
    )
    assert parse_since("13/09/2026") == parse_since("9/13/2026") == date(2026, 9, 13)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("01/09/2026", "can be 2026-01-09 or 2026-09-01"),
        *((text, "not a date") for text in ("1/9/26", "2026-02-30", "")),
    ],
)
def test_a_date_is_never_guessed(written, message):
    with pytest.raises(UserError, match=message):
        parse_since(written)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.dates(date(1970, 1, 1), date(2200, 1, 1)), st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%B %d, %Y"]))
def test_a_written_date_is_read_as_itself_or_called_ambiguous(day, form):
    try:
        assert parse_since(day.strftime(form)) == day
    except UserError as error:
        assert "/" in form and day.day <= 12 and str(day) in str(error)
