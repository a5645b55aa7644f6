"""Two copies of a project work apart, and their evidence is then merged."""

import shutil
import subprocess
from datetime import datetime

import pytest

from bakeoff.history.rows import read_scoreboard
from bakeoff.store import store
from bakeoff.store.marks import MarkedAnswers, save_marks
from bakeoff.store.records import FrozenVersion, Mark, now
from bakeoff.store.store import Store
from support.project import Project


def git(folder, *words):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *settings, *words], cwd=folder, check=True, capture_output=True)


def by_copy(one, other):
    shutil.copytree(one.evidence, other.evidence, dirs_exist_ok=True)
    shutil.copytree(other.evidence, one.evidence, dirs_exist_ok=True)


def by_git(one, other):
    for project in (one, other):
        git(project.evidence, "init")
        git(project.evidence, "add", ".")
        git(project.evidence, "commit", "-m", "Evidence")
    for target, source in ((one, other), (other, one)):
        git(target.evidence, "pull", "--no-rebase", "--no-edit", "--allow-unrelated-histories", source.evidence)


@pytest.mark.parametrize("merge", [by_copy, by_git])
def test_merged_copies_keep_every_answer_and_mark_and_agree(tmp_path, provider, merge):
    copies = [Project(tmp_path / name, provider) for name in ("one", "other")]
    for project, answer in zip(copies, ["ok", "no"], strict=True):
        provider.respond = lambda call, answer=answer: answer
        project.cases(6)
        project.configure(attempts=1)
        project.run()
        for case in ("c01", "c02", "c03", "c04"):
            attempt = project.record("run", case)["attempts"][0]["id"]
            mark = Mark(attempt=attempt, reviewer=project.folder.name, at=now(), accepted=False)
            save_marks(Store(project.evidence), [mark])
        project.run()
    assert provider.new_calls() == 12

    merge(*copies)
    for project in copies:
        assert len(list(project.evidence.glob("cells/*/*/attempt.*.json"))) == 12
        assert len(MarkedAnswers(Store(project.evidence)).all) == 8
        assert [row["accepted"] for row in project.run()] == [False] * 4 + [True] * 2  # the earlier answers count
    one, other = copies
    assert (one.rows(), provider.new_calls()) == (other.rows(), 0)
    assert one.summary()["lanes"] == other.summary()["lanes"]
    assert read_scoreboard([one.folder]).rows == read_scoreboard([other.folder]).rows


def test_a_record_comes_after_what_its_copy_holds_though_the_clock_stands_still_or_is_behind(tmp_path, monkeypatch):
    record_dir = Store(tmp_path).record_dir("versions", "abc")
    records = [FrozenVersion(harness="codex", version=str(n), at="") for n in range(20)]
    record_dir.append("version", records[0])
    record_dir.paths("version")[0].rename(record_dir.folder / "version.0001.json")
    record_dir.append("version", records[1])

    class Stopped:
        now = staticmethod(lambda zone: datetime(2001, 1, 1, tzinfo=zone))

    monkeypatch.setattr(store, "datetime", Stopped)
    for record in records[2:]:
        record_dir.append("version", record, durable=False)
    assert record_dir.read("version", FrozenVersion) == records
