"""From a plant's log to alarms, through the commands."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp import load_detector
from qexp.cli.main import main
from qexp.data.tabular import delimited
from qexp.evaluation.detector_files import MANIFEST

FAULT = slice(600, 700)


def plant(first, rows, seed=0):
    """A reading a minute, from minute `first` on. The bearing warms slowly all the time, which is healthy."""
    rng, minutes = np.random.default_rng(seed), first + np.arange(rows)
    load = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-08") + pd.to_timedelta(minutes, "min"),
            "flow": 30 + load + 0.2 * rng.normal(size=rows),
            "current": 5 + 0.5 * load + 0.1 * rng.normal(size=rows),
            "<b>bearing</b>": 60 + minutes / 300 + 0.1 * rng.normal(size=rows),
            "pressure": rng.normal(2, 0.1, rows),
        }
    )


def later(seed=1):
    table = plant(1500, 1200, seed).assign(state="ok")
    table.iloc[FAULT, 1] -= 2
    table.iloc[FAULT, -1] = "leak"
    return table


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    plant(0, 1500).to_csv(folder / "healthy.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("signal.signal", lambda *arguments: None)
        assert main(["dataset=log", "dataset.path=healthy.csv", "model=knn"]) == 0
        assert main(["export", "latest", "--out", "detector"]) == 0
    return folder / "detector"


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
    page = Path("page.html").read_text()
    assert page.count("<svg") == 1 + len(events)
    assert "<b>bearing" not in page
    assert "src=" not in page


def test_a_sudden_step_in_a_drifting_sensor_is_still_seen(detector):
    table = plant(1500, 300, 2)
    table.loc[200:, "<b>bearing</b>"] += 3
    scores = load_detector(detector).predict(table)
    assert scores["prediction"][208:225].all()
    assert scores["drivers"][210].startswith("<b>bearing</b>")


def test_a_spike_raises_no_alarm_unless_it_is_absurd(detector):
    table, opened = plant(1500, 60, 3), load_detector(detector)
    for value, alarms in (3.0, False), (65535, True):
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
            pd.read_csv(name).drop(columns="file", errors="ignore") for name in ("scores.csv", "events.csv")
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


def test_each_row_on_standard_input_is_answered_before_the_next(qexp, detector):
    later()[590:620].to_csv("new.csv", index=False, sep=";")
    qexp("predict", detector, "new.csv", "--out", "scores.csv")
    header, *lines = Path("new.csv").read_text().splitlines(keepends=True)
    command = [sys.executable, "-m", "qexp", "predict", detector, "-", "--out", "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        answers = []
        for line in [f"Exported from the historian\n{header}{lines[0]}", *lines[1:]]:
            process.stdin.write(line)
            answers += [process.stdout.readline() for _ in range(1 if answers else 2)]
    assert (process.returncode, "".join(answers)) == (0, Path("scores.csv").read_text())
    assert not Path("-").exists()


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


def test_the_drafts_of_a_killed_command_are_cleared_by_the_next(qexp, detector):
    later().to_csv("new.csv", index=False)
    killed = "import os, pathlib, qexp.atomic as a\nwith a.atomic_output(pathlib.Path('s.csv')) as draft:"
    killed += "\n    draft.touch(); os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert list(Path().glob(".partial-*"))
    qexp("predict", detector, "new.csv", "--out", "s.csv")
    assert not list(Path().glob(".partial-*"))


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
    assert "30." in qexp("predict", detector, "c.csv", "a.csv", "b.csv", "--out", "scores.csv").err
    wanted = load_detector(detector).predict(table)["score"]
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], wanted)
    table[30:].assign(flow=0).to_csv("other.csv", index=False)
    qexp("predict", detector, "a.csv", "other.csv", "--out", "both.csv")
    assert len(pd.read_csv("both.csv")) == 110


@pytest.mark.parametrize("at_once", [False, True])
def test_a_line_with_too_many_cells_does_not_stop_a_stream(qexp, detector, monkeypatch, at_once):
    lines = (table := later()[:12]).to_csv(index=False).encode().splitlines(True)
    lines[8] = lines[8][:50] + lines[8]  # a logger that restarted in the middle of a line
    monkeypatch.setattr(
        "qexp.cli.live_input.input_blocks", ([b"".join(lines)] if at_once else lines).__iter__
    )
    assert "row 9" in " ".join(qexp("predict", detector, "-", "--out", "scores.csv").err.split())
    wanted = load_detector(detector).predict(table.drop(index=7))["score"]
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], wanted)


@pytest.mark.parametrize(
    ("at_once", "quoting", "cut"), [(False, 0, [7, 8]), (False, 0, [0, 11]), (True, 1, [7])]
)
def test_an_unpaired_quote_neither_stops_nor_holds_up_a_stream(
    qexp, detector, monkeypatch, at_once, quoting, cut
):
    header, *lines = (table := later()[:12]).to_csv(index=False, quoting=quoting).encode().splitlines(True)
    for row in cut:
        lines[row] = lines[row].rpartition(b",")[0] + b',"o\n'

    def arriving():
        yield from [header + b"".join(lines)] if at_once else [header, *lines]
        assert len(pd.read_csv("scores.csv")) == 12 - len(cut)

    monkeypatch.setattr("qexp.cli.live_input.input_blocks", arriving)
    said = " ".join(qexp("predict", detector, "-", "--out", "scores.csv").err.split())
    assert f"do not pair up: standard input, row {cut[-1] + 2}" in said
    wanted = load_detector(detector).predict(table.drop(index=cut))["score"]
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], wanted)


def test_predict_replaces_its_own_outputs_and_nothing_else(qexp, detector):
    (table := later()[:20]).to_csv("new.csv", index=False)
    Path("scores.csv").touch()
    outputs = "--out", "scores.csv", "--events", "events.csv", "--plot", "page.html"
    for _ in range(2):
        qexp("predict", detector, "new.csv", *outputs)
    scores = pd.read_csv("scores.csv")
    others = [
        table.assign(flow="stuck").to_csv().encode(),  # data that cannot be scored as it is
        table.drop(columns="flow").to_csv().encode("utf-16"),
        scores.assign(checked="yes").to_csv(index=False, quoting=1).encode(),
        table.join(scores.loc[:, "score":]).to_csv(index=False, quoting=1).encode(),
        b"<!doctype html><title>Notes</title>",
    ]
    for content, flag in zip(others, ["--out", "--events", "--out", "--out", "--plot"], strict=True):
        Path("mine.csv").write_bytes(content)
        assert "overwrite" in qexp("predict", detector, "new.csv", flag, "mine.csv", status=2).err
        assert Path("mine.csv").read_bytes() == content


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_written_to_and_stays_a_pipe(qexp, detector):
    later()[:5].to_csv("new.csv", index=False)
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        qexp("predict", detector, "new.csv", "--out", "pipe")
        assert len(pipe.read().splitlines()) == 6
    assert Path("pipe").is_fifo()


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


def test_standard_input_takes_what_a_file_takes(qexp, detector, monkeypatch):
    table = later()[:12].drop(columns="time").round(3)
    table.insert(0, "time", pd.date_range("2024-03-12 23:54", periods=12, freq="min"))
    table.loc[8, "flow"] = np.nan
    wanted = load_detector(detector).predict(table)["score"]
    header, *lines = table.to_csv(index=False, na_rep="Bad", date_format="%m/%d/%Y %H:%M").splitlines(True)
    units, noted = ",l/s,A,degC,bar,\n", lines[5].replace("ok", '"two\nlines"').splitlines(True)
    messy = [header, units, *lines[:3], ",,,,,\n", header, units, *lines[3:5], *noted, *lines[6:]]
    commas = table.to_csv(index=False, sep=";", decimal=",", float_format="%.3f").splitlines(True)
    commas[4] = commas[4].replace(";ok", "0;ok")  # the first number that cannot be in thousands
    streams = [
        [line.encode() for line in messy],
        [line.encode() for line in commas],
        [table.to_csv(index=False).encode("utf-16")],
        [table[::-1].to_csv(index=False).encode()],
    ]
    for number, blocks in enumerate(streams):
        monkeypatch.setattr("qexp.cli.live_input.input_blocks", blocks.__iter__)
        said = qexp("predict", detector, "-", "--out", f"{number}.csv").err
        np.testing.assert_allclose(pd.read_csv(f"{number}.csv")["score"], wanted)
        assert ("row 14, column 'flow': 'Bad'" in " ".join(said.split())) == (number == 0)


def test_a_served_blank_row_is_valid_json(detector):
    from mlflow.pyfunc import load_model

    table = later()[:5]
    table.iloc[3, 1:5] = np.nan
    answer = json.dumps(load_model(detector).predict(table).to_dict("records"), allow_nan=False)
    assert [row["score"] is None for row in json.loads(answer)] == [False, False, False, True, False]


def test_import_names_the_file_of_a_class_that_the_detector_holds(qexp, detector):
    Path("lab").mkdir()
    Path("lab/plant_reader.py").write_text(
        "from dataclasses import dataclass\nfrom qexp.data.sources.log_reader import LogReader\n"
        "@dataclass(frozen=True, kw_only=True)\nclass Mine(LogReader): ...\n"
    )
    shutil.copytree(detector, "mine")
    stored = Path("mine/detector.json").read_bytes()
    renamed, manifest = stored.replace(b'"LogReader"', b'"plant_reader.Mine"'), Path("mine", MANIFEST)
    Path("mine/detector.json").write_bytes(renamed)
    manifest.write_text(manifest.read_text().replace(sha256(stored).hexdigest(), sha256(renamed).hexdigest()))
    later()[:20].to_csv("new.csv", index=False)
    command = "predict", "mine", "new.csv", "--out", "scores.csv"
    assert "plant_reader.Mine" in qexp(*command, status=2).err
    assert "no such file" in qexp(*command, "--import", "plant_reader.py", status=2).err
    for _ in range(2):
        qexp(*command, "--import", "lab/plant_reader.py")
    assert len(pd.read_csv("scores.csv")) == 20


@pytest.mark.parametrize("command", ["export", "evaluate", "recalibrate"])
def test_the_other_commands_import_a_file_too(qexp, detector, command):
    Path(f"for_{command}.py").write_text("open('imported', 'w').close()\n")
    plant(1500, 600).assign(state="ok").to_csv("new.csv", index=False)
    words = {
        "export": ["--out", "copy"],
        "evaluate": ["new.csv", "dataset.label=state"],
        "recalibrate": ["new.csv", "--out", "copy"],
    }
    qexp(command, detector, *words[command], "--import", f"for_{command}.py")
    assert Path("imported").exists()


def test_a_folder_with_a_file_for_each_tag_is_scored_as_one_log(qexp, detector):
    Path("tags").mkdir()
    for number, (_, part) in enumerate((table := plant(0, 300)).melt("time", var_name="tag").groupby("tag")):
        part.to_csv(f"tags/{number}.csv", index=False)
    qexp("dataset=log", "dataset.path=tags", "model=mahalanobis")
    table.to_csv("wide.csv", index=False)
    for name in "tags", "wide.csv":
        qexp("predict", "latest", name, "--out", f"{name}.out")
    assert Path("tags.out").read_text() == Path("wide.csv.out").read_text()
