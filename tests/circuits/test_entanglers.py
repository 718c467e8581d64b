import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import UnitaryGate, real_amplitudes, zz_feature_map
from qiskit.quantum_info import Operator, random_unitary
from qiskit.transpiler import CouplingMap

from qexp.circuits.entanglers import count_entanglers, without_entanglers
from qexp.errors import UserError


def test_a_nested_gate_loses_its_entanglers_and_keeps_its_weights_on_the_right_qubits():
    inner = QuantumCircuit(3)
    inner.append(real_amplitudes(2, reps=1).to_gate(), [2, 0])
    circuit = QuantumCircuit(4)
    circuit.append(inner.to_instruction(), [1, 2, 3])
    wanted = QuantumCircuit(4)
    wanted.ry(1 + 3, 3)
    wanted.ry(2 + 4, 1)
    assert count_entanglers(circuit) == 1
    assert Operator(without_entanglers(circuit).assign_parameters([1, 2, 3, 4])).equiv(wanted)


def test_gates_on_several_qubits_that_cannot_entangle_stay():
    circuit = QuantumCircuit(2)
    circuit.append(UnitaryGate(random_unitary(2, seed=0).tensor(random_unitary(2, seed=1))), [0, 1])
    circuit.barrier()
    circuit.swap(0, 1)
    assert count_entanglers(circuit) == 0
    assert Operator(without_entanglers(circuit)).equiv(circuit)


def test_what_is_left_of_a_feature_map_makes_product_states():
    circuit = QuantumCircuit(2)
    circuit.append(zz_feature_map(2).to_gate(), [0, 1])
    state = Operator(without_entanglers(circuit).assign_parameters([0.3, 0.9])).data[:, 0]
    assert np.linalg.matrix_rank(state.reshape(2, 2), tol=1e-10) == 1


def test_a_routed_circuit_is_refused():
    line = CouplingMap.from_line(3)
    circuit = real_amplitudes(3, entanglement="full")
    routed = transpile(circuit, coupling_map=line, basis_gates=["ry", "cx"], optimization_level=0)
    with pytest.raises(UserError, match="before transpiling"):
        without_entanglers(routed)
