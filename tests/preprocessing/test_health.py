"""Faults of the data are judged against how each sensor behaved in training."""

import numpy as np
import pytest

from qexp.preprocessing.health import Health


def sensors(rows, seed):
    """Two that move freely, one that follows the first closely, a pump that often rests, and a switch."""
    rng = np.random.default_rng(seed)
    free = rng.normal(50, 1, (rows, 2))
    on = (np.arange(rows) // 25 % 2).astype(float)
    follower = 3 + 0.004 * (free[:, 0] - 50) + rng.normal(0, 0.0002, rows)
    return np.column_stack([free, follower, on * rng.normal(30, 1, rows), on])


@pytest.fixture(scope="module")
def health():
    return Health.of(sensors(2000, 0), np.arange(2000))


def checked(health, readings):
    kept, faults, *_ = health.check(readings, np.arange(len(readings)))
    return kept, {
        (fault, int(s)): np.flatnonzero(cells[:, s])
        for fault, cells in faults.items()
        for s in np.flatnonzero(cells.any(0))
    }


def test_healthy_rows_and_a_long_rest_are_no_fault(health):
    readings = sensors(20_000, 1)
    readings[5000:9000, 3:] = 0
    assert not checked(health, readings)[1]


@pytest.mark.parametrize(
    ("value", "fault", "hidden"),
    [
        (50.12345, "frozen", True),
        (50, "frozen", True),
        (np.nan, "dead", True),
        (65535, "overflow", True),
        (3e38, "overflow", True),
        (0, "frozen", False),
    ],
)
def test_a_bad_sensor_is_named_and_only_a_reading_that_may_be_true_is_scored(health, value, fault, hidden):
    readings = sensors(300, 1)
    readings[100:200, 1] = value
    kept, faults = checked(health, readings)
    assert list(faults) == [(fault, 1)]
    assert faults[fault, 1][0] < 120 and faults[fault, 1][-1] == 199
    assert np.isnan(kept[120:200, 1]).all() == hidden
    np.testing.assert_allclose(kept[:, 0], readings[:, 0], atol=1e-3)


@pytest.mark.parametrize("unit", [0.01, 0.05, 0.1])
def test_rounding_is_named_and_undone_but_hides_no_fault(health, unit):
    truth = sensors(500, 1)
    truth[400:, 2] += 0.2
    readings = truth.copy()
    readings[100:, 2] = np.rint(truth[100:, 2] / unit) * unit
    kept, faults = checked(health, readings)
    assert list(faults) == [("resolution", 2)]
    assert np.abs(kept - truth)[100:400, 2].max() < 0.002 < np.abs(readings - truth)[100:400, 2].max()
    assert (kept[400:, 2] > 3.1).all()


def test_a_row_at_a_time_gives_the_same(health):
    readings = sensors(120, 1)
    readings[20:70, 0], readings[60:, 1], readings[:, 2] = readings[20, 0], np.nan, readings[:, 2].round(2)
    whole, faults, before = *health.check(readings, np.arange(120))[:2], None
    for row in range(120):
        kept, found, _, before = health.check(readings[row : row + 1], np.array([row]), before)
        np.testing.assert_allclose(kept[0], whole[row], rtol=1e-12)
        assert set(found) == {fault for fault, cells in faults.items() if cells[row].any()}
