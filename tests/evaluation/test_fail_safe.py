"""Under default settings, a detector is blind in no direction and calls no far row healthy."""

import numpy as np
import pandas as pd
import pytest

from qexp.detector.thresholds import HeldOut, Threshold
from qexp.evaluation.summarise import summarise

QUICK = {
    "pqae1": ["optimizer.epochs=2"],
    "cae2": ["optimizer.epochs=5"],
    "isolation_forest": ["model.n_estimators=20"],
}


def pumps(rows, seed, **changes):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("s")
    table = table.assign(temp=rng.normal(60, 2, rows), trip=0.0, mode="run")
    return table.assign(**changes)


def tied_sensors(rows, seed):
    """Twelve pairs of sensors that each measure one thing."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        np.tile(rng.normal(size=(rows, 12)), 2) + 0.03 * rng.normal(size=(rows, 24))
    ).add_prefix("s")


@pytest.fixture
def fit(result_of, tmp_path):
    def run(table, model, *words):
        table.to_csv(path := tmp_path / "train.csv", index=False)
        label = ["dataset.label=fault"] if "fault" in table else []
        settings = "dataset=table", f"dataset.path={path}", "engine=batched", f"model={model}"
        return result_of(*settings, *label, *QUICK.get(model, []), *words)

    return run


def test_the_references_on_all_inputs_see_a_lone_sensor_that_the_reduction_drops(fit):
    fault = np.arange(500) % 5 == 0
    lone = np.random.default_rng(1).normal(size=500) + 5 * fault
    summary = summarise(
        fit(tied_sensors(500, 0).assign(oil=lone, fault=fault), "qnn", "optimizer.evaluations=20")
    )
    areas = {name: card.metrics["roc_auc"].mean for name, card in summary.references.items()}
    assert min(areas["boosting"], areas["logistic"]) > 0.98
    assert areas["logistic_reduced"] < 0.85
    assert (len(summary.inputs), summary.directions) == (25, 8)
    assert 0.6 < summary.kept_variance < 0.8


@pytest.mark.parametrize("model", ["qae_fidelity", "pqae1", "cae2", "mahalanobis", "knn", "isolation_forest"])
def test_a_broken_tie_between_sensors_raises_an_alarm_but_a_gap_does_not(fit, model):
    detector, new = fit(tied_sensors(400, 0), model, "protocol=holdout").detector, tied_sensors(240, 1)
    one_each = np.tile(np.eye(24, dtype=bool), (10, 1))
    assert detector.predict(new)["prediction"].mean() < 0.15
    assert detector.predict(new.mask(one_each))["prediction"].mean() < 0.15
    broken = detector.predict(new + one_each)
    assert broken["prediction"].all()
    culprits = broken["drivers"].str.extract(r"s(\d+)")[0].astype(int) % 12
    assert (culprits == np.arange(240) % 12).mean() > 0.9


@pytest.mark.parametrize("model", ["qae_fidelity", "pqae1", "mahalanobis", "knn"])
def test_any_one_sensor_of_a_real_plant_ten_deviations_off_raises_an_alarm(fit, real_data, model):
    plant = pd.DataFrame(np.loadtxt(real_data("tep") / "d00.dat").T).add_prefix("x")
    detector = fit(plant, model).detector
    off = plant.iloc[[250] * 52] + 10 * np.diag(plant.std())
    assert detector.predict(off)["prediction"].all()


@pytest.mark.parametrize("change", [{"trip": 1.0}, {"mode": "tripped"}])
@pytest.mark.parametrize("model", ["qae_fidelity", "isolation_forest"])
def test_a_flag_that_leaves_its_only_value_raises_an_alarm(fit, model, change):
    scores = fit(pumps(300, 0), model, "protocol=holdout").detector.predict(pumps(50, 1, **change))
    assert scores["prediction"].all()
    assert scores["drivers"].str.startswith(next(iter(change))).all()


def test_sparse_flags_that_healthy_rows_keep_setting_raise_no_alarm(fit):
    def sparse(rows, seed):
        return pumps(rows, seed).join(
            pd.DataFrame(np.random.default_rng(seed).random((rows, 300)) < 0.002).add_prefix("f") * 1
        )

    detector = fit(sparse(300, 0), "knn", "protocol=holdout").detector
    assert detector.predict(sparse(500, 1))["prediction"].mean() < 0.15


@pytest.mark.parametrize("wild", [65535, -999, 1e30])
def test_one_wild_cell_is_named_and_does_not_blind_the_detector(fit, wild):
    table = pumps(400, 0)
    table.loc[41, "temp"] = wild
    result = fit(table, "qae_fidelity")
    assert result.detector.predict(pumps(100, 1, temp=lambda rows: rows["temp"] + 16))["prediction"].all()
    assert f"{wild:g} in 'temp', row 42" in " ".join(result.notes)


@pytest.mark.parametrize("model", ["qsvm_rqnn_v1", "svm", "qsvc", "boosting", "logistic"])
def test_a_classifier_never_calls_a_far_row_healthy(fit, model):
    fault = np.arange(300) % 6 == 0
    table = pumps(300, 0, temp=lambda rows: rows["temp"] + 8 * fault, fault=fault)
    detector = fit(table, model, "protocol=holdout", "search.trials=1").detector
    for change in {"temp": 420.0}, {"temp": -300.0}, {"s1": 1e20}:
        assert detector.predict(pumps(20, 1, **change))["prediction"].all()
    assert detector.predict(pumps(200, 1, mode="idle"))["prediction"].mean() < 0.3


def test_a_row_with_no_input_gets_no_verdict(fit):
    new = pumps(3, 1)
    new.loc[1, ["s0", "s1", "s2", "s3", "temp"]] = np.nan
    scores = fit(pumps(100, 0), "mahalanobis").detector.predict(new)
    assert scores["prediction"].isna().tolist() == scores["score"].isna().tolist() == [False, True, False]


def test_the_detector_learns_from_all_rows_and_keeps_its_false_alarm_rate(fit):
    detector = fit(pumps(1500, 0), "knn", "model.neighbours=1", "threshold.false_alarm_rate=0.04").detector
    assert len(detector.scorer.normal) == 1500
    assert 0.01 < detector.predict(pumps(5000, 1))["prediction"].mean() < 0.055


def test_a_threshold_from_ten_machines_holds_on_new_ones():
    rng, rates, blind = np.random.default_rng(0), [], []

    def scores(machines):
        rows = np.repeat(2 * rng.normal(size=(machines, 3)), 100, axis=0) + rng.normal(
            size=(100 * machines, 3)
        )
        return np.square(rows).sum(axis=1, keepdims=True)

    new, nothing, rule = scores(2000), np.zeros(1000, int), Threshold(false_alarm_rate=0.01)
    for _ in range(60):
        held = HeldOut(scores(10), nothing, nothing, np.arange(1000), nothing * np.nan)
        rates.append((new > rule.decide(held, np.arange(1000) // 100)[0].threshold).mean())
        blind.append((new > rule.decide(held)[0].threshold).mean())
    assert 0.004 < np.mean(rates) < 0.016 < np.mean(blind)


@pytest.mark.parametrize("name", ["cardio", "annthyroid", "Waveform"])
def test_boosting_keeps_up_with_scikit_learns_own(result_of, real_data, name):
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import average_precision_score

    real_data("adbench")
    result = result_of("model=constant", "dataset=adbench", f"dataset.name={name}")
    X, y, theirs = result.data.X.to_numpy(), result.data.y, []
    for fold in result.references["boosting"]:
        train = np.delete(np.arange(len(y)), fold["row"])
        model = HistGradientBoostingClassifier().fit(X[train], y[train])
        theirs.append(average_precision_score(y[fold["row"]], model.predict_proba(X[fold["row"]])[:, 1]))
    assert summarise(result).references["boosting"].metrics["pr_auc"].mean > np.mean(theirs) - 0.02


def test_a_row_with_categories_but_no_measurement_neither_trains_nor_gets_a_verdict(fit):
    table = pumps(200, 0, line=np.resize(["A", "B"], 200), bay=np.arange(200) % 3)
    table.loc[10:12, "s0":"temp"] = np.nan
    result = fit(table, "mahalanobis")
    assert "Rows left out for having no measurement: 12, 13, 14." in result.data.notes
    assert result.detector.predict(table)["prediction"].isna().tolist() == table["temp"].isna().tolist()


def test_measurements_that_are_seldom_taken_are_not_needed(fit):
    table = pumps(200, 0, line=np.resize(["A", "B"], 200))
    table.loc[table.index % 4 > 0, "s0":"temp"] = np.nan
    result = fit(table, "mahalanobis")
    assert summarise(result).rows == 200 and result.detector.predict(table)["prediction"].notna().all()


def test_a_table_of_mostly_categories_needs_no_measurement(fit):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["u", "v", "w"], (200, 3)), columns=list("abc"))
    table["size"] = np.where(np.arange(200) % 4, rng.normal(size=200), np.nan)
    result = fit(table, "mahalanobis")
    assert summarise(result).rows == 200 and result.detector.predict(table)["prediction"].notna().all()
