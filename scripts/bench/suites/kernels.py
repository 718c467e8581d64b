"""Kernel matrices beside qiskit-machine-learning's, and how the kernel models grow with their data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel

from qexp.learning import kernels
from qexp.learning.kernels.library import EngineKernel
from scripts.bench import processes
from scripts.bench.harness import Case, Contender, Figures, Goal, Run, Trial, timed

MODELS = {"qae_density": "DensityAutoencoder", "qkernel_adaptive": "AdaptiveKernelClassifier"}
_FIT_AND_SCORE = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[3])!r})
from scripts.bench.suites.kernels import fit_and_score
fit_and_score(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))()
"""


def cases() -> Iterator[Goal]:
    """The peer leaves out its repair of the matrix's eigenvalues, which exact fidelities do not need."""
    for name in "qae_density's circuit", "the ZZ feature map":
        peer = Contender(
            "qiskit-machine-learning's FidelityStatevectorKernel", partial(_matrix, name, ours=False)
        )
        for rows in 200, 1000:
            yield Case(
                name=f"Kernel matrix of {name}, {rows:,} rows",
                size=rows,
                ours=partial(_matrix, name),
                peers=[peer],
                tolerance=1e-10,
                target=50,
            )
    for model in MODELS:
        yield Trial(name=f"{model} fit and score, 20,000 rows", take=partial(_tenfold, model), limit=10)
        for rows, columns in (200_000, 50), (2_000, 2_000):
            yield Trial(
                name=f"Peak memory of {model}, {rows:,} rows of {columns:,}",
                take=partial(_peak, model, rows, columns),
                limit=1,
                memory=True,
            )


def fit_and_score(model: str, rows: int, columns: int) -> Run:
    """Fit a model on Gaussian rows, and score them all."""
    X = np.random.default_rng(0).normal(size=(rows, columns))
    estimator = getattr(kernels, MODELS[model])(random_state=0)
    return lambda: estimator.fit(X, X[:, 0] + X[:, 1] * X[:, 2] > 1.5).predict(X)


def _matrix(name: str, rows: int, *, ours: bool = True) -> Run:
    generator = np.random.default_rng(0)
    circuit = zz_feature_map(8, entanglement="linear")
    if name != "the ZZ feature map":
        circuit = kernels.RandomLayers().embed(np.zeros((1, 8)), generator).circuit
    angles = generator.normal(scale=0.2, size=(rows, circuit.num_parameters))
    kind = EngineKernel if ours else FidelityStatevectorKernel
    return lambda: (kind(feature_map=circuit, enforce_psd=False).evaluate(angles),)


def _tenfold(model: str) -> Figures:
    fit_and_score(model, 100, 50)()  # compiles the engine's kernels
    small, large = (timed(fit_and_score(model, rows, 50))[0] for rows in (2_000, 20_000))
    return Figures(large, {"floor: a tenth of the rows": small})


def _peak(model: str, rows: int, columns: int) -> Figures:
    return Figures(processes.python(_FIT_AND_SCORE, model, rows, columns).peak, {"limit: 2 GB": 2e9})
