"""Writes a mixed schedule into tables, and gives each state its place in memory."""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from qexp.engines.batched.mixed.kernels import room_for
from qexp.engines.batched.mixed.plan import (
    CHAIN,
    DROP,
    ENTRY,
    FIXED,
    GROW,
    SEGMENT,
    SPREAD,
    STEP,
    TURN,
    MixedPlan,
)
from qexp.engines.batched.mixed.schedule import MixedSchedule
from qexp.engines.batched.packing import angle_table, ranges
from qexp.engines.batched.plan import FACTOR

_CACHED_TAPE = 2**17  # So many `Lanes` stay in the processor's cache, and are not worth cutting up.
# Arrays that lie a multiple of 4 KB apart slow each other down, as the processor confuses their addresses.
_GAP = 13


class Packed(NamedTuple):
    """A plan, the `Lanes` of each memory that a tile needs, and the coefficients that it goes through."""

    plan: MixedPlan
    results: int
    room: int
    tape: int
    checkpoints: int
    cost: int


def pack(schedule: MixedSchedule, inputs: int, *, transformed: bool) -> Packed:
    """The tables for a schedule whose first parameters are so many inputs."""
    factors = [factor for chain in schedule.chains for factor in chain.factors]
    angles, position, bound = angle_table([f.angle for f in factors if f.axis != FIXED], inputs, scale=1)
    chains = np.zeros(len(schedule.chains), CHAIN)
    chains["first"], chains["last"] = ranges([len(chain.factors) for chain in schedule.chains])
    for record, chain in zip(chains, schedule.chains, strict=True):
        of_inputs = {position[factor.angle] < bound for factor in chain.factors if factor.axis != FIXED}
        record["fresh"] = chain.fresh
        record["has_inputs"], record["has_weights"] = True in of_inputs, False in of_inputs

    steps = np.array([(*step, 0, 0, 0, 0) for step in schedule.steps], STEP)
    kinds, squares = steps["kind"], steps["size"].astype(int) ** 2
    before, after = (np.where(kinds == kind, squares // 4, squares) for kind in (GROW, DROP))
    moves, half = np.isin(kinds, (GROW, DROP, SPREAD)), int(squares.max()) + _GAP
    steps["target"] = np.cumsum(moves) % 2 * half
    steps["source"] = np.append(0, steps["target"][:-1])

    taped = np.where(moves | (kinds == TURN), before + _GAP, 0)
    edges = np.array([*_segment_starts(taped, before), len(steps)])
    ends = np.cumsum(taped)
    steps["taped_target"] = ends - np.repeat((ends - taped)[edges[:-1]], np.diff(edges))
    steps["taped_source"] = steps["taped_target"] - taped
    segments = np.zeros(len(edges) - 1, SEGMENT)
    segments["first"], segments["last"], segments["length"] = edges[:-1], edges[1:], before[edges[:-1]]
    segments["checkpoint"] = ranges(segments["length"].tolist())[0]

    plan = MixedPlan(
        steps=steps,
        segments=segments,
        chains=chains,
        factors=np.array([(axis, position.get(angle, 0), mask) for axis, angle, mask in factors], FACTOR),
        angles=angles,
        fixed=np.frombuffer(b"".join(schedule.fixed)).reshape(-1, 3, 4).copy(),
        places=np.array(schedule.places, np.uint32),
        entries=np.array(schedule.entries, ENTRY),
        bound=bound,
        transformed=transformed,
    )
    # One more `Lanes` lets each memory start on a cache line.
    tape, checkpoints = int((steps["taped_target"] + after).max()), int(segments["length"].sum())
    room = 2 * half + room_for(plan, inputs, schedule.results)
    return Packed(plan, schedule.results, room, tape + 1, checkpoints + 1, int(squares.sum()))


def _segment_starts(taped: np.ndarray, before: np.ndarray) -> Iterator[int]:
    """Cut the steps where the state is small, into segments whose tapes are about equally long.

    A tape and the checkpoints then take about as much memory, which grows as the root of the steps.

    Args:
        taped: How much each step adds to the tape.
        before: The length of the state before it.
    """
    ends, start = np.cumsum(taped), 0
    longest = max(_CACHED_TAPE, isqrt(int(ends[-1]) * int(before.max())))
    while start < len(taped):
        yield start
        used = ends[start] - taped[start]
        early, late = np.maximum(np.searchsorted(ends, [used + longest // 2, used + longest]), start + 1)
        start = len(taped) if late >= len(taped) else late - int(np.argmin(before[early : late + 1][::-1]))
