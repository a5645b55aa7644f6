"""Cases from a repository's history."""

import csv
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
import yaml

from bakeoff.errors import UserError
from bakeoff.importers.base import ImportOptions
from bakeoff.importers.formats import run_import
from bakeoff.importers.git.commits import history
from bakeoff.importers.git.messages import message_warnings
from support.agents import shell
from support.project import BAKEOFF, ROOT
from support.repositories import FIX, FIXED, PYTEST, SETUP, START, commit, git, try_work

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
    newest = fix(folder, "c", "Fix #12: say c")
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


def test_a_branch_whose_test_and_fix_are_apart_is_one_case(project, tmp_path):
    folder = tmp_path / "r"
    commit(folder, "Start", RUN)
    git(folder, "branch", "-M", "main")
    git(folder, "checkout", "-qb", "apart")
    commit(folder, "Show that the code lacks a", {"tests/a": "grep -q a code"})
    git(folder, "checkout", "-qb", "together", "main")
    whole = commit(folder, "The other file must say b", {"other": "b", "tests/b": "grep -q b other"})
    commit(folder, "Tidy up after it", {"third": ""})
    git(folder, "checkout", "-q", "main")
    git(folder, "merge", "--no-ff", "--no-edit", "together")
    git(folder, "checkout", "-q", "apart")
    git(folder, "merge", "--no-edit", "main")
    commit(folder, "Make the code say a", {"code": "a"})
    git(folder, "checkout", "-q", "main")
    git(folder, "merge", "--no-ff", "-m", "Merge pull request #1 from t/apart\n\nSay a", "apart")
    rows, summary = imported(project, folder)
    assert [row["fix"] for row in rows] == [git(folder, "rev-parse", "HEAD"), whole]
    assert rows[0]["prompt"] == "Say a\n\nShow that the code lacks a\n\nMake the code say a"
    assert "Dropped 1 commit:" in summary
    project.configure(cases=["cases/trial"], lanes={"a": shell("echo a > code")}, attempts=1)
    assert [row["status"] for row in project.run()] == ["pass", "fail"]


def test_a_message_that_says_nothing_is_left_out_until_its_prompt_is_written(project, tmp_path):
    commit(tmp_path / "r", "Start", RUN)
    fix(tmp_path / "r", "a")
    mute = [fix(tmp_path / "r", word, text) for word, text in (("b", "Merge commit from fork"), ("c", "Fix #12"))]
    rows, summary = imported(project, tmp_path / "r", commits=1)
    assert "Imported 1 commit" in summary and all(f"- {one[:7]} " in summary for one in mute)
    project.configure(cases=["cases/trial"])
    assert [case.row["fix"] for case in project.comparison().cases] == [rows[2]["fix"]]
    table = project.folder / "cases/trial/commits.csv"
    table.write_text(table.read_text().replace(f"{mute[0][:7]},,", f"{mute[0][:7]},Say b,"))
    assert [case.prompt[:5] for case in project.comparison().cases] == ["Say b", "The c"]


def test_code_under_a_folder_named_spec_is_the_works_to_change(project, tmp_path):
    folder = tmp_path / "r"
    commit(folder, "Start", RUN | {"lib/main.js": "require('./spec/a')", "lib/spec/a.js": ""})
    both = {"lib/spec/a.js": "// half", "code": "rest", "tests/new": "grep -qr half lib && grep -q rest code"}
    commit(folder, "Say half and the rest", both)
    commit(folder, "Say more in the spec", {"lib/spec/a.js": "// half more", "tests/more": "grep -qr more lib"})
    assert len(imported(project, folder)[0]) == 2
    project.configure(cases=["cases/trial"], attempts=1)
    lines = {"half": "echo rest > code", "own_way": "echo rest > code; echo half more > lib/spec/b.js"}
    project.configure(lanes={name: shell(line) for name, line in lines.items()})
    seen = {(row["lane"], row["status"], row["touched_tests"]) for row in project.run()}
    assert seen == {("half", "fail", False), ("own_way", "pass", False)}


def test_a_test_file_that_lacks_a_package_stops_the_import(project, tmp_path):
    commit(tmp_path / "r", "Start", START | {"tests/test_time.py": "import libfreeze\ndef test_a(): pass\n"})
    commit(tmp_path / "r", "The total must be the sum of the prices", FIXED)
    with pytest.raises(UserError, match=r"tests.test_time: ModuleNotFoundError: No module named 'libfreeze'"):
        imported(project, tmp_path / "r", shlex.join(PYTEST), setup=tuple(SETUP))
    assert list(project.folder.iterdir()) == []


def test_ctrl_c_ends_a_commit_whose_trial_is_just_being_started(tmp_path):
    commit(tmp_path / "r", "Start", RUN)
    fix(tmp_path / "r", "a", **{"tests/slow": "sleep 45"})
    fix(tmp_path / "r", "b", **{"tests/slow": None})
    interrupted = """
import time
from bakeoff.cli.main import main
from bakeoff.importers.git import selection

class Pool(selection.ThreadPoolExecutor):
    def submit(self, *task):
        is_first, future = not self._threads, super().submit(*task)
        if is_first:
            return future
        time.sleep(0.5)
        raise KeyboardInterrupt

selection.ThreadPoolExecutor = Pool
main()
"""
    command = [sys.executable, "-c", interrupted, "import", "r", "--into", "p", "--test", "sh run.sh {junit}"]
    assert subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, timeout=40).returncode == 0


def test_an_import_that_is_stopped_writes_what_it_has_kept(project, tmp_path):
    commit(tmp_path / "r", "Start", RUN)
    fix(tmp_path / "r", "a", **{"tests/slow": "sleep 600"})
    kept = fix(tmp_path / "r", "b", **{"tests/slow": None})
    command = [*BAKEOFF, "import", "r", "--into", "p", "--test", "sh run.sh {junit}"]
    # A test run in the background inherits that Ctrl-C is ignored.
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as running:
        next(line for line in running.stderr if b"kept: 1 test" in line)
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == 0
    assert re.findall(r"\w{40}", (tmp_path / "p/cases/r/commits.csv").read_text()) == [kept]


# What pip does for `-e .` with a version from the code or the history, and for a plain `.`.
PIP = """#!/bin/sh
cat pyproject.toml code.py > /dev/null; git rev-parse HEAD > _version.py
d=.venv/lib/python3/site-packages/r.dist-info; mkdir -p $d; touch .venv/pyvenv.cfg
echo "file://$PWD" > $d/direct_url.json; if [ $2 = -e ]; then echo r.pth,,; else echo code.py,,; fi > $d/RECORD
"""


@pytest.mark.parametrize(
    ("setup", "setups"),
    [("./pip install -e .", 2), ("./pip install .", 3), ("./pip install -e . && cp code.py .venv", 3)],
)
def test_commits_share_a_setup_that_only_points_to_their_code(project, tmp_path, capsys, setup, setups):
    folder, project_file = tmp_path / "r", "[project]\ndependencies = [{}]\n[tool.ruff]\nline-length = {}\n".format
    commit(folder, "Start", RUN | {"pip": PIP, "code.py": "", "pyproject.toml": project_file("", 1)})
    (folder / "pip").chmod(0o755)
    for word, needs in ("a", ""), ("b", "'x'"), ("c", "'x'"):
        others = {"code.py": word, "docs/requirements.txt": word, "pyproject.toml": project_file(needs, ord(word))}
        commit(folder, "Other work", others)
        fix(folder, word)
    assert len(imported(project, folder, setup=(setup,))[0]) == 3
    assert capsys.readouterr().err.count("Setting up") == setups


def test_a_flaky_test_counts_for_no_commit(project, tmp_path, monkeypatch):
    """The test is made to fail on every second run, since chance would make this one flaky too."""
    from bakeoff.checks import suite
    from bakeoff.importers.git import selection

    monkeypatch.setattr(selection, "_AT_ONCE", 1)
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


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not on PATH")
def test_the_manuals_lines_for_cargo_work(project, tmp_path):
    [(setup, test)] = re.findall(r"\| Cargo \| `(.*)` \| `(.*)` \|", (ROOT / "docs/repositories.md").read_text())
    code = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test] fn zero() { assert_eq!(add(0, 0), 0) }\n"
    package = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    commit(tmp_path / "r", "Start", {"Cargo.toml": package, "src/lib.rs": code})
    new = '#[test] fn sum() { println!("<]]>"); assert_eq!(calc::add(1, 2), 3) }\n'
    commit(tmp_path / "r", "add must give the sum", {"src/lib.rs": code.replace("a - b", "a + b"), "tests/sum.rs": new})
    imported(project, tmp_path / "r", test, setup=(setup,))
    project.configure(cases=["cases/trial"])
    rows = try_work(project, right="sed -i 's/a - b/b + a/' src/lib.rs", wrong="sed -i 's/a - b/3/' src/lib.rs")
    assert [(row["status"], row["tests"]["broken"]) for row in rows.values()] == [("pass", 0), ("fail", 1)]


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
