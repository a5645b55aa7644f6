"""bakeoff serve"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.signals import wait_unless_interrupted

if TYPE_CHECKING:
    from starlette.types import ASGIApp

Port = Annotated[
    int, typer.Option(min=0, max=65535, show_default=False, help="The port on 127.0.0.1. Default: a free one.")
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Print the address, and open no browser.")]


def serve(port: Port = 0, no_open: NoOpen = False) -> None:
    """Show this project's runs as they go, its reports and its models, in the browser."""
    from bakeoff.web.dashboard import Dashboard

    serve_until_interrupted("Dashboard", Dashboard(Path.cwd()).app, port, browser=not no_open)


def serve_until_interrupted(title: str, app: "ASGIApp", port: int, *, browser: bool) -> None:
    from bakeoff.web.server import Server

    server = Server(port)
    with server.serving(app), interruptible():
        server.announce(title, browser=browser)
        print("Ctrl-C ends it. No run is affected.", flush=True)
        wait_unless_interrupted(threading.Event())


def watched(run: Callable[[], int]) -> int:
    """The exit code of a run with the dashboard beside it. It outlasts the run only where someone can end it."""
    from bakeoff.web.dashboard import Dashboard
    from bakeoff.web.server import Server

    server = Server()
    with server.serving(Dashboard(Path.cwd()).app):
        server.announce("Dashboard", browser=True)
        code = run()
        if sys.stdin.isatty() and sys.stdout.isatty():
            with interruptible():
                server.announce("Ctrl-C ends the dashboard", browser=False)
                wait_unless_interrupted(threading.Event())
    return code


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C leaves the block, and the command goes on."""
    # A shell starts a background job with SIGINT ignored, and a run leaves its own handlers behind.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    with suppress(KeyboardInterrupt):
        yield
