"""The HTTP client that the API harness and the relay both use."""

import ssl
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import httpx2

_trust = cache(httpx2.create_ssl_context)


class Connections:
    """Kept-alive connections to one server.

    Each has a client of its own: a client's pool looks at all its connections twice for every request.
    """

    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self._tls = _trust() if address.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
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
                self._all.append(httpx2.Client(verify=self._tls, trust_env=self._proxied))
                self._idle.append(self._all[-1])
            client = self._idle.pop()
        try:
            yield client
        finally:
            self._idle.append(client)

    def close(self) -> None:
        for client in self._all:
            client.close()
