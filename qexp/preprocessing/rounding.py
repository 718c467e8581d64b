"""Scores readings that were saved with fewer digits than the training rows had."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qexp.arrays import Floats
from qexp.preprocessing.boundary import varies
from qexp.preprocessing.steps import FillByRegression
from qexp.storable import Storable

# The units to which a reading may be rounded. Each is a multiple of the one before.
_UNITS = np.array([digit * 10.0**power for power in range(-12, 10) for digit in (1, 5)])
# A unit is coarser than training's if no more than this share of its readings were multiples of it.
_BY_CHANCE = 0.25
# As shares of a sensor's noise: the least unit that is worth a word, and the least that can move a score.
_NOTICED, _TELLING = 0.01, 1.0
_SAMPLED_ROWS, _BLOCK_VALUES = 10_000, 2**20


@dataclass(frozen=True, kw_only=True, eq=False)
class Rounding(Storable):
    """Finds how coarsely each reading is written, and what it most likely was before.

    A model learns how tightly sensors move together. Rounding breaks those ties, and so looks like a fault.
    A rounded reading stands for an interval, though, and the other sensors say where in it the truth lies.

    Attributes:
        finest: (sensors,) the least unit that is coarser than in training; infinite where none is judged.
        coarsest: (sensors,) a rounder number than this is round by chance.
        telling: (sensors,) a finer unit than this is too small to matter.
        varying: The sensors that `shape` describes, by position.
    """

    finest: Floats
    coarsest: Floats
    telling: Floats
    varying: np.ndarray
    shape: FillByRegression | None

    @classmethod
    def of(cls, readings: Floats, counted: np.ndarray) -> "Rounding":
        """Learn from (rows, sensors) readings. Only the `counted` ones show how many digits are usual."""
        every = len(readings) // _SAMPLED_ROWS + 1
        readings, counted = readings[::every], counted[::every]
        varying = np.flatnonzero(varies(np.fmin.reduce(readings), np.fmax.reduce(readings)))
        finest, coarsest, noise = np.full((3, readings.shape[1]), np.inf)
        if not len(varying):
            return cls(finest=finest, coarsest=coarsest, telling=noise, varying=varying, shape=None)
        shape = FillByRegression.of(readings[:, varying], np.nanmean(readings[:, varying], axis=0))
        precisions = shape.ellipsoid.precision_among(np.arange(len(varying))[:, None]).ravel()
        # An export may drop every decimal. Beyond that, no unit is believed that would hide all variation.
        noise[varying], coarsest[varying] = shape.spread / np.sqrt(precisions), np.maximum(shape.spread, 1)
        for sensor in varying[counted[:, varying].any(axis=0)]:
            own = readings[counted[:, sensor], sensor]
            units = _UNITS[(_NOTICED * noise[sensor] <= _UNITS) & (coarsest[sensor] >= _UNITS)]
            finest[sensor] = next((unit for unit in units if _on(own, unit).mean() <= _BY_CHANCE), np.inf)
        return cls(finest=finest, coarsest=coarsest, telling=_TELLING * noise, varying=varying, shape=shape)

    def units(self, readings: Floats) -> Floats:
        """(rows, sensors) the coarsest unit of which each is a multiple; 0 if it has the usual digits."""
        units = np.zeros(readings.shape)
        rows, sensors = np.nonzero(_on(readings, self._first_units) & (readings != 0))
        places = self._first_places[sensors]
        while len(rows):
            units[rows, sensors] = _UNITS[places]
            coarser = _UNITS.take(places + 1, mode="clip")
            rounder = _on(readings[rows, sensors], coarser) & (coarser <= self.coarsest[sensors])
            rounder &= places + 1 < len(_UNITS)
            rows, sensors, places = rows[rounder], sensors[rounder], places[rounder] + 1
        return units

    def undone(self, readings: Floats, units: Floats) -> Floats:
        """Each of the (rows, sensors) readings moved, by up to half its unit, to its likeliest value."""
        units = np.where(units > self.telling, units, 0)[:, self.varying]
        counts = np.count_nonzero(units, axis=1)
        if self.shape is None or not counts.any():
            return readings
        shape, readings = self.shape, readings.copy()
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            blocks = min(len(alike) * count * len(self.varying) // _BLOCK_VALUES + 1, len(alike))
            for rows in np.array_split(alike, blocks):
                which = np.nonzero(units[rows])[1].reshape(len(rows), count)
                widths = np.take_along_axis(units[rows], which, axis=1) / shape.spread[which]
                standard = (shape(readings[rows][:, self.varying]) - shape.centre) / shape.spread
                pulls = shape.ellipsoid.times_precision(standard - shape.ellipsoid.mean)
                # A rounding error is uniform, so its variance is a twelfth of its unit's square.
                precision = shape.ellipsoid.precision_among(which) + np.eye(count) * 12 / widths[:, None] ** 2
                moves = np.linalg.solve(precision, -np.take_along_axis(pulls, which, axis=1)[:, :, None])
                moves = moves[:, :, 0].clip(-widths / 2, widths / 2)
                readings[rows[:, None], self.varying[which]] += moves * shape.spread[which]
        return readings

    @cached_property
    def _first_units(self) -> Floats:
        return np.where(np.isfinite(self.finest), self.finest, np.nan)

    @cached_property
    def _first_places(self) -> np.ndarray:
        return np.searchsorted(_UNITS, self.finest)


def _on(values: Floats, unit: Floats | float) -> np.ndarray:
    """Which are multiples of the unit, to within the precision of a single-precision number."""
    multiples = values / unit
    return np.abs(multiples - np.rint(multiples)) <= np.minimum(1e-7 * np.abs(multiples), 0.01)
