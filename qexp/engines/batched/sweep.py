"""Takes a pure state through the steps of a plan, forwards and backwards."""

from typing import NamedTuple

from qexp.arrays import Floats
from qexp.engines.batched import dense, phases, real
from qexp.engines.batched.angles import bind_tile, shared_trig
from qexp.engines.batched.jit import allocator, part
from qexp.engines.batched.lanes import (
    LanesArray,
    allocate,
    as_doubles,
)
from qexp.engines.batched.plan import (
    DENSE,
    GROW,
    PAIRED,
    PHASES,
    REAL,
    ROW_PHASES,
    TURN,
    Plan,
    Step,
)
from qexp.engines.batched.rotations import compose, grow, share_axis_gradient, turn, unturn
from qexp.engines.batched.tiles import hadamard


class Shared(NamedTuple):
    """What a call derives from the weights, and its working space."""

    trig: LanesArray
    gates: LanesArray
    cos: Floats
    sin: Floats
    matrices: Floats
    spare: LanesArray
    bound: LanesArray


@allocator
def prepare(plan: Plan, weights: Floats, state: LanesArray) -> Shared:
    """Work out all that depends on the weights alone, using `state` as scratch."""
    trig, gates = shared_trig(plan, weights), allocate(4 * len(plan.steps))
    bound = allocate(plan.kept)
    cos, sin = phases.tabulate(plan, weights)
    matrices = as_doubles(allocate(2 * dense.TABLE // dense.SIZE * plan.matrices))
    for step in plan.steps:
        if step.kind <= PAIRED and not step.has_inputs:
            compose(plan, step, trig, trig, gates)
    for step in plan.steps:
        if step.kind == DENSE:
            dense.basis_states(state)
            for member in plan.steps[step.first : step.last]:
                turn(member, state, gates, 1.0)
            dense.tabulate(state, matrices[2 * dense.TABLE * step.slot :])
    return Shared(trig, gates, cos, sin, matrices, allocate(3 * dense.SIZE), bound)


@part
def compose_tile(plan: Plan, columns: LanesArray, bound: LanesArray, shared: Shared, ready: bool) -> None:
    """Work out a tile's cosines and sines and its gates. Those that no weight changes follow in `bound`."""
    own = bound[2 * plan.bound :]
    if not ready:
        bind_tile(plan, columns, bound)
    for index in range(plan.length):
        step = plan.steps[index]
        if step.has_inputs and (step.has_weights or not ready):
            if step.kind == ROW_PHASES:
                phases.tabulate_rows(plan, step, columns, own)
            else:
                compose(plan, step, bound, shared.trig, shared.gates if step.has_weights else own)


@part
def run(plan: Plan, count: int, own: LanesArray, shared: Shared, state: LanesArray) -> None:
    """Apply the first steps."""
    index = 0
    while index < count:
        step = plan.steps[index]
        gates = own if step.slot < plan.fused else shared.gates
        if step.kind == TURN:
            turn(step, state, gates, 1.0)
        elif step.kind == DENSE:
            dense.multiply(shared.matrices[2 * dense.TABLE * step.slot :], state, shared.spare)
        elif step.kind == GROW:
            grow(step, state, gates)
        elif step.kind == REAL:
            real.turn(step, state, gates)
        elif step.kind == PAIRED:
            index += 1
            second = plan.steps[index]
            real.turn_two(step, second, state, gates, own if second.slot < plan.fused else shared.gates)
        elif step.kind == PHASES:
            phases.shift(step, state, shared.cos, shared.sin, 1.0)
        elif step.kind == ROW_PHASES:
            phases.shift_rows(step, state, own, 1.0)
        else:
            hadamard(state, len(state), 2)
        index += 1


@part
def undo_gate(
    plan: Plan,
    index: int,
    wanted: bool,
    own: LanesArray,
    shared: Shared,
    state: LanesArray,
    adjoint: LanesArray,
    by_axis: LanesArray,
) -> None:
    """Undo a one-qubit gate on both states, adding its axis gradient at least if that is wanted."""
    step, before = plan.steps[index], plan.steps[max(index - 1, 0)]
    gates = own if step.slot < plan.fused else shared.gates
    if step.kind == PAIRED:
        return  # It was undone with the step after it.
    if before.kind == PAIRED:
        first = own if before.slot < plan.fused else shared.gates
        real.unturn_two(before, step, state, adjoint, first, gates, by_axis)
    elif step.kind == REAL:
        real.unturn(step, state, adjoint, gates, by_axis)
    elif wanted:
        unturn(step, state, adjoint, gates, by_axis)
    else:
        for side in range(2):
            turn(step, adjoint if side else state, gates, -1.0)


@part
def undo(step: Step, own: LanesArray, shared: Shared, state: LanesArray) -> None:
    """Undo a step on all qubits."""
    if step.kind == DENSE:
        dense.multiply(shared.matrices[(2 * step.slot + 1) * dense.TABLE :], state, shared.spare)
    elif step.kind == PHASES:
        phases.shift(step, state, shared.cos, shared.sin, -1.0)
    elif step.kind == ROW_PHASES:
        phases.shift_rows(step, state, own, -1.0)
    else:
        hadamard(state, len(state), 2)


@part
def share(
    plan: Plan,
    shared: Shared,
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
                unturn(plan.steps[index], state, adjoint, shared.gates, by_axis)
        elif step.has_weights and not step.has_inputs:
            share_axis_gradient(plan, step, shared.trig, shared.trig, by_axis, by_angle, False)
