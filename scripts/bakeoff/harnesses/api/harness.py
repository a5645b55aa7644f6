"""The `api` harness: a request, sent again while the provider asks for patience."""

import json
import os
import re
import ssl
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bakeoff import __version__
from bakeoff.config.lane import VARIABLE, Lane, Spec
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.api.content import why_not_sendable
from bakeoff.harnesses.api.failures import RUN_AGAIN, error_text, http_failure, wait_before_resending
from bakeoff.harnesses.api.lint import setting_faults
from bakeoff.harnesses.api.wires import WIRES, added_messages, refuses_models_output, request_body
from bakeoff.harnesses.base import Harness, Job
from bakeoff.store.records import Failure, Reply, Request, now
from bakeoff.store.redaction import Redactor
from bakeoff.store.results import Fault

if TYPE_CHECKING:
    import httpx2

    from bakeoff.harnesses.api.exchange import Exchange

_BASE64 = re.compile(r'((?:;base64,|"data": ?")[A-Za-z0-9+/]{16})[A-Za-z0-9+/=]{64,}')
ENDINGS = {
    "cut_off": "The reply was cut off at the token limit.",
    "refusal": "The model refused to answer.",
    "context_overflow": "The conversation outgrew the model's context.",
    "bad_call": "The provider refused what the model wrote, since it was no valid tool call or JSON.",
}


@cache
def _trust() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def key_problems(lane: Lane) -> list[str]:
    problems = []
    for name in filter(None, [lane.api_key_env, *VARIABLE.findall(" ".join(lane.headers.values()))]):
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
        self._client: httpx2.Client | None = None
        address = urlsplit(lane.base_url or "")
        root = address.path or ("/v1" if lane.wire == "anthropic" else "")
        self._url = address._replace(path=root + self._wire.path).geturl()
        self._server = address.netloc
        self._takes_schemas = True

    def lint(self) -> Iterable[Fault]:
        return setting_faults(self.lane, self.comparison)

    def problems(self, cases: Sequence[Case]) -> list[str]:
        unsendable = next(filter(None, (why_not_sendable(case, self.lane) for case in cases)), None)
        return key_problems(self.lane) + ([f"{unsendable}."] if unsendable else [])

    def describe(self, case: Case) -> str:
        if reason := why_not_sendable(case, self.lane):
            return f"POST {self._url}, but {reason}"
        return self._logged(json.dumps(request_body(case, self.lane), ensure_ascii=False))

    def start(self) -> None:
        import httpx2

        import bakeoff.harnesses.api.exchange  # noqa: F401  (loaded now, so that no call's time includes it)

        if problems := key_problems(self.lane):
            raise UserError(problems[0])
        key = self._key or os.environ.get(self.lane.api_key_env or "", "").strip()
        headers = {"user-agent": f"bakeoff/{__version__}", "content-type": "application/json"}
        self._client = httpx2.Client(
            headers=headers | self._wire.headers(self.lane, key) | lane_headers(self.lane),
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            verify=_trust() if self._url.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy cannot reach this machine's loopback.
            trust_env=urlsplit(self._url).hostname not in ("127.0.0.1", "localhost", "::1"),
        )

    def stop(self) -> None:
        if self._client:
            self._client.close()

    def _logged(self, content: str) -> str:
        return f"POST {self._url}\n" + _BASE64.sub(r"\1...", content)

    def work(self, job: Job) -> Reply:
        case = job.cell.case
        if case.answer_schema and self._takes_schemas:
            reply = self._send(job, case)
            if not reply.failure or reply.failure.detail not in ("bad_request", "not_found"):
                return reply
            job.log.write("! sending it again without the schema")
            reply = self._send(job, replace(case, answer_schema=None))
            self._takes_schemas = reply.failure is not None
            return reply
        return self._send(job, replace(case, answer_schema=None) if case.answer_schema else case)

    def _send(self, job: Job, case: Case) -> Reply:
        from bakeoff.harnesses.api.exchange import exchange

        assert self._client is not None, "start() comes first"
        body = request_body(case, self.lane, job.retry, job.history)
        content = json.dumps(body, ensure_ascii=False)
        job.log.write(f"> {self._logged(content)}")
        deadline = time.monotonic() + self.lane.timeout_s
        requests: list[Request] = []
        while True:
            request = self._client.build_request("POST", self._url, content=content.encode())
            at, seconds = now(), deadline - time.monotonic() if requests else self.lane.timeout_s
            result = exchange(self._client, request, self._wire.read, max(seconds, 0.001), job.log)
            failure = self._failure(result, body, seconds, job.log.redactor)
            requests.append(self._request(at, body, result, failure))
            if failure is None:
                break
            job.log.write(f"! {failure.message}")
            wait = wait_before_resending(failure, result.headers, len(requests) - 1)
            if wait is None or len(requests) > self.lane.resends or time.monotonic() + wait >= deadline:
                break
            job.log.write(f"! sending it again in {wait:.1f} s")
            time.sleep(wait)
        return Reply(
            answer=result.completion.answer,
            failure=failure,
            requests=tuple(requests),
            duration_s=round(result.seconds, 4),
            first_token_s=result.first_token_s and round(result.first_token_s, 4),
            harness_version=__version__,
            messages=added_messages(result.completion, case, self.lane, job.history),
        )

    def _request(self, at: str, body: dict[str, Any], result: "Exchange", failure: Failure | None) -> Request:
        completion = result.completion
        return Request(
            at=at,
            served=failure is None
            or failure.detail == "bad_call"
            or bool(completion.working or completion.usage or completion.ending),
            status=result.status,
            sent_model=body["model"],
            sent_effort=self._wire.sent_effort(body),
            reported_model=completion.model,
            model_source=completion.model_source,
            host=completion.host or self._server,
            response_id=completion.response_id,
            usage=completion.usage,
            billed_usd=completion.billed_usd,
            details=completion.details,
        )

    def _failure(self, result: "Exchange", sent: dict[str, Any], seconds: float, redactor: Redactor) -> Failure | None:
        completion = result.completion
        if result.unreachable:
            message = f"Cannot reach {self._server}: {result.unreachable}"
            next_step = "Check that the server is up, and the lane's base_url."
            return Failure(layer="provider", detail="unreachable", message=message, next_step=next_step)
        error = json.dumps(completion.error) if completion.error else result.body if result.status != 200 else ""
        if refuses_models_output(error, sent):
            said = http_failure(result.status or 0, redactor.text(error), self.lane).message
            return Failure(layer="model", detail="bad_call", message=f"{ENDINGS['bad_call']} {said}")
        if result.status is not None and result.status >= 300:
            return http_failure(result.status, redactor.text(result.body), self.lane)
        if result.timed_out:
            return self._timeout(completion.working, seconds)
        if completion.error:
            code = completion.error.get("code") if isinstance(completion.error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
            return http_failure(status, redactor.text(json.dumps(completion.error)), self.lane)
        if completion.ending is None:
            why = result.broken or "it ended before the answer did"
            message = error_text(redactor.text(f"The reply cannot be read: {why}"))
            detail = "too_large" if "larger than the limit" in why else "broken_reply"
            return Failure(layer="provider", detail=detail, message=message, next_step=f"See the raw log. {RUN_AGAIN}")
        if completion.ending == "done":
            return None
        return Failure(layer="model", detail=completion.ending, message=ENDINGS[completion.ending])

    def _timeout(self, working: bool, seconds: float) -> Failure:
        limit = self.lane.timeout_s
        if working and seconds > 0.9 * limit:
            return Failure(layer="model", detail="timeout", message=f"The answer was not finished within {limit:g} s.")
        why = "waiting for the provider used up the time" if working else "there was no sign of the model working"
        message = f"No answer within {limit:g} s: {why}."
        return Failure(layer="provider", detail="timeout", message=message, next_step=RUN_AGAIN)
