"""Writes a schedule into the tables that kernels read."""

from collections.abc import Iterable

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.lanes import LANES
from qexp.engines.batched.plan import ANGLE, DENSE, FACTOR, PAIRED, PHASES, ROW_PHASES, STEP, Plan, Table
from qexp.engines.batched.schedule import Fused, Schedule
from qexp.engines.reading.gates import Angle


def pack(schedule: Schedule, inputs: int, channel: Floats) -> Plan:
    """The plan of a circuit whose first parameters are so many inputs."""

    def uses(step: Fused) -> tuple[bool, bool]:
        angles = [factor.angle for piece in (step, *step.members) for factor in piece.factors]
        kinds = {position[angle] < bound for angle in angles if angle.parameter is not None}
        return True in kinds, False in kinds

    listed = [*schedule.steps, *(member for step in schedule.steps for member in step.members)]
    factors = [factor for step in listed for factor in step.factors]
    angles, position, bound = angle_table([factor.angle for factor in factors], inputs, scale=0.5)

    steps = np.array([(s.kind, s.size, s.flip, s.mask, s.twist, 0, 0, *uses(s), 0) for s in listed], STEP)
    dense, diagonal = steps["kind"] == DENSE, steps["kind"] == PHASES
    steps["first"], steps["last"] = ranges([len(step.factors) for step in listed])
    members = ranges([len(step.members) for step in listed if step.members]) + len(schedule.steps)
    steps["first"][dense], steps["last"][dense] = members
    gates, by_row = steps["kind"] <= PAIRED, steps["kind"] == ROW_PHASES
    fused = gates & (steps["has_inputs"] > steps["has_weights"])
    rotations = np.concatenate([np.flatnonzero(fused), np.flatnonzero(~fused & gates)])
    steps["slot"][rotations], steps["slot"][dense] = range(len(rotations)), range(dense.sum())
    padded, row_tables = np.maximum(steps["size"][diagonal], LANES), 2 * steps["size"][by_row]
    steps["slot"][diagonal] = ranges(padded.tolist())[0]
    steps["slot"][by_row] = 4 * fused.sum() + ranges(row_tables.tolist())[0]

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
        angles=angles,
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


def angle_table(angles: Iterable[Angle], inputs: int, *, scale: float) -> tuple[Table, dict[Angle, int], int]:
    """The distinct angles times `scale`, where each lies, and how many are of inputs. Those come first."""

    def is_input(angle: Angle) -> bool:
        return angle.parameter is not None and angle.parameter < inputs

    def record(angle: Angle) -> tuple[int, float, float]:
        source = -1 if angle.parameter is None else angle.parameter - (0 if is_input(angle) else inputs)
        return source, scale * angle.slope, scale * angle.offset

    distinct = sorted(dict.fromkeys(angles), key=is_input, reverse=True)
    position = {angle: index for index, angle in enumerate(distinct)}
    return np.array([*map(record, distinct)], ANGLE), position, sum(map(is_input, distinct))


def ranges(lengths: list[int]) -> np.ndarray:
    """(2, len(lengths)) starts and ends of pieces that are laid end to end."""
    edges = np.cumsum([0, *lengths])
    return np.array([edges[:-1], edges[1:]])
