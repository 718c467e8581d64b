import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from qexp.data.builtin.qml_benchmarks import QmlBenchmark
from qexp.errors import UserError

FAMILIES = ["linearly_separable", "hidden_manifold", "two_curves"]


@pytest.mark.parametrize("name", [f"{family}_{width}d" for family in FAMILIES for width in (2, 4, 6, 10)])
def test_the_rows_are_those_that_the_papers_own_code_writes(name, real_data):
    files = [real_data(f"qml_benchmarks/{name}_{part}.csv") for part in ("train", "test")]
    theirs, data = pd.concat(map(pd.read_csv, files)), QmlBenchmark(name=name).load()
    np.testing.assert_allclose(data.X, theirs.drop(columns="label"), atol=1e-12)
    np.testing.assert_array_equal(np.array(data.classes, int)[data.y], theirs["label"])
    assert data.test_rows.tolist() == list(range(240, 300))


def test_an_svm_with_the_papers_settings_gets_its_published_accuracy():
    data = QmlBenchmark(name="two_curves_4d").load()
    model = SVC(C=100, gamma=1).fit(data.X[:240], data.y[:240])
    assert model.score(data.X[240:], data.y[240:]) == pytest.approx(0.983, abs=1e-3)


@pytest.mark.parametrize("name", ["two_curves", "two_curves_1d", "two_curves_21d", "spirals_2d"])
def test_an_unknown_name_is_refused_with_an_example(name):
    with pytest.raises(UserError, match="as in two_curves_4d"):
        QmlBenchmark(name=name)
