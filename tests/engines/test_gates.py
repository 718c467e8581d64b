import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit import Parameter
from qiskit.circuit.library import RYGate, UnitaryGate, real_amplitudes
from qiskit.quantum_info import Operator, random_unitary

from qexp.circuits.amplitudes import AmplitudeEncoding
from qexp.engines.reading.gates import STANDARD, Angle, Gate, decompose
from qexp.engines.reading.parsing import parse
from qexp.errors import UserError

x, w = Parameter("x"), Parameter("w")


def operator(gates, qubits, values=()):
    circuit = QuantumCircuit(qubits)
    for name, wires, angles, *_ in gates:
        numbers = [
            offset + (0 if index is None else slope * values[index]) for offset, slope, index in angles
        ]
        circuit.append(STANDARD[name].base_class(*numbers), wires)
    return Operator(circuit)


def test_angles_index_the_inputs_then_the_weights_whatever_their_names():
    x10, x2 = Parameter("x10"), Parameter("x2")
    circuit = QuantumCircuit(2, global_phase=w)
    circuit.u(2 * x2 + 1, -w / 4, x10, 1)
    circuit.barrier()
    circuit.crx(0.5, 1, 0)
    circuit.measure_all()
    assert parse(circuit, [x2, x10], [w]).gates[:4] == (
        2,
        2,
        1,
        (
            Gate("u", (1,), (Angle(1, 2, 0), Angle(0, -0.25, 2), Angle(0, 1, 1))),
            Gate("barrier", (0, 1)),
            Gate("crx", (1, 0), (Angle(0.5),)),
        ),
    )


def test_composite_gates_unroll_to_the_same_operator():
    ansatz, impostor = real_amplitudes(2, reps=1), QuantumCircuit(1, name="x")
    impostor.h(0)
    circuit = QuantumCircuit(3)
    circuit.append(ansatz.to_gate(), [2, 0])
    circuit.append(impostor.to_gate(), [1])
    circuit.append(ansatz.to_gate().inverse(), [1, 2])
    circuit.append(UnitaryGate(random_unitary(4, seed=0)), [0, 1])
    circuit.cx(0, 2, ctrl_state=0)
    circuit.append(RYGate(ansatz.parameters[0]).control(2, annotated=False), [0, 1, 2])
    values = [0.3, -1.2, 2.0, 0.7]
    gates = parse(circuit, [], ansatz.parameters).gates.gates
    assert operator(gates, 3, values).equiv(Operator(circuit.assign_parameters(values)))


@pytest.mark.parametrize(
    "name", [n for n, g in STANDARD.items() if isinstance(g, QiskitGate) and g.num_qubits]
)
def test_each_standard_gate_decomposes_to_itself(name):
    qubits, count = STANDARD[name].num_qubits, len(STANDARD[name].params)
    angles = (Angle(0.3, -2.0, 0), Angle(1.1), Angle(0.0, 1.0, 1), Angle(-0.4, 0.5, 0))[:count]
    gate, values = Gate(name, tuple(reversed(range(qubits))), angles), [0.7, -1.9]
    assert operator(decompose(gate), qubits, values).equiv(operator([gate], qubits, values))


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda c: c.append(QiskitGate("opaque", 1, []), [0]), "'opaque'"),
        (lambda c: c.ry(1j * x * w, 0), "not real"),
        (lambda c: (c.h(0), c.append(AmplitudeEncoding([x, w]), [0])), "'amplitude_encoding' comes after"),
        (lambda c: c.ry(x * Parameter("other"), 0), "'other', which is not listed"),
        (lambda c: c.rx(Parameter("stray"), 0), "'stray', which is not listed"),
        (lambda c: c.rx(Parameter("x"), 0), "'x', which is not listed"),
        (lambda c: c.rx(np.nan, 0), "not finite"),
    ],
)
def test_anything_else_is_refused_by_name(build, named):
    circuit = QuantumCircuit(1, 1)
    build(circuit)
    with pytest.raises(UserError, match=named):
        parse(circuit, [x], [w])


def test_a_parameter_is_an_input_or_a_weight_but_not_both():
    with pytest.raises(UserError, match="'x' is listed twice"):
        parse(QuantumCircuit(1), [x], [x])
