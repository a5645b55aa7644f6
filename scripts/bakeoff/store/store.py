"""The append-only store. No file in it is ever changed, and none is a rule's output."""

import hashlib
import os
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec

from bakeoff.errors import UserError
from bakeoff.store.files import disk_turn, encode, file_holds, make_folder, naming, read_bytes, write_atomic
from bakeoff.store.locks import locked
from bakeoff.store.records import FORMAT, Record, StoredFile, Verdict
from bakeoff.store.scribe import Scribe

R = TypeVar("R", bound=Record)

_RANDOM = random.Random()  # its own, since a user's check may seed the shared one
_RANDOM_PART = 10**9


class DamagedEvidence(UserError):
    """A file in the store that does not hold the record that its name promises."""


class _Versioned(Record, frozen=True):
    """The one field that records of every format share."""

    schema_version: int


def read_record(path: Path | str, kind: type[R]) -> R:
    with naming(path, "read"):
        content = read_bytes(path)
    try:
        version = msgspec.json.decode(content, type=_Versioned).schema_version
        if version > FORMAT:
            raise UserError(
                f"{path}: this evidence has format {version}, newer than this bakeoff reads ({FORMAT}). "
                "Nothing was changed. Upgrade bakeoff."
            )
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedEvidence(
            f"{path}: this evidence file is damaged ({error}). "
            "Restore it from a backup, or move it away to have it made again."
        ) from error


class RecordDir:
    """A folder of numbered records, `<prefix>.<number>.json`, such as all the evidence about one cell."""

    def __init__(self, store: "Store", name: str) -> None:
        self._store, self.name, self._path = store, name, f"{store.folder}/{name}"
        self._held: dict[str, Record | None] | None = None  # once it is listed or locked: its files, and what was added

    @cached_property
    def folder(self) -> Path:
        return Path(self._path)

    def _names(self) -> Iterable[str]:
        if self._held is not None:
            return self._held
        try:
            with disk_turn:
                return os.listdir(self._path)  # noqa: PTH208  (Paths are slow)
        except FileNotFoundError:
            return ()

    def _numbered(self, prefix: str) -> list[tuple[int, str]]:
        start = f"{prefix}."
        found = [
            (int(number), name)
            for name in self._names()
            if name.startswith(start) and name.endswith(".json") and (number := name[len(start) : -5]).isdecimal()
        ]
        return sorted(found)

    def listed_once(self) -> "RecordDir":
        """For a reader that has several questions. It does not see what others add from now on."""
        self._held = dict.fromkeys(self._names())
        return self

    def prefixes(self, start: str) -> list[str]:
        """The prefixes of its records that begin with these letters."""
        return sorted({name.partition(".")[0] for name in self._names() if name.startswith(start)})

    def paths(self, prefix: str) -> list[Path]:
        """Oldest first."""
        return [self.folder / name for _, name in self._numbered(prefix)]

    def read(self, prefix: str, kind: type[R]) -> list[R]:
        """Oldest first. A damaged verdict of checks is passed over, since checking again makes it anew."""
        records = []
        for _, name in self._numbered(prefix):
            try:
                records.append(self._record(name, kind))
            except DamagedEvidence:
                if kind is not Verdict:
                    raise
        return records

    def _record(self, name: str, kind: type[R]) -> R:
        record = self._held.get(name) if self._held else None
        return record if isinstance(record, kind) else read_record(f"{self._path}/{name}", kind)

    def append(self, prefix: str, record: Record, *, durable: bool = True) -> None:
        """Adds a record, whole or not at all. Its name is its own, so writers need no lock and no hard links."""
        last = max(self._numbered(prefix), default=(0, ""))[0]
        name, content = f"{prefix}.{_number_after(last)}.json", encode(record)
        if durable:
            write_atomic(f"{self._path}/{name}", content, durable=True)
        else:
            self._store.scribe.add(f"{self._path}/{name}", content)
        if self._held is not None:  # as it will be read back, where 900 has become 900.0
            self._held[name] = msgspec.json.decode(content, type=type(record))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held from looking at the folder until what was missing has been bought. It dies with its process."""
        with locked(self._store.lock_file, self.name):
            with naming(self._path, "write"):
                is_new = make_folder(self._path)
                held: dict[str, Record | None] = {} if is_new else dict.fromkeys(self._names())
            if not (is_new or os.access(self._path, os.W_OK)):  # or it would refuse an answer that has been paid for
                raise UserError(f"{self._path}: cannot write it: the folder is read-only. Mend this and run again.")
            self._held = held
            try:
                yield
            finally:
                self._held = None


def _number_after(last: int) -> int:
    """The time in UTC to the microsecond, then random digits, so that two copies of a store never use one name twice.

    It is above `last` even where this machine's clock is behind that of the one that wrote it.
    """
    moment = int(datetime.now(UTC).strftime("%Y%m%d%H%M%S%f"))
    return max(moment, last // _RANDOM_PART + 1) * _RANDOM_PART + _RANDOM.randrange(_RANDOM_PART)


class Store:
    """A project's folder of evidence."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scribe = Scribe()

    @cached_property
    def lock_file(self) -> str:
        return os.path.realpath(self.folder / ".lock")

    def record_dir(self, section: str, key: str | None = None) -> RecordDir:
        """Sections are `cells`, `judge`, `verdicts`, `prompts`, `versions` and `history`, with keys, and `marks`."""
        return RecordDir(self, section if key is None else f"{section}/{key[:2]}/{key}")

    def record_dirs(self, section: str) -> list[RecordDir]:
        """Those of all its keys."""
        folders = sorted(path for path in (self.folder / section).glob("*/*") if path.is_dir())
        return [RecordDir(self, folder.relative_to(self.folder).as_posix()) for folder in folders]

    def path_of(self, file: StoredFile) -> Path:
        return self.folder / "files" / file.blob[:2] / file.blob

    def keep_file(self, source: Path, cleaned: Callable[[bytes], bytes] = bytes) -> StoredFile:
        """Copies a file in, under the digest of its `cleaned` content. A damaged copy is replaced."""
        content, executable = cleaned(source.read_bytes()), bool(source.stat().st_mode & 0o100)
        file = StoredFile(blob=hashlib.sha256(content).hexdigest(), size=len(content), executable=executable)
        if not file_holds(str(path := self.path_of(file)), content):
            write_atomic(path, content, durable=True)
        return file
