"""A text gives the same cells wherever it is cut into pieces."""

import csv
import io

import numpy as np
import pytest

from qexp.data.tabular import delimited, options
from qexp.data.tabular.files import read_cells
from qexp.data.tabular.options import FileOptions

NOTES = ['12" pipe', 'pipe 12"', '6 " gap', '"a\n1;2;b"', '"a;"', '"a\n"', '"""a""\n"""', '""', "a", "a", "a"]


@pytest.mark.parametrize("separator", ";^")
@pytest.mark.parametrize("seed", range(5))
def test_inch_marks_and_quoted_lines_are_read_as_pythons_parser_reads_them(
    tmp_path, monkeypatch, seed, separator
):
    rng = np.random.default_rng(seed)
    rows = (f"{row};{row / 7};{note}\n" for row, note in enumerate(rng.choice(NOTES, 400)))
    text = ("n;x;note\n" + "".join(rows)).replace(";", separator)
    (path := tmp_path / "a.csv").write_text(text)
    monkeypatch.setattr(delimited, "HEAD_LINES", 30 + seed)
    monkeypatch.setattr(delimited, "_PIECE", 50)
    monkeypatch.setattr(delimited, "_FOR_EACH_COLUMN", 1)
    cells = read_cells(path, FileOptions(separator=separator))
    wanted = [row["note"] for row in csv.DictReader(io.StringIO(text), delimiter=separator)]
    assert [note or "" for note in cells.table["note"].to_pylist()] == wanted


def test_spaces_that_align_columns_do_not_count_as_columns(tmp_path, monkeypatch):
    np.savetxt(path := tmp_path / "a.txt", np.random.default_rng(0).normal(size=(9, 20)), "%12.4f")
    monkeypatch.setattr(options, "MAX_COLUMNS", 20)
    assert len(read_cells(path).names) == 20
