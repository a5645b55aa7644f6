"""Telling from a command's output that it lacks a module or a program of its own, whatever the work was."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from bakeoff.checks.base import Context
from bakeoff.checks.fixtures import fixture_output
from bakeoff.checks.output import Output
from bakeoff.config.model import Case
from bakeoff.errors import UserError
from bakeoff.sandbox.repository import fetched

_RUNNER = re.compile(
    r"^\S*python[\d.]*: (?:No module named |Error while finding module specification for ')([\w.]+)", re.M
)
# A module that lacks a name is the check's only if it lies in the case or in Python. Any other was made of the work.
_IMPORT_ERROR = (
    r"(?:ModuleNotFoundError: No module named"
    r"|ImportError: cannot import name '\w+' from(?= \S+ \(\{(?:case|python)\}/)) '([\w.]+)'"
)
_IMPORT = re.compile(_IMPORT_ERROR)
_PYTEST_IMPORT = re.compile(rf"^(\S+):\d+: in <module>\n +(?:import|from) .*\nE +{_IMPORT_ERROR}", re.M)
_SYNTAX = re.compile(r"(?:Syntax|Indentation|Tab)Error: ")
_FRAME = re.compile(r'^  File "(.*)", line \d+.*\n(?:    (.*))?', re.M)
_RUNNERS = ("pytest", "jest", "vitest", "mocha", "python", "node")
_LIBRARY = ("{python}/", "<frozen ")
_NODE = re.compile(r"Cannot find (?:module|package) '([^'./][^']*)'(?:\nRequire stack:\n- | imported from )\{case\}/")
_PROGRAM = re.compile(
    r"^(\{case\}/\S+|(?:/\S+/)?\w*sh): (?:(?:line )?\d+: )?(?:exec: )?(\S+): (?:command )?not found$", re.M
)
_NO_TEST_RUN = re.compile(
    r"^(?:\S*(?:pytest|py\.test|__main__\.py): error: unrecognized arg|npm (?:error|ERR!) Missing script)", re.M
)


def own_lack(printed: str, words: Sequence[str], output: Output, context: Context) -> str | None:
    """What a command that failed is missing, if that was not for the work to supply. `printed` is its stable text."""
    for kind, name in _missing(printed, words, output, context.case):
        if not (is_the_works(name, output, context) or _is_written_by_check(name, words, context.case)):
            return f"it needs the {kind} {name}"
    frames = [file for file, _ in _FRAME.findall(printed)]
    if frames and _SYNTAX.match(printed.rpartition("\n")[2]) and frames[-1].startswith("{case}/"):
        return f"{frames[-1]} is not valid Python"
    if output == Output() and _NO_TEST_RUN.search(printed):
        return "its test runner does not take this command"
    return None


def _missing(printed: str, words: Sequence[str], output: Output, case: Case) -> Iterator[tuple[str, str]]:
    """Only what the check itself asked for: an answer that it runs may ask for anything."""
    is_untouched = output == Output() and bool(case.repository)

    def is_named(name: str, script: str = "") -> bool:
        own = (file.path.read_text(errors="replace") for file in case.scripts if f"{{case}}/{file.name}" == script)
        return is_untouched or bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", " ".join([*words, *own])))

    yield from (("module", name) for name in _RUNNER.findall(printed) if is_named(name))
    yield from (("package", name) for name in _NODE.findall(printed))
    for shell, name in _PROGRAM.findall(printed):
        if ("/" not in name or is_untouched) and is_named(name, shell):
            yield "program", name
    # pytest gives a path from the working folder.
    scripts = tuple(f"{folder}/{file.name}" for file in case.scripts for folder in ("{case}", f"/{case.folder.name}"))
    yield from (("module", name) for file, name in _PYTEST_IMPORT.findall(printed) if file.endswith(scripts))
    frames = [frame for frame in _FRAME.findall(printed) if not frame[0].startswith(_LIBRARY)]
    if frames and (missing := _IMPORT.match(printed.rpartition("\n")[2])):
        if [file for file, _ in frames] == ["<string>"]:  # python -c
            is_own = is_named(missing[1].partition(".")[0])
        else:
            is_own = all(file.startswith("{case}/") for file, _ in frames) and bool(
                re.search(r"\bimport ", frames[-1][1])
            )
        if is_own:
            yield "module", missing[1]


def _is_written_by_check(module: str, words: Sequence[str], case: Case) -> bool:
    """A check that names the module's file may save the answer there, and skip that when the answer holds no code."""
    file_name = f"{module.partition('.')[0]}.py"
    scripts = [file.path for file in case.scripts if file.path.suffix in (".py", ".sh")]
    if any(path.name == file_name for path in scripts):
        return False
    texts = [*words, *(path.read_text(errors="replace") for path in scripts)]
    return any(re.search(rf"\b{re.escape(file_name)}\b", text) for text in texts)


def is_the_works(name: str, output: Output, context: Context) -> bool:
    """Whether the work may have been meant to supply a module or a program of this name."""
    case = context.case
    top = PurePosixPath(name).name if "/" in name else name.partition(".")[0]
    files = [*output.changed, *expected_work(case), *(file.name for file in case.inputs)]
    files += fetched(case.repository).tracked if case.repository else ()
    if any(top in (path.stem, *path.parent.parts) for path in map(PurePosixPath, files) if _may_be_code(path)):
        return True
    # With nothing else to say which files an agent is to leave, its prompt may.
    is_open = not case.expect_files and not any(fixture.expect == "pass" for fixture in case.fixtures)
    has_agents = any(lane.has_workspace for lane in context.comparison.lanes)
    is_asked = re.search(rf"\b{re.escape(top)}\b", case.prompt) and top not in _RUNNERS
    return bool(is_open and has_agents and is_asked)


def _may_be_code(path: PurePosixPath) -> bool:
    """Not a runner's settings, such as pytest.ini."""
    return path.suffix in ("", ".py", ".pyx", ".c", ".js", ".mjs", ".cjs", ".ts", ".sh")


def expected_work(case: Case) -> list[str]:
    """The files that good work is known to leave."""
    names = list(case.expect_files)
    for fixture in case.fixtures:
        with suppress(UserError):
            names += fixture_output(fixture, case).files if fixture.expect == "pass" else ()
    return names
