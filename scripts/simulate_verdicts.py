"""Measures how often intervals cover the truth, and how often the verdict finds a fault that is not there.

    python -m scripts.simulate_verdicts [--runs N]

Each run draws a small data set and writes it to a file, with meaningless names, in any order of columns and
beside two irrelevant ones. The file is read and split as `qexp` does by default. Its user answers what is
asked, and volunteers only that independent rows with real faults may be shuffled. Two plain models score the
sensors, and any column of machines that is left among the inputs. The truth is the folds' mean score on a
large new sample: other machines, or another period.
"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.sources.table import Table
from qexp.evaluation.audit import open_questions
from qexp.evaluation.scores.intervals import paired_difference
from qexp.evaluation.scores.metrics import FoldMetrics, FoldScores
from qexp.evaluation.scores.scorecards import scorecard
from qexp.evaluation.splitting.splits import Problem
from qexp.evaluation.summarise import evidence_of
from qexp.evaluation.summary import Summary
from qexp.evaluation.verdict import is_detected
from qexp.questions import OpenQuestions, Question
from scripts.verdict_scenarios import INPUTS, SCENARIOS, Scenario

# The new sample has ten times the machines or episodes, and is thinned to so many rows.
FRESH, FRESH_ROWS = 10, 6000
METRICS = ("f1", "roc_auc", "false_alarm_rate")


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


def disguised(
    drawn: Dataset, shift: float, idle: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows as a table whose names mean nothing, and the name that each column was given.

    Args:
        idle: How many sensors of pure noise join the table.
    """
    values, labels = _shifted(drawn, shift)
    table = pd.DataFrame(np.hstack([values, rng.normal(size=(len(labels), idle))]).round(4)).assign(
        label=np.array(drawn.classes)[labels],
        colour=rng.choice(["red", "green", "blue", "grey"], len(labels)),
        die=rng.integers(1, 7, len(labels)),
    )
    if drawn.machines is not None:
        numbers = pd.Series(rng.permutation(drawn.machines.max() + 1)[drawn.machines])
        table["machine"] = numbers if rng.random() < 0.5 else "q" + numbers.astype(str)
    if drawn.time is not None:
        table["time"] = pd.to_datetime(drawn.time, unit="s") if drawn.dated else drawn.time
    words = rng.permutation([f"zq{first}{second}" for first, second in product("bcdfghjkx", repeat=2)])
    names = dict(zip(map(str, table), map(str, words), strict=False))
    return table.set_axis(list(names.values()), axis=1).sort_index(axis=1), names


def answered(path: Path, options: dict[str, Any], truth: set[str]) -> tuple[Dataset, bool]:
    """The file's rows once no question is open, and whether any was asked.

    Args:
        options: Those of `Table`.
        truth: The settings that are true of the file. Any other column is an ordinary input.
    """
    for turn in range(5):
        try:
            data = Table(path=str(path), **options).load()
            questions = open_questions(data, anomaly=False)
        except OpenQuestions as stop:
            questions = list(stop.questions)
        if not questions:
            return data, turn > 0
        for question in questions:
            options = _with_answer(options, question, truth)
    raise OpenQuestions(questions)


def _with_answer(options: dict[str, Any], question: Question, truth: set[str]) -> dict[str, Any]:
    offered = [word for answer in question.answers for word in answer.settings]
    chosen = [word for word in offered if word in truth] or [word for word in offered if ".keep=" in word]
    key, value = chosen[0].removeprefix("dataset.").split("=")
    if key == "keep":
        return options | {key: [*options.get(key, []), *value.strip("[]").split(",")]}
    return options | {key: {"true": True, "false": False}.get(value, value)}


def run_once(scenario: Scenario, shift: float, seed: int, folder: Path) -> dict[str, list[float]]:
    """Whether each interval covered the truth, a question was asked and a fault was said to be detected."""
    rng = np.random.default_rng(seed)
    drawn, new = scenario.draw(rng, 1), scenario.draw(rng, FRESH)
    fresh, fresh_labels = _shifted(new.take(rng.permutation(len(new))[:FRESH_ROWS]), shift)
    table, names = disguised(drawn, shift, scenario.idle, rng)
    table.to_csv(folder / "rows.csv", index=False)
    options = {"label": names["label"]} | ({"time": "none"} if scenario.independent and shift else {})
    truth = {f"dataset.group={names.get('machine')}", f"dataset.time={names.get('time')}"}
    data, asked = answered(folder / "rows.csv", options, truth | {"dataset.side_by_side=false"})

    assert data.y is not None
    values, labels = data.X[[names[str(column)] for column in range(INPUTS)]].to_numpy(), data.y
    if names.get("machine") in data.X:  # the models get it too, and no new machine has a known name
        known = pd.get_dummies(data.X[names["machine"]]).to_numpy(float)
        values, fresh = np.hstack([values, known]), np.pad(fresh, [(0, 0), (0, known.shape[1])])
    fresh_labels = np.array([data.classes.index(name) for name in drawn.classes])[fresh_labels]
    protocol, classes = scenario.protocol.resolve(data), len(data.classes)
    problem = Problem(data=data, table=data.X, labels=labels, normal_only=False, seed=seed)
    splits = [split for split in protocol.split(problem) if len(split.test)]
    evidence = evidence_of(data, splits[0], np.concatenate([split.test for split in splits]))
    ratio = float(np.mean([split.test_train_ratio for split in splits]))
    found, cards, truths = defaultdict(list), [], []
    for model in nearest_row, nearest_mean:
        folds, later = [], []
        for number, split in enumerate(splits):
            learnt = values[split.train], labels[split.train]
            folds.append(_scored(model(*learnt, values[split.test]), labels[split.test], split.test, number))
            on_new = _scored(model(*learnt, fresh), fresh_labels, np.arange(len(fresh)), number)
            later.append(FoldMetrics(on_new, classes).values)
        cards.append(scorecard(folds, classes, ratio, units=splits[0].units))
        truths.append(pd.DataFrame(later).mean().to_dict() | ({} if shift else {"roc_auc": 0.5}))
        for metric in METRICS if scenario.shift else ["roc_auc"]:
            estimate = cards[-1].metrics[metric]
            found[metric].append(estimate.low <= truths[-1][metric] <= estimate.high)
    metric = "f1" if shift else "roc_auc"
    gap = paired_difference([(cards[0].metrics[metric], cards[1].metrics[metric])])
    found["difference"].append(gap.low <= truths[0][metric] - truths[1][metric] <= gap.high)
    summary = Summary.model_construct(
        task="classification",
        quantum=False,
        leaking=False,
        split_hash="",
        data_hash="",
        model=cards[0],
        references={"nearest_mean": cards[1]},
        evidence=evidence,
        classes=list(data.classes),
    )
    found["detected"].append(is_detected(summary))
    found["width"] = [card.metrics["roc_auc"].high - card.metrics["roc_auc"].low for card in cards]
    found["asked"].append(asked)
    return found


def rates(scenario: Scenario, shift: float, runs: int) -> dict[str, float]:
    """The means of `run_once` over runs that are seeded from 0."""
    with TemporaryDirectory() as folder:
        found = [run_once(scenario, shift, seed, Path(folder)) for seed in range(runs)]
    return {name: float(np.mean([run[name] for run in found])) for name in found[0]}


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=40, help="for each row of the table")
    runs, columns = parser.parse_args().runs, [*METRICS, "difference", "asked", "detected"]
    print("| Data | Labels | F1 | ROC AUC | False alarms | Difference | Asked | Detected | Width |")
    print("|---" * 9 + "|")
    for name, scenario in SCENARIOS.items():
        for shift in filter(lambda shift: shift is not None, [0, scenario.shift]):
            found = rates(scenario, shift or 0, runs)
            cells = [f"{100 * found[column]:.0f} %" if column in found else "" for column in columns]
            cells = [name, "real" if shift else "meaningless", *cells, f"{found['width']:.3f}"]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
