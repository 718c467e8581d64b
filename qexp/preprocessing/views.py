"""Views over time: how unlike its healthy past each sensor's latest rows are, whatever their level.

Trailing windows of several lengths are seen in three ways. Their statistics, and their shape, are compared
with the nearest healthy window's, and the error of a linear forecast is measured. A sensor that wanders
also has its trend compared with the healthy ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.preprocessing.boundary import varies
from qexp.preprocessing.history import History
from qexp.storable import Storable

CHANGES = ("spread", "shape", "forecast", "trend")
LENGTHS = (16, 32, 64, 128)
WINDOWS_NEEDED = 8  # a length is used if the healthy rows hold this many such windows, end to end
_KNOWN_WINDOWS, _MOST_LAGS, _FORECAST_ROWS, _GAUGED_ROWS = 512, 64, 4000, 2000
_RIDGE = 1e-6
# The forecast counts for half as much as the others, since it goes on erring after a fault has ended.
_SHARES = np.array([0.4, 0.4, 0.2])[:, None, None]
_FLOOR = 0.02  # in deviations; it keeps rounding from being magnified
_LARGEST = 1e9  # in deviations; a greater reading would overflow single precision
_BLOCK_VALUES = 2**17


class Oddness(NamedTuple):
    """What the views make of each row. About 1 is the most that healthy rows reach, and 0 is usual.

    Attributes:
        views: (rows, 3) the oddest sensor's oddness in spread, in shape and in its forecast.
        sensor: (rows,) which sensor that is.
        change: (rows,) the one of `CHANGES` in which it is oddest.
        forecast: (rows,) the greatest of the sensors' forecast errors, with no regard to the other views.
    """

    views: Floats
    sensor: Ints
    change: Ints
    forecast: Floats

    @classmethod
    def joined(cls, parts: Sequence["Oddness"]) -> "Oddness":
        """The rows of all the parts."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Ints) -> "Oddness":
        """Only these rows."""
        return Oddness(self.views[rows], self.sensor[rows], self.change[rows], self.forecast[rows])


@dataclass(frozen=True, kw_only=True, eq=False)
class Views(Storable):
    """The healthy windows and forecasts of a log's sensors. `fit_views` makes it.

    Attributes:
        sensors: The positions of those that are watched. Each array below has an entry for each.
        centre: Subtracted from a reading, which is then divided by `spread`.
        known: (sensors, lengths, features, windows) the healthy windows; see `window_kernels.nearest`.
        weights: (sensors, lags + 1) of the forecast.
        trends: (2, sensors) the least and the greatest healthy trend, which matter where it `wanders`.
        errors: (lengths, sensors) the median of the healthy forecast's errors.
        greatest: (3, lengths, sensors) the greatest distance of a healthy row that was left out.
        usual: (3, lengths, sensors) the median of such rows' logarithms.
        high: (5, sensors) their 99th percentile in each of the `_means`.
    """

    sensors: Ints
    centre: Floats
    spread: Floats
    wanders: np.ndarray
    lengths: Ints
    scales: np.ndarray
    known: np.ndarray
    weights: Floats
    trends: Floats
    errors: Floats
    greatest: Floats
    usual: Floats
    high: Floats

    def __post_init__(self) -> None:
        # Compiled loops check no index, so a damaged file must not reach them.
        from qexp.preprocessing.window_kernels import POINTS, STATISTICS

        sizes = len(self.sensors), len(self.lengths)
        require(
            self.lengths.tolist() == list(LENGTHS[: len(self.lengths) or 1])
            and self.known.shape == (*sizes, STATISTICS + POINTS, _KNOWN_WINDOWS)
            and self.scales.shape == (*sizes, STATISTICS)
            and self.wanders.shape == self.weights.shape[:-1] == sizes[:1]
            and self.weights.size,
            "The arrays of the views over time do not fit together.",
        )

    @property
    def reach(self) -> int:
        """How many earlier rows can affect a row's views."""
        from qexp.preprocessing.window_kernels import LONGEST_BRIDGE

        return int(self.lengths[-1]) + self.weights.shape[1] - 2 + LONGEST_BRIDGE

    def __call__(self, history: History) -> Oddness:
        """The oddness of the history's rows, of which there is at least one."""
        order, step = np.argsort(history.rows), _BLOCK_VALUES // len(self.sensors) + 1
        parts = []
        for start in range(0, len(order), step):
            block = order[start : start + step]
            distances, trends = self.measure(history, history.rows[block])
            for sensor, coarse in history.coarse.items():
                distances[:, :, (self.sensors == sensor)[:, None] & coarse[block]] = np.nan
            parts.append(self.oddness(distances, trends))
        return Oddness.joined(parts).take(np.argsort(order))

    def measure(
        self, history: History, rows: Ints, places: tuple[Floats, Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """The (3, lengths, sensors, rows) distances and (sensors, rows) trends of these rising rows.

        NaN stands for a window that lacks rows or readings. `window_kernels.nearest` explains `places`.
        """
        from qexp.preprocessing.window_kernels import forecast_errors, nearest

        span = slice(max(rows[0] - self.reach, 0), rows[-1] + 1)
        readings, rows = history.readings[span][:, self.sensors], rows - span.start
        series, runs = _series((readings - self.centre) / self.spread, history.ages[span])
        windows = series, runs, rows, self.lengths
        distances = nearest(*windows, self.wanders, self.scales, self.known, *(places or _NO_PLACES))
        trends = np.full((len(series), len(rows)), np.nan)
        if self.wanders.any():
            trends[self.wanders] = _trends(series[self.wanders], runs[self.wanders], rows, self.lengths[-1])
        return np.concatenate([distances, forecast_errors(*windows, self.weights)[None]]), trends

    def logarithms(self, distances: Floats) -> Floats:
        """The distances on one scale, on which a healthy row has about 0, as has a missing window.

        A mean of logarithms is high only where the views agree, so that no one view floods the others.
        """
        logarithms = (
            np.log(_both_ways(distances, self.errors) / self.greatest[..., None] + 0.1)
            - self.usual[..., None]
        )
        return np.where(np.isfinite(logarithms), logarithms, 0.0)

    def oddness(self, distances: Floats, trends: Floats) -> Oddness:
        """From what `measure` gives."""
        means = _means(self.logarithms(distances)) / self.high[..., None]
        views, overall, latest = means[:3], means[3], means[4]
        # A long window holds a fault long after it has ended, so the latest rows must be odd too.
        overall = np.minimum(overall, 1 + np.maximum(latest, 0))
        least, greatest = self.trends[..., None]
        beyond = np.fmax(np.fmax(trends - greatest, least - trends) / (greatest - least), 0)
        sensor, rows = (
            np.maximum(overall, np.where(beyond, beyond, -np.inf)).argmax(axis=0),
            np.arange(len(latest.T)),
        )
        views, overall, beyond = views[:, sensor, rows], overall[sensor, rows], beyond[sensor, rows]
        change = np.where(beyond > overall, CHANGES.index("trend"), views.argmax(axis=0))
        capped = np.maximum(np.minimum(views, overall), beyond)
        return Oddness(capped.T, self.sensors[sensor], change, means[2].max(axis=0))


_NO_PLACES = np.empty(0), np.empty((0, 0))


def fit_views(
    healthy: History, wanders: np.ndarray, groups: Ints | None, rng: np.random.Generator
) -> tuple[Views, Oddness] | None:
    """The views, and the oddness that each healthy row has when its own part of the log is left out.

    Args:
        healthy: Rows whose ages count only healthy rows.
        wanders: (sensors,) whether each may leave the levels that it has had.
        groups: (rows,) the machine behind each, if the views are meant for new machines.
        rng: Draws the windows that are kept.

    Returns:
        None if no sensor has enough rows in unbroken stretches.
    """
    from qexp.preprocessing.window_kernels import FLAT, STATISTICS, descriptions

    sensors, centre, spread = _watched(healthy.readings)
    series, runs = _series((healthy.readings[:, sensors] - centre) / spread, healthy.ages)
    enough = np.array([(runs >= each).sum(axis=1) >= (WINDOWS_NEEDED - 1) * each for each in LENGTHS])
    if not enough.any():
        return None
    # The longest windows that at least half of the sensors with any can fill.
    lengths = np.array(LENGTHS)[2 * enough.sum(axis=1) >= enough[0].sum()]
    kept = enough[len(lengths) - 1]
    sensors, series, runs = sensors[kept], series[kept], runs[kept]
    wanders, lags = wanders[sensors], min(_MOST_LAGS, int(lengths[-1]), len(healthy.ages) // 10)
    ends = np.array(
        [np.resize(rng.permutation(np.flatnonzero(run >= lengths[-1])), _KNOWN_WINDOWS) for run in runs]
    )
    known = descriptions(series, ends, lengths, wanders)
    scales = np.maximum(known[:, :, :STATISTICS].std(axis=3), np.float32(FLAT))
    known[:, :, :STATISTICS] /= scales[..., None]
    views = Views(
        sensors=sensors,
        centre=centre[kept],
        spread=spread[kept],
        wanders=wanders,
        lengths=lengths,
        scales=scales,
        known=known,
        weights=np.array([_forecast(*each, lags) for each in zip(series, runs, wanders, strict=True)]),
        **dict.fromkeys(("trends", "errors", "greatest", "usual", "high"), np.empty(0)),
    )
    # Neighbouring rows have nearly the same windows, so a few rows stand for them all.
    stride = min(len(healthy.rows) // _GAUGED_ROWS + 1, LENGTHS[0])
    rows, places = healthy.rows[::stride], healthy.rows / max(lengths[-1], len(healthy.rows) / 10)
    if groups is not None and len(np.unique(groups)) > 2:
        places = groups.astype(float)
    blocks = np.array_split(rows, min(rows.size * len(sensors) // _BLOCK_VALUES + 1, rows.size))
    parts = [views.measure(healthy, block, (places[block], places[ends])) for block in blocks]
    distances, trends = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
    views = _gauged(views, np.where(np.isinf(distances), np.nan, distances), trends)
    return views, views.oddness(distances, trends).take(healthy.rows // stride)


def _watched(readings: Floats) -> tuple[Ints, Floats, Floats]:
    """The sensors that vary, or all if none does, with their means and deviations.

    The view of the level raises an alarm on the very rows in which a flag leaves its only value.
    """
    low, high = np.fmin.reduce(readings), np.fmax.reduce(readings)
    if not (sensors := np.flatnonzero(varies(low, high))).size:
        sensors = np.flatnonzero(~np.isnan(low))
        return sensors, low[sensors], np.where(low, np.abs(low), 1.0)[sensors]
    return sensors, np.nanmean(readings[:, sensors], axis=0), np.nanstd(readings[:, sensors], axis=0)


def _gauged(views: Views, distances: Floats, trends: Floats) -> Views:
    """The views with the scales of these healthy rows."""
    errors = np.ma.median(np.ma.masked_invalid(distances[2]), axis=-1).filled(0)
    greatest = np.fmax.reduce(_both_ways(distances, errors), axis=-1, initial=_FLOOR)
    views = replace(views, errors=errors, greatest=greatest, usual=np.zeros_like(greatest))
    logarithms = np.ma.masked_array(views.logarithms(distances), np.isnan(distances))
    views = replace(views, usual=np.ma.median(logarithms, axis=-1).filled(np.nan))
    high = np.quantile(_means(views.logarithms(distances)), 0.99, axis=-1).clip(0.1)
    least, most = np.fmin.reduce(trends, axis=1), np.fmax.reduce(trends, axis=1)
    return replace(views, high=high, trends=np.array([least - 0.01, most + 0.01]))


def _both_ways(distances: Floats, usual_errors: Floats) -> Floats:
    """The distances, in which a forecast that errs half as much as usual counts as one that errs doubly."""
    mirrored = (usual_errors[..., None] + _FLOOR) ** 2 / (distances[2] + _FLOOR) - _FLOOR
    return np.concatenate([distances[:2], np.maximum(distances[2:], mirrored)])


def _means(logarithms: Floats) -> Floats:
    """(5, sensors, rows): each of the three views over all lengths, all of them, and the shortest windows."""
    views = logarithms.mean(axis=1)
    return np.concatenate([views, [(each * _SHARES).sum(axis=0) for each in (views, logarithms[:, 0])]])


def _series(standardised: Floats, ages: Ints) -> tuple[Floats, Ints]:
    """The (sensors, rows) series and runs that the kernels take."""
    from qexp.preprocessing.window_kernels import bridge

    series = np.ascontiguousarray(standardised.T).clip(-_LARGEST, _LARGEST)
    return series, bridge(series, ages)


def _trends(series: Floats, runs: Ints, rows: Ints, length: int) -> Floats:
    """(sensors, rows) the mean of the later half of each window, less that of the earlier half."""
    halves = np.repeat([2 / length, -2 / length], length // 2)
    trends = np.array([np.convolve(values, halves)[rows] for values in series])
    return np.where(runs[:, rows] >= length, trends, np.nan)


def _forecast(values: Floats, runs: Ints, wanders: bool, lags: int) -> Floats:
    """(lags + 1,) the weights of a ridge regression. For a sensor that wanders they ignore the level."""
    ends = np.flatnonzero(runs > lags)
    windows = sliding_window_view(values, lags + 1)[ends[:: len(ends) // _FORECAST_ROWS + 1] - lags]
    if wanders:
        windows = windows - windows[:, :-1].mean(axis=1, keepdims=True)
    earlier = np.column_stack([windows[:, :-1], np.ones(len(windows))])
    ridge = _RIDGE * max(len(windows), 1) * np.eye(lags + 1)
    weights = np.linalg.solve(earlier.T @ earlier + ridge, earlier.T @ windows[:, -1])
    if wanders:
        weights[:-1] += (1 - weights[:-1].sum()) / lags
    return weights
