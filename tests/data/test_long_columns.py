"""The short cuts that long columns take give what the plain way gives."""

import numpy as np
import pyarrow as pa
import pytest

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
