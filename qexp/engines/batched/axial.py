"""Rotations about X alone or Z alone, which take half the arithmetic of a general gate going forwards.

One about X may be *twisted*: it turns the other way where the address bits in `twist` have odd parity.
Between two CX gates that makes an RYY, and it shares a pass over the state with an RXX on the same qubits.
"""

from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray, parity
from qexp.engines.batched.plan import Step
from qexp.engines.batched.tiles import even_address


@part
def turn_z(step: Step, state: LanesArray, gates: LanesArray) -> None:
    """Apply a gate about Z."""
    flip, mask, cos, sin = 2 * step.flip, step.mask, gates[4 * step.slot], gates[4 * step.slot + 3]
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b = a ^ flip
        ar, ai, br, bi = state[a], state[a + 1], state[b], state[b + 1]
        state[a], state[a + 1] = cos * ar + sin * ai, cos * ai - sin * ar
        state[b], state[b + 1] = cos * br - sin * bi, cos * bi + sin * br


@part
def tabulate_x(step: Step, gates: LanesArray, table: LanesArray, follows: bool) -> None:
    """Set table[:4] to a gate's cosine and sine at even and at odd twists, after any that it `follows`."""
    cos, sin = gates[4 * step.slot], gates[4 * step.slot + 1]
    if follows:
        c, s = table[0], table[1]
        table[0], table[1] = c * cos - s * sin, s * cos + c * sin
        table[2], table[3] = c * cos + s * sin, s * cos - c * sin
    else:
        table[0], table[1], table[2], table[3] = cos, sin, cos, -1.0 * sin


@part
def turn_x(step: Step, state: LanesArray, table: LanesArray) -> None:
    """Apply the gate about X that `tabulate_x` has written."""
    flip, mask, twist = 2 * step.flip, step.mask, 2 * step.twist
    for count in range(step.size // 2):
        a = 2 * even_address(count, mask)
        b, at = a ^ flip, 2 * parity(a & twist)
        cos, sin, ar, ai, br, bi = table[at], table[at + 1], state[a], state[a + 1], state[b], state[b + 1]
        state[a], state[a + 1] = cos * ar + sin * bi, cos * ai - sin * br
        state[b], state[b + 1] = cos * br + sin * ai, cos * bi - sin * ar


@part
def untwist(step: Step, state: LanesArray) -> None:
    """Apply the CZ gate that, before and after it, makes a twisted gate of a plain one."""
    for address in range(step.size):
        if parity(address & step.mask) & parity(address & step.twist):
            a = 2 * address
            state[a], state[a + 1] = -1.0 * state[a], -1.0 * state[a + 1]
