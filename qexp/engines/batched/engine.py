"""The engine and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.engines.base import Engine
from qexp.engines.batched.batches import BatchedProgram, is_mixed
from qexp.engines.gates import parse
from qexp.engines.shots import Shots
from qexp.errors import require

MOST_QUBITS = 20
MOST_NOISY_QUBITS = 10


@dataclass(frozen=True, kw_only=True)
class BatchedEngine(Engine):
    """An exact simulator, vectorised over rows, with adjoint gradients.

    It takes 20 qubits, or 10 with noise after every gate. With `shots` the probabilities are sampled,
    and the gradient remains that of the exact ones.
    """

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> "BatchedProgram":
        """Prepare a circuit of standard gates whose angles are constant or linear in one parameter."""
        qubits = circuit.num_qubits
        require(
            qubits <= MOST_QUBITS,
            f"The circuit has {qubits} qubits, and the batched engine takes {MOST_QUBITS}: use fewer.",
        )
        require(
            qubits <= MOST_NOISY_QUBITS or not is_mixed(self.noise),
            f"The circuit has {qubits} qubits, and the batched engine takes {MOST_NOISY_QUBITS} with "
            "noise.placement=gate: use fewer, or noise.placement=readout.",
        )
        return BatchedProgram(parse(circuit, inputs, weights), self.noise, self._shots)

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)
