"""A quantum model: a circuit, the map from rows to its angles, and a read-out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures.base import Bound, Context, Network
from qexp.architectures.feeds import Feed
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback, Readout


@dataclass(frozen=True, eq=False)
class Blueprint(Network):
    """A circuit whose `inputs` the feed fills from each row and whose `weights` are trained.

    Parameters may be given by name.
    """

    circuit: QuantumCircuit
    inputs: Sequence[Parameter]
    weights: Sequence[Parameter]
    readout: Readout
    feed: Feed = field(default_factory=Feed)

    def __post_init__(self) -> None:
        for role in "inputs", "weights":
            found = [
                self.circuit.get_parameter(given, Parameter(given)) if isinstance(given, str) else given
                for given in getattr(self, role)
            ]
            object.__setattr__(self, role, tuple(found))

    @property
    def qubits(self) -> int:
        return self.circuit.num_qubits

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return rng.uniform(-0.1, 0.1, len(self.weights))

    def prepare(self, context: Context) -> Callable[[Floats], Bound]:
        program = context.engine.compile(self.circuit, self.inputs, self.weights)
        copies = self.feed.copies(len(context.centroids))
        marginal = self.readout.per_qubit is not None
        read = self.readout.of_marginals if marginal else self.readout

        def bind(rows: Floats) -> Bound:
            batch = program.bind(self.feed.angles(rows, context))
            run, run_vjp = (
                (batch.marginals, batch.marginals_vjp) if marginal else (batch.probabilities, batch.vjp)
            )

            def vjp(weights: Floats) -> tuple[Floats, Pullback]:
                probabilities, to_weights = run_vjp(weights)
                outputs, to_probabilities = read(probabilities, copies)
                return outputs, lambda cotangent: to_weights(to_probabilities(cotangent))

            return Bound(lambda weights: read(run(weights), copies)[0], vjp)

        return bind

    def resources(self) -> dict[str, int]:
        return {
            "qubits": self.qubits,
            "weights": len(self.weights),
            "entanglers": self.circuit.num_nonlocal_gates(),
            "depth": self.circuit.depth(),
        }

    def without_entanglers(self) -> Self:
        """The same model with every gate on two or more qubits removed."""
        circuit = self.circuit.copy_empty_like()
        for instruction in self.circuit.data:
            if len(instruction.qubits) == 1:
                circuit.append(instruction)
        return replace(self, circuit=circuit)
