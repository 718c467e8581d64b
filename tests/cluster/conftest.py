import os
import socket
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tests.cli.conftest import pumps, qexp  # noqa: F401


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """The tracking server's URI. Each test starts with it as the store, and leaves no task behind."""
    if "SERVER_URI" not in os.environ:
        pytest.fail("run these through scripts/cluster.sh")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", os.environ["SERVER_URI"])
    for name in "USERNAME", "PASSWORD":  # so that what qexp sets is undone
        monkeypatch.setenv(f"MLFLOW_TRACKING_{name}", "")
    yield os.environ["SERVER_URI"]
    subprocess.run(["scancel", "--name", "qexp"], check=True)


class Gate(ThreadingTCPServer):
    """Stands before the server as a proxy does: it wants a password, and can be shut."""

    daemon_threads = True
    password = "s3cr@t/w:rd#é"
    shut = False
    refusals = 0


class _Relay(BaseRequestHandler):
    def handle(self):
        gate, port = self.server, int(os.environ["SERVER_URI"].rpartition(":")[2])
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as upstream:
            threading.Thread(target=self.answer, args=[upstream], daemon=True).start()
            while data := self.request.recv(65536):
                if gate.shut:
                    gate.refusals += 1
                    return
                if b" HTTP/1.1\r\n" in data and b64encode(f"me:{gate.password}".encode()) not in data:
                    self.request.sendall(b"HTTP/1.1 401 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                    return
                upstream.sendall(data)

    def answer(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(65536):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def gate(server, monkeypatch):
    with Gate(("127.0.0.1", 0), _Relay) as made:
        threading.Thread(target=made.serve_forever, daemon=True).start()
        made.uri = f"http://me:{made.password}@127.0.0.1:{made.server_address[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", made.uri)
        yield made
        made.shutdown()
