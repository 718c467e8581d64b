"""Whether rows are one thin Gaussian cloud, and how to measure distances from its centre if they are."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import logsumexp

from qexp.arrays import Floats, Ints
from qexp.learning.kernels.similarity import squared_distances
from qexp.learning.kernels.views import Stretch, View, principal_axes, standardised

_FLOOR = 1e-6  # of a column's variance; a direction that varies less holds only rounding
_FOLDS = 10
_MOST_COMPARED = 1000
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
    if width == 0 or count < max(2 * width, 3 * _FOLDS):
        return False
    nearest = _from_others(white, 1.0).min(axis=1)
    if np.median(nearest) < _THIN * np.median(np.square(white).sum(axis=1)):
        return False
    return all(_gain(white, pull) < _LEAST_GAIN for pull in _PULLS)


def whitened_for_new_rows(rows: Floats, places: Ints) -> tuple[View, Floats]:
    """A view in which new rows have unit variance in every direction, and each row as if it were new.

    A sample's smallest principal variances are too small and its largest too large, so plain whitening
    magnifies accidents. Here each axis gets the variance that held-out rows have along the axis of the
    same rank. The result is turned back to the columns' own axes (ZCA whitening), so that a change in one
    sensor falls mostly on one coordinate.

    Args:
        rows: (rows, columns).
        places: (rows,) where each stood in the table. Rows that stood together are held out together, since
            in a log they are alike, and would hide how far a slow direction moves in a new run.

    Returns:
        The view, and (rows, columns) each row in the view of the rows that were not held out with it.
    """
    view = standardised(rows)
    seen = view(rows)
    folds = np.array_split(np.argsort(places), _FOLDS)
    held_out, fold_axes = np.empty_like(seen), []
    for fold in folds:
        others = np.delete(seen, fold, axis=0)
        centre = others.mean(axis=0)
        fold_axes.append(principal_axes(others - centre)[0])
        held_out[fold] = (seen[fold] - centre) @ fold_axes[-1]
    gains = (isotonic_regression(np.square(held_out).mean(axis=0), increasing=False).x + _FLOOR) ** -0.5
    for fold, axes in zip(folds, fold_axes, strict=True):
        held_out[fold] = held_out[fold] * gains @ axes.T
    axes = principal_axes(seen)[0]
    return view.then(Stretch(axes, gains, 0.0), Stretch(axes.T.copy(), np.ones_like(gains), 0.0)), held_out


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
