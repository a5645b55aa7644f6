"""Confined interpreters that hold a user's function, kept for the next call so that no cell starts one."""

import atexit
import json
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bakeoff.config.model import Case, Comparison
from bakeoff.sandbox.case_commands import start_case_service
from bakeoff.sandbox.processes import PassedLimit, ServiceError
from bakeoff.sandbox.scratch import Interrupted, remove_tree, scratch_folder

_SERVER = Path(__file__).resolve().with_name("function_server.py")
_IMPORT_S = 300
_MOST_IDLE = 16


class Interpreter:
    """One running `function_server.py`. Making one raises ServiceError if the function cannot be loaded."""

    def __init__(
        self,
        call: str,
        case: Case,
        comparison: Comparison,
        network: bool,
        pass_env: Sequence[str],
        limits: Mapping[str, float],
    ) -> None:
        file, _, name = call.rpartition(":")
        self._comparison = comparison  # which keeps any copy of the case folder in being
        with ExitStack() as resources:
            self.scratch = resources.enter_context(scratch_folder())
            (self.scratch / "work").mkdir()
            words = ["python", "-P", str(_SERVER), f"{{case}}/{file}", name]
            self._service = start_case_service(
                words, case, comparison, scratch=self.scratch, network=network, pass_env=pass_env, limits=limits
            )
            resources.callback(self._service.close)
            try:
                fault = json.loads(self._service.receive(time.monotonic() + _IMPORT_S))
            except PassedLimit as error:  # with no answer yet to blame
                raise ServiceError(str(error)) from None
            except TimeoutError:
                raise ServiceError(f"was not imported within {_IMPORT_S} s.") from None
            if fault:
                raise ServiceError(f"cannot be loaded.\n{fault['reason']}")
            self.close = resources.pop_all().close

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """An empty folder for one call."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch / "work"))
        try:
            yield folder
        finally:
            remove_tree(folder)

    def call(self, given: dict[str, Any], timeout_s: float) -> dict[str, Any]:
        """What `function_server.call` returned. Raises ServiceError or TimeoutError."""
        self._service.send(json.dumps(given).encode())
        outcome: dict[str, Any] = json.loads(self._service.receive(time.monotonic() + timeout_s))
        return outcome


_idle: list[tuple[object, Interpreter]] = []
_lock = threading.Lock()


@contextmanager
def interpreter_for(
    call: str, case: Case, comparison: Comparison, network: bool, pass_env: Sequence[str], limits: Mapping[str, float]
) -> Iterator[Interpreter]:
    """An idle one that fits, or a new one. One in which anything went wrong is not used again."""
    fit = (call, case.folder, case.scripts, comparison.sandbox, network, pass_env, limits)
    with _lock:
        found = next((n for n, (other, _) in enumerate(_idle) if other == fit), None)
        waiting = None if found is None else _idle.pop(found)[1]
    interpreter = waiting or Interpreter(call, case, comparison, network, pass_env, limits)
    try:
        yield interpreter
    except BaseException:
        interpreter.close()
        raise
    with _lock:
        _idle.append((fit, interpreter))
    close_interpreters(keep=_MOST_IDLE)


@atexit.register
def close_interpreters(keep: int = 0) -> None:
    with _lock:
        surplus = _idle[: max(0, len(_idle) - keep)]
        del _idle[: len(surplus)]
    for _, interpreter in surplus:
        with suppress(Interrupted):
            interpreter.close()
