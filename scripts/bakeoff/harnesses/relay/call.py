"""One request to a model on its way through the relay."""

from collections.abc import Mapping
from dataclasses import dataclass

import httpx2
from msgspec.structs import replace as amend

from bakeoff.config.lane import Lane
from bakeoff.harnesses.api.accounting import record_of
from bakeoff.harnesses.api.completion import Body
from bakeoff.harnesses.api.exchange import Exchange, Listener
from bakeoff.harnesses.relay.server import Caller
from bakeoff.store.records import Request
from bakeoff.store.redaction import Redactor

KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
NOT_PASSED_ON = {
    *KEY_HEADERS,
    *("host", "connection", "keep-alive", "upgrade", "te", "expect", "transfer-encoding", "proxy-authorization"),
    *("content-length", "content-encoding", "accept-encoding", "cookie", "set-cookie", "location", "alt-svc"),
}


def shown_headers(headers: Mapping[str, str], redactor: Redactor) -> list[tuple[str, str]]:
    """Those of a reply that the agent gets."""
    passed = ((name, value) for name, value in headers.items() if name not in NOT_PASSED_ON and value.isascii())
    return [(name, redactor.text(value)) for name, value in passed]


@dataclass(frozen=True)
class Sent:
    """An agent's request, as it goes to the provider."""

    body: Body
    content: bytes
    model: str | None
    effort: str | None
    server: str


class Forwarder(Listener):
    """Passes a successful reply on to the agent, each line once the relay has read it."""

    def __init__(self, caller: Caller, redactor: Redactor) -> None:
        self.streaming = False
        self.exchange: Exchange | None = None
        self._caller, self._redactor = caller, redactor

    def begun(self, response: httpx2.Response) -> None:
        if response.is_success:
            self.streaming = True
            self._caller.begin(response.status_code, shown_headers(response.headers, self._redactor))

    def read(self, lines: bytes) -> None:
        if self.streaming:
            self._caller.send(self._redactor.content(lines))
            if self._caller.gone and self.exchange and not self.exchange.completion.ending:
                self.exchange.hang_up()

    def unreadable(self, error: Exception) -> None:
        """The agent may understand it."""


@dataclass(eq=False)
class Call:
    """One sending of an agent's request."""

    sent: Sent
    exchange: Exchange

    def request(self, lane: Lane) -> Request:
        sent, content = self.sent, self.sent.content.decode(errors="replace")
        request = record_of(
            self.exchange, lane, sent.body, content, server=sent.server, model=sent.model, effort=sent.effort
        )
        return amend(request, model_source=request.model_source and f"relay: {request.model_source}")
