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
from qexp.isolation import apply
from qexp.learning.objective import chunks
from qexp.storable import Storable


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
    """A fitted classifier or outlier detector of scikit-learn, PyOD or their like."""

    estimator: Any

    def scores(self, rows: Floats, engine: Engine) -> Floats:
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


def scorer_of(estimator: Any) -> Scorer:
    """The `Scorer` of any fitted estimator."""
    scorer = getattr(estimator, "scorer_", None)
    return scorer if isinstance(scorer, Scorer) else Classical(estimator)
