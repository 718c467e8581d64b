"""Runs the tutorial and the guides as a reader would: each file is written and each command run, in order."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from qexp.cli.main import main

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[1] / "docs"


def test_the_tutorial(follow, capsys):
    assert "qkernel_adaptive" in follow(DOCS / "tutorial.md")
    shown = capsys.readouterr().out
    assert "Faults are detected" in shown
    assert "Ry(-c[3])" in shown
    scores = pd.read_csv("scores.csv")
    assert len(scores) == 100
    assert 5 < scores["prediction"].sum() < 40  # 20 of the bearings are faulty


def test_the_engineers_guide(follow, real_data, monkeypatch):
    for path in real_data("batadal").glob("*.csv"):
        shutil.copyfile(path, path.name)
    guide = DOCS / "guide-engineers.md"
    assert "history.csv" in follow(guide)

    alarms, attacked = (
        pd.read_csv("scores.csv")["prediction"],
        pd.read_csv("test_dataset.csv")["ATT_FLAG"] == 1,
    )
    assert f1_score(attacked, alarms) >= 0.90
    assert alarms[attacked].groupby((~attacked).cumsum()).max().tolist() == [1] * 7
    events = pd.read_csv("events.csv").query("kind == 'machine'")
    assert len(events) <= 7 + 3
    assert events.loc[events["start"].str.startswith("08/02/17"), "drivers"].item().startswith("S_PU3; F_PU3")
    assert "test_dataset.csv" in Path("alarms.html").read_text("utf-8")

    live = shlex.split(re.findall(r"^tail .* \| qexp (.*)", guide.read_text("utf-8"), re.MULTILINE)[0])
    lines = Path("test_dataset.csv").read_bytes().splitlines(True)
    for stop in 330, None:  # the first start ends during an attack
        with monkeypatch.context() as patch:
            patch.setattr("qexp.cli.scoring.live_input.input_blocks", partial(iter, [b"".join(lines[:stop])]))
            assert main(live) == 0
    assert Path("live.csv").read_text() == Path("scores.csv").read_text()
    assert Path("live-events.csv").read_text() == Path("events.csv").read_text()

    scores, new = pd.read_csv("next week scores.csv"), pd.read_csv("next week.csv")
    assert scores["reading id"].tolist() == new["reading id"].tolist()
    alarms = scores["prediction"].groupby(new["state"]).mean()
    assert alarms["ok"] < 0.15 < 0.4 < alarms["worn"]


def test_the_researchers_guide(follow, capsys):
    page = follow(DOCS / "guide-researchers.md")
    assert "my_reuploading" in page
    assert "neighbours" in page
    shown = capsys.readouterr().out
    assert "Yes: a Fourier series on the circuit's spectrum" in shown
    assert "my_steps.Clip" in shown
    assert "2 inputs: mean_step, largest_step" in shown
    scores = pd.read_csv("scores.csv")
    assert scores["name"].tolist() == [f"s{number}" for number in range(150)]
    assert 25 < scores["prediction"].sum() < 60  # 41 of the strokes are cracked
