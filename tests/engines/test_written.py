"""Circuits as people write them: formulas, amplitudes, evolutions, layouts and final measurements."""

import io
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import (
    HamiltonianGate,
    PauliEvolutionGate,
    PermutationGate,
    RXXGate,
    real_amplitudes,
)
from qiskit.quantum_info import SparsePauliOp, Statevector, random_clifford, random_hermitian
from qiskit.transpiler import CouplingMap
from qiskit_machine_learning.circuit.library import raw_feature_vector

from qexp.circuits.amplitudes import AmplitudeEncoding, storable
from qexp.circuits.channels import Noise
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine, aer_runs
from qexp.engines.counting import circuits_per_row
from qexp.engines.reading.wiring import measured_qubits
from qexp.errors import UserError
from tests.engines.oracle import GATES, differences, exact, random_noise, recurrent, run, states, values

SIMULATORS = [BatchedEngine(), AerEngine()]
BOTH = pytest.mark.parametrize("engine", SIMULATORS, ids=["batched", "aer"])
X, W = list(ParameterVector("x", 3)), list(ParameterVector("w", 3))

# Each keeps its argument within its domain, and away from kinks.
UNARY = [
    lambda a: a.sin(),
    lambda a: a.cos(),
    lambda a: a.arctan(),
    lambda a: a.sin().tan(),
    lambda a: (a.sin() / 2).arcsin(),
    lambda a: (a.cos() / 2).arccos(),
    lambda a: a.sin().exp(),
    lambda a: (a * a + 1).log(),
    lambda a: (a.sin() - 2).abs(),
    lambda a: (a.sin() - 2).sign() * a,
    lambda a: a.conjugate(),
    lambda a: (a.cos() + 2) ** 0.5,
    lambda a: a.sin() ** 3,
    lambda a: 2 ** a.sin(),
    lambda a: 0.7 - a,
    lambda a: 1.5 / (2 + a.sin()),
]
BINARY = [
    lambda a, b: a + b,
    lambda a, b: a - b / 3,
    lambda a, b: a * b,
    lambda a, b: a / (2 + b.cos()),
    lambda a, b: (2 + a.sin()) ** b.cos(),
]
FORMULAS = st.recursive(
    st.sampled_from(X + W),
    lambda inner: (
        st.builds(lambda f, a: f(a), st.sampled_from(UNARY), inner)
        | st.builds(lambda f, a, b: f(a, b), st.sampled_from(BINARY), inner, inner)
    ),
    max_leaves=3,
)


@st.composite
def problems(draw):
    qubits = draw(st.integers(1, 4))
    circuit = QuantumCircuit(qubits, global_phase=draw(FORMULAS | st.just(0.4)))
    encoded = draw(st.permutations(range(qubits)))[: draw(st.integers(0, min(qubits, 2)))]
    if encoded:
        circuit.append(AmplitudeEncoding([1.0, *(draw(FORMULAS) for _ in range(len(encoded)))]), encoded)
    circuit.u(0.9, 0.3, 0.1, circuit.qubits)
    fitting = st.sampled_from([gate for gate in GATES.values() if gate.num_qubits <= qubits])
    for gate in draw(st.lists(fitting, min_size=1, max_size=5)):
        on = draw(st.permutations(range(qubits)))[: gate.num_qubits]
        circuit.append(gate.base_class(*(draw(FORMULAS) for _ in gate.params)), on)
        circuit.ry(draw(FORMULAS), on[0])
    term = st.tuples(st.text("IXYZ", min_size=qubits, max_size=qubits), st.sampled_from([1, -0.6, 0.25]))
    operator = st.lists(term, min_size=1, max_size=3).map(SparsePauliOp.from_list)
    return (circuit, X, W), draw(st.lists(operator, min_size=1, max_size=2)), draw(st.integers(0, 99))


def check(engine, model, rows, weights, observables, reference=None):
    """States and expectations against Qiskit, and every gradient against differences of its results."""
    expected = states(reference or model, rows, weights)
    program = engine.compile(*model)
    batch = program.bind(rows)
    np.testing.assert_allclose(batch.states(weights), expected, atol=1e-10)
    wanted = [
        [Statevector(state).expectation_value(SparsePauliOp(o)).real for o in observables]
        for state in expected
    ]
    if model[0].layout:
        observables = [SparsePauliOp(label).apply_layout(model[0].layout) for label in observables]
    np.testing.assert_allclose(batch.expectations(weights, observables), wanted, atol=1e-10)

    checked = BatchedEngine().compile(*model)
    for name, arguments in ("expectations", [observables]), ("probabilities", []), ("marginals", []):

        def read(rows, weights, name=name, arguments=arguments):
            return getattr(checked.bind(rows), name)(weights, *arguments)

        cotangent = np.random.default_rng(0).uniform(-1, 1, read(rows, weights).shape)
        by_weight = differences(lambda at: np.vdot(read(rows, at), cotangent), weights)  # noqa: B023
        by_input = differences(lambda at: np.vdot(read(at, weights), cotangent), rows)  # noqa: B023
        if name == "marginals":
            got, pullback = batch.marginals_vjp(weights)
            np.testing.assert_allclose(pullback(cotangent), by_weight, atol=1e-6)
        else:
            got, pullback = (
                batch.expectations_vjp(weights, *arguments) if arguments else batch.vjp_with_inputs(weights)
            )
            for ours, theirs in zip(pullback(cotangent), (by_weight, by_input), strict=True):
                np.testing.assert_allclose(ours, theirs, atol=1e-6)
        np.testing.assert_allclose(got, read(rows, weights), atol=1e-10)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(problems())
def test_random_circuits_with_random_formulas_and_observables(problem):
    model, observables, seed = problem
    rows, weights = values(model, rows=2, seed=seed)
    for engine in SIMULATORS:
        check(engine, model, rows, weights, observables)
        np.testing.assert_allclose(
            run(engine, model, rows, weights), np.abs(states(model, rows, weights)) ** 2, atol=1e-10
        )


def test_every_function_over_many_rows():
    circuit = QuantumCircuit(1)
    for function in UNARY:
        circuit.ry(function(X[0] * W[0] + X[1]), 0)
        circuit.rz(function(W[1]), 0)
    for function in BINARY:
        circuit.rx(function(X[2], W[2]), 0)
    model = circuit, X, W
    check(BatchedEngine(), model, *values(model, rows=11), ["X", "Y"])


@BOTH
@pytest.mark.parametrize("placement", ["gate", "readout"])
def test_noise_follows_a_gate_with_a_formula_once(engine, placement):
    circuit, noise = QuantumCircuit(2), random_noise(placement)
    circuit.ry(W[0] * X[0] + W[1], 0)
    circuit.crx(X[1] * X[2], 0, 1)
    model = circuit, X, W
    rows, weights = values(model)
    got = run(replace(engine, noise=noise), model, rows, weights)
    np.testing.assert_allclose(got, exact(model, rows, weights, noise), atol=1e-10)


def test_a_gradient_runs_as_many_circuits_as_were_counted(monkeypatch):
    circuit = QuantumCircuit(2)
    circuit.ry(X[0] * X[1], 0)
    circuit.cry(W[0] * X[2], 0, 1)
    circuit.rx(W[1] + W[2], 1)
    ran, simulate = [], aer_runs.simulate
    monkeypatch.setattr(
        aer_runs, "simulate", lambda c, angles, o: ran.append(len(angles)) or simulate(c, angles, o)
    )
    batch, counts = (
        AerEngine().compile(circuit, X, W).bind([[1, 2, 3]]),
        circuits_per_row(circuit, X, W, ["XX", "ZI"]),
    )
    for inputs, count in (False, counts.gradient), (True, counts.gradient_with_inputs):
        ran.clear()
        batch.expectations_vjp([1, 2, 3], ["XX", "ZI"], inputs=inputs)[1]([[1, 1]])
        assert sum(ran) == count
    assert counts == (2, 14, 18)


@BOTH
def test_amplitudes_with_zeros_in_several_registers(engine):
    feature_map, ansatz = raw_feature_vector(8), real_amplitudes(4, reps=1)
    x = list(feature_map.parameters)
    circuit = QuantumCircuit(4)
    circuit.append(feature_map, [3, 0, 1])
    circuit.append(AmplitudeEncoding([x[7] + 2, x[1] * ansatz.parameters[0]]), [2])
    model = circuit.compose(ansatz), x, list(ansatz.parameters)
    rows, weights = values(model)
    rows[0, 2:], rows[1, :7] = 0, 0
    qpy.dump(storable(model[0]), file := io.BytesIO())
    stored = qpy.load(io.BytesIO(file.getvalue()))[0], *model[1:]
    check(engine, stored, rows, weights, ["ZIXY", "IZII"], reference=model)
    np.testing.assert_allclose(
        run(engine, model, rows, weights), run(engine, stored, rows, weights), atol=1e-12
    )
    with pytest.raises(UserError, match="cannot be normalised in row 1"):
        run(engine, model, rows * [[1], [0], [1]], weights)


def test_amplitudes_under_gate_noise_and_on_a_sampler():
    circuit = raw_feature_vector(4)
    model, rows, noise = (
        (circuit, circuit.parameters, []),
        [[1, 0, -2, 2]],
        Noise.named("bit_flip", 0.1, "gate"),
    )
    batched, aer = (run(replace(engine, noise=noise), model, rows, []) for engine in SIMULATORS)
    np.testing.assert_allclose(batched, aer, atol=1e-10)
    sampled = run(SamplerEngine(shots=4000, seed=0), model, rows, [])
    np.testing.assert_allclose(sampled, np.array([[1, 0, 4, 4]]) / 9, atol=0.04)


@BOTH
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")  # from Qiskit's own matrix
def test_evolutions_and_other_library_gates_are_exact(engine):
    circuit = QuantumCircuit(3)
    circuit.initialize([0.6, 0, 0, 0.8j], [2, 0])
    circuit.append(PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 1.0), [1])
    circuit.append(
        PauliEvolutionGate(SparsePauliOp(["XIY", "ZII", "III"], [1, 0.5, 2]), W[0] * X[0]), [0, 1, 2]
    )
    circuit.append(PauliEvolutionGate([SparsePauliOp("ZZ"), SparsePauliOp(["XX", "II"])], W[1]), [0, 1])
    circuit.append(HamiltonianGate(random_hermitian(4, seed=1), X[1]), [2, 1])
    circuit.append(RXXGate(W[2]).control(1, annotated=True), [1, 2, 0])
    circuit.append(PermutationGate([2, 0, 1]), [0, 1, 2])
    looped = circuit.copy()
    with looped.for_loop(range(2)) as turn:
        looped.rx(turn + X[2], 0)
    circuit.rx(1 + 2 * X[2], 0)
    check(engine, (looped, X, W), *values((looped, X, W), rows=2), ["XYZ"], reference=(circuit, X, W))

    clifford = QuantumCircuit(2)
    clifford.append(random_clifford(2, seed=3), [1, 0])
    np.testing.assert_allclose(
        run(engine, (clifford, [], []), [[]], [])[0], Statevector(clifford).probabilities(), atol=1e-12
    )


def test_an_evolution_too_wide_to_be_exact_is_refused():
    circuit = QuantumCircuit(7)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["X" * 7, "Z" * 7]), 1.0), range(7))
    with pytest.raises(UserError, match="do not commute on 7 qubits"):
        BatchedEngine().compile(circuit, [], [])


def placed(circuit, width, layout):
    line, basis = CouplingMap.from_line(width), ["rz", "sx", "cx"]
    return transpile(circuit, basis_gates=basis, coupling_map=line, initial_layout=layout, seed_transpiler=0)


@BOTH
@pytest.mark.parametrize(("width", "layout"), [(3, [2, 0, 1]), (40, [5, 7, 3])])
def test_a_transpiled_circuit_is_the_one_that_was_written(engine, width, layout):
    logical = recurrent(steps=1)
    model = placed(logical[0], width, layout), *logical[1:]
    rows, weights = values(model, rows=2)
    check(engine, model, rows, weights, ["XIZ", "IYY"], reference=logical)
    if width > 3:
        operator, batch = SparsePauliOp(["XIZ", "IYY"]), engine.compile(*model).bind(rows)
        idle = SparsePauliOp.from_sparse_list([("Z", [30], 1), ("X", [31], 1)], width)
        wide = batch.expectations(weights, operator.apply_layout(model[0].layout) + idle)
        np.testing.assert_allclose(wide, batch.expectations(weights, operator) + 1, atol=1e-10)


@BOTH
@pytest.mark.parametrize("read", [[2], [2, 0], [1, 2, 0], [1, 1]])
def test_outcomes_are_those_of_the_measured_bits(engine, read):
    logical = recurrent(steps=1)
    circuit = QuantumCircuit(3, len(read)).compose(logical[0])
    circuit.measure(read, range(len(read)))
    rows, weights = values(logical, rows=2)
    expected = np.zeros((2, 2 ** len(read)))
    for outcome, column in enumerate(exact(logical, rows, weights).T):
        expected[:, sum((outcome >> qubit & 1) << bit for bit, qubit in enumerate(read))] += column
    check(engine, (circuit, *logical[1:]), rows, weights, ["ZZX"], reference=logical)
    for written in circuit, placed(circuit, 6, [4, 1, 2]):
        assert measured_qubits(written) == tuple(read)
        np.testing.assert_allclose(run(engine, (written, *logical[1:]), rows, weights), expected, atol=1e-10)


@pytest.mark.parametrize("kind", [AerEngine, SamplerEngine])
def test_barriers_keep_a_devices_transpiler_from_cancelling_gates(kind):
    circuit = QuantumCircuit(2)
    for _ in range(3):
        circuit.cx(0, 1)
        circuit.barrier()
    assert kind(device="fake_manila").footprint(circuit)["transpiled_two_qubit_gates"] == 3


@BOTH
@pytest.mark.parametrize(
    ("observables", "message"),
    [
        ("ZZ", "act on 2 qubits and the circuit has 1"),
        ([], "no observables"),
        ("Q", "is no observable"),
        ("iZ", "not Hermitian"),
        (SparsePauliOp("Z", np.array([Parameter("c")])), "is no observable"),
    ],
)
def test_bad_observables_are_named(engine, observables, message):
    with pytest.raises(UserError, match=message):
        engine.compile(QuantumCircuit(1), [], []).bind([[]]).expectations([], observables)


@pytest.mark.parametrize(
    "engine", [BatchedEngine(shots=9), AerEngine(noise=random_noise("readout")), SamplerEngine()]
)
def test_states_need_an_exact_simulator(engine):
    with pytest.raises(UserError, match="State vectors need an exact simulator"):
        engine.compile(QuantumCircuit(1), [], []).bind([[]]).states([])
