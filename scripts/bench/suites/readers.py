"""Each format of a table beside its library's bare read, and how a fit through it grows with the rows."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
from pyarrow import json as arrow_json
from scipy.io import arff, loadmat, savemat

from qexp.arrays import Floats
from qexp.data.sources.table import Table
from scripts.bench.experiments import experiment
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import components, sensors, write_csv

_SHORT_FIT = "protocol=holdout", "engine=batched", "optimizer.evaluations=20"
_LABELLED = {"label": "state", "positive": "fault"}
_ARRAYS = {"label": "y", "positive": "1"}
_WIDTH = 50  # of the matrices


class Format(NamedTuple):
    """A kind of file, how many rows the large one has, and the options that `dataset=table` needs for it."""

    suffix: str
    rows: int
    write: Callable[[pd.DataFrame, Path], object]
    peer: str
    read: Callable[[Path], Any]
    options: dict[str, Any] = _LABELLED


def _gzipped(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def _european(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path, ";")
    path.write_bytes(path.read_bytes().replace(b".", b","))


def _arff(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, path)
    kinds = {name: "{" + ",".join(table[name].unique()) + "}" for name in table.select_dtypes("str")}
    head = "".join(f"@attribute {name} {kinds.get(name, 'numeric')}\n" for name in table)
    path.write_text(f"@relation plant\n{head}@data\n" + path.read_text().partition("\n")[2])


def _zipped(table: pd.DataFrame, path: Path) -> None:
    write_csv(table, inner := path.with_suffix(".inner.csv"))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(inner)


def _matrix(table: pd.DataFrame) -> dict[str, Any]:
    X, y = components(len(table), _WIDTH)
    return {"X": X.round(4), "y": y}


def _hdf5(table: pd.DataFrame, path: Path, compression: str | None = None) -> None:
    with h5py.File(path, "w") as file:
        for name, array in _matrix(table).items():
            file.create_dataset(name, data=array, compression=compression)


def _read_hdf5(path: Path) -> Floats:
    with h5py.File(path) as file:
        return {name: array[:] for name, array in file.items()}["X"]


def _read_npz(path: Path) -> Floats:
    with np.load(path) as file:
        return dict(file)["X"]


def _transposed(table: pd.DataFrame, path: Path) -> None:
    arrays = _matrix(table)
    np.savetxt(path, np.vstack([arrays["X"].T, arrays["y"]]), "%.4f", ",")


def _with_label_file(table: pd.DataFrame, path: Path) -> None:
    write_csv(table.drop(columns="state"), path)
    write_csv(table[["state"]], path.with_suffix(".labels"))


def _long(table: pd.DataFrame, path: Path) -> None:
    wide = table.select_dtypes("float").assign(time=pd.date_range("2024-01-01", periods=len(table), freq="s"))
    write_csv(wide.astype({"time": "str"}).melt("time", var_name="tag"), path)


def _pivoted(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, parse_dates=["time"]).pivot(index="time", columns="tag", values="value")


FORMATS = {
    "CSV": Format("csv", 500_000, write_csv, "pandas", pd.read_csv),
    "gzip CSV": Format("csv.gz", 200_000, _gzipped, "pandas", pd.read_csv),
    "decimal-comma CSV": Format(
        "txt", 500_000, _european, "pandas", partial(pd.read_csv, sep=";", decimal=",")
    ),
    "zipped CSV": Format("zip", 200_000, _zipped, "pandas", pd.read_csv),
    "Parquet": Format("parquet", 1_000_000, pd.DataFrame.to_parquet, "pandas", pd.read_parquet),
    "Excel": Format(
        "xlsx",
        10_000,
        partial(pd.DataFrame.to_excel, index=False),
        "pandas with calamine",
        partial(pd.read_excel, engine="calamine"),
    ),
    "ARFF": Format("arff", 50_000, _arff, "SciPy", lambda path: pd.DataFrame(arff.loadarff(path)[0])),
    "JSON Lines": Format(
        "jsonl",
        200_000,
        partial(pd.DataFrame.to_json, orient="records", lines=True),
        "pyarrow",
        lambda path: arrow_json.read_json(path).to_pandas(),
    ),
    "NPZ": Format("npz", 200_000, lambda t, path: np.savez(path, **_matrix(t)), "NumPy", _read_npz, _ARRAYS),
    "compressed NPZ": Format(
        "zip.npz",
        100_000,
        lambda t, path: np.savez_compressed(path, **_matrix(t)),
        "NumPy",
        _read_npz,
        _ARRAYS,
    ),
    "MAT": Format(
        "mat",
        100_000,
        lambda table, path: savemat(path, _matrix(table), do_compression=True),  # as MATLAB saves by default
        "SciPy",
        lambda path: loadmat(path)["X"],
        _ARRAYS,
    ),
    "HDF5": Format("h5", 200_000, _hdf5, "h5py", _read_hdf5, _ARRAYS),
    "compressed HDF5": Format(
        "gz.h5", 100_000, partial(_hdf5, compression="gzip"), "h5py", _read_hdf5, _ARRAYS
    ),
    "transposed CSV": Format(
        "dat",
        10_000,
        _transposed,
        "pandas",
        lambda path: pd.read_csv(path, header=None).to_numpy().T[:, :-1],
        {"label": "-1", "positive": "1", "transpose": True},
    ),
    "CSV with a label file": Format(
        "data",
        500_000,
        _with_label_file,
        "pandas",
        lambda path: pd.read_csv(path).join(pd.read_csv(path.with_suffix(".labels"))),
    ),
    "long CSV": Format("log", 50_000, _long, "pandas, pivoted", _pivoted, {}),
}
_FITTED = "CSV", "Parquet", "Excel", "NPZ"


def cases() -> Iterator[Case]:
    """Ours also finds the layout, the identifiers and the label's give-aways, which no peer looks for."""
    for name, form in FORMATS.items():
        peers = [Contender(form.peer, partial(_theirs, name))]
        for rows, limit in (form.rows // 100, None), (form.rows, 2):
            yield Case(
                name=f"Read {name}, {rows:,} rows",
                size=rows,
                ours=partial(_ours, name),
                peers=peers,
                limit=limit,
            )
    for name in _FITTED:
        rows = min(FORMATS[name].rows, 200_000)
        yield Case(
            name=f"Fit on {name}, {rows:,} rows",
            size=rows,
            ours=partial(_fit, name),
            peers=[Contender("floor: the same fit", partial(_fit, name), rows // 10)],
            limit=1.2,
        )


@cache
def _path(name: str, rows: int) -> Path:
    path = Path(f"table-{rows}.{FORMATS[name].suffix}")
    FORMATS[name].write(sensors(rows), path)
    return path


def _options(name: str, rows: int) -> dict[str, Any]:
    path = _path(name, rows)
    options = {"path": str(path), **FORMATS[name].options}
    if FORMATS[name].write is _with_label_file:
        options["label_path"] = str(path.with_suffix(".labels"))
    return options


def _ours(name: str, rows: int) -> Run:
    source = Table(**_options(name, rows))
    return lambda: (_sample(source.load().X),)


def _theirs(name: str, rows: int) -> Run:
    path = _path(name, rows)
    return lambda: (_sample(FORMATS[name].read(path)),)


def _sample(table: pd.DataFrame | Floats) -> Floats:
    """Rows enough to compare, at next to no cost."""
    return pd.DataFrame(table[::997]).select_dtypes("number").drop(columns="id", errors="ignore").to_numpy()


def _fit(name: str, rows: int) -> Run:
    words = [f"dataset.{option}={value}" for option, value in _options(name, rows).items()]
    return lambda: experiment("dataset=table", *words, *_SHORT_FIT) and None
