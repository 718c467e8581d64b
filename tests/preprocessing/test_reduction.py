import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from qexp.errors import UserError
from qexp.preprocessing.reduction import Reduction
from qexp.preprocessing.selection import p_values, relevant

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(120, 10)) @ rng.normal(size=(10, 10)) + 1e4).add_prefix("c")
TABLE = TABLE.mask(rng.random(TABLE.shape) < 0.05)
LABELS = (np.arange(120) % 4 == 0).astype(int)


@pytest.mark.parametrize(("name", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_new_rows_get_what_a_scikit_learn_pipeline_gives(name, scaler):
    projection, _ = Reduction(scaler=name).fit(TABLE[:80], LABELS[:80])
    pipeline = make_pipeline(SimpleImputer(strategy="median"), scaler(), PCA(8)).fit(TABLE[:80])
    wanted = pipeline.transform(TABLE[80:]) / pipeline.transform(TABLE[:80])[:, 0].std(ddof=1)
    np.testing.assert_allclose(projection(TABLE[80:]), wanted, atol=1e-8)


def test_whitening_and_range():
    whitened, ranged = (Reduction(scale=scale).fit(TABLE, LABELS)[0](TABLE) for scale in ("whiten", "range"))
    np.testing.assert_allclose(np.cov(whitened.T), np.eye(8), atol=1e-9)
    np.testing.assert_allclose([ranged.min(axis=0), ranged.max(axis=0)], [[-np.pi] * 8, [np.pi] * 8])


def test_constant_empty_and_copied_columns_add_no_component():
    table = TABLE[["c0", "c1"]].assign(copy=TABLE["c0"] * 2, flat=0.1, empty=np.nan)
    assert Reduction(scale="whiten").fit(table, LABELS)[0](table).shape == (120, 2)
    with pytest.raises(UserError, match="No input varies"):
        Reduction().fit(table[["flat", "empty"]], LABELS)


def test_categories_are_one_hot_by_name_and_an_unseen_one_is_neither():
    table = pd.DataFrame({"mode": pd.Categorical(["idle", "run"] * 60)})
    columns = Reduction().fit(table, LABELS)[0].columns
    new = pd.DataFrame({"mode": pd.Categorical(["run", "off", None], categories=["run", "off"])})
    np.testing.assert_array_equal(columns.matrix(new), [[0, 1], [0, 0], [np.nan, np.nan]])


def test_faults_do_not_move_an_anomaly_models_projection():
    wild = TABLE.mul(np.where(LABELS, 100, 1), axis="index")
    first, second = (Reduction().fit(table, LABELS, normal_only=True)[0] for table in (TABLE, wild))
    np.testing.assert_array_equal(first(TABLE), second(TABLE))


def test_selection_agrees_with_tsfresh():
    from tsfresh.feature_selection.relevance import calculate_relevance_table

    features = np.random.default_rng(1).normal(size=(120, 12)) + np.outer(LABELS, np.linspace(0, 1.5, 12))
    features[:, [3, 11]] = features[:, [3, 11]] > 0.5
    theirs = calculate_relevance_table(pd.DataFrame(features), pd.Series(LABELS), n_jobs=0).sort_index()
    np.testing.assert_allclose(p_values(features, LABELS == 1), theirs["p_value"], rtol=1e-9)
    kept, passed = relevant(features, LABELS, level=0.05, at_least=1)
    assert kept.tolist() == np.flatnonzero(theirs["relevant"]).tolist()
    assert 1 < passed < 12


def test_the_best_by_p_value_make_up_the_number_and_the_run_says_so():
    projection, notes = Reduction(select=True, fewest_features=4).fit(TABLE, LABELS)
    assert len(projection.columns.sources) == 4
    assert "best by p-value" in notes[0]


def test_an_anomaly_model_sees_an_input_that_only_faults_move():
    table = TABLE.assign(leak=7.0 * LABELS)
    projection, _ = Reduction(scale="whiten").fit(table, LABELS, normal_only=True)
    without, _ = Reduction(scale="whiten").fit(TABLE, LABELS, normal_only=True)
    np.testing.assert_allclose(
        projection(table) - without(TABLE), np.outer(10 * LABELS, np.ones(8)), atol=0.1
    )
