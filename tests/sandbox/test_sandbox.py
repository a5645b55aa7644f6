import os
import socket
import sys
from pathlib import Path

import pytest

from bakeoff.errors import UserError
from bakeoff.harnesses.agents import harness
from bakeoff.sandbox import confinement as sandbox
from bakeoff.sandbox.scratch import scratch_folder
from support.agents import attempt, needs_sandbox, shell


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    (folder / "diary").write_text("SECRET diary")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def no_sandbox(monkeypatch):
    for module in (sandbox, harness):
        monkeypatch.setattr(module, "confinement", lambda: "unavailable")


@needs_sandbox
@pytest.mark.parametrize("settings", [{}, {"readable": ["."]}, {"full_access": True}])
def test_an_agent_sees_no_answer_other_attempt_or_home_unless_it_has_full_access(project, home, settings):
    project.case("c", checks=[{"kind": "equals", "expected": "SECRET"}])
    project.write("results/evidence/old.txt", "SECRET evidence")
    project.write(".env", "SECRET key")
    with scratch_folder() as other:
        (other / "draft").write_text("SECRET draft")
        inside = (project.folder / name for name in ("cases/c/case.yaml", "results/evidence/old.txt", ".env"))
        paths = " ".join(f'"{path}"' for path in [*inside, home / "diary", other / "draft"])
        reply = attempt(project, **shell(f"cat {paths}; echo done", **settings))
    assert reply.answer.endswith("done\n")
    assert reply.answer.count("SECRET") == (5 if "full_access" in settings else 0)
    assert reply.confinement == ("full_access" if "full_access" in settings else "bubblewrap")


@needs_sandbox
def test_an_agent_writes_nowhere_but_in_its_own_folders(project, home, tmp_path):
    project.cases(1)
    targets = [project.folder / "planted", home / "planted", tmp_path / "planted"]
    writes = "; ".join(f'echo x > "{path}"' for path in targets)
    reply = attempt(project, **shell(f"{writes}; echo x > mine && echo x > ~/a && mktemp", readable=[".", str(home)]))
    assert reply.failure is None
    assert list(reply.files) == ["mine"]
    assert not any(path.exists() for path in targets)


@needs_sandbox
def test_a_program_in_the_home_works_without_showing_the_rest_of_it(project, home, monkeypatch):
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


@needs_sandbox
def test_a_hidden_module_gets_a_next_step_that_works(project):
    project.cases(1)
    project.write("tools/agent.py", "import helper")
    project.write("tools/helper.py", "print('ok')")
    failure = attempt(project, command=["python", "tools/agent.py"]).failure
    assert failure.layer == "harness"
    assert "`readable`" in failure.next_step
    assert attempt(project, command=["python", "tools/agent.py"], readable=["tools"]).answer == "ok\n"


@needs_sandbox
@pytest.mark.parametrize(("network", "status"), [(False, "fail"), (True, "pass")])
def test_a_check_has_the_network_only_if_its_case_allows_it(project, network, status):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = "import os, socket; open(os.environ['BAKEOFF_ANSWER']).read()[0]"
        code += f"; socket.create_connection({server.getsockname()})"
        project.case("c", checks=[{"kind": "command", "run": ["python", "-c", code], "network": network}])
        project.configure(lanes={"a": shell("echo ok")}, attempts=1)
        assert project.run()[0]["status"] == status


def test_without_a_sandbox_the_receipt_says_so(project, no_sandbox):
    project.cases(1)
    reply = attempt(project, **shell("echo ok"))
    assert (reply.answer, reply.confinement) == ("ok\n", "unavailable")
    assert "not confined" in reply.notes[0]


def test_a_required_sandbox_refuses_all_but_a_lane_with_full_access(project, no_sandbox):
    project.cases(1)
    project.configure(sandbox="required")
    with pytest.raises(UserError, match="sandbox: required"):
        attempt(project, **shell("echo ok"))
    assert attempt(project, **shell("echo ok", full_access=True)).failure is None


@pytest.mark.skipif(sys.platform != "linux", reason="it stands in for bubblewrap")
def test_a_bubblewrap_that_is_installed_but_forbidden_is_unavailable(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permissions to create a new namespace' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert sandbox.confinement.__wrapped__() == "unavailable"


@pytest.mark.skipif(sys.platform != "linux", reason="it takes bubblewrap away")
def test_a_bubblewrap_that_is_not_on_path_is_unavailable(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert sandbox.confinement.__wrapped__() == "unavailable"


def test_the_seatbelt_profile_ends_with_the_deepest_rules(tmp_path):
    shown, hidden = tmp_path.resolve() / 'a "b"', tmp_path.resolve() / 'a "b"' / "cases"
    hidden.mkdir(parents=True)
    profile = sandbox.Sandbox(readable=[shown], hidden=[hidden]).seatbelt([Path("/w")], network=False)[2]
    quoted = str(shown).replace('"', '\\"')
    rules = [f'(allow file-read-data (subpath "{quoted}"))', f'(deny file-read-data (subpath "{quoted}/cases"))']
    rules += ['file-write* (subpath "/w")', "(deny network*)"]
    places = [profile.index(rule) for rule in rules]
    assert places == sorted(places)
