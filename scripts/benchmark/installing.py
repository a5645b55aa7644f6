"""Running the installers. Only they have the user's environment and the network."""

import shutil
import subprocess
import sys
from pathlib import Path

from bakeoff.errors import UserError


def program(name: str) -> str:
    if found := shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name):
        return found
    raise UserError(f"The benchmark needs {name}, which is not on PATH. Install it, or choose other --tools.")


def run_installer(name: str, *arguments: str | Path) -> None:
    done = subprocess.run([program(name), *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise UserError(f"`{name} {' '.join(map(str, arguments))}` failed:\n{done.stderr[-2000:]}")


def install_in_venv(prefix: Path, *requirements: str | Path) -> None:
    """With compiled bytecode, as pip leaves it: without, every start would compile every import."""
    python = prefix / "bin" / "python"
    if not python.exists():
        run_installer("uv", "venv", "--clear", "--python", sys.executable, prefix)
    run_installer("uv", "pip", "install", "--compile-bytecode", "--python", python, *requirements)
