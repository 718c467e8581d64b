"""IBM's own back end, sampler and jobs, under each way in which a call can go wrong."""

import multiprocessing
import os
import re
import signal
import socket
from pathlib import Path

import numpy as np
import pytest
from qiskit_ibm_runtime import SamplerV2, Session

from qexp.engines import SamplerEngine
from qexp.engines.hardware.journal import kept_folder
from qexp.errors import UserError
from tests.engines.oracle import exact, recurrent, run, values
from tests.hardware import cloud

MODEL = recurrent(qubits=2, steps=1)
X, W = values(MODEL, rows=6)
SHOTS = 2000


def job(**options):
    """Six circuits in three of IBM's jobs, and the shots that were charged for them."""
    if "sampler" not in options:
        options["backend"] = options.get("backend") or cloud.backend()
    defaults = {"shots": SHOTS, "budget": 6 * SHOTS, "batch": 2, "retry_wait": 0}
    with SamplerEngine(**defaults | options) as engine:
        np.testing.assert_allclose(run(engine, MODEL, X, W), exact(MODEL, X, W), atol=0.06)
    return engine.ledger.spent // SHOTS


def assert_each_submitted_once(circuits=6):
    assert len(cloud.submitted()) == len(set(cloud.submitted())) == circuits


def sessions():
    return [(session["mode"], session["state"]) for session in cloud.state()["sessions"]]


@pytest.mark.parametrize(
    "faults",
    [
        ["poll fails"] * 5,
        ["poll fails", "Queued"] * 6,
        ["download fails"] * 3,
        ["refused"] * 3,
        ["no answer"],
        ["no answer", "poll fails"],
    ],
    ids=" ".join,
)
def test_a_lost_connection_submits_nothing_again(faults):
    cloud.script(job2=faults)
    assert job() == 6
    assert_each_submitted_once()
    assert not cloud.state()["faults"]["job2"]
    assert not list(kept_folder().iterdir())


@pytest.mark.parametrize(
    ("faults", "error", "message", "sent"),
    [
        ({"job2": ["poll fails"] * 99}, UserError, "job2 gave no answer in 4 attempts", 6),
        ({"job2": ["no answer"], "search": ["search fails"] * 99}, UserError, "failed in 4 attempts", 4),
        ({"job2": ["ctrl-c"]}, KeyboardInterrupt, None, 6),
        ({"job2": ["ctrl-c on submission"]}, KeyboardInterrupt, None, 4),
    ],
)
def test_the_next_run_collects_what_was_submitted(faults, error, message, sent):
    cloud.script(**faults)
    with pytest.raises(error, match=message):
        job()
    assert_each_submitted_once(sent)
    cloud.script()
    assert job() == 6 - sent
    assert_each_submitted_once()
    assert set(sessions()) == {("batch", "closed")}
    assert not list(kept_folder().iterdir())


def job_in_a_new_process(cache):
    os.environ["QEXP_CACHE"] = str(cache)
    socket.getaddrinfo = None
    for patch in cloud.patches():
        patch.start()
    job()


@pytest.mark.slow
def test_the_next_run_collects_what_a_killed_process_submitted():
    cloud.script(job2=["kill on submission"], job3=["kill"])
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])  # so that the two processes import the libraries once
    for circuits in 4, 6:
        process = context.Process(target=job_in_a_new_process, args=[kept_folder().parent])
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        assert_each_submitted_once(circuits)
    assert job() == 0
    assert_each_submitted_once()
    assert len(sessions()) == 2  # the last run only collected, and opened none


@pytest.mark.parametrize(("fault", "message"), [("Cancelled", "was cancelled"), ("too long", "time limit")])
def test_a_cancelled_job_stops_the_run_and_only_a_new_run_replaces_it(fault, message):
    cloud.script(job2=[fault])
    with pytest.raises(UserError, match=f"Job job2 .*{message}"):
        job(budget=10**6)
    assert_each_submitted_once()
    assert job() == 2
    assert cloud.submitted()[2:4] == cloud.submitted()[6:]


@pytest.mark.parametrize("ending", ["time limit fails it", "time limit cancels it"])
def test_jobs_that_a_batch_had_no_time_for_are_queued_again_together_at_no_cost(ending):
    cloud.script(job2=[ending], job4=["ctrl-c"])
    with pytest.raises(KeyboardInterrupt):
        job()
    assert [each["session_id"] for each in cloud.state()["jobs"]] == [*"00011"]
    assert job() == 0

    cloud.change(jobs=[])
    cloud.script(job2=[ending], job5=[ending])
    assert job() == 6
    assert_each_submitted_once()


def test_batches_that_keep_running_out_are_given_up():
    cloud.script(job1=["time limit fails it"], job4=["time limit fails it"])
    with pytest.raises(UserError, match="2 batches in a row ran out of time"):
        job(retries=1)


def test_a_batch_that_the_user_closed_is_not_replaced_until_the_next_run():
    cloud.script(job2=["user closes batch"])
    with pytest.raises(UserError, match="job2 was cancelled"):
        job()
    assert len(cloud.state()["jobs"]) == 3
    assert job() == 4
    assert_each_submitted_once()


def test_a_job_that_failed_before_it_ran_is_not_charged():
    cloud.script(job3=["fault closes batch"])
    assert job() == 6
    assert_each_submitted_once()


@pytest.mark.parametrize(
    "sizes",
    [
        {"num_randomizations": 32, "shots_per_randomization": 100},
        {"num_randomizations": 7},
        {"shots_per_randomization": 30},
        {},
    ],
    ids=str,
)
def test_the_budget_counts_the_shots_that_twirling_sends(sizes):
    sampler = SamplerV2(mode=cloud.backend(), options={"twirling": {"enable_gates": True, **sizes}})
    with pytest.raises(UserError, match=r"engine\.budget is 600"):
        run(SamplerEngine(sampler=sampler, shots=100, budget=600), MODEL, X, W)
    assert not cloud.submitted()
    with SamplerEngine(sampler=sampler, shots=100, budget=19_200, retries=0) as engine:
        run(engine, MODEL, X, W)
    assert engine.ledger.spent == len(cloud.submitted())


def test_folded_circuits_are_accepted_by_ibms_sampler_and_charged():
    assert job(zne=(1, 3), budget=12 * SHOTS) == len(cloud.submitted()) == 12


def test_a_job_that_the_account_no_longer_has_stops_the_run_once():
    cloud.script(job1=["ctrl-c"])
    with pytest.raises(KeyboardInterrupt):
        job()
    cloud.change(jobs=[each | {"deleted": each["id"] == "job1"} for each in cloud.state()["jobs"]])
    with pytest.raises(UserError, match="job1 is not in this IBM account"):
        job()
    assert job() == 2


def test_a_job_that_ended_in_an_error_is_submitted_again_within_the_budget():
    cloud.script(job2=["Failed"], job7=["Failed"])
    assert job(budget=8 * SHOTS) == 8
    with pytest.raises(UserError, match=r"is charged.*engine.budget"):
        job()
    assert len(cloud.submitted()) == 8 + 6


@pytest.mark.parametrize(
    ("mode", "opened"), [(None, ["batch"]), ("session", ["dedicated"]), ("job", [])], ids=str
)
def test_the_mode_chooses_one_batch_one_session_or_neither(mode, opened):
    job(mode=mode)
    assert sessions() == [(kind, "closed") for kind in opened]
    assert {each["session_id"] for each in cloud.state()["jobs"]} == {"0" if opened else None}


def test_a_batch_that_ibm_has_closed_is_replaced():
    cloud.script(job2=["batch expires"])
    job()
    assert_each_submitted_once()
    assert sessions() == [("batch", "closed")] * 2


def test_a_session_and_tags_of_the_callers_own_are_used_and_left_as_they_were():
    backend = cloud.backend()
    with Session(backend) as session:
        sampler = SamplerV2(mode=session, options={"environment": {"job_tags": ["mine"]}})
        job(sampler=sampler)
        job(backend=backend)
        assert sessions() == [("dedicated", "active")]
    assert sampler.options.environment.job_tags == ["mine"]
    assert "mine" in cloud.state()["jobs"][0]["tags"]


def test_the_manuals_example_prints_what_the_page_says(monkeypatch, capsys):
    monkeypatch.setenv("QISKIT_IBM_TOKEN", cloud.TOKEN)
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", cloud.INSTANCE)
    monkeypatch.setenv("QISKIT_IBM_CHANNEL", "ibm_quantum_platform")
    page = (Path(__file__).parents[2] / "docs" / "noise-and-hardware.md").read_text("utf-8")
    code = re.search(r"```python\n(import numpy.*?)```", page, re.DOTALL)[1].replace("kingston", "manila")
    exec(code, {})
    assert f"# {capsys.readouterr().out}" in code
    assert_each_submitted_once(10)
    assert sessions() == [("batch", "closed")]
