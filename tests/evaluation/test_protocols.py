from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from qexp.errors import UserError
from qexp.evaluation.splitting.protocols import Auto, CrossValidation, Forward, Holdout
from qexp.evaluation.splitting.splits import Problem, inner_splits

MIXED = np.arange(200) % 5 == 0
EPISODES = np.arange(1000) % 100 >= 80


def problem_of(data, normal_only=False):
    return Problem(data=data, table=data.X, labels=data.y, normal_only=normal_only, seed=0)


def split(data, protocol=None, normal_only=False):
    splits = (protocol or CrossValidation()).split(problem_of(data, normal_only))
    return [fold for fold in splits if len(fold.test)]


def sides(fold):
    return combinations([fold.train, fold.validation, fold.test], 2)


def drifting(data):
    return replace(data, X=data.X.cumsum())


def distance(first, second):
    return np.abs(np.subtract.outer(first, second)).min()


def test_each_row_is_tested_once_a_repeat_and_the_detector_may_learn_from_all(make_data):
    *folds, final = CrossValidation(repeats=2).split(problem_of(make_data(MIXED, ordered=False)))
    assert np.bincount(np.concatenate([fold.test for fold in folds])).tolist() == [2] * 200
    assert set(folds[0].test) != set(folds[5].test)
    assert (len(final.rows), len(final.test)) == (200, 0)
    for fold in folds:
        assert (len(fold.test), MIXED[fold.test].sum(), len(fold.validation)) == (40, 8, 32)
        assert all(not set(a) & set(b) for a, b in sides(fold))


@pytest.mark.parametrize(
    "fields", [{}, {"ordered": False}, {"time": np.arange(200.0)}, {"groups": np.arange(200) // 10}], ids=list
)
def test_duplicate_rows_stay_on_one_side(make_data, fields):
    data, original = make_data(MIXED, **fields), np.arange(200) % 150
    data = replace(data, X=data.X.iloc[original].reset_index(drop=True))
    assert all(not set(original[a]) & set(original[b]) for fold in split(data) for a, b in sides(fold))


@pytest.mark.parametrize("time", [None, np.arange(200.0)])
def test_groups_stay_whole(make_data, time):
    groups = np.random.default_rng(0).integers(11, size=200)
    folds = split(make_data(MIXED, groups=groups, time=time))
    assert all(not set(groups[a]) & set(groups[b]) for fold in folds for a, b in sides(fold))


def test_a_key_within_another_and_one_across_it_are_kept_apart_too(make_data):
    rng = np.random.default_rng(0)
    machine, operator = rng.integers(12, size=200), rng.integers(6, size=200)
    keys = {"machine": machine, "site": machine // 2, "operator": operator}
    folds = split(replace(make_data(MIXED), keys=keys))
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
    assert not any(
        np.isin(codes[fold.rows], codes[fold.test]).any() for fold in folds for codes in keys.values()
    )


def test_rows_are_cut_in_blocks_unless_their_order_is_said_to_mean_nothing(make_data):
    folds = split(make_data(MIXED))
    np.testing.assert_array_equal([fold.test for fold in folds], np.arange(200).reshape(5, 40))
    assert "dataset.time=none" in folds[0].description


@pytest.mark.parametrize(
    "fields",
    [
        {"time": 1.7e9 + 86_400.0 * np.random.default_rng(0).integers(3, size=1000)},
        {"groups": np.arange(1000) % 250},
    ],
    ids=["dates that mean nothing", "a counter that restarts"],
)
def test_the_order_of_a_log_is_respected_whatever_else_is_declared(make_data, fields):
    (codes,) = fields.values()
    for fold in split(drifting(make_data(EPISODES, shift=0, **fields))):
        assert distance(fold.rows, fold.test) > 20
        assert not np.isin(codes[fold.rows], codes[fold.test]).any()


def test_three_machines_make_three_folds(make_data):
    folds = split(make_data(MIXED, groups=np.arange(200) % 3))
    assert sorted(set(fold.test % 3).pop() for fold in folds) == [0, 1, 2]
    assert "3 folds" in folds[0].notes[0]


def test_rows_with_a_time_are_cut_in_contiguous_blocks(make_data):
    time = np.random.default_rng(0).permutation(200).astype(float)
    blocks = [np.sort(time[fold.test]) for fold in split(make_data(MIXED, time=time))]
    np.testing.assert_array_equal(blocks, np.arange(200).reshape(5, 40))


def test_classes_in_separate_periods_are_each_cut(make_data):
    first = split(make_data(np.arange(200) >= 150, time=np.arange(200.0)))[0]
    assert first.test.tolist() == [*range(30), *range(150, 160)]


def test_overlapping_windows_never_straddle_a_split_and_plentiful_recordings_stay_whole(make_data):
    recording = np.r_[[0] * 100, np.repeat(np.arange(1, 11), 10)]
    for fold in split(make_data(recording > 0, recording=recording, overlap=3), CrossValidation(repeats=2)):
        for a, b in sides(fold):
            assert set(recording[a]) & set(recording[b]) == {0}
            assert np.abs(np.subtract.outer(a[a < 100], b[b < 100])).min() > 3


def test_holdout_uses_a_published_split_or_else_the_last_block(make_data):
    (published,) = split(make_data(MIXED, test_rows=np.arange(20, 50)), Holdout())
    (latest,) = split(make_data(MIXED, time=np.arange(200.0)), Holdout())
    assert published.test.tolist() == list(range(20, 50))
    assert latest.test.tolist() == list(range(160, 200))


@pytest.mark.parametrize(
    ("labels", "fields", "message"),
    [
        (
            np.arange(200) < 3,
            {},
            "Class 'fault' has 3 rows, too few to split into 5 folds. Set protocol.folds=3",
        ),
        (MIXED, {"groups": np.zeros(200, dtype=int)}, "needs at least two separate groups"),
        (np.arange(200) < 10, {"groups": np.arange(200) // 10}, "Class 'fault' cannot be split"),
    ],
)
def test_what_cannot_be_split_is_named(make_data, labels, fields, message):
    with pytest.raises(UserError, match=message):
        split(make_data(labels, **fields))


@pytest.mark.parametrize("inputs", [["c0"], ["c0", "c1"]])
def test_coarse_readings_that_coincide_are_not_copies(make_data, inputs):
    data = make_data(np.arange(2000) % 5 == 0, time=np.arange(2000.0))
    for fold in split(replace(data, X=(2 * data.X[inputs]).round())):
        assert len(fold.train) > 1250


@pytest.mark.parametrize("normal_only", [False, True])
def test_machines_of_one_class_each_are_joined_to_test_and_validate_on_both(make_data, normal_only):
    groups = np.arange(200) // 40
    data = make_data(groups >= 3, groups=groups)
    (fold,) = split(data, Holdout(), normal_only=normal_only)
    assert set(data.y[fold.test]) == {0, 1}
    assert all(0 in data.y[fold.validation] for fold in split(data, normal_only=normal_only))
    with pytest.raises(UserError, match="No holdout split"):
        split(make_data(groups == 4, groups=groups), Holdout())


@pytest.mark.parametrize("fields", [{}, {"time": np.arange(1000.0)}], ids=["no clock", "clock"])
def test_a_log_is_cut_in_blocks_with_gaps_and_no_episode_is_parted(make_data, fields):
    labels = np.roll(EPISODES, 110)  # an episode lies across each fifth
    data = drifting(make_data(labels, shift=0, **fields))
    for fold in split(data):
        assert np.ptp(fold.test) == len(fold.test) - 1
        assert min(distance(fold.rows, fold.test), distance(fold.train, fold.validation)) > 20
        assert not labels[fold.test[-1]] or fold.test[-1] == 999 or not labels[fold.test[-1] + 1]


def test_order_can_be_switched_off(make_data):
    data = drifting(make_data(EPISODES, shift=0, ordered=False))
    assert all(distance(fold.rows, fold.test) == 1 for fold in split(data))
    with pytest.raises(UserError, match="needs rows in time order"):
        split(data, Forward())


def test_three_recordings_of_each_class_stay_whole(make_data):
    recording = np.arange(180) // 30
    for fold in split(make_data(recording >= 3, recording=recording)):
        assert not set(recording[fold.rows]) & set(recording[fold.test])


@pytest.mark.parametrize("normal_only", [False, True])
def test_going_forward_only_earlier_rows_train_and_validate(make_data, normal_only):
    time = np.random.default_rng(0).permutation(1000)
    data = make_data(EPISODES[time], time=time.astype(float))
    folds = split(data, Forward(), normal_only)
    assert sorted(time[np.concatenate([fold.test for fold in folds])]) == list(range(400, 1000))
    for fold in folds:
        assert time[fold.train].max() < time[fold.validation].min()
        assert time[fold.rows].max() + 1 < time[fold.test].min()
        assert fold.test_train_ratio == pytest.approx(len(fold.test) / time[fold.test].min(), rel=0.05)


@pytest.mark.parametrize("groups", [np.arange(1000) % 6, np.arange(1000) // 90], ids=["together", "in turn"])
def test_going_forward_keeps_machines_whole_too(make_data, groups):
    folds = split(make_data(EPISODES, time=np.arange(1000.0), groups=groups), Forward())
    assert len(folds) == 5
    for fold in folds:
        assert fold.rows.max() < fold.test.min()
        assert not set(groups[fold.rows]) & set(groups[fold.test])


def test_a_classifier_cannot_go_forward_to_the_only_episode(make_data):
    with pytest.raises(UserError, match="no later rows to test"):
        split(make_data(np.arange(200) >= 150, time=np.arange(200.0)), Forward())


def test_the_default_protocol_follows_the_data(make_data):
    healthy, clock = np.zeros(200), np.arange(200.0)
    wanted = [
        (make_data(healthy, ordered=False), "cv"),
        (make_data(healthy, time=clock), "forward"),
        (make_data(healthy), "forward"),
        (make_data(healthy[:20], time=clock[:20]), "cv"),
        (make_data(healthy, recording=np.zeros(200, dtype=int)), "forward"),
        (make_data(healthy, recording=np.arange(200) // 20), "cv"),
        (make_data(healthy, time=clock, groups=np.arange(200) % 7), "cv"),
        (make_data(MIXED, time=clock), "cv"),
        (make_data(healthy, time=clock, test_rows=np.arange(9)), "holdout"),
    ]
    assert [Auto().resolve(data).name for data, _ in wanted] == [name for _, name in wanted]
    (fold,) = split(make_data(MIXED, test_rows=np.arange(50)), Auto(validation_folds=0))
    assert (fold.test.tolist(), fold.train.tolist()) == (list(range(50)), list(range(50, 200)))


def test_a_healthy_log_validates_on_its_latest_rows_with_or_without_a_test_file(make_data):
    labels, tested = np.arange(300) >= 250, np.arange(200, 300)
    (fold,) = split(make_data(labels, time=np.arange(300.0), test_rows=tested), Auto(), normal_only=True)
    assert fold.train.max() < fold.validation.min() < fold.validation.max() == 199
    (shuffled,) = split(make_data(labels, ordered=False, test_rows=tested), Auto(), normal_only=True)
    assert shuffled.validation.min() < shuffled.train.max()


def test_a_learning_curve_adds_training_rows_and_keeps_the_test_rows(make_data):
    data = make_data(MIXED, ordered=False)
    small, large, whole = (split(data, CrossValidation(train_rows=rows)) for rows in (20, 100, None))
    for few, many, every in zip(small, large, whole, strict=True):
        assert few.test.tolist() == many.test.tolist() == every.test.tolist()
        assert (len(few.train) + len(few.validation), len(many.rows), MIXED[many.rows].sum()) == (20, 100, 20)
        assert set(few.rows) < set(many.rows) < set(every.rows)
    assert (~MIXED[split(data, CrossValidation(train_rows=50), normal_only=True)[0].rows]).sum() == 50
    with pytest.raises(UserError, match="a fold has 160 rows"):
        split(data, CrossValidation(train_rows=161))


def test_inner_splits_respect_gaps_groups_and_direction(make_data):
    rows, groups = np.arange(100, 900), np.arange(1000) % 3
    log = problem_of(drifting(make_data(np.zeros(1000))), normal_only=True)
    blocks = inner_splits(log, rows, 4)
    assert np.concatenate([held for _, held in blocks]).tolist() == rows.tolist()
    assert all(distance(fit, held) > 20 and set(fit) < set(rows) for fit, held in blocks)
    assert [fit.max() + 20 < held.min() for fit, held in inner_splits(log, rows, 4, forward=True)] == [
        True
    ] * 4
    fleet = problem_of(make_data(np.zeros(1000), groups=groups), normal_only=True)
    assert [set(groups[fit]) & set(groups[held]) for fit, held in inner_splits(fleet, rows, 5)] == [set()] * 3
    assert len(inner_splits(fleet, np.flatnonzero(groups == 0), 5)) == 5
