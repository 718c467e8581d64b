"""A user's own Qiskit circuit as a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression, ParameterVector, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import HighLevelSynthesis

from qexp.architectures.base import Architecture, Context
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.feeds import Feed
from qexp.arrays import Floats
from qexp.circuits.readouts import Readout, excited
from qexp.errors import require


@dataclass(frozen=True, eq=False)
class Formulas(Feed):
    """Appends angles that are formulas of the inputs, such as a ZZ feature map's products.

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


@dataclass(frozen=True, eq=False)
class OwnCircuit(Architecture):
    """A classifier whose fault score is the probability that `qubit` reads 1.

    Attributes:
        inputs: The parameters that take a row's components. Every other parameter is a weight.
    """

    circuit: QuantumCircuit
    inputs: Sequence[Parameter]
    qubit: int = 0

    def width(self, features: int) -> int:
        return max(features, len(self.inputs))

    def design(self, components: int, classes: int) -> Blueprint:
        inputs, width = list(self.inputs), self.circuit.num_qubits
        require(
            components == len(inputs),
            f"The circuit has {len(inputs)} inputs and the rows have {components} components. "
            f"Reduce them first, as preprocessing.components={len(inputs)} does.",
        )
        require(0 <= self.qubit < width, f"qubit={self.qubit} is not one of the circuit's {width} qubits.")
        weights = [parameter for parameter in self.circuit.parameters if parameter not in inputs]
        unroll = HighLevelSynthesis(basis_gates=list(get_standard_gate_name_mapping()))
        flat = PassManager(unroll).run(self.circuit.remove_final_measurements(inplace=False))
        circuit, formulas, lifted = flat.copy_empty_like(), QuantumCircuit(1), ParameterVector("formula", 0)
        circuit.global_phase = 0

        def lift(angle: ParameterExpression | float) -> ParameterExpression | float:
            if (
                not isinstance(angle, ParameterExpression)
                or angle.is_symbol()
                or angle.parameters - set(inputs)
            ):
                return angle
            formulas.rz(angle, 0)
            lifted.resize(len(lifted) + 1)
            return lifted[-1]

        for instruction in flat.data:
            if instruction.is_parameterized():
                gate = instruction.operation.to_mutable()
                gate.params = [lift(angle) for angle in gate.params]
                instruction = instruction.replace(operation=gate, params=gate.params)
            circuit.append(instruction)
        feed = Formulas(formulas, [parameter.name for parameter in inputs])
        return Blueprint(
            circuit, [*inputs, *lifted], weights, Readout(excited(width, [self.qubit]), "binary"), feed
        )
