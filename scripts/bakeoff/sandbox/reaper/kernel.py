"""What a process gives up before it becomes the confined program: its privileges, most files, and some system calls.

Landlock decides which files it opens. A seccomp filter refuses what Landlock does not cover, or asks the gatekeeper.
"""

import ctypes
import errno
import os
import socket
import stat
import struct
from collections.abc import Sequence

_LIBC = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 4, 38

OLDEST_VERSION = 2  # the first lets no file move to another folder, which breaks compilers
_RIGHTS_BY_VERSION = {2: 14, 3: 15, 5: 16, 9: 17}  # how many bits are rights on files
_EXECUTE, _WRITE, _READ, _LIST, _REMOVE, _MAKE, _TRUNCATE, _IOCTL = (1 << bit for bit in (0, 1, 2, 3, 5, 8, 14, 15))
_OF_A_FILE = _EXECUTE | _WRITE | _READ | _TRUNCATE | _IOCTL
_SCOPED_SINCE, _OWN_SOCKETS_AND_SIGNALS = 6, 3
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx")

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # as seccomp names them
_NUMBERS = {  # on each of these machines
    "add_key": (248, 217), "capset": (126, 91), "chmod": (90, None), "chown": (92, None), "connect": (42, 203),
    "fchmod": (91, 52), "fchmodat": (268, 53), "fchown": (93, 55), "fchownat": (260, 54), "fremovexattr": (199, 16),
    "fsetxattr": (190, 7), "io_uring_setup": (425, 425), "ioctl": (16, 29), "keyctl": (250, 219), "kill": (62, 129),
    "lchown": (94, None), "lremovexattr": (198, 15), "lsetxattr": (189, 6), "open": (2, None), "openat": (257, 56),
    "openat2": (437, 437), "pidfd_send_signal": (424, 424), "prctl": (157, 167), "removexattr": (197, 14),
    "request_key": (249, 218), "rt_sigqueueinfo": (129, 138), "rt_tgsigqueueinfo": (297, 240), "seccomp": (317, 277),
    "sendmmsg": (307, 269), "sendmsg": (46, 211), "sendto": (44, 206), "setxattr": (188, 5), "socket": (41, 198),
    "socketpair": (53, 199), "tgkill": (234, 131), "tkill": (200, 130), "truncate": (76, 45),
}  # fmt: skip
_FIRST_UNKNOWN_CALL = 452  # programs do without the newer ones, some of which change a file's attributes
SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
_OPEN_TERMINAL = 0x5441  # TIOCGPTPEER

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_ALLOW, _ASK, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000  # the last takes an errno, and with none it feigns success
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_ALL = 0xFFFFFFFF

Rule = tuple[
    str, Sequence[tuple[int, int, int]], int
]  # a call; each argument's place, mask and value; what happens then


def call_numbers() -> dict[str, int]:
    column = list(MACHINES).index(os.uname().machine)
    return {name: number for name, numbers in _NUMBERS.items() if (number := numbers[column]) is not None}


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _call(*arguments: int | bytes | None) -> int:
    return _checked(_LIBC.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))


def landlock_version() -> int:
    """Raises an OSError where the kernel has none."""
    return _call(_CREATE_RULESET, None, 0, 1)


def drop_privileges() -> None:
    _checked(_LIBC.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _call(call_numbers()["capset"], struct.pack("Ii", 0x20080522, 0), bytes(24))


def restrict_files(version: int, shown: list[str], hidden: list[str], writable: list[str], shared: list[str]) -> None:
    """In the `shared` folders it may make and open files, but not list those of others."""
    rights = (1 << max(bits for since, bits in _RIGHTS_BY_VERSION.items() if since <= version)) - 1
    attributes = struct.pack("QQQ", rights, 0, _OWN_SOCKETS_AND_SIGNALS if version >= _SCOPED_SINCE else 0)
    ruleset = _call(_CREATE_RULESET, attributes, len(attributes), 0)
    above_hidden = {path[:end] for path in hidden for end, letter in enumerate(path) if letter == "/"}
    is_hidden = set(hidden).__contains__

    def allow(path: str, wanted: int) -> None:
        try:
            handle = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:
            return
        mode = os.fstat(handle).st_mode
        if not stat.S_ISLNK(mode):
            granted = wanted & rights & (_ALL if stat.S_ISDIR(mode) else _OF_A_FILE)
            _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", granted, handle), 0)
        os.close(handle)

    def show(path: str) -> None:
        """Landlock can only allow, so what lies beside a hidden path is allowed piece by piece."""
        if path in above_hidden:
            allow(path, _LIST)
            for name in os.listdir(path) if os.access(path, os.R_OK) else ():
                show(f"{path}/{name}")
        elif not is_hidden(path):
            allow(path, _EXECUTE | _READ | _LIST)

    for path in (*shown, "/proc"):
        show(path)
    for name in _DEVICES:
        allow(os.path.realpath(f"/dev/{name}"), _OF_A_FILE)
    for path in shared:
        allow(path, _OF_A_FILE | _MAKE | _REMOVE)
    for path in writable:
        allow(path, rights)
    _call(_RESTRICT_SELF, ruleset, 0)


def _rules(version: int, network: bool) -> list[Rule]:
    """The first that fits a call holds, and a call that none fits is allowed."""
    refuse, absent = _FAIL | errno.EACCES, _FAIL | errno.ENOSYS

    def kind(family: int, type: int) -> list[tuple[int, int, int]]:
        return [(0, _ALL, family), (1, 0xF, type)]

    rules: list[Rule] = [
        ("socket", kind(socket.AF_UNIX, socket.SOCK_STREAM), _ALLOW),
        ("socket", [(0, _ALL, socket.AF_NETLINK), (2, _ALL, socket.NETLINK_ROUTE)], _ALLOW),  # lists the interfaces
    ]
    for family in (socket.AF_INET, socket.AF_INET6):
        tcp = ([*kind(family, socket.SOCK_STREAM), (2, _ALL, protocol)] for protocol in (0, socket.IPPROTO_TCP))
        rules += (("socket", tests, _ALLOW) for tests in ([[(0, _ALL, family)]] if network else tcp))
    rules += [
        ("socket", [], refuse),
        # A datagram can be sent to any address without `connect`, and so can the first bytes of a "fast open".
        *(("socketpair", kind(socket.AF_UNIX, type), _ALLOW) for type in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET)),
        ("socketpair", [], refuse),
        *(
            (name, [(place, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)], _FAIL | errno.EOPNOTSUPP)
            for name, place in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3))
        ),
        *((name, [], _ASK) for name in ("connect", "chmod", "fchmod", "fchmodat")),
        ("ioctl", [(1, _ALL, _OPEN_TERMINAL)], _ASK),
        ("prctl", [(0, _ALL, _PR_SET_DUMPABLE)], _FAIL),  # or the gatekeeper could not read its requests
        *((name, [], _FAIL) for name in _NUMBERS if "chown" in name),
        *((name, [], _FAIL | errno.EOPNOTSUPP) for name in _NUMBERS if name.endswith("xattr")),
        *((name, [], absent) for name in ("io_uring_setup", "add_key", "request_key", "keyctl")),
    ]
    if version < _SCOPED_SINCE:
        rules += [*((name, [], _ASK) for name in SIGNAL_CALLS), ("pidfd_send_signal", [], absent)]
    if version < 3:  # it does not take emptying a file for writing to it
        flags = os.O_ACCMODE | os.O_TRUNC
        rules += [("truncate", [], refuse), ("openat2", [], absent)]
        for name, place in (("open", 1), ("openat", 2)):
            rules += ((name, [(place, flags, mode)], refuse) for mode in (os.O_TRUNC, flags))
    return rules


def filter_calls(version: int, network: bool) -> int:
    """Returns the handle on which the gatekeeper is asked."""
    numbers, absent = call_numbers(), (_RETURN, 0, 0, _FAIL | errno.ENOSYS)
    program = [(_LOAD, 0, 0, 4), (_IF_EQUAL, 1, 0, MACHINES[os.uname().machine]), absent]
    program += [(_LOAD, 0, 0, 0), (_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN_CALL), absent]
    for name, tests, action in _rules(version, network):
        if name in numbers:
            words = [(0, _ALL, numbers[name]), *((16 + 8 * place, mask, value) for place, mask, value in tests)]
            for n, (offset, mask, value) in enumerate(words, 1):
                to_next_rule = 3 * (len(words) - n) + 1
                program += [(_LOAD, 0, 0, offset), (_AND, 0, 0, mask), (_IF_EQUAL, 0, to_next_rule, value)]
            program.append((_RETURN, 0, 0, action))
    program.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    described = struct.pack("HP", len(program), ctypes.addressof(code))
    return _call(numbers["seccomp"], _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, described)
