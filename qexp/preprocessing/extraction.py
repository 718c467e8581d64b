"""tsfresh features of many series: on all cores, and cached by each series' content."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Floats
from qexp.cache import Cache, content_key
from qexp.environment import cores
from qexp.errors import UserError, unknown

MAX_SAMPLES = 100_000
_CHUNK_SAMPLES = 5_000  # half a second's work, so that no core is idle for long at the end
_OVERHEAD_SAMPLES = 400  # what a series costs however short it is
_CHUNKS_TO_REPAY_A_WORKER = 4  # each must first import tsfresh


def extract(
    series: Floats,
    *,
    features: Sequence[str] | None = None,
    describe: Callable[[int], str] = lambda row: f"Series {row + 1}",
) -> pd.DataFrame:
    """tsfresh's `EfficientFCParameters` of each series.

    Args:
        series: (rows, samples). NaN at either end shortens a series; a gap inside is bridged by a line.
        features: Compute only these. Such partial rows are not stored.
        describe: Names a row in a message.

    Returns:
        (rows, features), NaN where a feature is not finite.
    """
    cache = Cache.named(f"tsfresh-{version('tsfresh')}-v1")
    names = _names(cache)
    position = {name: index for index, name in enumerate(names)}
    if strangers := [name for name in features or () if name not in position]:
        raise unknown("tsfresh feature", strangers[0], names)
    chosen = [position[name] for name in (names if features is None else features)]

    table = np.full((len(series), len(chosen)), np.nan)
    first_with: dict[str, int] = {}
    twins, missing = [], []
    for row, samples in enumerate(series):
        x = _continuous(samples)
        if len(x) > MAX_SAMPLES:
            raise UserError(
                f"{describe(row)} has {len(x):,} samples, and tsfresh takes at most {MAX_SAMPLES:,}. "
                "Cut it into windows with dataset=recordings, or use the nine statistics."
            )
        key = content_key(x.tobytes())
        if (first := first_with.setdefault(key, row)) != row:
            twins.append((row, first))
        elif stored := cache.get(key):
            table[row] = np.frombuffer(stored)[chosen]
        elif len(x):
            missing.append(row)

    for row, values in _compute(series, missing, cache, features):
        if isinstance(values, str):
            raise UserError(f"{describe(row)} cannot be handled by tsfresh ({values}). Mend or remove it.")
        table[row] = values
    for row, first in twins:
        table[row] = table[first]
    table[np.isinf(table)] = np.nan
    return pd.DataFrame(table, columns=[names[index] for index in chosen], copy=False)


def calculate(x: Floats, features: Sequence[str] | None = None) -> pd.Series:
    """The features of one (samples,) series by name: all, or at least these."""
    from tsfresh.feature_extraction import EfficientFCParameters, extract_features

    settings = EfficientFCParameters()
    if features is not None:
        # A calculator keeps all its parameters, since some values depend on which others are asked for.
        calculators = {name.partition("__")[0] for name in features}
        settings = {name: parameters for name, parameters in settings.items() if name in calculators}
    long = pd.DataFrame({"series": 0, "x": x})
    with np.errstate(all="ignore"):
        found = extract_features(long, settings, column_id="series", n_jobs=0, disable_progressbar=True)
    return found.iloc[0].rename(lambda name: name.removeprefix("x__"))


def _names(cache: Cache) -> list[str]:
    """The features' names, which are stored too, so that a warm call need not import tsfresh."""
    key = content_key(b"names")
    if stored := cache.get(key):
        return json.loads(stored)
    names = list(calculate(np.sin(np.arange(50.0))).index)
    cache.put(key, json.dumps(names).encode())
    return names


def _continuous(samples: Floats) -> Floats:
    present = np.flatnonzero(np.isfinite(samples))
    if len(present) in (0, len(samples)):
        return samples[: len(present)].astype(np.float64, copy=False)
    return np.interp(np.arange(present[0], present[-1] + 1), present, samples[present])


def _compute(
    series: Floats, rows: list[int], cache: Cache, features: Sequence[str] | None
) -> Iterator[tuple[int, Floats | str]]:
    if not rows:
        return
    from joblib import Parallel, delayed

    size = max(1, _CHUNK_SAMPLES // (series.shape[1] + _OVERHEAD_SAMPLES)) * (1 if features is None else 4)
    with progress.bar("Extracting features", len(rows)) as advance:
        for wait in False, True:  # first what no other job of a sweep is busy with, then the rest
            chunks = [rows[start : start + size] for start in range(0, len(rows), size)]
            jobs = max(1, min(cores(), len(chunks) // _CHUNKS_TO_REPAY_A_WORKER))
            tasks = (delayed(_work)(chunk, series[chunk], cache, features, wait=wait) for chunk in chunks)
            pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            rows = []
            for results in pool(tasks):
                for row, values in results:
                    if values is None:
                        rows.append(row)
                    else:
                        advance(1)
                        yield row, values


def _work(
    rows: list[int], series: Floats, cache: Cache, features: Sequence[str] | None, *, wait: bool
) -> list[tuple[int, Floats | str | None]]:
    """For each row: its features, why it has none, or None if another worker has it."""
    import tsfresh  # noqa: F401  (it loads the libraries whose threads are limited below)
    from threadpoolctl import threadpool_limits

    def whole(x: Floats) -> bytes:
        return calculate(x).to_numpy(np.float64).tobytes()

    def one(x: Floats) -> Floats | str | None:
        try:
            if features is not None:
                return calculate(x, features)[list(features)].to_numpy(np.float64)
            stored = cache.fill(content_key(x.tobytes()), partial(whole, x), wait=wait)
        except (ValueError, ArithmeticError, IndexError) as error:
            return str(error)
        return None if stored is None else np.frombuffer(stored)

    # One thread is faster on these small problems, and fixes the order of the sums.
    with threadpool_limits(1):
        return [(row, one(_continuous(samples))) for row, samples in zip(rows, series, strict=True)]
