"""An estimator gradient for qiskit-machine-learning, by the adjoint method."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.primitives import BaseEstimatorV2
from qiskit.providers import Options
from qiskit.quantum_info.operators.base_operator import BaseOperator
from qiskit_machine_learning.gradients import BaseEstimatorGradient, EstimatorGradientResult

from qexp.arrays import Floats
from qexp.errors import UserError, require
from qexp.primitives.compiling import Compiled, Compiler, terms_of
from qexp.primitives.estimator import Estimator
from qexp.primitives.finished_job import FinishedJob

Chosen = Sequence[Parameter] | None
"""The parameters to differentiate in; None is all those of the circuit."""


class AdjointGradient(BaseEstimatorGradient):
    """Exact gradients, in one pass back through the circuit however many parameters it has.

    Args:
        estimator: Optional, so that it can be made as the library's gradients are. It must be an
            `Estimator` of this package, whose precision adds no noise to the gradient.

    Example:
        >>> from qiskit.quantum_info import SparsePauliOp
        >>> circuit = QuantumCircuit(1)
        >>> _ = circuit.ry(Parameter("angle"), 0)
        >>> AdjointGradient().run([circuit], [SparsePauliOp("Z")], [[1.0]]).result().gradients[0].round(4)
        array([-0.8415])
    """

    def __init__(self, estimator: BaseEstimatorV2 | None = None) -> None:
        require(
            estimator is None or isinstance(estimator, Estimator),
            f"AdjointGradient simulates exactly, and would not use this {type(estimator).__name__}: leave it "
            "out, or use ParamShiftEstimatorGradient.",
        )
        super().__init__(estimator or Estimator())
        self._compiler = Compiler()

    @property
    def options(self) -> Options:
        """There are none."""
        return Options()

    def run(
        self,
        circuits: QuantumCircuit | Sequence[QuantumCircuit],
        observables: BaseOperator | Sequence[BaseOperator],
        parameter_values: Sequence[Sequence[float]] | Floats,
        parameters: Sequence[Chosen] | None = None,
        **options: Any,
    ) -> FinishedJob:
        """The gradient of each circuit's observable at its values, in the parameters chosen for it."""
        # The base class would check each row's parameters, which takes longer than the gradients.
        circuits = [circuits] if isinstance(circuits, QuantumCircuit) else list(circuits)
        observables = [observables] if isinstance(observables, BaseOperator) else list(observables)
        chosen = [None] * len(circuits) if parameters is None else list(parameters)
        return FinishedJob(self._run(circuits, observables, parameter_values, chosen, **options))

    def _run(
        self,
        circuits: Sequence[QuantumCircuit],
        observables: Sequence[BaseOperator],
        parameter_values: Sequence[Sequence[float]] | Floats,
        parameters: Sequence[Chosen],
        **options: Any,
    ) -> EstimatorGradientResult:
        given = [name for name, value in options.items() if name != "precision" or value]  # 0 is exact.
        require(not given, f"AdjointGradient is exact, and takes no {', '.join(given)}: leave that out.")
        lengths = [len(each) for each in (circuits, observables, parameter_values, parameters)]
        require(
            len(set(lengths)) == 1,
            f"The lists of circuits, observables, values and parameters have the lengths {lengths}: give "
            "one of each for every gradient.",
        )
        batches = defaultdict(list)
        for row, parts in enumerate(zip(circuits, observables, parameters, strict=True)):
            batches[tuple(map(id, parts))].append(row)
        gradients, metadata = dict[int, Floats](), dict[int, Sequence[Parameter]]()
        compiled = self._compiler.each([circuits[rows[0]] for rows in batches.values()])
        for rows, program in zip(batches.values(), compiled, strict=True):
            circuit, chosen = circuits[rows[0]], parameters[rows[0]]
            values = _values(circuit, [parameter_values[row] for row in rows])
            gradient = _gradient(program, circuit, observables[rows[0]], values)
            if chosen is not None:
                gradient = gradient[:, _columns(circuit, chosen)]
            gradients.update(zip(rows, gradient, strict=True))
            metadata.update(dict.fromkeys(rows, circuit.parameters if chosen is None else chosen))
        order = range(len(circuits))
        return EstimatorGradientResult(
            gradients=[gradients[row] for row in order],
            metadata=[{"parameters": metadata[row]} for row in order],
            options=self.options,
        )


def _values(circuit: QuantumCircuit, rows: Sequence[Any]) -> Floats:
    for length in set(map(len, rows)) - {circuit.num_parameters}:
        raise UserError(f"The circuit has {circuit.num_parameters} parameters, and a row {length} values.")
    return np.array(rows, dtype=float)


def _gradient(program: Compiled, circuit: QuantumCircuit, observable: BaseOperator, values: Floats) -> Floats:
    """(rows, parameters)."""
    require(
        observable.num_qubits == circuit.num_qubits,
        f"The observable acts on {observable.num_qubits} qubits and the circuit has {circuit.num_qubits}: "
        "pad it with I, or call its apply_layout.",
    )
    read = program.observables((terms_of(observable),))
    expectations, pullback = program.bind(values).expectations_vjp(np.empty(0), read)
    return pullback(np.ones_like(expectations))[1]


def _columns(circuit: QuantumCircuit, chosen: Sequence[Parameter]) -> list[int]:
    column = {parameter: number for number, parameter in enumerate(circuit.parameters)}
    try:
        return [column[parameter] for parameter in chosen]
    except KeyError as error:
        raise UserError(f"The circuit has no parameter '{error.args[0]}': choose among its own.") from None
