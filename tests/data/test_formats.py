import gzip
import json
import pickle
import sqlite3

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from qexp.data.sources.table import Table
from qexp.data.tabular import delimited
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError
from tests.data.reading import read_table
from tests.data.table_files import CSV, FRAME, NAMES, X, Y, hdf5, mat_73, npy, npz, zipped

WRITERS = {
    "NPZ": lambda path: npz(path, X=X, y=Y),
    "NPZ, names and words": lambda path: npz(
        path, data=X, y=np.where(Y, "worn", "ok"), columns=NAMES, seed=3
    ),
    "NPZ of columns": lambda path: npz(path, **{name: FRAME[name].to_numpy() for name in FRAME}),
    "NPZ, an example a column": lambda path: npz(path, X=X.T, y=Y),
    "NPZ, big-endian": lambda path: npz(path, X=X.astype(">f8"), y=Y[:, None] > 0),
    "NPY records": lambda path: npy(path, FRAME.to_records(index=False)),
    "MAT": lambda path: savemat(path, {"X": X, "y": Y[:, None]}, do_compression=True),
    "MAT struct, row of labels": lambda path: savemat(path, {"data": {"X": X, "y": Y}}),
    "MAT sparse, cell of words": lambda path: savemat(
        path, {"X": sparse.csc_array(X), "y": np.where(Y, "worn", "ok").astype(object)}
    ),
    "MAT 7.3": mat_73,
    "HDF5": lambda path: hdf5(path, {"run/X": X, "run/y": Y}),
    "HDF5 records": lambda path: hdf5(path, {"table": FRAME.to_records(index=False)}),
    "HDF5 words": lambda path: hdf5(path, {"X": X, "y": np.where(Y, b"worn", b"ok"), "names": NAMES}),
    "JSON Lines": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "JSON Lines, gzip": lambda path: FRAME.to_json(path, orient="records", lines=True, compression="gzip"),
    "JSON Lines, nested": lambda path: path.write_text(
        "\r\n".join(
            json.dumps({"s": dict(zip(NAMES, x, strict=True)), "y": bool(y)})
            for x, y in zip(X, Y, strict=True)
        )
    ),
    "JSON Lines, lists, UTF-16": lambda path: path.write_text(
        "\n".join(json.dumps({"x": list(x), "y": int(y)}) for x, y in zip(X, Y, strict=True)),
        encoding="utf-16",
    ),
    "JSON records": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "JSON columns": FRAME.to_json,
    "JSON split": lambda path: FRAME.to_json(path, orient="split"),
    "JSON Lines of rows": lambda path: path.write_text(
        "\n".join(map(json.dumps, [list(FRAME), *FRAME.to_numpy().tolist()]))
    ),
    "NPZ with pickled settings": lambda path: npz(path, X=X, y=Y, settings={"rpm": 900}),
    "MAT 4": lambda path: savemat(path, {"X": X, "y": Y * 1.0}, format="4"),
    "zip": lambda path: zipped(path, {"d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "README.txt": "Hello"}),
    "Feather": FRAME.to_feather,
    "zip of Parquet": lambda path: zipped(path, {"../t.parquet": FRAME.to_parquet()}),
}


@pytest.mark.parametrize("way", WRITERS)
def test_each_format_gives_the_same_table_to_fit_on_and_to_score(tmp_path, way):
    WRITERS[way](path := tmp_path / "table.mat")
    dataset = Table(path=str(path), label="y").load()
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, Y)
    np.testing.assert_array_equal(next(dataset.reader.stream(path)).X, X)
    if "names" in way or ("words" in way and "HDF5" in way):
        assert list(dataset.X) == NAMES


def test_a_detector_of_a_matrix_scores_a_bare_one(tmp_path):
    npz(tmp_path / "a.npz", X=X, y=Y)
    reader = Table(path=str(tmp_path / "a.npz"), label="y").load().reader
    npy(tmp_path / "new.npy", X)
    np.savetxt(tmp_path / "new.txt", X)
    for name in "new.npy", "new.txt":
        np.testing.assert_array_equal(next(reader.stream(tmp_path / name)).X, X)
    savemat(tmp_path / "one.mat", {"X": X[:1]})
    np.testing.assert_array_equal(next(reader.stream(tmp_path / "one.mat")).X, X[:1])
    np.savetxt(tmp_path / "wide.txt", np.hstack([X, X]))
    with pytest.raises(UserError, match="has 8 columns"):
        next(reader.stream(tmp_path / "wide.txt"))


def test_a_flag_for_each_class_shows_which_way_a_matrix_lies(tmp_path):
    savemat(tmp_path / "a.mat", {"x": X.T, "t": np.eye(2)[Y].T})
    dataset = Table(path=str(tmp_path / "a.mat"), label="t.1", drop="t.0").load()
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, Y)


def test_labels_may_be_a_json_list(tmp_path):
    FRAME[NAMES].to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "y.json").write_text(json.dumps(Y.tolist()))
    dataset = Table(path=str(tmp_path / "a.csv"), label_path=str(tmp_path / "y.json")).load()
    np.testing.assert_array_equal(dataset.y, Y)


def test_sheet_chooses_among_arrays_and_zipped_files(tmp_path):
    npz(tmp_path / "a", X_train=X, y_train=Y, X_test=-X, y_test=Y)
    zipped(tmp_path / "b", {"test.csv": "a\n1.5\n", "d/train": CSV})
    for name in "ab":
        with pytest.raises(UserError, match=r"dataset\.sheet"):
            read_table(tmp_path / name)
        np.testing.assert_array_equal(read_table(tmp_path / name, FileOptions(sheet="train")), FRAME)


def test_json_fields_may_come_go_and_change_type(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 30)
    records = [{"a": 1, "b": 2}] * 5 + [{"a": 1.5}] * 5 + [{"a": "NA", "c": 7}, {"a": 3, "b": None}] * 3
    (tmp_path / "a").write_text("\n".join(map(json.dumps, records)) + "\n\n")
    expected = pd.DataFrame(records).replace("NA", None).astype(float)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a"), expected)
    (tmp_path / "a").write_text('{"a": 1}\n{"a": 2}\n{"a": ')
    with pytest.raises(UserError, match="row 3 is not a JSON record"):
        read_table(tmp_path / "a")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "npy"])
def test_a_transposed_table(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix == "npy":
        npy(path, FRAME.to_numpy().T)
    else:
        (FRAME.T.to_csv if suffix == "csv" else FRAME.T.to_excel)(path, header=False)
    dataset = Table(path=str(path), label="-1", transpose=True).load()
    np.testing.assert_array_equal(dataset.X, X)
    np.testing.assert_array_equal(dataset.y, Y)
    FRAME.to_csv(tmp_path / "plain.csv", index=False, header=suffix != "npy")
    for new in path, tmp_path / "plain.csv":
        np.testing.assert_array_equal(next(dataset.reader.stream(new)).X, X)


def test_a_wide_file_is_offered_the_option_and_arrays_refuse_those_of_text(tmp_path):
    np.savetxt(tmp_path / "a.dat", X.T)
    assert "dataset.transpose=true" in Table(path=str(tmp_path / "a.dat")).load().notes[0]
    npz(tmp_path / "a.npz", X=X)
    with pytest.raises(UserError, match="does not apply"):
        read_table(tmp_path / "a.npz", FileOptions(header=1))


def test_settings_beside_the_units_are_skipped_with_them(tmp_path):
    (tmp_path / "a.csv").write_text("CH1,CH2,Start,\nVolt,Volt,-1e-03\n1.5,2.5,\n3.5,0.5,\n0.5,1.5,\n")
    assert read_table(tmp_path / "a.csv")["CH1"].tolist() == [1.5, 3.5, 0.5]


def database(path):
    connection = sqlite3.connect(path)
    FRAME.to_sql("t", connection)
    connection.close()


def blosc_store(path):
    with h5py.File(path, "w") as file:
        X = file.create_dataset(
            "X", (4, 2), float, chunks=(4, 2), compression=32001, allow_unknown_filter=True
        )
        X.id.write_direct_chunk((0, 0), bytes(16))


def pandas_store(path):
    with h5py.File(path, "w") as file:
        file.create_group("df").attrs["pandas_type"] = "frame"


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (database, "an SQLite database"),
        (lambda path: path.write_bytes(b"FEA1" + bytes(50)), "Feather file of version 1"),
        (FRAME.to_html, "HTML"),
        (lambda path: FRAME.to_stata(path, version=118), "Stata"),
        (lambda path: path.write_bytes(pickle.dumps(FRAME)), "pickle"),
        (lambda path: FRAME.to_csv(path, compression="tar"), "tar archive"),
        (lambda path: path.write_bytes(b"TDSm" + bytes(50)), "dataset=recordings"),
        (lambda path: path.write_text("# note\n@problemName x\n@data\n1,2:a\n"), "dataset=series"),
        (lambda path: npz(path, X=np.array([{}, 1])), "'X' in a.csv holds Python objects"),
        (lambda path: npz(path, X=X, y=Y.astype(object)), "'y' in a.csv holds Python objects"),
        (lambda path: npz(path, X=np.zeros((3, 4, 5))), r"shape \(3, 4, 5\)"),
        (lambda path: npz(path, X=X * 1j), "complex"),
        (lambda path: path.write_bytes(b"MATLAB 5.0 MAT-file, cut short"), "Cannot read"),
        (lambda path: path.write_bytes(b"\x89HDF\r\n cut short"), "Cannot read"),
        (lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())), "compressed parquet file"),
        (pandas_store, "to_parquet"),
        (blosc_store, "compressed by a plugin"),
    ],
)
def test_what_is_not_read_is_named(tmp_path, write, message):
    write(tmp_path / "a.csv")
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["PAR1", "FEA1", "ARROW1", "MATLAB"])
def test_a_column_may_be_named_like_a_signature(tmp_path, name):
    (tmp_path / "a.csv").write_text(f"{name},b\n1.5,2\n2.5,3\n")
    assert list(read_table(tmp_path / "a.csv")) == [name, "b"]
