"""Each reader of signals beside its library's bare read, on a small and a large input."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pandas as pd
import soundfile
from nptdms import ChannelObject, TdmsFile, TdmsWriter
from scipy.io import loadmat, savemat

from qexp.arrays import Floats
from qexp.data.sources.recordings import Recordings
from qexp.data.sources.series import Series
from scripts.bench.experiments import experiment
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import curves, write_csv

_WINDOW, _FILES, _LENGTH = 1024, 8, 500
_LABVIEW = "LabVIEW Measurement\t\nDelta_X\t0.001\n***End_of_Header***\nX_Value\tx\tComment\n"
_RIGOL = "X,CH1,Start,Increment,\nSequence,Volt,0,1e-3\n"


class Format(NamedTuple):
    """A kind of recording, and how many windows the large folder has."""

    suffix: str
    windows: int
    write: Callable[[Floats, Path], object]
    peer: str
    read: Callable[[Path], Floats]


def _write_hdf5(x: Floats, path: Path) -> None:
    with h5py.File(path, "w") as file:
        file["x"] = x


def _read_hdf5(path: Path) -> Floats:
    with h5py.File(path) as file:
        return file["x"][:]


def _write_tdms(x: Floats, path: Path) -> None:
    with TdmsWriter(path) as file:
        for part in np.array_split(x, 20):
            file.write_segment([ChannelObject("rig", "x", part)])


def _lines(head: str, line: str) -> Callable[[Floats, Path], object]:
    return lambda x, path: path.write_text(head + "".join(line.format(*row) for row in enumerate(x.tolist())))


def _column(index: int, **options: object) -> Callable[[Path], Floats]:
    return lambda path: pd.read_csv(path, header=None, usecols=[index], **options)[index].to_numpy()


FORMATS = {
    "WAV": Format(
        "wav",
        8_000,
        lambda x, path: soundfile.write(path, x, 12_000),
        "soundfile",
        lambda p: soundfile.read(p)[0],
    ),
    "MAT": Format("mat", 8_000, lambda x, path: savemat(path, {"x": x}), "SciPy", lambda p: loadmat(p)["x"]),
    "NPY": Format("npy", 8_000, lambda x, path: np.save(path, x), "NumPy", np.load),
    "NPZ": Format(
        "npz", 8_000, lambda x, path: np.savez(path, x=x), "NumPy", lambda path: np.load(path)["x"]
    ),
    "HDF5": Format("h5", 8_000, _write_hdf5, "h5py", _read_hdf5),
    "TDMS": Format("tdms", 8_000, _write_tdms, "npTDMS", lambda path: TdmsFile.read(path)["rig"]["x"][:]),
    "CSV": Format(
        "csv",
        2_000,
        lambda x, path: write_csv(pd.DataFrame({"x": x}), path),
        "pandas",
        _column(0, skiprows=1),
    ),
    "LabVIEW": Format("lvm", 2_000, _lines(_LABVIEW, "\t{1}\n"), "pandas", _column(1, skiprows=4, sep="\t")),
    "oscilloscope": Format("csv", 2_000, _lines(_RIGOL, "{0},{1},\n"), "pandas", _column(1, skiprows=2)),
}


def cases() -> Iterator[Case]:
    """Both sides end with one array of windows. Ours also finds the channels, the classes and the rate."""
    for name, form in FORMATS.items():
        for windows, limit in (form.windows // 10, None), (form.windows, 2):
            yield Case(
                name=f"Read {name} recordings, {windows:,} windows",
                size=windows,
                ours=partial(_ours, name),
                peers=[Contender(form.peer, partial(_theirs, name))],
                limit=limit,
            )
    for rows, limit in (300, None), (3_000, 2):
        peers = [Contender("pandas", _their_series)]
        yield Case(name=f"Read .ts, {rows:,} series", size=rows, ours=_our_series, peers=peers, limit=limit)
    for rows, limit in (150, None), (1_500, 2):
        peers = [Contender("pandas", _their_curves)]
        yield Case(
            name=f"Read series CSV, {rows:,} series", size=rows, ours=_our_curves, peers=peers, limit=limit
        )
    floor = Contender("floor: the same fit", _fit, 800)
    yield Case(name="Fit on recordings, 8,000 windows", size=8_000, ours=_fit, peers=[floor], limit=1.2)


@cache
def _folder(name: str, windows: int) -> Path:
    form, rng, folder = FORMATS[name], np.random.default_rng(windows), Path(f"{name}-{windows}")
    for number in range(_FILES):
        state, deviation = ("fault", 0.11) if number < _FILES / 2 else ("normal", 0.1)
        (folder / state).mkdir(parents=True, exist_ok=True)
        signal = rng.normal(0, deviation, windows // _FILES * _WINDOW).round(5)
        form.write(signal, folder / state / f"{number}.{form.suffix}")
    return folder


def _ours(name: str, windows: int) -> Run:
    source = Recordings(path=str(_folder(name, windows)), window=_WINDOW)
    return lambda: (np.asarray(source.load().signals)[::7, 0],)


def _theirs(name: str, windows: int) -> Run:
    files, read = sorted(_folder(name, windows).glob("*/*")), FORMATS[name].read
    return lambda: (np.concatenate([np.reshape(read(file), (-1, _WINDOW)) for file in files])[::7],)


def _fit(windows: int) -> Run:
    short = "protocol=holdout", "engine=batched", "optimizer.evaluations=20"
    words = "dataset=recordings", f"dataset.path={_folder('NPY', windows)}", *short
    return lambda: experiment(*words) and None


@cache
def _ts_file(rows: int) -> Path:
    """Two channels. With a comma for each colon, which the peer's copy has, it is a plain CSV file."""
    series = np.random.default_rng(rows).normal(size=(rows, 2, _LENGTH)).round(4).tolist()
    text = "".join(
        ":".join([*(",".join(map(str, channel)) for channel in row), "worn" if number % 4 == 0 else "ok"])
        + "\n"
        for number, row in enumerate(series)
    )
    (path := Path(f"{rows}.ts")).write_text(f"@classLabel true ok worn\n@data\n{text}")
    path.with_suffix(".csv").write_text(text.replace(":", ","))
    return path


def _our_series(rows: int) -> Run:
    source = Series(path=str(_ts_file(rows)))
    return lambda: (np.asarray(source.load().signals)[::7],)


def _their_series(rows: int) -> Run:
    path = _ts_file(rows).with_suffix(".csv")
    return lambda: (pd.read_csv(path, header=None).iloc[:, :-1].to_numpy().reshape(rows, 2, -1)[::7],)


@cache
def _curves_file(rows: int) -> Path:
    write_csv(curves(rows, 3197), path := Path(f"curves-{rows}.csv"))
    return path


def _our_curves(rows: int) -> Run:
    source = Series(path=str(_curves_file(rows)), label="state", positive="fault")
    return lambda: (np.asarray(source.load().signals)[::7, 0],)


def _their_curves(rows: int) -> Run:
    path = _curves_file(rows)
    return lambda: (pd.read_csv(path)[::7].drop(columns="state").to_numpy(),)
