"""The pages of the manual, which every copy of bakeoff carries."""

from pathlib import Path

from bakeoff.installation import BUNDLE

DOCS = BUNDLE / "docs"
_GUIDES = ("logs", "tutorial", "repositories", "races")


def pages() -> dict[str, Path]:
    """By topic: the file's name below docs/, without its ending. The guides come first."""
    found = sorted([*DOCS.glob("*.md"), *DOCS.glob("roles/*.md")])
    own = {path.relative_to(DOCS).with_suffix("").as_posix(): path for path in found}
    guides = {name: own[name] for name in _GUIDES}
    return {"readme": BUNDLE / "README.md", **guides, **own, "security": BUNDLE / "SECURITY.md"}


def title_of(text: str) -> str:
    return next((line[2:].strip() for line in text.splitlines() if line.startswith("# ")), "")
