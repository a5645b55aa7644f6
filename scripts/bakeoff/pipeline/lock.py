"""One run of a comparison at a time. The lock dies with its process, so there is never anything to unlock."""

import fcntl
from typing import BinaryIO

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.store.files import naming
from bakeoff.store.gitignore import protect_project


def run_lock(comparison: Comparison) -> BinaryIO:
    """Held until the file is closed. Whatever writes results takes it first, so git is told here to ignore them."""
    protect_project(comparison.project, comparison.cases)
    path = comparison.folder / ".lock"
    with naming(path, "write"):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UserError(
            f'Another run of "{comparison.name}" is under way in this project. Wait for it to end.'
        ) from None
    except OSError as error:
        file.close()
        raise UserError(f"{path}: cannot lock it: {error.strerror}. Use a file system that has flock.") from error
    return file
