"""Kernels for pure states, with read-out noise. The gradient is one adjoint sweep that undoes each gate."""

from qexp.arrays import Floats
from qexp.engines.batched.angles import collect_inputs, collect_weights, shared_trig
from qexp.engines.batched.jit import allocator, kernel, part
from qexp.engines.batched.lanes import LanesArray, allocate, as_lanes, copy, fill
from qexp.engines.batched.phases import add_pulls, share_pulls, shift, tabulate
from qexp.engines.batched.plan import GROW, PHASES, TURN, Plan
from qexp.engines.batched.tiles import earliest_step, hadamard, read_rows, write_rows
from qexp.engines.batched.turns import add_torque, compose, grow, share_torque, turn


@kernel
def forward(plan: Plan, table: Floats, weights: Floats, probabilities: Floats, states: Floats) -> None:
    """Run some tiles.

    Args:
        plan: The circuit.
        table: The tiles' bound angles.
        weights: (weights,).
        probabilities: (rows, outcomes), to be filled; or no rows.
        states: (tiles, outcomes, 2, LANES), to be filled with the final states; or no tiles.
    """
    trig, gates = _shared_gates(plan, weights)
    cos, sin = tabulate(plan, weights)
    state, outcomes = allocate(2 * len(plan.addresses)), allocate(len(plan.addresses))
    for tile in range(len(table)):
        _bind_gates(plan, as_lanes(table[tile]), trig, gates)
        _run(plan, gates, cos, sin, state)
        if len(states):
            copy(state, as_lanes(states[tile]), len(state))
        for outcome in range(len(outcomes)):
            a = 2 * plan.addresses[outcome]
            outcomes[outcome] = state[a] * state[a] + state[a + 1] * state[a + 1]
        if len(plan.channel):
            _confuse(outcomes, plan.channel[0, 0], plan.channel[0, 1], plan.channel[1, 0], plan.channel[1, 1])
        write_rows(outcomes, probabilities, tile)


@kernel
def backward(
    plan: Plan,
    table: Floats,
    weights: Floats,
    cotangent: Floats,
    states: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> None:
    """Add some tiles' gradient to (weights,) `by_weight`, and to (rows, inputs) `by_input` if it has rows."""
    trig, gates = _shared_gates(plan, weights)
    cos, sin = tabulate(plan, weights)
    steps, size = plan.steps, len(plan.addresses)
    state, adjoint, outcomes = allocate(2 * size), allocate(2 * size), allocate(size)
    torques, pulls, by_angle = allocate(3 * len(steps)), allocate(plan.phases), allocate(len(plan.angles))
    for sums in (torques, pulls, by_angle):
        fill(sums, 0.0)
    earliest, wanted = earliest_step(plan, len(by_input) > 0), 0 if len(by_input) else plan.bound
    for tile in range(len(table)):
        _bind_gates(plan, as_lanes(table[tile]), trig, gates)
        read_rows(cotangent, tile, outcomes)
        if len(plan.channel):
            _confuse(outcomes, plan.channel[0, 0], plan.channel[1, 0], plan.channel[0, 1], plan.channel[1, 1])
        copy(as_lanes(states[tile]), state, len(state))
        for outcome in range(size):
            a, twice = 2 * plan.addresses[outcome], 2.0 * outcomes[outcome]
            adjoint[a], adjoint[a + 1] = twice * state[a], twice * state[a + 1]
        for index in range(len(steps) - 1, earliest - 1, -1):
            step = steps[index]
            if step.kind == PHASES:
                add_pulls(step, state, adjoint, pulls)
            elif step.has_weights or (step.has_inputs and len(by_input)):
                add_torque(step, state, adjoint, torques, 3 * index)
                if step.has_inputs:
                    share_torque(step, plan.factors, trig, torques, 3 * index, by_angle, wanted)
            if index > earliest:
                _undo(plan, index, gates, cos, sin, state)
                _undo(plan, index, gates, cos, sin, adjoint)
        if len(by_input):
            collect_inputs(plan, by_angle, by_input, tile)
    # Steps that all rows share have summed their gradient over the tiles, and pass it on only once.
    for index in range(earliest, len(steps)):
        if steps[index].kind == PHASES:
            share_pulls(plan, steps[index], pulls, by_angle)
        elif not steps[index].has_inputs:
            share_torque(steps[index], plan.factors, trig, torques, 3 * index, by_angle, wanted)
    collect_weights(plan, by_angle, by_weight)


@allocator
def _shared_gates(plan: Plan, weights: Floats) -> tuple[LanesArray, LanesArray]:
    trig, gates = shared_trig(plan, weights), allocate(4 * len(plan.steps))
    for index in range(len(plan.steps)):
        if plan.steps[index].kind <= TURN and not plan.steps[index].has_inputs:
            compose(plan.steps[index], plan.factors, trig, gates, 4 * index)
    return trig, gates


@part
def _bind_gates(plan: Plan, bound: LanesArray, trig: LanesArray, gates: LanesArray) -> None:
    copy(bound, trig, len(bound))
    for index in range(len(plan.steps)):
        if plan.steps[index].has_inputs:
            compose(plan.steps[index], plan.factors, trig, gates, 4 * index)


@part
def _run(plan: Plan, gates: LanesArray, cos: Floats, sin: Floats, state: LanesArray) -> None:
    state[0], state[1] = 1.0, 0.0
    for index in range(len(plan.steps)):
        step, at = plan.steps[index], 4 * index
        if step.kind == TURN:
            turn(step, state, gates[at], gates[at + 1], gates[at + 2], gates[at + 3])
        elif step.kind == GROW:
            grow(step, state, gates[at], gates[at + 1], gates[at + 2], gates[at + 3])
        elif step.kind == PHASES:
            shift(step, state, cos, sin, 1.0)
        else:
            hadamard(state, len(state), 2)


@part
def _undo(plan: Plan, index: int, gates: LanesArray, cos: Floats, sin: Floats, state: LanesArray) -> None:
    step, at = plan.steps[index], 4 * index
    if step.kind <= TURN:
        # This is minus the inverse, and the sign cancels between the state and its adjoint.
        turn(step, state, -1.0 * gates[at], gates[at + 1], gates[at + 2], gates[at + 3])
    elif step.kind == PHASES:
        shift(step, state, cos, sin, -1.0)
    else:
        hadamard(state, len(state), 2)


@part
def _confuse(outcomes: LanesArray, a: float, b: float, c: float, d: float) -> None:
    """Apply the matrix [[a, b], [c, d]] to each bit of the outcomes."""
    bit = 1
    while bit < len(outcomes):
        for count in range(len(outcomes) // 2):
            low = count + (count & -bit)
            zero, one = outcomes[low], outcomes[low + bit]
            outcomes[low], outcomes[low + bit] = a * zero + b * one, c * zero + d * one
        bit *= 2
