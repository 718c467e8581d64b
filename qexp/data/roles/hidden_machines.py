"""Stops at columns that behave like a column of machines, although their names do not say so."""

from collections.abc import Collection, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from qexp.arrays import Floats, Ints
from qexp.data.roles.columns import Column, has_unit, is_whole
from qexp.data.roles.machines import FEWEST, ORDINARY, explained, is_machine_name, unclear
from qexp.data.tabular.categories import in_use
from qexp.data.tabular.names import shorten, words

_MANY = 10  # values
_SAMPLED, _GLANCED = 20_000, 256  # rows
_MOST_PAIRED = 8  # columns
_HELD = 0.25  # the share of the rows at which a held value may change
_SMOOTH = 0.4  # the correlation between the counts of neighbouring values


def refuse_hidden_machines(columns: Mapping[str, Column], y: Ints, time: Floats | None) -> None:
    """Stop at a column, or a pair such as a site and a line, whose values may be machines.

    Args:
        columns: (rows,) inputs.
        y: (rows,) classes.
        time: (rows,) times, if the rows have any.

    Raises:
        UserError: If there are several values, and the labels follow them.
    """
    few: dict[str, Ints] = {}
    for name, column in columns.items():
        if (codes := _codes(column)) is None:
            continue
        count = codes.max() + 1
        if _names_machines(columns, name, codes, y, time):
            amount = f"only {count}" if count <= FEWEST else f"{count:,}"
            raise unclear(name, f"has {amount} values, and the labels follow them")
        if 1 < count <= 2 * _MANY and len(few) < _MOST_PAIRED and not _is_ordinary(name):
            few[name] = codes
    # Two columns of numbers are more likely to be the settings of a trial.
    for larger, smaller in combinations(sorted(few, key=lambda name: -few[name].max()), 2):
        codes = few[larger] * (few[smaller].max() + 1) + few[smaller]
        named = any(isinstance(columns[name], pd.Categorical) for name in (larger, smaller))
        if not named or not _MANY <= np.count_nonzero(np.bincount(codes)) <= len(y) / 4:
            continue
        codes = pd.factorize(codes)[0]
        alone = max(explained(few[name], y > 0) for name in (larger, smaller))
        fixes = alone < 0.9 < explained(codes, y > 0) and _fixes_labels(codes, y, text=True)
        if fixes and _marks(columns, (larger, smaller), codes, y, text=True):
            raise unclear(larger, f"and '{shorten(smaller)}' together fix the label")


def _names_machines(
    columns: Mapping[str, Column], name: str, codes: Ints, y: Ints, time: Floats | None
) -> bool:
    column, count = columns[name], codes.max() + 1
    ordinary, text = _is_ordinary(name), isinstance(column, pd.Categorical)
    if count <= FEWEST:
        return text and not ordinary and _few_machines(codes, y)
    if count > len(y) / (2 if text else 4) or not _labels_follow(codes, y):
        return False
    fixes = _fixes_labels(codes, y, text=text)
    # Over a few numbered steps, even a smooth change looks like a mark.
    doubtful = not text and count < _MANY and explained(codes, y > 0) <= 0.25
    # Stock sizes, such as plates' thicknesses, have ragged counts too.
    doubtful = doubtful or not (text or _are_even(np.bincount(codes)) or is_machine_name(name))
    if (ordinary or doubtful) and not fixes:
        return False
    # A quantity such as a rated power may tell machines apart too, but it is as likely to be a setting.
    if isinstance(column, np.ndarray) and (has_unit(name) or not is_whole(column)):
        held = time is not None and _is_held(codes, y, time)
        return not held and _marks(columns, [name], codes, y, text=False)
    return (fixes and not ordinary) or _marks(columns, [name], codes, y, text=text)


def _is_held(codes: Ints, y: Ints, time: Floats) -> bool:
    """Whether each value lasts for a while, as a set point does, and does not return with the same label.

    Blocks of time keep such a stretch together.
    """
    order = np.argsort(time, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    middles = order[starts + np.diff(starts, append=len(y)) // 2]
    return len(starts) < _HELD * len(y) and not _labels_follow(codes[middles], y[middles])


def _is_ordinary(name: str) -> bool:
    return not ORDINARY.isdisjoint(words(name))


def _codes(column: Column) -> Ints | None:
    """(rows,) from 0, rising with a number's value; None for a measurement. A gap is a value too."""
    if isinstance(column, pd.Categorical):
        used = in_use(column)
        return used.codes + np.int64(used.isna().any())
    sample = column[:: len(column) // _GLANCED + 1]
    if not is_whole(sample) and len(pd.unique(sample)) > len(sample) / 2:
        return None
    if _fills_like_a_measurement(_counts(column)):
        return None
    return pd.factorize(column, sort=True, use_na_sentinel=False)[0]


def _counts(column: Floats) -> Ints:
    """How many rows have each value, from the least value to the greatest."""
    steps = column - column.min()
    if not (steps.max() < 10 * len(column) and is_whole(column)):
        return np.unique(column, return_counts=True)[1]
    sizes = np.bincount(steps.astype(np.int64))  # which is far quicker than sorting
    return sizes[sizes > 0]


def _are_even(sizes: Ints) -> bool:
    return bool(np.quantile(sizes, 0.1) >= max(2, sizes.mean() / 4))


def _fills_like_a_measurement(sizes: Ints) -> bool:
    """Whether the values' counts run smoothly down to rare ones. Machines' are even, or else ragged."""
    if _are_even(sizes):
        return False
    # By chance alone, the square root of a count varies by a half, and this median is about 0.8.
    if len(sizes) < _MANY or np.median(np.abs(np.diff(np.sqrt(sizes), 2))) < 2:
        return True
    # Some instruments favour even values, so the next value but one is compared too.
    logs = np.log(sizes) - np.log(sizes).mean()
    return bool(max(logs[lag:] @ logs[:-lag] for lag in (1, 2)) > _SMOOTH * logs @ logs)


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
        return explained(codes, y > 0) > 0.5
    # A measurement's faults lie at one end or at both.
    return explained(codes, y > 0) > 0.9 and bool(np.count_nonzero(np.diff(faulty)) > 3)


def _few_machines(codes: Ints, y: Ints) -> bool:
    """Whether a few values fix the label. A kind of fault does too, but the normal rows share one value."""
    sizes = np.bincount(codes)
    healthy = sizes[np.bincount(codes[np.flatnonzero(y)], minlength=len(sizes)) < sizes / 2]
    if len(healthy) < 2 or len(healthy) == len(sizes) or len(sizes) > len(y) / 4:
        return False
    return bool(healthy.max() <= 0.7 * healthy.sum()) and explained(codes, y > 0) > 0.9


def _marks(
    columns: Mapping[str, Column], names: Collection[str], codes: Ints, y: Ints, *, text: bool
) -> bool:
    """Whether the measurements differ from one code of the named columns to the next, as between machines.

    Only normal rows count, since values with more faults would differ through those alone.
    """
    rows = np.flatnonzero(y == 0)
    rows = np.random.default_rng(0).choice(rows, _SAMPLED, replace=False) if len(rows) > _SAMPLED else rows
    codes = pd.factorize(codes[rows], sort=True)[0]
    sizes, shares = np.bincount(codes), []
    if len(sizes) < 4 or sizes.max() > 0.7 * len(rows):  # as with kinds of fault
        return False
    others = [
        column for other, column in columns.items() if other not in names and isinstance(column, np.ndarray)
    ]
    for column in others[:100]:
        values = pd.Series(column[rows]).rank(pct=True).fillna(0.5).to_numpy()  # no wild cell hides a mark
        if np.ptp(values) == 0:
            continue
        if text:
            shares.append(explained(codes, values))
        else:  # along a setting such as a speed they change smoothly, which second differences cancel
            means = np.bincount(codes, weights=values) / sizes
            shares.append(np.median(np.diff(means, 2) ** 2) / 3 / values.var())
    # In either case the second term is about the most that sampling alone would give.
    if text:
        return sum(shares) > 0.2 + 4 * np.sqrt(2 * len(sizes) * len(shares)) / len(rows)
    return bool(shares) and bool(np.mean(shares) > 0.15 + 1.5 * np.median(1 / sizes))
