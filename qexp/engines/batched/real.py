"""Rotations about Y, which turn the real and the imaginary parts alike. Two can share a pass over the state.

Such a gate is the quaternion (cos, 0, sin, 0), and its gradient is the Y part of its axis gradient.
"""

import numpy as np

from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import Lanes, LanesArray, parity
from qexp.engines.batched.plan import Step
from qexp.engines.batched.tiles import even_address


@part
def _turned(cos: Lanes, sin: Lanes, a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return cos * a - sin * b, sin * a + cos * b


@part
def turn(step: Step, state: LanesArray, gates: LanesArray) -> None:
    """Apply one gate."""
    flip, mask, cos, sin = 2 * step.flip, step.mask, gates[4 * step.slot], gates[4 * step.slot + 2]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        for half in range(2):
            state[a + half], state[b + half] = _turned(cos, sin, state[a + half], state[b + half])


@part
def unturn(
    step: Step, state: LanesArray, adjoint: LanesArray, gates: LanesArray, by_axis: LanesArray
) -> None:
    """Add one gate's gradient to `by_axis`, and turn both states back."""
    flip, mask, at = 2 * step.flip, step.mask, 4 * step.slot
    cos, sin, total = gates[at], -1.0 * gates[at + 2], by_axis[at + 1]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        for half in range(2):
            s, t, k, m = state[a + half], state[b + half], adjoint[a + half], adjoint[b + half]
            total += m * s - k * t
            state[a + half], state[b + half] = _turned(cos, sin, s, t)
            adjoint[a + half], adjoint[b + half] = _turned(cos, sin, k, m)
    by_axis[at + 1] = total


@part
def _pivots(first: Step, second: Step) -> tuple[int, int]:
    """Two address bits, the lower first, that tell apart the four addresses which two gates mix."""
    one, other = first.flip + 0, second.flip + 0  # as signed numbers
    pivot = one & -one
    other ^= one if other & pivot else 0
    return min(pivot, other & -other), max(pivot, other & -other)


@part
def _corner(count: int, low: int, high: int, masks: tuple[int, int], flips: tuple[int, int]) -> int:
    """Twice the count-th address at which both gates' qubits are 0."""
    address = count + (count & -low)
    address += address & -high
    address ^= (flips[0] & -parity(address & masks[0])) ^ (flips[1] & -parity(address & masks[1]))
    return 2 * address


@part
def _square(corner: int, flips: tuple[int, int]) -> tuple[np.uint32, np.uint32, np.uint32, np.uint32]:
    """The four places that two gates mix. Unsigned, they need no wrapping as indices."""
    one, other = corner ^ 2 * flips[0], corner ^ 2 * flips[1]
    return np.uint32(corner), np.uint32(one), np.uint32(other), np.uint32(one ^ other ^ corner)


@part
def turn_two(first: Step, second: Step, state: LanesArray, one: LanesArray, other: LanesArray) -> None:
    """Apply two gates on different qubits, whose tables are `one` and `other`."""
    (low, high), masks, flips = _pivots(first, second), (first.mask, second.mask), (first.flip, second.flip)
    c1, s1, c2, s2 = (
        one[4 * first.slot],
        one[4 * first.slot + 2],
        other[4 * second.slot],
        other[4 * second.slot + 2],
    )
    for count in range(first.size // 4):
        corner = _corner(count, low, high, masks, flips)
        for half in range(2):
            i, j, k, m = _square(corner + half, flips)
            a, b = _turned(c1, s1, state[i], state[j])
            c, d = _turned(c1, s1, state[k], state[m])
            state[i], state[k] = _turned(c2, s2, a, c)
            state[j], state[m] = _turned(c2, s2, b, d)


@part
def unturn_two(
    first: Step,
    second: Step,
    state: LanesArray,
    adjoint: LanesArray,
    one: LanesArray,
    other: LanesArray,
    by_axis: LanesArray,
) -> None:
    """As `unturn`, for two gates. They commute, so both gradients can be read before either is undone."""
    (low, high), masks, flips = _pivots(first, second), (first.mask, second.mask), (first.flip, second.flip)
    at, to = 4 * first.slot, 4 * second.slot
    c1, s1, c2, s2 = one[at], -1.0 * one[at + 2], other[to], -1.0 * other[to + 2]
    by_first, by_second = by_axis[at + 1], by_axis[to + 1]
    for count in range(first.size // 4):
        corner = _corner(count, low, high, masks, flips)
        for half in range(2):
            i, j, k, m = _square(corner + half, flips)
            a, b, c, d = state[i], state[j], state[k], state[m]
            p, q, r, s = adjoint[i], adjoint[j], adjoint[k], adjoint[m]
            by_first = by_first + q * a - p * b + s * c - r * d
            by_second = by_second + r * a - p * c + s * b - q * d
            (a, b), (c, d) = _turned(c1, s1, a, b), _turned(c1, s1, c, d)
            state[i], state[k] = _turned(c2, s2, a, c)
            state[j], state[m] = _turned(c2, s2, b, d)
            (p, q), (r, s) = _turned(c1, s1, p, q), _turned(c1, s1, r, s)
            adjoint[i], adjoint[k] = _turned(c2, s2, p, r)
            adjoint[j], adjoint[m] = _turned(c2, s2, q, s)
    by_axis[at + 1], by_axis[to + 1] = by_first, by_second
