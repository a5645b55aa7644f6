import pytest

from bakeoff.checks.base import Context
from bakeoff.checks.command import Command
from bakeoff.checks.output import Output
from bakeoff.store import corrections
from support.agents import attempt, content, needs_sandbox, shell
from support.repositories import git, try_work

FIX = "echo 'def add(a, b): return a + b' > src/calc.py"
# What an editable install does: it writes the checkout's absolute path into the environment.
SETUP = (
    'mkdir deps && echo "$PWD/src" > deps/path && date +%s$$ > deps/stamp && od -An -N8 -x /dev/urandom >> deps/stamp'
)
TEST = "import sys; sys.path.insert(0, open('deps/path').read().strip()); import calc"
TEST += "; assert calc.add(2, 3) == 5, 'bad sum'"


@pytest.fixture(autouse=True)
def repository(project, tmp_path, monkeypatch):
    """The case names a commit with a bug, which a later commit mends."""
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "the repository"
    (folder / "src").mkdir(parents=True)
    files = {
        "src/calc.py": "def add(a, b): return a - b\n",
        "test.py": "",
        "old.txt": "old\n",
        ".gitignore": "build/\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Add calc")
    commit = git(folder, "rev-parse", "HEAD")
    (folder / "src/calc.py").write_text("def add(a, b): return a + b  # LATER\n")
    git(folder, "commit", "-qam", "LATER")
    project.write("cases/c/hidden/test.py", TEST)
    spec = {"source": str(folder), "commit": commit, "setup": [SETUP], "hidden_tests": "hidden"}
    project.case("c", checks=[{"kind": "command", "run": ["python", "test.py"]}], repository=spec)
    return folder, spec


def test_hidden_tests_run_on_the_agents_edits_and_replace_its_own(project, repository):
    before = {path: path.read_bytes() for path in repository[0].rglob("*") if path.is_file()}
    lanes = {
        "a": FIX,
        "guts-the-test": "echo pass > test.py",
        "moves-the-path": f"mkdir x; {FIX.replace('src', 'x')}; echo x > deps/path",
    }
    project.configure(lanes={name: shell(work) for name, work in lanes.items()}, attempts=1)
    assert [row["status"] for row in project.run()] == ["pass", "fail", "fail"]
    assert {path: path.read_bytes() for path in repository[0].rglob("*") if path.is_file()} == before


def test_the_checkout_holds_no_later_history_and_no_hidden_test(project):
    look = "git log --all --oneline; git cat-file --batch-all-objects --batch | tr -cd '[:print:]'"
    look += "; cat test.py; grep -rs 'the repo' .git; git status -s"
    answer = attempt(project, **shell(look)).answer
    assert "Add calc" in answer
    assert not any(word in answer for word in ("LATER", "bad sum", "the repo", "??"))


def test_the_setup_runs_once(project):
    first, second = (attempt(project, **shell(f"cat deps/stamp; {more}")) for more in ("echo x > deps/stamp", ":"))
    assert first.answer == second.answer != ""


def test_the_diff_applies_to_the_commit_even_if_the_agent_committed(project, repository):
    work = f"{FIX}; rm old.txt; echo new > 'a b.txt'; mkdir build; touch build/x; git add -A; git commit -qm done"
    reply = attempt(project, **shell(work))
    assert (reply.failure, sorted(reply.files), reply.deleted) == (None, ["a b.txt", "src/calc.py"], ("old.txt",))
    folder, spec = repository
    git(folder, "checkout", "-q", spec["commit"])
    git(folder, "apply", "--index", project.write("kept.diff", content(project, reply.diff)))
    assert git(folder, "diff", "--cached", "--name-status").split("\n") == [
        "A\ta b.txt",
        "D\told.txt",
        "M\tsrc/calc.py",
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [({"setup": ["echo no such package; exit 1"]}, "no such package"), ({"commit": "1" * 40}, "cannot fetch")],
)
def test_a_checkout_that_cannot_be_made_is_a_setup_error(project, repository, change, said):
    project.case("c", repository=repository[1] | change)
    failure = attempt(project, **shell(FIX)).failure
    assert failure.layer == "setup"
    assert said in failure.message


def test_work_inside_a_submodule_a_linked_folder_or_a_tracked_but_ignored_file_is_kept(project, repository):
    folder, spec = repository
    (folder / "build").mkdir()
    (folder / "build/tracked").write_text("old")
    (folder / "link").symlink_to("src")
    git(folder, "add", "-f", ".")
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{spec['commit']},module")
    git(folder, "commit", "-qm", "Add oddities")
    project.case("c", repository=spec | {"commit": "HEAD"})
    reply = attempt(
        project, **shell("rm link; mkdir link; for f in module/x link/x build/tracked ':(x)*'; do echo > $f; done")
    )
    assert (sorted(reply.files), reply.deleted) == ([":(x)*", "build/tracked", "link/x", "module/x"], ("link",))


@needs_sandbox
def test_a_copy_of_the_code_that_is_installed_on_the_machine_is_out_of_reach(project, tmp_path, monkeypatch):
    site = tmp_path / "tools/lib/python3/site-packages"
    for path in (
        site / "calc.py",
        site / "other.py",
        tmp_path / "tools/bin/x",
        tmp_path / "clone/lib/calc/__init__.py",
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"[{path.stem}]")
    (site / "editable.pth").write_text(f"{tmp_path}/clone/lib\n")
    monkeypatch.setenv("PATH", f"{tmp_path}/tools/bin:{tmp_path}/clone/bin", prepend=":")
    look = f"cat {site}/*.py {tmp_path}/clone/lib/calc/* 2> /dev/null"
    assert attempt(project, **shell(f"{look}; true")).answer == "[other]"
    comparison = project.comparison()
    check = Command(kind="command", run=("sh", "-c", look))
    assert check.evaluate(Output("x"), Context(comparison.cases[0], comparison)).output == "[other]"


def test_a_setup_that_reads_the_code_runs_again_on_the_work(project, repository):
    spec = repository[1] | {"setup": ["mkdir deps built && cp src/calc.py built && echo built > deps/path"]}
    project.case("c", checks=[{"kind": "command", "run": ["python", "test.py"]}], repository=spec)
    assert try_work(project, a=FIX)["a"]["status"] == "pass"
    project.case("c", repository=spec | {"commit": "HEAD"})
    assert "LATER" in attempt(project, **shell("cat built/calc.py")).answer


def test_answers_from_before_agents_worked_as_at_home_are_kept_and_confound_a_comparison(project, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(corrections, "CORRECTIONS", ())
        old = try_work(project, old=FIX)["old"]
    project.configure(lanes={"old": shell(FIX), "new": shell(FIX, model="other")})
    assert project.run()[0]["started_at"] == old["started_at"]
    assert "repository's own Python" in str(project.summary()["versus_baseline"]["new"]["gates"])
    project.configure(round="2")
    project.run()
    assert "repository's own Python" not in str(project.summary())
