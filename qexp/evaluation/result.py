"""What an experiment produces: per-row scores."""

from collections import defaultdict

import pandas as pd

from qexp.architectures.base import Task
from qexp.data.dataset import Dataset
from qexp.evaluation.detector import Detector, beside
from qexp.evaluation.fitting import Fitted
from qexp.evaluation.folds import Fold
from qexp.evaluation.metrics import FoldScores, as_table
from qexp.learning.kernel import KernelExpansion

PERCENTILES = (70, 95, 99)


class Result:
    """Collects each fold's scores: the model's, the references', and the model's under each noise setting."""

    def __init__(self, data: Dataset, *, data_hash: str, task: Task, leaking: bool) -> None:
        self.data, self.data_hash, self.task, self.leaking = data, data_hash, task, leaking
        self.scores: list[FoldScores] = []
        self.references: dict[str, list[FoldScores]] = defaultdict(list)
        self.percentiles: dict[int, list[FoldScores]] = defaultdict(list)
        self.noisy: dict[tuple[str, float], list[FoldScores]] = defaultdict(list)
        self.disagreements: list[float] = []
        self.fits: list[Fitted] = []
        self.resources: dict[str, int] = {}
        self.notes: list[str] = []
        self.inputs: list[str] = []
        self.directions: int | None = None
        self.kept_variance: float | None = None
        self.training_score: float | None = None
        self.validation_score: float | None = None
        self.requested_false_alarm_rate: float | None = None
        self.detector: Detector | None = None
        self.seconds: list[float] = []
        self.tested: list[float] = []

    def note(self, *notes: str) -> None:
        """Keep each of these once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def add_fit(self, fold: Fold, fitted: Fitted, seconds: float, resources: dict[str, int]) -> None:
        """Record what was fitted on a fold."""
        self.fits.append(fitted)
        self.resources = resources
        self.seconds.append(seconds)
        tested = len(fold.test.labels)
        self.tested.append(tested / (len(fold.train.labels) if self.leaking else len(self.data) - tested))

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

    @property
    def quantum(self) -> bool:
        """Whether the model is a circuit."""
        return "qubits" in self.resources or isinstance(self.fits[0].scorer, KernelExpansion)

    @property
    def losses(self) -> list[list[float]]:
        """Each fold's training losses."""
        return [fit.losses for fit in self.fits if fit.losses]

    @property
    def choices(self) -> list[dict]:
        """What each fold chose without its test rows."""
        return [_choices(fit) for fit in self.fits]


def _choices(fitted: Fitted) -> dict:
    threshold = {} if fitted.threshold is None else {"threshold": fitted.threshold}
    return dict(fitted.candidate.settings) | threshold
