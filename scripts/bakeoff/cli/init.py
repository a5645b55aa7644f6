"""bakeoff init"""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.errors import UserError
from bakeoff.installation import BUNDLE


def init(folder: Annotated[Path, typer.Argument(help="Where to start it.")] = Path()) -> None:
    """Start a project: the demo, example configs and starter cases."""
    from bakeoff.store.files import naming, write_atomic
    from bakeoff.store.gitignore import protect_new_project, protect_results

    config = Path("config", "config.yaml")
    if (folder / config).exists():
        raise UserError(f"{folder / config} exists already, so nothing was changed. Name a new folder.")
    sources = (path for part in ("config", "cases") for path in sorted((BUNDLE / part).rglob("*")) if path.is_file())
    names = [path.relative_to(BUNDLE) for path in sources if "__pycache__" not in path.parts]
    with naming(folder, "write"):
        protect_new_project(folder)
        protect_results(folder)
        # The config comes last, so that a start which was interrupted can be repeated.
        for name in sorted([*names, Path("results", "README.md")], key=lambda name: name == config):
            if not (folder / name).exists():
                write_atomic(folder / name, (BUNDLE / name).read_bytes())
    print(f"Started a project in {folder.resolve()}. There:")
    print("  bakeoff run           compares two small local models, with no key (a 1 GB download the first time)")
    print("  config/README.md      tells how to compare hosted models on your own cases")
    print("  bakeoff docs --open   shows the manual")
