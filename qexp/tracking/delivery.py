"""Turns a job's result into one MLflow run, however often it is tried and wherever a try is cut short."""

from pathlib import Path
from typing import TYPE_CHECKING

from qexp.tracking.connection import Connection
from qexp.tracking.fields import metric_points, run_params, run_tags
from qexp.tracking.outbox import RESULT_ID, SWEPT
from qexp.tracking.outcome import JOB, Outcome

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

# The tag of a run that has the file `JOB`. Asking a server for a file that it lacks is slow.
HAS_JOB = "qexp.has_job"


def log_result(
    connection: Connection, experiment: "Experiment", outcome: Outcome, result_id: str, files: Path
) -> str:
    """Log a result unless the store has it, and return its run's id. The caller holds the store's lock.

    A sweep's job that two commands have both finished gets one run. The job's earlier failures go to
    MLflow's bin.
    """
    whole, begun, outdated = None, [], []
    for run in connection.runs(experiment, [outcome.key]):
        status, ours = run.info.status, run.data.tags.get(RESULT_ID) == result_id
        if ours and status == "RUNNING":
            begun.append(run)
        elif status == "FINISHED" and connection.emptied(run):
            outdated.append(run)
        elif ours or (status == "FINISHED" and SWEPT in outcome.tags):
            whole = run
        elif status == "FAILED":
            outdated.append(run)
    if whole is None:
        experiment = connection.follow_move(experiment)
        if begun and begun[-1].info.experiment_id == experiment.experiment_id:
            whole = begun.pop()
        else:
            tags = run_tags(outcome, connection.location) | {RESULT_ID: result_id}
            if (files / JOB).exists():
                tags[HAS_JOB] = "true"
            whole = connection.client.create_run(
                experiment.experiment_id, outcome.started, tags, outcome.name
            )
        _fill(connection, whole, experiment, outcome, files)
    for run in begun + outdated:
        connection.client.delete_run(run.info.run_id)
    return whole.info.run_id


def _fill(
    connection: Connection, run: "Run", experiment: "Experiment", outcome: Outcome, files: Path
) -> None:
    """The status comes last, so that a run is finished only when it is whole."""
    from mlflow.entities import Metric, Param

    points = metric_points(outcome.summary) if outcome.summary else []
    connection.client.log_batch(
        run.info.run_id,
        metrics=[Metric(name, value, outcome.ended, step) for name, value, step in points],
        params=[Param(name, value) for name, value in run_params(outcome).items()],
        synchronous=True,
    )
    connection.upload(run, experiment, files)
    status = "FINISHED" if outcome.summary else "FAILED"
    connection.client.set_terminated(run.info.run_id, status, outcome.ended)
