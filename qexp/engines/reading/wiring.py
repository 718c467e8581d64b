"""Which qubits a circuit means: the layout that a transpiler gave it, and its final measurements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from qiskit.circuit import QuantumCircuit

from qexp.arrays import Floats, Ints
from qexp.circuits.amplitudes import AMPLITUDES
from qexp.engines.observables import Observables
from qexp.engines.reading.unrolling import Step, unroll
from qexp.errors import UserError


@dataclass(frozen=True)
class Wiring:
    """How the *wires* that an engine simulates stand to the circuit.

    Wire i is where qubit i of the circuit as it was before transpiling, the *logical* one, ends up. Further
    wires are the qubits that routing borrowed. A device's idle qubits get no wire.

    Attributes:
        width: The circuit's own number of qubits.
        logical: The number that it had before transpiling.
        physical: The circuit's qubit for each wire.
        measured: The wire behind each bit of an outcome, least significant first.
        bits: The classical bits that final measurements write, in that order.
    """

    width: int
    logical: int
    physical: tuple[int, ...]
    measured: tuple[int, ...]
    bits: tuple[int, ...]

    @cached_property
    def in_place(self) -> bool:
        """Whether wire i is the circuit's qubit i, for all its qubits, and none was added by transpiling."""
        return self.width == self.logical and self.physical == tuple(range(self.width))

    @cached_property
    def reads_all(self) -> bool:
        """Whether bit i of an outcome is wire i, for every wire."""
        return self.measured == tuple(range(len(self.physical)))

    @cached_property
    def _outcomes(self) -> Ints:
        """The circuit's outcome for each outcome of all the wires."""
        every = np.arange(2 ** len(self.physical))
        return np.sum([(every >> wire & 1) << bit for bit, wire in enumerate(self.measured)], axis=0)

    def probabilities(self, of_wires: Floats) -> Floats:
        """(rows, 2**wires) -> (rows, 2**bits)."""
        if self.reads_all:
            return of_wires
        order, share = np.argsort(self._outcomes), 2 ** (len(self.physical) - len(set(self.measured)))
        result = np.zeros((len(of_wires), 2 ** len(self.measured)))
        grouped = of_wires[:, order].reshape(len(of_wires), len(order) // share, share)
        result[:, self._outcomes[order[::share]]] = grouped.sum(axis=2)
        return result

    def spread(self, cotangent: Floats) -> Floats:
        """The transpose of `probabilities`."""
        return cotangent if self.reads_all else cotangent[:, self._outcomes]

    def observables(self, given: Observables) -> Observables:
        """Observables on all the circuit's qubits, or else on the fewer logical ones, moved to the wires."""
        wires = len(self.physical)
        if given.qubits == self.width and not self.in_place:
            idle = np.delete(given.x, self.physical, axis=1)  # These stay |0>, where X and Y average 0.
            x, z = given.x[:, self.physical], given.z[:, self.physical]
            return replace(given, x=x, z=z, coefficients=given.coefficients * ~idle.any(axis=1))
        if given.on(self.logical).qubits == wires:
            return given
        padding = (0, 0), (0, wires - self.logical)
        return replace(given, x=np.pad(given.x, padding), z=np.pad(given.z, padding))


def logical_qubits(circuit: QuantumCircuit) -> list[int]:
    """Where each qubit of the circuit as it was before transpiling ends up."""
    if circuit.layout is None:
        return list(range(circuit.num_qubits))
    return circuit.layout.final_index_layout(filter_ancillas=True)


def wired(circuit: QuantumCircuit) -> tuple[Wiring, list[Step]]:
    """A circuit's wiring, and its steps on the wires, without final measurements and resets of fresh qubits.

    Raises:
        UserError: If amplitudes are encoded into qubits that are in use.
    """
    unrolled = list(unroll(circuit))
    final = _final_measurements(unrolled)
    steps, bits = list[Step](), dict[int, int]()
    used, read, fresh = set[int](), set[int](), set(range(circuit.num_qubits))
    for at, step in enumerate(unrolled):
        name, qubits = step[:2]
        if at in final:
            read.update(qubits)
            bits[step.clbits[0]] = qubits[0]
            continue
        if (name == "reset" and qubits[0] not in used) or (name == "delay" and qubits[0] in read):
            continue
        if name == "measure":
            bits.pop(step.clbits[0], None)
        if name == AMPLITUDES and (step.when is not None or not fresh.issuperset(qubits)):
            raise UserError(
                f"'{name}' comes after a gate on its qubit, or under a condition: encode amplitudes at the "
                "start, or straight after a reset."
            )
        steps.append(step)
        if name == "reset" and step.when is None:
            fresh.update(qubits)
        elif name not in ("barrier", "delay"):
            used.update(qubits)
            fresh.difference_update(qubits)
    while steps and steps[-1].name == "barrier":
        steps.pop()

    logical = logical_qubits(circuit)
    physical = (*logical, *sorted((used | read) - set(logical)))
    wire = {qubit: at for at, qubit in enumerate(physical)}
    measured: Sequence[int] = [wire[bits[bit]] for bit in sorted(bits)] or range(len(logical))
    if physical != tuple(range(circuit.num_qubits)):
        steps = [step._replace(qubits=tuple(wire[q] for q in step.qubits if q in wire)) for step in steps]
        steps = [step for step in steps if step.qubits or step.name != "delay"]
    return Wiring(circuit.num_qubits, len(logical), physical, tuple(measured), tuple(sorted(bits))), steps


def _final_measurements(steps: Sequence[Step]) -> set[int]:
    """The places of the measurements whose qubit is not used again, and whose bit is not tested."""
    final, used, tested = set[int](), set[int](), set[int]()
    for at, (name, qubits, _, clbits, when) in reversed(list(enumerate(steps))):
        if when is not None:
            tested.update(when.bits, clbits)  # A measurement that may not run leaves the bit's earlier value.
        elif name == "measure":
            if qubits[0] not in used and clbits[0] not in tested:
                final.add(at)
            tested.discard(clbits[0])
        if name not in ("measure", "barrier", "delay"):
            used.update(qubits)
    return final


def measured_qubits(circuit: QuantumCircuit) -> tuple[int, ...]:
    """The qubit behind each bit of the circuit's outcomes, least significant first.

    These are the qubits that it measures at the end, in the order of their bits, or else all its qubits.
    A transpiled circuit's qubits are numbered as they were before transpiling.

    Example:
        >>> circuit = QuantumCircuit(3, 2)
        >>> _ = circuit.measure([2, 0], [0, 1])
        >>> measured_qubits(circuit)
        (2, 0)
    """
    return wired(circuit)[0].measured
