import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.series import Series
from qexp.data.sources.stream import from_frame, stream
from qexp.data.sources.table import Table, table_reader
from qexp.data.tabular import delimited, options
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
        (chunk,) = stream(reader, tmp_path / "new.csv")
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
    (chunk,) = stream(reader, path)
    pd.testing.assert_frame_equal(chunk.X, dataset.X, check_exact=True)
    pd.testing.assert_frame_equal(chunk.ids, FRAME[["Part ID"]])
    assert chunk.y is None


def test_a_frame_is_read_like_a_file(trained):
    dataset, reader = trained
    frame = FRAME.astype({"mode": "category", "rpm": object}).iloc[:, ::-1].set_axis(range(100, 140))
    pd.testing.assert_frame_equal(from_frame(reader, frame).X, dataset.X, check_exact=True)
    pd.testing.assert_frame_equal(from_frame(table_reader(dataset.X), frame).X, dataset.X, check_exact=True)
    assert len(from_frame(reader, frame[:0])) == 0
    gaps = from_frame(reader, frame[:2].assign(rpm=[None, np.inf], mode=None))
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
    chunks = list(stream(trained[1], path))
    assert max(map(len, chunks)) <= 1100
    np.testing.assert_array_equal(np.concatenate([chunk.X["rpm"] for chunk in chunks]), np.arange(8000))


def test_without_a_header_the_label_may_be_absent(fit, read):
    _, reader = fit(Table, "0.5,0,7.5\n0.1,1,2.5\n0.3,0,4.5\n", label="1")
    for text in "1.5,1,2.5\n", "1.5,2.5\n":
        assert read(reader, text).X.to_dict("list") == {"0": [1.5], "2": [2.5]}
    assert from_frame(reader, pd.DataFrame([[1.5, 2.5]])).X.to_dict("list") == {"0": [1.5], "2": [2.5]}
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


def test_a_reader_never_names_code(tmp_path):
    with pytest.raises(UserError, match=r"Unknown kind of data in the detector 'os\.path'"):
        next(stream({"kind": "os.path"}, tmp_path))
