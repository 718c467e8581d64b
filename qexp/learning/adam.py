"""Adam's loop. It runs as one kernel on an objective that has a compiled form, and else in Python."""

from collections.abc import Iterable
from math import isfinite
from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.batched import training
from qexp.engines.batched.jit import inlined, lean_kernel, part
from qexp.engines.reading.tracing import Graph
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
                    stop = min(step + _STEPS_A_CALL, end)
                    reached, flat = _steps(*compiled, run, orders, first, step, stop)
                if reached == step:  # If the kernel met a number that is not finite, the objective names it.
                    subset = _minibatch(orders, batch_size, step - first)
                    value, gradient = objective.gradient(run.weights, subset)
                    reached, flat = step + 1, _update(run, step, orders.shape[1], value, gradient)
                advance(reached // batches - step // batches)
                step = reached
                if flat:
                    return weights, run.losses[: step // batches].tolist()
    return weights, run.losses.tolist()


@lean_kernel
def _steps(
    graph: Graph,
    circuit: training.Circuit | None,
    rows: Floats,
    targets: Floats,
    room: Floats,
    run: _Run,
    orders: Ints,
    first: int,
    start: int,
    stop: int,
) -> tuple[int, bool]:
    """Take steps from `start` to `stop` of a block that begins at step `first`, on a `Compiled` objective.

    Returns:
        The next step, which is sooner where the loss is flat or not finite, and whether it is flat.
    """
    for step in range(start, stop):
        subset = _minibatch(orders, run.batch_size, step - first)
        value, gradient = training.gradient(graph, circuit, rows, targets, room, run.weights, subset)
        if not isfinite(value):
            return step, False
        if _update(run, step, orders.shape[1], value, gradient):
            return step + 1, True
    return stop, False


@inlined
def _minibatch(orders: Ints, batch_size: int, step: int) -> Ints:
    """The row numbers for a step of this block."""
    batches = -(-orders.shape[1] // batch_size)
    return orders[step // batches, step % batches * batch_size :][:batch_size]


@lean_kernel
def _update(run: _Run, step: int, rows: int, value: float, gradient: Floats) -> bool:
    """Move the weights, note the loss in its round of so many rows, and say whether the loss is now flat."""
    weights, mean, square = run.weights, run.moments[0], run.moments[1]
    rate, correction = run.learning_rate / (1 - 0.9 ** (step + 1)), 1 - 0.999 ** (step + 1)
    for index in range(len(weights)):
        slope = gradient[index]
        mean[index] += 0.1 * (slope - mean[index])
        square[index] += 0.001 * (slope * slope - square[index])
        weights[index] -= rate * mean[index] / (np.sqrt(square[index] / correction) + 1e-8)
    done, batch = divmod(step, -(-rows // run.batch_size))
    left = rows - batch * run.batch_size
    run.losses[done] += value * min(left, run.batch_size) / rows
    return (
        left <= run.batch_size and 0 < 2 * run.window < done and _is_flat(run.losses[: done + 1], run.window)
    )


@part
def _is_flat(losses: Floats, window: int) -> bool:
    """Whether the last `window` losses have a mean within half a standard error of those before."""
    recent, earlier = losses[-window:], losses[-2 * window : -window]
    return abs(recent.mean() - earlier.mean()) <= recent.std() / np.sqrt(window) / 2
