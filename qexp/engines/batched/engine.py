"""The engine and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.circuits.limits import check_qubits
from qexp.engines.base import Engine, Program
from qexp.engines.batched.batches import BatchedProgram, is_mixed
from qexp.engines.batched.sampled import SampledProgram
from qexp.engines.extrapolation import Prepare, extrapolating
from qexp.engines.reading.gates import GateList
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.written import as_written
from qexp.engines.shots import Shots
from qexp.errors import require

MOST_NOISY_QUBITS = 10


@dataclass(frozen=True, kw_only=True)
class BatchedEngine(Engine):
    """An exact simulator, vectorised over rows, with adjoint gradients.

    It takes 20 qubits, or 10 with noise after every gate. With `shots` the probabilities are sampled,
    and gradients come from sampled circuits by parameter shift, as on a device.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> BatchedEngine().compile(circuit, [x], [w]).bind([[0.0], [1.0]]).probabilities([2.0]).round(3)
        array([[1.   , 0.   ],
               [0.292, 0.708]])
    """

    @property
    def exact(self) -> bool:
        return self.shots is None and self.noise is None

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        loads = not is_mixed(self.noise) and self.shots is None
        parsed = parse(circuit, inputs, weights, check_width=self._check_width, loads=loads)
        prepare: Prepare = self._program
        if self.shots is not None:
            prepare = partial(SampledProgram, prepare=prepare, gate_noise=is_mixed(self.noise))
        return as_written(parsed, extrapolating(self, prepare, transpiled=False))

    def _program(self, gates: GateList) -> Program:
        return BatchedProgram(gates, self.noise, self._shots)

    def _check_width(self, qubits: int) -> None:
        check_qubits(qubits)
        require(
            qubits <= MOST_NOISY_QUBITS or not is_mixed(self.noise),
            f"The circuit has {qubits} qubits, and the batched engine takes {MOST_NOISY_QUBITS} with "
            "noise.placement=gate: use fewer, or noise.placement=readout.",
        )

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)
