"""Writes a schedule into the tables that kernels read."""

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.plan import ANGLE, DENSE, FACTOR, PAIRED, PHASES, ROW_PHASES, STEP, Plan
from qexp.engines.batched.schedule import Fused, Schedule
from qexp.engines.reading.gates import Angle


def pack(schedule: Schedule, inputs: int, channel: Floats, *, scale: float) -> Plan:
    """The plan, with every angle multiplied by `scale`."""

    def is_input(angle: Angle) -> bool:
        return angle.parameter is not None and angle.parameter < inputs

    def record(angle: Angle) -> tuple[int, float, float]:
        source = -1 if angle.parameter is None else angle.parameter - (0 if is_input(angle) else inputs)
        return source, scale * angle.slope, scale * angle.offset

    def uses(step: Fused) -> tuple[bool, bool]:
        angles = [factor.angle for piece in (step, *step.members) for factor in piece.factors]
        kinds = {is_input(angle) for angle in angles if angle.parameter is not None}
        return True in kinds, False in kinds

    listed = [*schedule.steps, *(member for step in schedule.steps for member in step.members)]
    factors = [factor for step in listed for factor in step.factors]
    angles = sorted(dict.fromkeys(factor.angle for factor in factors), key=is_input, reverse=True)
    position = {angle: index for index, angle in enumerate(angles)}

    steps = np.array([(s.kind, s.size, s.flip, s.mask, s.twist, 0, 0, *uses(s), 0) for s in listed], STEP)
    dense, diagonal = steps["kind"] == DENSE, steps["kind"] == PHASES
    steps["first"], steps["last"] = _ranges([len(step.factors) for step in listed])
    members = _ranges([len(step.members) for step in listed if step.members]) + len(schedule.steps)
    steps["first"][dense], steps["last"][dense] = members
    gates, by_row = steps["kind"] <= PAIRED, steps["kind"] == ROW_PHASES
    fused = gates & (steps["has_inputs"] > steps["has_weights"])
    rotations = np.concatenate([np.flatnonzero(fused), np.flatnonzero(~fused & gates)])
    steps["slot"][rotations], steps["slot"][dense] = range(len(rotations)), range(dense.sum())
    padded, row_tables = np.maximum(steps["size"][diagonal], LANES), 2 * steps["size"][by_row]
    steps["slot"][diagonal] = _ranges(padded.tolist())[0]
    steps["slot"][by_row] = 4 * fused.sum() + _ranges(row_tables.tolist())[0]
    bound = sum(map(is_input, angles))

    addresses = np.zeros(1, np.uint32)
    for flip in schedule.flips:
        addresses = np.concatenate([addresses, addresses ^ flip])
    flips = np.empty(0, np.int64)
    if schedule.transformed and len(addresses) > 2 and not len(channel):
        bits = 1 << np.arange(len(schedule.flips))
        flips = (np.argsort(addresses)[bits] & bits[:, None] > 0) @ bits
    return Plan(
        steps=steps,
        factors=np.array([(axis, position[angle], mask) for axis, angle, mask in factors], FACTOR),
        angles=np.array([record(angle) for angle in angles], ANGLE),
        addresses=addresses,
        flips=flips,
        channel=np.ascontiguousarray(channel),
        length=len(schedule.steps),
        bound=bound,
        fused=int(fused.sum()),
        phases=int(padded.sum()),
        kept=int(2 * bound + 4 * fused.sum() + row_tables.sum()),
        matrices=int(dense.sum()),
        loaded=schedule.loaded,
        transformed=schedule.transformed,
    )


def _ranges(lengths: list[int]) -> np.ndarray:
    """(2, len(lengths)) starts and ends of pieces that are laid end to end."""
    edges = np.cumsum([0, *lengths])
    return np.array([edges[:-1], edges[1:]])
