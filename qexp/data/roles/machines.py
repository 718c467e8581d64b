"""Proposes the column that names the machines. The audit checks the other columns whatever their names."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import NUMBERED, has_unit, is_whole
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import words

FEWEST = 5  # machines, to fill the default folds
_SURELY = {"machine", "unit", "asset", "device", "vehicle", "specimen", "subject", "patient"}
# These may also head a measurement or a state, as `pump` heads a speed or `on` and `off`.
_MACHINE = _SURELY | {"equipment", "serial", "pump", "motor", "engine", "bearing", "turbine", "compressor"}
_MACHINE |= {"robot", "battery", "batch", "lot", "run", "trial", "session", "recording", "file", "filename"}


def machine_columns(cells: Cells, skip: Collection[str]) -> dict[str, Ints]:
    """The (rows,) codes of each column that is both named and filled like a column of machines.

    Those with at least `FEWEST` values come first, and among them the one with the largest machines.
    """
    found = {}
    for name in cells.names:
        if name in skip or not is_machine_name(name) or holds_dates(cells, name):
            continue
        if not is_whole(cells.parse(name).values) or len(cells.spellings(name).categories) > len(cells) / 2:
            continue
        column = cells.categories(name)
        filled = merged_cells_filled(column.codes)
        codes = pd.factorize(filled, sort=True)[0].astype(np.int64)
        if (filled >= 0).mean() > 0.5 and _reads_as_names(name, column, codes):
            found[name] = codes
    return dict(sorted(found.items(), key=lambda each: (each[1].max() + 1 < FEWEST, each[1].max())))


def merged_cells_filled(codes: np.ndarray) -> Ints:
    """(rows,) codes of categories. Where most are gaps, each name stands for the rows under it."""
    if codes[0] >= 0 and (codes < 0).mean() > 0.5:
        return pd.Series(codes).mask(codes < 0).ffill().to_numpy(np.int64)
    return codes.astype(np.int64)


def is_machine_name(name: str) -> bool:
    """Whether a column is called as a column of machines would be. `pump 2` heads one pump's readings."""
    parts = [part.removesuffix("id") or part for part in words(name)]
    nouns = [part for part in parts if part not in NUMBERED - _MACHINE and part != "name"]
    return bool(nouns) and nouns[-1] in _MACHINE and not has_unit(name) and not re.search(r"\d", name)


def counts_up(values: Floats) -> bool:
    """Whether (rows,) values go up by one in most rows, as a counter does that may start again."""
    return len(values) >= 8 and bool(np.mean(np.diff(values[:10_000]) == 1) > 0.5)


def sharing_times(cells: Cells, times: Floats, skip: Collection[str]) -> str | None:
    """Where each time has several rows, a column that tells them apart, whatever it is called."""
    moments = pd.factorize(times, use_na_sentinel=False)[0]
    sizes = np.bincount(moments)
    if len(sizes) > 0.75 * len(cells):
        return None
    found = []
    for name in cells.names:
        if name in skip or holds_dates(cells, name) or not is_whole(cells.parse(name).values):
            continue
        column = cells.spellings(name)
        count = len(column.categories) + 1
        apart = len(pd.unique(moments * count + column.codes)) >= 0.98 * len(cells)
        if apart and count <= min(3 * sizes.max(), len(cells) / 2 + 1):
            found.append((cells.parse(name).bad is None, count, name))
    return min(found)[2] if found else None


def taking_turns(cells: Cells, skip: Collection[str]) -> str | None:
    """A column of text whose few values follow one another in turn, as machines do that are polled."""
    for name in (name for name in cells.names if name not in skip and len(cells) >= 20):
        if name in cells.in_matrix or holds_dates(cells, name) or cells.parse(name).bad is None:
            continue
        codes = cells.spellings(name).codes.astype(np.int64) + 1
        by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2) * len(codes)
        # A state, or any category that comes by chance, would often follow itself.
        if by_chance >= 10 and np.count_nonzero(np.diff(codes) == 0) < by_chance / 10:
            return name
    return None


def _reads_as_names(name: str, column: pd.Categorical, codes: Ints) -> bool:
    """Where the name leaves a doubt: names hold a digit, or come in turn or in runs."""
    parts = words(name)
    if (
        not NUMBERED.isdisjoint(parts)
        or parts[-1].endswith("id")
        or _SURELY.issuperset(parts)
        or not codes.any()
    ):
        return True
    if all(re.search(r"\d", value) and re.search(r"[^\d.+-]", value) for value in column.categories[:100]):
        return True
    sizes, stretches = np.bincount(codes), np.count_nonzero(np.diff(codes)) + 1
    numbered = list(column.categories) == [str(number + 1) for number in range(len(sizes))]
    return (numbered or len(sizes) >= FEWEST) and bool(stretches == len(sizes) or np.ptp(sizes) <= 1)
