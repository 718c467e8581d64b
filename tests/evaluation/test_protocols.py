from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from qexp import QSMOTE
from qexp.errors import UserError
from qexp.evaluation.folds import SYNTHETIC, Preparation
from qexp.evaluation.protocols import CrossValidation, Holdout, Paper
from qexp.preprocessing.reduction import Reduction

MIXED = np.arange(200) % 5 == 0


def split(data, protocol=None, resampler=None, normal_only=False):
    preparation = Preparation(
        table=data.X,
        labels=data.y,
        reduction=Reduction(),
        resampler=resampler,
        normal_only=normal_only,
        seed=0,
    )
    return [fold for fold in preparation.folds(protocol or CrossValidation(), data) if len(fold.test.labels)]


def sides(fold):
    return combinations([fold.train.numbers, fold.validation.numbers, fold.test.numbers], 2)


def test_each_row_is_tested_once_a_repeat_and_synthetic_rows_only_train(make_data):
    folds = split(make_data(MIXED), CrossValidation(repeats=2), QSMOTE())
    assert np.bincount(np.concatenate([fold.test.numbers for fold in folds])).tolist() == [2] * 200
    assert set(folds[0].test.numbers) != set(folds[5].test.numbers)
    for fold in folds:
        assert np.bincount(fold.test.labels).tolist() == [32, 8]
        assert len(fold.validation.labels) == 32
        assert SYNTHETIC in fold.train.numbers
        assert fold.train.labels.mean() == 0.5
        assert all(not set(a) & set(b) for a, b in sides(fold))


@pytest.mark.parametrize(
    "fields", [{}, {"time": np.arange(200.0)}, {"groups": np.arange(200) // 10}], ids=list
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


def test_three_machines_make_three_folds(make_data):
    folds = split(make_data(MIXED, groups=np.arange(200) % 3))
    assert sorted(set(fold.test.numbers % 3).pop() for fold in folds) == [0, 1, 2]
    assert "3 folds" in folds[0].notes[0]


def test_rows_with_a_time_are_cut_in_contiguous_blocks(make_data):
    time = np.random.default_rng(0).permutation(200).astype(float)
    blocks = [np.sort(time[fold.test.numbers]) for fold in split(make_data(MIXED, time=time))]
    np.testing.assert_array_equal(blocks, np.arange(200).reshape(5, 40))


def test_classes_in_separate_periods_are_each_cut(make_data):
    first = split(make_data(np.arange(200) >= 150, time=np.arange(200.0)))[0]
    assert first.test.numbers.tolist() == [*range(30), *range(150, 160)]


def test_overlapping_windows_never_straddle_a_split_and_plentiful_recordings_stay_whole(make_data):
    recording = np.r_[[0] * 100, np.repeat(np.arange(1, 11), 10)]
    for fold in split(make_data(recording > 0, recording=recording, overlap=3), CrossValidation(repeats=2)):
        for a, b in sides(fold):
            assert set(recording[a]) & set(recording[b]) == {0}
            assert np.abs(np.subtract.outer(a[a < 100], b[b < 100])).min() > 3


def test_holdout_uses_a_published_split_or_else_the_last_block(make_data):
    (published,) = split(make_data(MIXED, test_rows=np.arange(20, 50)), Holdout())
    (latest,) = split(make_data(MIXED, time=np.arange(200.0)), Holdout())
    assert published.test.numbers.tolist() == list(range(20, 50))
    assert latest.test.numbers.tolist() == list(range(160, 200))


def test_the_paper_protocol_tests_on_synthetic_rows_as_the_paper_did(make_data):
    fold = split(make_data(np.arange(814) < 89), Paper(), QSMOTE())[0]
    assert np.bincount(fold.test.labels).tolist() == [145, 145]
    assert fold.validation is fold.test


@pytest.mark.parametrize("protocol", [CrossValidation(), Holdout(), Paper()], ids=type)
def test_an_anomaly_model_is_given_no_anomalous_row(make_data, protocol):
    for fold in split(make_data(MIXED), protocol, QSMOTE(), normal_only=True):
        assert not MIXED[fold.train.numbers].any()
        assert fold.test.labels.any()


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


def test_a_category_that_only_test_rows_have_is_not_a_column(make_data):
    data = make_data(MIXED, test_rows=np.arange(40))
    data = replace(data, X=data.X.assign(mode=pd.Categorical(["new"] * 40 + ["a", "b"] * 80)))
    assert split(data, Holdout())[0].projection.columns.levels[5:] == ["a", "b"]


@pytest.mark.parametrize("inputs", [["c0"], ["c0", "c1"]])
def test_coarse_readings_that_coincide_are_not_copies(make_data, inputs):
    data = make_data(np.arange(2000) % 5 == 0, time=np.arange(2000.0))
    for fold in split(replace(data, X=(2 * data.X[inputs]).round())):
        assert len(fold.train.labels) > 1250


@pytest.mark.parametrize("normal_only", [False, True])
def test_machines_of_one_class_each_are_joined_to_test_and_validate_on_both(make_data, normal_only):
    groups = np.arange(200) // 40
    data = make_data(groups >= 3, groups=groups)
    (fold,) = split(data, Holdout(), normal_only=normal_only)
    assert set(fold.test.labels) == {0, 1}
    assert all(0 in fold.validation.labels for fold in split(data, normal_only=normal_only))
    with pytest.raises(UserError, match="No holdout split"):
        split(make_data(groups == 4, groups=groups), Holdout())
