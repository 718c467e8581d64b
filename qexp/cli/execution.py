"""Runs one job, in the command's own process or in a launcher's worker, and posts its result."""

import json
import sys
import time
import traceback
from functools import lru_cache

import yaml
from pydantic import BaseModel

from qexp.cli.artifacts import artifacts
from qexp.cli.building import build_experiment
from qexp.cli.objects import build
from qexp.data.dataset import Dataset
from qexp.errors import UserError, require
from qexp.job import Job
from qexp.preprocessing.features import row_features
from qexp.tracking.outbox import Outbox
from qexp.tracking.outcome import Outcome


class PlannedJob(BaseModel):
    """A job, and the outcome that their result completes."""

    job: Job
    outcome: Outcome


def load_data(job: Job) -> Dataset:
    """The job's data, with any costly features extracted into the cache, where workers find them."""
    return _load(json.dumps(job.dataset), job.preprocessing.get("features") == "tsfresh")


def forget_data() -> None:
    """Read files anew, since they may have changed since this process last read them."""
    _load.cache_clear()


@lru_cache(maxsize=2)
def _load(source: str, extract: bool) -> Dataset:
    built = build(json.loads(source), "dataset")
    data = built.load() if hasattr(built, "load") else built
    require(
        isinstance(data, Dataset),
        "A data set's `_target_` must give a Dataset, or an object whose load() does.",
    )
    if extract:
        row_features(data, "tsfresh")
    return data


def execute(planned: PlannedJob, outbox: Outbox) -> None:
    """Post the job's result, or why it has none."""
    outcome, files = planned.outcome.model_copy(deep=True), dict[str, bytes]()
    outcome.started = time.time_ns() // 10**6
    try:
        require(outcome.error is None, str(outcome.error))
        if load_data(planned.job).digest != outcome.tags["data_hash"]:
            forget_data()  # a worker may have served an earlier command
        data = load_data(planned.job)
        require(
            outcome.tags["data_hash"] == data.digest,
            "The data changed while the sweep ran: run the command again.",
        )
        result = build_experiment(planned.job).run(
            data, lambda line: print(line, file=sys.stderr, flush=True)
        )
        outcome.summary, files = artifacts(result, outcome.params["noise.placement"])
        files["settings.yaml"] = yaml.dump(
            outcome.params, allow_unicode=True, Dumper=yaml.CSafeDumper
        ).encode()
        outcome.tags |= {
            "leaking": str(outcome.summary.leaking).lower(),
            "qexp.detector": str(result.detector is not None).lower(),
        }
        if outcome.summary.notes:
            outcome.tags["mlflow.note.content"] = "\n\n".join(outcome.summary.notes)[:4000]
    except Exception as error:  # one job's failure must not stop the others
        # scikit-learn checks an estimator's settings only as it fits, and keeps that error's class private.
        outcome.user_error = isinstance(error, UserError) or type(error).__name__ == "InvalidParameterError"
        outcome.error, outcome.summary = str(error) if outcome.user_error else traceback.format_exc(), None
    outcome.ended = time.time_ns() // 10**6
    outbox.post(outcome, files)
