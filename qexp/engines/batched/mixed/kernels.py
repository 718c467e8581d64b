"""Kernels for mixed states.

Gates can be undone but a channel cannot, so a gradient needs the state before each channel. `forward` keeps a
checkpoint before each segment of the steps, and `backward` runs a segment once more from there, onto a tape.
"""

from math import sqrt

from qexp.arrays import Floats
from qexp.engines.batched.angles import bind_tile, collect_inputs, collect_weights, shared_trig
from qexp.engines.batched.jit import lean_kernel, part, routine
from qexp.engines.batched.lanes import LanesArray, aligned, as_lanes, copy, fill, take
from qexp.engines.batched.mixed import paulis
from qexp.engines.batched.mixed.bloch import compose, share
from qexp.engines.batched.mixed.plan import DROP, GROW, ROTATE, SHRINK, SPREAD, TURN, MixedPlan
from qexp.engines.batched.plan import Step
from qexp.engines.batched.tiles import read_rows, write_rows
from qexp.engines.batched.walsh import hadamard


def room_for(plan: MixedPlan, inputs: int, results: int) -> int:
    """The `Lanes` of working memory that a kernel needs, besides those of the states."""
    return 3 * len(plan.angles) + 12 * len(plan.factors) + 24 * len(plan.chains) + inputs + 2 * results + 3


@lean_kernel
def forward(
    plan: MixedPlan, tiles: Floats, weights: Floats, results: Floats, checkpoints: Floats, room: Floats
) -> None:
    """Fill some tiles' (rows, values) results, and their (tiles, lanes, LANES) checkpoints if it has any."""
    trig, trail, maps, rest = _shared_maps(plan, weights, room)
    values, memory = take(rest, results.shape[1])
    for tile in range(len(tiles)):
        _bind_maps(plan, as_lanes(tiles[tile]), trig, trail, maps)
        memory[0] = 1.0
        for segment in plan.segments:
            if len(checkpoints):
                kept = aligned(checkpoints[tile])[0][segment.checkpoint :]
                copy(memory[plan.steps[segment.first].source :], kept, segment.length)
            _run(plan, segment, maps, memory, values, False)
        _transform(plan, values)
        write_rows(values, results, tile)


@lean_kernel
def backward(
    plan: MixedPlan,
    tiles: Floats,
    weights: Floats,
    cotangent: Floats,
    checkpoints: Floats,
    room: Floats,
    tape_room: Floats,
    by_weight: Floats,
    by_input: Floats,
) -> None:
    """Fill `by_weight`, and (rows, inputs) `by_input` if it has rows, with some tiles' gradient."""
    trig, trail, maps, rest = _shared_maps(plan, weights, room)
    by_value, rest = take(rest, cotangent.shape[1])
    unread, rest = take(rest, cotangent.shape[1])
    by_map, rest = take(rest, len(maps))
    by_angle, rest = take(rest, len(plan.angles))
    by_column, adjoint = take(rest, tiles.shape[1])
    tape, inputs = aligned(tape_room)[0], len(by_input) > 0
    fill(by_map, 0.0)
    fill(by_angle, 0.0)
    last = plan.steps[-1]
    for tile in range(len(tiles)):
        _bind_maps(plan, as_lanes(tiles[tile]), trig, trail, maps)
        read_rows(cotangent, tile, by_value)
        _transform(plan, by_value)
        fill(adjoint[last.target :][: last.size * last.size], 0.0)
        for segment in plan.segments[::-1]:
            copy(aligned(checkpoints[tile])[0][segment.checkpoint :], tape, segment.length)
            _run(plan, segment, maps, tape, unread, True)
            _run_back(plan, segment, maps, tape, adjoint, by_value, by_map, inputs)
        for number in range(len(plan.chains)):
            if plan.chains[number].has_inputs and (inputs or plan.chains[number].has_weights):
                share(plan, number, trig, trail, by_map, by_angle)
        if inputs:
            collect_inputs(plan, by_angle, by_column)
            write_rows(by_column, by_input, tile)
    for number in range(len(plan.chains)):
        if plan.chains[number].has_weights and not plan.chains[number].has_inputs:
            share(plan, number, trig, trail, by_map, by_angle)
    collect_weights(plan, by_angle, by_weight)


@part
def _shared_maps(plan: MixedPlan, weights: Floats, room: Floats) -> tuple[LanesArray, ...]:
    """The cosines and sines, the trail and the maps, with what all rows share filled in; and the rest."""
    trig, rest = take(aligned(room)[0], 2 * len(plan.angles) + 2)
    trail, rest = take(rest, 12 * len(plan.factors))
    maps, rest = take(rest, 12 * len(plan.chains))
    shared_trig(plan, weights, trig)
    for number in range(len(plan.chains)):
        if not plan.chains[number].has_inputs:
            compose(plan, number, trig, trail, maps)
    return trig, trail, maps, rest


@routine
def _bind_maps(
    plan: MixedPlan, columns: LanesArray, trig: LanesArray, trail: LanesArray, maps: LanesArray
) -> None:
    bind_tile(plan, columns, trig, 0)
    for number in range(len(plan.chains)):
        if plan.chains[number].has_inputs:
            compose(plan, number, trig, trail, maps)


@part
def _transform(plan: MixedPlan, values: LanesArray) -> None:
    """From the coefficients of all Z strings to probabilities, which is its own transpose."""
    if plan.transformed:
        hadamard(values, len(values), 1)
        for index in range(len(values)):
            values[index] *= 1 / sqrt(len(values))


@routine
def _run(
    plan: MixedPlan, segment: Step, maps: LanesArray, memory: LanesArray, values: LanesArray, taped: bool
) -> None:
    for step in plan.steps[segment.first : segment.last]:
        source = memory[step.taped_source if taped else step.source :]
        target = memory[step.taped_target if taped else step.target :]
        m = maps[12 * step.chain :]
        if step.kind == ROTATE:
            paulis.rotate(step, m, source)
        elif step.kind == TURN:
            paulis.turn(step, m, source, target)
        elif step.kind == GROW:
            paulis.grow(step, m, source, target)
        elif step.kind == SHRINK:
            paulis.shrink(step, m, source, False)
        elif step.kind == DROP:
            paulis.drop(plan, step, source, target, False)
        elif step.kind == SPREAD:
            paulis.spread(plan, step, source, target, False)
        else:
            for index in range(step.count):
                values[step.first + index] = source[plan.places[step.zs + index]]


@part
def _run_back(
    plan: MixedPlan,
    segment: Step,
    maps: LanesArray,
    tape: LanesArray,
    adjoint: LanesArray,
    by_value: LanesArray,
    by_map: LanesArray,
    inputs: bool,
) -> None:
    for at in range(segment.last - 1, segment.first - 1, -1):
        step = plan.steps[at]
        before, after, state = adjoint[step.source :], adjoint[step.target :], tape[step.taped_source :]
        m, by_m = maps[12 * step.chain :], by_map[12 * step.chain :]
        if step.kind == ROTATE:
            paulis.unrotate(step, m, state, after, by_m)
        elif step.kind == TURN:
            chain = plan.chains[step.chain]
            if chain.has_weights or (inputs and chain.has_inputs):
                paulis.add_outer(step, state, after, by_m)
            paulis.unturn(step, m, after)
        elif step.kind == GROW:
            paulis.ungrow(step, m, state, after, before, by_m)
        elif step.kind == SHRINK:
            paulis.shrink(step, m, after, True)
        elif step.kind == DROP:
            paulis.drop(plan, step, before, after, True)
        elif step.kind == SPREAD:
            paulis.spread(plan, step, after, before, True)
        else:
            for index in range(step.count):
                after[plan.places[step.zs + index]] += by_value[step.first + index]
