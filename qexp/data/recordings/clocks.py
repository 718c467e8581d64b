"""A recording's clock: which column it is, the order that it gives the samples, and their rate."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import STAMP
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY, SECONDS_IN, epoch_unit
from qexp.data.tabular.dates import holds_dates, times
from qexp.data.tabular.names import value_key, words
from qexp.errors import UserError

HEAD = 1000  # samples that show what a column is, and what the rate is
_AXIS = {"x", "t", "axis", "time", "zeit", *SECONDS_IN}  # the words in the name of a clock
# A spreadsheet's, MATLAB's and Julian.
_DAY_NUMBERS = (20_000, 80_000), (710_000, 770_000), (2_430_000, 2_490_000)
# The seconds between readings that loggers offer.
_INTERVALS = 0.5, 1, 2, 3, 4, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600
FASTEST = 210_000  # Hz; anything faster has a clock that starts near zero

Rows = Ints | slice  # positions in a file's cells; a slice stands for all of them as they are written


def machine_rows(cells: Cells, group: str | None, time: str | None) -> dict[str, Rows]:
    """Each machine's rows, in the order of the time column if there is one."""
    if group is None and time is None:
        return {"": slice(None)}
    order = np.arange(len(cells)) if time is None else np.argsort(times(cells, time), kind="stable")
    if group is None:
        return {"": _unless_restarted(order)}
    groups = cells.categories(group)
    if groups.isna().any():
        place = cells.where(group, groups.isna().argmax())
        raise UserError(f"{place} names no group. dataset.group needs a value in each row.")
    parts = pd.Series(order).groupby(groups.codes[order], sort=False)
    return {value_key(groups.categories[code]): _unless_restarted(part.to_numpy()) for code, part in parts}


def in_file_order(rows: Rows) -> bool:
    """Whether these rows follow each other as they do in the file."""
    return isinstance(rows, slice) or bool((np.diff(rows) > 0).all())


def _unless_restarted(order: Ints) -> Ints:
    """The rows in this order, or in the file's if sorting would shuffle long runs of them into each other.

    That happens where a clock was set back or started again, and a signal is then whole only as written.
    """
    if in_file_order(order):
        return order
    ranks = np.argsort(order)  # of the rows in the file's order
    runs, pieces = 1 + np.count_nonzero(np.diff(ranks) < 0), 1 + np.count_nonzero(np.diff(ranks) != 1)
    return order[ranks] if len(order) >= 16 * runs and pieces > 8 * runs else order


def sampling_rate(cells: Cells, name: str | None, rows: Rows) -> float | None:
    """Samples a second as the file states them, or else by the times of these rows in the column `name`.

    The times must be regular, and their unit clear.
    """
    if cells.rate or name is None:
        return cells.rate
    first = np.arange(min(len(cells), HEAD)) if isinstance(rows, slice) else rows[:HEAD]
    with suppress(UserError):
        stamps = times(replace(cells, table=cells.table.select([name])).take(first), name)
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
    if written := SECONDS_IN.keys() & re.findall(r"[^\W\d_]+", name.casefold()):
        return SECONDS_IN[min(written)]
    if step < 1 and any(first < start < last for first, last in _DAY_NUMBERS):
        # Seconds since midnight are as large. Read as seconds, a logger's days give 86,400 Hz or the like.
        if not STAMP.isdisjoint(words(name)) or step < 1 / FASTEST:
            return DAY
        if is_logging_interval(step * DAY):
            # Hourly days look just like 24 Hz, and so on up to a few hundred Hz, which sensors also offer.
            return None if start < DAY and step * DAY > 100 else DAY
    return epoch_unit(start) or 1


def is_logging_interval(seconds: float) -> bool:
    """Whether loggers offer this time between readings."""
    return bool(np.isclose(seconds, _INTERVALS, rtol=0.002).any())


def counts_round(values: Floats) -> bool:
    """Whether the values rise evenly, apart from falling back to their start now and then."""
    steps = np.diff(values)
    wraps = steps < -np.ptp(values) / 2
    if len(steps) < 20 or wraps.mean() > 0.2 or (step := steps[~wraps].mean()) <= 0:
        return False
    return bool(np.mean(steps > 0) > 0.75 and runs_evenly(np.cumsum(np.where(wraps, step, steps))))


def has_coarse_clock(cells: Cells) -> bool:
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


def runs_evenly(values: Floats) -> bool:
    """A clock without a telling name; no measurement keeps so close to a line."""
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return len(values) >= 20 and step != 0 and np.abs(values - line).max() <= 1.5 * abs(step)
