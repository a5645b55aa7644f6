"""What is particular to one agent: how it is started, and how its account of the attempt is read."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bakeoff.config.lane import Lane
from bakeoff.harnesses.agents.changes import inside
from bakeoff.sandbox.processes import Finished
from bakeoff.store.records import Usage

Event = dict[str, Any]


@dataclass(frozen=True)
class LaunchContext:
    """All that is known before an agent CLI is started."""

    lane: Lane
    prompt: str
    home: Path
    url: str | None  # the relay's or the provider's; none for the service that the user is signed in to
    key: str | None  # the relay's token or the real key; none with a sign-in
    relayed: bool
    in_repository: bool = False  # the working folder is a checkout, whose own instructions and settings apply
    offline: bool = False  # it is to reach only its model, so tools that browse through the provider must be off


@dataclass(frozen=True)
class Launch:
    """How to start an agent CLI: its arguments, its environment and the files in its home."""

    words: Sequence[str]  # after the program
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # to write, by their name in the home
    links: Mapping[str, Path] = field(default_factory=dict)  # the user's sign-in, which a copy would invalidate
    prompt_on_stdin: bool = True
    services: Sequence[str] = ()  # the addresses that its sign-in needs


@dataclass(frozen=True)
class Spent:
    """A request, or the sum of several, as the agent reports it."""

    usage: Usage | None
    model: str | None = None  # only a name that came from the server
    source: str | None = None
    billed_usd: float | None = None


@dataclass(frozen=True)
class AgentReport:
    """What an agent CLI reports of its attempt."""

    answer: str = ""
    complete: bool = True  # false when its output lacks the mark of a finished turn
    error: str | None = None
    status: int | None = None  # the HTTP status behind the error
    ending: str | None = None  # a failure of the model's own, such as cut_off
    spent: Sequence[Spent] = ()
    working: bool = False
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class SignIn:
    """Where a CLI keeps its sign-in, and how the user makes one."""

    find: Callable[[], Path | str]  # a path that must exist, or a variable that must be set
    how: str


@dataclass(frozen=True)
class Cli:
    """One agent CLI: its program, how it is started and how its output is read."""

    program: str
    package: str
    launch: Callable[[LaunchContext], Launch]
    read: Callable[[Finished, Path], AgentReport]  # its output, and its home
    root: str | None = None  # matches the end of a base_url that the CLI adds by itself
    wires: tuple[str, ...] = ("openai", "anthropic")
    sign_in: SignIn | None = None


def events(text: str) -> Iterator[Event]:
    """The lines that are JSON objects. CLIs print other things between them."""
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError, RecursionError):
                yield json.loads(line)


def events_in(home: Path, pattern: str) -> Iterator[Event]:
    for path in sorted(home.glob(pattern)):
        if file := inside(path, home):
            yield from events(file.read_text(encoding="utf-8", errors="replace"))


def last(found: Sequence[Event], kind: str) -> Event:
    return next((event for event in reversed(found) if event.get("type") == kind), {})


def status_in(message: str) -> int | None:
    """For the CLIs that give an error only as text."""
    found = re.search(r'(?:status:?|Error:|_error:|_limit:|"code":|HTTP) ?([45]\d\d)\b', message)
    return int(found[1]) if found else None
