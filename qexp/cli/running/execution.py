"""Runs one job, in the command's own process or in a launcher's worker, and posts its result."""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import yaml

from qexp.cli import terminal
from qexp.cli.config.jobs import with_secrets
from qexp.cli.config.request import Cell
from qexp.cli.config.secrets import Secrets, redact
from qexp.cli.parts.building import build_experiment
from qexp.cli.parts.objects import build, make_importable
from qexp.cli.parts.user_code import UserCode
from qexp.cli.running.artifacts import artifacts
from qexp.cli.running.connections import Connections, may_cost, unconnected
from qexp.data.conforming import conformed
from qexp.data.dataset import Dataset
from qexp.errors import OUT_OF_MEMORY, UserError, require
from qexp.evaluation.result import Result
from qexp.evaluation.training.cost import Bill
from qexp.evaluation.training.reuse import Reuse
from qexp.job import Job
from qexp.preprocessing.features import row_features
from qexp.tracking.outbox import Outbox
from qexp.tracking.outcome import JOB, Outcome

_DATA_SETS_KEPT = 2


@dataclass
class PlannedJob:
    """A job, and the outcome that its result completes.

    Attributes:
        secrets: What stands behind each `***` and each variable of the environment in the job.
        own_code: The hash of the user's code, as it was when the job was keyed.
        cell: The settings that it came from, which no worker is sent.
        unused: The groups of settings that its model does not use.
    """

    job: Job
    outcome: Outcome
    secrets: Secrets = field(default_factory=dict, repr=False)
    own_code: str = ""
    cell: Cell | None = field(default=None, repr=False)
    unused: Sequence[str] = ()

    @property
    def source(self) -> str:
        """Equal for two jobs that read the same data. It holds any secrets, as they may decide which."""
        job = with_secrets(self.job, self.secrets)
        return repr((job.dataset, job.preprocessing.get("features") == "tsfresh"))


class JobFailedError(UserError):
    """Tells Hydra's callbacks and sweepers that a job has failed. The end of the command says why."""


def objective_of(outcome: Outcome) -> float | None:
    """What a job returns to Hydra, for a sweeper to maximise: its score on validation rows.

    Returns:
        None under a protocol that leaks, whose validation rows are its test rows.
    """
    if outcome.error or outcome.summary is None:
        raise JobFailedError(outcome.error or f"The stored run of {outcome.name} is damaged: delete it.")
    return None if outcome.summary.leaking else outcome.summary.validation_score


def hydra_task(run: Callable[[Path], Outcome]) -> Callable[[object], float | None]:
    """What Hydra calls for a job. `run` gets the folder that `hydra.job.chdir` asks for, to fit in.

    The store and the data stay in the present directory.
    """
    directory = Path.cwd()

    def task(config: object) -> float | None:
        folder = Path.cwd()
        with chdir(directory):
            return objective_of(run(folder))

    return task


@dataclass(frozen=True)
class Failure:
    """Why a job has no result: a line or two if the user can mend it, and otherwise a traceback."""

    message: str
    user_error: bool

    @classmethod
    def of(cls, error: BaseException, secrets: Secrets) -> "Failure":
        """The error as it may be shown and stored."""
        if isinstance(error, MemoryError):
            return cls(OUT_OF_MEMORY, user_error=True)
        # scikit-learn checks an estimator's settings only as it fits, with an error of a private class.
        short = isinstance(error, UserError | OSError) or type(error).__name__ == "InvalidParameterError"
        text = str(error) if short else "".join(traceback.format_exception(error))
        return cls(redact(text, secrets), short)

    def mark(self, outcome: Outcome) -> None:
        """Make the outcome that of a failed job."""
        outcome.error, outcome.user_error, outcome.summary = self.message, self.user_error, None


class Runner:
    """Runs jobs one after another, and holds what they share. It lives as long as a command or a worker.

    Attributes:
        folders: Those of `--config-dir`.
        connections: The engines' objects and their one budget. Sessions are closed after the last job.
    """

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        make_importable(folders)
        self.folders, self.user_code = folders, UserCode(folders)
        self.connections = Connections()
        self._data: dict[str, Dataset] = {}
        self._reuse = Reuse()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.connections.close()

    def data(self, planned: PlannedJob) -> Dataset:
        """The job's data, which is read again only if other data sets have come between."""
        key = planned.source
        data = self._data.pop(key, None)
        if data is None:
            if len(self._data) == _DATA_SETS_KEPT:
                del self._data[next(iter(self._data))]
            data = load_data(with_secrets(planned.job, planned.secrets))
        self._data[key] = data
        return data

    def bills(self, planned: PlannedJob) -> list[Bill]:
        """The most circuits that the job gives each engine. Counting them reaches no provider."""
        experiment = build_experiment(unconnected(with_secrets(planned.job, planned.secrets)))
        return experiment.bills(self.data(planned), reuse=self._reuse)

    def execute(
        self, planned: PlannedJob, outbox: Outbox, folder: Path | None = None
    ) -> tuple[Outcome, Result | None]:
        """Post the job's result, or why it has none, and return both.

        Args:
            folder: The working directory during the fit, if `hydra.job.chdir` asks for another.
        """
        outcome, result = planned.outcome.model_copy(deep=True), None
        files = {JOB: planned.job.model_dump_json(indent=2).encode()}
        outcome.started = time.time_ns() // 10**6
        try:
            if outcome.error is None:
                result = self._result(planned, folder)
                files |= _record(result, outcome, planned.secrets)
        except (Exception, SystemExit) as error:  # one job's failure must not stop the others
            Failure.of(error, planned.secrets).mark(outcome)
            result = None
        outcome.ended = time.time_ns() // 10**6
        ledger = self.connections.ledger
        if ledger.job_ids:
            files["provider_jobs.txt"] = "".join(f"{job_id}\n" for job_id in ledger.job_ids).encode()
        outbox.post(outcome, files)
        ledger.end_job(finished=result is not None)  # only now, so that a kill in between loses no paid call
        return outcome, result

    def _result(self, planned: PlannedJob, folder: Path | None) -> Result:
        data = self.data(planned)
        require(
            planned.outcome.tags["data_hash"] == data.digest,
            "The data changed while the sweep ran: run the command again.",
        )
        job = with_secrets(planned.job, planned.secrets)
        if may_cost(job):
            job = (
                self.connections.connected(job, planned.secrets) if self.bills(planned) else unconnected(job)
            )
        experiment = self.connections.sharing_the_budget(build_experiment(job))
        with chdir(folder or Path.cwd()):
            return experiment.run(
                data, lambda line: terminal.warn(redact(line, planned.secrets)), reuse=self._reuse
            )


def load_data(job: Job) -> Dataset:
    """Read the job's data, and extract any costly features into the cache, where workers find them."""
    built = build(job.dataset, "dataset")
    data = built.load() if hasattr(built, "load") else built
    require(
        isinstance(data, Dataset),
        "A data set's `_target_` must give a Dataset, or an object whose load() does.",
    )
    data = conformed(data)
    if job.preprocessing.get("features") == "tsfresh":
        row_features(data, "tsfresh")
    return data


def _record(result: Result, outcome: Outcome, secrets: Secrets) -> dict[str, bytes]:
    """Complete the outcome with the result, and return the run's files."""
    outcome.summary, files = artifacts(result, outcome.params["noise.placement"], secrets)
    if outcome.summary.protocol and outcome.params.get("protocol") == "auto":
        outcome.params["protocol"] = outcome.summary.protocol
    outcome.tags["leaking"] = str(outcome.summary.leaking).lower()
    outcome.tags["qexp.detector"] = str(result.detector is not None).lower()
    return files | {"settings.yaml": yaml.safe_dump(outcome.params, allow_unicode=True).encode()}
