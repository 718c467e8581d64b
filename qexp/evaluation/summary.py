"""What a run stores about its result, as `summary.json`. Reports read nothing else."""

from typing import Any, Literal

from pydantic import BaseModel, model_validator

from qexp.job import Job
from qexp.migration import FORMAT
from qexp.migration.summaries import upgraded_summary


class Estimate(BaseModel):
    """One metric: its mean over the folds, with a 95 % interval.

    Attributes:
        folds: Each fold's value, unless they were scored as one.
        influence: How much each slice of the data moves the mean. All runs on one data set have the same
            slices, so the differences between two runs' lists give a paired test.
        units: How many independent units (rows, episodes or machines) the rarest class has.
    """

    mean: float
    low: float
    high: float
    folds: list[float]
    influence: list[float] = []
    units: int = 0


class Scorecard(BaseModel):
    """How one scorer did on the test rows.

    Attributes:
        metrics: Those of `METRICS` that are defined.
        confusion: Counts by [true class][predicted class], summed over folds and repeats.
    """

    metrics: dict[str, Estimate]
    confusion: list[list[int]]


class NoisePoint(Scorecard):
    """The model under one channel at one strength."""

    channel: str
    strength: float


class Curves(BaseModel):
    """Means over folds, on an even grid from 0 to 1 of false-positive rate and of recall.

    Attributes:
        true_positive_band: The lower and the upper ends of each point's 95 % interval. `precision_band`
            is the same for the precision.
    """

    true_positive_rate: list[float]
    precision: list[float]
    true_positive_band: list[list[float]] = []
    precision_band: list[list[float]] = []


class Evidence(BaseModel):
    """What the test rows amount to.

    Attributes:
        split: In words, how the rows were split.
        unit: What is independent of the next one: a `row`, an `episode`, a `machine` or a `recording`.
        units: How many of them hold a tested row of each class.
        rows: How many rows of each class were tested.
        confined: The classes that lie in one period or in one or two recordings, so that the model may know
            those and not the fault.
        order_unknown: Nothing says whether the rows are a log or a table of independent rows.
        shuffling: What a small model scores on shuffled rows and in blocks, in words, if the order is unknown
            and shuffling gives clearly more.
    """

    split: str
    unit: Literal["row", "episode", "machine", "recording"]
    units: list[int]
    rows: list[int]
    confined: list[int] = []
    order_unknown: bool = False
    shuffling: str = ""


class AlarmScores(BaseModel):
    """How a log's alarms match its faults, over all test rows together. None is undefined.

    Attributes:
        faults: Unbroken runs of faulty rows. One is caught if any of its rows raises an alarm.
        delay_rows: The median, over those caught, from a fault's first row to its first alarm.
        events: Runs of alarms. A false one has no alarm on a faulty row, or rings on through healthy ones.
        false_events_a_day: For each day of healthy rows.
        false_alarm_seconds: The time in alarm on healthy rows.
    """

    f1: float | None
    false_alarm_rate: float | None
    missed_alarm_rate: float | None
    faults: int
    faults_caught: int
    delay_rows: float | None
    delay_seconds: float | None
    events: int
    false_events: int
    false_events_a_day: float | None
    false_alarm_seconds: float | None = None


class LeadTime(BaseModel):
    """How long before a failure the first alarm within the horizon came; None if none did.

    Attributes:
        in_seconds: Whether `lead` is in seconds. Otherwise it is on the log's own clock.
    """

    failure: str
    lead: float | None
    in_seconds: bool


class Summary(BaseModel):
    """One job's result.

    Attributes:
        task: An `anomaly` model trains on normal rows alone.
        leaking: The protocol lets test rows influence the fit.
        positives: Rows outside the normal class.
        split_hash: Equal for two runs exactly when they have the same labels and test folds.
        test_train_ratio: Test rows over those that might train, for the corrected t-test.
        protocol: The protocol that was used, such as `cv`; `protocol=auto` leaves that to the data.
        references: Scorers on the same folds. `constant` always says "fault". A classifier has `logistic`
            and `boosting` on all inputs, and `logistic_reduced` on its own components. An anomaly model has
            `knn` and `mahalanobis` on all inputs, `mahalanobis_reduced`, `mean_square` and, if it has
            weights, `untrained`.
        percentiles: An anomaly model with its threshold at the 70th, 95th and 99th percentile.
        reference_curves: Those of the classical reference with the highest ROC AUC.
        losses: Each fold's training loss, by evaluation or by epoch.
        choices: For each fold, what was chosen without its test rows: `threshold`, `encoding`, and
            any tuned setting.
        resources: Those that apply of `qubits`, `weights`, `classical_parameters`, `entanglers`,
            `depth`, `landmarks`, `circuits_per_row`, `transpiled_depth` and `transpiled_two_qubit_gates`.
        inputs: The columns or features that the model was given.
        directions: How many components a reduction kept, and `kept_variance` their share of the
            variance. Both are None where every direction was kept.
        training_score: The mean over folds of the score that settings are chosen by, on the training
            rows; `validation_score` is the same on the validation rows. Higher is better.
        requested_false_alarm_rate: The rate that the threshold was set for, if it was set for one.
        uncalibrated: The test rows were scored with shots or on a device, and the threshold was set without.
        alarms: For a log, those of the `model` and of each reference.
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
    protocol: str | None = None
    evidence: Evidence | None = None
    model: Scorecard
    references: dict[str, Scorecard]
    percentiles: dict[int, Scorecard] = {}
    noise: list[NoisePoint] = []
    curves: Curves | None = None
    reference_curves: dict[str, Curves] = {}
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
    uncalibrated: bool = False
    alarms: dict[str, AlarmScores] = {}
    lead_times: list[LeadTime] = []
    verdict: list[str] = []
    notes: list[str] = []

    @classmethod
    def read(cls, stored: bytes | str) -> "Summary":
        """The summary in a `summary.json` of this format or an earlier one.

        One of a later format keeps its own `format`, so that the caller can refuse it.

        Raises:
            pydantic.ValidationError: The text is not a summary. It is a `ValueError`.
        """
        return cls.model_validate_json(stored)

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        # A validator, so that a summary within another document, such as a result in the outbox, is covered.
        return upgraded_summary(stored)


class Record(BaseModel):
    """A job as the store returns it.

    Attributes:
        params: Its settings as text: each group's choice (`model`, `dataset`, `protocol`,
            `resampling`, `encoding`, ...) and each value (`model.timesteps`, `seed`, `control`, ...).
        started: Milliseconds since the epoch.
        code: A hash of the code and library versions behind its numbers.
        job: Its typed settings. None for a run that was stored without them.
        current: The last command ran this job, or found it finished.
        summary: None for a job that failed.
        error: Why it failed.
    """

    run_id: str
    params: dict[str, str]
    started: int
    code: str
    job: Job | None = None
    current: bool = False
    summary: Summary | None
    error: str | None = None
