"""The recurrent circuit with memory qubits, its reservoir, and their classical twin."""

from pathlib import Path

import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Pauli

from qexp import QuantumClassifier, load_detector
from qexp.architectures import EchoState, Qrnn
from qexp.architectures.base import Context
from qexp.circuits.channels import Noise
from qexp.detector.files import to_files
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine, aer_runs
from qexp.engines.history import compile_history
from qexp.learning.optimizers import Lbfgs
from tests.engines.oracle import differences

SMALL = {"steps": 4, "windows": 3}
POOLING = """OPENQASM 3.0; include "stdgates.inc"; input float x0; input float w; qubit[2] q; bit[2] c;
ry(x0 + 1) q[0]; c[0] = measure q[0]; reset q[0]; delay[100ns] q[1];
if (c[0]) { ry(w + 1) q[1]; } else { rx(w * x0) q[1]; }
c[1] = measure q[1];"""
ROWS = np.random.default_rng(0).normal(size=(5, 10))


def slow_and_fast(rows, seed):
    """Waves of random phase, so that no linear map of the samples tells the classes apart."""
    rng, labels = np.random.default_rng(seed), np.arange(rows) % 2
    return np.sin(np.outer(0.4 + 1.6 * labels, np.arange(24)) + rng.uniform(0, 7, (rows, 1))), labels


NO_NOISE = Noise.named("bit_flip", 0, "gate")  # An engine with any noise runs a circuit for each step.


@pytest.mark.parametrize("engine", [BatchedEngine(), AerEngine(), BatchedEngine(noise=NO_NOISE)])
def test_each_step_is_read_as_qiskit_evolves_it(engine):
    network = Qrnn(memory=2, layers=2, **SMALL).blueprint(10)
    angles, weights = network.feed.angles(ROWS[:1]), network.first
    values = dict(zip([*network.inputs, *network.weights], [*angles[0], *weights], strict=True))
    circuit, state, expected = network.circuit.assign_parameters(values), DensityMatrix.from_label("000"), []
    circuit.barrier()
    for step in circuit.data:
        if step.name == "barrier":
            expected += [state.expectation_value(Pauli("Z"), [qubit]).real for qubit in range(3)]
        else:
            state = state.evolve(step.operation, [circuit.find_bit(qubit).index for qubit in step.qubits])
    bind = compile_history(engine, network.circuit, network.inputs, network.weights)
    np.testing.assert_allclose(bind(angles).vjp(weights)[0], [expected], atol=1e-10)


def test_aer_reads_all_steps_in_one_run_and_has_the_same_gradient(monkeypatch):
    network, runs, simulate = Qrnn(memory=1, **SMALL).blueprint(10), [], aer_runs.simulate
    monkeypatch.setattr(aer_runs, "simulate", lambda *call: runs.append(call) or simulate(*call))
    (values, shifted), (_, adjoint) = (
        compile_history(engine, network.circuit, network.inputs, network.weights)(ROWS[:, :4]).vjp(
            network.first
        )
        for engine in (AerEngine(), BatchedEngine())
    )
    assert len(runs) == 1
    np.testing.assert_allclose(shifted(values), adjoint(values), atol=1e-10)


@pytest.mark.parametrize(
    "model", [Qrnn(memory=2, **SMALL), Qrnn(memory=2, trained=False, **SMALL), EchoState(**SMALL)]
)
def test_gradients_match_finite_differences(model):
    network, rng = model.blueprint(10, 3).fitted_to(ROWS), np.random.default_rng(0)
    bound = network.prepare(Context(BatchedEngine(), "none", ROWS[:3]))(ROWS)
    weights, cotangent = rng.normal(size=len(network.start(ROWS, rng))), rng.normal(size=(5, 3))
    expected = differences(lambda w: np.sum(bound.outputs(w) * cotangent) + network.penalty(w)[0], weights)
    np.testing.assert_allclose(
        bound.vjp(weights)[1](cotangent) + network.penalty(weights)[1], expected, atol=1e-6
    )


@pytest.mark.parametrize("control", ["none", "untrained"])
def test_the_counted_circuits_are_those_that_a_sampler_runs(control):
    engine = SamplerEngine(shots=1)
    model = QuantumClassifier(
        Qrnn(memory=1, steps=2), optimizer=Lbfgs(evaluations=1, starts=1), engine=engine
    )
    model = model if control == "none" else model.under_control(control)
    fitting, scoring = model.circuit_counts(2, 10, 2)
    assert model.fit(ROWS[:2], [0, 1]).engine.ledger.spent == fitting
    model.predict(ROWS[:1])
    assert model.engine.ledger.spent == fitting + scoring


def test_memory_tells_rhythms_apart_and_an_untrained_circuit_keeps_a_trained_read_out():
    architecture, optimizer = Qrnn(memory=2, windows=1), Lbfgs(evaluations=40, starts=1)
    model, training, test = (
        QuantumClassifier(architecture, optimizer=optimizer),
        *map(slow_and_fast, (40, 40), (0, 1)),
    )
    assert model.fit(*training).score(*test) > 0.9
    reservoir = model.under_control("untrained").fit(*training)
    twin = QuantumClassifier(architecture.twin(), optimizer=optimizer).fit(*training)
    assert reservoir.losses_[0][-1] < 0.9 * reservoir.losses_[0][0]
    assert reservoir.weights_.shape == twin.weights_.shape == (8,)
    assert model.weights_.shape == (16,)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["model=qrnn", "model.memory=1"],
        ["model=qrnn", "model.memory=1", "control=no_entanglement"],
        ["model=circuit", "model.file=pool.qasm"],
    ],
)
def test_a_job_with_a_dynamic_circuit_saves_a_detector_that_scores_alike(
    result_of, tmp_path, monkeypatch, words
):
    monkeypatch.chdir(tmp_path)
    np.savetxt("waves.csv", np.column_stack(slow_and_fast(60, 0)), delimiter=",")
    Path("pool.qasm").write_text(POOLING)
    data = "dataset=series", "dataset.path=waves.csv", "dataset.label=-1", "dataset.positive=1"
    result = result_of(
        *words, *data, "preprocessing.series=plain", "protocol=holdout", "optimizer.evaluations=10"
    )
    for name, content in to_files(result.detector).items():
        Path(name).write_bytes(content)
    opened, engine = load_detector(tmp_path), BatchedEngine()
    rows = np.random.default_rng(0).normal(size=(4, opened.scorer.centroids.shape[1]))
    np.testing.assert_array_equal(
        opened.scorer.scores(rows, engine), result.detector.scorer.scores(rows, engine)
    )
    assert ("twin" in result.references) == ("model=qrnn" in words)
