"""Losses, summed over rows. Each returns its value and a function for its gradient in the outputs."""

from collections.abc import Callable

import numpy as np

from qexp.arrays import Floats, Ints

Loss = Callable[[Floats, Floats], tuple[float, Callable[[], Floats]]]

_TINY = 1e-12


def class_weighted(labels: Ints, classes: int) -> Floats:
    """(rows, classes) one-hot targets, each scaled by N / (K N_c) so that all classes count alike."""
    return np.diag(len(labels) / (classes * np.bincount(labels, minlength=classes)))[labels]


def negative_log_likelihood(outputs: Floats, targets: Floats) -> tuple[float, Callable[[], Floats]]:
    """Of (rows, classes) probabilities, against `class_weighted` targets."""
    outputs = outputs + _TINY
    return -float(np.vdot(targets, np.log(outputs))), lambda: -targets / outputs


def squared_error(outputs: Floats, targets: Floats) -> tuple[float, Callable[[], Floats]]:
    """Each row's mean over its components."""
    errors, width = outputs - targets, outputs.shape[1]
    return float(errors.ravel().dot(errors.ravel())) / width, lambda: errors * (2 / width)


def total_output(outputs: Floats, targets: Floats) -> tuple[float, Callable[[], Floats]]:
    """For a network whose output is its own loss."""
    return float(outputs.sum()), lambda: np.ones_like(outputs)
