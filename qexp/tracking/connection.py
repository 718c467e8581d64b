"""The store's experiments and runs, as MLflow's client reads and writes them."""

import os
import shutil
import sys
import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import TYPE_CHECKING

from qexp.errors import UserError, require
from qexp.escapes import visible
from qexp.tracking.client import all_pages, client_settings, client_uri, open_client, store_errors
from qexp.tracking.files import (
    folder_beside,
    local_folder,
    new_artifact_location,
    recorded_elsewhere,
    served_folder,
)
from qexp.tracking.location import Location, sqlite_uri
from qexp.tracking.outcome import KEY, SUMMARY
from qexp.tracking.pages import VIEW
from qexp.tracking.schema import create_database, finished_runs

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

# A search returns every metric and parameter of every run, so a few keys are cheaper to ask for singly.
_FEW_KEYS = 20
# An experiment's tags: the name under which it goes on after a move, and the mark of one made by others.
CONTINUED_IN, _FOREIGN = "qexp.continued_in", "qexp.foreign"
_IS_JOB = f"tags.`{KEY}` != ''"


class Connection:
    """An open store. Each method fails with a `UserError`.

    Attributes:
        client: MLflow's own client.
        read_only: The store is a file that this user cannot write.
    """

    def __init__(self, location: Location, *, create: bool) -> None:
        self.location, self._path, self.read_only = location, location.file, False
        uri = client_uri(location)
        with store_errors(location):
            if path := self._path:
                require(
                    create or path.exists(),
                    f"There is no {path.name} here: run qexp first, or change directory.",
                )
                create_database(path)
                self.read_only = not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))
                require(
                    not (create and self.read_only),
                    f"{path} is read-only: change directory, or name another store in MLFLOW_TRACKING_URI.",
                )
                if self.read_only:  # the client may write as it opens a database
                    scratch = mkdtemp()
                    weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
                    uri = sqlite_uri(Path(shutil.copyfile(path, Path(scratch, "copy.db"))))
            with client_settings(location):
                self.client = open_client(uri, location)
        self.check()

    def check(self) -> None:
        """Fail unless the store answers."""
        with self.reading() as client:
            client.search_experiments(max_results=1)

    @contextmanager
    def reading(self) -> Iterator["MlflowClient"]:
        """The client, with its settings in place and its errors explained."""
        with store_errors(self.location), client_settings(self.location):
            if self._path:
                self._path.stat()  # SQLite would put an empty file in the place of one that has gone
            yield self.client

    @contextmanager
    def writing(self) -> Iterator["MlflowClient"]:
        """As `reading`, for calls that change the store."""
        require(not self.read_only, f"{self._path} is read-only.")
        with self.reading() as client:
            yield client

    def experiments(self) -> list["Experiment"]:
        """Those that have not been deleted."""
        with self.reading() as client:
            return list(all_pages(client.search_experiments))

    def experiment(self, name: str) -> "Experiment | None":
        """The experiment with this name, even if it has been deleted."""
        with self.reading() as client:
            return client.get_experiment_by_name(name)

    def create_experiment(self, name: str, tags: Mapping[str, str]) -> "Experiment":
        """Make an experiment, unless another command has just done so."""
        from mlflow.exceptions import MlflowException

        with self.writing() as client:
            files = None
            if self.location.is_database:  # a server chooses the place itself
                last = max((int(each.experiment_id) for each in self.experiments()), default=0)
                files = new_artifact_location(last + 1, self.location)
            try:
                return client.get_experiment(client.create_experiment(name, files, dict(tags)))
            except MlflowException:
                if found := client.get_experiment_by_name(name):
                    return found
                raise

    def follow_move(self, experiment: "Experiment") -> "Experiment":
        """The experiment that a new run should go into. The caller holds the store's lock.

        MLflow cannot change where an experiment's files go. So after a move, an experiment that qexp made
        hands its name to a fresh one, and the searches here take the two as one.
        """
        name, old = experiment.name, experiment.experiment_id
        if not (made_by_qexp(experiment) and recorded_elsewhere(experiment, self.location)):
            return experiment
        renamed = f"{name} (before the move, {old})"
        with self.writing() as client:
            client.set_experiment_tag(old, CONTINUED_IN, name)
            client.rename_experiment(old, renamed)
        note = (
            f"Note: This store has moved, so MLflow now lists the earlier runs of '{name}' under "
            f"'{renamed}'. Resuming and reports take the two as one."
        )
        print(visible(note), file=sys.stderr)
        tags = {key: value for key, value in experiment.tags.items() if key != CONTINUED_IN}
        return self.create_experiment(name, tags)

    def set_view(self, experiment: "Experiment", view: str) -> None:
        """Store qexp's view of an experiment's runs."""
        with self.writing() as client:
            if not made_by_qexp(experiment):
                client.set_experiment_tag(experiment.experiment_id, _FOREIGN, "true")
            client.set_experiment_tag(experiment.experiment_id, VIEW, view)

    def runs(self, experiment: "Experiment", keys: Collection[str] | None = None) -> list["Run"]:
        """The runs of an experiment's jobs, oldest first: all of them, or those with these keys."""
        filters = [_IS_JOB]
        if keys is not None and len(keys) <= _FEW_KEYS:
            filters = [f"tags.`{KEY}` = '{key}'" for key in set(keys)]
        ids = self._ids(experiment)
        with self.reading() as client:
            runs = [run for each in filters for run in all_pages(client.search_runs, ids, each)]
        if keys is not None:
            wanted = set(keys)
            runs = [run for run in runs if run.data.tags[KEY] in wanted]
        return sorted(runs, key=lambda run: run.info.start_time)

    def finished(self, experiment: "Experiment", keys: Collection[str]) -> list["Run"]:
        """The finished runs with these keys, oldest first. Their data may hold nothing but the key."""
        with self.reading():
            if self._path and (runs := finished_runs(self._path, self._ids(experiment), keys)) is not None:
                return runs
        return [run for run in self.runs(experiment, keys) if run.info.status == "FINISHED"]

    def newest(
        self, count: int, *, finished: bool, prefix: str = "", experiment: "Experiment | None" = None
    ) -> list["Run"]:
        """The runs of the last jobs to end, newest first.

        Args:
            count: At most this many.
            finished: Leave out runs that failed or are being logged.
            prefix: Hex digits that their ids start with.
            experiment: By default, all.
        """
        conditions = [_IS_JOB]
        if finished:
            conditions.append("attributes.status = 'FINISHED'")
        if prefix:
            conditions.append(f"attributes.run_id LIKE '{prefix}%'")
        ids = self._ids(experiment) if experiment else [each.experiment_id for each in self.experiments()]
        with self.reading() as client:
            query = " AND ".join(conditions)
            return list(client.search_runs(ids, query, max_results=count, order_by=["end_time DESC"]))

    def emptied(self, run: "Run") -> bool:
        """Whether a run's summary is an empty file, as it may be after a power cut."""
        if folder := local_folder(run, self.location):
            with suppress(OSError):
                return (folder / SUMMARY).stat().st_size == 0
        return False

    def upload(self, run: "Run", experiment: "Experiment", folder: Path) -> None:
        """Store all that is in the folder as the run's files."""
        with self.writing() as client:
            target = served_folder(run, self.location)
            if self._has_moved(experiment):
                target = folder_beside(run, self.location)
            if target:
                shutil.copytree(folder, target, dirs_exist_ok=True)
            else:
                client.log_artifacts(run.info.run_id, str(folder))

    @contextmanager
    def download(self, run: "Run", name: str) -> Iterator[Path]:
        """A run's file or folder, on this machine for the length of the block."""
        with ExitStack() as stack:
            if folder := local_folder(run, self.location):
                path = folder / name
                if not path.exists():
                    raise UserError(f"Run {run.info.run_id} has lost {path}: put it back, or delete the run.")
            else:
                scratch = stack.enter_context(TemporaryDirectory())
                with self.reading() as client:
                    path = Path(client.download_artifacts(run.info.run_id, name, scratch))
            yield path

    def _ids(self, experiment: "Experiment") -> list[str]:
        """The experiment's id, and the ids that it had before any moves."""
        if not self._path:
            return [experiment.experiment_id]
        earlier = [each for each in self.experiments() if each.tags.get(CONTINUED_IN) == experiment.name]
        return list({each.experiment_id for each in [experiment, *earlier]})

    def _has_moved(self, experiment: "Experiment") -> bool:
        """Whether the client would write a run's files into the folder that the store came from."""
        if not recorded_elsewhere(experiment, self.location):
            return False
        # The experiment's maker may have chosen that place. Only an earlier run's files can show a move.
        earlier = self.newest(1, finished=True, experiment=experiment)
        folder = folder_beside(earlier[0], self.location) if earlier else None
        return folder is not None and folder.is_dir()


def made_by_qexp(experiment: "Experiment") -> bool:
    """Whether qexp made this experiment, as opposed to logging runs in it."""
    return VIEW in experiment.tags and _FOREIGN not in experiment.tags
