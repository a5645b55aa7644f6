"""What each sandbox lets a program touch, tried on files, servers and processes that the test makes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from bakeoff.engine.caller import ModelCaller
from bakeoff.engine.session import Session
from bakeoff.engine.spending import Limits
from bakeoff.errors import UserError
from bakeoff.pipeline.build import open_comparison
from bakeoff.sandbox import access, confinement
from bakeoff.sandbox.access import Access, View
from bakeoff.sandbox.case_copies import copy_of
from bakeoff.sandbox.scratch import scratch_folder
from bakeoff.store.store import Store
from support.agents import attempt, shell

# Debian 12 has that version, which leaves more to seccomp.
on_old_kernels_too = pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "landlock 2"], indirect=True)


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    (folder / "diary").write_text("SECRET diary")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def no_sandbox(tmp_path, monkeypatch):
    """A bubblewrap that is installed but forbidden, on a kernel with no Landlock."""
    from bakeoff.sandbox.reaper import kernel

    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(kernel, "landlock_version", lambda: 1)
    monkeypatch.setattr(confinement, "_IN_ORDER", ("bubblewrap", "landlock"))
    for name in ("fault_of", "landlock_version"):
        monkeypatch.setattr(confinement, name, getattr(confinement, name).__wrapped__)


def checked(project, code, **options):
    """The row of an answer whose check runs this Python."""
    project.write("cases/c/check.py", f"import os, sys\nassert open(os.environ['BAKEOFF_ANSWER']).read()\n{code}")
    project.case("c", checks=[{"kind": "command", "run": ["python", "{case}/check.py"], **options}])
    project.configure(attempts=1)
    return project.run()[0]


@pytest.mark.parametrize("settings", [{}, {"readable": ["."]}])
def test_an_agent_sees_no_answer_other_attempt_or_home(project, home, settings, sandbox):
    project.case("c", checks=[{"kind": "equals", "expected": "SECRET"}])
    project.write("results/evidence/old.txt", "SECRET evidence")
    project.write(".env", "SECRET key")
    with scratch_folder() as other:
        (other / "draft").write_text("SECRET draft")
        inside = (project.folder / name for name in ("cases/c/case.yaml", "results/evidence/old.txt", ".env"))
        paths = " ".join(f'"{path}"' for path in [*inside, home / "diary", other / "draft"])
        reply = attempt(project, **shell(f"cat {paths}; echo done", **settings))
        unconfined = attempt(project, **shell(f"cat {paths}", full_access=True))
    assert (reply.answer, reply.confinement) == ("done\n", sandbox)
    assert (unconfined.answer.count("SECRET"), unconfined.confinement) == (5, "full_access")


@on_old_kernels_too
def test_an_agent_writes_nowhere_but_in_its_own_folders(project, home, tmp_path, sandbox):
    project.cases(1)
    targets = [project.folder / "planted", home / "planted", tmp_path / "planted"]
    writes = "; ".join(f'echo x > "{path}"' for path in targets)
    reply = attempt(project, **shell(f"{writes}; echo x > mine && echo x > ~/a && mktemp", readable=[".", str(home)]))
    assert reply.failure is None
    assert list(reply.files) == ["mine"]
    assert not any(path.exists() for path in targets)


@on_old_kernels_too
def test_a_file_that_it_may_read_cannot_be_emptied_deleted_linked_or_given_other_rights(project, home, sandbox):
    project.cases(1)
    diary = home / "diary"
    before = diary.stat().st_mode
    code = (
        "import contextlib, os, sys\n"
        "for change in (lambda p: os.truncate(p, 0), lambda p: os.open(p, os.O_RDONLY | os.O_TRUNC), os.unlink,"
        " lambda p: os.link(p, 'link'), lambda p: os.chmod(p, 0), lambda p: os.fchmod(os.open(p, 0), 0),"
        " lambda p: os.setxattr(p, 'user.x', b'')):\n"
        "    with contextlib.suppress(OSError): change(sys.argv[1]); print('changed')\n"
        "os.symlink(sys.argv[1], 'soft')\n"
        "with contextlib.suppress(OSError): os.chmod('soft', 0)\n"
        "open('mine', 'w'); os.chmod('mine', 0o700); print(open(sys.argv[1]).read())"
    )
    reply = attempt(project, command=["python", "-c", code, str(diary)], readable=[str(home)])
    assert (reply.answer, diary.stat().st_mode) == ("SECRET diary\n", before)
    assert reply.files["mine"].executable


@on_old_kernels_too
def test_it_can_neither_signal_another_process_nor_read_its_environment(project, sandbox):
    project.cases(1)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"CANARY": "SECRET"}) as other:
        own = "sleep 60 & kill $!; wait $!; echo $?"
        reply = attempt(project, **shell(f"kill {other.pid} || echo refused; cat /proc/{other.pid}/environ; {own}"))
    assert (reply.answer, other.returncode) == ("refused\n143\n", 0)


def test_as_root_it_cannot_read_what_only_root_can_in_the_system_folders(project, tmp_path, monkeypatch, sandbox):
    (folder := tmp_path / "opt/app/keys").mkdir(parents=True)
    for name, mode in {"public": 0o644, "private": 0o600, "keys/key": 0o644}.items():
        (folder.parent / name).write_text(f"{name}\n")
        (folder.parent / name).chmod(mode)
    for path, mode in {folder: 0o700, folder.parent: 0o755}.items():
        path.chmod(mode)
    monkeypatch.setattr(access, "_SYSTEM", (*access._SYSTEM, str(tmp_path / "opt")))
    monkeypatch.setattr(access, "_MAY_HOLD_ROOTS_FILES", (str(tmp_path / "opt"),))
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    project.cases(1)
    line = f"cd {folder.parent}; cat public private keys/key; true"
    assert attempt(project, **shell(line)).answer == "public\n"
    assert attempt(project, **shell(line, readable=[str(folder)])).answer == "public\nkeys/key\n"


def test_a_program_in_the_home_works_without_showing_the_rest_of_it(project, home, monkeypatch, sandbox):
    package = home / ".local/lib/node_modules/tool"
    package.mkdir(parents=True)
    (package / "data").write_text("from the package")
    (package / "main").write_text('#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/data" "$1/share/auth" || true')
    (package / "main").chmod(0o755)
    for name in ("bin", "share"):
        (home / ".local" / name).mkdir()
    (home / ".local/share/auth").write_text("SECRET")
    (home / ".local/bin/tool").symlink_to("../lib/node_modules/tool/main")
    monkeypatch.setenv("PATH", f"{home}/.local/bin:{os.environ['PATH']}")
    project.cases(1)
    assert attempt(project, command=["tool", str(home / ".local")]).answer == "from the package"


def test_a_hidden_module_gets_a_next_step_that_works(project, sandbox):
    project.cases(1)
    project.write("tools/agent.py", "import helper")
    project.write("tools/helper.py", "print('ok')")
    failure = attempt(project, command=["python", "tools/agent.py"]).failure
    assert failure.layer == "harness"
    assert "`readable`" in failure.next_step
    assert attempt(project, command=["python", "tools/agent.py"], readable=["tools"]).answer == "ok\n"


_REACH = """
import contextlib, socket
reached = []
for name, family, kind, address in {targets}:
    with contextlib.suppress(OSError), socket.socket(family, kind) as client:
        client.connect(address)
        client.send(b"x")
        if kind == socket.SOCK_STREAM:
            reached.append(name)
print("reached", *reached)
sys.exit(1)
"""


@pytest.mark.parametrize("network", [False, True])
@on_old_kernels_too
def test_a_check_has_the_network_only_if_it_says_so_and_never_the_users_sockets(project, network, sandbox):
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"{folder}/socket", family=socket.AF_UNIX) as unix,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(0)
        servers = {"tcp": tcp, "unix": unix, "udp": udp}
        targets = [(name, int(one.family), int(one.type), one.getsockname()) for name, one in servers.items()]
        row = checked(project, _REACH.format(targets=targets), network=network)
        assert row["failure_message"] == ("reached tcp" if network else "reached")
        try:
            assert udp.recv(1) and network
        except BlockingIOError:
            assert not network


_ORDINARY = """
import asyncio, multiprocessing

async def talk():
    async def greet(_, writer):
        writer.write(b"hi")
        writer.close()
    server = await asyncio.start_server(greet, "127.0.0.1", 0)
    reader, _ = await asyncio.open_connection("localhost", server.sockets[0].getsockname()[1])
    return await reader.read()

assert asyncio.run(talk()) == b"hi"
forking = multiprocessing.get_context("fork")
assert forking.Pool(1).map(abs, [-1]) == [1]
assert forking.Manager().list([1])[0] == 1
assert os.isatty(os.openpty()[1])
os.makedirs("a/b"); open("a/b/c", "w"); os.rename("a/b/c", "c")
"""


@on_old_kernels_too
def test_ordinary_work_has_its_own_servers_locks_and_terminals(project, sandbox):
    row = checked(project, _ORDINARY)
    assert (row["status"], row["failure_message"]) == ("pass", None)


def test_checks_that_all_listen_on_one_port_do_not_fail_each_other(project, sandbox):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    code = "import os, socket, time; open(os.environ['BAKEOFF_ANSWER']).read()[0]"
    code += f"; held = socket.create_server({address}); time.sleep(0.4)"
    project.case("c", checks=[{"kind": "command", "run": ["python", "-c", code]}])
    project.configure(lanes={name: project.lane(name) for name in "abc"}, attempts=1, concurrency=3)
    assert [row["status"] for row in project.run()] == ["pass"] * 3


def test_code_that_writes_to_tmp_by_name_leaves_nothing_there_and_is_not_failed_for_it(project, sandbox):
    path = Path("/tmp", f"bakeoff-canary-{os.urandom(8).hex()}")
    row = checked(project, f"open('{path}', 'w')")
    assert (row["status"], path.exists()) == ("pass" if sandbox == "bubblewrap" else "error", False)


_BUILDS = {
    "node": """node -e 'const s = require("http").createServer((_, r) => r.end("built")).listen(0, async () => {
        console.log(await (await fetch("http://localhost:" + s.address().port)).text()); process.exit() })'""",
    "javac": """echo 'class A { public static void main(String[] a) throws Exception {
        java.io.File.createTempFile("abc", ""); System.out.println("built"); } }' > A.java; javac A.java && java A""",
    "cargo": """cargo new -q x && cd x && echo 'fn main() { println!("built"); }' > src/main.rs && cargo run -q""",
}


@pytest.mark.parametrize("program", _BUILDS)
def test_node_java_and_rust_build_within_the_limits_of_a_check(project, program, sandbox):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    project.write("cases/c/build.sh", f'grep -q ok "$BAKEOFF_ANSWER" && ({_BUILDS[program]}) | grep built')
    project.case("c", checks=[{"kind": "command", "run": ["sh", "{case}/build.sh"]}])
    assert project.run()[0]["status"] == "pass"


def test_rustups_toolchains_are_shown_and_cargos_credentials_are_not(project, home, monkeypatch, sandbox):
    for name, text in {".rustup/settings.toml": "stable", ".cargo/credentials.toml": "SECRET"}.items():
        (home / name).parent.mkdir()
        (home / name).write_text(text)
    (home / ".cargo/bin").mkdir()
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("PATH", f"{home}/.cargo/bin:{os.environ['PATH']}")
    project.cases(1)
    assert attempt(project, **shell(f'cat "$RUSTUP_HOME/settings.toml" {home}/.cargo/*.toml; true')).answer == "stable"


@pytest.mark.skipif(sys.platform != "linux", reason="it stands in for Linux's sandboxes")
@pytest.mark.parametrize("setting", [None, "auto", "required"])
def test_with_no_sandbox_a_run_is_refused_before_any_call_with_the_causes(project, provider, no_sandbox, setting):
    project.configure(sandbox=setting)
    with pytest.raises(UserError, match=r"(?s)No permissions to create a new namespace.*Linux 5\.19.*`sandbox: off`"):
        checked(project, "")
    assert provider.calls == []


@pytest.mark.skipif(sys.platform != "linux", reason="it stands in for Linux's sandboxes")
def test_with_no_sandbox_off_and_full_access_run_and_the_receipt_says_so(project, no_sandbox):
    project.cases(1)
    assert attempt(project, **shell("echo ok", full_access=True)).confinement == "full_access"
    project.configure(lanes={"a": shell("echo ok")})
    project.write("config/config.yaml", (project.folder / "config/config.yaml").read_text() + "sandbox: off\n")
    assert project.run()[0]["status"] == "pass"
    assert project.record("receipt", "c01")["attempts"][0]["confinement"] == "off"


@pytest.mark.skipif(
    sys.platform != "linux" or bool(confinement.fault_of("landlock")), reason="Landlock is not usable here"
)
def test_landlock_takes_over_from_a_bubblewrap_that_is_forbidden(project, tmp_path, home):
    (folder := tmp_path / "bin").mkdir()
    (folder / "bwrap").write_text("#!/bin/sh\nexit 1")
    (folder / "bwrap").chmod(0o755)
    project.cases(1)
    project.configure(lanes={"a": shell(f"cat {home}/diary; rm {home}/diary; echo ok")})
    project.bakeoff("run", expect=0, env={"PATH": f"{folder}:{os.environ['PATH']}"})
    assert project.record("receipt", "c01")["attempts"][0]["confinement"] == "landlock"
    assert (home / "diary").exists()


@pytest.mark.parametrize("own_settings", [False, True])
def test_pytest_runs_a_cases_tests_without_the_projects_settings(project, provider, sandbox, own_settings):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--no-such-option"')
    name = "check_it" if own_settings else "test_it"
    if own_settings:
        project.write("cases/c/pytest.ini", "[pytest]\npython_functions = check_*")
    project.write("cases/c/test_it.py", f"import os\ndef {name}(): assert open(os.environ['BAKEOFF_ANSWER']).read()")
    project.case("c", checks=[{"kind": "command", "run": ["python", "-m", "pytest", "{case}/test_it.py"]}])
    assert {row["status"] for row in project.run()} == {"pass"}


@pytest.mark.parametrize(
    "script",
    [
        f'{sys.executable} -m pytest "$BAKEOFF_CASE"',
        f'cd -P "$(dirname "$0")" && {sys.executable} -m pytest',
        f'{sys.executable} -m ruff check --no-cache --select F "$BAKEOFF_CASE" && test -s "$BAKEOFF_ANSWER"',
    ],
    ids=["named", "entered", "ruff"],
)
def test_so_does_a_tool_that_a_script_starts(project, provider, sandbox, script):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "--no-such-option"')
    project.write("cases/c/test_it.py", "import os\ndef test_it(): assert open(os.environ['BAKEOFF_ANSWER']).read()")
    project.write("cases/c/check.sh", script)
    project.case("c", checks=[{"kind": "command", "run": ["sh", "{case}/check.sh"]}])
    assert {row["status"] for row in project.run()} == {"pass"}


def test_what_a_cases_tests_print_is_the_same_in_every_run(project, provider, sandbox):
    project.write("cases/c/test_it.py", "def test_it(): raise ValueError(__file__)")
    project.case("c", checks=[{"kind": "command", "run": ["python", "-m", "pytest", "{case}/test_it.py"]}])
    [row] = project.run()
    assert "ValueError: {case}/test_it.py" in row["failure_message"] and "bakeoff-scratch" not in row["failure_message"]


def test_a_case_folder_that_is_the_project_does_not_show_its_secrets_or_results(project, provider, sandbox):
    project.write(".env", "canary")
    project.write("results/note", "canary")
    project.write("shown", "visible")
    project.write("prompt.md", "Question")
    script = 'cd "$BAKEOFF_CASE"; cat shown .env results/note; exit 1'
    project.write("case.yaml", json.dumps({"checks": [{"kind": "command", "run": ["sh", "-c", script]}]}))
    project.configure(cases=["."])
    [row] = project.run()
    assert "visible" in row["failure_message"] and "canary" not in row["failure_message"]


def test_an_edit_to_a_check_that_is_undone_during_the_run_gives_no_verdict(project, provider, sandbox):
    script = project.write("cases/c/check.sh", right := 'test -s "$BAKEOFF_ANSWER"')
    project.case("c", checks=[{"kind": "command", "run": ["sh", "{case}/check.sh"]}])
    project.run()
    project.configure(repeats=3, attempts=1)
    comparison = open_comparison(project.folder)
    session = Session(comparison, ModelCaller(comparison, Store(comparison.evidence_folder), Limits.whole(comparison)))
    for cell, text in zip(comparison.cells[1:], ["exit 1", right], strict=True):
        script.write_text(text)
        session.run(cell)
    assert [row["status"] for row in project.run()] == ["pass"] * 3


def test_the_copies_of_many_case_folders_hold_one_file_open(project):
    project.cases(20)
    comparison = open_comparison(project.folder)
    before = len(list(Path("/dev/fd").iterdir()))
    copies = {copy_of(case, comparison, ()) for case in comparison.cases}
    assert len({copy.parent for copy in copies}) == 20 and len(list(Path("/dev/fd").iterdir())) <= before + 1


def test_the_seatbelt_profile_ends_with_the_deepest_rules(tmp_path):
    shown, hidden = tmp_path.resolve() / 'a "b"', tmp_path.resolve() / 'a "b"' / "cases"
    hidden.mkdir(parents=True)
    view = View(readable=[shown], hidden=[hidden])
    profile = confinement.confined(Access(view, [Path("/w")], ports=(5000,)), "seatbelt").words[2]
    quoted = str(shown).replace('"', '\\"')
    rules = [f'(allow file-read-data (subpath "{quoted}"))', f'(deny file-read-data (subpath "{quoted}/cases"))']
    rules += ['file-write* (subpath "/w")', "(deny network*)", '(remote tcp "localhost:5000")']
    places = [profile.index(rule) for rule in rules]
    assert places == sorted(places)
