"""A server on loopback for one launch, on a thread of its own."""

import os
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from bakeoff.errors import UserError
from bakeoff.web.guard import Guard


class Server:
    """A web server on loopback, with a token of its own. Port 0 takes a free one.

    It listens from the moment that it is made: a browser may ask at once, and waits.
    """

    def __init__(self, port: int = 0) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise UserError(f"--port: cannot listen on {port}: {reason}. Choose another, or leave it out.") from error
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._token = secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/?token={self._token}"
        self._files = ExitStack()

    @contextmanager
    def serving(self, app: ASGIApp) -> Iterator[None]:
        config = uvicorn.Config(
            Guard(app, self._token),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[self._listener]], daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
            with suppress(OSError):
                self._files.close()

    def announce(self, title: str, *, browser: bool) -> None:
        print(f"{title}: {self.url}", flush=True)
        # With no screen, the only browser is one that would take over the terminal.
        has_screen = sys.platform != "linux" or not {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}.isdisjoint(os.environ)
        if browser and has_screen:
            with suppress(OSError):  # the address has been printed
                threading.Thread(target=webbrowser.open, args=[self._forwarding_page().as_uri()], daemon=True).start()

    def _forwarding_page(self) -> Path:
        """A file that only this user can read, and that leads here. Every user can read a browser's command line.

        It lies in the project where it can, since a browser from Snap or Flatpak has a /tmp of its own.
        """
        folder = Path("results").absolute() if os.access("results", os.W_OK) else None
        page = tempfile.NamedTemporaryFile(prefix=".open-", suffix=".html", dir=folder, buffering=0)  # noqa: SIM115
        self._files.enter_context(page)
        page.write(f'<!doctype html><meta http-equiv="refresh" content="0; url={self.url}">'.encode())
        return Path(page.name)
