"""Command checks that cannot fail, cannot start, or fail without saying why."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path, PurePosixPath

from bakeoff.config.model import Case
from bakeoff.store.results import Fault

_SHELLS = ("sh", "bash", "dash", "zsh")
_INTERPRETERS = (*_SHELLS, "python", "python3", "node", "ruby", "perl", "Rscript")
_ALWAYS_ZERO = re.compile(r"(?:^|;|\n|\|\|)\s*(?:true|:|exit 0|(?:echo|printf)\b[^;&|\n]*)[;\s]*$")
_STOPS_EARLY = re.compile(r"\bset +-\w*e|errexit|\b(?:exit|return)\b(?! 0)|\b(?:exec|kill|trap|source)\b|\$\{\w+:?\?")
_LAST_IN_A_PIPE = re.compile(r"[^|]\|\s*(tee|tail|head|cat)\b[^;&|\n]*\s*$")
_QUIET = re.compile(r"^(?:test|\[|false)(?: |$)|\bgrep +(?:-\w+ +)*-\w*q|\bcmp +-s|>\s*/dev/null +2>&1|&>\s*/dev/null")
_CAN_FAIL = re.compile(r"exit|quit|raise|assert|abort|kill|unittest|pytest|check=True|check_call|check_output")


def command_faults(words: Sequence[str], case: Case) -> Iterator[Fault]:
    program = PurePosixPath(words[0]).name
    for word in words:
        if re.fullmatch(r"\{case\}/[^*?:\s]+", word) and not _in_case(word, case).exists():
            yield "error", f"there is no file {word}. Mend the path, which starts at the case folder."
            return
    if program in ("true", "echo", "printf"):
        yield "error", f"`{program}` always exits 0, so this check cannot fail. Printed text never decides."
    elif program in _SHELLS and len(words) > 2 and re.fullmatch(r"-[a-z]*c", words[1]):
        yield from _shell_faults(words[2], words[1], case)
    elif program in _INTERPRETERS and len(words) > 1:
        yield from _script_faults(program, words[1], case)
    else:
        yield from _silence(shlex.join(words).replace("'['", "["), case)


def _in_case(word: str, case: Case) -> Path:
    return case.folder / word.removeprefix("{case}/")


def _shell_faults(script: str, flags: str, case: Case) -> Iterator[Fault]:
    one_line = re.sub(r"\\\n|(?<=&&)\s+|(?<=\|)\s+", " ", script)
    ending = re.sub(r"'[^']*'|\"[^\"]*\"", "text", one_line).strip()
    if _ALWAYS_ZERO.search(ending) and "e" not in flags and not _STOPS_EARLY.search(script):
        yield "error", "the command always ends with exit 0, so this check cannot fail. Printed text never decides."
    elif (pipe := _LAST_IN_A_PIPE.search(ending)) and "pipefail" not in script:
        yield "error", f"`| {pipe[1]}` hides the exit code of what comes before it. Remove it, or set -o pipefail."
    else:
        yield from _silence(script.strip(), case)


def _silence(command: str, case: Case) -> Iterator[Fault]:
    if case.feedback == "full" and _QUIET.search(command) and not re.search(r"\b(?:echo|printf)\b", command):
        yield "warning", "this check fails silently, so neither you nor the retry learn why. Have it print the reason."


def _script_faults(interpreter: str, word: str, case: Case) -> Iterator[Fault]:
    if word.startswith(("-", "/")) or len(word) > 200 or not (path := _in_case(word, case)).is_file():
        return
    if not word.startswith("{case}/"):
        name = word.removeprefix("./")
        is_work = case.repository or name in case.expect_files or any(file.name == name for file in case.inputs)
        if not is_work and not any((fixture.path / name).exists() for fixture in case.fixtures):
            yield "error", f'a check runs in the working folder, where {name} is not. Write "{{case}}/{name}".'
    elif interpreter == "python" and path.suffix == ".py":
        source = path.read_bytes()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
        except (SyntaxError, ValueError) as error:
            yield "error", f"{word} is not valid Python, so every answer would fail: {error}."
            return
        if not re.search(rb"sys\.(path|modules|meta_path)|addsitedir", source):
            for name in sorted(set(_imports(tree))):
                if not (find_spec(name) or (path.parent / name).is_dir() or any(path.parent.glob(f"{name}.*"))):
                    yield "warning", f"{word} imports {name}, which bakeoff's Python lacks. Install it beside bakeoff."
        if not (_CAN_FAIL.search(source.decode("latin-1")) or any(one.expect == "fail" for one in case.fixtures)):
            yield (
                "error" if b"print(" in source else "warning",  # one that prints no verdict may leave it to a module
                f"{word} never exits, raises or asserts, and printed text never decides. Use sys.exit(1), or list a "
                "fixture with `expect: fail` to show that it can fail.",
            )


def _imports(node: ast.AST) -> Iterator[str]:
    """The top-level names of the modules that a script imports, other than on trial or on a condition."""
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names if alias.name != "__main__")
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield from {node.module.partition(".")[0]} - {"__main__"}
    elif isinstance(node, ast.Module | ast.FunctionDef):
        for statement in node.body:
            yield from _imports(statement)
