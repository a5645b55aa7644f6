"""What the machine and the user can do to a run, without a loss of answers or a wrong result."""

import errno
import fcntl
import os
import resource
import tracemalloc

import pytest

from bakeoff.config import inputs
from bakeoff.errors import UserError
from bakeoff.reports.html import page
from support.agents import needs_bubblewrap, shell
from support.project import BAKEOFF
from support.provider import Answer


def refusing(number):
    def refuse(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return refuse


def test_inputs_that_are_swapped_for_older_files_during_a_run_are_not_answered(project, provider, monkeypatch):
    monkeypatch.setattr(inputs, "_CLOCK_SLACK_S", -3600)  # every file counts as old
    project.case("one")
    project.configure(repeats=3)
    folder = project.write("cases/one/inputs/note.txt", "the first").parent
    other = project.write("elsewhere/note.txt", "the other").parent

    def swap(call):
        folder.rename(project.folder / "former")
        other.rename(folder)
        return "ok"

    provider.respond = swap
    assert [row["status"] for row in project.run()] == ["pass", "error", "error"]
    assert project.record("run", "one", repeat=2)["failure"]["detail"] == "edited"
    assert provider.new_calls() == 1


@pytest.mark.parametrize("content", [b"", b"{}", b"\0" * 300])
def test_emptied_verdicts_are_made_again_with_no_call(project, provider, content):
    provider.respond = lambda call: "ok" if call.is_retry or call.prompt.endswith("1") else "no"
    project.cases(3)
    before = project.run()
    provider.new_calls()
    for path in project.evidence.glob("cells/*/*/check-*.json"):
        path.write_bytes(content)
    assert (project.run(), provider.new_calls()) == (before, 0)


def test_a_file_system_without_hard_links_or_fsync_stores_every_answer(project, provider, monkeypatch):
    monkeypatch.setattr(os, "link", refusing(errno.EPERM))
    monkeypatch.setattr(os, "fsync", refusing(errno.EINVAL))
    project.cases(2)
    assert [row["status"] for row in project.run()] == ["pass", "pass"]
    project.run()
    assert provider.new_calls() == 2


def test_a_file_system_without_locks_is_refused_before_the_first_call(project, provider, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", refusing(errno.ENOLCK))
    project.cases(2)
    with pytest.raises(UserError, match="cannot lock it"):
        project.run()
    assert provider.new_calls() == 0


@pytest.mark.parametrize(("hard", "warned"), [(128, True), (4096, False)])
def test_a_low_limit_on_open_files_is_raised_or_lowers_the_concurrency(project, provider, hard, warned):
    provider.respond = lambda call: Answer("ok", delay=0.2)
    project.cases(1)
    project.configure(repeats=100, concurrency=100, batch_above=0)
    done = project.bakeoff("run", expect=0, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, hard)))
    assert (done.said.count("ulimit -n"), provider.new_calls()) == (warned, 100)


@needs_bubblewrap
@pytest.mark.parametrize("folder", [".", "results/evidence"])
def test_a_read_only_folder_is_named_in_one_line_before_the_first_call(project, provider, folder):
    project.cases(2)
    project.evidence.mkdir(parents=True)
    mounted = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", *[project.folder / folder] * 2]  # it holds for root too
    said = project._execute([*mounted, *BAKEOFF, "run"], expect=2).said
    assert (said.count("Read-only file system"), provider.new_calls()) == (1, 0), said


def test_rows_that_share_a_long_prompt_do_not_each_hold_a_copy(project, provider, monkeypatch):
    monkeypatch.setattr(page, "FILE_BYTES", 0)  # the report fills the room that it has, however many rows there are
    monkeypatch.setattr(page, "LEAST_TEXT_BYTES", 100_000)
    rows, prompt = 200, "Be polite and exact. " * 5000
    provider.respond = lambda call: provider.calls.clear() or "ok"
    project.case("warm")  # what is imported late is not the rows' memory
    project.run()
    project.write("cases/mail/rows.csv", "id\n" + "\n".join(map(str, range(rows))))
    project.case("mail", prompt + "{{ id }}", table="rows.csv")
    tracemalloc.start()
    try:
        statuses = [row["status"] for row in project.run()]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert statuses == ["pass"] * (rows + 1)
    assert peak < rows * len(prompt) / 2


def test_an_agents_files_are_flushed_and_a_damaged_one_is_mended_when_it_is_made_again(project, monkeypatch):
    flushed = set()
    monkeypatch.setattr(os, "fsync", lambda handle: flushed.add(os.fstat(handle).st_ino))
    project.case("one")
    project.configure(lanes={"a": shell("echo 1 > a; echo 2 > b; echo ok")})
    project.run()
    kept = {path: path.read_bytes() for path in project.evidence.glob("files/*/*")}
    assert len(kept) == 2 and {path.stat().st_ino for path in kept} <= flushed
    for path, damage in zip(kept, (b"", b"\0\0"), strict=True):
        path.write_bytes(damage)
    project.configure(repeats=2)
    project.run()
    assert {path: path.read_bytes() for path in kept} == kept
