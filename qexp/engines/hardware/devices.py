"""Circuits transpiled for a device, and the noise of IBM's offline fake devices."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import lcm
from operator import attrgetter
from typing import Any

import numpy as np
from qiskit.circuit import Instruction, ParameterExpression, QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.quantum_info import SuperOp
from qiskit.transpiler import Target, TranspilerError, generate_preset_pass_manager
from qiskit.utils import apply_prefix
from qiskit_aer.noise import NoiseModel, QuantumError, thermal_relaxation_error
from qiskit_aer.noise.device import basic_device_gate_errors
from scipy.sparse import csr_array, dok_array

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import ibm
from qexp.engines.deferring import Channel
from qexp.engines.folding import folded_on_device
from qexp.engines.hardware.readout_errors import reported_confusion
from qexp.engines.reading.gates import STANDARD, Angle, Gate
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.unrolling import Step, unroll
from qexp.engines.shift import Skeleton, Where, slotted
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
    aligned = skeleton._replace(gates=tuple(_aligned(gate, backend.target) for gate in skeleton.gates))
    circuit, start = aligned.circuit(range(width)), list(layout[:width]) if layout else None
    physical = _transpile(circuit, backend, initial_layout=start)
    if start is None and backend.name.startswith("fake") and len(_touched(physical)) > max(width, 8):
        # Each qubit that routing borrows makes a simulation four times slower.
        physical = _transpile(circuit, backend, layout_method="dense")
    broken = {
        step.qubits
        for step in _steps(physical)
        if (getattr(backend.target[step.name].get(step.qubits), "error", None) or 0) >= 1
    }
    if broken:
        _log.warning(
            "On %s the circuit uses gates that are out of order, on qubits %s, so its outcomes are close to "
            "random: choose another engine.layout or device.",
            backend.name,
            ", ".join("-".join(map(str, qubits)) for qubits in sorted(broken)),
        )
    return folded_on_device(physical, skeleton.folds)


def _aligned(gate: Gate, target: Target) -> Gate:
    """A delay with the nearest duration that the device's clock allows; any other gate as it is."""
    if gate.unit is None or target.dt is None:
        return gate
    ticks = _seconds(gate.angles[0].offset, gate.unit, target) / target.dt
    grain = lcm(target.acquire_alignment, target.pulse_alignment)
    return gate._replace(angles=(Angle(grain * round(ticks / grain)),), unit="dt")


def _seconds(duration: float, unit: str, target: Target) -> float:
    return duration * target.dt if unit == "dt" else apply_prefix(duration, unit)


def _transpile(circuit: QuantumCircuit, backend: BackendV2, **options: Any) -> QuantumCircuit:
    try:
        return generate_preset_pass_manager(2, backend, seed_transpiler=0, **options).run(circuit)
    except TranspilerError as error:
        raise UserError(
            f"Qiskit cannot transpile the circuit for {backend.name}: choose another engine.layout or "
            f"device. ({error.message})"
        ) from error


def _steps(physical: QuantumCircuit) -> list[Step]:
    """The device's own instructions, with those inside conditions."""
    return [step for step in unroll(physical) if step.name not in ("barrier", "global_phase")]


def _touched(physical: QuantumCircuit) -> list[int]:
    return sorted({qubit for step in _steps(physical) for qubit in step.qubits})


def read_qubits(physical: QuantumCircuit) -> list[int]:
    """The device's qubit behind each bit of a transpiled circuit's outcomes, which are its first register."""
    read = {step.clbits[0]: step.qubits[0] for step in _steps(physical) if step.name == "measure"}
    return [read[bit] for bit in range(len(physical.cregs[0]))]


def skeleton_of(circuit: QuantumCircuit) -> Skeleton:
    """A circuit's skeleton, which is the same whichever of its parameters are inputs."""
    return slotted(parse(circuit, circuit.parameters, ()).gates).skeleton


def footprint(physical: QuantumCircuit) -> dict[str, int]:
    """The depth, without measurements, and the two-qubit gates of a transpiled circuit."""
    return {
        "transpiled_depth": physical.depth(lambda step: step.name not in ("barrier", "measure")),
        "transpiled_two_qubit_gates": sum(len(step.qubits) == 2 for step in _steps(physical)),
    }


@dataclass(frozen=True, eq=False)
class Placed:
    """A circuit on a fake device, cut down to the qubits that it touches, which are numbered anew.

    Attributes:
        skeleton: The device's gates, with slots of their own.
        slopes: (device slots, logical slots), of which a device slot adds up a few.
        offsets: (device slots,).
        measured: The qubit on which each logical qubit ends up after routing.
        errors: What follows a gate, by its name and qubits. A delay is a marker with its duration for a name.
        misreading: For each measured qubit, the probabilities of reading [column] from the state [row].
    """

    skeleton: Skeleton
    slopes: csr_array
    offsets: Floats
    measured: tuple[int, ...]
    errors: dict[Where, QuantumError]
    misreading: dict[int, Floats]

    @cached_property
    def confusion(self) -> Floats:
        """(logical qubits, 2, 2) the `misreading` of the final measurements."""
        return np.array([self.misreading[qubit] for qubit in self.measured])

    @cached_property
    def channels(self) -> dict[Where, Channel]:
        """The `errors`, for a simulator of density matrices."""
        return {where: Channel(SuperOp(error)) for where, error in self.errors.items()}

    @property
    def delays(self) -> dict[Where, Instruction]:
        """The errors at markers, which the `noise_model` leaves out."""
        return {at: error.to_instruction() for at, error in self.errors.items() if at[0] not in STANDARD}

    def angles(self, logical: Floats) -> Floats:
        """(circuits, device slots) angles for (circuits, logical slots) ones."""
        return logical @ self.slopes.T + self.offsets

    def noise_model(self) -> NoiseModel:
        """The errors of the gates and of the read-out, for a simulator that measures."""
        model = NoiseModel(basis_gates=sorted({gate.name for gate in self.skeleton.gates} & set(STANDARD)))
        for (name, qubits), error in self.errors.items():
            if name in STANDARD:
                model.add_quantum_error(error, name, qubits)
        for qubit, confusion in self.misreading.items():
            model.add_readout_error(confusion, [qubit])
        return model


@dataclass(frozen=True)
class Device:
    """A fake device by its name, and its qubit for each of a circuit's; None lets the transpiler choose."""

    name: str
    layout: Layout = None

    def place(self, skeleton: Skeleton) -> Placed:
        """The circuit in the device's gates, with their errors."""
        return place(skeleton, fake_device(self.name), self.layout)

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """The `footprint` of a circuit as it was written."""
        return footprint(transpiled(skeleton_of(circuit), fake_device(self.name), self.layout))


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

    ends, delays, measured = read_qubits(physical), {}, set[int]()
    for name, qubits, values, clbits, when in _steps(physical):
        on = tuple(map(used.index, qubits))
        if when is not None:  # The skeleton numbers its bits from the first of `mid`.
            when = when._replace(bits=tuple(bit - len(ends) for bit in when.bits))
        if name == "measure":
            measured.update(qubits)
            gates += [Gate(name, on, (), when, clbits[0] - len(ends))] if clbits[0] >= len(ends) else []
        elif name == "delay":
            marker = f"delay {values[0]} {values[1]}"
            delays[marker, on] = _relaxation(backend.target, qubits[0], *values)
            gates.append(Gate(marker, on, (), when))
        else:
            gates.append(Gate(name, on, tuple(map(angle, values)), when))

    slopes = dok_array((len(free), skeleton.slots))
    for row, value in enumerate(free):
        for slot in value.parameters:
            slopes[row, slot.index] = float(value.gradient(slot))
    offsets = np.array([float(value.bind(dict.fromkeys(value.parameters, 0))) for value in free])
    read = sorted(measured)
    return Placed(
        Skeleton(len(used), len(free), tuple(gates)),
        slopes.tocsr(),
        offsets,
        tuple(map(used.index, ends)),
        _gate_errors(backend.target, gates, used) | delays,
        dict(zip(map(used.index, read), reported_confusion(backend, read), strict=True)),
    )


def _relaxation(target: Target, qubit: int, duration: float, unit: str) -> QuantumError:
    """What Aer's model of a back end does to a qubit during a delay."""
    t1, t2 = (time or np.inf for time in attrgetter("t1", "t2")(target.qubit_properties[qubit]))
    return thermal_relaxation_error(t1, min(t2, 2 * t1), _seconds(duration, unit, target))


def _gate_errors(target: Target, gates: Sequence[Gate], used: Sequence[int]) -> dict[Where, QuantumError]:
    part = Target(num_qubits=len(used), qubit_properties=[target.qubit_properties[qubit] for qubit in used])
    for name in sorted({gate.name for gate in gates if gate.name in STANDARD}):
        places = [gate.qubits for gate in gates if gate.name == name]
        properties = {qubits: target[name][tuple(used[qubit] for qubit in qubits)] for qubits in places}
        part.add_instruction(target.operation_from_name(name), properties, name=name)
    return {(name, tuple(qubits)): error for name, qubits, error in basic_device_gate_errors(target=part)}
