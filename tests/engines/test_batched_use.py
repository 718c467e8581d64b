"""The batched engine as its callers meet it: shapes, errors, memory, threads, shots and its disk cache."""

import errno
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector

from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.engines.batched import batches, jit, pure
from qexp.engines.batched.angles import tile_rows
from qexp.engines.batched.threads import run_chunks
from qexp.errors import UserError

X, W = ParameterVector("x", 2), ParameterVector("w", 3)
WEIGHTS = np.array([0.3, -1.0, 2.0])
EITHER_STATE = pytest.mark.parametrize("noise", [None, Noise.named("amplitude_damping", 0.1, "gate")])


def circuit():
    built = QuantumCircuit(3)
    for step in range(2):
        built.ry(X[step], 0)
        built.rz(X[step], 0)
        for _ in range(2):
            for qubit in range(3):
                built.ry(W[qubit], qubit)
            built.cx([0, 1, 2], [1, 2, 0])
    return built


def program(**options):
    return BatchedEngine(**options).compile(circuit(), X, W)


def rows(count, width=2):
    return np.random.default_rng(0).normal(size=(count, width))


def everything(batch, count):
    probabilities, pullback = batch.vjp_with_inputs(WEIGHTS)
    return probabilities, *pullback(rows(count, 8))


def assert_all_equal(first, second):
    for ours, theirs in zip(first, second, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@EITHER_STATE
@pytest.mark.parametrize("count", [0, 1, 7, 8, 9])
def test_a_row_does_not_depend_on_its_neighbours(count, noise):
    probabilities, by_weight, by_input = everything(program(noise=noise).bind(rows(count)), count)
    among_more, pullback = program(noise=noise).bind(rows(20)).vjp_with_inputs(WEIGHTS)
    expected = pullback(rows(20, 8) * (np.arange(20) < count)[:, None])
    assert_all_equal((probabilities, by_input), (among_more[:count], expected[1][:count]))
    np.testing.assert_allclose(by_weight, expected[0], atol=1e-14)


@EITHER_STATE
def test_no_gates_no_inputs_and_no_weights(noise):
    batch = BatchedEngine(noise=noise).compile(QuantumCircuit(2), [], []).bind(np.empty((3, 0)))
    probabilities, pullback = batch.vjp_with_inputs([])
    np.testing.assert_allclose(probabilities, [[1, 0, 0, 0]] * 3, atol=1e-15)
    assert [gradient.shape for gradient in pullback(probabilities)] == [(0,), (3, 0)]


@EITHER_STATE
def test_results_and_pullbacks_outlive_later_calls_and_changes_to_the_arguments(noise):
    angles, weights = rows(20), WEIGHTS.copy()
    expected = everything(program(noise=noise).bind(angles), 20)
    batch = program(noise=noise).bind(angles)
    probabilities, pullback = batch.vjp_with_inputs(weights)
    angles += 1
    weights += 1
    batch.vjp(weights)[1](rows(20, 8))
    first = pullback(rows(20, 8))
    pullback(np.ones((20, 8)))
    for ours, wanted in zip((probabilities, *first), expected, strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=0, atol=1e-14)
    np.testing.assert_array_equal(batch.probabilities(WEIGHTS), probabilities)


def test_any_real_array_will_do():
    angles = np.arange(12).reshape(6, 2)
    expected = program().bind(angles.astype(float)).probabilities(WEIGHTS)
    for given in angles, angles.tolist(), angles.astype(np.float32), np.asfortranarray(angles, float):
        np.testing.assert_array_equal(program().bind(given).probabilities(list(WEIGHTS)), expected)


def test_read_only_arrays_compile_nothing_new():
    for writeable in True, False:
        given = rows(4), WEIGHTS.copy(), rows(4, 8)
        for array in given:
            array.setflags(write=writeable)
        program().bind(given[0]).vjp(given[1])[1](given[2])
    assert [len(kernel.signatures) for kernel in (tile_rows, pure.forward, pure.backward)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.bind(np.zeros((4, 3))), r"input angles have shape \(4, 3\): give \(rows, 2\)"),
        (lambda p: p.bind(np.zeros(2)), r"shape \(2,\)"),
        (lambda p: p.bind([[0, 0], [np.nan, 0]]), r"nan at index \[1, 0\]"),
        (lambda p: p.bind([[1j, 0]]), "real numbers"),
        (lambda p: p.bind([[0, 0], [0]]), "input angles"),
        (lambda p: p.bind(rows(4)).probabilities([1, 2]), r"weights have shape \(2,\): give \(3,\)"),
        (lambda p: p.bind(rows(4)).vjp([1, np.inf, 2]), r"inf at index \[1\]"),
        (lambda p: p.bind(rows(4)).vjp(WEIGHTS)[1](np.nan * rows(4, 8)), "cotangents hold nan"),
        (lambda p: p.bind(rows(4)).vjp(WEIGHTS)[1](np.zeros((4, 4))), r"give \(4, 8\)"),
    ],
)
def test_bad_arrays_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call(program())


def test_an_angle_that_overflows_is_refused():
    steep = QuantumCircuit(1)
    steep.rx(100 * X[0], 0)
    with pytest.raises(UserError, match="overflows"):
        BatchedEngine().compile(steep, X, []).bind([[1e308, 0]]).probabilities([])


def test_width_limits():
    with pytest.raises(UserError, match=r"21 qubits.* 20"):
        BatchedEngine().compile(QuantumCircuit(21), [], [])
    with pytest.raises(UserError, match=r"11 qubits.* 10 with noise.placement=gate"):
        BatchedEngine(noise=Noise.named("bit_flip", 0.1, "gate")).compile(QuantumCircuit(11), [], [])
    wide = BatchedEngine(noise=Noise.named("bit_flip", 0.1)).compile(QuantumCircuit(14), [], [])
    assert wide.bind([[]]).probabilities([])[0, 0] == pytest.approx(0.9**14)


def test_compiling_again_shares_the_plan_until_the_circuit_changes():
    built = circuit()
    first = BatchedEngine().compile(built, X, W)
    assert BatchedEngine().compile(built, X, W).plan is first.plan
    built.x([0, 1, 2])
    flipped = BatchedEngine().compile(built, X, W).bind(rows(3)).probabilities(WEIGHTS)
    np.testing.assert_allclose(flipped[:, ::-1], first.bind(rows(3)).probabilities(WEIGHTS), atol=1e-14)


@EITHER_STATE
def test_results_do_not_depend_on_the_number_of_threads(monkeypatch, noise):
    whole = everything(program(noise=noise).bind(rows(301)), 301)
    monkeypatch.setattr(batches, "CHUNK_COST", 1)
    monkeypatch.setattr("qexp.engines.batched.mixed.program.CHUNK_COST", 1)
    results = []
    for threads in 1, 3:
        monkeypatch.setenv("QEXP_THREADS", str(threads))
        compiled = program(noise=noise)
        assert compiled.threads == threads
        batch = compiled.bind(rows(301))
        results.append([everything(batch, 301) for _ in range(3)][-1])
    assert_all_equal(*results)
    for chunked, wanted in zip(results[0], whole, strict=True):
        np.testing.assert_allclose(chunked, wanted, atol=1e-12)


def test_callers_may_share_a_batch_between_threads():
    batch, sets = program().bind(rows(5000)), rows(16, 3)
    with ThreadPoolExecutor(4) as pool:
        assert_all_equal(
            pool.map(batch.probabilities, sets), map(program().bind(rows(5000)).probabilities, sets)
        )


def test_chunks_run_side_by_side_and_another_threads_error_reaches_the_caller():
    both = threading.Barrier(2, timeout=30)

    def work(chunk):
        both.wait()
        if threading.current_thread().name.startswith("qexp-engine"):
            raise MemoryError

    with pytest.raises(MemoryError):
        run_chunks(lambda chunk, *_: work(chunk), 2, 1, 2)


def test_a_batch_keeps_one_copy_of_its_rows():
    compiled, angles = program(), rows(100_000)
    compiled.bind(angles)
    tracemalloc.start()
    compiled.bind(angles)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert angles.nbytes <= peak < 1.1 * angles.nbytes


def test_shots_are_seeded_binomial_and_fresh():
    same = np.ones((4000, 2))
    exact = program().bind(same).probabilities(WEIGHTS)
    sampler = BatchedEngine(shots=100, seed=1)
    first, second = (everything(sampler.compile(circuit(), X, W).bind(same), 4000) for _ in range(2))
    np.testing.assert_array_equal(first[0], program(shots=100, seed=1).bind(same).probabilities(WEIGHTS))
    assert not np.array_equal(first[0], second[0])
    np.testing.assert_allclose(first[0].mean(axis=0), exact[0], atol=0.005)
    np.testing.assert_allclose(first[0].var(axis=0), exact[0] * (1 - exact[0]) / 100, rtol=0.2, atol=1e-5)
    assert pickle.loads(pickle.dumps(sampler)) == sampler


def test_a_kernel_runs_where_no_cache_folder_is_writable():
    namespace = {}
    exec(compile("def twice(x): return 2 * x", "/no/such/folder/kernel.py", "exec"), namespace)
    assert jit.kernel(namespace["twice"])(2) == 4


def doubling_kernel(folder):
    """A kernel as a new process would have it, with its cache in this folder."""
    if not (source := folder / "doubling.py").exists():
        source.write_text("def twice(x): return 2 * x")
    namespace = {"__name__": __name__}
    exec(compile(source.read_text(), source, "exec"), namespace)
    return jit.kernel(namespace["twice"])


@pytest.mark.parametrize("damaged", ["*.nbi", "*.nbc"])
def test_an_empty_file_in_the_cache_is_replaced(tmp_path, monkeypatch, damaged):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    doubling_kernel(tmp_path)(2)
    (file,) = tmp_path.rglob(damaged)
    file.write_bytes(b"")
    compiled, loaded = doubling_kernel(tmp_path), doubling_kernel(tmp_path)
    assert compiled(2) == loaded(2) == 4
    assert loaded.stats.cache_hits and not compiled.stats.cache_hits


def test_a_kernel_runs_on_a_full_disk(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    monkeypatch.setattr(os, "replace", full)
    assert doubling_kernel(tmp_path)(2) == 4


def test_two_kinds_of_processor_share_no_file_of_the_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "_processor", jit._processor.__wrapped__)
    for name in "one", "another":
        monkeypatch.setattr(jit.binding, "get_host_cpu_name", lambda name=name: name)
        doubling_kernel(tmp_path)(2)
    assert len(list(tmp_path.rglob("*.nbi"))) == 2


def test_a_new_process_loads_the_kernels_from_disk_and_does_not_import_aer():
    everything(program().bind(rows(1)), 1)
    script = """
import sys
from qiskit import QuantumCircuit
from qexp.engines import BatchedEngine
from qexp.engines.batched import angles, pure
probabilities, pullback = BatchedEngine().compile(QuantumCircuit(1), [], []).bind([[]]).vjp([])
pullback(probabilities)
assert all(kernel.stats.cache_hits for kernel in (angles.tile_rows, pure.forward, pure.backward))
assert "qiskit_aer" not in sys.modules
"""
    path = os.pathsep.join(sys.path)
    subprocess.run([sys.executable, "-c", script], check=True, env={**os.environ, "PYTHONPATH": path})
