"""From a plant's log to alarms, through the commands."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp import load_detector
from qexp.data.tabular import delimited
from tests.cli.plant import FAULT, later, plant


def test_a_fault_becomes_one_event_with_its_sensor_and_drift_raises_none(qexp, detector):
    (table := later()).to_csv("new.csv", index=False)
    qexp(
        "predict", detector, "new.csv", "--out", "scores.csv", "--events", "events.csv", "--plot", "page.html"
    )
    alarms, events = (
        pd.read_csv("scores.csv")["prediction"],
        pd.read_csv("events.csv", parse_dates=["start", "end"]),
    )
    assert alarms[table["state"] == "ok"].mean() < 0.04
    assert alarms[610:700].all()
    main_event = events.loc[events["alarms"].idxmax()]
    assert table["time"][580] <= main_event["start"] <= table["time"][607]
    assert table["time"][699] <= main_event["end"] <= table["time"][730]
    assert main_event["drivers"].split("; ")[0] in ("flow", "current")
    assert events["alarms"].sum() == alarms.sum()
    assert set(events["kind"]) == {"machine"}
    assert "<b>bearing" not in Path("page.html").read_text()


def test_a_sudden_step_in_a_drifting_sensor_is_still_seen(detector):
    table = plant(1500, 300, 2)
    table.loc[200:, "<b>bearing</b>"] += 3
    scores = load_detector(detector).predict(table)
    assert scores["prediction"][208:225].all()
    assert scores["drivers"][210].startswith("<b>bearing</b>")


def test_a_spike_raises_an_alarm_unless_noise_could_have_made_it(detector):
    table, opened = plant(1500, 60, 3), load_detector(detector)
    for value, alarms in (2.3, False), (4.0, True), (4000, True):
        table.loc[40, "pressure"] = value
        assert opened.predict(table)["prediction"][40:43].any() == alarms


def test_later_rows_never_change_an_earlier_score(detector):
    table, opened = later(), load_detector(detector)
    changed = table.copy()
    changed.iloc[650:, 1:5] *= 50
    pd.testing.assert_frame_equal(
        opened.predict(changed)[:650], opened.predict(table)[:650], check_exact=True
    )


def test_whole_in_chunks_in_files_and_row_by_row_give_the_same_output(qexp, detector, monkeypatch):
    table, opened = later().drop(index=range(640, 660))[570:700], load_detector(detector)
    table.loc[610:612, "flow"], table.iloc[95, 1:5] = np.nan, np.nan
    whole, live = opened.predict(table), opened.live()
    assert whole["score"].isna().sum() == 1
    pd.testing.assert_frame_equal(
        pd.concat(live.predict(table[row : row + 1]) for row in range(len(table))), whole, check_exact=True
    )

    def outputs(*paths):
        qexp("predict", detector, *paths, "--out", "scores.csv", "--events", "events.csv")
        return [
            pd.read_csv(name).drop(columns=["file", "last_file"], errors="ignore")
            for name in ("scores.csv", "events.csv")
        ]

    table.to_csv("new.csv", index=False)
    wanted = outputs("new.csv")
    np.testing.assert_allclose(wanted[0]["score"], whole["score"], rtol=1e-12)
    Path("days").mkdir()
    for number, start in enumerate(range(0, len(table), 13)):
        table[start : start + 13].to_csv(f"days/{number}.csv", index=False)
    table[::-1].to_csv("newest first.csv", index=False)
    found = [outputs("days"), outputs("newest first.csv")]
    monkeypatch.setattr(delimited, "HEAD_LINES", 20)
    monkeypatch.setattr(delimited, "BLOCK", 300)
    for scores, events in *found, outputs("new.csv"):
        pd.testing.assert_frame_equal(scores, wanted[0], check_exact=True)
        pd.testing.assert_frame_equal(events, wanted[1], check_exact=True)


def test_evaluate_counts_rows_and_events_from_a_column_or_from_time_ranges(qexp, detector):
    (table := later()).to_csv("new.csv", index=False)
    faulty, alarms = table["state"] == "leak", load_detector(detector).predict(table)["prediction"] == 1
    scores = json.loads(qexp("evaluate", detector, "new.csv", "dataset.label=state", "--json").out)
    assert scores["detector"]["f1"] == pytest.approx(
        2 * (faulty & alarms).sum() / (faulty.sum() + alarms.sum())
    )
    assert scores["detector"]["false_alarm_rate"] == pytest.approx(alarms[~faulty].mean())
    assert scores["detector"]["delay_seconds"] == 60 * (alarms[FAULT].idxmax() - FAULT.start)
    assert scores["always alarm"]["f1"] == pytest.approx(200 / 1300)
    Path("repairs.csv").write_text(f"from,to\n{table['time'][600]},{table['time'][699]}\n")
    assert (
        json.loads(qexp("evaluate", detector, "new.csv", "dataset.label_path=repairs.csv", "--json").out)
        == scores
    )
    table[:500].to_csv("quiet.csv", index=False)
    assert (
        "500 rows, of which 0 are faulty"
        in qexp("evaluate", detector, "quiet.csv", "dataset.label=state").out
    )
    assert scores["detector"]["verdict"][0].startswith("Faults are detected")
    assert "dataset.label=COLUMN" in qexp("evaluate", detector, "new.csv", status=2).err


def test_recalibrating_quiets_a_new_normal_and_leaves_the_old_detector(qexp, detector):
    def overhauled(first, seed):
        return plant(first, 2000, seed).assign(pressure=lambda rows: rows["pressure"] + 0.4)

    overhauled(1500, 4).to_csv("recent.csv", index=False)
    qexp("recalibrate", detector, "recent.csv", "--out", "again")
    new = overhauled(1500, 5)
    assert load_detector(detector).predict(new)["prediction"].mean() > 0.9
    assert load_detector("again").predict(new)["prediction"].mean() < 0.04
    assert load_detector("again").predict(new.assign(flow=new["flow"] - 6))["prediction"][10:].all()
    assert "already exists" in qexp("recalibrate", detector, "recent.csv", "--out", "again", status=2).err


def test_a_served_log_detector_scores_a_table_and_names_what_is_wrong(detector):
    from mlflow.exceptions import MlflowException
    from mlflow.pyfunc import load_model

    model, table = load_model(detector), later()
    pd.testing.assert_frame_equal(model.predict(table), load_detector(detector).predict(table))
    with pytest.raises(MlflowException, match="lacks the column 'flow'") as error:
        model.predict(table.drop(columns="flow"))
    assert error.value.get_http_status_code() == 400


def test_files_are_scored_in_the_order_of_their_clocks(qexp, detector):
    table = later()[:90]
    Path("months").mkdir()
    for name, start in ("jan", 0), ("feb", 30), ("mar", 60):
        table[start : start + 30].to_csv(f"months/{name}.csv", index=False)
    qexp("predict", detector, "months", "--out", "scores.csv")
    np.testing.assert_allclose(
        pd.read_csv("scores.csv")["score"], load_detector(detector).predict(table)["score"]
    )


def test_rows_that_two_exports_share_are_scored_once(qexp, detector):
    table = later()[:90].round(dict.fromkeys(later().columns[1:5], 3))
    for name, rows in {"a": slice(50), "b": slice(10, 20), "c": slice(30, 90)}.items():
        table[rows].to_csv(f"{name}.csv", index=False)
    assert re.findall(
        r"copies of earlier ones: (\d+)",
        qexp("predict", detector, "c.csv", "a.csv", "b.csv", "--out", "scores.csv").err,
    ) == ["10", "20"]
    wanted = load_detector(detector).predict(table)["score"]
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], wanted)
    table[30:].assign(flow=0).to_csv("other.csv", index=False)
    qexp("predict", detector, "a.csv", "other.csv", "--out", "both.csv")
    assert len(pd.read_csv("both.csv")) == 110


def test_a_file_of_labels_follows_its_rows_whichever_is_newest_first(qexp, detector):
    (table := later()[560:640]).to_csv("forward.csv", index=False)
    table[::-1].to_csv("backward.csv", index=False)
    table[["state"]][::-1].to_csv("plain.csv", index=False)
    table[["time", "state"]].to_csv("keyed.csv", index=False)

    def judged(*words):
        return json.loads(qexp("evaluate", detector, *words, "dataset.label=state", "--json").out)

    wanted = judged("forward.csv")
    assert judged("backward.csv", "dataset.label_path=plain.csv") == wanted
    assert judged("backward.csv", "dataset.label_path=keyed.csv") == wanted
    assert judged("forward.csv", "dataset.label_path=backward.csv") == wanted


def test_labels_that_match_nothing_are_not_taken_for_health(qexp, detector):
    later()[590:610].to_csv("new.csv", index=False)
    command = "evaluate", detector, "new.csv"
    assert "'leak'" in qexp(*command, "dataset.label=state", "dataset.positive=leek", status=2).err
    Path("rows.csv").write_text("start,end\n3,9\n")
    assert "has no date" in qexp(*command, "dataset.label_path=rows.csv", status=2).err
    Path("old.csv").write_text("start,end\n2020-01-01,2020-01-02\n")
    assert "No row lies in a range" in qexp(*command, "dataset.label_path=old.csv").err


def test_a_served_blank_row_is_valid_json(detector):
    from mlflow.pyfunc import load_model

    table = later()[:5]
    table.iloc[3, 1:5] = np.nan
    answer = json.dumps(load_model(detector).predict(table).to_dict("records"), allow_nan=False)
    assert [row["score"] is None for row in json.loads(answer)] == [False, False, False, True, False]


def test_a_folder_with_a_file_for_each_tag_is_scored_as_one_log(qexp, detector):
    Path("tags").mkdir()
    for number, (_, part) in enumerate((table := plant(0, 300)).melt("time", var_name="tag").groupby("tag")):
        part.to_csv(f"tags/{number}.csv", index=False)
    qexp("dataset=log", "dataset.path=tags", "model=mahalanobis")
    table.to_csv("wide.csv", index=False)
    for name in "tags", "wide.csv":
        qexp("predict", "latest", name, "--out", f"{name}.out")
    assert Path("tags.out").read_text() == Path("wide.csv.out").read_text()


def test_the_last_reading_of_a_dead_sensor_is_not_held_against_the_machine(detector):
    table = plant(1500, 200, 3)
    table.loc[100, "pressure"], table.loc[101:, "pressure"] = 2.3, np.nan
    assert not load_detector(detector).predict(table)["prediction"][100:].any()
