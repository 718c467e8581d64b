"""What fitting leaves behind: arrays and settings that turn components into scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.circuit import QuantumCircuit

from qexp.architectures import Blueprint
from qexp.architectures.base import Context, Network
from qexp.arrays import Floats
from qexp.circuits.readouts import binary, normalise, softmax
from qexp.engines.base import Engine
from qexp.errors import require
from qexp.isolation import apply
from qexp.learning.objective import chunks
from qexp.storable import Storable

_PROBE_ROWS = 50


class Scorer(Storable, ABC):
    """A fitted model."""

    @abstractmethod
    def scores(self, rows: Floats, engine: Engine) -> Floats:
        """(rows, classes) class scores from 0 to 1, or (rows, 1) anomaly scores that rise with oddness."""

    def networks(self) -> Sequence["Trained"]:
        """The trained networks in it."""
        return []

    def resources(self) -> dict[str, int]:
        """Counts of what the model is made of. One that runs circuits has `qubits` among them."""
        members = self.networks()
        if not members:
            return {}
        summed = {"weights", "classical_parameters"}
        counts = members[0].network.resources()
        return {name: count * len(members) if name in summed else count for name, count in counts.items()}

    def circuits(self) -> list[QuantumCircuit]:
        """Each circuit that it runs, with its weights filled in and its inputs left as parameters."""
        circuits = []
        for member in self.networks():
            if isinstance(member.network, Blueprint):
                weights = dict(zip(member.network.weights, member.weights, strict=False))
                circuits.append(member.network.circuit.assign_parameters(weights, strict=False))
        return circuits


@dataclass(frozen=True, eq=False)
class Trained(Scorer):
    """A network and its weights. If it `reconstructs`, the score is the mean squared error."""

    network: Network
    weights: Floats
    encoding: str
    centroids: Floats
    reconstructs: bool = False

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        bind = self.network.prepare(Context(engine, self.encoding, self.centroids))
        rows, parts = padded(rows, self.centroids.shape[1]), []
        for part in chunks(self.network, len(rows), len(self.centroids)):
            outputs = bind(rows[part]).scores(self.weights)
            # The error is against the unclipped row, so a row beyond the angles' range keeps rising.
            parts.append(
                ((outputs - rows[part]) ** 2).mean(1, keepdims=True) if self.reconstructs else outputs
            )
        return np.concatenate(parts)

    def networks(self) -> Sequence["Trained"]:
        return [self]


@dataclass(frozen=True, eq=False)
class OneAgainstRest(Scorer):
    """A two-class network for each class."""

    members: Sequence[Trained]

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        return normalise(np.column_stack([member.scores(rows, engine)[:, 1] for member in self.members]))[0]

    def networks(self) -> Sequence[Trained]:
        return self.members


@dataclass(frozen=True, eq=False)
class Classical(Scorer):
    """A fitted classifier or outlier detector of scikit-learn, PyOD or their like.

    Attributes:
        row_by_row: Whether each row is scored alone, since the others in a batch would change its score.
    """

    estimator: Any
    row_by_row: bool = False

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        if self.row_by_row:
            return np.concatenate([apply(_estimator_scores, self.estimator, row[None]) for row in rows])
        return apply(_estimator_scores, self.estimator, rows)


def _estimator_scores(model: Any, rows: Floats) -> Floats:
    from sklearn.base import is_classifier

    # scikit-learn's trees refuse a number that does not fit in 32 bits.
    rows = rows.clip(-1e38, 1e38)
    if is_classifier(model):
        if hasattr(model, "predict_proba"):
            return model.predict_proba(rows)
        if hasattr(model, "decision_function"):
            return margins_as_scores(model.decision_function(rows))
        return (model.predict(rows)[:, None] == model.classes_).astype(float)
    if hasattr(model, "mahalanobis"):
        return model.mahalanobis(rows)[:, None]
    if hasattr(model, "decision_scores_"):  # PyOD, where higher is odder
        return model.decision_function(rows)[:, None]
    return -model.score_samples(rows)[:, None]


def margins_as_scores(margins: Floats) -> Floats:
    """Signed distances from a boundary as class scores, with the boundary at 0.5."""
    margins = margins.reshape(len(margins), -1)
    return (binary(0.5 + np.arctan(margins) / np.pi) if margins.shape[1] == 1 else softmax(margins))[0]


def padded(rows: Floats, width: int) -> Floats:
    """The rows with zero columns added up to this width."""
    return rows if rows.shape[1] == width else np.pad(rows, [(0, 0), (0, width - rows.shape[1])])


def scorer_of(estimator: Any, rows: Floats) -> Scorer:
    """The `Scorer` of any estimator that was fitted on these (rows, components) rows.

    Raises:
        UserError: If it can score a row only by the others in its batch.
    """
    scorer = getattr(estimator, "scorer_", None)
    if isinstance(scorer, Scorer):
        return scorer
    # scikit-learn promises that a batch changes no score. PyOD does not: ECOD, for one, ranks within it.
    if not hasattr(estimator, "decision_scores_") or not _depends_on_batch(estimator, rows[:_PROBE_ROWS]):
        return Classical(estimator)
    require(
        _scores_single_rows(estimator, rows[:_PROBE_ROWS]),
        f"{type(estimator).__name__} scores a row by the others in its batch, so a long fault would hide "
        "itself. Choose a detector that compares new rows with its training rows, such as model=knn.",
    )
    return Classical(estimator, row_by_row=True)


def _depends_on_batch(model: Any, rows: Floats) -> bool:
    together = _estimator_scores(model, np.concatenate([rows, rows + rows.std(axis=0)]))
    return not np.allclose(_estimator_scores(model, rows), together[: len(rows)], rtol=1e-4)


def _scores_single_rows(model: Any, rows: Floats) -> bool:
    try:
        scores = np.array([_estimator_scores(model, row[None]) for row in rows])
    except (ValueError, IndexError, ZeroDivisionError):
        return False
    return bool(np.ptp(scores) > 0)
