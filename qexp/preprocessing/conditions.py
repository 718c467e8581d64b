"""What each sensor should read, given the conditions that the machine runs in."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from qexp.arrays import Floats
from qexp.storable import Storable

_MOST_KNOTS, _ROWS_FOR_EACH_KNOT, _HARMONICS = 24, 50, 2
_SAMPLED_ROWS, _BLOCK_ROWS, _ROUNDS = 10_000, 50_000, 12
# Tukey's weight falls to nothing at this many median deviations, which is 4.7 standard ones.
_TUKEY = 7.0
# However steady a sensor is under some conditions, its spread there counts as its mean one.
_LEAST_SPREAD = 1.0
# A sensor may be fixed by the conditions if no error is above this share of its range.
_EXACT = 0.05


@dataclass(frozen=True, eq=False)
class Term(Storable):
    """How one condition enters the regression.

    Attributes:
        knots: The corners of a broken line, which goes straight on beyond them. A category's are its codes.
        period: For an angle, a full turn; otherwise 0.
    """

    knots: Floats
    period: float = 0.0

    @classmethod
    def of(cls, values: Floats, period: float) -> "Term":
        """The knots lie at quantiles and at even steps, so that the rare ends of the range get some too."""
        count = int(np.clip(len(values) // _ROWS_FOR_EACH_KNOT, 2, _MOST_KNOTS))
        if len(distinct := np.unique(values)) <= _MOST_KNOTS:
            return cls(distinct, period)
        shares = np.linspace(0, 1, count)
        low, high = np.quantile(values, [0.002, 0.998])
        even = np.linspace(low, high, count)
        return cls(np.unique((np.quantile(values, shares) + even) / 2), period)

    def curve(self, values: Floats) -> Floats:
        """(rows, columns) whose weighted sum is a smooth function of the (rows,) values."""
        if self.period:
            turns = np.outer(values, np.arange(1, _HARMONICS + 1)) * 2 * np.pi / self.period
            return np.hstack([np.sin(turns), np.cos(turns)])
        ramps = (values[:, None] - self.knots[:-1]) / np.diff(self.knots)
        least, most = np.zeros(ramps.shape[1]), np.ones(ramps.shape[1])
        least[:1], most[-1:] = -np.inf, np.inf
        return ramps.clip(least, most)

    def slope(self, values: Floats) -> Floats:
        """(rows, 1 or 2) through which it scales the effect of another condition."""
        if self.period:
            return self.curve(values)[:, ::_HARMONICS]
        return ((values - self.knots.mean()) / (np.ptp(self.knots) or 1))[:, None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Conditions(Storable):
    """A robust regression of each sensor on the conditions: a curve for each, and their products in pairs.

    Without any condition it only centres the sensors that are angles, so that they do not jump at north.

    Attributes:
        periods: (sensors,) a full turn for an angle; otherwise 0.
        follows: (conditions, sensors) 1 where an angle turns with a condition, as a nacelle with the wind.
        weights: (columns, sensors) of the expected reading, less any angle that it follows.
        spreads: (columns, sensors) of how far readings usually lie from the expected one, relative to all.
        tolerances: (sensors,) an error up to this counts as none. It is 0, except for a sensor that the
            conditions fix so exactly that its errors are those of the regression.

    Example:
        >>> wind = np.linspace(3, 12, 400)[:, None]
        >>> power = 2 * wind**3 + np.random.default_rng(0).normal(0, 5, (400, 1))
        >>> model = Conditions.of(wind, power, [0], np.zeros(1))
        >>> round(float(model(np.array([[10.0]]), np.array([[900.0]]))[1][0, 0]), -2)
        2000.0
    """

    terms: Sequence[Term]
    periods: Floats
    follows: Floats
    weights: Floats
    spreads: Floats
    tolerances: Floats

    @classmethod
    def of(
        cls, given: Floats, readings: Floats, given_periods: Sequence[float], periods: Floats
    ) -> "Conditions":
        """Fit on (rows, conditions) without gaps, and the (rows, sensors) readings under them."""
        every = len(given) // _SAMPLED_ROWS + 1
        given, readings = given[::every], readings[::every]
        terms = [Term.of(values, period) for values, period in zip(given.T, given_periods, strict=True)]
        design = _design(terms, given)
        weights, spreads = np.zeros((2, design.shape[1], len(periods)))
        follows, tolerances = np.zeros((len(terms), len(periods))), np.zeros(len(periods))
        for sensor, period in enumerate(periods):
            if not (present := ~np.isnan(readings[:, sensor])).any():
                continue
            rows, values, centre = design[present], readings[present, sensor], readings[present, sensor][0]
            if period:
                follows[:, sensor], centre = _followed(
                    values, given[present], np.equal(given_periods, period), period
                )
                values = values - given[present] @ follows[:, sensor]
            values = _wrapped(values - centre, period)
            if values.any():
                weights[:, sensor], spreads[:, sensor] = _robust(rows, values)
                tolerances[sensor] = _tolerance(
                    values - rows @ weights[:, sensor], given[present], np.ptp(values)
                )
            weights[0, sensor] += centre
        return cls(
            terms=terms,
            periods=periods,
            follows=follows,
            weights=weights,
            spreads=spreads,
            tolerances=tolerances,
        )

    def __call__(self, given: Floats, readings: Floats) -> tuple[Floats, Floats]:
        """(rows, sensors) each: how far the readings are from the expected ones, and those.

        The first is divided by the spread under these conditions. Both are NaN where a condition is.
        """
        spreads, expected = np.empty((2, *readings.shape))
        for start in range(0, len(given), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            design = _design(self.terms, given[rows])
            expected[rows] = design @ self.weights + given[rows] @ self.follows
            spreads[rows] = np.maximum(design @ self.spreads, _LEAST_SPREAD)
        errors = readings - expected
        for sensor in np.flatnonzero(self.periods):
            errors[:, sensor] = _wrapped(errors[:, sensor], self.periods[sensor])
            expected[:, sensor] %= self.periods[sensor]
        return (errors - errors.clip(-self.tolerances, self.tolerances)) / spreads, expected


def period_of(angles: Floats) -> float:
    """A full turn: of radians if no angle is past one, and otherwise of degrees."""
    return 2 * np.pi if np.fmax.reduce(np.abs(angles)) <= 6.2832 else 360.0


def _wrapped(differences: Floats, period: float) -> Floats:
    return (differences + period / 2) % period - period / 2 if period else differences


def _followed(angles: Floats, given: Floats, alike: np.ndarray, period: float) -> tuple[Floats, float]:
    """Which of the `alike` conditions the angles keep closest to, if any, and their mean lead over it."""
    choices = np.vstack([np.zeros(len(alike)), np.eye(len(alike))[alike]])
    means = np.exp(2j * np.pi / period * (angles[:, None] - given @ choices.T)).mean(axis=0)
    best = np.abs(means).argmax()
    return choices[best], float(np.angle(means[best]) * period / (2 * np.pi))


def _tolerance(errors: Floats, given: Floats, extent: float) -> float:
    """Twice the largest error, if all are small and those at neighbouring values of a condition agree."""
    largest, power = np.abs(errors).max(), errors @ errors
    ordered = (errors[np.argsort(values)] for values in given.T)
    exact = largest < _EXACT * extent and any(each[1:] @ each[:-1] >= power / 2 for each in ordered)
    return max(2 * largest, 1e-6 * extent) if exact or largest < 1e-6 * extent else 0.0


def _design(terms: Sequence[Term], given: Floats) -> Floats:
    columns = [np.ones((len(given), 1)), *(term.curve(given[:, at]) for at, term in enumerate(terms))]
    slopes = [term.slope(given[:, at]) for at, term in enumerate(terms)]
    for one, other in combinations(slopes, 2):
        columns.append((one[:, :, None] * other[:, None, :]).reshape(len(given), -1))
    return np.hstack(columns)


def _solved(design: Floats, values: Floats, weights: Floats | None = None) -> Floats:
    """Least squares, with a ridge that is the stronger the less of the values the conditions explain.

    So a sensor that does not depend on them gets a flat line, which holds under new conditions too.
    """
    weights = np.ones(len(values)) if weights is None else weights / weights.mean()
    weighted, penalised = design * weights[:, None], np.diag(np.arange(design.shape[1]) > 0)
    gram, moments = weighted.T @ design, weighted.T @ values
    fitted = design @ np.linalg.solve(gram + 1e-6 * penalised, moments)
    noise = np.mean(weights * (values - fitted) ** 2)
    explained = np.mean(weights * (fitted - np.mean(weights * values)) ** 2)
    ridge = design.shape[1] * noise / (explained + 1e-200)
    return np.linalg.solve(gram + np.clip(ridge, 1e-6, 1e12) * penalised, moments)


def _median_fit(design: Floats, values: Floats) -> Floats:
    """Nearly least absolute deviations, by reweighting."""
    fitted = _solved(design, values)
    for _ in range(_ROUNDS):
        misses = np.abs(values - design @ fitted)
        fitted = _solved(
            design, values, 1 / np.maximum(misses, np.median(misses) + 1e-3 * misses.mean() + 1e-100)
        )
    return fitted


def _robust(design: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The weights of the expected value and of the relative spread. Faults among the rows move neither."""
    fitted = _median_fit(design, values)
    spread = _median_fit(design, np.abs(values - design @ fitted))
    usual = np.abs(design @ spread).mean() + 1e-100
    scales = np.maximum(design @ spread, _LEAST_SPREAD * usual)
    for _ in range(3):
        tukey = np.maximum(1 - ((values - design @ fitted) / (_TUKEY * scales)) ** 2, 1e-3) ** 2
        fitted = _solved(design, values, tukey * (usual / scales) ** 2)
    return fitted, spread / usual
