"""What `bakeoff recheck` leaves beside the config of the comparison that it makes."""

from pathlib import Path

import msgspec

from bakeoff import limits
from bakeoff.config.text import read_text
from bakeoff.errors import UserError


class Recheck(msgspec.Struct, frozen=True, kw_only=True):
    """What the whole log and the decision say, and the sampled cases cannot. Add fields only with defaults."""

    of: str  # the comparison that made the decision
    period: str  # of the log; empty if it has no time stamps
    # The requests to the new model:
    answered: int
    useless: int  # with an empty reply or a broken call
    failed: int
    by_others: int  # that another model answered, and not the old one
    promised_usd: float | None  # for each
    was_cheaper: bool
    # The share of cases in which it differed from the old model and the decision let that pass, and the most that was.
    differed: float
    differed_at_most: float
    notes: tuple[str, ...]
    quoting_notes: tuple[str, ...] = ()  # with names from the log, which a report without text leaves out

    @property
    def requests(self) -> int:
        return self.answered + self.useless + self.failed + self.by_others


def read_recheck(name: str, project: Path) -> Recheck:
    try:
        return msgspec.json.decode(read_text(project / name, name, limits.YAML_BYTES), type=Recheck)
    except msgspec.DecodeError as error:
        raise UserError(f"{name}: this is not as `bakeoff recheck` wrote it ({error}). Run that again.") from None
