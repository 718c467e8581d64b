import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from qexp.errors import UserError
from qexp.tracking import uploader
from qexp.tracking.backend import StoreError
from qexp.tracking.location import sqlite_uri
from qexp.tracking.outbox import Outbox, own_outbox
from qexp.tracking.outcome import SUMMARY
from qexp.tracking.store import Store
from tests.tracking.harness import litter, numbers, post, stored


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


@pytest.fixture(params=["tables", "client"])
def store(request, monkeypatch):
    """Both ways to a store, on one kind of database."""
    made = Store(create=True)
    if request.param == "client":
        monkeypatch.setattr("qexp.tracking.store.database", lambda: None)
        return Store()
    return made


@pytest.fixture
def outbox():
    with own_outbox() as made:
        yield made


def test_mlflow_reads_what_was_delivered(store, outbox):
    run_id = store.deliver(post(outbox, "a", **{"model.f1 (test)": "x" * 7000, "label": "it's é"}))
    (run,) = stored()
    assert (run.info.run_id, run.info.run_name, run.info.status) == (run_id, "job a", "FINISHED")
    assert run.data.params == {"model.f1 _test_": "x" * 6000, "label": "it's é"}
    assert (run.data.metrics["test_f1"], run.data.metrics["loss"]) == (0.5, 1)
    history = store.client.get_metric_history(run_id, "folds/f1")
    assert sorted((point.step, point.value) for point in history) == [(0, 0.25), (1, 0.75)]
    assert [file.path for file in store.client.list_artifacts(run_id)] == [SUMMARY]
    assert store.find("latest").data == store.find(run_id[:8]).data
    assert store.find("latest").data.metrics == run.data.metrics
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


@pytest.mark.parametrize("step", ["shutil.copytree", "qexp.tracking.outbox.Outbox.discard"])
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


def test_over_a_thousand_runs_are_all_found(store, outbox):
    keys, result = [str(number) for number in range(1010)], post(outbox, "0")
    first = store.deliver(result)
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


def test_a_living_commands_outbox_is_left_alone(outbox):
    result = post(outbox, "a")
    Store(create=True)
    assert outbox.results() == [result]


def test_scraps_and_damaged_results_are_cleared_away():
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
        carrier = uploader.Uploader(store, outbox, seen.append)
        with carrier.running():
            Path("mlflow.db").rename("away.db")
            post(outbox, "a")
    assert isinstance(carrier.failure, StoreError)
    assert [outcome.key for outcome in seen] == ["a"]
    Path("away.db").rename("mlflow.db")
    assert list(Store().finished("qexp", ["a"])) == ["a"]


@pytest.mark.parametrize("name", ["why?a=b", "50%25 done%20", "it's #1 é"])
def test_a_moved_store_keeps_its_files_whatever_the_folder_is_called(tmp_path, monkeypatch, name):
    with own_outbox() as outbox:
        Store(create=True).deliver(post(outbox, "a"))
        post(outbox, "b")
    monkeypatch.chdir(shutil.move(tmp_path / "here", tmp_path / name))
    assert len(Store().records(Store().experiment(None))) == 2
    for run in stored():
        found = download_artifacts(f"{run.info.artifact_uri}/{SUMMARY}")
        assert Path(found).is_relative_to(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_cached_empty_store_names_no_other_folder(tmp_path, monkeypatch):
    Store(create=True)
    monkeypatch.chdir(tmp_path)
    Store(create=True)
    assert str(tmp_path.parent).encode() not in Path("mlflow.db").read_bytes()
    (default,) = MlflowClient(sqlite_uri(Path("mlflow.db"))).search_experiments()
    assert default.artifact_location == str(tmp_path / "mlruns" / "0")


def test_a_named_sqlite_file_keeps_its_files_beside_it(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/team/runs.db")
    run_id = Store(create=True).deliver(post(Outbox(tmp_path), "a"))
    assert (tmp_path / "team" / "mlruns" / "1" / run_id / "artifacts" / SUMMARY).exists()
    assert not Path("mlflow.db").exists()


def test_a_file_that_is_no_store_is_refused_and_kept():
    Path("mlflow.db").write_text("my notes")
    with pytest.raises(StoreError, match="not a database"):
        Store(create=True)
    assert Path("mlflow.db").read_text() == "my notes"


def test_lost_and_newer_results_are_named(outbox):
    store = Store(create=True)
    run = store.find(store.deliver(post(outbox, "a")))
    (path,) = Path("mlruns").rglob(SUMMARY)
    path.write_text(path.read_text().replace('"format":1', '"format":99'))
    with pytest.raises(UserError, match="newer qexp"):
        store.summary(run)
    path.unlink()
    with pytest.raises(UserError, match=f"{run.info.run_id} has lost"):
        store.summary(run)


def test_a_plan_grows_and_drops_only_an_axis_that_is_too_long(store):
    store.plan("qexp", [{"model": ["a"], "seed": [str(seed) for seed in range(2000)]}])
    store.plan("qexp", [{"model": ["b", "a"]}, {"model": ["a"]}])
    assert store.planned(store.experiment("qexp")) == [{"model": ["b", "a"]}, {"model": ["a"]}]
