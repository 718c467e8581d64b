"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from numba.extending import register_jitable

from qexp.arrays import Floats
from qexp.engines.batched import marginals, readings, sweep
from qexp.engines.batched.angles import all_finite, collect_weights
from qexp.engines.batched.jit import allocator, kernel
from qexp.engines.batched.lanes import (
    LANES,
    LanesArray,
    aligned,
    allocate,
    borrowed,
    copy,
    lane_sum,
    prefetch,
)
from qexp.engines.batched.plan import PAIRED, Plan, Table
from qexp.engines.batched.tiles import earliest_step, read_rows, write_rows

# Arrays that lie a multiple of 4 KB apart slow each other down, as the processor confuses their addresses.
_GAP = 13


@register_jitable
def room_for(outcomes: int) -> int:
    """The `Lanes` of working memory that a kernel needs."""
    return 7 * outcomes + 3 * _GAP


@kernel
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
        room: Working memory for `room_for(outcomes) + 1` `Lanes`; or none, to have it allocated.
    """
    if not all_finite(weights):
        return False
    size = len(plan.addresses)
    scratch, _, outcomes, values = _carve(room, size, results.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    inputs, every_column = tiles.shape[1], borrowed(tiles)
    every_bound, bound_step = _by_tile(kept, shared.bound)
    every_state, state_step = _by_tile(states, scratch)
    length = state_step - 1 if state_step else 2 * size
    for tile in range(len(tiles)):
        columns, bound = every_column[tile * inputs :][:inputs], every_bound[tile * bound_step :]
        state = every_state[tile * state_step :][:length]
        prefetch(every_column, (tile + 1) * inputs, inputs)
        prefetch(every_state, (tile + 1) * state_step, state_step)
        sweep.compose_tile(plan, columns, bound, shared, ready, (0, 0))
        sweep.run(plan, columns, bound, shared, state[: 2 * size])
        readings.read(plan, reading, terms, masks, state, outcomes, values)
        write_rows(values, results, tile)
    return True


@kernel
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
    scratch, adjoint, outcomes, values = _carve(room, size, cotangent.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    sums, by_column = sweep.empty_sums(plan), allocate(tiles.shape[1])
    earliest, last = earliest_step(plan, inputs), plan.length - 1
    first = sweep.first_needed(plan, earliest)
    width, every_column, working = tiles.shape[1], borrowed(tiles), borrowed(scratch)
    every_cotangent = borrowed(cotangent)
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
        readings.pull(plan, reading, terms, masks, state, outcomes, values, adjoint)
        if undoes:
            copy(state, working, len(working))
        state = working if undoes else state[: 2 * size]
        sweep.run_back(plan, earliest, inputs, bound, shared, state, adjoint, outcomes, sums)
        if inputs:
            sweep.collect_columns(plan, columns, state, adjoint, sums, by_column)
            write_rows(by_column, by_input, tile)
            for index in range(len(by_column)):
                zero += 0.0 * by_column[index]
    sweep.share(plan, shared, scratch, sums)
    collect_weights(plan, sums.by_angle, by_weight)
    return lane_sum(zero) == 0 and all_finite(by_weight)


@allocator
def _by_tile(memory: Floats, instead: LanesArray) -> tuple[LanesArray, int]:
    """Where the first tile's part of this memory starts, and how far on each next one's does.

    If there is none, all tiles share what is given instead. Both must outlive the result.
    """
    if not len(memory):
        return borrowed(instead), 0
    return borrowed(aligned(memory, memory.size // LANES - 1)), memory.shape[1]


@allocator
def _carve(room: Floats, size: int, width: int) -> tuple[LanesArray, LanesArray, LanesArray, LanesArray]:
    """Space for two states, the outcomes, and the values that are read."""
    count = room_for(size)
    memory = aligned(room, count) if len(room) else allocate(count)
    adjoint, outcomes, values = (
        memory[2 * size + _GAP :],
        memory[4 * size + 2 * _GAP :],
        memory[5 * size + 3 * _GAP :],
    )
    values = values[:width] if width <= 2 * size else allocate(width)
    return memory[: 2 * size], adjoint[: 2 * size], outcomes[:size], values
