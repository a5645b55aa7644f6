"""A small shop with a history of real fixes, as the repository of code cases."""

import subprocess
import sysconfig
from pathlib import Path

from support.agents import shell

PYTEST = ["python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--junitxml={junit}"]
PYPROJECT = '[tool.pytest.ini_options]\naddopts = "-ra"\n\n[project]\nname = "shop"\nversion = "1"\n'
START = {
    "pyproject.toml": PYPROJECT,
    "requirements.txt": "",
    "src/shop/__init__.py": "",
    "src/shop/prices.py": "def total(prices):\n    return max(prices)\n",
    "src/shop/stock.py": "def left(had, sold):\n    return had - sold\n",
    "tests/test_prices.py": "from shop.prices import total\n\ndef test_one():\n    assert total([3]) == 3\n",
    "tests/test_stock.py": "from shop.stock import left\n\ndef test_left():\n    assert left(5, 2) == 3\n",
}
SECRET = "\ndef test_secret():\n    assert total([4700, 11]) == 4711\n"
FIXED = {
    "src/shop/prices.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_prices.py": START["tests/test_prices.py"] + SECRET,
}
FIX = "sed -i s/max/sum/ src/shop/prices.py"

# What pip would do, in a hundredth of the time: an editable install, a module for each requirement, and pytest.
_SITE = f".venv/lib/python{sysconfig.get_python_version()}/site-packages"
VENV = f'python -m venv --without-pip .venv && echo "$PWD/src" > {_SITE}/shop.pth'
REQUIREMENTS = f"for name in $(cat requirements.txt); do expr $name : 'lib' && touch {_SITE}/$name.py || exit 1; done"
_PACKAGES = "pytest _pytest pluggy pluggy-*.dist-info iniconfig packaging pygments py.py"
INSTALL_PYTEST = (
    f"for name in {_PACKAGES}; do ln -s {sysconfig.get_path('purelib')}/$name {_SITE}; done; "
    """printf '#!%s\\nimport pytest\\nraise SystemExit(pytest.main())' "$PWD/.venv/bin/python" > .venv/bin/pytest; """
    "chmod +x .venv/bin/pytest"
)
SETUP = [VENV, REQUIREMENTS, INSTALL_PYTEST]


def git(folder, *words):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *words]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder: Path, message, files):
    """Writes the files, or deletes those that are None, and returns the commit's id."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)
    if not (folder / ".git").exists():
        git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", message)
    return git(folder, "rev-parse", "HEAD")


class Shop:
    """The repository, with its one fix, and a cache. Tests share both, so they must change neither."""

    def __init__(self, folder):
        self.folder, self.cache = folder / "shop", folder / "cache"
        self.start = commit(self.folder, "Start", START)
        self.fix = commit(self.folder, "The total must be the sum of the prices", FIXED)

    def case(self, project, checks=({"kind": "tests", "run": PYTEST},), repository=None, **keys):
        spec = {"source": str(self.folder), "fix": self.fix, "setup": SETUP} | (repository or {})
        spec = {key: value for key, value in spec.items() if value is not None}
        project.case("c", "The total is wrong.", checks=list(checks), repository=spec, **keys)


def try_work(project, attempts=1, **lines):
    """Runs a lane for each line of shell, and returns their rows of cells.jsonl by name."""
    project.configure(lanes={name: shell(line) for name, line in lines.items()}, attempts=attempts)
    return {row["lane"]: row for row in project.run()}
