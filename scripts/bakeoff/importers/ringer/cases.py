"""From tasks to cases. A task ran in a lasting folder on the user's machine; a case runs in a fresh, confined one."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from bakeoff import limits
from bakeoff.grouping import grouped
from bakeoff.importers.base import Notes
from bakeoff.importers.names import Names
from bakeoff.importers.ringer.manifest import Manifest, Task
from bakeoff.importers.ringer.sources import Sources

_SCRIPT = re.compile(
    r"""(?<![^\s;&|])(["']?)((?:~|\$HOME)?/[^\s"';&|<>()$`]+\.(?:py|sh|js|mjs|rb|pl))\1(?![^\s;&|)])"""
)
_OUTSIDE = re.compile(
    r"""(?<![^\s"'`=(])(?:~|\$HOME|\.\.|/(?:home|Users|root|tmp|private|var|mnt|srv|data|work|Volumes))/[^\s"'`;&|<>(),]*"""
)
_BASH_ONLY = re.compile(r"\[\[ |<<<|<\(|\bpipefail\b|(?:^|[;&|]\s*)source |&>")


@dataclass
class ImportedCase:
    """The case folder that comes of the tasks with one spec and one check."""

    name: str
    prompt: str
    spec: dict[str, Any]
    files: dict[str, bytes]  # beside case.yaml
    tasks: list[Task]


def in_its_own_folder(task: Task, manifest: Manifest) -> Task:
    """Paths into the task's folder become relative, since each attempt now has a folder of its own."""
    folder = f"{manifest.workdir.rstrip('/')}/{task.key}"
    if not folder.startswith(("/", "~")) or not manifest.workdir:
        return task

    def relative(text: str) -> str:
        first, *pieces = text.split(folder)
        return first + "".join((folder if re.match(r"\.?[\w-]", piece) else ".") + piece for piece in pieces)

    files = tuple(map(relative, task.expect_files))
    return replace(task, spec=relative(task.spec), check=relative(task.check), expect_files=files)


def import_cases(tasks: Sequence[Task], notes: Notes) -> list[ImportedCase]:
    groups = grouped(tasks, lambda task: (task.spec.replace("\r\n", "\n").strip(), task.check.strip()))
    names = Names("case")
    return [_case(names.take(_shared_name(group)), *shared, group, notes) for shared, group in groups.items()]


def _shared_name(tasks: Sequence[Task]) -> str:
    """The words that all their keys have, since the others usually name a model."""
    first, *others = (re.split(r"[-_/ ]+", task.key) for task in tasks)
    common = set(first).intersection(*others)
    return "-".join(word for word in first if word in common) if others and common - {""} else tasks[0].key


def _case(name: str, prompt: str, check: str, tasks: list[Task], notes: Notes) -> ImportedCase:
    place = f"case {name}"
    spec: dict[str, Any] = {}
    for key in "task_type", "verified":
        if values := Counter(value for task in tasks if (value := getattr(task, key).strip())):
            spec[key] = values.most_common(1)[0][0]
        if len(values) > 1:
            notes.add(place, f'its tasks differ in {key}. "{spec[key]}" was kept.')
    if expected := _expected_files(tasks, place, notes):
        spec["expect_files"] = expected
    sources = Sources(prompt, [name for task in tasks for name in task.expect_files])
    prompt, check = sources.renamed_in(prompt), sources.renamed_in(check)
    if sources.files:
        notes.add(place, f"it works on a copy of {', '.join(sources.paths)}, in its inputs/.")
    files: dict[str, bytes] = {}
    if check:
        check = _with_own_scripts(check.replace("\r\n", "\n"), files)
        spec["checks"] = [{"kind": "command", "run": _shell_command(check, files, place, notes)}]
    elif not expected:
        spec["unchecked"] = True
        notes.add(place, "it has no check, so any answer passes. Add one.")
    for part, text, next_step in (
        ("spec", prompt, "Put what it needs into inputs/, or name a `repository`"),
        ("check", check, 'Put what it needs into the case folder, which it finds as "$BAKEOFF_CASE"'),
    ):
        if outside := dict.fromkeys(path.rstrip(".:") for path in _OUTSIDE.findall(text)):
            notes.add(place, f"its {part} names {', '.join(outside)}, outside the working folder. {next_step}.")
    if "{" in f"{prompt}{check}":
        spec["verbatim"] = ["all"]
    return ImportedCase(name, f"{prompt}\n", spec, files | sources.files, tasks)


def _expected_files(tasks: Sequence[Task], place: str, notes: Notes) -> list[str]:
    """Only those that every task expects: one that a task did not ask for must not fail its lane."""
    lists = [[PurePosixPath(name.replace("\\", "/")) for name in task.expect_files] for task in tasks]
    shared, kept = set(lists[0]).intersection(*lists), []
    for path in dict.fromkeys(path for paths in lists for path in paths):
        if path.is_absolute() or ".." in path.parts or not path.parts or path.parts[0] == "~":
            notes.add(place, f"the expected file {path} is not inside the working folder, and was left out.")
        elif path not in shared:
            notes.add(place, f"only some of its tasks expect {path}, so it was left out.")
        else:
            kept.append(str(path))
    return kept


def _with_own_scripts(check: str, files: dict[str, bytes]) -> str:
    """A confined check cannot see the user's folders, so the scripts that it names are copied into its case."""

    def copied(found: re.Match[str]) -> str:
        path = Path(os.path.expanduser(found[2].replace("$HOME", "~")))  # noqa: PTH111
        try:
            if not path.is_file() or path.stat().st_size > limits.YAML_BYTES:
                return found[0]
            content = path.read_bytes()
        except OSError:
            return found[0]
        return f'"$BAKEOFF_CASE/{path.name}"' if files.setdefault(path.name, content) == content else found[0]

    return _SCRIPT.sub(copied, check)


def _shell_command(check: str, files: dict[str, bytes], place: str, notes: Notes) -> list[str]:
    if files:
        notes.add(
            place, f"its check runs a copy of {', '.join(files)}. Copy in anything else that is imported or read."
        )
    shell = "bash" if _BASH_ONLY.search(check) else "sh"
    if "{case}" not in check:
        return [shell, "-c", check]
    # In a command's words, bakeoff would fill that in.
    files["imported-check"] = f"{check}\n".encode()
    return [shell, "{case}/imported-check"]
