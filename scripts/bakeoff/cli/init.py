"""bakeoff init"""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from bakeoff.errors import UserError
from bakeoff.installation import BUNDLE

_IGNORED = ".snakemake/\n/results/*\n!/results/README.md\n"


def init(folder: Annotated[Path, typer.Argument(help="Where to start it.")] = Path()) -> None:
    """Start a project: the demo, example configs and starter cases."""
    if (folder / "config" / "config.yaml").exists():
        raise UserError(f"{folder / 'config/config.yaml'} exists already, so nothing was changed. Name a new folder.")
    sources = [path for part in ("config", "cases") for path in sorted((BUNDLE / part).rglob("*")) if path.is_file()]
    try:
        for source in [*sources, BUNDLE / "results" / "README.md"]:
            target = folder / source.relative_to(BUNDLE)
            if not target.exists() and "__pycache__" not in source.parts:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text(_IGNORED)
    except OSError as error:
        raise UserError(f"{error.filename}: cannot write it: {error.strerror}") from error
    print(f"Started a project in {folder.resolve()}. There:")
    print("  bakeoff run           compares two small local models, with no key (a 1 GB download the first time)")
    print("  config/README.md      tells how to compare hosted models on your own cases")
    print("  bakeoff docs --open   shows the manual")
