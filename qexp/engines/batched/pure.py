"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from numba.extending import register_jitable

from qexp.arrays import Floats
from qexp.engines.batched import marginals, readings, sweep
from qexp.engines.batched.angles import all_finite, collect_weights
from qexp.engines.batched.jit import allocator, kernel
from qexp.engines.batched.lanes import LanesArray, aligned, allocate, as_lanes, copy, lane_sum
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
        states: (tiles, 2 * outcomes + 1, LANES), to be filled with the final states; or no tiles.
        room: Working memory for `room_for(outcomes) + 1` `Lanes`; or none, to have it allocated.
    """
    if not all_finite(weights):
        return False
    size = len(plan.addresses)
    scratch, _, outcomes, values = carve(room, size, results.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), aligned(kept[tile], plan.kept) if len(kept) else shared.bound
        state = aligned(states[tile], len(scratch)) if len(states) else scratch
        sweep.compose_tile(plan, columns, bound, shared, ready)
        sweep.run(plan, plan.length - (len(masks) > 0), columns, bound, shared, state)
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
    scratch, adjoint, outcomes, values = carve(room, size, cotangent.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    sums, by_column = sweep.empty_sums(plan), allocate(tiles.shape[1])
    earliest, last = earliest_step(plan, inputs), plan.length - 1 - (len(masks) > 0)
    zero = 0.0
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), aligned(kept[tile], plan.kept) if len(kept) else shared.bound
        sweep.compose_tile(plan, columns, bound, shared, len(kept) > 0)
        read_rows(cotangent, tile, values)
        state = aligned(states[tile], len(scratch))
        # If the sweep will undo steps, the kept state must outlast it.
        if last > earliest or (last == earliest >= 0 and plan.steps[last].kind <= PAIRED):
            copy(state, scratch, len(state))
            state = scratch
        readings.pull(plan, reading, terms, masks, state, outcomes, values, adjoint)
        sweep.run_back(plan, earliest, last, inputs, bound, shared, state, adjoint, outcomes, sums)
        if inputs:
            sweep.collect_columns(plan, columns, state, adjoint, sums, by_column)
            write_rows(by_column, by_input, tile)
            for index in range(len(by_column)):
                zero += 0.0 * by_column[index]
    sweep.share(plan, shared, scratch, sums)
    collect_weights(plan, sums.by_angle, by_weight)
    return lane_sum(zero) == 0 and all_finite(by_weight)


@allocator
def carve(room: Floats, size: int, width: int) -> tuple[LanesArray, LanesArray, LanesArray, LanesArray]:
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
