"""Kernels that evaluate a table of formulas, and differentiate it in reverse. Every engine uses them."""

import math

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched import elementary
from qexp.engines.batched.bits import all_between, if_greater
from qexp.engines.batched.jit import kernel, part
from qexp.engines.batched.lanes import LANES, LanesArray, allocate, as_doubles, fill, lane_sum
from qexp.engines.batched.plan import Table
from qexp.engines.batched.tiles import read_rows, write_rows
from qexp.engines.reading import formulas as f


@kernel
def evaluate(nodes: Table, outputs: Table, X: Floats, weights: Floats, results: Floats) -> tuple[int, int]:
    """Fill the (rows, outputs) results. Return the first row and node with no finite value, or (-1, -1)."""
    first = X.shape[1] + len(weights)
    values, columns = allocate(first + len(nodes)), allocate(len(outputs))
    for tile in range(-(-len(X) // LANES)):
        if not _evaluate_tile(nodes, X, weights, tile, values):
            doubles = as_doubles(values[first:])
            for at in range(len(doubles)):
                if not math.isfinite(doubles[at]):
                    return tile * LANES + at % LANES, at // LANES
        for index in range(len(outputs)):
            columns[index] = values[outputs[index]]
        write_rows(columns, results, tile)
    return -1, -1


@kernel
def differentiate(
    nodes: Table,
    outputs: Table,
    X: Floats,
    weights: Floats,
    cotangent: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> bool:
    """Fill `by_weight`, and `by_input` if it has rows. Return whether they are finite."""
    inputs, first = X.shape[1], X.shape[1] + len(weights)
    values, slopes, columns = (
        allocate(first + len(nodes)),
        allocate(first + len(nodes)),
        allocate(len(outputs)),
    )
    fill(slopes, 0.0)
    zero = 0.0
    for tile in range(-(-len(X) // LANES)):
        _evaluate_tile(nodes, X, weights, tile, values)
        read_rows(cotangent, tile, columns)
        for index in range(len(outputs)):
            slopes[outputs[index]] += columns[index]
        for index in range(len(nodes) - 1, -1, -1):
            pull_node(nodes[index], np.uint32(first + index), values, slopes)
        write_rows(slopes[:inputs], by_input, tile)
        for index in range(inputs):
            if len(by_input):
                zero += 0.0 * slopes[index]
            slopes[index] = 0.0
    for index in range(len(weights)):
        by_weight[index] = lane_sum(slopes[inputs + index])
        zero += 0.0 * slopes[inputs + index]
    return lane_sum(zero) == 0


@part
def _evaluate_tile(nodes: Table, X: Floats, weights: Floats, tile: int, values: LanesArray) -> bool:
    inputs, doubles = X.shape[1], as_doubles(values)
    read_rows(X, tile, values[:inputs])
    for lane in range(len(X) - tile * LANES, LANES):  # A zero in a spare lane may lie outside a domain.
        for index in range(inputs):
            doubles[index * LANES + lane] = doubles[index * LANES]
    for index in range(0 if tile else len(weights)):
        values[inputs + index] = weights[index]
    first, zero = inputs + len(weights), 0.0
    for index in range(len(nodes)):
        at = np.uint32(first + index)
        evaluate_node(nodes[index], at, values)
        zero += 0.0 * values[at]
    return lane_sum(zero) == 0


@part
def evaluate_node(node: Table, at: np.uint32, values: LanesArray) -> None:
    """Set a node's value, which is `values[at]`, from its arguments."""
    if node.operation == f.MULTIPLY:
        values[at] = values[node.left] * values[node.right]
    elif node.operation == f.ADD:
        values[at] = values[node.left] + values[node.right]
    elif node.operation == f.CONSTANT:
        values[at] = node.constant
    elif node.operation == f.SUBTRACT:
        values[at] = values[node.left] - values[node.right]
    elif node.operation == f.RECTIFY:
        values[at] = if_greater(0.0, values[node.left], 0.0, values[node.left])
    elif node.operation == f.DIVIDE:
        values[at] = values[node.left] / values[node.right]
    elif node.operation == f.TANH:
        values[at] = elementary.tanh(values[node.left])
    elif node.operation == f.EXP and all_between(values[node.left], -700.0, 700.0):
        values[at] = elementary.exp(values[node.left])
    elif node.operation == f.LOG and all_between(values[node.left], 1e-300, 1e300):
        values[at] = elementary.log(values[node.left])
    else:
        doubles = as_doubles(values)
        for lane in range(LANES):
            left, right = doubles[node.left * LANES + lane], doubles[node.right * LANES + lane]
            doubles[at * LANES + lane] = _value(node.operation, left, right)


@part
def pull_node(node: Table, at: np.uint32, values: LanesArray, slopes: LanesArray) -> None:
    """Pass a node's slope on to its arguments, and clear it for the next tile."""
    slope = slopes[at]
    if node.operation == f.MULTIPLY:
        slopes[node.left] += slope * values[node.right]
        slopes[node.right] += slope * values[node.left]
    elif node.operation == f.ADD:
        slopes[node.left] += slope
        slopes[node.right] += slope
    elif node.operation == f.SUBTRACT:
        slopes[node.left] += slope
        slopes[node.right] -= slope
    elif node.operation == f.RECTIFY:
        slopes[node.left] += if_greater(values[at], 0.0, slope, 0.0)
    elif node.operation == f.DIVIDE:
        ratio = slope / values[node.right]
        slopes[node.left] += ratio
        slopes[node.right] -= ratio * values[at]
    elif node.operation == f.TANH:
        slopes[node.left] += slope * (1.0 - values[at] * values[at])
    elif node.operation == f.EXP:
        slopes[node.left] += slope * values[at]
    elif node.operation == f.LOG:
        slopes[node.left] += slope / values[node.left]
    elif node.operation != f.CONSTANT:
        doubles, sums = as_doubles(values), as_doubles(slopes)
        for lane in range(LANES):
            left, right, own = node.left * LANES + lane, node.right * LANES + lane, at * LANES + lane
            if sums[own]:  # Where nothing flows back, an infinite slope does no harm.
                by_left, by_right = _slopes(node.operation, doubles[left], doubles[right], doubles[own])
                sums[left] += sums[own] * by_left
                sums[right] += sums[own] * by_right
    slopes[at] = 0.0


@part
def _value(operation: int, a: float, b: float) -> float:
    if operation == f.POWER:
        return a * a if b == 2 else a**b
    if operation == f.ATAN2:
        return math.atan2(a, b)
    if operation == f.HYPOT:
        return math.hypot(a, b)
    if operation == f.SIN:
        return math.sin(a)
    if operation == f.COS:
        return math.cos(a)
    if operation == f.TAN:
        return math.tan(a)
    if operation == f.ASIN:
        return math.asin(a)
    if operation == f.ACOS:
        return math.acos(a)
    if operation == f.ATAN:
        return math.atan(a)
    if operation == f.EXP:
        return math.exp(a)
    if operation == f.LOG:
        return math.log(a)
    return abs(a) if operation == f.ABS else np.sign(a)


@part
def _slopes(operation: int, a: float, b: float, value: float) -> tuple[float, float]:
    """The derivatives of `_value` in a and in b."""
    if operation == f.POWER:
        return b * a ** (b - 1), value * math.log(a) if value else 0.0
    if operation == f.ATAN2:
        return b / (a * a + b * b), -a / (a * a + b * b)
    if operation == f.HYPOT:
        return a / value, b / value
    if operation == f.SIN:
        return math.cos(a), 0.0
    if operation == f.COS:
        return -math.sin(a), 0.0
    if operation == f.TAN:
        return 1 + value * value, 0.0
    if operation == f.ASIN:
        return 1 / math.sqrt(1 - a * a), 0.0
    if operation == f.ACOS:
        return -1 / math.sqrt(1 - a * a), 0.0
    if operation == f.ATAN:
        return 1 / (1 + a * a), 0.0
    return np.sign(a) if operation == f.ABS else 0.0, 0.0
