"""The kinds of data on which `simulate_verdicts` tries the splits, the audit and the intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.splitting.protocols import Auto, Holdout, Protocol

ROWS, INPUTS = 600, 4

Draw = Callable[[np.random.Generator, int], Dataset]
"""Gives `size` times as many rows as a run has, with labels that are unrelated to the inputs."""


def _table(values: Floats, labels: np.ndarray, **fields: object) -> Dataset:
    return Dataset(X=pd.DataFrame(values), y=labels.astype(int), **fields)  # type: ignore[arg-type]


def independent(rng: np.random.Generator, size: int) -> Dataset:
    """A fifth of the rows are faults."""
    return _table(rng.normal(size=(size * ROWS, INPUTS)), rng.random(size * ROWS) < 0.2)


def rare(rng: np.random.Generator, size: int) -> Dataset:
    """Ten faults."""
    return _table(rng.normal(size=(size * ROWS, INPUTS)), np.arange(size * ROWS) % (ROWS // 10) == 0)


def rare_third(rng: np.random.Generator, size: int) -> Dataset:
    """Two large classes, and a third of five rows."""
    labels = np.where(np.arange(size * ROWS) % (ROWS // 5), np.arange(size * ROWS) % 2, 2)
    return _table(rng.normal(size=(size * ROWS, INPUTS)), labels, classes=("ok", "worn", "cracked"))


def _episodes(rng: np.random.Generator, rows: int) -> np.ndarray:
    """One episode of 15 rows somewhere in each 60."""
    within = np.arange(60) - rng.integers(1, 45, size=(rows // 60, 1))
    return ((within >= 0) & (within < 15)).ravel()


def autocorrelated(rng: np.random.Generator, size: int) -> Dataset:
    """Ten episodes in a log with no clock, whose neighbouring rows correlate at 0.97."""
    steps = rng.normal(size=(size * ROWS + 200, INPUTS))
    values = lfilter([np.sqrt(1 - 0.97**2)], [1, -0.97], steps, axis=0)[200:]
    return _table(values, _episodes(rng, size * ROWS))


def drifting(rng: np.random.Generator, size: int) -> Dataset:
    """Ten episodes in a log with a clock, whose inputs are random walks."""
    values = rng.normal(size=(size * ROWS, INPUTS)).cumsum(axis=0) / np.sqrt(ROWS / 6)
    return _table(values, _episodes(rng, size * ROWS), time=np.arange(size * ROWS, dtype=float))


def drifting_rate(rng: np.random.Generator, size: int) -> Dataset:
    """Lone faults that are common in some periods and rare in others, and noisy inputs that drift."""
    walks = rng.normal(size=(size * ROWS, INPUTS)).cumsum(axis=0) / np.sqrt(ROWS / 6)
    rate = 0.15 + 0.14 * np.sin(np.arange(size * ROWS) / 40 + 2 * np.pi * rng.random())
    return _table(walks + 0.5 * rng.normal(size=walks.shape), rng.random(size * ROWS) < rate)


def _fleet(rng: np.random.Generator, size: int, machines: int = 20) -> tuple[Floats, Ints]:
    groups = np.arange(size * ROWS) // (ROWS // machines)
    offsets = rng.normal(size=(size * machines, INPUTS))[groups]
    return 0.9 * offsets + 0.44 * rng.normal(size=(size * ROWS, INPUTS)), groups


def grouped(rng: np.random.Generator, size: int) -> Dataset:
    """Twenty machines that differ, of which eight are faulty throughout."""
    values, groups = _fleet(rng, size)
    return _table(values, groups % 5 < 2, machines=groups)


def few_machines(rng: np.random.Generator, size: int) -> Dataset:
    """Six machines that differ, of which three are faulty throughout."""
    values, groups = _fleet(rng, size, 6)
    return _table(values, groups % 2, machines=groups)


def grouped_mixed(rng: np.random.Generator, size: int) -> Dataset:
    """Twenty machines that differ, each with some faults."""
    values, groups = _fleet(rng, size)
    return _table(values, rng.random(len(groups)) < 0.3, machines=groups)


def jumbled(rng: np.random.Generator, size: int) -> Dataset:
    """Twenty machines whose rows are in no order. Their fault rates differ, a little or a lot."""
    values, groups = _fleet(rng, size)
    rates = 0.3 + rng.uniform(0.05, 0.3) * rng.choice([-1, 1], groups.max() + 1)
    drawn = _table(values, rng.random(len(groups)) < rates[groups], machines=groups)
    return drawn.take(rng.permutation(len(groups)))


def own_ways(rng: np.random.Generator, size: int) -> Dataset:
    """Ten machines whose rows are in no order. Each shows each class in a way of its own."""
    values, groups = _fleet(rng, size)
    return _table(values, groups % 2, machines=groups // 2).take(rng.permutation(len(groups)))


def shared_events(rng: np.random.Generator, size: int) -> Dataset:
    """Five machines in the same weather, which all have the same ten episodes."""
    site = autocorrelated(rng, size)
    assert site.y is not None
    rows = np.tile(np.arange(len(site)), 5)
    values = 0.9 * site.X.to_numpy()[rows] + 0.44 * rng.normal(size=(len(rows), INPUTS))
    return _table(values, site.y[rows], machines=np.arange(len(rows)) // len(site), time=1.7e9 + 600 * rows)


def shared_by_some(rng: np.random.Generator, size: int) -> Dataset:
    """Ten machines that differ, in the same weather, of which four have the same five episodes."""
    site = autocorrelated(rng, 1)
    assert site.y is not None
    groups, rows = np.divmod(np.arange(5 * size * ROWS), ROWS // 2)
    offsets = rng.normal(size=(10 * size, INPUTS))[groups]
    values = 0.5 * site.X.to_numpy()[rows] + 0.77 * offsets + 0.4 * rng.normal(size=offsets.shape)
    return _table(values, site.y[rows] * (groups % 10 < 4), machines=groups, time=1.7e9 + 600 * rows)


def interleaved(rng: np.random.Generator, size: int) -> Dataset:
    """Three machines in one log, each with a drift and ten episodes of its own."""
    logs = [autocorrelated(rng, size) for _ in range(3)]
    values = np.stack([log.X.to_numpy() for log in logs], axis=1).reshape(-1, INPUTS)
    labels = np.stack(
        [np.roll(np.asarray(log.y), 20 * turn) for turn, log in enumerate(logs)], axis=1
    ).ravel()
    return _table(values, labels, machines=np.arange(len(labels)) % 3)


@dataclass(frozen=True)
class Scenario:
    """A kind of data and a protocol. A real fault moves one input by `shift` standard deviations.

    Attributes:
        independent: Whether its rows' order means nothing, which a user may say.
        idle: How many sensors of pure noise join the file.
    """

    draw: Draw
    protocol: Protocol
    shift: float | None = 2.5
    independent: bool = False
    idle: int = 0


SCENARIOS = {
    "independent rows": Scenario(independent, Auto(), independent=True),
    "ten faults": Scenario(rare, Auto(), independent=True),
    "a third class of five rows": Scenario(rare_third, Auto(), independent=True),
    "a log with no clock": Scenario(autocorrelated, Auto()),
    "a drifting log": Scenario(drifting, Auto(), shift=None),  # it has no new period like the last
    "lone faults at a drifting rate": Scenario(drifting_rate, Auto(), shift=None),
    "faulty machines": Scenario(grouped, Auto()),
    "three faulty machines of six": Scenario(few_machines, Auto()),
    "faults on each machine": Scenario(grouped_mixed, Auto()),
    "machines in no order, beside 40 idle sensors": Scenario(jumbled, Auto(), idle=40),
    "each machine's own way of showing a class": Scenario(own_ways, Auto()),
    "the same faults on all machines": Scenario(shared_events, Auto()),
    "the same faults on four machines of ten": Scenario(shared_by_some, Auto()),
    "three machines in one log": Scenario(interleaved, Auto()),
    "faults on each machine, holdout": Scenario(grouped_mixed, Holdout()),
    "faulty machines, holdout": Scenario(grouped, Holdout()),
}
