"""Makes MLflow's pages open on a table of runs that starts with what differs, and then the scores."""

import json
from collections.abc import Collection, Mapping, Sequence

VIEW = "mlflow.sharedViewState.qexp"
_GROUPS = ("model", "dataset", "protocol", "resampling", "encoding")
_METRICS = (
    "interval/f1_low",
    "interval/f1_high",
    "test_roc_auc",
    "constant/f1",
    "logistic/f1",
    "boosting/f1",
    "knn/f1",
    "mahalanobis/f1",
    "positives",
)
# MLflow's side panels leave room for only three settings and one score on a screen of 1,600 pixels.
_MOST_SETTINGS, _BEFORE_THE_SCORE = 6, 3
# In pixels.
_NAME_WIDTH, _LETTER_WIDTH, _PADDING = 250, 6, 42


def new_experiment_tags() -> dict[str, str]:
    """The tags of an experiment that has no run yet."""
    return {"mlflow.experimentKind": "custom_model_development", VIEW: view(_GROUPS[:2])}


def view(settings: Sequence[str]) -> str:
    """The value of the `VIEW` tag for a table with these settings before the scores."""
    names = [("params", name) for name in settings[:_MOST_SETTINGS]]
    names.insert(_BEFORE_THE_SCORE, ("metrics", "test_f1"))
    names += [("metrics", name) for name in _METRICS]
    columns = {f"{kind}.`{name}`": _width(kind, name) for kind, name in names}
    widths = {"attributes.`Run Name`": _NAME_WIDTH, "runDateAndNestInfo": 110} | columns | {"duration": 80}
    return json.dumps({"selectedColumns": list(columns), "columnOrder": list(widths), "columnWidths": widths})


def differing(runs: Sequence[Mapping[str, str]], swept: Collection[str]) -> list[str]:
    """The fewest settings that tell these runs apart: those that were swept first, then groups.

    Example:
        >>> runs = [{"model": "qnn", "model.layers": "2"}, {"model": "svm", "model.C": "1"}]
        >>> differing(runs, swept=[])
        ['model']
    """
    names = dict.fromkeys([*swept, *_GROUPS, *sorted({name for run in runs for name in run}, key=_depth)])
    chosen: list[str] = []
    distinct = 1
    for name in names:
        rows = len({tuple(run.get(each) for each in [*chosen, name]) for run in runs})
        if rows > distinct:
            chosen.append(name)
            distinct = rows
    return chosen or list(_GROUPS[:2])


def runs_page(server: str, experiment_id: str, *, arranged: bool) -> str:
    """The address of an experiment's runs: in that view if it has been `arranged`, or else in MLflow's."""
    query = "workflowType=machine_learning"
    if arranged:
        query += "&viewStateShareKey=qexp"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


def _depth(name: str) -> tuple[int, str]:
    return name.count("."), name


def _width(kind: str, name: str) -> int:
    letters = max(len(name), 11 if kind == "params" else 8)
    return _PADDING + _LETTER_WIDTH * letters
