"""Features that learn nothing from other rows, and so may be computed before any split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from qexp.data import statistics
from qexp.data.dataset import Dataset
from qexp.data.lengths import lengths_of, of_one_length, stretch
from qexp.errors import UserError, require, unknown
from qexp.preprocessing.history import History, level_table
from qexp.preprocessing.rocket import SHORTEST
from qexp.storable import Storable


@dataclass(frozen=True, kw_only=True)
class Features(Storable):
    """A way to turn each signal into numbers. A new kind is a dataclass that overrides `compute`.

    A saved detector holds its features, so the fields must be plain data.

    Example:
        >>> @dataclass(frozen=True, kw_only=True)
        ... class Swing(Features):
        ...     def compute(self, dataset, channel, wanted):
        ...         return pd.DataFrame({"swing": np.ptp(dataset.signals[:, channel], axis=1)})
        >>> data = Dataset(X=pd.DataFrame(index=[0]), signals=np.array([[[1.0, 4, 2]]]), channels=("x",))
        >>> row_features(data, Swing())
           swing
        0    3.0
    """

    def resolved(self, dataset: Dataset) -> Self:
        """These features with what they take from the training data, such as its rate, filled in."""
        return self

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """The (rows, features) of `dataset.signals[:, channel]`, in which NaN is a gap.

        Args:
            dataset: The signals.
            channel: The index of one of their channels.
            wanted: The features that will be used; None for all. It is no error to return more.
        """
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Samples(Features):
    """The samples themselves, by position."""

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        assert dataset.signals is not None
        series = dataset.signals[:, channel]
        names = [f"sample_{position}" for position in range(series.shape[1])]
        return pd.DataFrame(np.where(np.isinf(series), np.nan, series), columns=names, copy=False)


@dataclass(frozen=True, kw_only=True)
class Rocket(Samples):
    """The samples for MiniRocket, whose kernels `Preprocessing.fit` learns from the training rows.

    Attributes:
        length: Of a series.
        stretched: The series differ in length, and each is stretched or squeezed to that one.
        reduced: A model is given principal components, and not the 10,000 features themselves.
    """

    length: int = 0
    stretched: bool = False
    reduced: bool = True

    def resolved(self, dataset: Dataset) -> Self:
        """See `Features.resolved`."""
        if self.length:
            return self
        assert dataset.signals is not None
        stretched = not of_one_length(dataset.signals)
        length = int(np.median(lengths_of(dataset.signals))) if stretched else dataset.signals.shape[2]
        return replace(self, length=max(length, SHORTEST), stretched=stretched or length < SHORTEST)

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        assert dataset.signals is not None
        if self.stretched:
            dataset = replace(dataset, signals=stretch(dataset.signals[:, [channel]], self.length))
        return super().compute(dataset, 0 if self.stretched else channel, wanted)


@dataclass(frozen=True, kw_only=True)
class Statistics(Features):
    """The nine statistics of `qexp.data.statistics`, which also explains `rectified`."""

    rectified: bool = True

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        assert dataset.signals is not None
        table = statistics.statistics(dataset.signals[:, channel], rectified=self.rectified)
        return pd.DataFrame(table, columns=statistics.NAMES, copy=False)


@dataclass(frozen=True, kw_only=True)
class Tsfresh(Features):
    """tsfresh's efficient features; see `qexp.preprocessing.extraction`."""

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        from qexp.preprocessing.extraction import extract

        def describe(row: int) -> str:
            ids = ", ".join(f"{name} {values.iloc[row]}" for name, values in dataset.ids.items())
            return f"Series {row + 1}" + (f" ({ids})" if ids else "")

        assert dataset.signals is not None
        return extract(dataset.signals[:, channel], features=wanted, describe=describe)


NAMED = {
    "samples": Samples(),
    "statistics": Statistics(),
    "cwru_statistics": Statistics(rectified=False),
    "tsfresh": Tsfresh(),
}


def resolve(dataset: Dataset, features: str | Features) -> str | Features:
    """What `features` means for this data, as a detector stores it.

    Args:
        dataset: A table or signals.
        features: `rocket`, a key of `NAMED`, or any `Features`. `plain` is the samples of series of one
            length, and otherwise the statistics. `auto` is `rocket` for series, and else `plain`.

    Returns:
        `columns` for a table; else a key of `NAMED`, or the resolved `Features`.
    """
    if not isinstance(features, Features) and features not in ("auto", "plain", "rocket", "columns", *NAMED):
        raise unknown("kind of features", features, ("auto", "plain", "rocket", *NAMED))
    if dataset.signals is None:
        name = type(features).__name__.lower() if isinstance(features, Features) else features
        require(
            features in ("auto", "plain", "columns"),
            f"'{name}' features are computed from signals, and this data set is a table. Use "
            "preprocessing=pca, or read signals with dataset=series or dataset=recordings.",
        )
        return "columns"
    if isinstance(features, Features):
        return features.resolved(dataset)
    require(features != "columns", "This data set holds signals, not columns. Leave the features at 'auto'.")
    if features == "rocket" or (features == "auto" and dataset.recording is None):
        return Rocket().resolved(dataset)
    if features not in ("auto", "plain"):
        return features
    # A window starts at an arbitrary phase, so its samples mean nothing by position.
    return "samples" if dataset.recording is None and of_one_length(dataset.signals) else "statistics"


def are_samples(features: str | Features) -> bool:
    """Whether resolved features are the samples of series themselves."""
    return features == "samples" or isinstance(features, Samples)


def row_features(
    dataset: Dataset, features: str | Features, *, columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """One row of features for each row of the data set.

    Args:
        dataset: A table or signals.
        features: What `resolve` takes, or what it returned.
        columns: Compute only these features, in this order.

    Returns:
        (rows, features). A feature that is undefined is NaN. With several channels, a name is
        `CHANNEL__FEATURE`.
    """
    features = resolve(dataset, features)
    if dataset.signals is None:
        table = dataset.X if dataset.ages is None else level_table(dataset, History.of(dataset))
        return table if columns is None else _pick(table, columns)
    kind = features if isinstance(features, Features) else NAMED[features]
    parts = []
    for index in range(dataset.signals.shape[1]):
        prefix = f"{dataset.channels[index]}__" if dataset.signals.shape[1] > 1 else ""
        wanted = None if columns is None else _of_channel(columns, prefix, dataset.channels)
        if wanted != []:
            parts.append(kind.compute(dataset, index, wanted).add_prefix(prefix))
    table = pd.concat(parts, axis=1) if parts else pd.DataFrame(index=range(len(dataset)))
    table = table.set_axis(dataset.X.index)
    return table if columns is None else _pick(table, columns)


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
