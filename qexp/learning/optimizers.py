"""Optimisers. Each returns the weights it found and its loss history."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, fields
from numbers import Integral

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.learning.objective import Objective
from qexp.progress import bar

Found = tuple[Floats, list[float]]


@dataclass(frozen=True, kw_only=True)
class Optimizer(ABC):
    """Settings for minimising an `Objective`; all of them are positive numbers."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            require(0 < value < np.inf, f"optimizer.{setting.name}={value}: give a number above 0.")
            if setting.type is int:
                require(
                    isinstance(value, Integral), f"optimizer.{setting.name}={value}: give a whole number."
                )

    @abstractmethod
    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found: ...

    @abstractmethod
    def rows_run(self, rows: int) -> tuple[int, int]:
        """The most rows that it runs, given so many to fit: for the loss alone, and with its gradient."""


@dataclass(frozen=True, kw_only=True)
class Untrained(Optimizer):
    """Keeps the starting weights."""

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        return start, []

    def rows_run(self, rows: int) -> tuple[int, int]:
        return 0, 0


@dataclass(frozen=True, kw_only=True)
class Cobyla(Optimizer):
    """NLopt's COBYLA, since SciPy's spends far longer on each evaluation than the loss does."""

    evaluations: int = 200
    step: float = 1.0

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        import nlopt

        losses: list[float] = []
        points: list[Floats] = []
        with bar("COBYLA", self.evaluations) as advance:

            def loss(weights: Floats, gradient: Floats) -> float:
                losses.append(objective.value(weights))
                points.append(weights.copy())
                advance(1)
                return losses[-1]

            search = nlopt.opt(nlopt.LN_COBYLA, len(start))
            search.set_min_objective(loss)
            search.set_maxeval(self.evaluations)
            search.set_initial_step(self.step)
            search.set_xtol_abs(1e-6)
            with suppress(nlopt.RoundoffLimited):  # it has converged as far as doubles allow
                search.optimize(start)
        return points[int(np.argmin(losses))], losses

    def rows_run(self, rows: int) -> tuple[int, int]:
        return self.evaluations * rows, 0


@dataclass(frozen=True, kw_only=True)
class Lbfgs(Optimizer):
    """The best of several `starts`; each after the first moves every weight by up to `spread`."""

    evaluations: int = 100
    starts: int = 3
    spread: float = 1.0

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        from scipy.optimize import minimize

        runs: list[list[tuple[float, Floats]]] = []
        with bar("L-BFGS", self.starts * self.evaluations) as advance:

            def loss(weights: Floats) -> tuple[float, Floats]:
                if len(runs[-1]) == self.evaluations:  # SciPy's own limit lets a line search overrun
                    raise StopIteration
                value, gradient = objective.gradient(weights)
                runs[-1].append((value, weights.copy()))
                advance(1)
                return value, gradient

            for attempt in range(self.starts):
                runs.append([])
                origin = start + (rng.uniform(-self.spread, self.spread, len(start)) if attempt else 0)
                with suppress(StopIteration):
                    minimize(loss, origin, jac=True, method="L-BFGS-B", options={"ftol": 1e-7})
        best = min(runs, key=lambda run: min(value for value, _ in run))
        return min(best, key=lambda step: step[0])[1], [value for value, _ in best]

    def rows_run(self, rows: int) -> tuple[int, int]:
        return 0, self.starts * self.evaluations * rows


@dataclass(frozen=True, kw_only=True)
class Adam(Optimizer):
    """Minibatch Adam. Its history has each epoch's mean loss."""

    learning_rate: float = 0.001
    epochs: int = 100
    batch_size: int = 64

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        return _descend(self, objective, start, self._shuffles(len(objective.rows), rng), rounds=self.epochs)

    def _shuffles(self, rows: int, rng: np.random.Generator) -> Iterator[Ints]:
        """(epochs, rows) row numbers. Short epochs are drawn many at a time, as each draw is slow."""
        most = max(1, 2**16 // rows)
        for done in range(0, self.epochs, most):
            orders = np.arange(rows)[None].repeat(min(most, self.epochs - done), axis=0)
            yield rng.permuted(orders, axis=1, out=orders)

    def rows_run(self, rows: int) -> tuple[int, int]:
        return 0, self.epochs * rows


@dataclass(frozen=True, kw_only=True)
class AdamUntilFlat(Optimizer):
    """Adam on minibatches drawn with replacement, until the loss stops falling or the `steps` run out.

    The loss is flat once its mean over the last `window` steps is within half a standard error of its
    mean over the `window` before. The history has each step's loss.
    """

    learning_rate: float = 0.01
    steps: int = 10_000
    batch_size: int = 32
    window: int = 200

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        orders = self._minibatches(len(objective.rows), rng)
        return _descend(self, objective, start, orders, rounds=self.steps, window=self.window)

    def _minibatches(self, rows: int, rng: np.random.Generator) -> Iterator[Ints]:
        """(steps, batch_size) row numbers. They are drawn many steps at a time, as each draw is slow."""
        for done in range(0, self.steps, 256):
            yield rng.integers(rows, size=(min(256, self.steps - done), self.batch_size))

    def rows_run(self, rows: int) -> tuple[int, int]:
        return 0, self.steps * self.batch_size


def _descend(
    own: Adam | AdamUntilFlat, objective: Objective, start: Floats, orders: Iterator[Ints], **ending: int
) -> Found:
    from qexp.learning.adam import descend  # It loads Numba, which the other optimisers do without.

    return descend(
        objective, start, orders, batch_size=own.batch_size, learning_rate=own.learning_rate, **ending
    )


@dataclass(frozen=True, kw_only=True)
class Spsa(Optimizer):
    """Two evaluations a step whatever the number of weights, which suits shots and hardware."""

    iterations: int = 100
    learning_rate: float = 1.0
    perturbation: float = 0.2

    def minimise(self, objective: Objective, start: Floats, rng: np.random.Generator) -> Found:
        from qiskit_machine_learning.optimizers import SPSA
        from qiskit_machine_learning.utils import algorithm_globals

        algorithm_globals.random_seed = int(rng.integers(2**31))
        steps, losses = np.arange(1, self.iterations + 1), []
        with bar("SPSA", 2 * self.iterations + 1) as advance:

            def loss(weights: Floats) -> float:
                losses.append(objective.value(weights))
                advance(1)
                return losses[-1]

            # Spall's decay rates. Given schedules also spare the evaluations of a calibration.
            search = SPSA(
                maxiter=self.iterations,
                learning_rate=self.learning_rate / steps**0.602,
                perturbation=self.perturbation / steps**0.101,
                trust_region=True,
            )
            return np.asarray(search.minimize(loss, start.copy()).x), losses  # type: ignore[arg-type]

    def rows_run(self, rows: int) -> tuple[int, int]:
        return (2 * self.iterations + 1) * rows, 0
