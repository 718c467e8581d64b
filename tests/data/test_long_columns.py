"""The short cuts that long columns take give what the plain way gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from qexp.data.roles.leaks import separating
from qexp.data.sources.table import Table
from qexp.data.tabular.numerals import parse


@pytest.mark.parametrize(
    "cells",
    [["yes", None, "No", "n/a"], ["1,234", "north", None, " 2 "], ["1,5", "(3)", "7 %", "?"], ["-", None]],
)
def test_few_distinct_cells_parse_as_they_do_alone(cells):
    picks = np.random.default_rng(0).integers(len(cells), size=5000)
    column = pa.array(cells, pa.string())
    long = pa.chunked_array([column.take(part) for part in np.split(picks, [1100, 3000])])
    found, alone = (parse(each, decimal=None, plain=True) for each in (long, pa.chunked_array([column])))
    for part, expected in zip(found, alone, strict=True):
        np.testing.assert_array_equal(part, None if expected is None else expected[picks])


@pytest.mark.parametrize(
    ("ids", "repeats"), [(np.arange(200), False), (np.arange(200)[::-1], False), (np.arange(200) // 4, True)]
)
def test_only_a_repeating_identifier_makes_groups(tmp_path, ids, repeats):
    table = pd.DataFrame({"id": ids, "x": np.random.default_rng(0).normal(size=200)})
    table.to_csv(path := tmp_path / "rows.csv", index=False)
    assert (Table(path=str(path)).load().groups is not None) == repeats


def test_separation_is_judged_on_all_rows():
    y = np.arange(1000) % 2
    late_overlap, early_gaps = y.astype(float), y.astype(float)
    late_overlap[-1], early_gaps[:400] = 0, np.nan
    assert separating({"late_overlap": late_overlap, "early_gaps": early_gaps}, y) == ["early_gaps"]
