"""Relevance selection: tsfresh's tests, run on all features at once."""

import numpy as np
from scipy.stats import false_discovery_control, fisher_exact, mannwhitneyu

from qexp.arrays import Floats, Ints


def p_values(features: Floats, members: np.ndarray) -> Floats:
    """Whether each column differs in the `members`: Fisher's test if two-valued, else Mann-Whitney."""
    values = mannwhitneyu(features[members], features[~members], method="asymptotic").pvalue
    high = features == features.max(axis=0)
    for column in np.flatnonzero((high | (features == features.min(axis=0))).all(axis=0)):
        values[column] = fisher_exact(
            np.bincount(2 * members + high[:, column], minlength=4).reshape(2, 2)
        ).pvalue
    return values


def relevant(features: Floats, labels: Ints, *, level: float, at_least: int) -> tuple[Ints, int]:
    """The columns to keep, and how many of them passed the test.

    A column passes at this Benjamini-Yekutieli false discovery `level` for any class against the rest.
    The best of the others by p-value make up the number to `at_least`.
    """
    classes = np.unique(labels)
    tests = np.array([p_values(features, labels == label) for label in classes[int(len(classes) == 2) :]])
    passed = (false_discovery_control(tests, axis=1, method="by") <= level).any(axis=0)
    ranked = np.lexsort([tests.min(axis=0), ~passed])
    return np.sort(ranked[: max(at_least, passed.sum())]), int(passed.sum())
