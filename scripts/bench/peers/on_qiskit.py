"""Aer and qiskit-machine-learning."""

from functools import cached_property
from typing import Any

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import kraus_error
from qiskit_aer.primitives import SamplerV2

from qexp.arrays import Floats
from qexp.engines import AerEngine
from qexp.engines.reading.gates import STANDARD, decompose
from scripts.bench.peers import Peer, value

SHOTS = 1024


class QiskitPeer(Peer):
    """Rebuilds the circuit from gates that Aer binds correctly."""

    @cached_property
    def _parameters(self) -> tuple[ParameterVector, ParameterVector]:
        return ParameterVector("x", self.circuit.inputs), ParameterVector("w", self.circuit.weights)

    def _build(self, weights: Any, channel: Any = None) -> QuantumCircuit:
        circuit, values = QuantumCircuit(self.circuit.qubits), [*self._parameters[0], *weights]
        for gate in self.circuit.gates:
            for name, qubits, angles, *_ in decompose(gate):
                circuit.append(
                    STANDARD[name].base_class(*(value(a, values.__getitem__) for a in angles)), qubits
                )
            for qubit in gate.qubits if channel else ():
                circuit.append(channel, [qubit])
        return circuit


class Aer(QiskitPeer):
    """One `AerSimulator.run` for all rows, with run-time parameter binding."""

    name = "Aer"

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        circuit = self._build(weights, self.noise and kraus_error(list(self.noise.kraus)).to_instruction())
        circuit.save_probabilities(range(circuit.num_qubits))
        simulator = AerSimulator(
            method="density_matrix" if self.noise else "statevector",
            runtime_parameter_bind_enable=True,
            max_parallel_threads=1,
        )
        columns = {x: X[:, i].tolist() for i, x in enumerate(self._parameters[0]) if circuit.has_parameter(x)}
        result = simulator.run(circuit, parameter_binds=[columns], shots=1).result()
        return np.array([row.data.probabilities for row in result.results])


class AerSampler(QiskitPeer):
    """Frequencies from one call of Aer's `SamplerV2`, with every row in one PUB."""

    name = "Aer's SamplerV2"

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        circuit = self._build(weights)
        circuit.measure_all()
        options = {"backend_options": {"runtime_parameter_bind_enable": True, "max_parallel_threads": 1}}
        job = SamplerV2(seed=1, options=options).run([(circuit, X)], shots=SHOTS)
        outcomes = job.result()[0].data.meas.array[:, :, 0]
        return np.array([np.bincount(row, minlength=2**circuit.num_qubits) for row in outcomes]) / SHOTS


class OnAerEngine(QiskitPeer):
    """qexp's own `AerEngine`, which can apply read-out noise to exact probabilities."""

    name = "Aer through AerEngine"

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        program = AerEngine(noise=self.noise).compile(self._build(self._parameters[1]), *self._parameters)
        return program.bind(X).probabilities(weights)


class MachineLearning(QiskitPeer):
    """`SamplerQNN` on the exact sampler, with its parameter-shift gradient."""

    name = "qiskit-machine-learning"

    @cached_property
    def _network(self) -> Any:
        from qiskit_machine_learning.neural_networks import SamplerQNN
        from qiskit_machine_learning.primitives import QMLSampler

        inputs, weights = self._parameters
        return SamplerQNN(
            circuit=self._build(weights), sampler=QMLSampler(), input_params=inputs, weight_params=weights
        )

    def probabilities(self, X: Floats, weights: Floats) -> Floats:
        return self._network.forward(X, weights)

    def gradient(self, X: Floats, weights: Floats, cotangent: Floats) -> tuple[Floats, Floats]:
        _, jacobian = self._network.backward(X, weights)
        return self.probabilities(X, weights), np.einsum("ro,row->w", cotangent, jacobian)
