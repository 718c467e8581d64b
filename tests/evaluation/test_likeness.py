import numpy as np
import pytest
from scipy.signal import lfilter

from qexp.evaluation.splitting.likeness import drifts, memory

ROWS = np.arange(900)
EPISODES = (ROWS % 100 >= 80).astype(int)
NOISE = np.random.default_rng(0).normal(size=(900, 30))


def test_memory_is_the_distance_at_which_rows_become_unrelated():
    # 0.75 ** lag falls under 0.2 at a lag of 6.
    found = [memory(lfilter([1], [1, -each], NOISE[:, :1], axis=0), EPISODES) for each in (0, 0.75)]
    assert found == [0, 8]


@pytest.mark.parametrize(("inputs", "size"), [(1, 0.8), (30, 0.25)], ids=["one plain", "many faint"])
def test_a_drift_that_hardly_makes_neighbours_alike_still_tells_the_period(inputs, size):
    tides = np.sin(ROWS[:, None] / 60 + np.arange(30)) * (np.arange(30) < inputs)
    assert drifts(NOISE + size * tides, EPISODES, ROWS)


def test_faults_that_come_in_episodes_are_no_drift():
    values = NOISE + 5 * EPISODES[:, None]
    assert not drifts(values, EPISODES, ROWS) and not memory(values, EPISODES)
