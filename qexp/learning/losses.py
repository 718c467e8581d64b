"""Losses, summed over rows. Each returns its value and a function for its gradient in the outputs."""

from collections.abc import Callable

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.circuits.readouts import row_sums

# The value stays NumPy's, since `float` would refuse one that is being traced.
Evaluated = tuple[np.floating, Callable[[], Floats]]
Loss = Callable[[Floats, Floats], Evaluated]

_TINY = 1e-12


def class_targets(labels: Ints, classes: int, *, balanced: bool = True) -> Floats:
    """(rows, classes) one-hot targets, each scaled by its row's weight.

    If `balanced`, that weight is N / (K N_c), so that all classes count alike. Otherwise it is 1.
    """
    if not balanced:
        return np.eye(classes)[labels]
    return np.diag(len(labels) / (classes * np.bincount(labels, minlength=classes)))[labels]


def negative_log_likelihood(outputs: Floats, targets: Floats) -> Evaluated:
    """Of (rows, classes) probabilities, against `class_targets`."""
    outputs = outputs + _TINY
    return -np.vdot(targets, np.log(outputs)), lambda: -targets / outputs


def squared_class_error(outputs: Floats, targets: Floats) -> Evaluated:
    """Half the squared distance of (rows, classes) scores from the class's, against `class_targets`.

    Outputs of shape (sets, rows, classes) are several sets of scores, whose losses add up.
    """
    weights = row_sums(targets)
    slopes = outputs * weights - targets
    return np.vdot(slopes, slopes / weights) / 2, lambda: slopes


def missed_probability(outputs: Floats, targets: Floats) -> Evaluated:
    """One less the score of the row's own class, against `class_targets`."""
    return np.vdot(targets, 1 - outputs), lambda: -targets


def squared_error(outputs: Floats, targets: Floats) -> Evaluated:
    """Each row's mean over its components."""
    errors, width = outputs - targets, outputs.shape[1]
    return np.vdot(errors, errors) / width, lambda: errors * (2 / width)


def total_output(outputs: Floats, targets: Floats) -> Evaluated:
    """For a network whose output is its own loss."""
    return outputs.sum(), lambda: np.ones_like(outputs)


CLASS_LOSSES: dict[str, Loss] = {
    "cross_entropy": negative_log_likelihood,
    "squared": squared_class_error,
    "linear": missed_probability,
}
