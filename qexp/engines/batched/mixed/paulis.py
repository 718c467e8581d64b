"""Steps on a mixed state of 4**qubits real Pauli coefficients, and their transposes.

The coefficient of X**x Z**z lies at x * size + z, where size is 2**qubits. It is real or imaginary, and
we store the part that is not zero. In this basis CX changes no sign, so it is a mere relabelling here too.
In exchange, a qubit's Y coefficient is negated where the other qubits hold an odd number of Y.

A chain's map is `m[:12]`, and the gradient in it is added to `by_map[:12]`.
"""

import numpy as np

from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray, fill, parity
from qexp.engines.batched.mixed.plan import MixedPlan
from qexp.engines.batched.plan import Step
from qexp.engines.batched.tiles import even_address

_SIGNS = np.array([1.0, -1.0])


@part
def _group(x: int | np.uint32, z: int | np.uint32, flip: int, mask: int, size: int) -> tuple:
    """Where a qubit's I, X, Y and Z lie for one Pauli string on the others, and the sign of that Y."""
    low, high, off, on = np.uint32(x * size), np.uint32((x ^ flip) * size), np.uint32(z), np.uint32(z ^ mask)
    return low | off, high | off, high | on, low | on, _SIGNS[parity(x & z)]


@part
def grow(step: Step, m: LanesArray, source: LanesArray, target: LanesArray) -> None:
    """Add a qubit whose Bloch vector is m[:3], as the highest address bit."""
    size, half, u, v, w = step.size, step.flip, m[0], m[1], m[2]
    for row in range(half):
        for column in range(half):
            a, b, c, d, sign = _group(row, column, half, half, size)
            value = source[np.uint32(row * half + column)]
            target[a], target[b], target[c], target[d] = value, u * value, sign * v * value, w * value


@part
def ungrow(
    step: Step, m: LanesArray, before: LanesArray, after: LanesArray, adjoint: LanesArray, by_map: LanesArray
) -> None:
    """Set the `adjoint` from that `after` a `grow` of the state `before`."""
    size, half, u, v, w = step.size, step.flip, m[0], m[1], m[2]
    by_u, by_v, by_w = by_map[0], by_map[1], by_map[2]
    for row in range(half):
        for column in range(half):
            a, b, c, d, sign = _group(row, column, half, half, size)
            x, y, z, at = after[b], sign * after[c], after[d], np.uint32(row * half + column)
            value = before[at]
            by_u, by_v, by_w = by_u + value * x, by_v + value * y, by_w + value * z
            adjoint[at] = after[a] + u * x + v * y + w * z
    by_map[0], by_map[1], by_map[2] = by_u, by_v, by_w


@part
def turn(step: Step, m: LanesArray, source: LanesArray, target: LanesArray) -> None:
    """Apply a map. The target may be the source."""
    flip, mask, size = step.flip, step.mask, step.size
    xi, yi, zi, xx, yx, zx = m[0], m[1], m[2], m[3], m[4], m[5]
    xy, yy, zy, xz, yz, zz = m[6], m[7], m[8], m[9], m[10], m[11]
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            a, b, c, d, sign = _group(row, even_address(count, flip), flip, mask, size)
            one, x, y, z = source[a], source[b], sign * source[c], source[d]
            target[a] = one
            target[b] = xi * one + xx * x + xy * y + xz * z
            target[c] = sign * (yi * one + yx * x + yy * y + yz * z)
            target[d] = zi * one + zx * x + zy * y + zz * z


@part
def unturn(step: Step, m: LanesArray, adjoint: LanesArray) -> None:
    """Carry the adjoint back through a `turn`."""
    flip, mask, size = step.flip, step.mask, step.size
    xi, yi, zi, xx, yx, zx = m[0], m[1], m[2], m[3], m[4], m[5]
    xy, yy, zy, xz, yz, zz = m[6], m[7], m[8], m[9], m[10], m[11]
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            a, b, c, d, sign = _group(row, even_address(count, flip), flip, mask, size)
            x, y, z = adjoint[b], sign * adjoint[c], adjoint[d]
            adjoint[a] = adjoint[a] + xi * x + yi * y + zi * z
            adjoint[b] = xx * x + yx * y + zx * z
            adjoint[c] = sign * (xy * x + yy * y + zy * z)
            adjoint[d] = xz * x + yz * y + zz * z


@part
def add_outer(step: Step, before: LanesArray, adjoint: LanesArray, by_map: LanesArray) -> None:
    """Add the gradient in a `turn`'s map, from the state before it and the adjoint after it."""
    flip, mask, size, g = step.flip, step.mask, step.size, by_map
    xi, yi, zi, xx, yx, zx = g[0], g[1], g[2], g[3], g[4], g[5]
    xy, yy, zy, xz, yz, zz = g[6], g[7], g[8], g[9], g[10], g[11]
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            a, b, c, d, sign = _group(row, even_address(count, flip), flip, mask, size)
            x, y, z = adjoint[b], sign * adjoint[c], adjoint[d]
            one, u, v, w = before[a], before[b], sign * before[c], before[d]
            xi, yi, zi = xi + x * one, yi + y * one, zi + z * one
            xx, yx, zx = xx + x * u, yx + y * u, zx + z * u
            xy, yy, zy = xy + x * v, yy + y * v, zy + z * v
            xz, yz, zz = xz + x * w, yz + y * w, zz + z * w
    g[0], g[1], g[2], g[3], g[4], g[5] = xi, yi, zi, xx, yx, zx
    g[6], g[7], g[8], g[9], g[10], g[11] = xy, yy, zy, xz, yz, zz


@part
def rotate(step: Step, m: LanesArray, state: LanesArray) -> None:
    """As `turn`, for a map that is a rotation."""
    flip, mask, size = step.flip, step.mask, step.size
    xx, yx, zx, xy, yy, zy, xz, yz, zz = m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            _, b, c, d, sign = _group(row, even_address(count, flip), flip, mask, size)
            x, y, z = state[b], sign * state[c], state[d]
            state[b] = xx * x + xy * y + xz * z
            state[c] = sign * (yx * x + yy * y + yz * z)
            state[d] = zx * x + zy * y + zz * z


@part
def unrotate(step: Step, m: LanesArray, state: LanesArray, adjoint: LanesArray, by_map: LanesArray) -> None:
    """Undo a `rotate` on the state and on the adjoint, in the pass that adds the gradient in its map."""
    flip, mask, size = step.flip, step.mask, step.size
    xx, yx, zx, xy, yy, zy, xz, yz, zz = m[3], m[4], m[5], m[6], m[7], m[8], m[9], m[10], m[11]
    by_x, by_y, by_z = 0.0, 0.0, 0.0  # in a further rotation about each axis
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            _, b, c, d, sign = _group(row, even_address(count, flip), flip, mask, size)
            u, v, w = state[b], sign * state[c], state[d]
            x, y, z = adjoint[b], sign * adjoint[c], adjoint[d]
            by_x, by_y, by_z = by_x + (v * z - w * y), by_y + (w * x - u * z), by_z + (u * y - v * x)
            state[b], adjoint[b] = xx * u + yx * v + zx * w, xx * x + yx * y + zx * z
            state[c], adjoint[c] = sign * (xy * u + yy * v + zy * w), sign * (xy * x + yy * y + zy * z)
            state[d], adjoint[d] = xz * u + yz * v + zz * w, xz * x + yz * y + zz * z
    # The map stays a rotation, so any gradient in it will do that has these three parts.
    for at in range(3, 12, 3):
        by_map[at] += 0.5 * (by_y * m[at + 2] - by_z * m[at + 1])
        by_map[at + 1] += 0.5 * (by_z * m[at] - by_x * m[at + 2])
        by_map[at + 2] += 0.5 * (by_x * m[at + 1] - by_y * m[at])


@part
def shrink(step: Step, m: LanesArray, state: LanesArray, transposed: bool) -> None:
    """As `turn` or `unturn`, for a map that only scales, and shifts along Z."""
    flip, mask, size, shift, x, y, z = step.flip, step.mask, step.size, m[2], m[3], m[7], m[11]
    for outer in range(size // 2):
        row = even_address(outer, mask)
        for count in range(size // 2):
            a, b, c, d, _ = _group(row, even_address(count, flip), flip, mask, size)
            state[b] *= x
            state[c] *= y
            if transposed:
                state[a], state[d] = state[a] + shift * state[d], z * state[d]
            else:
                state[d] = shift * state[a] + z * state[d]


@part
def drop(plan: MixedPlan, step: Step, wide: LanesArray, narrow: LanesArray, transposed: bool) -> None:
    """Trace a qubit out, by keeping the strings that have I on it. Each other qubit gets one address bit."""
    count, xs, zs = step.count, plan.places[step.xs :], plan.places[step.zs :]
    if transposed:
        fill(wide[: step.size * step.size], 0.0)
    for row in range(count):
        start = np.uint32(xs[row] * step.size)
        for column in range(count):
            kept, at = start | zs[column], np.uint32(row * count + column)
            if transposed:
                wide[kept] = narrow[at]
            else:
                narrow[at] = wide[kept]


@part
def spread(plan: MixedPlan, step: Step, source: LanesArray, target: LanesArray, transposed: bool) -> None:
    """Apply a channel on several qubits, which is a sparse matrix on their strings."""
    count, xs, zs = step.count, plan.places[step.xs :], plan.places[step.zs :]
    fill(target[: step.size * step.size], 0.0)
    for row in range(count):
        x = xs[row]
        for index in range(step.first, step.last):
            entry, start = plan.entries[index], np.uint32(x * step.size)
            given, taken, factor, odd = start ^ entry.source, start ^ entry.target, entry.factor, entry.odd
            if transposed:
                given, taken = taken, given
            for column in range(count):
                z = zs[column]
                target[taken ^ z] += _SIGNS[odd & parity(x & z)] * factor * source[given ^ z]
