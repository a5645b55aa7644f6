"""A short way through every library that bakeoff depends on. CI also takes it with the lowest versions allowed."""

import json

import openpyxl
import pytest
from typer.testing import CliRunner

import bakeoff
from bakeoff.cli.main import app
from support.serving import serving

ROWS = [{"city": "Oslo", "country": "Norway"}, {"city": "Lima", "country": "Peru"}]
CHECKS = [
    {"kind": "json", "schema": {"type": "object", "required": ["country"]}},
    {"kind": "regex", "pattern": "{{ country }}", "answer_key": True},
]


def test_every_command_has_help_and_refuses_an_unknown_option():
    for command in app.registered_commands:
        name = command.name or command.callback.__name__
        assert "Usage:" in CliRunner().invoke(app, [name, "--help"], catch_exceptions=False).output
    assert CliRunner().invoke(app, ["lint", "--nonsense"], catch_exceptions=False).exit_code == 2


def test_a_spreadsheet_is_run_priced_and_served(project, provider):
    project.configure(lanes={"a": project.lane("gpt-4.1", provider="openai", api_key_env="MOCK_KEY")})
    project.case("t", "Where is {{ city | upper }}?", CHECKS, table="rows.xlsx", template="jinja")
    book = openpyxl.Workbook()
    for row in (ROWS[0].keys(), *(row.values() for row in ROWS)):
        book.active.append(list(row))
    book.save(project.folder / "cases/t/rows.xlsx")
    provider.respond = lambda call: json.dumps({"country": "Norway" if "OSLO" in call.prompt else "Peru"})
    project.bakeoff("run", env={"MOCK_KEY": "dummy"}, expect=0)
    assert project.summary()["lanes"]["a"]["cost_per_accepted"] == pytest.approx((10 * 2 + 20 * 8) / 1e6)
    with serving(project, "serve") as served:
        for path in ("/", "/models", "/results/trial/report.html", "/results/trial/DECISION.md"):
            assert "gpt-4.1" in served.client.get(path).text


def test_a_parquet_table_ends_in_a_data_frame(project):
    parquet = pytest.importorskip("pyarrow.parquet", reason="the `parquet` extra is not installed")
    import pyarrow

    project.case("t", "Where is {{ city }}?", table="rows.parquet")
    parquet.write_table(pyarrow.Table.from_pylist(ROWS), project.folder / "cases/t/rows.parquet")
    assert list(bakeoff.run(project.folder).to_pandas()["accepted"]) == [True, True]
