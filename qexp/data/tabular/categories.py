"""Columns of categories: their spellings, and the codes that stand for them."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.tabular import numerals
from qexp.data.tabular.names import tidy, value_key


def spellings_of(text: pd.Series) -> pd.Categorical:
    """The distinct cells, in the order in which they first come."""
    return pd.Categorical.from_codes(*pd.factorize(text), validate=False)


def categorise(
    text: pd.Series | pd.Categorical,
    *,
    known: Sequence[str] = (),
    gaps: Sequence[str] = (),
    exact: bool = False,
) -> pd.Categorical:
    """Merge the spellings of each value, under the `known` one or else the commonest.

    Categories are the known ones followed by the rest, sorted with numbers first. With `exact`, each
    spelling is a value of its own.
    """
    written = text if isinstance(text, pd.Categorical) else spellings_of(text)
    codes, distinct = written.codes, written.categories
    spellings = [tidy(value) for value in distinct.tolist()]
    key_of = tidy if exact else value_key
    keys = [key_of(value) for value in spellings]
    missing = numerals.TEXT_GAPS | {value_key(gap) for gap in gaps}
    shown = {key_of(value): value for value in known}
    counts = np.zeros(len(keys)) if len(set(keys)) == len(keys) else count_codes(codes, len(keys))
    for index in np.argsort(-counts, kind="stable"):
        key = keys[index]
        if (value_key(key) if exact else key) not in missing:
            shown.setdefault(key, key if numerals.is_number(spellings[index]) else spellings[index])
    order = list(shown)
    order[len(known) :] = sorted(order[len(known) :], key=_rank)
    position = {key: index for index, key in enumerate(order)}
    recoded = np.array([*(position.get(key, -1) for key in keys), -1], np.min_scalar_type(-len(order) - 1))
    categories = pd.Index([shown[key] for key in order], dtype="str")
    return pd.Categorical.from_codes(recode(codes, recoded), categories, validate=False)


def alike_but_for_case(values: Collection[str]) -> bool:
    """Whether some of these distinct values would be merged, as `Ab` and `AB` would."""
    return len({value.casefold() for value in values}) < len(values)


def in_use(column: pd.Categorical) -> pd.Categorical:
    """Without the categories that no row has. pandas sorts all the rows to find those."""
    return (
        column
        if count_codes(column.codes, len(column.categories)).all()
        else column.remove_unused_categories()
    )


def recode(codes: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(rows,) `new[codes]`, where `new` ends with -1 for the gaps. Most often no code changes."""
    if np.array_equal(new[:-1], np.arange(len(new) - 1)):
        return codes.astype(new.dtype, copy=False)
    return new[codes]  # unlike `take`, this makes no wide copy of the codes


def count_codes(codes: np.ndarray, categories: int) -> Ints:
    """(categories,) how many rows have each code; -1, a gap, is not counted."""
    if categories <= 8:  # a few passes over bytes are quicker than widening them
        return np.array([np.count_nonzero(codes == code) for code in range(categories)], dtype=np.int64)
    return np.bincount(codes.astype(np.int64) + 1, minlength=categories + 1)[1:]


def _rank(key: str) -> tuple[float, str]:
    return float(key) if key.removeprefix("-").replace(".", "", 1).isdecimal() else np.inf, key
