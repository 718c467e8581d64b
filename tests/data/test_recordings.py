import numpy as np
import pandas as pd
import pytest

from qexp.data.recordings import windows
from qexp.errors import UserError
from tests.data.recording_files import by_hand, key, load, noise, streamed, write


def test_windows_never_span_a_change_of_label(tmp_path):
    state = ["ok"] * 120 + ["Fault"] * 30 + [""] * 50 + ["OK "] * 60 + ["fault"] * 55
    data = load(path := write(tmp_path / "a.csv", samples := noise(315), state=state), label="State")
    assert (data.ids["start"].tolist(), data.y.tolist()) == ([0, 50, 200, 260], [0, 0, 0, 1])
    assert (data.recording.tolist(), data.channels) == ([0, 0, 1, 2], ("x", "y"))
    np.testing.assert_array_equal(data.signals[3], samples[260:310].T)
    assert streamed(data, path)[1]["start"].tolist() == [0, 50, 100, 150, 200, 250]


def test_interleaved_machines_newest_first(tmp_path):
    first, second = noise(100, 1), noise(100, 1, seed=1)
    stamps = pd.date_range("2024-01-31 23:59", periods=100, freq="s")
    parts = [pd.DataFrame({"at": stamps, "pump": n, "x": x[:, 0]}) for n, x in (("A", first), ("B", second))]
    pd.concat(parts).sort_values(["at", "pump"], ascending=[False, True]).to_csv(path := tmp_path / "a.csv")
    data = load(path, group="pump", time="at")
    np.testing.assert_array_equal(data.signals, by_hand(np.concatenate([first, second]), 50, 50))
    assert (key(data).tolist(), (data.time - data.time[0]).tolist()) == ([0, 0, 1, 1], [0, 50, 0, 50])
    signals, ids = streamed(data, path)
    np.testing.assert_array_equal(signals, data.signals)
    pd.testing.assert_frame_equal(ids, data.ids)


def test_groups_by_folder_and_a_clock_that_restarts(tmp_path):
    for name in "train/good/pump1/a", "train/good/pump2/a", "test/bad/pump1/a":
        write(tmp_path / f"{name}.csv", noise(60))
    data = load(tmp_path, group="folder", time="time (s)")
    assert (data.classes, key(data).tolist(), data.time) == (("good", "bad"), [0, 0, 1], None)
    assert key(load(tmp_path, group="file")).tolist() == [0, 1, 2]
    assert load(tmp_path, unlabelled=True).y is None


def test_columns_that_give_the_file_away_are_no_channels(tmp_path):
    write(tmp_path / "good/a.csv", noise(100), code=0, tick=np.arange(100) * 0.25, site="north")
    write(tmp_path / "bad/a.csv", noise(100, 3), code=1, tick=np.arange(100) * 0.25, site="south")
    data = load(tmp_path)
    assert data.channels == ("x", "y")
    assert set(data.left_out) == {"Time (s)", "z", "code", "tick", "site"}


def test_faults_shorter_than_a_window_are_explained(tmp_path):
    with pytest.raises(UserError, match=r"last under dataset\.window=50"):
        load(write(tmp_path / "a.csv", noise(100), state=["ok"] * 80 + ["fault"] * 20), label="state")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 1}, "dataset.window is 1"),
        ({"window": 500}, "Lower dataset.window"),
        ({"overlap": 25}, "share of the window"),
        ({"step": 5, "overlap": 0.5}, "not both"),
        ({"format": "wave"}, "Did you mean 'wav'"),
        ({"channels": "xx"}, r"a\.csv: .*Did you mean 'x'"),
        ({"positive": "bad"}, "need classes"),
        ({"step": 1}, "past the limit"),
    ],
)
def test_bad_options(tmp_path, monkeypatch, options, message):
    monkeypatch.setattr(windows, "MAX_CELLS", 1000)
    with pytest.raises(UserError, match=message):
        load(write(tmp_path / "a.csv", noise(100)), **options)


@pytest.mark.parametrize("clock", ["summer time", "set back"])
def test_a_clock_that_goes_back_does_not_shuffle_the_samples(tmp_path, clock):
    stamps = pd.date_range("2024-10-26 23:00", periods=200, freq="min", tz="UTC").tz_convert("Europe/Berlin")
    written = stamps.strftime("%Y-%m-%d %H:%M") if clock == "summer time" else np.r_[0:120, 70:150] * 60
    pd.DataFrame({"time": written, "x": (samples := noise(200, 1))[:, 0]}).to_csv(path := tmp_path / "a.csv")
    data = load(path, time="time")
    np.testing.assert_array_equal(data.signals, by_hand(samples, 50, 50))
    np.testing.assert_array_equal(streamed(data, path)[0], data.signals)
    assert data.rate == pytest.approx(1 / 60)
