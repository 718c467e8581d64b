"""The command line, in real processes with all cores."""

from collections.abc import Iterator
from contextlib import chdir
from functools import cache

from scripts.bench.harness import Figures, Trial
from scripts.bench.inputs import LABELLED, sensor_file
from scripts.bench.processes import QEXP, fastest, new_folder, python, run
from scripts.bench.suites import store

_SWEEP = "-m", "model.timesteps=1,2,4,8", "model.layers=1,2,3", "experiment=sweep"


def cases() -> Iterator[Trial]:
    """All are warm: the kernels are compiled, and the store exists."""
    yield Trial(name="qexp", take=lambda: Figures(_one_run(), _imports()), limit=2)
    yield Trial(name="qexp --help", take=lambda: _quick("--help", says="usage", status=0), limit=1 / 3)
    yield Trial(
        name="A mistyped option", take=lambda: _quick("modle=qnn", says="modle", status=2), limit=1 / 3
    )
    yield Trial(name="Sweep of 12 jobs over T and L", take=lambda: _beside_one_run(_swept()), limit=3)
    yield Trial(name="Sweep of 12 jobs, again", take=_again, limit=1)
    yield Trial(name=f"Sweep of {store.RUNS:,} finished jobs, again", take=_many_again, limit=10)
    yield Trial(name="Peak memory of a fit on 1,000,000 rows", take=_large_fit, limit=1, memory=True)


@cache
def _imports() -> dict[str, float]:
    seconds = fastest(lambda: python("import sklearn, mlflow, qiskit_aer, numba, matplotlib.pyplot"))
    return {"floor: importing scikit-learn, MLflow, Aer, Numba and pyplot": seconds}


@cache
def _one_run() -> float:
    return fastest(lambda: run(QEXP, says="logistic"), times=3)


def _beside_one_run(seconds: float) -> Figures:
    return Figures(seconds, {"floor: one run": _one_run()})


def _quick(word: str, *, says: str, status: int) -> Figures:
    return Figures(fastest(lambda: run(QEXP, word, says=says, status=status)), _imports())


@cache
def _swept() -> float:
    _one_run()
    return run(QEXP, *_SWEEP, says="12 to run").seconds


def _again() -> Figures:
    _swept()
    return _beside_one_run(fastest(lambda: run(QEXP, *_SWEEP, says="12 already finished")))


def _many_again() -> Figures:
    _one_run()
    with chdir(new_folder()):
        store.fill()
        seconds = run(QEXP, "-m", *store.SWEEP, says="0 to run").seconds
    return _beside_one_run(seconds)


def _large_fit() -> Figures:
    words = "dataset=table", f"dataset.path={sensor_file(1_000_000)}", *LABELLED
    usage = run(QEXP, *words, "protocol=holdout", "optimizer.evaluations=5", says="1,000,000")
    return Figures(usage.peak, {"floor: 2 GB": 2e9}, f"holdout and 5 evaluations, in {usage.seconds:.0f} s")
