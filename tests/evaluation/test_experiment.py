from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from qexp import QSMOTE, QuantumAutoencoder, QuantumClassifier
from qexp.architectures import Bqae, Qnn, QsvmRqnnV2
from qexp.circuits.encodings import ENCODINGS
from qexp.detector.thresholds import Threshold
from qexp.engines import BatchedEngine, SamplerEngine
from qexp.errors import UserError
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.noise import NoiseSweep
from qexp.evaluation.splitting.protocols import Holdout, Paper
from qexp.evaluation.summarise import summarise
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Preparation
from qexp.learning.optimizers import Adam, Cobyla, Lbfgs, Spsa
from qexp.preprocessing.pipeline import Preprocessing

LABELS = np.arange(150) % 5 == 0
AUTOENCODER = QuantumAutoencoder(Bqae(), optimizer=Adam(epochs=3))


def experiment(*estimators, select=False, resampling=None, **settings):
    preparation = Preparation(Preprocessing(components=4, select=select, fewest_features=4), resampling)
    candidates = [Candidate(each, preparation, {"number": number}) for number, each in enumerate(estimators)]
    defaults = {"engine": BatchedEngine(), "protocol": Holdout()}
    return Experiment(
        model=Model(candidates, settings.pop("trainer", BatchedEngine())), **defaults | settings
    )


@pytest.mark.parametrize(
    "estimators",
    [[QuantumClassifier(encoding=name) for name in ENCODINGS], [AUTOENCODER]],
    ids=["best", "anomaly"],
)
def test_test_rows_and_their_labels_never_change_what_is_fitted(make_data, estimators):
    data = make_data(LABELS, shift=1.5, test_rows=np.arange(30))
    changed = replace(data, X=data.X.copy(), y=np.r_[1 - data.y[:30], data.y[30:]])
    changed.X.iloc[:30] = changed.X.iloc[:30] * -50
    changed.X.iloc[:9, 0] = np.nan
    job = experiment(
        *estimators,
        resampling=QSMOTE(),
        select=True,
    )
    first, second = job.run(data), job.run(changed)
    assert summarise(first).choices == summarise(second).choices
    assert summarise(first).losses == summarise(second).losses
    np.testing.assert_array_equal(first.scorer.weights, second.scorer.weights)
    assert (first.scores[0]["score"] != second.scores[0]["score"]).all()


def test_shuffled_labels_give_chance_by_default_and_far_more_under_the_papers_protocol(make_data):
    data = make_data(np.arange(600) % 10 == 0)
    forest = RandomForestClassifier(30)

    def roc_auc(estimator, **settings):
        job = Experiment(
            model=Model([Candidate(estimator, Preparation(Preprocessing(components=8), QSMOTE()))]),
            control="shuffled_labels",
            **settings,
        )
        return summarise(job.run(data)).model.metrics["roc_auc"].mean

    assert roc_auc(QuantumClassifier()) == pytest.approx(0.5, abs=0.1)
    assert roc_auc(forest) == pytest.approx(0.5, abs=0.1)
    assert roc_auc(forest, protocol=Paper(repeats=2)) > 0.9


def test_validation_rows_pick_the_better_candidate(make_data):
    useless = QuantumClassifier(Qnn(), entangle=False, optimizer=Cobyla(evaluations=1))
    summary = summarise(
        experiment(useless, RandomForestClassifier(10), useless).run(make_data(LABELS, shift=9))
    )
    assert summary.choices[0]["number"] == 1


def test_an_anomaly_model_stands_beside_its_references_at_three_percentiles(make_data):
    summary = summarise(experiment(AUTOENCODER).run(make_data(np.arange(3000) % 50 == 0)))
    assert set(summary.references) == {"constant", "mean_square", "untrained"}
    rates = [card.metrics["false_alarm_rate"].mean for card in summary.percentiles.values()]
    assert rates == pytest.approx([0.3, 0.05, 0.01], abs=0.04)
    assert summary.percentiles[95] == summary.model


def test_healthy_rows_alone_train_an_anomaly_model_within_a_false_alarm_budget(make_data):
    data = replace(make_data(np.zeros(5000)), y=None)
    summary = summarise(experiment(AUTOENCODER, threshold=Threshold(false_alarm_rate=0.02)).run(data))
    assert list(summary.model.metrics) == ["false_alarm_rate"]
    assert summary.model.metrics["false_alarm_rate"].mean == pytest.approx(0.02, abs=0.015)
    with pytest.raises(UserError, match="needs labelled faults"):
        experiment(QuantumClassifier()).run(data)


def test_noise_is_scored_with_the_clean_fit_unless_training_under_it_is_asked_for(make_data):
    data, noise = make_data(LABELS), NoiseSweep(channels=("bit_flip",), strengths=(0, 0.3))
    runs = {
        how: experiment(QuantumClassifier(Qnn()), noise=noise, training_noise=how).run(data)
        for how in ("none", "threshold", "weights")
    }
    clean = runs["none"].scores[0]["score"]
    flipped = {how: run.noisy["bit_flip", 0.3][0]["score"] for how, run in runs.items()}
    np.testing.assert_allclose(runs["none"].noisy["bit_flip", 0][0]["score"], clean, atol=1e-12)
    np.testing.assert_allclose(flipped["none"], 0.3 + 0.4 * clean, atol=1e-12)
    np.testing.assert_array_equal(flipped["threshold"], flipped["none"])
    assert not np.allclose(flipped["weights"], flipped["none"])
    predictions = runs["threshold"].noisy["bit_flip", 0.3][0]["prediction"]
    np.testing.assert_array_equal(predictions, runs["none"].scores[0]["prediction"])


def test_a_users_kraus_operators_act_like_the_channel_that_they_spell(make_data):
    noise = NoiseSweep(
        channels=("bit_phase_flip",), strengths=(0.2,), placement="gate", kraus=[[[0, "-1j"], ["1j", 0]]]
    )
    named, custom = experiment(QuantumClassifier(), noise=noise).run(make_data(LABELS)).noisy.values()
    np.testing.assert_allclose(named[0]["score"], custom[0]["score"], atol=1e-12)
    with pytest.raises(UserError, match="lose probability"):
        NoiseSweep(kraus=[[[1, 0], [0, 0.5]]])


@pytest.mark.parametrize(
    "estimator",
    [
        QuantumClassifier(QsvmRqnnV2(timesteps=2), optimizer=Spsa(iterations=2)),
        QuantumClassifier(Qnn(layers=1), optimizer=Lbfgs(evaluations=1, starts=1)),
        QuantumAutoencoder(Bqae(stages=0), optimizer=Adam(epochs=1)),
    ],
    ids=["spsa", "shift", "autoencoder"],
)
def test_a_sampler_job_states_the_circuits_that_it_then_runs(make_data, estimator):
    engine, said = SamplerEngine(shots=8), []
    experiment(estimator, engine=engine, trainer=engine).run(make_data(LABELS[:30]), said.append)
    assert f"{engine.ledger.spent // 8:,} circuits" in said[0]
    short = SamplerEngine(shots=8, budget=engine.ledger.spent - 1)
    with pytest.raises(UserError, match="budget"):
        experiment(estimator, engine=short, trainer=short).run(make_data(LABELS[:30]))
    assert short.ledger.spent == 0
