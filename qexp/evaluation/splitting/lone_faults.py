"""Whether the rows of a noisy log whose faults come singly can be shuffled without flattering a model."""

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.detector.ranking import Ranking

# Faults come singly if a row's class carries over to the next by no more than this, beyond chance.
CARRY_OVER = 0.2
# A lone fault is compared with this many rows around it.
AROUND = 50
# So far from none, an effect is not chance even as the largest among hundreds of inputs.
STANDARD_ERRORS = 4
# The ROC AUC that shuffling may add. The verdict too takes so small a difference for a match.
MOST_GAIN = 0.02
_FOLDS, _MOST_ROWS = 5, 50_000


def safe_to_shuffle(values: Floats, labels: Ints) -> bool:
    """Whether faults come singly, stand out from the rows around them, and are found as well in blocks.

    Labels that have nothing to do with the inputs cannot stand out, however both drift. A real fault can,
    and then the comparison with blocks shows whether a model would also lean on the period.

    Args:
        values: (rows, columns) in the file's order, each column on a scale of about 1.
        labels: (rows,) classes; 0 is normal.
    """
    by_chance = ((np.bincount(labels) / len(labels)) ** 2).sum()
    if by_chance == 1 or np.mean(labels[1:] == labels[:-1]) - by_chance > CARRY_OVER * (1 - by_chance):
        return False
    if not _stand_out(values, labels):
        return False
    step = len(labels) // _MOST_ROWS + 1
    values, labels = values[::step], labels[::step]
    rows = np.arange(len(labels))
    blocks, shuffled = rows * _FOLDS // len(rows), np.random.default_rng(0).permutation(rows) % _FOLDS
    return _linear_area(values, labels, shuffled) - _linear_area(values, labels, blocks) <= MOST_GAIN


def centred(values: Floats, strata: Ints) -> Floats:
    """(rows, columns) less the mean of each row's stratum."""
    if not values.size:
        return values
    table = pd.DataFrame(values)
    return (table - table.groupby(strata).transform("mean")).to_numpy()


def _stand_out(values: Floats, labels: Ints) -> bool:
    """Whether some column sets some class apart from the rows around it."""
    stretches = np.arange(len(labels)) // AROUND
    inputs = centred(values, stretches)
    classes = centred(pd.get_dummies(labels).to_numpy(float), stretches)
    errors = np.sqrt((classes**2).T @ inputs**2)
    return bool((np.abs(classes.T @ inputs) > STANDARD_ERRORS * errors).any())


def _linear_area(values: Floats, labels: Ints, folds: Ints) -> float:
    """The ROC AUC over all rows of a linear discriminant, with each fold scored by a fit on the others."""
    fault, scores = labels > 0, np.zeros(len(labels))
    for fold in range(_FOLDS):
        learnt, faulty = values[folds != fold], fault[folds != fold]
        if faulty.any() and not faulty.all():
            normal_mean, fault_mean = learnt[~faulty].mean(axis=0), learnt[faulty].mean(axis=0)
            spread = np.atleast_2d(np.cov(learnt.T)) + 0.01 * np.eye(values.shape[1])
            direction = np.linalg.solve(spread, fault_mean - normal_mean)
            scores[folds == fold] = (values[folds == fold] - (normal_mean + fault_mean) / 2) @ direction
    return Ranking.of(fault, scores).roc_auc()
