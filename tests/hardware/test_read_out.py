"""Mitigating a device's read-out error, and setting thresholds on a device."""

import re

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from scipy.optimize import minimize

from qexp.cli.parts.building import build_experiment
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job
from qexp.engines import AerEngine, SamplerEngine
from qexp.engines.hardware.readout_errors import check_mitigation, mitigated
from qexp.errors import UserError
from tests.engines.oracle import run

PAID = {"shots": 20_000, "budget": 20_000}


@pytest.mark.parametrize(
    "make",
    [
        lambda **options: AerEngine(device="manila", **options),
        lambda **options: SamplerEngine(device="manila", **PAID, **options),
        lambda **options: SamplerEngine(backend=FakeManilaV2(), **PAID, **options),
    ],
    ids=["aer", "local sampler", "back end"],
)
def test_mitigation_restores_each_qubits_own_reading(make):
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.h(2)
    raw, mended = (
        run(make(layout=(2, 0, 4), mitigate_readout=on), (circuit, [], []), [[]], [])[0]
        for on in (False, True)
    )
    assert raw[1] + raw[5] < 0.9  # Manila's qubit 2 is misread more than one time in ten
    np.testing.assert_allclose(mended, [0, 0.5, 0, 0, 0, 0.5, 0, 0], atol=0.025)


def test_mitigation_gives_the_nearest_distribution():
    confusion = np.array([[[0.9, 0.1], [0.3, 0.7]], [[0.95, 0.05], [0.2, 0.8]]])
    frequencies = np.array([0.02, 0.6, 0.37, 0.01])
    inverted = np.linalg.solve(np.kron(confusion[1], confusion[0]).T, frequencies)
    assert inverted.min() < 0
    nearest = minimize(
        lambda p: np.sum((p - inverted) ** 2),
        frequencies,
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda p: p.sum() - 1},
    )
    np.testing.assert_allclose(mitigated(frequencies[None], confusion)[0], nearest.x, atol=1e-4)


def test_mitigation_is_refused_where_it_can_do_nothing():
    circuit = QuantumCircuit(2)
    SamplerEngine(backend=GenericBackendV2(2), mitigate_readout=True).compile(circuit, [], [])
    with pytest.raises(UserError, match="reports no read-out error"):
        SamplerEngine(backend=AerSimulator(), mitigate_readout=True).compile(circuit, [], [])
    with pytest.raises(UserError, match="qubit 1 is read on a qubit that hardly tells"):
        check_mitigation(np.array([np.eye(2), [[0.99, 0.01], [0.98, 0.02]]]))


def test_thresholds_follow_the_device_and_the_saved_detectors_does_not(result_of):
    words = "model=qnn", "dataset.rows=60", "protocol.folds=2", "optimizer=none", "engine.device=manila"
    words += ("threshold.false_alarm_rate=0.2",)
    plain, calibrated = result_of(*words), result_of(*words, "training.noise=threshold")
    on_device = result_of(*words, "training.device=manila")
    thresholds = [[choice["threshold"] for choice in each.choices] for each in (plain, calibrated, on_device)]
    np.testing.assert_allclose(thresholds[1], thresholds[2])
    assert not np.allclose(thresholds[0], thresholds[1], rtol=1e-3)
    assert calibrated.detector.decision.threshold == plain.detector.decision.threshold


@pytest.mark.parametrize(
    "more",
    [(), ("threshold.false_alarm_rate=0.05",), ("noise=bit_flip", "noise.strengths=[0.1]")],
    ids=["plain", "with further fits", "with noise"],
)
def test_calibrating_on_a_sampler_costs_what_was_stated(more):
    small = "model=qnn", "dataset.rows=40", "protocol.folds=2", "optimizer=none", "engine.shots=4"
    job, said = compose_job("engine=sampler", "training.noise=threshold", *small, *more), []
    experiment = build_experiment(job)
    experiment.run(load_data(job), said.append)
    assert int(re.search(r"needs (\d+) circuits", said[0])[1]) == experiment.engine.ledger.spent / 4 > 40
