"""From a git repository to a config, and one case folder with a table of commits."""

import csv
import io
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bakeoff.checks.suite import JUNIT
from bakeoff.checks.tests import Tests
from bakeoff.config.yaml_text import yaml_text
from bakeoff.errors import UserError
from bakeoff.importers.base import Imported, Importer, ImportOptions
from bakeoff.importers.git.commits import Commit, history, is_repository
from bakeoff.importers.git.messages import message_warnings, prompt_of
from bakeoff.importers.git.selection import Selection, Selector
from bakeoff.importers.names import plain_name
from bakeoff.importers.writing import TO_FILL_IN, Destination, holds_key
from bakeoff.sandbox.confinement import working_sandbox
from bakeoff.sandbox.programs import find_program
from bakeoff.store.key_shapes import without_keys
from bakeoff.terminal import say
from bakeoff.words import counted, listed, one_line

_COMMITS = 20
_TABLE = "commits.csv"
_PROMPT = "{{ prompt }}\n\nMake this change in the repository in your working folder.\n"
_NO_PROMPT = "The row is left out until you write its prompt."
_EXAMPLES = (
    f'  --test "python -m pytest --junitxml={JUNIT}"\n'
    f'  --test "node --test --test-reporter=junit --test-reporter-destination={JUNIT}"\n'
    "`bakeoff docs repositories` has the lines for Jest, Vitest and Cargo."
)
_LANES = f"""\
attempts: 1  # production has no hidden tests to ask for a retry, so one would not count in the decision
# The first lane is the baseline. Other harnesses: gemini-cli, qwen-code, opencode, kimi and command.
# Add `sign_in: true` to a lane to use your plan in place of an API key.
lanes:
  claude: {{harness: claude-code, model: {TO_FILL_IN}}}
  codex: {{harness: codex, model: {TO_FILL_IN}}}
"""
_SHELL_SYNTAX = re.compile(r"[;&|<>$`*\n]|^\w+=")


def import_repository(options: ImportOptions) -> Imported:
    source, wanted = options.sources[0].resolve(), options.commits or _COMMITS
    check = Tests(kind="tests", run=_test_command(options.test))
    setup = tuple(filter(str.strip, options.setup))
    if holds_key(commands := "\n".join([*setup, *check.run])) or "{{" in commands:
        raise UserError("--setup and --test go into case.yaml, so they can hold no key and no {{. Use a script.")
    if not find_program("git"):
        raise UserError("git is not installed. Install it.")
    to = Destination.free(options.into, options.name or source.name.removesuffix(".git"))
    if not options.no_sandbox:
        working_sandbox(way_round="add --no-sandbox")
    selector = Selector(source, setup, check, to, "off" if options.no_sandbox else "required")
    selection = selector.select(history(source), wanted)
    if selection.is_stopped and not (selection.kept and _is_wanted(len(selection.kept))):
        say("Nothing was written. The same command goes on where this one stopped.")
        raise KeyboardInterrupt
    if not selection.kept:
        raise UserError("\n".join([f"{options.sources[0]}: no commit makes a case.", *_dropped(selection, wanted)]))
    warnings = {commit: list(message_warnings(source, commit)) for commit in selection.kept if prompt_of(commit)}
    waiting = [commit for commit in selection.kept if commit not in warnings]
    repository = {"source": os.path.relpath(source, (to.project / to.folder).resolve()), "fix": "{{ fix }}"}
    spec: dict[str, Any] = {
        "task_type": "code",
        "verified": "The tests of the commit that did this work pass, the new ones and the old.",
        "table": _TABLE,
        "repository": repository | ({"setup": list(setup)} if setup else {}),
        "checks": [{"kind": "tests", "run": list(check.run)}],
    }
    if selection.flaky:
        spec["checks"][0]["ignore"] = sorted(selection.flaky)
    files = {"prompt.md": _PROMPT, "case.yaml": yaml_text(spec), _TABLE: _table(selection.kept, warnings)}
    settings = to.settings | ({"sandbox": "off"} if options.no_sandbox else {})
    to.write(yaml_text(settings) + _LANES, {Path(name): text.encode() for name, text in files.items()})
    summary = [
        f"Imported {counted(len(warnings), 'commit')} into {to.project / to.folder / _TABLE}.",
        *_dropped(selection, wanted),
    ]
    if selection.flaky:
        flaky = f"{counted(len(selection.flaky), 'flaky test')} ({listed(sorted(selection.flaky), most=3)})"
        summary.append(f"Left out {flaky}. The check's `ignore` lists them.")
    if optional := sorted({name for reference in selection.kept.values() for name in reference.optional}):
        summary.append(f"These test files skip themselves here, and guard nothing: {listed(optional, most=5)}.")
    if waiting:
        summary += ["", "These messages do not say what to do. Each row is left out until you write its prompt:"]
        summary += [f"- {commit.id[:7]} {one_line(without_keys(commit.subject), 70)}" for commit in waiting]
    if doubts := [f"- {commit.id[:7]} {text}." for commit, texts in warnings.items() for text in texts]:
        summary += ["", "Each prompt is a commit's message. Edit these in the table, or delete their rows:", *doubts]
    return Imported(
        destination=to,
        summary=summary,
        first=f"read the prompts, fill in each {TO_FILL_IN} in {to.config}",
        next_commands=("plan", "run"),
    )


def _is_wanted(kept: int) -> bool:
    """Whether a stopped import is to write what it has. With nobody to ask, it is."""
    say(f"Stopped with {counted(kept, 'commit')} kept.")
    try:
        return not (sys.stdin.isatty() and input("Write what was kept? [Y/n] ").strip().lower().startswith("n"))
    except EOFError:
        return False


def _test_command(line: str | None) -> tuple[str, ...]:
    if not line or JUNIT not in line:
        raise UserError(
            f"--test must give the command that runs the tests and writes JUnit XML to {JUNIT}:\n{_EXAMPLES}"
        )
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UserError(f"--test: {error}.") from None
    return ("sh", "-c", line) if _SHELL_SYNTAX.search(re.sub(r"'[^']*'", "", line.strip())) else tuple(words)


def _dropped(selection: Selection, wanted: int) -> list[str]:
    lines = [f"Dropped {counted(len(selection.dropped), 'commit')}:"] if selection.dropped else []
    lines += [f"  {count:,} × {reason}" for reason, count in Counter(selection.dropped.values()).most_common()]
    if selection.gave_up:
        lines.append("The search ended where the tests no longer run: older commits may need another setup.")
    elif selection.ready < wanted and not selection.is_stopped:
        lines.append("That is the whole history.")
    return lines


def _table(commits: Iterable[Commit], warnings: Mapping[Commit, Sequence[str]]) -> str:
    """With a mark of UTF-8 for Excel."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["id", "prompt", "warning", "date", "fix"])
    for commit in commits:
        prompt = without_keys(prompt_of(commit))
        prompt = f" {prompt}" if prompt.startswith(("=", "+", "-", "@")) else prompt  # no formula
        name = f"{plain_name(without_keys(commit.subject)[:30], 'commit')}-{commit.id[:7]}"
        warning = " ".join(f"The prompt {text}." for text in warnings[commit]) if prompt else _NO_PROMPT
        table.writerow([name, prompt, without_keys(warning), commit.date, commit.id])
    return f"\ufeff{text.getvalue()}"


IMPORTER = Importer(
    what="a git repository",
    recognises=is_repository,
    run=import_repository,
    options=("name", "commits", "test", "setup", "no_sandbox"),
)
