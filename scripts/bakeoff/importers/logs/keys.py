"""Taking keys out of what a log holds. Users paste them into chats, and tools return them."""

import re

from bakeoff.config.options import Json
from bakeoff.store.key_shapes import without_keys
from bakeoff.store.redaction import REDACTED

_NAME = r"(?:api[_-]?key|(?:client[_-]?)?secret(?:[_-]?(?:access[_-]?)?key)?|(?:access|auth|refresh|api)[_-]?token)"
_OPAQUE = r"(?=[\w+/.=~-]{0,64}\d)[\w+/.=~-]{16,}"
_SECRETS = re.compile(
    rf"""(?P<kept>\bBearer\ |{_NAME}\\?["']?\ ?[:=]\ ?\\?["']?){_OPAQUE}
    | (?P<address>://[^\s/:@"]{{1,100}}:)[^\s/@"]{{1,200}}(?=@)
    | (?<![\w-])(?-i:eyJ)[\w-]{{10,}}+\.[\w-]{{10,}}+\.[\w-]{{10,}}
    | -----BEGIN\ [A-Z\ ]{{0,20}}PRIVATE\ KEY-----(?:[\w+/=\s]|\\[nr])*+(?:-----END\ [A-Z\ ]{{0,31}}-----)?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"(\\[nrt])")  # in JSON text, where its letter hides the start of a key
_INLINE_FILE = re.compile(r"data:[\w.+/-]+;base64,[\w+/=-]*")


def scrubbed(value: Json) -> Json:
    """A copy of JSON data in which each key, token, private key and password of an address reads [redacted]."""
    if isinstance(value, dict):
        return {scrubbed(name): _named(name, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed(item) for item in value]
    if not isinstance(value, str) or _INLINE_FILE.fullmatch(value):
        return value
    text = _SECRETS.sub(lambda found: f"{found['kept'] or found['address'] or ''}{REDACTED}", value)
    return "".join(map(without_keys, _ESCAPE.split(text)))


def _named(name: str, value: Json) -> Json:
    """A call's arguments are data in one column and JSON text in another, and must read the same in both."""
    if isinstance(value, str) and re.search(rf"{_NAME}$", name, re.IGNORECASE):
        return scrubbed(f"secret={value}").removeprefix("secret=")
    return scrubbed(value)
