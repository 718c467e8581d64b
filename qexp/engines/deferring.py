"""Writes a circuit's noise, measurements and conditions as channels, which a density matrix takes exactly.

A measurement that no condition tests only dephases its qubit. One that is tested leaves its bit on that
qubit, and the bit moves to a further wire only if the qubit is used again first. A condition then is a
control on the wires of its bits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, reduce
from itertools import count
from operator import add
from typing import NamedTuple, Protocol

import numpy as np
from qiskit.quantum_info import Kraus, Operator, SuperOp

from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines.reading.conditions import Condition
from qexp.engines.reading.gates import NOISE, STANDARD, Gate
from qexp.engines.shift import Skeleton, Where
from qexp.errors import require


@dataclass(frozen=True, eq=False)
class Channel:
    """A constant operation on some qubits, as something that caches can have for a key."""

    map: SuperOp


class Applied(NamedTuple):
    """A channel on these qubits."""

    channel: Channel
    qubits: tuple[int, ...]


class Errors(Protocol):
    """A device's errors."""

    @property
    def channels(self) -> Mapping[Where, Channel]:
        """What follows each gate."""

    @property
    def misreading(self) -> Mapping[int, Floats]:
        """Each qubit's probabilities of reading [column] from the state [row]."""


def deferred(
    skeleton: Skeleton, noise: Noise | None, device: Errors | None
) -> tuple[int, list[Gate | Applied]]:
    """How many wires the circuit needs, and its gates, barriers, resets and channels, with no condition.

    Args:
        skeleton: Its qubits are the first wires.
        noise: Stands at each `NOISE` marker.
        device: The errors of the skeleton's gates and measurements.
    """
    errors = {} if device is None else dict(device.channels)
    if noise is not None:
        channel = _noise(noise)
        errors |= {(NOISE, (qubit,)): channel for qubit in range(skeleton.qubits)}
    writer = _Writer(skeleton.qubits, {} if device is None else device.misreading)
    for gate, needed in zip(skeleton.gates, _needed_bits(skeleton.gates), strict=True):
        if gate.name == "barrier":
            writer.operations.append(gate)
        elif gate.name == "measure":
            writer.measure(gate, needed=gate.bit in needed)
        elif gate.name in STANDARD and gate.name != "delay":
            writer.gate(gate)
        if (gate.name, gate.qubits) in errors:
            writer.channel(errors[gate.name, gate.qubits], gate.qubits, gate.when)
        writer.keep_only(needed)
    return writer.wires, writer.operations


def check_wires(wires: int, qubits: int, most: int) -> None:
    """Refuse a circuit whose tested bits make its density matrix too wide."""
    require(
        wires <= most,
        f"The circuit needs {qubits} qubits, and {wires - qubits} more to hold the bits that it tests later. "
        f"This engine's limit for both together is {most}: use fewer, or engine=sampler.",
    )


def _needed_bits(gates: Sequence[Gate]) -> list[frozenset[int]]:
    """For each gate, the bits whose value after it a later condition may test."""
    needed, after = frozenset[int](), []
    for gate in reversed(gates):
        after.append(needed)
        if gate.when is not None:
            needed = needed.union(gate.when.bits)
        elif gate.name == "measure":
            needed = needed - {gate.bit}
    return after[::-1]


class _Writer:
    def __init__(self, qubits: int, misreading: Mapping[int, Floats]) -> None:
        self.operations: list[Gate | Applied] = []
        self.wires, self._qubits, self._misreading = qubits, qubits, misreading
        self._holders: dict[int, int] = {}  # The wire of each bit that is still needed.

    def gate(self, gate: Gate) -> None:
        self._vacate(gate.qubits)
        when, bare = gate.when, gate._replace(when=None)
        if when is None:
            self.operations.append(gate)
        elif gate.name == "x" and len(when.bits) == 1 and when.values == (1,):
            self.operations.append(Gate("cx", (self._holder(when.bits[0]), *gate.qubits)))
        elif all(angle.parameter is None for angle in gate.angles):
            self.channel(_constant(gate.name, *(angle.offset for angle in gate.angles)), gate.qubits, when)
        else:
            # Half the rotation and half back cancel, unless the way back lies between two flips of its axis.
            flip = Gate("z" if gate.name == "rx" else "x", gate.qubits, when=when)
            for share in 0.5, -0.5:
                self.gate(bare._replace(angles=(gate.angles[0].scaled(share),)))
                self.gate(flip)

    def channel(self, channel: Channel, qubits: tuple[int, ...], when: Condition | None) -> None:
        self._vacate(qubits)
        if when is not None:
            channel = _conditional(channel, len(when.bits), when.values)
            qubits = (*qubits, *map(self._holder, when.bits))
        self.operations.append(Applied(channel, qubits))

    def measure(self, gate: Gate, *, needed: bool) -> None:
        assert gate.bit is not None
        (qubit,), confusion = gate.qubits, self._misreading.get(gate.qubits[0])
        if not needed or (gate.when is None and confusion is None):
            self.channel(_dephasing(), gate.qubits, gate.when)
            if needed:
                self._holders[gate.bit] = qubit
            return
        self._vacate([self._holder(gate.bit)])
        chances = np.eye(2) if confusion is None else confusion
        self.channel(_recording(*chances.flat), (qubit, self._holder(gate.bit)), gate.when)

    def keep_only(self, bits: frozenset[int]) -> None:
        """Free the wires of all other bits."""
        for bit in [bit for bit in self._holders if bit not in bits]:
            if (wire := self._holders.pop(bit)) >= self._qubits:
                self.operations.append(Gate("reset", (wire,)))

    def _holder(self, bit: int) -> int:
        """The wire of a bit. One that was never measured gets a free wire, which is 0 as the bit is."""
        if bit not in self._holders:
            self._holders[bit] = next(w for w in count(self._qubits) if w not in self._holders.values())
            self.wires = max(self.wires, self._holders[bit] + 1)
        return self._holders[bit]

    def _vacate(self, qubits: Sequence[int]) -> None:
        """Copy the bits that these qubits hold to wires of their own."""
        for bit, wire in list(self._holders.items()):
            if wire in qubits and wire < self._qubits:
                del self._holders[bit]
                self.operations.append(Gate("cx", (wire, self._holder(bit))))


def _unit(row: int, column: int, size: int = 2) -> Floats:
    """The matrix |row><column|."""
    return np.outer(np.eye(size)[row], np.eye(size)[column])


@lru_cache(maxsize=64)
def _noise(noise: Noise) -> Channel:
    return Channel(SuperOp(Kraus(list(noise.kraus))))


@lru_cache(maxsize=1024)
def _constant(name: str, *angles: float) -> Channel:
    return Channel(SuperOp(STANDARD[name].base_class(*angles)))


@cache
def _dephasing() -> Channel:
    return Channel(SuperOp(Kraus([_unit(0, 0), _unit(1, 1)])))


@lru_cache(maxsize=64)
def _recording(*chances: float) -> Channel:
    """Measures its first qubit into its second, which gets 1 from 0 by the second of the four chances."""
    operators = [
        np.sqrt(chances[2 * state + read]) * np.kron(_unit(read, earlier), _unit(state, state))
        for state, read, earlier in np.ndindex(2, 2, 2)
    ]
    return Channel(SuperOp(Kraus(operators)))


@lru_cache(maxsize=256)
def _conditional(channel: Channel, bits: int, values: tuple[int, ...]) -> Channel:
    """The channel on the first qubits, where so many further ones hold one of these values."""
    nothing = SuperOp(Operator(np.eye(channel.map.dim[0])))
    branches = (
        SuperOp(Operator(_unit(value, value, 2**bits))).tensor(channel.map if value in values else nothing)
        for value in range(2**bits)
    )
    return Channel(reduce(add, branches))
