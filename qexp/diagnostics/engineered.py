"""Is there any task where a kernel wins? Makes labels that favour it, and runs them as an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.detector.thresholds import Threshold
from qexp.diagnostics.diagnosis import fitted_kernel, some_of_each_class
from qexp.engines import BatchedEngine
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.splitting.protocols import CrossValidation
from qexp.evaluation.summarise import summarise
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Preparation
from qexp.evaluation.verdict.contenders import Contender
from qexp.learning.kernels.landmarks import KernelScorer
from qexp.learning.kernels.multiview import MultiViewEstimator
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.seeding import seeded

FEWEST_ROWS, _MOST_ROWS = 50, 400
_RESTING_STEPS = 12
# Ten folds, since the labels are made for a fit on nearly all the rows.
PROTOCOL = CrossValidation(folds=10, validation_folds=10)
# Of the Gaussian kernels exp(-bandwidth * mean squared difference), on standardised rows.
_BANDWIDTHS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
_AS_THEY_ARE = Preparation(Preprocessing(scaler="none", reducer="none", components=None))


@dataclass(frozen=True, eq=False)
class Engineered:
    """A task that was made to order.

    Attributes:
        table: The components, and last their `label`.
        model: The kernel's scores on it, with classical models as its references. `svm` is a tuned one, and
            `twin` is the model with a Gaussian kernel, if it has views of the rows that an SVM would lack.
        refitted: Whether the model itself was fitted on each fold, and not an SVM on its fixed kernel.
    """

    table: pd.DataFrame
    model: Contender
    refitted: bool


def engineered_task(experiment: Experiment, estimator: Any, rows: Floats, labels: Ints) -> Engineered | None:
    """The task on some of these (rows, components); None if too few of them differ.

    Args:
        experiment: Gives the seed, and for a classifier its candidates, control and classical references.
        estimator: The candidate whose kernel the labels are made for.
        labels: (rows,) the real ones, from which a kernel may learn its shape.
    """
    distinct = np.unique(rows, axis=0, return_index=True)[1]
    if len(distinct) < FEWEST_ROWS:
        return None
    seed = experiment.seed
    chosen = distinct[some_of_each_class(labels[distinct], _MOST_ROWS, np.random.default_rng(seed))]
    rows, labels, refitted = rows[chosen], labels[chosen], is_classifier(estimator)

    def contender(**settings: Any) -> tuple[Floats, Model]:
        """With these settings, the (rows, rows) kernel and the model that is run on the labels."""
        # Seeded, since a feature map that is drawn at random must be the same on each fold.
        scorer = fitted_kernel(seeded(estimator, seed).set_params(**settings), rows, labels)
        if refitted:
            each = [seeded(one.estimator, seed).set_params(**settings) for one in experiment.model.candidates]
        else:
            each = [SVC(kernel=partial(_similarities, scorer), C=C) for C in (1, 10)]
        return scorer.gram(rows, BatchedEngine()), _model(each)

    (gram, model), rivals, others = contender(), {"svm": _tuned_svm(rows)}, []
    if isinstance(estimator, MultiViewEstimator):
        twin, rivals["twin"] = contender(kernel="gaussian", qubits=None, layers=None, shots=None, train=True)
        others.append(twin)
    table = pd.DataFrame(rows, columns=[f"component_{number + 1}" for number in range(rows.shape[1])])
    data = Dataset(X=table, y=engineered_labels(rows, gram, others), ordered=False)
    on_the_folds = partial(
        Experiment, protocol=PROTOCOL, threshold=Threshold(fail_safe=False), engine=BatchedEngine(), seed=seed
    )
    baselines, control = (experiment.baselines, experiment.control) if refitted else ({}, "none")
    result = on_the_folds(model=model, baselines=baselines, control=control).run(data)
    for name, rival in rivals.items():  # As baselines they would see only standardised rows.
        result.references[name] = on_the_folds(model=rival).run(data).scores
    return Engineered(table.assign(label=data.y), Contender.of(summarise(result)), refitted)


def engineered_labels(rows: Floats, gram: Floats, others: Sequence[Floats] = ()) -> Ints:
    """(rows,) two classes of equal size that are easy for a kernel, and hard for Gaussian kernels.

    They start as in Huang et al. (arXiv 2011.01938): sqrt(K) v, for a leading eigenvector v of
    sqrt(K) G⁻¹ sqrt(K), cut at its median. That works against one Gaussian kernel G, and a tuned machine
    would just pick another. So single labels are then swapped, to widen the lead over all of them.

    Args:
        rows: (rows, components).
        gram: (rows, rows) the kernel K.
        others: More kernels for which the labels should be hard.
    """
    spread = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    squares = squareform(pdist(rows / spread, "sqeuclidean")) / rows.shape[1]
    gaussians = [np.exp(-bandwidth * squares) for bandwidth in _BANDWIDTHS]
    values, vectors = np.linalg.eigh(gram)
    root, starts = vectors * np.sqrt(values.clip(0)) @ vectors.T, []
    for gaussian in gaussians[1:4]:
        hardness = root @ np.linalg.solve(gaussian + 0.01 * np.eye(len(rows)), root)
        for target in (root @ np.linalg.eigh(hardness)[1][:, -10:]).T:
            starts.append(np.where(target.argsort().argsort() < len(rows) // 2, -1.0, 1.0))
    rivals = [_left_out(rival, ridge) for rival in (*gaussians, *others) for ridge in (0.01, 0.3)]
    predictors = np.array([_left_out(gram, 0.3), *rivals])
    signs = max(starts, key=partial(_lead, predictors))
    return (_improved(predictors, signs) > 0).astype(int)


def _left_out(gram: Floats, ridge: float) -> Floats:
    """The matrix that turns labels into each row's prediction from all the others, by ridge regression."""
    inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
    return np.eye(len(gram)) - inverse / inverse.diagonal()[:, None]


def _lead(predictors: Floats, signs: Floats) -> float:
    """By how much the first predictor's correlation with labels of ±1 passes the best of the others'."""
    predictions = predictors @ signs
    return float(_leads(predictions @ signs, np.sum(predictions**2, axis=1), len(signs)))


def _leads(products: Floats, squares: Floats, rows: int) -> Floats:
    correlations = products / np.sqrt(rows * squares + 1e-12)
    return correlations[0] - correlations[1:].max(axis=0).clip(0)  # Below chance, a rival is no worse.


def _improved(predictors: Floats, signs: Floats) -> Floats:
    """The best labels on a path that turns, at each step, the label of the larger class that gains most."""
    path, norms = [signs], np.sum(predictors**2, axis=1)
    for _ in range(len(signs)):
        signs = path[-1].copy()
        predictions = predictors @ signs
        # (predictors, rows): the sums behind each correlation, if that row's label were turned.
        products = (predictions @ signs)[:, None] - 2 * signs * (predictions + signs @ predictors)
        overlaps = (predictions[:, None] @ predictors)[:, 0]
        squares = np.sum(predictions**2, axis=1)[:, None] - 4 * signs * overlaps + 4 * norms
        # A label that was turned lately stays, or the path would only go back and forth.
        free = (signs * signs.sum() >= 0) & (signs == path[-min(len(path), _RESTING_STEPS)])
        signs[np.where(free, _leads(products, squares, len(signs)), -np.inf).argmax()] *= -1
        path.append(signs)
    return max(path, key=partial(_lead, predictors))


def _tuned_svm(rows: Floats) -> Model:
    """Gaussian kernels of every bandwidth, on the rows as they are and standardised."""
    machines: list[Any] = []
    for bandwidth in _BANDWIDTHS:
        for C in 1, 30:
            machines.append(SVC(C=C, gamma=bandwidth / rows.var(axis=0).sum()))
            machines.append(make_pipeline(StandardScaler(), SVC(C=C, gamma=bandwidth / rows.shape[1])))
    return _model(machines)


def _model(estimators: list[Any]) -> Model:
    return Model([Candidate(estimator, _AS_THEY_ARE.unbounded) for estimator in estimators])


def _similarities(scorer: KernelScorer, left: Floats, right: Floats) -> Floats:
    views = scorer.landmarks()
    return np.mean(
        [own.kernel.matrix(own.view(left), own.view(right), BatchedEngine()) for own in views], axis=0
    )
