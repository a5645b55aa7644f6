"""The real `bakeoff review` and `bakeoff serve`, as a user starts them."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager

import httpx2

from support.project import BAKEOFF
from support.waiting import to_another_thread


class Served:
    def __init__(self, process):
        self.process = process
        first = process.stdout.readline()
        found = re.search(r"(http://127\.0\.0\.1:(\d+))/\?token=(\w+)", first)
        assert found, first + process.stdout.read()
        self.url, self.origin, self.port, self.token = found[0], found[1], int(found[2]), found[3]
        self.root = f"{self.origin}/{self.token}"
        self.client = httpx2.Client(base_url=self.root, trust_env=False, timeout=60)

    def said(self):
        """Waits for it to end."""
        said = self.process.communicate(timeout=120)[0]
        assert "Traceback" not in said, said
        return said

    def interrupt(self):
        to_another_thread(self.process.pid, signal.SIGINT)
        return self.said()


@contextmanager
def started(project, command, env=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"} | (env or {})
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=project.folder, env=environment | {"COLUMNS": "200"}, text=True, **pipes) as one:
        try:
            yield one
        finally:
            one.kill()


@contextmanager
def serving(project, *arguments):
    with started(project, [*BAKEOFF, *arguments, "--no-open"]) as process:
        served = Served(process)
        with served.client:
            yield served
