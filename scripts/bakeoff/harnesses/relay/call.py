"""One request to a model on its way through the relay, and what was seen of it."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field

from bakeoff.harnesses.api.completion import Completion
from bakeoff.harnesses.relay.formats import Format
from bakeoff.store.records import Request, now


@dataclass(eq=False)
class Call:
    format: Format
    sent_model: str | None
    sent_effort: str | None
    server: str
    at: str = field(default_factory=now)
    began: float = field(default_factory=time.monotonic)
    status: int | None = None
    completion: Completion = field(default_factory=Completion)
    _whole: list[bytes] = field(default_factory=list)

    def see(self, lines: bytes) -> None:
        for line in lines.splitlines():
            if line.startswith(b"data:"):
                self._read(line[5:])
            elif line.strip() and not line.startswith((b"event:", b"id:", b"retry:", b":")):
                self._whole.append(line)

    def see_end(self) -> None:
        if self._whole:
            self._read(b"".join(self._whole))

    def _read(self, text: bytes) -> None:
        if text.strip() == b"[DONE]":
            self.completion.ending = self.completion.ending or "done"
        # What the relay cannot read is still passed on: the agent may understand it.
        with suppress(ValueError, TypeError, AttributeError, LookupError, RecursionError):
            found = json.loads(text.decode(errors="replace"))
            for event in found if isinstance(found, list) else [found]:
                self.format.read(event, self.completion)

    @property
    def request(self) -> Request:
        completion = self.completion
        return Request(
            at=self.at,
            served=bool(completion.working or completion.usage or completion.ending),
            status=self.status,
            sent_model=self.sent_model,
            sent_effort=self.sent_effort,
            reported_model=completion.model,
            model_source=completion.model_source and f"relay: {completion.model_source}",
            host=completion.host or self.server,
            response_id=completion.response_id,
            usage=completion.usage,
            billed_usd=completion.billed_usd,
            details=dict(completion.details),
        )
