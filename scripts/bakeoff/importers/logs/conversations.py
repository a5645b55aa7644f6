"""Which requests of a log are one conversation: by the log's own marks, and by whose history goes on from whose."""

import json
import sqlite3
from array import array
from hashlib import blake2b
from itertools import groupby

from bakeoff.config.conversation import Message
from bakeoff.importers.logs.bodies import parsed
from bakeoff.importers.logs.request import LoggedRequest

_SIZE = 12  # bytes of a fingerprint
_MOST_IN_A_TRACE = 50  # a trace with more requests is taken for a batch job, unless their histories join them
_DISTINCTIVE = 80  # characters, from which one exchange can be told from a stock phrase


def fingerprint(*parts: bytes | str) -> bytes:
    encoded = (part.encode(errors="surrogatepass") if isinstance(part, str) else part for part in parts)
    return blake2b(b"\0".join(encoded), digest_size=_SIZE).digest()


def _gist(message: Message) -> str:
    """What stays the same when an application stores a message and sends it back."""
    calls = (call.name + json.dumps(parsed(call.arguments), sort_keys=True) for call in message.tool_calls)
    files = (file.url or file.base64 for file in message.attachments)
    return "\0".join([message.role, message.content.strip(), *calls, *files])


class Conversations:
    """The requests of a log, numbered from 0, and which of them belong together."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._leaders = array("q")
        database.execute(
            "create table turns (number integer primary key, session, trace, whole, earlier, exchange, "
            "exchange_before, continued default 0)"
        )

    def add(self, request: LoggedRequest) -> int:
        """Returns its number. The system prompt is passed over, since it may hold the time of day."""
        state, said = b"", ""
        states, exchanges = [], []  # after each reply: of all that was said, and of that reply with what it answered
        for message in (*request.messages, request.reply):
            if message.role != "system":
                before, said = said, _gist(message)
                state = fingerprint(state, said)
                if message.role == "assistant":
                    states.append(state)
                    exchanges.append((before, said))
        last, previous = (
            fingerprint(*pair) if sum(map(len, pair)) >= _DISTINCTIVE else None
            for pair in (exchanges[-1], exchanges[-2] if len(exchanges) > 1 else ())
        )
        number = len(self._leaders)
        self._leaders.append(number)
        marks = (fingerprint(mark) if mark.strip("0") else None for mark in (request.session, request.trace))
        values = number, *marks, state, b"".join(reversed(states[:-1])), last, previous
        self._database.execute("insert into turns values (?, ?, ?, ?, ?, ?, ?, 0)", values)
        return number

    def join_all(self) -> None:
        """Call it once, after the last request."""
        run = self._database.execute
        for columns in "whole, continued", "whole, trace", "exchange":
            run(f"create index turns_{columns.replace(', ', '_')} on turns ({columns})")
        for mark, most in ("session", len(self._leaders)), ("trace", _MOST_IN_A_TRACE):
            marked = run(f"select {mark}, number from turns where {mark} is not null order by {mark}")
            for _, rows in groupby(marked, key=lambda row: row[0]):
                numbers = array("q", (number for _, number in rows))
                for number in numbers if len(numbers) <= most else ():
                    self._join(numbers[0], number)
        later = "select number, trace, earlier, exchange_before from turns where session is null and length(earlier)"
        for number, trace, earlier, exchange in run(later):
            if (parent := self._continued(earlier, trace, exchange)) is not None:
                self._join(parent, number)
                run("update turns set continued = continued + 1 where number = ?", (parent,))

    def _continued(self, earlier: bytes, trace: bytes | None, exchange: bytes | None) -> int | None:
        """The logged request that a history goes on from. Examples in a prompt were never one, so they join nothing."""
        run = self._database.execute
        for start in range(0, len(earlier), _SIZE):
            state = earlier[start : start + _SIZE]
            # Many conversations open with the same words. Each of those openings is given out in turn.
            found = run("select number from turns where whole = ? and trace = ? limit 2", (state, trace)).fetchall()
            if len(found) != 1:
                found = run("select number from turns where whole = ? order by continued limit 1", (state,)).fetchall()
            if found:
                return int(found[0][0])
        # An application may drop or rewrite the start of a long history.
        found = run("select number from turns where exchange = ? limit 2", (exchange,)).fetchall()
        return int(found[0][0]) if len(found) == 1 else None

    def _join(self, one: int, other: int) -> None:
        first, second = sorted((self.first_of(one), self.first_of(other)))
        self._leaders[second] = first

    def first_of(self, number: int) -> int:
        """The lowest number in a request's conversation."""
        leaders = self._leaders
        while leaders[number] != number:
            leaders[number] = leaders[leaders[number]]
            number = leaders[number]
        return number
