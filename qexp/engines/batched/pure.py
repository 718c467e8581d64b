"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from qexp.arrays import Floats
from qexp.engines.batched import readings, sweep
from qexp.engines.batched.angles import all_finite, collect_weights
from qexp.engines.batched.jit import lean_kernel, part
from qexp.engines.batched.lanes import LanesArray, aligned, as_lanes, copy, lane_sum, prefetch, take
from qexp.engines.batched.plan import PAIRED, Plan, Table
from qexp.engines.batched.tiles import earliest_step, read_rows, write_rows

# Arrays that lie a multiple of 4 KB apart slow each other down, as the processor confuses their addresses.
_GAP = 13


def room_for(plan: Plan, inputs: int) -> int:
    """The `Lanes` of working memory that a kernel needs, besides one for each value that it reads."""
    return 1 + 5 * len(plan.addresses) + 3 * _GAP + sweep.room_for(plan) + inputs


@lean_kernel
def forward(
    plan: Plan,
    tiles: Floats,
    kept: Floats,
    ready: bool,
    weights: Floats,
    reading: int,
    terms: Table,
    results: Floats,
    states: Floats,
    room: Floats,
) -> bool:
    """Run some tiles, or return False if a weight is not finite.

    Args:
        plan: The circuit.
        tiles: (tiles, inputs, LANES).
        kept: For each tile, the cosines, sines and gates that depend on inputs alone; or no tiles.
        ready: Whether `kept` holds them already, or is to be filled.
        weights: (weights,).
        reading: What to read from the final states, such as `PROBABILITIES`.
        terms: The observables, if that is `EXPECTATIONS`.
        results: (rows, values), to be filled; or no rows.
        states: (tiles, readings.kept_length + 1, LANES), to be filled with the final states; or no tiles.
        room: Working memory; see `room_for`.
    """
    if not all_finite(weights):
        return False
    size = len(plan.addresses)
    scratch, _, outcomes, values, rest = _carve(room, size, results.shape[1])
    shared, _ = sweep.prepare(plan, weights, scratch, rest)
    inputs, every_column = tiles.shape[1], as_lanes(tiles)
    every_bound, bound_step = _by_tile(kept, shared.bound)
    every_state, state_step = _by_tile(states, scratch)
    length = state_step - 1 if state_step else 2 * size
    for tile in range(len(tiles)):
        columns, bound = every_column[tile * inputs :][:inputs], every_bound[tile * bound_step :]
        state = every_state[tile * state_step :][:length]
        prefetch(every_column, (tile + 1) * inputs, inputs)
        prefetch(every_state, (tile + 1) * state_step, state_step)
        sweep.compose_tile(plan, columns, bound, shared, ready, (0, 0))
        _prefetch_gates(plan, every_bound, tile + 1, bound_step)
        sweep.run(plan, columns, bound, shared, state[: 2 * size])
        readings.read(plan, reading, terms, state, outcomes, values)
        write_rows(values, results, tile)
    return True


@lean_kernel
def backward(
    plan: Plan,
    tiles: Floats,
    kept: Floats,
    weights: Floats,
    reading: int,
    terms: Table,
    cotangent: Floats,
    states: Floats,
    by_weight: Floats,
    by_input: Floats,
    room: Floats,
) -> bool:
    """Fill (weights,) `by_weight`, and (rows, inputs) `by_input` if it has rows, with some tiles' gradient.

    Returns:
        Whether they are finite.
    """
    size, inputs = len(plan.addresses), len(by_input) > 0
    scratch, adjoint, outcomes, values, rest = _carve(room, size, cotangent.shape[1])
    shared, rest = sweep.prepare(plan, weights, scratch, rest)
    sums, rest = sweep.empty_sums(plan, rest)
    by_column = take(rest, tiles.shape[1])[0]
    earliest, last = earliest_step(plan, inputs), plan.length - 1
    first = sweep.first_needed(plan, earliest)
    width, every_column, every_cotangent = tiles.shape[1], as_lanes(tiles), as_lanes(cotangent)
    every_bound, bound_step = _by_tile(kept, shared.bound)
    every_state, state_step = _by_tile(states, scratch)
    # If the sweep will undo steps, the kept state must outlast it.
    undoes = last > earliest or (last == earliest >= 0 and plan.steps[last].kind <= PAIRED)
    zero = 0.0
    for tile in range(len(tiles)):
        columns, bound = every_column[tile * width :][:width], every_bound[tile * bound_step :]
        state = every_state[tile * state_step :][: state_step - 1]
        prefetch(every_state, (tile + 1) * state_step, state_step)
        sweep.compose_tile(plan, columns, bound, shared, len(kept) > 0, first)
        prefetch(every_column, (tile + 1) * width, width)
        read_rows(cotangent, tile, values)
        prefetch(every_cotangent, (tile + 1) * len(values) + 1, len(values))
        readings.pull(plan, reading, terms, state, outcomes, values, adjoint)
        _prefetch_gates(plan, every_bound, tile + 1, bound_step)
        if undoes:
            copy(state, scratch, len(scratch))
        state = scratch if undoes else state[: 2 * size]
        sweep.run_back(plan, earliest, inputs, bound, shared, state, adjoint, outcomes, sums)
        if inputs:
            sweep.collect_columns(plan, columns, state, adjoint, sums, by_column)
            write_rows(by_column, by_input, tile)
            for index in range(len(by_column)):
                zero += 0.0 * by_column[index]
    sweep.share(plan, shared, scratch, sums)
    collect_weights(plan, sums.by_angle, by_weight)
    return lane_sum(zero) == 0 and all_finite(by_weight)


@part
def _by_tile(memory: Floats, instead: LanesArray) -> tuple[LanesArray, int]:
    """Where the first tile's part of this memory starts, and how far on each next one's does.

    If there is none, all tiles share what is given instead.
    """
    if not len(memory):
        return instead, 0
    return aligned(memory)[0], memory.shape[1]


@part
def _prefetch_gates(plan: Plan, every_bound: LanesArray, tile: int, step: int) -> None:
    """Fetch a tile's kept gates, which follow its cosines and sines."""
    if step:
        prefetch(every_bound, tile * step + 2 * plan.bound, plan.kept - 2 * plan.bound)


@part
def _carve(
    room: Floats, size: int, width: int
) -> tuple[LanesArray, LanesArray, LanesArray, LanesArray, LanesArray]:
    """Space for two states, the outcomes and the values that are read, and the rest."""
    state, rest = take(aligned(room)[0], 2 * size)
    adjoint, rest = take(rest[_GAP:], 2 * size)
    outcomes, rest = take(rest[_GAP:], size)
    values, rest = take(rest[_GAP:], width)
    return state, adjoint, outcomes, values, rest
