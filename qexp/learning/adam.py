"""Adam's update, compiled: on a few dozen weights, NumPy's twelve calls cost far more than their work."""

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.jit import kernel


class AdamState:
    """The weights and running moments of one run of Adam."""

    def __init__(self, weights: Floats, learning_rate: float) -> None:
        self.weights, self.steps = np.array(weights, np.float64), 0
        self._rate, self._moments = float(learning_rate), np.zeros((2, len(weights)))

    def step(self, gradient: Floats) -> None:
        """Move the weights."""
        self.steps += 1
        self.weights = _moved(self.weights, gradient, self._moments, self._rate, self.steps)


@kernel
def is_flat(losses: Floats, window: int) -> bool:
    """Whether the last `window` losses have a mean within half a standard error of those before."""
    recent, earlier = losses[-window:], losses[-2 * window : -window]
    return abs(recent.mean() - earlier.mean()) <= recent.std() / np.sqrt(window) / 2


@kernel
def _moved(weights: Floats, gradient: Floats, moments: Floats, learning_rate: float, step: int) -> Floats:
    """The next weights. The running mean and square of the gradient, in `moments`, are updated in place."""
    mean, square = moments[0], moments[1]
    rate, correction = learning_rate / (1 - 0.9**step), 1 - 0.999**step
    moved = np.empty(len(weights))
    for index, slope in enumerate(gradient):
        mean[index] += 0.1 * (slope - mean[index])
        square[index] += 0.001 * (slope * slope - square[index])
        moved[index] = weights[index] - rate * mean[index] / (np.sqrt(square[index] / correction) + 1e-8)
    return moved
