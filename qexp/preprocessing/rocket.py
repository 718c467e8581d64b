"""MiniRocket features of series (Dempster, Schmidt and Webb, 2021), from aeon, kept as plain arrays."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.preprocessing.steps import Step

SHORTEST = 9
"""The samples in a kernel, and so in the shortest series."""

_KERNELS, _FEATURES, _COMPONENTS = 84, 10_000, 64
# Past this many numbers in the training rows' features, there are fewer features.
_MOST_VALUES = 20_000_000
_BLOCK_ROWS = 500
# One of Numba's threading layers ends the process if two threads enter it.
_ONE_AT_A_TIME = Lock()


@dataclass(frozen=True, kw_only=True, eq=False)
class Convolutions(Step):
    """From each channel's samples, side by side, to standardised features or their principal components.

    Attributes:
        unit: (channels, 1) divides the samples, so that no channel drowns the others.
        widths: How many `channels` each kernel sums. With `dilations`, `counts` and `biases`, these are
            aeon's `parameters`.
        centre: (features,) is taken from the features, and `spread` divides them.
        axes: (features, components); None keeps the features.
        with_rest: A last column gives a row's distance from the span of the axes.

    Example:
        >>> series = np.random.default_rng(0).normal(size=(30, 50))
        >>> Convolutions.of(series, length=50, seed=0).reduced(series)(series).shape
        (30, 29)
    """

    length: int
    unit: Floats
    widths: Ints
    channels: Ints
    dilations: Ints
    counts: Ints
    biases: Floats
    centre: Floats | float = 0.0
    spread: Floats | float = 1.0
    axes: Floats | None = None
    with_rest: bool = False

    def __post_init__(self) -> None:
        # aeon's compiled code checks no index.
        require(
            len(self.dilations) == len(self.counts) == len(self.widths) / _KERNELS > 0
            and min(self.dilations.min(), self.counts.min(), self.widths.min()) > 0
            and (SHORTEST - 1) * int(self.dilations.max()) < self.length
            and _KERNELS * self.counts.sum() == len(self.biases)
            and self.widths.sum() == len(self.channels)
            and np.isin(self.channels, range(len(self.unit))).all(),
            "MiniRocket's kernels do not fit together.",
        )

    @classmethod
    def of(cls, values: Floats, *, length: int, seed: int) -> "Convolutions":
        """Kernels whose biases come from these (rows, channels * length) training rows."""
        series = values.reshape(len(values), -1, length)
        unit = series.std(axis=(0, 2))[:, None]
        unit[unit == 0] = 1
        features = min(_FEATURES, _MOST_VALUES // len(values))
        *indices, biases = _fitted(series / unit, features, seed).parameters
        arrays = dict(zip(("widths", "channels", "dilations", "counts"), indices, strict=True))
        return cls(length=length, unit=unit, biases=biases.astype(float), **arrays)

    def standardised(self, values: Floats) -> "Convolutions":
        """The same, with each feature at mean 0 and deviation 1 over these rows."""
        return self._standardised(values)[0]

    def reduced(self, values: Floats, *, normal_only: bool = False) -> "Convolutions":
        """The same, giving the principal components of these rows' standardised features.

        Args:
            normal_only: An anomaly may lie in any direction, so the distance from the components is kept too.
                They are then few enough for the training rows to have such a distance as well.
        """
        from sklearn.decomposition import PCA

        step, features = self._standardised(values)
        count = min(_COMPONENTS, len(values) // 4 if normal_only else len(values) - 1)
        axes = PCA(max(count, 1), random_state=0).fit(features).components_.T
        return replace(step, axes=axes, with_rest=normal_only)

    def __call__(self, values: Floats) -> Floats:
        return np.concatenate([self._projected(features) for features in self._blocks(values)])

    def _standardised(self, values: Floats) -> tuple["Convolutions", Floats]:
        features = self(values)
        centre, spread = features.mean(axis=0), features.std(axis=0)
        spread[spread == 0] = 1
        return replace(self, centre=centre, spread=spread), (features - centre) / spread

    def _blocks(self, values: Floats) -> Iterator[Floats]:
        for block in np.array_split(values, len(values) // _BLOCK_ROWS + 1):
            series = block.reshape(len(block), len(self.unit), self.length) / self.unit
            with _ONE_AT_A_TIME, _flat_series_allowed():
                features = self._transformer.transform(series.clip(-1e30, 1e30))  # aeon works in 32 bits
            yield (features.astype(float) - self.centre) / self.spread

    def _projected(self, features: Floats) -> Floats:
        if self.axes is None:
            return features
        components = features @ self.axes
        if not self.with_rest:
            return components
        return np.column_stack([components, np.linalg.norm(features - components @ self.axes.T, axis=1)])

    @cached_property
    def _transformer(self) -> Any:
        """aeon takes `parameters` only after a fit, so it is fitted on one blank series first."""
        transformer = _fitted(np.zeros((1, len(self.unit), self.length)), _KERNELS, 0)
        indices = (
            part.astype(np.int32) for part in (self.widths, self.channels, self.dilations, self.counts)
        )
        transformer.parameters = (*indices, self.biases.astype(np.float32))
        return transformer


def _fitted(series: Floats, features: int, seed: int) -> Any:
    from aeon.transformations.collection.convolution_based import MiniRocket

    with _flat_series_allowed():
        return MiniRocket(n_kernels=features, random_state=seed % 2**31).fit(series)


def _flat_series_allowed() -> warnings.catch_warnings:
    """aeon warns of a series that hardly varies, which a sensor may well give."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
