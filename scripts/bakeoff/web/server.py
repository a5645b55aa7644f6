"""A server on loopback for one launch, on a thread of its own."""

import os
import secrets
import socket
import sys
import threading
import webbrowser

import uvicorn
from starlette.types import ASGIApp

from bakeoff.errors import UserError
from bakeoff.web.guard import Guard


class Server:
    """It listens from the moment that it is made, and answers inside a `with` block. Port 0 takes a free one."""

    def __init__(self, app: ASGIApp, port: int = 0) -> None:
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise UserError(f"--port: cannot listen on {port}: {reason}. Choose another, or leave it out.") from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            Guard(app, token),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)

    def __enter__(self) -> "Server":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()

    def announce(self, title: str, *, browser: bool) -> None:
        print(f"{title}: {self.url}", flush=True)
        # With no screen, the only browser is one that would take over the terminal.
        has_screen = sys.platform != "linux" or not {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}.isdisjoint(os.environ)
        if browser and has_screen:
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
