"""The compiled loops behind the views over time.

Every window is summed afresh, so a row's digits do not depend on where its chunk began. A sensor's
`series` is its (rows,) standardised readings, and its `runs` say for each row how many rows, itself
included, have had a reading without a break.
"""

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.batched.jit import kernel, part

STATISTICS, POINTS = 6, 16
LONGEST_BRIDGE = 2
# In deviations of the sensor. A window that is flatter than this has no shape.
FLAT = 0.01


@kernel
def bridge(series: Floats, ages: Ints) -> Ints:
    """Fills the short gaps in (sensors, rows) with a straight line, and returns the runs.

    A row with no reading has a run of 0, so a line is used only once its far end has been read.
    """
    runs = np.zeros(series.shape, np.int64)
    for sensor in range(len(series)):
        values, run, last = series[sensor], runs[sensor], -2 - LONGEST_BRIDGE
        for row in range(len(values)):
            if np.isnan(values[row]):
                continue
            apart, run[row] = row - last, 1
            if apart <= min(ages[row], LONGEST_BRIDGE + 1):
                run[row] = run[last] + apart
                for step in range(1, apart):
                    values[last + step] = values[last] + (values[row] - values[last]) * step / apart
            last = row
    return runs


@part
def _describe(window: Floats, wanders: bool, out: np.ndarray) -> None:
    """Writes a window's statistics and then its shape. The level of a sensor that wanders is left out."""
    width, total = len(window) // POINTS, 0.0
    least, greatest, steps, largest_step, squares = window[0], window[0], 0.0, 0.0, 0.0
    for row in range(len(window)):
        total += window[row]
        least, greatest = min(least, window[row]), max(greatest, window[row])
    mean = total / len(window)
    for row in range(1, len(window)):
        step = abs(window[row] - window[row - 1])
        steps, largest_step = steps + step, max(largest_step, step)
        squares += (window[row] - mean) ** 2
    deviation = np.sqrt((squares + (window[0] - mean) ** 2) / len(window))
    origin = mean if wanders else 0.0
    out[0], out[1], out[2] = mean - origin, least - origin, greatest - origin
    out[3], out[4], out[5] = deviation, steps / (len(window) - 1), largest_step
    scale = 1 / ((deviation + FLAT) * np.sqrt(POINTS) * width)
    for point in range(POINTS):
        total = 0.0
        for row in range(width):
            total += window[point * width + row] - mean
        out[STATISTICS + point] = total * scale


@kernel
def descriptions(series: Floats, ends: Ints, lengths: Ints, wanders: np.ndarray) -> np.ndarray:
    """(sensors, lengths, statistics and points, windows) of the windows that end at (sensors, windows)."""
    out = np.empty((len(series), len(lengths), STATISTICS + POINTS, ends.shape[1]), np.float32)
    own = np.empty(STATISTICS + POINTS, np.float32)
    for sensor in range(len(series)):
        for size, length in enumerate(lengths):
            for number, end in enumerate(ends[sensor]):
                _describe(series[sensor, end + 1 - length : end + 1], wanders[sensor], own)
                for feature in range(len(own)):
                    out[sensor, size, feature, number] = own[feature]
    return out


@part
def _add_squares(own: np.ndarray, known: np.ndarray, first: int, stop: int, squares: np.ndarray) -> None:
    """Adds the squared distance from each known window, over these features, of which two go at once."""
    for feature in range(first, stop, 2):
        one, other, ones, others = own[feature], own[feature + 1], known[feature], known[feature + 1]
        for window in range(len(squares)):
            a, b = ones[window] - one, others[window] - other
            squares[window] += a * a + b * b


@part
def _take_least(squares: np.ndarray, bits: np.ndarray, start: np.ndarray) -> float:
    """The root of the least of `squares`, which then return to `start`. `bits` views them as integers.

    Floats above 0 sort as their bits do, and only a minimum of integers is vectorised.
    """
    least = bits[0]
    for window in range(len(bits)):
        least = np.minimum(least, bits[window])
    bits[0] = least
    distance = np.sqrt(squares[0])
    for window in range(len(squares)):
        squares[window] = start[window]
    return distance


@kernel
def nearest(
    series: Floats,
    runs: Ints,
    rows: Ints,
    lengths: Ints,
    wanders: np.ndarray,
    scales: np.ndarray,
    known: np.ndarray,
    places: Floats,
    known_places: Floats,
) -> Floats:
    """(statistics or shape, lengths, sensors, rows) distances from the nearest known window, or NaN.

    Args:
        series: (sensors, all rows), and so too `runs`.
        runs: A window that is longer than the run has no distance.
        rows: Where the windows end.
        lengths: Of the windows.
        wanders: (sensors,).
        scales: (sensors, lengths, statistics) by which the known windows' statistics were divided.
        known: The `descriptions` of the healthy windows.
        places: (rows,) or empty. A row is not compared with the windows that lie within 1 of its place.
        known_places: (sensors, windows), where there are `places`.
    """
    out = np.full((2, len(lengths), len(series), len(rows)), np.nan)
    own = np.empty(STATISTICS + POINTS, np.float32)
    start, squares = np.zeros(known.shape[3], np.float32), np.zeros(known.shape[3], np.float32)
    bits = squares.view(np.int32)
    for sensor in range(len(series)):
        for size, length in enumerate(lengths):
            for number, row in enumerate(rows):
                if runs[sensor, row] < length:
                    continue
                if len(places):
                    for window in range(len(start)):
                        near = abs(known_places[sensor, window] - places[number]) < 1
                        start[window] = squares[window] = np.inf if near else 0.0
                _describe(series[sensor, row + 1 - length : row + 1], wanders[sensor], own)
                for feature in range(STATISTICS):
                    own[feature] /= scales[sensor, size, feature]
                _add_squares(own, known[sensor, size], 0, STATISTICS, squares)
                out[0, size, sensor, number] = _take_least(squares, bits, start)
                _add_squares(own, known[sensor, size], STATISTICS, len(own), squares)
                out[1, size, sensor, number] = _take_least(squares, bits, start)
    return out


@kernel
def forecast_errors(series: Floats, runs: Ints, rows: Ints, lengths: Ints, weights: Floats) -> Floats:
    """(lengths, sensors, rows) the root mean square error of a linear forecast in each window, or NaN.

    The (sensors, lags + 1) `weights` are those of the earlier readings, oldest first, and a constant.
    """
    out, lags = np.full((len(lengths), len(series), len(rows)), np.nan), weights.shape[1] - 1
    first = max(rows[0] + 1 - lengths[-1], lags)
    errors = np.empty(max(rows[-1] + 1 - first, 0))
    for sensor in range(len(series)):
        for row in range(len(errors)):
            errors[row] = weights[sensor, lags] - series[sensor, first + row]
        for lag in range(lags):
            earlier, weight = series[sensor, first - lags + lag :], weights[sensor, lag]
            for row in range(len(errors)):
                errors[row] += weight * earlier[row]
        for number, end in enumerate(rows):
            total, done = 0.0, 0
            for size, length in enumerate(lengths):
                if runs[sensor, end] < lags + length:
                    break
                for back in range(done, length):
                    total += errors[end - first - back] ** 2
                out[size, sensor, number], done = np.sqrt(total / length), length
    return out
