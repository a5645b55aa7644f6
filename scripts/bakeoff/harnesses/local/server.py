"""Starting and ending the process that serves one local lane."""

import os
import signal
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress
from typing import IO

import msgspec

from bakeoff.errors import UserError
from bakeoff.harnesses.local.cache import Say
from bakeoff.harnesses.local.protocol import News, Order, Ready, Refusal

_NEWS = msgspec.json.Decoder(News)
# llama.cpp's threads spin while they wait for each other, which is ruinous when the cores are shared.
_SHORT_WAITS = {"GOMP_SPINCOUNT": "2000"}


class ModelServer:
    """The child process that serves one local model."""

    def __init__(self, order: Order) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LLAMA_")}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bakeoff.harnesses.local.child"],  # -P: not the project's own modules
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**_SHORT_WAITS, **inherited, "HF_HUB_DISABLE_TELEMETRY": "1"},
            start_new_session=True,  # Ctrl-C is bakeoff's to handle; it must not look like a crash of the model
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._last_lines: deque[str] = deque(maxlen=5)
        self._listener = threading.Thread(target=self._listen, args=[self._process.stderr], daemon=True)
        self._listener.start()
        with suppress(BrokenPipeError):
            self._stdin.write(msgspec.json.encode(order) + b"\n")
            self._stdin.flush()

    def wait_until_ready(self, say: Say) -> Ready:
        with self._stdout:
            for line in self._stdout:
                news = _NEWS.decode(line)
                if isinstance(news, Ready):
                    return news
                if isinstance(news, Refusal):
                    self.stop()
                    raise UserError(news.text + self._output_tail())
                say(news.text)
        self._process.wait()
        raise UserError(self.ending(0))

    def ending(self, within_s: float) -> str | None:
        """How it ended, or None while it runs."""
        try:
            code = self._process.wait(within_s)
        except subprocess.TimeoutExpired:
            return None
        how = f"with status {code}" if code >= 0 else f"by signal {-code} ({signal.strsignal(-code)})"
        hint = " The system does that when memory runs out." if code == -signal.SIGKILL else ""
        return f"the llama.cpp process ended {how}.{hint}{self._output_tail()}"

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(BrokenPipeError):
            self._stdin.close()

    def _listen(self, stderr: IO[bytes]) -> None:
        with stderr:
            for line in stderr:
                if text := "".join(filter(str.isprintable, line.decode(errors="replace"))).strip():
                    self._last_lines.append(text[:300])

    def _output_tail(self) -> str:
        self._listener.join(2)
        return "".join(f"\n  | {line}" for line in list(self._last_lines))
