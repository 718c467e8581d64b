import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from qexp.data.overview import describe
from qexp.data.sources.series import Series
from qexp.errors import UserError

VALUES = np.random.default_rng(0).normal(size=(30, 12))
LABELS = np.arange(30) % 3 // 2
FRAME = pd.DataFrame(VALUES, columns=[f"t{i}" for i in range(12)])
NAN = np.nan


@pytest.fixture
def load(tmp_path):
    def load(text, labels=None, **options):
        (tmp_path / "a.txt").write_text(text)
        if labels is not None:
            (tmp_path / "labels.txt").write_text(labels)
            options["label_path"] = str(tmp_path / "labels.txt")
        return Series(path=str(tmp_path / "a.txt"), **options).load()

    return load


@pytest.mark.parametrize(("position", "label"), [(0, "0"), (12, "12"), (12, "-1")])
def test_no_header(load, position, label):
    frame = FRAME.copy()
    frame.insert(position, "y", LABELS)
    dataset = load(frame.to_csv(header=False, index=False), label=label)
    np.testing.assert_array_equal(dataset.signals, VALUES[:, None])
    np.testing.assert_array_equal(dataset.y, LABELS)
    assert dataset.X.shape == (30, 0) and len(dataset.channels) == 1
    assert f"set dataset.label={position}" in load(frame.to_csv(header=False, index=False)).notes[0]


def test_only_the_samples_enter_the_series_and_in_order(load):
    frame = FRAME[sorted(FRAME)].assign(run_id=range(30), rpm=VALUES[:, 0], state=LABELS, rig=["a", "b"] * 15)
    dataset = load(frame.to_csv(index=False), label="State", group="rig")
    np.testing.assert_array_equal(dataset.signals[:, 0], VALUES)
    assert list(dataset.left_out) == ["run_id", "rpm", "rig"] and list(dataset.ids) == ["run_id", "rig"]
    assert dataset.keys["rig"].tolist() == [0, 1] * 15


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("ok,1.5,2,3\nbad,4,,6,7,8\nok,9,1\n", "0"),
        ("1.5,2,3,ok\n4,,6,7,8,bad\n9,1,ok\n", "-1"),
        ("1.5,2,3,NaN,NaN,ok\n4,?,6,7,8,bad\n9,1,,,,ok\n", "-1"),
    ],
)
def test_ragged_series_are_padded(load, text, label):
    dataset = load(text, label=label)
    expected = [[1.5, 2, 3, NAN, NAN], [4, NAN, 6, 7, 8], [9, 1, NAN, NAN, NAN]]
    np.testing.assert_array_equal(dataset.signals[:, 0], expected)
    assert dataset.y.tolist() == [0, 1, 0]
    lines = describe(dataset)
    assert lines[0] == "3 rows, each a signal of 2 to 5 samples." and lines[2] == "Gaps: 1 sample in 1 row."


def test_a_longer_series_late_in_the_file(load):
    dataset = load("0.5,0.1,0.7\n0.2,0.9,0.1\n" * 1000 + "0.5,0.1,0.7,0.3\n")
    assert dataset.signals.shape == (2001, 1, 4) and np.isfinite(dataset.signals[:, 0, 3]).sum() == 1


@pytest.mark.parametrize(
    ("labels", "label"),
    [
        ("".join(f"3\t100\t{y}\t{i % 2}\n" for i, y in enumerate(LABELS)), "2"),
        ("".join(f"{y}\n" for y in LABELS), None),
        ("state\n" + "".join(["ok\n", "leak\n"][y] for y in LABELS), None),
        ("Good\n" + "".join(["good\n", "leak\n"][y] for y in LABELS[1:]), None),
    ],
)
def test_labels_in_a_second_file(load, labels, label):
    dataset = load(FRAME.to_csv(header=False, index=False, sep="\t"), labels, label=label)
    np.testing.assert_array_equal(dataset.signals[:, 0], VALUES)
    np.testing.assert_array_equal(dataset.y, LABELS)


def test_a_second_file_is_matched_by_a_shared_identifier(load):
    ids = [f"r{i}" for i in range(30)]
    side = pd.DataFrame({"Run": ids, "y": LABELS, "day": np.arange(30) * 2})[::-1].to_csv(index=False)
    dataset = load(FRAME.assign(run=ids).to_csv(index=False), side, label="y", time="day")
    np.testing.assert_array_equal(dataset.y, LABELS)
    np.testing.assert_array_equal(dataset.time, np.arange(30) * 2)


def test_normalise(load):
    dataset = load("1,2,5,3\n7,7,7,7\n4,,0,2\n", normalise=True)
    np.testing.assert_array_equal(dataset.signals[:, 0], [[-1, -0.5, 1, 0], [0] * 4, [1, NAN, -1, 0]])
    assert dataset.plan.series.normalise is True


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("1,5,2\n3,x,4\n2,7,1\n", {}, "row 2, column '1': 'x' is not a number"),
        ("1,5,2\n3,1,4\n", {"labels": "0\n1\n0\n"}, "2 rows, but labels.txt has 3"),
        ("1,5,2\n3,1,4\n", {"labels": "0,1\n1,0\n"}, "Choose one with dataset.label"),
        ("1,5,2\n3,1,4\n", {"label": "class"}, "must be an index from 0 to 2"),
        ("y,t1,t2,t3\n0,1,5,2\n1,,,\n0,2,1,4\n", {"label": "y"}, "row 3 has no samples"),
        ("1.5\n2.5\n", {}, "Only one column"),
    ],
)
def test_refusals(load, text, options, message):
    with pytest.raises(UserError, match=message):
        load(text, **options)


def ts_text(signals, labels, header="@problemName Rig\n@timeStamps false\n@classLabel true ok worn\n"):
    rows = (
        ":".join([*(",".join("?" if np.isnan(v) else repr(v) for v in x.tolist()) for x in row), *label])
        for row, label in zip(signals, labels, strict=True)
    )
    return f"# A test rig\n{header}@data\n" + "\n".join(rows) + "\n"


@pytest.mark.parametrize("channels", [1, 3])
def test_ts_files_with_gaps_and_a_short_series(tmp_path, channels):
    signals = VALUES.reshape(30, channels, -1).copy()
    signals[2, 0, 1] = signals[4, :, -1] = NAN
    written = [row[:, :-1] if index == 4 else row for index, row in enumerate(signals)]
    (path := tmp_path / "a.ts").write_text(ts_text(written, [[["ok", "worn"][y]] for y in LABELS]))
    (new := tmp_path / "new.ts").write_text(ts_text(written, [[]] * 30, "@classLabel false\n"))
    data = Series(path=str(path)).load()
    assert (data.classes, data.y.tolist(), len(data.channels)) == (("ok", "worn"), LABELS.tolist(), channels)
    for found in data, *data.reader.stream(path), *data.reader.stream(new), data.reader.from_frame(signals):
        np.testing.assert_array_equal(found.signals, signals)
    both = Series(path=str(path), test_path=str(path)).load()
    assert (both.test_rows.tolist(), both.y[30:].tolist()) == (list(range(30, 60)), LABELS.tolist())
    with pytest.raises(UserError, match="has 2 channels; the detector needs"):
        data.reader.from_frame(VALUES.reshape(30, 2, -1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n", "no @data line"),
        ("@classLabel true a b\n@data\n1,2:3,4:a\n1,2:b\n", "row 4 has 2 parts"),
        ("@classLabel true a b\n@data\n1,x:a\n", "'x'"),
        ("@data\n", "has no series"),
    ],
)
def test_bad_ts_files(tmp_path, text, message):
    (tmp_path / "a.ts").write_text(text)
    with pytest.raises(UserError, match=message):
        Series(path=str(tmp_path / "a.ts")).load()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("blank", [False, True])
def test_longer_series_than_those_of_training_are_refused(load, tmp_path, header, blank):
    training = FRAME.iloc[:, :6].copy()
    training.iloc[3, 5] = NAN if blank else 0.5
    reader = load(training.to_csv(index=False, header=header)).reader
    FRAME.to_csv(tmp_path / "new.csv", index=False, header=header)
    with pytest.raises(UserError, match=r"has (series of 12 samples|12 columns)"):
        list(reader.stream(tmp_path / "new.csv"))


def test_series_of_any_length_are_scored_whole(load):
    training = FRAME.iloc[:, :8].mask(np.arange(8) > 2 + np.arange(30)[:, None] % 6)
    reader = load(training.to_csv(index=False)).reader
    np.testing.assert_array_equal(reader.from_frame(FRAME[sorted(FRAME)]).signals[:, 0], VALUES)


@pytest.mark.parametrize("suffix", ["npz", "mat", "h5"])
@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1), (1, 2, 0)])
def test_an_array_with_three_axes(tmp_path, suffix, axes):
    signals, path = VALUES.reshape(30, 2, 6), tmp_path / f"a.{suffix}"
    arrays = {"X": signals.transpose(axes), "y": LABELS}
    if suffix == "npz":
        np.savez(path, **arrays)
    elif suffix == "mat":
        savemat(path, arrays)
    else:
        with h5py.File(path, "w") as file:
            file.update(arrays)
    dataset = Series(path=str(path), label="y").load()
    np.testing.assert_array_equal(dataset.signals, signals)
    assert dataset.y.tolist() == LABELS.tolist()
    np.save(tmp_path / "new.npy", signals[:1])
    np.testing.assert_array_equal(next(dataset.reader.stream(tmp_path / "new.npy")).signals, signals[:1])
    np.save(tmp_path / "new.npy", VALUES.reshape(30, 3, 4))
    with pytest.raises(UserError, match="has 3 channels; the detector needs 2"):
        next(dataset.reader.stream(tmp_path / "new.npy"))
