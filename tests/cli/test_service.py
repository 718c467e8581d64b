"""What an engineer asks of a monitor: bad data apart, conditions, warnings ahead, and few false events."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp import load_detector
from tests.cli.plant import later, plant

LOG = "dataset=log", "dataset.path=healthy.csv"


def outputs(qexp, detector, table):
    table.to_csv("new.csv", index=False)
    said = qexp("predict", detector, "new.csv", "--out", "scores.csv", "--events", "events.csv").err
    return pd.read_csv("scores.csv"), pd.read_csv("events.csv"), said


@pytest.mark.parametrize(
    ("value", "change"), [(2.01234, "frozen"), (np.nan, "dead"), (np.inf, "dead"), (65535, "overflow")]
)
def test_a_bad_sensor_is_an_event_of_the_data_and_the_others_are_still_watched(qexp, detector, value, change):
    table = later()[:700]
    table.loc[200:, "pressure"] = value
    scores, events, said = outputs(qexp, detector, table)
    assert events.loc[events["kind"] == "data", ["drivers", "change"]].to_numpy().tolist() == [
        ["pressure", change]
    ]
    assert "'pressure'" in said
    assert (scores["data_faults"][220:] == f"pressure: {change}").all()
    assert scores["prediction"][200:600].mean() < 0.05
    assert scores["prediction"][615:].all()


def test_a_hung_historian_does_not_look_healthy(qexp, detector):
    table = later()[:400]
    table.iloc[200:, 1:5] = table.iloc[200, 1:5]
    scores, events, _ = outputs(qexp, detector, table)
    assert set(events.loc[events["kind"] == "data", "drivers"]) == set(table.columns[1:5])
    assert scores["prediction"][230:].isna().all()


def test_an_export_with_fewer_digits_is_named_and_still_scored(qexp):
    def with_suction(table):
        noise = np.random.default_rng(len(table)).normal(0, 1e-4, len(table))
        return table.assign(suction=3.01 + 0.003 * (table["current"] - 5) + noise)

    with_suction(plant(0, 1500)).to_csv("healthy.csv", index=False)
    table = with_suction(plant(1500, 600, 1))
    table.loc[500:, "suction"] += 0.05
    qexp(*LOG, "model=mahalanobis")
    scores, events, _ = outputs(qexp, "latest", table.round({"suction": 2}))
    assert events.loc[events["kind"] == "data", ["drivers", "change"]].to_numpy().tolist() == [
        ["suction", "resolution"]
    ]
    assert scores["prediction"][:500].mean() < 0.05
    assert scores["prediction"][510:].all()


def test_a_pump_that_never_ran_is_named_before_the_sensors_that_it_disturbs(qexp):
    plant(0, 1000).assign(standby=0.0).to_csv("healthy.csv", index=False)
    qexp(*LOG, "model=mahalanobis")
    table = plant(1000, 200, 1).assign(standby=0.0)
    table.loc[100:107, ["standby", "flow", "pressure"]] += np.array([95, -9, 0.8])
    scores, events, _ = outputs(qexp, "latest", table)
    assert scores["drivers"][100:108].str.startswith("standby; ").all()
    assert events.loc[events["peak"].idxmax(), "drivers"].startswith("standby; ")


def test_an_alarm_that_is_stuck_on_is_a_false_event_and_the_verdict_says_so(qexp, detector):
    later().assign(pressure=lambda rows: rows["pressure"] + 1).to_csv("new.csv", index=False)
    scores = json.loads(qexp("evaluate", detector, "new.csv", "dataset.label=state", "--json").out)[
        "detector"
    ]
    assert (scores["false_events"], scores["events"]) == (1, 1)
    assert scores["false_alarm_seconds"] == pytest.approx(1100 * 60, rel=0.01)
    assert "too many false alarms" in scores["verdict"][0]


@pytest.mark.parametrize("wild", [65535, 4000.5])
def test_recalibrating_treats_wild_cells_as_training_does(qexp, detector, wild):
    (recent := plant(1500, 1500, 4)).to_csv("clean.csv", index=False)
    recent.loc[700:709, "pressure"] = wild
    recent.to_csv("wild.csv", index=False)
    assert "Note" not in qexp("recalibrate", detector, "clean.csv", "--out", "clean").out
    assert "'pressure'" in qexp("recalibrate", detector, "wild.csv", "--out", "wild").out
    assert load_detector("wild").threshold == pytest.approx(load_detector("clean").threshold, rel=0.1)
    hot = plant(1500, 100, 5)
    assert load_detector("wild").predict(hot.assign(pressure=hot["pressure"] + 1.5))["prediction"][10:].all()


@pytest.mark.slow
def test_false_events_set_the_threshold_or_the_history_is_too_short(qexp):
    plant(0, 6000).drop(columns="<b>bearing</b>").to_csv("healthy.csv", index=False)
    thresholds = []
    for asked in "1/day", "2/hour":
        qexp(*LOG, "model=mahalanobis", f"threshold.false_events={asked}")
        qexp("export", "latest", "--out", asked[0])
        thresholds.append(load_detector(asked[0]).threshold)
    assert thresholds[0] > thresholds[1]
    assert len(outputs(qexp, "1", plant(6000, 5 * 1440, 1))[1]) <= 5
    assert "too short" in qexp(*LOG, "model=mahalanobis", "threshold.false_events=1/week", status=2).err
    assert (
        "too short"
        in qexp("recalibrate", "1", "new.csv", "threshold.false_events=1/week", "--out", "x", status=2).err
    )


def turbine(rows, seed, *, direction):
    rng = np.random.default_rng(seed)
    wind = 8 + 3 * np.sin(np.arange(rows) / 40 + seed) + rng.normal(0, 0.7, rows)
    mode = np.where(np.arange(rows) // 150 % 2, "quiet", "full")
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=rows, freq="10min"), "wind": wind})
    table["direction"] = (direction + rng.normal(0, 15, rows)) % 360
    table["nacelle"] = (table["direction"] + rng.normal(0, 2, rows)) % 360
    table["mode"], table["rpm"] = mode, rng.normal(1500, 5, rows)
    table["power"] = 2000 / (1 + np.exp(8 - wind)) - 100 * (mode == "quiet") + rng.normal(0, 20, rows)
    table.loc[np.arange(rows) % 500 >= 460, ["rpm", "power"]] = 0
    return table


def test_conditions_explain_the_sensors_and_a_stopped_machine_gets_no_verdict(qexp):
    turbine(3000, 0, direction=0).to_csv("healthy.csv", index=False)
    settings = "dataset.conditions=[wind,direction,mode]", "dataset.angles=[direction,nacelle]"
    qexp(*LOG, "model=mahalanobis", *settings, "dataset.only_when=rpm>100")
    table = turbine(1000, 1, direction=25)
    truth = table["power"].copy()
    table.loc[700:759, "power"] -= 300
    scores, events, _ = outputs(qexp, "latest", table)
    assert (scores["score"].isna() == (table["rpm"] == 0)).all()
    assert scores["prediction"][:700].mean() < 0.03 and scores["prediction"][708:760].all()
    assert set(events["kind"]) == {"machine"}
    assert not scores["drivers"].str.contains("wind|direction|mode").any()
    event = events.loc[events["alarms"].idxmax()]
    row = np.flatnonzero(table["time"] == event["peak_at"])[0]
    assert (event["drivers"].split("; ")[0], event["actual"]) == ("power", pytest.approx(table["power"][row]))
    assert event["expected"] == pytest.approx(truth[row], abs=80)
    table.assign(fault=0).to_csv("new.csv", index=False)
    assert "920 rows" in qexp("evaluate", "latest", "new.csv", "dataset.label=fault").out


def wearing(units, seed):
    """Engines that run for 80 cycles or more, and run hot in their last 25."""
    rng, parts = np.random.default_rng(seed), []
    for unit in units:
        left = np.arange(80 + 3 * unit)[::-1]
        heat = rng.normal(size=len(left)) + 8 * (left <= 25)
        parts.append(np.column_stack([0 * left + unit, left[::-1] + 1, heat, rng.normal(size=len(left))]))
    return np.vstack(parts)


@pytest.mark.slow
def test_failures_and_a_horizon_make_the_labels_and_each_gets_a_lead_time(qexp):
    for name, units in {"healthy.csv": range(1, 11), "new.csv": range(11, 14)}.items():
        np.savetxt(name, wearing(units, units[0]), fmt=["%d", "%d", "%.4f", "%.4f"], delimiter=",")
    Path("failed.csv").write_text("Zyklus,Motor\n" + "".join(f"{80 + 3 * u},{u}\n" for u in range(1, 14)))
    words = "dataset.group=0", "dataset.time=1", "dataset.side_by_side=false", "dataset.failures=failed.csv"
    shown = qexp(*LOG, "model=logistic", *words, "dataset.horizon=25").out
    assert "Warned of 10 of 10 failures" in shown and "no rows before 3 of the 13" in " ".join(shown.split())
    scores = json.loads(qexp("evaluate", "latest", "new.csv", words[-1], "--json").out)["detector"]
    qexp("predict", "latest", "new.csv", "--out", "scores.csv")
    alarms = pd.read_csv("scores.csv")["prediction"][:113]
    assert scores["lead_times"][0] == {
        "failure": "11 at 113",
        "lead": 112 - alarms[87:].idxmax(),
        "in_seconds": False,
    }
    assert len(scores["lead_times"]) == 3 and scores["f1"] > 0.8
