"""The seam between models and whatever runs their circuits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.circuits.readouts import excited
from qexp.errors import require


class Batch(Protocol):
    """A circuit with its rows bound."""

    def probabilities(self, weights: Floats) -> Floats:
        """(rows, 2**qubits) outcome probabilities, in Qiskit's bit order."""

    def vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The probabilities, and the map from their cotangent to the gradient in the weights."""

    def vjp_with_inputs(self, weights: Floats) -> tuple[Floats, Callable[[Floats], tuple[Floats, Floats]]]:
        """As `vjp`, but the pullback also returns the (rows, inputs) gradient in the inputs."""

    def marginals(self, weights: Floats) -> Floats:
        """(rows, qubits) each qubit's probability of reading 1."""
        probabilities = self.probabilities(weights)
        return probabilities @ _bits(probabilities.shape[1])

    def marginals_vjp(self, weights: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """As `vjp`, for the `marginals`."""
        probabilities, pullback = self.vjp(weights)
        bits = _bits(probabilities.shape[1])
        return probabilities @ bits, lambda cotangent: pullback(cotangent @ bits.T)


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
    """

    noise: Noise | None = None
    shots: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        require(self.shots is None or self.shots >= 1, f"engine.shots={self.shots}: give 1 or more, or null.")

    @abstractmethod
    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        """Prepare a circuit of standard gates whose angles are constant or linear in one parameter."""

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates` on this engine's device; empty with none."""
        return {}

    def announce(self, circuits: int) -> str | None:
        """Say what running this many circuits will cost, or refuse them; None where they are free."""
        return None
