"""Machines that run side by side, with labels that have nothing to do with their sensors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.protocols import CrossValidation, Forward, Holdout
from qexp.evaluation.splitting.splits import Problem
from qexp.evaluation.summarise import evidence_of

HOURS = 240
EVENTS = np.arange(HOURS) % 40 >= 30
START = pd.Timestamp("2025-03-01").timestamp()


def fleet(labels, *, start=START, field="keys"):
    """A row an hour from each machine, for (machines, HOURS) labels. They share the weather."""
    random, count = np.random.default_rng(0), len(labels)
    weather = np.tile(random.normal(size=(HOURS, 3)).cumsum(axis=0), (count, 1))
    machines = np.repeat(np.arange(count), HOURS)
    return Dataset(
        X=pd.DataFrame(weather + 0.3 * random.normal(size=weather.shape), columns=list("abc")),
        y=np.ravel(labels).astype(int),
        time=np.tile(start + 3600.0 * np.arange(HOURS), count),
        **{field: {"machine": machines} if field == "keys" else machines},
    )


def splits(data, protocol):
    problem = Problem(data=data, table=data.X, labels=data.y, normal_only=False, seed=0)
    return [split for split in protocol.split(problem) if len(split.test)]


def evidence(data):
    return evidence_of(data, splits(data, CrossValidation())[0], np.arange(len(data)))


@pytest.mark.parametrize("protocol", [CrossValidation(), CrossValidation(repeats=2), Holdout(), Forward()])
@pytest.mark.parametrize("machines", [3, 10])
def test_faults_that_strike_every_machine_at_once_are_tested_on_other_machines_and_hours(protocol, machines):
    data = fleet([EVENTS] * machines)
    for split in splits(data, protocol):
        assert len(split.train) and data.y[split.train].any()
        for key in data.keys["machine"], data.time:
            assert not np.isin(key[split.rows], key[split.test]).any()


def ageing():
    """Engines that wear out at the same age, and share nothing else."""
    data, random = fleet([np.arange(HOURS) >= 200] * 10, start=0), np.random.default_rng(0)
    wear = np.exp(data.time / 3600 / 100)[:, None]
    return replace(data, X=pd.DataFrame(wear + 0.2 * random.normal(size=data.X.shape)))


@pytest.mark.parametrize(
    "data",
    [
        replace(fleet([EVENTS] * 10), X=pd.DataFrame(np.random.default_rng(0).normal(size=(2400, 3)))),
        ageing(),
    ],
    ids=["sensors that do not drift", "each machine's own age"],
)
def test_other_fleets_test_whole_machines(data):
    for split in splits(data, CrossValidation()):
        assert len(split.test) == 2 * HOURS and len(np.unique(data.keys["machine"][split.test])) == 2


@pytest.mark.parametrize("seed", range(3))
def test_a_count_of_cycles_does_not_show_that_engines_ran_side_by_side(seed):
    random = np.random.default_rng(seed)
    lives = random.integers(150, 200, size=12)
    cycles, left = (np.concatenate([np.arange(life)[::way] for life in lives]) for way in (1, -1))
    X = pd.DataFrame({"cycle": cycles, "wear": np.exp(-left / 40) + 0.1 * random.normal(size=len(left))})
    data = Dataset(X=X, y=1 * (left < 30), keys={"engine": np.repeat(np.arange(12), lives)})
    found = evidence(data)
    assert (found.unit, found.confined) == ("machine", [])


def test_faults_at_one_moment_are_tested_on_whole_machines_and_are_one_period():
    data = fleet([np.arange(HOURS) == 100] * 10)
    assert [len(split.test) for split in splits(data, CrossValidation())] == [2 * HOURS] * 5
    assert evidence(data).confined == [1]


@pytest.mark.parametrize("clock", ["elapsed", "none"])
@pytest.mark.parametrize(("machines", "field"), [(3, "machines"), (6, "keys")])
def test_without_dates_the_user_can_say_that_machines_ran_side_by_side(machines, field, clock):
    data = replace(fleet([EVENTS] * machines, start=0, field=field), side_by_side=True)
    hours = data.time
    for split in splits(data if clock == "elapsed" else replace(data, time=None), CrossValidation()):
        assert not np.isin(hours[split.rows], hours[split.test]).any()


def test_machines_that_are_faulty_throughout_can_still_be_tested_in_other_periods():
    data = fleet([EVENTS] * 6 + [np.ones(HOURS)] * 2)
    for split in splits(data, CrossValidation()):
        assert not np.isin(data.time[split.rows], data.time[split.test]).any()


def test_two_sites_whose_faults_come_at_other_times_each_coincide():
    data = fleet([np.arange(HOURS) % 40 < 20] * 3 + [np.arange(HOURS) % 40 >= 20] * 3)
    for split in splits(data, CrossValidation()):
        assert not np.isin(data.time[split.rows], data.time[split.test]).any()


def test_two_machines_with_the_same_episodes_are_only_two_machines():
    data = fleet([EVENTS & (machine in (2, 3)) for machine in range(10)])
    found = evidence(data)
    assert (found.unit, found.units) == ("machine", [10, 2])


def test_every_row_is_tested_once_a_repeat_when_only_two_machines_share_their_faults():
    data = fleet([EVENTS & (machine in (2, 3)) for machine in range(10)])
    found = splits(data, CrossValidation(repeats=2))
    assert all(data.y[split.train].any() for split in found)
    assert np.bincount(np.concatenate([split.test for split in found])).tolist() == [2] * len(data)


@pytest.mark.parametrize(("machines", "field"), [(4, "machines"), (8, "keys")])
def test_an_event_on_every_machine_is_one_episode(machines, field):
    data = fleet([np.arange(HOURS) % 120 >= 100] * machines, field=field)
    assert evidence(data).units[1] == 2


def test_each_of_a_few_interleaved_machines_has_its_own_episodes():
    data = fleet([np.arange(HOURS) // 60 == machine for machine in range(4)], field="machines")
    assert evidence(data).units[1] == 4
    for split in splits(data, CrossValidation()):
        learnt, tested = (data.machines[rows[data.y[rows] > 0]] for rows in (split.rows, split.test))
        assert not np.isin(learnt, tested).any()


def test_lots_that_all_turn_faulty_after_one_date_are_one_period():
    lots = np.arange(HOURS) // 12
    data = Dataset(
        X=fleet([EVENTS]).X, y=1 * (lots >= 14), keys={"lot": lots}, time=START + 60.0 * np.arange(HOURS)
    )
    assert evidence(data).confined == [1]


@pytest.mark.parametrize("kind", ["table", "log"])
def test_a_fleet_that_is_flagged_after_one_date_cannot_be_told_from_drift(summary_of, tmp_path, kind):
    data = fleet([np.arange(HOURS) >= 170] * 8)
    table = data.X.assign(
        machine=data.keys["machine"], timestamp=pd.to_datetime(data.time, unit="s"), fault=data.y
    )
    table.to_csv(tmp_path / "fleet.csv", index=False)
    options = f"dataset={kind}", f"dataset.path={tmp_path / 'fleet.csv'}", "dataset.label=fault"
    summary = summary_of(*options, "model=logistic")
    assert "cannot be told from drift" in summary.verdict[0]
