"""Angles to cosines and sines, and gradients in the angles back to inputs and weights."""

import math

from numpy.polynomial import Chebyshev, Polynomial

from qexp.arrays import Floats
from qexp.engines.batched.bits import ROUNDER, negated_if_odd
from qexp.engines.batched.jit import lean_kernel, part
from qexp.engines.batched.lanes import (
    LANES,
    Lanes,
    LanesArray,
    as_doubles,
    as_lanes,
    fill,
    lane_sum,
    prefetch,
)
from qexp.engines.batched.plan import AnyPlan, X, Y
from qexp.engines.batched.tiles import read_rows
from qexp.errors import UserError


def _series(first: int) -> tuple[float, ...]:
    """cos(a), or with `first=1` sin(a) / a, in powers of a * a, highest first; exact to rounding to pi/2.

    Cutting the Taylor series off in Chebyshev's basis needs two terms fewer than cutting it off as it is.
    """
    taylor = Polynomial([(-1) ** k / math.factorial(2 * k + first) for k in range(14)])
    tail = Polynomial([0] * 9 + taylor.coef[9:].tolist()).convert([0, (math.pi / 2) ** 2], Chebyshev)
    return tuple((taylor.cutdeg(8) + tail.cutdeg(8).convert(kind=Polynomial)).coef[::-1].tolist())


_COSINE, _SINE = _series(0), _series(1)
# The first part of pi has 33 bits, so that its multiples are exact for angles up to _LARGE.
_PI_HEAD, _PI_TAIL, _LARGE = 3.1415926534682512, 1.2154201013012384e-10, 1e6
_AHEAD = 4  # Copying so many tiles takes about as long as fetching one from memory.


@part
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Both for angles up to `_LARGE`, ten times faster than the C library does one row at a time."""
    rest, rounded = _reduced(angle)
    return _of_reduced(rest, rounded)


@part
def _reduced(angle: Lanes) -> tuple[Lanes, Lanes]:
    """What is left after a whole number of half circles, and that number plus `ROUNDER`."""
    rounded = angle * (1 / math.pi) + ROUNDER
    half_circles = rounded - ROUNDER
    return angle - half_circles * _PI_HEAD - half_circles * _PI_TAIL, rounded


@part
def _of_reduced(rest: Lanes, rounded: Lanes) -> tuple[Lanes, Lanes]:
    square = rest * rest
    cos, sin = _COSINE[0] * square + _COSINE[1], _SINE[0] * square + _SINE[1]
    for k in range(2, len(_COSINE)):
        cos, sin = cos * square + _COSINE[k], sin * square + _SINE[k]
    return negated_if_odd(cos, rounded), negated_if_odd(rest, rounded) * sin


@part
def _wrapped(angle: float) -> float:
    if abs(angle) <= _LARGE:
        return angle
    if not math.isfinite(angle):
        raise UserError("A gate's angle overflows: scale the inputs and weights down.")
    return math.atan2(math.sin(angle), math.cos(angle))


@part
def shared_angle(plan: AnyPlan, index: int, weights: Floats) -> float:
    """The value of an angle that is the same for all rows."""
    angle = plan.angles[index]
    return _wrapped(angle.offset + (angle.slope * weights[angle.source] if angle.source >= 0 else 0.0))


@part
def all_finite(values: Floats) -> bool:
    """Whether a vector has no NaN and no infinity."""
    finite = True
    for value in values:
        finite &= math.isfinite(value)
    return finite


@lean_kernel
def tile_rows(X: Floats, tiles: Floats) -> bool:
    """Copy (rows, inputs) X into (tiles, inputs, LANES), and say whether all of it is finite."""
    columns, width, zero = as_lanes(tiles), X.shape[1], 0.0
    for tile in range(len(tiles)):
        own, own_zero = columns[tile * width : (tile + 1) * width], 0.0
        prefetch(as_lanes(X), (tile + _AHEAD) * width, width)
        prefetch(columns, (tile + _AHEAD) * width, width)
        read_rows(X, tile, own)
        for index in range(width):
            own_zero += 0.0 * own[index]
        zero += own_zero
    return lane_sum(zero) == 0


@part
def bind_tile(plan: AnyPlan, columns: LanesArray, trig: LanesArray, first: int) -> None:
    """Fill `trig` with the cosines and sines, interleaved, of a tile's own angles from the first on."""
    squares = 0.0
    for index in range(max(first, 0), plan.bound):  # The bound tells LLVM that no index wraps.
        angle = plan.angles[index]
        value = angle.slope * columns[angle.source] + angle.offset
        squares += value * value
        trig[2 * index], trig[2 * index + 1] = _reduced(value)
    # In two short loops, the processor overlaps more angles than in one.
    for index in range(max(first, 0), plan.bound):
        trig[2 * index], trig[2 * index + 1] = _of_reduced(trig[2 * index], trig[2 * index + 1])
    if not lane_sum(squares) <= _LARGE**2:  # This is rare, so the loops above do not wait to know.
        for index in range(plan.bound):
            angle = plan.angles[index]
            trig[2 * index] = angle.slope * columns[angle.source] + angle.offset
        to_cos_sin(trig, plan.bound)


@part
def to_cos_sin(trig: LanesArray, count: int) -> None:
    """Replace the angles at the first even places by their cosines, each followed by its sine."""
    doubles, squares = as_doubles(trig), 0.0
    for index in range(count):
        squares += trig[2 * index] * trig[2 * index]
    if not lane_sum(squares) <= _LARGE**2:
        for index in range(count):
            for at in range(2 * index * LANES, (2 * index + 1) * LANES):
                doubles[at] = _wrapped(doubles[at])
    for index in range(count):
        trig[2 * index], trig[2 * index + 1] = cos_sin(trig[2 * index])


@part
def shared_trig(plan: AnyPlan, weights: Floats, trig: LanesArray) -> None:
    """Set the cosines and sines, interleaved, of the angles after the bound ones, using two more `Lanes`."""
    spare = trig[2 * len(plan.angles) :]
    doubles = as_doubles(spare)
    for first in range(plan.bound, len(plan.angles), LANES):  # Here each lane is another angle.
        count, spare[0] = min(LANES, len(plan.angles) - first), 0.0
        for lane in range(count):
            doubles[lane] = shared_angle(plan, first + lane, weights)
        spare[0], spare[1] = cos_sin(spare[0])
        for lane in range(count):
            trig[2 * (first + lane)], trig[2 * (first + lane) + 1] = doubles[lane], doubles[LANES + lane]


@part
def factor_trig(plan: AnyPlan, factor: int, bound: LanesArray, shared: LanesArray) -> tuple[Lanes, Lanes]:
    """A factor's cosine and sine, from a tile's bound table or from `shared_trig`."""
    angle = plan.factors[factor].angle
    trig = bound if angle < plan.bound else shared
    return trig[2 * angle], trig[2 * angle + 1]


@part
def rotated(axis: int, cos: Lanes, sin: Lanes, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """A three-vector turned about an axis."""
    if axis == X:
        return x, cos * y - sin * z, cos * z + sin * y
    if axis == Y:
        return cos * x + sin * z, y, cos * z - sin * x
    return cos * x - sin * y, cos * y + sin * x, z


@part
def collect_inputs(plan: AnyPlan, by_angle: LanesArray, by_input: LanesArray) -> None:
    """Turn a tile's gradient in its own angles into that in its inputs."""
    fill(by_input, 0.0)
    for index in range(plan.bound):
        by_input[plan.angles[index].source] += plan.angles[index].slope * by_angle[index]
        by_angle[index] = 0.0


@part
def collect_weights(plan: AnyPlan, by_angle: LanesArray, gradient: Floats) -> None:
    """Turn the gradient in the shared angles into the (weights,) gradient."""
    for index in range(len(gradient)):
        gradient[index] = 0.0
    for index in range(plan.bound, len(plan.angles)):
        angle = plan.angles[index]
        if angle.source >= 0:
            gradient[angle.source] += angle.slope * lane_sum(by_angle[index])
