"""ReLU layers and their gradient, compiled: on a minibatch, NumPy's calls cost far more than their work.

The weights hold each layer's (inputs, outputs) matrix and then its biases. A tape holds the rows and then
each layer's (rows, outputs) values. Both are flat.
"""

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.batched.jit import kernel


@kernel
def forward(rows: Floats, weights: Floats, widths: Ints) -> tuple[Floats, Floats]:
    """The last layer's values, which get no ReLU, and the tape."""
    count = len(rows)
    tape, start, place = np.empty(count * widths.sum()), 0, rows.size
    values = tape[:place].reshape(rows.shape)
    for index in range(place):
        tape[index] = rows.flat[index]
    for layer in range(1, len(widths)):
        wide, out = widths[layer - 1], widths[layer]
        table = weights[start : start + (wide + 1) * out].reshape(wide + 1, out)
        above: Floats = tape[place : place + count * out].reshape(count, out)
        values = np.dot(values, table[:-1], above)
        least = 0.0 if layer < len(widths) - 1 else -np.inf
        for row in range(count):
            for column in range(out):
                values[row, column] = max(values[row, column] + table[wide, column], least)
        start, place = start + table.size, place + values.size
    return values, tape


@kernel
def backward(tape: Floats, weights: Floats, widths: Ints, delta: Floats) -> Floats:
    """The gradient in the weights, given the (rows, outputs) one in the last layer's values."""
    count = len(delta)
    gradient, end, place = np.zeros(len(weights)), len(weights), len(tape) - delta.size
    for layer in range(len(widths) - 1, 0, -1):
        wide, out = widths[layer - 1], widths[layer]
        start, below = end - (wide + 1) * out, tape[place - count * wide : place].reshape(count, wide)
        table = gradient[start:end].reshape(wide + 1, out)
        np.dot(below.T, delta, table[:-1])
        for row in range(count):
            for column in range(out):
                table[wide, column] += delta[row, column]
        if layer > 1:
            delta = np.dot(delta, weights[start : end - out].reshape(wide, out).T)
            for index in range(delta.size):
                delta.flat[index] *= below.flat[index] > 0
        end, place = start, place - below.size
    return gradient
