"""A read-out of Pauli observables."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback, Readout
from qexp.engines.observables import Observables


@dataclass(frozen=True, eq=False)
class PauliReadout(Readout):
    """Expectations of sums of Pauli strings, passed through a link, as in `Readout`.

    Attributes:
        observables: One or a list. Each is a label such as "IZX", with qubit 0 on the right, a mapping
            from labels to real coefficients, or a `SparsePauliOp`. They are kept as mappings.

    Example:
        >>> PauliReadout({"ZI": 0.5, "IX": 0.5}).ranges()
        (array([-1.]), array([1.]))
    """

    @property
    def qubits(self) -> int:
        return self.operators.qubits

    @cached_property
    def operators(self) -> Observables:
        """The observables as an engine takes them."""
        return Observables.of(self.observables)

    def ranges(self) -> tuple[Floats, Floats]:
        centres = np.array([terms.get("I" * self.qubits, 0.0) for terms in self.observables])
        reaches = np.array([sum(map(abs, terms.values())) for terms in self.observables]) - np.abs(centres)
        return centres - reaches, centres + reaches

    def read(self, batch: Any, weights: Floats, copies: int) -> Floats:
        return self._linked(batch.expectations(weights, self.operators), copies)[0]

    def read_vjp(self, batch: Any, weights: Floats, copies: int) -> tuple[Floats, Pullback]:
        values, to_both = batch.expectations_vjp(weights, self.operators, inputs=False)
        outputs, to_values = self._linked(values, copies)
        return outputs, lambda cotangent: to_both(to_values(cotangent))[0]

    def read_vjp_with_inputs(self, batch: Any, weights: Floats, copies: int) -> tuple[Floats, Any]:
        values, to_both = batch.expectations_vjp(weights, self.operators)
        outputs, to_values = self._linked(values, copies)
        return outputs, lambda cotangent: to_both(to_values(cotangent))

    def _tidy(self, observables: Any) -> list[dict[str, float]]:
        read = Observables.of(observables)
        sums: list[dict[str, float]] = [{} for _ in range(len(read))]
        for letters, coefficient, column in zip(
            read.x + 2 * read.z, read.coefficients, read.columns, strict=True
        ):
            sums[column]["".join("IXZY"[letter] for letter in reversed(letters))] = float(coefficient)
        return sums

    def rescaled(self, low: float, spread: float) -> Self:
        constant = "I" * self.qubits
        shifted = [terms | {constant: terms.get(constant, 0.0) - low} for terms in self.observables]
        sums = [{label: value / spread for label, value in terms.items()} for terms in shifted]
        return replace(self, observables=sums)


def z_label(width: int, *qubits: int) -> str:
    """The Pauli string with Z on these qubits.

    Example:
        >>> z_label(3, 0, 1)
        'IZZ'
    """
    return "".join("Z" if qubit in qubits else "I" for qubit in reversed(range(width)))
