import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from qexp.data.dataset import Dataset
from qexp.data.reading.files import reader_of
from qexp.data.sources.series import Series
from qexp.data.sources.table import Table
from qexp.data.tabular import delimited, options
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "Part ID": [f"{i:05}" for i in range(40)],
        "Temp (°C)": RNG.normal(size=40).round(6),
        "rpm": RNG.integers(900, 3000, 40),
        "mode": RNG.choice(["idle", "run"], 40),
        "fault": RNG.integers(0, 2, 40),
    }
)


@pytest.fixture
def fit(tmp_path):
    def fit(source, text, **options):
        (tmp_path / "train.csv").write_text(text, encoding="utf-8")
        dataset = source(path=str(tmp_path / "train.csv"), **options).load()
        return dataset, dataset.reader

    return fit


@pytest.fixture
def trained(fit):
    return fit(Table, FRAME.to_csv(index=False), label="fault")


@pytest.fixture
def read(tmp_path):
    def read(reader, text):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        (chunk,) = reader.stream(tmp_path / "new.csv")
        return chunk

    return read


WRITERS = {
    "same": lambda path: FRAME.to_csv(path, index=False),
    "no label": lambda path: FRAME.drop(columns="fault").to_csv(path, index=False),
    "reordered, extra": lambda path: FRAME.iloc[:, ::-1].assign(note="1x", more=2).to_csv(path, index=False),
    "respelled": lambda path: (
        FRAME.assign(mode=" " + FRAME["mode"].str.upper()).rename(columns=lambda n: n.upper() + " ")
    ).to_csv(path, index=False),
    "German": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=",", encoding="cp1252"),
    "gzip": lambda path: FRAME.to_csv(path, index=False, compression="gzip"),
    "Parquet": FRAME.to_parquet,
    "Excel": lambda path: FRAME.to_excel(path, index=False, startrow=2),
}


@pytest.mark.parametrize("way", WRITERS)
def test_a_new_file_is_read_like_the_training_file(tmp_path, trained, way):
    dataset, reader = trained
    WRITERS[way](path := tmp_path / ("new.xlsx" if way == "Excel" else "new.dat"))
    (chunk,) = reader.stream(path)
    pd.testing.assert_frame_equal(chunk.X, dataset.X, check_exact=True)
    pd.testing.assert_frame_equal(chunk.ids, FRAME[["Part ID"]])
    assert chunk.y is None


def test_a_frame_is_read_like_a_file(trained):
    dataset, reader = trained
    frame = FRAME.astype({"mode": "category", "rpm": object}).iloc[:, ::-1].set_axis(range(100, 140))
    pd.testing.assert_frame_equal(reader.from_frame(frame).X, dataset.X, check_exact=True)
    pd.testing.assert_frame_equal(
        reader_of(Dataset(X=dataset.X)).from_frame(frame).X, dataset.X, check_exact=True
    )
    assert len(reader.from_frame(frame[:0])) == 0
    gaps = reader.from_frame(frame[:2].assign(rpm=[None, np.inf], mode=None))
    assert len(gaps) == 2 and gaps.X[["rpm", "mode"]].isna().all(axis=None)


def test_every_row_comes_out(trained, read):
    chunk = read(trained[1], "Part ID,Temp (°C),rpm,mode,fault\n 007,,,,\n1e3,1.5,n/a,Boost,?\n8,2,3,RUN,9\n")
    assert chunk.ids["Part ID"].tolist() == [" 007", "1e3", "8"]
    np.testing.assert_array_equal(chunk.X[["Temp (°C)", "rpm"]], [[np.nan] * 2, [1.5, np.nan], [2, 3]])
    assert chunk.X["mode"].tolist()[1:] == ["Boost", "run"]
    assert len(read(trained[1], "mode,rpm,Temp (°C)\nrun,NA,NA\n")) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Temp (°C),mode\n1.5,run\n", "lacks the column 'rpm'"),
        ("Temp (°C),mode,rpms\n1.5,run,3\n", "If 'rpms' is meant"),
        ("1.5,3,run\n2.5,4,run\n", "Add a row of column names"),
        ("Temp (°C),mode,rpm\n1.5,run,fast\n2,run,slow\n", "row 2, column 'rpm': 'fast' is not a number"),
        ("Temp (°C),mode,rpm\n", "no rows"),
    ],
)
def test_refusals(trained, read, text, message):
    with pytest.raises(UserError, match=message):
        read(trained[1], text)


def test_names_that_differ_only_in_case(fit, read):
    _, reader = fit(Table, "p,P\n1.5,2.5\n3.5,0.5\n")
    assert read(reader, "P,p\n1,2\n").X.to_dict("list") == {"p": [2], "P": [1]}
    with pytest.raises(UserError, match="lacks the column 'P'"):
        read(reader, "p,q\n1,2\n")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_chunks_stay_small_and_in_order(tmp_path, trained, monkeypatch, suffix):
    monkeypatch.setattr(delimited, "MAX_BLOCK", 20_000)
    monkeypatch.setattr(options, "CHUNK_CELLS", 1)
    long = pd.concat([FRAME] * 200).assign(rpm=np.arange(8000))
    getattr(long, f"to_{suffix}")(path := tmp_path / f"long.{suffix}", index=False)
    chunks = list(trained[1].stream(path))
    assert max(map(len, chunks)) <= 1100
    np.testing.assert_array_equal(np.concatenate([chunk.X["rpm"] for chunk in chunks]), np.arange(8000))


def test_without_a_header_the_label_may_be_absent(fit, read):
    _, reader = fit(Table, "0.5,0,7.5\n0.1,1,2.5\n0.3,0,4.5\n", label="1")
    for text in "1.5,1,2.5\n", "1.5,2.5\n":
        assert read(reader, text).X.to_dict("list") == {"0": [1.5], "2": [2.5]}
    assert reader.from_frame(pd.DataFrame([[1.5, 2.5]])).X.to_dict("list") == {"0": [1.5], "2": [2.5]}
    with pytest.raises(UserError, match="4 columns and no header, but the training file had 3"):
        read(reader, "1,5,3,4\n")
    with pytest.raises(UserError, match="its label may or may not be there"):
        read(reader, "1.5,1,\n")


def test_series(fit, read):
    _, reader = fit(Series, "id,y,s1,s2,s3\n01,0,1,5,2\n02,1,4,1,3\n", label="y", normalise=True)
    chunk = read(reader, "S3;extra;s1;s2;ID\n2;9;0;4;007\n")
    assert chunk.signals.tolist() == [[[-1, 1, 0]]] and chunk.ids["id"].tolist() == ["007"]
    with pytest.raises(UserError, match="lacks the column 's3'"):
        read(reader, "s1,s2\n1,2\n")


@pytest.mark.parametrize(
    ("text", "label", "labelled"),
    [
        ("0,1.5,2.5\n1,0.5,3.5,1.5,2.5\n0,2.5,0.5,1.5\n", "0", "1,7.5,2.5\n0,1.5,0.5,2.5\n"),
        ("1.5,2.5,0\n0.5,3.5,1.5,2.5,1\n2.5,0.5,1.5,0\n", "-1", "7.5,2.5,1\n1.5,0.5,2.5,0\n"),
    ],
)
def test_ragged_series_with_or_without_labels(fit, read, text, label, labelled):
    dataset, reader = fit(Series, text, label=label)
    np.testing.assert_array_equal(read(reader, text).signals, dataset.signals)
    for new in labelled, "7.5,2.5\n1.5,0.5,2.5\n":
        expected = [[7.5, 2.5, np.nan, np.nan], [1.5, 0.5, 2.5, np.nan]]
        np.testing.assert_array_equal(read(reader, new).signals[:, 0], expected)


def test_given_options_add_to_the_stored_ones(fit, tmp_path):
    _, reader = fit(Table, "a;b\n1,500;65535\n2,500;3\n4,500;5\n", gaps=("65535",), decimal="comma")
    (tmp_path / "new.csv").write_text("a;b\n1,250;65535\n2,750;-1\n")
    (chunk,) = reader.stream(tmp_path / "new.csv", FileOptions(gaps="-1", separator=";"))
    np.testing.assert_array_equal(chunk.X, [[1.25, np.nan], [2.75, np.nan]])
    (chunk,) = reader.stream(tmp_path / "new.csv", FileOptions(decimal="point"))
    np.testing.assert_array_equal(chunk.X, [[1250, np.nan], [2750, -1]])


def test_a_column_that_never_varied_is_read_and_may_be_absent(fit, read):
    _, reader = fit(Table, "x,trip,valve\n1.5,0,open\n2.5,0,open\n")
    assert read(reader, "x,trip,valve\n1,1,shut\n").X.iloc[0].tolist() == [1, 1, "shut"]
    assert read(reader, "x,y\n1,2\n").X.iloc[0].isna().tolist() == [False, True, True]
    assert reader.input_types() == {"x": "number"}


def polars(frame):
    return pytest.importorskip("polars").from_pandas(frame.astype({"mode": "category"}))


@pytest.mark.parametrize(
    "convert",
    [
        polars,
        pa.Table.from_pandas,
        pa.RecordBatch.from_pandas,
        pd.DataFrame.to_numpy,
        lambda frame: frame[["Temp (°C)", "rpm", "mode"]].to_numpy(),
        lambda frame: frame.to_records(index=False),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_numpy().tolist(),
    ],
)
def test_any_table_in_memory(trained, convert):
    dataset, reader = trained
    pd.testing.assert_frame_equal(reader.from_frame(convert(FRAME)).X, dataset.X, check_exact=True)


def test_one_row_in_memory(trained):
    dataset, reader = trained
    for row in FRAME.iloc[0], FRAME.iloc[0].to_dict(), FRAME.iloc[0].tolist(), FRAME.iloc[0].to_numpy():
        pd.testing.assert_frame_equal(reader.from_frame(row).X, dataset.X[:1])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros((3, 7)), "has 7 columns, but the detector reads 3"),
        (np.zeros((3, 2, 2)), r"shape \(3, 2, 2\)"),
        ("rows.csv", "A str is not a table"),
        ({"rpm": [1, 2], "mode": ["run"]}, "same length"),
        ({"rpm": [1]}, "lacks the columns"),
    ],
)
def test_what_is_no_table_gets_the_cause(trained, given, message):
    with pytest.raises(UserError, match=message):
        trained[1].from_frame(given)


def test_numbered_inputs_may_not_go_on(fit):
    long = pd.DataFrame(RNG.normal(size=(5, 80))).add_prefix("t")
    _, reader = fit(Table, long.iloc[:, :41].to_csv(index=False), drop="t40")
    assert reader.from_frame(long.iloc[:, :41]).X.shape == (5, 40)
    _, reader = fit(Table, long.iloc[:, :40].to_csv(index=False))
    with pytest.raises(UserError, match="goes on past 't39'"):
        reader.from_frame(long)


@pytest.mark.parametrize("later", ["gbk", "utf-8", "utf-16"])
def test_a_declared_encoding_holds_for_new_files_that_are_not_in_unicode(tmp_path, later):
    text = "wind (°),power\n1.5,2.5\n3.5,0.5\n"
    (tmp_path / "a.csv").write_text(text, "gbk")
    (tmp_path / "b.csv").write_text(text, later)
    (rows,) = Table(path=str(tmp_path / "a.csv"), encoding="gbk").load().reader.stream(tmp_path / "b.csv")
    assert rows.X["wind (°)"].tolist() == [1.5, 3.5]
