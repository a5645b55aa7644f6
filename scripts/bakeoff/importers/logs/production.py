"""What a whole log says of production: its volume and its use of a prompt cache."""

from bakeoff.importers.base import Notes
from bakeoff.importers.logs.traffic import ModelTraffic
from bakeoff.words import counted

_HOUR, _DAY = 3_600, 86_400
_MONTH = 365.25 / 12 * _DAY


def production_settings(totals: ModelTraffic, notes: Notes) -> dict[str, float]:
    """The keys of the config that turn costs into monthly bills."""
    found: dict[str, float] = {}
    span = totals.last - totals.first
    if span >= _HOUR:
        per_month = (totals.timed - 1) / span * _MONTH * totals.requests / totals.timed
        found["volume_per_month"] = max(1, round(float(f"{per_month:.3g}")))
        covered = counted(round(span / _DAY), "day") if span >= 2 * _DAY else counted(round(span / _HOUR), "hour")
        doubt = "if the log holds only a part of the traffic" + ", or if that time was not typical" * (span < 7 * _DAY)
        notes.add(
            "volume_per_month",
            f"it is worked out from {counted(totals.requests, 'request')} in {covered}. Change it {doubt}.",
        )
    else:
        lack = "the log covers less than an hour" if totals.timed else "the log has no time stamps"
        notes.add("volume_per_month", f"{lack}. Add it to the config to see monthly bills.")
    if totals.input_tokens:
        found["production_cached_share"] = round(totals.cached_tokens / totals.input_tokens, 2)
    return found
