"""What the scoring commands read and write: standard input, output files, pipes and imported code."""

import os
import re
import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp import load_detector
from qexp.detector.files import MANIFEST
from tests.cli.plant import later, plant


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


def test_the_drafts_of_a_killed_command_are_cleared_by_the_next(qexp, detector):
    later().to_csv("new.csv", index=False)
    killed = "import os, pathlib, qexp.atomic as a\nwith a.atomic_output(pathlib.Path('s.csv')) as draft:"
    killed += "\n    draft.touch(); os._exit(9)"
    subprocess.run([sys.executable, "-c", killed], check=False)
    assert list(Path().glob(".partial-*"))
    qexp("predict", detector, "new.csv", "--out", "s.csv")
    assert not list(Path().glob(".partial-*"))


@pytest.mark.parametrize("at_once", [False, True])
def test_a_line_with_too_many_cells_does_not_stop_a_stream(qexp, detector, monkeypatch, at_once):
    lines = (table := later()[:12]).to_csv(index=False).encode().splitlines(True)
    lines[8] = lines[8][:50] + lines[8]  # a logger that restarted in the middle of a line
    monkeypatch.setattr(
        "qexp.cli.scoring.live_input.input_blocks", ([b"".join(lines)] if at_once else lines).__iter__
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

    monkeypatch.setattr("qexp.cli.scoring.live_input.input_blocks", arriving)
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
        monkeypatch.setattr("qexp.cli.scoring.live_input.input_blocks", blocks.__iter__)
        said = qexp("predict", detector, "-", "--out", f"{number}.csv").err
        np.testing.assert_allclose(pd.read_csv(f"{number}.csv")["score"], wanted)
        assert ("row 14, column 'flow': 'Bad'" in " ".join(said.split())) == (number == 0)


def test_import_names_the_file_of_a_class_that_the_detector_holds(qexp, detector):
    Path("lab").mkdir()
    Path("lab/plant_reader.py").write_text(
        "from dataclasses import dataclass\nfrom qexp.data.reading.files import PlanReader\n"
        "@dataclass(frozen=True, kw_only=True)\nclass Mine(PlanReader): ...\n"
    )
    shutil.copytree(detector, "mine")
    stored = Path("mine/detector.json").read_bytes()
    renamed, manifest = stored.replace(b'"PlanReader"', b'"plant_reader.Mine"'), Path("mine", MANIFEST)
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


@pytest.mark.parametrize(
    ("name", "pattern", "edit"),
    [
        ("detector.json", r'"persistence": 9(?=, "margin)', '"persistence": 1e9'),
        ("detector.json", r'"persistence": 9(?=, "margin)', '"persistence": 1000000000'),
        (MANIFEST, r'"format_version": \d+', '"format_version": Infinity'),
    ],
)
def test_an_edited_number_in_a_detector_gets_a_message(qexp, detector, name, pattern, edit):
    shutil.copytree(detector, "mine")
    stored, manifest = Path("mine", name).read_bytes(), Path("mine", MANIFEST)
    Path("mine", name).write_bytes(edited := re.sub(pattern, edit, stored.decode()).encode())
    manifest.write_text(manifest.read_text().replace(sha256(stored).hexdigest(), sha256(edited).hexdigest()))
    later()[:20].to_csv("new.csv", index=False)
    assert "The detector in mine" in qexp("predict", "mine", "new.csv", "--out", "s.csv", status=2).err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_write_that_fails_names_its_file(qexp, detector):
    later()[:20].to_csv("new.csv", index=False)
    said = qexp("predict", detector, "new.csv", "--out", "s.csv", "--events", "/dev/full", status=2).err
    assert "/dev/full could not be written: No space" in said
    assert not Path("s.csv").exists()


def test_a_job_that_runs_out_of_memory_gets_a_message(qexp, monkeypatch):
    monkeypatch.setattr("qexp.evaluation.experiment.Experiment.run", lambda *_, **__: np.empty(2**58))
    said = qexp("model=mahalanobis", "dataset.rows=60", status=2).err
    assert "memory ran out" in said and "Traceback" not in said


def test_escape_codes_in_a_name_reach_the_screen_as_text(qexp):
    names = {"flow": "flow\x1b[2J", "time": "time\x1b]0;x\x07"}
    plant(0, 300).rename(columns=names).to_csv("healthy.csv", index=False)
    plant(300, 30).assign(flow=90).rename(columns=names).to_csv("new.csv", index=False)
    qexp("dataset=log", "dataset.path=healthy.csv", "model=mahalanobis")
    shown = qexp("predict", "latest", "new.csv", "--out", "-").out
    assert "flow\\x1b[2J" in shown and "\x1b" not in shown and "\x07" not in shown


def test_snapshots_form_one_trend_and_other_recordings_do_not(qexp):
    rng = np.random.default_rng(0)
    for folder, numbers in ("healthy", range(1, 61)), ("later", range(61, 181)):
        Path(folder).mkdir()
        for number in numbers:
            np.save(
                f"{folder}/acc_{number}.npy",
                rng.normal(size=300) * (1 + 2 * (number > 160 and number != 170)),
            )
    qexp("dataset=recordings", "dataset.path=healthy", "dataset.window=256", "model=mahalanobis")
    qexp("predict", "latest", "later", "--events", "events.csv")
    (event,) = pd.read_csv("events.csv").to_dict("records")
    assert event["file"] in ("acc_160.npy", "acc_161.npy") and event["last_file"] == "acc_180.npy"
    qexp("predict", "latest", "later/acc_17[1-3].npy", "--events", "events.csv")
    assert len(pd.read_csv("events.csv")) == 3
