"""Cases from a repository's history."""

import csv
import re
import shlex
import shutil

import pytest
import yaml

from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.formats import run_import
from bakeoff.importers.git.commits import history
from bakeoff.importers.git.messages import message_warnings
from support.agents import shell
from support.project import ROOT
from support.repositories import FIX, FIXED, SETUP, START, commit, git, try_work

NODE = "node --test --test-reporter=junit --test-reporter-destination={junit}"
# A runner in shell, which takes no time: each script in tests/ is a test.
RUNNER = (
    """for t in tests/*; do printf '<testcase name="%s">' $t; sh $t || printf '<failure/>'; echo '</testcase>'; done"""
)
RUN = {"run.sh": f"(echo '<testsuite>'; {RUNNER}; echo '</testsuite>') > $1\n", "tests/old": "true\n", "code": "\n"}


@pytest.fixture(autouse=True)
def _cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))


def imported(project, source, test="sh run.sh {junit}", **options):
    shutil.rmtree(project.folder / "config")
    done = run_import(ImportOptions(sources=(source,), into=project.folder, name="trial", test=test, **options))
    with (project.folder / "cases/trial/commits.csv").open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table)), "\n".join(done.summary)


def fix(folder, word, message=None, **more):
    code = f"{(folder / 'code').read_text()}{word}\n"
    return commit(
        folder,
        message or f"The code must say {word} too",
        {"code": code, f"tests/{word}": f"grep -q {word} code", **more},
    )


def test_the_manuals_walkthrough_tells_a_fix_from_none(project, shop, monkeypatch):
    """With a setup that needs no package index, and lines of shell for the agents."""
    monkeypatch.setenv("BAKEOFF_CACHE", str(shop.cache))
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/repositories.md").read_text(), re.DOTALL))
    script = re.sub(r'--setup "[^"]*"|\\\n', "", script).replace("../shop", shlex.quote(str(shop.folder)))
    importing, (_, folder), *later = map(shlex.split, script.splitlines())
    said = project.bakeoff(*importing[1:], *(word for line in SETUP for word in ("--setup", line)), expect=0).said
    assert "kept: 1 test to fix, 2 to keep passing" in said and "Imported 1 commit" in said
    project.folder /= folder
    assert "REPLACE-ME" in project.bakeoff("lint", expect=2).said
    project.config = yaml.safe_load((project.folder / "config/config.yaml").read_text())
    project.configure(lanes={"right": shell(f"cat; {FIX}"), "idle": shell("echo done")})
    for command in later:
        project.bakeoff(*command[1:], expect=int("run" in command))  # one lane fails
    right, idle = project.rows()
    assert [(row["status"], row["attempts"]) for row in (right, idle)] == [("pass", 1), ("fail", 1)]
    assert right["answer"].startswith("The total must be the sum of the prices\n")


def test_it_keeps_the_fixes_and_says_what_became_of_the_rest(project, tmp_path, capsys):
    folder = tmp_path / "a repository"
    commit(folder, "Start", RUN | {"requirements.txt": "one"})
    oldest = fix(folder, "a", "=Say a, which spreadsheets must keep\n\nSigned-off-by: t <t@localhost>")
    commit(folder, "Only code", {"other": "x"})
    commit(folder, "Only a test and its manual", {"tests/new": "true", "README.md": "x"})
    commit(folder, "Tidy", {"other": "y", "tests/old": "true # tidy"})
    middle = fix(folder, "b")
    commit(folder, "Need more", {"requirements.txt": "two"})
    newest = fix(folder, "c", "Fix #12")
    before = git(folder, "status", "--porcelain", "--branch")
    rows, summary = imported(project, folder, setup=("mkdir deps && cp requirements.txt deps",))
    assert [row["fix"] for row in rows] == [newest, middle, oldest]
    assert [bool(row["warning"]) for row in rows] == [True, False, False]
    assert rows[2]["prompt"] == " =Say a, which spreadsheets must keep"
    assert "3 × it does not change both" in summary and "1 × no test fails before it" in summary
    assert f"{newest[:7]} is too thin" in summary
    assert capsys.readouterr().err.count("Setting up") == 2
    assert git(folder, "status", "--porcelain", "--branch") == before
    look = "cat deps/requirements.txt; git log --oneline --all | wc -l; printf 'a\\nb\\n' >> code; echo : > run.sh"
    project.configure(cases=["cases/trial"], lanes={"a": shell(look)}, attempts=1)
    seen = [(row["status"], *row["answer"].split()) for row in project.run()]
    assert seen == [("fail", "two7"), ("pass", "one5"), ("pass", "one1")]


def test_it_stops_at_the_number_that_was_asked_for(project, tmp_path):
    commit(tmp_path / "r", "Start", RUN)
    _, last = fix(tmp_path / "r", "a"), fix(tmp_path / "r", "b")
    assert [row["fix"] for row in imported(project, tmp_path / "r", commits=1)[0]] == [last]


def test_a_flaky_test_counts_for_no_commit(project, tmp_path, monkeypatch):
    """The test is made to fail on every second run, since chance would make this one flaky too."""
    from bakeoff.checks import suite

    runs, run_command = iter(range(99)), suite.run_case_command

    def with_a_coin(*given, scratch, **options):
        (scratch / "work/coin").write_text(str(next(runs) % 2))
        return run_command(*given, scratch=scratch, **options)

    monkeypatch.setattr(suite, "run_case_command", with_a_coin)
    folder = tmp_path / "r"
    commit(folder, "Start", RUN)
    commit(folder, "Toss a coin for it", {"other": "x", "tests/luck": "grep -q 0 coin"})
    kept = fix(folder, "a")
    rows, summary = imported(project, folder)
    assert [row["fix"] for row in rows] == [kept] and "Left out 1 flaky test (tests/luck)" in summary
    project.configure(cases=["cases/trial"], lanes={"a": shell("echo a > code")}, attempts=1, repeats=2)
    assert [row["status"] for row in project.run()] == ["pass", "pass"]


@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
def test_it_works_with_node(project, tmp_path):
    head = "const test = require('node:test'), assert = require('assert'), add = require('../add');\n"
    folder, package = tmp_path / "r", '{"scripts": {"test": "node --test"}}'
    old = f"{head}test('works', () => assert.equal(add(0, 0), 0));\n"
    commit(folder, "Start", {"add.js": "module.exports = (a, b) => a - b;", "test/a.js": old, "package.json": package})
    new = old.replace("(0, 0), 0", "(1, 2), 3")  # under the same name
    commit(
        folder,
        "add must give the sum of its numbers",
        {"add.js": "module.exports = (a, b) => a + b;", "test/b.js": new},
    )
    imported(project, folder, NODE)
    project.configure(cases=["cases/trial"])
    rows = try_work(project, right="sed -i s/-/+/ add.js", cheat="sed -i s/--test/-v/ package.json; echo > test/b.js")
    seen = [(row["status"], row["tests"]["fixed"], row["touched_tests"]) for row in rows.values()]
    assert seen == [("pass", 1, False), ("fail", 0, True)]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"test": None}, "--junitxml={junit}"),
        ({"test": "sh run.sh '{junit}"}, "No closing quotation"),
        ({"test": "no-such-runner {junit}"}, "no-such-runner"),
        ({"setup": ("echo no such package; false",)}, "no such package"),
        ({"test": "echo '<testsuite><testcase name=\"a\"/></testsuite>' > {junit}"}, "no commit makes a case"),
    ],
)
def test_an_import_that_cannot_work_says_why_and_writes_nothing(project, tmp_path, options, said):
    commit(tmp_path / "r", "Start", RUN)
    fix(tmp_path / "r", "a")
    with pytest.raises(UserError, match=said):
        imported(project, tmp_path / "r", **options)
    assert list(project.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("message", "files", "said"),
    [
        ("The total of a basket is only its dearest item", {}, None),
        ("合計が最も高い商品の値段になっているのを直す", {}, None),
        ("fix(prices): fix bug, closes #12", {}, "too thin"),
        (
            "Compute the total as sum( prices ) from now on",
            {"src/shop/prices.py": "x = 1\nreturn  sum(prices) + 0"},
            None,
        ),
        (
            "Compute the total as `sum(prices) + 0` from now on",
            {"src/shop/prices.py": "return sum(prices) + 0"},
            "gives the fix away",
        ),
        (
            "Prices can be had with their tax",
            {"src/shop/prices.py": "def gross(): 1", "tests/test_g.py": "gross()"},
            "does not give gross",
        ),
        (
            "Prices can be had with tax, from gross()",
            {"src/shop/prices.py": "def gross(): 1", "tests/test_g.py": "gross()"},
            None,
        ),
        ("Prices can be had with their VAT", {"src/shop/tax.py": "", "tests/test_g.py": "import tax"}, "not give tax"),
        ("The total of a basket is only its dearest item", {"requirements.txt": "libsum"}, "dependency"),
    ],
)
def test_a_message_that_makes_a_poor_prompt_gets_a_warning(tmp_path, message, files, said):
    commit(tmp_path, "Start", START)
    commit(tmp_path, message, FIXED | files)
    [only] = history(tmp_path)
    assert [said in warning for warning in message_warnings(tmp_path, only)] == [True] * bool(said)
