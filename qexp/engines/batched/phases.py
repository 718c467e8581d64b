"""Diagonal steps: any number of Z rotations and CX gates, as one phase for each address.

Address p turns by minus the sum over factors of (-1)**parity(p & mask) times the half angle. That is a
Walsh-Hadamard transform of the angles placed at their masks, and so is its transpose.
"""

from math import sqrt

from qexp.arrays import Floats
from qexp.engines.batched.angles import cos_sin, shared_angle
from qexp.engines.batched.jit import allocator, part
from qexp.engines.batched.lanes import LANES, LanesArray, allocate, as_doubles, fill
from qexp.engines.batched.plan import PHASES, Plan, Step
from qexp.engines.batched.tiles import hadamard


@allocator
def tabulate(plan: Plan, weights: Floats) -> tuple[Floats, Floats]:
    """The cosines and sines for each address of each diagonal step."""
    count = (plan.phases + LANES - 1) // LANES
    cos, sin = allocate(count), allocate(count)
    fill(cos, 0.0)
    for step in plan.steps:
        if step.kind == PHASES:
            angles = as_doubles(cos)[step.slot :]
            for factor in plan.factors[step.first : step.last]:
                angles[factor.mask] -= sqrt(step.size) * shared_angle(plan, factor.angle, weights)
            hadamard(angles, step.size + 0, 1)
    for index in range(count):
        cos[index], sin[index] = cos_sin(cos[index])
    return as_doubles(cos), as_doubles(sin)


@part
def shift(step: Step, state: LanesArray, cos: Floats, sin: Floats, direction: float) -> None:
    """Apply the phases, or with direction -1 undo them."""
    offset = step.slot
    for address in range(step.size):
        c, s = cos[offset + address], direction * sin[offset + address]
        real, imaginary = state[2 * address], state[2 * address + 1]
        state[2 * address], state[2 * address + 1] = c * real - s * imaginary, c * imaginary + s * real


@part
def add_pulls(step: Step, state: LanesArray, adjoint: LanesArray, pulls: LanesArray) -> None:
    """Add Im (conj(adjoint) state) at each address: minus the gradient in its phase."""
    offset = step.slot
    for address in range(step.size):
        a = 2 * address
        pulls[offset + address] += adjoint[a] * state[a + 1] - adjoint[a + 1] * state[a]


@part
def share_pulls(plan: Plan, step: Step, pulls: LanesArray, by_angle: LanesArray) -> None:
    """Add a step's pulls to the gradient of its angles."""
    own = pulls[step.slot :]
    hadamard(own, step.size + 0, 1)
    for factor in plan.factors[step.first : step.last]:
        by_angle[factor.angle] += sqrt(step.size) * own[factor.mask]
