"""Circuits as Qiskit users bring them: as objects, and as files."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit.transpiler import CouplingMap
from qiskit_machine_learning.circuit.library import raw_feature_vector

from qexp import QuantumClassifier, load_detector
from qexp.architectures import Blueprint, CircuitFile, OwnCircuit, PauliReadout
from qexp.architectures.base import Context
from qexp.detector.files import to_files
from qexp.engines import AerEngine, BatchedEngine
from qexp.errors import UserError
from qexp.learning.optimizers import Cobyla, Lbfgs, Untrained

X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] > 0
x, w = ParameterVector("x", 2), ParameterVector("w", 2)
QUICK = Lbfgs(evaluations=30, starts=1)


def plain():
    circuit = QuantumCircuit(2)
    circuit.ry(x[0], 0)
    circuit.ry(x[1], 1)
    return circuit.compose(real_amplitudes(2, reps=1))


def placed(width=30, layout=(22, 23)):
    line = CouplingMap.from_line(width)
    return transpile(plain(), basis_gates=["rz", "sx", "cx"], coupling_map=line, initial_layout=list(layout))


def measured():
    circuit = QuantumCircuit(2, 1)
    circuit.ry(x[1], 0)
    circuit.ry(x[0] + w[0], 1)
    circuit.measure(1, 0)
    return circuit


def weighted():
    circuit = QuantumCircuit(1)
    circuit.rx(w[1] * x[1], 0)
    circuit.ry(w[0] * x[0] + Parameter("b"), 0)
    return circuit


def fitted(architecture, rows=X, labels=y, **settings):
    settings = {"optimizer": QUICK, "random_state": 0} | settings
    return QuantumClassifier(architecture, **settings).fit(rows, labels)


@pytest.mark.parametrize(
    ("build", "options"),
    [(plain, {}), (placed, {}), (measured, {}), (measured, {"qubit": 1}), (weighted, {})],
)
def test_it_trains(build, options):
    assert fitted(OwnCircuit(build(), x, **options)).score(X, y) > 0.9


@pytest.mark.parametrize(("width", "layout"), [(2, (1, 0)), (3, (2, 1))])
def test_transpiling_changes_no_score_whatever_the_width_of_the_device(width, layout):
    def scores(circuit, **options):
        own = OwnCircuit(circuit, x, start=[0.3, -1, 2, 0.7], **options)
        return fitted(own, optimizer=Untrained()).predict_proba(X)

    circuit, observable = placed(width, layout), SparsePauliOp("XZ")
    np.testing.assert_allclose(scores(circuit), scores(plain()), atol=1e-10)
    np.testing.assert_allclose(
        scores(circuit, observable=observable.apply_layout(circuit.layout)),
        scores(plain(), observable=observable),
        atol=1e-10,
    )


def test_amplitude_encoding_trains():
    load, same_sign = raw_feature_vector(2), X.prod(axis=1) > 0
    own = OwnCircuit(load.compose(real_amplitudes(1)), load.parameters)
    assert fitted(own, labels=same_sign, encoding="none").score(X, same_sign) > 0.9


@pytest.mark.parametrize("engine", [BatchedEngine(), AerEngine()], ids=type)
def test_own_circuit_blueprint_and_engine_agree_with_qiskit(engine):
    load, observable = zz_feature_map(2), SparsePauliOp(["XZ", "IY", "II"], [0.5, -1.5, 3])
    circuit = load.compose(real_amplitudes(2, reps=1))
    circuit.rx(w[0] * load.parameters[0] + w[1].sin(), 1)
    inputs = list(load.parameters)
    weights = [parameter for parameter in circuit.parameters if parameter not in inputs]
    rows, values = 6 * np.random.default_rng(0).random((3, 2)), np.linspace(-1, 2, len(weights))
    states = [
        Statevector(circuit.assign_parameters(dict(zip(inputs + weights, [*row, *values], strict=True))))
        for row in rows
    ]
    wanted = np.array([state.expectation_value(observable).real for state in states])

    bare = engine.compile(circuit, inputs, weights).bind(rows).expectations(values, [observable])
    blueprint = Blueprint(circuit, inputs, weights, PauliReadout(observable))
    own = OwnCircuit(circuit, inputs, observable=observable, start=values)
    model = fitted(own, rows, [0, 1, 1], encoding="none", optimizer=Untrained(), engine=engine)
    np.testing.assert_allclose(bare[:, 0], wanted, atol=1e-10)
    np.testing.assert_allclose(blueprint.prepare(Context(engine, "none", rows))(rows).outputs(values), bare)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], (wanted - 1) / 4, atol=1e-10)
    np.testing.assert_array_equal(model.weights_, values)


@pytest.mark.parametrize("components", [None, 3])
@pytest.mark.parametrize("features", [2, 4])
def test_rows_that_do_not_match_the_inputs_are_refused(features, components):
    load = zz_feature_map(3)
    with pytest.raises(UserError, match=f"rows have {features} "):
        fitted(OwnCircuit(load, load.parameters), np.ones((60, features)), components=components)


def test_a_circuit_edited_between_fits_is_seen_and_the_earlier_fit_keeps_its_scores():
    circuit = plain()
    own = OwnCircuit(circuit, x)
    first = fitted(own, optimizer=Cobyla(evaluations=8))
    scores = first.predict_proba(X)
    circuit.ry(Parameter("more"), 0)
    assert len(fitted(own, optimizer=Cobyla(evaluations=8)).weights_) == len(first.weights_) + 1
    np.testing.assert_array_equal(first.predict_proba(X), scores)


def test_the_control_keeps_the_weights_of_a_composite_gate():
    circuit = QuantumCircuit(2)
    circuit.append(plain().to_gate(), [0, 1])
    assert fitted(OwnCircuit(circuit, x), entangle=False).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        ("cross_entropy", lambda p: -np.log(p)),
        ("squared", lambda p: (1 - p) ** 2),
        ("linear", lambda p: 1 - p),
    ],
)
def test_the_chosen_loss_is_the_one_minimised(loss, formula):
    model = fitted(OwnCircuit(plain(), x, loss=loss, class_weight=None))
    own_class = model.predict_proba(X)[np.arange(len(X)), y.astype(int)]
    assert min(model.losses_[0]) == pytest.approx(formula(own_class).mean())


def saved(circuit, path):
    if path.suffix == ".qpy":
        with path.open("wb") as file:
            qpy.dump(circuit, file)
    else:
        path.write_text(qasm3.dumps(circuit), encoding="utf-8-sig", newline="\r\n")
    return str(path)


@pytest.mark.parametrize("name", ["mine.qasm", "mine.qpy"])
def test_a_file_keeps_the_order_of_over_ten_inputs_and_weights(name, tmp_path):
    inputs, weights = ParameterVector("x", 11), ParameterVector("θ", 11)
    circuit = QuantumCircuit(1)
    for value, weight in zip(inputs, weights, strict=True):
        circuit.ry(value * weight, 0)
        circuit.rx(0.3, 0)
    rows, start = np.random.default_rng(0).normal(size=(4, 11)), np.linspace(0, 1, 11)
    np.savetxt(tmp_path / "start.csv", start[None], delimiter=",")
    theirs = CircuitFile(file=saved(circuit, tmp_path / name), start=str(tmp_path / "start.csv"))
    scores = [
        fitted(model, rows, [0, 1, 0, 1], optimizer=Untrained()).predict_proba(rows)
        for model in (theirs, OwnCircuit(circuit, inputs, start=start))
    ]
    np.testing.assert_allclose(*scores, atol=1e-12)


@pytest.mark.slow
def test_a_file_runs_as_a_job_and_its_detector_opens_without_it(tmp_path, result_of):
    file = saved(plain().measure_all(inplace=False), tmp_path / "mine.qasm")
    words = f"model.file={file}", "model.observable=ZZ", "optimizer.evaluations=20", "dataset.rows=200"
    result = result_of("model=circuit", *words, "protocol=holdout")
    (tmp_path / "mine.qasm").unlink()
    for name, content in to_files(result.detector).items():
        (tmp_path / name).write_bytes(content)
    scores = [d.scorer.scores(X, BatchedEngine()) for d in (result.detector, load_detector(tmp_path))]
    np.testing.assert_array_equal(*scores)
    assert result.resources["qubits"] == 2
    assert max(result.disagreements) < 1e-9


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "cannot be read: No such file"),
        ("ry(x) q[0]", {}, "cannot be read as OpenQASM 3"),
        (plain(), {"inputs": "data"}, "no parameter in .* starts with that.*_x_0_"),
        (plain(), {"observable": "ZZZ"}, "act on 3 qubits and the circuit has 2"),
        (plain(), {"observable": "ZQ"}, "is no observable"),
        (plain(), {"observable": "II"}, "is constant"),
        (plain(), {"observable": "ZZ", "qubit": 1}, "keep one of them"),
        (plain(), {"start": [0.1]}, "has 1 value, and the circuit has 4 weights"),
        (plain(), {"start": "zeroes"}, "Give small, uniform, zeros"),
    ],
)
def test_a_mistake_is_named(content, options, message, tmp_path, capsys):
    path = tmp_path / "mine.qasm"
    if content is not None:
        path.write_text(content if isinstance(content, str) else qasm3.dumps(content))
    with pytest.raises(UserError, match=message):
        fitted(CircuitFile(file=str(path), **options))
    assert not capsys.readouterr().err


def test_a_dynamic_circuit_trains_on_the_qubit_that_it_measures_last():
    x, w, circuit = Parameter("x"), Parameter("w"), QuantumCircuit(3, 2)
    circuit.ry(x + np.pi / 2, 0), circuit.measure(0, 0), circuit.reset(0)
    with circuit.if_test((0, 1)):
        circuit.ry(w, 1), circuit.ry(w, 2), circuit.cx(2, 0)
    rows, labels = np.linspace(-1.5, 1.5, 20)[:, None], np.arange(20) >= 10
    own = OwnCircuit(circuit, [x], start=[1.0])
    model = QuantumClassifier(own, encoding="none", optimizer=QUICK)
    with pytest.raises(UserError, match="end it with a measurement"):
        model.fit(rows, labels)
    circuit.measure(1, 1)
    for fitted, entanglers in (model, 1), (model.under_control("no_entanglement"), 0):
        assert fitted.fit(rows, labels).score(rows, labels) >= 0.9
        assert fitted.scorer_.resources()["entanglers"] == entanglers
