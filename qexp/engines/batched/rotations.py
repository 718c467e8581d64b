"""One-qubit gates on a pure state, whose amplitude at address p is state[2p] + i state[2p + 1].

A gate is the unit quaternion (w, x, y, z), which stands for w - i (x X + y Y + z Z). A step's gate, and its
axis gradient, start at four times its slot.
"""

from qexp.engines.batched.angles import factor_trig, rotated
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import Lanes, LanesArray
from qexp.engines.batched.plan import Plan, Step, X, Y, Z
from qexp.engines.batched.tiles import even_address


@part
def compose(plan: Plan, step: Step, bound: LanesArray, trig: LanesArray, gates: LanesArray) -> None:
    """Multiply a step's rotations into its gate."""
    w, x, y, z = 1.0, 0.0, 0.0, 0.0
    first = step.first
    for index in range(first, step.last):
        axis = plan.factors[index].axis
        c, s = factor_trig(plan, index, bound, trig)
        if index == first:
            w, x, y, z = c, s if axis == X else x, s if axis == Y else y, s if axis == Z else z
        elif axis == X:
            w, x, y, z = c * w - s * x, c * x + s * w, c * y - s * z, c * z + s * y
        elif axis == Y:
            w, x, y, z = c * w - s * y, c * x + s * z, c * y + s * w, c * z - s * x
        else:
            w, x, y, z = c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w
    at = 4 * step.slot
    gates[at], gates[at + 1], gates[at + 2], gates[at + 3] = w, x, y, z


@part
def grow(step: Step, state: LanesArray, gates: LanesArray) -> None:
    """Add a qubit in state 0 as the highest address bit, and apply the gate to it."""
    size, at = step.size, 4 * step.slot
    w, x, y, z = gates[at], gates[at + 1], gates[at + 2], gates[at + 3]
    for half in range(size // 2):
        a, b = 2 * half, 2 * half + size
        ar, ai = state[a], state[a + 1]
        state[a], state[a + 1] = w * ar + z * ai, w * ai - z * ar
        state[b], state[b + 1] = y * ar + x * ai, y * ai - x * ar


@part
def turn(step: Step, state: LanesArray, gates: LanesArray, direction: float) -> None:
    """Apply the gate. Direction -1 gives minus its inverse, a sign that cancels in the adjoint sweep."""
    flip, mask, at = 2 * step.flip, step.mask, 4 * step.slot
    w = direction * gates[at]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        ar, ai, br, bi = state[a], state[a + 1], state[b], state[b + 1]
        x, y, z = gates[at + 1], gates[at + 2], gates[at + 3]  # Read here, or they crowd the registers.
        state[a] = w * ar + z * ai - y * br + x * bi
        state[a + 1] = w * ai - z * ar - y * bi - x * br
        state[b] = y * ar + x * ai + w * br - z * bi
        state[b + 1] = y * ai - x * ar + w * bi + z * br


@part
def unturn(
    step: Step, state: LanesArray, adjoint: LanesArray, gates: LanesArray, by_axis: LanesArray
) -> None:
    """Undo the gate on both states, in the pass that adds Im <adjoint| X, Y, Z |state> to `by_axis`.

    That is the gradient in a further rotation about each axis.
    """
    flip, mask, at = 2 * step.flip, step.mask, 4 * step.slot
    w, x, y, z = gates[at], gates[at + 1], gates[at + 2], gates[at + 3]
    gx, gy, gz = by_axis[at], by_axis[at + 1], by_axis[at + 2]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        ar, ai, br, bi = state[a], state[a + 1], state[b], state[b + 1]
        lr, li, mr, mi = adjoint[a], adjoint[a + 1], adjoint[b], adjoint[b + 1]
        gx = gx + lr * bi - li * br + mr * ai - mi * ar
        gy = gy - lr * br - li * bi + mr * ar + mi * ai
        gz = gz + lr * ai - li * ar - mr * bi + mi * br
        state[a], state[a + 1], state[b], state[b + 1] = _inverse(w, x, y, z, ar, ai, br, bi)
        adjoint[a], adjoint[a + 1], adjoint[b], adjoint[b + 1] = _inverse(w, x, y, z, lr, li, mr, mi)
    by_axis[at], by_axis[at + 1], by_axis[at + 2] = gx, gy, gz


@part
def _inverse(
    w: Lanes, x: Lanes, y: Lanes, z: Lanes, ar: Lanes, ai: Lanes, br: Lanes, bi: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    return (
        w * ar - z * ai + y * br - x * bi,
        w * ai + z * ar + y * bi + x * br,
        w * br - y * ar - x * ai + z * bi,
        w * bi - y * ai + x * ar - z * br,
    )


@part
def share_axis_gradient(
    plan: Plan,
    step: Step,
    bound: LanesArray,
    trig: LanesArray,
    by_axis: LanesArray,
    by_angle: LanesArray,
    inputs: bool,
) -> None:
    """Move a step's `by_axis` into the gradient of its angles; those of inputs only if asked for."""
    at, first = 4 * step.slot, step.first + 0
    x, y, z = by_axis[at], by_axis[at + 1], by_axis[at + 2]
    by_axis[at] = by_axis[at + 1] = by_axis[at + 2] = 0.0
    while not inputs and plan.factors[first].angle < plan.bound:
        first += 1
    for index in range(step.last - 1, first - 1, -1):
        axis = plan.factors[index].axis
        by_angle[plan.factors[index].angle] += x if axis == X else y if axis == Y else z
        if index > first:
            c, s = factor_trig(plan, index, bound, trig)
            x, y, z = rotated(axis, c * c - s * s, -2.0 * c * s, x, y, z)
