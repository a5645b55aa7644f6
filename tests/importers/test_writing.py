"""What an import and a run leave on the disk, and what of it `git add .` takes."""

import os
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest

import bakeoff
from bakeoff.cli.init import init
from bakeoff.config.loading import load_comparison
from bakeoff.errors import UserError
from bakeoff.importers.writing import Destination
from support.logs import import_records, logged
from support.project import BAKEOFF
from support.repositories import git

CANARY = "canary@example.org"
FILES = {Path("a/case.yaml"): b"table: rows.csv\n", Path("a/rows.csv"): b"id\n1\n"}


def staged(top):
    git(top, "init", "-q")
    git(top, "add", ".")
    return {name: (top / name).read_text(errors="replace") for name in git(top, "ls-files").splitlines()}


def leaks(top):
    return [name for name, text in staged(top).items() if CANARY in text]


@pytest.fixture
def imported(tmp_path, provider):
    """A project inside an application's repository."""
    records = [logged(f"Is mail {n} from {CANARY} spam?", ["spam", "ham"][n % 2]) for n in range(12)]
    folder = import_records(tmp_path, records, base_url=provider.url).folder
    folder = Path(shutil.move(folder, tmp_path / "app/evals/support"))
    (folder / "config/config.yaml").write_text(
        f"name: support\ncases: [cases]\nattempts: 1\nlanes:\n  a: {{model: a, base_url: {provider.url}}}\n"
    )
    provider.respond = lambda call: CANARY
    (folder / ".env").write_text(f"KEY={CANARY}\n")
    return folder


def test_git_takes_no_row_result_packet_or_key(imported):
    assert leaks(imported.parents[1]) == []
    bakeoff.run(imported)
    subprocess.run([*BAKEOFF, "review", "--export", ".."], cwd=imported, check=True)
    assert list(imported.parent.glob("item-*/answer.txt"))
    (imported.parent / "notes.txt").write_text("mine")
    assert leaks(imported.parents[1]) == []
    names = {Path(name).name for name in staged(imported.parents[1])}
    assert {"config.yaml", "case.yaml", "notes.txt"} <= names


def test_a_run_protects_a_project_that_has_no_gitignore(imported):
    for path in list(imported.rglob(".gitignore")):
        path.unlink()
    (imported / "packet/item-1").mkdir(parents=True)
    for name in "marks.csv", "item-1/answer.txt":
        (imported / "packet" / name).write_text(CANARY)
    bakeoff.run(imported)
    assert leaks(imported.parents[1]) == []


def test_rows_and_evidence_can_be_shared_on_purpose_and_stay_so(imported):
    bakeoff.run(imported)
    rows = imported / "cases/support/.gitignore"
    rows.write_text(rows.read_text().replace("\n*", "\n# *"))
    with (imported / "results/.gitignore").open("a") as file:
        file.write("!/evidence/\n")
    bakeoff.run(imported)
    assert {Path(name).parts[:2] for name in leaks(imported)} == {("cases", "support"), ("results", "evidence")}


@pytest.mark.parametrize("line", [".env/", "/.env/", "# .env/", " .env"])
def test_a_line_that_does_not_cover_the_file_of_keys_is_not_taken_for_one(imported, line):
    (imported / ".gitignore").write_text(f"{line}\n")
    bakeoff.run(imported)
    assert leaks(imported) == []


@pytest.mark.parametrize("own", [b"build/", b"\xef\xbb\xbfbuild/\r\n", b"# caf\xe9\nbuild/\n.env.example\n"])
def test_init_adds_to_a_gitignore_that_is_there(tmp_path, own):
    (tmp_path / ".gitignore").write_bytes(own)
    init(tmp_path)
    for name in ".env", "build/x", "results/demo/report.html", ".snakemake/log":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(CANARY)
    assert leaks(tmp_path) == []
    assert (tmp_path / ".gitignore").read_bytes().startswith(own)
    assert "results/README.md" in staged(tmp_path)


def ended_at(step, work, end):
    """Does the work in a child that `end`s at that renaming of a file. Returns whether it got through."""
    if not (child := os.fork()):
        steps = count()

        def watched(real):
            return lambda *paths: end() if next(steps) == step else real(*paths)

        os.rename, os.replace = watched(os.rename), watched(os.replace)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("end", [interrupt, lambda: os._exit(9)], ids=["Ctrl-C", "killed"])
def test_an_import_that_ends_at_any_step_can_be_repeated(tmp_path, end):
    for step in count():
        project = tmp_path / str(step)

        def write(project=project):
            Destination.free(project, "job").write("name: job\n", FILES)

        if ended_at(step, write, end):
            break
        assert not (project / "config/config.yaml").exists()
        assert end is not interrupt or list((project / "cases").iterdir()) == []
        write()
        found = {path.relative_to(project / "cases") for path in (project / "cases").rglob("*") if path.is_file()}
        assert found == {Path("job", name) for name in (*FILES, ".gitignore")}
        with pytest.raises(UserError, match="exists already"):
            write()
    assert step > len(FILES)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_init_that_was_killed_can_be_repeated(tmp_path):
    assert not ended_at(12, lambda: init(tmp_path), lambda: os._exit(9))
    init(tmp_path)
    assert load_comparison(tmp_path).cases
