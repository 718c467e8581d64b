"""What an earlier release stored must open, and give the scores that it gave then."""

import tarfile
from pathlib import Path

import pandas as pd
import pytest

from qexp import load_detector
from qexp.evaluation.detector_files import FORMAT_VERSION
from qexp.evaluation.summary import Summary


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_detectors_and_summaries_of_each_format_open(version, tmp_path):
    with tarfile.open(Path(__file__).parent / f"format-{version}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows, folders = pd.read_csv(tmp_path / "rows.csv"), [path for path in tmp_path.iterdir() if path.is_dir()]
    assert len(folders) >= 10
    for folder in folders:
        then, now = pd.read_csv(folder.with_suffix(".csv")), load_detector(folder).predict(rows)
        assert now["score"].tolist() == pytest.approx(then["score"].tolist(), abs=1e-9), folder.name
        assert now["prediction"].tolist() == then["prediction"].tolist(), folder.name
    assert Summary.model_validate_json((tmp_path / "summary.json").read_bytes()).rows == len(rows)
