import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from qexp.data.sources import arrays, signal_files, windows
from qexp.data.sources.recording_reader import RecordingOptions, RecordingReader
from qexp.errors import UserError
from tests.data.recording_files import by_hand, load, noise, streamed, write


@pytest.mark.parametrize(
    "suffix", [".csv", ".csv.gz", ".mat", ".wav", ".npy", ".npz", ".h5", ".tdms", ".lvm"]
)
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
    data = load(tmp_path)
    assert "unlike the others in their columns: pump.mat." in data.notes[0]
    assert (data.channels, data.left_out) == (("DE_time",), {"FE_time": "not in every file"})
    np.testing.assert_array_equal(data.signals, by_hand(np.tile(own, (2, 1)), 50, 50))
    assert load(tmp_path, channels="X099_DE_time").digest == data.digest


def test_mat_variables_of_different_lengths(tmp_path):
    path = write(tmp_path / "a.mat", noise(100))
    assert load(path).left_out == {"speed": "7 samples, not 100"}
    assert load(path, channels="rig.speed", window=3).signals.tolist() == [[[0, 1, 2]], [[3, 4, 5]]]
    with pytest.raises(UserError, match="'speed' has 7 samples, not 100"):
        load(path, channels=("x", "speed"))


@pytest.mark.parametrize("cells", [False, True])
def test_channels_take_the_names_in_their_structs(tmp_path, cells):
    samples = noise(100)
    structs = np.array(
        [("current", samples[:, 0]), ("vibration", samples[:, 1])], [("Name", "O"), ("Data", "O")]
    )
    if cells:
        structs = np.array([{"Name": name, "Data": data} for name, data in structs], object)
    savemat(path := tmp_path / "a.mat", {"run_7": {"Y": structs}})
    assert load(path).channels == ("current", "vibration")
    by_position = "Y.1.Data" if cells else "Y.Data.1"
    for name in "vibration", by_position:
        np.testing.assert_array_equal(load(path, channels=name).signals, by_hand(samples[:, 1:], 50, 50))
    stored = {"channels": [by_position], "window": 50, "step": 50, "rate": None}
    (chunk,) = RecordingReader.from_format_1(stored).stream(path)
    np.testing.assert_array_equal(chunk.signals, by_hand(samples[:, 1:], 50, 50))


def test_oscilloscope_exports(tmp_path):
    samples = noise(100)
    rows = samples.tolist()
    settings = ["Record Length,100,Points", "Sample Interval,2.0e-03,s", ",,", "Source,CH2,"] + [",,"] * 96
    exports = {
        "rigol": "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-1e-3,2e-03\n"
        + "".join(f"{i},{a},{b},\n" for i, (a, b) in enumerate(rows)),
        "tektronix": "".join(
            f"{left.replace('CH2', 'CH1')},{i / 500},{a},,{left},{i / 500},{b},\n"
            for i, (left, (a, b)) in enumerate(zip(settings, rows, strict=True))
        ),
        "titles": "Model,MSO54\nRecord Length,100\n\nTIME,CH1,CH2\n"
        + "".join(f"{i / 500},{a},{b}\n" for i, (a, b) in enumerate(rows)),
    }
    exports |= {
        f"{name} in German": text.replace(",", ";").replace(".", ",") for name, text in exports.items()
    }
    for name, text in exports.items():
        (path := tmp_path / f"{name}.csv").write_text(text)
        data = load(path)
        assert (data.channels, data.rate) == (("CH1", "CH2"), pytest.approx(500)), name
        np.testing.assert_allclose(data.signals, by_hand(samples, 50, 50), rtol=1e-12)
        np.testing.assert_array_equal(streamed(data, path)[0], data.signals)


def test_hdf5_matrices_tables_and_a_size_that_is_refused_unread(tmp_path):
    samples = noise(100)
    table = np.rec.fromarrays(samples.T, names="x,y")
    for name, array in {"tall": samples, "wide": samples.T[None], "table": table}.items():
        with h5py.File(path := tmp_path / f"{name}.hdf5", "w") as file:
            file["acc"], file["note"], file["gain"] = array, "run 1", 3.0
        np.testing.assert_array_equal(load(path).signals, by_hand(samples, 50, 50))
    with h5py.File(path, "w") as file:
        file.create_dataset("acc", (10**11,), "f8", chunks=(1000,), compression="gzip")
    with pytest.raises(UserError, match="past the limit"):
        load(path)


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_compressed_arrays_are_measured_before_they_are_unpacked(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(arrays, "MAX_BYTES", 100_000)
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(50_000))
    savemat(tmp_path / "a.mat", {"small": np.ones(9), "rig": {"x": np.zeros(50_000)}}, do_compression=True)
    with pytest.raises(UserError, match="unpacks past the limit"):
        load(tmp_path / f"a{suffix}")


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
    [("Time (ms)", 0, 500), ("timestamp", 1.7e12, 500), ("Date", 45365.5, 0.5 / 86400), ("t", 30000, 0.5)],
)
def test_units_of_a_clock(tmp_path, name, start, step):
    table = pd.DataFrame({name: start + step * np.arange(100), "x": noise(100)[:, 0]})
    table.to_csv(tmp_path / "a.csv", index=False)
    assert load(tmp_path).reader.rate == pytest.approx(2)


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


@pytest.mark.parametrize("suffix", [".mat", ".wav", ".npy", ".npz", ".h5"])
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


@pytest.mark.parametrize("clock", ["summer time", "set back"])
def test_a_clock_that_goes_back_does_not_shuffle_the_samples(tmp_path, clock):
    stamps = pd.date_range("2024-10-26 23:00", periods=200, freq="min", tz="UTC").tz_convert("Europe/Berlin")
    written = stamps.strftime("%Y-%m-%d %H:%M") if clock == "summer time" else np.r_[0:120, 70:150] * 60
    pd.DataFrame({"time": written, "x": (samples := noise(200, 1))[:, 0]}).to_csv(path := tmp_path / "a.csv")
    data = load(path, time="time")
    np.testing.assert_array_equal(data.signals, by_hand(samples, 50, 50))
    np.testing.assert_array_equal(streamed(data, path)[0], data.signals)
    assert data.rate == pytest.approx(1 / 60)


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
