"""Finds the columns that give the label away.

A column is judged only where chance cannot explain it, so small and wide tables keep their inputs.
"""

from collections.abc import Mapping
from itertools import compress, groupby
from math import lgamma

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import Column, has_unit, is_whole, marks_changes, mentions_faults
from qexp.data.tabular.names import words

RESTATES = "gives the label away"
SUBTYPE = "gives the label away: set only on faults"
SIBLING = "gives the label away, as one of a run of such flags"
FILLED = "gives the label away by where it is empty"
NEAR_COPY = "gives the label away in nearly every row"
ANOTHER = "gives the label away: marks where it changes"
_MEASURED = {"count", "counts", "cnt", "total", "sum", "rate", "level", "events", "hits", "amount", "errors"}
_MEASURED |= {"faults", "alarms", "pct", "percent", "duration", "number", "num", "n", "flow", "depth", "size"}
_QUANTITIES = {"speed", "rpm", "load", "torque", "power", "current", "voltage", "pressure", "temperature"}
_QUANTITIES |= {"temp", "force", "frequency", "vibration", "position", "setpoint", "weight", "length", "time"}
_QUANTITIES |= {"hz", "kw", "bar", "psi", "mm", "amps", "volts", "particles", "retries", "cycles", "pulses"}
_CODED = {"code", "type", "kind", "category", "status", "state", "mode", "id", "severity", "flag", "no"}


def give_aways(columns: Mapping[str, Column], y: Ints) -> dict[str, str]:
    """The flags and categories that restate the label or one of its sub-types, each with the reason."""
    fault, odds, classes = y > 0, _odds(len(columns)), y.max() + 1
    evident = _evident(fault, odds)
    # Gaps that tell the classes apart are among the first rows of one of them.
    normal = int(fault.argmin())
    telling = np.array([*range(normal, min(normal + 100, len(y))), fault.argmax()])
    reasons: dict[str, str] = {}
    flags: dict[str, Floats] = {}
    for name, column in columns.items():
        if (codes := _codes(column)) is not None:
            table = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes).reshape(
                -1, classes
            )
            table = table[table.any(axis=1)]
            coded = _is_coded(name, column, len(table))
            if marks_changes(name) and len(table) <= 2:
                reasons[name] = ANOTHER
            elif reason := _judge(table, odds, coded=coded, named=mentions_faults(name)):
                reasons[name] = reason
            if len(table) == 2 and coded:
                flags[name] = (codes != np.bincount(codes).argmax()).astype(float)
        if name not in reasons and evident and (len(y) < 10_000 or _has_gap(column[telling])):
            empty = pd.isna(column)
            # A sensor may drop out on most faults, but none is read only once there is one.
            if empty.any() and (np.array_equal(empty, fault) or _filled_on_faults(empty, fault, odds)):
                reasons[name] = FILLED
    for is_flag, names in groupby(columns, key=flags.__contains__):
        run = list(names) if is_flag else []
        # Sub-types are written side by side, and the rarest may agree with the label too seldom to show.
        if sum(reasons.get(name) == SUBTYPE for name in run) > max(1, len(run) / 2):
            commonest = max(flags[name].sum() for name in run if name in reasons)
            reasons |= {
                name: SIBLING for name in run if name not in reasons and flags[name].sum() <= commonest
            }
    # The label may itself be one of a set of flags, of which each row has exactly one.
    others = [name for name, flag in flags.items() if not flag[fault].any()]
    if len(others) > 1 and evident and np.array_equal(sum(flags[n] for n in others), ~fault):
        reasons |= dict.fromkeys(others, RESTATES)
    return {name: reasons[name] for name in columns if name in reasons}


def separating(columns: Mapping[str, Column], y: Ints) -> list[str]:
    """The measurements on which one threshold parts every fault from every normal row."""
    fault = y > 0
    measured = {name: column for name, column in columns.items() if not isinstance(column, pd.Categorical)}
    if not measured or fault.all() or not fault.any():
        return []
    # A few rows of each side settle nearly all. A side that is all gaps neither overlaps nor is `_apart`.
    normal, faulty = (
        np.array([column[rows] for column in measured.values()]) for rows in map(_first, (~fault, fault))
    )
    overlap = np.fmax.reduce(normal, axis=1) >= np.fmin.reduce(faulty, axis=1)
    overlap &= np.fmax.reduce(faulty, axis=1) >= np.fmin.reduce(normal, axis=1)
    return [
        name
        for name in compress(measured, ~overlap)
        if _apart(measured[name][~fault], measured[name][fault])
        and _evident(fault[~np.isnan(measured[name])], _odds(len(columns)))
    ]


def _first(rows: np.ndarray) -> Ints:
    """The positions of up to 100 of the first rows that a mask picks."""
    start = rows.argmax()
    return start + np.flatnonzero(rows[start : start + 20_000])[:100]


def _has_gap(column: Column) -> bool:
    return bool((column.isna() if isinstance(column, pd.Categorical) else np.isnan(column)).any())


def _apart(left: Floats, right: Floats) -> bool:
    return np.fmax.reduce(left) < np.fmin.reduce(right) or np.fmax.reduce(right) < np.fmin.reduce(left)


def _odds(columns: int) -> float:
    """The evidence, in nats, that chance reaches in one of this many columns once in a hundred tables."""
    return float(np.log(100 * max(columns, 1)))


def _evident(fault: np.ndarray, odds: float) -> bool:
    """Whether minus the log of the chance of picking out exactly these rows is above the odds."""
    rows, faults = len(fault), np.count_nonzero(fault)
    return lgamma(rows + 1) - lgamma(faults + 1) - lgamma(rows - faults + 1) > odds


def _codes(column: Column) -> Ints | None:
    """A code for each value and for a gap; None for a measurement with many values."""
    if isinstance(column, pd.Categorical):
        return column.codes.astype(np.int64) + 1
    if len({value for value in column[:100].tolist() if value == value}) > 30:  # NaN is unlike itself
        return None
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return codes if len(values) <= 30 else None


def _is_coded(name: str, column: Column, values: int) -> bool:
    """Whether a column's values stand for something. Otherwise they are a count or a coarse measurement."""
    if isinstance(column, pd.Categorical):
        return True
    parts = words(name)
    if has_unit(name) or not _MEASURED.isdisjoint(parts):
        return False
    if mentions_faults(name) or not _CODED.isdisjoint(parts[-1:]):
        return True
    gaps = np.isnan(column)
    if values not in (2, 2 + gaps.any()):
        return False
    is_flag = bool((np.isin(column, (-1, 0, 1, 2)) | gaps).all())
    return is_flag or (is_whole(column) and _QUANTITIES.isdisjoint(parts))


def _filled_on_faults(empty: np.ndarray, fault: np.ndarray, odds: float) -> bool:
    table = np.bincount(2 * empty + fault, minlength=4).reshape(2, 2)
    return table[0, 1] > table[1, 1] and _is_near_copy(table[:, 0], table[:, 1], odds, named=False)


def _judge(table: Ints, odds: float, *, coded: bool, named: bool) -> str | None:
    """Judge the (values, classes) counts of a column, which may be `named` like a label."""
    normal, faults = table[:, 0], table[:, 1:].sum(axis=1)
    sizes = normal + faults
    if len(table) < 2:
        return None
    pure = (faults >= 0.98 * sizes) & (sizes > 1)
    # Each value could have been picked as a fault's, which chance is credited with.
    evidence = -faults[pure].sum() * np.log(faults.sum() / sizes.sum()) - (len(table) - 2) * np.log(2)
    if normal[~pure].sum() and faults[pure].sum() == faults.sum():
        evidence -= normal.sum() * np.log(normal.sum() / sizes.sum())
    if evidence > odds:
        if (
            len(table) == table.shape[1] > 2
            and table.max(axis=0).sum() >= 0.95 * table.sum()
            and _one_each(table)
        ):
            return RESTATES
        covers = faults[pure].sum() >= 0.95 * faults.sum() and normal[pure].sum() <= 0.05 * normal.sum()
        if coded and covers:
            return RESTATES
        others = np.arange(len(table)) != normal.argmax()
        resting = normal.max() >= 0.99 * normal.sum()
        if coded and resting and faults[others].sum() >= 0.98 * sizes[others].sum():
            return SUBTYPE
    if coded and _is_near_copy(normal, faults, odds, named=named):
        return NEAR_COPY
    return None


def _one_each(table: Ints) -> bool:
    """Whether each class has a commonest value of its own."""
    return len(set(table.argmax(axis=0).tolist())) == table.shape[1]


def _is_near_copy(normal: Ints, faults: Ints, odds: float, *, named: bool) -> bool:
    """Whether the values that lean to faults pick them out but for a few slips, given (values,) counts."""
    leans = (faults * normal.sum() > normal * faults.sum()) & (normal + faults > 1)
    hits, false = faults[leans].sum(), normal[leans].sum()
    if false > 0.05 * normal.sum():
        return False
    recall, precision = hits / faults.sum(), hits / max(hits + false, 1)
    # An alarm that is often right is an honest input, unless its name says that it is another label.
    close = (recall >= 0.9 and precision >= 0.6) or (named and recall >= 0.7 and precision >= 0.3)
    table = np.array([[hits, false], [faults.sum() - hits, normal.sum() - false]])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    seen = table > 0
    evidence = (table[seen] * np.log(table[seen] / expected[seen])).sum() - (len(normal) - 1) * np.log(2)
    return bool(close and evidence > odds + 2)
