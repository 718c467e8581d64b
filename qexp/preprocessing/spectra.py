"""Vibration features: the power in frequency bands, and the envelope spectrum at defect frequencies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.errors import UserError, require
from qexp.preprocessing.features import Features

MAX_FEATURES = 10_000  # of one channel
_BLOCK = 2**17  # samples that are transformed at a time
_SILENCE = 1e-30  # the power given to a flat signal, so that a dead sensor is an outlier and not a gap
_PADDING = 4  # a peak between two lines of the spectrum then loses at most 1 % of its height
_FEWEST_PERIODS = 2


@dataclass(frozen=True, kw_only=True)
class Bands(Features):
    """The power of the signal in each frequency band, in decibels.

    Attributes:
        bands: How many equal bands to cut the spectrum into, or the edges of the bands in Hz.
        rate: Samples a second; taken from the training data, and 0 if that states none.

    Example:
        >>> tone = np.sin(2 * np.pi * 100 * np.arange(1000) / 1000)[None, None]
        >>> data = Dataset(X=pd.DataFrame(index=[0]), signals=tone, channels=("x",))
        >>> Bands(bands=[50, 150], rate=1000).compute(data, 0, None).round(1)
           band_50_150_Hz
        0            -3.0
    """

    bands: int | Sequence[float] = 16
    rate: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.bands, int):
            valid = 1 <= self.bands <= MAX_FEATURES
        else:
            valid = 2 <= len(self.bands) <= MAX_FEATURES and _rising(self.bands)
        require(
            valid,
            f"preprocessing.bands is {self.bands}. Give a number of bands from 1 to {MAX_FEATURES:,}, "
            "or rising edges in Hz, such as [10,500,2000].",
        )

    def resolved(self, dataset: Dataset) -> Self:
        """See `Features.resolved`."""
        if isinstance(self.bands, int):
            return self if self.rate is not None else replace(self, rate=dataset.rate or 0)
        rate = self.rate or _rate(dataset, "preprocessing.bands")
        _require_below_nyquist(self.bands[-1], rate, "preprocessing.bands")
        return replace(self, rate=rate)

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        from scipy.signal import periodogram

        assert dataset.signals is not None
        samples, rate = dataset.signals.shape[2], self.rate or 1.0
        edges = (
            np.linspace(0, rate / 2, self.bands + 1) if isinstance(self.bands, int) else np.array(self.bands)
        )
        names = [f"band_{low:g}_{high:g}_Hz" for low, high in pairwise(edges)]
        if not self.rate:
            names = [f"band_{number}" for number in range(1, len(edges))]
        # The index of each band's first line; the last band also gets the line at its upper edge.
        lines = np.ceil(edges * samples / rate - 1e-9).astype(int)
        lines[-1] = int(edges[-1] * samples / rate + 1e-9) + 1
        require(
            (np.diff(lines) > 0).all(),
            f"Signals of {samples:,} samples are too short for bands this narrow. Raise dataset.window, "
            "or choose fewer or wider preprocessing.bands.",
        )

        def decibels(centred: Floats, filled: Floats) -> Floats:
            density = periodogram(centred, window="hann", detrend=False)[1]
            power = np.add.reduceat(density[:, : lines[-1]], lines[:-1], axis=1) / samples
            return 10 * np.log10(power / filled + _SILENCE)

        return _in_blocks(dataset.signals[:, channel], decibels, names)


@dataclass(frozen=True, kw_only=True)
class Envelope(Features):
    """How strongly the signal's amplitude pulses at each defect frequency and at its harmonics.

    A defect in a bearing or a gear strikes at a known frequency, and each strike makes the machine ring
    at a much higher one. The envelope is the amplitude of that ringing. Each defect frequency gives one
    feature: the root of the summed squares of the envelope spectrum's peaks at its harmonics, divided by
    the envelope's mean. It depends neither on how loud the signal is, nor on how the harmonics share the
    energy, which changes as a defect grows. A harmonic that coincides with one of another frequency
    cannot tell the two defects apart, and is left out.

    Attributes:
        frequencies: The defect frequencies in Hz.
        harmonics: How many multiples of each to measure; 1 is the frequency alone.
        band: The lowest and highest frequency of the ringing in Hz. By default it is all that lies above
            the highest harmonic, so that the shaft's own slow vibration is left out.
        tolerance: The share by which a peak may miss its frequency, as the speed varies and bearings slip.
        rate: Samples a second; taken from the training data.

    Example:
        >>> t = np.arange(4000) / 8000
        >>> ringing = (1 + 0.5 * np.sin(2 * np.pi * 80 * t)) * np.sin(2 * np.pi * 2000 * t)
        >>> data = Dataset(X=pd.DataFrame(index=[0]), signals=ringing[None, None], channels=("x",))
        >>> Envelope(frequencies=[80, 130], rate=8000).compute(data, 0, None).round(2)
           envelope_80_Hz  envelope_130_Hz
        0             0.5              0.0
    """

    frequencies: Sequence[float]
    harmonics: int = 3
    band: Sequence[float] | None = None
    tolerance: float = 0.02
    rate: float | None = None

    def __post_init__(self) -> None:
        require(
            len(self.frequencies) and min(self.frequencies) > 0 and _rising(sorted(self.frequencies)),
            f"preprocessing.frequencies is {list(self.frequencies)}. List different defect frequencies in "
            "Hz, such as [81.1,118.9].",
        )
        most = max(1, MAX_FEATURES // len(self.frequencies))
        require(
            1 <= self.harmonics <= most, f"preprocessing.harmonics is {self.harmonics}; choose 1 to {most:,}."
        )
        require(
            self.band is None or (len(self.band) == 2 and _rising(self.band)),
            f"preprocessing.band is {self.band}. Give the lowest and highest Hz, such as [2000,5000].",
        )
        require(0 <= self.tolerance < 0.5, f"preprocessing.tolerance is {self.tolerance}; try 0.02 for 2 %.")

    def resolved(self, dataset: Dataset) -> Self:
        """See `Features.resolved`."""
        if self.rate is not None:
            return self
        assert dataset.signals is not None
        rate, lowest = _rate(dataset, "preprocessing.frequencies"), min(self.frequencies)
        _require_below_nyquist(self._highest(), rate, "preprocessing.frequencies with their harmonics")
        if self.band is not None:
            _require_below_nyquist(self.band[1], rate, "preprocessing.band")
            require(
                self.band[1] - self.band[0] > self._highest(),
                f"preprocessing.band is narrower than the {self._highest():g} Hz that its envelope shows. "
                "Widen it, or lower preprocessing.harmonics.",
            )
        needed = int(np.ceil(_FEWEST_PERIODS * rate / lowest))
        require(
            dataset.signals.shape[2] >= needed,
            f"Signals of {dataset.signals.shape[2]:,} samples at {rate:g} Hz are too short to show "
            f"{lowest:g} Hz. Set dataset.window to {needed:,} or more; {4 * needed:,} is better.",
        )
        return replace(self, rate=rate)

    def compute(self, dataset: Dataset, channel: int, wanted: Sequence[str] | None) -> pd.DataFrame:
        """See `Features.compute`."""
        from scipy import fft, signal

        assert dataset.signals is not None and self.rate is not None
        samples = dataset.signals.shape[2]
        low, high = self.band or (min(self._highest(), self.rate / 4), self.rate / 2)
        carriers = fft.rfftfreq(samples, 1 / self.rate)
        passed = (carriers >= low) & (carriers <= high)
        taper, size = signal.get_window("hann", samples), fft.next_fast_len(_PADDING * samples, real=True)
        multiples = np.outer(self.frequencies, range(1, self.harmonics + 1))
        centres, telling = multiples.ravel() * size / self.rate, self._telling(multiples).ravel()
        lines = [slice(round(c * (1 - self.tolerance)), round(c * (1 + self.tolerance)) + 1) for c in centres]

        def depths(centred: Floats, filled: Floats) -> Floats:
            # The analytic signal of the band, as in `scipy.signal.hilbert`, with no second transform.
            envelope = np.abs(fft.ifft(fft.rfft(centred) * passed, samples))
            level = envelope.mean(axis=1, keepdims=True)
            spectrum = np.abs(fft.rfft((envelope - level) * taper, size))
            peaks = np.column_stack([spectrum[:, near].max(axis=1) for near in lines])
            families = np.linalg.norm((peaks * telling).reshape(len(peaks), -1, self.harmonics), axis=2)
            return 2 * families / taper.sum() / np.maximum(level, _SILENCE)

        names = [f"envelope_{frequency:.10g}_Hz" for frequency in self.frequencies]
        return _in_blocks(dataset.signals[:, channel], depths, names)

    def _telling(self, multiples: Floats) -> np.ndarray:
        """Which of the (frequencies, harmonics) lines count: not those that two defects would share."""
        telling = np.ones(multiples.shape, bool)
        for index, own in enumerate(multiples):
            others = np.delete(multiples, index, axis=0).ravel()
            telling[index, 1:] = [
                (abs(line - others) > self.tolerance * (line + others)).all() for line in own[1:]
            ]
        return telling

    def _highest(self) -> float:
        return max(self.frequencies) * self.harmonics * (1 + self.tolerance)


def _in_blocks(series: Floats, compute: Callable[[Floats, Floats], Floats], names: list[str]) -> pd.DataFrame:
    """Apply `compute` to the centred series, with 0 for a gap, and to the share of each that is no gap."""
    table = np.empty((len(series), len(names)))
    step = max(1, _BLOCK // series.shape[1])
    with np.errstate(all="ignore"):
        for start in range(0, len(series), step):
            block = series[start : start + step]
            present = np.isfinite(block)
            count = present.sum(axis=1, keepdims=True)
            mean = block.sum(axis=1, keepdims=True, where=present) / count
            values = compute(np.where(present, block - mean, 0), count / series.shape[1])
            table[start : start + step] = np.where(count > 0, values, np.nan)
    return pd.DataFrame(table, columns=names, copy=False)


def _rate(dataset: Dataset, option: str) -> float:
    if dataset.rate is None:
        raise UserError(
            f"{option} is in Hz, but the files do not all state one sampling rate. Set dataset.rate to their "
            "samples a second, or dataset.resample if they differ."
        )
    return dataset.rate


def _require_below_nyquist(frequency: float, rate: float, option: str) -> None:
    require(
        frequency <= rate / 2 * (1 + 1e-6),
        f"{option}: {frequency:g} Hz is past the {rate / 2:g} Hz that {rate:g} samples a second can show. "
        "Choose lower frequencies, or check the sampling rate.",
    )


def _rising(values: Sequence[float]) -> bool:
    return bool(values[0] >= 0 and np.isfinite(values).all() and (np.diff(values) > 0).all())
