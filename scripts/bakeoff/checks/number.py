"""The kind `number`."""

import decimal
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from bakeoff.checks.base import BadCheck, Context, NothingToRead, shortened, shown
from bakeoff.checks.output import Output
from bakeoff.checks.text import TextCheck
from bakeoff.config.model import Case
from bakeoff.config.options import Json, option
from bakeoff.store.records import CheckResult
from bakeoff.store.results import Fault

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
_ARITHMETIC = decimal.Context(prec=200, traps=[])


@dataclass(frozen=True, kw_only=True)
class Number(TextCheck):
    """Passes when the last number in the text is the expected one."""

    expected: Json = option(template=True)
    tolerance: float = option(0, minimum=0)

    def evaluate(self, output: Output, context: Context) -> CheckResult:
        expected, text = self._wanted(), self.text(output, context.case)
        subject = self.subject(output, context.case)
        wanted = f"Expected {self.expected.strip()}" + (f" ± {self.tolerance:g}" if self.tolerance else "")
        last = deque(_NUMBER.finditer(text.replace("{,}", ",")), maxlen=1)  # LaTeX writes 5{,}600
        if not last:
            raise NothingToRead(f"{subject} gives no number.", f"{wanted}, found {shown(text)}.")
        found = _value(last[0])
        return self.result(
            found is not None and close(found, expected, self.tolerance),
            f"{wanted}, found {shortened(last[0][0])}.",
            f"{subject} gives {shortened(last[0][0])}, which is not correct.",
        )

    def lint(self, case: Case) -> Iterator[Fault]:
        yield from super().lint(case)
        self._wanted()

    @property
    def expected_answer(self) -> str | None:
        return str(self.expected)

    def _wanted(self) -> Decimal:
        written = self.expected.strip()
        match = _NUMBER.fullmatch(re.sub(r"(?<=\d) (?=\d{3})", "", written.strip(f"{_CURRENCY}%+ \u00a0")))
        value = _value(match) if match else None
        if value is None:
            raise BadCheck(
                f"`expected` is {shown(written)}, which is not a number. Write it like -1234.5, with no unit."
            )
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
