"""Layouts that instruments, MATLAB and the time-series archives really write."""

import struct

import h5py
import numpy as np
import pandas as pd
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from qexp.data.recordings import channels
from qexp.data.sources.series import Series
from qexp.data.sources.table import Table
from qexp.errors import UserError
from tests.data.recording_files import by_hand, load, noise, streamed
from tests.data.table_files import zipped

SAMPLES = noise(200)


def lines(form):
    return "".join(form.format(i=i, t=i / 500, a=a, b=b) + "\n" for i, (a, b) in enumerate(SAMPLES.tolist()))


EXPORTS = {
    "settings under other names": "Points =,200,\nChannel,CH 1,CH 2\nGain = ,10,1\nInverted = ,NO,NO\n"
    + "Time (s),x,y\n"
    + lines("{t},{a},{b}"),
    "a list of events first": "Rig 4\n\nEvent,What,When\n1,started,0\n2,stopped,0.4\n\nData1\nTime (s),x,y\n"
    + lines("{t},{a},{b}"),
    "a station's line": "TOA5,Mast,CR6,77,OS9,CPU:mast,123,Fast\nTime,RECORD,x,y\ns,RN,m/s,m/s\n,,Smp,Smp\n"
    + lines("{t},{i},{a},{b}"),
    "settings at the side": "Record Length,200,,Source,x,y\nSample Interval,CH1:0.002,,Second,Volt,Volt\n"
    + "Model Number,S1"
    + lines(",,,{t},{a},{b}")[1:],
    "an empty channel first": "LabVIEW Measurement\t\nSamples\t0\t200\t200\nDelta_X\t1.0\t0.002\t0.002\n"
    + "X_Value\tUntitled\tx\ty\tComment\n"
    + lines("{t}\t\t{a}\t{b}"),
}


@pytest.mark.parametrize("layout", EXPORTS)
def test_the_samples_and_their_names_are_found(tmp_path, layout):
    (path := tmp_path / "a.csv").write_text(EXPORTS[layout])
    data = load(path)
    assert (data.channels, data.rate) == (("x", "y"), pytest.approx(500))
    np.testing.assert_array_equal(data.signals, by_hand(SAMPLES, 50, 50))
    np.testing.assert_array_equal(streamed(data, path)[0], data.signals)


def test_settings_between_the_names_and_the_samples_get_the_option_that_works(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Trace,x,y\nSize,200,200\nVUnit,V,V\nHUnit,s,s\n" + lines(",{a},{b}")
    )
    with pytest.raises(UserError, match=r"set dataset\.header=4"):
        load(path)
    np.testing.assert_array_equal(load(path, header=4).signals, by_hand(SAMPLES, 50, 50))


@pytest.mark.parametrize("form", ["%.2e", "%.4f"])
def test_a_clock_written_with_few_digits_is_no_channel(tmp_path, form):
    time, warming = np.linspace(-5e-3, 5e-3, 20_000), np.sqrt(np.arange(20_000)).round()
    table = np.c_[time, noise(20_000, 1), warming + np.arange(20_000) // 30]
    np.savetxt(path := tmp_path / "a.csv", table, [form, "%g", "%g"], ",", header="X,x,heat", comments="")
    data = load(path)
    assert (data.channels, data.left_out) == (("x", "heat"), {"X": "timestamp"})


@pytest.mark.parametrize("header", ["oven (C),x", "X (mm),x", "load,x"])
@pytest.mark.parametrize("chosen", [(), ("x",)])
def test_a_ramp_is_no_clock_and_gives_no_rate(tmp_path, header, chosen):
    table = np.c_[np.linspace(20, 80, 4000), noise(4000, 1)]
    np.savetxt(path := tmp_path / "a.csv", table, ["%.1f", "%g"], ",", header=header, comments="")
    data = load(path, channels=chosen)
    assert (data.channels, data.rate) == (chosen or tuple(header.split(",")), None)


def test_a_comment_between_the_names_and_the_units_is_no_title(tmp_path):
    (path := tmp_path / "a.csv").write_text("speed,torque,flow\n# units\nHz,Nm,Nm\n" + lines("{a},{b},{a}"))
    assert Table(path=str(path)).load().X.columns.tolist() == ["speed", "torque", "flow"]


def test_the_first_rows_are_cut_out_once_however_many_channels_there_are(tmp_path, monkeypatch):
    calls, head = [], channels.head
    monkeypatch.setattr(channels, "head", lambda cells: calls.append(1) or head(cells))
    np.save(tmp_path / "a.npy", noise(100, 40))
    assert len(load(tmp_path).channels) == 40
    assert len(calls) < 5


def test_thinned_copies_in_a_tdms_file_do_not_name_its_channels_after_their_day(tmp_path):
    for day in 1, 2:
        group, samples = f"0{day}/03/2024 10:00:00 - Voltage - ", SAMPLES.T.copy()
        with TdmsWriter(tmp_path / f"{day}.tdms") as file:
            for part, step in ("All Data", 1), ("Decimated Data_Level1", 50):
                file.write_segment(
                    [
                        ChannelObject(group + part, n, x[::step].copy())
                        for n, x in zip("xy", samples, strict=True)
                    ]
                )
    data = load(tmp_path)
    assert (data.channels, len(data)) == (("x", "y"), 8)


def mat_with_object(path, **arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["#subsystem#/MCOS"] = np.random.default_rng(0).integers(256, size=(1, 900), dtype=np.uint8)
        file["log"] = np.array([[0xDD000000, 2, 1, 1, 1, 1]], np.uint32)
        file["log"].attrs["MATLAB_class"] = np.bytes_("timetable")
        file.update(arrays)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def test_the_insides_of_matlab_objects_are_no_data(tmp_path):
    path = mat_with_object(tmp_path / "a.mat")
    for read in lambda: load(path, window=2), Table(path=str(path)).load:
        with pytest.raises(UserError, match="only MATLAB reads"):
            read()
    mat_with_object(path, acc=SAMPLES.T)
    np.testing.assert_array_equal(load(path).signals, by_hand(SAMPLES, 50, 50))
    np.testing.assert_array_equal(Table(path=str(path)).load().X, SAMPLES)


def test_a_big_endian_mat_file_of_version_4(tmp_path):
    header = struct.pack(">5i", 1000, 200, 2, 0, 2) + b"X\0"
    (path := tmp_path / "a.mat").write_bytes(header + SAMPLES.astype(">f8").tobytes("F"))
    np.testing.assert_array_equal(Table(path=str(path)).load().X, SAMPLES)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: SAMPLES.tofile(path), "not text, nor in a format that qexp knows"),
        (lambda path: path.write_bytes(b"RF64\xff\xff\xff\xffWAVE"), "is a sound file"),
        (lambda path: savemat(path, {"runs": np.array([SAMPLES, SAMPLES[:9]], object)}), "arrays in cells"),
        (lambda path: path.write_text("@attribute a relational\n@data\n'1,2'\n"), r"give the \.ts file"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, write, cause):
    write(path := tmp_path / "a.mat")
    with pytest.raises(UserError, match=cause):
        Table(path=str(path)).load()


@pytest.mark.parametrize("width", [1, 2])
def test_the_header_that_pandas_gives_to_unnamed_columns_is_no_row(tmp_path, width):
    pd.DataFrame(SAMPLES[:, :width]).to_csv(path := tmp_path / "a.csv")
    X = Table(path=str(path)).load().X
    np.testing.assert_array_equal(X, SAMPLES[:, :width])
    assert X.columns.tolist() == ["1", "2"][:width]  # positions, as saved detectors know them


def test_a_year_and_a_month_in_words_are_a_time(tmp_path):
    months = pd.date_range("2001-01-01", periods=200, freq="MS")
    pd.DataFrame({"when": months.strftime("%Y %b"), "x": SAMPLES[:, 0]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    assert Table(path=str(tmp_path / "a.csv")).load().time.tolist() == [month.timestamp() for month in months]


def test_a_number_and_a_word_that_starts_like_a_month_are_no_time(tmp_path):
    grades = np.resize(["5083 Marine", "4140 Martensitic"], 200)
    pd.DataFrame({"grade": grades, "x": SAMPLES[:, 0]}).to_csv(tmp_path / "a.csv", index=False)
    assert Table(path=str(tmp_path / "a.csv")).load().X["grade"].tolist() == grades.tolist()


def test_ts_files_with_timestamps(tmp_path):
    rows = "(2024-01-01 00:00:00,1.5),(2024-01-01 00:01:00,?):(0,3),(1,4):ok\n(0,5),(1,6):(0,7),(1,8):worn\n"
    (path := tmp_path / "a.ts").write_text("@timeStamps True\n@classLabel true ok worn\n@data\n" + rows)
    data = Series(path=str(path)).load()
    np.testing.assert_array_equal(data.signals, [[[1.5, np.nan], [3, 4]], [[5, 6], [7, 8]]])
    assert data.y.tolist() == [0, 1] and "evenly spaced" in data.notes[0]


def test_a_ts_file_for_regression_is_named(tmp_path):
    (path := tmp_path / "a.ts").write_text("@targetLabel true\n@data\n" + lines("{a},{b}:{t}"))
    with pytest.raises(UserError, match="is for regression"):
        Series(path=str(path)).load()


def test_series_in_a_zipped_array(tmp_path):
    savemat(tmp_path / "a.mat", {"X": (signals := SAMPLES.reshape(10, 2, 20))})
    zipped(tmp_path / "a.zip", {"a.mat": (tmp_path / "a.mat").read_bytes()})
    np.testing.assert_array_equal(Series(path=str(tmp_path / "a.zip")).load().signals, signals)
