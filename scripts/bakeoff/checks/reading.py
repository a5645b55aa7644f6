"""The text that a built-in check looks at."""

import unicodedata

from bakeoff.checks.outcomes import NothingToRead, shown
from bakeoff.checks.patterns import last_match
from bakeoff.checks.thinking import without_thinking
from bakeoff.checks.work import Work, sole_expected_file
from bakeoff.comparison.model import Case, Check


def file_read_by(check: Check, case: Case) -> str | None:
    """None for the answer."""
    return None if check.read == "answer" else check.read or sole_expected_file(case)


def subject(check: Check, work: Work, case: Case) -> str:
    """What the model knows that text as, to start a sentence."""
    name = file_read_by(check, case)
    return "The answer" if name is None or name == work.answer_file else f"The file {name}"


def text_for(check: Check, work: Work, case: Case) -> str:
    """With Unix line ends, no space around it, and cut down by the check's `extract`."""
    text = _whole_text(check, work, case).replace("\r\n", "\n").strip()
    if check.extract is None:
        return text
    match = last_match(check.extract, text, check.ignore_case)
    if match is None:
        raise NothingToRead(
            f"{subject(check, work, case)} does not give its result in the form that was asked for.",
            f"Nothing matches extract {shown(check.extract)} in {shown(text)}.",
        )
    return next((group for group in match.groups() if group is not None), match[0]).strip()


def comparable(text: str, check: Check) -> str:
    """Without differences that nobody can see: line ends, no-break spaces, and accents stored apart."""
    text = text.replace("\r\n", "\n").replace("\u00a0", " ").replace("\u202f", " ")
    return unicodedata.normalize("NFC", text.casefold() if check.ignore_case else text)


def _whole_text(check: Check, work: Work, case: Case) -> str:
    name = file_read_by(check, case)
    if name is None or name == work.answer_file:
        if check.bare:
            return work.answer
        return without_thinking(work.answer) if name is None else work.answer_as_file()
    if name in work.files:
        path = work.files[name].path
    elif name in work.deleted or not (unchanged := [file.path for file in case.inputs if file.name == name]):
        raise NothingToRead(f"The file {name} is missing.")
    else:
        path = unchanged[0]
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise NothingToRead(f"The file {name} is not UTF-8 text.") from None
