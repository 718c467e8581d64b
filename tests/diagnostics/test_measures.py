"""Each diagnostic on a case whose answer is known."""

from dataclasses import dataclass

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import random_statevector
from sklearn.metrics.pairwise import rbf_kernel

from qexp import QuantumClassifier
from qexp.architectures import Architecture, Blueprint, Qnn
from qexp.circuits.readouts import Readout, outcomes
from qexp.diagnostics import gram, states
from qexp.diagnostics.circuits import Probe, at_other_depths, at_other_widths

ROWS = np.random.default_rng(0).normal(size=(40, 3))


@dataclass(frozen=True)
class AllZero(Architecture):
    """RX on each qubit, scored by P(0...0): the simplest barren plateau (Cerezo et al., 2021)."""

    layers: int = 1

    def design(self, components, classes):
        x, w = ParameterVector("x", components), ParameterVector("w", components * self.layers)
        circuit = QuantumCircuit(components)
        for k, weight in enumerate(w):
            circuit.rx(x[k % components] + weight, k % components)
        return Blueprint(circuit, x, w, Readout(outcomes(components, [0]), "binary"))


def test_gradient_variance_falls_by_three_eighths_a_qubit_for_a_global_cost():
    rng = np.random.default_rng(0)
    probes = at_other_widths(QuantumClassifier(AllZero(), components=8), ROWS, rng)
    for qubits, probe in zip([1, 2, 3], probes, strict=False):
        assert probe.network.qubits == qubits
        wanted = (3 / 8) ** (qubits - 1) / 8
        assert probe.gradient_variances(2000, rng).mean() == pytest.approx(wanted, rel=0.2)


def test_gradient_variance_stays_at_an_eighth_at_any_depth_of_one_axis():
    rng = np.random.default_rng(0)
    for layers, probe in at_other_depths(QuantumClassifier(AllZero()), ROWS[:, :1], rng):
        variances = probe.gradient_variances(400, rng)
        assert len(variances) == layers
        assert variances.mean() == pytest.approx(1 / 8, rel=0.2)
    assert layers == 16


def test_the_four_idle_weights_of_qnn_have_no_gradient():
    rng = np.random.default_rng(0)
    assert (Probe.of(QuantumClassifier(Qnn()), ROWS, rng).gradient_variances(30, rng) < 1e-20).sum() == 4


def test_uniformly_random_states_are_fully_expressive_and_entangled_as_theory_says():
    random = np.array([random_statevector(16, seed).data for seed in range(300)])
    assert states.expressibility(random) < 0.005
    assert states.entanglement(random).mean() == pytest.approx(states.random_entanglement(4), abs=0.02)
    assert states.random_entanglement(4) == 14 / 17


def test_one_rotation_has_the_expressibility_of_the_arcsine_law():
    rng = np.random.default_rng(0)
    reached = Probe.of(QuantumClassifier(AllZero()), ROWS[:, :1], rng).states_over_weights(500, rng)
    shares = np.diff(2 / np.pi * np.arcsin(np.sqrt(np.linspace(0, 1, states.BINS + 1))))
    assert states.expressibility(reached) == pytest.approx(shares @ np.log(shares * states.BINS), abs=0.02)


def test_entanglement_of_named_states():
    product, bell_and_zero, ghz, w = np.zeros((4, 8), complex)
    product[:], bell_and_zero[[0, 6]], ghz[[0, 7]], w[[1, 2, 4]] = 8**-0.5, 2**-0.5, 1j * 2**-0.5, 3**-0.5
    found = states.entanglement(np.array([product, bell_and_zero, ghz, w]))
    np.testing.assert_allclose(found, [0, 2 / 3, 1, 8 / 9], atol=1e-12)


def test_geometric_difference_of_kernels_with_common_axes_is_the_root_of_their_largest_ratio():
    axes = np.linalg.qr(ROWS[:3])[0]
    classical, quantum = (axes * values @ axes.T for values in ([2.4, 0.5, 0.1], [1.2, 0.9, 0.9]))
    assert gram.geometric_difference(classical, 7 * quantum, ridge=0) == pytest.approx(3)


def test_a_gaussian_kernel_is_found_to_be_one():
    bandwidths, differences, gaps = gram.gaussian_differences(
        ROWS, rbf_kernel(ROWS, gamma=1 / ROWS.var(0).sum())
    )
    assert bandwidths[gaps.argmin()] == pytest.approx(1)
    assert gaps.min() < 1e-12
    assert differences[gaps.argmin()] == pytest.approx(1, abs=1e-3)


def test_a_kernel_that_tells_all_rows_apart_is_matched_only_by_a_narrow_gaussian():
    _, differences, _ = gram.gaussian_differences(ROWS, np.eye(len(ROWS)))
    assert np.isnan(differences[0])
    assert np.nanmin(differences) == pytest.approx(1, abs=0.1)
