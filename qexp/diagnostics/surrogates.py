"""Can a classical model imitate it? Fits one to a trained circuit's outputs, and never sees a label."""

from collections.abc import Callable
from functools import partial
from itertools import product
from math import prod

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from qexp.arrays import Floats
from qexp.diagnostics.spectrum import Spectrum
from qexp.engines import BatchedEngine
from qexp.learning.scorers import Scorer

Surrogate = Callable[[Floats], Floats]
"""From (rows, components) to the (rows, columns) outputs that it expects of the circuit."""

Kernel = Callable[[Floats, Floats, float], Floats]
"""The similarities of two sets of rows, given a bandwidth. At 1, a typical pair has about 1 / e."""

QUERIES = 1500
_TUNING_ROWS = 400
_BANDWIDTHS, _RIDGES = (0.1, 0.3, 1.0, 3.0), np.logspace(-8, 0, 9)


def surrogate_of(scorer: Scorer, rows: Floats, spectrum: Spectrum | None, seed: int) -> Surrogate:
    """A model of the scorer's outputs, from those at its (rows, components) training rows and round them.

    With a spectrum it is a sum of sines with the circuit's own frequencies. Without one it is a ridge
    regression with a Gaussian kernel.
    """
    queries = _queries(rows, np.random.default_rng(seed))
    outputs = scorer.scores(queries, BatchedEngine())
    if spectrum is None:
        spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1) * np.sqrt(2 * rows.shape[1])
        centre, kernel = rows.mean(axis=0), _rising if outputs.shape[1] == 1 else _gaussian
        regression = _regression(kernel, (queries - centre) / spread, outputs)
        return lambda new: regression((new - centre) / spread)
    angles = spectrum.angles(queries)
    series = _exact_series(spectrum, angles, outputs)
    series = series or _regression(partial(_fourier, spectrum, angles.var(axis=0)), angles, outputs)
    return lambda new: series(spectrum.angles(new))


def _queries(rows: Floats, rng: np.random.Generator) -> Floats:
    """Training rows, and others that stray from them, since an anomaly model has seen only normal ones.

    They stray by the difference of two rows, which keeps the components' correlations.
    """
    own = rng.permutation(rows)[: 2 * QUERIES // 3]
    strays, ends, starts = rng.choice(rows, (3, QUERIES - len(own)))
    reach = np.exp(rng.uniform(np.log(0.15), np.log(2), (len(strays), 1)))
    return rng.permutation(np.vstack([own, strays + reach * (ends - starts)]))


def _exact_series(spectrum: Spectrum, angles: Floats, outputs: Floats) -> Surrogate | None:
    """The Fourier series itself, where its terms are few and the outputs are linear in what is measured."""
    each = [own for own in map(spectrum.frequencies, spectrum.slopes) if own is not None]
    if len(each) < len(spectrum.slopes) or prod(map(len, each)) > len(angles) / 2:
        return None
    frequencies = np.array(list(product(*each)))

    def features(at: Floats) -> Floats:
        phases = at @ frequencies.T  # Each frequency's opposite is there too, so these span sine and cosine.
        return np.cos(phases) + np.sin(phases)

    coefficients = np.linalg.lstsq(features(angles), outputs)[0]
    if not np.allclose(features(angles) @ coefficients, outputs, rtol=0, atol=1e-9):
        return None
    return lambda at: features(at) @ coefficients


def _gaussian(left: Floats, right: Floats, bandwidth: float) -> Floats:
    return rbf_kernel(left, right, gamma=bandwidth)


def _rising(left: Floats, right: Floats, bandwidth: float) -> Floats:
    """With a quadratic trend, since an anomaly score goes on rising where a Gaussian kernel has faded."""
    return _gaussian(left, right, bandwidth) + (1 + left @ right.T) ** 2


def _fourier(spectrum: Spectrum, variances: Floats, left: Floats, right: Floats, bandwidth: float) -> Floats:
    """The inner product of all the spectrum's Fourier features, which are too many to write out.

    Each rotation gives a factor with the frequencies 0 and ±slope, so their product has the circuit's.
    """
    roughness = float(np.dot(variances, [np.sum(slopes**2) for slopes in spectrum.slopes.values()]))
    share, similarities = min(0.5, bandwidth / roughness), np.ones((len(left), len(right)))
    for ours, theirs, slopes in zip(left.T, right.T, spectrum.slopes.values(), strict=True):
        for slope, count in zip(*np.unique(slopes, return_counts=True), strict=True):
            similarities *= (_waves(slope * ours, share) @ _waves(slope * theirs, share).T) ** int(count)
    return similarities


def _waves(phases: Floats, share: float) -> Floats:
    """(rows, 3) features whose inner product is 1 - share + share * cos(difference in phase)."""
    return np.column_stack([np.ones_like(phases), np.cos(phases), np.sin(phases)]) * np.sqrt(
        [1 - share, share, share]
    )


def _regression(kernel: Kernel, rows: Floats, outputs: Floats) -> Surrogate:
    """Kernel ridge regression, with the settings that best predict each of some rows from the others."""
    mean = outputs.mean(axis=0)
    few, targets, errors = rows[:_TUNING_ROWS], (outputs - mean)[:_TUNING_ROWS], {}
    for bandwidth in _BANDWIDTHS:
        values, vectors = np.linalg.eigh(kernel(few, few, bandwidth))
        for ridge in _RIDGES:
            scaled = vectors / (values.clip(0) + ridge)
            left_out = scaled @ (vectors.T @ targets) / np.vecdot(scaled, vectors)[:, None]
            errors[bandwidth, ridge] = np.abs(left_out).mean()
    bandwidth, ridge = min(errors, key=errors.__getitem__)
    coefficients = np.linalg.solve(kernel(rows, rows, bandwidth) + ridge * np.eye(len(rows)), outputs - mean)
    # In parts, so that memory does not grow with the rows.
    return lambda new: (
        mean
        + np.vstack(
            [
                kernel(part, rows, bandwidth) @ coefficients
                for part in np.array_split(new, len(new) // QUERIES + 1)
            ]
        )
    )
