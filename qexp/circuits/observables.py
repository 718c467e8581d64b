"""Observables as users write them, turned into plain sums of Pauli strings."""

import re
from collections.abc import Mapping
from numbers import Real

import numpy as np
from qiskit.quantum_info import Pauli, SparsePauliOp

from qexp.errors import UserError, require

Observable = str | Mapping[str, float] | SparsePauliOp | Pauli


def pauli_terms(observable: Observable) -> dict[str, float]:
    """Each Pauli string of the observable with its coefficient. Qubit 0 is a string's rightmost letter.

    Raises:
        UserError: If it is not a sum of equally long strings of I, X, Y and Z with real coefficients.

    Example:
        >>> pauli_terms("-ZI"), pauli_terms(SparsePauliOp(["ZI", "IX"], [0.5, 2]))
        ({'ZI': -1.0}, {'ZI': 0.5, 'IX': 2.0})
    """
    advice = "give a string of I, X, Y and Z such as ZZ, or a sum such as {ZI: 0.5, IZ: 0.5}"
    if isinstance(observable, str):
        observable = {observable.removeprefix("-"): -1.0 if observable.startswith("-") else 1.0}
    if isinstance(observable, SparsePauliOp | Pauli):
        terms = SparsePauliOp(observable).simplify(atol=0).to_list()
        require(
            all(abs(value.imag) < 1e-12 for _, value in terms),
            "The observable has a complex coefficient, so it cannot be measured: give real ones.",
        )
        observable = {label: value.real for label, value in terms}
    if not isinstance(observable, Mapping) or not observable:
        raise UserError(f"The observable {observable!r} is not valid: {advice}.")
    for label, value in observable.items():
        require(re.fullmatch("[IXYZ]+", str(label)), f"The observable '{label}' is not valid: {advice}.")
        require(
            isinstance(value, Real) and np.isfinite(value),
            f"The observable's term {label} has the coefficient {value!r}: give a finite real number.",
        )
    require(
        len({len(label) for label in observable}) == 1,
        f"The observable's terms {', '.join(observable)} differ in length: give a letter for each qubit.",
    )
    return {label: float(value) for label, value in observable.items()}
