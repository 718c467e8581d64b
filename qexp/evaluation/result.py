"""What an experiment produces: per-row scores, and the summary that follows from them."""

import hashlib
from collections import defaultdict

import numpy as np
import pandas as pd

from qexp.architectures.base import Task
from qexp.data.dataset import Dataset
from qexp.evaluation.detector import Detector, beside
from qexp.evaluation.fitting import Fitted
from qexp.evaluation.folds import Fold
from qexp.evaluation.metrics import Columns, as_table, curves, joined, lopsided, scorecard
from qexp.evaluation.summary import NoisePoint, Scorecard, Summary
from qexp.learning.kernel import KernelExpansion

PERCENTILES = (70, 95, 99)


class Result:
    """Collects each fold's scores: the model's, the references', and the model's under each noise setting."""

    def __init__(self, data: Dataset, *, data_hash: str, task: Task, leaking: bool) -> None:
        self.data, self.data_hash, self.task, self.leaking = data, data_hash, task, leaking
        self.scores: list[Columns] = []
        self.references: dict[str, list[Columns]] = defaultdict(list)
        self.percentiles: dict[int, list[Columns]] = defaultdict(list)
        self.noisy: dict[tuple[str, float], list[Columns]] = defaultdict(list)
        self.disagreements: list[float] = []
        self.fits: list[Fitted] = []
        self.resources: dict[str, int] = {}
        self.notes: list[str] = []
        self.detector: Detector | None = None
        self._seconds: list[float] = []
        self._tested: list[float] = []

    def note(self, *notes: str) -> None:
        """Keep each of these once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def add_fit(self, fold: Fold, fitted: Fitted, seconds: float, resources: dict[str, int]) -> None:
        """Record what was fitted on a fold."""
        self.fits.append(fitted)
        self.resources = resources
        self._seconds.append(seconds)
        tested = len(fold.test.labels)
        self._tested.append(tested / (len(fold.train.labels) if self.leaking else len(self.data) - tested))

    def tables(self) -> dict[str, pd.DataFrame]:
        """The per-row scores, by file name."""
        scores = as_table(self.scores)
        if self.data.ids.shape[1]:
            ids = self.data.ids.reset_index(drop=True).reindex(scores["row"])
            scores = beside(ids, scores)
        tables = {"scores": scores.assign(leaking=True) if self.leaking else scores}
        parts = [as_table(folds).assign(scorer=name) for name, folds in self.references.items()]
        tables["reference_scores"] = pd.concat(parts, ignore_index=True)
        if self.noisy:
            parts = [as_table(folds).assign(channel=c, strength=s) for (c, s), folds in self.noisy.items()]
            tables["noise_scores"] = pd.concat(parts, ignore_index=True)
        return tables

    def summary(self) -> Summary:
        """Every metric, with its interval."""
        classes, ratio, everything = len(self.data.classes), float(np.mean(self._tested)), joined(self.scores)
        split = np.array([everything[name] for name in ("repeat", "fold", "row", "label")])

        if lopsided(self.scores):
            self.note(
                "Some folds test no row of a class, so all folds were scored as one. The intervals count "
                "rows as independent, and are too narrow if the faults come from a few machines or episodes."
            )

        def card(folds: list[Columns]) -> Scorecard:
            return scorecard(folds, classes, ratio, self.data.overlap)

        return Summary(
            task=self.task,
            quantum="qubits" in self.resources or isinstance(self.fits[0].scorer, KernelExpansion),
            leaking=self.leaking,
            classes=list(self.data.classes),
            rows=len(self.data),
            positives=0 if self.data.y is None else int(np.count_nonzero(self.data.y)),
            data_hash=self.data_hash,
            split_hash=hashlib.sha256(split.astype("<i8").data).hexdigest(),
            test_train_ratio=ratio,
            model=card(self.scores),
            references={name: card(folds) for name, folds in self.references.items()},
            percentiles={percentile: card(folds) for percentile, folds in self.percentiles.items()},
            noise=[
                NoisePoint(channel=c, strength=s, **vars(card(folds))) for (c, s), folds in self.noisy.items()
            ],
            curves=curves(self.scores, classes),
            losses=[fit.losses for fit in self.fits if fit.losses],
            choices=[_choices(fit) for fit in self.fits],
            resources=self.resources,
            fit_seconds=float(np.mean(self._seconds)),
            engine_disagreement=max(self.disagreements, default=None),
            notes=self.notes,
        )


def _choices(fitted: Fitted) -> dict:
    threshold = {} if fitted.threshold is None else {"threshold": fitted.threshold}
    return dict(fitted.candidate.settings) | threshold
