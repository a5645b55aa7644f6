"""What every importer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bakeoff.importers.writing import Destination
from bakeoff.store.key_shapes import without_keys
from bakeoff.words import listed, one_line


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """The command line of `bakeoff import`. A field is named after its flag, and is None or empty when not given."""

    sources: tuple[Path, ...]
    into: Path
    name: str | None = None
    models: tuple[str, ...] = ()
    input: tuple[str, ...] = ()
    expected: str | None = None
    model: str | None = None
    candidate: tuple[str, ...] = ()
    candidates: int | None = None
    provider: str | None = None
    base_url: str | None = None
    judge: str | None = None
    sample: int | None = None
    commits: int | None = None
    test: str | None = None
    setup: tuple[str, ...] = ()
    no_sandbox: bool = False

    def name_or(self, source_name: str) -> str:
        """With no --name, a new project is named after its folder, and a further comparison in one after its source."""
        is_new = self.into != Path() and not (self.into / "config").exists()
        return self.name or (self.into.resolve().name if is_new else source_name)


@dataclass(frozen=True, kw_only=True)
class Imported:
    """What an import wrote, and what the user is told about it."""

    destination: Destination
    summary: Sequence[str]  # lines; the first says what was imported
    notes: Sequence[str] = ()  # what could not be carried over as it was
    first: str = ""  # what the user must do before the next commands, such as "fill in each REPLACE-ME"
    next_commands: Sequence[str] = ("lint", "plan")


@dataclass(frozen=True, kw_only=True)
class Importer:
    """One kind of source: how to know it, and how to make a project of it."""

    what: str  # "a Ringer manifest"
    recognises: Callable[[Path], bool]  # by content. It is given a file or a folder that exists, and never raises
    run: Callable[[ImportOptions], Imported]
    options: tuple[str, ...]  # the fields of ImportOptions that it reads. Any other is refused
    takes_several: bool = False


class Notes:
    """What could not be carried over as it was: each message once, with all the places that it holds for."""

    def __init__(self) -> None:
        self._places: dict[str, dict[str, None]] = {}

    def add(self, place: str, message: str) -> None:
        self._places.setdefault(message, {})[place] = None

    def lines(self) -> list[str]:
        return [
            one_line(without_keys(f"{listed(places, most=10)}: {message}")) for message, places in self._places.items()
        ]


def start_of(path: Path, size: int) -> str:
    """The first bytes of a file as text, to know it by. Empty for a folder and for what cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(size).decode("utf-8-sig", "replace")
    except OSError:
        return ""
