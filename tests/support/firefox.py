"""The system's Firefox, driven by Marionette, its own remote protocol. Playwright drives only its patched build."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.waiting import wait_until

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"  # the key of an element's id, by the WebDriver standard
_PREFERENCES = {
    "marionette.port": 0,  # a free one, which it writes to the profile
    "network.dns.disabled": True,  # so that it reaches nothing but 127.0.0.1
    "network.proxy.type": 0,
    "services.settings.server": "data:,",
}


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.command("NewSession", capabilities={})
        self.command("SetTimeouts", implicit=30_000)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or pytest.fail("Firefox ended"), b":"))
        return json.loads(self._stream.read(int(length)))

    def command(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value") if isinstance(result, dict) else result

    def goto(self, url):
        self.command("Navigate", url=url)

    def evaluate(self, expression, *arguments):
        return self.command("ExecuteScript", script=f"return {expression}", args=arguments)

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map(one => one.innerText)", selector)

    def sees(self, selector, words):
        wait_until(lambda: any(words in text for text in self.texts(selector)), 0.05)

    def click(self, selector):
        self.command("ElementClick", id=self.command("FindElement", using="css selector", value=selector)[_ELEMENT])

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.command("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": presses}])


@contextmanager
def started_firefox(profile):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    environment, port_file = {"HOME": str(profile), "PATH": os.environ["PATH"]}, profile / "MarionetteActivePort"
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: port_file.exists() and port_file.read_text(), 0.05)
            port = int(port_file.read_text())
            with socket.create_connection(("127.0.0.1", port), 120) as connection, connection.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.kill()
