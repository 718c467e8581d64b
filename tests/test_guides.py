"""Runs the guides as a reader would: each file is written, and each command is run, in order."""

import re
import shlex
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest

from qexp.cli.main import main

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def run(guide):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", (DOCS / guide).read_text("utf-8"), re.DOTALL):
            if name := re.match(r"# (\S+/\S+)\n", code):
                Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(name[1]).write_text(code)
            elif language == "python":
                exec(code, {})
            else:
                for line in code.splitlines():
                    assert main(shlex.split(line)[1:]) == 0, line
        return Path("report/index.html").read_text("utf-8")

    return run


def test_the_engineers_guide(follow):
    assert "history.csv" in follow("guide-engineers.md")
    scores, new = pd.read_csv("scores.csv"), pd.read_csv("next week.csv")
    assert scores["reading id"].tolist() == new["reading id"].tolist()
    alarms = scores["prediction"].groupby(new["state"]).mean()
    assert alarms["ok"] < 0.05 < 0.3 < alarms["worn"]


def test_the_researchers_guide(follow):
    page = follow("guide-researchers.md")
    assert "reuploading" in page
    assert "neighbours" in page
