"""A spreadsheet cell as its format shows it, with a decimal point and English month names."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_NUMBER_PART = re.compile(rf"{_LITERAL}|(?P<digits>[#0?][#0?,]*(?:\.[#0?]*)?(?:E[+-]0+)?)|.", re.IGNORECASE)
_DATE_PART = re.compile(rf"{_LITERAL}|AM/PM|y+|m+|d+|h+|s+|\.0+|.", re.IGNORECASE)
_SECTION = re.compile(rf"(?:{_LITERAL}|[^;])+")
# These look different on each computer, so they are read as ISO dates.
_BY_REGION = ("mm-dd-yy", "m/d/yy h:mm", "General")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def as_shown(value: object, style: str) -> str:
    """Raises ValueError for a format that it does not know, such as fractions."""
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(Decimal(value if isinstance(value, int) else f"{value:.15g}"), style)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in style.lower() else "")
        case datetime():
            return _moment(value, style)
        case date():
            return _moment(datetime.combine(value, time()), style)
        case time():
            return _moment(datetime.combine(date(1900, 1, 1), value), style)
    return str(value).replace("_x000D_", "\r").replace("\r\n", "\n")


def _literal(part: str) -> str:
    if len(part) == 1:
        return part
    if part.startswith("[$"):  # a currency and a region, as in [$€-407]
        return part[2:-1].partition("-")[0]
    return {'"': part[1:-1], "\\": part[1:]}.get(part[0], "")


def _number(value: Decimal, style: str) -> str:
    if style.lower() in ("general", "@"):
        return f"{value:f}"
    sections = _SECTION.findall(style)
    own_sign = value < 0 and len(sections) > 1 and sections[1] != "@"
    parts = list(_NUMBER_PART.finditer(sections[1 if own_sign else 0]))
    if sum(bool(part["digits"]) for part in parts) != 1 or re.search(r"\[[<>=]", style):
        raise ValueError(style)
    size = abs(value) * 100 ** sum(part[0] == "%" for part in parts)
    text = "".join(_digits(size, part[0]) if part["digits"] else _literal(part[0]) for part in parts).strip()
    return f"-{text}" if value < 0 and not own_sign else text


def _digits(size: Decimal, pattern: str) -> str:
    pattern, scientific, _ = pattern.upper().partition("E")
    before, _, after = pattern.partition(".")
    if scientific:
        return f"{float(size):.{len(after)}E}"
    if before.endswith(","):  # shows thousands or millions
        raise ValueError(pattern)
    whole, _, fraction = f"{_ROUNDING.quantize(size, Decimal(1).scaleb(-len(after))):f}".partition(".")
    whole = f"{int(whole):,}" if "," in before else whole.zfill(before.count("0"))
    fraction = fraction.rstrip("0").ljust(after.count("0"), "0")
    return f"{whole}.{fraction}" if fraction else whole


def _moment(value: datetime, style: str) -> str:
    if style in _BY_REGION or "[$-F800]" in style.upper():
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    parts = _DATE_PART.findall(_SECTION.findall(style)[0])
    codes = [part.lower() for part in parts]
    hour = (value.hour % 12 or 12) if "am/pm" in codes else value.hour
    month, day = _MONTHS.split()[value.month - 1], _DAYS.split()[value.weekday()]
    words = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day, "yy": f"{value:%y}"}
    words["am/pm"] = "AM" if value.hour < 12 else "PM"
    numbers = {"y": value.year, "m": value.month, "d": value.day, "h": hour, "s": value.second}
    shown = []
    for n, code in enumerate(codes):
        if code in words:
            shown.append(words[code])
        elif code[0] in numbers:
            earlier, later = (
                [other[0] for other in side if other[0] in numbers] for side in (codes[:n], codes[n + 1 :])
            )
            is_minute = code[0] == "m" and (earlier[-1:] == ["h"] or later[:1] == ["s"])
            shown.append(str(value.minute if is_minute else numbers[code[0]]).zfill(len(code)))
        elif code.startswith(".0"):
            shown.append(f".{value.microsecond:06}"[: len(code)])
        else:
            shown.append(_literal(parts[n]))
    return "".join(shown)
