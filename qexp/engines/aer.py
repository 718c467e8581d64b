"""The engine that runs circuits on Qiskit Aer: exactly, with noise, or on a model of a device."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import Kraus, SuperOp
from qiskit.synthesis import OneQubitEulerDecomposer

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import devices
from qexp.engines.aer_core import Channels, simulate
from qexp.engines.base import Engine
from qexp.engines.gates import Angle, Gate, parse
from qexp.engines.shift import NOISE, ShiftProgram, Skeleton, Slots
from qexp.engines.shots import Shots
from qexp.errors import require

STATEVECTOR_QUBITS, DENSITY_QUBITS = 20, 12
"""The widest circuits. A density matrix of 12 qubits takes 256 MB, and seconds for each circuit."""


@dataclass(frozen=True, kw_only=True)
class AerEngine(Engine):
    """Aer with run-time parameter binding; gradients are by parameter shift.

    Attributes:
        device: A fake IBM device, such as `fake_manila`, whose gates and errors to simulate. Read-out
            `noise` then acts just before the device's own read-out error; gate `noise` is refused.
        layout: The device's qubit for each of the circuit's; None lets the transpiler choose.
    """

    device: str | None = None
    layout: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layout is not None:
            object.__setattr__(self, "layout", tuple(self.layout))
        devices.check_options(on_device=self.device is not None, layout=self.layout, noise=self.noise)

    @cached_property
    def _shots(self) -> Shots:
        return Shots(self.shots, self.seed)

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> ShiftProgram:
        """Prepare a circuit of standard gates whose angles are constant or linear in one parameter."""
        check_width(circuit.num_qubits, density=self.noise is not None and self.noise.placement == "gate")
        return ShiftProgram(parse(circuit, inputs, weights), self._runner)

    def _runner(self, slots: Slots) -> "_Runner":
        placed = None
        if self.device is not None:
            placed = devices.place(slots.skeleton, devices.fake_device(self.device), self.layout)
        return _Runner(slots, self.noise, placed, self._shots)

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates` on the device; empty with none."""
        if self.device is None:
            return {}
        backend = devices.fake_device(self.device)
        return devices.footprint(devices.transpiled(devices.skeleton_of(circuit), backend, self.layout))


def check_width(qubits: int, *, density: bool) -> None:
    """Refuse a circuit whose state, or density matrix, is too large to hold for many rows."""
    limit = DENSITY_QUBITS if density else STATEVECTOR_QUBITS
    remedy = "with this noise: use fewer, or read-out noise on engine=aer" if density else "qubits: use fewer"
    require(qubits <= limit, f"The circuit has {qubits} qubits, and this engine's limit is {limit} {remedy}.")


class _Runner:
    def __init__(
        self, slots: Slots, noise: Noise | None, placed: devices.Placed | None, shots: Shots
    ) -> None:
        self._skeleton, self._live, self._placed, self._shots = slots.skeleton, slots.of_inputs, placed, shots
        width = slots.skeleton.qubits
        self.chunk = max(1, min(2048, 2**18 // max(2**width, slots.skeleton.slots)))
        self._measured = tuple(range(width))
        self._channels: Channels = {}
        self._confusion: Floats | None = None

        if placed is not None:
            self._skeleton, self._measured, self._confusion = (
                placed.skeleton,
                placed.measured,
                placed.confusion,
            )
            self._live = np.count_nonzero(placed.slopes[slots.of_inputs], axis=0) > 0
            self._channels = _device_channels(placed)
        if noise is not None and noise.placement == "readout":
            unitary, confusion = noise.measurement()
            basis = () if unitary is None else tuple(map(Angle, OneQubitEulerDecomposer("U").angles(unitary)))
            rotations = tuple(Gate("u", (qubit,), basis) for qubit in self._measured if basis)
            self._skeleton = self._skeleton._replace(gates=self._skeleton.gates + rotations)
            self._confusion = confusion @ (placed.confusion if placed else np.array([np.eye(2)] * width))
        elif noise is not None:
            channel = SuperOp(Kraus(list(noise.kraus))).data
            if np.abs(channel - np.eye(4)).max() > 1e-15:  # A sweep's strength 0 needs no density matrix.
                self._channels = {(NOISE, (qubit,)): channel for qubit in range(width)}
        self._swept = noise is not None and noise.placement == "readout"

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        for angles in chunks:
            if self._placed is not None:
                angles = self._placed.angles(angles)
            if self._swept:
                probabilities = _before_readout(
                    self._skeleton, self._placed, len(angles), angles.tobytes(), self._live.tobytes()
                )
            else:
                probabilities = simulate(self._skeleton, angles, self._live, self._channels, self._measured)
            if self._confusion is not None:
                probabilities = _misread(probabilities, self._confusion)
            # A density matrix's diagonal can round to just below 0, which a logarithm would not forgive.
            yield self._shots.sample(np.maximum(probabilities, 0))


@lru_cache(maxsize=64)
def _device_channels(placed: devices.Placed) -> dict[tuple[str, tuple[int, ...]], NDArray[np.complex128]]:
    return {where: error.to_quantumchannel().data for where, error in placed.errors.items()}


@lru_cache(maxsize=16)
def _before_readout(
    skeleton: Skeleton, placed: devices.Placed | None, circuits: int, angles: bytes, live: bytes
) -> Floats:
    """`simulate`, remembered: every channel and strength of a read-out sweep measures the same states."""
    return simulate(
        skeleton,
        np.frombuffer(angles).reshape(circuits, skeleton.slots),
        np.frombuffer(live, dtype=bool),
        _device_channels(placed) if placed else {},
        placed.measured if placed else range(skeleton.qubits),
    )


def _misread(probabilities: Floats, confusion: Floats) -> Floats:
    """(circuits, outcomes) after qubit i's bit has passed through `confusion[i]`, true by read."""
    shape = probabilities.shape
    # Each step turns the lowest bit and moves it to the top, so that all are back in place at the end.
    for matrix in confusion:
        probabilities = (probabilities.reshape(-1, 2) @ matrix).reshape(shape[0], -1, 2).swapaxes(1, 2)
    return probabilities.reshape(shape)
