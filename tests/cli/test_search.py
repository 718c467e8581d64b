import numpy as np
import pytest

from qexp.cli.parts.building import build_experiment
from qexp.cli.parts.search import candidates
from qexp.cli.running.planning import compose_job
from qexp.errors import UserError

SMALL = "dataset.rows=200", "engine=batched", "protocol=holdout"


def test_ranges_are_covered_on_their_own_scale_and_the_same_for_a_seed():
    space = {
        "a": {"rate": {"log": [1e-4, 1]}, "depth": {"int": [1, 3]}, "steps": [{"x": {"uniform": [2, 4]}}]}
    }
    chosen = [values for values, _ in candidates(space, 40, 0)]
    assert chosen == [values for values, _ in candidates(space, 40, 0)]
    assert np.histogram(np.log10([each["a.rate"] for each in chosen]), range(-4, 1))[0].min() >= 7
    assert {each["a.depth"] for each in chosen} == {1, 2, 3}
    assert all(2 <= filled["a"]["steps"][0]["x"] <= 4 for _, filled in candidates(space, 40, 0))


@pytest.mark.parametrize(
    "words",
    [
        ["model=svm", "model.C={log:[0.1,100]}"],
        ["model.layers={choose:[1,2]}", "optimizer=adam", "optimizer.learning_rate={log:[0.001,0.1]}"],
        ["model=boosting"],
    ],
)
def test_quantum_and_classical_models_share_one_budget(words):
    assert len(build_experiment(compose_job(*words, "search.trials=7")).model.candidates) == 7


def test_preprocessing_is_tuned_inside_each_fold(summary_of):
    summary = summary_of(
        *SMALL, "model=logistic", "model.C=1", "preprocessing.components={choose:[1,6]}", "dataset.rows=2000"
    )
    assert summary.choices[0]["preprocessing.components"] == summary.directions == 6
    assert 0.6 < summary.validation_score < 1
    assert 0.6 < summary.training_score < 1


def test_an_overfitted_model_shows_in_its_training_score(summary_of):
    summary = summary_of(*SMALL, "model=boosting", "search.trials=1", "control=shuffled_labels")
    assert summary.training_score > 0.95 > 0.7 > summary.validation_score


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("protocol.folds={choose:[3,5]}", "cannot be tuned"),
        ("model.layers={log:[0,1]}", "above 0"),
        ("model.layers={choose:[]}", "at least one"),
        ("search.trials=0", "search.trials=0"),
    ],
)
def test_a_search_that_cannot_be_run_is_refused(word, message):
    with pytest.raises(UserError, match=message):
        build_experiment(compose_job(word))
