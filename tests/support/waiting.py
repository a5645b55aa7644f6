"""A run in the background, and waiting for it to get somewhere."""

import subprocess
import time


def start(project, command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=project.folder, text=True, start_new_session=True, **pipes)


def wait_until(condition, every=0.005):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(every)
