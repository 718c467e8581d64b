"""Sampling rates: those that files state, those that the user gives, and resampling from one to another."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from fractions import Fraction

import numpy as np

from qexp.data.formats.arrays import same_rate
from qexp.data.recordings.windows import Stretch
from qexp.data.tabular.names import some
from qexp.data.tabular.options import check_size
from qexp.errors import require

Rates = float | Mapping[str, float] | None
_MAX_FACTOR = 10_000


def check_rates(option: str, rates: Rates) -> None:
    """Refuse a rate that is no positive number."""
    for rate in rates.values() if isinstance(rates, Mapping) else [rates]:
        require(
            rate is None or (isinstance(rate, int | float) and 0 < rate < np.inf),
            f"{option} holds {rate}. Give samples a second, such as 12000.",
        )


def given_rate(rates: Rates, name: str) -> float | None:
    """The rate that `dataset.rate` gives a file: its number, or that of the first pattern that fits.

    A pattern may fit the file's whole relative path, its name or any of its folders.

    Example:
        >>> given_rate({"healthy": 48000, "*": 12000}, "healthy/97.mat")
        48000
    """
    if not isinstance(rates, Mapping):
        return rates
    parts = (name, *name.split("/"))
    return next((rate for key, rate in rates.items() if any(fnmatchcase(p, str(key)) for p in parts)), None)


def common_rate(rates: Mapping[str, float | None], *, mixed: bool) -> tuple[float | None, list[str]]:
    """The rate that these files agree on, if any, and notes. Unless they may be `mixed`, they must agree."""
    stated = sorted((rate, name) for name, rate in rates.items() if rate)
    notes = []
    if len(rates) > max(1, len(stated)):
        silent = some((name for name, rate in rates.items() if not rate), 3)
        notes.append(f"No sampling rate is stated by {silent}. If they differ, set dataset.rate.")
    if not stated or same_rate(stated[0][0], stated[-1][0]):
        return stated[len(stated) // 2][0] if stated else None, notes
    (low, slow), (high, fast) = stated[0], stated[-1]
    warning = (
        f"{slow} is sampled at {low:.6g} Hz and {fast} at {high:.6g} Hz, so a model could learn the rate."
    )
    require(mixed, f"{warning} Set dataset.resample={low:.6g}, or dataset.mixed_rates=true.")
    return None, [*notes, warning]


def resampling_factor(name: str, rate: float | None, target: float | None) -> Fraction:
    """By how much the file called `name` must be stretched to have the target rate; 1 without a target."""
    if target is None:
        return Fraction(1)
    require(rate, f"{name} states no sampling rate, so it cannot be resampled. Give it in dataset.rate.")
    assert rate is not None
    require(
        1 / _MAX_FACTOR <= target / rate <= _MAX_FACTOR,
        f"{name} is sampled at {rate:.6g} Hz, over {_MAX_FACTOR:,} times away from {target:.6g} Hz. "
        "Check its rate and dataset.resample.",
    )
    if target > rate:
        return 1 / Fraction(rate / target).limit_denominator(max(1000, int(target / rate) + 1))
    return Fraction(target / rate).limit_denominator(max(1000, int(rate / target) + 1))


def resampled(stretch: Stretch, factor: Fraction) -> Stretch:
    """The stretch with `factor` times as many samples, filtered against aliasing.

    Each new sample takes the position and the identifiers of the old one at or before it.
    """
    if factor == 1:
        return stretch
    from scipy.signal import resample_poly

    check_size(f"{stretch.file}, resampled,", cells=int(stretch.samples.size * factor))
    samples = resample_poly(stretch.samples, factor.numerator, factor.denominator, padtype="edge")
    nearest = np.arange(len(samples)) * factor.denominator // factor.numerator
    return replace(stretch.take(nearest), samples=samples)
