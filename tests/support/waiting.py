"""A run in the background, and waiting for it to get somewhere."""

import os
import subprocess
import sys
import time

import psutil


class _Run(subprocess.Popen):
    def __exit__(self, kind, error, trace):
        if error:
            self.kill()  # a failed test would wait for it for ever
        super().__exit__(kind, error, trace)


def start(project, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return _Run(command, cwd=project.folder, text=True, start_new_session=True, **pipes)


def to_another_thread(pid, number):
    """As the system may deliver any signal, which leaves the main thread asleep. Only Linux lets a sender choose."""
    os.kill(psutil.Process(pid).threads()[1].id if sys.platform == "linux" else pid, number)


def wait_until(condition, every=0.005):
    deadline = time.perf_counter() + 240
    while not condition():
        assert time.perf_counter() < deadline
        time.sleep(every)
