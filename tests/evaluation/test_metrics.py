import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from qexp.detector.thresholds import HeldOut, Threshold, best_f1, within_budget
from qexp.evaluation.scores.intervals import corrected_interval, wilson_bounds
from qexp.evaluation.scores.metrics import FoldMetrics
from qexp.evaluation.scores.scorecards import curves, scorecard


def fold(labels, scores):
    scores = np.asarray(scores)
    columns = {"repeat": np.zeros(len(labels), int), "label": np.asarray(labels)}
    if scores.ndim == 2:
        return columns | {"prediction": scores.argmax(1)} | {f"score_{k}": s for k, s in enumerate(scores.T)}
    return columns | {"score": scores, "prediction": (scores > 0.5).astype(int)}


def tied(seed, rows=40):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(rows) % 4 == 0).astype(int)
    return labels, (0.3 * labels + 0.7 * rng.random(rows)).round(1)


def means(card):
    return {name: estimate.mean for name, estimate in card.metrics.items()}


@given(st.integers(0, 10**6))
def test_two_class_metrics_are_scikit_learns(seed):
    labels, scores = tied(seed)
    flagged = scores > 0.5
    assert means(scorecard([fold(labels, scores)], 2, 0.25)) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(labels, flagged),
            "precision": metrics.precision_score(labels, flagged, zero_division=0),
            "recall": metrics.recall_score(labels, flagged),
            "f1": metrics.f1_score(labels, flagged),
            "mcc": metrics.matthews_corrcoef(labels, flagged),
            "roc_auc": metrics.roc_auc_score(labels, scores),
            "pr_auc": metrics.average_precision_score(labels, scores),
            "false_alarm_rate": flagged[labels == 0].mean(),
        }
    )


def test_multiclass_metrics_are_macro_means():
    labels, scores = np.repeat([0, 1, 2], [30, 10, 5]), np.random.default_rng(0).dirichlet([1, 1, 1], 45)
    found = means(scorecard([fold(labels, scores)], 3, 0.25))
    assert found["f1"] == pytest.approx(metrics.f1_score(labels, scores.argmax(1), average="macro"))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(labels, scores, multi_class="ovr"))


def test_false_alarms_count_in_a_fold_without_faults():
    folds = [fold([0, 0, 1], [0.1, 0.2, 0.6]), fold([0, 0], [0.1, 0.9])]
    assert scorecard(folds, 2, 1).metrics["f1"].mean == pytest.approx(2 / 3)
    assert curves(folds, 2, 1, 1).precision[-1] == 0.5


def test_overlapping_windows_count_once():
    once, tenfold = (fold(*(np.repeat(part, times) for part in tied(0))) for times in (1, 10))
    for name, estimate in scorecard([tenfold], 2, 0.25, overlap=9).metrics.items():
        assert estimate.low == pytest.approx(scorecard([once], 2, 0.25).metrics[name].low)


def test_intervals_against_scipy():
    values = np.array([0.7, 0.8, 0.85, 0.9, 0.75])
    wanted = stats.t.interval(0.95, 4, values.mean(), stats.sem(values) * np.sqrt(1 + 5 * 0.25))
    assert corrected_interval(values, 0.25) == pytest.approx(wanted)
    assert wilson_bounds(0.3, 20) == pytest.approx(
        tuple(stats.binomtest(6, 20).proportion_ci(method="wilson"))
    )


def test_perfect_folds_of_a_few_faults_still_leave_doubt():
    card = scorecard([fold([0] * 20 + [1], [0.1] * 20 + [0.9])] * 5, 2, 0.25)
    assert card.metrics["recall"].low == pytest.approx(
        stats.binomtest(5, 5).proportion_ci(method="wilson").low
    )


def test_a_correlation_may_be_negative_and_its_interval_covers_the_truth():
    rng, labels = np.random.default_rng(0), (np.arange(100) < 10).astype(int)
    truth = (0.02 * 0.63 - 0.08 * 0.27) / np.sqrt(0.1 * 0.9 * 0.29 * 0.71)  # it flags 20 % and 30 %
    cards = [scorecard([fold(labels, rng.random(100) - 0.2 - 0.1 * labels)], 2, 0.25) for _ in range(100)]
    assert sum(card.metrics["mcc"].low < truth < card.metrics["mcc"].high for card in cards) >= 85


def test_the_rarest_class_sets_the_width_of_a_macro_mean():
    def lows(rare):
        labels = np.repeat([0, 1, 2], [60, 60, rare])
        return scorecard([fold(labels, np.eye(3)[labels])] * 5, 3, 0.25).metrics

    five_of_five = stats.binomtest(5, 5).proportion_ci(method="wilson").low
    assert lows(1)["recall"].low == pytest.approx((2 + five_of_five) / 3, abs=0.002)
    assert lows(1)["f1"].low < 0.92 < 0.99 < lows(60)["f1"].low


@pytest.mark.parametrize("classes", [2, 3])
def test_a_rows_influence_is_the_derivative_of_scikit_learns_metric_by_its_weight(classes):
    rng = np.random.default_rng(0)
    labels, scores = tied(0, 24) if classes == 2 else (np.arange(24) % 3, rng.dirichlet([1, 1, 1], 24))
    table, average = fold(labels, scores), "binary" if classes == 2 else "macro"
    truth, flagged = labels if classes == 2 else np.eye(3)[labels], table["prediction"]

    def weighted(weights):
        counted = metrics.precision_recall_fscore_support(
            labels, flagged, average=average, sample_weight=weights
        )
        return dict(zip(["precision", "recall", "f1"], counted, strict=False)) | {
            "accuracy": np.average(labels == flagged, weights=weights),
            "false_alarm_rate": np.average(flagged > 0, weights=weights * (labels == 0)),
            "mcc": metrics.matthews_corrcoef(labels, flagged, sample_weight=weights),
            "roc_auc": metrics.roc_auc_score(truth, scores, sample_weight=weights),
            "pr_auc": metrics.average_precision_score(truth, scores, sample_weight=weights),
        }

    step = rng.normal(size=24)
    more, less = weighted(1 + 1e-6 * step), weighted(1 - 1e-6 * step)
    found = {name: values @ step for name, values in FoldMetrics(table, classes).influence.items()}
    assert found == pytest.approx({name: (more[name] - less[name]) / 2e-6 for name in more}, abs=1e-7)


@given(st.integers(0, 10**6))
def test_no_threshold_has_a_better_f1(seed):
    labels, scores = tied(seed)
    best = max(2 * (labels @ (scores >= t)) / (labels.sum() + (scores >= t).sum()) for t in scores)
    assert metrics.f1_score(labels, scores > best_f1(scores, labels)) == pytest.approx(best)


def test_the_threshold_is_the_median_of_the_midpoints_that_tie():
    # In the second case, flagging the top 2, 5 or 8 rows each gives an F1 of 2/3.
    assert best_f1(np.array([0.9, 0.8, 0.2, 0.1]), np.array([1, 1, 0, 0])) == 0.5
    labels = np.array([1, 1, 0, 0, 1, 0, 0, 1, 0])
    assert best_f1(np.arange(9.0, 0, -1), labels) == 4.5


def test_a_false_alarm_budget_holds_on_new_rows():
    rng = np.random.default_rng(0)
    rates = [1 - within_budget(rng.random(199), 0.01)[0] for _ in range(2000)]
    assert np.mean(rates) == pytest.approx(0.01, abs=5e-4)
    assert "needs 99 held-out normal" in within_budget(rng.random(50), 0.01)[1][0]


def test_a_tuned_threshold_is_used_only_where_the_rows_support_it():
    def chosen(scores, labels, method="auto"):
        scores, labels = np.asarray(scores), np.asarray(labels)
        both, numbers = np.column_stack([1 - scores, scores]), np.arange(len(labels))
        held = HeldOut(both, 0 * scores, labels, numbers, np.nan * scores)
        return Threshold(method=method).decide(held)[0].threshold

    no_better = [0.02, 0.04, 0.06, 0.1, 0.1, 0.1, 0.6, 0.9, 0.9, 0.9, 0.9, 0.95], [0] * 6 + [1] * 6
    assert (chosen(*no_better), chosen(*no_better, "best_f1")) == (0.5, 0.35)
    labels = (np.arange(100) % 4 == 0).astype(int)
    assert chosen(0.1 + 0.2 * labels, labels) == pytest.approx(0.2)
    assert chosen(np.linspace(0, 0.4, 100), labels) == 0.5  # the best F1 here is that of always alarming
