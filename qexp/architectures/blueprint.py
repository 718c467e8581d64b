"""A quantum model: a circuit, the map from rows to its angles, and a read-out."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures.base import Bound, Context, Network, is_built_in
from qexp.architectures.feeds import Feed
from qexp.architectures.pauli_readout import PauliReadout
from qexp.architectures.programs import Parametrised
from qexp.arrays import Floats
from qexp.circuits.entanglers import count_entanglers, without_entanglers
from qexp.circuits.limits import check_qubits
from qexp.circuits.readouts import Readout
from qexp.engines.counting import Counts, circuits_per_row
from qexp.engines.reading.wiring import logical_qubits, measured_qubits
from qexp.errors import UserError, require
from qexp.wording import counted


@dataclass(frozen=True, eq=False)
class Blueprint(Network, Parametrised):
    """A circuit whose `inputs` the feed fills from each row and whose `weights` are trained.

    The circuit may be anything that an engine compiles. Parameters may be given by name.

    Example:
        >>> from qexp.circuits.readouts import excited
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x, 0)
        >>> Blueprint(circuit, [x], [w], Readout(excited(1, [0]), "binary")).resources()
        {'qubits': 1, 'weights': 1, 'entanglers': 0, 'depth': 1}
    """

    readout: Readout
    feed: Feed = field(default_factory=Feed)

    def __post_init__(self) -> None:
        # A copy, so that a fitted model stays as it is when its author goes on editing the circuit.
        object.__setattr__(self, "circuit", self.circuit.copy())
        for role in "inputs", "weights":
            found = [
                self.circuit.get_parameter(given, Parameter(given)) if isinstance(given, str) else given
                for given in getattr(self, role)
            ]
            object.__setattr__(self, role, tuple(found))
        check_qubits(self.qubits)
        if not isinstance(self.readout, PauliReadout):
            self._match_outcomes()

    def _match_outcomes(self) -> None:
        """A table with a line for each outcome of all the qubits reads them all, whatever is measured."""
        bits = len(measured_qubits(self.circuit)) if self.circuit.num_clbits else self.qubits
        if self.readout.qubits == bits:
            return
        require(
            self.readout.qubits in (self.qubits, self.circuit.num_qubits),
            f"The read-out has values for {counted(self.readout.qubits, 'qubit')}, and the circuit measures "
            f"{bits}: give it a line for each of the {2**bits} outcomes.",
        )
        bare = self.circuit.remove_final_measurements(inplace=False)
        if self.readout.qubits != self.qubits:  # the table is over a device's qubits, so the layout goes too
            bare = QuantumCircuit(bare.num_qubits).compose(bare)
        object.__setattr__(self, "circuit", bare)

    @property
    def qubits(self) -> int:
        return len(logical_qubits(self.circuit))

    def start(self, centroids: Floats, rng: np.random.Generator) -> Floats:
        return rng.uniform(-0.1, 0.1, len(self.weights))

    def fitted_to(self, rows: Floats) -> Self:
        feed = self.feed.fitted_to(rows)
        if feed is self.feed:
            return self
        fitted = copy(self.origin)  # which keeps the circuit, and so what was compiled for it
        object.__setattr__(fitted, "feed", feed)
        return fitted

    def traceable(self) -> Self | None:
        return self.origin if is_built_in(self) and is_built_in(self.readout) else None

    def as_classifier(self, classes: int) -> Self:
        copies = self.feed.copies(classes)
        readout = self.readout.as_class_scores(copies)
        outputs = 2 if readout.link == "binary" else copies * len(readout.ranges()[0])
        require(
            outputs == classes,
            f"The read-out gives {counted(outputs, 'value')} for each row, and there are {classes} classes: "
            "give it one observable for each class, or one with the link `binary`.",
        )
        return self if readout is self.readout else replace(self, readout=readout)

    def encode(self, rows: Floats, context: Context) -> Floats:
        """(rows, copies, inputs) angles."""
        angles = np.asarray(self.feed.angles(rows, context))
        shape = len(rows), self.feed.copies(len(context.centroids)), len(self.inputs)
        if angles.shape != (shape[0] * shape[1], shape[2]):
            raise UserError(
                f"The circuit has {counted(shape[2], 'input')}, and its feed made angles of shape "
                f"{angles.shape} from {counted(len(rows), 'row')} of {counted(rows.shape[1], 'component')}. "
                "Give it an input for each component."
            )
        return angles.reshape(shape)

    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        program = self.program(context.engine)
        read, read_vjp = self.readout.read, self.readout.read_vjp

        def bind(angles: Floats) -> Bound:
            rows, copies, inputs = angles.shape
            batch = program.bind(angles.reshape(rows * copies, inputs))
            outputs = partial(read, batch, copies=copies)
            return Bound(outputs, partial(read_vjp, batch, copies=copies), outputs)

        return bind

    def circuit_counts(self) -> tuple[int, int]:
        """The circuits that one copy of a row takes on a device: for its outputs, and with their gradient."""
        counts = self._counts()
        return counts.forward, counts.gradient

    def circuits_to_encode(self) -> int:
        """The circuits that `encode` takes for one row."""
        return self.feed.own_circuits()

    def _counts(self) -> Counts:
        observables = self.readout.operators if isinstance(self.readout, PauliReadout) else None
        return circuits_per_row(self.circuit, self.inputs, self.weights, observables)

    def resources(self) -> dict[str, int]:
        return {
            "qubits": self.qubits,
            "weights": len(self.weights),
            "entanglers": count_entanglers(self.circuit),
            "depth": self.circuit.depth(),
        }

    def without_entanglers(self) -> Self:
        """The same model with every entangling gate removed."""
        return replace(self, circuit=without_entanglers(self.circuit))
