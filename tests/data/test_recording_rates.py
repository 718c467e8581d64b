from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from qexp.data.recordings.reader import RecordingOptions
from qexp.errors import UserError
from qexp.migration import format_1
from tests.data.recording_files import load, noise, streamed, write


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".wav", ".npz", ".h5", ".tdms", ".lvm"])
def test_sampling_rates_are_not_mixed(tmp_path, suffix):
    slow = write(tmp_path / f"good/a{suffix}", noise(100), rate=12000)
    fast = write(tmp_path / f"bad/b{suffix}", noise(100), rate=48000)
    with pytest.raises(UserError, match=r"good/a\.\w+ is sampled at 12000 Hz and bad/b\.\w+ at 48000 Hz"):
        load(tmp_path)
    assert any("48000 Hz" in note for note in load(tmp_path, mixed_rates=True).notes)
    with pytest.raises(UserError, match="sampled at 48000 Hz"):
        streamed(load(slow), fast)


@pytest.mark.parametrize(
    ("name", "start", "step"),
    [
        ("Time (ms)", 0, 500),
        ("timestamp", 1.7e12, 500),
        ("Date", 45365.5, 0.5 / 86400),
        ("t", 30000, 0.5),
        ("time", 45365.5, 0.5 / 86400),
        ("Time", 739325.5, 0.5 / 86400),
        ("time", 45365.5, 0.5),
    ],
)
def test_units_of_a_clock(tmp_path, name, start, step):
    table = pd.DataFrame({name: start + step * np.arange(100), "x": noise(100)[:, 0]})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert load(tmp_path).reader.rate == pytest.approx(2)


@pytest.mark.parametrize(("start", "step", "rate"), [(45365, 1 / 1440, 1 / 60), (45365, 1 / 48000, 48000)])
def test_day_numbers_and_seconds_since_midnight_are_told_apart(tmp_path, start, step, rate):
    table = pd.DataFrame({"time": start + step * np.arange(500), "x": noise(500)[:, 0]})
    table.to_csv(tmp_path / "a.csv", index=False, float_format="%.6f")
    data = load(tmp_path)
    assert data.rate == pytest.approx(rate, rel=1e-3)
    # The first release took either clock for seconds, and its detectors hold the rate that came of that.
    old = {"kind": "recordings", "channels": ["x"], "window": 50, "step": 50, "columns": {"clock": "time"}}
    held = format_1._reader(old | {"rate": 1 / step}).fields["rate"]
    assert held == (None if rate < 1 else pytest.approx(rate))
    older = replace(data, reader=replace(data.reader, rate=held))
    np.testing.assert_array_equal(streamed(older, tmp_path)[0], data.signals)


@pytest.mark.parametrize("rate", [24, 48, 96])
def test_a_clock_that_may_be_days_or_seconds_states_no_rate(tmp_path, rate):
    table = pd.DataFrame({"time": 45365 + np.arange(500) / rate, "x": noise(500)[:, 0]})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert (load(tmp_path).rate, load(tmp_path, rate=rate).rate) == (None, rate)


def test_resampling_keeps_a_tone_and_removes_what_would_alias(tmp_path):
    def tones(rate, *frequencies):
        return sum(np.sin(2 * np.pi * f * np.arange(rate // 2) / rate) for f in frequencies)[:, None]

    write(tmp_path / "bad/a.npy", tones(1000, 50))
    fast = write(tmp_path / "good/b.npy", tones(4000, 50, 1300))
    data = load(tmp_path, rate={"good": 4000, "*": 1000}, resample=1000, window=100)
    assert (data.rate, data.ids["start"].tolist()[5:]) == (1000, [0, 400, 800, 1200, 1600])
    np.testing.assert_allclose(data.signals[6:9], data.signals[1:4], atol=0.01)
    np.testing.assert_array_equal(streamed(data, tmp_path)[0], data.signals)
    np.testing.assert_array_equal(streamed(data, fast, RecordingOptions(rate=4000))[0], data.signals[5:])
    np.testing.assert_allclose(
        streamed(data, write(tmp_path / "c.csv", tones(750, 50), 750))[0][1:4], data.signals[1:4], atol=0.01
    )
    with pytest.raises(UserError, match="states no sampling rate"):
        load(fast, resample=1000)
    with pytest.raises(UserError, match="states 750 Hz"):
        load(tmp_path / "c.csv", rate=1000)
