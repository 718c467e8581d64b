import pytest

from qexp.tracking.outbox import own_outbox
from qexp.tracking.store import Store
from tests.cli.conftest import qexp  # noqa: F401


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture
def store():
    return Store(create=True)


@pytest.fixture
def outbox():
    with own_outbox() as made:
        yield made
