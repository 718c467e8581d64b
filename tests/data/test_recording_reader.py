import tracemalloc

import numpy as np
import pandas as pd
import pytest

from qexp.data.formats import array_channels
from qexp.data.recordings.reader import RecordingOptions
from qexp.errors import UserError
from tests.data.recording_files import by_hand, load, noise, streamed, write


@pytest.mark.parametrize("step", [7, 50, 173])
def test_stream_is_the_same_however_the_file_is_chunked(tmp_path, monkeypatch, step):
    np.save(path := tmp_path / "a.npy", samples := noise(1000))
    data = load(path, step=step)
    monkeypatch.setattr(array_channels, "_BLOCK", 2 * 37)
    signals, ids = streamed(data, path)
    np.testing.assert_array_equal(signals, by_hand(samples, 50, step))
    assert ids["start"].tolist() == list(range(0, 951, step))


def test_stream_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(array_channels, "_BLOCK", 40_000)
    peaks = []
    for samples in 80_000, 800_000:
        np.save(path := tmp_path / "a.npy", noise(samples))
        reader = load(path, window=1000).reader
        tracemalloc.start()
        assert sum(map(len, reader.stream(path))) == samples // 1000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_stream_matches_channels_by_name(tmp_path):
    data = load(write(tmp_path / "a.csv", samples := noise(100)))
    table = pd.DataFrame({"Y": samples[:, 1], "extra": 1.5, " x": samples[:, 0]})
    table.to_csv(new := tmp_path / "new.csv", index=False, sep=";", decimal=",")
    for path in new, write(tmp_path / "new.wav", samples):
        np.testing.assert_array_equal(streamed(data, path)[0], data.signals)
    table.drop(columns="Y").to_csv(new, index=False)
    with pytest.raises(UserError, match="lacks the channel 'y'"):
        streamed(data, new)
    with pytest.raises(UserError, match="has 3 channels and the detector needs 2"):
        streamed(data, write(tmp_path / "new.npy", noise(100, 3)))
    with pytest.raises(UserError, match="shorter than the detector's window"):
        streamed(data, write(new, noise(49)))


def test_file_without_a_header_scored_without_its_label(tmp_path):
    np.savetxt(path := tmp_path / "a.txt", np.column_stack([np.repeat([0, 1], 50), noise(100)]))
    np.savetxt(new := tmp_path / "new.txt", noise(100))
    data = load(path, label="0")
    for file in path, new:
        np.testing.assert_array_equal(streamed(data, file)[0], by_hand(noise(100), 50, 50))


def test_a_frame_gives_the_windows_of_a_file_each_dated_by_its_end(tmp_path):
    stamps = pd.date_range("2024-05-01", periods=130, freq="s", name="at")
    frame = pd.DataFrame(samples := noise(130), stamps, columns=["x", "y"])
    frame.to_csv(path := tmp_path / "a.csv")
    data = load(path, step=40)
    assert data.ids["end"].tolist() == [49, 89, 129]
    assert data.ids["at"].tolist() == stamps[[49, 89, 129]].astype(str).tolist()
    for given in frame, frame.reset_index()[["y", "at", "x"]], samples, frame.to_dict("list"):
        windows = data.reader.from_frame(given)
        np.testing.assert_array_equal(windows.signals, data.signals)
        assert windows.ids["end"].tolist() == [49, 89, 129]
    assert data.reader.from_frame(frame).X.index.equals(stamps[[49, 89, 129]])
    np.testing.assert_array_equal(
        load(path, channels="x").reader.from_frame(samples[:, 0]).signals[0, 0], samples[:50, 0]
    )
    refusals = {
        "has 49 samples": frame[:49],
        "has 0 samples": frame[:0],
        "lacks the channel 'y'": frame[["x"]],
    }
    for message, given in (refusals | {"sampled at 0.5 Hz": frame[::2]}).items():
        with pytest.raises(UserError, match=message):
            data.reader.from_frame(given)


def test_options_for_scoring_add_to_those_of_training(tmp_path):
    samples = noise(100)
    samples[3, 0], samples[7, 1] = 65535, -999
    data = load(path := write(tmp_path / "a.csv", samples), gaps=("65535",))
    signals, _ = streamed(data, path, RecordingOptions(gaps=("-999",), separator="comma"))
    assert np.argwhere(np.isnan(signals)).tolist() == [[0, 0, 3], [0, 1, 7]]
