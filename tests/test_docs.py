"""The manual's links, commands and examples."""

import re
import shlex

import pytest
import yaml
from typer.main import get_command

from bakeoff.cli.main import app
from bakeoff.config.loading import parse_comparison
from bakeoff.config.plugins import CHECKS
from bakeoff.config.validation import completed
from bakeoff.config.yaml_text import parse_yaml
from bakeoff.installation import SCHEMAS
from bakeoff.reports import reference
from bakeoff.web.manual import SHIPPED
from support.project import ROOT
from support.provider import Answer

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "config/README.md", ROOT / "llms.txt"])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def is_shipped(path):
    return path.resolve().relative_to(ROOT).parts[0] in SHIPPED


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not is_shipped(page) or is_shipped(target), f"{path} is not part of the installed manual"
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], path


@each_page
def test_commands_and_their_options_exist(page):
    commands = get_command(app).commands
    for name, rest in re.findall(r"(?:^|`)bakeoff ([a-z]+)\b([^`#\n|]*)", "\n".join(code_in(page)), re.MULTILINE):
        assert name in commands
        known = {option for parameter in commands[name].params for option in parameter.opts + parameter.secondary_opts}
        assert name == "run" or set(re.findall(r"(?<![\w-])--[a-z-]+", rest)) <= known | {"--help"}, (name, rest)


def code_in(page):
    return [*blocks(page, "sh"), *re.findall(r"`bakeoff [^`\n]+`", page.read_text())]


@pytest.mark.parametrize("page", ["docs/config.md", "docs/lanes.md"])
def test_the_configs_shown_load(page, project):
    project.case("claims")
    project.case("demo")
    project.write("old.jsonl", '{"id": "demo", "model": "gpt-4", "answer": "ok"}')
    for block in blocks(ROOT / page, "yaml"):
        document = {"name": "shown", "cases": ["cases"]} | parse_yaml(block, page)
        assert len(parse_comparison(document, project.folder, page).lanes) == len(document["lanes"])


def test_the_readme_and_llms_txt_lead_to_every_page():
    for index in ("README.md", "llms.txt"):
        text = (ROOT / index).read_text()
        assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text] == [], index


def test_the_tables_of_config_keys_are_those_of_the_schema():
    page = reference.PAGE.read_text()
    assert page == reference.with_current_tables(page), "run python -m bakeoff.reports.reference"


def test_the_pages_on_cases_and_checks_name_every_key():
    case = yaml.safe_load((SCHEMAS / "case.schema.yaml").read_text())
    checks = [completed(case["$defs"]["check"], {"kind": kind}) for kind in CHECKS.built_in]
    for page, parts in (("cases", [case]), ("checks", checks)):
        text = (ROOT / f"docs/{page}.md").read_text()
        assert [key for part in parts for key in part["properties"] if f"`{key}" not in text] == []


def test_the_tutorial_prints_what_it_shows(project, provider):
    page = ROOT / "docs/tutorial.md"
    imported, too_few, enough = (" ".join(block.split()) for block in blocks(page, "text"))
    table = project.write("tickets.csv", blocks(page, "csv")[0])
    assert imported in " ".join(project.bakeoff(*shlex.split(blocks(page, "sh")[0])[1:], expect=0).said.split())

    project.folder /= "tickets"
    project.write("cases/tickets/prompt.md", blocks(page, "markdown")[0])
    project.config = yaml.safe_load((project.folder / "config/config.yaml").read_text())
    lanes = {name: lane | {"base_url": provider.url} for name, lane in project.config["lanes"].items()}
    project.configure(lanes=lanes, volume_per_month=200000)
    rows = [line.split(",") for line in table.read_text().splitlines()[1:]]

    def respond(call):
        usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.01 if "gpt" in call.model else 0.001}
        return Answer(next(queue for ticket, _, queue in rows if ticket in call.prompt), usage=usage)

    def run():
        return " ".join(project.bakeoff("run", expect=0, env={"OPENROUTER_API_KEY": "a-key-for-the-test"}).said.split())

    provider.respond = respond
    assert too_few in run() and provider.new_calls() == 12
    with (project.folder / "cases/tickets/tickets.csv").open("a") as file:
        file.writelines(f"Order {n}: {','.join(rows[n % 6])}\n" for n in range(65))
    assert enough in run() and provider.new_calls() == 130
