import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit
from urllib.request import urlopen

import pandas as pd
import psutil
import pytest
from mlflow import MlflowClient

from qexp.tracking import uploader
from qexp.tracking.store import Store
from tests.tracking.harness import litter, numbers, puppet, started, stored, until

pytestmark = pytest.mark.cluster
PUMPS = ["dataset=table", "dataset.path=pumps.csv", "dataset.label=State", "dataset.positive=worn"]


def assert_hidden(password, shown, runs):
    files = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    everything = files + f"{shown}{[run.to_dictionary() for run in runs]}".encode()
    for spelling in password, quote(password, safe=""), password[:5]:
        assert spelling.encode() not in everything


@pytest.mark.parametrize("way", ["http", "postgresql", "postgresql unquoted"])
def test_every_command_works_and_none_shows_the_password(qexp, pumps, gate, server, monkeypatch, way):
    uri, password = gate.uri, gate.password
    if way != "http":
        server = os.environ["POSTGRES_URI"]
        uri = server.replace("+psycopg2", "")
        password = unquote(urlsplit(uri).password)
        uri = unquote(uri) if "unquoted" in way else uri
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    pumps.to_csv("pumps.csv", index=False)
    sweep = "-m", *PUMPS, "model=logistic", "seed=0,1", f"experiment={way}"
    commands = [sweep, sweep, ["report"], ["export", "latest", "--out", "detector"]]
    commands += [["predict", "latest", "pumps.csv", "--out", "scores.csv"]]
    shown = [qexp(*words) for words in commands]
    assert "0 to run" in shown[1].out
    assert (pd.read_csv("scores.csv")["prediction"] == (pumps["State"] == "worn")).mean() > 0.9
    assert len(numbers(way, server)) == 2

    for broken in uri.replace("@127", "x@127"), uri.rpartition("@")[0] + "@127.0.0.1:9/postgres":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", broken)  # a wrong password, and a port with no server
        shown.append(qexp(*sweep, status=2))
        assert "Check the server" in shown[-1].err
    assert_hidden(password, shown, stored(way, server) + stored("reports", server))


def test_a_server_that_is_down_mid_sweep_loses_nothing(qexp, gate, server, tmp_path):
    words = [*puppet(tmp_path), "model.act=wait,second", "experiment=outage"]
    with started(*words, "hydra/launcher=submitit_slurm", "launch.tasks=1") as command:
        until(lambda: list(Path().glob("began-wait*")))
        assert_hidden(gate.password, "", [])  # while the tasks' scripts and logs are there
        gate.shut = True
        Path("go").touch()
        until(lambda: gate.refusals > 2 and list(Path().glob("began-second*")))
        gate.shut = False
        assert command.wait(120) == 0, command.log.read_text()
    assert len(numbers("outage", server)) == 2
    assert_hidden(gate.password, "", stored("outage", server))


@pytest.mark.parametrize("step", ["log_batch", "set_terminated"])
def test_a_server_that_stays_down_gets_the_work_later(qexp, gate, server, monkeypatch, step):
    def shut_then_call(*arguments, **options):
        gate.shut = True
        return call(*arguments, **options)

    words, call = ["-m", "model=logistic", "seed=0,1", f"experiment={step}"], getattr(MlflowClient, step)
    with monkeypatch.context() as patch:
        patch.setattr(uploader, "PATIENCE_SECONDS", 0)
        patch.setattr(MlflowClient, step, shut_then_call)
        shown = qexp(*words, status=2)
    assert "finished jobs are kept" in shown.err
    assert_hidden(gate.password, shown, [])
    gate.shut = False
    assert "2 already finished, 0 to run" in qexp(*words).out
    assert len(numbers(step, server)) == 2
    assert not litter()


def test_plain_mlflow_ui_shows_a_moved_stores_runs_and_the_files_of_new_ones(qexp, tmp_path, monkeypatch):
    def fetched(path):
        with suppress(OSError), urlopen(f"http://127.0.0.1:5001/{path}") as answer:
            return answer.read()

    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    (tmp_path / "first").mkdir()
    monkeypatch.chdir("first")
    qexp("model=logistic")
    monkeypatch.chdir((tmp_path / "first").rename(tmp_path / "why? 50% é"))
    old = Store().find("latest").info.run_id
    qexp("model=logistic")
    run = Store().find("latest").info.run_id
    ui = subprocess.Popen([sys.executable, "-m", "mlflow", "ui", "--port", "5001", "--workers", "1"])
    try:
        assert b"logistic on bearing_sim" in until(lambda: fetched(f"api/2.0/mlflow/runs/get?run_id={old}"))
        assert json.loads(fetched(f"get-artifact?path=summary.json&run_uuid={run}"))["rows"] == 1000
    finally:
        for child in psutil.Process(ui.pid).children(recursive=True):
            child.kill()
        ui.kill()
        ui.wait()
