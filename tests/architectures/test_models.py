"""Each model against a circuit written out again from its definition, run with `qiskit.quantum_info`."""

import numpy as np
import pytest
from numpy.linalg import multi_dot
from qiskit import QuantumCircuit
from qiskit.circuit.library import CXGate, CZGate, RXGate, RYGate, RZGate
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, partial_trace
from scipy.special import softmax

from qexp import architectures as models
from qexp.architectures.base import Context
from qexp.engines import AerEngine, BatchedEngine
from qexp.errors import UserError

ENGINES = [BatchedEngine(), AerEngine()]


def embed(angles):
    circuit = QuantumCircuit(3)
    for k, angle in enumerate(angles):
        circuit.ry(angle, k % 3)
        circuit.rz(angle, k % 3)
    return circuit


def layers(kind, weights):
    circuit = QuantumCircuit(3)
    for w in np.reshape(weights, (-1, {"A": 6, "B": 7}[kind])):
        for q in range(3):
            circuit.ry(w[q], q)
            circuit.rz(w[3 + q], q)
        if kind == "A":
            circuit.cx([0, 1, 2], [1, 2, 0])
        else:
            circuit.rx(w[6], 2)
            circuit.cx([0, 1], [2, 2])
            circuit.cz([2, 2], [0, 1])
    return circuit


def pooled(w):
    circuit = layers("A", w[:6])
    circuit.cx(2, 1)
    for q in range(2):
        circuit.ry(w[6 + q], q)
        circuit.rz(w[8 + q], q)
    circuit.cx([0, 1], [1, 0])
    circuit.rz(w[10], 0)
    circuit.ry(w[11], 0)
    return circuit


def similarities(s):
    circuit = embed(np.pi * np.asarray(s))
    circuit.ry(np.pi * (s[0] - s[1]), 2)
    return circuit


def state(*circuits):
    vector = Statevector.from_label("000")
    for circuit in circuits:
        vector = vector.evolve(circuit)
    return vector


def shares(values):
    return np.asarray(values) / np.sum(values)


def qsvm(z, centroids):
    return shares([state(embed(z), embed(c).inverse()).probabilities()[0] for c in centroids])


def overlap(a, b):
    a, b = (np.append(v, 1) if len(v) == 1 else v for v in (a + np.pi / 2, b + np.pi / 2))
    return (a @ b) ** 2 / (a @ a) / (b @ b)


def expected(model, z, centroids, w):
    """One row's class scores, from its arctan angles."""
    if isinstance(model, models.Qsvm):
        return qsvm(z, centroids)
    if isinstance(model, models.Qnn | models.Qcnn):
        loaded = similarities(qsvm(z, centroids)) if model.similarity else embed(z)
        return state(loaded, layers("A", w) if isinstance(model, models.Qnn) else pooled(w)).probabilities(
            [0]
        )
    steps = np.split(np.arange(len(z)), model.timesteps)

    def unrolled(load, kind):
        return state(*(part for step in steps for part in (load(step), layers(kind, w))))

    if isinstance(model, models.QsvmRqnnV1):
        loads = [lambda t, c=c: embed(z[t]).compose(embed(c[t]).inverse()) for c in centroids]
        return shares([unrolled(load, "A").probabilities()[0] for load in loads])
    if isinstance(model, models.RqnnV1):
        return shares(unrolled(lambda t: embed(z[t]), "A").probabilities()[[0, 7]])
    if isinstance(model, models.RqnnV2):
        final = unrolled(lambda t: embed(z[t]), "B")
    else:
        final = unrolled(lambda t: similarities([overlap(z[t], c[t]) for c in centroids]), "B")
    return softmax([final.probabilities([0])[1], final.probabilities([1])[1]])


TABLE_VII = {
    models.Qsvm(): (0, 0),
    models.Qnn(): (12, 6),
    models.Qcnn(): (12, 6),
    models.Qnn(similarity=True): (12, 6),
    models.Qcnn(similarity=True): (12, 6),
    models.RqnnV1(): (12, 24),
    models.RqnnV2(): (14, 32),
    models.QsvmRqnnV1(): (12, 24),
    models.QsvmRqnnV2(): (14, 32),
}
OTHER_DEPTHS = [
    kind(timesteps=timesteps, layers=depth)
    for kind in (models.QsvmRqnnV1, models.QsvmRqnnV2)
    for timesteps, depth in [(1, 3), (2, 1), (8, 4)]
]
CONVOLUTIONAL = {
    models.Pqae(stages=3): (8, 8, 28, 42),
    models.Pqae(stages=2): (8, 8, 24, 36),
    models.Pqae(stages=1): (8, 8, 16, 24),
    models.Pqae(stages=0): (8, 8, 16, 16),
    models.Bqae(stages=2): (4, 7, 12, 18),
    models.Bqae(stages=1): (4, 6, 8, 12),
    models.Bqae(stages=0): (4, 4, 8, 8),
    models.Vqc(): (8, 8, 16, 16),
}


def bound(model, engine, components=8, classes=2, encoding="arctan"):
    rng = np.random.default_rng(0)
    rows, centroids = rng.normal(size=(3, components)), rng.normal(size=(classes, components))
    blueprint = model.blueprint(components, classes)
    weights = rng.uniform(-3, 3, len(blueprint.weights))
    return blueprint.prepare(Context(engine, encoding, centroids))(rows), rows, centroids, weights


@pytest.mark.parametrize("engine", ENGINES, ids=type)
@pytest.mark.parametrize("model", [*TABLE_VII, *OTHER_DEPTHS], ids=repr)
def test_classifier_scores_follow_the_definition(model, engine):
    network, rows, centroids, weights = bound(model, engine, classes=3 if model.multiclass else 2)
    wanted = [expected(model, np.arctan(row), np.arctan(centroids), weights) for row in rows]
    np.testing.assert_allclose(network.outputs(weights), wanted, rtol=0, atol=1e-10)


@pytest.mark.parametrize(("model", "counts"), TABLE_VII.items(), ids=repr)
def test_counts_are_those_of_table_vii(model, counts):
    found = model.blueprint(8).resources()
    assert (found["qubits"], found["weights"], found["entanglers"]) == (3, *counts)


def convolutional(model, angles, weights, width):
    """The outputs for one row, by the documented stages and with none of the model's own code."""
    circuit, supply = QuantumCircuit(width), iter(weights)
    active, unused, dropped = list(range(len(angles))), list(range(len(angles), width)), []

    def convolve():
        for qubit in active:
            circuit.rx(next(supply), qubit)
        for i in range(len(active)):
            circuit.cx(active[i], active[(i + 1) % len(active)])

    for qubit, angle in enumerate(angles):
        circuit.ry(angle, qubit)
    stages = getattr(model, "stages", 0)
    for _ in range(stages):
        convolve()
        half = len(active) // 2
        for i in range(half):
            circuit.cx(active[i + half], active[i])
        active, dropped = active[:half], active[half:] + dropped
    for _ in range(stages):
        source = unused if isinstance(model, models.Bqae) else dropped
        added = [source.pop(0) for _ in active]
        for kept, new in zip(active, added, strict=True):
            circuit.cx(kept, new)
        active = active + added
        convolve()
    if not stages:
        convolve()
        convolve()
    assert next(supply, None) is None
    final = Statevector(circuit)
    if isinstance(model, models.Vqc):
        return final.probabilities([active[-1]])
    return [np.pi * final.probabilities([qubit]) @ [1, -1] for qubit in active]


@pytest.mark.parametrize("engine", ENGINES, ids=type)
@pytest.mark.parametrize(("model", "counts"), CONVOLUTIONAL.items(), ids=repr)
def test_convolutional_outputs_follow_the_definition(model, counts, engine):
    components, resources = counts[0], model.blueprint(counts[0]).resources()
    assert tuple(resources[name] for name in ("qubits", "weights", "entanglers")) == counts[1:]
    network, rows, _, weights = bound(model, engine, components, encoding="raw")
    wanted = [convolutional(model, row, weights, counts[1]) for row in rows]
    np.testing.assert_allclose(network.outputs(weights), wanted, atol=1e-10)


def on(qubit, matrix):
    return Operator(np.eye(8)).compose(Operator(matrix), [qubit]).data


def between(control, target, gate):
    return Operator(np.eye(8)).compose(Operator(gate), [control, target]).data


def test_v1_can_read_its_entangler_as_the_operator_product_of_equation_42():
    model = models.QsvmRqnnV1(timesteps=1, layers=1, gate_order="product")
    network, rows, centroids, w = bound(model, BatchedEngine(), 3, encoding="none")
    turns = [on(q, RZGate(w[3 + q])) @ on(q, RYGate(w[q])) for q in range(3)]
    layer = multi_dot([between(0, 1, CXGate()), between(1, 2, CXGate()), between(2, 0, CXGate()), *turns])
    found = [abs(layer[0] @ state(embed(rows[0]), embed(c).inverse()).data) ** 2 for c in centroids]
    np.testing.assert_allclose(network.outputs(w)[0], shares(found), atol=1e-10)


def test_v2_can_read_equations_61_to_63_as_operator_products():
    model = models.QsvmRqnnV2(timesteps=1, layers=1, gate_order="product")
    network, rows, centroids, w = bound(model, BatchedEngine(), 2)
    s = np.pi * np.array([overlap(np.arctan(rows[0]), np.arctan(c)) for c in centroids])
    loading = [on(q, RYGate(s[q])) @ on(q, RZGate(s[q])) for q in range(2)] + [on(2, RYGate(s[0] - s[1]))]
    turns = [on(q, RYGate(w[q])) @ on(q, RZGate(w[3 + q])) for q in range(3)] + [on(2, RXGate(w[6]))]
    pairs = [(2, 1, CZGate()), (2, 0, CZGate()), (1, 2, CXGate()), (0, 2, CXGate())]
    final = Statevector(multi_dot([*(between(*pair) for pair in pairs), *turns, *loading])[:, 0])
    wanted = softmax([final.probabilities([0])[1], final.probabilities([1])[1]])
    np.testing.assert_allclose(network.outputs(w)[0], wanted, atol=1e-10)


@pytest.mark.parametrize(
    "model",
    [models.Pqae(), models.Bqae(), models.Vqc(), models.FidelityAutoencoder(), models.Dressed()],
    ids=repr,
)
def test_too_many_components_get_the_qubit_limit_before_any_memory_is_asked_for(model):
    with pytest.raises(UserError, match=r"has (52|27) qubits, and the limit is 20"):
        model.blueprint(52)


@pytest.mark.parametrize("model", [*list(TABLE_VII)[1:], models.Pqae(), models.Vqc()], ids=repr)
def test_gradients_match_finite_differences(model):
    network, _, _, weights = bound(model, BatchedEngine())
    outputs, pullback = network.vjp(weights)
    cotangent = np.random.default_rng(1).normal(size=outputs.shape)
    steps = 1e-6 * np.eye(len(weights))
    slopes = [
        np.vdot(cotangent, network.outputs(weights + h) - network.outputs(weights - h)) / 2e-6 for h in steps
    ]
    np.testing.assert_allclose(pullback(cotangent), slopes, atol=1e-6)


@pytest.mark.parametrize(("stages", "latent"), [(2, [0]), (1, [0, 1])])
def test_a_bqae_decoder_sees_only_the_latent_qubits(stages, latent):
    """Its outputs follow from the latent qubits' reduced state, with every other qubit set to 0."""
    model = models.Bqae(stages=stages)
    blueprint, (network, rows, _, weights) = (
        model.blueprint(4),
        bound(model, BatchedEngine(), 4, encoding="raw"),
    )
    circuit = blueprint.circuit.assign_parameters(
        dict(zip([*blueprint.inputs, *blueprint.weights], [*rows[0], *weights], strict=True))
    )
    width, encoder, decoder = circuit.num_qubits, circuit.copy_empty_like(), circuit.copy_empty_like()
    for gate in circuit.data:
        begun = decoder.data or any(circuit.find_bit(qubit).index >= 4 for qubit in gate.qubits)
        (decoder if begun else encoder).append(gate)
    kept = partial_trace(Statevector(encoder), range(len(latent), width))
    final = kept.expand(DensityMatrix.from_label("0" * (width - len(latent)))).evolve(decoder)
    wanted = [np.pi * final.probabilities([q]) @ [1, -1] for q in [*latent, *range(4, width)]]
    np.testing.assert_allclose(network.outputs(weights)[0], wanted, atol=1e-10)


def test_removing_entanglers_keeps_every_other_gate():
    blueprint = models.QsvmRqnnV2().blueprint(8)
    wanted = {
        name: count for name, count in blueprint.circuit.count_ops().items() if name not in ("cx", "cz")
    }
    assert blueprint.without_entanglers().circuit.count_ops() == wanted


def test_timesteps_must_divide_the_components():
    with pytest.raises(
        UserError, match=r"timesteps=3 does not divide the 8 components. Choose one of 1, 2, 4, 8"
    ):
        models.QsvmRqnnV1(timesteps=3).blueprint(8)
