"""Recognises timestamps and puts them in order."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from qexp.arrays import Floats
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import DAY, unwind, without_zone_names
from qexp.errors import UserError, require

_MONTH = r"(jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_CLOCK = r"(\d{1,3}:\d\d|\d+:\d\d:\d\d)([.,]\d+)?( ?[ap]m)?$"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d))($|[ t_,.])|\d{8}[t_ ]\d\d:?\d\d|\d{4}年\d"
    r"|(\d\d? \d\d? \d{4}|\d{4} \d\d? \d\d?),? +\d\d?:\d\d|[0-3]\d [0-3]\d (19|20)\d\d$"
    rf"|(\w+,? )?(\d\d?\.?[- /]?{_MONTH}[- /,]*\d\d|{_MONTH} +\d\d?,? +\d\d)|{_CLOCK}"
    r"|\d{4} (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(r?uary|ch|il|e|y|ust|t?ember|ober)?$",
    re.IGNORECASE,
)
_DAY_AND_MONTH = r"^(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)\b"


def is_date(cell: str) -> bool:
    """Whether a cell is a date, a time of day or both."""
    return bool(_DATE.match(cell.strip()))


def is_time_of_day(cell: str) -> bool:
    """Whether a cell is a time without a date."""
    return bool(re.match(_CLOCK, cell.strip(), re.IGNORECASE))


def holds_dates(cells: Cells, name: str) -> bool:
    """Whether most of a column's cells are dates or times."""
    if name in cells.in_matrix:
        return False
    column = cells.table[name]
    if pa.types.is_temporal(column.type) or _fits_format(cells, name):
        return True
    sample = _sample(column) if pa.types.is_string(column.type) else []
    return 2 * sum(map(is_date, sample)) > len(sample)


def with_time_of_day(cells: Cells, name: str) -> np.ndarray:
    """(rows,) which of a column's dates are written with a time."""
    if _fits_format(cells, name):
        return np.full(len(cells), bool(re.search("%[HI]", str(cells.options.date_format))))
    return cells.text(name).str.contains(r":|\d[Tt_ ]\d{4}").to_numpy(bool)


def check_date_format(cells: Cells) -> None:
    """Refuse a `dataset.date_format` that fits no column of a training file."""
    require(
        cells.options.date_format is None or any(_fits_format(cells, name) for name in cells.names),
        f"No column of {cells.origin} is written as dataset.date_format='{cells.options.date_format}'. "
        "Spell out the whole cell: 31 01 2024 13:00 is '%d %m %Y %H:%M'.",
    )


def _sample(column: pa.ChunkedArray) -> list[str]:
    if column.null_count:
        column = column[:1000].drop_null() or column.drop_null()
    cells = column.slice(0, 15).to_pylist()
    return [str(cell).strip() for cell in cells]


def _fits_format(cells: Cells, name: str) -> bool:
    """Whether most of a column's first cells are written as `dataset.date_format` says."""
    if cells.options.date_format is None or name in cells.in_matrix:
        return False
    seconds = _formatted(pd.Series(_sample(cells.table[name]), dtype="str"), cells.options.date_format)
    return bool(2 * np.isnan(seconds).sum() < len(seconds))


def _formatted(text: pd.Series, form: str | None) -> Floats:
    stamps = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    return (stamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()


def times(cells: Cells, name: str) -> Floats:
    """(rows,) numbers that put the rows in time order: seconds for dates, else the column's numbers.

    Where the clock was put back at the end of summer time, the times after the step go on rising, so
    they lie an hour later than they are written.
    """
    values = written_times(cells, name)
    return unwind(values) if holds_dates(cells, name) else values


def written_times(cells: Cells, name: str) -> Floats:
    """Like `times`, but each cell on its own, so that a repeated clock hour has the same times twice."""
    values = _dates(cells, name) if holds_dates(cells, name) else cells.parse(name).values
    if np.isnan(values).any():
        form = cells.options.date_format
        raise UserError(
            f"{cells.where(name, int(np.isnan(values).argmax()))} is not a time"
            + (f" in dataset.date_format='{form}'. " if form else ". ")
            + "dataset.time needs a date or a number in each row. 2024-01-31 13:00:00 is always understood, "
            "and dataset.date_format describes any other spelling, such as '%d %m %Y %H:%M'."
        )
    return values


def has_open_order(cells: Cells, name: str) -> bool:
    """Whether a column's dates end with the year, and no option says which of day and month is first."""
    first = _sample(cells.table[name])[:1]
    settled = cells.options.dayfirst is not None or _fits_format(cells, name)
    return not settled and any(re.match(_DAY_AND_MONTH, cell) for cell in first)


def stated_dayfirst(text: pd.Series) -> bool | None:
    """Whether dates have the day first, where their own spelling proves it."""
    text = text[text.str.match(_DAY_AND_MONTH)]
    if text.empty:
        return None
    # Nobody writes month.day.year.
    if text.str.match(r"\d+\.").all() or text.str.match(r"(1[3-9]|[23]\d)[-/. ]").any():
        return True
    return False if text.str.match(r"\d\d?[-/. ](1[3-9]|[23]\d)[-/. ]").any() else None


def day_and_month_swapped(time: float) -> float:
    """The other reading of a date such as 03/01/2024, or the same time if there is none."""
    moment = pd.Timestamp(time, unit="s")
    return time if moment.day > 12 else moment.replace(month=moment.day, day=moment.month).timestamp()


def _dates(cells: Cells, name: str) -> Floats:
    if _fits_format(cells, name):
        return _formatted(cells.text(name).str.strip(), cells.options.date_format)
    with suppress(pa.ArrowException):  # plain ISO 8601, at Arrow's speed
        return (
            cells.table[name].cast(pa.timestamp("us")).to_numpy() - np.datetime64(0, "s")
        ) / np.timedelta64(1, "s")
    text = (
        cells.text(name).str.replace("[\xa0\u202f]", " ", regex=True).str.strip()
    )  # spaces that never break
    text = text.str.replace(r"(:\d\d),(\d)", r"\1.\2", regex=True)
    text = text.str.replace(r"^(\d{4}) (\d\d?) (\d\d?)\b", r"\1-\2-\3", regex=True)
    text, offsets = without_zone_names(text, cells.origin)
    text, days = _within_a_day(text)
    return _parse(cells, name, text) + DAY * days - offsets


def _within_a_day(text: pd.Series) -> tuple[pd.Series, Floats]:
    """With a duration such as `26:00:00` as `2:00:00`, and the (rows,) whole days that were taken off."""
    long = text.str.match(r"(2[4-9]|[3-9]\d|\d{3,}):\d\d:\d\d").to_numpy()
    days = np.zeros(len(text))
    if not long.any():
        return text, days
    parts = text[long].str.partition(":")
    days[long], hours = divmod(parts[0].astype(int), 24)
    return text.mask(long, hours.astype("str") + ":" + parts[2]), days


def _parse(cells: Cells, name: str, text: pd.Series) -> Floats:
    text = text.mask(text.str.match(_CLOCK, case=False), "1970-01-01 " + text)
    open_order = text.str.match(_DAY_AND_MONTH)
    if not open_order.any():
        return _seconds(text)
    dayfirst = cells.options.dayfirst
    if dayfirst is None:
        dayfirst = stated_dayfirst(text)
    text = text.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])([7-9]\d)\b", r"\g<1>19\2", regex=True)
    text = text.str.replace(r"^(\d\d?[-/.]\d\d?[-/.])(\d\d)\b", r"\g<1>20\2", regex=True)

    def read(order: str) -> Floats:
        return _seconds(text.str.replace(_DAY_AND_MONTH, order, regex=True))

    if dayfirst is not None:
        return read(r"\3-\2-\1" if dayfirst else r"\3-\1-\2")
    by_day, by_month = read(r"\3-\2-\1"), read(r"\3-\1-\2")
    # Two readings that agree on the order of the rows need no question.
    if not np.array_equal(np.argsort(by_day, kind="stable"), np.argsort(by_month, kind="stable")):
        raise UserError(
            f"{cells.where(name, int((by_day != by_month).argmax()))} could be day first or month first. "
            "Set dataset.dayfirst=true or dataset.dayfirst=false."
        )
    # The wrong reading turns each midnight into a month.
    span_by_day, span_by_month = (pd.Series(each).diff().abs().sum() for each in (by_day, by_month))
    return by_month if span_by_month < span_by_day else by_day


def _seconds(text: pd.Series) -> Floats:
    """Seconds since 1970 in UTC, NaN where unreadable; the slow cell-by-cell parser gets what is left."""
    seconds = np.full(len(text), np.nan)
    with warnings.catch_warnings(action="ignore"):
        for attempt in "ISO8601", "guessed", "guessed", "mixed":
            left = np.isnan(seconds) & text.notna().to_numpy()
            if attempt == "mixed":  # it would swap an impossible month with the day
                left &= ~text.str.match(r"\d{4}-(1[3-9]|[2-9]\d)-").to_numpy()
            if not left.any():
                break
            form = guess_datetime_format(text[left].iloc[0]) if attempt == "guessed" else attempt
            if form and not form.startswith("%Y-%d"):
                seconds[left] = _formatted(text[left], form)
    return seconds
