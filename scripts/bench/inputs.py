"""Seeded inputs, unlike the simulated data sets that qexp ships."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from qexp.arrays import Floats, Ints

LABELLED = "dataset.label=state", "dataset.positive=fault"


def components(rows: int, width: int = 8, *, seed: int = 0) -> tuple[Floats, Ints]:
    """Correlated (rows, width) numbers, of which one row in eight is a fault and is shifted."""
    shape, rng = np.random.default_rng(width), np.random.default_rng([seed, rows])
    y = rng.permutation(np.arange(rows) % 8 == 0).astype(int)
    X = rng.normal(size=(rows, width)) + np.outer(y, shape.normal(size=width)) * 2.5 / np.sqrt(width)
    return X + 0.4 * np.roll(X, 1, axis=1), y


def sensors(rows: int, *, seed: int = 0) -> pd.DataFrame:
    """A plant's log: an identifier, a category, ten measurements and the label `state`."""
    X, y = components(rows, 10, seed=seed)
    table = pd.DataFrame((50 + 7 * X).round(4), columns=[f"sensor_{letter}" for letter in "abcdefghij"])
    table.insert(0, "id", np.arange(rows))
    table.insert(1, "line", np.random.default_rng(seed).choice(["north", "south", "east"], rows))
    return table.assign(state=np.array(["normal", "fault"])[y])


def curves(rows: int, samples: int, *, seed: int = 0) -> pd.DataFrame:
    """The label `state`, and a series in each row."""
    X, y = components(rows, samples, seed=seed)
    table = pd.DataFrame((100 * X).round(2), columns=[f"flux.{index + 1}" for index in range(samples)])
    table.insert(0, "state", np.array(["normal", "fault"])[y])
    return table


def write_csv(table: pd.DataFrame, path: Path, separator: str = ",") -> None:
    """As `DataFrame.to_csv` would, but several times sooner."""
    with path.open("wb") as file:
        file.write(f"{separator.join(table)}\n".encode())
        options = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
        csv.write_csv(pa.Table.from_pandas(table), file, options)


@cache
def sensor_file(rows: int, *, seed: int = 0) -> Path:
    """`sensors` as a CSV file in the working directory."""
    path = Path(f"sensors-{rows}-{seed}.csv").absolute()
    write_csv(sensors(rows, seed=seed), path)
    return path
