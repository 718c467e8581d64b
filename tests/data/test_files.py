"""Files as people save them give the same result as clean ones."""

import bz2
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qexp.data.tabular import delimited, options
from qexp.data.tabular.files import read_cells, read_chunks
from qexp.data.tabular.frames import frame_cells
from qexp.data.tabular.options import FileOptions
from qexp.errors import UserError
from tests.data.reading import read_table

CLEAN = pd.DataFrame(
    {
        "Température (°C)": [20.5, -3.25, 1234.5, 0.125, 7.0, 19.75],
        "rpm": [1500.0, 980.0, 12000.0, 1420.0, 1510.0, 1490.0],
        "mode": ["idle", "run", "run", "idle", "run", "idle"],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
GERMAN = CLEAN.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


def saved(tmp_path, content, name="data.csv"):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


SAVED_AS = {
    "clean": TEXT,
    "semicolons": TEXT.replace(",", ";"),
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "decimal comma": GERMAN,
    "decimal comma in quotes": CLEAN.to_csv(index=False, decimal=","),
    "thousands points": GERMAN.replace("1234,5", "1.234,5").replace("1500,0", "1.500"),
    "thousands spaces": GERMAN.replace("1234,5", "1\u00a0234,5"),
    "thousands commas": TEXT.replace("1234.5", '"1,234.5"').replace("12000.0", '"12,000"'),
    "minus sign": TEXT.replace("-3", "\u22123"),
    "negative in brackets": TEXT.replace("-3.25", "(3.25)"),
    "trailing minus": TEXT.replace("-3.25", "3.25-"),
    "per cent": TEXT.replace("0.125", "12.5%"),
    "cp1252": TEXT.encode("cp1252"),
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "decomposed accent": TEXT.replace("é", "e\u0301"),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "gzip": gzip.compress(TEXT.encode("cp1252")),
    "bzip2": bz2.compress(TEXT.encode()),
    "title": "Pump 7, March\n\n" + TEXT,
    "export details": "# Exported: 2024-01-01\nRate,1000\nDevice,X1,left\n\n" + TEXT,
    "sep line": "sep=;\n" + GERMAN,
    "group names": "Sensors,,State\n" + TEXT,
    "units": f"{HEADER}\n°C,1/min,\n{BODY}",
    "units as dashes": f"{HEADER}\n-,-,\n{BODY}",
    "total": TEXT + "Total,18900,\n",
    "empty rows": TEXT.replace("run\n", "run\n\n  \n,,\n") + ",,\n\n",
    "trailing separator": TEXT.replace("\n", ",\n"),
    "spaces in names": TEXT.replace("rpm", " rpm "),
    "quotes everywhere": CLEAN.to_csv(index=False, quoting=1),
    "spaces before quotes": CLEAN.to_csv(index=False, quoting=1).replace('","', '", "'),
    "joined files": TEXT.replace("0.125", f"{HEADER}\n0.125"),
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("small_blocks", [False, True])
def test_same_table_however_it_is_saved(tmp_path, monkeypatch, way, small_blocks):
    if small_blocks:  # so that the later rows go through Arrow's parser
        monkeypatch.setattr(delimited, "HEAD_LINES", 10 if way == "export details" else 6)
    pd.testing.assert_frame_equal(read_table(saved(tmp_path, SAVED_AS[way])), CLEAN)


@pytest.mark.parametrize(
    ("encoding", "header"),
    [("cp1251", "Температура,Давление"), ("shift_jis", "温度,圧力"), ("cp1252", "Größe,Acc (m/s²)")],
)
def test_encodings_under_many_digits(tmp_path, encoding, header):
    path = saved(tmp_path, (header + "\n" + "1.5,2.25\n" * 500).encode(encoding))
    assert list(read_table(path)) == header.split(",")


def test_first_accent_comes_late(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 1000)
    path = saved(tmp_path, ("x,state\n" + "1.5,ok\n" * 3000 + "2.5,défaut\n").encode("cp1252"))
    assert read_table(path)["state"].iloc[-1] == "défaut"


def test_parquet_and_excel_whatever_their_names(tmp_path):
    CLEAN.astype({"mode": "category", "rpm": int}).to_parquet(tmp_path / "a.csv")
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        pd.DataFrame({"Notes": ["see next"]}).to_excel(book, sheet_name="Read me", index=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    for name in "a.csv", "b.xlsx":
        pd.testing.assert_frame_equal(read_table(tmp_path / name), CLEAN)
    cells = read_cells(tmp_path / "b.xlsx")
    assert cells.rows[0] == 4 and "'Data'" in cells.notes[0]
    assert list(read_table(tmp_path / "b.xlsx", FileOptions(sheet="read ME"))) == ["Notes"]
    with pytest.raises(UserError, match="Did you mean 'Data'"):
        read_table(tmp_path / "b.xlsx", FileOptions(sheet="Dta"))


def test_stored_numbers_are_never_thousands(tmp_path):
    pd.DataFrame({"a": [1.234, "12,5", 2.345], "b": ["0,5", "1,5", "2,5"]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    assert read_table(tmp_path / "a.xlsx")["a"].tolist() == [1.234, 12.5, 2.345]


def test_arff(tmp_path):
    text = (
        "% about\n@RELATION r\n@attribute 'flow rate' REAL\n@attribute gear {1,2}\n@attribute note string\n\n"
        "@data\n1.5, 1,'a, b'\n% aside\n?, 2,'it\\'s'\n"
    )
    cells = read_cells(saved(tmp_path, text, "a.arff"))
    assert cells.names == ["flow rate", "gear", "note"] and cells.nominal == {"gear"}
    np.testing.assert_array_equal(cells.numbers("flow rate"), [1.5, np.nan])
    assert cells.text("note").tolist() == ["a, b", "it's"] and cells.rows.tolist() == [8, 10]
    with pytest.raises(UserError, match="sparse"):
        read_cells(saved(tmp_path, "@attribute a real\n@data\n{0 1}\n", "b.arff"))


@pytest.mark.parametrize("text", ["1.5,2,a\n2.5,3,b\n0.5,7,a\n", "  1.5   2 a\n 2.5 3   b\n0.5 7 a\n"])
def test_no_header(tmp_path, text):
    table = read_table(saved(tmp_path, text, "misnamed.arff"))
    assert table.to_dict("list") == {"0": [1.5, 2.5, 0.5], "1": [2, 3, 7], "2": ["a", "b", "a"]}


@pytest.mark.parametrize("header", ["0,1,2,3", "label,1,2,5", "400,402,404,406"])
def test_header_of_numbers(tmp_path, header):
    path = saved(tmp_path, header + "\n1,0.5,0.1,0.7\n0,0.2,0.9,0.3\n")
    assert list(read_table(path)) == header.split(",")
    if "label" not in header:
        assert len(read_table(path, FileOptions(header=0))) == 3


def test_one_column_with_a_decimal_comma(tmp_path):
    assert read_table(saved(tmp_path, "level\n1,5\n2,25\n"))["level"].tolist() == [1.5, 2.25]


def test_blank_and_repeated_names(tmp_path):
    assert list(read_table(saved(tmp_path, ",x,x,y\n1,2,5,3\n7,4,1,2\n"))) == ["0", "x", "x (2)", "y"]


@pytest.mark.parametrize(
    "gap", ["", " ", "NA", "n/a", "NaN", "null", "None", "?", "-", "#DIV/0!", "inf", "-Infinity"]
)
def test_gaps(tmp_path, gap):
    table = read_table(saved(tmp_path, f"a,b\n{gap},1\n2.5,2\n3.5,4\n"))
    np.testing.assert_array_equal(table["a"], [np.nan, 2.5, 3.5])


def test_gaps_of_the_users_own(tmp_path):
    path = saved(tmp_path, "a,b\n1.5,1\n-999.0,2\nBad Input,4\n2,7\n")
    table = read_table(path, FileOptions(gaps=("-999", "bad input")))
    np.testing.assert_array_equal(table["a"], [1.5, np.nan, np.nan, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,1\n\n2.5,2\n3.5x,4\n", "row 5, column 'a': '3.5x' is not a number"),
        ("a\nabout 3\n2.5\n4\n", "row 2, column 'a': 'about 3' is not a number"),
        ("x1,2\n3,4\n5,6\n", "row 1, column '0': 'x1' is not a number"),
        ("a,b\n" + "1.5,1\n" * 3000 + "oops,2\n", "row 3002, column 'a': 'oops'"),
        ("a,b\n" + "".join(f"{i}.5 bar,{i}\n" for i in range(30)), "row 2, column 'a': '0.5 bar'"),
        ("a,b\n" + "Down,1\n" * 30 + "".join(f"{i}.5,1\n" for i in range(8)), "row 2, column 'a': 'Down'"),
        ("a;b\n1,234;1\n2,500;2\n", "row 2, column 'a': '1,234' could have decimals or thousands"),
        ("a;b\n987;1\n2.500;2\n", "row 3, column 'a': '2.500' could have decimals or thousands"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 cells under 2 names"),
        ('a,b\n1,x\n2,"y\n3,z\n', "row 3: a cell's quotes do not pair up"),
        ("a,b\n" + "1,x\n" * 2000 + '2,"y\n3,z\n', "row 2002: a cell's quotes do not pair up"),
        ('"42\t50\t7"\n"43\t51\t8"\n', "Only one column was found in data.csv; its first cell is '42 50 7'"),
        ("a,b\n", "no rows of data"),
        ("", "no rows of data"),
        (bytes(1000), "is not text"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-20], "Cannot read data.csv"),
        (b"PAR1 and nothing more", "Cannot read data.csv"),
        (b"PK\x03\x04 and nothing more", "Cannot read data.csv"),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_messages(tmp_path, text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read_table(saved(tmp_path, text))


def test_decimal_settles_what_is_ambiguous(tmp_path):
    path = saved(tmp_path, "a;b\n1,234;1\n2,500;2\n")
    assert read_table(path, FileOptions(decimal="comma"))["a"].tolist() == [1.234, 2.5]
    assert read_table(path, FileOptions(decimal="point"))["a"].tolist() == [1234, 2500]


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(UserError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="not a file"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    "wrong", [{"format": "xml"}, {"decimal": ";"}, {"header": -1}, {"encoding": "klingon"}]
)
def test_wrong_options(tmp_path, wrong):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    with pytest.raises(UserError, match=f"dataset.{next(iter(wrong))}"):
        read_table(tmp_path / "a.csv", FileOptions(**wrong))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=20))
def test_floats_are_exact_on_every_path(values):
    plain = [repr(value) for value in [*values, 0.5]]
    for column in plain, [f" {cell} " for cell in plain], [cell.replace(".", ",") for cell in plain]:
        numbers = frame_cells(pd.DataFrame({"x": column})).numbers("x")
        assert numbers.tolist() == [*values, 0.5]


def test_line_breaks_in_cells_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_evenly", counted := Counted(delimited._evenly))
    monkeypatch.setattr(delimited, "HEAD_LINES", 7)
    monkeypatch.setattr(delimited, "MAX_BLOCK", 50)
    frame = pd.DataFrame(
        {"x": np.arange(300) / 8, "note": ['a "b",\nc' if i % 40 == 5 else "d" for i in range(300)]}
    )
    frame.to_csv(tmp_path / "a.csv", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), frame)
    assert counted.fast > 20 and counted.slow > 5


class Counted:
    def __init__(self, parser):
        self.parser, self.fast, self.slow = parser, 0, 0

    def __call__(self, *args):
        table = self.parser(*args)
        self.fast += table is not None
        self.slow += table is None
        return table


def test_limits(tmp_path, monkeypatch):
    path = saved(tmp_path, "a,b,c\n" + "1,2,3\n" * 5000)
    monkeypatch.setattr(options, "MAX_CELLS", 10_000)
    with pytest.raises(UserError, match="past the limit of 10,000 cells"):
        read_cells(path)
    assert sum(map(len, read_chunks(path))) == 5000
    monkeypatch.setattr(options, "MAX_COLUMNS", 2)
    with pytest.raises(UserError, match="has 3 columns; the limit is 2"):
        read_cells(path)
