"""What an experiment produces: per-row scores, and what was fitted and chosen on each fold."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from qexp.architectures.base import Task
from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.detector.decisions import Decision, fault_scores
from qexp.detector.detector import Detector
from qexp.evaluation.scores.metrics import FoldScores, as_table, joined
from qexp.evaluation.splitting.splits import Split
from qexp.evaluation.training.folds import Rows
from qexp.learning.scorers import Scorer

PERCENTILES = (70, 95, 99)


@dataclass(eq=False, kw_only=True)
class Result:
    """Collects each fold's scores: the model's, the references', and the model's under each noise setting.

    The attributes that `Summary` also has are described there.

    Attributes:
        split: The first fold's, whose units and description hold for all.
        shuffling: See `Evidence`.
        disagreements: For each fold, the largest gap between the batched engine and Aer.
        seconds: How long each fold's fit took.
        scorer: The first fold's fitted model.
    """

    data: Dataset
    data_hash: str
    task: Task
    leaking: bool
    split: Split
    test_train_ratio: float
    shuffling: str = ""
    protocol: str | None = None
    requested_false_alarm_rate: float | None = None
    uncalibrated: bool = False
    scores: list[FoldScores] = field(default_factory=list)
    references: dict[str, list[FoldScores]] = field(default_factory=lambda: defaultdict(list))
    percentiles: dict[int, list[FoldScores]] = field(default_factory=lambda: defaultdict(list))
    noisy: dict[tuple[str, float], list[FoldScores]] = field(default_factory=lambda: defaultdict(list))
    disagreements: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    losses: list[list[float]] = field(default_factory=list)
    choices: list[dict[str, Any]] = field(default_factory=list)
    training_scores: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    resources: dict[str, int] = field(default_factory=dict)
    inputs: list[str] = field(default_factory=list)
    directions: int | None = None
    kept_variance: float | None = None
    notes: list[str] = field(default_factory=list)
    scorer: Scorer | None = None
    detector: Detector | None = None

    @property
    def quantum(self) -> bool:
        """Whether the model is a circuit."""
        return "qubits" in self.resources

    @property
    def training_score(self) -> float | None:
        """The mean over the folds that have one."""
        return float(np.mean(self.training_scores)) if self.training_scores else None

    @property
    def validation_score(self) -> float | None:
        """The mean over the folds that have one."""
        return float(np.mean(self.validation_scores)) if self.validation_scores else None

    def note(self, *notes: str) -> None:
        """Keep each of these once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def pool(self) -> None:
        """Make the test rows of all folds one fold."""
        for folds in self.scores, *self.references.values(), *self.percentiles.values(), *self.noisy.values():
            folds[:] = [joined(folds)]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The per-row scores, by file name."""
        scores = as_table(self.scores)
        if self.data.ids.shape[1]:
            ids = self.data.ids.reset_index(drop=True).reindex(scores["row"])
            ids = ids.rename(columns={name: f"{name} (input)" for name in scores})
            scores = pd.concat([ids.reset_index(drop=True), scores], axis=1)
        tables = {"scores": scores.assign(leaking=True) if self.leaking else scores}
        parts = [as_table(folds).assign(scorer=name) for name, folds in self.references.items()]
        tables["reference_scores"] = pd.concat(parts, ignore_index=True)
        if self.noisy:
            parts = [as_table(folds).assign(channel=c, strength=s) for (c, s), folds in self.noisy.items()]
            tables["noise_scores"] = pd.concat(parts, ignore_index=True)
        return tables


def fold_scores(split: Split, rows: Rows, outputs: Floats, decision: Decision) -> FoldScores:
    """Test rows with their scores and predictions; with over two classes, each class's score too."""
    scores, predictions = decision(outputs, rows.view, rows.past)
    columns = {
        "repeat": np.full(len(scores), split.place[0]),
        "fold": np.full(len(scores), split.place[1]),
        "row": rows.numbers,
        "label": rows.labels,
        "score": fault_scores(scores),
        "prediction": predictions,
    }
    if scores.shape[1] > 2:
        columns |= {f"score_{label}": column for label, column in enumerate(scores.T)}
    return columns
