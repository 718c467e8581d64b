"""The engine and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from qiskit.circuit import Parameter, QuantumCircuit

from qexp.circuits.limits import check_qubits
from qexp.engines.base import Engine, Program
from qexp.engines.batched.batches import BatchedProgram
from qexp.engines.batched.mixed.program import MOST_MIXED_QUBITS, MixedProgram
from qexp.engines.batched.sampled import SampledProgram
from qexp.engines.extrapolation import Prepare, extrapolating
from qexp.engines.reading.gates import GateList
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.written import as_written
from qexp.engines.shots import Shots
from qexp.errors import require

if TYPE_CHECKING:
    from qexp.engines.hardware.devices import Device


@dataclass(frozen=True, kw_only=True)
class BatchedEngine(Engine):
    """An exact simulator, vectorised over rows, with adjoint gradients.

    It takes 20 qubits, or 10 where the state is mixed: by noise after every gate, a device, or a reset or
    measurement on the way. With `shots` the probabilities are sampled, and gradients come from sampled
    circuits by parameter shift, as on a device.

    Attributes:
        device: A fake IBM device, such as `fake_manila`, whose gates and errors to simulate as Aer does.
        layout: The device's qubit for each of the circuit's; None lets the transpiler choose.
        mitigate_readout: Undo the device's read-out error, after any shots are drawn.

    Example:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> BatchedEngine().compile(circuit, [x], [w]).bind([[0.0], [1.0]]).probabilities([2.0]).round(3)
        array([[1.   , 0.   ],
               [0.292, 0.708]])
    """

    device: str | None = None
    layout: tuple[int, ...] | None = None
    mitigate_readout: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout is not None:
            object.__setattr__(self, "layout", tuple(self.layout))
        if self.device is not None or self.layout is not None or self.mitigate_readout:
            from qexp.engines.hardware.devices import check_options  # Aer loads only for a device.

            on_device = self.device is not None
            check_options(
                on_device=on_device, layout=self.layout, noise=self.noise, mitigate=self.mitigate_readout
            )

    @property
    def exact(self) -> bool:
        return self.shots is None and self.noise is None and self.device is None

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

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates` on the device; empty with none."""
        return {} if self._device is None else self._device.footprint(circuit)

    def _program(self, gates: GateList) -> Program:
        if self._mixes or gates.dynamic:
            return MixedProgram(gates, self.noise, self._shots, self._device, mitigate=self.mitigate_readout)
        return BatchedProgram(gates, self.noise, self._shots)

    @property
    def _gate_noise(self) -> bool:
        return self.noise is not None and self.noise.placement == "gate"

    @property
    def _mixes(self) -> bool:
        """Whether every circuit needs a density matrix."""
        return self._gate_noise or self.device is not None

    @property
    def _device(self) -> "Device | None":
        if self.device is None:
            return None
        from qexp.engines.hardware.devices import Device

        return Device(self.device, self.layout)

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)


def _check_width(qubits: int, *, mixed: bool) -> None:
    check_qubits(qubits)
    require(
        qubits <= MOST_MIXED_QUBITS or not mixed,
        f"The circuit has {qubits} qubits, and the batched engine takes {MOST_MIXED_QUBITS} with "
        "noise.placement=gate, a device, or resets and measurements on the way: use fewer.",
    )
