import json
import re
import shlex

import pytest
import yaml
from typer.testing import CliRunner

from bakeoff import run
from bakeoff.checks.judge.rubric import parse_rubric
from bakeoff.checks.judge.verdicts import read_scoring
from bakeoff.cli.main import app
from bakeoff.config.providers import PROVIDERS
from support.judging import verdict
from support.project import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def commands(page):
    return [shlex.split(line)[1:] for block in blocks(page, "sh") for line in block.strip().splitlines()]


@pytest.fixture
def bakeoff(bare, provider, monkeypatch):
    """The command in this process, with the hosted providers at the loopback and the steps run without Snakemake."""

    def launch(arguments):
        run(bare.folder, arguments[1])
        return 0

    for name in ("openai", "openrouter"):
        monkeypatch.setitem(PROVIDERS, name, type(PROVIDERS[name])(provider.url))
    monkeypatch.setattr("bakeoff.cli.race_runner.launch", launch)
    monkeypatch.chdir(bare.folder)
    bare.write("answer.txt", "ok")
    bare.write("verdict.json", verdict(4, "ok"))
    return lambda words: CliRunner().invoke(app, words, catch_exceptions=False).exit_code


def test_the_commands_of_the_page_on_races_work(bakeoff, bare):
    bare.write("my-tasks/year.md", "When?")
    bare.write("my-tasks/year.checks.json", blocks("docs/races.md", "json")[0])
    assert set(map(bakeoff, commands("docs/races.md"))) == {0}
    names = {path.parent.name for path in bare.folder.glob("results/*/RACE.md")}
    assert names == {"race-q", "twin-q", "olympiad-de", "olympiad-my-tasks"}
    assert [row["judge_status"] for row in bare.rows()] == ["not_requested", "judged"]


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_role_prompts_commands_run_and_judge_a_race(bakeoff, bare, provider, language):
    plan, *judging = commands(f"docs/roles/race-referee.{language}.md")
    assert (bakeoff(plan), provider.new_calls()) == (0, 0)
    assert list(map(bakeoff, [plan[:-1], *judging])) == [0, 0, 0]
    assert bare.rows()[0]["judge_status"] == "judged"


def test_the_configs_shown_load(project):
    project.case("c1")
    project.configure(**yaml.safe_load(blocks("docs/judge.md", "yaml")[0] + blocks("docs/races.md", "yaml")[0]))
    comparison = project.comparison()
    assert comparison.judge.head_to_head and len(comparison.lanes) == 3


def test_the_verdict_shown_fits_the_rubric_shown():
    rubric, shown = parse_rubric(blocks("docs/judge.md", "markdown")[0]), blocks("docs/judge.md", "json")[0]
    scores = read_scoring(shown, rubric, "It stopped since the disk was full.").scores
    assert [score.criterion for score in scores] == list(json.loads(shown)["scores"])


def test_llms_txt_names_only_pages_and_commands_that_exist(bakeoff):
    text = (ROOT / "llms.txt").read_text()
    links, names = re.findall(r"\]\((.*?)\)", text), set(re.findall(r"`bakeoff (\w+)", text))
    assert links and [link for link in links if not (ROOT / link).exists()] == []
    assert names and [name for name in names if bakeoff([name, "--help"])] == []
