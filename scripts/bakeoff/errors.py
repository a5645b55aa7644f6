"""Errors that are shown as a message, with no traceback."""


class UserError(Exception):
    """Something the user can mend. The text says where, what and how."""
