"""Features that depend on one row alone, and so may be computed before any split."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data import statistics
from qexp.data.dataset import Dataset
from qexp.errors import UserError, require, unknown

KINDS = ("auto", "samples", "statistics", "tsfresh")


def resolve(dataset: Dataset, kind: str) -> str:
    """What `kind` means for this data: columns, samples, statistics or tsfresh."""
    if kind not in (*KINDS, "columns"):
        raise unknown("kind of features", kind, KINDS)
    if dataset.signals is None:
        require(
            kind in ("auto", "columns"),
            f"'{kind}' features are computed from signals, and this data set is a table. Use "
            "preprocessing=pca, or read signals with dataset=series or dataset=recordings.",
        )
        return "columns"
    require(kind != "columns", "This data set holds signals, not columns. Leave the features at 'auto'.")
    if kind != "auto":
        return kind
    # A window starts at an arbitrary phase, so its samples mean nothing by position.
    aligned = dataset.recording is None and not np.isnan(dataset.signals[:, :, -1]).any()
    return "samples" if aligned else "statistics"


def row_features(dataset: Dataset, kind: str, *, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """One row of features for each row of the data set.

    Args:
        dataset: A table or signals.
        kind: One of `KINDS`, or what `resolve` returned.
        columns: Compute only these features, in this order.

    Returns:
        (rows, features). A feature that is not finite is NaN. With several channels, a name is
        `CHANNEL__FEATURE`.
    """
    kind = resolve(dataset, kind)
    if dataset.signals is None:
        return dataset.X if columns is None else _pick(dataset.X, columns)
    parts = []
    for index in range(dataset.signals.shape[1]):
        prefix = f"{dataset.channels[index]}__" if dataset.signals.shape[1] > 1 else ""
        wanted = None if columns is None else _of_channel(columns, prefix, dataset.channels)
        if wanted != []:
            part = _channel_features(dataset, dataset.signals[:, index], kind, wanted)
            parts.append(part.add_prefix(prefix))
    table = pd.concat(parts, axis=1) if parts else pd.DataFrame(index=range(len(dataset)))
    table = table.set_axis(dataset.X.index)
    return table if columns is None else _pick(table, columns)


def _channel_features(dataset: Dataset, series: Floats, kind: str, wanted: list[str] | None) -> pd.DataFrame:
    if kind == "statistics":
        return pd.DataFrame(statistics.statistics(series), columns=statistics.NAMES, copy=False)
    if kind == "samples":
        infinite = np.isinf(series)
        names = [f"sample_{position}" for position in range(series.shape[1])]
        return pd.DataFrame(np.where(infinite, np.nan, series), columns=names, copy=False)
    from qexp.preprocessing.extraction import extract

    return extract(series, features=wanted, describe=lambda row: _describe(dataset, row))


def _of_channel(columns: Sequence[str], prefix: str, channels: Sequence[str]) -> list[str]:
    """The features of one channel; those of a channel `a__b` are not channel `a`'s."""
    longer = tuple(f"{name}__" for name in channels if prefix and name.startswith(prefix))
    return [c.removeprefix(prefix) for c in columns if c.startswith(prefix) and not c.startswith(longer)]


def _pick(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    if missing := [name for name in columns if name not in table.columns]:
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise UserError(
            f"The data has no '{missing[0]}'{more}. Give data with the columns, channels and length of "
            "the training data."
        )
    return table[list(columns)]


def _describe(dataset: Dataset, row: int) -> str:
    ids = ", ".join(f"{name} {values.iloc[row]}" for name, values in dataset.ids.items())
    return f"Series {dataset.X.index[row] + 1}" + (f" ({ids})" if ids else "")
