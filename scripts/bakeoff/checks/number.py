"""The kind `number`."""

import re
from collections import deque
from decimal import Context, Decimal

from bakeoff.checks.outcomes import BadCheck, NothingToRead, judged, shortened, shown
from bakeoff.checks.reading import subject, text_for
from bakeoff.checks.work import Work
from bakeoff.comparison.model import Case, Check, Comparison
from bakeoff.evidence.records import CheckResult

_CURRENCY = "$€£¥₹"
_NUMBER = re.compile(
    rf"""(?P<minus>(?<![\w)%-])[-−–－](?:\\?[{_CURRENCY}]\ ?)?)?        # not the dash of 10-5 or A-5
    (?P<digits>(?:(?<![\d.,])[1-9]\d{{0,2}}(?:\ 0\d\d(?!\d))++|\d++|(?<![\w.])\.\d++)  # in 1 000, 000 is no number
        (?:[.,]\d++|['’\u00a0\u2009\u202f]\d{{3}}(?!\d))*+)
    (?:(?P<exponent>[eE][-+]?\d{{1,4}})(?!\w)|/(?P<divisor>[1-9]\d*+)(?![.,]\d))?""",
    re.VERBOSE,
)
_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?")
_DOT_GROUPS_OR_DECIMAL_COMMA = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d+)?|\d+,\d+")
_ARITHMETIC = Context(prec=200, traps=[])


def check_number(check: Check, work: Work, case: Case, comparison: Comparison) -> CheckResult:
    expected, text = expected_number(check), text_for(check, work, case)
    wanted = f"Expected {'anything but ' if check.absent else ''}{(check.expected or '').strip()}"
    wanted += f" ± {check.tolerance:g}" if check.tolerance else ""
    last = deque(_NUMBER.finditer(text.replace("{,}", ",")), maxlen=1)  # LaTeX writes 5{,}600
    if not last:
        raise NothingToRead(f"{subject(check, work, case)} gives no number.", f"{wanted}, found {shown(text)}.")
    found = _value(last[0])
    return judged(
        check,
        (found is not None and close(found, expected, check.tolerance)) != check.absent,
        f"{wanted}, found {shortened(last[0][0])}.",
        f"{subject(check, work, case)} gives {shortened(last[0][0])}, which is not correct.",
    )


def expected_number(check: Check) -> Decimal:
    written = (check.expected or "").strip()
    match = _NUMBER.fullmatch(re.sub(r"(?<=\d) (?=\d{3})", "", written.strip(f"{_CURRENCY}%+ \u00a0")))
    value = _value(match) if match else None
    if value is None:
        raise BadCheck(f"`expected` is {shown(written)}, which is not a number. Write it like -1234.5, with no unit.")
    return value


def close(found: Decimal, expected: Decimal, tolerance: float) -> bool:
    """In decimal arithmetic, where 1.01 is within 0.01 of 1."""
    return found == expected or _ARITHMETIC.subtract(found, expected).copy_abs() <= Decimal(repr(tolerance))


def _value(match: re.Match[str]) -> Decimal | None:
    """None for digits that are no number, such as 1.2.3."""
    digits = re.sub(r"[^\d.,]", "", match["digits"])
    if digits.count(".") < 2 and ("," not in digits or _COMMA_GROUPS.fullmatch(digits)):
        digits = digits.replace(",", "")
    elif _DOT_GROUPS_OR_DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    else:
        return None
    value = Decimal(("-" if match["minus"] else "") + digits + (match["exponent"] or ""))
    return _ARITHMETIC.divide(value, Decimal(match["divisor"])) if match["divisor"] else value
