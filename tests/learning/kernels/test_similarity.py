"""Kernels against Qiskit's own calculations, on every way of running them."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import Pauli, Statevector, state_fidelity

from qexp.circuits.channels import Noise
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.errors import UserError
from qexp.learning.kernels import (
    AdaptiveKernelClassifier,
    DensityAutoencoder,
    Embedding,
    FidelityKernel,
    KernelSvm,
    ProjectedKernel,
    RandomLayers,
)
from qexp.learning.qsvc import Qsvc

ROWS = np.random.default_rng(0).normal(scale=0.4, size=(60, 3))
LABELS = (ROWS[:, 0] + ROWS[:, 1] ** 2 > 0.2).astype(int)
EXACT = BatchedEngine()


def layers(rows=ROWS, **settings):
    return RandomLayers(**settings).embed(rows, np.random.default_rng(1))


def states(embedding, rows):
    bindings = [
        dict(zip(embedding.parameters(), each, strict=True)) for each in embedding.angles(rows, EXACT)
    ]
    return [Statevector(embedding.circuit.assign_parameters(binding)) for binding in bindings]


@pytest.mark.parametrize("engine", [EXACT, AerEngine()], ids=["batched", "aer"])
@pytest.mark.parametrize("embedding", [layers(), Embedding.of(zz_feature_map(3))], ids=["layers", "zz"])
def test_fidelities_are_those_of_quantum_info(embedding, engine):
    theirs = states(embedding, ROWS[:7])
    expected = np.array([[state_fidelity(a, b) for b in theirs] for a in theirs])
    kernel = FidelityKernel(embedding)
    np.testing.assert_allclose(kernel.matrix(ROWS[:7], None, engine), expected, atol=1e-10, rtol=0)
    np.testing.assert_allclose(
        kernel.matrix(ROWS[:4], ROWS[4:7], engine), expected[:4, 4:], atol=1e-10, rtol=0
    )


def test_a_large_symmetric_matrix_equals_the_general_one():
    rows, kernel = np.random.default_rng(2).normal(size=(300, 3)), FidelityKernel(layers(qubits=3))
    np.testing.assert_allclose(kernel.matrix(rows, None, EXACT), kernel.matrix(rows, rows, EXACT), atol=1e-12)


def test_the_projected_kernel_is_gaussian_in_each_qubits_paulis():
    embedding = Embedding.of(zz_feature_map(3))
    values = np.array(
        [
            [state.expectation_value(Pauli(axis), [qubit]).real for axis in "XYZ" for qubit in range(3)]
            for state in states(embedding, ROWS[:5])
        ]
    )
    expected = np.exp(-0.7 * ((values[:, None] - values) ** 2).sum(axis=2))
    np.testing.assert_allclose(ProjectedKernel(embedding, 0.7).matrix(ROWS[:5], None, EXACT), expected)


@pytest.mark.parametrize("kind", [BatchedEngine, AerEngine, SamplerEngine])
@pytest.mark.parametrize(
    "embedding", [layers(qubits=3), Embedding.of(zz_feature_map(3))], ids=["layers", "zz"]
)
def test_measured_fidelities_are_frequencies_round_the_exact_ones(embedding, kind):
    kernel = FidelityKernel(embedding)
    measured = kernel.matrix(ROWS[:3], ROWS[3:5], kind(shots=4000, seed=0))
    np.testing.assert_allclose(measured * 4000, np.round(measured * 4000), atol=1e-6)
    np.testing.assert_allclose(measured, kernel.matrix(ROWS[:3], ROWS[3:5], EXACT), atol=0.04)


def test_a_bit_flip_at_readout_lowers_a_rows_fidelity_with_itself_as_it_must():
    engine = BatchedEngine(noise=Noise.named("bit_flip", 0.1))
    matrix = FidelityKernel(layers(qubits=3)).matrix(ROWS[:2], None, engine)
    np.testing.assert_allclose(np.diag(matrix), 0.9**3)


@pytest.mark.parametrize("columns", [2, 30, 700])
def test_random_layers_imitate_a_gaussian_kernel_at_any_width(columns):
    rows = np.random.default_rng(3).normal(scale=(0.4 / columns) ** 0.5, size=(40, columns))
    gaussian = np.exp(-((rows[:, None] - rows) ** 2).sum(axis=2))
    assert np.abs(FidelityKernel(layers(rows)).matrix(rows, None, EXACT) - gaussian).mean() < 0.06


@dataclass(frozen=True, kw_only=True)
class Counting(BatchedEngine):
    bound: list = field(default_factory=list)

    def compile(self, circuit, inputs, weights):
        program, bound = super().compile(circuit, inputs, weights), self.bound

        class Counted:
            def bind(self, X):
                bound.append(len(X))
                return program.bind(X)

        return Counted()


@pytest.mark.parametrize("kernel", ["fidelity", "projected"])
@pytest.mark.parametrize(
    "model",
    [
        DensityAutoencoder(landmarks=6, qubits=3),
        AdaptiveKernelClassifier(landmarks=6, qubits=3),
        KernelSvm(landmarks=6),
    ],
    ids=type,
)
def test_stated_circuit_counts_cover_what_is_run(model, kernel):
    engine, bases = Counting(shots=100, seed=0), 3 if kernel == "projected" else 1
    model.set_params(kernel=kernel, engine=engine).fit(ROWS, LABELS)
    fitting, scoring = model.circuit_counts(*ROWS.shape, 2)
    assert bases * sum(engine.bound) == fitting
    model.set_params(engine=None).fit(ROWS, LABELS)
    engine.bound.clear()
    model.scorer_.scores(ROWS[:10], engine)
    assert bases * sum(engine.bound) == 10 * scoring == 10 * model.scorer_.resources()["circuits_per_row"]


def test_an_exact_engine_prepares_each_rows_state_once():
    model = KernelSvm(engine=(engine := Counting())).fit(ROWS, LABELS)
    assert sum(engine.bound) == len(ROWS)
    model.predict(ROWS[:1])
    engine.bound.clear()
    model.predict(ROWS)
    assert sum(engine.bound) == len(ROWS)


def test_qsvc_is_the_librarys_with_its_own_kernel():
    from qiskit_machine_learning.algorithms import QSVC
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel

    from qexp.learning.kernels.library import EngineKernel

    circuit = zz_feature_map(3, entanglement="linear")
    kernel = FidelityStatevectorKernel(feature_map=circuit)
    np.testing.assert_allclose(
        EngineKernel(feature_map=circuit).evaluate(ROWS), kernel.evaluate(ROWS), atol=1e-10
    )
    theirs = QSVC(quantum_kernel=kernel, class_weight="balanced").fit(0.3 * ROWS[:40], LABELS[:40])
    ours = Qsvc(bandwidth=0.3).fit(ROWS[:40], LABELS[:40])
    expected = theirs.decision_function(0.3 * ROWS[40:])
    np.testing.assert_allclose(ours.decision_function(ROWS[40:]), expected, atol=5e-3)


def test_an_svm_on_few_landmarks_agrees_with_the_whole_one():
    rows = np.random.default_rng(4).normal(scale=0.4, size=(900, 3))
    labels = np.digitize(rows[:, 0] + rows[:, 1] ** 2, [-0.1, 0.3])
    for landmarks in None, 40:
        model = KernelSvm(RandomLayers(qubits=4), C=10, landmarks=landmarks, random_state=0)
        assert model.fit(rows[:600], labels[:600]).score(rows[600:], labels[600:]) > 0.85
    assert model.scorer_.resources()["circuits_per_row"] == 40


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feature_map": real_amplitudes(3, reps=1)}, "has 6 inputs, but a row has 3 values"),
        ({"feature_map": "zz"}, "give a QuantumCircuit or a FeatureMap"),
        ({"kernel": "projectd"}, "Did you mean 'projected'"),
        ({"C": 0}, "model.C=0"),
        ({"gamma_factor": 2}, "belongs to the projected kernel"),
        ({"landmarks": 0}, "model.landmarks=0"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        KernelSvm(**settings).fit(ROWS, LABELS)


def test_amplitude_encoding_has_exact_fidelities_but_cannot_be_undone():
    from qiskit_machine_learning.circuit.library import raw_feature_vector

    rows = np.hstack([ROWS, ROWS[:, :1] ** 2])
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    scorer = KernelSvm(raw_feature_vector(4)).fit(rows, LABELS).scorer_
    np.testing.assert_allclose(scorer.gram(rows, EXACT), (unit @ unit.T) ** 2, atol=1e-10)
    assert scorer.resources()["qubits"] == 2
    with pytest.raises(UserError, match="has no inverse"):
        scorer.scores(rows, BatchedEngine(shots=10))
