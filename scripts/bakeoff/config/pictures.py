"""Pictures and PDFs that a table holds in its cells, as base64. Each becomes an input file of its row."""

import base64
import hashlib
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

from bakeoff.config.digests import slug
from bakeoff.config.inputs import InputFile
from bakeoff.errors import UserError
from bakeoff.installation import cache_folder

_KINDS = {
    ".png": re.compile(rb"\x89PNG\r\n"),
    ".jpg": re.compile(rb"\xff\xd8\xff"),
    ".gif": re.compile(rb"GIF8[79]a"),
    ".webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    ".pdf": re.compile(rb"%PDF-"),
}
# As a data URL or bare, with how each of those kinds starts in base64.
_PICTURE = re.compile(r"(?:data:[\w.+/-]+;base64,)?((?:iVBORw0K|/9j/|R0lGOD|UklGR|JVBERi)[A-Za-z0-9+/\r\n]{40,}+=*)")
# What may stand round them: a list, or the {"bytes": ..., "path": ...} of Hugging Face.
_WRAPPING = re.compile(r"""(?:[\s,"'[\]{}]|bytes":|path": (?:null|"[^"]*+"))*+""")


def suffix_of(content: bytes) -> str | None:
    return next((suffix for suffix, start in _KINDS.items() if start.match(content)), None)


def pictures_in(cell: str) -> list[bytes]:
    """Of a cell that holds nothing else."""
    found = _PICTURE.findall(cell) if len(cell) > 40 else []
    if not found or not _WRAPPING.fullmatch(_PICTURE.sub("", cell)):
        return []
    try:
        contents = [base64.b64decode(f"{text}==") for text in found]
    except ValueError:
        return []
    return contents if all(map(suffix_of, contents)) else []


def picture_files(cell: str, column: str) -> list[InputFile]:
    """They are named after the column, and kept in the cache under their digest."""
    files, contents = [], pictures_in(cell)
    for n, content in enumerate(contents, 1):
        digest, suffix = hashlib.sha256(content).hexdigest(), suffix_of(content)
        path = cache_folder() / "pictures" / f"{digest}{suffix}"
        if not path.exists():
            _write(path, content)
        files.append(InputFile(f"{slug(column)}{f'-{n}' * (len(contents) > 1)}{suffix}", path, digest))
    return files


def has_picture_of(column: str, files: Iterable[InputFile]) -> bool:
    return any(file.name.startswith(slug(column)) and file.path.stem == file.digest for file in files)


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(content)
        Path(draft.name).replace(path)
    except OSError as error:
        raise UserError(
            f"{path.parent}: cannot keep a picture there: {error.strerror}. Set BAKEOFF_CACHE to another folder."
        ) from error
