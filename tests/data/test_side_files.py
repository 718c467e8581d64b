"""Labels and test rows that stand apart from the data, and the lines above an instrument's samples."""

import h5py
import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.recordings import Recordings
from qexp.data.sources.table import Table
from qexp.errors import UserError

RNG, COUNT = np.random.default_rng(0), np.arange(60)
X, Y = RNG.normal(size=(60, 2)), (COUNT % 7 == 0) * 1
PAIR = {"unit": COUNT // 5, "cycle": COUNT % 5}


def labelled(folder, ours, theirs):
    pd.DataFrame(X, columns=["a", "b"]).assign(**ours).to_csv(folder / "x.csv", index=False)
    pd.DataFrame({**theirs, "y": Y}).sample(frac=1, random_state=0).to_csv(folder / "y.csv", index=False)
    return Table(path=str(folder / "x.csv"), label_path=str(folder / "y.csv"), label="y", group="none").load()


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(PAIR, PAIR), ({"wafer": COUNT * 7}, {"wafer": COUNT * 7}), ({"id": COUNT}, {"sample_id": COUNT})],
)
def test_a_label_file_in_another_order_is_joined_by_its_keys(tmp_path, ours, theirs):
    assert labelled(tmp_path, ours, theirs).y.tolist() == Y.tolist()


def test_a_label_file_in_another_order_with_no_unique_key_is_refused(tmp_path):
    with pytest.raises(UserError, match="in another order"):
        labelled(tmp_path, {"unit": COUNT // 5}, {"unit": COUNT // 5})


def test_an_archive_of_both_parts_is_tested_on_its_test_arrays(tmp_path):
    np.savez(path := str(tmp_path / "both.npz"), X_train=X[:40], y_train=Y[:40], X_test=X[40:], y_test=Y[40:])
    data = Table(path=path, test_path=path, sheet="train", label="y").load()
    np.testing.assert_array_equal(data.X.to_numpy()[data.test_rows], X[40:])


@pytest.mark.parametrize(
    ("above", "step"),
    [
        ("Time,Channel A\n(ms),(V)\n\n", 0.01),
        ("x-axis,1\nsecond,Volt\n", 1e-5),
        (
            "LECROY,1,Waveform\nSegments,1,Size,640\nSegment,TrigTime,Since\n#1,01-Jan-2020,0\nTime,Ampl\n",
            1e-5,
        ),
        ("Record Length,Analog:640\nSample Interval,CH1:1e-5\nSource,CH1\nSecond,Value\n", 1e-5),
    ],
)
def test_an_oscilloscope_export_gives_its_one_channel_at_its_rate(tmp_path, above, step):
    rows = "".join(f"{index * step:e},{value:.4f}\n" for index, value in enumerate(RNG.normal(size=640)))
    (tmp_path / "scope.csv").write_text(above + rows)
    data = Recordings(path=str(tmp_path / "scope.csv"), window=32).load()
    assert data.signals.shape[1] == 1
    assert data.reader.rate == pytest.approx(100_000)


def test_groups_for_each_run_are_not_taken_for_channels(tmp_path):
    def load(group, **options):
        with h5py.File(tmp_path / "rig.h5", "w") as file:
            for number in range(3):
                file[f"{group}{number}/acc"] = RNG.normal(size=640)
        return Recordings(path=str(tmp_path / "rig.h5"), window=32, **options).load()

    with pytest.raises(
        UserError, match=r'(?s)several runs.*channels=\["lauf0.acc","lauf1.acc","lauf2.acc"\]'
    ):
        load("lauf")
    assert load("sensor", channels=("sensor0.acc", "sensor1.acc", "sensor2.acc")).signals.shape[1] == 3


@pytest.mark.parametrize("orient", ["index", "values", "columns"])
@pytest.mark.parametrize("index", [COUNT, [f"part {number}" for number in COUNT]])
def test_json_is_read_whichever_way_it_is_laid_out(tmp_path, orient, index):
    pd.DataFrame(X, index, ["a", "b"]).assign(y=Y).to_json(path := tmp_path / "x.json", orient=orient)
    data = Table(path=str(path), label="2" if orient == "values" else "y").load()
    np.testing.assert_allclose(data.X, X, atol=1e-9)
    assert data.y.tolist() == Y.tolist()


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_file_is_named_as_one(tmp_path, version):
    pd.DataFrame({"y": Y}).to_stata(path := tmp_path / "x.dta", version=version)
    with pytest.raises(UserError, match="is a Stata file"):
        Table(path=str(path), label="y").load()


def test_a_sheet_that_chooses_nothing_is_refused(tmp_path):
    np.savez(tmp_path / "x.npz", X=X, y=Y)
    (table := pd.DataFrame(X, columns=["a", "b"]).assign(y=Y)).to_csv(tmp_path / "x.csv", index=False)
    table.to_csv(tmp_path / "x.csv.zip", index=False)
    table.to_excel(tmp_path / "x.xlsx", sheet_name="x.csv", index=False)
    for name in "x.npz", "x.csv", "x.csv.zip":
        with pytest.raises(UserError, match=r"'zzz'\. Leave out dataset\.sheet"):
            Table(path=str(tmp_path / name), sheet="zzz", label="y").load()
    for name in "x.csv.zip", "x.xlsx":
        assert len(Table(path=str(tmp_path / name), sheet="x.csv", label="y").load()) == 60
