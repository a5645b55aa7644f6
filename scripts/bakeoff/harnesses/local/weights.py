"""Finding a lane's weights: a file on disk, an entry of the cache, or a download that makes one."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.config.digests import file_digest
from bakeoff.errors import UserError
from bakeoff.harnesses.local.cache import CachedModel, Manifest, Say
from bakeoff.store.files import naming

_PART = re.compile(r"(.*)-(\d{5})-of-(\d{5})\.gguf")


@dataclass(frozen=True)
class Weights:
    """A model's GGUF file, with the digests of what it was made from."""

    path: Path  # of the first part, by which llama.cpp finds the others
    digests: tuple[str, ...]  # of the parts, as they are on disk now
    manifest: Manifest | None = None


def parts(name: str) -> list[str]:
    """A large GGUF comes in numbered parts, and any of them stands for all."""
    if not (split := _PART.fullmatch(name)):
        return [name]
    return [f"{split[1]}-{number:05}-of-{split[3]}.gguf" for number in range(1, int(split[3]) + 1)]


def from_disk(path: Path, revision: str | None) -> Weights:
    with naming(path, "read"):
        digests = {name: file_digest(path.with_name(name)) for name in parts(path.name)}
    if revision and revision != f"sha256:{digests.get(path.name)}":
        raise UserError(f"{path} has changed since the config was read. Run again.")
    return Weights(path.with_name(next(iter(digests))), tuple(digests.values()))


def from_hub(repository: str, revision: str | None, file: str | None, say: Say) -> Weights:
    entry = CachedModel(repository, revision, file)
    if weights := _cached(entry):
        return weights
    with entry.locked(say), naming(entry.folder, "write to"):
        if weights := _cached(entry):
            return weights
        if damaged := entry.read():
            say("the cached weights are damaged, so they are downloaded again")
            revision = damaged.commit
            shutil.rmtree(entry.downloads, ignore_errors=True)
        for leftover in list(entry.downloads.rglob("*.incomplete")):
            leftover.unlink()
        manifest = _fetch(entry, repository, revision, file, say)
        entry.write(manifest)
        if manifest.converted:
            shutil.rmtree(entry.downloads)
        return Weights(entry.paths(manifest)[0], tuple(manifest.files.values()), manifest)


def choose_gguf(repository: str, files: Sequence[str], wanted: str | None) -> list[str]:
    """The parts of the one GGUF that is meant; none if the repository has no GGUF."""
    # An mmproj file is a vision model's projector, which cannot answer by itself.
    models = [name for name in files if name.lower().endswith(".gguf") and "mmproj" not in name.lower()]
    choices = sorted({parts(name)[0] for name in models})
    listing = "".join(f"\n  {name}" for name in choices)
    if wanted is None:
        if len(choices) > 1:
            raise UserError(f"{repository} has {len(choices)} GGUF files. Set `file:` to one of them:{listing}")
        return parts(choices[0]) if choices else []
    meant = [wanted] if wanted in models else [name for name in models if name.lower() == wanted.lower()]
    if len(meant) != 1:
        next_step = f"Set `file:` to one of these:{listing}" if choices else "It has none at all, so remove `file:`."
        raise UserError(f'{repository} has no GGUF file "{wanted}". {next_step}')
    return parts(meant[0])


def _cached(entry: CachedModel) -> Weights | None:
    if (manifest := entry.read()) is None:
        return None
    paths = entry.paths(manifest)
    digests = tuple(file_digest(path) for path in paths if path.is_file())
    return Weights(paths[0], digests, manifest) if digests == tuple(manifest.files.values()) else None


def _fetch(entry: CachedModel, repository: str, revision: str | None, file: str | None, say: Say) -> Manifest:
    from bakeoff.harnesses.local.hub import Snapshot

    snapshot = Snapshot(repository, revision)

    def download(name: str) -> Path:
        return snapshot.download(name, entry.downloads, say)

    chosen = choose_gguf(repository, snapshot.files, file)
    if chosen:
        paths = [download(name) for name in chosen]
    else:
        from bakeoff.harnesses.local.conversion import convert

        paths = [entry.folder / "model.gguf"]
        convert(snapshot.repository, snapshot.files, download, paths[0], say)
    say(f"kept in {entry.folder}")
    files = {path.relative_to(entry.folder).as_posix(): file_digest(path) for path in paths}
    return Manifest(repository=snapshot.repository, commit=snapshot.commit, converted=not chosen, files=files)
