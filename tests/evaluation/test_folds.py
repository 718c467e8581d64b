from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qexp import QSMOTE
from qexp.data.sources.logs import Log
from qexp.evaluation.splitting.protocols import CrossValidation, Holdout, Paper
from qexp.evaluation.training.folds import SYNTHETIC, Folds, Preparation
from qexp.evaluation.training.reuse import Reuse
from qexp.preprocessing.pipeline import Preprocessing

MIXED = np.arange(200) % 5 == 0


def split(data, protocol, resampler=None, normal_only=False):
    folds = Folds(data, "auto", protocol, normal_only=normal_only, seed=0)
    preparation = Preparation(Preprocessing(components=8), resampler)
    return [folds.fold(split, preparation) for split in folds.splits if len(split.test)]


def test_synthetic_rows_only_train(make_data):
    for fold in split(make_data(MIXED), CrossValidation(), QSMOTE()):
        assert SYNTHETIC in fold.train.numbers
        assert SYNTHETIC not in [*fold.validation.numbers, *fold.test.numbers]


def test_the_paper_protocol_tests_on_synthetic_rows_as_the_paper_did(make_data):
    fold = split(make_data(np.arange(814) < 89), Paper(), QSMOTE())[0]
    assert np.bincount(fold.test.labels).tolist() == [145, 145]
    assert fold.validation is fold.test


@pytest.mark.parametrize("protocol", [CrossValidation(), Holdout(), Paper()], ids=type)
def test_an_anomaly_model_is_given_no_anomalous_row(make_data, protocol):
    for fold in split(make_data(MIXED), protocol, QSMOTE(), normal_only=True):
        assert not MIXED[fold.train.numbers].any()
        assert fold.test.labels.any()


def test_a_category_that_only_test_rows_have_is_not_a_column(make_data):
    data = make_data(MIXED, test_rows=np.arange(40))
    data = replace(data, X=data.X.assign(mode=pd.Categorical(["new"] * 40 + ["a", "b"] * 80)))
    assert split(data, Holdout())[0].transform.columns.levels[5:] == ["a", "b"]


@pytest.mark.parametrize("setting", [{"steps": 4}, {"smoothing": 1}, {"lag": 5}, {"interval": 60}])
def test_jobs_share_folds_only_if_they_read_a_log_alike(tmp_path, setting):
    pd.DataFrame({"flow": np.random.default_rng(0).normal(size=200)}).to_csv(tmp_path / "a.csv", index=False)
    reuse, hashes = Reuse(), set()

    def folds(**options):
        data = replace(Log(path=str(tmp_path / "a.csv"), **options).load(), y=np.zeros(200, int))
        hashes.add(data.digest)
        return reuse.folds(data, "auto", Holdout(), normal_only=True, seed=0)

    assert folds() is folds() is not folds(**setting)
    assert len(hashes) == 2
