"""The engine and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.circuits.limits import check_qubits
from qexp.engines.base import Program
from qexp.engines.batched.batches import BatchedProgram
from qexp.engines.batched.mixed.program import MOST_MIXED_QUBITS, MixedProgram
from qexp.engines.batched.sampled import SampledProgram
from qexp.engines.extrapolation import Prepare, extrapolating
from qexp.engines.reading.gates import GateList
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.written import as_written
from qexp.engines.simulator import Simulator
from qexp.errors import require


@dataclass(frozen=True, kw_only=True)
class BatchedEngine(Simulator):
    """An exact simulator, vectorised over rows, with adjoint gradients.

    It takes 20 qubits, or 10 where the state is mixed: by noise after every gate, a device, or a reset or
    measurement on the way. With `shots` the probabilities are sampled, and gradients come from sampled
    circuits by parameter shift, as on a device.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> BatchedEngine().compile(circuit, [x], [w]).bind([[0.0], [1.0]]).probabilities([2.0]).round(3)
        array([[1.   , 0.   ],
               [0.292, 0.708]])
    """

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        check_width = partial(_check_width, mixed=self._mixes)
        parsed = parse(
            circuit, inputs, weights, check_width=check_width, loads=not self._mixes and not self.shots
        )
        _check_width(parsed.gates.qubits, mixed=parsed.gates.dynamic)
        prepare: Prepare = self._program
        if self.shots is not None:
            prepare = partial(SampledProgram, prepare=prepare, gate_noise=self._gate_noise)
        return as_written(parsed, extrapolating(self, prepare, transpiled=self.device is not None))

    def _history(self, gates: GateList) -> Program:
        return MixedProgram(gates, None, self._shots, history=True)

    def _program(self, gates: GateList) -> Program:
        if self._mixes or gates.dynamic:
            return MixedProgram(gates, self.noise, self._shots, self._device, mitigate=self.mitigate_readout)
        return BatchedProgram(gates, self.noise, self._shots)


def _check_width(qubits: int, *, mixed: bool) -> None:
    check_qubits(qubits)
    require(
        qubits <= MOST_MIXED_QUBITS or not mixed,
        f"The circuit has {qubits} qubits, and the batched engine takes {MOST_MIXED_QUBITS} with "
        "noise.placement=gate, a device, or resets and measurements on the way: use fewer.",
    )
