"""The engine that runs circuits on Qiskit Aer: exactly, with noise, or on a model of a device."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from qiskit.circuit import Instruction, Parameter, ParameterVector, QuantumCircuit
from qiskit.quantum_info import Kraus, SuperOp
from qiskit.synthesis import OneQubitEulerDecomposer
from qiskit_aer import AerSimulator
from qiskit_aer.library import SaveProbabilities, SaveStatevector

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import excited
from qexp.engines import aer_runs
from qexp.engines.base import NO_STATES, Program, States
from qexp.engines.deferring import Applied, Channel, check_wires, deferred
from qexp.engines.extrapolation import extrapolating
from qexp.engines.hardware import devices
from qexp.engines.hardware.readout_errors import check_mitigation, misread, mitigated
from qexp.engines.reading.gates import Angle, Gate, GateList
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.written import as_written
from qexp.engines.shift import Runner, ShiftProgram, Skeleton, Slots, append_gate
from qexp.engines.simulator import Simulator
from qexp.errors import UserError, require

DENSITY_QUBITS = 12
"""The widest density matrix, which takes 256 MB, and seconds for each circuit."""


@dataclass(frozen=True, kw_only=True)
class AerEngine(Simulator):
    """Aer with run-time parameter binding; gradients are by parameter shift.

    Attributes:
        options: For `AerSimulator`, such as `{"method": "matrix_product_state"}` or `{"device": "GPU"}`.
    """

    options: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "options", dict(self.options or {}))
        aer_runs.check_options(self.options, mixed=self._mixes)

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        mixed = self._gate_noise or self.options.get("method") == "density_matrix"
        parsed = parse(
            circuit, inputs, weights, check_width=partial(check_width, density=mixed), bound_by_qiskit=True
        )
        if parsed.gates.dynamic:
            aer_runs.check_options(self.options, mixed=True)
            check_width(parsed.gates.qubits, density=True)
            mixed = True
        method = "density_matrix" if mixed else self.options.get("method", "statevector")
        # A device has gates of its own, which its transpiler makes from plain rotations.
        native = _native_gates(method) if self.device is None else frozenset()
        prepare = partial(ShiftProgram, runner_for=partial(_Runner, self), native=native)
        return as_written(parsed, extrapolating(self, prepare, transpiled=self.device is not None))

    def _history(self, gates: GateList) -> Program:
        aer_runs.check_options(self.options, mixed=True)
        check_width(gates.qubits, density=True)
        program = ShiftProgram(gates, partial(_HistoryRunner, self), native=_native_gates("density_matrix"))
        program.results = gates.qubits * (1 + sum(gate.name == "barrier" for gate in gates.gates))
        return program


def check_width(qubits: int, *, density: bool) -> None:
    """Refuse a circuit whose state, or density matrix, is too large to hold for many rows."""
    check_qubits(qubits)
    require(
        qubits <= DENSITY_QUBITS or not density,
        f"The circuit has {qubits} qubits, and this engine's limit is {DENSITY_QUBITS} with this noise, or "
        "with resets and measurements on the way: use fewer, or read-out noise on engine=aer.",
    )


@cache
def _native_gates(method: str) -> frozenset[str]:
    """What Aer runs whole. `slotted` still splits a free controlled rotation, which Aer would bind to 0."""
    return frozenset(AerSimulator(method=method).configuration().basis_gates)


class _Runner(Runner):
    def __init__(self, engine: AerEngine, slots: Slots) -> None:
        noise, skeleton, width = engine.noise, slots.skeleton, slots.skeleton.qubits
        self._engine = engine
        self.chunk = max(1, min(2048, 2**20 // max(2**width, skeleton.slots)))
        self._placed, self._confusion, measured, kraus = None, None, tuple(range(width)), None
        if engine._device is not None:
            placed = self._placed = engine._device.place(skeleton)
            skeleton, measured, self._confusion = placed.skeleton, placed.measured, placed.confusion
            if engine.mitigate_readout:
                check_mitigation(placed.confusion)
        self._swept = noise is not None and noise.placement == "readout"
        if noise is not None and self._swept:
            unitary, confusion = noise.measurement()
            basis = () if unitary is None else tuple(map(Angle, OneQubitEulerDecomposer("U").angles(unitary)))
            rotations = tuple(Gate("u", (qubit,), basis) for qubit in measured if basis)
            skeleton = skeleton._replace(gates=skeleton.gates + rotations)
            self._confusion = confusion @ (self._placed.confusion if self._placed else [np.eye(2)] * width)
            if any(gate.name == "measure" for gate in skeleton.gates):
                skeleton, kraus = skeleton.with_noise_at_measurements(()), noise
        elif noise is not None and np.abs(SuperOp(Kraus(list(noise.kraus))).data - np.eye(4)).max() > 1e-15:
            kraus = noise  # A sweep's strength 0 needs no density matrix.
        mixed = kraus or self._placed or slots.source.dynamic
        method = "density_matrix" if mixed else engine.options.get("method", "statevector")
        self._simulation = _Simulation(
            skeleton,
            measured,
            kraus,
            self._placed,
            tuple(sorted({**engine.options, "method": method}.items())),
        )

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        for angles in chunks:
            if self._placed is not None:
                angles = self._placed.angles(angles)
            if self._swept:
                probabilities = _before_readout(self._simulation, len(angles), angles.tobytes())
            else:
                probabilities = self._simulation.probabilities(angles)
            if self._confusion is not None:
                probabilities = misread(probabilities, self._confusion)
            # A density matrix's diagonal can round to just below 0, which a logarithm would not forgive.
            frequencies = self._engine._shots.sample(np.maximum(probabilities, 0))
            if self._placed is not None and self._engine.mitigate_readout:
                frequencies = mitigated(frequencies, self._placed.confusion)
            yield frequencies

    def states(self, angles: Floats) -> States:
        require(self._engine.exact, NO_STATES)
        options = dict(self._simulation.options)
        if options["method"] == "density_matrix":
            raise UserError("engine.options.method=density_matrix gives no state vectors: leave it out.")
        return aer_runs.simulate(_circuit(self._simulation, state=True), angles, options)


class _HistoryRunner(_Runner):
    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        circuit, qubits = _circuit(self._simulation, history=True), self._simulation.skeleton.qubits
        signs = 1 - 2 * excited(qubits, range(qubits))
        for angles in chunks:
            probabilities = aer_runs.simulate(circuit, angles, dict(self._simulation.options))
            yield (probabilities.reshape(-1, 2**qubits) @ signs).reshape(len(angles), -1)


@dataclass(frozen=True)
class _Simulation:
    """All that decides the probabilities before read-out, but for the angles."""

    skeleton: Skeleton
    measured: tuple[int, ...]
    marked_noise: Noise | None
    placed: devices.Placed | None
    options: tuple[tuple[str, Any], ...]

    def probabilities(self, angles: Floats) -> Floats:
        return aer_runs.simulate(_circuit(self), angles, dict(self.options))


@lru_cache(maxsize=16)
def _circuit(simulation: _Simulation, *, state: bool = False, history: bool = False) -> QuantumCircuit:
    """Channels are written into the circuit, since a `NoiseModel` is not applied to all that is saved."""
    skeleton = simulation.skeleton
    wires, operations = deferred(skeleton, simulation.marked_noise, simulation.placed)
    if wires > skeleton.qubits:
        check_wires(wires, skeleton.qubits, DENSITY_QUBITS)
    circuit, slots = QuantumCircuit(wires), ParameterVector("slot", skeleton.slots)
    kind = SaveStatevector if state else SaveProbabilities

    def save() -> None:
        circuit.append(kind(len(simulation.measured), label=str(len(circuit))), simulation.measured)

    for operation in operations:
        if isinstance(operation, Applied):
            circuit.append(_instruction(operation.channel), operation.qubits, copy=False)
        elif history and operation.name == "barrier":
            save()
        else:
            append_gate(circuit, operation, slots)
    save()
    return circuit


@lru_cache(maxsize=256)
def _instruction(channel: Channel) -> Instruction:
    """Aer's `superop` instruction. From Kraus operators it would work this matrix out for each row."""
    return Instruction("superop", channel.map.num_qubits, 0, [channel.map.data])


@lru_cache(maxsize=16)
def _before_readout(simulation: _Simulation, circuits: int, angles: bytes) -> Floats:
    """Remembered, since every channel and strength of a read-out sweep measures the same states."""
    return simulation.probabilities(np.frombuffer(angles).reshape(circuits, simulation.skeleton.slots))
