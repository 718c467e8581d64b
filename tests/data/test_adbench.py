"""`dataset=adbench`."""

import numpy as np
import pytest

from qexp.data.builtin.adbench import DESIGN_TABLES, TABLES, Adbench
from qexp.errors import UserError


def test_each_table_matches_its_checksum_and_has_rare_anomalies(real_data):
    real_data("adbench")
    for name in TABLES:
        data = Adbench(name=name.upper()).load()
        assert 0 < data.y.mean() < 0.5
        assert np.isfinite(data.X.to_numpy()).all()
        assert data.ordered is False
    assert Adbench(name="cardio").load().X.shape == (1831, 21)


def test_overlapping_tables_are_on_one_side_of_the_design_split():
    assert len(set(DESIGN_TABLES) & set(TABLES)) == len(TABLES) / 2
    for first, second in ("annthyroid", "thyroid"), ("cardio", "Cardiotocography"):
        assert (first in DESIGN_TABLES) == (second in DESIGN_TABLES)


def test_a_misspelt_table_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean 'shuttle'"):
        Adbench(name="shutle")
