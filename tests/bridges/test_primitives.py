import copy
import pickle

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.primitives import BitArray, StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp, Statevector, random_pauli_list
from qiskit.transpiler import CouplingMap
from qiskit_machine_learning.algorithms import VQC
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from qiskit_machine_learning.optimizers import COBYLA

from qexp.errors import UserError
from qexp.primitives import AdjointGradient, Estimator, Sampler
from tests.bridges.circuits import OBSERVABLES, differences, expectations, model

CIRCUIT, INPUTS, WEIGHTS = model()
RNG = np.random.default_rng(0)
ROWS, W = RNG.uniform(-2, 2, (4, 2)), RNG.uniform(-2, 2, 3)


def assert_as_reference(pub, estimator=None):
    ours, theirs = (
        each.run([pub]).result()[0] for each in (estimator or Estimator(), StatevectorEstimator())
    )
    assert (ours.data.shape, ours.metadata) == (theirs.data.shape, theirs.metadata)
    np.testing.assert_allclose(ours.data.evs, theirs.data.evs, atol=1e-12, strict=True)
    np.testing.assert_array_equal(ours.data.stds, theirs.data.stds, strict=True)


@pytest.mark.parametrize(
    ("observables", "rows"),
    [((), ()), ((), (3,)), ((3,), ()), ((9,), (9,)), ((2, 1), (3,)), ((2, 1, 9), (1, 2, 9)), ((), (0,))],
    ids=str,
)
def test_the_estimator_broadcasts_as_qiskits_does(observables, rows):
    labels = random_pauli_list(3, int(np.prod(observables)), seed=1, phase=False).to_labels()
    values = np.random.default_rng(1).normal(size=(*rows, 5))
    assert_as_reference((CIRCUIT, np.reshape(labels, observables).tolist(), values))


def test_the_estimator_takes_each_kind_of_observable_and_of_values():
    observables = [*OBSERVABLES, Pauli("-XYZ"), {"ZZI": 2.0}, SparseObservable("XIY")]
    assert_as_reference((CIRCUIT, observables, {tuple(INPUTS): [0.1, 0.2], tuple(WEIGHTS[::-1]): W}))
    assert_as_reference((CIRCUIT.assign_parameters(range(5)), observables))
    projected = Estimator().run([(CIRCUIT, SparseObservable("011"), range(5))]).result()[0].data.evs
    assert projected == pytest.approx(Statevector(CIRCUIT.assign_parameters(range(5))).probabilities()[3])


@pytest.mark.parametrize("width", [3, 5])
def test_observables_are_on_the_qubits_of_a_transpiled_circuit(width):
    routed = transpile(CIRCUIT, coupling_map=CouplingMap.from_line(width), initial_layout=[2, 0, 1])
    observables, values = [each.apply_layout(routed.layout) for each in OBSERVABLES], np.arange(5.0)
    assert_as_reference((routed, observables, values))
    found = AdjointGradient().run([routed] * 2, observables, [values] * 2).result().gradients
    logical = AdjointGradient().run([CIRCUIT] * 2, OBSERVABLES, [values] * 2).result().gradients
    np.testing.assert_allclose(found, logical, atol=1e-9)


def test_precision_is_the_deviation_of_new_noise_on_each_call():
    pub = CIRCUIT, "ZZZ", np.ones((4000, 5))
    exact, estimator = Estimator().run([pub]).result()[0].data.evs, Estimator(default_precision=0.1, seed=1)
    default, own = estimator.run([pub, (*pub, 0.5)]).result()
    called = estimator.run([pub], precision=0.2).result()[0]
    for result, precision in (default, 0.1), (own, 0.5), (called, 0.2):
        assert result.metadata["target_precision"] == precision
        assert np.sqrt(np.mean((result.data.evs - exact) ** 2)) == pytest.approx(precision, rel=0.1)
    assert abs(np.corrcoef(default.data.evs, called.data.evs)[0, 1]) < 0.1
    again = Estimator(default_precision=0.1, seed=1).run([pub]).result()[0]
    np.testing.assert_array_equal(again.data.evs, default.data.evs)


def test_a_circuit_that_is_edited_is_compiled_again():
    inner, angle, circuit = QuantumCircuit(1), Parameter("angle"), QuantumCircuit(2)
    inner.ry(0.3, 0)
    circuit.append(inner.to_gate(), [0])
    circuit.ry(2 * angle, 1)

    def replace_last(operation):
        circuit.data[-1] = circuit.data[-1].replace(operation=operation)

    edits = [
        lambda: None,
        lambda: replace_last(type(circuit.data[-1].operation)((2 + 1e-9) * angle)),
        lambda: circuit.data[0].operation.definition.x(0),
        lambda: circuit.cx(0, 1),
        lambda: circuit.data.reverse(),
    ]
    estimator = Estimator()
    for edit in edits:
        edit()
        assert_as_reference((circuit, ["ZI", "IZ", "XX"], [0.7]), estimator)


def test_the_sampler_fills_registers_as_qiskits_does():
    wide, narrow, unused = ClassicalRegister(70, "wide"), ClassicalRegister(9, "narrow"), ClassicalRegister(2)
    a, b = Parameter("a"), Parameter("b")
    circuit = QuantumCircuit(QuantumRegister(3), wide, narrow, unused, metadata={"mine": 1})
    circuit.rx(a, 0)
    circuit.rx(b, 2)
    circuit.measure([2, 0, 1, 0, 2], [wide[69], wide[3], narrow[1], narrow[8], narrow[0]])
    values = np.pi * np.array([[[0, 0], [0, 1]], [[1, 0], [1, 1]]])
    unmeasured = QuantumCircuit(1, 1)
    unmeasured.x(0)
    pubs = [(circuit, values), (circuit, values[1, 0], 3), unmeasured]
    results = (each.run(pubs, shots=5).result() for each in (Sampler(), StatevectorSampler()))
    for ours, theirs in zip(*results, strict=True):
        assert (ours.metadata, ours.data.shape) == (theirs.metadata, theirs.data.shape)
        assert dict(ours.data) == dict(theirs.data)
        assert ours.join_data() == theirs.join_data()
        for name, bits in theirs.data.items():
            assert ours.data[name].get_counts() == bits.get_counts()
    with pytest.warns(UserWarning, match="no classical register"):
        assert not list(Sampler().run([QuantumCircuit(1)]).result()[0].data)


def test_shots_are_independent_draws_of_the_probabilities():
    measured, values = CIRCUIT.measure_all(inplace=False), np.ones((400, 5))
    bits = Sampler(seed=0).run([(measured, values)]).result()[0].data.meas
    assert bits.num_shots == 1024
    assert bits.get_counts(7) == BitArray(bits.array, 3).get_counts(7)
    exact = Statevector(CIRCUIT.assign_parameters(values[0])).probabilities()
    counts = np.array([np.bincount(row.ravel(), minlength=8) for row in bits.array])
    np.testing.assert_allclose(counts.mean(axis=0) / 1024, exact, atol=0.005)
    likeliest = exact.argmax()
    assert counts[:, likeliest].var() == pytest.approx(1024 * exact.max() * (1 - exact.max()), rel=0.4)
    assert Sampler(seed=0).run([(measured, values)]).result()[0].data.meas == bits


def test_an_estimator_qnn_has_exact_values_and_gradients():
    parts = {"circuit": CIRCUIT, "observables": OBSERVABLES, "input_params": INPUTS, "weight_params": WEIGHTS}
    qnn = EstimatorQNN(**parts, estimator=Estimator(), gradient=AdjointGradient(), default_precision=0)
    np.testing.assert_allclose(qnn.forward(ROWS, W), expectations(ROWS, W), atol=1e-12)
    by_weight = differences(lambda weights: expectations(ROWS, weights), W)
    np.testing.assert_allclose(qnn.backward(ROWS, W)[1], by_weight, atol=1e-7)
    qnn = pickle.loads(pickle.dumps(copy.deepcopy(qnn)))
    qnn.input_gradients = True
    by_input = [differences(lambda row: expectations([row], W)[0], row) for row in ROWS]
    np.testing.assert_allclose(qnn.backward(ROWS, W)[0], by_input, atol=1e-7)


def test_a_gradient_takes_mixed_circuits_and_chosen_parameters():
    other = QuantumCircuit(1)
    other.ry(Parameter("angle"), 0)
    circuits, observables = [CIRCUIT, other, CIRCUIT], [OBSERVABLES[1], Pauli("Z"), OBSERVABLES[1]]
    values, chosen = [[*W, *ROWS[0]], [0.5], [*W, *ROWS[0]]], [None, None, [INPUTS[1], WEIGHTS[0]]]
    result = AdjointGradient(Estimator()).run(circuits, observables, values, chosen).result()
    np.testing.assert_allclose(result.gradients[1], [-np.sin(0.5)])
    np.testing.assert_allclose(result.gradients[2], result.gradients[0][[4, 0]])
    assert result.metadata[2]["parameters"] == chosen[2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: run([CIRCUIT], OBSERVABLES, [range(5)]), "lengths"),
        (lambda run: run(CIRCUIT, OBSERVABLES[0], [range(4)]), "a row 4 values"),
        (lambda run: run(CIRCUIT, SparsePauliOp("Z"), [range(5)]), "acts on 1"),
        (lambda run: run(CIRCUIT, OBSERVABLES[0], [range(5)], [[Parameter("z")]]), "no parameter 'z'"),
        (lambda run: run(CIRCUIT, OBSERVABLES[0], [range(5)], precision=0.1), "takes no precision"),
        (lambda run: AdjointGradient(StatevectorEstimator()), "would not use"),
    ],
)
def test_a_gradient_refuses_what_does_not_fit(call, message):
    with pytest.raises(UserError, match=message):
        call(AdjointGradient().run)


def test_a_sampler_qnn_agrees_with_its_default():
    parts = {"circuit": real_amplitudes(2, reps=1)}
    parts["weight_params"] = list(parts["circuit"].parameters)
    ours, theirs = SamplerQNN(**parts, sampler=Sampler(default_shots=20_000)), SamplerQNN(**parts)
    weights = np.arange(1.0, 5.0)
    exact = Statevector(parts["circuit"].assign_parameters(weights)).probabilities()
    np.testing.assert_allclose(ours.forward(None, weights)[0], exact, atol=0.03)
    np.testing.assert_allclose(ours.backward(None, weights)[1], theirs.backward(None, weights)[1], atol=0.08)


def test_a_vqc_learns():
    rows = np.random.default_rng(0).uniform(0, 0.3, (20, 2)) + np.arange(20)[:, None] % 2 * [1.2, 0]
    vqc = VQC(
        feature_map=zz_feature_map(2, reps=1),
        ansatz=real_amplitudes(2, reps=1),
        optimizer=COBYLA(maxiter=30),
        initial_point=np.ones(4),
        sampler=Sampler(seed=0),
    )
    assert vqc.fit(rows, np.arange(20) % 2).score(rows, np.arange(20) % 2) >= 0.8


def test_a_dynamic_circuit_runs_on_all_three_primitives():
    circuit, x = QuantumCircuit(2, 14), Parameter("x")
    for bit in range(1, 13):
        circuit.reset(0), circuit.ry(x * x, 0), circuit.measure(0, bit)
    with circuit.if_test((12, 1)):
        circuit.x(1)
    assert Estimator().run([(circuit, "ZI", [1.1])]).result()[0].data.evs == pytest.approx(np.cos(1.21))
    gradient = AdjointGradient().run([circuit], [SparsePauliOp("ZI")], [[1.1]], precision=0.0).result()
    assert gradient.gradients[0] == pytest.approx(-2.2 * np.sin(1.21))

    circuit.measure(1, 0)
    bits = (
        Sampler(seed=0)
        .run([(circuit, [[0.0], [1.1]])], shots=1000)
        .result()[0]
        .data.c.to_bool_array("little")
    )
    assert not bits[0].any() and not bits[..., 13].any()
    np.testing.assert_array_equal(bits[..., 0], bits[..., 12])
    np.testing.assert_allclose(bits[1, :, :13].mean(axis=0), np.sin(0.605) ** 2, atol=0.07)
