import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qexp.circuits.channels import CHANNELS, Noise
from qexp.engines import AerEngine, aer, aer_core
from qexp.errors import UserError
from tests.engines.oracle import exact, random_noise, recurrent, run, values


@pytest.fixture
def simulations(monkeypatch):
    """(circuits, whether it was a density matrix) for each simulation."""
    calls = []

    def spy(skeleton, angles, live, channels, measured):
        calls.append((len(angles), bool(channels)))
        return aer_core.simulate(skeleton, angles, live, channels, measured)

    monkeypatch.setattr(aer, "simulate", spy)
    return calls


@pytest.mark.parametrize(
    "noise", [None, random_noise("gate"), Noise.named("bit_flip", 1e-9, "gate"), random_noise("readout")]
)
@pytest.mark.parametrize("rows", [1, 5])
def test_circuits_too_wide_to_fuse_on_several_threads(noise, rows, monkeypatch):
    monkeypatch.setenv("QEXP_THREADS", "2")
    monkeypatch.setattr(aer_core, "_THREADED_WORK", 0)
    monkeypatch.setattr(aer_core, "_CALL_WORK", 400_000)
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


def test_neighbouring_rotations_in_any_order():
    for axes in itertools.product("xyz", repeat=3):
        circuit, x = QuantumCircuit(1), ParameterVector("x", 3)
        circuit.u(0.3, 0.9, 0, 0)
        circuit.sx(0)
        for axis, angle in zip(axes, x, strict=True):
            getattr(circuit, f"r{axis}")(angle, 0)
        circuit.h(0)
        model = circuit, x[:2], x[2:]
        X, w = values(model, rows=2)
        np.testing.assert_allclose(run(AerEngine(), model, X, w), exact(model, X, w), atol=1e-12)
