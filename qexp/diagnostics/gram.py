"""Measures of a kernel, given as its (rows, rows) Gram matrix."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import pdist, squareform

from qexp.arrays import Floats

# About the ridge that a kernel machine is fitted with. Without one, rounding would decide the result.
RIDGE = 1e-3
# The ridge hides what a smooth kernel cannot fit at all. One that leaves more than this does not count.
_MOST_UNFITTED = 0.05
_BANDWIDTHS = np.logspace(-3, 2, 21)


def between_rows(gram: Floats) -> Floats:
    """The kernel's value for each pair of different rows."""
    return gram[np.triu_indices(len(gram), 1)]


def geometric_difference(classical: Floats, quantum: Floats, *, ridge: float = RIDGE) -> float:
    """How much harder some labelling can be for the classical kernel than for the quantum one.

    It is at most 1 where the classical kernel learns whatever the quantum one does. An advantage needs
    it to be near the square root of the number of rows (Huang et al., arXiv 2011.01938).

    Example:
        >>> round(geometric_difference(np.diag([1.5, 0.5]), np.eye(2), ridge=0) ** 2, 6)
        2.0
    """
    return _largest_gain(classical, quantum, lambda values: np.sqrt(values) / (values + ridge))


def _unfitted(classical: Floats, quantum: Floats) -> float:
    """The most training error that the ridge leaves the classical kernel, on labels that suit the other."""
    return _largest_gain(classical, quantum, lambda values: RIDGE / (values + RIDGE))


def _largest_gain(classical: Floats, quantum: Floats, function: Callable[[Floats], Floats]) -> float:
    """The spectral norm of function(classical) @ sqrt(quantum), once both have a mean diagonal of 1."""
    values, vectors = np.linalg.eigh(classical / classical.diagonal().mean())
    mapped = vectors * function(values.clip(0))
    return float(np.sqrt(np.linalg.eigvalsh(mapped.T @ quantum @ mapped)[-1] / quantum.diagonal().mean()))


def gaussian_differences(rows: Floats, quantum: Floats) -> tuple[Floats, Floats, Floats]:
    """The quantum kernel against Gaussian kernels of many bandwidths on the same (rows, components).

    Returns:
        Each bandwidth g of exp(-g * squared distance / total variance), the geometric difference there,
        and the root mean square of the gap between the two kernels' values. The difference is NaN for a
        Gaussian kernel that is too smooth to fit what the quantum one fits.
    """
    squares = squareform(pdist(rows, "sqeuclidean")) / max(rows.var(axis=0).sum(), np.finfo(float).tiny)
    differences, gaps = [], []
    for bandwidth in _BANDWIDTHS:
        gaussian = np.exp(-bandwidth * squares)
        fits = bandwidth == _BANDWIDTHS[-1] or _unfitted(gaussian, quantum) <= _MOST_UNFITTED
        differences.append(geometric_difference(gaussian, quantum) if fits else np.nan)
        gaps.append(np.sqrt(np.mean(between_rows(gaussian - quantum) ** 2)))
    return _BANDWIDTHS, np.array(differences), np.array(gaps)
