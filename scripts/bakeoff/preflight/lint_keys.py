"""Looking for keys where they would be stored, shared or sent to a provider. No finding repeats one."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import msgspec

from bakeoff.config.inputs import InputFile
from bakeoff.config.lane import SECRET_NAME, VARIABLE, Lane
from bakeoff.config.model import Case, Comparison
from bakeoff.config.text import shown
from bakeoff.config.wording import Wording
from bakeoff.errors import UserError
from bakeoff.store.key_shapes import keys_in
from bakeoff.store.results import Finding

_SECRET_WORD = re.compile(rf"(?:{SECRET_NAME.pattern})(?:s|ori[sz]ation|entication)?(?![a-z])", re.IGNORECASE)
# A gateway's name, a key that only sorts requests, or something about a secret.
_HARMLESS_NAME = re.compile(
    r"portkey|(?:cache|idempotency|routing|partition|public)[_-]?key"
    r"|.*[_-](?:id|name|type|mode|method|scheme|provider|user|email|project|region|version|file|path|dir|url)$",
    re.IGNORECASE,
)
# Neither a path, nor a file's name, nor the name of a cookie.
_LONG_WORD = re.compile(
    r"""(?<![^\s=:"])(?![/.])(?=[^\s;]{20})[\w+.%/-]{18,}+(?<!\.json)(?<!\.pem)(?!=[^=\s;])""", re.ASCII
)
_IN_A_CONFIG = (
    "Put it in an environment variable, and name that in api_key_env, in pass_env, or in a header as ${NAME}."
)
_IN_A_CASE = "It would be sent to the provider. Take it out; if it is made up, write EXAMPLE in it."


def _findings(text: str, where: str, next_step: str, *, with_line: bool = True) -> Iterator[Finding]:
    if not (keys := keys_in(text)):
        return
    real = next((key for key in keys if "EXAMPLE" not in key[0]), None)
    line = text.count("\n", 0, (real or keys[0]).start()) + 1
    place = f"{where}: line {line}" if with_line else where
    if real:
        yield Finding(level="error", where=place, message=f"this holds something that looks like a key. {next_step}")
    else:
        yield Finding(level="warning", where=place, message="this holds a key marked EXAMPLE. It is taken as made up.")


def keys_in_config(comparison: Comparison, lanes: Sequence[tuple[str, Lane]]) -> list[Finding]:
    findings = [finding for where, lane in lanes for finding in _keys_in_lane(lane, where, comparison)]
    if not findings:  # then one may still be in a comment or a note
        for name in comparison.source.split(" + "):
            if (path := comparison.project / name).is_file():
                findings += _findings(path.read_text(encoding="utf-8", errors="replace"), name, _IN_A_CONFIG)
    return findings


def _keys_in_lane(lane: Lane, where: str, comparison: Comparison) -> Iterator[Finding]:
    named = {
        "headers": lane.headers.items(),
        "env": lane.settings.get("env", {}).items(),
        "extra_body": [(name, value) for name, value in lane.extra_body.items() if isinstance(value, str)],
        "base_url": parse_qsl(urlsplit(lane.base_url or "").query),
    }
    for field, value in {**lane.settings, "api_key_env": lane.api_key_env, "pass_env": lane.passed_variables}.items():
        found = list(_findings(_as_text(value), f"{where}.{field}", _IN_A_CONFIG, with_line=False))
        yield from found
        for name, written in () if found else named.get(field, ()):
            if _SECRET_WORD.search(_HARMLESS_NAME.sub("", name)) and _LONG_WORD.search(VARIABLE.sub("", written)):
                message = f"{name} is set to something that looks like a key. {_IN_A_CONFIG}"
                yield Finding(level="error", where=f"{where}.{field}", message=message)
    for skill in lane.skills:
        yield from _keys_in_file(skill, comparison)


def keys_in_cases(rows: Sequence[Case], where: str, comparison: Comparison) -> Iterator[Finding]:
    """One finding for each part of a table's requests, since a key in its template is in every row."""
    worst: dict[str, Finding] = {}
    latest: dict[str, object] = {}
    for row in rows:
        for part, value in _sent(row, comparison):
            if not value or value == latest.get(part) or (part in worst and worst[part].level == "error"):
                continue
            latest[part] = value
            place = f"{where}: {part}" + ("" if row.row_id is None else f" of row {row.row_id}")
            for finding in _findings(_as_text(value), place, _IN_A_CASE, with_line=isinstance(value, str)):
                if part not in worst or finding.level == "error":
                    worst[part] = finding
    yield from worst.values()
    for file in {file.digest: file for row in rows for file in row.inputs}.values():
        yield from _keys_in_file(file, comparison)


def _sent(case: Case, comparison: Comparison) -> Iterator[tuple[str, object]]:
    """All that a lane or the judge is sent beside files, by the name that the user knows."""
    yield "the prompt", case.prompt
    yield "the messages", [extras for message in case.messages if (extras := message.extras)]
    for name in ("tools", "tool_choice", "response_format", "settings"):
        yield f"the {name}", getattr(case.request, name)
    for name in ("tool_results", "turns", "user") if case.request.loop else ():
        yield f"the {name}", getattr(case.request.loop, name)
    yield "the rubric", case.rubric
    for standard in filter(None, (check.standard for check in case.checks)):
        yield "the rubric", standard.rubric
        yield "the reference", standard.reference
    # A lane's own texts may take in any column. To fill them in is slow, so only a row that holds a key has it done.
    if case.templates.jinja and any(map(keys_in, case.row.values())):
        for lane in comparison.lanes:
            with suppress(UserError):  # which is a finding of its own
                wording = Wording.of(lane, case.filler)
                yield f"the texts of lane {lane.name}", [wording.system, wording.around, wording.messages]


def _as_text(value: object) -> str:
    """In JSON, the letter of an escaped line break would join the word behind it."""
    return value if isinstance(value, str) else re.sub(r"\\[nrt]", " ", json.dumps(msgspec.to_builtins(value)))


def _keys_in_file(file: InputFile, comparison: Comparison) -> Iterator[Finding]:
    with file.path.open("rb") as stream:
        start = stream.read(1024)
        text = "" if b"\0" in start else (start + stream.read()).decode("latin-1")
    return _findings(text, shown(file.path, comparison.project), _IN_A_CASE)
