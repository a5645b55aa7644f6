"""The `local` harness: an API lane whose server bakeoff starts and stops itself."""

import os
import secrets
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as amend

from bakeoff.comparison.digests import digest
from bakeoff.comparison.model import Case, Comparison, Lane
from bakeoff.errors import UserError
from bakeoff.evidence.records import Failure, Reply
from bakeoff.workers.api.worker import ApiWorker
from bakeoff.workers.base import Job
from bakeoff.workers.local.protocol import Order, Ready
from bakeoff.workers.local.requirements import unmet
from bakeoff.workers.local.server import Server

CONTEXT = 8192
MAX_TOKENS = 1024
MOST_THREADS = 8
HOST = "local"
MODEL_SOURCE = "the weights that llama.cpp loaded, checked by SHA-256"


class LocalWorker:
    def __init__(self, lane: Lane, comparison: Comparison) -> None:
        self._lane = lane
        self._comparison = comparison
        self._key = secrets.token_urlsafe(32)
        self._slots = min(lane.concurrency or 1, comparison.concurrency)
        # Jobs queue here and not in the server, where waiting would count as the model's time.
        self._free_slot = threading.Semaphore(self._slots)
        self._server: Server | None = None
        self._ready: Ready | None = None

    def problems(self, cases: Sequence[Case]) -> list[str]:
        return unmet(self._lane) + self._client("http://127.0.0.1").problems(cases)

    def describe(self, case: Case) -> str:
        lane = self._lane
        weights = lane.weights or f"{lane.model} at {lane.revision or 'main'}"
        return f"llama.cpp on {weights}, at a free port\n{self._client('http://127.0.0.1').describe(case)}"

    def start(self) -> None:
        lane = self._lane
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
        self._server = Server(order)
        self._ready = self._server.wait_until_ready(lambda text: print(f"{lane.model}: {text}", file=sys.stderr))

    def work(self, job: Job) -> Reply:
        server, ready = self._server, self._ready
        assert server and ready, "start() comes first"
        seed = self._lane.extra_body.get("seed", int(digest([job.cell.key, bool(job.retry)])[:7], 16))
        client = self._client(ready.address, seed=seed)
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
        facts = {**reply.facts, **ready.facts, "seed": str(seed), "max_tokens": str(self._max_tokens)}
        return amend(reply, failure=failure, requests=requests, harness_version=ready.version, facts=facts)

    def stop(self) -> None:
        if self._server:
            self._server.stop()

    @property
    def _max_tokens(self) -> int:
        return self._lane.max_tokens or MAX_TOKENS

    def _client(self, address: str, **body: object) -> ApiWorker:
        lane = replace(
            self._lane,
            base_url=f"{address}/v1",
            max_tokens=self._max_tokens,
            extra_body={**self._lane.extra_body, **body},
            resends=0,  # a server of our own is never busy, and one that is gone stays gone
        )
        return ApiWorker(lane, self._comparison, self._key)

    def _share_of_cores(self) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        local_lanes = sum(lane.harness == "local" for lane in self._comparison.lanes)
        return max(1, min(MOST_THREADS, cores // max(1, min(local_lanes, self._comparison.concurrency))))
