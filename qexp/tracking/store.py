"""The MLflow store: one run for each job."""

import json
import re
import shutil
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from qexp.errors import UserError, require, unknown
from qexp.evaluation.summary import FORMAT, Record, Summary
from qexp.tracking.backend import Backend, Draft, Experiment, Run, StoreError
from qexp.tracking.database import create_database
from qexp.tracking.files import download
from qexp.tracking.local import Local
from qexp.tracking.location import database, redacted, shown_uri
from qexp.tracking.locked_folders import workspace_lock
from qexp.tracking.outbox import RESULT_ID, SWEPT, Outbox, abandoned_results
from qexp.tracking.outcome import CODE, ERROR, KEY, SUMMARY, Outcome, metric_points
from qexp.tracking.pages import PAGE_TAGS

_PLANNED, _LONGEST_TAG = "qexp.planned", 5000


class Store:
    """Opening it also logs the jobs that an earlier command finished and could not log."""

    def __init__(self, *, create: bool = False) -> None:
        self._ids: dict[str, str] = {}
        self._errors, self._path = Local.errors, database()
        self._backend: Backend
        if self._path:
            require(
                create or self._path.exists(),
                f"There is no {self._path.name} here: run qexp first, or change directory.",
            )
            with self._reachable():
                create_database(self._path)
                self._backend = Local(self._path)
        else:
            from qexp.tracking.remote import Remote

            self._backend, self._errors = Remote(), Remote.errors
        self._experiments()
        for result in abandoned_results():
            with suppress(UserError):  # it waits, and must not block every other command
                self.deliver(result)

    @property
    def client(self) -> Any:
        """MLflow's own client for this store."""
        from qexp.tracking.remote import Remote

        return Remote().client

    def experiment_id(self, name: str) -> str:
        """The experiment with this name, made if need be."""
        if name not in self._ids:
            require(name.strip() and len(name) <= 256, "Give an experiment a name of 1 to 256 characters.")
            if found := self._experiments().get(name):
                require(
                    found.lifecycle_stage == "active",
                    f"The experiment '{name}' was deleted: give experiment=OTHER, or restore it with "
                    f"`mlflow experiments restore -x {found.experiment_id}`.",
                )
                self._ids[name] = found.experiment_id
            else:
                with self._reachable():
                    made = self._backend.create_experiment(name)
                    for key, value in PAGE_TAGS.items():
                        self._backend.tag_experiment(made, key, value)
                self._ids[name] = made
        return self._ids[name]

    def plan(self, name: str, grids: Sequence[dict[str, list[str]]]) -> None:
        """Remember what a sweep means to run, so that a report can show what is missing."""
        experiment = self.experiment_id(name)
        with workspace_lock("store"), self._reachable():
            planned = self.planned(self._experiments()[name])
            for grid in grids:  # a tag is short, so it loses very long axes, and then the oldest grids
                short = {key: axis for key, axis in grid.items() if len(json.dumps(axis)) < _LONGEST_TAG / 5}
                planned = [*(other for other in planned if other != short), short]
            while len(json.dumps(planned)) > _LONGEST_TAG:
                del planned[0]
            self._backend.tag_experiment(experiment, _PLANNED, json.dumps(planned))

    @staticmethod
    def planned(experiment: Experiment) -> list[dict[str, list[str]]]:
        """The values of each axis of the experiment's sweeps."""
        return json.loads(experiment.tags.get(_PLANNED, "[]"))

    def finished(self, name: str, keys: Collection[str]) -> dict[str, Run]:
        """The experiment's finished runs, by key, for at least these keys."""
        with self._reachable():
            runs = self._backend.runs(self.experiment_id(name), keys)
        return {run.data.tags[KEY]: run for run in runs if run.info.status == "FINISHED"}

    def deliver(self, result: Path) -> str:
        """Log a result, remove it, and return its run's id.

        Doing so again after a failure at any point leaves one run. So does a sweep's job that two
        commands have both finished. The job's earlier failures go to MLflow's bin.
        """
        outcome = Outbox.outcome(result)
        experiment, draft = self.experiment_id(outcome.experiment), _draft(outcome, result)
        with workspace_lock("store"), self._reachable():
            run_id, outdated = None, []
            for run in self._backend.runs(experiment, [outcome.key]):
                status, ours = run.info.status, run.data.tags.get(RESULT_ID) == draft.token
                if (ours and status == draft.status) or (status == "FINISHED" and SWEPT in outcome.tags):
                    run_id = run.info.run_id
                elif ours or status == "FAILED":
                    outdated.append(run.info.run_id)
            run_id = run_id or self._backend.add(experiment, draft)
            for each in outdated:
                self._backend.delete(each)
        Outbox.discard(result)
        return run_id

    def experiment(self, name: str | None) -> Experiment:
        """The experiment with this name; by default, the one with the newest run."""
        active = {key: each for key, each in self._experiments().items() if each.lifecycle_stage == "active"}
        if name is None:
            newest = self.find("latest").info.experiment_id
            return next(each for each in active.values() if each.experiment_id == newest)
        if name not in active:
            raise unknown("study or experiment in this store", name, sorted(active.keys() - {"Default"}))
        return active[name]

    def records(self, experiment: Experiment) -> list[Record]:
        """The experiment's finished and failed jobs."""
        with self._reachable():
            runs = self._backend.runs(experiment.experiment_id, None)
        runs = [run for run in runs if run.info.status in ("FINISHED", "FAILED")]
        if self._path:
            return list(map(self._record, runs))
        with ThreadPoolExecutor(8) as pool:  # each summary is a request
            return list(pool.map(self._record, runs))

    def summary(self, run: Run) -> Summary:
        """A finished run's result."""
        with self.files(run, SUMMARY) as path:
            stored = path.read_bytes()
        with suppress(ValueError):
            if (summary := Summary.model_validate_json(stored)).format <= FORMAT:
                return summary
        raise UserError(
            f"Run {run.info.run_id} is damaged or was made by a newer qexp: upgrade, or delete the run."
        )

    def find(self, reference: str) -> Run:
        """The finished run with this id or start of one, or the `latest`."""
        found: list[Run] = []
        if re.fullmatch("latest|[0-9a-f]+", reference):  # anything else is no id, and must not reach a query
            with self._reachable():
                found = self._backend.newest(reference.removeprefix("latest"))
        if reference == "latest":
            require(found, "The store has no finished run yet: run qexp first.")
            return found[0]
        require(
            found,
            f"'{reference}' is no detector folder and no finished run: give a folder, a run's id, or latest.",
        )
        require(len(found) == 1, f"Several runs start with '{reference}': give more of the id.")
        return found[0]

    @contextmanager
    def files(self, run: Run, name: str) -> Iterator[Path]:
        """A run's file or folder, on this machine."""
        with ExitStack() as stack:
            with self._reachable():
                try:
                    path = stack.enter_context(download(run.info.artifact_uri, name))
                except FileNotFoundError as error:
                    raise UserError(
                        f"Run {run.info.run_id} has lost {error.filename}: put it back, or delete the run."
                    ) from None
            yield path

    def log_report(self, experiment: Experiment, files: Sequence[Path], root: Path) -> None:
        """Keep a report's files as a run of their own, in an experiment beside the one that they describe."""
        now = time.time_ns() // 10**6
        with TemporaryDirectory() as scratch, self._reachable():
            folder = Path(scratch, "report")
            for file in files:
                (folder / file.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / file.relative_to(root))
            draft = Draft(
                token=uuid4().hex,
                name=experiment.name,
                status="FINISHED",
                started=now,
                ended=now,
                files=folder,
            )
            self._backend.add(self.experiment_id("reports"), draft)

    def _experiments(self) -> dict[str, Experiment]:
        with self._reachable():
            return {experiment.name: experiment for experiment in self._backend.experiments()}

    def _record(self, run: Run) -> Record:
        return Record(
            run_id=run.info.run_id,
            params=run.data.params,
            started=run.info.start_time,
            code=run.data.tags.get(CODE, ""),
            summary=self.summary(run) if run.info.status == "FINISHED" else None,
            error=run.data.tags.get(ERROR),
        )

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except self._errors as error:
            cause = " ".join(redacted(str(error)).split())[:300]
            remedy = (
                "that it is a writable MLflow store" if self._path else "the server and MLFLOW_TRACKING_URI"
            )
            place = self._path or shown_uri()
            raise StoreError(f"The store at {place} failed: {cause}\nCheck {remedy}.") from None


def _draft(outcome: Outcome, result: Path) -> Draft:
    """The outcome within MLflow's limits, where one bad name would have the whole run refused."""
    token = result.name.partition("-")[2]
    error = {ERROR: redacted(outcome.error)[-4000:]} if outcome.error else {}
    return Draft(
        token=token,
        name=outcome.name,
        status="FINISHED" if outcome.summary else "FAILED",
        started=outcome.started,
        ended=outcome.ended,
        files=result / "files",
        params={re.sub(r"[^\w. -]", "_", name)[:250]: value[:6000] for name, value in outcome.params.items()},
        tags=outcome.tags | {KEY: outcome.key, RESULT_ID: token} | error,
        points=metric_points(outcome.summary) if outcome.summary else [],
    )
