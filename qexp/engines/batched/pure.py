"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from typing import NamedTuple

from qexp.arrays import Floats
from qexp.engines.batched import dense, marginals, phases
from qexp.engines.batched.angles import collect_inputs, collect_weights, shared_trig
from qexp.engines.batched.jit import allocator, kernel, part
from qexp.engines.batched.lanes import LanesArray, aligned, allocate, as_doubles, as_lanes, copy, fill
from qexp.engines.batched.plan import DENSE, GROW, PHASES, TURN, Plan, Step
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


@kernel
def forward(
    plan: Plan,
    table: Floats,
    fused: Floats,
    ready: bool,
    weights: Floats,
    probabilities: Floats,
    states: Floats,
) -> None:
    """Run some tiles.

    Args:
        plan: The circuit.
        table: The tiles' bound angles.
        fused: (tiles, plan.fused, 4, LANES) gates that depend on inputs and on no weight; or no tiles.
        ready: Whether `fused` holds them already, or is to be filled.
        weights: (weights,).
        probabilities: (rows, outcomes), or (rows, qubits) for the marginals, to be filled; or no rows.
        states: (tiles, outcomes + 1, 2, LANES), to be filled with the final states; or no tiles.
    """
    scratch, outcomes = allocate(2 * len(plan.addresses)), allocate(len(plan.addresses))
    shared, ones = _prepare(plan, weights, scratch), allocate(probabilities.shape[1])
    masks = marginals.flips(plan, len(ones))
    for tile in range(len(table)):
        bound, own = as_lanes(table[tile]), as_lanes(fused[tile]) if len(fused) else shared.gates
        _compose_tile(plan, bound, own, shared, ready)
        state = aligned(states[tile], len(scratch)) if len(states) else scratch
        state[0], state[1] = 1.0, 0.0
        for index in range(plan.length - (len(masks) > 0)):
            _do(plan, plan.steps[index], own, shared, state)
        if len(masks):
            marginals.correlate(state, masks, ones)
        else:
            for outcome in range(len(outcomes)):
                a = 2 * plan.addresses[outcome]
                outcomes[outcome] = state[a] * state[a] + state[a + 1] * state[a + 1]
            if len(plan.channel):
                _confuse(outcomes, plan.channel)
            if len(ones) < len(outcomes):
                marginals.fold(outcomes, ones)
        write_rows(ones if len(ones) < len(outcomes) else outcomes, probabilities, tile)


@kernel
def backward(
    plan: Plan,
    table: Floats,
    fused: Floats,
    weights: Floats,
    cotangent: Floats,
    states: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> None:
    """Add some tiles' gradient to (weights,) `by_weight`, and to (rows, inputs) `by_input` if it has rows."""
    steps, size, inputs = plan.steps, len(plan.addresses), len(by_input) > 0
    scratch, adjoint, outcomes = allocate(2 * size), allocate(2 * size), allocate(size)
    shared, ones = _prepare(plan, weights, scratch), allocate(cotangent.shape[1])
    masks = marginals.flips(plan, len(ones))
    by_axis, pulls, by_angle = allocate(4 * len(steps)), allocate(plan.phases), allocate(len(plan.angles))
    outers = allocate(2 * size * plan.matrices)
    for sums in (by_axis, pulls, outers, by_angle):
        fill(sums, 0.0)
    earliest, last = earliest_step(plan, inputs), plan.length - 1 - (len(masks) > 0)
    for tile in range(len(table)):
        bound, own = as_lanes(table[tile]), as_lanes(fused[tile]) if len(fused) else shared.gates
        _compose_tile(plan, bound, own, shared, len(fused) > 0)
        read_rows(cotangent, tile, ones if len(ones) < size else outcomes)
        state = aligned(states[tile], len(scratch))
        if last > earliest:  # The sweep will undo steps, and the kept state must outlast it.
            copy(state, scratch, len(state))
            state = scratch
        if len(masks):
            marginals.pull(state, masks, ones, adjoint)
        else:
            if len(ones) < size:
                marginals.unfold(ones, outcomes)
            if len(plan.channel):
                _confuse(outcomes, plan.channel.T)
            for outcome in range(size):
                a, twice = 2 * plan.addresses[outcome], 2.0 * outcomes[outcome]
                adjoint[a], adjoint[a + 1] = twice * state[a], twice * state[a + 1]
        for index in range(last, earliest - 1, -1):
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
            collect_inputs(plan, by_angle, by_input, tile)
    _share(plan, shared, scratch, outers, pulls, by_axis, by_angle)
    collect_weights(plan, by_angle, by_weight)


@allocator
def _prepare(plan: Plan, weights: Floats, state: LanesArray) -> _Shared:
    trig, gates = shared_trig(plan, weights), allocate(4 * len(plan.steps))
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
    return _Shared(trig, gates, cos, sin, matrices, allocate(3 * dense.SIZE))


@part
def _compose_tile(plan: Plan, bound: LanesArray, own: LanesArray, shared: _Shared, ready: bool) -> None:
    for index in range(plan.length):
        step = plan.steps[index]
        if step.has_inputs and (step.has_weights or not ready):
            compose(plan, step, bound, shared.trig, shared.gates if step.has_weights else own)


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
