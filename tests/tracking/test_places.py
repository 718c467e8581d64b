"""Stores that were moved, copied, made by others or made read-only."""

import nturl2path
import os
import shutil
import sqlite3
import tarfile
from contextlib import closing
from functools import partial
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts

from qexp import load_detector
from qexp.cli.commands import report, ui
from qexp.errors import UserError
from qexp.tracking import files
from qexp.tracking.client import StoreError
from qexp.tracking.location import Location, sqlite_uri
from qexp.tracking.outbox import Outbox, own_outbox
from qexp.tracking.outcome import DETECTOR, SUMMARY
from qexp.tracking.store import Store
from tests.tracking.harness import litter, post, stored


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def released():
    """What commit 4bebc13 left in another folder, less its figures: two runs and a result in the outbox.

    Its commands were `qexp -m model=logistic dataset.rows=60 protocol.folds=2 experiment=pumps` with
    `seed=0,1`, and with `seed=2` while the store was down.
    """
    with tarfile.open(Path(__file__).parents[1] / "stored" / "store-1.tar.xz") as archive:
        archive.extractall(filter="data")


def test_an_earlier_releases_store_and_outbox_open_whole(released):
    store = Store()
    records = store.records(store.experiment(None))
    scores = {record.params["seed"]: record.summary.model.metrics["f1"].mean for record in records}
    assert scores == pytest.approx({"0": 0.556, "1": 0.466, "2": 0.602}, abs=0.001)  # as it printed them
    assert store.planned(store.experiment("pumps"))
    assert store.find("latest").data.params["seed"] == "2"
    for record in records:
        with store.files(store.find(record.run_id), DETECTOR) as folder:
            assert folder.is_relative_to(Path.cwd())
            assert len(load_detector(folder).classes) == 2
    assert not litter()


@pytest.mark.parametrize(
    ("name", "move"),
    [("why?a=b", shutil.move), ("50%25 done%20", shutil.copytree), ("it's #1 é", shutil.move)],
)
def test_a_moved_or_copied_store_uses_its_own_files(tmp_path, monkeypatch, capsys, name, move):
    monkeypatch.chdir(shutil.move(tmp_path / "here", tmp_path / f"old {name}"))
    with own_outbox() as outbox:
        Store(create=True).deliver(post(outbox, "a"))
        post(outbox, "b")
    monkeypatch.chdir(move(tmp_path / f"old {name}", tmp_path / name))
    before = contents(tmp_path / f"old {name}")
    store = Store()
    assert "earlier runs of 'qexp' under 'qexp (before the move, 1)'" in capsys.readouterr().err
    assert [record.summary.rows for record in store.records(store.experiment(None))] == [10, 10]
    for run in stored():
        with store.files(run, SUMMARY) as path:
            assert path.is_relative_to(tmp_path / name)
    assert store.finished("qexp", ["a", "b"]).keys() == {"a", "b"}
    (new,) = store.client.search_runs([store.experiment_id("qexp")])
    assert Path(download_artifacts(f"{new.info.artifact_uri}/{SUMMARY}")).is_relative_to(tmp_path / name)
    assert contents(tmp_path / f"old {name}") == before
    assert {path.name for path in tmp_path.iterdir()} <= {name, f"old {name}"}


def test_a_link_at_the_old_place_keeps_the_experiment_whole(store, tmp_path, monkeypatch):
    store.deliver(post(Outbox(tmp_path), "a"))
    monkeypatch.chdir(shutil.move(tmp_path / "here", tmp_path / "there"))
    (tmp_path / "here").symlink_to(tmp_path / "there")
    Store().deliver(post(Outbox(tmp_path), "b"))
    assert [run.info.experiment_id for run in stored()] == ["1", "1"]
    assert all(download_artifacts(f"{run.info.artifact_uri}/{SUMMARY}") for run in stored())


def test_a_copy_of_anothers_experiment_keeps_its_name_and_spares_the_original(store, tmp_path, monkeypatch):
    store.client.create_experiment("theirs", (Path.cwd() / "mlruns" / "1").as_uri())
    store.plan("theirs", [{"seed": ["0", "1"]}])
    store.deliver(post(Outbox(tmp_path), "a", experiment="theirs"))
    monkeypatch.chdir(shutil.copytree(tmp_path / "here", tmp_path / "copy"))
    before, copied = contents(tmp_path / "here"), Store()
    assert copied.summary(copied.find(copied.deliver(post(Outbox(tmp_path), "b", experiment="theirs"))))
    assert copied.experiment_id("theirs") == "1"
    assert contents(tmp_path / "here") == before


def test_a_cached_empty_store_names_no_other_folder(tmp_path, monkeypatch):
    Store(create=True)
    monkeypatch.chdir(tmp_path)
    Store(create=True)
    assert str(tmp_path / "here").encode() not in Path("mlflow.db").read_bytes()
    (default,) = MlflowClient(sqlite_uri(Path("mlflow.db"))).search_experiments()
    assert default.artifact_location == str(tmp_path / "mlruns" / "0")


@pytest.mark.parametrize("options", ["", "?timeout=30"])
def test_a_named_sqlite_file_keeps_its_files_beside_it(tmp_path, monkeypatch, options):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///../team/runs.db{options}")
    run_id = Store(create=True).deliver(post(Outbox(tmp_path), "a"))
    assert (tmp_path / "team" / "mlruns" / "1" / run_id / "artifacts" / SUMMARY).exists()
    assert not Path("mlflow.db").exists()


def test_a_store_that_is_deleted_is_made_again_by_the_same_process(store, outbox):
    store.deliver(post(outbox, "a"))
    Path("mlflow.db").unlink()
    Store(create=True).deliver(post(outbox, "b"))
    assert [run.info.run_name for run in stored()] == ["job b"]


def test_a_windows_uri_names_its_drive(monkeypatch):
    monkeypatch.setattr(files, "url2pathname", nturl2path.url2pathname)
    monkeypatch.setattr(files, "Path", PureWindowsPath)
    folder = PureWindowsPath(r"C:\My pumps\mlruns\1\abc\artifacts")
    run = SimpleNamespace(info=SimpleNamespace(artifact_uri=folder.as_uri()))
    assert files.local_folder(run, Location.current()) == folder


def test_a_store_is_made_where_open_files_cannot_be_removed(monkeypatch):
    def unlink(path, *, missing_ok=False):
        raise PermissionError("The process cannot access the file")  # as on Windows

    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", unlink)
        with own_outbox() as outbox:
            Store(create=True).deliver(post(outbox, "a"))
    assert len(stored()) == 1


def test_a_store_works_with_an_sqlite_that_cannot_deserialize(outbox, monkeypatch):
    old = type("Old", (sqlite3.Connection,), {"deserialize": None})
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=old))
    store = Store(create=True)
    store.deliver(post(outbox, "a"))
    assert store.finished("qexp", ["a", "b"]).keys() == {"a"}


def test_a_file_that_is_no_store_is_refused_and_kept():
    Path("mlflow.db").write_text("my notes")
    with pytest.raises(StoreError, match="not a database"):
        Store(create=True)
    assert Path("mlflow.db").read_text() == "my notes"


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ("UPDATE alembic_version SET version_num = 'bda7b8c39065'; DROP TABLE webhooks", "mlflow db upgrade"),
        ("DROP TABLE alembic_version", "not an MLflow store"),
    ],
)
def test_a_database_with_another_schema_is_refused_and_not_migrated(store, change, remedy):
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript(change)
    before = Path("mlflow.db").read_bytes()
    for command in lambda: Store(create=True), lambda: ui.run(None, 5000):
        with pytest.raises(UserError, match=remedy):
            command()
    assert Path("mlflow.db").read_bytes() == before


def test_another_persons_experiment_keeps_its_place(store, outbox, tmp_path):
    theirs = store.client.create_experiment("theirs", (tmp_path / "mlruns" / "1").as_uri())
    run_id = store.client.create_run(theirs).info.run_id
    store.client.log_text(run_id, "mine", "note.txt")
    Path("mlruns/1").mkdir(parents=True)  # as a second database in this folder would have
    store.plan("theirs", [{"seed": ["0", "1"]}])
    ours = Store().deliver(post(outbox, "a", experiment="theirs"))
    for run, name in (run_id, "note.txt"), (ours, SUMMARY):
        found = download_artifacts(f"{store.client.get_run(run).info.artifact_uri}/{name}")
        assert Path(found).is_relative_to(tmp_path / "mlruns")


def test_an_experiment_made_in_mlflows_pages_takes_runs(store, outbox):
    store.client.create_experiment("clicked", "mlflow-artifacts:/1")
    run_id = store.deliver(post(outbox, "a", experiment="clicked"))
    assert store.summary(store.find(run_id)).rows == 10
    assert Path("mlartifacts", "1", run_id, "artifacts", SUMMARY).exists()  # where `mlflow ui` looks


def test_a_report_is_kept_in_the_store(released):
    report.run("pumps", Path("out"))
    (run,) = stored("reports")
    assert Path(download_artifacts(f"{run.info.artifact_uri}/index.html")).exists()


@pytest.mark.parametrize("trouble", ["deleted", "not made by qexp", "read-only", "absolute path"])
def test_a_report_is_written_though_the_store_cannot_keep_it(released, monkeypatch, capsys, trouble):
    def refuse(*arguments):
        raise RuntimeError("An experiment name must be an absolute path")

    shutil.rmtree(".qexp")
    if trouble == "read-only":
        monkeypatch.setattr(os, "access", lambda path, mode, **options: not mode & os.W_OK)  # root may write
    elif trouble == "absolute path":
        Store()
        monkeypatch.setattr(MlflowClient, "create_experiment", refuse)
    else:
        client = Store().client
        made = client.create_experiment("reports")
        if trouble == "deleted":
            client.delete_experiment(made)
    monkeypatch.setattr("qexp.reports.write_report", lambda *given, **options: [Path("mlflow.db")])
    before = Path("mlflow.db").read_bytes()
    assert not report.run("pumps", Path())
    shown = capsys.readouterr()
    assert "from 2 runs" in shown.out
    assert trouble in shown.err
    assert Path("mlflow.db").read_bytes() == before
