"""A minibatch's loss and gradient in one pass, for a kernel that trains: formulas, circuit, loss and back."""

from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.batched import marginals, readings, sweep
from qexp.engines.batched.angles import collect_weights
from qexp.engines.batched.jit import allocator, part, routine
from qexp.engines.batched.lanes import LANES, LanesArray, allocate, as_doubles, fill, lane_sum
from qexp.engines.batched.plan import Plan, Table
from qexp.engines.batched.tape import evaluate_node, pull_node
from qexp.engines.batched.tiles import earliest_step, read_rows
from qexp.engines.formulas import DOT
from qexp.engines.tracing import Graph


class Circuit(NamedTuple):
    """The circuit in the middle of a `Graph`.

    Attributes:
        plan: Its steps.
        reading: What is read from its final state, such as `PROBABILITIES`.
        terms: The observables, if that is `EXPECTATIONS`.
        width: How many values that gives.
        columns: (copies, inputs) the graph's values that are its inputs, for each time that a row runs it.
        weights: (weights,) those that are its weights.
        trained: Whether any of its inputs depends on a weight.
    """

    plan: Plan
    reading: int
    terms: Table
    width: int
    columns: Table
    weights: Table
    trained: bool


class Compiled(NamedTuple):
    """A loss with its (rows, values) rows and targets, which side by side are the graph's inputs."""

    graph: Graph
    circuit: Circuit | None
    rows: Floats
    targets: Floats


class _Work(NamedTuple):
    """A circuit's working space. `copies` holds each copy's columns, bound angles and state in turn."""

    shared: sweep.Shared
    sums: sweep.Sums
    masks: Ints
    copies: LanesArray
    adjoint: LanesArray
    outcomes: LanesArray
    by_column: LanesArray


@allocator
def gradient(
    graph: Graph, circuit: Circuit | None, rows: Floats, targets: Floats, weights: Floats, subset: Ints
) -> tuple[float, Floats]:
    """These rows' mean loss and its gradient. The loss is NaN if either, or an angle, is not finite."""
    inputs, by_weight = rows.shape[1] + targets.shape[1], np.empty(len(weights))
    first = inputs + len(weights)
    end = first + len(graph.nodes)
    values, slopes = allocate(end), allocate(end)
    fill(slopes, 0.0)
    for index in range(len(weights)):
        values[inputs + index] = weights[index]
    _evaluate(graph, first, graph.of_inputs, values)
    if circuit is not None:
        if not _are_finite(values, first, graph.of_inputs):
            return np.nan, by_weight
        work = _prepare(circuit, values)
    total, minibatch, given = 0.0, _gather(rows, targets, subset), values[:inputs]
    for tile in range(len(minibatch) // LANES):
        read_rows(minibatch, tile, given)
        _evaluate(graph, graph.of_inputs, graph.measured, values)
        if circuit is not None:
            if not _are_finite(values, graph.of_inputs, graph.measured):
                return np.nan, by_weight
            _run(circuit, work, values, graph.measured)
        _evaluate(graph, graph.after, end, values)
        slopes[graph.loss] = 1 / len(subset)
        for lane in range(len(subset) - tile * LANES, LANES):
            as_doubles(slopes)[graph.loss * LANES + lane] = 0.0
        total += slopes[graph.loss] * values[graph.loss]
        _pull(graph, graph.after, end, values, slopes)
        if circuit is not None:
            _run_back(circuit, work, slopes, graph.measured)
        _pull(graph, graph.of_both, graph.measured, values, slopes)
    if circuit is not None:
        _finish(circuit, work, slopes)
    _pull(graph, first, graph.of_inputs, values, slopes)
    size = 0.0
    for index in range(len(weights)):
        by_weight[index] = lane_sum(slopes[inputs + index])
        size += by_weight[index] * by_weight[index]
    return lane_sum(total) + 0.0 * size, by_weight


@allocator
def _gather(rows: Floats, targets: Floats, subset: Ints) -> Floats:
    """These rows beside their targets. The last one, which lies in every domain, fills the last tile up."""
    width = rows.shape[1]
    minibatch = np.empty((-(-len(subset) // LANES) * LANES, width + targets.shape[1]))
    for index in range(len(minibatch)):
        row = subset[min(index, len(subset) - 1)]
        for column in range(width):
            minibatch[index, column] = rows[row, column]
        for column in range(targets.shape[1]):
            minibatch[index, np.uint32(width + column)] = targets[row, column]
    return minibatch


@routine
def _evaluate(graph: Graph, start: int, stop: int, values: LanesArray) -> None:
    """Work out a range of values."""
    first = len(values) - len(graph.nodes)
    for index in range(start, stop):
        node, at = graph.nodes[np.uint32(index - first)], np.uint32(index)
        if node.operation == DOT:
            total = 0.0
            for term in range(node.left, node.right):
                total += values[graph.products[term, 0]] * values[graph.products[term, 1]]
            values[at] = total
        else:
            evaluate_node(node, at, values)


@part
def _are_finite(values: LanesArray, start: int, stop: int) -> bool:
    zero = 0.0
    for index in range(start, stop):
        zero += 0.0 * values[np.uint32(index)]
    return lane_sum(zero) == 0


@routine
def _pull(graph: Graph, start: int, stop: int, values: LanesArray, slopes: LanesArray) -> None:
    """Pass the slopes of a range of values on to their arguments, and clear them."""
    first = len(values) - len(graph.nodes)
    for index in range(stop - 1, start - 1, -1):
        node, at = graph.nodes[np.uint32(index - first)], np.uint32(index)
        if node.operation == DOT:
            slope, slopes[at] = slopes[at], 0.0
            for term in range(node.left, node.right):
                left, right = graph.products[term, 0], graph.products[term, 1]
                if node.constant:
                    slopes[left] += slope * values[right]
                slopes[right] += slope * values[left]
        else:
            pull_node(node, at, values, slopes)


@allocator
def _prepare(circuit: Circuit, values: LanesArray) -> _Work:
    plan, (copies, inputs) = circuit.plan, circuit.columns.shape
    weights, size = np.empty(len(circuit.weights)), len(plan.addresses)
    for index in range(len(weights)):
        weights[index] = as_doubles(values)[circuit.weights[index] * LANES]
    spare = allocate(3 * size + inputs)
    adjoint, outcomes, by_column = spare[: 2 * size], spare[2 * size : 3 * size], spare[3 * size :]
    shared, masks = sweep.prepare(plan, weights, adjoint), marginals.flips(plan, circuit.reading)
    room = allocate(copies * (inputs + plan.kept + readings.kept_length(plan, circuit.reading)))
    return _Work(shared, sweep.empty_sums(plan), masks, room, adjoint, outcomes, by_column)


@part
def _copy(circuit: Circuit, work: _Work, copy: int) -> tuple[LanesArray, LanesArray, LanesArray]:
    """One copy's columns, bound angles and state."""
    bound = circuit.columns.shape[1]
    state = bound + circuit.plan.kept
    end = len(work.copies) // len(circuit.columns)
    own = work.copies[copy * end :]
    return own[:bound], own[bound:state], own[state:end]


@part
def _run(circuit: Circuit, work: _Work, values: LanesArray, first: int) -> None:
    """Set the measured values, which start at `first`."""
    plan, masks = circuit.plan, work.masks
    for copy in range(len(circuit.columns)):
        columns, bound, state = _copy(circuit, work, copy)
        for index in range(len(columns)):
            columns[index] = values[circuit.columns[copy, index]]
        sweep.compose_tile(plan, columns, bound, work.shared, False, (0, 0))
        sweep.run(plan, columns, bound, work.shared, state[: len(work.adjoint)])
        measured = values[first + copy * circuit.width :][: circuit.width]
        readings.read(plan, circuit.reading, circuit.terms, masks, state, work.outcomes, measured)


@part
def _run_back(circuit: Circuit, work: _Work, slopes: LanesArray, first: int) -> None:
    """Pass the slopes of the measured values on to the circuit's inputs and sums, and clear them."""
    plan, trained, shared, masks = circuit.plan, circuit.trained, work.shared, work.masks
    earliest = earliest_step(plan, trained)
    for copy in range(len(circuit.columns) - 1, -1, -1):
        columns, bound, state = _copy(circuit, work, copy)
        if copy < len(circuit.columns) - 1:  # Gates of inputs and weights are still those of the next copy.
            sweep.compose_tile(plan, columns, bound, shared, True, (0, 0))
        cotangent, adjoint = slopes[first + copy * circuit.width :][: circuit.width], work.adjoint
        readings.pull(plan, circuit.reading, circuit.terms, masks, state, work.outcomes, cotangent, adjoint)
        fill(cotangent, 0.0)
        state = state[: len(adjoint)]
        sweep.run_back(plan, earliest, trained, bound, shared, state, adjoint, work.outcomes, work.sums)
        if trained:
            sweep.collect_columns(plan, columns, state, adjoint, work.sums, work.by_column)
            for index in range(len(columns)):
                slopes[circuit.columns[copy, index]] += work.by_column[index]


@allocator
def _finish(circuit: Circuit, work: _Work, slopes: LanesArray) -> None:
    """Pass the sums on to the slopes of the circuit's weights."""
    by_weight = np.empty(len(circuit.weights))
    sweep.share(circuit.plan, work.shared, work.adjoint, work.sums)
    collect_weights(circuit.plan, work.sums.by_angle, by_weight)
    for index in range(len(by_weight)):
        as_doubles(slopes)[circuit.weights[index] * LANES] += by_weight[index]
