"""The lengths of series that are padded with gaps to the longest."""

import numpy as np

from qexp.arrays import Floats


def of_one_length(signals: Floats) -> bool:
    """Whether the (rows, channels, samples) series are meant to be equally long.

    They are if four in five differ from the median length by at most 5 % or one sample. The others have
    then lost their last samples, as any series may lose one in the middle.
    """
    if not np.isnan(signals[:, :, -1]).any():
        return True
    present = np.count_nonzero(~np.isnan(signals), axis=1) > 0
    lengths = signals.shape[2] - present[:, ::-1].argmax(axis=1)
    usual = np.median(lengths)
    return bool(np.mean(np.abs(lengths - usual) <= max(1, 0.05 * usual)) >= 0.8)
