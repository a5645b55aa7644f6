"""Calls one function of the user's on each line of its stdin, and prints a line with what came of it.

Started as `python -P function_server.py FILE NAME`, inside the sandbox. The module is imported once. Each call runs in
a fork, so that nothing it does can change the verdict on the next answer. It imports nothing of bakeoff.
"""

import importlib.util
import json
import numbers
import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def load(file: Path, name: str) -> Callable[[Any], Any]:
    sys.path[:0] = [str(file.parent), os.environ["BAKEOFF_CASE"]]
    spec = importlib.util.spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    function: Callable[[Any], Any] = getattr(module, name)
    return function


def crash(error: BaseException) -> dict[str, Any]:
    """The traceback, from the first frame of the user's code."""
    frames = error.__traceback__
    while frames and (frames.tb_frame.f_code.co_filename == __file__ or frames.tb_frame.f_code.co_filename[0] == "<"):
        frames = frames.tb_next
    return {
        "exception": type(error).__name__,
        "reason": "".join(traceback.format_exception(type(error), error, frames)),
    }


def call(function: Callable[[Any], Any], given: dict[str, Any]) -> dict[str, Any]:
    os.chdir(folder := given.pop("folder"))
    given["files"] = {name: Path(folder, name) for name in given["files"]}
    try:
        returned = function(SimpleNamespace(**given))
    except AssertionError as error:
        return {"value": False, "reason": str(error) or "An assertion failed."}
    except BaseException as error:
        return crash(error)
    value, reason = returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, None)
    if hasattr(value, "item") and getattr(value, "shape", None) == ():  # a scalar of numpy's or torch's
        value = value.item()
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return {"value": value if isinstance(value, bool) else float(value), "reason": str(reason or "")}
    return {"misuse": repr(returned)[:200]}


def call_in_fork(function: Callable[[Any], Any], given: dict[str, Any]) -> dict[str, Any]:
    outcome = Path(given["folder"]).with_suffix(".json")
    if (child := os.fork()) == 0:
        try:
            os.setpgid(0, 0)
            outcome.write_text(json.dumps(call(function, given)))
        finally:
            os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    try:
        found: dict[str, Any] = json.loads(outcome.read_text())
        outcome.unlink()
    except (OSError, ValueError):
        return {"exception": "exit", "reason": f"The function's process ended with code {status}."}
    return found


def main(file: Path, name: str) -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the function prints must not pass for a reply
    del os.environ["BAKEOFF_ROW"]  # it serves many rows, and each call is given its own
    try:
        function = load(file, name)
    except BaseException as error:
        print(json.dumps(crash(error)), file=replies, flush=True)
        return
    print("{}", file=replies, flush=True)
    for line in requests:
        print(json.dumps(call_in_fork(function, json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
