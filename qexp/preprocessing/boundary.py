"""The boundary round the training rows, outside which no model's "healthy" can be believed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.preprocessing.steps import FillByRegression
from qexp.storable import Storable

# How far beyond an input's range, in widths of that range, a row must at least lie to be far. For Gaussian
# noise these are about 6 and 10 deviations. A classifier gets more room, since it has seen faults.
_LEAST_EXCESS = {"anomaly": 0.5, "classification": 1.0}
# A row must also lie this many times as far out as held-out healthy rows did.
_MARGIN = 2.0
_DEPARTURE = 10.0
_SAMPLED_ROWS, _NO_LIMIT = 20_000, 1e300


@dataclass(frozen=True, eq=False)
class Boundary(Storable):
    """Measures how far rows lie outside the training rows, in three ways.

    A row is far if one input is well beyond its range, if an input has left the only value that it ever
    had, or if the inputs together are far off by the Mahalanobis distance. The limits are learnt from
    held-out healthy rows, so long tails, sparse flags and differences between machines do not trip them.

    Attributes:
        low: (inputs,) the least training value; so too `high`.
        varying: The inputs that vary, whose mean and covariance are in `shape`.
        allowances: (inputs,) how far each may lie beyond its range, in widths of that range.
    """

    low: Floats
    high: Floats
    varying: Ints
    shape: FillByRegression | None
    allowances: Floats
    most_departures: float
    most_distance: float

    @classmethod
    def fit(
        cls, inputs: Floats, healthy: np.ndarray, parts: Sequence[tuple[Ints, Ints]], *, normal_only: bool
    ) -> "Boundary":
        """Fit on (rows, inputs), given which rows are healthy and some (fitted, held-out) pairs of rows."""
        boundary, least = cls._round(inputs), _LEAST_EXCESS["anomaly" if normal_only else "classification"]
        held_out, most = [], max((len(fitted) for fitted, _ in parts), default=0)
        for fitted, held in parts:
            if len(fitted) >= max(2, 0.7 * most):  # far fewer rows have a narrower range and a rougher shape
                held = _sample(held[healthy[held]], _SAMPLED_ROWS // len(parts))
                held_out.append(cls._round(inputs[_sample(fitted)])._measures(inputs[held]))
        if sum(len(departures) for _, departures, _ in held_out) < 2:
            return replace(boundary, allowances=np.full(inputs.shape[1], least), most_departures=0.5)
        excess, departures, distances = map(np.concatenate, zip(*held_out, strict=True))
        # An input that wanders gets more room, without loosening the others. With many long-tailed inputs
        # some row is always past one's record, so all are widened by how often that happens.
        second, record = np.maximum(least, _MARGIN * np.partition(excess, -2, axis=0)[-2:])
        without_itself = np.where(excess == excess.max(axis=0), second, record)
        return replace(
            boundary,
            allowances=record * max(1, _MARGIN * _usual((excess / without_itself).max(axis=1))),
            most_departures=max(0.5, _MARGIN * _usual(departures)),
            most_distance=_MARGIN * _usual(distances) or _NO_LIMIT,
        )

    def remoteness(self, inputs: Floats) -> Floats:
        """(rows,) above 1 for a far row, and rising with how far it is."""
        excess, departures, distances = self._measures(inputs)
        departed = np.where(departures > self.most_departures, _DEPARTURE * departures, 0)
        return np.maximum.reduce(
            [(excess / self.allowances).max(axis=1), distances / self.most_distance, departed]
        )

    def widened(self, healthy: Floats) -> "Boundary":
        """The boundary with room for these (rows, inputs) too, but for the very oddest of them."""
        if len(healthy) < 2:
            return self
        excess, departures, distances = self._measures(healthy)
        return replace(
            self,
            allowances=np.maximum(self.allowances, _MARGIN * np.array([_usual(each) for each in excess.T])),
            most_departures=max(self.most_departures, _usual(departures)),
            most_distance=max(self.most_distance, _MARGIN * _usual(distances)),
        )

    def surprises(self, inputs: Floats) -> Floats:
        """(rows, inputs) deviations of each from what the others predict; infinite for a departure."""
        surprises = np.where(self._beyond(inputs) > _tolerance(self.low, self.high), np.inf, 0)
        if self.shape:
            ellipsoid, every = self.shape.ellipsoid, np.arange(len(self.varying))[:, None]
            pulls = ellipsoid.times_precision(self._standardised(inputs) - ellipsoid.mean)
            surprises[:, self.varying] = np.abs(pulls) / np.sqrt(ellipsoid.precision_among(every).ravel())
        return surprises

    @classmethod
    def _round(cls, inputs: Floats) -> "Boundary":
        low, high = np.fmin.reduce(inputs), np.fmax.reduce(inputs)
        varying = np.flatnonzero(varies(low, high))
        sample = inputs[_sample(np.arange(len(inputs)))][:, varying]
        # With the extremes, an input that seldom moves still has a spread in the sample.
        if len(sample) < len(inputs):
            sample = np.vstack([sample, low[varying], high[varying]])
        shape = FillByRegression.of(sample, np.nanmean(sample, axis=0)) if len(varying) else None
        return cls(low, high, varying, shape, np.ones(len(low)), 0.0, _NO_LIMIT)

    def _beyond(self, inputs: Floats) -> Floats:
        return np.fmax(np.fmax(inputs - self.high, self.low - inputs), 0)

    def _standardised(self, inputs: Floats) -> Floats:
        assert self.shape
        return (self.shape(inputs[:, self.varying]) - self.shape.centre) / self.shape.spread

    def _measures(self, inputs: Floats) -> tuple[Floats, Floats, Floats]:
        """Each input's excess, in widths of its range; and each row's departures and distance."""
        beyond, widths = self._beyond(inputs), np.full(len(self.low), np.inf)
        widths[self.varying] = (self.high - self.low)[self.varying]
        flat = np.isinf(widths)
        departures = (beyond[:, flat] > _tolerance(self.low, self.high)[flat]).sum(axis=1, dtype=float)
        distances = np.zeros(len(inputs))
        if self.shape:
            distances = np.sqrt(self.shape.ellipsoid.squared_distances(self._standardised(inputs)))
        return beyond / widths, departures, distances


def varies(low: Floats, high: Floats) -> np.ndarray:
    """Which ranges are wider than rounding. Scaling would blow a narrower one up into a feature."""
    return high - low > np.maximum(1e-12 * np.maximum(abs(low), abs(high)), 1e-40)


def _tolerance(low: Floats, high: Floats) -> Floats:
    """Spares a constant that was saved again with fewer digits, or a zero that was computed."""
    return 1e-5 * np.maximum(abs(low), abs(high)) + 1e-12


def _usual(measures: Floats) -> float:
    """The largest of them but for the very largest, since one odd row must not switch the boundary off."""
    return float(np.sort(measures)[-2 - len(measures) // 1000])


def _sample(rows: Ints, most: int = _SAMPLED_ROWS) -> Ints:
    return rows[:: len(rows) // most + 1]
