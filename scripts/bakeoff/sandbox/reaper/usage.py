"""What a program and its descendants take of memory, processes and disk.

It is measured, since the kernel's own limits do not serve: control groups need root, and a limit on address space
stops Node, Java and Go, which reserve far more than they use.
"""

import os
import resource
import stat
import sys
import time

POLL_S = 0.1
_GIB = 2**30
_SMALLEST_FILE = 4096  # so that empty files count too


def _read(path: str) -> bytes:
    """Nothing, where the process has ended."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError:
        return b""


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _total(text: bytes, *names: bytes) -> int:
    """The sum of some `Name: number` lines of a file in /proc."""
    return sum(int(line.split()[1]) for line in text.splitlines() if line.startswith(names))


def open_files(pid: int) -> dict[str, str]:
    """The link in /proc of each of its open files, with what it leads to."""
    found = {}
    for link in (f"/proc/{pid}/fd/{name}" for name in _names_in(f"/proc/{pid}/fd")):
        try:
            found[link] = os.readlink(link)
        except OSError:
            continue
    return found


class Family:
    """This process's descendants. It adopts orphans, so none can leave, and each process is looked up once."""

    def __init__(self) -> None:
        self._known: dict[int, bool] = {}

    def members(self) -> list[int]:
        pids = [int(name) for name in _names_in("/proc") if name.isdigit()]
        self._known = {pid: self._known[pid] for pid in pids if pid in self._known}
        return [pid for pid in pids if self._descends(pid)]

    def _descends(self, pid: int) -> bool:
        line: list[int] = []
        me = os.getpid()
        while pid > 0 and pid != me and pid not in self._known:
            if not (fields := _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()):
                return self._descends(line[0]) if line else False  # it has ended, and its child has a new parent
            line.append(pid)
            pid = int(fields[1])
        found = bool(line) if pid == me else self._known.get(pid, False)
        self._known.update(dict.fromkeys(line, found))
        return found


class Watch:
    """Holds a family to its limits. `folders` are those that it can write to, and `in_memory` its own tmpfs mounts."""

    def __init__(self, limits: dict[str, float], folders: list[str], in_memory: list[str]) -> None:
        self._limits, self._folders, self._in_memory = limits, folders, in_memory
        self._family = Family()
        self._next = time.monotonic() + POLL_S
        self._free = self._free_disk()
        self._unmeasured = limits["disk_gib"] * _GIB  # how much more the disk may fill before the folders are measured
        if sys.platform == "linux":
            self._brake_forks()

    def _brake_forks(self) -> None:
        """Processes can multiply faster than they are counted. The kernel's limit is on all that the user has."""
        running = int(_read("/proc/loadavg").partition(b"/")[2].partition(b" ")[0] or 0)
        most, (soft, _) = running + 2 * int(self._limits["processes"]) + 1024, resource.getrlimit(resource.RLIMIT_NPROC)
        if running and not 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))

    def passed_limit(self, at_once: bool) -> str | None:
        """The name of a limit that they have passed. It looks only so often, unless it is asked to `at_once`."""
        if (began := time.monotonic()) < self._next and not at_once:
            return None
        cpu_s = time.process_time()
        passed = self._look(self._family.members())
        self._next = began + max(POLL_S, min(1.0, 10 * (time.process_time() - cpu_s)))
        return passed

    def _look(self, pids: list[int]) -> str | None:
        if len(pids) > self._limits["processes"]:
            return "processes"
        states = {pid: _read(f"/proc/{pid}/status") for pid in pids}
        if sum(_total(state, b"Threads:") for state in states.values()) > self._limits["processes"]:
            return "processes"
        mounts = map(os.statvfs, self._in_memory)
        room = self._limits["memory_gib"] * _GIB - sum((m.f_blocks - m.f_bfree) * m.f_frsize for m in mounts)
        resident = {pid: _total(state, b"RssAnon:", b"RssShmem:", b"VmSwap:") for pid, state in states.items()}
        if 1024 * sum(resident.values()) > room and 1024 * sum(_share(*one) for one in resident.items()) > room:
            return "memory_gib"
        return "disk_gib" if self._fills_disk(pids) else None

    def _free_disk(self) -> tuple[int, int]:
        if not self._folders:
            return 0, 0
        disk = os.statvfs(self._folders[0])
        return disk.f_bfree * disk.f_frsize, disk.f_ffree * _SMALLEST_FILE

    def _fills_disk(self, pids: list[int]) -> bool:
        """A checkout takes long to measure, so that waits until the disk has filled by enough, by whoever's doing."""
        before, self._free = self._free, self._free_disk()
        self._unmeasured -= max(0, before[0] - self._free[0], before[1] - self._free[1])
        if self._unmeasured > 0:
            return False
        most = self._limits["disk_gib"] * _GIB
        used = _size(self._folders, pids)
        self._unmeasured = max(most - used, most / 20)
        return used > most


def _share(pid: int, resident: int) -> int:
    """In KiB, with the pages that forks have in common divided among them. It is slow to find."""
    shares = _read(f"/proc/{pid}/smaps_rollup")
    if shares:
        return _total(shares, b"Pss_Anon:", b"Pss_Shmem:", b"SwapPss:")
    return resident if b"RssAnon:" in _read(f"/proc/{pid}/status") else 0


def _size(folders: list[str], pids: list[int]) -> int:
    """Of the files below the folders, and those that are deleted but still open."""
    deleted = {link for pid in pids for link, file in open_files(pid).items() if file.endswith(" (deleted)")}
    sizes, paths = {}, [*folders, *deleted]
    while paths:
        try:
            status = os.stat(path := paths.pop(), follow_symlinks=path in deleted)
        except OSError:
            continue
        sizes[status.st_dev, status.st_ino] = max(status.st_blocks * 512, _SMALLEST_FILE)
        if stat.S_ISDIR(status.st_mode):
            paths += (f"{path}/{name}" for name in _names_in(path))
    return sum(sizes.values())
