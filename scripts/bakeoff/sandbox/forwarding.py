"""Accepting a confined program's connections, and passing their bytes on."""

import selectors
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

CONNECT_S = 30


class Listeners:
    """Serves each connection to these sockets on a thread of its own, until it is closed."""

    def __init__(self, sockets: Sequence[socket.socket], serve: Callable[[socket.socket], None]) -> None:
        self._serve = serve
        self._closing, closed = socket.socketpair()
        threading.Thread(target=self._accept, args=[sockets, closed], daemon=True).start()

    def _accept(self, sockets: Sequence[socket.socket], closed: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            for one in (*sockets, closed):
                one.setblocking(False)
                selector.register(one, selectors.EVENT_READ, one)
            while closed not in (ready := [key.data for key, _ in selector.select()]):
                for listener in ready:
                    with suppress(OSError):
                        threading.Thread(target=self._handle, args=[listener.accept()[0]], daemon=True).start()
        for one in (*sockets, closed):
            one.close()

    def _handle(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            client.setblocking(True)
            self._serve(client)

    def close(self) -> None:
        self._closing.close()


def forward_to_loopback(client: socket.socket) -> None:
    """Joins a connection to the same port of this machine."""
    with socket.create_connection(("127.0.0.1", client.getsockname()[1]), CONNECT_S) as server:
        join(client, server)


def join(client: socket.socket, server: socket.socket) -> None:
    """Copies both ways until both have finished, or one has broken off."""

    def copy(source: socket.socket, sink: socket.socket) -> None:
        try:
            while chunk := source.recv(65536):
                sink.sendall(chunk)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    for one in (client, server):
        one.settimeout(None)
        one.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    (upward := threading.Thread(target=copy, args=[client, server], daemon=True)).start()
    copy(server, client)
    upward.join()
