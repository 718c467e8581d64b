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
from qexp.cli.composition import Settings
from qexp.cli.objects import build
from qexp.data.dataset import Dataset
from qexp.errors import UserError, require
from qexp.preprocessing.features import row_features
from qexp.tracking.entry import Entry
from qexp.tracking.outbox import Outbox


class Job(BaseModel):
    """Settings to run, and the entry that their result completes."""

    settings: Settings
    entry: Entry


def load_data(settings: Settings) -> Dataset:
    """The job's data, with any costly features extracted into the cache, where workers find them."""
    return _load(json.dumps(settings["dataset"]), settings["preprocessing"].get("features") == "tsfresh")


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


def execute(job: Job, outbox: Outbox) -> None:
    """Post the job's result, or why it has none."""
    entry, files = job.entry.model_copy(deep=True), dict[str, bytes]()
    entry.started = time.time_ns() // 10**6
    try:
        require(entry.error is None, str(entry.error))
        if load_data(job.settings).digest != entry.tags["data_hash"]:
            forget_data()  # a worker may have served an earlier command
        data = load_data(job.settings)
        require(
            entry.tags["data_hash"] == data.digest,
            "The data changed while the sweep ran: run the command again.",
        )
        result = build_experiment(job.settings).run(
            data, lambda line: print(line, file=sys.stderr, flush=True)
        )
        entry.summary, files = artifacts(result, entry.params["noise.placement"])
        files["settings.yaml"] = yaml.dump(entry.params, allow_unicode=True, Dumper=yaml.CSafeDumper).encode()
        entry.tags |= {
            "leaking": str(entry.summary.leaking).lower(),
            "qexp.detector": str(result.detector is not None).lower(),
        }
        if entry.summary.notes:
            entry.tags["mlflow.note.content"] = "\n\n".join(entry.summary.notes)[:4000]
    except Exception as error:  # one job's failure must not stop the others
        # scikit-learn checks an estimator's settings only as it fits, and keeps that error's class private.
        entry.mendable = isinstance(error, UserError) or type(error).__name__ == "InvalidParameterError"
        entry.error, entry.summary = str(error) if entry.mendable else traceback.format_exc(), None
    entry.ended = time.time_ns() // 10**6
    outbox.post(entry, files)
