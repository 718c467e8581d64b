import h5py
import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from qexp.data.formats import registry
from qexp.data.recordings.reader import RecordingReader
from qexp.errors import UserError
from tests.data.recording_files import by_hand, load, noise, streamed, write


@pytest.mark.parametrize(
    "suffix", [".csv", ".csv.gz", ".mat", ".wav", ".npy", ".npz", ".h5", ".tdms", ".lvm", ".feather"]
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


def test_mat_version_7_3_gives_its_channels_in_one_order(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, samples in zip("fbdgaceh", noise(100, 8).T, strict=True):
            file[f"rig/{name}"] = samples[None]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert load(path).channels == tuple("abcdefgh")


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
    (chunk,) = RecordingReader(**stored).stream(path)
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
        "newer rigol": "CH1,CH2,t0 =-1e-3, tInc = 2e-03,\n" + "".join(f"{a},{b},,\n" for a, b in rows),
        "newer tektronix": "Model,MDO\n\nSample Interval,0.002,\nGating,0% to 9%,\nProbe,1,1\n,,\nLabel,,\n"
        + "TIME,CH1,CH2\n"
        + "".join(f"{i / 500},{a},{b}\n" for i, (a, b) in enumerate(rows)),
        "a time for each channel": "Model,MSO\nSample Interval,2e-3,,Sample Interval,2e-3\n"
        + "TIME,CH1,,TIME,CH2\n"
        + "".join(f"{i / 500},{a},,{i / 500},{b}\n" for i, (a, b) in enumerate(rows)),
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


@pytest.mark.parametrize(
    ("name", "above", "blank"),
    [
        ("early clock.csv", "x-axis,1,2\nsecond,Volt,Volt\n-0.004,,\n-0.002,,\n", 2),
        ("list of settings.csv", "Revision:,0,0\nYUnits:,Volt,Volt\n" * 4 + "Data:,\n", 0),
        ("no settings.lvm", "", 0),
    ],
)
def test_exports_that_name_no_maker(tmp_path, name, above, blank):
    samples = noise(100)
    lines = (f"{i / 500},{a},{b}\n" for i, (a, b) in enumerate(samples.tolist()))
    (tmp_path / name).write_text(above + "".join(lines))
    data = load(tmp_path)
    assert data.rate == pytest.approx(500)
    np.testing.assert_array_equal(data.signals, by_hand(np.r_[np.full((blank, 2), np.nan), samples], 50, 50))


@pytest.mark.parametrize("runs", [("Untitled", "Untitled 1"), ("1.2.2024 10:00:01", "1.2.2024 10:05:01")])
def test_the_runs_in_a_tdms_file_are_not_channels(tmp_path, runs):
    with TdmsWriter(tmp_path / "a.tdms") as file:
        file.write_segment([ChannelObject(run, "x", noise(100)[:, 0].copy()) for run in runs])
    with pytest.raises(UserError, match="several runs"):
        load(tmp_path)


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
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(50_000))
    savemat(tmp_path / "a.mat", {"small": np.ones(9), "rig": {"x": np.zeros(50_000)}}, do_compression=True)
    monkeypatch.setattr("numpy.load", None)
    monkeypatch.setattr("pymatreader.read_mat", None)
    monkeypatch.setattr("qexp.data.tabular.options.MAX_CELLS", 40_000)
    with pytest.raises(UserError, match="past the limit of 40,000 cells"):
        load(tmp_path / f"a{suffix}")
    monkeypatch.setattr(registry, "MAX_BYTES", 100_000)
    with pytest.raises(UserError, match="unpacks past the limit"):
        load(tmp_path / f"a{suffix}")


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
