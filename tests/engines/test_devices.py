"""Only offline fake devices: nothing here reaches IBM's service."""

import pickle
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator

from qexp.circuits.channels import Noise
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.engines.hardware import devices
from qexp.errors import UserError
from tests.engines.oracle import differences, exact, random_noise, recurrent, run, values

runtime = pytest.importorskip("qiskit_ibm_runtime")

MODEL = recurrent()
X, W = values(MODEL, rows=2)


@pytest.mark.parametrize("name", ["fake_manila", "FakeManilaV2", "manila", "ibmq_manila", " Fake-Manila "])
def test_spellings(name):
    assert devices.fake_device(name).name == "fake_manila"


def test_a_device_whose_name_starts_with_q():
    assert {devices.fake_device(name).name for name in ("ibmq_quito", "ibm_quito", "quito")} == {"fake_quito"}


def test_an_unknown_device_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'fake_manila'"):
        AerEngine(device="manilla").compile(*MODEL)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "qiskit_ibm_runtime", None)
    with pytest.raises(UserError, match=r"\.\[devices\]"):
        AerEngine(device="manila").compile(*MODEL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": (0, 1, 2)}, "choose the device too"),
        ({"device": "manila", "layout": (0, 0, 1)}, "a different qubit"),
        ({"device": "manila", "layout": (0, 1)}, "give 3 numbers"),
        ({"device": "manila", "layout": (0, 1, 5)}, "from 0 to 4"),
        ({"device": "armonk"}, "larger device"),
        ({"device": "sherbrooke", "layout": (0, 60, 126)}, "spreads over"),
        ({"device": "manila", "noise": Noise.named("bit_flip", 0.1, "gate")}, "does not combine"),
    ],
)
@pytest.mark.parametrize("kind", [AerEngine, BatchedEngine, SamplerEngine])
def test_refusals(kind, options, message):
    with pytest.raises(UserError, match=message):
        kind(**options).compile(*MODEL)


@pytest.mark.parametrize(("device", "layout"), [("manila", (4, 1, 2)), ("burlington", None)])
def test_probabilities_are_those_of_the_back_ends_own_noise_model(device, layout):
    backend = devices.fake_device(device)
    physical = devices.transpiled(devices.skeleton_of(MODEL[0]), backend, layout)
    program = AerEngine(device=device, layout=layout).compile(*MODEL)
    angles = program.slots.angles(X, W)[0]
    bound = physical.assign_parameters({slot: angles[slot.index] for slot in physical.parameters})
    counts = backend.run(bound, shots=300_000, seed_simulator=0).result().get_counts()
    sampled = [counts[f"{outcome:03b}"] / 300_000 for outcome in range(8)]
    assert np.abs(sampled - exact(MODEL, X, W)[0]).max() > 0.02
    np.testing.assert_allclose(program.bind(X).probabilities(W)[0], sampled, atol=0.003)


@pytest.mark.parametrize("device", ["guadalupe", "brisbane", "torino"])  # cx, ecr and cz
def test_routing_keeps_the_logical_circuit_and_its_bit_order(device, monkeypatch):
    engine = AerEngine(device=device, layout=(5, 7, 2))
    assert engine.footprint(MODEL[0])["transpiled_two_qubit_gates"] > 6
    assert 0.005 < np.abs(run(engine, MODEL, X, W) - exact(MODEL, X, W)).max() < 0.3

    place = devices.place
    perfect = {"errors": {}, "misreading": defaultdict(lambda: np.eye(2))}
    monkeypatch.setattr(devices, "place", lambda *where: replace(place(*where), **perfect))
    np.testing.assert_allclose(run(engine, MODEL, X, W), exact(MODEL, X, W), atol=1e-10)
    sampler = SamplerEngine(device=device, layout=(5, 7, 2), shots=4000, seed=0)
    np.testing.assert_allclose(run(sampler, MODEL, X, W), exact(MODEL, X, W), atol=0.03)


def test_a_sampler_of_ones_own_keeps_the_bit_order_after_routing():
    from qiskit_aer.primitives import SamplerV2

    backend = devices.fake_device("guadalupe")
    manager = generate_preset_pass_manager(1, backend, initial_layout=[5, 7, 2], seed_transpiler=0)
    for options in ({"backend": backend, "layout": (5, 7, 2)}, {"pass_manager": manager}):
        engine = SamplerEngine(sampler=SamplerV2(), shots=4000, budget=8000, seed=0, **options)
        assert engine.footprint(MODEL[0])["transpiled_two_qubit_gates"] > 6
        np.testing.assert_allclose(run(engine, MODEL, X, W), exact(MODEL, X, W), atol=0.03)


@pytest.mark.parametrize("way", ["device", "backend", "sampler", "simulator"])
def test_every_way_to_sample_a_device_agrees_with_aer(way):
    backend = devices.fake_device("manila")
    option = {
        "device": lambda: {"device": "manila"},
        "backend": lambda: {"backend": backend},
        "sampler": lambda: {"sampler": runtime.SamplerV2(mode=backend)},
        "simulator": lambda: {"backend": AerSimulator.from_backend(backend)},
    }[way]()
    engine = SamplerEngine(shots=8000, budget=16000, seed=0, layout=(2, 1, 0), **option)
    aer = AerEngine(device="manila", layout=(2, 1, 0))
    np.testing.assert_allclose(run(engine, MODEL, X, W), run(aer, MODEL, X, W), atol=0.025)
    assert engine.footprint(MODEL[0]) == aer.footprint(MODEL[0])


@pytest.mark.parametrize("noise", [Noise.named("amplitude_damping", 0.4), random_noise("readout")])
def test_readout_noise_comes_on_top_of_a_device(noise):
    aer = AerEngine(device="manila", noise=noise)
    sampler = SamplerEngine(device="manila", noise=noise, shots=10_000, seed=0)
    assert np.abs(run(aer, MODEL, X, W) - run(replace(aer, noise=None), MODEL, X, W)).max() > 0.1
    np.testing.assert_allclose(run(sampler, MODEL, X, W), run(aer, MODEL, X, W), atol=0.02)


def test_gradients_on_a_device():
    batch = AerEngine(device="manila").compile(*MODEL).bind(X)
    cotangent = np.random.default_rng(0).normal(size=(2, 8))
    expected = differences(lambda w: (batch.probabilities(w) * cotangent).sum(), W)
    np.testing.assert_allclose(batch.vjp(W)[1](cotangent), expected, atol=1e-8)


@pytest.mark.parametrize("kind", [AerEngine, SamplerEngine])
def test_footprint(kind):
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.cx(0, 1)
    assert kind().footprint(circuit) == {}
    assert kind(device="manila").footprint(circuit) == {
        "transpiled_depth": 2,
        "transpiled_two_qubit_gates": 1,
    }


def test_a_ring_of_eight_is_not_spread_over_a_ring_of_twelve():
    skeleton = devices.skeleton_of(recurrent(qubits=8)[0])
    assert devices.place(skeleton, devices.fake_device("guadalupe"), None).skeleton.qubits == 8


def test_a_route_through_a_broken_gate_is_pointed_out(caplog):
    target = devices.fake_device("sherbrooke").target["ecr"]
    pair = next(qubits for qubits, properties in target.items() if properties.error == 1)
    AerEngine(device="sherbrooke").compile(*MODEL)
    assert not [record for record in caplog.records if "out of order" in record.message]
    AerEngine(device="sherbrooke", layout=pair).compile(*recurrent(qubits=2))
    assert f"out of order, on qubits {pair[0]}-{pair[1]}" in caplog.text


def test_ibms_sampler_on_a_fake_device_follows_the_engines_seed():
    def two_calls(engine):
        batch = engine.compile(*MODEL).bind(X)
        return batch.probabilities(W), batch.probabilities(W)

    engine = SamplerEngine(backend=runtime.fake_provider.FakeManilaV2(), shots=200, budget=10**4, seed=3)
    other = pickle.loads(pickle.dumps(engine))
    first = two_calls(engine)
    assert not np.array_equal(*first)
    np.testing.assert_array_equal(two_calls(other), first)


@pytest.mark.parametrize(
    "settings",
    [
        {"device": "manila"},
        {"device": "manila", "layout": (4, 0, 2), "noise": random_noise("readout")},
        {"device": "sherbrooke", "mitigate_readout": True},
    ],
)
def test_the_batched_engine_has_aers_values_and_gradients(settings):
    model = recurrent(steps=1)
    rows, weights = values(model, rows=2)
    ours, aers = (kind(**settings).compile(*model).bind(rows) for kind in (BatchedEngine, AerEngine))
    (got, adjoint), (expected, shifted) = ours.vjp_with_inputs(weights), aers.vjp_with_inputs(weights)
    assert np.abs(expected - exact(model, rows, weights)).max() > 1e-3
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10)
    for mine, theirs in zip(adjoint(expected), shifted(expected), strict=True):
        np.testing.assert_allclose(mine, theirs, rtol=0, atol=1e-10)
    np.testing.assert_allclose(
        ours.expectations(weights, "XYZ"), aers.expectations(weights, "XYZ"), atol=1e-10
    )
    assert BatchedEngine(**settings).footprint(model[0]) == AerEngine(**settings).footprint(model[0])


def test_a_dynamic_circuit_has_the_errors_of_the_back_ends_own_noise_model():
    circuit, x, shots = QuantumCircuit(3, 1), Parameter("x"), 6000
    circuit.ry(x, 0), circuit.x(1), circuit.measure(0, 0), circuit.reset(0), circuit.delay(40_001, 1, "ns")
    with circuit.if_test((0, 1)):
        circuit.ry(2 * x, 2), circuit.cx(2, 1)
    model, settings = (circuit, [x], []), {"device": "manila", "layout": (2, 1, 0)}
    got = run(BatchedEngine(**settings), model, [[2.0]], [])
    assert np.abs(got - run(BatchedEngine(), model, [[2.0]], [])).max() > 0.1
    np.testing.assert_allclose(run(AerEngine(**settings), model, [[2.0]], []), got, rtol=0, atol=1e-10)
    np.testing.assert_allclose(
        run(SamplerEngine(shots=shots, **settings), model, [[2.0]], []), got, atol=0.03
    )

    backend = devices.fake_device("manila")
    physical = devices.transpiled(devices.skeleton_of(circuit), backend, settings["layout"])
    counts = backend.run(physical.assign_parameters([2.0, 4.0]), shots=shots).result().get_counts()
    sampled = [sum(n for key, n in counts.items() if key.endswith(f"{k:03b}")) / shots for k in range(8)]
    np.testing.assert_allclose(got[0], sampled, atol=0.03)
