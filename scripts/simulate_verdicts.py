"""Measures how often intervals cover the truth, and how often the verdict finds a fault that is not there.

    python -m scripts.simulate_verdicts [--runs N]

Each run draws a small data set, splits it as `qexp` does by default, and scores it with two plain models. The
truth is the mean score of the folds' models on a large new sample: other machines, or another period.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.evaluation.scores.intervals import paired_difference
from qexp.evaluation.scores.metrics import FoldMetrics, FoldScores
from qexp.evaluation.scores.scorecards import scorecard
from qexp.evaluation.splitting.evidence import evidence_of
from qexp.evaluation.splitting.protocols import Auto, Holdout, Protocol
from qexp.evaluation.splitting.splits import Problem
from qexp.evaluation.summary import Summary
from qexp.evaluation.verdict import is_detected

ROWS, INPUTS, FRESH = 600, 4, 10
METRICS = ("f1", "roc_auc", "false_alarm_rate")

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
    return _table(values, groups % 5 < 2, groups=groups)


def few_machines(rng: np.random.Generator, size: int) -> Dataset:
    """Six machines that differ, of which three are faulty throughout."""
    values, groups = _fleet(rng, size, 6)
    return _table(values, groups % 2, groups=groups)


def grouped_mixed(rng: np.random.Generator, size: int) -> Dataset:
    """Twenty machines that differ, each with some faults."""
    values, groups = _fleet(rng, size)
    return _table(values, rng.random(len(groups)) < 0.3, groups=groups)


def shared_events(rng: np.random.Generator, size: int) -> Dataset:
    """Five machines in the same weather, which all have the same ten episodes."""
    site = autocorrelated(rng, size)
    assert site.y is not None
    rows = np.tile(np.arange(len(site)), 5)
    values = 0.9 * site.X.to_numpy()[rows] + 0.44 * rng.normal(size=(len(rows), INPUTS))
    return _table(values, site.y[rows], groups=np.arange(len(rows)) // len(site), time=1.7e9 + 600 * rows)


def shared_by_some(rng: np.random.Generator, size: int) -> Dataset:
    """Ten machines that differ, in the same weather, of which four have the same five episodes."""
    site = autocorrelated(rng, 1)
    assert site.y is not None
    groups, rows = np.divmod(np.arange(5 * size * ROWS), ROWS // 2)
    offsets = rng.normal(size=(10 * size, INPUTS))[groups]
    values = 0.5 * site.X.to_numpy()[rows] + 0.77 * offsets + 0.4 * rng.normal(size=offsets.shape)
    return _table(values, site.y[rows] * (groups % 10 < 4), groups=groups, time=1.7e9 + 600 * rows)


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
    """A kind of data and a protocol. A real fault moves one input by `shift` standard deviations."""

    draw: Draw
    protocol: Protocol
    shift: float | None = 2.5


SCENARIOS = {
    "independent rows": Scenario(independent, Auto()),
    "ten faults": Scenario(rare, Auto()),
    "a third class of five rows": Scenario(rare_third, Auto()),
    "a log with no clock": Scenario(autocorrelated, Auto()),
    "a drifting log": Scenario(drifting, Auto(), shift=None),  # it has no new period like the last
    "lone faults at a drifting rate": Scenario(drifting_rate, Auto(), shift=None),
    "faulty machines": Scenario(grouped, Auto()),
    "three faulty machines of six": Scenario(few_machines, Auto()),
    "faults on each machine": Scenario(grouped_mixed, Auto()),
    "the same faults on all machines": Scenario(shared_events, Auto()),
    "the same faults on four machines of ten": Scenario(shared_by_some, Auto()),
    "three machines in one log": Scenario(interleaved, Auto()),
    "faults on each machine, holdout": Scenario(grouped_mixed, Holdout()),
    "faulty machines, holdout": Scenario(grouped, Holdout()),
}


def nearest_mean(train: Floats, labels: Ints, rows: Floats) -> Floats:
    """(rows, classes): the less far from a class's mean, the higher."""
    means = np.array([train[labels == label].mean(axis=0) for label in np.unique(labels)])
    return -cdist(rows, means, "sqeuclidean")


def nearest_row(train: Floats, labels: Ints, rows: Floats) -> Floats:
    """(rows, classes): the less far from a class's nearest row, the higher. It would profit by any leak."""
    return -np.column_stack([cdist(rows, train[labels == label]).min(axis=1) for label in np.unique(labels)])


def _scored(closeness: Floats, labels: Ints, rows: Ints, fold: int) -> FoldScores:
    margins = closeness - closeness.mean(axis=1, keepdims=True)
    places = {"repeat": np.zeros_like(rows), "fold": np.full_like(rows, fold), "row": rows}
    scores = {f"score_{label}": column for label, column in enumerate(margins.T)}
    return places | scores | {"label": labels, "score": margins[:, 1], "prediction": margins.argmax(axis=1)}


def _shifted(data: Dataset, shift: float) -> tuple[Floats, Ints]:
    assert data.y is not None
    moves = np.vstack([np.zeros(INPUTS), shift * np.eye(INPUTS)])
    return data.X.to_numpy() + moves[data.y], data.y


def run_once(scenario: Scenario, shift: float, seed: int) -> dict[str, list[bool]]:
    """Whether each interval covered the truth, and whether a fault was said to be detected."""
    rng = np.random.default_rng(seed)
    drawn = scenario.draw(rng, 1)
    values, labels = _shifted(drawn, shift)
    fresh, fresh_labels = _shifted(scenario.draw(rng, FRESH), shift)
    data = replace(drawn, X=pd.DataFrame(values))
    protocol, classes = scenario.protocol.resolve(data), len(data.classes)
    problem = Problem(data=data, table=data.X, labels=labels, normal_only=False, seed=seed)
    splits = [split for split in protocol.split(problem) if len(split.test)]
    units, evidence = evidence_of(data, protocol.name, np.concatenate([split.test for split in splits]))
    ratio = float(np.mean([len(split.test) / (len(data) - len(split.test)) for split in splits]))
    found, cards, truths = defaultdict(list), [], []
    for model in nearest_row, nearest_mean:
        folds, later = [], []
        for number, split in enumerate(splits):
            learnt = values[split.train], labels[split.train]
            folds.append(_scored(model(*learnt, values[split.test]), labels[split.test], split.test, number))
            new = _scored(model(*learnt, fresh), fresh_labels, np.arange(len(fresh)), number)
            later.append(FoldMetrics(new, classes).values)
        cards.append(scorecard(folds, classes, ratio, units=units))
        truths.append(pd.DataFrame(later).mean().to_dict() | ({} if shift else {"roc_auc": 0.5}))
        for metric in METRICS if scenario.shift else ["roc_auc"]:
            estimate = cards[-1].metrics[metric]
            found[metric].append(estimate.low <= truths[-1][metric] <= estimate.high)
    metric = "f1" if shift else "roc_auc"
    gap = paired_difference([(cards[0].metrics[metric], cards[1].metrics[metric])])
    found["difference"].append(gap.low <= truths[0][metric] - truths[1][metric] <= gap.high)
    summary = Summary.model_construct(
        model=cards[0], references={"nearest_mean": cards[1]}, evidence=evidence, classes=list(data.classes)
    )
    found["detected"].append(is_detected(summary))
    return found


def rates(scenario: Scenario, shift: float, runs: int) -> dict[str, float]:
    """The share of the runs, seeded from 0, in which each interval covered and a fault was detected."""
    found = [run_once(scenario, shift, seed) for seed in range(runs)]
    return {name: float(np.mean([run[name] for run in found])) for name in found[0]}


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200, help="for each row of the table")
    runs, columns = parser.parse_args().runs, [*METRICS, "difference", "detected"]
    print("| Data | Labels | F1 | ROC AUC | False alarms | Difference | Detected |\n|" + "---|" * 7)
    for name, scenario in SCENARIOS.items():
        for shift in filter(lambda shift: shift is not None, [0, scenario.shift]):
            found = rates(scenario, shift or 0, runs)
            cells = [f"{100 * found[column]:.0f} %" if column in found else "" for column in columns]
            print("|", " | ".join([name, "real" if shift else "meaningless", *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
