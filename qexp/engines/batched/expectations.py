"""Expectations of Pauli strings in a pure state, and the adjoint state that their gradient starts from."""

import numpy as np

from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray, fill, parity
from qexp.engines.batched.plan import TERM, Plan, Table
from qexp.engines.batched.tiles import even_address
from qexp.engines.observables import Observables


def tabulate(observables: Observables, plan: Plan) -> Table:
    """The observables as `TERM` records on the addresses of the plan's final state."""
    bits = 1 << np.arange(observables.qubits)
    outcomes = np.argsort(plan.addresses)[bits]  # The outcome at each address that has one bit.
    ys = np.count_nonzero(observables.x & observables.z, axis=1)
    terms = np.empty(len(ys), TERM)
    terms["flip"] = plan.addresses[observables.x @ bits]
    terms["mask"] = np.bitwise_count((observables.z @ bits)[:, None] & outcomes) % 2 @ bits
    terms["odd"], terms["column"] = ys % 2, observables.columns
    terms["coefficient"] = np.where(ys % 4 < 2, observables.coefficients, -observables.coefficients)
    return terms


@part
def measure(state: LanesArray, terms: Table, values: LanesArray) -> None:
    """Set each observable's expectation."""
    fill(values, 0.0)
    for term in terms:
        flip, mask, odd = 2 * term.flip, 2 * term.mask, term.odd
        first = second = 0.0 * state[0]
        if flip:  # The two addresses of a pair add the same.
            pivot = flip & -flip
            for count in range(0, len(state) // 2, 2):
                a = np.uint32(count + (count & -pivot))
                b, sign = np.uint32(a ^ flip), 1.0 - 2.0 * parity(a & mask)
                first += sign * state[a] * state[b + odd]
                second += sign * state[a + 1] * state[b + 1 - odd]
            value = 2.0 * (first - second if odd else first + second)
        elif mask:  # The probabilities add up to 1, so half of them tell all.
            for count in range(len(state) // 4):
                a = 2 * even_address(count, term.mask)
                first += state[a] * state[a]
                second += state[a + 1] * state[a + 1]
            value = 2.0 * (first + second) - 1.0
        else:
            value = first + 1.0
        values[term.column] += term.coefficient * value


@part
def pull(state: LanesArray, terms: Table, cotangent: LanesArray, adjoint: LanesArray) -> None:
    """Set the adjoint to twice the state under the sum of the observables, each times its cotangent."""
    fill(adjoint, 0.0)
    for term in terms:
        flip, mask, odd = 2 * term.flip, 2 * term.mask, term.odd
        if not flip and not mask:  # A constant has no gradient.
            continue
        first = 2.0 * term.coefficient * cotangent[term.column]
        second = -1.0 * first if odd else first
        for a in range(0, len(state), 2):
            b, sign = np.uint32(a ^ flip), 1.0 - 2.0 * parity(a & mask)
            adjoint[b + odd] += sign * first * state[a]
            adjoint[b + 1 - odd] += sign * second * state[a + 1]
