"""Finds the rows that copy one another, so that no split parts them."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from qexp.arrays import Floats, Ints

# Near copies lie this many times as close to one another as to the next row. They are looked for only if
# this share of the rows has one, since a few rows are always that close by chance.
CLOSER, COMMON = 20, 0.25
_COPIED_PAST, _MOST_COPIES = 128, 3
_FEWEST_ROWS, _FEWEST_COLUMNS, _SAMPLED_ROWS, _NEIGHBOURS = 50, 3, 64, 20


def copy_codes(table: pd.DataFrame, *, near: bool) -> Ints:
    """(rows,) a code for each row of a (rows, features) table, which its copies share.

    Args:
        table: The rows.
        near: Whether rows that differ only by a little noise count too.
    """
    if not table.shape[1]:
        return np.arange(len(table))
    equal = pd.factorize(pd.util.hash_pandas_object(table, index=False))[0]
    codes = _without_coincidences(table, equal)
    if not near:
        return codes
    distinct = np.unique(equal, return_index=True)[1]
    values = table.select_dtypes("number").to_numpy(float)
    if len(distinct) < _FEWEST_ROWS or values.shape[1] < _FEWEST_COLUMNS:
        return codes
    values = _scaled(values)
    radius = _radius_of_copies(values[distinct])
    if not radius:
        return codes
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(values)
    graph = search.kneighbors_graph(mode="distance")
    graph.data = graph.data <= radius
    graph.eliminate_zeros()
    return connected_components(graph, directed=False)[1].astype(np.int64)


def log_copy_codes(readings: pd.DataFrame) -> Ints:
    """As `copy_codes`, for a log. Its machine repeats itself, so equal rows are not always copies.

    Copies also have an equal recent past, and do not keep coming back.
    """
    totals = pd.util.hash_pandas_object(readings, index=False).to_numpy().cumsum()
    totals[_COPIED_PAST:] -= totals[:-_COPIED_PAST].copy()
    codes = pd.factorize(totals)[0]
    return np.where(np.bincount(codes)[codes] > _MOST_COPIES, len(codes) + np.arange(len(codes)), codes)


def _without_coincidences(table: pd.DataFrame, codes: Ints) -> Ints:
    """The codes that equal rows share, but a new one for each row whose coarse readings only coincide."""
    rows, others = len(table), np.bincount(codes)[codes] - 1
    chance, expected = others > 0, np.full(rows, float(rows))
    for _, column in table.items():
        if not chance.any():
            break
        values = pd.factorize(column, use_na_sentinel=False)[0]
        expected *= np.bincount(values)[values] / rows  # the equal rows that independent columns would give
        chance &= expected > 0.1 * others
    return np.where(chance, rows + np.arange(rows), codes)


def _scaled(values: Floats) -> Floats:
    """Each column in units of its central spread, which a few wild cells cannot stretch. A gap is 0."""
    sample = pd.DataFrame(values[:: len(values) // 5000 + 1])
    low, middle, high = sample.quantile([0.05, 0.5, 0.95]).to_numpy()
    return np.nan_to_num((values - middle) / np.where(high > low, high - low, 1)).clip(-100, 100)


def _radius_of_copies(values: Floats) -> float:
    """The distance within which these distinct rows are near copies; 0 if few have any."""
    sample = values[np.linspace(0, len(values) - 1, min(len(values), _SAMPLED_ROWS)).astype(int)]
    search = NearestNeighbors(n_neighbors=_NEIGHBOURS + 1, algorithm="brute").fit(values)
    distances = np.maximum(search.kneighbors(sample)[0][:, 1:], 1e-6)
    jumps = distances[:, 1:] / distances[:, :-1]
    copied = np.flatnonzero(jumps.max(axis=1) > CLOSER)
    if len(copied) < COMMON * len(sample):
        return 0.0
    last = jumps[copied].argmax(axis=1)
    return float(np.median(np.sqrt(distances[copied, last] * distances[copied, last + 1])))
