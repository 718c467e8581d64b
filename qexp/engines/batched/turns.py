"""One-qubit gates on a pure state, whose amplitude at address p is state[2p] + i state[2p + 1].

A gate is the unit quaternion (w, x, y, z), which stands for w - i (x X + y Y + z Z).
"""

from qexp.engines.batched.angles import rotated
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import Lanes, LanesArray
from qexp.engines.batched.plan import Step, Table, X, Y
from qexp.engines.batched.tiles import even_address


@part
def compose(step: Step, factors: Table, trig: LanesArray, gates: LanesArray, at: int) -> None:
    """Multiply a step's rotations into gates[at : at + 4]."""
    w, x, y, z = 1.0, 0.0, 0.0, 0.0
    for index in range(step.first, step.last):
        axis, angle = factors[index].axis, factors[index].angle
        c, s = trig[2 * angle], trig[2 * angle + 1]
        if axis == X:
            w, x, y, z = c * w - s * x, c * x + s * w, c * y - s * z, c * z + s * y
        elif axis == Y:
            w, x, y, z = c * w - s * y, c * x + s * z, c * y + s * w, c * z - s * x
        else:
            w, x, y, z = c * w - s * z, c * x - s * y, c * y + s * x, c * z + s * w
    gates[at], gates[at + 1], gates[at + 2], gates[at + 3] = w, x, y, z


@part
def grow(step: Step, state: LanesArray, w: Lanes, x: Lanes, y: Lanes, z: Lanes) -> None:
    """Add a qubit in state 0 as the highest address bit, and apply a gate to it."""
    size = step.size
    for half in range(size // 2):
        a, b = 2 * half, 2 * half + size
        ar, ai = state[a], state[a + 1]
        state[a], state[a + 1] = w * ar + z * ai, w * ai - z * ar
        state[b], state[b + 1] = y * ar + x * ai, y * ai - x * ar


@part
def turn(step: Step, state: LanesArray, w: Lanes, x: Lanes, y: Lanes, z: Lanes) -> None:
    """Apply a gate."""
    flip, mask = 2 * step.flip, step.mask
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        ar, ai, br, bi = state[a], state[a + 1], state[b], state[b + 1]
        state[a] = w * ar + z * ai - y * br + x * bi
        state[a + 1] = w * ai - z * ar - y * bi - x * br
        state[b] = y * ar + x * ai + w * br - z * bi
        state[b + 1] = y * ai - x * ar + w * bi + z * br


@part
def add_torque(step: Step, state: LanesArray, adjoint: LanesArray, torques: LanesArray, at: int) -> None:
    """Add Im <adjoint| X, Y, Z |state> to torques[at : at + 3]: the gradient in three further rotations."""
    flip, mask = 2 * step.flip, step.mask
    x, y, z = torques[at], torques[at + 1], torques[at + 2]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        ar, ai, br, bi = state[a], state[a + 1], state[b], state[b + 1]
        lr, li, mr, mi = adjoint[a], adjoint[a + 1], adjoint[b], adjoint[b + 1]
        x += lr * bi - li * br + mr * ai - mi * ar
        y += mr * ar + mi * ai - lr * br - li * bi
        z += lr * ai - li * ar - mr * bi + mi * br
    torques[at], torques[at + 1], torques[at + 2] = x, y, z


@part
def share_torque(
    step: Step,
    factors: Table,
    trig: LanesArray,
    torques: LanesArray,
    at: int,
    by_angle: LanesArray,
    wanted: int,
) -> None:
    """Empty a step's torque into the gradient of its angles, of which those from `wanted` on matter."""
    x, y, z = torques[at], torques[at + 1], torques[at + 2]
    torques[at] = torques[at + 1] = torques[at + 2] = 0.0
    first = step.first + 0
    while first < step.last and factors[first].angle < wanted:
        first += 1
    for index in range(step.last - 1, first - 1, -1):
        axis, angle = factors[index].axis, factors[index].angle
        by_angle[angle] += x if axis == X else y if axis == Y else z
        if index > first:
            c, s = trig[2 * angle], trig[2 * angle + 1]
            x, y, z = rotated(axis, c * c - s * s, -2.0 * c * s, x, y, z)
