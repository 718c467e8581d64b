"""Each reader beside its natural peer, and how a fit through it grows with the rows."""

import gzip
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.io import arff, loadmat, savemat

from qexp.arrays import Floats
from qexp.data.sources.recordings import Recordings
from qexp.data.sources.series import Series
from qexp.data.sources.table import Table
from scripts.bench.experiments import experiment
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import LABELLED, curves, sensors, write_csv

_WINDOW = 1024
_SHORT_FIT = "protocol=holdout", "engine=batched", "optimizer.evaluations=20"


class Format(NamedTuple):
    """A kind of file, the `dataset` that takes it, and how many rows or windows the large one has."""

    dataset: str
    suffix: str
    rows: int
    write: Callable[[Any, Path], object]
    peer: str
    read: Callable[[Path], Any]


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


FORMATS = {
    "CSV": Format("table", "csv", 200_000, write_csv, "pandas", pd.read_csv),
    "gzip CSV": Format("table", "csv.gz", 100_000, _gzipped, "pandas", pd.read_csv),
    "decimal-comma CSV": Format(
        "table", "txt", 100_000, _european, "pandas", partial(pd.read_csv, sep=";", decimal=",")
    ),
    "Parquet": Format("table", "parquet", 100_000, pd.DataFrame.to_parquet, "pandas", pd.read_parquet),
    "Excel": Format(
        "table",
        "xlsx",
        10_000,
        partial(pd.DataFrame.to_excel, index=False),
        "pandas with calamine",
        partial(pd.read_excel, engine="calamine"),
    ),
    "ARFF": Format(
        "table", "arff", 50_000, _arff, "SciPy", lambda path: pd.DataFrame(arff.loadarff(path)[0])
    ),
    "series CSV": Format("series", "csv", 1_500, write_csv, "pandas", pd.read_csv),
    "WAV": Format(
        "recordings",
        "wav",
        8_000,
        lambda x, path: soundfile.write(path, x, 12_000),
        "soundfile",
        lambda path: soundfile.read(path)[0],
    ),
    "MAT": Format(
        "recordings",
        "mat",
        8_000,
        lambda x, path: savemat(path, {"vibration": x[:, None]}),
        "SciPy",
        lambda path: loadmat(path)["vibration"],
    ),
    "NPY": Format("recordings", "npy", 8_000, lambda x, path: np.save(path, x), "NumPy", np.load),
    "recording CSV": Format(
        "recordings",
        "csv",
        2_000,
        lambda x, path: write_csv(pd.DataFrame({"vibration": x}), path),
        "pandas",
        pd.read_csv,
    ),
}


def cases() -> Iterator[Case]:
    """Ours also finds the layout, the identifiers and the label's give-aways, which no peer looks for."""
    for name, form in FORMATS.items():
        unit = "windows" if form.dataset == "recordings" else "rows"
        for rows in form.rows // 10, form.rows:
            peer = Contender(form.peer, partial(_theirs, name))
            yield Case(
                name=f"Read {name}, {rows:,} {unit}", size=rows, ours=partial(_ours, name), peers=[peer]
            )
        yield Case(
            name=f"Fit on {name}, {form.rows:,} {unit}",
            size=form.rows,
            ours=partial(_fit, name),
            peers=[Contender("floor: the same fit", partial(_fit, name), form.rows // 10)],
            limit=1.2,
        )


@cache
def _path(name: str, rows: int) -> Path:
    """A file or, of recordings, a folder with four for each class."""
    form = FORMATS[name]
    path = Path(f"{form.dataset}-{rows}-{form.suffix}")
    if form.dataset != "recordings":
        path = path.with_suffix(f".{form.suffix}")
        form.write(sensors(rows) if form.dataset == "table" else curves(rows, 3197), path)
        return path
    rng = np.random.default_rng(rows)
    for number, state in enumerate(["fault"] * 4 + ["normal"] * 4):
        (path / state).mkdir(parents=True, exist_ok=True)
        signal = rng.normal(0, 0.11 if state == "fault" else 0.1, rows // 8 * _WINDOW).round(5)
        form.write(signal, path / state / f"{number}.{form.suffix}")
    return path


def _ours(name: str, rows: int) -> Run:
    path, dataset = str(_path(name, rows)), FORMATS[name].dataset

    def run() -> tuple[Floats]:
        if dataset == "recordings":
            data = Recordings(path=path, positive="fault", window=_WINDOW).load()
        else:
            data = (Table if dataset == "table" else Series)(
                path=path, label="state", positive="fault"
            ).load()
        return (_sample(data.X) if data.signals is None else data.signals[::7, 0],)

    return run


def _theirs(name: str, rows: int) -> Run:
    path, form = _path(name, rows), FORMATS[name]
    if form.dataset != "recordings":
        return lambda: (_sample(form.read(path)),)
    files = sorted(path.glob("*/*"))
    return lambda: (np.concatenate([np.reshape(form.read(file), (-1, _WINDOW)) for file in files])[::7],)


def _sample(table: pd.DataFrame) -> Floats:
    """Rows enough to compare, at next to no cost."""
    return table[::7].select_dtypes("number").drop(columns="id", errors="ignore").to_numpy()


def _fit(name: str, rows: int) -> Run:
    dataset = FORMATS[name].dataset
    labels = LABELLED[1:] if dataset == "recordings" else LABELLED
    words = f"dataset={dataset}", f"dataset.path={_path(name, rows)}", *labels, *_SHORT_FIT
    return lambda: experiment(*words) and None
