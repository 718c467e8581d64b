"""What a run stores about its result, as `summary.json`. Reports read nothing else."""

from typing import Any, Literal

from pydantic import BaseModel

FORMAT = 1


class Estimate(BaseModel):
    """One metric: its mean over folds, a 95 % interval, and each fold's value unless they were pooled."""

    mean: float
    low: float
    high: float
    folds: list[float]


class Scorecard(BaseModel):
    """How one scorer did on the test rows.

    Attributes:
        metrics: Of `accuracy`, `precision`, `recall`, `f1`, `roc_auc`, `pr_auc` and
            `false_alarm_rate`, those that are defined. With over two classes they are macro means.
        confusion: Counts by [true class][predicted class], summed over folds and repeats.
    """

    metrics: dict[str, Estimate]
    confusion: list[list[int]]


class NoisePoint(Scorecard):
    """The model under one channel at one strength."""

    channel: str
    strength: float


class Curves(BaseModel):
    """Means over folds, on an even grid from 0 to 1 of false-positive rate and of recall."""

    true_positive_rate: list[float]
    precision: list[float]


class Summary(BaseModel):
    """One job's result.

    Attributes:
        task: An `anomaly` model trains on normal rows alone.
        leaking: The protocol lets test rows influence the fit.
        positives: Rows outside the normal class.
        split_hash: Equal for two runs exactly when they have the same labels and test folds.
        test_train_ratio: Test rows over the other rows, for the corrected t-test.
        references: Scorers on the same folds. Classifiers have `constant` (always "fault") and
            `logistic`. Anomaly models have `constant`, `mahalanobis`, `mean_square` and, if they have
            weights, `untrained`.
        percentiles: An anomaly model with its threshold at the 70th, 95th and 99th percentile.
        losses: Each fold's training loss, by evaluation or by epoch.
        choices: For each fold, what was chosen without its test rows: `threshold`, `encoding`, and
            any tuned setting.
        resources: Those that apply of `qubits`, `weights`, `classical_parameters`, `entanglers`,
            `depth`, `transpiled_depth` and `transpiled_two_qubit_gates`.
        inputs: The columns or features that the model was given.
        directions: How many components a reduction kept, and `kept_variance` their share of the
            variance. Both are None where every direction was kept.
        training_score: The mean over folds of the score that settings are chosen by, on the training
            rows; `validation_score` is the same on the validation rows. Higher is better.
        requested_false_alarm_rate: The rate that the threshold was set for, if it was set for one.
        verdict: The answer, in a few plain sentences.
    """

    format: int = FORMAT
    task: Literal["classification", "anomaly"]
    quantum: bool
    leaking: bool
    classes: list[str]
    rows: int
    positives: int
    data_hash: str
    split_hash: str
    test_train_ratio: float
    model: Scorecard
    references: dict[str, Scorecard]
    percentiles: dict[int, Scorecard] = {}
    noise: list[NoisePoint] = []
    curves: Curves | None = None
    losses: list[list[float]] = []
    choices: list[dict[str, Any]] = []
    resources: dict[str, int] = {}
    fit_seconds: float
    engine_disagreement: float | None = None
    inputs: list[str] = []
    directions: int | None = None
    kept_variance: float | None = None
    training_score: float | None = None
    validation_score: float | None = None
    requested_false_alarm_rate: float | None = None
    verdict: list[str] = []
    notes: list[str] = []


class Record(BaseModel):
    """A job as the store returns it.

    Attributes:
        params: Its settings as text: each group's choice (`model`, `dataset`, `protocol`,
            `resampling`, `encoding`, ...) and each value (`model.timesteps`, `seed`, `control`, ...).
        started: Milliseconds since the epoch.
        code: A hash of the code and library versions behind its numbers.
        summary: None for a job that failed.
        error: Why it failed.
    """

    run_id: str
    params: dict[str, str]
    started: int
    code: str
    summary: Summary | None
    error: str | None = None
