"""A tracking server or a database server, through MLflow's client."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

from mlflow import MlflowClient, entities
from mlflow.exceptions import MlflowException
from sqlalchemy import create_engine
from sqlalchemy.exc import SQLAlchemyError

from qexp.errors import require
from qexp.tracking.backend import Draft, Experiment, Run, RunData, RunInfo
from qexp.tracking.files import upload
from qexp.tracking.location import shown_uri, tracking_uri
from qexp.tracking.locked_folders import workspace_lock
from qexp.tracking.outcome import KEY

# A search returns every metric and parameter of every run, so a few keys are cheaper to ask for singly.
_FEW_KEYS = 50


def client_uri() -> str:
    """The URI for MLflow. An HTTP password goes apart from it, since MLflow quotes URIs in its errors."""
    uri = tracking_uri()
    if uri.startswith("http") and (parts := urlsplit(uri)).password:
        os.environ["MLFLOW_TRACKING_USERNAME"] = unquote(parts.username or "")
        os.environ["MLFLOW_TRACKING_PASSWORD"] = unquote(parts.password)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    if uri.startswith("postgresql://") and not find_spec("psycopg"):  # SQLAlchemy's default driver
        return uri.replace("postgresql", "postgresql+psycopg2", 1)
    return uri


class Remote:
    """A `Backend`."""

    errors: tuple[type[Exception], ...] = (MlflowException, SQLAlchemyError, OSError, ValueError)

    @cached_property
    def client(self) -> MlflowClient:
        """Connected, with the database's tables made."""
        uri = client_uri()
        if not uri.startswith(("postgresql", "mysql", "mssql")):
            return MlflowClient(uri)
        require(
            "psycopg2" not in uri or find_spec("psycopg2"),
            f"{shown_uri()} needs a driver: pip install '.[cluster]'.",
        )
        create_engine(uri).connect().close()  # MLflow would retry a wrong password for 100 seconds
        with workspace_lock():
            return MlflowClient(uri)

    def experiments(self) -> list[Experiment]:
        found = _pages(partial(self.client.search_experiments, entities.ViewType.ALL))
        return [Experiment(each.experiment_id, each.name, each.lifecycle_stage, each.tags) for each in found]

    def create_experiment(self, name: str) -> str:
        try:
            return self.client.create_experiment(name)
        except MlflowException:
            if found := self.client.get_experiment_by_name(name):
                return found.experiment_id
            raise

    def tag_experiment(self, experiment_id: str, name: str, value: str) -> None:
        self.client.set_experiment_tag(experiment_id, name, value)

    def runs(self, experiment_id: str, keys: Collection[str] | None) -> list[Run]:
        tests = ["!= ''"] if keys is None or len(keys) > _FEW_KEYS else [f"= '{key}'" for key in keys]
        search = partial(self.client.search_runs, [experiment_id], order_by=["start_time ASC"])
        return [_run(run) for test in tests for run in _pages(partial(search, f"tags.`{KEY}` {test}"))]

    def newest(self, prefix: str) -> list[Run]:
        experiments = [each.experiment_id for each in self.experiments() if each.lifecycle_stage == "active"]
        query = (
            f"attributes.status = 'FINISHED' AND tags.`{KEY}` != '' AND attributes.run_id LIKE '{prefix}%'"
        )
        found = self.client.search_runs(experiments, query, max_results=2, order_by=["end_time DESC"])
        return [_run(run) for run in found]

    def add(self, experiment_id: str, draft: Draft) -> str:
        run = self.client.create_run(experiment_id, draft.started, dict(draft.tags), draft.name).info
        self.client.log_batch(
            run.run_id,
            metrics=[entities.Metric(name, value, draft.ended, step) for name, value, step in draft.points],
            params=[entities.Param(*pair) for pair in draft.params.items()],
        )
        upload(draft.files, run.artifact_uri)
        self.client.set_terminated(run.run_id, draft.status, draft.ended)
        return run.run_id

    def delete(self, run_id: str) -> None:
        self.client.delete_run(run_id)


def _run(run: entities.Run) -> Run:
    info, data = run.info, run.data
    return Run(
        RunInfo(
            info.run_id, info.run_name, info.experiment_id, info.status, info.start_time, info.artifact_uri
        ),
        RunData(data.params, data.tags, data.metrics),
    )


def _pages(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        if not (token := page.token):
            return
