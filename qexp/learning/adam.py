"""Adam's loop. It runs as one kernel on an objective that has a compiled form, and else in Python."""

from collections.abc import Iterable
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from qexp.arrays import Floats, Ints
from qexp.engines.batched import training
from qexp.engines.batched.jit import kernel
from qexp.learning.objective import Objective
from qexp.progress import bar

# A kernel hears no Ctrl-C and moves no progress bar, so it comes back after this many steps.
_STEPS_A_CALL = 512


class _Run(NamedTuple):
    """The settings of a descent, and the arrays that it changes."""

    weights: Floats
    moments: Floats
    losses: Floats
    batch_size: int
    learning_rate: float
    window: int


def descend(
    objective: Objective,
    start: Floats,
    blocks: Iterable[Ints],
    *,
    rounds: int,
    batch_size: int,
    learning_rate: float,
    window: int = 0,
) -> tuple[Floats, list[float]]:
    """The weights that Adam ends at, and each round's mean loss.

    Args:
        objective: What to minimise.
        start: The first weights.
        blocks: (rounds, rows) row numbers. A round's rows are cut into minibatches, each of which is a step.
        rounds: How many the blocks hold together.
        batch_size: The most rows in a minibatch.
        learning_rate: Adam's step size.
        window: Unless 0, stop once so many rounds have about the loss of as many before them.
    """
    weights, moments = np.array(start, np.float64), np.zeros((2, len(start)))
    run = _Run(weights, moments, np.zeros(rounds), int(batch_size), float(learning_rate), int(window))
    compiled, step = objective.compiled(len(start), min(batch_size, len(objective.rows))), 0
    with bar("Adam", rounds) as advance:
        for orders in blocks:
            batches, first = -(-orders.shape[1] // batch_size), step
            end = first + len(orders) * batches
            while step < end:
                reached, flat = step, False
                if compiled:
                    reached, flat = _steps(compiled, run, orders, first, step, min(step + _STEPS_A_CALL, end))
                if reached == step:  # If the kernel met a number that is not finite, the objective names it.
                    reached, flat = _steps.py_func(objective, run, orders, first, step, step + 1)  # type: ignore[attr-defined]
                advance(reached // batches - step // batches)
                step = reached
                if flat:
                    return weights, run.losses[: step // batches].tolist()
    return weights, run.losses.tolist()


@kernel
def _steps(objective: Any, run: _Run, orders: Ints, first: int, start: int, stop: int) -> tuple[int, bool]:
    """Take steps from `start` to `stop` of a block that begins at step `first`.

    Returns:
        The next step, which is sooner where the loss is flat or not finite, and whether it is flat.
    """
    rows = orders.shape[1]
    batches = -(-rows // run.batch_size)
    for step in range(start, stop):
        done, at = step // batches, step % batches * run.batch_size
        subset = orders[(step - first) // batches, at : at + run.batch_size]
        value, gradient = _gradient(objective, run.weights, subset)
        if not isfinite(value):
            return step, False
        _move(run.weights, gradient, run.moments, run.learning_rate, step + 1)
        run.losses[done] += value * len(subset) / rows
        ended = at + run.batch_size >= rows
        if ended and 0 < 2 * run.window < done and _is_flat(run.losses[: done + 1], run.window):
            return step + 1, True
    return stop, False


def _gradient(objective: Objective, weights: Floats, subset: Ints) -> tuple[float, Floats]:
    return objective.gradient(weights, subset)


@overload(_gradient, inline="always")  # Each level of calls would compile all beneath it again.
def _gradient_in_a_kernel(objective, weights, subset):  # type: ignore[no-untyped-def]
    def gradient(objective, weights, subset):  # type: ignore[no-untyped-def]
        graph, circuit, rows, targets = objective
        return training.gradient(graph, circuit, rows, targets, weights, subset)

    return gradient


@kernel
def _is_flat(losses: Floats, window: int) -> bool:
    """Whether the last `window` losses have a mean within half a standard error of those before."""
    recent, earlier = losses[-window:], losses[-2 * window : -window]
    return abs(recent.mean() - earlier.mean()) <= recent.std() / np.sqrt(window) / 2


@kernel
def _move(weights: Floats, gradient: Floats, moments: Floats, learning_rate: float, step: int) -> None:
    """Update the weights, and the running mean and square of the gradient in `moments`."""
    mean, square = moments[0], moments[1]
    rate, correction = learning_rate / (1 - 0.9**step), 1 - 0.999**step
    for index in range(len(weights)):
        slope = gradient[index]
        mean[index] += 0.1 * (slope - mean[index])
        square[index] += 0.001 * (slope * slope - square[index])
        weights[index] -= rate * mean[index] / (np.sqrt(square[index] / correction) + 1e-8)
