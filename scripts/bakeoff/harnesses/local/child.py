"""The server process. It also downloads and converts, so that all of this ends the moment bakeoff does."""

import ctypes
import os
import sys
import threading
import urllib.request
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import msgspec

from bakeoff.errors import UserError
from bakeoff.harnesses.local.protocol import News, Order, Progress, Ready, Refusal
from bakeoff.harnesses.local.weights import Weights, from_disk, from_hub


def main() -> None:
    # llama.cpp prints to stdout too, so the news gets that pipe to itself.
    pipe = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)

    def tell(news: News) -> None:
        pipe.write(msgspec.json.encode(news) + b"\n")

    order = msgspec.json.decode(sys.stdin.buffer.readline(), type=Order)
    watch = threading.Thread(target=_end_with_stdin, daemon=True)
    watch.start()
    try:
        if order.gpus:
            _require_gpu()
        if order.weights:
            weights = from_disk(Path(order.weights), order.revision)
        else:
            weights = from_hub(order.model, order.revision, order.file, lambda text: tell(Progress(text)))
        server = _load(order, weights)
        facts = _facts(order, weights, server.listening_address)
        tell(Ready(server.listening_address, f"xllamacpp {metadata.version('xllamacpp')}", facts))
    except UserError as error:
        tell(Refusal(str(error)))
    watch.join()


def _end_with_stdin() -> None:
    """The system closes the pipe however bakeoff ends, even by SIGKILL. llama.cpp has no other way to stop."""
    while os.read(0, 1024):
        pass
    os._exit(0)


def _require_gpu() -> None:
    import xllamacpp

    if not any("GPU" in device["type"].name for device in xllamacpp.get_device_info()):
        raise UserError(
            "the lane sets `gpus:`, but llama.cpp finds no GPU. Install the build of xllamacpp for your GPU "
            "(https://github.com/xorbitsai/xllamacpp), or remove `gpus:`."
        )


def _load(order: Order, weights: Weights) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(weights.path)
    # The server answers under this name whatever it is asked for, and the name comes with the verified weights.
    params.model_alias = {weights.manifest.repository if weights.manifest else Path(str(order.weights)).name}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [order.key]
    params.n_ctx, params.n_parallel = order.context * order.slots, order.slots
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = order.threads
    if not order.gpus:
        params.n_gpu_layers, params.fit_params = 0, False
    # With a prompt cache, an answer and its time would depend on which cell ran before it.
    params.cache_prompt, params.cache_idle_slots, params.cache_ram_mib = False, False, 0
    params.ui, params.endpoint_slots, params.verbosity = False, False, 1
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        _flush_log()
        raise UserError(
            f"llama.cpp cannot load {weights.path}. Check that it is a whole GGUF file and fits in memory; "
            "a very new architecture needs a newer xllamacpp."
        ) from error


def _flush_log() -> None:
    """llama.cpp gives its reason in its log, which a thread writes later, and not at all once the process has ended.

    xllamacpp does not wrap `common_log_flush`, so it is called by its C++ name, in the builds that export it.
    """
    from xllamacpp import xllamacpp

    library = ctypes.CDLL(xllamacpp.__file__)
    with suppress(AttributeError):
        main_log, flush = library["_Z15common_log_mainv"], library["_Z16common_log_flushP10common_log"]
        main_log.restype = ctypes.c_void_p
        flush(ctypes.c_void_p(main_log()))


def _facts(order: Order, weights: Weights, address: str) -> dict[str, str]:
    request = urllib.request.Request(f"{address}/props", headers={"Authorization": f"Bearer {order.key}"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
        loaded = msgspec.json.decode(response.read())
    facts = {
        "weights_sha256": " ".join(weights.digests),
        "quantization": loaded.get("model_ftype", "unknown"),
        "context": str(loaded["default_generation_settings"]["n_ctx"]),
        "threads": str(order.threads),
        "device": "gpu" if order.gpus else "cpu",
    }
    if manifest := weights.manifest:
        source = "safetensors, converted by bakeoff" if manifest.converted else weights.path.name
        facts |= {"revision": manifest.commit, "weights_source": source}
    return facts


if __name__ == "__main__":
    main()
