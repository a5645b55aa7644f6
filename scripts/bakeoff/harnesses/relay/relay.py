"""One attempt's relay: it takes that attempt's token alone, and forwards to that lane's provider alone."""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import msgspec

from bakeoff.config.lane import Lane
from bakeoff.harnesses.api.connections import Connections
from bakeoff.harnesses.api.exchange import UNREADABLE, Exchange
from bakeoff.harnesses.api.failures import setback_of
from bakeoff.harnesses.api.harness import lane_headers
from bakeoff.harnesses.base import Job
from bakeoff.harnesses.relay.call import KEY_HEADERS, NOT_PASSED_ON, Call, Forwarder, Sent, shown_headers
from bakeoff.harnesses.relay.formats import FORMATS, FREE, Format
from bakeoff.harnesses.relay.server import Caller, RelayServer
from bakeoff.harnesses.traffic import Delivery, Setback
from bakeoff.store.records import Failure, Request

_FAILURES_IN_A_ROW = 6  # of those that are left to the agent, which may shorten or mend its request
_OVER_BUDGET = Failure(
    layer="setup",
    detail="budget",
    message="The budget ran out during the attempt.",
    next_step="Run again, or raise budget_usd.",
)


class Relay:
    """The server on loopback through which one attempt of an agent reaches its provider.

    It sets `stop`, with the reason in `fatal`, when the attempt cannot go on. Some CLIs would retry for minutes.
    """

    def __init__(self, lane: Lane, endpoint: str, job: Job, stop: threading.Event) -> None:
        self.token = f"relay-{secrets.token_hex(24)}"
        self.fatal: Failure | None = None
        self.failure: Failure | None = None  # of the latest request
        self.calls: list[Call] = []
        self.cut: Call | None = None  # the latest, if it was still open at the close
        self._lane, self._job, self._stop = lane, job, stop
        self._upstream = urlsplit(endpoint)
        self._key = lane.read_key()
        self._failures = self._waiters = 0
        self._waited_s = self._waiting_since = 0.0
        self._requests: dict[Call, Request] = {}  # of the calls that have ended
        self._lock = threading.Lock()
        self._connections = Connections(endpoint)
        self._server = RelayServer(self._serve, job.log.write)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}{self._upstream.path}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> tuple[Request, ...]:
        """Hangs up on the provider too, so that nothing more is generated and billed."""
        with self._lock:
            self._stop.set()
        for call in (call for call in self.calls[-1:] if call not in self._requests):
            self.cut = call
            if call.exchange.completion.error and (setback := self._setback(call)):
                self.failure = setback.failure  # the agent may exit as soon as it has read it
        for call in self.calls:
            self._settle(call)
            call.exchange.hang_up()
        self._server.shutdown()
        self._server.server_close()
        self._connections.close()
        return tuple(self._requests[call] for call in self.calls)

    def waited_s(self) -> float:
        """For how long some request has waited for the provider, which is not the agent's time."""
        with self._lock:
            return self._waited_s + (time.monotonic() - self._waiting_since if self._waiters else 0)

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        with self._lock:
            self._waiting_since = self._waiting_since if self._waiters else time.monotonic()
            self._waiters += 1
        try:
            yield
        finally:
            with self._lock:
                self._waiters -= 1
                self._waited_s += 0 if self._waiters else time.monotonic() - self._waiting_since

    def _serve(self, caller: Caller) -> None:
        path, _, query = caller.path.partition("?")
        asked = parse_qsl(query)
        offers = {name: caller.headers.get(name, "").removeprefix("Bearer ").strip() for name in KEY_HEADERS}
        offers["x-goog-api-key"] = dict(asked).get("key", offers["x-goog-api-key"])
        signed = [name for name, offer in offers.items() if hmac.compare_digest(offer.encode(), self.token.encode())]
        if not signed:
            return caller.refuse(401, "this is not the attempt's token.")
        try:
            content = caller.body()
        except ValueError as error:
            return caller.refuse(413, f"the request cannot be read: {error}.")
        below = path.removeprefix(self._upstream.path) if path.startswith(self._upstream.path) else ""
        format = next((f for f in FORMATS if caller.command == "POST" and f.path.fullmatch(below)), None)
        if not format and not (caller.command in FREE and FREE[caller.command].fullmatch(below)):
            self._job.log.write(f"[relay] refused {caller.command} {path}")
            return caller.refuse(403, "it forwards only requests to a model.")
        query = "&".join(filter(None, [self._upstream.query, urlencode([pair for pair in asked if pair[0] != "key"])]))
        url, headers = self._upstream._replace(path=path, query=query).geturl(), self._headers(caller, signed)
        if not format:
            return self._pass_free(caller, url, headers, content)
        try:
            written = json.loads(content)
            body = format.with_settings(written, self._lane)
            model, effort = format.model(below, body), format.effort(body, self._lane)
        except UNREADABLE:
            return caller.refuse(400, "the request is not a JSON object.")
        content = content if body is written else json.dumps(body).encode()
        request = httpx2.Request("POST", url, headers=self._connections.headers(headers), content=content)
        return self._deliver(Sent(body, content, model, effort, self._upstream.netloc), format, request, caller)

    def _pass_free(self, caller: Caller, url: str, headers: dict[str, str], content: bytes) -> None:
        redactor = self._job.log.redactor
        try:
            with self._connections.client() as client:
                response = client.request(caller.command, url, headers=headers, content=content, timeout=30)
        except httpx2.HTTPError:
            return caller.refuse(502, "the provider cannot be reached.")
        shown = shown_headers(response.headers, redactor)
        return caller.answer(response.status_code, shown, redactor.content(response.content))

    def _headers(self, caller: Caller, signed: list[str]) -> dict[str, str]:
        headers = {name.lower(): value for name, value in caller.headers.items() if name.lower() not in NOT_PASSED_ON}
        if self._key:
            headers |= {name: f"Bearer {self._key}" if name == "authorization" else self._key for name in signed}
        if self._lane.provider == "openrouter":
            headers["x-openrouter-metadata"] = "enabled"
        return headers | lane_headers(self._lane)

    def _deliver(self, sent: Sent, format: Format, request: httpx2.Request, caller: Caller) -> None:
        job, redactor = self._job, self._job.log.redactor
        delivery = Delivery(job.traffic, self._lane, job.cell.case.name, self._waiting)

        def cancelled() -> bool:
            """An agent that tires of a wait sends its request anew, and only that one should be paid for."""
            return self._stop.is_set() or (self._waiters > 0 and caller.has_left())

        while delivery.wait(cancelled):
            forwarder = Forwarder(caller, redactor)
            # The attempt's own limit comes first.
            exchange = forwarder.exchange = Exchange(
                format.read, forwarder, self._lane.timeout_s + 5, delivery.accepted
            )
            if not self._admit(call := Call(sent, exchange)):
                break
            exchange.run(self._connections, request)
            if self._stop.is_set():
                break
            setback = self._setback(call)
            if forwarder.streaming:
                return self._end_stream(call, setback, caller)
            self._settle(call)
            assert setback, "only a failure is not passed on as it comes"
            self.failure = setback.failure
            if not self._is_for_a_helper(call) and delivery.again(setback):
                job.log.write(f"[relay] {setback.failure.message}\n[relay] sending it again")
                continue
            left_to_agent = setback.failure.layer == "model" or setback.failure.detail == "bad_request"
            self._note(setback.failure, fatal=not (left_to_agent or self._is_for_a_helper(call)))
            if exchange.status is None:
                return caller.refuse(502, setback.failure.message)
            return caller.answer(
                exchange.status, shown_headers(exchange.headers, redactor), redactor.content(exchange.body)
            )
        if job.traffic.stopped:
            self._end(job.traffic.stopped)
        return None if caller.begun else caller.refuse(400, "the attempt is over.")

    def _setback(self, call: Call) -> Setback | None:
        return setback_of(call.exchange, self._lane, self._job.log.redactor)

    def _is_for_a_helper(self, call: Call) -> bool:
        return call.exchange.status in (403, 404) and call.sent.model != self._lane.model

    def _end_stream(self, call: Call, setback: Setback | None, caller: Caller) -> None:
        completion = call.exchange.completion
        if completion.ending or completion.error or not caller.gone:
            self._note(setback.failure if setback else None)
        self._settle(call)
        if completion.ending or completion.error:
            caller.send(b"")

    def _admit(self, call: Call) -> bool:
        if self.calls and self._job.meter.exhausted:
            self._end(_OVER_BUDGET)
        with self._lock:
            if admitted := not self._stop.is_set():
                self.calls.append(call)
                self.failure = None
            return admitted

    def _settle(self, call: Call) -> None:
        with self._lock:
            if call not in self._requests:
                request = self._requests[call] = call.request(self._lane)
                self._job.meter.add(request)
                self._job.log.write(f"[relay] {msgspec.json.encode(request).decode()}")

    def _end(self, failure: Failure) -> None:
        with self._lock:
            if not self._stop.is_set():
                self.fatal = self._job.traffic.explained(failure)
                self._stop.set()

    def _note(self, failure: Failure | None, *, fatal: bool = False) -> None:
        self.failure, self._failures = failure, self._failures + 1 if failure else 0
        if failure:
            self._job.log.write(f"[relay] {failure.message}")
            if fatal or self._failures >= _FAILURES_IN_A_ROW:
                self._end(failure)
