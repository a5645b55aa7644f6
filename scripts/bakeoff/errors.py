"""Errors that are shown as a message, with no traceback."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

_OF_THE_MACHINE = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EMFILE, errno.ENFILE}


class UserError(Exception):
    """Something the user can mend. The text says where, what and how."""


@contextmanager
def plain_machine_errors() -> Iterator[None]:
    """Turns a full disk, a read-only folder or too many open files into a UserError, wherever it was met."""
    try:
        yield
    except OSError as error:
        if error.errno not in _OF_THE_MACHINE:
            raise
        where = f"{error.filename}: " if error.filename else ""
        raise UserError(f"{where}{error.strerror}. What is stored is safe; mend this and run again.") from error
