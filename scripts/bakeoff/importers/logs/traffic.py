"""One pass over a log: what it holds, and a random sample of the requests to each model. Memory stays flat."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from bakeoff import limits
from bakeoff.config.json_text import whole_characters
from bakeoff.importers.logs.conversations import Conversations, fingerprint
from bakeoff.importers.logs.production import Totals
from bakeoff.importers.logs.replies import job_of, logged_of
from bakeoff.importers.logs.request import LoggedRequest, Skip, Unusable
from bakeoff.importers.logs.strata import Lot, Strata, keep_lowest
from bakeoff.store.production import Bounds, logged_cost

_SEED = "sample 1"


@dataclass
class ModelTraffic(Totals):
    """With the lots of the requests that are kept."""

    lots: list[Lot] = field(default_factory=list)  # a heap: the sample so far
    strata: Strata = field(default_factory=Strata)


class JobBill(NamedTuple):
    """What the logged requests with one system prompt cost."""

    job: str
    requests: int
    usd: Bounds | None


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
        self._holders: Counter[int] = Counter()  # by a request's number, how many heaps have its lot
        database.executescript(
            "create table seen (identity primary key, response_id) without rowid; create table bare (response_id);"
            "create table sample (number integer primary key, id, request);"
            "create table bills (model, job, least, most)"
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
        traffic, job, logged = self.models[model := whole_characters(model)], job_of(request), logged_of(request)
        traffic.add(request, logged, cost := logged_cost(logged))
        run("insert into bills values (?, ?, ?, ?)", (model, job, *(cost or (None, None))))
        number = self._conversations.add(request)
        lot = -int.from_bytes(identity), number
        taken, let_go = traffic.strata.add(request, job, lot)
        self._holders[number] = 1 + taken
        for _, out in (*let_go, *filter(None, [keep_lowest(traffic.lots, lot, self._size)])):
            self._holders[out] -= 1
            if not self._holders[out]:
                del self._holders[out]
                run("delete from sample where number = ?", (out,))
        if number in self._holders:
            run("insert into sample values (?, ?, ?)", (number, identity.hex()[:12], _encoded(request)))

    def sample(self, model: str) -> list[int]:
        """The numbers of the requests that were drawn, in the order of their lots, as far as a table has room."""
        lots = sorted(self.models[model].lots, reverse=True)
        return self._fitting(lots, limits.LOG_SAMPLE_BYTES) or [lots[0][1]]

    def top_ups(self, model: str) -> list[int]:
        """The further requests that it takes to have some of each tool and label. They get half as much room again."""
        sample = set(self.sample(model))
        lots = sorted((lot for lot in self.models[model].strata.lots if lot[1] not in sample), reverse=True)
        return self._fitting(lots, limits.LOG_SAMPLE_BYTES // 2)

    def _fitting(self, lots: Iterable[Lot], room: int) -> list[int]:
        numbers = []
        for _, number in lots:
            found = self._database.execute("select length(request) from sample where number = ?", (number,))
            if (room := room - found.fetchone()[0]) < 0:
                break
            numbers.append(number)
        return numbers

    def dearest_jobs(self, model: str, count: int) -> list[JobBill]:
        rows = self._database.execute(
            "select job, count(*), avg(least) * count(*), avg(most) * count(*) from bills where model = ? "
            "group by job order by 4 desc, 2 desc, job limit ?",
            (model, count),
        )
        return [JobBill(job, n, None if least is None else Bounds(least, most)) for job, n, least, most in rows]

    def drawn(self, numbers: Iterable[int]) -> Iterator[Drawn]:
        for number in numbers:
            row_id, text = self._database.execute(
                "select id, request from sample where number = ?", (number,)
            ).fetchone()
            request = msgspec.json.decode(text, type=LoggedRequest)
            yield Drawn(number, row_id, self._conversations.first_of(number), request)
