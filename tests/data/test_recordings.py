import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.io import savemat

from qexp.data.sources import signal_files, windows
from qexp.data.sources.recordings import Recordings
from qexp.data.sources.stream import stream
from qexp.errors import UserError


def noise(samples, channels=2, seed=0):
    return np.random.default_rng(seed).integers(-9000, 9000, (samples, channels)) / 32768


def by_hand(samples, window, step):
    return np.array(
        [samples[start : start + window].T for start in range(0, len(samples) - window + 1, step)]
    )


def write(path, samples, rate=1000, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    named = dict(zip("xyz", samples.T, strict=False)) | columns
    match path.suffix:
        case ".wav":
            soundfile.write(path, samples, rate, "PCM_24")
        case ".npy":
            np.save(path, samples.T)
        case ".mat":
            savemat(path, {"rig": {**named, "Fs": rate, "note": "run 1", "speed": np.arange(7.0)}})
        case _:
            pd.DataFrame({"Time (s)": np.arange(len(samples)) / rate, **named}).to_csv(path, index=False)
    return path


def load(path, **options):
    return Recordings(path=str(path), **{"window": 50} | options).load()


def streamed(dataset, path):
    chunks = list(stream(json.loads(json.dumps(dataset.reader)), path))
    return np.concatenate([c.signals for c in chunks]), pd.concat([c.ids for c in chunks], ignore_index=True)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".mat", ".wav", ".npy"])
def test_every_format_gives_the_same_windows(tmp_path, suffix):
    for seed, name in enumerate(["broken/a", "healthy/b10", "healthy/b2"]):
        write(tmp_path / f"{name}{suffix}", noise(130, seed=seed))
    (tmp_path / "healthy/notes.txt").write_text("Bearing changed in May.")
    (tmp_path / f"healthy/._b2{suffix}").write_bytes(b"\0\5")
    data = load(tmp_path, overlap=0.6)
    expected = np.concatenate([by_hand(noise(130, seed=seed), 50, 20) for seed in (0, 2, 1)])
    np.testing.assert_array_equal(data.signals, expected)
    assert (data.classes, data.y.tolist(), data.overlap) == (("healthy", "broken"), [1] * 5 + [0] * 10, 2)
    assert data.recording.tolist() == [0] * 5 + [1] * 5 + [2] * 5
    assert data.ids.loc[6, ["file", "start"]].tolist() == [f"healthy/b2{suffix}", 20]
    assert "healthy/notes.txt" in data.notes[0]
    signals, ids = streamed(data, tmp_path)
    np.testing.assert_array_equal(signals, expected)
    pd.testing.assert_frame_equal(ids, data.ids)


def test_mat_version_7_3(tmp_path):
    import h5py

    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["rig/acc"] = noise(100).T
        file["rig"].attrs["MATLAB_class"] = np.bytes_("struct")
        file["rig/acc"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    np.testing.assert_array_equal(load(path).signals, by_hand(noise(100), 50, 50))


def test_mat_variables_named_after_their_file(tmp_path):
    own, other = noise(100, 1), noise(100, 1, seed=1)
    savemat(tmp_path / "99.mat", {"X098_DE_time": other, "X099_DE_time": own, "X099_FE_time": other})
    savemat(tmp_path / "174.mat", {"X173_DE_time": own})
    savemat(tmp_path / "pump.mat", {"pump": own})
    with pytest.raises(UserError, match=r"share no channel.*pump\.mat has pump"):
        load(tmp_path)
    (tmp_path / "pump.mat").unlink()
    data = load(tmp_path)
    assert (data.channels, data.left_out) == (("DE_time",), {"FE_time": "not in every file"})
    np.testing.assert_array_equal(data.signals, by_hand(np.tile(own, (2, 1)), 50, 50))
    assert load(tmp_path, channels="X099_DE_time").digest == data.digest


def test_mat_variables_of_different_lengths(tmp_path):
    path = write(tmp_path / "a.mat", noise(100))
    assert load(path).left_out == {"speed": "7 samples, not 100"}
    assert load(path, channels="rig.speed", window=3).signals.tolist() == [[[0, 1, 2]], [[3, 4, 5]]]
    with pytest.raises(UserError, match="'speed' has 7 samples, not 100"):
        load(path, channels=("x", "speed"))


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
    assert (data.groups.tolist(), (data.time - data.time[0]).tolist()) == ([0, 0, 1, 1], [0, 50, 0, 50])
    signals, ids = streamed(data, path)
    np.testing.assert_array_equal(signals, data.signals)
    pd.testing.assert_frame_equal(ids, data.ids)


def test_groups_by_folder_and_a_clock_that_restarts(tmp_path):
    for name in "train/good/pump1/a", "train/good/pump2/a", "test/bad/pump1/a":
        write(tmp_path / f"{name}.csv", noise(60))
    data = load(tmp_path, group="folder", time="time (s)")
    assert (data.classes, data.groups.tolist(), data.time) == (("good", "bad"), [0, 0, 1], None)
    assert load(tmp_path, group="file").groups.tolist() == [0, 1, 2]
    assert load(tmp_path, unlabelled=True).y is None


def test_columns_that_give_the_file_away_are_no_channels(tmp_path):
    write(tmp_path / "good/a.csv", noise(100), code=0, tick=np.arange(100) * 0.25, site="north")
    write(tmp_path / "bad/a.csv", noise(100, 3), code=1, tick=np.arange(100) * 0.25, site="south")
    data = load(tmp_path)
    assert data.channels == ("x", "y")
    assert set(data.left_out) == {"Time (s)", "z", "code", "tick", "site"}


@pytest.mark.parametrize("suffix", [".csv", ".mat", ".wav"])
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
    [("Time (ms)", 0, 500), ("timestamp", 1.7e12, 500), ("Date", 45365.5, 0.5 / 86400), ("t", 30000, 0.5)],
)
def test_units_of_a_clock(tmp_path, name, start, step):
    table = pd.DataFrame({name: start + step * np.arange(100), "x": noise(100)[:, 0]})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert load(tmp_path).reader["rate"] == pytest.approx(2)


def test_faults_shorter_than_a_window_are_explained(tmp_path):
    with pytest.raises(UserError, match=r"last under dataset\.window=50"):
        load(write(tmp_path / "a.csv", noise(100), state=["ok"] * 80 + ["fault"] * 20), label="state")


@pytest.mark.parametrize("step", [7, 50, 173])
def test_stream_is_the_same_however_the_file_is_chunked(tmp_path, monkeypatch, step):
    np.save(path := tmp_path / "a.npy", samples := noise(1000))
    data = load(path, step=step)
    monkeypatch.setattr(signal_files, "_BLOCK", 2 * 37)
    signals, ids = streamed(data, path)
    np.testing.assert_array_equal(signals, by_hand(samples, 50, step))
    assert ids["start"].tolist() == list(range(0, 951, step))


def test_stream_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(signal_files, "_BLOCK", 40_000)
    peaks = []
    for samples in 80_000, 800_000:
        np.save(path := tmp_path / "a.npy", noise(samples))
        reader = load(path, window=1000).reader
        tracemalloc.start()
        assert sum(map(len, stream(reader, path))) == samples // 1000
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


@pytest.mark.parametrize("suffix", [".mat", ".wav", ".npy"])
@pytest.mark.parametrize("size", [0, 20])
def test_damaged_file_is_named(tmp_path, suffix, size):
    path = write(tmp_path / f"a{suffix}", noise(100))
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(UserError, match=f"Cannot read a{suffix}"):
        load(tmp_path)


def test_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(UserError, match="Cannot read"):
        load(tmp_path)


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
