"""Saved detectors in Python, through `load_detector` and as MLflow models."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import mlflow.pyfunc
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from qexp import load_detector
from scripts.bench.detectors import exported
from scripts.bench.harness import Case, Contender, Run, agree
from scripts.bench.inputs import sensors

# The classifier at the end of each model's floor.
MODELS = {
    "qsvm_rqnn_v1": LogisticRegression,
    "qae_fidelity": LogisticRegression,
    "logistic": LogisticRegression,
    "random_forest": RandomForestClassifier,
}


def cases() -> Iterator[Case]:
    """The floor gives scores alone; a detector also names each alarm's drivers and checks the ranges."""
    for model, classifier in MODELS.items():
        floor = Contender(
            f"floor: scikit-learn pipeline to {classifier.__name__}", partial(_floor, classifier)
        )
        for interface in "load_detector", "MLflow model":
            for rows in 1, 20_000:
                name = f"{interface}, {model}, {rows:,} row{'s' * (rows > 1)}"
                yield Case(name=name, size=rows, ours=partial(_ours, model, interface), peers=[floor])


def _ours(model: str, interface: str, rows: int) -> Run:
    table, detector = sensors(100_000)[:rows], load_detector(exported(model))
    served = mlflow.pyfunc.load_model(str(exported(model)))
    runs = {
        "load_detector": lambda: detector.predict(detector.reader.from_frame(table)),
        "MLflow model": lambda: served.predict(table),
    }
    agree([served.predict(table)["score"]], [runs["load_detector"]()["score"]], 0, "The MLflow model")
    return runs[interface]


@cache
def _pipeline(classifier: Any) -> Any:
    table = sensors(2_000, seed=1)
    columns = make_column_transformer(
        (OneHotEncoder(), ["line"]), (SimpleImputer(strategy="median"), list(table.select_dtypes(float)))
    )
    return make_pipeline(columns, StandardScaler(), PCA(8), classifier(random_state=0)).fit(
        table, table["state"]
    )


def _floor(classifier: Any, rows: int) -> Run:
    table, pipeline = sensors(100_000)[:rows], _pipeline(classifier)

    def run() -> None:
        pipeline.predict_proba(table)

    return run
