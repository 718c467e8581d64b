"""Faults that are made of usual values in an unusual order, and the threshold that must hold beside them."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.builtin.tsb_ad import TsbAd
from qexp.detector.files import load_detector, to_files
from qexp.errors import UserError
from qexp.evaluation.summarise import summarise

ONSET = 400


def press(rows, seed, *, speed=1.0, lag=1.0):
    """A stroke and the pressure that follows it, which may change their speed or their lag at `ONSET`."""
    after = np.arange(rows) >= ONSET
    phase = 2 * np.pi / 45 * np.where(after, speed, 1).cumsum()
    waves = np.column_stack([np.sin(phase), np.sin(phase - np.where(after, lag, 1))])
    return pd.DataFrame(
        waves + np.random.default_rng(seed).normal(0, 0.08, (rows, 2)), columns=["ram", "oil"]
    )


def noise(rows, seed, *names):
    return pd.DataFrame(np.random.default_rng(seed).normal(50, 1, (rows, len(names))), columns=names)


@pytest.fixture(scope="module")
def fit(result_of, tmp_path_factory):
    def run(table, *settings, model="mahalanobis"):
        table.to_csv(path := tmp_path_factory.mktemp("log") / "log.csv", index=False)
        words = f"dataset.path={path}", f"model={model}", "protocol=holdout", "engine=batched"
        return result_of("dataset=log", *words, *settings)

    return run


@pytest.fixture(scope="module")
def detector(fit):
    return fit(press(1400, 0), "model.landmarks=128", model="qae_density").detector


def paused():
    table = press(460, 1)
    table[ONSET:] = table.iloc[ONSET].to_numpy() + np.random.default_rng(2).normal(0, 0.08, (60, 2))
    return table


def rattling():
    table = press(600, 1)
    table.loc[ONSET:, "oil"] += np.random.default_rng(2).normal(0, 0.25, 200)
    return table


@pytest.mark.parametrize("table", [paused(), rattling(), press(600, 1, speed=1.5), press(600, 1, lag=2.2)])
def test_a_pause_noise_a_new_speed_and_a_new_lag_raise_alarms(detector, table):
    alarms = detector.predict(table)["prediction"]
    assert alarms[:ONSET].mean() < 0.05
    assert alarms[ONSET:].mean() > 0.6


def test_a_spike_within_the_usual_range_names_its_sensor_and_soon_passes(detector):
    table = press(700, 1)
    table.loc[(low := table["oil"][ONSET:450].idxmin()), "oil"] = 0.4
    found = detector.predict(table)
    assert found.loc[low, ["prediction", "drivers"]].tolist() == [1, "oil"]
    assert found.loc[low, "change"] in ("spread", "forecast")
    assert found["prediction"][low + 64 :].mean() < 0.05


def test_the_views_do_not_ring_on_after_a_fault_that_the_level_reported(detector):
    table = press(600, 1)
    table.loc[ONSET : ONSET + 39, "oil"] += 3
    whole, live = detector.predict(table), detector.live()
    assert whole["prediction"][ONSET + 5 : ONSET + 40].all()
    assert not whole["prediction"][ONSET + 48 : ONSET + 76].any()
    pieces = [live.predict(table[start : start + 10]) for start in range(0, 600, 10)]
    pd.testing.assert_frame_equal(pd.concat(pieces), whole, check_exact=True)


@pytest.mark.parametrize("model", ["forecast", "knn", "isolation_forest", "qae_fidelity"])
def test_any_anomaly_model_hears_added_noise(fit, model):
    result = fit(press(700, 0), model=model)
    alarms = result.detector.predict(rattling())["prediction"]
    assert alarms[:ONSET].mean() < 0.08
    assert alarms[ONSET:].mean() > 0.6
    assert "forecast" in result.references


def test_the_views_can_be_switched_off(fit):
    assert fit(press(700, 0), "preprocessing.over_time=false").detector.over_time is None


def test_a_forecast_needs_a_log(result_of):
    with pytest.raises(UserError, match="dataset=log"):
        result_of("model=forecast", "dataset.rows=100")


def test_past_rows_are_enough_and_a_saved_detector_scores_alike_in_any_pieces(detector, tmp_path):
    for name, content in to_files(detector).items():
        (tmp_path / name).write_bytes(content)
    table, needed = rattling(), detector.past_rows
    table = table.mask(np.random.default_rng(3).random(table.shape) < 0.05)
    whole, live = detector.predict(table), load_detector(tmp_path).live()
    pieces = [
        live.predict(table[a:b]) for a, b in zip([0, 7, 300, 301, 302], [7, 300, 301, 302, 600], strict=True)
    ]
    pd.testing.assert_frame_equal(pd.concat(pieces), whole, check_exact=True)
    for row in range(450, 600, 15):
        served = detector.predict(table[row - needed : row + 1])
        assert served["short_past"].tolist() == [1] * needed + [0]
        pd.testing.assert_series_equal(served.iloc[-1], whole.iloc[row])


def test_gaps_raise_no_alarm_and_the_other_sensor_stays_watched(detector):
    table = press(600, 1)
    assert (
        detector.predict(table.mask(np.random.default_rng(3).random((600, 2)) < 0.1))["prediction"].mean()
        < 0.1
    )
    table = rattling()
    table.loc[:ONSET, "ram"] = np.nan
    found = detector.predict(table.assign(ram=np.nan))
    assert set(found["change"][:ONSET]) <= {"", "level"}
    assert found["prediction"][ONSET:].mean() > 0.6


def test_drift_at_its_usual_rate_is_healthy_and_at_four_times_that_is_not(fit):
    def warming(first, rate, seed):
        table = noise(1500, seed, "temp", "flow")
        return table.assign(temp=table["temp"] / 8 + first + rate * np.arange(1500) / 500)

    detector = fit(warming(0, 1, 0)).detector
    assert detector.predict(warming(3, 1, 1))["prediction"].mean() < 0.05
    found = detector.predict(warming(3, 4, 1))
    assert found["prediction"].mean() > 0.8
    assert found.loc[200, ["drivers", "change"]].tolist() == ["temp", "trend"]


@pytest.mark.parametrize("model", ["mahalanobis", "qae_density"])
def test_a_log_that_never_varied_alarms_on_any_change(fit, model):
    table = pd.DataFrame({"valve": np.full(600, 2.0), "trip": 0.0})
    detector = fit(table, model=model).detector
    assert not detector.predict(table)["prediction"].any()
    table.loc[300:, "valve"] = 2.01
    found = detector.predict(table)
    assert found["prediction"].tolist() == [0] * 300 + [1] * 300
    assert found["drivers"][310] == "valve"


def test_a_pump_that_never_ran_is_named_before_the_sensors_that_it_disturbs(fit):
    detector = fit(noise(600, 0, "flow", "head").assign(spare=0.0)).detector
    table = noise(60, 1, "flow", "head").assign(spare=0.0)
    table[30:] += [40, 25, 1]
    assert detector.predict(table)["drivers"][35:].str.startswith("spare; ").all()


def test_a_machine_that_repeats_itself_exactly_keeps_its_training_rows(fit):
    cycle = np.random.default_rng(0).normal(size=(20, 3)).round(1)
    result = fit(pd.DataFrame(np.tile(cycle, (50, 1)), columns=list("abc")), "dataset.keep=[a,b,c]")
    assert result.detector.over_time is not None
    assert not result.scores[0]["prediction"].any()


def test_tsb_ad_is_split_as_its_file_is_named_and_is_judged_by_vus_pr(result_of, tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    with pytest.raises(UserError, match=r"TSB-AD-U\.zip"):
        TsbAd(name="900_Own").load()
    (folder := tmp_path / "tsb_ad" / "TSB-AD-M").mkdir(parents=True)
    rattling().assign(Label=1 * (np.arange(600) >= ONSET)).to_csv(
        folder / "900_Own_tr_300_1st_400.csv", index=False
    )
    result = result_of("dataset=tsb_ad", "dataset.name=900_Own", "model=mahalanobis")
    assert (result.scores[0]["row"].tolist(), result.data.near_miss) == (list(range(300, 600)), 45)
    summary = summarise(result)
    assert summary.model.metrics["vus_pr"].mean > 0.9 > summary.references["constant"].metrics["vus_pr"].mean


def test_a_constant_sensor_does_not_narrow_the_margin(fit):
    alone = noise(600, 0, "flow")
    margins = [fit(table).detector.decision.margin for table in (alone, alone.assign(setting=4.0))]
    assert margins == [3, 3]


def test_the_steps_of_a_sensor_that_lost_its_digits_are_not_blamed_on_the_machine(fit):
    def log(rows, seed):
        return press(rows, seed)[["ram"]].join(noise(rows, seed + 9, "flow"))

    scored = fit(log(1400, 0)).detector.predict(log(600, 1).round({"ram": 0}))[50:]
    assert set(scored["data_faults"]) == {"ram: resolution"}
    assert scored["prediction"].mean() < 0.05


def test_conditions_that_only_the_test_rows_show_are_new_to_the_regression(fit):
    rng = np.random.default_rng(0)
    wind = np.concatenate([rng.uniform(3, 8, 600), rng.uniform(8, 15, 900)])
    table = pd.DataFrame({"wind": wind, "power": wind**3 + rng.normal(0, 5, 1500)})
    first, *_, last = fit(table, "dataset.conditions=[wind]", "protocol=forward").scores
    assert first["prediction"].mean() > 0.5
    assert last["prediction"].mean() < 0.1
