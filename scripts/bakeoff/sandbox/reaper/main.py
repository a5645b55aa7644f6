"""Runs one program, holds it to its limits, and ends all its descendants when it exits or when bakeoff is gone.

The arguments are FD PROGRAM... FD is a socket to bakeoff, which first sends the orders. Its end of file is the order
to stop, which even a killed bakeoff gives. How the program ended is written back to it.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` takes longer to import than all the rest
import marshal
import os
import select
import sys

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


def kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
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


def wait_for(leader: int, line: int, woken: int, watch: Watch | None, gatekeeper: "Gatekeeper | None") -> str:
    watched = select.poll()
    for handle in (line, woken, *([gatekeeper.listener] if gatekeeper else [])):
        watched.register(handle, select.POLLIN)
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if watch and (passed := watch.passed_limit(at_once=pid == leader)):
            return f"limit {passed}"
        if pid == leader:
            return f"exit {os.waitstatus_to_exitcode(status)}"
        for ready, event in watched.poll(POLL_S * 1000 if watch else None) if pid == 0 else ():
            if ready == line:
                return "stopped"
            if ready == woken:
                if signal.SIGTERM in os.read(woken, 4096) and os.getpid() != 1:
                    return f"exit -{signal.SIGTERM}"
            elif gatekeeper and event & select.POLLIN:
                gatekeeper.answer()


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
        ending = f"unstarted {error.strerror}"
    else:
        try:
            ending = wait_for(leader, line, woken, watch, gatekeeper)
        finally:
            end_tree(leader)
    try:
        os.write(line, ending.encode())
    finally:
        os._exit(0)
