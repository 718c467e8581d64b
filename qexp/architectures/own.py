"""A user's own Qiskit circuit as a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures.base import Architecture, ClassWeight, Context, LossName, Network
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import Feed
from qexp.architectures.pauli_readout import PauliReadout, z_label
from qexp.architectures.starts import Start, starting_weights
from qexp.arrays import Floats
from qexp.circuits.amplitudes import storable
from qexp.engines.reading.gates import is_dynamic
from qexp.engines.reading.wiring import logical_qubits, wired
from qexp.errors import require
from qexp.wording import counted


@dataclass(frozen=True, eq=False, kw_only=True)
class GivenCircuit(Architecture):
    """A classifier whose circuit is given, and so takes a fixed number of components.

    Attributes:
        observable: What is measured: a Pauli label such as "ZZ", with qubit 0 on the right, a mapping
            from labels to coefficients, or a `SparsePauliOp`. Its range is mapped onto the fault score's,
            so that for a label the score is (1 + expectation) / 2.
        loss: `cross_entropy`, `squared`, or `linear`, which is one less the score of the row's own class.
        start: The starting weights: `small` draws from [-0.1, 0.1], `uniform` from [0, 2 pi]; or `zeros`,
            a number for each weight, or a .npy or text file of such numbers.
    """

    observable: Any = None
    loss: LossName = "cross_entropy"
    class_weight: ClassWeight = "balanced"
    start: Start = "small"
    pads = False

    def first_weights(self, network: Network, centroids: Floats, rng: np.random.Generator) -> Floats:
        return starting_weights(self.start, len(network.start(centroids, rng)), rng)

    def _is_fixed(self) -> bool:
        return False

    def _classifier(
        self,
        circuit: QuantumCircuit,
        inputs: Sequence[Parameter],
        weights: Sequence[Parameter],
        qubit: int | None,
        components: int,
    ) -> Blueprint:
        require(
            components == len(inputs),
            f"The circuit has {counted(len(inputs), 'input')} and the rows have "
            f"{counted(components, 'component')}. "
            + (
                f"Reduce them first, as preprocessing.components={len(inputs)} does."
                if components > len(inputs)
                else "Give a circuit with fewer inputs, or rows with more features."
            ),
        )
        return Blueprint(storable(circuit), inputs, weights, self._readout(circuit, qubit))

    def _readout(self, circuit: QuantumCircuit, qubit: int | None) -> PauliReadout:
        places = logical_qubits(circuit)
        width = len(places)
        if self.observable is not None:
            require(qubit is None, "Both a qubit and an observable are given: keep one of them.")
            readout = PauliReadout(self.observable, "binary")
            require(len(readout.observables) == 1, "Several observables are given: give one, or their sum.")
            if readout.qubits != circuit.num_qubits:  # `apply_layout` makes one as wide as the device
                readout.operators.on(width)
            low, high = (float(bound[0]) for bound in readout.ranges())
            require(high > low, "The observable is constant, so it tells no rows apart: give another.")
            return readout.rescaled(low, high - low)
        if qubit is None:
            wiring, steps = wired(circuit)
            require(
                wiring.bits or not is_dynamic(steps),
                "The circuit resets or measures on the way and measures no qubit at its end, so its result "
                "could be on any qubit: end it with a measurement, or give model.qubit or model.observable.",
            )
            qubit = wiring.measured[0]
        require(0 <= qubit < width, f"qubit={qubit} is not one of the circuit's {width} qubits.")
        identity, z = z_label(circuit.num_qubits), z_label(circuit.num_qubits, places[qubit])
        return PauliReadout({identity: 0.5, z: -0.5}, "binary")


@dataclass(frozen=True, eq=False)
class OwnCircuit(GivenCircuit):
    """A classifier from any circuit that an engine runs. By default the fault score is P(`qubit` reads 1).

    Attributes:
        inputs: The parameters that take a row's components. Every other parameter is a weight, in the
            order of `circuit.parameters`.
        qubit: By default the first that the circuit measures at its end, or qubit 0 if it measures none. In
            a transpiled circuit, qubits keep the numbers that they had before.

    Example:
        >>> from qexp import QuantumClassifier
        >>> x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(1)
        >>> _ = circuit.ry(w * x + np.pi / 2, 0)
        >>> model = QuantumClassifier(OwnCircuit(circuit, [x], start="zeros"), encoding="none")
        >>> model.fit([[-1], [1]], ["sound", "worn"]).weights_.round(1)
        array([1.6])
    """

    circuit: QuantumCircuit
    inputs: Sequence[Parameter]
    qubit: int | None = None

    def components_needed(self) -> int:
        return len(self.inputs)

    def design(self, components: int, classes: int) -> Blueprint:
        names = {given if isinstance(given, str) else given.name for given in self.inputs}
        weights = [parameter for parameter in self.circuit.parameters if parameter.name not in names]
        return self._classifier(self.circuit, list(self.inputs), weights, self.qubit, components)


@dataclass(frozen=True, eq=False)
class Formulas(Feed):
    """The feed of detectors that were saved when engines took no formulas: it appends their values.

    Attributes:
        formulas: Holds each formula as the angle of one gate.
        names: The inputs, in the order of the components.
    """

    formulas: QuantumCircuit
    names: Sequence[str]

    def angles(self, rows: Floats, context: Context) -> Floats:
        angles = context.angles(rows)
        columns = [angles]
        for instruction in self.formulas.data:
            formula = instruction.params[0]
            used = list(formula.parameters)
            values = angles[:, [self.names.index(parameter.name) for parameter in used]].tolist()
            columns.append(np.array([formula.bind_all(dict(zip(used, row, strict=True))) for row in values]))
        return np.column_stack(columns)
