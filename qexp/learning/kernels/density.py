"""`qae_density`: a closed-form autoencoder of the normal rows' states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.learning.kernels import views as view_kinds
from qexp.learning.kernels.landmarks import KernelScorer, Landmarks, cluster_centres
from qexp.learning.kernels.multiview import QUBITS, MultiViewEstimator
from qexp.learning.kernels.normality import centre_view, inflation_if_new, is_thin_gaussian
from qexp.learning.kernels.similarity import squared_distances
from qexp.learning.kernels.views import Rescale, View
from qexp.preprocessing.copies import copy_codes
from qexp.storable import Storable

_VIEWS: dict[str, Callable[[Floats], View]] = {
    "compressed": partial(view_kinds.compressed, knee=2.0),
    "range": view_kinds.by_range,
    "whitened": partial(view_kinds.whitened, floor=1e-4),
    "standardised": view_kinds.standardised,
    "given": lambda rows: View(),
}
_RIDGE = 1.0  # A direction that one training row alone spans is half kept.
_NEIGHBOURS = 5
_CENTRE_SLOPE = 5
_FEWEST_TO_HOLD_OUT = 25


@dataclass(frozen=True, eq=False)
class Subspace(Storable):
    """What the normal rows' states span in one view.

    Attributes:
        encoder: (landmarks, kept). The share of a state that the autoencoder keeps is the squared length
            of its similarities times this.
        reach: The squared distance from the nearest landmark at which fidelities say nothing any more.
        typical: The distance with oddness 0, as a rule the median of normal rows that were left out.
        spread: The distance that adds 1 to the oddness, as a rule from that median to the 90th percentile.
    """

    landmarks: Landmarks
    encoder: Floats
    reach: float
    typical: float
    spread: float

    def __post_init__(self) -> None:
        require(
            self.encoder.ndim == 2
            and len(self.encoder) == len(self.landmarks)
            and np.isfinite(self.encoder).all(),
            "The encoder must have a row of finite numbers for each landmark.",
        )
        require(self.reach > 0 and self.spread > 0, "The reach and the spread must be above 0.")

    def oddness(self, rows: Floats, engine: Engine) -> Floats:
        """(rows,) distances from the normal rows, on a scale that all views share."""
        seen = self.landmarks.view(rows)
        similarities = self.landmarks.similarities(seen, engine)
        kept = np.square(similarities @ self.encoder).sum(axis=1)
        if engine.shots:  # Noise adds its variance to a square.
            variances = self.landmarks.kernel.shot_variance(similarities, engine.shots)
            kept -= variances @ np.square(self.encoder).sum(axis=1)
        nearest = squared_distances(seen, self.landmarks.points).min(axis=1)
        return (_distance(kept, nearest, self.reach) - self.typical) / self.spread


@dataclass(frozen=True, eq=False)
class Subspaces(KernelScorer):
    """Scores a row by a soft maximum of its oddness in each view."""

    members: Sequence[Subspace]

    def __post_init__(self) -> None:
        require(self.members, "The model needs at least one view.")

    def landmarks(self) -> list[Landmarks]:
        return [member.landmarks for member in self.members]

    def block_scores(self, rows: Floats, engine: Engine) -> Floats:
        return _soft_maximum([member.oddness(rows, engine) for member in self.members])[:, None]


class DensityAutoencoder(OutlierMixin, MultiViewEstimator):
    """Learns normal rows alone, and scores a row by how much of its state their states do not span.

    The best linear autoencoder of some states keeps the leading eigenvectors of their second moment, so
    fitting is one eigenproblem in each view. It keeps the share `k @ inv(K + I) @ k` of a new state, where K
    holds the normal rows' fidelities with one another and k the new row's with them. With more rows than
    landmarks, both are approximated through k-means centres (the Nyström method). The share becomes a
    distance, scaled by those of rows that were left out. The distances between neighbours set the bandwidth.

    Where the rows are one Gaussian cloud too thin to have near neighbours, the `whitened` view has the
    centre as its only landmark. That takes about 20 columns for 500 rows, at least 30 rows and twice as many
    as directions, and a circuit with room for every direction: no projected kernel, and at most 256 columns.

    `MultiViewEstimator` describes the parameters. The views are `compressed`, `range` and `whitened`;
    `standardised` and `given` may be named too.

    Attributes:
        scorer_: The fitted model. Its scores rise with oddness, and `score_samples` is their negative.

    Example:
        >>> normal = np.random.default_rng(0).normal(size=(200, 5))
        >>> model = DensityAutoencoder(random_state=0).fit(normal)
        >>> model.predict([[0, 0, 0, 0, 0], [0, 0, 6, 0, 0]])
        array([ 1, -1])
    """

    _known_views = tuple(_VIEWS)
    _usual_views = ("compressed", "range", "whitened")
    _exact_landmarks = 512

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit on (rows, columns) normal rows."""
        sized, generator = self.sized_for(self._engine())[0], self._generator()
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        chosen = generator.permutation(len(rows))[: self.most_rows]
        self._rows, rows = rows[np.sort(chosen)], rows[chosen]
        rows = rows[_without_echoes(rows)]
        # Some rows shape no landmark, so that they show how far new rows lie. All are in the eigenproblem.
        apart = min(len(rows) // 5, 1000) if len(rows) > (sized.landmarks or 0) else 0
        fits = []
        for name in self._views():
            if name == "whitened" and sized._holds_every_direction(rows.shape[1]) and is_thin_gaussian(rows):
                fits.append(sized._centre(rows, generator))
            else:
                fits.append(sized._subspace(name, rows, apart, generator))
        members, left_out = zip(*fits, strict=True)
        self.scorer_ = Subspaces(members)
        scores = _soft_maximum(left_out)
        self._offsets = {"left out": -float(np.quantile(scores[: apart or None], 0.95))}
        self._left_out = dict(zip(_fingerprints(rows), scores.tolist(), strict=True))
        return self

    @property
    def offset_(self) -> float:
        """`predict` flags rows whose `score_samples` is below this, as 5 % of new normal rows are.

        A near copy, or a neighbour in time, vouches for a row that is left out alone. So on first use the
        model is fitted again without each fifth of its rows, unless its circuits would have to be measured.
        """
        if "held out" not in self._offsets:
            self._offsets["held out"] = self._held_out_offset()
        return self._offsets["held out"]

    def _held_out_offset(self) -> float:
        codes = pd.factorize(copy_codes(pd.DataFrame(self._rows), near=True))[0]
        if not self._engine().exact or codes.max() < _FEWEST_TO_HOLD_OUT:
            return self._offsets["left out"]
        fifths, scores = codes * 5 // (codes.max() + 1), []
        for fifth in range(5):
            scorer = clone(self).fit(self._rows[fifths != fifth]).scorer_
            scores.append(scorer.scores(self._rows[fifths == fifth], self._engine()))
        return -float(np.quantile(np.concatenate(scores), 0.95))

    def score_samples(self, X: ArrayLike) -> Floats:
        """(rows,) scores that are lower for odder rows, as in scikit-learn.

        A training row would vouch for itself. So on an exact engine it gets the score that it has when it
        is left out, and `fit_predict` finds the outliers among the training rows.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        scores = self.scorer_.scores(rows, self._engine())[:, 0]
        if self._engine().exact:
            scores = np.array(list(map(self._left_out.get, _fingerprints(rows), scores)))
        return -scores

    def decision_function(self, X: ArrayLike) -> Floats:
        """(rows,) below 0 for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) -1 for an outlier, and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _subspace(
        self, name: str, rows: Floats, apart: int, generator: np.random.Generator
    ) -> tuple[Subspace, Floats]:
        """One view's model and each row's left-out oddness, scaled by the first `apart` rows or all."""
        assert self.landmarks
        base, gauge = _VIEWS[name](rows), slice(apart or None)
        inflation = inflation_if_new(base(rows)) if name == "whitened" else 1.0
        view = base.spread(rows, 1.0)
        seen = view(rows)
        points = cluster_centres(seen[apart:], self.landmarks, generator)
        nearest, neighbourhood = _nearest(seen, points)

        reach = self._reach()
        # Neighbours must be distinct from one another, and yet well above the floor of the fidelities.
        width = max(float(np.median((neighbourhood * inflation)[gauge])), 1e-4)
        sharpness = np.clip(4.0, 0.18 * reach / width, 0.6 * reach / width)
        unit = float(sharpness**-0.5)
        landmarks = self._landmarks(view.then(Rescale(0.0, unit)), points / unit, generator)

        encoder, kept = self._encoder(landmarks, seen / unit)
        distances = _distance(kept, nearest * sharpness, reach) * np.sqrt(inflation)
        typical, high = np.quantile(distances[gauge], [0.5, 0.9])
        spread = max(high - typical, 0.02)
        if name == "whitened":
            # Whitening magnifies noise, so this view ranks usual rows badly. But it alone sees a broken
            # correlation, so it starts lower and rises twice as fast, to draw level at an oddness of 2.
            typical, spread = typical + spread, spread / 2
        return Subspace(landmarks, encoder, reach, typical, spread), (distances - typical) / spread

    def _centre(self, rows: Floats, generator: np.random.Generator) -> tuple[Subspace, Floats]:
        """As `_subspace`, for the whitened view of a thin Gaussian cloud, whose one landmark is its centre.

        Which training rows happen to lie near a new one is then mere chance, and would blur its score.
        """
        view, squares = centre_view(rows)
        # A usual row's squared distance. The fidelity strays from its formula in proportion to this, and
        # shots measure it with a relative error of (shots * usual) ** -0.5. The cube root balances the two.
        usual = np.clip((12 / self.shots) ** (1 / 3), 0.05, 0.5) if self.shots else 0.05
        sharpness = float(usual / np.median(squares))
        view, centre = view.then(Rescale(0.0, sharpness**-0.5)), np.zeros((1, rows.shape[1]))
        landmarks = self._landmarks(view, centre, generator, isotropic=True)
        distances = np.sqrt(squares * sharpness)
        median, high = np.quantile(distances, [0.5, 0.9])
        # This distance sees every direction, so it decides among the oddest tenth. The other views rank the
        # rest, and raise an alarm only where they are sure.
        spread = max(high - median, 1e-3) / _CENTRE_SLOPE
        return Subspace(landmarks, np.ones((1, 1)), self._reach(), high, spread), (distances - high) / spread

    def _reach(self) -> float:
        return float((self.qubits or QUBITS) * np.log(2) / 2)

    def _encoder(self, landmarks: Landmarks, seen: Floats) -> tuple[Floats, Floats]:
        """The encoder, and the share of each row's state that one fitted without it would keep."""
        engine = self._engine()
        similarities = landmarks.similarities(seen, engine)
        if not self.train:
            return np.full((len(landmarks), 1), 1 / len(landmarks)), similarities.mean(axis=1) ** 2
        basis = landmarks.orthonormaliser(engine, 2 / np.sqrt(self.shots) if self.shots else 1e-6)
        coordinates = similarities @ basis
        weights, directions = np.linalg.eigh(coordinates.T @ coordinates)
        weights = weights.clip(0)
        squares = np.square(coordinates @ directions)
        leverages = (squares @ (1 / (weights + _RIDGE))).clip(max=1 - 1e-9)
        kept = squares.sum(axis=1) - _RIDGE * leverages / (1 - leverages)
        return basis @ directions * np.sqrt(weights / (weights + _RIDGE)), kept


def _without_echoes(rows: Floats) -> Ints:
    """Which rows to keep: the distinct ones, if many and mostly repeated, as in a log of held values.

    Such copies, exact or near, would vouch for a row that is left out. Where only some values recur, or
    there are few, new rows will take those values too, so their copies stay.
    """
    codes = pd.factorize(copy_codes(pd.DataFrame(rows), near=True))[0]
    _, first, copies = np.unique(codes, return_index=True, return_counts=True)
    return first if len(first) >= 50 and np.mean(copies > 1) > 0.5 else np.arange(len(rows))


def _nearest(seen: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Each row's squared distance from the nearest landmark that is not itself, and from about the fifth."""
    last = min(_NEIGHBOURS, len(points) - 1)
    distances = squared_distances(seen, points)
    distances.partition(last, axis=1)
    distances = np.sort(distances[:, : last + 1], axis=1)
    is_landmark = (distances[:, 0] < 1e-12) & ~pd.Index(_fingerprints(seen)).duplicated(keep=False)
    return np.where(is_landmark, distances[:, min(1, last)], distances[:, 0]), distances[:, last]


def _fingerprints(rows: Floats) -> list[bytes]:
    """For each row, a digest that only an equal row shares."""
    return [blake2b(row.tobytes(), digest_size=16).digest() for row in rows + 0.0]  # -0.0 becomes 0.0


def _distance(kept: Floats, nearest: Floats, reach: float) -> Floats:
    """How far rows lie from the normal ones, given the share kept and the squared distance to a landmark.

    One landmark at squared distance d keeps exp(-2 d) of a state, which turns a share into a distance.
    Far away the fidelities are chance, and a rotation may even come round again. So towards `reach`
    the plain distance takes over, and it grows without end.
    """
    implied = -np.log(kept.clip(np.exp(-2 * reach))) / 2
    handover = ((nearest / reach - 0.6) / 0.4).clip(0, 1)
    squared = (1 - handover) * implied + handover * nearest
    # Shots can put a share above 1, and such rows keep their order.
    return np.sign(squared) * np.sqrt(np.abs(squared))


def _soft_maximum(oddness: Sequence[Floats]) -> Floats:
    return (np.logaddexp.reduce(2 * np.array(oddness), axis=0) - np.log(len(oddness))) / 2
