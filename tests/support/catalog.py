"""A loopback server that lists models as OpenRouter does."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


def listed(model, prompt="0.000001", completion="0.000004", **fields):
    return {"id": model, "context_length": 128000, "pricing": {"prompt": prompt, "completion": completion}, **fields}


class CatalogServer(HTTPServer):
    """Set `models`, or `status` and `body` for any other reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v1/models"
        self.models = [listed("acme/swift-2", name="Acme: Swift Two"), listed("z-ai/glm-5.2")]
        self.status, self.body = 200, None
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.requests.append(dict(self.headers))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body or json.dumps({"data": self.server.models}).encode())


@pytest.fixture
def openrouter(tmp_path, monkeypatch):
    """With an empty cache, and with `bakeoff catalog --refresh` pointed at it."""
    with CatalogServer() as server:
        monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("BAKEOFF_CATALOG_URL", server.url)
        yield server
        server.shutdown()
