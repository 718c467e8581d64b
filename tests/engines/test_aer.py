import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit_aer import AerSimulator

from qexp.circuits.channels import CHANNELS, Noise
from qexp.engines import AerEngine, aer_runs
from qexp.errors import UserError
from tests.engines.oracle import GATES, exact, random_noise, recurrent, run, states, values


@pytest.fixture
def simulations(monkeypatch):
    """(circuits, whether it was a density matrix) for each simulation."""
    calls, simulate = [], aer_runs.simulate

    def spy(circuit, angles, options):
        calls.append((len(angles), options["method"] == "density_matrix"))
        return simulate(circuit, angles, options)

    monkeypatch.setattr(aer_runs, "simulate", spy)
    return calls


@pytest.mark.parametrize(
    "noise", [None, random_noise("gate"), Noise.named("bit_flip", 1e-9, "gate"), random_noise("readout")]
)
@pytest.mark.parametrize("rows", [1, 5])
def test_wide_circuits_in_several_calls_on_several_threads(noise, rows, monkeypatch):
    monkeypatch.setenv("QEXP_THREADS", "2")
    monkeypatch.setattr(aer_runs, "_THREADED_WORK", 0)
    monkeypatch.setattr(aer_runs, "_CALL_WORK", 400_000)
    model = recurrent(qubits=6, steps=1)
    X, w = values(model, rows)
    np.testing.assert_allclose(
        run(AerEngine(noise=noise), model, X, w), exact(model, X, w, noise), atol=1e-12
    )


def test_many_rows_go_in_chunks(simulations):
    model = recurrent(qubits=2, steps=1)
    X, w = values(model, rows=3)
    batch = AerEngine().compile(*model).bind(np.tile(X, (1000, 1)))
    probabilities, pullback = batch.vjp(w)
    np.testing.assert_allclose(probabilities, np.tile(exact(model, X, w), (1000, 1)), atol=1e-12)
    assert simulations == [(2048, False), (952, False)]

    few, few_pullback = AerEngine().compile(*model).bind(X).vjp(w)
    np.testing.assert_allclose(pullback(probabilities), 1000 * few_pullback(few), atol=1e-9)
    assert max(simulations) == (2048, False)


def test_tiny_probabilities_are_not_rounded_to_zero():
    circuit = QuantumCircuit(1)
    circuit.ry(2e-8, 0)
    assert run(AerEngine(), (circuit, [], []), [[]], [])[0, 1] == pytest.approx(1e-16, rel=1e-6, abs=0)


def test_a_readout_sweep_evolves_each_state_once(simulations):
    model = recurrent()
    X, w = values(model, seed=11)
    for weights in (w, w + 1):
        for channel in CHANNELS:
            noise = Noise.named(channel, 0.2)
            got = run(AerEngine(noise=noise), model, X, weights)
            np.testing.assert_allclose(got, exact(model, X, weights, noise), atol=1e-12)
    assert simulations == [(3, False)] * 2


def test_only_gate_noise_has_the_density_matrix_width_limit():
    model = QuantumCircuit(13), [], []
    assert run(AerEngine(noise=Noise.named("bit_flip", 0.5)), model, [[]], []) == pytest.approx(2.0**-13)
    with pytest.raises(UserError, match=r"13 qubits.*limit is 12"):
        AerEngine(noise=Noise.named("bit_flip", 0.5, "gate")).compile(*model)


def test_aer_is_given_the_gates_as_they_were_written(monkeypatch):
    given, original = [], AerSimulator.run

    def spy(self, circuit, **options):
        given.append((self.options.max_memory_mb, [step.name for step in circuit.data]))
        return original(self, circuit, **options)

    monkeypatch.setattr(AerSimulator, "run", spy)
    x, circuit = Parameter("x"), QuantumCircuit(3)
    circuit.h(0)
    circuit.rzz(x, 0, 1)
    circuit.ccx(0, 1, 2)
    circuit.cry(0.3, 2, 1)
    run(AerEngine(options={"max_memory_mb": 500}), (circuit, [x], []), [[0.1], [0.2]], [])
    assert given == [(500, ["h", "rzz", "ccx", "cry", "save_probabilities"])]


@pytest.mark.parametrize("method", ["statevector", "density_matrix", "matrix_product_state"])
def test_each_exact_method_runs_every_gate_bound_or_free(method):
    x, circuit = Parameter("x"), QuantumCircuit(4)
    circuit.u(0.7, 0.4, 0.2, circuit.qubits)
    for shift, gate in enumerate(GATES.values()):
        qubits = np.roll(range(4), shift)[: gate.num_qubits].tolist()
        for angles in [0.3, -1.1, 0.8, 2.0], [x, 0.4, x / 2, -x]:
            circuit.append(gate.base_class(*angles[: len(gate.params)]), qubits)
            circuit.rx(0.5, qubits[0])
    model, X = (circuit, [x], []), [[0.9], [-2.0]]
    got = run(AerEngine(options={"method": method}), model, X, [])
    np.testing.assert_allclose(got, np.abs(states(model, X, [])) ** 2, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fusion_enabel": True}, "Did you mean 'fusion_enable'"),
        ({"shots": 10}, "engine.shots"),
        ({"method": "stabilizer"}, "density_matrix"),
        ({"method": "statevector"}, "one random trajectory"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        run(AerEngine(options=options, noise=random_noise("gate")), (QuantumCircuit(1), [], []), [[]], [])
