"""The `local` harness: an API lane whose server bakeoff starts and stops itself."""

import math
import secrets
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from msgspec.structs import replace as amend

from bakeoff.config.digests import digest
from bakeoff.config.lane import TOKEN_LIMITS
from bakeoff.config.model import Case, Comparison
from bakeoff.errors import UserError
from bakeoff.harnesses.api.harness import ApiHarness
from bakeoff.harnesses.api.settings import Settings
from bakeoff.harnesses.base import Footprint, Harness, Job
from bakeoff.harnesses.local.cache import CachedModel
from bakeoff.harnesses.local.lane import LocalLane
from bakeoff.harnesses.local.protocol import Order, Ready
from bakeoff.harnesses.local.requirements import unmet
from bakeoff.harnesses.local.server import ModelServer
from bakeoff.harnesses.local.weights import parts
from bakeoff.sandbox.processes import CORES
from bakeoff.store.records import Failure, Reply

CONTEXT = 8192
MAX_TOKENS = 1024
MOST_THREADS = 8
_GUESSED_WEIGHTS_MB = 8000
_CLUSTER_THREADS = 4
HOST = "local"
MODEL_SOURCE = "the weights that llama.cpp loaded, checked by SHA-256"


class LocalHarness(Harness[LocalLane]):
    """Serves a model with llama.cpp, and asks it as an API lane would."""

    lane_class = LocalLane

    def __init__(self, lane: LocalLane, comparison: Comparison) -> None:
        super().__init__(lane, comparison)
        self._key = secrets.token_urlsafe(32)
        self._slots = min(lane.concurrency or 1, comparison.concurrency)
        # Jobs queue here and not in the server, where waiting would count as the model's time.
        self._free_slot = threading.Semaphore(self._slots)
        self._server: ModelServer | None = None
        self._ready: Ready | None = None

    def problems(self, cases: Sequence[Case]) -> list[str]:
        return unmet(self.lane) + self._client("http://127.0.0.1").problems(cases)

    def describe(self, case: Case) -> str:
        lane = self.lane
        weights = lane.weights or f"{lane.model} at {lane.revision or 'main'}"
        client = self._client("http://127.0.0.1", Settings.of(case.request, lane))
        return f"llama.cpp on {weights}, at a free port\n{client.describe(case)}"

    def footprint(self, at_once: int) -> Footprint:
        """The weights, and room for the context."""
        lane = self.lane
        weights_mb: float = _GUESSED_WEIGHTS_MB
        entry = CachedModel(lane.model, lane.revision, lane.file)
        with suppress(OSError):  # lint reports weights that cannot be read
            if lane.weights:
                weights_mb = sum(lane.weights.with_name(name).stat().st_size for name in parts(lane.weights.name)) / 1e6
            elif manifest := entry.read():
                weights_mb = sum(path.stat().st_size for path in entry.paths(manifest)) / 1e6
        return Footprint(lane.threads or _CLUSTER_THREADS, math.ceil(1.25 * weights_mb) + 2000, lane.gpus, 10)

    def start(self) -> None:
        lane = self.lane
        if problems := unmet(lane):
            raise UserError(" ".join(problems))
        order = Order(
            model=lane.model,
            weights=str(lane.weights) if lane.weights else None,
            revision=lane.revision,
            file=lane.file,
            context=lane.context or CONTEXT,
            slots=self._slots,
            threads=lane.threads or self._share_of_cores(),
            gpus=lane.gpus,
            key=self._key,
        )
        self._server = ModelServer(order)
        self._ready = self._server.wait_until_ready(lambda text: print(f"{lane.model}: {text}", file=sys.stderr))

    def work(self, job: Job) -> Reply:
        server, ready = self._server, self._ready
        assert server and ready, "start() comes first"
        asked, own = Settings.of(job.cell.case.request, self.lane), self.lane.extra_body
        seed = {**asked.other, **own}.get("seed", int(digest([job.cell.key, bool(job.retry)])[:7], 16))
        most = next((own[name] for name in TOKEN_LIMITS if name in own), asked.max_tokens or MAX_TOKENS)
        client = self._client(ready.address, asked, seed=seed)
        with self._free_slot:
            client.start()
            try:
                reply = client.work(job)
            finally:
                client.stop()
        failure = reply.failure
        if failure and failure.layer != "model" and (ending := server.ending(0.5)):
            next_step = "Run again. If it recurs, lower `context:` or take smaller weights."
            failure = Failure(layer="harness", detail="crash", message=ending, next_step=next_step)
        requests = tuple(
            amend(request, host=HOST, model_source=request.model_source and MODEL_SOURCE) for request in reply.requests
        )
        facts = {**reply.facts, **ready.facts, "seed": str(seed), "max_tokens": str(most)}
        return amend(reply, failure=failure, requests=requests, harness_version=ready.version, facts=facts)

    def stop(self) -> None:
        if self._server:
            self._server.stop()

    def _client(self, address: str, asked: Settings | None = None, **body: object) -> ApiHarness:
        lane = replace(
            self.lane,
            base_url=f"{address}/v1",
            max_tokens=self.lane.max_tokens or (None if asked and asked.max_tokens else MAX_TOKENS),
            extra_body={**self.lane.extra_body, **body},
            resends=0,  # a server of our own is never busy, and one that is gone stays gone
        )
        return ApiHarness(lane, self.comparison, self._key)

    def _share_of_cores(self) -> int:
        local_lanes = sum(lane.runs_model for lane in self.comparison.lanes)
        return max(1, min(MOST_THREADS, CORES // max(1, min(local_lanes, self.comparison.concurrency))))
