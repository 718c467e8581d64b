"""Runs the guides as a reader would: each file is written, and each command is run, in order."""

from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def test_the_engineers_guide(follow):
    assert "history.csv" in follow(DOCS / "guide-engineers.md")
    scores, new = pd.read_csv("scores.csv"), pd.read_csv("next week.csv")
    assert scores["reading id"].tolist() == new["reading id"].tolist()
    alarms = scores["prediction"].groupby(new["state"]).mean()
    assert alarms["ok"] < 0.05 < 0.3 < alarms["worn"]


def test_the_researchers_guide(follow):
    page = follow(DOCS / "guide-researchers.md")
    assert "reuploading" in page
    assert "neighbours" in page
