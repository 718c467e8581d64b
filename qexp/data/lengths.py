"""The lengths of series that are padded with gaps to the longest."""

import numpy as np

from qexp.arrays import Floats, Ints


def of_one_length(signals: Floats) -> bool:
    """Whether the (rows, channels, samples) series are meant to be equally long.

    They are if four in five differ from the median length by at most 5 % or one sample. The others have
    then lost their last samples, as any series may lose one in the middle.
    """
    if not np.isnan(signals[:, :, -1]).any():
        return True
    lengths = lengths_of(signals)
    usual = np.median(lengths)
    return bool(np.mean(np.abs(lengths - usual) <= max(1, 0.05 * usual)) >= 0.8)


def lengths_of(signals: Floats) -> Ints:
    """(rows,) the samples of each series up to its last reading."""
    present = np.count_nonzero(~np.isnan(signals), axis=1) > 0
    return signals.shape[2] - present[:, ::-1].argmax(axis=1)


def stretch(signals: Floats, length: int) -> Floats:
    """Each series at this length, with straight lines between its readings.

    Example:
        >>> stretch(np.array([[[0.0, 4, np.nan]]]), 5)
        array([[[0., 1., 2., 3., 4.]]])
    """
    stretched = np.full((*signals.shape[:2], length), np.nan)
    for place in np.ndindex(signals.shape[:2]):
        if len(known := np.flatnonzero(np.isfinite(signals[place]))):
            stretched[place] = np.interp(np.linspace(0, known[-1], length), known, signals[place][known])
    return stretched
