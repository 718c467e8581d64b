"""The MLflow store: one run for each job. Here `Experiment` and `Run` are MLflow's own classes."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from qexp.errors import UserError, require, unknown
from qexp.evaluation.summary import Record, Summary
from qexp.job import Job
from qexp.migration import FORMAT
from qexp.tracking import latest, pages
from qexp.tracking.client import StoreError
from qexp.tracking.connection import CONTINUED_IN, Connection, made_by_qexp
from qexp.tracking.delivery import HAS_JOB, log_result
from qexp.tracking.fields import LONGEST_TAG
from qexp.tracking.location import Location
from qexp.tracking.locked_folders import workspace_lock
from qexp.tracking.outbox import Outbox, abandoned_results
from qexp.tracking.outcome import CODE, ERROR, JOB, KEY, SUMMARY
from qexp.tracking.source import source_tags

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

_PLANNED = "qexp.planned"  # an experiment's tag, which holds its sweeps


class Store:
    """The runs in `mlflow.db`, or at `MLFLOW_TRACKING_URI`.

    Opening it also logs the results that an earlier command could not log.

    Args:
        create: Jobs will be logged, so make `mlflow.db` if there is none.

    Attributes:
        location: Where the store is.
        client: MLflow's own client for this store.
    """

    def __init__(self, *, create: bool = False) -> None:
        self.location = Location.current()
        self._connection = Connection(self.location, create=create)
        self.client = self._connection.client
        for result in abandoned_results():
            with suppress(UserError):  # it waits, and must not block every other command
                self.deliver(result)

    def experiment_id(self, name: str) -> str:
        """The id of the experiment with this name, which is made if need be."""
        return self._target(name).experiment_id

    def plan(self, name: str, grids: Sequence[dict[str, list[str]]]) -> None:
        """Remember the values of each axis of a sweep, so that a report can show what is missing."""
        with self._connection.writing() as client, workspace_lock("store", self.location.workspace):
            experiment = self._target(name)
            planned = self.planned(experiment)
            for grid in grids:  # a tag is short, so it loses very long axes, and then the oldest grids
                short = {key: axis for key, axis in grid.items() if len(json.dumps(axis)) < LONGEST_TAG / 5}
                planned = [*(other for other in planned if other != short), short]
            while len(json.dumps(planned)) > LONGEST_TAG:
                del planned[0]
            client.set_experiment_tag(experiment.experiment_id, _PLANNED, json.dumps(planned))
            if swept := _swept(grids):
                self._connection.set_view(experiment, pages.view(swept))

    @staticmethod
    def planned(experiment: "Experiment") -> list[dict[str, list[str]]]:
        """The values of each axis of the experiment's sweeps."""
        return json.loads(experiment.tags.get(_PLANNED, "[]"))

    def finished(self, name: str, keys: Collection[str]) -> dict[str, "Run"]:
        """The experiment's finished runs that have these keys, by key. Use `summary` for their results."""
        runs = self._connection.finished(self._target(name), keys)
        return {run.data.tags[KEY]: run for run in runs if not self._connection.emptied(run)}

    def deliver(self, result: Path) -> str:
        """Log a result from an outbox, remove it, and return its run's id."""
        outcome, result_id = Outbox.outcome(result), result.name.partition("-")[2]
        with self._connection.writing(), workspace_lock("store", self.location.workspace):
            experiment = self._target(outcome.experiment)
            run_id = log_result(self._connection, experiment, outcome, result_id, result / "files")
        Outbox.discard(result)
        return run_id

    def experiment(self, name: str | None) -> "Experiment":
        """The experiment with this name; by default, the one that the last command ran into."""
        active = {each.name: each for each in self._connection.experiments()}
        if name is None:
            command = latest.last_command()
            names = [each for each in (command.keys if command else ()) if each in active]
            require(len(names) < 2, f"The last command ran into {', '.join(names)}: name one of them.")
            if names:
                return active[names[0]]
            newest = latest.recent_runs(self._connection, 1)[0].info.experiment_id
            found = next(each for each in active.values() if each.experiment_id == newest)
            return active.get(found.tags.get(CONTINUED_IN, found.name), found)
        if name not in active:
            raise unknown("study or experiment in this store", name, sorted(active.keys() - {"Default"}))
        return active[name]

    def experiment_of(self, run: "Run") -> str:
        """The name of the run's experiment, or the name under which that goes on after a move."""
        with self._connection.reading() as client:
            found = client.get_experiment(run.info.experiment_id)
        return found.tags.get(CONTINUED_IN, found.name)

    def records(self, experiment: "Experiment") -> list[Record]:
        """The experiment's finished and failed jobs. One whose summary cannot be read counts as failed."""
        runs = self._connection.runs(experiment)
        runs = [run for run in runs if run.info.status in ("FINISHED", "FAILED")]
        command = latest.last_command()
        current = set(command.keys.get(experiment.name, [])) if command else set()
        record = partial(self._record, current=current)
        if self.location.is_database:
            return [record(run) for run in runs]
        with self._connection.reading(), ThreadPoolExecutor(8) as pool:  # each file is a request
            return list(pool.map(record, runs))

    def summary(self, run: "Run") -> Summary:
        """A finished run's result."""
        with self.files(run, SUMMARY) as path, suppress(ValueError):
            if (summary := Summary.read(path.read_bytes())).format <= FORMAT:
                return summary
        raise _unreadable(run, SUMMARY)

    def job(self, run: "Run") -> Job | None:
        """The job that a run came from, as it was stored. None if the run stored none."""
        if HAS_JOB not in run.data.tags:
            return None
        with self.files(run, JOB) as path, suppress(ValueError):
            return Job.model_validate_json(path.read_bytes())
        raise _unreadable(run, JOB)

    def find(self, reference: str, *, controls: bool = False) -> "Run":
        """The finished run with this id or start of one, or the `latest`.

        Args:
            reference: Hex digits, or `latest` for the last command's run.
            controls: `latest` may be a control, such as an untrained model.
        """
        if reference == "latest":
            return latest.latest_run(self._connection, controls=controls)
        found = []
        if re.fullmatch("[0-9a-f]+", reference):  # anything else is no id, and must not reach a query
            found = self._connection.newest(2, finished=True, prefix=reference)
        require(
            found,
            f"'{reference}' is no detector folder and no finished run: give a folder, a run's id, or latest.",
        )
        require(len(found) == 1, f"Several runs start with '{reference}': give more of the id.")
        return found[0]

    def files(self, run: "Run", name: str) -> AbstractContextManager[Path]:
        """A run's file or folder, on this machine for the length of a `with` block."""
        return self._connection.download(run, name)

    def arrange_view(self, experiment: "Experiment") -> bool:
        """Put the settings in which the newest runs differ first in the table of runs.

        Returns:
            Whether the experiment has qexp's view. One that holds no job of qexp's is left without.
        """
        runs = self._connection.newest(100, finished=False, experiment=experiment)
        if not runs or self._connection.read_only:
            return pages.VIEW in experiment.tags
        settings = pages.differing([run.data.params for run in runs], _swept(self.planned(experiment)))
        self._connection.set_view(experiment, pages.view(settings))
        return True

    def log_report(self, experiment: "Experiment", files: Sequence[Path], root: Path) -> None:
        """Keep a report's files as a run of their own, in the experiment `reports`."""
        reports = self._target("reports")
        require(made_by_qexp(reports), "The experiment 'reports' was not made by qexp.")
        with TemporaryDirectory() as scratch, self._connection.writing() as client:
            for file in files:
                copy = Path(scratch, "report") / file.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
            with workspace_lock("store", self.location.workspace):
                reports = self._connection.follow_move(reports)
            run = client.create_run(reports.experiment_id, tags=source_tags(), run_name=experiment.name)
            self._connection.upload(run, reports, Path(scratch, "report"))
            client.set_terminated(run.info.run_id)

    def _target(self, name: str) -> "Experiment":
        require(name.strip() and len(name) <= 256, "Give an experiment a name of 1 to 256 characters.")
        found = self._connection.experiment(name)
        if found is None:
            return self._connection.create_experiment(name, pages.new_experiment_tags())
        require(
            found.lifecycle_stage == "active",
            f"The experiment '{name}' was deleted. Restore it with `mlflow experiments restore -x "
            f"{found.experiment_id}`.\nOr give experiment=OTHER.",
        )
        return found

    def _record(self, run: "Run", *, current: Collection[str]) -> Record:
        summary, job, error = None, None, run.data.tags.get(ERROR)
        try:
            if run.info.status == "FINISHED":
                summary = self.summary(run)
            job = self.job(run)
        except UserError as failure:
            if isinstance(failure, StoreError):
                self._connection.check()  # an outage must not pass for a failed job
            if summary is None:
                error = error or str(failure)
        return Record(
            run_id=run.info.run_id,
            params=run.data.params,
            started=run.info.start_time,
            code=run.data.tags.get(CODE, ""),
            summary=summary,
            job=job,
            current=run.data.tags[KEY] in current,
            error=error,
        )


def _swept(grids: Sequence[dict[str, list[str]]]) -> list[str]:
    """The settings that take more than one value in these grids."""
    values: dict[str, set[str]] = {}
    for grid in grids:
        for name, axis in grid.items():
            values.setdefault(name, set()).update(axis)
    return [name for name, axis in values.items() if len(axis) > 1]


def _unreadable(run: "Run", name: str) -> UserError:
    return UserError(
        f"Run {run.info.run_id} has a {name} that is damaged or from a newer qexp: upgrade, or delete it."
    )
