"""Reads values from a tile's final pure state, and turns their cotangent into the adjoint state.

`reading` is a kind such as `PROBABILITIES`, `terms` are the observables, and `outcomes` is working space.
`states` starts with the state after the plan's steps, and ends with the final one, which is the same unless
Hadamard gates come between. For a gradient it is `kept_length` long.
"""

from numba.extending import register_jitable

from qexp.arrays import Floats
from qexp.engines.batched import expectations, marginals
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray
from qexp.engines.batched.plan import AMPLITUDES, EXPECTATIONS, MARGINALS, Plan, Table
from qexp.engines.batched.walsh import hadamard, hadamard_into


@register_jitable
def kept_length(plan: Plan, reading: int) -> int:
    """The `Lanes` of a tile's `states` that its gradient needs."""
    both = plan.transformed and not marginals.correlates(plan, reading)
    return (4 if both else 2) * len(plan.addresses)


@part
def read(
    plan: Plan,
    reading: int,
    terms: Table,
    states: LanesArray,
    outcomes: LanesArray,
    values: LanesArray,
) -> None:
    """Set the values."""
    state, correlates = states[-2 * len(outcomes) :], marginals.correlates(plan, reading)
    if plan.transformed and not correlates:
        hadamard_into(states, state, len(state), 2)
    if reading == EXPECTATIONS:
        expectations.measure(state, terms, values)
    elif reading == AMPLITUDES:
        for outcome in range(len(outcomes)):
            a = 2 * plan.addresses[outcome]
            values[2 * outcome], values[2 * outcome + 1] = state[a], state[a + 1]
    elif correlates:
        marginals.correlate(state, plan.flips, values)
    else:
        squares = outcomes if reading == MARGINALS else values
        for outcome in range(len(outcomes)):
            a = 2 * plan.addresses[outcome]
            squares[outcome] = state[a] * state[a] + state[a + 1] * state[a + 1]
        if len(plan.channel):
            _confuse(squares, plan.channel)
        if reading == MARGINALS:
            marginals.fold(outcomes, values)


@part
def pull(
    plan: Plan,
    reading: int,
    terms: Table,
    states: LanesArray,
    outcomes: LanesArray,
    cotangent: LanesArray,
    adjoint: LanesArray,
) -> None:
    """Set the adjoint state as it is after the plan's steps. The cotangent may be overwritten."""
    state, correlates = states[-2 * len(outcomes) :], marginals.correlates(plan, reading)
    if reading == EXPECTATIONS:
        expectations.pull(state, terms, cotangent, adjoint)
    elif correlates:
        marginals.pull(state, plan.flips, cotangent, adjoint)
    else:
        by_outcome = outcomes if reading == MARGINALS else cotangent
        if reading == MARGINALS:
            marginals.unfold(cotangent, outcomes)
        if len(plan.channel):
            _confuse(by_outcome, plan.channel.T)
        for outcome in range(len(outcomes)):
            a, twice = 2 * plan.addresses[outcome], 2.0 * by_outcome[outcome]
            adjoint[a], adjoint[a + 1] = twice * state[a], twice * state[a + 1]
    if plan.transformed and not correlates:
        hadamard(adjoint, len(adjoint), 2)


@part
def _confuse(outcomes: LanesArray, matrix: Floats) -> None:
    """Apply a (2, 2) matrix to each bit of the outcomes."""
    a, b, c, d, bit = matrix[0, 0], matrix[0, 1], matrix[1, 0], matrix[1, 1], 1
    while bit < len(outcomes):
        for count in range(len(outcomes) // 2):
            low = count + (count & -bit)
            zero, one = outcomes[low], outcomes[low + bit]
            outcomes[low], outcomes[low + bit] = a * zero + b * one, c * zero + d * one
        bit *= 2
