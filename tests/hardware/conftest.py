import socket
from contextlib import ExitStack

import pytest

from tests.cli.conftest import qexp  # noqa: F401

pytest.importorskip("qiskit_ibm_runtime")


@pytest.fixture(autouse=True)
def _offline_cloud(tmp_path, monkeypatch):
    from tests.hardware import cloud

    def refuse(*arguments, **options):
        pytest.fail("A test of the hardware path tried to use the network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)  # every HTTP connection starts with it
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qexp.engines.hardware.journal.cache_folder", lambda: tmp_path / "cache")
    with ExitStack() as stack:
        for patch in cloud.patches():
            stack.enter_context(patch)
        yield
