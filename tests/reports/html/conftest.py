import pytest

from support.project import Project
from support.provider import Provider
from support.showcase import build_showcase


@pytest.fixture(scope="session")
def showcase(tmp_path_factory):
    """Shared, so no test may change it."""
    provider = Provider()
    try:
        return build_showcase(Project(tmp_path_factory.mktemp("showcase") / "my project", provider))
    finally:
        provider.close()


@pytest.fixture
def visit(page):
    def visit(project, fragment=""):
        page.goto((project.results / "report.html").as_uri() + fragment)
        return page

    return visit
