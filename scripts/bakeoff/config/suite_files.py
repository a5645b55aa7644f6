"""Which files of a repository are its tests, or say how they run."""

import re
from collections.abc import Sequence
from functools import cache

# In the form of .gitignore.
_TESTS = (
    *("test/", "tests/", "Tests/", "spec/", "__tests__/", "__snapshots__/", "__mocks__/", "testdata/", "e2e/"),
    *("test_*.*", "*_test.*", "*_tests.*", "test.py", "tests.py", "*_spec.rb", "*.test.*", "*.spec.*"),
    *("test.*js", "test.ts", "test-*.*js", "test-*.ts", "*-test.*js", "*-test.ts", "*Tests.cs", "*.Tests/"),
)
_SETTINGS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py"),
    *("jest.config.*", "jest.setup.*", "vitest.config.*", "vitest.setup.*", "vitest.workspace.*", ".mocharc*"),
    *("ava.config.*", "karma.conf.*", "playwright.config.*", ".rspec", "phpunit.xml*", "nextest.toml"),
    # What Python would load in place of the runner, or before it.
    *("/pytest.py", "/pytest/", "/_pytest/", "/pluggy.py", "/pluggy/", "/unittest.py", "/unittest/"),
    *("sitecustomize.py", "usercustomize.py", "/*.dist-info/", "/*.egg-info/"),
)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_suite_file(name: str, test_paths: Sequence[str] = ()) -> bool:
    """Whether a file is a test or a test setting: by the last of `test_paths` that matches, else by its name."""
    for pattern in reversed(test_paths):
        if _compiled(pattern.removeprefix("!")).fullmatch(name):
            return not pattern.startswith("!")
    return bool(_compiled(*_TESTS, *_SETTINGS).fullmatch(name))


@cache
def _compiled(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(_expression, patterns)), re.DOTALL)


def _expression(pattern: str) -> str:
    pattern = re.sub(r"^\./", "/", pattern.strip().replace("\\", "/"))
    above = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern.strip("/")))
    below = "/.*" if pattern.endswith("/") else "(?:/.*)?"
    return above + "".join(_WILDCARDS.get(part, re.escape(part)) for part in parts) + below
