import numpy as np
import pytest

from qexp.data.builtin.ucr import Ucr
from qexp.errors import UserError


def test_a_set_is_read_from_its_own_folder_with_the_commonest_class_first(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    with pytest.raises(UserError, match=r"Toy_TRAIN.tsv is missing. Get the archive from https"):
        Ucr(name="Toy").load()
    (tmp_path / "ucr/Toy").mkdir(parents=True)
    series = np.random.default_rng(0).normal(size=(8, 12))
    table = np.column_stack([[-1, 1, 1, 2, 1, 2, 2, -1], series])
    for part, rows in ("TRAIN", table[:5]), ("TEST", table[5:]):
        np.savetxt(tmp_path / f"ucr/Toy/Toy_{part}.tsv", rows, fmt="%.9g", delimiter="\t")
    data = Ucr(name="Toy").load()
    assert (data.classes, data.y.tolist()) == (("1", "-1", "2"), [1, 0, 0, 2, 0, 2, 2, 1])
    assert data.test_rows.tolist() == [5, 6, 7]
    assert data.signals[:, 0] == pytest.approx(series)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("ItalyPowerDemand", 0.94), ("Earthquakes", 0.7)])
def test_the_defaults_come_near_minirocket(summary_of, real_data, name, least):
    real_data("ucr")
    summary = summary_of("dataset=ucr", f"dataset.name={name}", "model=qkernel_adaptive", "engine=batched")
    assert summary.model.metrics["accuracy"].mean > least
