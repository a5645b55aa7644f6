"""One attempt's relay: it takes that attempt's token alone, and forwards to that lane's provider alone."""

import hmac
import json
import os
import secrets
import ssl
import threading
from collections.abc import Iterator, Mapping
from functools import cache
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2
import msgspec

from bakeoff import limits
from bakeoff.config.lane import Lane
from bakeoff.harnesses.api.exchange import hang_up
from bakeoff.harnesses.api.failures import RUN_AGAIN, http_failure, wait_before_resending
from bakeoff.harnesses.api.harness import lane_headers
from bakeoff.harnesses.base import Job
from bakeoff.harnesses.relay.call import Call
from bakeoff.harnesses.relay.formats import FORMATS, FREE
from bakeoff.harnesses.relay.server import Caller, Server
from bakeoff.store.records import Failure, Request

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
_NOT_PASSED_ON = {
    *_KEY_HEADERS,
    *("host", "connection", "keep-alive", "upgrade", "te", "expect", "transfer-encoding", "proxy-authorization"),
    *("content-length", "content-encoding", "accept-encoding", "cookie", "set-cookie", "location", "alt-svc"),
}
_FAILURES_IN_A_ROW = 6  # of those that are left to the agent, which may shorten or mend its request
_OVER_BUDGET = Failure(
    layer="setup",
    detail="budget",
    message="The budget ran out during the attempt.",
    next_step="Run again, or raise budget_usd.",
)

_trust = cache(httpx2.create_ssl_context)


class Relay:
    """Sets `stop`, with the reason in `fatal`, when the attempt cannot go on. Some CLIs would retry for minutes."""

    def __init__(self, lane: Lane, endpoint: str, job: Job, stop: threading.Event) -> None:
        self.token = f"relay-{secrets.token_hex(24)}"
        self.fatal: Failure | None = None
        self.failure: Failure | None = None  # of the latest request
        self.calls: list[Call] = []
        self.waited_s = 0.0
        self._lane, self._job, self._stop = lane, job, stop
        self._upstream = urlsplit(endpoint)
        self._key = os.environ.get(lane.api_key_env or "", "").strip()
        self._failures = 0
        self._in_flight: set[Call] = set()
        self._responses: set[httpx2.Response] = set()
        self._lock = threading.Lock()
        self._client = httpx2.Client(
            timeout=httpx2.Timeout(lane.timeout_s + 5, connect=30),
            verify=_trust() if self._upstream.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            trust_env=self._upstream.hostname not in ("127.0.0.1", "localhost", "::1"),
        )
        self._server = Server(self._serve, job.log.write)
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}{self._upstream.path}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> tuple[Request, ...]:
        """Hangs up on the provider too, so that nothing more is generated and billed."""
        with self._lock:
            self._stop.set()
        self._server.shutdown()
        self._server.server_close()
        for response in list(self._responses):
            hang_up(response)
        for call in self.calls:
            self._settle(call)
        self._client.close()
        return tuple(call.request for call in self.calls)

    def _serve(self, caller: Caller) -> None:
        path, _, query = caller.path.partition("?")
        asked = parse_qsl(query)
        offers = {name: caller.headers.get(name, "").removeprefix("Bearer ").strip() for name in _KEY_HEADERS}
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
            try:
                return self._pass_whole(
                    caller, self._client.request(caller.command, url, headers=headers, content=content)
                )
            except httpx2.HTTPError:
                return caller.refuse(502, "the provider cannot be reached.")
        try:
            written = json.loads(content)
            body = format.with_settings(written, self._lane)
            model, effort = format.model(below, body), format.effort(body, self._lane)
        except (ValueError, TypeError, AttributeError, RecursionError):
            return caller.refuse(400, "the request is not a JSON object.")
        content = content if body is written else json.dumps(body).encode()
        request = self._client.build_request("POST", url, headers=headers, content=content)
        for resends in range(self._lane.resends + 1):
            call = Call(format, model, effort, self._upstream.netloc)
            if not self._admit(call):
                break
            wait = self._forward(call, request, caller, resends)
            if wait is None:
                return None
            self._job.log.write(f"[relay] sending it again in {wait:.1f} s")
            self.waited_s += wait
            self._stop.wait(wait)
        return caller.refuse(400, "the attempt is over.")

    def _headers(self, caller: Caller, signed: list[str]) -> dict[str, str]:
        headers = {name.lower(): value for name, value in caller.headers.items() if name.lower() not in _NOT_PASSED_ON}
        if self._key:
            headers |= {name: f"Bearer {self._key}" if name == "authorization" else self._key for name in signed}
        if self._lane.provider == "openrouter":
            headers["x-openrouter-metadata"] = "enabled"
        return headers | lane_headers(self._lane)

    def _admit(self, call: Call) -> bool:
        if self.calls and self._job.meter.exhausted:
            self._end(_OVER_BUDGET)
        with self._lock:
            if not self._stop.is_set():
                self.calls.append(call)
                self._in_flight.add(call)
            return call in self._in_flight

    def _settle(self, call: Call) -> None:
        with self._lock:
            if call in self._in_flight:
                self._in_flight.remove(call)
                self._job.meter.add(call.request)
                self._job.log.write(f"[relay] {msgspec.json.encode(call.request).decode()}")

    def _end(self, failure: Failure) -> None:
        with self._lock:
            if not self._stop.is_set():
                self.fatal = failure
                self._stop.set()

    def _forward(self, call: Call, request: httpx2.Request, caller: Caller, resends: int) -> float | None:
        """Returns the seconds to wait before sending it again, or None once the caller has its reply."""
        refusal = None
        try:
            response = self._client.send(request, stream=True)
            call.status = response.status_code
            if response.is_success:
                self._stream(call, response, caller)
                return None
            response.read()
            refusal = response
            failure = http_failure(response.status_code, self._job.log.redactor.text(response.text), self._lane)
        except httpx2.HTTPError as error:
            message = f"Cannot reach {self._upstream.netloc}: {error or type(error).__name__}"
            next_step = "Check that the server is up, and the lane's base_url."
            failure = Failure(layer="provider", detail="unreachable", message=message, next_step=next_step)
        finally:
            self._settle(call)
        wait = wait_before_resending(failure, refusal.headers if refusal else {}, resends)
        if wait is not None and resends < self._lane.resends:
            self.failure = failure
            return wait
        left_to_agent = failure.layer == "model" or failure.detail == "bad_request"
        for_a_helper = call.status in (403, 404) and call.sent_model != self._lane.model
        self._note(failure, fatal=not (left_to_agent or for_a_helper))
        if refusal:
            self._pass_whole(caller, refusal)
        else:
            caller.refuse(502, failure.message)
        return None

    def _note(self, failure: Failure | None, *, fatal: bool = False) -> None:
        self.failure, self._failures = failure, self._failures + 1 if failure else 0
        if failure:
            self._job.log.write(f"[relay] {failure.message}")
            if fatal or self._failures >= _FAILURES_IN_A_ROW:
                self._end(failure)

    def _shown(self, headers: Mapping[str, str]) -> list[tuple[str, str]]:
        clean = self._job.log.redactor.text
        return [
            (name, clean(value)) for name, value in headers.items() if name not in _NOT_PASSED_ON and value.isascii()
        ]

    def _pass_whole(self, caller: Caller, response: httpx2.Response) -> None:
        content = self._job.log.redactor.content(response.content)
        caller.answer(response.status_code, self._shown(response.headers), content)

    def _stream(self, call: Call, response: httpx2.Response, caller: Caller) -> None:
        self.failure = None
        self._responses.add(response)
        caller.begin(response.status_code, self._shown(response.headers))
        broken = "it ended before the answer did"
        try:
            for lines in _whole_lines(response):
                lines = self._job.log.redactor.content(lines)
                call.see(lines)
                if not lines.endswith(b"\n"):
                    call.see_end()
                if call.completion.error:  # known before the agent, which may exit at once
                    self.failure = self._fault_in(call, broken)
                caller.send(lines)
                if caller.gone and not call.completion.ending:
                    return
            call.see_end()
        except (httpx2.HTTPError, OverflowError) as error:
            broken = str(error) or broken
        finally:
            self._responses.discard(response)
            response.close()
            self._settle(call)
        if not self._stop.is_set():
            self._note(self._fault_in(call, broken))
        if call.completion.ending or call.completion.error:
            caller.send(b"")

    def _fault_in(self, call: Call, broken: str) -> Failure | None:
        if error := call.completion.error:
            code = error.get("code") if isinstance(error, dict) else None
            overflow = code == "context_length_exceeded"
            status = code if isinstance(code, int) and 400 <= code < 600 else 400 if overflow else 502
            return http_failure(status, json.dumps(error), self._lane)
        if call.completion.ending:
            return None
        message = f"The provider's reply cannot be read: {broken}"
        return Failure(layer="provider", detail="broken_reply", message=message, next_step=RUN_AGAIN)


def _whole_lines(response: httpx2.Response) -> Iterator[bytes]:
    """A key that a server echoes is only recognised whole."""
    unfinished, size = bytearray(), 0
    for chunk in response.iter_bytes():
        if (size := size + len(chunk)) > limits.REPLY_BYTES:
            raise OverflowError(f"it is larger than the limit of {limits.REPLY_BYTES // limits.MIB} MiB")
        head, newline, tail = chunk.rpartition(b"\n")
        if newline:
            yield bytes(unfinished) + head + newline
            unfinished.clear()
        unfinished += tail
    if unfinished:
        yield bytes(unfinished)
