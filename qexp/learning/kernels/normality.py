"""Whether rows are one thin Gaussian cloud, and how to measure distances from its centre if they are."""

import numpy as np
from scipy.special import logsumexp

from qexp.arrays import Floats
from qexp.learning.kernels.similarity import squared_distances
from qexp.learning.kernels.views import Expand, Stretch, View, principal_axes, standardised

_FLOOR = 1e-6  # of a column's variance; a direction that varies less holds only rounding
_FEWEST_ROWS, _MOST_COMPARED = 30, 1000
_THIN = 0.7  # of squared distances; 500 Gaussian rows reach it with about 20 columns
_PULLS = (0.4, 0.6, 0.8)
# In log likelihood for each direction. Rows that follow one another in a log can gain 0.04 from
# their neighbours in time, which new rows will not have. Skewed or clustered tables gain 0.1 or more.
_LEAST_GAIN = 0.05


def is_thin_gaussian(rows: Floats) -> bool:
    """Whether the rows are a Gaussian cloud with too many directions for any row to have near neighbours.

    Both are judged after whitening. The cloud is thin if a row's nearest neighbour is hardly nearer than
    the centre. It is Gaussian if a density built on the other rows predicts a row hardly better than one
    Gaussian does.

    Args:
        rows: (rows, columns) in random order.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(300, 30))
        >>> is_thin_gaussian(rows), is_thin_gaussian(rows[:, :4]), is_thin_gaussian(np.exp(2 * rows))
        (True, False, False)
    """
    rows = rows[:_MOST_COMPARED]
    seen = standardised(rows)(rows)
    directions, variances, _ = principal_axes(seen)
    varies = variances > _FLOOR
    white = seen @ directions[:, varies] / np.sqrt(variances[varies])
    count, width = white.shape
    # Whitening sets very few rows equally far apart, whatever shape they came from.
    if width == 0 or count < max(2 * width, _FEWEST_ROWS):
        return False
    nearest = _from_others(white, 1.0).min(axis=1)
    if np.median(nearest) < _THIN * np.median(np.square(white).sum(axis=1)):
        return False
    return all(_gain(white, pull) < _LEAST_GAIN for pull in _PULLS)


def centre_view(rows: Floats) -> tuple[View, Floats]:
    """The view in which a row's length is its distance from the centre of (rows, columns) normal rows.

    Most faults move a few sensors, and in a sum of squares the noise of all the others would hide that. So
    the whitened row is turned back to the columns' own axes (ZCA whitening), where a change in one sensor
    falls mostly on one coordinate, and its squared length becomes a sum of cubes.

    Returns:
        The view, and (rows,) about the squared length that each row would have if it had been left out.
    """
    scaled = standardised(rows)
    axes, variances, _ = principal_axes(scaled(rows))
    back = Stretch(axes.T.copy(), np.ones_like(variances), 0.0)
    white = scaled.then(Stretch(axes, (variances + _FLOOR) ** -0.5, 0.0), back)
    view = white.then(Expand())
    return view, np.square(view(rows)).sum(axis=1) * inflation_if_new(white(rows)) ** 1.5


def inflation_if_new(white: Floats) -> Floats:
    """(rows,) how many times as great each whitened row's squared length would be, had it been left out."""
    leverages = np.square(white).sum(axis=1) / len(white)
    return 1 / np.maximum(1 - leverages, 1e-3)


def _gain(white: Floats, pull: float) -> float:
    """How much likelier whitened rows are under a Gaussian round each other row than under a single one.

    The others are multiplied by `pull`, and their Gaussians' variance makes up what that takes away. So
    the covariance stays as it is, and any gain comes from shape: clusters, curves, skew or repeated values.
    """
    count, width = white.shape
    variance = 1 - pull**2
    local = logsumexp(-_from_others(white, pull) / (2 * variance), axis=1).mean() - np.log(count - 1)
    return float(local / width - np.log(variance) / 2 + 1 / 2)


def _from_others(white: Floats, pull: float) -> Floats:
    """(rows, rows) squared distances from each other row times `pull`, and infinity from a row's own."""
    distances = squared_distances(white, pull * white)
    np.fill_diagonal(distances, np.inf)
    return distances
