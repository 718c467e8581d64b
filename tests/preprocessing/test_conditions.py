import numpy as np

from qexp.preprocessing.conditions import Conditions


def test_outages_among_the_rows_do_not_bend_the_curve():
    rng = np.random.default_rng(0)
    wind = rng.weibull(2, 6000) * 8

    def curve(speed):
        return 3000 / (1 + np.exp(8 - speed))

    power = (curve(wind) + rng.normal(0, 30, 6000)) * (rng.random(6000) > 0.15)
    model, speeds = Conditions.of(wind[:, None], power[:, None], [0], np.zeros(1)), np.linspace(2, 16, 29)
    np.testing.assert_allclose(model(speeds[:, None], np.zeros((29, 1)))[1][:, 0], curve(speeds), atol=40)


def test_two_conditions_may_multiply_and_the_line_goes_on_beyond_them():
    rng = np.random.default_rng(0)
    given = rng.uniform(1, 2, (3000, 2))
    power = given.prod(axis=1, keepdims=True) + rng.normal(0, 0.002, (3000, 1))
    expected = Conditions.of(given, power, [0, 0], np.zeros(1))(
        np.array([[1.1, 1.9], [2.2, 2.2]]), np.zeros((2, 1))
    )[1]
    np.testing.assert_allclose(expected[:, 0], [2.09, 4.84], rtol=0.02)


def test_angles_wrap_as_conditions_and_as_sensors():
    rng = np.random.default_rng(0)
    wind = rng.uniform(0, 360, (2000, 1))
    model = Conditions.of(wind, (wind + 10 + rng.normal(size=(2000, 1))) % 360, [360], np.array([360.0]))
    errors, expected = model(np.array([[349.0], [355.0]]), np.array([[1.0], [355.0]]))
    np.testing.assert_allclose(errors[:, 0], [2, -10], atol=0.5)
    np.testing.assert_allclose(expected[:, 0], [359, 5], atol=0.5)
