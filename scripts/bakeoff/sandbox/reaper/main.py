"""Runs one program, holds it to its limits, and ends all its descendants when it exits or when bakeoff is gone.

The arguments are FD PROGRAM... FD is a socket to bakeoff, which first sends the orders. Its end of file is the order
to stop, which even a killed bakeoff gives. How the program ended is written back to it at once. What it left
running then has a moment to finish, such as a `tee` that is still copying its output.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` takes longer to import than all the rest
import marshal
import os
import select
import sys
import time

from .usage import POLL_S, Family, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .gatekeeper import Gatekeeper

PR_SET_CHILD_SUBREAPER = 36


def read_orders(line: int) -> "dict[str, Any]":
    with open(line, "rb", closefd=False) as stream:
        orders: dict[str, Any] = marshal.loads(stream.read(int(stream.readline())))
    return orders


def adopt_orphans() -> None:
    """A descendant that leaves the process group still becomes this process's child. In bubblewrap, it is PID 1."""
    if sys.platform == "linux" and os.getpid() != 1:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def open_doors(line: int, ports: list[int]) -> None:
    """Listens on these ports of the sandbox's own loopback, and hands the sockets to bakeoff."""
    import socket

    with socket.socket(fileno=os.dup(line)) as to_bakeoff:
        for port in ports:
            with socket.create_server(("127.0.0.1", port)) as door:
                socket.send_fds(to_bakeoff, [b" "], [door.fileno()])


def start(line: int, command: list[str], orders: "dict[str, Any]") -> "tuple[int, Gatekeeper | None]":
    if "doors" in orders:
        open_doors(line, orders["doors"])
    if "landlock" in orders:
        from .gatekeeper import start_confined

        return start_confined(command, **orders["landlock"])
    reset = (signal.SIGPIPE, signal.SIGXFSZ)
    return os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=reset), None


def kill(pid: int, number: int = signal.SIGKILL) -> bool:
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def end_tree(leader: int) -> None:
    kill(-1 if os.getpid() == 1 else -leader)
    family = Family()
    while os.getpid() != 1 and [pid for pid in family.members() if kill(pid)]:
        try:
            os.wait()
        except ChildProcessError:
            return


def attend(line: int, woken: int, gatekeeper: "Gatekeeper | None", seconds: float | None) -> str | None:
    """Waits until something happens, and answers the gatekeeper's calls. Returns the ending, if it is told to stop."""
    watched = select.poll()
    for handle in (line, woken, *([gatekeeper.listener] if gatekeeper else [])):
        watched.register(handle, select.POLLIN)
    for ready, event in watched.poll(seconds and seconds * 1000):
        if ready == line:
            return "stopped"
        if ready == woken:
            if signal.SIGTERM in os.read(woken, 4096) and os.getpid() != 1:
                return f"exit -{signal.SIGTERM}"
        elif gatekeeper and event & select.POLLIN:
            gatekeeper.answer()
    return None


def wait_for(leader: int, line: int, woken: int, watch: Watch | None, gatekeeper: "Gatekeeper | None") -> str:
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if watch and (passed := watch.passed_limit(at_once=pid == leader)):
            return f"limit {passed}"
        if pid == leader:
            return f"exit {os.waitstatus_to_exitcode(status)}"
        if pid == 0 and (ending := attend(line, woken, gatekeeper, POLL_S if watch else None)):
            return ending


def any_left(leader: int) -> bool:
    """Only Linux hands orphans to this process. Elsewhere, they are known by their group."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return sys.platform != "linux" and kill(-leader, 0)
    return True


def tell(line: int, ending: str) -> None:
    try:
        os.write(line, ending.encode())
    except OSError:  # bakeoff is gone
        return


def main() -> None:
    line, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(line, False)
    orders = read_orders(line)
    adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    watch = Watch(**orders["watch"]) if "watch" in orders else None
    try:
        leader, gatekeeper = start(line, command, orders)
    except OSError as error:
        tell(line, f"unstarted {error.strerror}")
        os._exit(0)
    try:
        ending = wait_for(leader, line, woken, watch, gatekeeper)
        tell(line, ending)
        until = time.monotonic() + orders["linger_s"]
        while ending.startswith("exit") and time.monotonic() < until and any_left(leader):
            if attend(line, woken, gatekeeper, POLL_S) or (watch and watch.passed_limit(at_once=False)):
                break
    finally:
        end_tree(leader)
    os._exit(0)
