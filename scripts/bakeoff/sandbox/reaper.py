"""Runs one program, and ends all its descendants when it exits or when bakeoff is gone.

Started as `python -I -S reaper.py FD PROGRAM...`. FD is a socket to bakeoff. Its end of file is the order to stop,
which even a killed bakeoff gives, and the program's exit status is written back to it.
It starts once for each child, so it imports little.
"""

import os
import select
import signal
import sys

PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """A descendant that leaves the process group still becomes this process's child. In a sandbox, it is PID 1."""
    if sys.platform == "linux" and os.getpid() != 1:
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> list[int]:
    found = []
    for name in os.listdir("/proc") if sys.platform == "linux" else ():  # noqa: PTH208
        try:
            with open(f"/proc/{int(name)}/stat", "rb") as stat:  # noqa: PTH123
                if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, ValueError, IndexError):
            continue
    return found


def kill(pid: int) -> bool:
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return False
    return True


def end_tree(leader: int) -> None:
    kill(-leader)
    while os.getpid() != 1 and (killed := [pid for pid in children() if kill(pid)]):
        for pid in killed:
            os.waitpid(pid, 0)


def wait_for(leader: int, line: int, woken: int) -> str:
    watched = select.poll()
    watched.register(line, select.POLLIN)
    watched.register(woken, select.POLLIN)
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == leader:
            return f"exit {os.waitstatus_to_exitcode(status)}"
        if pid == 0:
            if any(ready == line for ready, _ in watched.poll()):
                return "stopped"
            if signal.SIGTERM in os.read(woken, 4096) and os.getpid() != 1:
                return f"exit -{signal.SIGTERM:d}"


def main(line: int, command: list[str]) -> None:
    os.set_inheritable(line, False)
    adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    try:
        leader = os.posix_spawnp(
            command[0], command, os.environ, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
        )
    except OSError as error:
        exit_status = f"unstarted {error.strerror}"
    else:
        exit_status = wait_for(leader, line, woken)
        end_tree(leader)
    try:
        os.write(line, exit_status.encode())
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
