"""tsfresh features of curves as long as Kepler's."""

import os
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits
from tsfresh.feature_extraction import EfficientFCParameters, extract_features

from qexp.arrays import Floats
from qexp.environment import cores
from qexp.preprocessing.extraction import extract
from scripts.bench.harness import Figures, Trial, best_time, timed
from scripts.bench.inputs import curves
from scripts.bench.processes import new_folder

ROWS, SAMPLES = 60, 3197


def cases() -> Iterator[Trial]:
    """Both sides first extract other curves, so that tsfresh is imported in every process."""
    name = f"tsfresh of {ROWS} curves of {SAMPLES:,} samples"
    yield Trial(name=f"{name}, {cores()} cores", take=_beside_tsfresh, target=0.8 * cores())
    yield Trial(name=f"{name}, again", take=_again, limit=0.02)


def _series(rows: int, seed: int = 0) -> Floats:
    return curves(rows, SAMPLES, seed=seed).drop(columns="state").to_numpy()


@cache
def _first() -> tuple[float, pd.DataFrame]:
    os.environ["QEXP_CACHE"] = str(new_folder())
    extract(_series(4 * cores(), seed=1))
    series = _series(ROWS)
    measured = timed(lambda: extract(series))
    get_reusable_executor(reuse=True).shutdown()  # idle workers would hold this process for five minutes
    return measured


def _plain(series: Floats) -> pd.DataFrame:
    long = pd.DataFrame({"id": np.arange(len(series)).repeat(SAMPLES), "x": series.ravel()})
    with threadpool_limits(1):
        return extract_features(
            long, EfficientFCParameters(), column_id="id", n_jobs=0, disable_progressbar=True
        )


def _beside_tsfresh() -> Figures:
    (seconds, ours), series = _first(), _series(ROWS)
    _plain(_series(1, seed=1))
    their_seconds, theirs = timed(lambda: _plain(series))
    theirs = theirs.rename(columns=lambda name: name.removeprefix("x__")).replace([np.inf, -np.inf], np.nan)
    pd.testing.assert_frame_equal(ours, theirs, check_like=True, rtol=1e-9, atol=1e-9)
    return Figures(seconds, {"tsfresh on one core": their_seconds})


def _again() -> Figures:
    (seconds, first), series = _first(), _series(ROWS)
    pd.testing.assert_frame_equal(extract(series), first, check_exact=True)
    return Figures(best_time(lambda: extract(series)), {"floor: the first run": seconds})
