"""Starts a program under Landlock, and answers the system calls that its seccomp filter holds up.

Another thread could change an address or a path after it was read. So the gatekeeper does not wave a call through:
it does the thing itself, with its own copy, and hands over the result.
"""

import _signal as signal  # type: ignore[import-not-found]
import _thread
import errno
import fcntl
import os
import socket
import struct

from . import kernel
from .usage import Family, open_files

_RECEIVE, _SEND, _IS_VALID, _ADD_HANDLE = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103  # seccomp's ioctls
_NOTICE = struct.Struct("QIIiIQ6Q")
_GO_AHEAD = -1  # in place of a result: the kernel is to make the call
_WORKING_FOLDER = -100  # AT_FDCWD
_LISTENING = "0A"
_THIS_MACHINE = ("127.0.0.1", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1")


def _refusal(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def _signed(argument: int) -> int:
    """The C int in a register."""
    return (argument + 2**31) % 2**32 - 2**31


class Request:
    """A system call that waits for its answer."""

    def __init__(self, listener: int) -> None:
        self._listener = listener
        notice = bytearray(_NOTICE.size)
        fcntl.ioctl(listener, _RECEIVE, notice)
        self._id, self.pid, _, self.number, _, _, *self.arguments = _NOTICE.unpack(notice)

    def memory(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            fcntl.ioctl(self._listener, _IS_VALID, struct.pack("Q", self._id))  # the pid is still that of the caller
            return os.pread(memory.fileno(), size, address)

    def detail(self, handle: int, name: str) -> str:
        """What /proc says of one of the caller's open files."""
        with open(f"/proc/{self.pid}/fdinfo/{handle}") as lines:
            return dict(line.partition(":")[::2] for line in lines)[name].strip()

    def located(self, path: bytes, folder: int = _WORKING_FOLDER) -> bytes:
        """The path, as this process can find it."""
        own = b"/proc/%d/" % self.pid
        if path.startswith(b"/proc/self/"):
            return own + path.removeprefix(b"/proc/self/")
        return os.path.join(own + (b"cwd" if folder == _WORKING_FOLDER else b"fd/%d" % folder), path)

    def give(self, handle: int, flags: int, in_place_of: int | None = None) -> int:
        """Puts an open file into the caller, and returns its number there."""
        order = struct.pack("QIIII", self._id, in_place_of is not None, handle, in_place_of or 0, flags & os.O_CLOEXEC)
        return int(fcntl.ioctl(self._listener, _ADD_HANDLE, bytearray(order)))

    def reply(self, result: int, error: int) -> None:
        ahead = result == _GO_AHEAD
        fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", self._id, 0 if ahead else result, -error, ahead))


class Gatekeeper:
    """Keeps a family of processes to its own files, servers and processes, and to the ports that it was given."""

    def __init__(self, listener: int, writable: list[str], network: bool, ports: list[int]) -> None:
        self.listener = listener
        self._writable = tuple(f"{path}/" for path in writable)
        self._network, self._ports = network, ports
        self._names = {number: name for name, number in kernel.call_numbers().items()}

    def answer(self) -> None:
        try:
            request = Request(self.listener)
        except OSError:  # the caller was interrupted
            return
        if self._names[request.number] == "connect":  # which may have to wait for a server of the same family
            _thread.start_new_thread(self._settle, (request,))
        else:
            self._settle(request)

    def _settle(self, request: Request) -> None:
        try:
            outcome = self._result(request), 0
        except OSError as error:
            outcome = 0, error.errno or errno.EACCES
        except (ValueError, LookupError, OverflowError):
            outcome = 0, errno.EINVAL
        try:
            request.reply(*outcome)
        except OSError:  # the caller is gone
            return

    def _result(self, request: Request) -> int:
        name, (first, second, third, *_) = self._names[request.number], request.arguments
        if name == "connect":
            return self._connect(request, _signed(first), request.memory(second, min(third % 2**32, 128)))
        if name == "ioctl":
            return self._open_terminal(request, _signed(first), _signed(third))
        if name in kernel.SIGNAL_CALLS:
            return self._signal(_signed(first))
        if name == "fchmod":
            return self._chmod(b"/proc/%d/fd/%d" % (request.pid, _signed(first)), second)
        folder, address, mode = (_WORKING_FOLDER, first, second) if name == "chmod" else (_signed(first), second, third)
        return self._chmod(request.located(request.memory(address, 4096).partition(b"\0")[0], folder), mode)

    def _own_file(self, path: bytes) -> int:
        """A handle that stays with the file, whatever becomes of its name."""
        handle = os.open(path, os.O_PATH)
        if not f"{os.readlink(f'/proc/self/fd/{handle}')}/".startswith(self._writable):
            os.close(handle)
            raise _refusal(errno.EACCES)
        return handle

    def _chmod(self, path: bytes, mode: int) -> int:
        handle = self._own_file(path)
        try:
            os.chmod(f"/proc/self/fd/{handle}", mode & 0o7777)
        finally:
            os.close(handle)
        return 0

    def _open_terminal(self, request: Request, master: int, flags: int) -> int:
        """The other end of a terminal that it made. To allow /dev/pts would give it the user's terminals too."""
        handle = os.open(f"/dev/pts/{request.detail(master, 'tty-index')}", os.O_RDWR | os.O_NOCTTY)
        try:
            return request.give(handle, flags)
        finally:
            os.close(handle)

    def _signal(self, target: int) -> int:
        """The target is in a register, where no other thread can change it."""
        family = Family().members()
        if target > 0:
            is_own = any(os.path.exists(f"/proc/{pid}/task/{target}") for pid in family)
        else:
            is_own = target == 0 or any(_group_of(pid) == -target for pid in family)
        if not is_own:
            raise _refusal(errno.EPERM if os.path.exists(f"/proc/{abs(target)}") else errno.ESRCH)
        return _GO_AHEAD

    def _connect(self, request: Request, handle: int, address: bytes) -> int:
        family = int.from_bytes(address[:2], "little")
        if family == socket.AF_UNIX:
            if not (path := address[2:].partition(b"\0")[0]):  # an abstract name, which says nothing of its owner
                raise _refusal(errno.ECONNREFUSED)
            file = self._own_file(request.located(path))
            try:
                return _connected(request, handle, family, f"/proc/self/fd/{file}")
            finally:
                os.close(file)
        if self._network:
            return _GO_AHEAD
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        port = int.from_bytes(address[2:4], "big")
        if host not in _THIS_MACHINE:
            raise _refusal(errno.ENETUNREACH)
        if port not in self._ports and not _is_own_server(port):
            raise _refusal(errno.ECONNREFUSED)
        return _connected(request, handle, family, (host, port))


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def _is_own_server(port: int) -> bool:
    """Whether something listens on the port, and all that does belongs to the family."""
    listening = set()
    for table in filter(os.path.exists, ("/proc/net/tcp", "/proc/net/tcp6")):
        with open(table) as lines:
            next(lines)
            for fields in map(str.split, lines):
                if fields[3] != _LISTENING:  # those come first
                    break
                if int(fields[1].rpartition(":")[2], 16) == port:
                    listening.add(f"socket:[{fields[9]}]")
    return bool(listening) and listening <= {file for pid in Family().members() for file in open_files(pid).values()}


def _connected(request: Request, handle: int, family: int, address: str | tuple[str, int]) -> int:
    """Puts a socket that is connected, or about to be, in the place of the caller's."""
    flags = int(request.detail(handle, "flags"), 8)
    with socket.socket(family) as own:
        own.setblocking(not flags & os.O_NONBLOCK)
        if family != socket.AF_UNIX:
            own.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        error = own.connect_ex(address)
        if error in (0, errno.EINPROGRESS):
            request.give(own.fileno(), flags, in_place_of=handle)
    if error:
        raise _refusal(error)
    return 0


def _keep_java_out_of_tmp() -> None:
    """Java passes over TMPDIR, and there is no /tmp of its own here."""
    if folder := os.environ.get("TMPDIR"):
        options = [f'"-Djava.io.tmpdir={folder}"', *filter(None, [os.environ.get("JAVA_TOOL_OPTIONS")])]
        os.environ["JAVA_TOOL_OPTIONS"] = " ".join(options)


def start_confined(
    command: list[str], version: int, files: dict[str, list[str]], network: bool, ports: list[int]
) -> tuple[int, Gatekeeper]:
    """Its pid, and who answers its calls. Raises an OSError if it cannot be confined or started."""
    _keep_java_out_of_tmp()
    ours, theirs = socket.socketpair()
    if (pid := os.fork()) == 0:
        doing = "Landlock: "
        try:
            os.setpgid(0, 0)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            kernel.drop_privileges()
            kernel.restrict_files(version, **files)
            doing = "seccomp: "
            socket.send_fds(theirs, [b" "], [kernel.filter_calls(version, network)])
            doing = ""
            os.execvp(command[0], command)
        except OSError as error:
            theirs.sendall(f"{doing}{error.strerror}".encode())
        finally:
            os._exit(127)
    theirs.close()
    with ours:
        first, handles, _, _ = socket.recv_fds(ours, 1, 1)
        if (fault := (first + ours.recv(4096)).decode().strip()) or not handles:
            raise OSError(0, fault or "it could not be confined")
    return pid, Gatekeeper(handles[0], files["writable"], network, ports)
