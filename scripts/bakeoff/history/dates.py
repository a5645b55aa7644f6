"""The start of a period, as people write it."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from bakeoff.errors import UserError

_DAYS = {"d": 1, "day": 1, "w": 7, "week": 7, "month": 30, "y": 365, "year": 365}
_AGO = re.compile(rf"(\d{{1,4}}) ?({'|'.join(_DAYS)})s?(?: ago)?")
_FORMS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %m", "%m %Y", "%Y"),
    *(form.replace("%b", month) for form in ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y") for month in ("%b", "%B")),
)


def parse_since(written: str) -> date:
    """A day, or a moment where a time is given. Without a zone, both are in UTC."""
    text, today = " ".join(written.lower().split()), datetime.now(UTC).date()
    if text in ("today", "yesterday"):
        return today - timedelta(days=text == "yesterday")
    if ago := _AGO.fullmatch(text):
        return today - timedelta(days=min(int(ago[1]) * _DAYS[ago[2]], today.toordinal() - 1))
    with suppress(ValueError):
        return date.fromisoformat(text)
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
    words = " ".join(re.split(r"[-/., ]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b|(?<=sep)t\b", "", text))).strip()
    # With dots, the day comes first wherever dates are written that way.
    forms = ["%d %m %Y"] if re.fullmatch(r"\d\d?\. ?\d\d?\. ?\d{4}", text) else _FORMS
    readings = set()
    for form in forms:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form).date())
    if len(readings) > 1:
        raise UserError(f'--since: "{written}" can be {" or ".join(map(str, sorted(readings)))}. Write one of those.')
    if not readings:
        raise UserError(f'--since: "{written}" is not a date with its year. Write {today}, "{today:%d %b %Y}" or 30d.')
    return readings.pop()
