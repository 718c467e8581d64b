"""Resuming a sweep and reporting on it, with 5,000 runs in the store."""

import sqlite3
from collections.abc import Iterator
from functools import cache
from typing import Any
from unittest.mock import patch

from qexp.cli.artifacts import artifacts
from qexp.tracking.outbox import SWEPT, own_outbox
from qexp.tracking.outcome import SUMMARY
from qexp.tracking.store import Store
from scripts.bench.experiments import experiment, jobs
from scripts.bench.harness import Figures, Trial
from scripts.bench.processes import QEXP, python, run

RUNS = 5_000
_MODELS = "qsvm", "qnn", "qcnn", "rqnn_v1", "logistic"
_SWEEP = (
    f"model={','.join(_MODELS)}",
    "resampling=none,qsmote",
    "dataset.severity=2,2.5,3,3.5,4",
    f"seed=range({RUNS // 50})",
)
_LIST = f"import mlflow; assert len(mlflow.search_runs(experiment_names=['qexp'])) == {RUNS}"


def cases() -> Iterator[Trial]:
    """Both are set beside listing the runs with MLflow's own client, which either would need first."""
    resume, report = ("-m", *_SWEEP), ("report", "qexp")
    yield Trial(name=f"Resume a finished sweep of {RUNS:,} jobs", take=lambda: _command(resume, "0 to run"))
    yield Trial(name=f"qexp report on {RUNS:,} runs", take=lambda: _command(report, f"{RUNS:,} runs"))


def _command(words: tuple[str, ...], says: str) -> Figures:
    listing = _listing()
    return Figures(run(QEXP, *words, says=says).seconds, {"floor: mlflow.search_runs": listing})


@cache
def _listing() -> float:
    fill()
    return python(f"import mlflow; mlflow.set_tracking_uri('sqlite:///mlflow.db'); {_LIST}").seconds


def _unsynced(*arguments: Any, connect: Any = sqlite3.connect, **options: Any) -> sqlite3.Connection:
    """Waiting for the disk after each run would double the time that filling the store takes."""
    database = connect(*arguments, **options)
    database.execute("PRAGMA synchronous = OFF")
    return database


def fill() -> None:
    """Log every job of the sweep. Fitting them all would take an hour, so a model's jobs share one result."""
    store, results = Store(create=True), {}
    for model in _MODELS:
        summary, files = artifacts(experiment(f"model={model}", "engine=batched"), "readout")
        results[model] = summary.model_copy(update={"losses": []}), {SUMMARY: files[SUMMARY]}
    with own_outbox() as outbox, patch("sqlite3.connect", _unsynced):
        for number, job in enumerate(jobs(*_SWEEP), start=1):
            summary, files = results[job.outcome.params["model"]]
            tags = job.outcome.tags | {SWEPT: "true"}
            changes = {"summary": summary, "tags": tags, "started": number, "ended": number}
            outbox.post(job.outcome.model_copy(update=changes), files)
            store.deliver(*outbox.results())
