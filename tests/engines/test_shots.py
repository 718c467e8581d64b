import numpy as np

from qexp.engines.shots import Shots


def test_rounding_errors_are_forgiven_and_the_input_is_left_alone():
    probabilities = np.array([[1 + 1e-9, -1e-17, 0], [0, 0, 1]])
    np.testing.assert_array_equal(Shots(10, 0).sample(probabilities), [[1, 0, 0], [0, 0, 1]])
    assert probabilities[0, 1] < 0


def test_no_rows():
    assert Shots(10, 0).sample(np.empty((0, 4))).shape == (0, 4)


def test_frequencies_have_the_multinomial_covariance():
    p = np.array([0.5, 0.3, 0.2])
    frequencies = Shots(20, 0).sample(np.tile(p, (20_000, 1)))
    np.testing.assert_allclose(20 * np.cov(frequencies.T), np.diag(p) - np.outer(p, p), atol=0.01)
