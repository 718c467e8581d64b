"""Makes MLflow's pages open on a table of runs with the columns that matter."""

import json

_METRICS = (
    "test_f1",
    "interval/f1_low",
    "interval/f1_high",
    "constant/f1",
    "logistic/f1",
    "test_roc_auc",
    "positives",
)
_PARAMS = ("model", "dataset", "protocol", "resampling", "encoding")
_VIEW = {
    "selectedColumns": [
        *(f"metrics.`{name}`" for name in _METRICS),
        *(f"params.`{name}`" for name in _PARAMS),
    ]
}

PAGE_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    "mlflow.sharedViewState.qexp": json.dumps(_VIEW),
}


def runs_page(server: str, experiment_id: str) -> str:
    """The address of an experiment's runs, in that view."""
    query = "workflowType=machine_learning&viewStateShareKey=qexp"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
