"""Why a commit's message may make a poor prompt."""

import re
from collections.abc import Iterator
from pathlib import Path

from bakeoff.importers.git.commits import Commit, added_files, added_lines, known_words, without_stock_lines
from bakeoff.sandbox.setup import is_dependency_file
from bakeoff.words import listed

_FEWEST_WORDS, _FEW_WORDS = 2, 4
_SHORTEST_QUOTE = 12  # characters of a line of code, without its spaces
_NAMES_ASKED = 200
_EMPTY_WORDS = re.compile(
    r"\S+://\S+|#\d+|\bGHSA(?:-\w{4}){3}|\b[A-Z]+(?:-\d+)+\b|^\w+(?:\(.*?\))?!?:"
    r"|(?i:\b(?:fix(?:e[sd])?|bugs?|issues?|close[sd]?|resolve[sd]?|update[sd]?|tests?|add(?:ed)?|the|an?|and|for|see|"
    r"minor|small|some|misc|more|changes?|stuff|things?|security|clean ?up)\b)"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|function|func|fn|struct|export (?:const|let))\s+([A-Za-z_]\w{2,})|^([A-Z_]{3,}) ?[:=]"
)
_UNSPACED = r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]"  # scripts that put no space between words


def prompt_of(commit: Commit) -> str:
    """Empty if its message says nothing of the work, as "Merge commit from fork" and "Fix #12" do."""
    message = without_stock_lines(commit.message)
    return message if _telling_words(message) >= _FEWEST_WORDS else ""


def _telling_words(message: str) -> int:
    return len(re.findall(rf"{_UNSPACED}{{1,2}}|\w+", _EMPTY_WORDS.sub(" ", message)))


def message_warnings(source: Path, commit: Commit) -> Iterator[str]:
    """Each completes a sentence about the prompt."""
    added = added_lines(source, commit)
    code, tests = ([line for name in names for line in added.get(name, ())] for names in (commit.code, commit.tests))
    if _telling_words(prompt_of(commit)) < _FEW_WORDS:
        yield "is too thin to work from"
    if names := _unsaid_names(source, commit, code, tests):
        yield f"does not give {listed(names)}, which the hidden tests use and no agent can guess"
    if line := _quoted_line(commit.message, code):
        yield f"gives the fix away: it quotes `{line[:80]}`"
    if files := [name for name in commit.code if is_dependency_file(name)]:
        yield f"may have to name a dependency, since the fix changes {listed(files)}"


def _unsaid_names(source: Path, commit: Commit, code: list[str], tests: list[str]) -> list[str]:
    """What the fix defines and its tests use, where neither the message nor the earlier code has the name."""
    defined = {name for line in code for groups in _DEFINITION.findall(line) for name in groups}
    defined |= {Path(name).stem for name in added_files(source, commit) if name in commit.code}
    used = set(re.findall(r"\w+", "\n".join(tests))) - set(re.findall(r"\w+", commit.message))
    asked = sorted(defined & used)[:_NAMES_ASKED]
    return sorted(set(asked) - known_words(source, commit, asked))


def _quoted_line(message: str, code: list[str]) -> str | None:
    """A new line of code that the message holds. A signature says what is wanted, and is no giveaway."""
    squeezed = "".join(message.split())
    for line in map(str.strip, code):
        statement = re.sub(r"^return\b|\s+(?:#|//).*|[;:{,]$", "", line)
        core = "".join(statement.split())
        is_code = re.search(r"[(\[=<>*+]", core) and not re.match(r"[#/*\"'`]", line) and not _DEFINITION.search(line)
        if is_code and len(core) >= _SHORTEST_QUOTE and core in squeezed:
            return statement.strip()
    return None
