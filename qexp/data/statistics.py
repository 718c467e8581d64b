"""Nine time-domain statistics of a signal, as in the published CWRU tables."""

import numpy as np

from qexp.arrays import Floats

NAMES = ("max", "min", "mean", "sd", "rms", "skewness", "kurtosis", "crest", "form")
_BLOCK = 2**16  # samples at a time, so that the temporaries stay in the processor's cache


def statistics(series: Floats, *, rectified: bool = False) -> Floats:
    """Summarise each series over the samples that it has.

    `sd` divides by N - 1, the central moments of `skewness` and `kurtosis` by N. `kurtosis` is the
    excess over 3, `crest` is max/rms and `form` is rms/mean.

    Args:
        series: (rows, samples); NaN is a gap.
        rectified: Divide `form` by the mean absolute value, as the form factor is usually defined. The
            published tables divide by the mean itself, which is near zero for vibration.

    Returns:
        (rows, 9) in the order of `NAMES`; NaN where a statistic is undefined.

    Example:
        >>> square_wave = np.array([[2.0, -2.0, 2.0, -2.0]])
        >>> float(statistics(square_wave, rectified=True)[0, NAMES.index("form")])
        1.0
    """
    table = np.empty((len(series), len(NAMES)))
    step = max(1, _BLOCK // max(1, series.shape[1]))
    with np.errstate(all="ignore"):
        for start in range(0, len(series), step):
            block = np.ascontiguousarray(series[start : start + step], float)
            table[start : start + step] = _summarise(block, rectified=rectified)
    table[~np.isfinite(table)] = np.nan
    return table


def _summarise(x: Floats, *, rectified: bool) -> Floats:
    high, low = np.fmax.reduce(x, axis=1), np.fmin.reduce(x, axis=1)
    gaps = np.isnan(x)
    n = x.shape[1] - np.count_nonzero(gaps, axis=1)
    # Measured from the maximum, a constant series is exactly zero, not rounding error with a skewness.
    centred = x - high[:, None]
    centred[gaps] = 0
    shift = centred.sum(axis=1) / n
    centred -= shift[:, None]
    centred[gaps] = 0
    square = centred * centred
    m2, m3, m4 = square.sum(axis=1) / n, np.vecdot(square, centred) / n, np.vecdot(square, square) / n
    mean, sd = high + shift, np.sqrt(m2 * n / (n - 1))
    rms = np.sqrt(m2 + mean**2)
    level = np.where(gaps, 0, np.abs(x)).sum(axis=1) / n if rectified else mean
    return np.column_stack([high, low, mean, sd, rms, m3 / sd**3, m4 / sd**4 - 3, high / rms, rms / level])
