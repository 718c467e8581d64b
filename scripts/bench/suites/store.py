"""Resuming a sweep and reporting on it, with 5,000 runs in the store."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from uuid import uuid4

from qexp.cli.running.artifacts import artifacts
from qexp.tracking.fields import run_params
from qexp.tracking.outbox import SWEPT, own_outbox
from qexp.tracking.outcome import KEY, SUMMARY, Outcome
from qexp.tracking.store import Store
from scripts.bench.experiments import experiment, jobs
from scripts.bench.harness import Figures, Trial
from scripts.bench.processes import QEXP, python, run

RUNS = 5_000
_MODELS = "qsvm", "qnn", "qcnn", "rqnn_v1", "logistic"
SWEEP = (
    f"model={','.join(_MODELS)}",
    "resampling=none,qsmote",
    "dataset.severity=2,2.5,3,3.5,4",
    f"seed=range({RUNS // 50})",
)
_LIST = f"import mlflow; assert len(mlflow.search_runs(experiment_names=['qexp'])) == {RUNS}"


def cases() -> Iterator[Trial]:
    """Both are set beside listing the runs with MLflow's own client, which either would need first."""
    resume, report = ("-m", *SWEEP), ("report", "qexp")
    yield Trial(name=f"Resume a finished sweep of {RUNS:,} jobs", take=lambda: _command(resume, "0 to run"))
    yield Trial(name=f"qexp report on {RUNS:,} runs", take=lambda: _command(report, f"{RUNS:,} runs"))


def _command(words: tuple[str, ...], says: str) -> Figures:
    listing = _listing()
    return Figures(run(QEXP, *words, says=says).seconds, {"floor: mlflow.search_runs": listing})


@cache
def _listing() -> float:
    fill()
    return python(f"import mlflow; mlflow.set_tracking_uri('sqlite:///mlflow.db'); {_LIST}").seconds


def fill() -> None:
    """Give every job of the sweep a run.

    Fitting them all would take an hour, so each model's first job is logged and the rest are copies of it.
    """
    store, originals = Store(create=True), dict[str, str]()
    outcomes = [planned.outcome for planned in jobs(*SWEEP)]
    copies = []
    with own_outbox() as outbox:
        for outcome in outcomes:
            model = outcome.params["model"]
            if model in originals:
                copies.append(outcome)
                continue
            summary, files = artifacts(experiment(f"model={model}", "engine=batched"), "readout", {})
            changes = {"summary": summary, "tags": outcome.tags | {SWEPT: "true"}}
            outbox.post(outcome.model_copy(update=changes), {SUMMARY: files[SUMMARY]})
            originals[model] = store.deliver(*outbox.results())
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        for outcome in copies:
            _copy_run(database, originals[outcome.params["model"]], outcome)


def _copy_run(database: sqlite3.Connection, original: str, outcome: Outcome) -> None:
    """A run with the original's metrics and files, and this job's key and settings."""
    run_id = uuid4().hex
    for table in "runs", "tags", "latest_metrics":
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        values = [f"replace({c}, :old, :new)" if c in ("run_uuid", "artifact_uri") else c for c in columns]
        database.execute(
            f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table} WHERE run_uuid = :old",
            {"old": original, "new": run_id},
        )
    database.execute("UPDATE tags SET value = ? WHERE run_uuid = ? AND key = ?", [outcome.key, run_id, KEY])
    params = [(run_id, name, value) for name, value in run_params(outcome).items()]
    database.executemany("INSERT INTO params (run_uuid, key, value) VALUES (?, ?, ?)", params)
    folder = Path("mlruns", "1", original)
    shutil.copytree(folder, folder.with_name(run_id))
