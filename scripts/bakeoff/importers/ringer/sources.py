"""The files that a task's spec names by an absolute path. A confined agent cannot see them, so they become inputs."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from bakeoff import limits
from bakeoff.importers.writing import holds_key

_START = r"(?:~|\$HOME)?/"
_PATH = re.compile(
    rf"""(?<=["'`]){_START}[^\n"'`]+(?=["'`])"""  # in quotes it may hold spaces
    rf"""|(?<![^\s"'`=(\[<]){_START}[^\s"'`;&|<>()\[\],]*[^\s"'`;&|<>()\[\],.:!?]"""
)
_SYSTEM = ("/usr/", "/etc/", "/bin/", "/sbin/", "/lib/", "/dev/", "/proc/", "/sys/")


class Sources:
    """The inputs of one case."""

    def __init__(self, spec: str, expected: Collection[str]) -> None:
        """A file that is `expected` is left from an earlier run, and would give the answer away."""
        self.files: dict[str, bytes] = {}  # by their name in the case folder
        self._names: dict[Path, str] = {}
        outputs = set(map(_path, expected))
        for path in map(_path, _PATH.findall(spec)):
            if path not in outputs and path not in self._names and (content := _content(path)) is not None:
                name, number = f"inputs/{path.name}", 1
                while name in self.files:
                    name = f"inputs/{path.stem}-{(number := number + 1)}{path.suffix}"
                self._names[path], self.files[name] = name, content

    @property
    def paths(self) -> list[str]:
        return list(map(str, self._names))

    def renamed_in(self, text: str) -> str:
        return _PATH.sub(lambda found: self._names.get(_path(found[0]), found[0]), text)


def _path(written: str) -> Path:
    return Path(os.path.normpath(os.path.expanduser(written.replace("$HOME", "~"))))  # noqa: PTH111


def _content(path: Path) -> bytes | None:
    """None for what must not be sent to a model unasked: the system's files, hidden ones, and any with a key."""
    with suppress(OSError, ValueError):
        real = path.resolve()
        is_private = str(real).startswith(_SYSTEM) or any(part.startswith(".") for part in real.parts)
        if not is_private and real.is_file() and real.stat().st_size <= limits.INPUT_BYTES:
            content = real.read_bytes()
            return None if holds_key(content.decode(errors="replace")) else content
    return None
