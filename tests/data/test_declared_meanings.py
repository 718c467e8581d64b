"""What a format declares about its values, such as a unit, a scale or a type, is honoured."""

from datetime import timedelta

import h5py
import numpy as np
import pyarrow as pa
import pytest
from nptdms import ChannelObject, TdmsWriter
from openpyxl import Workbook
from pyarrow import parquet
from scipy.io import savemat

from qexp.data.sources.table import Table
from qexp.data.tabular.dates import times
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.frames import frame_cells
from qexp.errors import UserError
from qexp.migration.detectors import upgraded_detector
from qexp.migration.stored import Stored
from tests.data.recording_files import by_hand, load, noise, streamed

X, Y = noise(100).T.copy()


def tdms(path, **channels):
    with TdmsWriter(path) as file:
        file.write_segment([ChannelObject("rig", name, *rest) for name, rest in channels.items()])
    return path


def test_tdms_channels_at_two_rates_are_not_put_side_by_side(tmp_path):
    path = tdms(tmp_path / "a.tdms", acc=(X, {"wf_increment": 1e-4}), heat=(Y, {"wf_increment": 0.1}))
    data = load(path)
    assert (data.channels, data.rate) == (("acc",), 10_000)
    assert data.left_out == {"heat": "a rate of 10 Hz, not 10000"}
    assert load(path, channels="heat").rate == 10
    with pytest.raises(UserError, match="'heat' has a rate of 10 Hz"):
        load(path, channels=("acc", "heat"))


@pytest.mark.parametrize(
    ("step", "unit", "rate"), [(0.1, "ms", 10_000), (1, "ms", 1000), (20, "µs", 50_000), (0.1, "Hz", None)]
)
def test_a_tdms_step_is_in_its_own_unit(tmp_path, step, unit, rate):
    path = tdms(tmp_path / "a.tdms", acc=(X, {"wf_increment": step, "wf_xunit_string": unit}))
    assert load(path).rate == pytest.approx(rate)


def test_durations_in_a_workbook_run_past_a_day(tmp_path):
    book, spans = Workbook(), [timedelta(hours=7.5 * n) for n in range(200)]
    for row in ["elapsed", "x"], *([span, 0.5] for span in spans):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert times(read_cells(tmp_path / "a.xlsx"), "elapsed").tolist() == [s.total_seconds() for s in spans]


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary(5)])
def test_text_that_parquet_stores_as_bytes_is_text(tmp_path, kind):
    table = pa.table({"state": pa.array([b"fault", "süß".encode()], kind), "blob": [b"\xff", b"\xfe"]})
    parquet.write_table(table, tmp_path / "a.parquet")
    cells = read_cells(tmp_path / "a.parquet")
    assert cells.text("state").tolist() == ["fault", "süß"] and cells.text("blob").nunique() == 2


def test_packed_hdf5_is_unpacked(tmp_path):
    stored = (noise(100) * 32768).astype(np.int16)
    stored[7, 1] = -32768
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["acc"] = stored
        file["acc"].attrs.update(scale_factor=[0.01], add_offset=20, _FillValue=np.int16(-32768))
    expected = np.where(stored == -32768, np.nan, stored * 0.01 + 20)
    data = load(path)
    for signals in data.signals, streamed(data, path)[0]:
        np.testing.assert_allclose(signals, by_hand(expected, 50, 50))
    np.testing.assert_allclose(Table(path=str(path)).load().X, expected)
    # A detector of an earlier release learnt from the stored numbers, and goes on getting them.
    options = upgraded_detector(Stored("StoredOptions", {}), 2).fields
    np.testing.assert_array_equal(streamed(load(path, **options), path)[0], by_hand(stored, 50, 50))


def test_a_complex_array_is_not_passed_over_for_another(tmp_path):
    savemat(path := tmp_path / "a.mat", {"iq": noise(100) * 1j, "speed": X[:60]})
    for read in lambda: load(path), Table(path=str(path)).load:
        with pytest.raises(UserError, match="holds complex numbers"):
            read()
    assert load(path, channels="speed").channels == ("speed",)


def test_values_that_arff_declares_apart_stay_apart(tmp_path):
    rows = "".join(f"{x},{'AB' if n % 4 else 'Ab'}\n" for n, x in enumerate(X))
    (path := tmp_path / "a.arff").write_text(f"@attribute x real\n@attribute y {{Ab, 'AB'}}\n@data\n{rows}")
    known = read_cells(path).categories("y").categories.tolist()
    assert known == ["AB", "Ab"]
    assert frame_cells({"y": ["Ab", "AB"]}).categories("y", known).codes.tolist() == [1, 0]
    for positive, faults in ("Ab", 25), ("AB", 75):
        assert Table(path=str(path), label="y", positive=positive).load().y.sum() == faults
