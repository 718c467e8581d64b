"""The engine inside other libraries: qiskit-machine-learning's networks, and a PyTorch training step."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN

from qexp.primitives import AdjointGradient, Estimator, Sampler
from scripts.bench.harness import Case, Contender, Run

_QUBITS, _LAYERS = 4, 3
_PENNYLANE = {"default.qubit": "backprop", "lightning.qubit": "adjoint"}


def cases() -> Iterator[Case]:
    """Each network is built, and its circuit compiled, before the timing starts."""
    ours = {"estimator": Estimator(), "gradient": AdjointGradient()}
    yield Case(
        name="EstimatorQNN.backward, 100 rows",
        size=100,
        ours=partial(_network, EstimatorQNN, "backward", ours),
        peers=[Contender("its defaults", partial(_network, EstimatorQNN, "backward", {}))],
        target=200,
    )
    yield Case(
        name="EstimatorQNN.forward, 100 rows",
        size=100,
        ours=partial(_network, EstimatorQNN, "forward", ours | {"default_precision": 0}),
        peers=[
            Contender("its defaults", partial(_network, EstimatorQNN, "forward", {"default_precision": 0}))
        ],
    )
    yield Case(
        name="SamplerQNN.forward, 100 rows",
        size=100,
        ours=partial(_network, SamplerQNN, "forward", {"sampler": Sampler(seed=0)}),
        peers=[Contender("its defaults", partial(_network, SamplerQNN, "forward", {}))],
        tolerance=6 * np.sqrt(0.5 / 1024),  # six deviations of the gap between two sampled probabilities
    )
    for rows in 32, 256:
        yield Case(
            name=f"PyTorch training step, {rows} rows",
            size=rows,
            ours=partial(_training_step, _our_layer),
            peers=[
                Contender(f"PennyLane's TorchLayer on {device}", partial(_training_step, layer))
                for device, layer in ((name, partial(_pennylane_layer, name)) for name in _PENNYLANE)
            ],
            target=25,
        )


def _network(kind: Any, method: str, options: dict[str, Any], rows: int) -> Run:
    features, ansatz = zz_feature_map(_QUBITS), real_amplitudes(_QUBITS, reps=_LAYERS)
    network = kind(
        circuit=features.compose(ansatz),
        input_params=features.parameters,
        weight_params=ansatz.parameters,
        **options,
    )
    rng = np.random.default_rng(0)
    X, weights = rng.uniform(0, 1, (rows, _QUBITS)), rng.uniform(0, 6, ansatz.num_parameters)
    if method == "backward":
        return lambda: network.backward(X, weights)[1:]
    return lambda: (network.forward(X, weights),)


def _our_layer(start: Any) -> Any:
    """PennyLane's `AngleEmbedding` and `StronglyEntanglingLayers`, with Z read on each qubit."""
    from qexp.layers import TorchLayer

    x, w, circuit = (
        ParameterVector("x", _QUBITS),
        ParameterVector("w", start.numel()),
        QuantumCircuit(_QUBITS),
    )
    angles = iter(w)
    for qubit in range(_QUBITS):
        circuit.rx(x[qubit], qubit)
    for layer in range(_LAYERS):
        for qubit in range(_QUBITS):
            for rotation in circuit.rz, circuit.ry, circuit.rz:
                rotation(next(angles), qubit)
        for qubit in range(_QUBITS):
            circuit.cx(qubit, (qubit + layer % (_QUBITS - 1) + 1) % _QUBITS)
    observables = [("I" * qubit + "Z").ljust(_QUBITS, "I")[::-1] for qubit in range(_QUBITS)]
    return TorchLayer(circuit, x, w, observables, initial_weights=start.flatten())


def _pennylane_layer(device: str, start: Any) -> Any:
    import pennylane as qml

    @qml.qnode(qml.device(device, wires=_QUBITS), diff_method=_PENNYLANE[device])
    def circuit(inputs: Any, weights: Any) -> Any:
        qml.AngleEmbedding(inputs, wires=range(_QUBITS))
        qml.StronglyEntanglingLayers(weights, wires=range(_QUBITS))
        return [qml.expval(qml.Z(qubit)) for qubit in range(_QUBITS)]

    return qml.qnn.TorchLayer(circuit, {"weights": tuple(start.shape)}, init_method={"weights": start})


def _training_step(quantum_layer: Callable[[Any], Any], rows: int) -> Run:
    """The loss, its gradient and an update, for a circuit between two linear layers."""
    import torch

    torch.set_default_dtype(torch.float64)
    torch.manual_seed(0)
    X, labels, start = torch.randn(rows, 8), torch.randint(2, (rows,)), torch.rand(_LAYERS, _QUBITS, 3)
    before, after = torch.nn.Linear(8, _QUBITS), torch.nn.Linear(_QUBITS, 2)
    model = torch.nn.Sequential(before, quantum_layer(start), after)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> tuple[Any, ...]:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(X), labels)
        loss.backward()
        optimizer.step()
        return loss.item(), *(group.grad.numpy().ravel() for group in optimizer.param_groups[0]["params"])

    return step
