"""One budget and one session for a whole command."""

import re
from pathlib import Path

import pytest

from tests.hardware import cloud

SMALL = "model=qnn", "dataset.rows=40", "protocol.folds=2", "optimizer=none", "engine.shots=10"
IBM = (
    "engine=ibm",
    "engine.backend.name=ibm_manila",
    f"+engine.backend.token={cloud.TOKEN}",
    f"+engine.backend.instance='{cloud.INSTANCE}'",
    "engine.retry_wait=0",
    *SMALL,
)
OWN_SESSION = (
    "engine=sampler",
    "engine.sampler={_target_:qiskit_ibm_runtime.SamplerV2,mode:{_target_:qiskit_ibm_runtime.Session,"
    "backend:{_target_:tests.hardware.cloud.backend}}}",
    *SMALL,
)
SWEEP = "-m", "seed=0,1"


@pytest.mark.parametrize("engine", [IBM, OWN_SESSION], ids=["batch", "own session"])
def test_a_sweep_costs_what_its_dry_run_quoted_in_one_session(qexp, engine):
    quoted = qexp(*SWEEP, *engine, "--dry-run").out
    assert "80 circuits, 800 shots in all, or about 4 s on an IBM device" in quoted
    assert "engine.budget=800" in quoted
    assert not list(Path().glob("[!c]*"))
    assert "raise it to 800" in qexp(*SWEEP, *engine, "engine.budget=799", status=2).err
    assert cloud.state()["logins"] == 0

    qexp(*SWEEP, *engine, "engine.budget=800")
    done = cloud.state()
    assert len(cloud.submitted()) == 80
    assert ([session["state"] for session in done["sessions"]], done["logins"]) == (["closed"], 1)

    assert "0 to run" in qexp(*SWEEP, *engine, "engine.budget=800").out
    assert "dry run of 0 jobs" in qexp(*SWEEP, *engine, "engine.budget=800", "--dry-run").out
    qexp(*engine, "model=logistic", "engine.budget=0")
    assert cloud.state() == done


def test_ctrl_c_keeps_the_job_closes_the_batch_and_leaks_no_token(qexp):
    cloud.script(job2=["poll fails", "poll fails", "ctrl-c"])
    stopped = qexp(*IBM, "engine.budget=400", status=130)
    assert "Job job2 goes on at IBM" in stopped.err
    assert "503 for the key ***" in stopped.err
    assert [session["state"] for session in cloud.state()["sessions"]] == ["closed"]
    kept = b"".join(path.read_bytes() for path in Path("cache").rglob("*.npz"))

    resumed = qexp(*IBM, "engine.budget=400")
    assert "Collecting job job2" in resumed.err
    assert len(cloud.submitted()) == 40
    assert len(cloud.state()["sessions"]) == 1
    assert next(Path().rglob("provider_jobs.txt")).read_text() == "job1\njob2\n"
    written = kept + b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert cloud.TOKEN not in repr([stopped, resumed, written])


def test_a_cancellation_stops_the_rest_of_the_sweep(qexp):
    cloud.script(job1=["Cancelled"])
    shown = qexp(*SWEEP, *IBM, "engine.budget=9999", status=2)
    assert len(re.findall("job1 was cancelled", shown.out + shown.err)) == 2
    assert len(cloud.state()["jobs"]) == 1


def test_a_retry_in_one_job_leaves_less_for_the_next(qexp):
    cloud.script(job1=["Failed"])
    shown = qexp(*SWEEP, *IBM, "engine.budget=800", status=2)
    assert "of which 600 are spent" in shown.out + shown.err
    assert len(cloud.submitted()) == 60


def test_a_dry_run_counts_twirling_and_folds(qexp):
    twirling = "{enable_gates:true,num_randomizations:32,shots_per_randomization:100}"
    words = *OWN_SESSION, f"+engine.sampler.options={{twirling:{twirling}}}", "engine.zne=[1,3,5]"
    assert "120 circuits, 384,000 shots in all, or about 136 s" in qexp(*words, "--dry-run").out


def test_parallel_workers_are_refused_a_budget(qexp):
    shown = qexp(*SWEEP, *IBM, "engine.budget=800", "hydra/launcher=joblib", status=2)
    assert "leave out hydra/launcher" in shown.err
    assert cloud.state()["logins"] == 0


def test_both_roles_spend_from_one_budget(qexp):
    words = *IBM, "training.engine=ibm", "training.shots=20"
    rows = re.findall(r"(scoring|fitting) +[\d,]+ +(\d+) +([\d,]+)", qexp(*words, "--dry-run").out)
    assert [row[:2] for row in rows] == [("scoring", "10"), ("fitting", "20")]
    total = sum(int(row[2].replace(",", "")) for row in rows)
    assert f"raise it to {total:,}" in qexp(*words, f"engine.budget={total - 1}", status=2).err
