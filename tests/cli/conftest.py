import logging
import signal
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from qexp.cli.main import main
from tests.cli.plant import plant


@pytest.fixture
def qexp(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder. It must end with `status`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    root = logging.getLogger()  # Hydra configures the process's logging
    monkeypatch.setattr(root, "handlers", [])
    monkeypatch.setattr(root, "level", root.level)
    handler = signal.getsignal(signal.SIGTERM)

    def run(*words, status=0):
        found = main([str(word) for word in words])
        shown = capsys.readouterr()
        assert found == status, shown.out + shown.err
        return SimpleNamespace(out=shown.out, err=shown.err)

    yield run
    signal.signal(signal.SIGTERM, handler)


@pytest.fixture
def pumps():
    """A historian's export in which worn pumps run hot."""
    rng, worn = np.random.default_rng(0), np.arange(200) % 5 == 0
    return pd.DataFrame(
        {
            "Serial ID": [f"=P{number:04}" for number in range(200)],
            "Température [°C]": 60 + rng.normal(size=200) + 8 * worn,
            "Flow (l/s), inlet": rng.normal(5, 1, 200),
            "Speed": rng.normal(1500, 30, 200),
            "Mode": rng.choice(["idle", "load"], 200),
            "State": np.where(worn, "worn", "ok"),
        }
    )


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """The folder of a detector that learnt from the plant's healthy log."""
    folder = tmp_path_factory.mktemp("plant")
    plant(0, 1500).to_csv(folder / "healthy.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("signal.signal", lambda *arguments: None)
        assert main(["dataset=log", "dataset.path=healthy.csv", "model=knn"]) == 0
        assert main(["export", "latest", "--out", "detector"]) == 0
    return folder / "detector"
