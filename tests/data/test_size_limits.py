"""Files past the limits are refused before they are held."""

import gzip
import json
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from qexp.data.sources.table import Table
from qexp.data.tabular import delimited, files, joining, options
from qexp.errors import UserError
from tests.data.reading import read_table
from tests.data.table_files import CSV, FRAME, NAMES, mat_73, npz, zipped

LONG = b"a,b,c,d\n" + b"0,0,0,0\n" * 500_000
ZEROS = np.zeros((500_000, 4), dtype=np.uint8)


def empty_hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("X", (10**9, 4), chunks=(1000, 4), dtype=float)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: path.write_bytes(LONG),
        lambda path: path.write_bytes(gzip.compress(LONG, 1)),
        lambda path: path.write_bytes(LONG.replace(b"\n", b"\r")),
        lambda path: path.write_bytes(gzip.compress(b'{"a":0,"b":0,"c":0,"d":0}\n' * 500_000, 1)),
        lambda path: zipped(path, {"a.csv": LONG}),
        lambda path: npz(path, X=ZEROS),
        lambda path: savemat(path, {"X": ZEROS}, do_compression=True),
        lambda path: pd.DataFrame(ZEROS, columns=NAMES).to_parquet(path),
        empty_hdf5,
    ],
    ids=["text", "gzip", "CR", "JSON Lines", "zip", "NPZ", "MAT", "Parquet", "HDF5"],
)
def test_a_file_past_the_limit_is_refused_before_much_of_it_is_held(tmp_path, monkeypatch, write):
    write(path := tmp_path / "a.mat")
    monkeypatch.setattr(options, "MAX_CELLS", 1_900_000)
    monkeypatch.setattr(options, "CHUNK_CELLS", 10_000)
    monkeypatch.setattr(joining, "_COUNT_AFTER", 50_000)
    monkeypatch.setattr(delimited, "BLOCK", 50_000)
    rows = []

    def counting(chunks):
        for chunk in chunks:
            rows.append(len(chunk))
            yield chunk

    with pytest.raises(UserError, match="past the limit of 1,900,000 cells"):
        joining.join_chunks(path, counting(files.read_chunks(path)))
    assert sum(rows) < 50_000


def test_text_that_parquet_stores_once_is_counted_before_it_is_held(tmp_path, monkeypatch):
    pd.DataFrame({"a": 0.5, "note": ["x" * 100, None] * 20_000}).to_parquet(path := tmp_path / "a.parquet")
    monkeypatch.setattr(options, "CHUNK_CELLS", 2000)
    monkeypatch.setattr(joining, "_COUNT_AFTER", 50_000)
    assert len(files.read_cells(path)) == 40_000
    monkeypatch.setattr(options, "MAX_BYTES", 1_999_999)
    chunks = files.read_chunks(path)
    with pytest.raises(UserError, match="past the limit"):
        joining.join_chunks(path, chunks)
    assert sum(map(len, chunks)) > 30_000


def test_sparse_matrices_are_counted_together_before_any_is_filled(tmp_path, monkeypatch):
    savemat(path := tmp_path / "a.mat", {"rig": dict.fromkeys("abc", sparse.eye(100, format="csc"))})
    monkeypatch.setattr(options, "MAX_CELLS", 29_999)
    monkeypatch.setattr(sparse.csc_matrix, "toarray", None)
    monkeypatch.setattr(sparse.csc_array, "toarray", None)
    with pytest.raises(UserError, match="past the limit"):
        read_table(path)


def test_a_zipped_text_is_not_unpacked_to_be_read(tmp_path, monkeypatch):
    zipped(tmp_path / "a.zip", {"rig/a.data": CSV})
    monkeypatch.setattr(zipfile.ZipFile, "extract", None)
    np.testing.assert_array_equal(read_table(tmp_path / "a.zip"), FRAME)


def test_endless_blank_lines_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 5000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(CSV.encode() + b"\n" * 100_000))
    with pytest.raises(UserError, match="blank for over 5,000 characters"):
        read_table(tmp_path / "a.gz")


def test_a_recent_mat_file_is_measured_before_it_is_loaded(tmp_path, monkeypatch):
    mat_73(tmp_path / "a.mat")
    monkeypatch.setattr(options, "MAX_CELLS", 200)
    monkeypatch.setattr("pymatreader.read_mat", None)
    with pytest.raises(UserError, match="past the limit of 200 cells"):
        read_table(tmp_path / "a.mat")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", [np.uint8, np.int16, float])
def test_the_values_in_a_struct_are_counted_before_it_is_loaded(tmp_path, monkeypatch, kind, compressed):
    X = np.random.default_rng(0).integers(200, size=(5000, 2)).astype(kind)
    rig = {"name": "pump", "first": X, "more": {"second": X[::-1], "odd": X[:3, 0]}}
    savemat(path := tmp_path / "a.mat", {"gain": 2.0, "rig": rig}, do_compression=compressed)
    monkeypatch.setattr(options, "MAX_CELLS", 20_200)
    assert read_table(path).shape == (5000, 4)
    monkeypatch.setattr(options, "MAX_CELLS", 19_999)
    monkeypatch.setattr("pymatreader.read_mat", None)
    with pytest.raises(UserError, match="past the limit of 19,999 cells"):
        read_table(path)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.jsonl.gz"])
def test_measurements_of_many_chunks_are_joined_whatever_the_file_size_says(tmp_path, monkeypatch, name):
    frame = pd.DataFrame(np.tile(np.random.default_rng(0).normal(size=(100, 2)).round(3), (60, 1)))
    frame = frame.set_axis(["p", "q"], axis="columns")
    frame.loc[2000:3999, "q"] = np.nan
    if "json" in name:  # numbers as text, and no field for a gap
        records = ({k: str(v) for k, v in row.items() if v == v} for row in frame.to_dict("records"))
        (tmp_path / name).write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))
    else:
        frame.to_csv(tmp_path / name, index=False)
    monkeypatch.setattr(delimited, "BLOCK", 5000)
    monkeypatch.setattr(delimited, "MAX_BLOCK", 5000)
    pd.testing.assert_frame_equal(Table(path=str(tmp_path / name)).load().X, frame, check_exact=True)
