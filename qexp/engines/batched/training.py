"""A minibatch's loss and gradient in one pass, for a kernel that trains: formulas, circuit, loss and back."""

from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.batched import readings, sweep
from qexp.engines.batched.angles import collect_weights
from qexp.engines.batched.jit import inlined, part, routine
from qexp.engines.batched.lanes import LANES, LanesArray, aligned, as_doubles, fill, lane_sum, take
from qexp.engines.batched.plan import Plan, Table
from qexp.engines.batched.tape import evaluate_node, pull_node
from qexp.engines.batched.tiles import earliest_step, read_tile
from qexp.engines.reading.formulas import DOT
from qexp.engines.reading.tracing import Graph


class Circuit(NamedTuple):
    """The circuit in the middle of a `Graph`.

    Attributes:
        plan: Its steps. Its `flips` are 0 for the qubits that the loss does not read.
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
    room: Floats


class _Work(NamedTuple):
    """A circuit's working space. `copies` holds each copy's columns, bound angles and state in turn."""

    shared: sweep.Shared
    sums: sweep.Sums
    copies: LanesArray
    adjoint: LanesArray
    outcomes: LanesArray
    by_column: LanesArray
    by_weight: Floats


def compiled(graph: Graph, circuit: Circuit | None, rows: Floats, targets: Floats) -> Compiled:
    """The loss on these rows and targets, with working memory of its own."""
    values = graph.first + len(graph.nodes)
    count = 1 + 2 * values + graph.first  # with a tile of inputs, and the gradient
    if circuit is not None:
        plan, (copies, columns) = circuit.plan, circuit.columns.shape
        count += len(circuit.weights) + 3 * len(plan.addresses) + columns + sweep.room_for(plan)
        count += copies * (columns + plan.kept + readings.kept_length(plan, circuit.reading))
    rows, targets = (np.require(table, float, ["C", "W"]) for table in (rows, targets))
    return Compiled(graph, circuit, rows, targets, np.empty((count, LANES)))


@inlined
def gradient(
    graph: Graph,
    circuit: Circuit | None,
    rows: Floats,
    targets: Floats,
    room: Floats,
    weights: Floats,
    subset: Ints,
) -> tuple[float, Floats]:
    """These rows' mean loss and its gradient. The loss is NaN if either, or an angle, is not finite."""
    inputs, first, end = rows.shape[1] + targets.shape[1], graph.first, graph.first + len(graph.nodes)
    values, rest = take(aligned(room)[0], end)
    slopes, rest = take(rest, end)
    tile, rest = take(rest, inputs)
    by_weight, rest = _take_doubles(rest, len(weights))
    fill(slopes, 0.0)
    for index in range(len(weights)):
        values[inputs + index] = weights[index]
    _evaluate(graph, first, graph.of_inputs, values)
    if circuit is not None:
        if not _are_finite(values, first, graph.of_inputs):
            return np.nan, by_weight
        work = _prepare(circuit, values, rest)
    total = 0.0
    for start in range(0, len(subset), LANES):
        _gather(rows, targets, subset[start:], tile, values)
        _evaluate(graph, graph.of_inputs, graph.measured, values)
        if circuit is not None:
            if not _are_finite(values, graph.of_inputs, graph.measured):
                return np.nan, by_weight
            _run(circuit, work, values, graph.measured)
        _evaluate(graph, graph.after, end, values)
        slopes[graph.loss] = 1 / len(subset)
        for lane in range(len(subset) - start, LANES):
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


@part
def _take_doubles(memory: LanesArray, count: int) -> tuple[Floats, LanesArray]:
    piece, rest = take(memory, -(-count // LANES))
    return as_doubles(piece)[:count], rest


@part
def _gather(rows: Floats, targets: Floats, subset: Ints, tile: LanesArray, values: LanesArray) -> None:
    """Set the inputs to the first of these rows. Spare lanes repeat the last, which lies in every domain."""
    width, lines = rows.shape[1], as_doubles(tile)
    for lane in range(LANES):
        row, line = subset[min(lane, len(subset) - 1)], lines[lane * len(tile) :]
        for column in range(width):
            line[column] = rows[row, column]
        for column in range(targets.shape[1]):
            line[np.uint32(width + column)] = targets[row, column]
    read_tile(lines, LANES, values[: len(tile)])


@routine
def _evaluate(graph: Graph, start: int, stop: int, values: LanesArray) -> None:
    """Work out a range of values."""
    for index in range(start, stop):
        node, at = graph.nodes[np.uint32(index - graph.first)], np.uint32(index)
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
    for index in range(stop - 1, start - 1, -1):
        node, at = graph.nodes[np.uint32(index - graph.first)], np.uint32(index)
        if node.operation == DOT:
            slope, slopes[at] = slopes[at], 0.0
            for term in range(node.left, node.right):
                slopes[graph.products[term, 1]] += slope * values[graph.products[term, 0]]
            for term in range(node.left, node.right if node.constant else node.left):
                slopes[graph.products[term, 0]] += slope * values[graph.products[term, 1]]
        else:
            pull_node(node, at, values, slopes)


@routine
def _prepare(circuit: Circuit, values: LanesArray, memory: LanesArray) -> _Work:
    plan, (copies, inputs) = circuit.plan, circuit.columns.shape
    weights, rest = _take_doubles(memory, len(circuit.weights))
    for index in range(len(weights)):
        weights[index] = as_doubles(values)[circuit.weights[index] * LANES]
    adjoint, rest = take(rest, 2 * len(plan.addresses))
    outcomes, rest = take(rest, len(plan.addresses))
    by_column, rest = take(rest, inputs)
    shared, rest = sweep.prepare(plan, weights, adjoint, rest)
    sums, rest = sweep.empty_sums(plan, rest)
    each_copy, _ = take(rest, copies * (inputs + plan.kept + readings.kept_length(plan, circuit.reading)))
    # The weights are not read again, so their gradient takes their place.
    return _Work(shared, sums, each_copy, adjoint, outcomes, by_column, weights)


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
    plan = circuit.plan
    for copy in range(len(circuit.columns)):
        columns, bound, state = _copy(circuit, work, copy)
        for index in range(len(columns)):
            columns[index] = values[circuit.columns[copy, index]]
        sweep.compose_tile(plan, columns, bound, work.shared, False, (0, 0))
        sweep.run(plan, columns, bound, work.shared, state[: len(work.adjoint)])
        measured = values[first + copy * circuit.width :][: circuit.width]
        readings.read(plan, circuit.reading, circuit.terms, state, work.outcomes, measured)


@part
def _run_back(circuit: Circuit, work: _Work, slopes: LanesArray, first: int) -> None:
    """Pass the slopes of the measured values on to the circuit's inputs and sums, and clear them."""
    plan, trained, shared = circuit.plan, circuit.trained, work.shared
    earliest = earliest_step(plan, trained)
    for copy in range(len(circuit.columns) - 1, -1, -1):
        columns, bound, state = _copy(circuit, work, copy)
        if copy < len(circuit.columns) - 1:  # Gates of inputs and weights are still those of the next copy.
            sweep.compose_tile(plan, columns, bound, shared, True, (0, 0))
        cotangent, adjoint = slopes[first + copy * circuit.width :][: circuit.width], work.adjoint
        readings.pull(plan, circuit.reading, circuit.terms, state, work.outcomes, cotangent, adjoint)
        fill(cotangent, 0.0)
        state = state[: len(adjoint)]
        sweep.run_back(plan, earliest, trained, bound, shared, state, adjoint, work.outcomes, work.sums)
        if trained:
            sweep.collect_columns(plan, columns, state, adjoint, work.sums, work.by_column)
            for index in range(len(columns)):
                slopes[circuit.columns[copy, index]] += work.by_column[index]


@part
def _finish(circuit: Circuit, work: _Work, slopes: LanesArray) -> None:
    """Pass the sums on to the slopes of the circuit's weights."""
    by_weight = work.by_weight
    sweep.share(circuit.plan, work.shared, work.adjoint, work.sums)
    collect_weights(circuit.plan, work.sums.by_angle, by_weight)
    for index in range(len(by_weight)):
        as_doubles(slopes)[circuit.weights[index] * LANES] += by_weight[index]
