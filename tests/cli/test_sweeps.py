import os
import shutil
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from qexp.cli.config.composition import Composer
from qexp.cli.launch import launching
from qexp.cli.launch.signals import interruptible
from qexp.reports.plan import missing
from qexp.tracking import identity
from qexp.tracking.store import Store
from tests.tracking.harness import litter, members, numbers, puppet, started, stored, until

SMALL = ["-m", "dataset.rows=100", "protocol.folds=2"]
QUICK = [*SMALL, "model=logistic"]
JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]


def test_a_sweep_runs_only_what_is_new(qexp, tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    monkeypatch.chdir("first")
    assert "0 already finished, 2 to run" in qexp(*QUICK, "seed=0,1").out
    first = {run.info.run_id for run in stored()}
    monkeypatch.chdir(shutil.move(tmp_path / "first", tmp_path / "50%20 why? é"))
    assert "2 already finished, 0 to run" in qexp(*QUICK, "seed=1,0", *JOBLIB, "launch.tasks=3").out
    assert "2 already finished, 1 to run" in qexp(*QUICK, "seed=0,1,2").out
    assert "0 already finished, 1 to run" in qexp(*QUICK, "seed=0", "+model.tol=0.1").out
    assert len(numbers()) == 4
    assert first < {run.info.run_id for run in stored()}
    assert len(list(Path("mlruns").rglob("summary.json"))) == 4
    assert not (tmp_path / "first").exists()


@pytest.mark.slow
def test_changed_data_is_run_again(qexp, pumps):
    words = "-m", "model=logistic", "dataset=table", "dataset.path=pumps.csv", "dataset.label=State"
    words += "dataset.positive=worn", "protocol.folds=2", "dataset.drop=[Serial ID]"
    pumps.to_csv("pumps.csv", index=False)
    qexp(*words)
    os.utime("pumps.csv", (0, 0))
    assert "0 to run" in qexp(*words).out
    pumps.loc[7, "Speed"] += 1
    pumps.to_csv("pumps.csv", index=False)
    os.utime("pumps.csv", (0, 0))
    assert "1 to run" in qexp(*words).out


@pytest.mark.slow
def test_changed_code_is_run_again_but_not_a_changed_docstring(qexp, tmp_path, monkeypatch):
    def rerun_after_adding(line, file):
        file.write_text(file.read_text() + line)
        identity.code_hash.cache_clear()
        return "1 to run" in qexp(*words).out

    words = puppet(tmp_path)
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(identity._PACKAGE, tmp_path / "package", ignore=ignored)
    monkeypatch.setattr(identity, "_PACKAGE", package)
    try:
        qexp(*words)
        assert not rerun_after_adding("edited = 1\n", package / "cli" / "terminal.py")
        for file in package / "errors.py", next(Path("mine").glob("*.py")):
            assert not rerun_after_adding('# A comment.\n"""A docstring."""\n', file)
            assert rerun_after_adding("edited = 1\n", file)
    finally:
        identity.code_hash.cache_clear()


@pytest.mark.slow
def test_runs_of_different_code_have_different_parameters(qexp, tmp_path):
    words = puppet(tmp_path)
    module, helper = next(Path("mine").glob("*.py")), Path("mine/puppet_strings.py")
    module.write_text(module.read_text() + "def unused():\n    import puppet_strings\n")
    for text, new in ("LENGTH = 1", 1), ("LENGTH = 2", 1), ("LENGTH = 1", 0):
        helper.write_text(text)
        assert f"{new} to run" in qexp(*words).out
    assert len({run.data.params["model.code"] for run in stored()}) == 2
    assert {run.data.params["model._target_"] for run in stored()} == {f"{module.stem}.Puppet"}
    qexp("report", "qexp")
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert all(run.data.params["model.code"] in page for run in stored())


@pytest.mark.slow
def test_a_file_that_a_setting_names_is_part_of_the_job(qexp, tmp_path):
    words = *puppet(tmp_path), "model.act=start.csv"
    for weights in "1,2", "1,3":
        Path("start.csv").write_text(weights)
        assert "1 to run" in qexp(*words).out


@pytest.mark.slow
def test_swept_targets_are_told_apart_and_what_differs_comes_first(qexp):
    targets = "sklearn.naive_bayes.GaussianNB", "sklearn.naive_bayes.BernoulliNB"
    Path("lab/model").mkdir(parents=True)
    Path("lab/model/svm.yaml").write_text(f"_target_: {targets[0]}\n")  # it hides qexp's own
    qexp(*SMALL, "--config-dir", "lab", "model=svm", f"model._target_={','.join(targets)}")
    assert {run.data.params["model._target_"] for run in stored()} == set(targets)
    assert {run.info.run_name.split()[0] for run in stored()} == {f"_target_={name}" for name in targets}


def test_a_setting_that_follows_from_others_leaves_no_job_missing(qexp):
    words = "seed=1,2", "dataset.seed=${seed}", "protocol=auto"
    qexp(*QUICK, *words)
    store = Store()
    (grid,) = store.planned(store.experiment("qexp"))
    first, second = store.records(store.experiment("qexp"))
    assert not missing([grid], [first, second])
    assert [gap["seed"] for gap in missing([grid], [first])] == [second.params["seed"]]


@pytest.mark.slow
def test_latest_follows_a_resumed_sweep(qexp):
    for rows in 100, 120, 100:
        qexp(*QUICK, f"dataset.rows={rows}")
    assert Store().find("latest").data.params["dataset.rows"] == "100"
    qexp("modle=qnn", status=2)
    assert "in doubt" in qexp("export", "latest", "--out", "detector", status=2).err


def test_a_worker_refuses_code_that_changed_after_its_job_was_keyed(qexp, monkeypatch):
    monkeypatch.setattr("qexp.cli.launch.launching._in_processes", lambda work, workers: work())
    monkeypatch.setattr("qexp.cli.launch.worker.code_hash", lambda: "edited")
    assert "The code changed" in qexp(*QUICK, *JOBLIB, status=2).err
    assert [run.info.status for run in stored()] == ["FAILED"]


@pytest.mark.slow
def test_failures_stop_nothing_else_and_are_all_listed(qexp, tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path / "nothing"))
    words = [word for word in puppet(tmp_path) if word != "dataset.rows=100"]
    words += ["model.act=raise,none", "dataset=efdd,bearing_sim"]
    shown = qexp(*words, status=1).err.partition("3 jobs failed")[2]
    assert "the strings are cut" in shown
    for job in "efdd act=raise", "efdd act=none", "bearing_sim act=raise":
        assert job in shown
    Path("go").touch()
    assert "1 already finished, 3 to run" in qexp(*words, status=2).out
    assert sorted(run.info.status for run in stored()) == ["FAILED", "FAILED", "FINISHED", "FINISHED"]


@pytest.mark.slow
def test_joblib_gives_the_serial_numbers(qexp):
    words = *SMALL, "model=qsvm_rqnn_v1,qnn", "seed=0,1", "optimizer.evaluations=60"
    qexp(*words, "experiment=serial")
    qexp(*words, *JOBLIB)
    assert len(numbers()) == 4
    assert numbers() == numbers("serial")
    assert not litter()


@pytest.mark.slow
def test_a_launcher_runs_a_single_job_too_and_again(qexp, monkeypatch):
    monkeypatch.setattr("qexp.cli.launch.launching._in_processes", lambda work, workers: work())
    for _ in range(2):
        assert "Verdict" in qexp(*QUICK[1:], *JOBLIB).out
    assert len(stored()) == 2


@pytest.mark.slow
def test_a_worker_that_dies_costs_only_its_own_job(qexp, tmp_path):
    shown = qexp(
        *puppet(tmp_path), "model.act=die,other", "hydra/launcher=joblib", "hydra.launcher.n_jobs=1", status=1
    ).err
    assert "1 job failed" in shown
    assert "crashed" in shown
    assert sorted(run.data.params["model.act"] for run in stored()) == ["other"]


@pytest.mark.slow
def test_workers_fill_the_cores_and_end_with_a_killed_command(qexp, tmp_path):
    words = [*puppet(tmp_path), "model.act=none,wait1,wait2"]
    threads = {"QEXP_THREADS": "2", "OMP_NUM_THREADS": "8", "OPENBLAS_NUM_THREADS": "8"}
    with started(*words, "hydra/launcher=joblib", **threads) as command:
        until(lambda: [path.read_text() for path in Path().glob("began-wait*")] == ["1 1", "1 1"])
        command.kill()
        until(lambda: not members(command), 20)
    Path("go").touch()
    assert "1 already finished, 2 to run" in qexp(*words).out
    qexp(*words, "experiment=whole")
    assert numbers() == numbers("whole")
    assert not litter()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number", "launcher"), [(os.killpg, signal.SIGINT, JOBLIB), (os.kill, signal.SIGTERM, [])]
)
def test_a_stopped_sweep_ends_cleanly_and_resumes(qexp, tmp_path, send, number, launcher):
    words = [*puppet(tmp_path), "model.act=none,wait1,wait2"]
    with started(*words, *launcher) as command:
        until(lambda: len(list(Path().glob("began-wait*"))) == (2 if launcher else 1))
        send(command.pid, number)
        assert command.wait(20) == 130
        until(lambda: not members(command), 20)
    assert "Traceback" not in command.log.read_text()
    Path("go").touch()
    assert "1 already finished, 2 to run" in qexp(*words).out
    assert len(numbers()) == 3
    assert not litter()


def test_an_interrupt_that_a_library_swallows_still_counts():
    with pytest.raises(KeyboardInterrupt), interruptible(), suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGTERM)


@pytest.mark.slow
def test_a_kill_while_the_store_is_made_leaves_a_folder_that_works(qexp, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    with started(*QUICK, QEXP_CACHE=str(tmp_path / "cache"), TMPDIR=str(tmp_path / "scratch")) as command:
        until(lambda: list(Path("scratch").glob("*/empty.db")))
        command.kill()
    (tmp_path / "file").touch()
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path / "file" / "cache"))  # which cannot be written
    qexp(*QUICK)
    assert len(numbers()) == 1


@pytest.mark.slow
def test_four_commands_at_once_on_a_new_store(qexp):
    with ExitStack() as stack:
        commands = [stack.enter_context(started(*QUICK, f"seed=0,{seed}")) for seed in (1, 2, 3, 4)]
        for command in commands:
            assert command.wait(180) == 0, command.log.read_text()
    assert len(numbers()) == 5
    assert not litter()


def test_slurm_without_sbatch_is_explained(qexp, monkeypatch):
    pytest.importorskip("submitit")
    monkeypatch.setenv("PATH", "")
    assert "no sbatch here" in qexp(*QUICK, "hydra/launcher=submitit_slurm", status=2).err
    assert not litter()


def test_slurm_without_the_extra_is_explained(qexp, monkeypatch):
    monkeypatch.setenv("PATH", "")
    options = Composer.options
    monkeypatch.setattr(
        Composer, "options", lambda self, group: [o for o in options(self, group) if "submitit" not in o]
    )
    assert "cluster extra" in qexp(*QUICK, "hydra/launcher=submitit_slurm", status=2).err


def test_a_launchers_unknown_setting_is_named(qexp):
    shown = qexp(*QUICK, "hydra/launcher=joblib", "hydra.launcher.n_job=2", status=2).err
    assert "n_job" in shown
    assert "+hydra" not in shown
    assert "does not apply" in qexp(*QUICK, *JOBLIB, "hydra.launcher.timeout=9", status=2).err


@pytest.mark.parametrize(
    ("words", "flags"),
    [
        ([], ["--mem=4GB"]),
        (["hydra.launcher.mem_gb=8"], ["--mem=8GB"]),
        (["hydra.launcher.mem_per_cpu=2G"], ["--mem-per-cpu=2G"]),
    ],
)
def test_slurm_is_given_one_memory_flag_and_nothing_of_an_outer_allocation(
    qexp, tmp_path, monkeypatch, words, flags
):
    pytest.importorskip("submitit")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "99")  # as inside an allocation
    monkeypatch.setenv("SBATCH_ACCOUNT", "mine")
    for name in "sbatch", "srun":  # they keep the script, and refuse it
        Path(name).write_text('#!/bin/sh\ncat "$1" > script.txt\nenv > environment.txt\nexit 1\n')
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert "Slurm refused" in qexp(*QUICK, "hydra/launcher=submitit_slurm", *words, status=2).err
    assert [word for word in Path("script.txt").read_text().split() if word.startswith("--mem")] == flags
    assert "SLURM_MEM_PER_NODE" not in Path("environment.txt").read_text()
    assert "SBATCH_ACCOUNT=mine" in Path("environment.txt").read_text()


def test_workers_start_where_signals_cannot_be_masked(monkeypatch, tmp_path):
    monkeypatch.setattr(
        "qexp.cli.launch.signals.signal", SimpleNamespace(SIGINT=signal.SIGINT)
    )  # as on Windows
    launching._in_processes((tmp_path / "worked").touch, 1)
    assert (tmp_path / "worked").exists()
