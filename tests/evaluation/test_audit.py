"""What the audit asks about, and what it leaves alone. No column's name means anything here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from qexp.data.dataset import Dataset
from qexp.evaluation.audit import open_questions
from qexp.evaluation.audit.probe import what_shuffling_gives
from qexp.evaluation.splitting.layout import partition_of
from qexp.questions import Answer, Question

ROWS = 800
FAULTS = np.random.default_rng(1).random(ROWS) < 0.2


def noise(rows=ROWS, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 4))


def table(values, labels=None, *, fields=None, **columns):
    X = pd.DataFrame(dict(zip("abcd", values.T, strict=True)) | columns)
    X = X.astype({name: float if X[name].dtype.kind in "biuf" else "category" for name in columns})
    y = None if labels is None else np.asarray(labels, dtype=int)
    return Dataset(X=X, y=y, **({"settled": frozenset()} | (fields or {})))


def offered(data, anomaly=False):
    """The settings that each question offers."""
    questions = open_questions(data, anomaly=anomaly)
    return [[word for answer in one.answers for word in answer.settings] for one in questions]


def fleet(machines, rows=ROWS, seed=0):
    """Each row's machine, in no order, and sensors that tell the machine and nothing else."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(machines, size=rows)
    return codes, rng.normal(size=(machines, 4))[codes] + 0.3 * noise(rows, seed + 1)


def faulty_at_own_rates(codes):
    return np.random.default_rng(2).random(len(codes)) < np.where(codes % 5 < 2, 0.7, 0.1)


AS_MACHINES = [["dataset.group=k", "dataset.keep=[k]"]]


@pytest.mark.parametrize(
    "spelling", [lambda codes: codes, lambda codes: 7.5 * codes, np.array(list("pqrstuvwxyzabcdefghi")).take]
)
@pytest.mark.parametrize("machines", [5, 20])
def test_a_column_of_machines_is_asked_about_however_it_is_written(machines, spelling):
    codes, values = fleet(machines)
    assert offered(table(values, faulty_at_own_rates(codes), k=spelling(codes))) == AS_MACHINES


def test_many_machines_may_be_coded_as_fractions():
    codes, values = fleet(40)
    assert offered(table(values, faulty_at_own_rates(codes), k=1 + codes / 100)) == AS_MACHINES


def test_machines_that_the_sensors_hardly_tell_apart_can_be_read_from_their_column():
    codes, values = fleet(20)
    assert offered(table(0.3 * values + noise(seed=9), faulty_at_own_rates(codes), k=codes)) == AS_MACHINES


@pytest.mark.parametrize("idle", [40, 200])
def test_machines_are_found_among_many_idle_sensors(idle):
    codes, values = fleet(20)
    others = {f"i{n}": column for n, column in enumerate(np.random.default_rng(4).normal(size=(idle, ROWS)))}
    faults = np.random.default_rng(2).random(ROWS) < np.where(codes % 2, 0.5, 0.15)
    assert offered(table(values, faults, **others, k=codes)) == AS_MACHINES


def test_machines_are_found_among_rounded_sensors_that_follow_one_another():
    codes, values = fleet(12)
    load = noise(seed=5)[:, 0]
    rounded = {f"r{n}": (3 * load + 0.2 * noise(seed=n)[:, 1]).round() for n in range(10, 30)}
    assert offered(table(values, faulty_at_own_rates(codes), **rounded, k=codes)) == AS_MACHINES


def test_many_small_machines_are_found_in_a_large_table():
    codes, values = fleet(3000, rows=60_000)
    assert offered(table(values, codes % 3 == 0, k=codes)) == AS_MACHINES


def test_sources_that_each_show_the_fault_in_a_way_of_their_own_are_asked_about():
    codes, values = fleet(24)
    assert offered(table(values, codes % 2, k=codes // 2)) == AS_MACHINES


def test_a_column_that_is_no_input_may_still_name_machines():
    codes, values = fleet(12)
    aside = {"aside": pd.DataFrame({"k": pd.Categorical(codes)})}
    assert offered(table(values, faulty_at_own_rates(codes), fields=aside)) == AS_MACHINES


def test_a_site_is_asked_about_although_its_machines_are_kept_whole():
    sites, values = fleet(8)
    machines = 6 * sites + np.arange(ROWS) % 6
    data = table(values, faulty_at_own_rates(sites), k=sites, fields={"keys": {"m": machines}})
    assert offered(data) == [["dataset.group=[m,k]", "dataset.keep=[k]"]]


def test_a_healthy_fleet_is_asked_about_by_its_false_alarms():
    codes, values = fleet(6)
    (question,) = open_questions(table(values, k=codes), anomaly=True)
    assert "false alarms" in question.finding
    assert [list(sum((answer.settings for answer in question.answers), ()))] == AS_MACHINES


def test_a_column_that_tells_apart_the_rows_of_one_moment_is_asked_about():
    places, dice = np.arange(ROWS), np.random.default_rng(0).integers(4, size=ROWS)
    data = table(noise(), m=dice, k=places % 4, fields={"time": 1.7e9 + places // 4})
    assert offered(data, anomaly=True) == AS_MACHINES


@pytest.mark.parametrize("fields", [{"settled": frozenset("k")}, {"settled": None}, {"ungrouped": True}])
def test_what_is_settled_is_not_asked_again(fields):
    codes, values = fleet(12)
    assert not offered(table(values, faulty_at_own_rates(codes), k=codes, fields=fields))


def test_nothing_is_asked_where_the_score_would_be_the_same():
    codes, values = fleet(12)
    values[:, 0] += 6 * FAULTS
    assert not offered(table(values, FAULTS, k=codes))
    assert not offered(table(noise(), faulty_at_own_rates(codes), k=codes))


def test_what_reading_left_open_comes_first():
    read, unclear = (Question(text, (Answer("If so", (text,)),)) for text in ("read", "normal"))
    data = table(noise(), FAULTS, k=FAULTS, fields={"questions": (read,), "anomaly_questions": (unclear,)})
    assert [words[0] for words in offered(data)] == ["read", "dataset.drop=[k]"]
    assert [words[0] for words in offered(data, anomaly=True)] == ["read", "normal", "dataset.drop=[k]"]


def undated_fleet(starts):
    """Logs of 400 rows, from these moments of one site's weather and events."""
    moments = np.add.outer(starts, np.arange(400)).ravel()
    weather = lfilter([0.25], [1, -0.97], noise(2400, seed=7), axis=0)
    values = weather[moments] + 0.2 * noise(2400, seed=3)
    return table(values, moments % 50 >= 35, fields={"keys": {"m": np.arange(2400) // 400}}), moments


@pytest.mark.parametrize("starts", [[0] * 6, [90, 0, 37, 160, 11, 125]], ids=["together", "staggered"])
def test_undated_logs_in_the_same_weather_are_asked_about_and_then_share_no_moment(starts):
    data, moments = undated_fleet(starts)
    partition, rows = partition_of(replace(data, side_by_side=True), data.X, data.y), np.arange(2400)
    test = rows[partition.test_folds(5, np.random.default_rng(0)) == 4]
    assert not np.isin(moments[partition.apart(np.delete(rows, test), test)], moments[test]).any()
    assert offered(data) == [["dataset.side_by_side=true", "dataset.side_by_side=false"]]
    assert not offered(replace(data, side_by_side=False))
    assert not offered(undated_fleet(400 * np.arange(6))[0])


_rng = np.random.default_rng(3)
_numbers = _rng.permutation(ROWS + 8)[:ROWS]


@pytest.mark.parametrize(
    "column",
    [
        FAULTS * _rng.integers(1, 4, ROWS),
        FAULTS * _rng.exponential(size=ROWS),
        np.where(FAULTS ^ (_rng.random(ROWS) < 0.02), "worn", "none"),
        FAULTS & (_rng.random(ROWS) < 0.3),
        np.where(FAULTS, np.nan, _rng.normal(size=ROWS)),
        np.where(FAULTS, _rng.normal(size=ROWS), np.nan),
        np.argsort(np.lexsort([_numbers, FAULTS])) * 101 // 100,
    ],
    ids=["grade", "cost", "mistyped copy", "one kind", "empty", "filled", "row number"],
)
def test_an_input_that_gives_the_label_away_is_asked_about(column):
    assert offered(table(noise(), FAULTS, k=column)) == [["dataset.drop=[k]", "dataset.keep=[k]"]]


def test_the_other_columns_of_a_one_hot_label_make_one_question():
    kind = np.random.default_rng(0).integers(4, size=ROWS)
    data = table(noise(), kind == 0, k=kind == 1, m=kind == 2, n=kind == 3)
    assert offered(data) == [["dataset.drop=[k,m,n]", "dataset.keep=[k,m,n]"]]


def test_a_flag_that_marks_where_the_label_changes_is_asked_about():
    labels = np.arange(ROWS) % 200 >= 150
    assert offered(table(noise(), labels, k=np.diff(labels, prepend=False)))[0][0] == "dataset.drop=[k]"


@pytest.mark.parametrize(("step", "exported"), [(1, 1), (10, 1), (1, 0.1)])
def test_row_numbers_are_told_from_counts_by_the_repeats_that_they_lack(step, exported):
    rng, size = np.random.default_rng(0), int(ROWS / exported)
    numbers, counts = rng.permutation(size)[:ROWS], rng.integers(size, size=ROWS)
    assert offered(table(noise(), numbers > size / 2, k=step * numbers)) == [
        ["dataset.drop=[k]", "dataset.keep=[k]"]
    ]
    assert not offered(table(noise(), counts > size / 2, k=step * counts))


def test_honest_inputs_and_chance_agreement_are_left_alone():
    alarm = np.random.default_rng(0).random(ROWS) < np.where(FAULTS, 0.7, 0.1)
    assert not offered(table(noise(), FAULTS, k=alarm, m=noise(seed=4)[:, 0] + 20 * FAULTS))
    flags = np.random.default_rng(0).random((500, 12)) < 0.3
    assert not offered(
        table(noise(12), np.arange(12) % 4 == 0, **{f"f{n}": flag for n, flag in enumerate(flags)})
    )


def test_an_input_that_only_rises_may_be_the_time():
    data = table(noise(), k=np.arange(ROWS) / 2)
    assert offered(data, anomaly=True) == [["dataset.time=k", "dataset.drop=[k]", "dataset.keep=[k]"]]
    assert not offered(replace(data, ordered=False), anomaly=True)


def test_an_input_that_rises_in_steps_may_number_machines():
    assert "dataset.group=k" in offered(table(noise(), FAULTS, k=np.arange(ROWS) // 20))[0]


@pytest.mark.parametrize("rows", [1, 3, 12])
@pytest.mark.parametrize("anomaly", [False, True])
def test_a_tiny_table_raises_nothing(rows, anomaly):
    places = np.arange(rows)
    data = table(noise(rows), places % 2, k=places % 3, m=np.nan, fields={"machines": places % 2})
    assert offered(data, anomaly) == []


def test_what_shuffling_gives_is_told_only_where_it_is_clearly_more():
    values = noise()
    values[:, 0].sort()
    striped = table(values, np.sin(6 * values[:, 0]) > 0)
    shuffled, blocks = (float(word) for word in what_shuffling_gives(striped).split() if word[0] in "01")
    assert shuffled > 0.75 > blocks
    assert not what_shuffling_gives(table(values, values[:, 1] > 0.5))
    assert not what_shuffling_gives(replace(striped, ordered=True))
