"""The MLflow store: one run for each job."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from sqlalchemy.exc import SQLAlchemyError

from qexp.atomic import atomic
from qexp.errors import UserError, require, unknown
from qexp.evaluation.summary import FORMAT, Record, Summary
from qexp.tracking.database import create_database
from qexp.tracking.entry import CODE, ERROR, KEY, SUMMARY, metric_points
from qexp.tracking.location import DATABASE, WORKSPACE, is_local, redacted, tracking_uri
from qexp.tracking.outbox import Outbox, abandoned_outboxes

_PLANNED, _FINISHED = "qexp.planned", "attributes.status = 'FINISHED'"


class StoreError(UserError):
    """The store cannot be reached, or refuses a request."""


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError, OSError) as error:
        cause = " ".join(redacted(str(error)).split())[:300]
        remedy = (
            "Check that it is an MLflow store" if is_local() else "Check the server and MLFLOW_TRACKING_URI"
        )
        raise StoreError(f"The store at {redacted(tracking_uri())} failed: {cause}\n{remedy}.") from None


class Store:
    """Opening it also logs the jobs that an earlier command finished and could not log."""

    @_reachable()
    def __init__(self, *, create: bool = False) -> None:
        if is_local():
            require(
                create or DATABASE.exists(),
                f"There is no {DATABASE} here: run qexp first, or change directory.",
            )
            create_database(DATABASE)
        elif found := re.fullmatch(r"sqlite:///([^?%]+)", tracking_uri()):
            create_database(Path(found[1]))
        with self._lock():
            self.client = MlflowClient(tracking_uri())
        self._ids: dict[str, str] = {}
        for outbox in abandoned_outboxes():
            for parcel in outbox.parcels():
                self.deliver(parcel)

    @_reachable()
    def experiment_id(self, name: str) -> str:
        """The experiment with this name, made or restored if need be."""
        if name not in self._ids:
            with self._lock():
                found = self.client.get_experiment_by_name(name)
                if found and found.lifecycle_stage != "active":
                    raise UserError(
                        f"The experiment '{name}' was deleted: restore it, or give experiment=OTHER."
                    )
                tags = {"mlflow.experimentKind": "custom_model_development"}  # opens the runs view in the UI
                self._ids[name] = (
                    found.experiment_id if found else self.client.create_experiment(name, tags=tags)
                )
        return self._ids[name]

    @_reachable()
    def plan(self, name: str, axes: Mapping[str, Sequence[str]]) -> None:
        """Remember what a sweep means to run, so that a report can show what is missing."""
        planned = self.planned(self.client.get_experiment(self.experiment_id(name)))
        for axis, values in axes.items():
            planned[axis] = list(dict.fromkeys([*planned.get(axis, []), *values]))
        short = {
            axis: values for axis, values in planned.items() if len(json.dumps(values)) < 500
        }  # a tag's limit
        self.client.set_experiment_tag(self.experiment_id(name), _PLANNED, json.dumps(short))

    @staticmethod
    def planned(experiment: Experiment) -> dict[str, list[str]]:
        """The values of each axis of the experiment's sweeps."""
        return json.loads(experiment.tags.get(_PLANNED, "{}"))

    @_reachable()
    def finished(self, name: str) -> dict[str, Run]:
        """The experiment's finished runs, by key."""
        return {run.data.tags.get(KEY, ""): run for run in self._runs([self.experiment_id(name)], _FINISHED)}

    @_reachable()
    def deliver(self, parcel: Path) -> str:
        """Log a parcel as a run and remove it. Doing so again after a failure at any point leaves one run."""
        entry, receipt = Outbox.entry(parcel), parcel / "run"
        experiment = self.experiment_id(entry.experiment)
        if receipt.exists():
            for begun in self._runs([experiment], f"attributes.run_id = '{receipt.read_text()}'"):
                self.client.delete_run(begun.info.run_id)
        tags = entry.tags | {KEY: entry.key} | ({ERROR: entry.error[:4000]} if entry.error else {})
        run = self.client.create_run(experiment, entry.started, run_name=entry.name).info
        with atomic(receipt) as draft:
            draft.write_text(run.run_id)
        points = metric_points(entry.summary) if entry.summary else []
        self.client.log_batch(
            run.run_id,
            metrics=[Metric(name, value, entry.ended, step) for name, value, step in points],
            params=[Param(name, value[:6000]) for name, value in entry.params.items()],
            tags=[RunTag(*tag) for tag in tags.items()],
        )
        get_artifact_repository(run.artifact_uri, tracking_uri()).log_artifacts(str(parcel / "files"))
        self.client.set_terminated(run.run_id, "FINISHED" if entry.summary else "FAILED", entry.ended)
        shutil.rmtree(parcel.replace(parcel.with_name(f".{parcel.name}")))
        return run.run_id

    @_reachable()
    def experiment(self, name: str | None) -> Experiment:
        """The experiment with this name; by default, the one with the newest run."""
        if name is None:
            return self.client.get_experiment(self.find("latest").info.experiment_id)
        experiments = {experiment.name: experiment for experiment in self.client.search_experiments()}
        if name not in experiments:
            raise unknown("study or experiment in this store", name, experiments.keys() - {"Default"})
        return experiments[name]

    @_reachable()
    def records(self, experiment: Experiment) -> list[Record]:
        """The experiment's finished and failed jobs."""
        runs = self._runs([experiment.experiment_id], "")
        return [
            Record(
                run_id=run.info.run_id,
                params=run.data.params,
                started=run.info.start_time,
                code=run.data.tags.get(CODE, ""),
                summary=self.summary(run) if run.info.status == "FINISHED" else None,
                error=run.data.tags.get(ERROR),
            )
            for run in runs
            if KEY in run.data.tags and run.info.status in ("FINISHED", "FAILED")
        ]

    def summary(self, run: Run) -> Summary:
        """A finished run's result."""
        with self.files(run, SUMMARY) as path:
            stored = json.loads(path.read_bytes())
        require(
            stored["format"] <= FORMAT, f"Run {run.info.run_id} was made by a newer qexp: upgrade to read it."
        )
        return Summary.model_validate(stored)

    @_reachable()
    def find(self, reference: str) -> Run:
        """The finished run with this id or start of one, or the `latest`."""
        experiments = [experiment.experiment_id for experiment in self.client.search_experiments()]
        ours = f"{_FINISHED} AND tags.`{KEY}` != ''"
        if reference == "latest":
            newest = self.client.search_runs(experiments, ours, max_results=1, order_by=["end_time DESC"])
            require(newest, "The store has no finished run yet: run qexp first.")
            return newest[0]
        found: list[Run] = []
        if re.fullmatch("[0-9a-f]+", reference):  # anything else is no id, and must not reach the query
            found = self.client.search_runs(
                experiments, f"{ours} AND attributes.run_id LIKE '{reference}%'", max_results=2
            )
        require(
            found,
            f"'{reference}' is no detector folder and no finished run: give a folder, a run's id, or latest.",
        )
        require(len(found) == 1, f"Several runs start with '{reference}': give more of the id.")
        return found[0]

    @contextmanager
    def files(self, run: Run, name: str) -> Iterator[Path]:
        """A run's file or folder, on this machine."""
        # MLflow records absolute paths, which go stale when the working directory is moved or copied.
        beside = Path("mlruns", run.info.experiment_id, run.info.run_id, "artifacts", name)
        if beside.exists():
            yield beside
            return
        with TemporaryDirectory() as scratch:
            with _reachable():
                path = get_artifact_repository(run.info.artifact_uri, tracking_uri()).download_artifacts(
                    name, scratch
                )
            yield Path(path)

    @_reachable()
    def log_report(self, experiment: Experiment, files: Sequence[Path], root: Path) -> None:
        """Keep a report's files as a run of their own, in an experiment beside the one that they describe."""
        run = self.client.create_run(self.experiment_id("reports"), run_name=experiment.name).info
        repository = get_artifact_repository(run.artifact_uri, tracking_uri())
        for file in files:
            folder = file.parent.relative_to(root)
            repository.log_artifact(str(file), folder.as_posix() if folder.parts else None)
        self.client.set_terminated(run.run_id)

    def _runs(self, experiments: list[str], condition: str) -> Iterator[Run]:
        """Oldest first, over all pages."""
        token = None
        while True:
            page = self.client.search_runs(
                experiments, condition, order_by=["start_time ASC"], page_token=token
            )
            yield from page
            if not (token := page.token):
                return

    @staticmethod
    def _lock() -> FileLock:
        return FileLock(WORKSPACE / "store.lock")
