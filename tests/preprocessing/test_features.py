import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from qexp.data.dataset import Dataset
from qexp.errors import UserError
from qexp.preprocessing import extraction
from qexp.preprocessing.features import resolve, row_features


@pytest.fixture(autouse=True)
def _cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path))


def signals(array, channels=("x",), **more):
    array = array.reshape(len(array), len(channels), -1)
    return Dataset(X=pd.DataFrame(index=range(len(array))), signals=array, channels=channels, **more)


def noise(*shape):
    return np.random.default_rng(0).normal(0.3, 1, shape)


def plain_tsfresh(series):
    import tsfresh

    long = pd.concat(pd.DataFrame({"id": row, "v": x}) for row, x in enumerate(series))
    settings = tsfresh.feature_extraction.EfficientFCParameters()
    table = tsfresh.extract_features(long, settings, column_id="id", n_jobs=0, disable_progressbar=True)
    return table.rename(columns=lambda name: name.removeprefix("v__")).replace([np.inf, -np.inf], np.nan)


def test_auto():
    ragged = noise(2, 9)
    ragged[0, 4:] = np.nan
    assert resolve(Dataset(X=pd.DataFrame({"a": [1.0]})), "auto") == "columns"
    assert resolve(signals(noise(2, 9)), "plain") == "samples"
    assert resolve(signals(ragged), "plain") == "statistics"
    assert resolve(signals(noise(2, 9), recording=np.zeros(2, int)), "auto") == "statistics"


def test_table():
    table = Dataset(X=pd.DataFrame({"a": [1.0], "b": [2.0], "c": [3.0]}))
    assert row_features(table, "columns", columns=["c", "a"]).to_numpy().tolist() == [[3, 1]]
    with pytest.raises(UserError, match="is a table"):
        row_features(table, "tsfresh")
    with pytest.raises(UserError, match="no 'd'"):
        row_features(table, "auto", columns=["d"])
    with pytest.raises(UserError, match="Did you mean 'statistics'"):
        row_features(table, "statistic")


def test_statistics_match_scipy_and_skip_gaps():
    array = noise(3, 200)
    array[1, [0, 50]] = array[2, 120:] = np.nan
    for found, x in zip(row_features(signals(array), "statistics").to_numpy(), array, strict=True):
        x = x[~np.isnan(x)]
        sd, rms = x.std(ddof=1), np.sqrt(np.mean(x**2))
        shape = [
            stats.moment(x, 3) / sd**3,
            stats.moment(x, 4) / sd**4 - 3,
            x.max() / rms,
            rms / abs(x).mean(),
        ]
        np.testing.assert_allclose(found, [x.max(), x.min(), x.mean(), sd, rms, *shape], rtol=1e-10)


def test_form_factor_is_steady_on_vibration_and_signed_only_as_the_cwru_tables_have_it():
    array = noise(50, 1000) - 0.3
    np.testing.assert_allclose(
        row_features(signals(array), "statistics")["form"], np.sqrt(np.pi / 2), atol=0.06
    )
    published = np.sqrt(np.mean(array**2, axis=1)) / array.mean(axis=1)
    np.testing.assert_allclose(row_features(signals(array), "cwru_statistics")["form"], published)


def test_a_few_short_series_do_not_change_the_features_of_all():
    array = noise(50, 60)
    array[3, -1] = array[7, 20:] = np.nan
    assert resolve(signals(array), "plain") == "samples"
    array[::2, 40:] = np.nan
    assert resolve(signals(array), "plain") == "statistics"


def test_undefined_statistics_are_gaps():
    table = row_features(signals(np.array([[0.1] * 6, [1, -1] * 3, [np.nan] * 6])), "cwru_statistics")
    assert table.loc[0, "sd"] == 0
    gaps = [list(table.columns[row]) for row in table.isna().to_numpy()]
    assert gaps == [["skewness", "kurtosis"], ["form"], list(table)]


@pytest.mark.parametrize("kind", ["samples", "statistics", "tsfresh"])
def test_chosen_columns_of_a_lone_row_equal_the_whole_table(kind, tmp_path, monkeypatch):
    array, channels = noise(2, 2, 60), ("a", "a__b")
    whole = row_features(signals(array, channels), kind)
    columns = list(whole.columns[::-2])
    for cache in tmp_path, tmp_path / "cold":
        monkeypatch.setenv("QEXP_CACHE", str(cache))
        part = row_features(signals(array[1:], channels), kind, columns=columns)
        assert list(part) == columns
        np.testing.assert_array_equal(part, whole.loc[1:, columns])


def test_tsfresh_values_with_gaps_constants_ties_and_unequal_lengths():
    series = [noise(150), np.ones(150), noise(150).round(), noise(40), noise(2), np.arange(9.0), noise(150)]
    padded = np.array([np.pad(x, (0, 150 - len(x)), constant_values=np.nan) for x in series])
    padded[5, 3:5] = np.nan
    found = row_features(signals(padded), "tsfresh")
    assert found.shape == (7, 777)
    pd.testing.assert_frame_equal(found, plain_tsfresh(series), rtol=1e-12)
    assert row_features(signals(np.full((1, 9), np.nan)), "tsfresh").isna().all(axis=None)


def test_only_missing_series_and_chosen_features_are_computed(monkeypatch):
    array, counts, calculate = noise(4, 30), [], extraction.calculate
    extraction.extract(array[:2])

    def counting(*arguments):
        counts.append(len(features := calculate(*arguments)))
        return features

    monkeypatch.setattr(extraction, "calculate", counting)
    extraction.extract(array[[2, 1, 0, 2]])
    extraction.extract(array, features=["mean", "quantile__q_0.1"])
    assert counts == [777, 9]  # the mean, and tsfresh's eight quantiles


def test_workers_give_the_same_values_and_a_warm_call_needs_no_tsfresh(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_THREADS", "2")
    monkeypatch.setattr(extraction, "_CHUNK_SAMPLES", 1)
    np.save(tmp_path / "series.npy", array := noise(8, 30))
    found = extraction.extract(array)
    pd.testing.assert_frame_equal(found, plain_tsfresh(array), rtol=1e-9)
    code = (
        "import sys, numpy; from qexp.preprocessing.extraction import extract; "
        "print(extract(numpy.load('series.npy')).sum().sum(), 'tsfresh' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert (float(printed[0]), printed[1]) == (found.sum().sum(), "False")


def test_overlong_series_is_named():
    array = noise(2, 100_001)
    array[0, 10:] = np.nan
    with pytest.raises(UserError, match=r"Series 2 \(pump B\) has 100,001 samples"):
        row_features(signals(array, ids=pd.DataFrame({"pump": ["A", "B"]})), "tsfresh")
