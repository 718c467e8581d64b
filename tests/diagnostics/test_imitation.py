"""Spectra and surrogates, on circuits whose answer is known."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from sklearn.metrics import r2_score

from qexp import QuantumClassifier
from qexp.architectures import IqpVariational, OwnCircuit
from qexp.diagnostics.spectrum import Spectrum
from qexp.diagnostics.surrogates import surrogate_of
from qexp.engines import BatchedEngine
from qexp.learning.kernels.density import DensityAutoencoder
from qexp.learning.optimizers import Untrained

ROWS, NEW = np.random.default_rng(0).normal(size=(2, 100, 3))


def fitted(architecture, columns):
    """The scorer at random weights, its spectrum, and its surrogate's largest error on new rows."""
    rows, new = ROWS[:, :columns], NEW[:, :columns]
    model = QuantumClassifier(architecture, optimizer=Untrained(), random_state=0)
    scorer = model.fit(rows, rows[:, 0] > 0).scorer_
    spectrum = Spectrum.of(scorer, rows)
    errors = surrogate_of(scorer, rows, spectrum, 0)(new) - scorer.scores(new, BatchedEngine())
    return scorer, spectrum, np.abs(errors)


def reuploading(layers):
    x, circuit = Parameter("x"), QuantumCircuit(1)
    for layer in range(layers + 1):
        circuit.u(*ParameterVector(f"w{layer}", 3), 0)
        if layer < layers:
            circuit.rx(x, 0)
    return OwnCircuit(circuit, [x], start="uniform")


@pytest.mark.parametrize("layers", [1, 3, 10])
def test_one_qubit_reuploading_has_the_whole_frequencies_up_to_its_layers(layers):
    _, spectrum, errors = fitted(reuploading(layers), 1)
    np.testing.assert_allclose(spectrum.frequencies(0), np.arange(-layers, layers + 1), atol=1e-12)
    assert errors.max() < 1e-6


def test_the_drawn_amplitudes_are_the_coefficients_of_the_series():
    scorer, spectrum, _ = fitted(reuploading(3), 1)
    period = 2 * np.pi * np.arange(16)[:, None] / 16
    excited = BatchedEngine().compile(scorer.circuits()[0], spectrum.network.inputs, []).bind(period)
    coefficients = np.abs(np.fft.rfft(excited.probabilities([])[:, 1])) / 16
    frequencies, amplitudes = spectrum.amplitudes(ROWS[:, :1])
    np.testing.assert_allclose(np.interp(range(4), frequencies, amplitudes), coefficients[:4], rtol=0.03)
    assert amplitudes[frequencies > 3.2].max() < 1e-3


def test_trained_factors_and_a_reset_on_the_way_keep_a_spectrum():
    x, circuit = ParameterVector("x", 2), QuantumCircuit(2)
    for angle in x:
        circuit.reset(1)
        circuit.ry(Parameter("w") * angle if angle == x[0] else angle, 1)
        circuit.crx(0.7, 1, 0)
    _, spectrum, errors = fitted(OwnCircuit(circuit, x, qubit=0, start=[1.5]), 2)
    np.testing.assert_allclose(
        [spectrum.frequencies(0), spectrum.frequencies(1)], [[-1.5, 0, 1.5], [-1, 0, 1]]
    )
    assert errors.max() < 1e-6


def test_a_spectrum_too_large_to_write_out_is_still_used():
    x, circuit = ParameterVector("x", 3), QuantumCircuit(2)
    for layer in range(5):
        for place, angle in enumerate(x):
            circuit.ry(angle / 2, place % 2)
        circuit.rx(Parameter(f"w{layer}"), 0)
        circuit.cx(0, 1)
    _, spectrum, errors = fitted(OwnCircuit(circuit, x, start="uniform"), 3)
    assert [len(spectrum.frequencies(place)) for place in range(3)] == [11] * 3
    assert errors.mean() < 1e-3


def test_products_of_inputs_get_a_kernel_regression():
    _, spectrum, errors = fitted(IqpVariational(layers=1), 2)
    assert spectrum is None
    assert errors.mean() < 0.01


def test_an_anomaly_model_is_followed_on_rows_whose_components_move_together():
    rng = np.random.default_rng(0)
    mixed = rng.normal(size=(200, 2)) @ rng.normal(size=(2, 6)) + 0.02 * rng.normal(size=(200, 6))
    rows, new = mixed[:100], 1.5 * mixed[100:]
    scorer = DensityAutoencoder(qubits=4, random_state=0).fit(rows).scorer_
    real, imitated = scorer.scores(new, BatchedEngine()), surrogate_of(scorer, rows, None, 0)(new)
    assert r2_score(real, imitated) > 0.5
