"""The `api` harness: a request, sent again while the provider asks for patience."""

import json
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import replace as amend

from bakeoff import __version__
from bakeoff.config.lane import VARIABLE, Lane, Spec
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.api.accounting import BASE64, most_usd, record_of
from bakeoff.harnesses.api.completion import Body
from bakeoff.harnesses.api.content import why_not_sendable
from bakeoff.harnesses.api.endpoints import as_sent, headers_of, url_of
from bakeoff.harnesses.api.failures import ENDINGS, http_failure, refusal_in, setback_of
from bakeoff.harnesses.api.lint import setting_faults
from bakeoff.harnesses.api.openai import recover_answer
from bakeoff.harnesses.api.wires import WIRES, added_messages, refuses_models_output, request_body, restore_names
from bakeoff.harnesses.base import Harness, Job
from bakeoff.harnesses.traffic import Delivery, Setback
from bakeoff.store.blame import own_words
from bakeoff.store.cut_prompts import cut_prompt
from bakeoff.store.records import Failure, Reply, Request
from bakeoff.store.redaction import Redactor
from bakeoff.store.results import Fault

if TYPE_CHECKING:
    from bakeoff.harnesses.api.connections import Connections
    from bakeoff.harnesses.api.exchange import Exchange

_UNTIMED_AFTER_S = 5  # of sleep during a call, whose duration then says nothing of the model
_IN_REASONING = "The server gave the reply as the model's thinking, where production would have to read it too."


def key_problems(lane: Lane) -> list[str]:
    problems = []
    for name in lane.key_variables:
        value = os.environ.get(name, "").strip()
        if not value:
            problems.append(f"the variable {name} is not set. Set it with: export {name}=...")
        elif not (value.isascii() and value.isprintable()):
            problems.append(f"the variable {name} holds a line break or a character that no key has. Set it again.")
    return problems


def lane_headers(lane: Lane) -> dict[str, str]:
    return {
        name.lower(): VARIABLE.sub(lambda match: os.environ[match[1]].strip(), value).strip()
        for name, value in lane.headers.items()
    }


@dataclass(frozen=True, kw_only=True)
class ApiLane(Lane):
    """A lane that sends requests to a provider."""

    @classmethod
    def needs_address(cls, spec: Spec) -> bool:
        return True


class ApiHarness(Harness[Lane]):
    """Asks a model over HTTP. `key` stands in for the one in the lane's variable."""

    lane_class = ApiLane

    def __init__(self, lane: Lane, comparison: Comparison, key: str | None = None) -> None:
        super().__init__(lane, comparison)
        self._key = key
        self._wire = WIRES[lane.wire]
        self._connections: Connections | None = None
        self._url = url_of(lane)
        self._server = urlsplit(self._url).netloc
        self._takes_schemas = True
        self._last_made = threading.local()

    def lint(self) -> Iterable[Fault]:
        return setting_faults(self.lane, self.comparison)

    def problems(self, cases: Sequence[Case]) -> list[str]:
        if not self.lane.base_url:
            return ["some cases have no logged reply, so it must be asked. Give it a provider or a base_url."]
        unsendable = next(filter(None, (why_not_sendable(case, self.lane) for case in cases)), None)
        return key_problems(self.lane) + ([f"{unsendable}."] if unsendable else [])

    def describe(self, case: Case) -> str:
        if reason := why_not_sendable(case, self.lane):
            return f"POST {self._url}, but {reason}"
        return self._logged(self._content(request_body(case, self.lane)))

    def start(self) -> None:
        import httpx2

        import bakeoff.harnesses.api.exchange  # noqa: F401  (loaded now, so that no call's time includes it)
        from bakeoff.harnesses.api.connections import Connections

        if problems := key_problems(self.lane):
            raise UserError(problems[0])
        key = self._key or self.lane.read_key()
        headers = {"user-agent": f"bakeoff/{__version__}", "content-type": "application/json"}
        self._connections = Connections(self._url)
        self._headers = self._connections.headers(headers | headers_of(self.lane, key) | lane_headers(self.lane))
        self._parsed_url = httpx2.URL(self._url)

    def stop(self) -> None:
        if self._connections:
            self._connections.close()

    def _content(self, body: Body) -> str:
        return json.dumps(as_sent(body, self.lane), ensure_ascii=False)

    def _logged(self, content: str) -> str:
        return f"POST {self._url}\n" + (BASE64.sub(r"\1...", content) if "base64" in content else content)

    def most_usd(self, job: Job) -> float | None:
        return most_usd(self.lane, *self._request(job, job.cell.case))

    def _request(self, job: Job, case: Case) -> tuple[Body, str]:
        """With its JSON. The budget asks for it just before it is sent, and it is made only once."""
        made = getattr(self._last_made, "request", None)
        if not (made and made[0] is job and made[1] is case):
            body = request_body(case, self.lane, job.retry, job.history)
            made = self._last_made.request = job, case, body, self._content(body)
        return made[2], made[3]

    def work(self, job: Job) -> Reply:
        case, requests = job.cell.case, list[Request]()
        if case.answer_schema and self._takes_schemas:
            reply = self._send(job, case, requests)
            if not reply.failure or reply.failure.detail not in ("bad_request", "not_found"):
                return reply
            job.log.write("! sending it again without the schema")
            job.meter.add(requests[-1])
            reply = self._send(job, replace(case, answer_schema=None), requests)
            self._takes_schemas = reply.failure is not None
            return reply
        return self._send(job, replace(case, answer_schema=None) if case.answer_schema else case, requests)

    def _send(self, job: Job, case: Case, requests: list[Request]) -> Reply:
        """Adds each sending to `requests`. Each has the whole time limit, since waiting is not the model's time."""
        body, content = self._request(job, case)
        job.log.write_request(f"> {self._logged(content)}")
        delivery = Delivery(job.traffic, self.lane, case.name, job.traffic.lend_slot)
        if not delivery.wait():
            return Reply(failure=job.traffic.stopped, requests=tuple(requests), harness_version=__version__)
        while True:
            exchange = self._exchange(content, delivery, job)
            setback = self._setback(exchange, body, job.log.redactor)
            requests.append(self._record(exchange, body, content, setback))
            if not (failure := setback and setback.failure):
                break
            job.log.write(f"! {failure.message}")
            if again := setback and delivery.again(setback):
                job.meter.add(requests[-1])
                failure = job.meter.renew() or failure
            if not again or failure.detail == "budget" or not delivery.wait():
                failure = job.traffic.explained(failure)
                break
            job.log.write("! sending it again")
        restore_names(exchange.completion, case)
        recovered = recover_answer(exchange.completion, body)
        return Reply(
            answer=exchange.completion.answer,
            failure=failure or None,
            requests=tuple(requests),
            duration_s=round(exchange.seconds, 4) if exchange.slept_s < _UNTIMED_AFTER_S else None,
            first_token_s=exchange.first_token_s and round(exchange.first_token_s, 4),
            harness_version=__version__,
            notes=(_IN_REASONING,) if recovered else (),
            messages=added_messages(exchange.completion, case, self.lane, job.history),
        )

    def _exchange(self, content: str, delivery: Delivery, job: Job) -> "Exchange":
        import httpx2

        from bakeoff.harnesses.api.exchange import Exchange, Logger

        assert self._connections, "start() comes first"
        request = httpx2.Request("POST", self._parsed_url, headers=self._headers, content=content.encode())
        exchange = Exchange(self._wire.read, Logger(job.log), self.lane.timeout_s, delivery.accepted)
        exchange.run(self._connections, request)
        return exchange

    def _record(self, exchange: "Exchange", body: Body, content: str, setback: Setback | None) -> Request:
        sent = {"model": body["model"], "effort": self._wire.sent_effort(body)}
        request = record_of(exchange, self.lane, body, content, server=self._server, **sent)
        return amend(request, served=True) if setback and setback.failure.detail == "bad_call" else request

    def _setback(self, exchange: "Exchange", sent: Body, redactor: Redactor) -> Setback | None:
        if (refusal := refusal_in(exchange)) and refuses_models_output(own_words(refusal[1], self.lane.model), sent):
            said = http_failure(refusal[0], redactor.text(refusal[1]), self.lane).message
            return Setback(Failure(layer="model", detail="bad_call", message=f"{ENDINGS['bad_call']} {said}"))
        if setback := setback_of(exchange, self.lane, redactor):
            return setback
        if cut := cut_prompt(sent, exchange.completion.usage, exchange.completion.details):
            return Setback(cut)
        if (ending := exchange.completion.ending) in ENDINGS:
            return Setback(Failure(layer="model", detail=ending, message=ENDINGS[ending]))
        return None
