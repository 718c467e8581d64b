"""Plants' logs as they were published. A test only cuts a file, lists the failures and makes true labels."""

import json
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow


def cut(path, **parts):
    """Writes the lines that each test keeps, byte for byte, to the file of its name."""
    lines = path.read_bytes().splitlines(True)
    for name, keeps in parts.items():
        Path(f"{name}{path.suffix}").write_bytes(b"".join(filter(keeps, lines)))


def judged(qexp, *words):
    return json.loads(qexp("evaluate", "latest", *words, "--json").out)["detector"]


def test_the_attacks_on_a_water_network_are_caught_in_an_export_with_fewer_digits(qexp, real_data):
    folder = real_data("batadal")
    qexp(
        "dataset=log", f"dataset.path={folder}/dataset03.csv", "dataset.drop=[ATT_FLAG]", "model=mahalanobis"
    )
    scores = judged(qexp, folder / "test_dataset.csv", "dataset.label=ATT_FLAG")
    assert scores["f1"] >= 0.90
    assert (scores["faults_caught"], scores["faults"]) == (7, 7)
    assert scores["false_events"] <= 3


def test_turbofans_are_warned_of_thirty_cycles_ahead(qexp, real_data):
    path = real_data("cmapss/train_FD001.txt")
    cut(path, first=lambda line: int(line.split()[0]) <= 40, rest=lambda line: int(line.split()[0]) > 40)
    table = pd.read_csv(path, sep=r"\s+", header=None, usecols=[0, 1], names=["engine", "cycle"])
    table.groupby("engine").max().to_csv("failures.csv")
    plan = "dataset.group=0", "dataset.time=1", "dataset.side_by_side=false", "dataset.horizon=30"
    qexp("dataset=log", "dataset.path=first.txt", "dataset.failures=failures.csv", *plan, "model=logistic")
    scores = judged(qexp, "rest.txt", "dataset.failures=failures.csv")
    assert scores["f1"] >= 0.80
    assert [each["failure"].split()[0] for each in scores["lead_times"]] == list(map(str, range(41, 101)))


def test_a_turbines_outages_are_caught_given_the_wind(qexp, real_data):
    def months(first, last):
        return lambda line: not line[:1].isdigit() or first <= int(line[3:5]) <= last

    def moments(cells):
        return pd.to_datetime(cells, format="%d %m %Y %H:%M")

    cut(real_data("wind/T1.csv"), spring=months(2, 4), rest=months(5, 12))
    direction = "'Wind Direction (°)'"
    plan = f"dataset.conditions=['Wind Speed (m/s)',{direction}]", f"dataset.angles=[{direction}]"
    qexp("dataset=log", "dataset.path=spring.csv", "dataset.encoding=gbk", *plan, "model=mahalanobis")
    qexp("predict", "latest", "rest.csv", "--out", "scores.csv", "--events", "events.csv")

    # These labels come from a rule: an outage is six rows or more with under half the theoretical power.
    log, events = pd.read_csv("rest.csv", encoding="gbk"), pd.read_csv("events.csv")
    low = (log["TheoreticalPower"] > 300) & (log["ActivePower"] < log["TheoreticalPower"] / 2)
    runs = pd.read_csv("scores.csv")["prediction"][low].groupby((~low).cumsum())
    caught = runs.max()[runs.size() >= 6]
    assert len(caught) == 21 and caught.sum() >= 16
    times, near = moments(log["Date/Time"][low]), pd.Timedelta("2h")
    spans = zip(moments(events["start"]) - near, moments(events["end"]) + near, strict=True)
    assert sum(not times.between(*span).any() for span in spans) <= 6
