"""How a built-in check ends."""

import json

from bakeoff.comparison.model import Check, Json
from bakeoff.evidence.records import CheckResult

_SHOWN = 300


class BadCheck(Exception):
    """The check is written so that it can judge no answer. The text says how to mend it."""


class NothingToRead(Exception):
    """The work lacks what the check reads. The text goes to the model; `detail` is for the user alone."""

    def __init__(self, feedback: str, detail: str = "") -> None:
        super().__init__(feedback)
        self.detail = detail


def name_of(check: Check) -> str:
    return check.name or check.kind


def judged(check: Check, passed: bool, output: str, feedback: str) -> CheckResult:
    """`feedback` is what the model is told if it failed, so it must say nothing of the expected answer."""
    return CheckResult(
        kind=check.kind,
        name=name_of(check),
        outcome="pass" if passed else "fail",
        output=output,
        feedback="" if passed else feedback,
    )


def shown(value: Json) -> str:
    """A value on one line, cut in the middle if it is long."""
    return shortened(json.dumps(value, ensure_ascii=False))


def shortened(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} … {text[-_SHOWN // 2 :]}"
