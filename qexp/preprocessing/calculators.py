"""tsfresh's `EfficientFCParameters` for one series, without the tables that tsfresh builds round them."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.stattools import adfuller
from threadpoolctl import ThreadpoolController
from tsfresh.feature_extraction import EfficientFCParameters, feature_calculators
from tsfresh.utilities.string_manipulation import convert_to_output_format

from qexp.arrays import Floats

_THREADS = ThreadpoolController()


def one_thread() -> AbstractContextManager[Any]:
    """Hold BLAS to one thread, which is faster on these small problems and fixes the order of its sums."""
    return _THREADS.limit(limits=1)


def calculate(x: Floats, wanted: Collection[str] | None = None) -> dict[str, float]:
    """Features of the (samples,) series by name, in tsfresh's order; at least the `wanted` ones."""
    calculators = None if wanted is None else {name.partition("__")[0] for name in wanted}
    features: dict[str, float] = {}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for calculator, settings in _settings().items():
            if calculators is None or calculator in calculators:
                features.update(_run(calculator, settings, x, wanted))
    return features


@cache
def _settings() -> dict[str, dict[str, dict[str, Any]]]:
    """Each calculator's parameters by feature name, but for those that need a date index."""
    return {
        calculator: {_name(calculator, convert_to_output_format(each)): each for each in parameters or [{}]}
        for calculator, parameters in EfficientFCParameters().items()
        if not hasattr(getattr(feature_calculators, calculator), "index_type")
    }


def _name(calculator: str, key: str) -> str:
    return f"{calculator}__{key}" if key else calculator


def _run(
    calculator: str, settings: dict[str, dict[str, Any]], x: Floats, wanted: Collection[str] | None
) -> Iterator[tuple[str, float]]:
    function = getattr(feature_calculators, calculator)
    series = pd.Series(x) if getattr(function, "input", None) == "pd.Series" else x
    if calculator == "augmented_dickey_fuller" and (lag := _best_lag(x)) is not None:
        result = adfuller(x, lag, autolag=None)
        for index, attribute in enumerate(("teststat", "pvalue", "usedlag")):
            yield f'{calculator}__attr_"{attribute}"__autolag_"AIC"', result[index]
        return
    if function.fctype == "combiner":
        # These get all their parameters: the values share one computation, and may depend on its extent.
        for key, value in function(series, param=list(settings.values())):
            yield _name(calculator, key), value
        return
    corridors: dict[tuple[float, float], Floats] = {}
    for name, parameters in settings.items():
        if wanted is None or name in wanted:
            if calculator == "change_quantiles":
                yield name, _change_quantiles(x, corridors, **parameters)
            else:
                yield name, function(series, **parameters)


def _best_lag(x: Floats) -> int | None:
    """The lag that `adfuller` would choose by AIC, from one factorisation and not a regression for each.

    Returns:
        None for a short or degenerate series, or a near tie, where rounding could decide.
    """
    if len(x) < 100:
        return None
    most = int(np.ceil(12 * (len(x) / 100) ** 0.25))
    steps = sliding_window_view(np.diff(x), most + 1)[:, ::-1]  # each step, then those before it
    design = np.column_stack([np.ones(len(steps)), x[most:-1], steps[:, 1:], steps[:, 0]])
    r = np.asarray(np.linalg.qr(design, "r"))
    if not (np.isfinite(r).all() and np.linalg.cond(r) < 1e8):
        return None
    unexplained = np.cumsum(r[::-1, -1] ** 2)[::-1][2:]
    aic = len(steps) * np.log(unexplained) + 2 * np.arange(most + 1)
    best, second = np.sort(aic)[:2]
    return int(aic.argmin()) if second - best > 1e-3 else None


def _change_quantiles(
    x: Floats, corridors: dict[tuple[float, float], Floats], *, ql: float, qh: float, isabs: bool, f_agg: str
) -> float:
    """tsfresh's feature, with each corridor found once, not four times: half the time of a short series."""
    if (ql, qh) not in corridors:
        try:
            inside = pd.qcut(x, [ql, qh], labels=False) == 0
        except ValueError:  # the two quantiles coincide
            inside = np.zeros(len(x), bool)
        corridors[ql, qh] = np.diff(x)[inside[1:] & inside[:-1]]
    changes = corridors[ql, qh]
    return getattr(np, f_agg)(np.abs(changes) if isabs else changes) if len(changes) else 0.0
