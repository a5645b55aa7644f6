"""The column `logged` of a table of traffic: what production answered to a row, and what that took."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec

from bakeoff.config.conversation import ToolCall
from bakeoff.errors import UserError

Count = Annotated[int, msgspec.Meta(ge=0)]
Amount = Annotated[float, msgspec.Meta(ge=0)]


class Logged(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Users keep these in their cases, so add fields with defaults and never rename one."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    cut_off: bool = False
    model: str = ""  # that answered
    price_list: str = ""  # of its provider, as genai-prices names it
    at: datetime  # of the request, or else the day of the import
    timed: bool = True
    duration_s: Amount | None = None
    rebuilt: bool = False  # the row's tools or schema are a guess, so it is not the request that production sent
    input_tokens: Count  # with those of the cache
    output_tokens: Count
    guessed: bool = False  # the log has no counts, so these come from the length of the text
    cache_read_tokens: Count | None = None  # null where the log does not say
    cache_write_tokens: Count = 0
    cache_write_1h_tokens: Count = 0
    repeated_tokens: Count = 0  # the start that other requests have too, which is the most that a cache can hold
    cache_marks: Literal["", "5m", "1h"] = ""  # the request asked for caching, for so long
    web_searches: Count = 0
    tier: str = ""  # batch, flex or priority
    usd: Amount | None = None
    billed: bool = False  # `usd` is the provider's charge, and not a logger's estimate
    # The whole log's mean over the sample's. With these, the sample's bills are those of the log.
    cost_weight: Amount = 1
    size_weight: Amount = 1

    @property
    def size(self) -> int:
        """Its tokens, weighed as most price lists weigh them."""
        return self.input_tokens + 4 * self.output_tokens

    @property
    def moment(self) -> datetime:
        return self.at.astimezone(UTC) if self.at.tzinfo else self.at.replace(tzinfo=UTC)


def parse_logged(cell: str, place: str) -> Logged | None:
    try:
        return msgspec.json.decode(cell, type=Logged) if cell.strip() else None
    except msgspec.DecodeError as error:
        raise UserError(f"{place}: logged is not as the import wrote it ({error}). Mend it, or empty it.") from None
