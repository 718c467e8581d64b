"""Tells a recording's channels from its clock, counters and text, and finds its sampling rate."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import COUNTER, TIMESTAMP, interpret, looks_like_label
from qexp.data.roles.machines import machine_columns
from qexp.data.sources.base import only
from qexp.data.sources.signal_files import Signal
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.dates import holds_dates, times
from qexp.data.tabular.names import value_key, words
from qexp.errors import UserError, require

LIKE_LABEL, CLOCK_PART = "looks like a label", "part of a clock"
_UNITS = {"s": 1, "ms": 1e-3, "us": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9, "min": 60, "h": 3600}
_UNITS |= {"sec": 1, "second": 1, "seconds": 1, "minutes": 60, "hours": 3600, "d": DAY, "days": DAY}
_AXIS = {"x", "t", "axis", "time", "zeit", *_UNITS}  # the words in the name of a clock
# A spreadsheet's, MATLAB's and Julian.
_DAY_NUMBERS = (20_000, 80_000), (710_000, 770_000), (2_430_000, 2_490_000)
# The seconds between readings that loggers offer.
_INTERVALS = 0.5, 1, 2, 3, 4, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600
_FASTEST = 210_000  # Hz; anything faster has a clock that starts near zero
_HEAD = 1000  # samples from which a sampling rate is worked out


def find(cells: Cells, signal: Signal, name: str, option: str) -> str:
    """The column that an option names."""
    found = next(filter(None, map(cells.match, signal.spellings(name))), None)
    for other in signal.spellings(name) if found is None else ():
        require(
            other not in signal.left_out,
            f"{cells.origin}: '{name}' has {signal.left_out.get(other)}. Choose variables of one length.",
        )
    try:
        return found or replace(cells, named=cells.named or signal.form is not None).find(name, option)
    except UserError as error:
        raise UserError(str(error) if cells.origin in str(error) else f"{cells.origin}: {error}") from None


def survey(cells: Cells, taken: Collection[str], *, sound: bool) -> tuple[list[str], dict[str, str]]:
    """Of the columns that are not taken: the channels, and why each of the others is none."""
    names = [name for name in cells.names if name not in taken]
    if sound or len(cells.names) == 1:
        return names, {}
    first = head(cells)
    reasons = {name: reason for name in names if (reason := _reason(cells, first, name))}
    if clock(reasons) is None and cells.names[0] in set(names) - set(reasons) and _has_coarse_clock(cells):
        reasons = {cells.names[0]: TIMESTAMP} | reasons
    reasons |= dict.fromkeys(_clock_parts(first, names, reasons), CLOCK_PART)
    return [name for name in names if name not in reasons], reasons


def other_columns(cells: Cells, taken: Collection[str]) -> dict[str, str]:
    """Why each column beside the chosen channels is left out. A bad cell in one of them is no error."""
    reasons = {name: "not in dataset.channels" for name in cells.names if name not in taken}
    first = head(cells)
    for name in reasons:
        with suppress(UserError):
            if _reason(first, first, name) == TIMESTAMP:
                reasons[name] = TIMESTAMP
    return reasons


def head(cells: Cells) -> Cells:
    """The first rows, which show what a column is."""
    return replace(cells, table=cells.table.slice(0, _HEAD), rows=cells.rows[:_HEAD])


def clock(reasons: dict[str, str]) -> str | None:
    """The first column that was left out as a time."""
    return next((name for name, reason in reasons.items() if reason == TIMESTAMP), None)


def machine_column(cells: Cells, taken: Collection[str], *, window: int) -> str | None:
    """The column that names machines, provided that each has samples enough for a window."""
    for name, codes in machine_columns(cells, taken).items():
        sizes = np.bincount(codes)
        # Whole numbers under a name such as `Id` may be a current, which neither keeps nor takes turns.
        stacked = np.count_nonzero(np.diff(codes)) < len(codes) / window
        orderly = stacked or np.ptp(sizes) <= 1 or cells.numbers_if_any(name) is None
        if orderly and np.median(sizes) >= window and not cells.categories(name).isna().any():
            return name
    return None


def machines(cells: Cells, group: str | None, time: str | None) -> dict[str, Ints]:
    """Each group's positions in the cells, in the order of the time column if there is one."""
    stamps = None if time is None else times(cells, time)
    order = np.arange(len(cells)) if stamps is None else np.argsort(stamps, kind="stable")
    if group is None:
        return {"": order if stamps is None else _unless_restarted(order)}
    groups = cells.categories(group)
    if groups.isna().any():
        place = cells.where(group, groups.isna().argmax())
        raise UserError(f"{place} names no group. dataset.group needs a value in each row.")
    parts = pd.Series(order).groupby(groups.codes[order], sort=False)
    return {value_key(groups.categories[code]): _unless_restarted(part.to_numpy()) for code, part in parts}


def _unless_restarted(order: Ints) -> Ints:
    """The rows in this order, or in the file's if sorting would shuffle long runs of them into each other.

    That happens where a clock was set back or started again, and a signal is then whole only as written.
    """
    if (np.diff(order) > 0).all():
        return order
    ranks = np.argsort(order)  # of the rows in the file's order
    runs, pieces = 1 + np.count_nonzero(np.diff(ranks) < 0), 1 + np.count_nonzero(np.diff(ranks) != 1)
    return order[ranks] if len(order) >= 16 * runs and pieces > 8 * runs else order


def sampling_rate(cells: Cells, name: str | None, rows: Ints) -> float | None:
    """Samples a second by the times of these rows; None unless they are regular and their unit is clear."""
    if name is None:
        return None
    with suppress(UserError):
        stamps = times(only(cells, name).take(rows[:_HEAD]), name)
        steps = np.abs(np.diff(stamps))
        # A coarse clock repeats itself, and a logger may pause.
        if len(ticks := steps[steps > 0]) >= max(10, len(steps) / 10):
            usual = steps[steps <= 2.5 * np.median(ticks)]
            if len(usual) >= 0.98 * len(steps):
                title = f"{name} {cells.units.get(name, '')}"
                unit = 1 if holds_dates(cells, name) else _unit(title, stamps[0], usual.mean())
                return None if unit is None else float(1 / (usual.mean() * unit))
    return None


def _unit(name: str, start: float, step: float) -> float | None:
    """Seconds in one unit of a column of numbers, as far as its name or its size shows."""
    if written := _UNITS.keys() & re.findall(r"[^\W\d_]+", name.casefold()):
        return _UNITS[min(written)]
    if step < 1 and any(first < start < last for first, last in _DAY_NUMBERS):
        # Seconds since midnight are as large. Read as seconds, a logger's days give 86,400 Hz or the like.
        named = not {"date", "datetime", "datenum", "datum", "timestamp", "stamp"}.isdisjoint(words(name))
        if named or step < 1 / _FASTEST:
            return DAY
        if np.isclose(step * DAY, _INTERVALS, rtol=0.002).any():
            # Hourly days look just like 24 Hz, and so on up to a few hundred Hz, which sensors also offer.
            return None if start < DAY and step * DAY > 100 else DAY
    return next((unit for unit in (1e-3, 1e-6, 1e-9) if 9e8 < start * unit < 4e9), 1)  # since 1970


def _clock_parts(first: Cells, names: list[str], reasons: dict[str, str]) -> list[str]:
    """Columns that count round and round, such as microseconds, and the seconds, minutes and hours before."""
    parts = []
    for index, name in enumerate(names):
        if reasons.get(name) not in (None, COUNTER, TIMESTAMP) or holds_dates(first, name):
            continue
        finer = first.parse(name).values
        if not (np.array_equal(finer, np.rint(finer)) and _counts_round(finer)):
            continue
        carried = []
        for before in reversed(names[max(0, index - 3) : index]):
            coarser = first.parse(before).values
            # A field of a clock moves only when the finer one starts again.
            if not np.isin(coarser, range(61)).all() or np.diff(coarser)[np.diff(finer) >= 0].any():
                break
            carried.append(before)
            finer = coarser
        if name not in reasons or len(carried) > 1:
            parts += [name, *carried]
    return parts


def _counts_round(values: Floats) -> bool:
    """Whether the values rise evenly, apart from falling back to their start now and then."""
    steps = np.diff(values)
    wraps = steps < -np.ptp(values) / 2
    if len(steps) < 20 or wraps.mean() > 0.2 or (step := steps[~wraps].mean()) <= 0:
        return False
    return bool(np.mean(steps > 0) > 0.75 and _runs_evenly(np.cumsum(np.where(wraps, step, steps))))


def _reason(cells: Cells, first: Cells, name: str) -> str | None:
    # A measurement shows in its first rows.
    column = interpret(first if len(np.unique(first.parse(name).values % 1)) > 30 else cells, name)
    if isinstance(column, str):
        return column
    if looks_like_label(name, column):
        return LIKE_LABEL
    if isinstance(column, pd.Categorical):
        return "text"
    if _runs_evenly(column[:_HEAD]):
        return COUNTER if abs(column[1] - column[0]) == 1 else TIMESTAMP
    return "empty" if np.isnan(column).all() else None


def _has_coarse_clock(cells: Cells) -> bool:
    """Whether the first column is a straight line but for being written with few digits.

    So is a ramp of temperature or position, and only its name or its unit can tell it from a clock.
    """
    name = cells.names[0]
    if not _AXIS.issuperset(re.findall(r"[^\W\d_]+", f"{name} {cells.units.get(name, '')}".casefold())):
        return False
    steps = np.diff(values := cells.parse(name).values)
    if not (steps >= 0).all() or np.count_nonzero(steps) < 20:
        return False
    stray = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
    return bool(stray <= 1.05 * steps.max() <= np.ptp(values) / 20)


def _runs_evenly(values: Floats) -> bool:
    """A clock without a telling name; no measurement keeps so close to a line."""
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return len(values) >= 20 and step != 0 and np.abs(values - line).max() <= 1.5 * abs(step)
