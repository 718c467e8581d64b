import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.neighbours import Neighbours

ROWS = 900
EPISODES = (np.arange(ROWS) % 100 >= 80).astype(int)


def neighbours(table, labels):
    return Neighbours(Dataset(X=table.reset_index(drop=True)), np.asarray(labels, dtype=int))


def log(correlation, seed=0):
    """Four inputs of noise, and one whose neighbours have this correlation."""
    table = pd.DataFrame(np.random.default_rng(seed).normal(size=(ROWS, 5)), columns=list("abcde"))
    return table.assign(e=lfilter([1], [1, -correlation], table["e"]))


@pytest.mark.parametrize("labels", [EPISODES, np.zeros(ROWS), np.arange(ROWS) > 600])
@pytest.mark.parametrize("extra", [{}, {"hours": np.arange(ROWS)}, {"energy": np.exp(log(0)["a"]).cumsum()}])
def test_one_slow_input_makes_a_log(labels, extra):
    table = log(0.8).assign(**extra)
    table.loc[7, "e"], table.loc[8, "e"] = 1e30, np.nan
    assert neighbours(table, labels).alike
    assert not neighbours(log(0).assign(**extra), labels).alike


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("healthy", [False, True])
@pytest.mark.parametrize("keys", [["kind"], ["a"], ["kind", "a"], ["size"], ["size", "a"], ["site"]], ids=str)
def test_a_sorted_table_is_no_log(keys, healthy, seed):
    table, rng = log(0, seed), np.random.default_rng(seed + 9)
    kind, site = rng.integers(4, size=ROWS), rng.integers(5, size=ROWS)
    table = table.assign(kind=kind, site=pd.Categorical(site), size=(2 * table["b"]).round())
    table = table.assign(c=table["a"] ** 2 + 0.3 * table["c"] + 3 * kind, d=table["d"] + 2 * (site % 2))
    table = table.sort_values(keys, ascending=bool(seed % 2))
    if healthy:
        assert not neighbours(table, np.zeros(ROWS)).alike
    else:  # three kinds of fault under one label
        assert not neighbours(table.drop(columns="kind"), table["kind"] > 0).alike


@pytest.mark.parametrize("labels", [EPISODES, np.zeros(ROWS)])
def test_a_noisy_log_with_a_running_total_does_not_pass_for_a_table_sorted_by_it(labels):
    table = log(0)
    table = table.assign(
        e=table["e"] + 2 * np.sin(np.arange(ROWS) / 100), energy=(10 + 3 * table["a"]).cumsum()
    )
    assert neighbours(table, labels).alike


@pytest.mark.parametrize("labels", [EPISODES, np.zeros(ROWS)])
def test_a_meter_that_runs_by_day_and_idles_by_night_is_no_sort_key_either(labels):
    table = log(0)
    load = np.where(np.arange(ROWS) % 72 < 40, 10, 2) + 0.1 * table["a"]
    table = table.assign(e=table["e"] + 2 * np.sin(np.arange(ROWS) / 30), energy=load.cumsum())
    assert neighbours(table, labels).alike


@pytest.mark.parametrize("seed", range(3))
def test_a_table_sorted_by_a_rounded_reading_that_the_others_depend_on_is_no_log(seed):
    table, rng = log(0, seed), np.random.default_rng(seed)
    level = np.sort(rng.integers(150, size=ROWS))
    table = table.assign(a=level / 10, b=table["b"] + 0.6 * rng.normal(size=150)[level])
    assert not neighbours(table, rng.random(ROWS) < 0.2).alike


def test_rows_that_are_each_written_twice_are_no_log():
    assert not neighbours(log(0).iloc[np.arange(ROWS) // 2], np.zeros(ROWS)).alike


def test_lone_faults_that_stand_out_need_an_input_that_tells_the_time():
    lone = np.random.default_rng(1).random(ROWS) < 0.1
    noisy, smooth = (log(correlation).assign(a=log(0)["a"] + 2 * lone) for correlation in (0.6, 0.99))
    assert (neighbours(noisy, lone).alike, neighbours(smooth, lone).alike) == (False, True)


def test_lone_faults_that_only_drift_with_an_input_need_only_a_faint_drift():
    tide = np.sin(np.arange(ROWS) / 70)
    lone = np.random.default_rng(1).random(ROWS) < 0.15 + 0.14 * tide
    table = log(0).assign(e=log(0)["e"] + 1.5 * tide)
    assert table["e"].autocorr() < 0.7
    assert neighbours(table, lone).alike


def test_real_lone_faults_whose_rate_drifts_on_its_own_are_not_shuffled():
    rows, rng = np.arange(3000), np.random.default_rng(0)
    tides = np.sin(rows[:, None] / 3000 * np.pi * np.arange(2, 14) + rng.uniform(0, 6, 12))
    lone = rng.random(3000) < 0.12 + 0.11 * np.sign(np.sin(rows / 200))
    table = pd.DataFrame(tides + 0.7 * rng.normal(size=tides.shape))
    assert neighbours(table.assign(real=rng.normal(size=3000) + 0.6 * lone), lone).alike


def test_drifts_that_are_each_too_faint_to_show_add_up():
    rng = np.random.default_rng(0)
    tides = np.sin(np.arange(ROWS)[:, None] / 60 + rng.uniform(0, 6, 30))
    noise = pd.DataFrame(rng.normal(size=tides.shape))
    assert (noise + 0.25 * tides).apply(pd.Series.autocorr).max() < 4 / np.sqrt(ROWS)
    assert (neighbours(noise + 0.25 * tides, EPISODES).alike, neighbours(noise, EPISODES).alike) == (
        True,
        False,
    )


def test_faults_that_come_in_runs_need_only_a_faint_drift():
    table = log(0).assign(e=log(0)["e"] + 0.8 * np.sin(np.arange(ROWS) / 40))
    assert 0.15 < table["e"].autocorr() < 0.3
    assert neighbours(table, EPISODES).alike


def test_memory_is_the_distance_at_which_rows_become_unrelated():
    # 0.7 ** lag falls under 0.2 at a lag of 5.
    assert [neighbours(log(correlation), EPISODES).memory for correlation in (0, 0.7)] == [0, 8]
