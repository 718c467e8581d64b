"""The seam between models and whatever runs their circuits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.circuits.readouts import excited
from qexp.engines.observables import Observables
from qexp.engines.reading.gates import GateList, checked
from qexp.errors import UserError, require

States = NDArray[np.complex128]
Gradients = Callable[[Floats], tuple[Floats, Floats]]
"""A pullback: from a cotangent to the (weights,) and (rows, inputs) gradients."""

MOST_FOLDS = 25
NO_STATES = (
    "State vectors need an exact simulator: use engine=batched or aer, with no shots, noise or device."
)
NO_MIXED_STATES = (
    "A circuit that resets, measures or tests a bit on the way has no one state vector: read its "
    "probabilities or expectations instead."
)


class Batch(Protocol):
    """A circuit with its rows bound. An engine writes the first three methods, and may speed up the rest."""

    def probabilities(self, weights: Floats) -> Floats:
        """(rows, 2**qubits) outcome probabilities, in Qiskit's bit order."""

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The probabilities, and the map from their cotangent to the gradient in the weights."""

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Gradients]:
        """As `vjp`, but the pullback also returns the (rows, inputs) gradient in the inputs."""

    def marginals(self, weights: Floats) -> Floats:
        """(rows, qubits) each qubit's probability of reading 1."""
        probabilities = self.probabilities(weights)
        return probabilities @ _bits(probabilities.shape[1])

    def marginals_vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """As `vjp`, for the `marginals`."""
        marginals, pullback = self._marginals_vjp(weights, inputs=False)
        return marginals, lambda cotangent: pullback(cotangent)[0]

    def states(self, weights: Floats) -> States:
        """(rows, 2**qubits) complex amplitudes, with the global phase, as `Statevector` gives them."""
        raise UserError(NO_STATES)

    def expectations(self, weights: Floats, observables: Any) -> Floats:
        """(rows, len(observables)) expectation values.

        With shots or noise, the circuit runs once for each basis that the observables need. The change
        of basis is free of gate noise, and read-out noise comes after it.

        Args:
            weights: (weights,).
            observables: Whatever `Observables.of` reads, such as `["ZI", SparsePauliOp(["XX", "YY"])]`.
        """
        settings = self._own_observables(observables).settings
        return np.sum(
            [self._in_basis(basis).probabilities(weights) @ values for basis, values in settings], 0
        )

    def expectations_vjp(
        self, weights: Floats, observables: Any, *, inputs: bool = True
    ) -> tuple[Floats, Gradients]:
        """The `expectations`, and the map from their cotangent to the gradients in weights and inputs.

        With `inputs=False` the second gradient is not worked out, and is an empty array.
        """
        settings = self._own_observables(observables).settings
        runs = [probabilities_vjp(self._in_basis(basis), weights, inputs=inputs) for basis, _ in settings]
        pairs = list(zip(runs, settings, strict=True))
        expectations = np.sum([probabilities @ values for (probabilities, _), (_, values) in pairs], 0)

        def pullback(cotangent: Floats) -> tuple[Floats, Floats]:
            cotangent = checked(cotangent, "cotangents", expectations.shape)
            parts = [back(cotangent @ values.T) for (_, back), (_, values) in pairs]
            return np.sum([part[0] for part in parts], 0), np.sum([part[1] for part in parts], 0)

        return expectations, pullback

    def _marginals_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        probabilities, pullback = probabilities_vjp(self, weights, inputs=inputs)
        bits = _bits(probabilities.shape[1])
        return probabilities @ bits, lambda cotangent: pullback(cotangent @ bits.T)

    def _own_observables(self, observables: Any) -> Observables:
        """The observables, checked against the circuit."""
        return Observables.of(observables)

    def _differentiating(self, columns: Sequence[int]) -> "Batch":
        """The same batch, for a caller that needs the gradient in only these of the inputs."""
        return self

    def _in_basis(self, basis: str) -> "Batch":
        """The same rows, with qubit i measured along `basis[i]`."""
        require(set(basis) == {"Z"}, "This engine measures Z alone: give observables of I and Z.")
        return self


class OnePullback(Batch):
    """A `Batch` that writes `vjp` and `vjp_with_inputs` as one method."""

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        probabilities, pullback = self._probabilities_vjp(weights, inputs=False)
        return probabilities, lambda cotangent: pullback(cotangent)[0]

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Gradients]:
        return self._probabilities_vjp(weights, inputs=True)

    @abstractmethod
    def _probabilities_vjp(self, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
        """Without `inputs`, the gradient in them need not be worked out."""


def probabilities_vjp(batch: Batch, weights: Floats, *, inputs: bool) -> tuple[Floats, Gradients]:
    """`vjp_with_inputs`, or else `vjp` with an empty array for the gradient in the inputs."""
    if inputs:
        return batch.vjp_with_inputs(weights)
    probabilities, pullback = batch.vjp(weights)
    return probabilities, lambda cotangent: (pullback(cotangent), np.empty((0, 0)))


def _bits(outcomes: int) -> Floats:
    qubits = outcomes.bit_length() - 1
    return excited(qubits, range(qubits))


class Program(Protocol):
    """A compiled circuit."""

    def bind(self, X: Floats) -> Batch:
        """Do the work that depends on the (rows, inputs) angles alone."""


@dataclass(frozen=True, kw_only=True)
class Engine(ABC):
    """Turns angles into outcome probabilities, and knows nothing of labels, losses or read-outs.

    Attributes:
        noise: The channel to apply, if any.
        shots: Estimate each circuit's probabilities from this many samples; None gives exact ones.
        seed: Seeds the samples. Each call draws new ones.
        zne: Odd factors, such as (1, 3, 5), for zero-noise extrapolation. Each circuit runs once for each,
            with its gates folded to that many times their errors, and the results are extrapolated to 0.
    """

    noise: Noise | None = None
    shots: int | None = None
    seed: int | None = None
    zne: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        require(self.shots is None or self.shots >= 1, f"engine.shots={self.shots}: give 1 or more, or null.")
        if self.zne is not None:
            factors = tuple(self.zne) if np.iterable(self.zne) else ()
            odd = all(isinstance(factor, Integral) and factor > 0 and factor % 2 for factor in factors)
            require(
                odd and len(set(factors)) == len(factors) > 1 and max(factors) <= MOST_FOLDS,
                f"engine.zne={self.zne}: give two or more different odd factors up to {MOST_FOLDS}, such as "
                "[1,3,5], or null.",
            )
            object.__setattr__(self, "zne", factors)

    @property
    def folds(self) -> tuple[int, ...]:
        """The factors at which it runs each circuit. An exact engine has no errors to amplify."""
        return (1,) if self.zne is None or self.exact else self.zne

    @property
    def exact(self) -> bool:
        """Whether it is a simulator with no shots, noise or device, so that its batches give `states`."""
        return False

    @abstractmethod
    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        """Prepare a circuit as it was written.

        An angle may be any real formula of the parameters. A transpiled circuit's qubits keep the numbers
        that they had before transpiling. If the circuit ends in measurements, its outcomes are those of
        their bits. A measurement is in mid-circuit, and no part of the outcome, if its qubit is used again or
        an `if_test` reads its bit.

        Args:
            circuit: Gates, resets, measurements, delays, `if_test` and `for_loop`.
            inputs: The parameters that take the columns of the rows, in order.
            weights: The others.
        """

    def _history(self, gates: GateList) -> Program | None:
        """A program whose results are each qubit's exact ⟨Z⟩ at each barrier and at the end, from one run."""
        return None

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates` on this engine's device; empty with none."""
        return {}

    def announce(self, circuits: int) -> str | None:
        """Say what so many circuits cost at all their `folds`, or refuse them; None where they are free."""
        return None
