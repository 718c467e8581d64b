"""Simulated data sets, which need no files and come in any size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp import progress
from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.plan import Plan, SeriesPlan
from qexp.data.reading.files import PlanReader
from qexp.data.reading.series import min_max
from qexp.data.statistics import NAMES, statistics
from qexp.data.tabular.options import MAX_CELLS
from qexp.errors import require

_BLOCK = 512  # rows simulated at a time


def _check(rows: int, share: float, seed: int, *, option: str, most: int) -> None:
    require(10 <= rows <= most, f"dataset.rows is {rows:,}; choose from 10 to {most:,}.")
    require(0 < share < 1, f"dataset.{option} is {share}; choose a share between 0 and 1, such as 0.2.")
    require(seed >= 0, f"dataset.seed is {seed}; choose 0 or more.")


def _labels(rows: int, share: float, rng: np.random.Generator) -> Ints:
    positives = min(max(round(rows * share), 1), rows - 1)
    return (rng.permutation(rows) < positives).astype(np.int64)


def _blocks(rows: int) -> Iterator[slice]:
    with progress.bar("Simulating", rows) as advance:
        for start in range(0, rows, _BLOCK):
            yield slice(start, start + _BLOCK)
            advance(min(_BLOCK, rows - start))


@dataclass(frozen=True, kw_only=True)
class Bearings:
    """The nine statistics of simulated vibration, each row a window from a different machine.

    Every machine has broadband noise that grows with its load, shaft imbalance and a sensor offset.
    In a faulty one each ball strikes a defect in the outer race, and each strike rings the housing.

    Attributes:
        rows: Number of windows.
        fault_share: Share of them with a defect.
        severity: Typical height of a strike, in standard deviations of the noise.
        seed: Seed of the simulation, apart from the experiment's.
    """

    rows: int = 1000
    fault_share: float = 0.2
    severity: float = 3.7
    seed: int = 0

    RATE = 12_000  # Hz
    WINDOW = 512
    STRIKES_PER_TURN = 3.585  # the outer race of a 6205 bearing, as on the CWRU rig

    def __post_init__(self) -> None:
        _check(self.rows, self.fault_share, self.seed, option="fault_share", most=20_000_000)
        require(0 <= self.severity <= 1000, f"dataset.severity is {self.severity}; choose from 0 to 1000.")

    def load(self) -> Dataset:
        rng = np.random.default_rng(self.seed)
        y = _labels(self.rows, self.fault_share, rng)
        table = np.empty((self.rows, len(NAMES)))
        for block in _blocks(self.rows):
            table[block] = statistics(self.vibration(y[block], rng))
        X = pd.DataFrame(table, columns=NAMES, copy=False)
        notes = ("These bearings are simulated: a score here says nothing about real machines.",)
        return Dataset(X=X, y=y, notes=notes, ordered=False, reader=PlanReader.of(X))

    def vibration(self, y: Ints, rng: np.random.Generator) -> Floats:
        """(rows, WINDOW) acceleration in g, with a defect where the (rows,) labels are 1."""

        def draw(low: float, high: float, rows: int = len(y)) -> np.ndarray:
            return rng.uniform(low, high, (rows, 1)).astype(np.float32)

        t = np.arange(self.WINDOW, dtype=np.float32) / self.RATE
        shaft, noise = draw(1730, 1797) / 60, draw(0.06, 0.08)
        x = noise * rng.standard_normal((len(y), self.WINDOW), dtype=np.float32)
        x += draw(0.02, 0.04) + draw(0.005, 0.03) * np.sin(2 * np.pi * (shaft * t + draw(0, 1)))

        faulty = np.flatnonzero(y)
        n = len(faulty)
        period = 1 / (self.STRIKES_PER_TURN * shaft[faulty] * draw(0.98, 1.02, n))  # the balls slip
        since_strike = (t + period * draw(0, 1, n)) % period
        height = self.severity * noise[faulty] * rng.lognormal(0, 0.35, (n, 1)).astype(np.float32)
        resonance, damping = 2 * np.pi * draw(2500, 3500, n), draw(0.04, 0.08, n)
        x[faulty] += height * np.exp(-damping * resonance * since_strike) * np.sin(resonance * since_strike)
        return x.astype(np.float64)


@dataclass(frozen=True, kw_only=True)
class Transits:
    """Light curves of simulated stars, each scaled to [-1, 1].

    Every star has photon noise, a slow swing from its spots and perhaps a flare. A planet dims its
    star briefly once in each orbit.

    Attributes:
        rows: Number of stars.
        samples: Length of each curve.
        planet_share: Share of the stars with a planet.
        depth: Typical depth of a transit, in standard deviations of the noise.
        seed: Seed of the simulation, apart from the experiment's.
    """

    rows: int = 300
    samples: int = 400
    planet_share: float = 0.1
    depth: float = 4.0
    seed: int = 0

    def __post_init__(self) -> None:
        require(
            50 <= self.samples <= 100_000, f"dataset.samples is {self.samples}; choose from 50 to 100,000."
        )
        _check(self.rows, self.planet_share, self.seed, option="planet_share", most=MAX_CELLS // self.samples)
        require(0 <= self.depth <= 1000, f"dataset.depth is {self.depth}; choose from 0 to 1000.")

    def load(self) -> Dataset:
        rng = np.random.default_rng(self.seed)
        y = _labels(self.rows, self.planet_share, rng)
        signals = np.empty((self.rows, 1, self.samples))
        for block in _blocks(self.rows):
            signals[block, 0] = min_max(self.flux(y[block], rng))
        columns = [f"FLUX.{sample + 1}" for sample in range(self.samples)]  # as Kepler's files name them
        return Dataset(
            X=pd.DataFrame(index=pd.RangeIndex(self.rows)),
            signals=signals,
            channels=tuple(SeriesPlan.channels),
            y=y,
            classes=("no planet", "planet"),
            ordered=False,
            notes=("These stars are simulated: a score here says nothing about real light curves.",),
            reader=PlanReader(plan=Plan(inputs=columns, series=SeriesPlan(normalise=True))),
        )

    def flux(self, y: Ints, rng: np.random.Generator) -> Floats:
        """(rows, samples) brightness in units of the noise, with a planet where the (rows,) labels are 1."""

        def draw(low: float, high: float) -> Floats:
            return rng.uniform(low, high, (len(y), 1))

        t = np.linspace(0, 1, self.samples)
        flux = rng.standard_normal((len(y), self.samples))
        flux += draw(0, 3) * np.sin(2 * np.pi * (draw(0.5, 6) * t + draw(0, 1)))
        since_flare = t - draw(0, 5)  # within the curve for a fifth of the stars
        flux += draw(2, 8) * (since_flare >= 0) * np.exp(-np.abs(since_flare) / draw(0.003, 0.01))
        period, half_duration = draw(0.12, 0.4), draw(0.006, 0.014) + 0.5 / self.samples
        from_centre = ((t + period * draw(0, 1)) % period - period / 2) / half_duration
        darkened = np.sqrt(np.clip(1 - from_centre**2, 0, 1))  # a star is dimmer towards its limb
        return flux - y[:, None] * self.depth * rng.lognormal(0, 0.3, (len(y), 1)) * darkened
