"""Compiled circuits, remembered by what they hold, since a `QuantumCircuit` can be edited between calls."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from qiskit.circuit import QuantumCircuit
from qiskit.primitives import ObservablesArray
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from qexp.arrays import Floats
from qexp.engines import BatchedEngine
from qexp.engines.base import Batch, Program
from qexp.engines.observables import Observables
from qexp.engines.reading.unrolling import unroll
from qexp.engines.reading.wiring import logical_qubits, wired

if TYPE_CHECKING:
    from qexp.primitives.trajectories import Trajectories

_KEPT_CIRCUITS, _KEPT_OBSERVABLES = 64, 256

Terms = tuple[tuple[str, complex], ...]
"""An observable, as its labels and their coefficients."""


class Compiled:
    """A circuit in which every parameter is an input, so that each row has its own values and gradient.

    Attributes:
        measured: The classical bit behind each bit of an outcome, least significant first.
        records: Whether a measurement in mid-circuit leaves its result in a further bit.
        wires: The qubits that are simulated.
    """

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._circuit, wiring = circuit.copy(), wired(circuit)[0]
        self.measured, self.wires = wiring.bits, len(wiring.physical)
        self.records = any(step.clbits[0] not in wiring.bits for step in unroll(circuit) if step.clbits)
        self.observables = lru_cache(_KEPT_OBSERVABLES)(self._observables)

    @cached_property
    def _program(self) -> Program:
        return BatchedEngine().compile(self._circuit, list(self._circuit.parameters), [])

    @cached_property
    def trajectories(self) -> "Trajectories":
        """What samples a circuit that `records`."""
        from qexp.primitives.trajectories import Trajectories  # Aer loads only for such a circuit.

        return Trajectories(self._circuit)

    def bind(self, values: Floats) -> Batch:
        """The circuit at (rows, parameters) values, which are in the order of `circuit.parameters`."""
        return self._program.bind(values)

    def _observables(self, given: tuple[Terms, ...]) -> Observables:
        return Observables.of([SparseObservable.from_list(list(terms)) for terms in given])


class Compiler:
    """Keeps the circuits that one primitive compiled last. A copy of it starts empty."""

    def __init__(self) -> None:
        self._compiled: Callable[[_Content], Compiled] = lru_cache(_KEPT_CIRCUITS)(_compile)

    def __reduce__(self) -> tuple:
        return Compiler, ()

    def each(self, circuits: Sequence[QuantumCircuit]) -> Iterator[Compiled]:
        """Each circuit, compiled. One that stands several times in a row is read once."""
        last, compiled = None, None
        for circuit in circuits:
            if compiled is None or circuit is not last:
                last, compiled = circuit, self._compiled(_Content(circuit))
            yield compiled


def terms_of(observable: Any) -> Terms:
    """An observable in a form that can be a key. It is a mapping of labels, or any that a primitive takes."""
    if isinstance(observable, SparsePauliOp):
        return tuple(observable.to_list())
    if not isinstance(observable, Mapping):
        observable = ObservablesArray.coerce(observable)[()]
    return tuple(observable.items())


class _Content:
    """A circuit as a key: equal to another if all its gates are, down to those inside custom ones."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.circuit = circuit
        steps = [(name, qubits, tuple(values), *rest) for name, qubits, values, *rest in unroll(circuit)]
        self._parts: Hashable = circuit.num_qubits, *logical_qubits(circuit), *circuit.parameters, *steps

    def __hash__(self) -> int:
        return hash(self._parts)

    def __eq__(self, other: Any) -> bool:
        return self._parts == other._parts


def _compile(content: _Content) -> Compiled:
    return Compiled(content.circuit)
