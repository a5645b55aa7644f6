"""Holding a program to its `Access` with bubblewrap, Landlock or Seatbelt. SECURITY.md says how they differ."""

import errno
import json
import os
import platform
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

from bakeoff.config.model import Comparison
from bakeoff.errors import UserError
from bakeoff.sandbox import processes
from bakeoff.sandbox.access import Access, View, real
from bakeoff.sandbox.processes import Wrapper

OFF = "off"
_SHARED_MEMORY = Path("/dev/shm")  # where locks between processes live
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class _Unusable(Exception):
    """A sandbox does not work on this machine. The text says why, and what to do."""


def _watch(access: Access, in_memory: list[str] | None = None) -> dict[str, object]:
    folders = [str(real(path)) for path in access.writable]
    watch = {"limits": dict(access.limits), "folders": folders, "in_memory": in_memory or []}
    return {"watch": watch} if access.limits else {}


def _bubblewrap(access: Access) -> Wrapper:
    if not (program := shutil.which("bwrap")):
        raise _Unusable("it is not installed. Install the package `bubblewrap`")
    words = [program, "--unshare-all", "--cap-drop", "ALL", "--as-pid-1", "--die-with-parent"]
    words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"]
    doors = () if access.network else access.ports
    words += ["--share-net"] if access.network else []
    words += ["--cap-add", "CAP_NET_BIND_SERVICE"] if any(port < 1024 for port in doors) else []
    covers = [str(path) for path, shown in access.view.rules.items() if not shown and path.is_dir()]
    for path, shown in access.view.rules.items():
        source = str(path) if shown else "/dev/null"
        words += ["--tmpfs", str(path)] if not shown and path.is_dir() else ["--ro-bind", source, str(path)]
    for link, target in access.view.links.items():
        words += ["--symlink", str(target), str(link)]
    for path in (writable := [real(path) for path in access.writable]):
        words += ["--bind", str(path), str(path)]
    for cover in ("/", *(cover for cover in covers if cover != "/tmp" and Path(cover) not in writable)):
        words += ["--remount-ro", cover]
    in_memory = ["/dev", *([] if access.view.shows(Path("/tmp")) else ["/tmp"])]
    return Wrapper([*words, "--"], _watch(access, in_memory), doors=doors)


@cache
def landlock_version() -> int:
    from bakeoff.sandbox.reaper import kernel

    if platform.machine() not in kernel.MACHINES or sys.maxsize < 2**32:
        raise _Unusable("bakeoff can use it only on x86-64 and ARM64")
    try:
        version = kernel.landlock_version()
    except OSError as error:
        if error.errno == errno.EOPNOTSUPP:
            raise _Unusable("the kernel has it switched off. Add `landlock` to the boot option `lsm=`") from None
        version = 0
    if version < kernel.OLDEST_VERSION:
        needs = "it needs Linux 5.19 or newer, built with Landlock, and a container that lets its calls through"
        raise _Unusable(f"{needs} (this is {platform.release()})")
    return version


def _landlock(access: Access) -> Wrapper:
    view, writable = access.view, [str(real(path)) for path in access.writable]
    is_private = any(path.is_relative_to(real(_SHARED_MEMORY)) for path in view.private)
    files = {
        "shown": [str(path) for path, shown in view.rules.items() if shown],
        "hidden": [str(path) for path, shown in view.rules.items() if not shown],
        "writable": writable,
        "shared": [] if is_private else [str(real(_SHARED_MEMORY))],
    }
    orders = {"version": landlock_version(), "files": files, "network": access.network, "ports": list(access.ports)}
    return Wrapper(orders={"landlock": orders, **_watch(access)})


def _seatbelt(access: Access) -> Wrapper:
    def below(path: Path) -> str:
        return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"

    profile = ["(version 1)", "(allow default)", "(deny file-write*)", '(allow file-write* (subpath "/dev"))']
    profile += [
        f"({'allow' if shown else 'deny'} file-read-data {below(path)})" for path, shown in access.view.rules.items()
    ]
    profile += [f"(allow file-read-data file-write* {below(real(path))})" for path in access.writable]
    if not access.network:
        profile.append("(deny network*)")
        profile += [f'(allow network-outbound (remote tcp "localhost:{port}"))' for port in access.ports]
    return Wrapper(["/usr/bin/sandbox-exec", "-p", "\n".join(profile)], _watch(access))


SANDBOXES: dict[str, Callable[[Access], Wrapper]] = {
    "bubblewrap": _bubblewrap,
    "landlock": _landlock,
    "seatbelt": _seatbelt,
}
_IN_ORDER = ("seatbelt",) if sys.platform == "darwin" else ("bubblewrap", "landlock")


@cache
def fault_of(kind: str) -> str | None:
    """Why a sandbox does not work here. It is tried, since containers and AppArmor often forbid what is installed."""
    try:
        wrapper = SANDBOXES[kind](Access(View()))
    except _Unusable as fault:
        return str(fault)
    env = {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}
    tried = processes.run(["/bin/sh", "-c", ":"], cwd=Path("/"), env=env, timeout_s=60, wrapper=wrapper)
    if tried.ok:
        return None
    said = f"it failed with: {tried.output_tail.rpartition(chr(10))[2].rstrip('.') or tried.how}"
    if kind != "bubblewrap":
        return said
    if _APPARMOR.exists() and _APPARMOR.read_text().strip() == "1":
        return f"{said}. AppArmor restricts user namespaces here: load its profile `bwrap-userns-restrict`"
    return f"{said}. It needs unprivileged user namespaces, which containers and some systems forbid"


def best_sandbox() -> str | None:
    return next((kind for kind in _IN_ORDER if not fault_of(kind)), None)


def working_sandbox(way_round: str) -> str:
    """Raises a UserError with the cause and the remedy of each one's fault, if none works."""
    if kind := best_sandbox():
        return kind
    lines = [
        "This machine has no working sandbox, so bakeoff runs no program on it that a model wrote or steers.",
        *(f"  {kind}: {fault_of(kind)}." for kind in _IN_ORDER),
        f"  To run them with your own rights, as in a throw-away container, {way_round}.",
    ]
    raise UserError("\n".join(lines))


def confinement(comparison: Comparison) -> str:
    """The sandbox that its programs run in, or `off`. Raises a UserError if it wants one and none works."""
    return OFF if comparison.sandbox == OFF else working_sandbox("write `sandbox: off` in the config")


def confined(access: Access, kind: str) -> Wrapper:
    """With a kind that is no sandbox, only the limits hold."""
    return SANDBOXES[kind](access) if kind in SANDBOXES else Wrapper(orders=_watch(access))
