"""Runs the tutorial and the guides as a reader would: each file is written and each command run, in order."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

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


def test_the_engineers_guide(follow, real_data):
    shutil.copy(real_data("skab/valve1/0.csv"), "pump.csv")
    assert "history.csv" in follow(DOCS / "guide-engineers.md")

    scores, later = pd.read_csv("scores.csv"), pd.read_csv("later.csv")
    assert scores["datetime"].tolist() == later["datetime"].tolist()
    alarms = scores["prediction"].groupby(later["anomaly"]).mean()
    assert alarms[0] < 0.5 < alarms[1]
    events = pd.read_csv("events.csv")
    assert "Volume Flow" in events.loc[events["peak"].idxmax(), "drivers"]
    assert "Score over time" in Path("alarms.html").read_text("utf-8")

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
