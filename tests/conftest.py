import os
from pathlib import Path

import pytest

from support.agent_provider import KEY, AgentProvider
from support.browser import chromium, page  # noqa: F401  (fixtures)
from support.clock import clock  # noqa: F401  (a fixture)
from support.project import Project
from support.provider import Provider
from support.repositories import Shop


@pytest.fixture
def provider():
    server = Provider()
    yield server
    server.close()


@pytest.fixture
def upstream(monkeypatch):
    """The provider behind an agent. Its key is in MOCK_KEY."""
    monkeypatch.setenv("MOCK_KEY", KEY)
    server = AgentProvider()
    yield server
    server.close()


@pytest.fixture
def project(tmp_path, provider):
    return Project(tmp_path / "my project", provider)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture
def reference_data():
    if not (folder := os.environ.get("BAKEOFF_REFERENCE_DATA")):
        pytest.skip("BAKEOFF_REFERENCE_DATA does not name the folder of public reference data")
    return Path(folder)


def pytest_addoption(parser):
    parser.addoption("--passed", help="Leave out the tests that this file lists, and add those that pass.")


def pytest_collection_modifyitems(config, items):
    if (name := config.option.passed) and Path(name).exists():
        passed = set(Path(name).read_text().splitlines())
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_sessionfinish(session):
    """CI installs all that any test needs, so there a skipped test is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.option.passed and not hasattr(session.config, "workerinput"):
        with Path(session.config.option.passed).open("a") as file:
            file.writelines(f"{report.nodeid}\n" for report in reporter.stats.get("passed", ()))
    if os.environ.get("BAKEOFF_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("Tests were skipped, which BAKEOFF_NO_SKIPS forbids.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
