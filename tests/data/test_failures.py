"""`dataset.failures` and `dataset.only_when`."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.logs import Log
from qexp.errors import UserError


@pytest.fixture
def load(tmp_path):
    """`load(failures, **settings)` reads ten days of two pumps, an hour apart."""
    rng, times = np.random.default_rng(0), pd.date_range("2024-03-01", periods=240, freq="h")
    table = pd.DataFrame({"time": times.repeat(2), "pump": ["A", "B"] * 240, "heat": rng.normal(size=480)})
    table["fan speed (rpm)"] = np.where(np.arange(480) // 2 % 60 < 10, 0, rng.normal(900, 5, 480))
    table["mode"] = np.where(np.arange(480) >= 400, "Test", "run")
    table.to_csv(tmp_path / "log.csv", index=False)

    def run(failures=None, **settings):
        if failures:
            (tmp_path / "failures.csv").write_text(failures)
            settings["failures"] = str(tmp_path / "failures.csv")
        return Log(path=str(tmp_path / "log.csv"), group="pump", **settings).load()

    return run


def test_the_horizon_is_labelled_on_its_machine_and_the_repair_is_left_out(load):
    data = load("pump;von;bis\nb;05.03.2024 12:30;06.03.2024 00:00\n", horizon="2d")
    own = data.ids[data.y == 1]
    assert set(own["pump"]) == {"B"}
    assert own["time"].iloc[[0, -1]].tolist() == ["2024-03-03 13:00:00", "2024-03-05 12:00:00"]
    assert len(data) == 480 - 12
    assert data.failures["ahead"][data.y == 1].tolist() == [
        3600 * (hours + 0.5) for hours in range(47, -1, -1)
    ]


def test_a_row_warns_of_the_nearer_of_two_failures(load):
    data = load("Anlage,Ausfall\nA,2024-03-05 00:00\nA,2024-03-05 06:00\n", horizon="10h")
    assert data.failures["failure"].value_counts().to_dict() == {
        "A at 2024-03-05 00:00": 11,
        "A at 2024-03-05 06:00": 6,
    }


@pytest.mark.parametrize(
    ("failures", "horizon", "said"),
    [
        ("pump,time\nA,2024-03-05 00:00\n", None, "needs dataset.horizon"),
        ("pump,time\nA,2024-03-05 00:00\n", "48", "needs a unit"),
        ("pump,time\nA,2024-03-05 00:00\n", "soon", "such as 48h"),
        ("pump,time\nA,2021-03-05 00:00\n", "48h", "No row lies within"),
        ("pump,time\nC,2024-03-05 00:00\n", "48h", "No row lies within"),
        ("time\n2024-03-05 00:00\n", "48h", "names no machines"),
        (None, "48h", "needs dataset.failures"),
    ],
)
def test_failures_that_cannot_be_placed_are_refused(load, failures, horizon, said):
    with pytest.raises(UserError, match=said):
        load(failures, horizon=horizon)


def test_only_the_rows_that_meet_every_comparison_stay_and_each_start_begins_a_stretch(load):
    data = load(only_when="fan speed (rpm) > 1e2 and mode != test")
    assert len(data) == 2 * (3 * 50 + 10)
    assert np.count_nonzero(data.ages == 0) == 2 * 4


@pytest.mark.parametrize(
    "text",
    ["heat", "heat>0 or heat<-1", "heat>warm", "cold>0", "heat>1000", "open('made', 'w').write('1')>0"],
)
def test_what_is_no_comparison_is_refused_and_never_run(load, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="only_when"):
        load(only_when=text)
    assert not (tmp_path / "made").exists()
