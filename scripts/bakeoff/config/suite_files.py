"""Which files of a repository are its tests, or say how they run."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

_FOLDERS = ("test", "tests", "Tests", "spec", "e2e")  # which a product may use for its own code too
# In the form of .gitignore.
_TESTS = (
    *("test_*.*", "*_test.*", "*_tests.*", "test.py", "tests.py", "*_spec.rb", "*.test.*", "*.spec.*"),
    *("test.*js", "test.ts", "test-*.*js", "test-*.ts", "*-test.*js", "*-test.ts", "*Tests.cs", "*.Tests/"),
    *("__tests__/", "__snapshots__/", "__mocks__/", "testdata/"),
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

_SOURCE = re.compile(r".*\.(py|[cm]?[jt]sx?|rb|go|rs|java|kt|scala|cs|php|c|cc|cpp|h|hpp|swift|exs?|R)", re.DOTALL)
_NO_PRODUCT = re.compile(r"(?:^|/)(?:docs?|examples?|bench\w*|scripts|tools)/|(?:^|/)(?:setup\.py|[^/]*\.config\.\w+)$")
_DECLARES_TESTS = re.compile(
    r"^(?:async )?def test|^class \w+.*\n(?:[ \t].*\n|\n)*?[ \t]+(?:async )?def test_\w*\(self|^func Test"
    r"|^\s*(?:await )?(?:t\.|tap\.|RSpec\.)?(?:describe|it|test)(?:\.\w+)*[( ]\s*['\"`]"
    r"|^\s*(?:#\[(?:\w+::)?test|@Test|\[(?:Fact|Test)\b|TEST(?:_\w+)?\()",
    re.MULTILINE,
)
_SMELLS_OF_TESTS = re.compile(r"assert|expect|should|pytest|mock|fixture", re.IGNORECASE)
_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from (\.*)([\w.]*) )?import (\([^)]*\)|.*)", re.MULTILINE)
_QUOTED_IMPORT = re.compile(r"""\b(?:require(?:_relative|_once)?|import|from|include)\b[ (]*['"`]([^'"`\n$]+)""")
_GO_IMPORT = re.compile(r'^\t(?:\w+ )?"([\w./-]+)"$', re.MULTILINE)


def is_suite_file(name: str, test_paths: Sequence[str] = ()) -> bool:
    """Whether a file may be a test or a test setting: by the last of `test_paths` that matches, else by its name."""
    said = _said_by(test_paths, name)
    return bool(_compiled(*_TESTS, *_SETTINGS).fullmatch(name) or _folders_above(name)) if said is None else said


def is_named_as_test(name: str) -> bool:
    """By the file's own name, whatever folder it lies in."""
    return bool(_compiled(*_TESTS).fullmatch(name.rpartition("/")[2]) and not _compiled(*_SETTINGS).fullmatch(name))


class SuiteFiles:
    """The tests and test settings of a repository. A name is overruled by what its files say and import.

    `names` and `read` are of a state that no agent has touched, or an agent could have a test taken for code.
    """

    def __init__(self, names: Collection[str], read: Callable[[str], bytes], test_paths: Sequence[str] = ()) -> None:
        self._names, self._test_paths = names, test_paths
        self._sources = [name for name in names if _SOURCE.fullmatch(name)]
        self._text = cache(lambda name: read(name).decode(errors="replace"))
        self._is_product_folder = cache(self._holds_the_product)

    def __contains__(self, name: object) -> bool:
        assert isinstance(name, str)
        if (said := _said_by(self._test_paths, name)) is not None:
            return said
        folders = _folders_above(name)
        if _compiled(*_SETTINGS).fullmatch(name) or not all(map(self._is_product_folder, folders)):
            return True
        if _compiled(*_TESTS).fullmatch(name):
            return name not in self._names or self._declares_tests(name) or not self._is_imported(name)
        return bool(folders) and self._declares_tests(name)

    def _declares_tests(self, name: str) -> bool:
        return bool(name in self._names and _SOURCE.fullmatch(name) and _DECLARES_TESTS.search(self._text(name)))

    def _holds_the_product(self, folder: str) -> bool:
        inside = [name for name in self._names if name.startswith(f"{folder}/")]
        has_tests = any(map(is_named_as_test, inside)) or any(map(self._declares_tests, inside))
        if "/" not in folder:
            return not has_tests and self._is_imported(folder)
        if not inside or self._is_imported(folder):  # the former is a folder that the work has made
            return True
        sources = [name for name in inside if _SOURCE.fullmatch(name)]
        is_shipped = not {"lib", "src"}.isdisjoint(folder.split("/")) and not folder.endswith("src/test")
        is_plain = not has_tests and not any(_SMELLS_OF_TESTS.search(self._text(name)) for name in sources)
        return is_shipped and is_plain and len(sources) * 2 > len(inside)

    def _is_imported(self, path: str) -> bool:
        """Whether the product's code imports this file, or anything in this folder."""
        module = path if path.rpartition("/")[2] in _FOLDERS else posixpath.splitext(path)[0]
        word = module.rpartition("/")[2]
        tail = "/".join(module.split("/")[-2:])  # as an import names it from the top of its package
        return any(
            f"{target}/".startswith((f"{module}/", f"{path}/"))
            if is_relative
            else "/" in tail and f"/{tail}/" in f"/{target}/"
            for name in self._sources
            if not is_suite_file(name) and not _NO_PRODUCT.search(name) and word in self._text(name)
            for is_relative, target in _imports(name, self._text(name))
        )


def _imports(name: str, text: str) -> Iterator[tuple[bool, str]]:
    """What a source file imports, as paths: whether it is from the top of the repository, and the path."""
    folder = posixpath.dirname(name)
    if name.endswith(".py"):
        for dots, package, words in _PYTHON_IMPORT.findall(text):
            for word in re.findall(r"(?:^|[(,])\s*([\w.]+)", words):
                target = f"{package}.{word}".strip(".").replace(".", "/")
                above = [folder, *[".."] * (len(dots) - 1)] if dots else []
                yield bool(dots), posixpath.normpath(posixpath.join(*above, target))
        return
    for target in [*_QUOTED_IMPORT.findall(text), *(_GO_IMPORT.findall(text) if name.endswith(".go") else ())]:
        if target.startswith(".") or name.endswith((".rb", ".c", ".cc", ".cpp", ".h", ".hpp")):
            yield True, posixpath.normpath(posixpath.join(folder, re.sub(r"\.[cm]?js$", "", target)))
        if not target.startswith("."):
            yield False, target


def _folders_above(name: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(name).parents if folder.name in _FOLDERS]


def _said_by(test_paths: Sequence[str], name: str) -> bool | None:
    matching = (pattern for pattern in reversed(test_paths) if _compiled(pattern.removeprefix("!")).fullmatch(name))
    return next((not pattern.startswith("!") for pattern in matching), None)


@cache
def _compiled(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(_expression, patterns)), re.DOTALL)


def _expression(pattern: str) -> str:
    pattern = re.sub(r"^\./", "/", pattern.strip().replace("\\", "/"))
    above = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", re.sub(r"\*{3,}", "**", pattern.strip("/")))
    below = "/.*" if pattern.endswith("/") else "(?:/.*)?"
    return above + "".join(_WILDCARDS.get(part, re.escape(part)) for part in parts) + below
