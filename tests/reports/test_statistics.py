import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from qexp.data.dataset import Dataset
from qexp.evaluation.scores.scorecards import scorecard
from qexp.evaluation.scores.values import Score
from qexp.evaluation.splitting.layout import partition_of
from qexp.evaluation.verdict.differences import Difference, compare, holm, unpaired
from qexp.reports import published
from qexp.reports.sections.ranks import published_test
from qexp.reports.statistics import friedman
from qexp.reports.study import Study

A, B = np.array([0.9, 0.8, 0.85, 0.95, 0.7]), np.array([0.8, 0.78, 0.7, 0.9, 0.68])


def test_friedman_gives_table_xiii_from_the_published_scores():
    test = published_test()
    assert (round(test.statistic, 3), round(test.p, 4)) == (12.303, 0.1382)
    assert dict(zip(published.MODELS, test.ranks, strict=True)) == {
        "qsvm_rqnn_v1": 2.75,
        "rqnn_v1": 2.875,
        "qsvm_qnn": 3.25,
        "rqnn_v2": 4.75,
        "qsvm_rqnn_v2": 5.375,
        "qsvm": 5.75,
        "qnn": 6.375,
        "qsvm_qcnn": 6.75,
        "qcnn": 7.125,
    }


def test_friedman_matches_scipy_with_ties_and_demsars_critical_difference():
    scores = np.random.default_rng(0).integers(0, 4, (14, 4)) / 4
    test = friedman(scores)
    assert (test.statistic, test.p) == pytest.approx(tuple(stats.friedmanchisquare(*scores.T)))
    assert test.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 14)), abs=1e-3)
    assert friedman(np.ones((3, 3))).p == 1


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).uniform(0, 0.2, 12)
    adjusted = holm([Difference(Score(0, 0, 0), value, True) for value in p])
    np.testing.assert_allclose([one.p for one in adjusted], multipletests(p, method="holm")[1])


def test_the_paired_test_is_the_ordinary_one_with_nadeau_and_bengios_correction(record):
    difference = compare(*Study.of([record("qnn", A), record("svm", B)], {}).cells, "f1")
    t = stats.ttest_rel(A, B).statistic / np.sqrt(1 + 5 * 0.25)
    assert difference.paired
    assert difference.p == pytest.approx(2 * stats.t.sf(t, 4))
    assert difference.change.low == pytest.approx(np.mean(A - B) * (1 - stats.t.ppf(0.975, 4) / t))


def test_only_equal_splits_are_paired(record):
    ours = [record("qnn", A), record("qnn", B / 2, params={"seed": "1"})]
    assert not compare(*Study.of([*ours, record("svm", B, params={"seed": "2"})], {}).cells, "f1").paired
    shared = compare(*Study.of([*ours, record("svm", B)], {}).cells, "f1")
    assert shared.paired
    assert shared.change.mean == pytest.approx(np.mean(A - B))


def test_seeds_on_one_split_add_no_evidence(record):
    def p(seeds):
        runs = [
            record(model, f1, params={"seed": str(seed)}, split_hash="by time")
            for model, f1 in (("qnn", A), ("svm", B))
            for seed in range(seeds)
        ]
        return compare(*Study.of(runs, {}).cells, "f1").p

    assert p(10) == pytest.approx(p(1))


def test_a_gap_that_never_varies_is_judged_by_the_intervals(record):
    difference = compare(*Study.of([record("qnn", [1.0] * 5), record("svm", [0.99] * 5)], {}).cells, "f1")
    assert (difference.paired, difference.sign) == (False, 0)


def test_two_normal_intervals_give_the_z_test():
    z = stats.norm.ppf(0.975)
    difference = unpaired(
        Score(0.8, 0.8 - z * 0.03, 0.8 + z * 0.03), Score(0.7, 0.7 - z * 0.04, 0.7 + z * 0.04)
    )
    assert difference.p == pytest.approx(2 * stats.norm.sf(0.1 / 0.05))


def test_paired_rows_decide_a_gap_that_five_folds_cannot(record):
    rng, labels = np.random.default_rng(0), (np.arange(300) % 5 == 0).astype(int)
    data = Dataset(X=pd.DataFrame(rng.normal(size=(300, 2))), y=labels, ordered=False)
    units = partition_of(data, data.X, labels).units

    def run(model, missed):
        flagged = labels.copy()
        for fold, count in enumerate(missed):
            flagged[60 * fold : 60 * fold + 5 * count] = 0
        columns = {"repeat": 0 * labels, "row": np.arange(300), "label": labels, "score": 1.0 * flagged}
        table = columns | {"prediction": flagged}
        folds = [
            {name: own[start : start + 60] for name, own in table.items()} for start in range(0, 300, 60)
        ]
        made = record(model)
        made.summary.model = scorecard(folds, 2, 0.25, units=units)
        return made

    runs = [run("qnn", [2, 6, 3, 5, 1]), run("svm", [0, 1, 0, 0, 1])]
    assert compare(*Study.of(runs, {}).cells, "f1").sign == -1
    for one in runs:
        one.summary.model.metrics["f1"].influence = []
    assert compare(*Study.of(runs, {}).cells, "f1").sign == 0
