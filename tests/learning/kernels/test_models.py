"""`qae_density` and `qkernel_adaptive`, as estimators and as jobs."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

from qexp.engines import AerEngine, BatchedEngine
from qexp.errors import UserError
from qexp.learning.kernels import (
    AdaptiveKernelClassifier,
    DensityAutoencoder,
    KernelSvm,
    RandomLayers,
    margins,
)
from qexp.learning.kernels.adaptive import _votes
from qexp.learning.kernels.similarity import squared_distances

EXACT = BatchedEngine()
RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(300, 6)) * [1, 10, 0.01, 1, 1, 1] + [0, 100, 0, 0, 0, 0]
LABELS = (ROWS[:, 0] * ROWS[:, 3] > 0.3).astype(int)


@pytest.fixture(scope="module")
def density():
    return DensityAutoencoder(random_state=0).fit(ROWS)


@pytest.fixture(scope="module")
def classifier():
    return AdaptiveKernelClassifier(random_state=0).fit(ROWS[:200], LABELS[:200])


@pytest.mark.parametrize(
    "model",
    [
        DensityAutoencoder(qubits=4),
        AdaptiveKernelClassifier(qubits=4, landmarks=20, views=["directions", "steps"]),
        KernelSvm(RandomLayers(qubits=4)),
    ],
    ids=type,
)
def test_scikit_learns_checks_pass(model):
    check_estimator(model, on_skip=None)


def test_the_share_kept_is_that_of_the_closed_form():
    model = DensityAutoencoder(views=["standardised"], random_state=0).fit(ROWS[:80])
    (member,) = model.scorer_.members
    view, kernel = member.landmarks.view, member.landmarks.kernel
    among, new = (
        kernel.matrix(view(ROWS[:80]), None, EXACT),
        kernel.matrix(view(ROWS[80:]), view(ROWS[:80]), EXACT),
    )
    expected = np.einsum("ij,ji->i", new, np.linalg.solve(among + np.eye(80), new.T))
    kept = np.square(member.landmarks.similarities(view(ROWS[80:]), EXACT) @ member.encoder).sum(axis=1)
    np.testing.assert_allclose(kept, expected, atol=1e-4)


def test_scores_keep_rising_far_from_the_data(density):
    steps = np.geomspace(8, 1e12, 60)[:, None]
    for direction in [*np.eye(6), *np.random.default_rng(1).normal(size=(6, 6))]:
        far = ROWS.mean(axis=0) + steps * ROWS.std(axis=0) * direction / np.linalg.norm(direction)
        scores = -density.score_samples(far)
        assert np.all(np.diff(scores) > 0)
        assert scores[0] > -density.score_samples(ROWS).min()
    assert np.isfinite(density.score_samples(np.full((1, 6), 1e308))).all()


def test_a_rows_score_depends_on_neither_its_batch_nor_the_engine(density, classifier):
    rows = np.vstack([ROWS[200:206], 1e3 * ROWS[:1]])
    for scorer in density.scorer_, classifier.scorer_:
        together = scorer.scores(rows, EXACT)
        alone = np.vstack([scorer.scores(row[None], EXACT) for row in rows])
        np.testing.assert_allclose(alone, together, atol=1e-9)
        np.testing.assert_allclose(scorer.scores(rows, AerEngine()), together, atol=1e-8)
        assert scorer.scores(rows[:0], EXACT).shape == (0, together.shape[1])


@pytest.mark.parametrize("columns", [5, 60, 600])
def test_about_a_twentieth_of_new_normal_rows_are_flagged_at_any_width(columns):
    rows = np.random.default_rng(2).normal(size=(500, columns))
    model = DensityAutoencoder(landmarks=64, random_state=0).fit(rows[:200])
    assert np.mean(model.predict(rows[200:]) == -1) < 0.2
    assert np.mean(model.predict(2.5 * rows[200:]) == -1) > 0.7


def test_a_broken_correlation_is_seen_though_each_value_is_usual():
    random = np.random.default_rng(3)
    rows = random.normal(size=(500, 20))
    rows[:, 1] = rows[:, 0] + 0.01 * rows[:, 1]
    broken = rows[400:] + 0.2 * np.eye(20)[1]
    model = DensityAutoencoder(landmarks=64, random_state=0).fit(rows[:400])
    assert np.mean(model.predict(broken) == -1) > 0.95


@pytest.mark.parametrize("landmarks", [None, 100])
def test_fit_predict_finds_an_outlier_among_the_training_rows(landmarks):
    rows = ROWS.copy()
    rows[7, 4] = 8
    model = DensityAutoencoder(landmarks=landmarks, random_state=0)
    flagged = model.fit_predict(rows) == -1
    assert flagged[7] and 1 < flagged.sum() < 0.12 * len(rows)
    assert model.score_samples(rows).argmin() == 7


def test_rows_that_were_each_logged_thrice_do_not_make_new_rows_odd():
    model = DensityAutoencoder(random_state=0).fit(np.repeat(ROWS[:150], 3, axis=0))
    assert np.mean(model.predict(ROWS[150:]) == -1) < 0.15


@pytest.mark.parametrize("shuffled", [False, True])
def test_near_copies_do_not_make_its_own_threshold_too_low(shuffled):
    random = np.random.default_rng(8)
    rows = np.repeat(random.normal(size=(120, 6)), 3, axis=0) + random.normal(0, 1e-3, (360, 6))
    model = DensityAutoencoder(kernel="gaussian", random_state=0).fit(
        random.permutation(rows) if shuffled else rows
    )
    assert 0.005 < np.mean(model.predict(random.normal(size=(1000, 6))) == -1) < 0.15


@pytest.mark.slow
def test_its_own_threshold_holds_on_a_later_run_of_a_plant(real_data):
    model = DensityAutoencoder(random_state=0).fit(np.loadtxt(real_data("tep/d00.dat")).T)
    assert 0.01 < np.mean(model.predict(np.loadtxt(real_data("tep/d00_te.dat"))) == -1) < 0.12


def test_a_hole_within_the_data_is_seen():
    angles = np.random.default_rng(4).uniform(0, 2 * np.pi, 300)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + np.random.default_rng(5).normal(
        0, 0.05, (300, 2)
    )
    model = DensityAutoencoder(landmarks=64, random_state=0).fit(ring)
    assert model.predict([[0, 0], [1, 0]]).tolist() == [-1, 1]


@pytest.mark.parametrize("rows", [np.ones((30, 3)), np.repeat(np.eye(3), 20, axis=0), 1e-200 * ROWS[:40]])
def test_repeated_or_tiny_rows_still_give_a_detector(rows):
    model = DensityAutoencoder(qubits=4, random_state=0).fit(rows)
    usual, odd = model.score_samples([rows[0], 50 * rows[0] + 50 * rows[-1]])
    assert odd < min(usual, model.offset_)


def test_the_classifier_learns_a_product_and_gives_fair_probabilities(classifier):
    chances = classifier.predict_proba(ROWS[200:])[:, 1]
    assert roc_auc_score(LABELS[200:], chances) > 0.93
    assert abs(chances.mean() - LABELS[200:].mean()) < 0.1


def test_the_classifier_finds_a_limit_among_many_idle_columns():
    rows = np.exp(np.random.default_rng(6).normal(size=(900, 40)))
    labels = np.where(rows[:, 7] > 2.5, "high", np.where(rows[:, 20] < 0.4, "low", "fine"))
    model = AdaptiveKernelClassifier(landmarks=64, random_state=0).fit(rows[:600], labels[:600])
    assert model.score(rows[600:], labels[600:]) > 0.93


def test_thinning_keeps_a_rare_class_and_its_prior():
    random = np.random.default_rng(7)
    rows, labels = random.normal(size=(3000, 2)), (np.arange(3000) < 90).astype(int)
    model = AdaptiveKernelClassifier(most_rows=300, landmarks=16, qubits=4, random_state=0).fit(rows, labels)
    np.testing.assert_allclose(np.exp(model.scorer_.biases), [2910 / 210, 1])
    assert 0.01 < model.predict_proba(rows)[:, 1].mean() < 0.07


def test_margins_solve_the_squared_hinge_problem_and_know_their_left_out_values():
    rows, signs = ROWS[:80, [0, 3, 4]], margins.signs_of(LABELS[:80])
    solved = margins.solve(rows.copy(), np.eye(3), signs, penalties=[0.5])
    theirs = LinearSVC(C=1.0, tol=1e-10).fit(rows, signs[:, 0])
    np.testing.assert_allclose(solved.coefficients.T, theirs.coef_, atol=1e-3)
    for row in range(5):
        others = np.arange(80) != row
        without = theirs.fit(rows[others], signs[others, 0]).decision_function(rows[[row]])
        np.testing.assert_allclose(solved.left_out[row], without, atol=0.02)


@pytest.mark.parametrize("kind", [DensityAutoencoder, AdaptiveKernelClassifier])
def test_the_twin_differs_in_its_kernel_alone(kind):
    ours, twin = (
        kind(kernel=k, landmarks=30, random_state=0).fit(ROWS, LABELS) for k in ("fidelity", "gaussian")
    )
    for a, b in zip(ours.scorer_.landmarks(), twin.scorer_.landmarks(), strict=True):
        np.testing.assert_array_equal(a.points, b.points)
    assert ours.scorer_.resources()["qubits"] == 8
    assert "qubits" not in twin.scorer_.resources()
    seen = twin.scorer_.landmarks()[0]
    np.testing.assert_allclose(
        seen.similarities(seen.points, EXACT), np.exp(-squared_distances(seen.points, seen.points))
    )


@pytest.mark.parametrize("kind", [DensityAutoencoder, AdaptiveKernelClassifier, KernelSvm])
def test_each_control_changes_the_model(kind):
    model = kind(landmarks=20, random_state=0)
    scores = clone(model).fit(ROWS, LABELS).scorer_.scores(ROWS, EXACT)
    for control in "no_entanglement", "untrained":
        scorer = model.under_control(control).fit(ROWS, LABELS).scorer_
        assert np.abs(scorer.scores(ROWS, EXACT) - scores).max() > 1e-3
        assert (scorer.resources()["entanglers"] == 0) == (control == "no_entanglement")


def test_with_shots_the_models_shrink_say_so_and_still_work():
    engine = BatchedEngine(shots=1024, seed=0)
    rows = np.random.default_rng(8).normal(size=(260, 6))
    labels = np.arange(260) % 2
    rows[labels == 1, :2] += 3
    for kind, train in (DensityAutoencoder, np.arange(0, 200, 2)), (AdaptiveKernelClassifier, np.arange(200)):
        model, (note,) = kind(random_state=0).sized_for(engine)
        assert "model.qubits=5 model.landmarks=16" in note
        scorer = model.fit(rows[train], labels[train]).scorer_
        assert roc_auc_score(labels[200:], scorer.scores(rows[200:], engine)[:, -1]) > 0.9
        assert kind(qubits=8, landmarks=50).sized_for(engine)[1] == []


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"views": ["whitend"]}, "Did you mean 'whitened'"),
        ({"views": []}, "model.views is empty"),
        ({"landmarks": 2.5}, "model.landmarks=2.5"),
        ({"landmarks": 10**6}, "at most 4096"),
        ({"qubits": 1}, "2 or more"),
        ({"qubits": 40}, "40 qubits"),
        ({"kernel": "gaussian", "qubits": 4}, "runs no circuit"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        DensityAutoencoder(**settings).fit(ROWS)


def test_a_view_that_leads_by_a_few_rows_does_not_silence_the_others():
    labels = (np.arange(2000) < 20).astype(int)
    perfect = margins.signs_of(labels)
    three_wrong, guessing = perfect.copy(), np.zeros_like(perfect)
    three_wrong[:3] = -0.5
    best, close, useless = _votes(np.array([perfect, three_wrong, guessing]), labels)
    assert best > close > best / 2 and useless < best / 1000
