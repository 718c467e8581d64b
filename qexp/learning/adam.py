"""Adam's update, compiled: on a few dozen weights, NumPy's twelve calls cost far more than their work."""

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.jit import kernel


@kernel
def adam_step(
    weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float, correction: float
) -> Floats:
    """The next weights. The running `mean` and `square` of the gradient are updated in place."""
    moved = np.empty(len(weights))
    for index, slope in enumerate(gradient):
        mean[index] += 0.1 * (slope - mean[index])
        square[index] += 0.001 * (slope * slope - square[index])
        moved[index] = weights[index] - rate * mean[index] / (np.sqrt(square[index] / correction) + 1e-8)
    return moved
