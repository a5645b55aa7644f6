"""The user's own proxy, behind which a mock provider answers for a host name, with a certificate made for the test."""

import select
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


def _certificates(folder, host):
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "1"]
    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, words in {"ca": [], "host": [*signed, "-addext", f"subjectAltName=DNS:{host}"]}.items():
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *files, *words], cwd=folder, check=True, capture_output=True)


def _join(client, provider):
    """On one thread, since a TLS socket cannot be shared by two."""
    other = {client: provider, provider: client}
    while True:
        for source in [client] if client.pending() else select.select(list(other), [], [])[0]:
            if not (chunk := source.recv(65536)):
                return
            other[source].sendall(chunk)


@contextmanager
def https_proxy(upstream, host, folder, monkeypatch):
    """Gives the hosts that it was asked for."""
    _certificates(folder, host)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "host.pem", folder / "host.key")
    asked = []

    class Handler(StreamRequestHandler):
        def handle(self):
            asked.append(self.rfile.readline().split()[1].decode().partition(":")[0])
            while self.rfile.readline().strip():
                pass
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            with (
                suppress(OSError),
                context.wrap_socket(self.connection, server_side=True) as client,
                socket.create_connection(("127.0.0.1", urlsplit(upstream.url).port)) as provider,
            ):
                _join(client, provider)
                client.unwrap()

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{server.server_address[1]}")
        for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
            monkeypatch.setenv(name, str(folder / "ca.pem"))
        yield asked
        server.shutdown()
