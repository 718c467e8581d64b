"""Finds the column that names the machines, whose rows must stay on one side of every split.

Each machine leaves its mark on its sensors. A model that trains and is tested on the same machines can
recognise the machine, and so its label, without having learnt anything about faults.
"""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.roles.columns import has_unit, is_whole
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import shorten, some, typed, words
from qexp.errors import UserError

FEWEST = 5  # machines, to fill the default folds
_MACHINE = {"machine", "unit", "asset", "device", "equipment", "serial", "vehicle", "specimen", "subject"}
_MACHINE |= {"patient", "maschine", "anlage", "sn", "vin"}
# These may also head a measurement or a state, as `pump` heads a speed or `on` and `off`.
_PERHAPS = {"pump", "motor", "engine", "bearing", "turbine", "compressor", "fan", "gearbox", "robot", "rig"}
_PERHAPS |= {"truck", "battery", "cell", "drive", "disk", "host", "node", "well", "tool", "generator"}
_PERHAPS |= {"batch", "lot", "run", "trial", "session", "experiment", "recording", "file", "filename"}
_ID = {"id", "uid", "uuid", "guid"}
_NUMBERED = _ID | {"no", "nr", "num", "number", "name", "tag", "code", "idx", "index", "key", "serial"}
ORDINARY = {"mode", "type", "shift", "grade", "recipe", "gear", "state", "status", "category", "kind"}
ORDINARY |= {"class", "label", "fault", "failure", "error", "alarm", "defect", "phase", "step", "regime"}
ORDINARY |= {"product", "material", "variant", "operation", "weather", "season", "month", "weekday", "day"}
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
            if y is not None and count > 1 and _rank(name) != _IDENTIFIER and explained(codes, y > 0) > 0.1:
                raise unclear(name, f"has only {count} values, and the labels follow them")
            continue
        rivals = [
            other
            for other, theirs in candidates.items()
            if _rank(other) == _rank(name) and theirs.max() + 1 >= FEWEST and not lies_within(theirs, codes)
        ]
        if rivals:
            raise unclear(
                name, f"and {some(repr(rival) for rival in rivals)} each repeat like a machine's name"
            )
        if y is not None and min(len(np.unique(codes[side])) for side in (y == 0, y > 0)) == 1:
            raise unclear(name, "has a single value in all the faults, or in all the normal rows")
        return name
    return None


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
        raise unclear(numeric[0], "tells apart the rows that share a time")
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
    if not _ID.isdisjoint((parts[0], parts[-1])) and ORDINARY.isdisjoint(parts):
        return _IDENTIFIER
    return None


def _counts_rows(cells: Cells, name: str) -> bool:
    """Whether a long column has no repeat in a sample, which is far sooner seen than by counting."""
    if len(cells) < 20_000:
        return False
    # Values that each come twice would repeat about 32 times in a sample of this size.
    sample = np.unique(np.random.default_rng(0).integers(len(cells), size=int(8 * np.sqrt(len(cells)))))
    return len(cells.table[name].take(sample).unique()) == len(sample)


def _reads_as_names(column: pd.Categorical, codes: Ints, *, numeric: bool) -> bool:
    """Names hold a digit. Numbers that name things each fill one stretch of rows, or equally many."""
    if not numeric:
        return all(re.search(r"\d", value) for value in column.categories[:100])
    sizes = np.bincount(codes)
    stretches = np.count_nonzero(np.diff(codes)) + 1
    return len(sizes) >= FEWEST and bool(stretches == len(sizes) or np.ptp(sizes) <= 1)


def explained(codes: Ints, values: np.ndarray) -> float:
    """The share of the variance of (rows,) values that the codes explain, beyond chance."""
    sizes, centred = np.bincount(codes), values - values.mean()
    total, between = centred @ centred, np.bincount(codes, weights=centred) ** 2 @ (1 / np.maximum(sizes, 1))
    freedom = max(len(codes) - np.count_nonzero(sizes), 1)
    return float(1 - (1 - between / total) * (len(codes) - 1) / freedom) if total else 0.0


def unclear(name: str, why: str) -> UserError:
    """The stop at a column that may name machines, with both choices."""
    return UserError(
        f"'{shorten(name)}' {why}. If it names machines, set dataset.group={typed(name)} to test on "
        "unseen ones. To split the rows whatever their machine, set dataset.group=none."
    )
