"""Kernels for noise after every gate."""

from qexp.arrays import Floats
from qexp.engines.batched.angles import bind_tile, collect_inputs, collect_weights, shared_trig
from qexp.engines.batched.bloch import compose, share
from qexp.engines.batched.jit import allocator, kernel, part
from qexp.engines.batched.lanes import LANES, LanesArray, allocate, as_doubles, as_lanes, copy, fill
from qexp.engines.batched.paulis import add_outer, apply, apply_transposed, start
from qexp.engines.batched.plan import Plan
from qexp.engines.batched.tiles import earliest_step, read_rows, write_rows
from qexp.engines.batched.walsh import hadamard


@kernel
def forward(plan: Plan, tiles: Floats, weights: Floats, probabilities: Floats) -> None:
    """Fill the (rows, outcomes) probabilities of some tiles."""
    trig, trail, maps = _shared_maps(plan, weights)
    bound = allocate(2 * plan.bound)
    size = len(plan.addresses)
    state, outcomes = allocate(size * size), allocate(size)
    for tile in range(len(tiles)):
        bind_tile(plan, as_lanes(tiles[tile]), bound, 0)
        _bind_maps(plan, bound, trig, trail, maps)
        start(state, size)
        for index in range(len(plan.steps)):
            apply(plan.steps[index], maps[12 * index :], state, size)
        hadamard(state, size, 1)
        for outcome in range(size):
            outcomes[outcome] = state[plan.addresses[outcome]]
        doubles = as_doubles(outcomes)
        for index in range(size * LANES):
            doubles[index] = max(doubles[index], 0.0)  # Rounding must not hand a logarithm -1e-17.
        write_rows(outcomes, probabilities, tile)


@kernel
def backward(
    plan: Plan,
    tiles: Floats,
    weights: Floats,
    cotangent: Floats,
    ring: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> None:
    """Fill `by_weight`, and (rows, inputs) `by_input` if it has rows, with some tiles' gradient.

    A channel cannot be undone, so a (states, 4**qubits, LANES) ring tapes the states before steps with
    parameters. When the sweep has used them up, the circuit runs again as far as the sweep has come.
    """
    trig, trail, maps = _shared_maps(plan, weights)
    bound = allocate(2 * plan.bound)
    steps, size = plan.steps, len(plan.addresses)
    state, adjoint, tape, room = allocate(size * size), allocate(size * size), as_lanes(ring), len(ring)
    outcomes, by_map, by_angle = allocate(size), allocate(12 * len(steps)), allocate(len(plan.angles))
    fill(by_map, 0.0)
    fill(by_angle, 0.0)
    inputs, by_column = len(by_input) > 0, allocate(tiles.shape[1])
    earliest = earliest_step(plan, inputs)
    for tile in range(len(tiles)):
        bind_tile(plan, as_lanes(tiles[tile]), bound, 0)
        _bind_maps(plan, bound, trig, trail, maps)
        read_rows(cotangent, tile, outcomes)
        fill(adjoint, 0.0)
        for outcome in range(size):
            adjoint[plan.addresses[outcome]] = outcomes[outcome]
        hadamard(adjoint, size, 1)
        taped = left = 0
        for index in range(len(steps) - 1, earliest - 1, -1):
            step = steps[index]
            if step.has_weights or (step.has_inputs and inputs):
                if not left:
                    taped, left = _record(plan, index, maps, state, tape, room, inputs), room
                taped, left = taped - 1, left - 1
                add_outer(step, tape[taped % room * len(state) :], adjoint, size, by_map[12 * index :])
                if step.has_inputs:
                    share(plan, step, bound, trig, trail, by_map[12 * index :], by_angle, inputs)
            apply_transposed(step, maps[12 * index :], adjoint, size)
        if inputs:
            collect_inputs(plan, by_angle, by_column)
            write_rows(by_column, by_input, tile)
    for index in range(earliest, len(steps)):
        if steps[index].has_weights and not steps[index].has_inputs:
            share(plan, steps[index], trig, trig, trail, by_map[12 * index :], by_angle, inputs)
    collect_weights(plan, by_angle, by_weight)


@allocator
def _shared_maps(plan: Plan, weights: Floats) -> tuple[LanesArray, LanesArray, LanesArray]:
    trig = allocate(2 * len(plan.angles) + 2)
    shared_trig(plan, weights, trig)
    trail, maps = allocate(12 * len(plan.factors)), allocate(12 * len(plan.steps))
    for index in range(len(plan.steps)):
        if not plan.steps[index].has_inputs:
            compose(plan, plan.steps[index], trig, trig, trail, maps[12 * index :])
    return trig, trail, maps


@part
def _bind_maps(plan: Plan, bound: LanesArray, trig: LanesArray, trail: LanesArray, maps: LanesArray) -> None:
    for index in range(len(plan.steps)):
        if plan.steps[index].has_inputs:
            compose(plan, plan.steps[index], bound, trig, trail, maps[12 * index :])


@part
def _record(
    plan: Plan, last: int, maps: LanesArray, state: LanesArray, tape: LanesArray, room: int, inputs: bool
) -> int:
    """Run up to the step `last`, and return how many states went into the ring."""
    size, taped = len(plan.addresses), 0
    start(state, size)
    for index in range(last + 1):
        step = plan.steps[index]
        if step.has_weights or (step.has_inputs and inputs):
            copy(state, tape[taped % room * len(state) :], step.size * size)
            taped += 1
        apply(step, maps[12 * index :], state, size)
    return taped
