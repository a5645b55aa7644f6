"""Where downloaded models are kept. An entry exists once its manifest does, and that is written last."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec

from bakeoff.config.digests import digest, slug
from bakeoff.installation import cache_folder
from bakeoff.store.files import encode, write_atomic
from bakeoff.store.locks import file_locked
from bakeoff.store.records import Record

Say = Callable[[str], None]


class Manifest(Record, frozen=True, kw_only=True):
    """What the hub sent for one entry of the cache."""

    schema_version: int = 1
    repository: str  # as the hub names it
    commit: str
    converted: bool
    files: dict[str, str]  # the SHA-256 of each part, in order, by its path in the entry


class CachedModel:
    """The cache's record of one model's weights."""

    def __init__(self, repository: str, revision: str | None, file: str | None) -> None:
        self.folder = cache_folder() / "models" / slug(repository) / digest([revision, file])[:12]
        self.downloads = self.folder / "files"
        self._manifest = self.folder / "manifest.json"

    def read(self) -> Manifest | None:
        try:
            return msgspec.json.decode(self._manifest.read_bytes(), type=Manifest)
        except (OSError, msgspec.DecodeError):
            return None

    def write(self, manifest: Manifest) -> None:
        write_atomic(self._manifest, encode(manifest))

    def paths(self, manifest: Manifest) -> list[Path]:
        return [self.folder / name for name in manifest.files]

    def locked(self, say: Say) -> AbstractContextManager[None]:
        waiting = "waiting for another run, which is downloading the same model"
        return file_locked(self.folder / ".lock", lambda: say(waiting))
