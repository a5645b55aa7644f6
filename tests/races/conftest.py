import pytest


@pytest.fixture
def bare(project):
    """A folder with a prompt and no config. Its outputs are read from results/race-q."""
    (project.folder / "config/config.yaml").unlink()
    project.config["name"] = "race-q"
    project.write("q.md", "Name a colour. {{ x }} {# y")
    return project
