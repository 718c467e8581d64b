"""An `EstimatorV2` on the batched engine."""

from collections.abc import Iterable

import numpy as np
from qiskit.primitives import BaseEstimatorV2, DataBin, EstimatorPubLike, PrimitiveResult, PubResult
from qiskit.primitives.containers.estimator_pub import EstimatorPub

from qexp.arrays import Floats
from qexp.primitives.compiling import Compiled, Compiler, Terms, terms_of
from qexp.primitives.finished_job import FinishedJob


class Estimator(BaseEstimatorV2):
    """Exact expectation values, in place of Qiskit's `StatevectorEstimator`.

    Args:
        default_precision: The deviation of the Gaussian noise that is added where a call names none.
        seed: Seeds that noise. Each call draws anew, and the same seed repeats the whole sequence.
    """

    def __init__(self, *, default_precision: float = 0.0, seed: np.random.Generator | int | None = None):
        self.default_precision, self.seed = default_precision, seed
        self._generator, self._compiler = np.random.default_rng(seed), Compiler()

    def run(self, pubs: Iterable[EstimatorPubLike], *, precision: float | None = None) -> FinishedJob:
        """Estimate each (circuit, observables, values, precision), whose last two parts are optional."""
        precision = self.default_precision if precision is None else precision
        coerced = [EstimatorPub.coerce(pub, precision) for pub in pubs]
        compiled = self._compiler.each([pub.circuit for pub in coerced])
        results = [self._result(pub, circuit) for pub, circuit in zip(coerced, compiled, strict=True)]
        return FinishedJob(PrimitiveResult(results, metadata={"version": 2}))

    def _result(self, pub: EstimatorPub, circuit: Compiled) -> PubResult:
        values = _expectations(pub, circuit) if pub.size else np.empty(pub.shape)
        if pub.precision:
            values = np.asarray(self._generator.normal(values, pub.precision))
        return PubResult(
            DataBin(evs=values, stds=np.zeros(pub.shape), shape=pub.shape),
            metadata={"target_precision": pub.precision, "circuit_metadata": pub.circuit.metadata},
        )


def _expectations(pub: EstimatorPub, circuit: Compiled) -> Floats:
    bindings, distinct = pub.parameter_values, dict[Terms, int]()
    values = bindings.as_array(pub.circuit.parameters).reshape(bindings.size, bindings.num_parameters)
    numbers = [
        distinct.setdefault(terms_of(each), len(distinct)) for each in np.asarray(pub.observables).flat
    ]
    rows, columns = np.broadcast_arrays(
        np.arange(bindings.size).reshape(bindings.shape), np.reshape(numbers, pub.observables.shape)
    )
    if len(values) * len(distinct) <= 4 * pub.size:
        table = circuit.bind(values).expectations(np.empty(0), circuit.observables(tuple(distinct)))
        return np.asarray(table[rows, columns])
    # Few of the pairs of a row and an observable are wanted, and the table of all would be their square.
    result, order = np.empty(pub.size), np.argsort(columns, axis=None)
    places = np.split(order, np.cumsum(np.bincount(columns.ravel()))[:-1])
    for terms, wanted in zip(distinct, places, strict=True):
        batch = circuit.bind(values[rows.flat[wanted]])
        result[wanted] = batch.expectations(np.empty(0), circuit.observables((terms,)))[:, 0]
    return result.reshape(pub.shape)
