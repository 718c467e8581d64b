"""Turns gates and channels into steps on a mixed state, which holds only the qubits that are in use."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import PTM, Operator

from qexp.arrays import Floats
from qexp.engines.batched.mixed.plan import DROP, ENTRY, FIXED, GROW, READ, ROTATE, SHRINK, SPREAD, TURN
from qexp.engines.batched.schedule import Factor
from qexp.engines.deferring import Applied, Channel
from qexp.engines.reading.gates import ROTATIONS, STANDARD, Gate, decompose

_ROUNDING = 1e-15
_OUTSIDE_SHRINK = np.array([[1, 0, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0]], bool)


class Chain(NamedTuple):
    """Factors on one qubit; `plan.CHAIN` describes it."""

    factors: tuple[Factor, ...]
    fresh: bool


class Move(NamedTuple):
    """A step before it has a place in memory; `plan.STEP` describes the fields."""

    kind: int
    size: int
    flip: int = 0
    mask: int = 0
    chain: int = 0
    others: int = 0
    xs: int = 0
    zs: int = 0
    first: int = 0
    last: int = 0


class MixedSchedule:
    """Collects steps. What lies on a qubit between two CX gates waits, and becomes one chain.

    Equal chains and tables are stored once, so that the repeats of a recurrent circuit share them.

    Attributes:
        chains: Each one's number.
        fixed: The number of each constant (3, 4) map, by its bytes.
        results: How many values are read.
    """

    def __init__(self) -> None:
        self.steps: list[Move] = []
        self.chains: dict[Chain, int] = {}
        self.fixed: dict[bytes, int] = {}
        self.places: list[int] = []
        self.entries: list[tuple] = []
        self.results = 0
        self._flips: dict[int, int] = {}  # For each qubit in the state.
        self._masks: dict[int, int] = {}
        self._waiting: dict[int, list[Factor | Floats]] = {}
        self._spans: dict[tuple[int, ...], int] = {}
        self._spreads: dict[tuple, tuple[int, int]] = {}

    @property
    def _size(self) -> int:
        return 2 ** len(self._flips)

    def add(self, operation: Gate | Applied) -> None:
        """Add a reset, a standard gate or a channel."""
        if isinstance(operation, Applied):
            self._channel(*operation)
        elif operation.name == "reset":
            self._drop(operation.qubits[0])
        else:
            for piece in decompose(operation):
                self._gate(piece)

    def read(self, qubits: Sequence[int], *, strings: bool) -> None:
        """Read Z on each of these qubits, or else all the `strings` of I and Z on them."""
        self._flush_all(qubits)
        masks, first = [self._masks[qubit] for qubit in qubits], self.results
        if strings:
            zs, count = self._span(masks), 2 ** len(masks)
        else:
            zs, count = len(self.places), len(masks)
            self.places += masks
        self.results += count
        self.steps.append(Move(READ, self._size, others=count, zs=zs, first=first, last=self.results))

    def _gate(self, gate: Gate) -> None:
        qubit = gate.qubits[-1]
        if gate.name == "cx":
            self._relabel(*gate.qubits)
        elif gate.name == "cz":
            self._wait(qubit, _gate_map("h"))
            self._relabel(*gate.qubits)
            self._wait(qubit, _gate_map("h"))
        elif gate.angles and gate.angles[0].parameter is not None:
            self._wait(qubit, Factor(ROTATIONS.index(gate.name), gate.angles[0]))
        else:
            self._wait(qubit, _gate_map(gate.name, *(angle.offset for angle in gate.angles)))

    def _wait(self, qubit: int, factor: Factor | Floats) -> None:
        chain = self._waiting.setdefault(qubit, [])
        if isinstance(factor, np.ndarray) and chain and isinstance(earlier := chain[-1], np.ndarray):
            factor = factor @ earlier
            chain.pop()
            if np.abs(factor - np.eye(4)).max() < _ROUNDING:
                return
        chain.append(factor)

    def _relabel(self, control: int, target: int) -> None:
        self._flush_all((control, target))
        self._flips[control] ^= self._flips[target]
        self._masks[target] ^= self._masks[control]

    def _flush_all(self, qubits: Sequence[int]) -> None:
        joining = [qubit for qubit in qubits if qubit not in self._flips]
        # Whatever waits runs before the state grows, at a quarter of the cost.
        for qubit in [*self._flips, *joining] if joining else qubits:
            self._flush(qubit)

    def _flush(self, qubit: int) -> None:
        waiting, fresh = self._waiting.pop(qubit, []), qubit not in self._flips
        if fresh:
            self._flips[qubit] = self._masks[qubit] = self._size
        elif not waiting:
            return
        kind = GROW if fresh else self._kind(waiting)
        chain = self.chains.setdefault(Chain(tuple(map(self._factor, waiting)), fresh), len(self.chains))
        self.steps.append(Move(kind, self._size, self._flips[qubit], self._masks[qubit], chain))

    def _kind(self, chain: list[Factor | Floats]) -> int:
        if all(isinstance(factor, Factor) or _is_rotation(factor) for factor in chain):
            return ROTATE
        # A SHRINK step overwrites the state, from which the gradient would undo a rotation before it.
        earlier = next(step.kind for step in reversed(self.steps) if step.kind != READ)
        return SHRINK if _only_shrinks(chain) and earlier != ROTATE else TURN

    def _factor(self, factor: Factor | Floats) -> Factor:
        if isinstance(factor, Factor):
            return factor
        return Factor(FIXED, mask=self.fixed.setdefault(factor[1:].tobytes(), len(self.fixed)))

    def _drop(self, qubit: int) -> None:
        """What waits on a qubit that is reset can change nothing, so it never runs."""
        self._waiting.pop(qubit, None)
        if qubit in self._flips:
            self.steps.append(self._on_others(DROP, [qubit]))
            others = [other for other in self._flips if other != qubit]
            self._flips = {other: 1 << bit for bit, other in enumerate(others)}
            self._masks = dict(self._flips)

    def _channel(self, channel: Channel, qubits: tuple[int, ...]) -> None:
        if len(qubits) == 1:
            self._wait(qubits[0], _channel_map(channel))
            return
        self._flush_all(qubits)
        frame = tuple((self._flips[qubit] * self._size, self._masks[qubit]) for qubit in qubits)
        if (channel, frame) not in self._spreads:
            first = len(self.entries)
            self.entries += _entries(_channel_map(channel), frame).tolist()
            self._spreads[channel, frame] = first, len(self.entries)
        first, last = self._spreads[channel, frame]
        self.steps.append(self._on_others(SPREAD, qubits)._replace(first=first, last=last))

    def _on_others(self, kind: int, qubits: Sequence[int]) -> Move:
        """A step that goes through the strings of all the qubits but these."""
        others = [qubit for qubit in self._flips if qubit not in qubits]
        xs, zs = (self._span(bits[qubit] for qubit in others) for bits in (self._flips, self._masks))
        return Move(kind, self._size, others=2 ** len(others), xs=xs, zs=zs)

    def _span(self, addresses: Iterable[int]) -> int:
        """Where `places` holds the XOR of each subset of these addresses."""
        key = tuple(addresses)
        if key not in self._spans:
            self._spans[key], span = len(self.places), [0]
            for address in key:
                span += [earlier ^ address for earlier in span]
            self.places += span
        return self._spans[key]


def _is_rotation(matrix: Floats) -> bool:
    return np.abs(matrix.T @ matrix - np.eye(4)).max() < 10 * _ROUNDING


def _only_shrinks(chain: list[Factor | Floats]) -> bool:
    if len(chain) > 1 or isinstance(chain[0], Factor):
        return False
    return np.abs(chain[0][1:][_OUTSIDE_SHRINK]).max() < _ROUNDING


@lru_cache(maxsize=4096)
def _gate_map(name: str, *angles: float) -> Floats:
    return PTM(Operator(STANDARD[name].base_class(*angles))).data.real


@lru_cache(maxsize=256)
def _channel_map(channel: Channel) -> Floats:
    """The matrix on Pauli strings. Their numbers have a digit for each qubit: I, X, Y and Z are 0 to 3."""
    return PTM(channel.map).data.real


def _entries(matrix: Floats, frame: Sequence[tuple[int, int]]) -> np.ndarray:
    """A channel's `ENTRY` records, given the address bits that X and Z flip on each of its qubits."""
    addresses, ys = np.zeros(1, int), np.zeros(1, int)
    for x, z in frame:
        addresses = np.concatenate([addresses, addresses ^ x, addresses ^ x ^ z, addresses ^ z])
        ys = np.concatenate([ys, ys, ys + 1, ys])
    signs = np.where(ys % 4 < 2, 1.0, -1.0)  # of i**ys, whose real or imaginary part is stored
    target, source = np.nonzero(np.abs(matrix) > _ROUNDING)
    odd, factors = (ys[source] + ys[target]) % 2, signs[source] * signs[target] * matrix[target, source]
    return np.rec.fromarrays([addresses[source], addresses[target], odd, factors], dtype=ENTRY)
