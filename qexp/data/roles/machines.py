"""Finds the column that names the machines, whose rows must stay on one side of every split.

Each machine leaves its mark on its sensors. A model that trains and is tested on the same machines can
recognise the machine, and so its label, without having learnt anything about faults.
"""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import Column, has_unit, is_whole
from qexp.data.tabular.categories import in_use
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import shorten, some, typed, words
from qexp.errors import UserError

FEWEST = 5  # machines, to fill the default folds
_MANY = 10  # values
_SAMPLED, _GLANCED = 20_000, 256  # rows
_MACHINE = {"machine", "unit", "asset", "device", "equipment", "serial", "vehicle", "specimen", "subject"}
_MACHINE |= {"patient", "maschine", "anlage", "sn", "vin"}
# These may also head a measurement or a state, as `pump` heads a speed or `on` and `off`.
_PERHAPS = {"pump", "motor", "engine", "bearing", "turbine", "compressor", "fan", "gearbox", "robot", "rig"}
_PERHAPS |= {"truck", "battery", "cell", "drive", "disk", "host", "node", "well", "tool", "generator"}
_PERHAPS |= {"batch", "lot", "run", "trial", "session", "experiment", "recording", "file", "filename"}
_ID = {"id", "uid", "uuid", "guid"}
_NUMBERED = _ID | {"no", "nr", "num", "number", "name", "tag", "code", "idx", "index", "key", "serial"}
_ORDINARY = {"mode", "type", "shift", "grade", "recipe", "gear", "state", "status", "category", "kind"}
_ORDINARY |= {"class", "label", "fault", "failure", "error", "alarm", "defect", "phase", "step", "regime"}
_ORDINARY |= {"product", "material", "variant", "operation", "weather", "season", "month", "weekday", "day"}
_CERTAIN, _LIKELY, _IDENTIFIER, _POSSIBLE = range(4)


def machine_columns(cells: Cells, skip: Collection[str]) -> dict[str, Ints]:
    """The columns that are named and filled like a column of machines, the surest first.

    Returns:
        (rows,) codes for each. Rows that name no machine share one.
    """
    found = []
    for name in cells.names:
        rank = None if name in skip else _rank(name)
        if rank is None or holds_dates(cells, name) or _counts_rows(cells, name):
            continue
        numbers = cells.parse(name).values
        numbers = numbers[~np.isnan(numbers)]
        if not is_whole(numbers) or len(pd.unique(numbers)) > max(1, len(cells) / 2):
            continue
        column = cells.categories(name)
        codes = column.codes.astype(np.int64)
        if ((codes < 0).mean() > 0.5 and codes[0] < 0) or len(column.categories) > max(1, len(cells) / 2):
            continue
        if (codes < 0).mean() > 0.5:  # merged cells: each name stands over its rows
            codes = pd.Series(codes).mask(codes < 0).ffill().to_numpy(np.int64)
        codes = pd.factorize(codes, sort=True)[0].astype(np.int64)
        if rank != _POSSIBLE or _reads_as_names(column, codes, numeric=2 * len(numbers) > len(cells)):
            found.append((rank, name, codes))
    found.sort(key=lambda entry: (entry[2].max() + 1 < FEWEST, entry[0], entry[2].max()))
    return {name: codes for _, name, codes in found}


def choose_machines(candidates: Mapping[str, Ints], y: Ints | None) -> str | None:
    """The column to keep together, among those of `machine_columns`; None where there are too few machines.

    Raises:
        UserError: If the labels follow machines that are too few to test on, or two columns compete.
    """
    for name, codes in candidates.items():
        count = codes.max() + 1
        if count < FEWEST:
            if y is not None and count > 1 and _rank(name) != _IDENTIFIER and _explained(codes, y > 0) > 0.1:
                raise _unclear(name, f"has only {count} values, and the labels follow them")
            continue
        rivals = [
            other
            for other, theirs in candidates.items()
            if _rank(other) == _rank(name) and theirs.max() + 1 >= FEWEST and not lies_within(theirs, codes)
        ]
        if rivals:
            raise _unclear(
                name, f"and {some(repr(rival) for rival in rivals)} each repeat like a machine's name"
            )
        if y is not None and min(len(np.unique(codes[side])) for side in (y == 0, y > 0)) == 1:
            raise _unclear(name, "has a single value in all the faults, or in all the normal rows")
        return name
    return None


def refuse_hidden_machines(columns: Mapping[str, Column], y: Ints) -> None:
    """Stop at a column that behaves like a column of machines, whatever it is called.

    Raises:
        UserError: If a column has several values, and the labels follow them.
    """
    for name, column in columns.items():
        if isinstance(column, np.ndarray) and not _repeats(column):
            continue
        ordinary, text = not _ORDINARY.isdisjoint(words(name)), isinstance(column, pd.Categorical)
        if isinstance(column, pd.Categorical):
            used = in_use(column)
            codes = used.codes + np.int64(used.isna().any())  # a gap is a value too
            if len(column.categories) <= FEWEST:
                if not ordinary and _few_machines(codes, y):
                    raise _unclear(
                        name, f"has only {len(column.categories)} values, and the labels follow them"
                    )
                continue
        else:
            codes = pd.factorize(column, sort=True, use_na_sentinel=False)[0]
        sizes = np.bincount(codes)
        # A measurement has rare values at its ends.
        even = text or np.quantile(sizes, 0.1) >= max(2, sizes.mean() / 4)
        if not (even and FEWEST < len(sizes) <= len(y) / 4 and _labels_follow(codes, y)):
            continue
        fixes = _fixes_labels(codes, y, text=text)
        # Over a few numbered steps, even a smooth change looks like a mark.
        doubtful = not text and len(sizes) < _MANY and _explained(codes, y > 0) <= 0.25
        if (ordinary or doubtful) and not fixes:
            continue
        # A quantity such as a rated power may tell machines apart too, but it is as likely to be a setting.
        quantity = isinstance(column, np.ndarray) and (has_unit(name) or not is_whole(column))
        if (fixes and not ordinary and not quantity) or _marks(columns, name, codes, y):
            raise _unclear(name, f"has {len(sizes):,} values, and the labels follow them")


def interleaved_machines(cells: Cells, clock: list[str], skip: Collection[str]) -> str | None:
    """Where a log has several rows for each time, the column that tells them apart, whatever it is called.

    Raises:
        UserError: If that column holds numbers, which may as well count the samples within a second.
    """
    moments = np.zeros(len(cells), np.int64)
    for name in clock:
        moments = pd.factorize(moments * (len(cells) + 1) + cells.spellings(name).codes)[0]
    sizes = np.bincount(moments)
    if not 1 < len(sizes) <= 0.75 * len(cells):
        return None
    numeric = []
    for name in cells.names:
        if name in skip or name in clock or holds_dates(cells, name):
            continue
        column = cells.spellings(name)
        count = len(column.categories) + 1
        if count > 3 * sizes.max() or len(pd.unique(moments * count + column.codes)) < 0.98 * len(cells):
            continue
        if np.isnan(cells.parse(name).values).any():
            return name
        numeric.append(name)
    if numeric:
        raise _unclear(numeric[0], "tells apart the rows that share a time")
    return None


def lies_within(inner: Ints, outer: Ints) -> bool:
    """Whether all the rows with one inner code share one outer code."""
    owner = np.zeros(inner.max() + 1, dtype=np.int64)
    owner[inner] = outer
    return bool(np.array_equal(owner[inner], outer))


def is_machine_name(name: str) -> bool:
    """Whether a column is called as a column of machines or of other identifiers would be."""
    return _rank(name) is not None


def _rank(name: str) -> int | None:
    """How sure a column's name makes it that the column names machines; None where it does not suggest it."""
    parts = words(name)
    if not parts or has_unit(name) or re.search(r"\d", name):  # `pump 2` heads one pump's readings
        return None
    if len(parts) == 1 and parts[0].endswith("id") and parts[0][:-2] in _MACHINE | _PERHAPS:
        parts = [parts[0][:-2], "id"]
    rest = [part for part in parts if part not in _NUMBERED] or parts[:1]
    numbered = len(rest) < len(parts) or "#" in name
    if rest[-1] in _MACHINE and (numbered or len(rest) == 1):
        return _CERTAIN
    if rest[-1] in _PERHAPS and numbered:
        return _LIKELY
    if rest[-1] in _PERHAPS and len(rest) == 1:
        return _POSSIBLE
    if not _ID.isdisjoint((parts[0], parts[-1])) and _ORDINARY.isdisjoint(parts):
        return _IDENTIFIER
    return None


def _counts_rows(cells: Cells, name: str) -> bool:
    """Whether a long column has no repeat in a sample, which is far sooner seen than by counting."""
    if len(cells) < 20_000:
        return False
    # Values that each come twice would repeat about 32 times in a sample of this size.
    sample = np.unique(np.random.default_rng(0).integers(len(cells), size=int(8 * np.sqrt(len(cells)))))
    return len(cells.table[name].take(sample).unique()) == len(sample)


def _repeats(column: Floats) -> bool:
    """Whether a column of numbers may have few values, which a sample shows far sooner than counting."""
    if is_whole(column[:_GLANCED]):
        return True
    sample = column[:: len(column) // _GLANCED + 1]
    return len(pd.unique(sample)) <= len(sample) / 2


def _reads_as_names(column: pd.Categorical, codes: Ints, *, numeric: bool) -> bool:
    """Names hold a digit. Numbers that name things each fill one stretch of rows, or equally many."""
    if not numeric:
        return all(re.search(r"\d", value) for value in column.categories[:100])
    sizes = np.bincount(codes)
    stretches = np.count_nonzero(np.diff(codes)) + 1
    return len(sizes) >= FEWEST and bool(stretches == len(sizes) or np.ptp(sizes) <= 1)


def _explained(codes: Ints, values: np.ndarray) -> float:
    """The share of the variance of (rows,) values that the codes explain, beyond chance."""
    sizes, centred = np.bincount(codes), values - values.mean()
    total, between = centred @ centred, np.bincount(codes, weights=centred) ** 2 @ (1 / np.maximum(sizes, 1))
    freedom = max(len(codes) - np.count_nonzero(sizes), 1)
    return float(1 - (1 - between / total) * (len(codes) - 1) / freedom) if total else 0.0


def _labels_follow(codes: Ints, y: Ints) -> bool:
    """Whether the classes' shares differ between the codes, by a chi-squared test at 1 %."""
    classes = y.max() + 1
    table = np.bincount(codes * classes + y, minlength=(codes.max() + 1) * classes).reshape(-1, classes)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(y)
    statistic = ((table - expected) ** 2 / np.maximum(expected, 1e-12)).sum()
    freedom = (len(table) - 1) * (classes - 1)
    return bool(chdtrc(freedom, statistic) < 0.01)


def _fixes_labels(codes: Ints, y: Ints, *, text: bool) -> bool:
    """Whether many values all but settle the label, other than as kinds of fault or a measurement do."""
    sizes = np.bincount(codes)
    faulty = np.bincount(codes, weights=y > 0) > sizes * np.mean(y > 0)
    healthy = sizes[~faulty]
    if faulty.sum() < 2 or len(healthy) < 3 or healthy.max() > 0.7 * healthy.sum():  # kinds of fault
        return False
    if text:
        return _explained(codes, y > 0) > 0.5
    # A measurement's faults lie at one end or at both.
    return _explained(codes, y > 0) > 0.9 and bool(np.count_nonzero(np.diff(faulty)) > 3)


def _few_machines(codes: Ints, y: Ints) -> bool:
    """Whether a few values fix the label. A kind of fault does too, but the normal rows share one value."""
    sizes = np.bincount(codes)
    healthy = sizes[np.bincount(codes[np.flatnonzero(y)], minlength=len(sizes)) < sizes / 2]
    if len(healthy) < 2 or len(healthy) == len(sizes) or len(sizes) > len(y) / 4:
        return False
    return bool(healthy.max() <= 0.7 * healthy.sum()) and _explained(codes, y > 0) > 0.9


def _marks(columns: Mapping[str, Column], name: str, codes: Ints, y: Ints) -> bool:
    """Whether the measurements differ from one value of a column to the next, as between machines.

    Only normal rows count, since values with more faults would differ through those alone.
    """
    rows = np.flatnonzero(y == 0)
    rows = np.random.default_rng(0).choice(rows, _SAMPLED, replace=False) if len(rows) > _SAMPLED else rows
    codes = pd.factorize(codes[rows], sort=True)[0]
    sizes, shares = np.bincount(codes), []
    if len(sizes) < 4 or sizes.max() > 0.7 * len(rows):  # as with kinds of fault
        return False
    text = isinstance(columns[name], pd.Categorical)
    others = [column for other, column in columns.items() if other != name and isinstance(column, np.ndarray)]
    for column in others[:100]:
        values = pd.Series(column[rows]).rank(pct=True).fillna(0.5).to_numpy()  # no wild cell hides a mark
        if np.ptp(values) == 0:
            continue
        if text:
            shares.append(_explained(codes, values))
        else:  # along a setting such as a speed they change smoothly, which second differences cancel
            means = np.bincount(codes, weights=values) / sizes
            shares.append(np.median(np.diff(means, 2) ** 2) / 3 / values.var())
    # In either case the second term is about the most that sampling alone would give.
    if text:
        return sum(shares) > 0.2 + 4 * np.sqrt(2 * len(sizes) * len(shares)) / len(rows)
    return bool(shares) and float(np.mean(shares)) > 0.15 + 1.5 * len(sizes) / len(rows)


def _unclear(name: str, why: str) -> UserError:
    return UserError(
        f"'{shorten(name)}' {why}. If it names machines, set dataset.group={typed(name)} to test on "
        "unseen ones. To split the rows whatever their machine, set dataset.group=none."
    )
