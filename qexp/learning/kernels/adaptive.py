"""`qkernel_adaptive`: a kernel classifier whose measure of similarity is learnt from the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.learning.kernels import margins
from qexp.learning.kernels.base import classes_and_labels
from qexp.learning.kernels.landmarks import KernelScorer, Landmarks, drawn
from qexp.learning.kernels.margins import Expansion, shortfalls, signs_of
from qexp.learning.kernels.metric import Pilot, stepped
from qexp.learning.kernels.multiview import MultiViewEstimator
from qexp.learning.kernels.views import Compress, View, compressed, whitened

# The variance of the rows in each view. The larger it is, the faster similarity falls with distance.
_VARIANCES = {"columns": 1.5, "directions": 0.3, "whitened": 0.3, "steps": 0.7}
# Is added to each view's summed loss. The views have seen the rows, so a lead of a few rows' losses may
# be overfitting, and must not silence the other views where a class is rare or errors are few.
_DOUBT = 50.0


@dataclass(frozen=True, eq=False)
class Committee(KernelScorer):
    """Class probabilities as the softmax of the members' summed margins, plus (classes,) `biases`."""

    members: Sequence[Expansion]
    biases: Floats

    def __post_init__(self) -> None:
        margins = 1 if len(self.biases) == 2 else len(self.biases)
        require(
            self.members
            and all(len(member.intercepts) == margins for member in self.members)
            and np.isfinite(self.biases).all(),
            "Each view needs a margin for each class, or one for two classes, and the biases must be finite.",
        )

    def landmarks(self) -> list[Landmarks]:
        return [member.landmarks for member in self.members]

    def block_scores(self, rows: Floats, engine: Engine) -> Floats:
        total = np.sum([member.margins(rows, engine) for member in self.members], axis=0)
        return softmax(_by_class(total) + self.biases, axis=1)


class AdaptiveKernelClassifier(ClassifierMixin, MultiViewEstimator):
    """Classifies a row by its state's fidelities with landmarks, in views that are learnt from the labels.

    One round of a recursive feature machine gives the views `columns`, `directions` and `whitened`, and
    boosted stumps give `steps`. Each view gets a kernel machine with a squared hinge loss, whose landmarks
    are mostly rows on which that first fit was wrong or unsure. Leave-one-out margins, which have a closed
    form, choose its penalty, its weight in the vote and the scale of the probabilities. Beyond `most_rows`
    the largest classes are thinned first, and the probabilities are corrected for that.
    `MultiViewEstimator` describes the parameters.

    Attributes:
        scorer_: The fitted model.

    Example:
        >>> rows = np.random.default_rng(0).normal(size=(200, 4))
        >>> model = AdaptiveKernelClassifier(random_state=0).fit(rows, rows[:, 0] * rows[:, 1] > 0)
        >>> model.predict([[1, 1, 0, 0], [1, -1, 0, 0]])
        array([ True, False])
    """

    _known_views = _usual_views = tuple(_VARIANCES)
    _exact_landmarks = 256

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on (rows, columns) and their labels, of two or more classes."""
        sized, generator = self.sized_for(self._engine())[0], self._generator()
        rows, given = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = classes_and_labels(given)
        kept = _thinned(labels, self.most_rows or len(rows), generator)
        biases = np.log(np.bincount(labels) / np.bincount(labels[kept]))
        members, left_out = zip(*sized._members(rows[kept], labels[kept], generator), strict=True)
        votes = _votes(np.array(left_out), labels[kept]) if self.train else np.ones(len(members))
        voting = [
            Expansion(member.landmarks, vote * member.coefficients, vote * member.intercepts)
            for member, vote in zip(members, votes, strict=True)
        ]
        self.scorer_ = Committee(voting, biases)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes) probabilities."""
        check_is_fitted(self)
        return self.scorer_.scores(validate_data(self, X, dtype=np.float64, reset=False), self._engine())

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) the likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _members(
        self, rows: Floats, labels: Ints, generator: np.random.Generator
    ) -> Iterator[tuple[Expansion, Floats]]:
        """Each view's machine, with the (rows, margins) that the rows have when they are left out."""
        assert self.landmarks
        engine, signs, plain = self._engine(), signs_of(labels), compressed(rows, knee=1.0)
        shares = 1 / np.bincount(labels)[labels]
        shares /= shares.sum()
        if self.train:
            pilot = Pilot.fit(plain, rows, labels, generator)
            # Most landmarks go where the classes meet, unless they are too few to cover the rest as well.
            hard = 5 * min(self.landmarks / self._exact_landmarks, 1)
            shares += hard * pilot.errors / max(pilot.errors.sum(), 1e-300)
        for name in self._views():
            view = _learnt_view(name, pilot, rows, labels, generator) if self.train else plain
            view = view.spread(rows, _VARIANCES[name])
            seen, chosen = view(rows), drawn(shares, self.landmarks, generator)
            landmarks = self._landmarks(view, seen[chosen], generator)
            if not self.train:
                coefficients = margins.mean_difference(signs[chosen])
                yield Expansion(landmarks, coefficients, np.zeros(signs.shape[1])), np.zeros_like(signs)
                continue
            similarities = landmarks.similarities(seen, engine)
            # Similarities that were measured carry their noise already.
            shots = None if engine.shots else self.shots
            variance = float(landmarks.kernel.shot_variance(similarities[chosen], shots).mean())
            solution = margins.solve(
                similarities, landmarks.orthonormaliser(engine), signs, variance=variance
            )
            yield Expansion(landmarks, solution.coefficients, solution.intercepts), solution.left_out


def _learnt_view(name: str, pilot: Pilot, rows: Floats, labels: Ints, generator: np.random.Generator) -> View:
    if name == "columns":
        return pilot.by_column()
    if name == "directions":
        return pilot.by_direction()
    if name == "steps":
        return stepped(rows, labels)
    return Pilot.fit(whitened(rows, floor=1e-3).then(Compress()), rows, labels, generator).by_direction()


def _thinned(labels: Ints, most: int, generator: np.random.Generator) -> Ints:
    """The indices of about `most` rows. The largest classes are cut first, and no class is lost."""
    sizes = np.bincount(labels)
    ordered = np.sort(sizes)
    smaller = np.cumsum(ordered) - ordered
    quota = max(int(((most - smaller) / np.arange(len(sizes), 0, -1)).max()), 1)
    members = [np.flatnonzero(labels == label) for label in range(len(sizes))]
    return np.sort(np.concatenate([generator.permutation(rows)[:quota] for rows in members]))


def _votes(left_out: Floats, labels: Ints) -> Floats:
    """The (views,) factors that turn (views, rows, margins) into log odds."""
    losses = np.square(shortfalls(left_out, signs_of(labels))).sum(axis=(1, 2)) + _DOUBT
    votes = (losses.min() / losses) ** 4
    votes /= votes.sum()
    mean = _by_class(np.tensordot(votes, left_out, axes=1))

    def surprise(scale: float) -> float:
        return -log_softmax(scale * mean, axis=1)[np.arange(len(labels)), labels].sum()

    # The upper end keeps probabilities apart where the classes separate fully.
    return votes * min(np.geomspace(0.5, 4, 16), key=surprise)


def _by_class(margins: Floats) -> Floats:
    return np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
