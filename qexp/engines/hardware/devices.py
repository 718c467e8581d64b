"""Circuits transpiled for a device, and the noise of IBM's offline fake devices."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, ParameterExpression, QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target, TranspilerError, generate_preset_pass_manager
from qiskit_aer.noise import NoiseModel, QuantumError
from qiskit_aer.noise.device import basic_device_gate_errors

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import ibm
from qexp.engines.folding import folded_on_device
from qexp.engines.hardware.readout_errors import reported_confusion
from qexp.engines.reading.gates import Angle, Gate
from qexp.engines.reading.parsing import parse
from qexp.engines.shift import Skeleton, slotted
from qexp.errors import UserError, require, unknown

Layout = tuple[int, ...] | None
SIMULATED_QUBITS = 10
"""The most qubits of a device that are simulated. A circuit then takes seconds, and 16 times that on 12."""

_log = logging.getLogger(__name__)


def check_options(*, on_device: bool, layout: Layout, noise: Noise | None, mitigate: bool = False) -> None:
    """Refuse a layout or mitigation with no device, and noise that a device leaves no place for."""
    require(
        on_device or not mitigate,
        "engine.mitigate_readout undoes the read-out error of a device: choose the device too, or leave it "
        "false.",
    )
    if layout is not None:
        require(on_device, "engine.layout names qubits of a device: choose the device too, or leave it null.")
        require(
            len(set(layout)) == len(layout) and min(layout, default=-1) >= 0,
            f"engine.layout={list(layout)}: give a different qubit number, from 0, for each qubit.",
        )
    require(
        not (on_device and noise and noise.placement == "gate"),
        "noise.placement=gate does not combine with engine.device, which runs other gates with errors of "
        "their own: use noise.placement=readout, or no device.",
    )


def fake_device(name: str) -> BackendV2:
    """The fake back end called `fake_manila`, `FakeManilaV2`, `ibmq-manila` or just `manila`."""
    spelt = "fake_" + re.sub(r"^(fake|ibmq(?!u)|ibm)|v2$", "", re.sub(r"[\W_]", "", name.lower()))
    devices = _catalogue()
    if spelt not in devices:
        raise unknown("engine.device", spelt, devices)
    return _load(devices[spelt])


def _catalogue() -> dict[str, type]:
    ibm.runtime("engine.device")
    from qiskit_ibm_runtime import fake_provider

    names = {getattr(kind, "backend_name", None): kind for kind in vars(fake_provider).values()}
    return {name: kind for name, kind in names.items() if name and name != "fake_fractional"}


@cache
def _load(kind: type) -> BackendV2:
    return kind()


@lru_cache(maxsize=64)
def transpiled(skeleton: Skeleton, backend: BackendV2, layout: Layout) -> QuantumCircuit:
    """The measured circuit in a device's gates. Qubit i starts on `layout[i]` and is read into bit i."""
    width, available = skeleton.qubits, backend.num_qubits or skeleton.qubits  # None: any number
    require(
        width <= available,
        f"The circuit has {width} qubits and {backend.name} {available}: use a larger device.",
    )
    if layout is not None:
        require(
            len(layout) >= width and max(layout) < available,
            f"engine.layout={list(layout)} does not place {width} qubits on {backend.name}: "
            f"give {width} numbers from 0 to {available - 1}.",
        )
    circuit, start = skeleton.circuit(range(width)), list(layout[:width]) if layout else None
    physical = _transpile(circuit, backend, initial_layout=start)
    if start is None and backend.name.startswith("fake") and len(_touched(physical)) > max(width, 8):
        # Each qubit that routing borrows makes a simulation four times slower.
        physical = _transpile(circuit, backend, layout_method="dense")
    broken = {
        qubits
        for step, qubits in _steps(physical)
        if (getattr(backend.target[step.name].get(qubits), "error", None) or 0) >= 1
    }
    if broken:
        _log.warning(
            "On %s the circuit uses gates that are out of order, on qubits %s, so its outcomes are close to "
            "random: choose another engine.layout or device.",
            backend.name,
            ", ".join("-".join(map(str, qubits)) for qubits in sorted(broken)),
        )
    return folded_on_device(physical, skeleton.folds)


def _transpile(circuit: QuantumCircuit, backend: BackendV2, **options: Any) -> QuantumCircuit:
    try:
        return generate_preset_pass_manager(2, backend, seed_transpiler=0, **options).run(circuit)
    except TranspilerError as error:
        raise UserError(
            f"Qiskit cannot transpile the circuit for {backend.name}: choose another engine.layout or "
            f"device. ({error.message})"
        ) from error


def _steps(physical: QuantumCircuit) -> list[tuple[CircuitInstruction, tuple[int, ...]]]:
    steps = (step for step in physical.data if step.name != "barrier")
    return [(step, tuple(physical.find_bit(qubit).index for qubit in step.qubits)) for step in steps]


def _touched(physical: QuantumCircuit) -> list[int]:
    return sorted({qubit for _, qubits in _steps(physical) for qubit in qubits})


def read_qubits(physical: QuantumCircuit) -> list[int]:
    """The device's qubit behind each bit of a transpiled circuit's outcomes."""
    read = {step.clbits[0]: qubits[0] for step, qubits in _steps(physical) if step.name == "measure"}
    return [read[bit] for bit in physical.clbits]


def skeleton_of(circuit: QuantumCircuit) -> Skeleton:
    """A circuit's skeleton, which is the same whichever of its parameters are inputs."""
    return slotted(parse(circuit, circuit.parameters, ()).gates).skeleton


def footprint(physical: QuantumCircuit) -> dict[str, int]:
    """The depth, without measurements, and the two-qubit gates of a transpiled circuit."""
    return {
        "transpiled_depth": physical.depth(lambda step: step.name not in ("barrier", "measure")),
        "transpiled_two_qubit_gates": physical.size(
            lambda step: len(step.qubits) == 2 and step.name != "barrier"
        ),
    }


@dataclass(frozen=True, eq=False)
class Placed:
    """A circuit on a fake device, cut down to the qubits that it touches, which are numbered anew.

    Attributes:
        skeleton: The device's gates, with slots of their own.
        slopes: (logical slots, device slots).
        offsets: (device slots,).
        measured: The qubit on which each logical qubit ends up after routing.
        errors: What follows a gate, by its name and qubits.
        confusion: (logical qubits, 2, 2) probabilities of reading [column] from the state [row].
    """

    skeleton: Skeleton
    slopes: Floats
    offsets: Floats
    measured: tuple[int, ...]
    errors: dict[tuple[str, tuple[int, ...]], QuantumError]
    confusion: Floats

    def angles(self, logical: Floats) -> Floats:
        """(circuits, device slots) angles for (circuits, logical slots) ones."""
        return logical @ self.slopes + self.offsets

    def noise_model(self) -> NoiseModel:
        """The errors of the gates and of the read-out, for a simulator that measures."""
        model = NoiseModel(basis_gates=sorted({gate.name for gate in self.skeleton.gates}))
        for (name, qubits), error in self.errors.items():
            model.add_quantum_error(error, name, qubits)
        for qubit, confusion in zip(self.measured, self.confusion, strict=True):
            model.add_readout_error(confusion, [qubit])
        return model


@lru_cache(maxsize=64)
def place(skeleton: Skeleton, backend: Any, layout: Layout) -> Placed:
    """Transpile for a fake device, and build the errors of only those gates that are then used."""
    physical = transpiled(skeleton, backend, layout)
    used = _touched(physical)
    require(
        len(used) <= SIMULATED_QUBITS,
        f"On {backend.name} this circuit spreads over {len(used)} qubits, and its noise is simulated on up "
        f"to {SIMULATED_QUBITS}: set engine.layout to neighbouring qubits, or use a narrower model.",
    )
    gates, free = [], list[ParameterExpression]()

    def angle(value: float | ParameterExpression) -> Angle:
        if not isinstance(value, ParameterExpression) or not value.parameters:
            return Angle(float(value))
        free.append(value)
        return Angle(0.0, 1.0, len(free) - 1)

    for step, qubits in _steps(physical):
        if step.name != "measure":
            gates.append(Gate(step.name, tuple(map(used.index, qubits)), tuple(map(angle, step.params))))

    slopes = np.zeros((skeleton.slots, len(free)))
    for column, value in enumerate(free):
        for slot in value.parameters:
            slopes[slot.index, column] = float(value.gradient(slot))
    offsets = np.array([float(value.bind(dict.fromkeys(value.parameters, 0))) for value in free])
    ends = read_qubits(physical)
    return Placed(
        Skeleton(len(used), len(free), tuple(gates)),
        slopes,
        offsets,
        tuple(map(used.index, ends)),
        _gate_errors(backend.target, gates, used),
        reported_confusion(backend, ends),
    )


def _gate_errors(
    target: Target, gates: Sequence[Gate], used: Sequence[int]
) -> dict[tuple[str, tuple[int, ...]], QuantumError]:
    part = Target(num_qubits=len(used), qubit_properties=[target.qubit_properties[qubit] for qubit in used])
    for name in sorted({gate.name for gate in gates}):
        places = [gate.qubits for gate in gates if gate.name == name]
        properties = {qubits: target[name][tuple(used[qubit] for qubit in qubits)] for qubits in places}
        part.add_instruction(target.operation_from_name(name), properties, name=name)
    return {(name, tuple(qubits)): error for name, qubits, error in basic_device_gate_errors(target=part)}
