"""The HTTP client behind every request that bakeoff sends."""

import os
import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import httpx2

from bakeoff.errors import UserError


def _trust() -> ssl.SSLContext:
    return _authorities(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _authorities(file: str | None, folder: str | None) -> ssl.SSLContext:
    """The client reads both variables itself. Loading them is slow, so it is done once."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise UserError(
            f"SSL_CERT_FILE names {file}, which cannot be read as certificates in PEM form: {error.strerror or error}"
        ) from None


def _client(tls: ssl.SSLContext, proxied: bool) -> httpx2.Client:
    try:
        return httpx2.Client(verify=tls, trust_env=proxied)
    except (ValueError, httpx2.InvalidURL):  # its words would show a password that is in the address
        raise UserError(
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or NO_PROXY holds what is no address of a proxy. "
            "Write it as http://host:port or socks5://host:port."
        ) from None


def check_environment() -> None:
    """For a library's own client, which would meet a bad certificate file or proxy with a traceback."""
    _client(_trust(), proxied=True).close()


class Connections:
    """Kept-alive connections to one server.

    Each has a client of its own: a client's pool looks at all its connections twice for every request.
    `redirected` says that its user follows redirects, which may lead from HTTP to HTTPS.
    """

    def __init__(self, url: str, *, redirected: bool = False) -> None:
        address = urlsplit(url)
        self._tls = _trust() if address.scheme == "https" or redirected else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # A proxy cannot reach this machine's loopback.
        self._proxied = address.hostname not in ("127.0.0.1", "localhost", "::1")
        self._all: list[httpx2.Client] = []
        self._idle: list[httpx2.Client] = []
        self._lock = threading.Lock()
        with self.client() as first:
            self._usual = first.headers

    def headers(self, own: Mapping[str, str]) -> httpx2.Headers:
        """These, over the client's usual ones."""
        headers = self._usual.copy()
        headers.update(own)
        return headers

    @contextmanager
    def client(self) -> Iterator[httpx2.Client]:
        """One that nobody else uses meanwhile."""
        with self._lock:
            if not self._idle:
                self._all.append(_client(self._tls, self._proxied))
                self._idle.append(self._all[-1])
            client = self._idle.pop()
        try:
            yield client
        finally:
            self._idle.append(client)

    def close(self) -> None:
        for client in self._all:
            client.close()
