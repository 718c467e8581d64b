"""Takes a pure state through the steps of a plan, forwards and backwards."""

from typing import NamedTuple

from qexp.arrays import Floats
from qexp.engines.batched import axial, dense, phases, real
from qexp.engines.batched.angles import bind_tile, collect_inputs, shared_trig
from qexp.engines.batched.jit import part, routine
from qexp.engines.batched.lanes import LANES, LanesArray, as_doubles, fill, take
from qexp.engines.batched.plan import (
    ABOUT_X,
    ABOUT_Z,
    DENSE,
    GROW,
    LEADING_X,
    PAIRED,
    PHASES,
    REAL,
    ROW_PHASES,
    TURN,
    Plan,
    Step,
)
from qexp.engines.batched.rotations import compose, grow, share_axis_gradient, turn, unturn

_MATRIX = 2 * dense.TABLE // LANES  # the `Lanes` of a matrix and its inverse


class Shared(NamedTuple):
    """What a call derives from the weights, and its working space."""

    trig: LanesArray
    gates: LanesArray
    cos: Floats
    sin: Floats
    matrices: Floats
    spare: LanesArray
    bound: LanesArray


class Sums(NamedTuple):
    """The gradient so far, in each gate's axes, each shared phase, each matrix and each angle."""

    by_axis: LanesArray
    pulls: LanesArray
    outers: LanesArray
    by_angle: LanesArray


def room_for(plan: Plan) -> int:
    """The `Lanes` that `prepare` and `empty_sums` take together."""
    matrices = (_MATRIX + 2 * dense.SIZE) * plan.matrices + 3 * dense.SIZE
    return 3 * len(plan.angles) + 2 + 8 * len(plan.steps) + plan.kept + 3 * plan.phases // LANES + matrices


@part
def empty_sums(plan: Plan, memory: LanesArray) -> tuple[Sums, LanesArray]:
    """Zeros, and the rest of the memory."""
    by_axis, rest = take(memory, 4 * len(plan.steps))
    pulls, rest = take(rest, plan.phases // LANES)
    outers, rest = take(rest, 2 * dense.SIZE * plan.matrices)
    by_angle, rest = take(rest, len(plan.angles))
    fill(memory[: len(memory) - len(rest)], 0.0)
    return Sums(by_axis, pulls, outers, by_angle), rest


@routine
def prepare(plan: Plan, weights: Floats, state: LanesArray, memory: LanesArray) -> tuple[Shared, LanesArray]:
    """All that depends on the weights alone, and the rest of the memory. `state` is scratch."""
    trig, rest = take(memory, 2 * len(plan.angles) + 2)
    gates, rest = take(rest, 4 * len(plan.steps))
    cos, rest = take(rest, plan.phases // LANES)
    sin, rest = take(rest, plan.phases // LANES)
    tables, rest = take(rest, _MATRIX * plan.matrices)
    spare, rest = take(rest, 3 * dense.SIZE)
    bound, rest = take(rest, plan.kept)
    matrices = as_doubles(tables)
    shared_trig(plan, weights, trig)
    phases.tabulate(plan, weights, cos, sin)
    for step in plan.steps:
        if step.kind <= PAIRED and not step.has_inputs:
            compose(plan, step, trig, trig, gates)
    for step in plan.steps:
        if step.kind == DENSE:
            dense.basis_states(state)
            for member in plan.steps[step.first : step.last]:
                turn(member, state, gates, 1.0)
            dense.tabulate(state, matrices[2 * dense.TABLE * step.slot :])
    return Shared(trig, gates, as_doubles(cos), as_doubles(sin), matrices, spare, bound), rest


@part
def first_needed(plan: Plan, earliest: int) -> tuple[int, int]:
    """The first step and the first angle of inputs that a sweep back to the earliest step reads."""
    first, angle = max(earliest, 0), plan.bound
    if first and plan.steps[first - 1].kind == PAIRED:
        first -= 1
    for step in plan.steps[first : plan.length]:
        if step.has_inputs:
            for factor in plan.factors[step.first : step.last]:
                angle = min(angle, factor.angle)
    return first, angle


@part
def compose_tile(
    plan: Plan, columns: LanesArray, bound: LanesArray, shared: Shared, ready: bool, first: tuple[int, int]
) -> None:
    """Work out a tile's cosines and sines and its gates, from the `first` step and angle on.

    The gates that no weight changes follow the cosines and sines in `bound`.
    """
    own = bound[2 * plan.bound :]
    if not ready:
        bind_tile(plan, columns, bound, first[1])
    for index in range(first[0], plan.length):
        step = plan.steps[index]
        if step.has_inputs and (step.has_weights or not ready):
            if step.kind == ROW_PHASES:
                phases.tabulate_rows(plan, step, columns, own)
            else:
                compose(plan, step, bound, shared.trig, shared.gates if step.has_weights else own)


@part
def run(plan: Plan, columns: LanesArray, bound: LanesArray, shared: Shared, state: LanesArray) -> None:
    """Set the state to what the steps make of a tile's starting one."""
    state[0], state[1] = 1.0, 0.0
    for address in range(plan.loaded):
        state[2 * address], state[2 * address + 1] = columns[len(columns) - plan.loaded + address], 0.0
    index, own = 0, bound[2 * plan.bound :]
    while index < plan.length:
        step = plan.steps[index]
        gates = own if step.slot < plan.fused else shared.gates
        if step.kind == TURN:
            turn(step, state, gates, 1.0)
        elif step.kind == DENSE:
            dense.multiply(shared.matrices[2 * dense.TABLE * step.slot :], state, shared.spare)
        elif step.kind == GROW:
            grow(step, state, gates)
        elif step.kind == ABOUT_Z:
            axial.turn_z(step, state, gates)
        elif step.kind == ABOUT_X or step.kind == LEADING_X:
            axial.tabulate_x(step, gates, shared.spare, index > 0 and plan.steps[index - 1].kind == LEADING_X)
            if step.kind == ABOUT_X:
                axial.turn_x(step, state, shared.spare)
        elif step.kind == REAL:
            real.turn(step, state, gates)
        elif step.kind == PAIRED:
            index += 1
            second = plan.steps[index]
            real.turn_two(step, second, state, gates, own if second.slot < plan.fused else shared.gates)
        elif step.kind == PHASES:
            phases.shift(step, state, shared.cos, shared.sin, 1.0)
        else:
            phases.shift_rows(step, state, own, 1.0)
        index += 1


@part
def run_back(
    plan: Plan,
    earliest: int,
    inputs: bool,
    bound: LanesArray,
    shared: Shared,
    state: LanesArray,
    adjoint: LanesArray,
    spare: LanesArray,
    sums: Sums,
) -> None:
    """Undo the steps from the last to the earliest, and add to the sums; for `inputs` only if asked."""
    own = bound[2 * plan.bound :]
    for index in range(plan.length - 1, max(earliest, 0) - 1, -1):
        step = plan.steps[index]
        wanted = step.has_weights or (step.has_inputs and inputs)
        if step.kind <= PAIRED:
            _undo_gate(plan, index, wanted, own, shared, state, adjoint, sums.by_axis)
            if wanted and step.has_inputs:
                share_axis_gradient(plan, step, bound, shared.trig, sums.by_axis, sums.by_angle, inputs)
            continue
        if wanted and step.kind == PHASES:
            phases.add_pulls(step, state, adjoint, sums.pulls, shared.spare)
        elif wanted and step.kind == ROW_PHASES:
            phases.pull_rows(plan, step, state, adjoint, spare, sums.by_angle)
        elif wanted:
            dense.add_outer(state, adjoint, sums.outers[len(state) * step.slot :], shared.spare)
        for side in range(2 if index > earliest else 0):
            _undo(step, own, shared, adjoint if side else state)


@part
def collect_columns(
    plan: Plan, columns: LanesArray, state: LanesArray, adjoint: LanesArray, sums: Sums, by_column: LanesArray
) -> None:
    """Set a tile's gradient in its inputs, loaded amplitudes included, once every step is undone."""
    collect_inputs(plan, sums.by_angle, by_column)
    first, sign = len(columns) - plan.loaded, 0.0 * state[0]
    for address in range(plan.loaded):  # Undoing may have negated both the state and its adjoint.
        sign += columns[first + address] * state[2 * address]
    for address in range(plan.loaded):
        by_column[first + address] += sign * adjoint[2 * address]


@part
def _undo_gate(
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
    else:
        _untwist(step, state, adjoint)
        if wanted:
            unturn(step, state, adjoint, gates, by_axis)
        else:
            for side in range(2):
                turn(step, adjoint if side else state, gates, -1.0)
        _untwist(step, state, adjoint)


@part
def _untwist(step: Step, state: LanesArray, adjoint: LanesArray) -> None:
    for side in range(2 if step.twist else 0):
        axial.untwist(step, adjoint if side else state)


@part
def _undo(step: Step, own: LanesArray, shared: Shared, state: LanesArray) -> None:
    """Undo a step on all qubits."""
    if step.kind == DENSE:
        dense.multiply(shared.matrices[(2 * step.slot + 1) * dense.TABLE :], state, shared.spare)
    elif step.kind == PHASES:
        phases.shift(step, state, shared.cos, shared.sin, -1.0)
    else:
        phases.shift_rows(step, state, own, -1.0)


@routine
def share(plan: Plan, shared: Shared, state: LanesArray, sums: Sums) -> None:
    """Steps that all rows share pass their gradient, summed over the tiles, to their angles."""
    by_axis, pulls, outers, by_angle = sums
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
