"""One-qubit maps on a mixed state of 4**qubits real Pauli coefficients.

The coefficient of X**x Z**z lies at x * width + z, where width is 2**qubits. It is real or imaginary, and
we store the part that is not zero. In this basis CX changes no sign, so it is a mere relabelling here too.
In exchange, a qubit's Y coefficient is negated where the other qubits hold an odd number of Y.
"""

from math import sqrt

import numpy as np

from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray, fill, parity
from qexp.engines.batched.plan import SHRINK, Step
from qexp.engines.batched.tiles import even_address

_SIGNS = np.array([1.0, -1.0])


@part
def start(state: LanesArray, width: int) -> None:
    """All qubits 0, scaled so that an orthonormal transform of the Z coefficients gives probabilities."""
    fill(state[:width], 1 / sqrt(width))
    fill(state[width:], 0.0)


@part
def _group(x: np.uint32, count: int, flip: int, mask: int, width: int) -> tuple:
    """Where a qubit's I, X, Y and Z lie for one Pauli string on the others, and the sign of that Y."""
    z = even_address(count, flip)
    low, high = np.uint32(x * width), np.uint32((x ^ flip) * width)
    return low | z, high | z, high | (z ^ mask), low | (z ^ mask), _SIGNS[parity(x & z)]


@part
def _shrink(step: Step, m: LanesArray, state: LanesArray, width: int, transposed: bool) -> None:
    flip, mask, shift, x, y, z = step.flip, step.mask, m[2], m[3], m[7], m[11]
    for outer in range(step.size // 2):
        row = even_address(outer, mask)
        for count in range(width // 2):
            a, b, c, d, _ = _group(row, count, flip, mask, width)
            state[b] *= x
            state[c] *= y
            if transposed:
                state[a], state[d] = state[a] + shift * state[d], z * state[d]
            else:
                state[d] = shift * state[a] + z * state[d]


@part
def apply(step: Step, m: LanesArray, state: LanesArray, width: int) -> None:
    """Apply the affine map m[:12]."""
    if step.kind == SHRINK:
        _shrink(step, m, state, width, False)
        return
    flip, mask = step.flip, step.mask
    for outer in range(step.size // 2):
        row = even_address(outer, mask)
        for count in range(width // 2):
            a, b, c, d, sign = _group(row, count, flip, mask, width)
            one, x, y, z = state[a], state[b], sign * state[c], state[d]
            state[b] = m[0] * one + m[3] * x + m[6] * y + m[9] * z
            state[c] = sign * (m[1] * one + m[4] * x + m[7] * y + m[10] * z)
            state[d] = m[2] * one + m[5] * x + m[8] * y + m[11] * z


@part
def apply_transposed(step: Step, m: LanesArray, adjoint: LanesArray, width: int) -> None:
    """Carry a gradient in the state back through the affine map m[:12]."""
    if step.kind == SHRINK:
        _shrink(step, m, adjoint, width, True)
        return
    flip, mask = step.flip, step.mask
    for outer in range(step.size // 2):
        row = even_address(outer, mask)
        for count in range(width // 2):
            a, b, c, d, sign = _group(row, count, flip, mask, width)
            x, y, z = adjoint[b], sign * adjoint[c], adjoint[d]
            adjoint[a] += m[0] * x + m[1] * y + m[2] * z
            adjoint[b] = m[3] * x + m[4] * y + m[5] * z
            adjoint[c] = sign * (m[6] * x + m[7] * y + m[8] * z)
            adjoint[d] = m[9] * x + m[10] * y + m[11] * z


@part
def add_outer(step: Step, before: LanesArray, adjoint: LanesArray, width: int, by_map: LanesArray) -> None:
    """Add the gradient in a step's map to by_map[:12], from the state before and the adjoint after it."""
    flip, mask = step.flip, step.mask
    for outer in range(step.size // 2):
        row = even_address(outer, mask)
        for count in range(width // 2):
            a, b, c, d, sign = _group(row, count, flip, mask, width)
            x, y, z = adjoint[b], sign * adjoint[c], adjoint[d]
            for at, value in ((0, before[a]), (3, before[b]), (6, sign * before[c]), (9, before[d])):
                by_map[at] += value * x
                by_map[at + 1] += value * y
                by_map[at + 2] += value * z
