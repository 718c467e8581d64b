"""Observables as sums of Pauli strings, and the bases in which an engine measures them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

from qexp.arrays import Floats, Ints
from qexp.errors import UserError, require


class Setting(NamedTuple):
    """One way to measure a circuit.

    Attributes:
        basis: "X", "Y" or "Z" for each qubit, from qubit 0 up.
        values: (2**qubits, observables) what each outcome adds to each observable.
    """

    basis: str
    values: Floats


@dataclass(frozen=True, eq=False)
class Observables:
    """Hermitian operators, read once. A loop that passes these to `expectations` spares reading them again.

    Attributes:
        x: (terms, qubits) where each Pauli string has an X or a Y.
        z: (terms, qubits) where it has a Z or a Y.
        coefficients: (terms,) its factor.
        columns: (terms,) the observable that it belongs to.
        count: How many observables there are.

    Example:
        >>> observables = Observables.of(["ZZ", {"XI": 0.5, "IX": 0.5}])
        >>> len(observables), observables.qubits
        (2, 2)
        >>> [setting.basis for setting in observables.settings]
        ['ZZ', 'XX']
    """

    x: NDArray[np.bool_]
    z: NDArray[np.bool_]
    coefficients: Floats
    columns: Ints
    count: int

    @classmethod
    def of(cls, given: Any) -> "Observables":
        """Read one observable or a sequence of them.

        Args:
            given: Each is a label such as "ZI", with qubit 0 on the right, a mapping from labels to
                coefficients, a `Pauli`, a `SparsePauliOp` or a `SparseObservable`.
        """
        if isinstance(given, Observables):
            return given
        single = isinstance(given, str | Mapping | Pauli | SparsePauliOp | SparseObservable)
        operators = [
            _operator(one) for one in ([given] if single or not isinstance(given, Iterable) else given)
        ]
        require(operators, "There are no observables: give at least one, such as 'ZZ'.")
        widths = sorted({operator.num_qubits for operator in operators})
        require(len(widths) == 1, f"The observables act on {widths} qubits: pad the short ones with I.")
        return cls(
            np.vstack([operator.paulis.x for operator in operators]),
            np.vstack([operator.paulis.z for operator in operators]),
            np.concatenate([operator.coeffs.real for operator in operators]),
            np.repeat(np.arange(len(operators)), [operator.size for operator in operators]),
            len(operators),
        )

    def __len__(self) -> int:
        return self.count

    @property
    def qubits(self) -> int:
        """How many qubits they act on."""
        return self.x.shape[1]

    @cached_property
    def diagonal(self) -> bool:
        """Whether they are made of I and Z alone, so that the outcome probabilities give them."""
        return not self.x.any()

    @cached_property
    def of_marginals(self) -> tuple[Floats, Floats] | None:
        """The observables as marginals @ matrix + offset, if they are such sums and that saves work."""
        if not self.diagonal or self.z.sum(axis=1).max() > 1 or self.z.sum() < 6:
            return None
        terms = self.coefficients[:, None] * (self.columns[:, None] == np.arange(self.count))
        return -2.0 * self.z.T @ terms, terms.sum(axis=0)

    def on(self, qubits: int) -> "Observables":
        """The same observables, which must act on so many qubits."""
        if self.qubits != qubits:
            raise UserError(
                f"The observables act on {self.qubits} qubits and the circuit has {qubits}: give a letter "
                "for each qubit, with qubit 0 on the right and I where a qubit is not read."
            )
        return self

    @cached_property
    def settings(self) -> list[Setting]:
        """Few bases that between them measure every term. Terms share one if they agree on each qubit."""
        letters = self.x + 2 * self.z
        bases: list[Ints] = []
        tables: list[Floats] = []
        outcomes, bits = np.arange(2**self.qubits), 1 << np.arange(self.qubits)
        for term in np.argsort(-np.count_nonzero(letters, axis=1), kind="stable"):
            own = letters[term]
            fitting = (at for at, basis in enumerate(bases) if not np.any(basis * own * (basis != own)))
            at = next(fitting, len(bases))
            if at == len(bases):
                bases.append(own)
                tables.append(np.zeros((len(outcomes), self.count)))
            bases[at] = np.maximum(bases[at], own)
            signs = 1.0 - 2.0 * (np.bitwise_count(outcomes & bits[own > 0].sum()) % 2)
            tables[at][:, self.columns[term]] += self.coefficients[term] * signs
        return [
            Setting("".join("ZXZY"[letter] for letter in basis), table)
            for basis, table in zip(bases, tables, strict=True)
        ]


def _operator(given: Any) -> SparsePauliOp:
    try:
        if isinstance(given, Mapping):
            operator = SparsePauliOp(list(given), list(given.values()))
        elif isinstance(given, SparseObservable):
            operator = SparsePauliOp.from_sparse_observable(given)
        else:
            operator = SparsePauliOp(given)
        operator = SparsePauliOp(operator.paulis, operator.coeffs.astype(complex))
    except (QiskitError, TypeError, ValueError, IndexError):
        raise UserError(
            f"{given!r:.80} is no observable: give a label of I, X, Y and Z, such as 'ZZ', or a "
            "SparsePauliOp whose coefficients are numbers."
        ) from None
    require(
        np.isfinite(operator.coeffs).all(), "An observable has a coefficient that is not finite: mend it."
    )
    if operator.size > 1:
        operator = operator.simplify(atol=0, rtol=0)
    if np.abs(operator.coeffs.imag).max() > 1e-12 * max(1, np.abs(operator.coeffs).max()):
        raise UserError(
            f"The observable {operator.to_list()!s:.80} is not Hermitian: give real coefficients."
        )
    return operator
