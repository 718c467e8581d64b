import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.tracking.harness import litter, numbers, puppet, started, until

pytestmark = pytest.mark.cluster
SLURM = ["hydra/launcher=submitit_slurm", "launch.tasks=3"]


def tasks(*options):
    asked = ["squeue", "--noheader", "--array", "--format=%i", *options]
    return subprocess.run(asked, capture_output=True, text=True, check=True).stdout.split()


def held():
    return len(list(Path().glob("began-wait*")))


def test_a_study_gives_the_local_numbers_and_a_report(qexp, server, tmp_path, monkeypatch):
    (tmp_path / "why? é").mkdir()
    monkeypatch.chdir("why? é")
    qexp("study=smoke", *SLURM)
    assert not tasks()
    assert not litter()
    assert "6 already finished" in qexp("study=smoke").out
    assert "from 6 runs" in qexp("report", "smoke").out
    assert "Findings" in Path("report/index.html").read_text()
    assert not Path("mlflow.db").exists()
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    qexp("study=smoke")
    assert len(numbers("smoke")) == 6
    assert numbers("smoke", server) == numbers("smoke")


def test_a_cancelled_task_costs_one_job_which_the_next_command_runs(qexp, server, tmp_path):
    words = [*puppet(tmp_path), "model.act=wait1,wait2,third,fourth"]
    with started(*words, *SLURM, "experiment=cancelled", "launch.tasks=2") as command:
        until(lambda: held() == 2)
        subprocess.run(["scancel", tasks()[0]], check=True)
        until(lambda: len(tasks()) == 1)
        assert command.poll() is None
        Path("go").touch()
        assert command.wait(120) == 1
    assert "1 job failed" in command.log.read_text()
    assert "cancelled" in command.log.read_text().partition("1 job failed")[2].partition("Logs")[0]
    assert {path.read_text() for path in Path().glob("began-*")} == {"1 1"}
    assert "3 already finished, 1 to run" in qexp(*words, *SLURM, "experiment=cancelled").out
    qexp(*words, "experiment=whole")
    assert numbers("cancelled", server) == numbers("whole", server)
    assert not litter()


def test_ctrl_c_cancels_the_tasks(qexp, server, tmp_path):
    words = [*puppet(tmp_path), "model.act=none,wait1,wait2,wait3", "experiment=stopped"]
    with started(*words, *SLURM) as command:
        until(lambda: held() == 2)
        assert tasks("--states=PENDING")
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(20) == 130
    until(lambda: not tasks(), 30)
    Path("go").touch()
    assert "1 already finished, 3 to run" in qexp(*words).out
    assert len(numbers("stopped", server)) == 4
    assert not litter()


def test_tasks_that_outlive_their_command_are_logged_once(qexp, server, tmp_path):
    words = [*puppet(tmp_path), "experiment=orphans"]
    with started(*words, "model.act=wait,second,third", *SLURM, "launch.tasks=1") as command:
        until(held)
        command.kill()
    assert f"scancel {tasks()[0]}" in qexp(*words, "model.act=second").out
    Path("go").touch()
    until(lambda: not tasks())
    assert "3 already finished, 0 to run" in qexp(*words, "model.act=wait,second,third").out
    assert len(numbers("orphans", server)) == 3
    assert not litter()


def test_any_other_hydra_launcher_works(qexp, server):
    words = "-m", "model=logistic", "seed=0,1", "experiment=other"
    qexp(*words, "hydra/launcher=submitit_local", "launch.tasks=1")
    assert len(numbers("other", server)) == 2
    assert not litter()


def test_a_refused_submission_is_explained(qexp):
    shown = qexp("-m", "model=logistic", *SLURM, "hydra.launcher.partition=nowhere", status=2).err
    assert "invalid partition" in shown
    assert not litter()
