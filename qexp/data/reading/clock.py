"""Facts about a log's clock: its times, its gaps and restarts, and the order in which it puts the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import YEAR_1971
from qexp.data.plan import BY_PATH
from qexp.data.positions import positions_by
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY, HOUR, unwind
from qexp.data.tabular.dates import written_times
from qexp.data.tabular.names import value_key

# A pause of this many usual intervals is a gap, after which the rows before it no longer count as recent.
GAP_INTERVALS = 10
# A clock keeps to a rule if no more than this share of its steps break it.
FEW_STEPS = 0.25


def clock_times(cells: Cells, clock: Sequence[str]) -> Floats | None:
    """(rows,) a date and any time of day as written, NaN where one is empty; None if the cells lack one."""
    names = [cells.match(name) for name in clock]
    if not names or None in names:
        return None
    total = np.zeros(len(cells))
    for number, name in enumerate(map(str, names)):
        if cells.table[name].null_count:
            column, times = replace(cells, table=cells.table.select([name])), np.full(len(cells), np.nan)
            if len(filled := np.flatnonzero(np.asarray(column.table[name].is_valid()))):
                times[filled] = written_times(column.take(filled), name)
        else:
            times = written_times(cells, name) if len(cells) else total
        total = total + (times % DAY if number else times)
    return total


def named_codes(cells: Cells, name: str | None) -> tuple[Ints, list[str]]:
    """(rows,) a code for each row's value in a column, and those values. Without it, all rows have one."""
    if name is None or not cells.match(name):
        return np.zeros(len(cells), np.int64), [""]
    written = cells.spellings(cells.find(name))
    merged, values = pd.factorize(np.array([*map(value_key, written.categories), ""], object))
    return merged[written.codes].astype(np.int64), list(values)


def steps_within(times: Floats, machines: Ints) -> Floats:
    """(rows,) the time since the same machine's row before; NaN for its first."""
    if not machines.any():
        return np.diff(times, prepend=np.nan)
    return pd.Series(times).groupby(machines).diff().to_numpy()


def runs_forward(times: Floats, machines: Ints) -> bool:
    """Whether each machine's clock goes forward, apart from a few restarts."""
    steps = steps_within(times, machines)
    return bool((steps < 0).sum() <= max(FEW_STEPS * (steps > 0).sum(), (steps > 0).any()))


def breaks(steps: Floats, tick: float, *, before: Floats) -> np.ndarray:
    """Which steps of a clock are a gap or a restart. Summer time's hour, and midnight, are neither.

    Args:
        steps: (rows,) from the row before.
        tick: The usual step in training.
        before: (rows,) the step before each, by which a log that is written more slowly goes on unbroken.
    """
    usual = np.isnan(steps) | ((steps >= 0) & (steps <= GAP_INTERVALS * np.fmax(tick, before)))
    for jump in () if usual.all() else (HOUR, -HOUR, DAY):
        usual |= (steps + jump >= 0) & (steps + jump <= 2 * tick)
    return ~usual


def time_order(cells: Cells, times: Floats, machines: Ints, compared: Sequence[str]) -> Ints:
    """The positions of a log's rows from the oldest to the newest, with each row of overlapping exports once.

    A log is made of runs, each from one file and one machine, in which the clock does not go back. Runs with
    dates, or with rows in common, are put in the order of their beginnings. They are never mixed, since a
    clock may have been reset.

    Args:
        cells: The log, from one file or several.
        times: (rows,) its clock as it is written.
        machines: (rows,) codes.
        compared: The columns in which a copy of a row agrees with it.
    """
    files, everything = named_codes(cells, BY_PATH["file"])[0], np.arange(len(cells))
    if np.isnan(times).all():
        return everything
    times = pd.Series(times).ffill().bfill().to_numpy()
    if not files.any() and not (steps_within(times, machines) < 0).any():
        return everything
    parts = [_oldest_first(everything[rows], times, machines) for rows in positions_by(files).values()]
    order = np.concatenate(sorted(parts, key=lambda rows: times[rows].min()))
    dated, owners = times.min() > YEAR_1971, machines[order]
    back = steps_within(unwind(times[order]) if dated else times[order], owners) < 0
    begins = back | (steps_within(files[order].astype(float), owners) != 0)
    runs = pd.Series(begins).groupby(owners).cumsum()
    rows = pd.DataFrame({"machine": owners, "time": times[order], "run": runs.to_numpy()}, index=order)
    shared = rows["run"] != rows.groupby(["machine", "time"])["run"].transform("first")
    rows["values"] = fingerprints(cells, compared)[order] if shared.any() else 0

    def copied(rows: pd.DataFrame) -> np.ndarray:
        equal = rows["run"] != rows.groupby(["machine", "time", "values"])["run"].transform("first")
        return copies(equal.to_numpy(), shared.to_numpy())

    starts = rows.groupby(["machine", "run"])["time"].transform("first")
    if (starts.groupby(owners).diff() < 0).any() and (dated or copied(rows).any()):
        rows = rows.iloc[np.argsort(starts, kind="stable")]
    return rows.index.to_numpy()[~copied(rows)] if shared.any() else rows.index.to_numpy()


def copies(equal: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(rows,) the copies, given which rows equal an earlier export's and which lie in its period.

    Two machines at rest have equal rows too, so nearly all of a shared period must be the same.
    """
    return equal & (equal.sum() > 0.9 * shared.sum())


def fingerprints(cells: Cells, names: Sequence[str]) -> np.ndarray:
    """(rows,) a hash of each row's values in these columns, however their numbers are written."""
    columns = {}
    for name in names:
        parsed = cells.parse(name)
        columns[name] = parsed.values if parsed.bad is None else cells.text(name)
    table = pd.DataFrame(columns, index=pd.RangeIndex(len(cells)))
    return pd.util.hash_pandas_object(table, index=not names).to_numpy()


def _oldest_first(rows: Ints, times: Floats, machines: Ints) -> Ints:
    """One file's rows. Reversing a file that is newest first keeps a repeated clock hour apart."""
    for order in rows, rows[::-1]:
        if runs_forward(times[order], machines[order]):
            return order
    return rows[np.argsort(times[rows], kind="stable")]
