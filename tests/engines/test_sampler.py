import copy
import os
import pickle
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers import JobStatus
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.circuits.channels import Noise
from qexp.engines import SamplerEngine
from qexp.engines.hardware.journal import kept_folder
from qexp.errors import UserError
from tests.engines.oracle import exact, recurrent, run, values

MODEL = recurrent(qubits=2, steps=1)
X, W = values(MODEL, rows=6)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path))


class Flaky(StatevectorSampler):
    """Turns away the calls in `refused`; runs those in `lost`, but fails to deliver `losses` times."""

    def __init__(self, refused=(), lost=(), losses=99, error=ConnectionError, status=JobStatus.DONE):
        super().__init__()
        self.status = status
        self.refused, self.lost, self.losses, self.error = refused, lost, losses, error
        self.calls = self.circuits = 0

    def run(self, pubs, *, shots=None):
        self.calls += 1
        if self.calls in self.refused:
            raise self.error("the line is down")
        self.circuits += len(pubs[0][1])
        result = super().run(pubs, shots=shots).result()
        failures = [self.error("no answer")] * (self.losses if self.calls in self.lost else 0)

        def deliver():
            if failures:
                raise failures.pop()
            return result

        return SimpleNamespace(result=deliver, status=lambda: self.status)


def paid(sampler, **options):
    defaults = {"shots": 100, "budget": 10**6, "batch": 2, "retry_wait": 0, "seed": 0}
    return SamplerEngine(sampler=sampler, **defaults | options)


def from_call(number):
    return range(number, 999)


def test_rows_are_batched():
    sampler = Flaky()
    got = run(paid(sampler, batch=4, shots=2000), MODEL, X, W)
    assert (sampler.calls, sampler.circuits) == (2, 6)
    np.testing.assert_allclose(got, exact(MODEL, X, W), atol=0.05)


def test_outcomes_wider_than_a_byte():
    circuit = QuantumCircuit(10)
    circuit.x([1, 8])
    assert run(SamplerEngine(shots=3), (circuit, [], []), [[]], [])[0, 2 + 256] == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: StatevectorSampler(seed=1),
        lambda: AerSampler(seed=1),
        lambda: BackendSamplerV2(backend=AerSimulator(), options={"seed_simulator": 1}),
    ],
)
def test_a_seeded_sampler_gives_new_draws_for_each_row_and_call(make):
    def two_calls(sampler):
        batch = paid(sampler, seed=None, shots=1000, batch=4).compile(*MODEL).bind(X[[0] * 4])
        return np.vstack([batch.probabilities(W), batch.probabilities(W)])

    sampler = make()
    first = two_calls(sampler)
    assert len(np.unique(first, axis=0)) == 8
    np.testing.assert_array_equal(two_calls(sampler), first)


def test_a_refused_call_is_retried_alone_and_costs_nothing():
    sampler = Flaky(refused={2, 3})
    got = run(paid(sampler, budget=600), MODEL, X, W)
    assert (sampler.calls, sampler.circuits) == (5, 6)
    np.testing.assert_array_equal(got, run(paid(Flaky()), MODEL, X, W))


def test_a_job_whose_answer_was_lost_is_asked_again_and_not_run_again():
    sampler = Flaky(lost={2}, losses=1)
    run(paid(sampler, budget=600), MODEL, X, W)
    assert sampler.circuits == 6


def test_a_job_whose_end_is_unknown_is_never_run_again():
    sampler = Flaky(lost={2}, losses=4)
    engine = paid(sampler)
    with pytest.raises(UserError, match="no answer"):
        run(engine, MODEL, X, W)
    run(engine, MODEL, X, W)
    assert sampler.circuits == 6


def test_nothing_is_submitted_that_cannot_be_recorded(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path / "file"))
    sampler = Flaky()
    with pytest.raises(UserError, match="set QEXP_CACHE"):
        run(paid(sampler), MODEL, X, W)
    assert sampler.calls == 0


def test_a_job_that_still_runs_keeps_its_calls_to_itself():
    first, second = paid(Flaky()), Flaky()
    run(first, MODEL, X, W)
    run(paid(second), MODEL, X, W)
    assert second.circuits == 6


def kept():
    return list(kept_folder().rglob("*.npz"))


def test_a_job_that_failed_is_charged():
    sampler = Flaky(lost=from_call(3), status=JobStatus.ERROR)
    with pytest.raises(UserError, match=r"no answer.*engine.budget is 800"):
        run(paid(sampler, budget=800), MODEL, X, W)
    assert sampler.circuits == 8


def job(sampler, **options):
    """Two requests for the same circuits, in three calls each."""
    with paid(sampler, **options) as engine:
        batch = engine.compile(*MODEL).bind(X)
        return np.array([batch.probabilities(W), batch.probabilities(W)])


@pytest.mark.parametrize(("error", "raised"), [(ConnectionError, UserError), (KeyboardInterrupt,) * 2])
def test_running_again_pays_only_for_what_is_missing_and_only_once(error, raised):
    unbroken = job(Flaky())
    assert not kept()
    with pytest.raises(raised, match="the line is down"):
        job(Flaky(refused=from_call(5), error=error))
    with pytest.raises(raised):
        job(Flaky(refused=from_call(2), error=error))

    resumed, later = Flaky(), Flaky()
    np.testing.assert_array_equal(job(resumed), unbroken)
    job(later)
    assert (resumed.circuits, later.circuits) == (2, 12)
    assert not list(kept_folder().iterdir())


def test_an_engine_that_goes_on_after_a_failure_never_gets_a_draw_twice():
    sampler = Flaky(refused={6})
    batch = paid(sampler, retries=0, budget=1200).compile(*MODEL).bind(X)
    first = batch.probabilities(W)
    with pytest.raises(UserError, match="Run the same command again"):
        batch.probabilities(W)
    second = batch.probabilities(W)
    assert sampler.circuits == 12
    assert (first != second).any(axis=1).all()


@pytest.mark.parametrize("change", ["seed", "shots", "weights", "sampler", "age", "damage"])
def test_kept_results_serve_only_the_same_recent_calls(change):
    with pytest.raises(UserError):
        run(paid(Flaky(refused=from_call(3))), MODEL, X, W)
    assert len(kept()) == 3  # two results, and the call that was turned away
    for file in kept():
        if change == "age":
            os.utime(file, (time.time() - 8 * 86400,) * 2)
        if change == "damage":
            file.write_bytes(file.read_bytes()[:50])
    sampler = type("Other", (Flaky,), {})() if change == "sampler" else Flaky()
    options = {change: 99} if change in ("seed", "shots") else {}
    run(paid(sampler, **options), MODEL, X, W + (change == "weights"))
    assert sampler.circuits == 6


def test_announce_states_the_cost_or_refuses_it():
    assert "1,500 circuits of 1,024 shots, 1,536,000 shots in all" in SamplerEngine().announce(1500)
    assert "budget of 600" in paid(Flaky(), budget=600).announce(6)
    with pytest.raises(UserError, match=r"700 shots in all, but engine.budget is 600"):
        paid(Flaky(), budget=600).announce(7)


@pytest.mark.parametrize("own", [{"sampler": Flaky()}, {"backend": AerSimulator()}])
def test_nothing_of_the_users_runs_without_a_budget(own):
    engine = SamplerEngine(**own)
    for attempt in (lambda: engine.announce(6), lambda: run(engine, MODEL, X, W)):
        with pytest.raises(UserError, match=r"6,144 shots in all.*set engine.budget"):
            attempt()
    assert engine.ledger.spent == 0


def test_all_copies_share_one_budget():
    from sklearn.base import clone

    engine = SamplerEngine(shots=100, budget=2900)
    copies = [
        replace(engine, seed=1),
        copy.deepcopy(engine),
        clone(engine, safe=False),
        pickle.loads(pickle.dumps(engine)),
    ]
    for other in copies:
        run(other, MODEL, X, W)
    with pytest.raises(UserError, match="2,400 are spent"):
        run(replace(engine, batch=1), MODEL, X, W)
    assert engine.ledger.spent == 2400
    assert SamplerEngine(shots=100, budget=2900).ledger.spent == 0


def test_a_gradient_is_charged_two_circuits_for_each_rotation():
    sampler = Flaky()
    probabilities, pullback = paid(sampler, batch=300).compile(*MODEL).bind(X[:2]).vjp(W)
    pullback(probabilities)
    assert (sampler.calls, sampler.circuits) == (2, 2 + 2 * 2 * 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sampler": Flaky(), "noise": Noise.named("bit_flip", 0.1)}, "cannot apply a noise channel"),
        ({"backend": AerSimulator(), "device": "manila"}, "cannot apply engine.device"),
        ({"sampler": Flaky(), "layout": (0, 1)}, "engine.layout"),
        ({"sampler": Flaky}, "is no Qiskit sampler"),
        ({"backend": "ibm_torino"}, "is no Qiskit backend"),
        ({"shots": None}, "needs a number of shots"),
        ({"mode": "batch"}, "engine.mode needs an IBM back end"),
        ({"mitigate_readout": True}, "choose the device too"),
        ({"shots": 0}, "engine.shots=0"),
        ({"batch": 0}, "engine.batch=0"),
        ({"budget": -1}, "engine.budget=-1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UserError, match=message):
        SamplerEngine(**options)


@pytest.mark.parametrize("backend", [BasicSimulator(), GenericBackendV2(3, seed=0)])
def test_a_back_end_alone_gets_a_sampler(backend):
    engine = SamplerEngine(backend=backend, shots=1500, budget=3000, seed=0)
    np.testing.assert_allclose(run(engine, MODEL, X[:2], W), exact(MODEL, X[:2], W), atol=0.05)
