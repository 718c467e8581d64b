import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from qexp.circuits.amplitudes import preparation, preparation_angles
from qexp.circuits.encodings import ENCODINGS


@pytest.mark.parametrize("length", [2, 3, 4, 8, 11])
def test_the_circuit_prepares_the_normalised_vector(length):
    vector = np.random.default_rng(length).normal(size=length)
    state = Statevector(preparation(preparation_angles(vector))).data
    np.testing.assert_allclose(state[:length], vector / np.linalg.norm(vector), atol=1e-12)


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_a_zero_vector_is_the_zero_state(zero):
    assert Statevector(preparation(preparation_angles(np.full(4, zero)))) == Statevector.from_label("00")


@pytest.mark.parametrize(
    ("name", "angles"),
    [
        ("raw", [-180, 57.29578, 180]),
        ("arctan", [-90, 45, 90]),
        ("arccos", [180, 60, 0]),
        ("arcsin", [-90, 30, 90]),
    ],
)
def test_encodings_saturate_and_never_wrap(name, angles):
    np.testing.assert_allclose(
        np.degrees(ENCODINGS[name].angles(np.array([-1e9, 1, 1e9]))), angles, atol=1e-5
    )
