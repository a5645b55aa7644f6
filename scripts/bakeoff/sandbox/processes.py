"""Running a child with a deadline, a closed stdin and bounded output, so that none of its descendants outlives it."""

import marshal
import os
import re
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from bakeoff import limits
from bakeoff.sandbox import scratch
from bakeoff.sandbox.forwarding import Listeners, forward_to_loopback

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1  # that it may use
REAPER = Path(__file__).resolve().with_name("reaper")
_START_REAPER = f"import sys; sys.path.append({str(REAPER.parent)!r}); from reaper.main import main; main()"
_TAIL_BYTES = 16 * 1024
_GRACE_S = 2.0
_LINGER_S = 1.0  # for what a program leaves running when it exits
_POLL_S = 0.1
_CAUSE = re.compile(r"^[\w.]*(?:Error|Exception)\b.{0,200}", re.MULTILINE)

Ending = Literal["exit", "signal", "timeout", "stopped", "overflow", "limit", "unstarted"]
_LIMITS = {"memory_gib": "GiB of memory", "processes": "processes and threads", "disk_gib": "GiB of disk"}


@dataclass(frozen=True)
class Wrapper:
    """What confines a child. `confinement.py` makes them."""

    words: Sequence[str] = ()  # a sandbox's command
    orders: Mapping[str, Any] = field(default_factory=dict)  # for the reaper
    doors: Sequence[int] = ()  # ports of the sandbox's own loopback that lead to the same ones of this machine's

    def limit(self, name: str) -> tuple[str, float]:
        return name, self.orders["watch"]["limits"][name]


def _passed(name: str, most: float) -> str:
    return f"took more than its limit of {most:g} {_LIMITS[name]} (limits: {name})"


UNCONFINED = Wrapper()


@dataclass(frozen=True)
class Finished:
    """How a child ended, and what it printed."""

    ending: Ending
    code: int | None  # the exit code, or the signal's number
    stdout: str
    stderr: str  # for `unstarted`, the reason
    duration_s: float
    limit: tuple[str, float] | None = None  # for `limit`, the name and the size of the one that it passed

    @property
    def ok(self) -> bool:
        return self.ending == "exit" and self.code == 0

    @property
    def how(self) -> str:
        """The ending, as the rest of a sentence about the program."""
        return {
            "exit": f"exited with code {self.code}",
            "signal": f"was killed by signal {self.code}",
            "timeout": "ran out of time",
            "stopped": "was stopped",
            "overflow": "printed more than the limit",
            "limit": _passed(*self.limit) if self.limit else "",
            "unstarted": "could not start",
        }[self.ending]

    @property
    def output_tail(self) -> str:
        return (self.stderr.strip() or self.stdout.strip())[-1500:]


class _Output:
    """Keeps the beginning of a stream up to the limit, and its very end."""

    def __init__(self, limit: int, on_lines: Callable[[str], None] | None) -> None:
        self._limit, self._on_lines = limit, on_lines
        self._head, self._tail = bytearray(), b""
        self._told = 0
        self.excess = 0
        self.begun_at: float | None = None

    def add(self, chunk: bytes) -> None:
        self.begun_at = self.begun_at or time.monotonic()
        room = self._limit - len(self._head)
        kept, rest = chunk[:room], chunk[room:]
        self._head += kept
        self._tail = (self._tail + rest)[-_TAIL_BYTES:]
        self.excess += len(rest)
        if b"\n" in kept:
            self._tell(self._head.rindex(b"\n") + 1)

    def _tell(self, end: int) -> None:
        if self._on_lines and end > self._told:
            self._on_lines(self._head[self._told : end].decode(errors="replace"))
        self._told = end

    def close(self) -> str:
        if not self.excess:
            self._tell(len(self._head))
        gap = b"\n[...]\n" if self.excess > len(self._tail) else b""
        return (self._head + gap + self._tail).decode(errors="replace")


@dataclass(eq=False)
class _Child:
    """A process under its reaper, and the socket between the two."""

    process: "subprocess.Popen[bytes]"
    line: socket.socket
    doors: Listeners | None = None

    def give_orders(self, wrapper: Wrapper) -> None:
        """A sandbox that failed to start takes none, and says why on stderr."""
        doors = {"doors": list(wrapper.doors)} if wrapper.doors else {}
        orders = marshal.dumps({**wrapper.orders, **doors, "linger_s": _LINGER_S})
        with suppress(OSError):
            self.line.sendall(b"%d\n%s" % (len(orders), orders))
            opened = [handle for _ in wrapper.doors for handle in self._next_door()]
            if opened:
                self.doors = Listeners([socket.socket(fileno=handle) for handle in opened], forward_to_loopback)

    def _next_door(self) -> list[int]:
        if self.line.recv(1, socket.MSG_PEEK) != b" ":  # how it ended, which is not to be taken from the line
            return []
        return socket.recv_fds(self.line, 1, 1)[1]

    def order_stop(self) -> None:
        with suppress(OSError):
            self.line.shutdown(socket.SHUT_WR)

    def end(self, grace_s: float) -> None:
        self.order_stop()
        try:
            self.process.wait(grace_s)
        except subprocess.TimeoutExpired:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)
        if self.doors:
            self.doors.close()


_running: set[_Child] = set()


def _spawn(command: Sequence[str], cwd: Path, env: Mapping[str, str], wrapper: Wrapper, merge: bool) -> _Child:
    ours, theirs = socket.socketpair()
    try:
        with theirs:
            process = subprocess.Popen(
                [*wrapper.words, sys.executable, "-I", "-S", "-c", _START_REAPER, str(theirs.fileno()), *command],
                cwd=cwd,
                env={**env, "PWD": str(cwd)},  # OpenCode believes PWD rather than the real folder
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT if merge else subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
    except BaseException:
        ours.close()
        raise
    _running.add(child := _Child(process, ours))
    child.give_orders(wrapper)
    return child


def run(
    command: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout_s: float,
    stdin: bytes = b"",
    wrapper: Wrapper = UNCONFINED,
    merge: bool = False,
    limit: int = limits.REPLY_BYTES,
    end_at_limit: bool = False,
    on_lines: Callable[[str], None] | None = None,
    stop: threading.Event | None = None,
    excused_s: Callable[[], float] = lambda: 0,
) -> Finished:
    """`merge` joins stderr to stdout. `on_lines` gets whole lines of both.

    `excused_s` gives the time so far that does not count towards `timeout_s`.
    """
    began = time.monotonic()
    try:
        child = _spawn(command, cwd, env, wrapper, merge)
    except (OSError, ValueError) as error:
        return Finished("unstarted", None, "", str(error), 0.0)
    process = child.process
    out, err, exit_status = _Output(limit, on_lines), _Output(limit, on_lines), _Output(4096, None)

    def elapsed_s() -> float:
        return (exit_status.begun_at or time.monotonic()) - began

    def reason_to_end() -> Ending | None:
        if stop and stop.is_set():
            return "stopped"
        if end_at_limit and out.excess:
            return "overflow"
        return "timeout" if elapsed_s() - excused_s() > timeout_s else None

    with child.line, process:
        try:
            cut = _pump(child, stdin, (out, err, exit_status), reason_to_end)
        finally:
            child.end(_GRACE_S)
            taken = child not in _running
            _running.discard(child)
    if taken:
        raise scratch.Interrupted
    stdout, stderr, duration_s = out.close(), err.close(), elapsed_s()
    word, _, rest = exit_status.close().partition(" ")
    if end_at_limit and out.excess:
        return Finished("overflow", None, stdout, stderr, duration_s)
    if word == "exit":
        return Finished("signal" if int(rest) < 0 else "exit", abs(int(rest)), stdout, stderr, duration_s)
    if word == "limit":
        return Finished("limit", None, stdout, stderr, duration_s, wrapper.limit(rest))
    if cut:
        return Finished(cut, None, stdout, stderr, duration_s)
    if word == "unstarted":
        return Finished("unstarted", None, "", f"{command[0]}: {rest}", duration_s)
    if process.returncode < 0 or process.returncode > 128:  # the reaper itself was killed
        return Finished("signal", abs(process.returncode) % 128, stdout, stderr, duration_s)
    return Finished("unstarted", None, "", stderr or stdout, duration_s)  # the wrapper failed


def _pump(
    child: _Child, stdin: bytes, outputs: Sequence[_Output], reason_to_end: Callable[[], Ending | None]
) -> Ending | None:
    """Feed and read the child until its streams close. Returns why it was cut short, if it was."""
    process, unsent = child.process, memoryview(stdin)
    assert process.stdin
    cut: Ending | None = None
    give_up = float("inf")
    with selectors.DefaultSelector() as selector:
        for stream, output in zip((process.stdout, process.stderr, child.line), outputs, strict=True):
            if stream:
                selector.register(stream, selectors.EVENT_READ, output)
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        while selector.get_map() and time.monotonic() < give_up:
            for key, _ in selector.select(_POLL_S):
                if key.data is None:
                    try:
                        unsent = unsent[os.write(key.fd, unsent[:65536]) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent:
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := _read(key.fd):
                    key.data.add(chunk)
                else:
                    selector.unregister(key.fileobj)
            # A process that got away from the reaper could hold the pipes open for ever.
            if give_up == float("inf") and (process.poll() is not None or (cut := reason_to_end())):
                child.order_stop()
                give_up = time.monotonic() + _GRACE_S
    return cut


def _read(handle: int) -> bytes:
    """A sandbox that fails before its orders are read resets the line."""
    try:
        return os.read(handle, 65536)
    except ConnectionResetError:
        return b""


class ServiceError(Exception):
    """A service gave no line. The text is the rest of a sentence about it."""


class PassedLimit(ServiceError):
    """A service was ended for what it took of the machine."""


class Service:
    """A child that lives on, and answers lines on its stdin with lines on its stdout. One thread uses it at a time."""

    def __init__(self, command: Sequence[str], *, cwd: Path, env: Mapping[str, str], wrapper: Wrapper) -> None:
        self._wrapper = wrapper
        try:
            self._child = _spawn(command, cwd, env, wrapper, merge=False)
        except (OSError, ValueError) as error:
            raise ServiceError(f"could not start: {error}") from error
        process = self._child.process
        assert process.stdin and process.stdout and process.stderr
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr
        os.set_blocking(self._stdin.fileno(), False)
        self._unsent, self._unread, self._stderr_tail = bytearray(), bytearray(), b""

    def send(self, line: bytes) -> None:
        """Queues a line. It is written while a reply is awaited, so that neither side can block the other."""
        self._unsent += line + b"\n"

    def receive(self, deadline: float) -> bytes:
        """The next line. Raises ServiceError, or TimeoutError at the deadline, a time of `time.monotonic`."""
        searched = 0
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            selector.register(self._stderr, selectors.EVENT_READ)
            selector.register(self._stdin, selectors.EVENT_WRITE)
            while (end := self._unread.find(b"\n", searched)) < 0:
                if (searched := len(self._unread)) > limits.REPLY_BYTES:
                    raise ServiceError("printed more than the limit")
                if self._stdout not in [key.fileobj for key in selector.get_map().values()]:
                    raise self._ended()
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                for key, _ in selector.select(left):
                    if not self._exchange(key.fd):
                        selector.unregister(key.fileobj)
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def _exchange(self, handle: int) -> bool:
        """Returns whether there is more to do on this stream."""
        if handle == self._stdin.fileno():
            try:
                del self._unsent[: os.write(handle, self._unsent[:65536])]
            except BrokenPipeError:
                self._unsent.clear()
            return bool(self._unsent)
        chunk = os.read(handle, 65536)
        if handle == self._stdout.fileno():
            self._unread += chunk
        else:
            self._stderr_tail = (self._stderr_tail + chunk)[-_TAIL_BYTES:]
        return bool(chunk)

    def _ended(self) -> BaseException:
        if self._child not in _running:
            return scratch.Interrupted()
        self._child.end(_GRACE_S)
        os.set_blocking(self._stderr.fileno(), False)
        printed = (self._stderr_tail + (self._stderr.read() or b"")).decode(errors="replace").strip()[-1500:]
        word, _, rest = _read(self._child.line.fileno()).decode().partition(" ")
        if word == "limit":
            return PassedLimit(f"{_passed(*self._wrapper.limit(rest))}.")
        how = f"could not start: {rest}" if word == "unstarted" else f"ended with code {rest}" if rest else "ended"
        # A summary shows only the start of a message, and a traceback names its cause at the end.
        causes = _CAUSE.findall(printed) if "\n" in printed else []
        how += f" ({causes[-1].strip()})" if causes else ""
        return ServiceError(f"{how}. It printed:\n{printed}" if printed else f"{how}.")

    def close(self, grace_s: float = 0) -> None:
        """Closes its stdin, lets it finish for so long, and ends it with all its descendants."""
        with self._child.line, self._child.process as process:
            self._stdin.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace_s)
            self._child.end(_GRACE_S)
        _running.discard(self._child)


def end_all() -> None:
    """End every child and remove every scratch folder, within about a second. Safe in a signal handler.

    The threads that were using them get `scratch.Interrupted`, so that half-done work is not stored.
    """
    children, folders = list(_running), scratch.take_all()
    _running.difference_update(children)
    for child in children:
        child.order_stop()
    deadline = time.monotonic() + 0.6
    for child in children:
        child.end(max(0.0, deadline - time.monotonic()))
    removers = [threading.Thread(target=scratch.remove_tree, args=[folder], daemon=True) for folder in folders]
    for remover in removers:
        remover.start()
    deadline = time.monotonic() + 0.5  # what is left of a huge folder goes with the next run's sweep
    for remover in removers:
        remover.join(max(0.0, deadline - time.monotonic()))
