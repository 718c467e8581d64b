"""What the tests of stores, sweeps and clusters share."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil
from mlflow import MlflowClient
from mlflow.entities import ViewType

from qexp.evaluation.summary import Estimate, Scorecard, Summary
from qexp.tracking.location import sqlite_uri
from qexp.tracking.outbox import SWEPT
from qexp.tracking.outcome import JOB, KEY, SUMMARY, Outcome

# A model that can be held, failed or killed: it acts on its `act`, then fits.
PUPPET = """\
import os
import time
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

from qexp.environment import cores


class Puppet(LogisticRegression):
    def __init__(self, act="none", C=1.0):
        super().__init__(C=C)
        self.act = act

    def fit(self, X, y):
        threads = max(pool["num_threads"] for pool in threadpool_info())
        Path(f"began-{self.act}-{os.getpid()}").write_text(f"{cores()} {threads}")
        while self.act.startswith("wait") and not Path("go").exists():
            time.sleep(0.02)
        if self.act == "raise" and not Path("go").exists():
            raise RuntimeError("the strings are cut")
        if self.act == "die":
            os._exit(9)
        return super().fit(X, y)
"""


def puppet(folder):
    """Write the model into the folder and return the words that run it."""
    (folder / "mine" / "model").mkdir(parents=True)
    module = f"puppet_{uuid4().hex}"
    (folder / "mine" / f"{module}.py").write_text(PUPPET)
    (folder / "mine" / "model" / "puppet.yaml").write_text(f"_target_: {module}.Puppet\nact: none\nC: 1.0\n")
    return ["-m", "--config-dir", "mine", "model=puppet", "dataset.rows=100", "protocol.folds=2"]


@contextmanager
def started(*words, **environment):
    """A real `qexp` in a session of its own, all of which ends with the block. Its output is in `.log`."""
    log = Path(f"output-{uuid4().hex}.txt").absolute()
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "qexp", *words],
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | environment,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as in a terminal
        )
    process.log = log
    try:
        yield process
    finally:
        for member in members(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def members(process):
    """The living processes of a started command, orphans included."""
    found = []
    for each in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def stored(experiment="qexp", uri=None, view=ViewType.ACTIVE_ONLY):
    """The experiment's runs, with those from before any move, as MLflow itself reads them."""
    client = MlflowClient(uri or sqlite_uri(Path("mlflow.db")))
    ids = [
        each.experiment_id
        for each in client.search_experiments()
        if each.name.partition(" (before the move")[0] == experiment
    ]
    return client.search_runs(ids, run_view_type=view, max_results=5000) if ids else []


def numbers(experiment="qexp", uri=None):
    """Each job's metrics, by key. It must have one run, which finished."""
    runs = stored(experiment, uri)
    assert [run.info.status for run in runs] == ["FINISHED"] * len({run.data.tags[KEY] for run in runs})
    return {run.data.tags[KEY]: run.data.metrics | {"fit_seconds": 0} for run in runs}


def litter():
    """What commands have left of their own in the workspace."""
    return [*Path(".qexp").glob("launch/*"), *Path(".qexp").glob("outbox/*/*")]


def post(outbox, key, *, error=None, swept=True, experiment="qexp", job=None, scores=None, **params):
    """Post a made-up job and return its result. `scores` changes fields of its summary."""
    estimate = Estimate(mean=0.5, low=0.4, high=0.6, folds=[0.25, 0.75])
    summary = Summary(
        task="classification",
        quantum=False,
        leaking=False,
        classes=["ok", "worn"],
        rows=10,
        positives=5,
        data_hash="data",
        split_hash="split",
        test_train_ratio=1,
        model=Scorecard(metrics={"f1": estimate}, confusion=[[3, 2], [2, 3]]),
        references={},
        losses=[[3, 2, 1]],
        fit_seconds=0.1,
    ).model_copy(update=scores)
    now = time.time_ns() // 10**6
    outcome = Outcome(
        experiment=experiment,
        name=f"job {key}",
        key=key,
        params=params,
        tags={SWEPT: "true"} if swept else {},
        started=now,
        ended=now,
        summary=None if error else summary,
        error=error,
    )
    before = set(outbox.results())
    files = {} if error else {SUMMARY: summary.model_dump_json().encode()}
    if job:
        files[JOB] = job.model_dump_json().encode()
    outbox.post(outcome, files)
    (result,) = set(outbox.results()) - before
    return result
