"""Tells measurements and categories from identifiers and timestamps."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qexp.arrays import Floats
from qexp.data.roles.labels import leaning
from qexp.data.tabular.categories import in_use
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.clocks import epoch_unit
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import words

IDENTIFIER, COUNTER, TIMESTAMP = "identifier", "row counter", "timestamp"
IDENTIFYING = IDENTIFIER, COUNTER, TIMESTAMP
MAX_CATEGORIES = 200
MANY_VALUES = f"text with over {MAX_CATEGORIES} different values"

Column: TypeAlias = Floats | pd.Categorical

# A name proposes a meaning, which the data summary shows. It never switches a check off.
_ID = {"id", "uid", "udi", "uuid", "guid", "serial"}
NUMBERED = _ID | {"no", "nr", "num", "number", "index", "idx", "key", "row", "record", "unnamed"}
STAMP = {"timestamp", "stamp", "datetime", "date", "datenum", "datum", "zeitstempel", "unixtime"}
_CLOCK = {"time", "zeit", "t", "ts", "epoch", "elapsed", "unix", "utc", "s", "sec", "ms", "seconds"}
_LABEL = {"label", "labels", "class", "target", "fault", "faulty", "failure", "failed", "anomaly", "defect"}
_BOOKKEEPING = {
    "note",
    "notes",
    "comment",
    "comments",
    "remark",
    "remarks",
    "description",
    "file",
    "filename",
}
_BOOKKEEPING |= {"source", "operator", "author", "user", "site", "plant", "location", "version", "shift"}
_BOOKKEEPING |= {"batch", "lot", "session", "experiment", "trial", "year", "month", "week", "day", "weekday"}
# With more rows that lack every measurement, those are occasional, as a laboratory's are.
_MOST_DEAD = 0.2


def interpret(cells: Cells, name: str, *, keep: bool = False) -> Column | str:
    """A column as an input, or one of `IDENTIFYING`, which `keep` rules out."""
    if holds_dates(cells, name):
        return cells.categories(name) if keep else TIMESTAMP
    parts = words(name)
    called_id = not keep and bool(parts) and (parts[-1] in _ID or parts[0] in _ID)
    # `Id` is also a motor's direct-axis current, which has fractions.
    if called_id and _has_no_fractions(cells, name):
        return IDENTIFIER
    numbers = None if name in cells.nominal else cells.numbers_if_any(name)
    if numbers is not None:
        return numbers if keep else _numbering(cells, name, parts, numbers) or numbers
    column = cells.table[name]
    distinct, filled = len(cells.spellings(name).categories), len(column) - column.null_count
    if not keep and (distinct > max(20, filled / 2) or distinct == len(column) >= 8):
        return TIMESTAMP if STAMP.intersection(parts) else IDENTIFIER
    return cells.categories(name)


def is_continuous(cells: Cells, name: str) -> bool:
    """Whether a column's first rows already show a measurement, whose spelling will not be needed."""
    if not pa.types.is_string(cells.table[name].type) or name in cells.nominal:
        return False
    values, bad, _ = cells.parse(name)
    varied = bad is None and len(np.unique(values[np.floor(values) < values])) > 30
    return varied and not _numbering(cells, name, words(name), values)


def useless(name: str, column: Column) -> str | None:
    """Why a column can teach a model nothing, if that is so.

    A column that never varies is of use, since a change in it is an alarm, unless its name shows that it
    will change in any case, as a `batch` or a `year` will.
    """
    if not _BOOKKEEPING.isdisjoint(words(name)[-1:]) and only_value(column) is not None:
        return "constant"
    if isinstance(column, pd.Categorical):
        count = len(in_use(column).categories)
        if count > MAX_CATEGORIES:
            return MANY_VALUES
        return None if count else "empty"
    return "empty" if np.isnan(column[:1]).all() and np.isnan(column).all() else None


def only_value(column: Column) -> float | str | None:
    """The value of a column that never varies, gaps aside."""
    if isinstance(column, pd.Categorical):
        values = in_use(column).categories
        return str(values[0]) if len(values) == 1 else None
    if len(column) > 1 and (column[0] < column[1] or column[0] > column[1]):  # as in most measurements
        return None
    if np.fmin.reduce(column[:100]) < np.fmax.reduce(column[:100]):
        return None
    low, high = np.fmin.reduce(column), np.fmax.reduce(column)
    return float(low) if low == high else None


def measurements(columns: Mapping[str, Column]) -> list[str]:
    """The measurements among inputs that vary, where a row without any of them is a dead one.

    That is so if some of the inputs, but no more than half, are categories or codes, and few rows are such.
    """
    found = [
        name
        for name, column in columns.items()
        if not isinstance(column, pd.Categorical) and not _is_code(column[:: len(column) // 1000 + 1])
    ]
    if not len(found) < len(columns) <= 2 * len(found):
        return []
    samples = (columns[name][:: len(columns[name]) // 1000 + 1] for name in found)
    return found if np.isnan(list(samples)).all(axis=0).mean() <= _MOST_DEAD else []


def _is_code(values: Floats) -> bool:
    return is_whole(values) and len(np.unique(values)) <= 5


def looks_like_label(name: str, column: Column) -> bool:
    """Whether a column has few values, and a label's name or a label's words."""
    parts = words(name)
    parts = (
        parts[:-1] if parts[1:] and parts[-1] in ("type", "code", "condition", "flag", "status") else parts
    )
    values = column.categories[:20] if isinstance(column, pd.Categorical) else ()
    leanings = {leaning(value) for value in values if len(value) > 1}
    verdicts = leanings >= {-1, 1} or (
        -1 in leanings and not {"state", "status", "condition"}.isdisjoint(parts)
    )
    if parts == ["y"] or not _LABEL.isdisjoint(parts[-1:]) or marks_changes(name):
        return few_classes(column) or only_value(column) is not None
    return verdicts and few_classes(column)


def marks_changes(name: str) -> bool:
    """Whether a column is named as the label that marks where a fault starts and ends."""
    return "changepoint" in "".join(words(name))


def few_classes(column: Column) -> bool:
    """Whether a column holds from 2 to 20 categories or whole numbers, each many times."""
    if not isinstance(column, pd.Categorical) and not is_whole(column):
        return False
    return 2 <= pd.Series(column).nunique() <= min(20, len(column) / 3)


def is_whole(values: Floats) -> bool:
    """Whether every value is a whole number or a gap."""
    if any(value % 1 > 0 for value in values[:5].tolist()):  # as in most measurements
        return False
    return not (np.floor(values) < values).any()


def has_unit(name: str) -> bool:
    """Whether a column's name has a unit in brackets, which only a measurement has."""
    return bool(re.search(r"[(\[].+[)\]]", name))


def is_timestamp(cells: Cells, name: str) -> bool:
    """Whether a column of numbers is named like a clock, and runs like one."""
    parts = words(name)
    if STAMP.isdisjoint(parts) and _CLOCK.isdisjoint(parts):
        return False
    values = cells.parse(name).values
    values = values[~np.isnan(values)]
    return len(values) >= 3 and _is_clock(parts, values)


def _has_no_fractions(cells: Cells, name: str) -> bool:
    column = cells.table[name]
    if pa.types.is_integer(column.type):
        return True
    if pa.types.is_string(column.type) and pc.all(pc.ascii_is_alnum(column)).as_py():
        return True
    return is_whole(cells.parse(name).values)


def _numbering(cells: Cells, name: str, parts: list[str], numbers: Floats) -> str | None:
    """Numbers are measurements unless they count the rows, or their name and their pattern both say so."""
    timely = not (STAMP.isdisjoint(parts) and _CLOCK.isdisjoint(parts))
    if not timely and not is_whole(numbers[:20]):
        return None  # as most measurements do, without a look at their other rows
    padded = _is_padded(cells, name) and not has_unit(name)
    if not timely and not padded and _repeats(numbers[:1000]):
        return None  # only padded text may repeat and still be an identifier
    values = numbers[~np.isnan(numbers)]
    if len(values) < 3:
        return None
    if _is_clock(parts, values):
        return TIMESTAMP
    if not is_whole(values):
        return None
    ordered = np.sort(values)
    distinct = 1 + np.count_nonzero(np.diff(ordered))
    if distinct == len(values) and not has_unit(name):
        # A measurement that filled its range as densely would repeat itself.
        consecutive = np.median(np.diff(ordered)) == 1
        if consecutive and len(values) >= (8 if (np.abs(np.diff(values)) == 1).all() else 20):
            return COUNTER
        blank_name = cells.named and name.isdecimal() and sum(map(str.isdecimal, cells.names[:50])) == 1
        if blank_name or NUMBERED.intersection(parts[-1:]) or name in ("#", "__index_level_0__"):
            return IDENTIFIER
    return IDENTIFIER if padded and 2 * distinct > len(values) else None


def _ticks_evenly(values: Floats) -> bool:
    """Whether nearly all values differ and, once sorted, rise by one step, as durations never do."""
    steps = np.diff(np.sort(values))
    usual = np.median(steps)
    return bool(len(steps) >= 20 and usual > 0 and np.isclose(steps, usual, rtol=0.05, atol=0).mean() >= 0.9)


def _is_padded(cells: Cells, name: str) -> bool:
    """Whether a column's numbers are written with zeros in front."""
    if name in cells.in_matrix or not pa.types.is_string(cells.table[name].type):
        return False
    return bool(pc.any(pc.match_substring_regex(cells.table[name][:100], r"^0\d{4,}$")).as_py())


def _repeats(values: Floats) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


def _is_clock(parts: list[str], values: Floats) -> bool:
    if STAMP.intersection(parts[-1:]) or parts[:1] == ["timestamp"]:
        return True
    if _CLOCK.isdisjoint(parts):
        return False
    steps = np.diff(values)
    one_way = max((steps >= 0).mean(), (steps <= 0).mean()) >= 0.9 and steps.any()
    if {"time", "zeit", "ts", "epoch"}.intersection(parts):
        since_1970 = epoch_unit(values.min()) and epoch_unit(values.max())
        if since_1970 or (_CLOCK.issuperset(parts) and (one_way or _ticks_evenly(values))):
            return True
    # A lone `T` may be a temperature, which is never this regular.
    return bool(
        parts == ["t"] and one_way and np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() >= 0.9
    )
