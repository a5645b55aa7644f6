"""Keeping users' text and keys out of `git add .`, wherever the project lies."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from bakeoff.config.model import Case
from bakeoff.config.text import text_of

_HEADING = "# Added by bakeoff. To share what a line keeps out of git, put # before it. A deleted line comes back."
_LOGGED_ROWS, _SHEET = "rows.jsonl", "marks.csv"


def keep_out_of_git(folder: Path, patterns: Sequence[str]) -> None:
    """Adds to the folder's .gitignore the patterns that it lacks. One that has # or ! before it is the user's will."""
    path = folder / ".gitignore"
    text = text_of(path, "replace") if path.exists() else ""
    known = {_bare(line) for line in text.splitlines()}
    if missing := [pattern for pattern in patterns if known.isdisjoint({_bare(pattern), _bare(pattern).rstrip("/")})]:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" * bool(text) + "".join(f"{line}\n" for line in (_HEADING, *missing)))


def _bare(line: str) -> str:
    """A space at its start and a / at its end stay, since git heeds them: `.env/` covers only a folder."""
    return (line.lstrip("# ") if line.lstrip().startswith("#") else line).lstrip("!/").rstrip(" ")


def protect_results(project: Path) -> None:
    keep_out_of_git(project / "results", ["/*", "!/.gitignore", "!/README.md"])


def protect_new_project(project: Path) -> None:
    keep_out_of_git(project, [".env", ".snakemake/"])


def protect_project(project: Path, cases: Iterable[Case]) -> None:
    """For every run, since a project may have been made by hand. The project's own .gitignore gets only `.env`."""
    with suppress(OSError):  # where nothing can be written, the run says so itself
        protect_results(project)
        if (project / ".snakemake").is_dir():
            keep_out_of_git(project / ".snakemake", ["*"])
    with suppress(OSError):
        if (project / ".env").is_file():
            keep_out_of_git(project, [".env"])
    with suppress(OSError):
        for sheet in (sheet for depth in ("", "*/") for sheet in project.glob(f"{depth}{_SHEET}")):
            if any(sheet.parent.glob("item-*/")):
                keep_out_of_git(sheet.parent, ["/item-*/", f"/{_SHEET}"])
    for folder in {case.folder for case in cases if case.reply_columns}:
        with suppress(OSError):
            if (folder / _LOGGED_ROWS).exists() and not _is_covered(folder.parent):
                keep_out_of_git(folder, ["*.jsonl", "*.json"])


def _is_covered(folder: Path) -> bool:
    """Whether an import wrote its .gitignore, which then decides."""
    return (folder / ".gitignore").is_file() and b"*.jsonl" in (folder / ".gitignore").read_bytes()
