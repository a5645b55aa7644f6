"""The HTTP proxy through which an agent reaches the hosts that it may, and which notes those that it may not."""

import base64
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from bakeoff.sandbox.forwarding import CONNECT_S, Listeners, join

_HOST = re.compile(r"(?P<name>(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:(?P<port>\d{1,5}))?")
_LOOPBACK = ("localhost", "127.0.0.1")
_PORTS = {"http": 80, "https": 443}
_HEAD_BYTES = 64 * 1024
_HOP_HEADERS = (b"connection:", b"proxy-connection:", b"proxy-authorization:")
_MOST_NOTED = 20


@dataclass(frozen=True)
class Host:
    """A name, or all below `*.name`. Without a port, those of HTTP and HTTPS."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Raises a ValueError that says how to write it."""
        found = _HOST.fullmatch(text.strip().lower())
        if not found or not 0 < int(found["port"] or 1) < 65536:
            raise ValueError("is not a host. Write it like pypi.org, *.example.com or localhost:5432")
        host = cls(found["name"].strip("[]"), int(found["port"]) if found["port"] else None)
        if host.is_loopback and not host.port:
            raise ValueError(f"needs a port, as in {host.name}:8080")
        return host

    @classmethod
    def of_url(cls, url: str) -> "Host":
        address = urlsplit(url)
        return cls((address.hostname or "").rstrip("."), address.port or _PORTS.get(address.scheme))

    @property
    def is_loopback(self) -> bool:
        return self.name in _LOOPBACK

    def covers(self, other: "Host") -> bool:
        is_below = self.name.startswith("*.") and other.name.endswith(self.name[1:])
        is_named = is_below or self.name == other.name or (self.is_loopback and other.is_loopback)
        return is_named and other.port in ([self.port] if self.port else _PORTS.values())

    @property
    def address(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"

    def __str__(self) -> str:
        is_usual = self.port is None or (self.port in _PORTS.values() and not self.is_loopback)
        return self.name if is_usual else self.address


class Proxy:
    """One attempt's proxy. It does not look into HTTPS, and goes on through the user's own proxy if they have one."""

    def __init__(self, allowed: Iterable[Host]) -> None:
        self._allowed = tuple(allowed)
        self.refused: list[str] = []
        listener = socket.create_server(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        # A server on loopback is reached directly, so it need not speak HTTP.
        self.ports = tuple({port, *(host.port for host in self._allowed if host.is_loopback and host.port)})
        self.close = Listeners([listener], self._serve).close

    def _serve(self, client: socket.socket) -> None:
        head, rest = _head(client)
        first, *headers = head.split(b"\r\n")
        try:
            method, target, version = first.decode("ascii").split(" ")
            host = Host.parse(Host.of_url(f"https://{target}" if method == "CONNECT" else target).address)
        except ValueError:
            return _answer(client, "400 Bad Request", "this is not a request for a proxy.")
        if not any(allowed.covers(host) for allowed in self._allowed):
            if str(host) not in self.refused and len(self.refused) < _MOST_NOTED:
                self.refused.append(str(host)[:100])
            return _answer(client, "403 Forbidden", f"{host} is not among the hosts that this agent may reach.")
        onward = _users_proxy(host, "https" if method == "CONNECT" else "http")
        try:
            next_hop = Host.of_url(onward) if onward else host
            server = socket.create_connection((next_hop.name, next_hop.port or 80), CONNECT_S)
        except (OSError, ValueError) as error:  # a ValueError would show a password that is in the proxy's address
            why = error if isinstance(error, OSError) else "its address, or that of the user's proxy, is not valid."
            return _answer(client, "502 Bad Gateway", f"{host} cannot be reached: {why}")
        with server:
            if method != "CONNECT":
                path = urlsplit(target)._replace(scheme="", netloc="").geturl() or "/"
                kept = [line for line in headers if not line.lower().startswith((*_HOP_HEADERS, b"host:"))]
                whole = f"http://{host.address}/{path.removeprefix('/')}"
                lines = [f"{method} {whole if onward else path} {version}", f"Host: {host}", "Connection: close"]
                server.sendall(_message([*map(str.encode, lines), *kept], onward))
            elif onward:  # its answer goes to the client
                lines = [f"CONNECT {host.address} HTTP/1.1", f"Host: {host.address}"]
                server.sendall(_message([*map(str.encode, lines)], onward))
            else:
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            server.sendall(rest)
            return join(client, server)


def _head(client: socket.socket) -> tuple[bytes, bytes]:
    """A request's line and headers, and what was read beyond them."""
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > _HEAD_BYTES or not (chunk := client.recv(_HEAD_BYTES)):
            return b"", b""
        received += chunk
    head, _, rest = received.partition(b"\r\n\r\n")
    return head, rest


def _answer(client: socket.socket, status: str, why: str) -> None:
    body = f"bakeoff's proxy: {why}\n".encode()
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)


def _users_proxy(host: Host, scheme: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    url = None if host.is_loopback or proxy_bypass(host.address) else proxies.get(scheme) or proxies.get("all")
    return url and (url if "://" in url else f"http://{url}")


def _message(lines: list[bytes], users_proxy: str | None) -> bytes:
    if users_proxy and (address := urlsplit(users_proxy)).username:
        pair = f"{unquote(address.username)}:{unquote(address.password or '')}"
        lines = [*lines, b"Proxy-Authorization: Basic " + base64.b64encode(pair.encode())]
    return b"\r\n".join([*lines, b"", b""])
