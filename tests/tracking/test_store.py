import getpass
import json
import logging
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient

from qexp.errors import UserError
from qexp.job import Job
from qexp.tracking import schema, uploader
from qexp.tracking.client import StoreError
from qexp.tracking.outbox import own_outbox
from qexp.tracking.outcome import SUMMARY
from qexp.tracking.store import Store
from tests.tracking.harness import litter, numbers, post, stored, until


def test_mlflow_reads_what_was_delivered(store, outbox):
    run_id = store.deliver(post(outbox, "a", **{"model.f1 (test)": "x" * 7000, "label": "it's é"}))
    (run,) = stored()
    assert (run.info.run_id, run.info.run_name, run.info.status) == (run_id, "job a", "FINISHED")
    assert run.data.params == {"model.f1 _test_": "x" * 6000, "label": "it's é"}
    assert (run.data.metrics["test_f1"], run.data.metrics["loss"]) == (0.5, 1)
    history = store.client.get_metric_history(run_id, "folds/f1")
    assert sorted((point.step, point.value) for point in history) == [(0, 0.25), (1, 0.75)]
    assert [file.path for file in store.client.list_artifacts(run_id)] == [SUMMARY]
    assert store.find(run_id[:8]).data.metrics == run.data.metrics
    assert not outbox.results()


def test_a_sweeps_job_has_one_run_and_a_single_job_one_each_time(store, outbox):
    assert store.deliver(post(outbox, "a")) == store.deliver(post(outbox, "a"))
    assert store.deliver(post(outbox, "b", swept=False)) != store.deliver(post(outbox, "b", swept=False))
    assert len(stored()) == 3


def test_a_later_attempt_replaces_a_failure(store, outbox):
    store.deliver(post(outbox, "a", error="first"))
    store.deliver(post(outbox, "a", error="second"))
    assert [record.error for record in store.records(store.experiment("qexp"))] == ["second"]
    assert not store.finished("qexp", ["a"])
    store.deliver(post(outbox, "a"))
    assert list(numbers()) == list(store.finished("qexp", ["a"])) == ["a"]


@pytest.mark.parametrize(
    "step",
    [
        "mlflow.MlflowClient.log_batch",
        "mlflow.MlflowClient.log_artifacts",
        "mlflow.MlflowClient.set_terminated",
        "qexp.tracking.outbox.Outbox.discard",
    ],
)
def test_a_delivery_that_is_cut_short_leaves_one_run(store, monkeypatch, step):
    def cut(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt), own_outbox() as outbox:
        patch.setattr(step, cut)
        store.deliver(post(outbox, "a", swept=False))
    assert len(outbox.results()) == 1
    (record,) = Store().records(store.experiment("qexp"))
    assert record.summary.rows == 10
    assert list(numbers()) == ["a"]
    assert len(store.client.get_metric_history(record.run_id, "loss")) == 3
    assert not litter()


def test_a_deleted_run_is_not_finished(store, outbox):
    store.client.delete_run(store.deliver(post(outbox, "a")))
    assert not store.finished("qexp", ["a"])
    with pytest.raises(UserError, match="no finished run yet"):
        store.find("latest")


def test_a_result_for_a_deleted_experiment_waits_and_blocks_nothing(store):
    with own_outbox() as outbox:
        post(outbox, "a")
    store.client.delete_experiment(store.experiment_id("qexp"))
    with pytest.raises(UserError, match="experiments restore -x 1"):
        Store().experiment_id("qexp")
    store.client.restore_experiment("1")
    assert list(Store().finished("qexp", ["a"])) == ["a"]


def test_a_living_commands_outbox_is_left_alone(outbox):
    result = post(outbox, "a")
    Store(create=True)
    assert outbox.results() == [result]


def test_half_written_and_damaged_results_are_cleared_away():
    with own_outbox() as outbox:
        (post(outbox, "a") / "entry.json").write_text("")
        post(outbox, "b")
        (outbox.folder / ".partial-1").mkdir()
        os.utime(outbox.folder / ".partial-1", (0, 0))
    assert list(Store(create=True).finished("qexp", ["a", "b"])) == ["b"]
    assert not litter()


def test_results_outlast_a_store_that_is_down(monkeypatch):
    store, seen = Store(create=True), []
    monkeypatch.setattr(uploader, "PATIENCE_SECONDS", 0)
    with own_outbox() as outbox:
        logger = uploader.Uploader(store, outbox, seen.append)
        with logger.running():
            Path("mlflow.db").rename("away.db")
            post(outbox, "a")
    assert isinstance(logger.failure, StoreError)
    assert [outcome.key for outcome in seen] == ["a"]
    Path("away.db").rename("mlflow.db")
    assert list(Store().finished("qexp", ["a"])) == ["a"]


def test_lost_and_newer_results_are_named(outbox):
    store = Store(create=True)
    run = store.find(store.deliver(post(outbox, "a")))
    (path,) = Path("mlruns").rglob(SUMMARY)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(UserError, match="newer qexp"):
        store.summary(run)
    path.unlink()
    with pytest.raises(UserError, match=f"{run.info.run_id} has lost"):
        store.summary(run)


def test_a_plan_grows_and_drops_only_an_axis_that_is_too_long(store):
    store.plan("qexp", [{"model": ["a"], "seed": [str(seed) for seed in range(2000)]}])
    store.plan("qexp", [{"model": ["b", "a"]}, {"model": ["a"]}])
    assert store.planned(store.experiment("qexp")) == [{"model": ["b", "a"]}, {"model": ["a"]}]


def test_a_run_says_who_made_it_from_which_commit_and_what_it_found(store, outbox):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost"]
    subprocess.run([*git, "init", "-q", "-b", "trial"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Begin"], check=True)
    scores = {
        "training_score": 0.9,
        "validation_score": 0.7,
        "verdict": ["qsvm_rqnn_v1 detects faults.", "It ties."],
        "notes": ["Dropped ![x](y) and <b>."],
    }
    run = store.find(store.deliver(post(outbox, "a", scores=scores)))
    assert (run.data.metrics["training_score"], run.data.metrics["validation_score"]) == (0.9, 0.7)
    assert run.data.tags["mlflow.note.content"] == (
        "qsvm_rqnn_v1 detects faults. It ties.\n\nDropped !\\[x\\](y) and &lt;b>."
    )
    assert run.data.tags["mlflow.source.git.commit"] == Path(".git/refs/heads/trial").read_text().strip()
    assert run.data.tags["mlflow.source.git.branch"] == "trial"
    assert (run.data.tags["mlflow.source.name"], run.info.user_id) == ("qexp", getpass.getuser())


def test_a_record_carries_its_job_where_there_is_one(store, outbox):
    sections = {name: {} for name in Job.model_fields}
    training = {"engine": None, "noise": "none"}
    job = Job.model_validate(sections | {"training": training, "control": "none", "seed": 7})
    store.deliver(post(outbox, "a", job=job))
    store.deliver(post(outbox, "b"))
    assert [record.job for record in store.records(store.experiment("qexp"))] == [job, None]


def test_resuming_finds_the_same_runs_with_and_without_the_query(store, outbox, monkeypatch):
    kept = store.deliver(post(outbox, "a"))
    store.deliver(post(outbox, "failed", error="no"))
    store.deliver(post(outbox, "unasked"))
    store.deliver(post(outbox, "elsewhere", experiment="other"))
    store.client.delete_run(store.deliver(post(outbox, "deleted")))
    keys = ["a", "failed", "elsewhere", "deleted", "new"]
    queried = store.finished("qexp", keys)
    monkeypatch.setattr(schema, "KNOWN_REVISIONS", set())
    for asked in keys, [*keys, *map(str, range(100))]:
        searched = store.finished("qexp", asked)
        assert [run.info.run_id for run in searched.values()] == [kept]
        assert searched["a"].data.metrics
        assert {key: run.info for key, run in searched.items()} == {"a": queried["a"].info}


@pytest.mark.slow
def test_over_a_thousand_runs_are_all_found(store, outbox, monkeypatch):
    keys, first = [str(number) for number in range(1010)], store.deliver(post(outbox, "0"))
    with closing(sqlite3.connect("mlflow.db")) as database, database:
        for key in keys[1:]:
            database.execute(
                "INSERT INTO runs (run_uuid, name, status, start_time, lifecycle_stage, artifact_uri, "
                "user_id, experiment_id) SELECT ?, name, status, start_time, lifecycle_stage, artifact_uri, "
                "user_id, experiment_id FROM runs WHERE run_uuid = ?",
                [key, first],
            )
            database.execute("INSERT INTO tags (key, value, run_uuid) VALUES ('qexp.key', ?, ?)", [key, key])
    assert store.finished("qexp", keys).keys() == set(keys)
    assert len(store.records(store.experiment("qexp"))) == 1010


def test_an_emptied_summary_spoils_no_other_record_and_its_job_runs_again(store, outbox):
    emptied = store.deliver(post(outbox, "a"))
    store.deliver(post(outbox, "b"))
    next(Path("mlruns").glob(f"*/{emptied}/artifacts/{SUMMARY}")).write_text("")
    bad, good = store.records(store.experiment("qexp"))
    assert (bad.summary, good.summary.rows) == (None, 10)
    assert "damaged" in bad.error
    assert list(store.finished("qexp", ["a", "b"])) == ["b"]
    assert store.deliver(post(outbox, "a")) != emptied
    assert sorted(numbers()) == ["a", "b"]


@pytest.mark.parametrize("trouble", ["deleted experiment", "refused files"])
def test_one_result_that_the_store_refuses_blocks_no_other(store, monkeypatch, trouble):
    def refuse(client, run_id, folder):
        if client.get_run(run_id).info.run_name == "job bad":
            raise RuntimeError("a plug-in's own error")
        upload(client, run_id, folder)

    upload = MlflowClient.log_artifacts
    if trouble == "refused files":
        monkeypatch.setattr(MlflowClient, "log_artifacts", refuse)
    else:
        store.client.delete_experiment(store.client.create_experiment("other"))
    monkeypatch.setattr(uploader, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(uploader, "RETRY_SECONDS", 0.01)
    with own_outbox() as outbox:
        bad = post(outbox, "bad", experiment="other")
        good = post(outbox, "good")
        logger = uploader.Uploader(store, outbox, lambda outcome: None)
        with logger.running():
            until(lambda: not good.exists(), 30)
    assert logger.failure
    assert list(Store().finished("qexp", ["good"])) == ["good"]
    assert outbox.results() == [bad]


def test_a_job_may_change_directory_while_results_are_logged(store, outbox, tmp_path, monkeypatch):
    (tmp_path / "job").mkdir()
    monkeypatch.chdir(tmp_path / "job")
    assert store.summary(store.find(store.deliver(post(outbox, "a")))).rows == 10
    assert not list(Path().iterdir())


def test_using_the_store_leaves_the_hosts_mlflow_settings(outbox):
    before = dict(os.environ), logging.getLogger("mlflow").level
    Store(create=True).deliver(post(outbox, "a"))
    assert (dict(os.environ), logging.getLogger("mlflow").level) == before


@pytest.mark.slow
def test_importing_the_store_sets_nothing_and_opening_it_starts_no_telemetry():
    script = """
import os, sys
import qexp.tracking.store, qexp.tracking.uploader, qexp.tracking.ui
assert "mlflow" not in sys.modules and not [name for name in os.environ if name.startswith("MLFLOW")]

class Watch:
    def find_spec(self, name, *rest):
        if name == "mlflow":
            sys.exit(os.environ.get("MLFLOW_DISABLE_TELEMETRY") != "true")

sys.meta_path.insert(0, Watch())
with qexp.tracking.client.client_settings():
    sys.exit("MLflow was not imported")
"""
    clean = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW")}
    subprocess.run([sys.executable, "-c", script], env=clean, check=True)
