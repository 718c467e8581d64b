"""Finds the column that puts a file's rows in time order."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.dataset import YEAR_1971
from qexp.data.roles.columns import is_timestamp
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY
from qexp.data.tabular.dates import holds_dates, is_date, times
from qexp.errors import UserError

_ENDS = 30  # of a very wide file, only so many columns at either end can be other than samples


def timestamp_columns(cells: Cells) -> list[str]:
    """The columns that hold dates, times of day, or numbers that are named and behave like a clock."""
    names = cells.names
    if len(names) > 10 * _ENDS:
        names = names[:_ENDS] + names[-_ENDS:]
    numbered = re.compile(r"\D{0,4}\d+").fullmatch  # `t17` is a sample
    return [
        name
        for name in names
        if holds_dates(cells, name) or (not numbered(name) and is_timestamp(cells, name))
    ]


def find_timeline(cells: Cells, stamps: Sequence[str]) -> tuple[list[str], Floats] | None:
    """The timestamp among these columns that orders the rows, or a date and a time of day that do.

    Of several timestamps the one with the most different values is taken: a date of installation or of
    the last repair has few.

    Returns:
        The columns, and (rows,) times. None where no column gives an order.
    """
    read = {name: values for name in stamps if (values := _readable(cells, name)) is not None}
    choices = [([name], values) for name, values in read.items()]
    days = [name for name, values in read.items() if values.min() > YEAR_1971 and not (values % DAY).any()]
    clocks = [name for name, values in read.items() if values.max() < YEAR_1971 and holds_dates(cells, name)]
    if days and clocks:
        choices = [([day, clocks[0]], read[day] + read[clocks[0]] % DAY) for day in days] + choices
    if len(choices) > 1:
        choices.sort(key=lambda choice: -len(pd.unique(choice[1])))
    return next((choice for choice in choices if np.ptp(choice[1])), None)


def _readable(cells: Cells, name: str) -> Floats | None:
    """A column's times, where a row that has none takes that of the row before. None if most have none."""
    column = replace(cells, table=cells.table.select([name]))
    try:
        return times(column, name)
    except UserError as error:
        if holds_dates(cells, name):
            known = cells.text(name).fillna("").map(is_date).to_numpy(bool)
        else:
            known = ~np.isnan(cells.parse(name).values)
        if known.all():
            raise UserError(f"{error} To ignore the rows' order, set dataset.time=none.") from None
    if known.mean() < 0.5:
        return None
    values = np.full(len(cells), np.nan)
    values[known] = times(column.take(np.flatnonzero(known)), name)
    return pd.Series(values).ffill().bfill().to_numpy()
