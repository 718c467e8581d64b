"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from numba.extending import register_jitable

from qexp.arrays import Floats
from qexp.engines.batched import dense, expectations, marginals, phases, sweep
from qexp.engines.batched.angles import all_finite, collect_inputs, collect_weights
from qexp.engines.batched.jit import allocator, kernel, part
from qexp.engines.batched.lanes import (
    LANES,
    LanesArray,
    aligned,
    allocate,
    as_lanes,
    copy,
    fill,
    lane_sum,
)
from qexp.engines.batched.plan import (
    AMPLITUDES,
    EXPECTATIONS,
    MARGINALS,
    PAIRED,
    PHASES,
    ROW_PHASES,
    Plan,
    Table,
)
from qexp.engines.batched.rotations import share_axis_gradient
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
    scratch, _, outcomes, values = _carve(room, size, results.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), aligned(kept[tile], plan.kept) if len(kept) else shared.bound
        own = bound[2 * plan.bound :]
        sweep.compose_tile(plan, columns, bound, shared, ready)
        state = aligned(states[tile], len(scratch)) if len(states) else scratch
        state[0], state[1] = 1.0, 0.0
        for address in range(plan.loaded):
            state[2 * address], state[2 * address + 1] = columns[len(columns) - plan.loaded + address], 0.0
        sweep.run(plan, plan.length - (len(masks) > 0), own, shared, state)
        if reading == EXPECTATIONS:
            expectations.measure(state, terms, values)
        elif reading == AMPLITUDES:
            for outcome in range(size):
                a = 2 * plan.addresses[outcome]
                values[2 * outcome], values[2 * outcome + 1] = state[a], state[a + 1]
        elif len(masks):
            marginals.correlate(state, masks, values)
        else:
            squares = outcomes if reading == MARGINALS else values
            for outcome in range(size):
                a = 2 * plan.addresses[outcome]
                squares[outcome] = state[a] * state[a] + state[a + 1] * state[a + 1]
            if len(plan.channel):
                _confuse(squares, plan.channel)
            if reading == MARGINALS:
                marginals.fold(outcomes, values)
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
    steps, size, inputs = plan.steps, len(plan.addresses), len(by_input) > 0
    scratch, adjoint, outcomes, values = _carve(room, size, cotangent.shape[1])
    shared, masks = sweep.prepare(plan, weights, scratch), marginals.flips(plan, reading)
    by_column = allocate(tiles.shape[1])
    by_axis, pulls, by_angle = (
        allocate(4 * len(steps)),
        allocate(plan.phases // LANES),
        allocate(len(plan.angles)),
    )
    outers = allocate(2 * size * plan.matrices)
    for sums in (by_axis, pulls, outers, by_angle):
        fill(sums, 0.0)
    earliest, last = earliest_step(plan, inputs), plan.length - 1 - (len(masks) > 0)
    zero = 0.0
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), aligned(kept[tile], plan.kept) if len(kept) else shared.bound
        own = bound[2 * plan.bound :]
        sweep.compose_tile(plan, columns, bound, shared, len(kept) > 0)
        read_rows(cotangent, tile, values)
        state = aligned(states[tile], len(scratch))
        # If the sweep will undo steps, the kept state must outlast it.
        if last > earliest or (last == earliest >= 0 and steps[last].kind <= PAIRED):
            copy(state, scratch, len(state))
            state = scratch
        if reading == EXPECTATIONS:
            expectations.pull(state, terms, values, adjoint)
        elif len(masks):
            marginals.pull(state, masks, values, adjoint)
        else:
            by_outcome = outcomes if reading == MARGINALS else values
            if reading == MARGINALS:
                marginals.unfold(values, outcomes)
            if len(plan.channel):
                _confuse(by_outcome, plan.channel.T)
            for outcome in range(size):
                a, twice = 2 * plan.addresses[outcome], 2.0 * by_outcome[outcome]
                adjoint[a], adjoint[a + 1] = twice * state[a], twice * state[a + 1]
        for index in range(last, max(earliest, 0) - 1, -1):
            step = steps[index]
            wanted = step.has_weights or (step.has_inputs and inputs)
            if step.kind <= PAIRED:
                sweep.undo_gate(plan, index, wanted, own, shared, state, adjoint, by_axis)
                if wanted and step.has_inputs:
                    share_axis_gradient(plan, step, bound, shared.trig, by_axis, by_angle, inputs)
                continue
            if wanted and step.kind == PHASES:
                phases.add_pulls(step, state, adjoint, pulls, shared.spare)
            elif wanted and step.kind == ROW_PHASES:
                phases.pull_rows(plan, step, state, adjoint, outcomes, by_angle)
            elif wanted:
                dense.add_outer(state, adjoint, outers[2 * size * step.slot :], shared.spare)
            for side in range(2 if index > earliest else 0):
                sweep.undo(step, own, shared, adjoint if side else state)
        if inputs:
            collect_inputs(plan, by_angle, by_column)
            _collect_amplitudes(columns, state, adjoint, by_column, plan.loaded)
            write_rows(by_column, by_input, tile)
            for index in range(len(by_column)):
                zero += 0.0 * by_column[index]
    sweep.share(plan, shared, scratch, outers, pulls, by_axis, by_angle)
    collect_weights(plan, by_angle, by_weight)
    return lane_sum(zero) == 0 and all_finite(by_weight)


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


@part
def _collect_amplitudes(
    columns: LanesArray, state: LanesArray, adjoint: LanesArray, by_column: LanesArray, count: int
) -> None:
    """The gradient in the loaded amplitudes, once every step is undone."""
    first, sign = len(columns) - count, 0.0 * state[0]
    for address in range(count):  # Undoing may have negated both the state and its adjoint.
        sign += columns[first + address] * state[2 * address]
    for address in range(count):
        by_column[first + address] += sign * adjoint[2 * address]


@part
def _confuse(outcomes: LanesArray, matrix: Floats) -> None:
    """Apply a (2, 2) matrix to each bit of the outcomes."""
    a, b, c, d, bit = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1], 1
    while bit < len(outcomes):
        for count in range(len(outcomes) // 2):
            low = count + (count & -bit)
            zero, one = outcomes[low], outcomes[low + bit]
            outcomes[low], outcomes[low + bit] = a * zero + b * one, c * zero + d * one
        bit *= 2
