"""What a fit does with unusual read-outs, losses that are not finite, interrupts and edited models."""

from dataclasses import dataclass

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, z_feature_map
from sklearn.datasets import make_blobs

from qexp import QuantumAutoencoder, QuantumClassifier
from qexp.architectures import Architecture, Blueprint, PauliReadout, Qnn
from qexp.architectures.feeds import Feed
from qexp.circuits.readouts import Readout, excited
from qexp.errors import UserError
from qexp.learning import losses
from qexp.learning.dense import DenseAutoencoder, DenseClassifier
from qexp.learning.optimizers import Adam, AdamUntilFlat, Cobyla, Lbfgs, Spsa

X = np.random.default_rng(0).normal(size=(60, 2))
y = X[:, 0] > 0
Z = 1 - 2 * excited(2, [0, 1])
OPTIMIZERS = [Cobyla(), Lbfgs(), Adam(epochs=3), AdamUntilFlat(steps=9), Spsa(iterations=5)]


@dataclass
class Mine(Architecture):
    readout: Readout
    feed: Feed = Feed()  # noqa: RUF009

    def design(self, components, classes):
        load, ansatz = z_feature_map(2, reps=1), real_amplitudes(2)
        return Blueprint(load.compose(ansatz), load.parameters, ansatz.parameters, self.readout, self.feed)


@pytest.mark.parametrize(
    "readout",
    [
        Readout(Z[:, :1], "binary"),
        Readout(5 * Z[:, 0] + 20),
        Readout(Z, "normalise"),
        Readout(Z),
        PauliReadout("IX", "binary"),
        PauliReadout(["IY", {"IX": 2, "ZI": -1}], "softmax"),
    ],
)
@pytest.mark.parametrize("optimizer", [Cobyla(), Adam(learning_rate=0.1, epochs=40)], ids=type)
def test_any_observable_trains_to_probabilities(readout, optimizer):
    rows = 3.0 * y[:, None] + 0.05 * X
    model = QuantumClassifier(Mine(readout), optimizer=optimizer, random_state=0).fit(rows, y)
    scores = model.predict_proba(rows)
    assert scores.min() >= -1e-12
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert min(model.losses_[0]) < model.losses_[0][0]
    assert model.score(rows, y) > 0.9


def test_a_read_out_with_the_wrong_number_of_values_is_refused():
    with pytest.raises(UserError, match="3 values for each row, and there are 2 classes"):
        QuantumClassifier(Mine(Readout(np.eye(4)[:, :3], "normalise"))).fit(X, y)


def failing_at(call, failure):
    calls = iter(range(10**6))

    def loss(outputs, targets):
        value, slope = losses.negative_log_likelihood(outputs, targets)
        return (failure() if next(calls) >= call else value), slope

    return loss


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=type)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_loss_that_is_not_finite_stops_the_fit_in_words(optimizer, value, monkeypatch):
    monkeypatch.setitem(losses.CLASS_LOSSES, "cross_entropy", failing_at(2, lambda: value))
    with pytest.raises(UserError, match=f"The loss became {value}, so the fit stopped"):
        QuantumClassifier(Qnn(), optimizer=optimizer).fit(X, y)


def test_rows_whose_error_overflows_stop_the_fit_in_words():
    with pytest.raises(UserError, match="The loss became inf"):
        QuantumAutoencoder(DenseAutoencoder()).fit(1e200 * X)


@pytest.mark.parametrize("optimizer", OPTIMIZERS, ids=type)
def test_an_interrupt_ends_the_fit(optimizer, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setitem(losses.CLASS_LOSSES, "cross_entropy", failing_at(2, interrupt))
    with pytest.raises(KeyboardInterrupt):
        QuantumClassifier(Qnn(), optimizer=optimizer).fit(X, y)


def test_settings_may_be_lists_and_an_edited_one_is_seen():
    hidden = [8, 8]
    model = QuantumClassifier(DenseClassifier(hidden=hidden), optimizer=Adam(epochs=1))
    assert len(model.fit(X, y).weights_) == 3 * 8 + 9 * 8 + 9
    hidden.pop()
    assert len(model.fit(X, y).weights_) == 3 * 8 + 9


def test_weights_have_a_row_for_each_class_that_is_trained_against_the_rest():
    rows, labels = make_blobs(30, random_state=0)
    model = QuantumClassifier(Qnn(), optimizer=Cobyla(evaluations=3))
    assert not hasattr(model, "weights_")
    assert model.fit(rows, labels).weights_.shape == (3, 12)


def test_a_feed_runs_once_however_many_minibatches_there_are():
    seen = []

    class Counting(Feed):
        def angles(self, rows, context):
            seen.append(len(rows))
            return rows

    QuantumClassifier(Mine(Readout(Z), Counting()), optimizer=Adam(epochs=5, batch_size=8)).fit(X, y)
    assert seen == [len(X)]


def test_adam_stops_at_the_first_flat_window():
    model = QuantumClassifier(Qnn(), optimizer=AdamUntilFlat(learning_rate=0.1, window=20), random_state=0)
    (history,) = model.fit(X, y).losses_

    def flat(steps):
        earlier, recent = np.reshape(history[steps - 40 : steps], (2, 20))
        return abs(earlier.mean() - recent.mean()) <= recent.std() / np.sqrt(20) / 2

    assert [steps for steps in range(42, len(history) + 1) if flat(steps)] == [len(history)]


@pytest.mark.parametrize("name", losses.CLASS_LOSSES)
def test_a_balanced_loss_counts_a_class_alike_however_often_its_rows_come(name):
    scores, labels = np.array([[0.8, 0.2], [0.4, 0.6]]), np.array([0, 1])
    many = [0, 0, 0, 1]
    once = losses.CLASS_LOSSES[name](scores, losses.class_targets(labels, 2))[0] / 2
    assert losses.CLASS_LOSSES[name](scores[many], losses.class_targets(labels[many], 2))[
        0
    ] / 4 == pytest.approx(once)
