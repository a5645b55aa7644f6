"""One pass over a log: what it holds, and a random sample of the requests to each model. Memory stays flat."""

import heapq
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from bakeoff import limits
from bakeoff.config.json_text import whole_characters
from bakeoff.importers.logs.conversations import Conversations, fingerprint
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable

_SEED = "sample 1"


@dataclass
class ModelTraffic:
    """Totals of the usable requests to one model."""

    requests: int = 0
    timed: int = 0  # those with a time stamp
    first: float = float("inf")
    last: float = 0
    input_tokens: int = 0  # of those that say how many were cached
    cached_tokens: int = 0
    lots: list[tuple[int, int]] = field(default_factory=list)  # a heap of (-lot, number): the sample so far

    def add(self, request: LoggedRequest) -> None:
        self.requests += 1
        if request.time:
            self.timed += 1
            self.first, self.last = min(self.first, request.time), max(self.last, request.time)
        if request.usage and request.tells_cache:
            self.input_tokens += request.usage.input_tokens
            self.cached_tokens += request.usage.cache_read_tokens


@dataclass(frozen=True)
class Drawn:
    """A request of the sample."""

    number: int
    id: str
    conversation: int
    request: LoggedRequest


def _encoded(request: LoggedRequest) -> bytes:
    try:
        return msgspec.json.encode(request)
    except UnicodeEncodeError:  # half a character. This way takes many times the memory
        return whole_characters(json.dumps(msgspec.to_builtins(request), ensure_ascii=False)).encode()


class Traffic:
    """All requests of a log. Each draws its lot from its own content, and the lowest lots are the sample.

    So the order of the files does not matter, and a larger sample holds the smaller one, whose answers are reused.
    """

    def __init__(self, readings: Iterable[LoggedRequest | Unusable], size: int, database: sqlite3.Connection) -> None:
        self.models: dict[str, ModelTraffic] = defaultdict(ModelTraffic)  # "" where the log names none
        self.skipped: Counter[Skip] = Counter()
        self._size, self._database = size, database
        self._conversations = Conversations(database)
        database.executescript(
            "create table seen (identity primary key, response_id) without rowid; create table bare (response_id);"
            "create table sample (number integer primary key, id, request)"
        )
        for reading in readings:
            if isinstance(reading, LoggedRequest):
                self._add(reading)
            elif reading.response_id:
                database.execute("insert into bare values (?)", (fingerprint(reading.response_id),))
            else:
                self.skipped[reading.reason] += 1
        # An SDK may emit a span of its own, with no content, beside the one of its instrumentation.
        for (doubled,) in database.execute("select response_id in (select response_id from seen) from bare"):
            self.skipped[Skip.DOUBLED if doubled else Skip.NO_CONTENT] += 1
        self._conversations.join_all()

    def _add(self, request: LoggedRequest) -> None:
        run = self._database.execute
        # An id alone would not do: some servers give out the same ones again and again.
        mark = request.response_id or request.record_id or f"{request.time} {request.session} {request.trace}"
        model = request.model or request.served_model
        said = (message.text if message.role != "assistant" else message.content for message in request.messages)
        files = (file.url or file.base64 for message in request.messages for file in message.attachments)
        identity = fingerprint(_SEED, mark, model, *said, *files, request.reply.text)
        if not run("insert or ignore into seen values (?, ?)", (identity, fingerprint(request.response_id))).rowcount:
            self.skipped[Skip.DOUBLED] += 1
            return
        traffic = self.models[whole_characters(model)]
        traffic.add(request)
        number = self._conversations.add(request)
        lot = -int.from_bytes(identity), number
        if len(traffic.lots) < self._size:
            heapq.heappush(traffic.lots, lot)
        elif (out := heapq.heappushpop(traffic.lots, lot)) is lot:
            return
        else:
            run("delete from sample where number = ?", (out[1],))
        run("insert into sample values (?, ?, ?)", (number, identity.hex()[:12], _encoded(request)))

    def sample(self, model: str) -> list[int]:
        """The numbers of the requests that were drawn, in the order of their lots, as far as a table has room."""
        numbers: list[int] = []
        room = limits.LOG_SAMPLE_BYTES
        for _, number in sorted(self.models[model].lots, reverse=True):
            found = self._database.execute("select length(request) from sample where number = ?", (number,))
            room -= found.fetchone()[0]
            if room < 0 and numbers:
                break
            numbers.append(number)
        return numbers

    def drawn(self, numbers: Iterable[int]) -> Iterator[Drawn]:
        for number in numbers:
            row_id, text = self._database.execute(
                "select id, request from sample where number = ?", (number,)
            ).fetchone()
            request = msgspec.json.decode(text, type=LoggedRequest)
            yield Drawn(number, row_id, self._conversations.first_of(number), request)
