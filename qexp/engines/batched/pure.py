"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from typing import NamedTuple

from qexp.arrays import Floats
from qexp.engines.batched import dense, expectations, marginals, phases
from qexp.engines.batched.angles import bind_tile, collect_inputs, collect_weights, shared_trig
from qexp.engines.batched.jit import allocator, kernel, part
from qexp.engines.batched.lanes import LanesArray, aligned, allocate, as_doubles, as_lanes, copy, fill
from qexp.engines.batched.plan import (
    AMPLITUDES,
    DENSE,
    EXPECTATIONS,
    GROW,
    MARGINALS,
    PHASES,
    TURN,
    Plan,
    Step,
    Table,
)
from qexp.engines.batched.rotations import add_axis_gradient, compose, grow, share_axis_gradient, turn
from qexp.engines.batched.tiles import earliest_step, hadamard, read_rows, write_rows


class _Shared(NamedTuple):
    """What a call derives from the weights, and its working space."""

    trig: LanesArray
    gates: LanesArray
    cos: Floats
    sin: Floats
    matrices: Floats
    spare: LanesArray
    bound: LanesArray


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
) -> None:
    """Run some tiles.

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
    """
    size = len(plan.addresses)
    scratch, outcomes, values = allocate(2 * size), allocate(size), allocate(results.shape[1])
    shared, masks = _prepare(plan, weights, scratch), marginals.flips(plan, reading)
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), as_lanes(kept[tile]) if len(kept) else shared.bound
        own = bound[2 * plan.bound :]
        _compose_tile(plan, columns, bound, shared, ready)
        state = aligned(states[tile], len(scratch)) if len(states) else scratch
        state[0], state[1] = 1.0, 0.0
        for address in range(plan.loaded):
            state[2 * address], state[2 * address + 1] = columns[len(columns) - plan.loaded + address], 0.0
        for index in range(plan.length - (len(masks) > 0)):
            _do(plan, plan.steps[index], own, shared, state)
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
) -> None:
    """Add some tiles' gradient to `by_weight`, and fill (rows, inputs) `by_input` if it has rows."""
    steps, size, inputs = plan.steps, len(plan.addresses), len(by_input) > 0
    scratch, adjoint, outcomes = allocate(2 * size), allocate(2 * size), allocate(size)
    shared, masks = _prepare(plan, weights, scratch), marginals.flips(plan, reading)
    values, by_column = allocate(cotangent.shape[1]), allocate(tiles.shape[1])
    by_axis, pulls, by_angle = allocate(4 * len(steps)), allocate(plan.phases), allocate(len(plan.angles))
    outers = allocate(2 * size * plan.matrices)
    for sums in (by_axis, pulls, outers, by_angle):
        fill(sums, 0.0)
    earliest, last = earliest_step(plan, inputs), plan.length - 1 - (len(masks) > 0)
    for tile in range(len(tiles)):
        columns, bound = as_lanes(tiles[tile]), as_lanes(kept[tile]) if len(kept) else shared.bound
        own = bound[2 * plan.bound :]
        _compose_tile(plan, columns, bound, shared, len(kept) > 0)
        read_rows(cotangent, tile, values)
        state = aligned(states[tile], len(scratch))
        if last > earliest:  # The sweep will undo steps, and the kept state must outlast it.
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
            if step.has_weights or (step.has_inputs and inputs):
                if step.kind == PHASES:
                    phases.add_pulls(step, state, adjoint, pulls)
                elif step.kind == DENSE:
                    dense.add_outer(state, adjoint, outers[2 * size * step.slot :], shared.spare)
                else:
                    add_axis_gradient(step, state, adjoint, by_axis)
                    if step.has_inputs:
                        share_axis_gradient(plan, step, bound, shared.trig, by_axis, by_angle, inputs)
            if index > earliest:
                for side in range(2):
                    _undo(plan, step, own, shared, adjoint if side else state)
        if inputs:
            collect_inputs(plan, by_angle, by_column)
            _collect_amplitudes(columns, state, adjoint, by_column, plan.loaded)
            write_rows(by_column, by_input, tile)
    _share(plan, shared, scratch, outers, pulls, by_axis, by_angle)
    collect_weights(plan, by_angle, by_weight)


@allocator
def _prepare(plan: Plan, weights: Floats, state: LanesArray) -> _Shared:
    trig, gates = shared_trig(plan, weights), allocate(4 * len(plan.steps))
    bound = allocate(2 * plan.bound + 4 * plan.fused)
    cos, sin = phases.tabulate(plan, weights)
    matrices = as_doubles(allocate(2 * dense.TABLE // dense.SIZE * plan.matrices))
    for step in plan.steps:
        if step.kind <= TURN and not step.has_inputs:
            compose(plan, step, trig, trig, gates)
    for step in plan.steps:
        if step.kind == DENSE:
            dense.basis_states(state)
            for member in plan.steps[step.first : step.last]:
                turn(member, state, gates, 1.0)
            dense.tabulate(state, matrices[2 * dense.TABLE * step.slot :])
    return _Shared(trig, gates, cos, sin, matrices, allocate(3 * dense.SIZE), bound)


@part
def _compose_tile(plan: Plan, columns: LanesArray, bound: LanesArray, shared: _Shared, ready: bool) -> None:
    """Work out a tile's cosines and sines and its gates. Those that no weight changes follow in `bound`."""
    own = bound[2 * plan.bound :]
    if not ready:
        bind_tile(plan, columns, bound)
    for index in range(plan.length):
        step = plan.steps[index]
        if step.has_inputs and (step.has_weights or not ready):
            compose(plan, step, bound, shared.trig, shared.gates if step.has_weights else own)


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
def _do(plan: Plan, step: Step, own: LanesArray, shared: _Shared, state: LanesArray) -> None:
    if step.kind == TURN:
        turn(step, state, own if step.slot < plan.fused else shared.gates, 1.0)
    elif step.kind == DENSE:
        dense.multiply(shared.matrices[2 * dense.TABLE * step.slot :], state, shared.spare)
    elif step.kind == GROW:
        grow(step, state, own if step.slot < plan.fused else shared.gates)
    elif step.kind == PHASES:
        phases.shift(step, state, shared.cos, shared.sin, 1.0)
    else:
        hadamard(state, len(state), 2)


@part
def _undo(plan: Plan, step: Step, own: LanesArray, shared: _Shared, state: LanesArray) -> None:
    if step.kind <= TURN:
        turn(step, state, own if step.slot < plan.fused else shared.gates, -1.0)
    elif step.kind == DENSE:
        dense.multiply(shared.matrices[(2 * step.slot + 1) * dense.TABLE :], state, shared.spare)
    elif step.kind == PHASES:
        phases.shift(step, state, shared.cos, shared.sin, -1.0)
    else:
        hadamard(state, len(state), 2)


@part
def _share(
    plan: Plan,
    shared: _Shared,
    state: LanesArray,
    outers: LanesArray,
    pulls: LanesArray,
    by_axis: LanesArray,
    by_angle: LanesArray,
) -> None:
    """Steps that all rows share pass their gradient, summed over the tiles, to their angles."""
    for step in plan.steps:  # The members of dense steps come last.
        if step.kind == PHASES:
            phases.share_pulls(plan, step, pulls, by_angle)
        elif step.kind == DENSE:
            dense.basis_states(state)
            adjoint = outers[len(state) * step.slot :]
            for index in range(step.last - 1, step.first - 1, -1):
                add_axis_gradient(plan.steps[index], state, adjoint, by_axis)
                for side in (state, adjoint):
                    turn(plan.steps[index], side, shared.gates, -1.0)
        elif step.has_weights and not step.has_inputs:
            share_axis_gradient(plan, step, shared.trig, shared.trig, by_axis, by_angle, False)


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
