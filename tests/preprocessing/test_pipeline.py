from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from qexp.errors import UserError
from qexp.preprocessing.pipeline import Preprocessing
from qexp.preprocessing.selection import p_values, relevant
from qexp.preprocessing.steps import FillByRegression

pca = partial(Preprocessing, components=8)
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.normal(size=(120, 10)) @ rng.normal(size=(10, 10)) + 1e4).add_prefix("c")
TABLE = TABLE.mask(rng.random(TABLE.shape) < 0.05)
LABELS = (np.arange(120) % 4 == 0).astype(int)


@pytest.mark.parametrize(("name", "scaler"), [("standard", StandardScaler), ("minmax", MinMaxScaler)])
def test_new_rows_get_what_a_scikit_learn_pipeline_gives(name, scaler):
    transform, _ = pca(scaler=name).fit(TABLE[:80], LABELS[:80])
    pipeline = make_pipeline(SimpleImputer(strategy="median"), scaler(), PCA(8)).fit(TABLE[:80])
    wanted = pipeline.transform(TABLE[80:]) / pipeline.transform(TABLE[:80])[:, 0].std(ddof=1)
    np.testing.assert_allclose(transform(TABLE[80:]), wanted, atol=1e-8)


def test_whitening_and_range():
    whitened, ranged = (pca(scale=scale).fit(TABLE, LABELS)[0](TABLE) for scale in ("whiten", "range"))
    np.testing.assert_allclose(np.cov(whitened.T), np.eye(8), atol=1e-9)
    np.testing.assert_allclose([ranged.min(axis=0), ranged.max(axis=0)], [[-np.pi] * 8, [np.pi] * 8])


def test_constant_empty_and_copied_columns_add_no_component():
    table = TABLE[["c0", "c1"]].assign(copy=TABLE["c0"] * 2, flat=0.1, empty=np.nan)
    assert pca(scale="whiten").fit(table, LABELS)[0](table).shape == (120, 2)
    with pytest.raises(UserError, match="No input varies"):
        pca().fit(table[["flat", "empty"]], LABELS)


def test_categories_are_one_hot_by_name_and_an_unseen_one_is_neither():
    table = pd.DataFrame({"mode": pd.Categorical(["idle", "run"] * 60)})
    columns = pca().fit(table, LABELS)[0].columns
    new = pd.DataFrame({"mode": pd.Categorical(["run", "off", None], categories=["run", "off"])})
    np.testing.assert_array_equal(columns.matrix(new), [[0, 1], [0, 0], [np.nan, np.nan]])


def test_faults_do_not_move_an_anomaly_models_transform():
    wild = TABLE.mul(np.where(LABELS, 100, 1), axis="index")
    first, second = (pca().fit(table, LABELS, normal_only=True)[0] for table in (TABLE, wild))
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
    transform, notes = pca(select=True, fewest_features=4).fit(TABLE, LABELS)
    assert len(transform.columns.sources) == 4
    assert "best by p-value" in notes[0]


def test_any_transformer_can_be_a_step():
    steps = KNNImputer(), RobustScaler(), SelectKBest(k=6), KernelPCA(3, kernel="rbf")
    settings = Preprocessing(imputer=steps[0], scaler=steps[1], steps=[steps[2]], reducer=steps[3])
    wanted = make_pipeline(*steps).fit(TABLE[:80], LABELS[:80]).transform(TABLE[80:])
    np.testing.assert_allclose(settings.fit(TABLE[:80], LABELS[:80])[0](TABLE[80:]), wanted, atol=1e-10)
    with pytest.raises(UserError, match="cannot be a preprocessing step"):
        Preprocessing(steps=["sort"])


def test_without_a_reduction_every_input_is_standardised():
    wanted = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(TABLE)
    transform = Preprocessing(components=None).fit(TABLE, LABELS)[0]
    np.testing.assert_allclose(transform(TABLE), wanted, atol=1e-9)
    assert transform.kept_variance is None
    assert pca().fit(TABLE, LABELS)[0].kept_variance == pytest.approx(
        PCA(8).fit(wanted).explained_variance_ratio_.sum()
    )


def test_a_gap_is_filled_with_its_least_squares_prediction():
    whole = np.random.default_rng(2).normal(size=(200, 4)) @ np.triu(np.ones((4, 4)))
    rows = np.where([[0, 1, 0, 1], [1, 0, 0, 0]], np.nan, whole[:2])
    filled = FillByRegression.of(whole, np.median(whole, axis=0))(rows)
    for row, gaps in enumerate(np.isnan(rows)):
        design = np.column_stack([whole[:, ~gaps], np.ones(200)])
        wanted = design[row] @ np.linalg.lstsq(design, whole[:, gaps], rcond=None)[0]
        np.testing.assert_allclose(filled[row, gaps], wanted, atol=1e-9)


def test_the_residual_completes_the_mahalanobis_distance():
    table = TABLE.fillna(1e4)
    transform = pca(components=3, scale="whiten").fit(table, 0 * LABELS, normal_only=True)[0]
    view, centred = transform.view(table.to_numpy()), (table - table.mean()).to_numpy()
    wanted = (centred @ np.linalg.inv(np.cov(centred.T, ddof=0)) * centred).sum(axis=1)
    np.testing.assert_allclose(
        view.residual**2 + (view.components**2).sum(axis=1) * 120 / 119, wanted, rtol=1e-6
    )
