"""Diagonal steps: any number of Z rotations and CX gates, as one phase for each address.

Address p turns by minus the sum over factors of (-1)**parity(p & mask) times the half angle. That is a
Walsh-Hadamard transform of the angles placed at their masks, and so is its transpose.
"""

from math import sqrt

from qexp.arrays import Floats
from qexp.engines.batched.angles import cos_sin, shared_angle, to_cos_sin
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LANES, LanesArray, as_doubles, fill, parity, transpose
from qexp.engines.batched.plan import PHASES, Plan, Step
from qexp.engines.batched.walsh import hadamard


@part
def tabulate(plan: Plan, weights: Floats, cos: LanesArray, sin: LanesArray) -> None:
    """Set the cosine and sine for each address of each shared diagonal step. Here lanes are addresses."""
    fill(cos, 0.0)
    for step in plan.steps:
        if step.kind == PHASES:
            angles, blocks = cos[step.slot // LANES :], max(1, step.size // LANES)
            for factor in plan.factors[step.first : step.last]:
                value = sqrt(blocks) * shared_angle(plan, factor.angle, weights)
                block = as_doubles(angles[factor.mask // LANES :])
                for lane in range(LANES):
                    block[lane] += value if parity(lane & factor.mask) else -value
            hadamard(angles, blocks, 1)
    for index in range(len(cos)):
        cos[index], sin[index] = cos_sin(cos[index])


@part
def shift(step: Step, state: LanesArray, cos: Floats, sin: Floats, direction: float) -> None:
    """Apply the phases, or with direction -1 undo them."""
    offset = step.slot
    for address in range(step.size):
        c, s = cos[offset + address], direction * sin[offset + address]
        real, imaginary = state[2 * address], state[2 * address + 1]
        state[2 * address], state[2 * address + 1] = c * real - s * imaginary, c * imaginary + s * real


@part
def add_pulls(
    step: Step, state: LanesArray, adjoint: LanesArray, pulls: LanesArray, spare: LanesArray
) -> None:
    """Add Im (conj(adjoint) state), summed over rows, at each address: minus the gradient in its phase."""
    square, turned = spare[:LANES], spare[LANES:]
    fill(square, 0.0)
    for block in range(max(1, step.size // LANES)):
        for lane in range(min(LANES, step.size)):
            a = 2 * (block * LANES + lane)
            square[lane] = adjoint[a] * state[a + 1] - adjoint[a + 1] * state[a]
        transpose(as_doubles(square), LANES, as_doubles(turned), LANES)
        total = pulls[step.slot // LANES + block]
        for lane in range(LANES):
            total += turned[lane]
        pulls[step.slot // LANES + block] = total


@part
def share_pulls(plan: Plan, step: Step, pulls: LanesArray, by_angle: LanesArray) -> None:
    """Add a step's pulls to the gradient of its angles."""
    own, blocks = pulls[step.slot // LANES :], max(1, step.size // LANES)
    hadamard(own, blocks, 1)
    for factor in plan.factors[step.first : step.last]:
        block, total = as_doubles(own[factor.mask // LANES :]), 0.0
        for lane in range(LANES):
            total += -block[lane] if parity(lane & factor.mask) else block[lane]
        as_doubles(by_angle)[factor.angle * LANES] += sqrt(blocks) * total


@part
def tabulate_rows(plan: Plan, step: Step, columns: LanesArray, own: LanesArray) -> None:
    """Fill a tile's cosines and sines, interleaved, for each address of a step that depends on inputs."""
    size = step.size + 0
    table = own[step.slot : step.slot + 2 * size]
    fill(table[:size], 0.0)
    for factor in plan.factors[step.first : step.last]:
        angle = plan.angles[factor.angle]
        table[factor.mask] -= sqrt(size) * (angle.slope * columns[angle.source] + angle.offset)
    hadamard(table, size, 1)
    for address in range(size - 1, 0, -1):
        table[2 * address] = table[address]
    to_cos_sin(table, size)


@part
def shift_rows(step: Step, state: LanesArray, own: LanesArray, direction: float) -> None:
    """As `shift`, with a table from `tabulate_rows`."""
    table = own[step.slot :]
    for a in range(0, 2 * step.size, 2):
        c, s, real, imaginary = table[a], direction * table[a + 1], state[a], state[a + 1]
        state[a], state[a + 1] = c * real - s * imaginary, c * imaginary + s * real


@part
def pull_rows(
    plan: Plan, step: Step, state: LanesArray, adjoint: LanesArray, spare: LanesArray, by_angle: LanesArray
) -> None:
    """Add each row's gradient in the angles of a step that depends on inputs, using spare[: step.size]."""
    for address in range(step.size):
        a = 2 * address
        spare[address] = adjoint[a] * state[a + 1] - adjoint[a + 1] * state[a]
    hadamard(spare, step.size + 0, 1)
    for factor in plan.factors[step.first : step.last]:
        by_angle[factor.angle] += sqrt(step.size) * spare[factor.mask]
