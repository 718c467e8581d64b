"""A matrix that is kept whole must give what its columns give one by one, from a CSV file."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from qexp.data.sources.table import Table
from qexp.data.tabular import matrices

ROWS = 300
RNG = np.random.default_rng(0)
Y = (RNG.random(ROWS) < 0.2) * 1


def matrix(*, gaps):
    """Measurements, among which are a counter, a copy of the label, a constant and one that separates."""
    X = RNG.normal(size=(ROWS, 12)).astype(np.float32).astype(float)
    X[:, 2], X[:, 5], X[:, 6], X[:, 9] = np.arange(ROWS), Y, 0.5, X[:, 9].round(0) + 20 * Y
    if gaps:
        X[250, 0], X[7, 1], X[280], X[Y == 0, 3] = np.inf, np.nan, np.nan, np.nan
    return X


def write(path, X, y, **storage):
    if path.suffix == ".mat":
        savemat(path, {"X": X, "y": y})
    elif path.suffix == ".npz":
        np.savez(path, X=X, y=y)
    else:
        with h5py.File(path, "w", userblock_size=storage.pop("userblock", None)) as file:
            file.create_dataset("X", data=X, **storage)
            file["y"] = y


@pytest.mark.parametrize(("gaps", "unlabelled"), [(False, 0), (True, 0), (False, 5)])
@pytest.mark.parametrize(
    ("name", "across", "storage"),
    [
        ("a.npz", False, {}),
        ("a.mat", False, {}),
        ("a.h5", False, {}),
        ("a.h5", True, {"dtype": ">f4"}),
        ("a.h5", False, {"compression": "gzip"}),
        ("a.h5", False, {"userblock": 512}),
    ],
)
def test_a_matrix_reads_as_its_text_does(tmp_path, monkeypatch, name, across, storage, gaps, unlabelled):
    monkeypatch.setattr(matrices, "_BLOCK", 500)
    X, y = matrix(gaps=gaps), np.where(np.arange(ROWS) < unlabelled, np.nan, Y)
    write(tmp_path / name, X.T if across else X, y, **storage)
    pd.DataFrame(X).assign(y=y).to_csv(tmp_path / "a.csv", index=False)
    found = Table(path=str(tmp_path / name), label="y", format="hdf5" if storage else None).load()
    wanted = Table(path=str(tmp_path / "a.csv"), label="y").load()
    pd.testing.assert_frame_equal(found.X, wanted.X, check_exact=True)
    assert found.digest == wanted.digest
    assert found.left_out == wanted.left_out and "2" in found.left_out
    assert found.plan.constants == ["6"]


def test_the_rows_stay_when_the_file_is_written_again(tmp_path):
    write(path := tmp_path / "a.h5", X := RNG.normal(size=(ROWS, 4)), Y)
    data = Table(path=str(path), label="y").load()
    with h5py.File(path, "r+") as file:
        file["X"][:] = 0
    np.testing.assert_array_equal(data.X, X)


@pytest.mark.parametrize("kind", ["uint8", ">i2", "int32", "float32"])
@pytest.mark.parametrize("name", ["a.npz", "a.mat", "a.h5"])
def test_a_matrix_of_whole_numbers_reads_as_its_text_does(tmp_path, monkeypatch, name, kind):
    monkeypatch.setattr(matrices, "_BLOCK", 500)
    X = RNG.normal(120, 20, (250, 6)).astype(int)
    X[:, 0], X[:, 3] = np.arange(250), Y[:250]
    write(tmp_path / name, X.astype(kind), Y[:250])
    pd.DataFrame(X).assign(y=Y[:250]).to_csv(tmp_path / "a.csv", index=False)
    found, wanted = (Table(path=str(tmp_path / each), label="y").load() for each in (name, "a.csv"))
    pd.testing.assert_frame_equal(found.X, wanted.X, check_exact=True)
    assert found.left_out == wanted.left_out and list(found.left_out) == ["0"]
    assert found.ids["0"].astype(float).tolist() == list(range(250))
