"""Where this copy of bakeoff keeps its files, and which copy it is."""

import hashlib
import os
import subprocess
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the Snakefile, workflow/, the starter cases and the manual in the package; a checkout, at its root.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SCHEMAS = BUNDLE / "workflow" / "schemas"
TEMPLATES = BUNDLE / "workflow" / "templates"


def cache_folder() -> Path:
    """The user's folder for downloads and other things that can be made again."""
    if chosen := os.environ.get("BAKEOFF_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bakeoff"


@cache
def commit() -> str | None:
    """The git commit of this copy, where it came from git."""
    if (BUNDLE / ".git").exists():
        try:
            head = subprocess.run(
                ["git", "-C", BUNDLE, "rev-parse", "HEAD"], capture_output=True, text=True, stdin=subprocess.DEVNULL
            )
        except FileNotFoundError:
            return None
        return head.stdout.strip() if head.returncode == 0 else None
    built_from = BUNDLE / "COMMIT"  # hatch_build.py writes it
    return built_from.read_text().strip() if built_from.exists() else None


@cache
def code_digest() -> str:
    """Changes with any edit to bakeoff itself, so that an upgrade rebuilds what is free to rebuild."""
    digest = hashlib.sha256()
    for path in sorted([*PACKAGE.rglob("*.py"), *TEMPLATES.rglob("*.*")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:32]
