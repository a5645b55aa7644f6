"""Messages for the terminal. They may quote a user's or a model's text, which must not steer it."""

import re
import sys

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    return _CONTROL.sub("?", text)


def say(message: str) -> None:
    print(harmless(message), file=sys.stderr, flush=True)
