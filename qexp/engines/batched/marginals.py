"""Each qubit's probability of reading 1, and the transposes that its gradient needs."""

import numpy as np
from numba.extending import register_jitable

from qexp.arrays import Ints
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray
from qexp.engines.batched.plan import MARGINALS, Plan


@part
def fold(outcomes: LanesArray, marginals: LanesArray) -> None:
    """Sum each qubit's outcomes of 1, folding the highest qubit away each time."""
    for qubit in range(len(marginals) - 1, -1, -1):
        upper = outcomes[1 << qubit :]
        total = 0.0 * upper[0]
        for low in range(1 << qubit):
            total += upper[low]
            outcomes[low] += upper[low]
        marginals[qubit] = total


@part
def unfold(marginals: LanesArray, outcomes: LanesArray) -> None:
    """The transpose of `fold`."""
    outcomes[0] = 0.0
    for qubit in range(len(marginals)):
        upper = outcomes[1 << qubit :]
        for low in range(1 << qubit):
            upper[low] = outcomes[low] + marginals[qubit]


@register_jitable
def correlates(plan: Plan, reading: int) -> bool:
    """Whether marginals are wanted, and can be read without the plan's last Hadamard gates."""
    return reading == MARGINALS and len(plan.flips) > 0


@part
def correlate(state: LanesArray, masks: Ints, marginals: LanesArray) -> None:
    """The marginals as (1 - <flip>) / 2. A qubit whose mask is 0 is not wanted, and is skipped."""
    for qubit in range(len(masks)):
        if not masks[qubit]:
            continue
        flip = 2 * masks[qubit]
        pivot, half = flip & -flip, len(state) // 4
        first = second = third = fourth = 0.0 * state[0]  # Four sums, so that none waits for its last term.
        for count in range(0, half, 2):
            a, c = np.uint32(count + (count & -pivot)), np.uint32(count + half + ((count + half) & -pivot))
            b, d = np.uint32(a ^ flip), np.uint32(c ^ flip)
            first, second = first + state[a] * state[b], second + state[a + 1] * state[b + 1]
            third, fourth = third + state[c] * state[d], fourth + state[c + 1] * state[d + 1]
        marginals[qubit] = 0.5 - (first + second + third + fourth)


@part
def pull(state: LanesArray, masks: Ints, cotangent: LanesArray, adjoint: LanesArray) -> None:
    """The adjoint state of `correlate`. Its constant half moves no gradient, and is left out."""
    for a in range(0, len(state), 4):  # Two addresses at a time share the loads of the cotangent.
        first = second = third = fourth = 0.0 * cotangent[0]
        for qubit in range(len(masks)):
            if not masks[qubit]:
                continue
            b, slope = np.uint32(a ^ 2 * masks[qubit]), cotangent[qubit]
            d = np.uint32(b ^ 2)
            first, second = first - slope * state[b], second - slope * state[b + 1]
            third, fourth = third - slope * state[d], fourth - slope * state[d + 1]
        adjoint[a], adjoint[a + 1], adjoint[a + 2], adjoint[a + 3] = first, second, third, fourth
