import numpy as np
import pytest

from qexp.evaluation.summary import Curves, Estimate, NoisePoint, Record, Scorecard, Summary

CLASSICAL = {"constant", "logistic", "svm", "random_forest", "mahalanobis", "isolation_forest", "nn", "cae2"}
WOBBLE = np.array([-0.02, 0.01, 0.0, 0.02, -0.01])


def estimate(folds):
    mean = float(np.mean(folds))
    return Estimate(mean=mean, low=max(mean - 0.05, 0), high=min(mean + 0.05, 1), folds=list(folds))


def card(f1, auc=None, classes=2):
    """A scorecard from each fold's F1, which also stands for the other metrics."""
    metrics = dict.fromkeys(["accuracy", "precision", "recall", "f1", "pr_auc"], estimate(f1))
    metrics["roc_auc"] = estimate(f1 if auc is None else auc)
    metrics["false_alarm_rate"] = estimate(np.full(len(f1), 0.05))
    confusion = [[76, 4], [2, 18]] if classes == 2 else (np.eye(classes, dtype=int) * 20 + 1).tolist()
    return Scorecard(metrics=metrics, confusion=confusion)


def make_record(
    model="qsvm_rqnn_v1", f1=0.9, *, auc=None, params=None, noise=None, started=1, code="c", **fields
):
    """A finished job. A score is the folds' values or their mean; `noise` maps (channel, strength) to one."""
    params = {"model": model, "dataset": "cwru", "protocol": "cv", "resampling": "none", "seed": "0"} | {
        "encoding": "none" if model in CLASSICAL else "best",
        "control": "none",
        **(params or {}),
    }
    count = 5 if params["protocol"] == "cv" else 1
    rng = np.random.default_rng(list(repr(sorted(params.items())).encode()))

    def folds(score):
        return (
            np.array(score) if np.ndim(score) else score + rng.permutation(WOBBLE) if count > 1 else [score]
        )

    classes = fields.get("classes", ["normal", "fault"])
    references = {"constant": card([1 / 3] * count, [0.5] * count)}
    if fields.get("task") == "anomaly":
        references |= {"mahalanobis": card(folds(0.7)), "mean_square": card(folds(0.6))}
        fields.setdefault("percentiles", {level: card(folds(level / 200)) for level in (70, 95, 99)})
    else:
        references["logistic"] = card(folds(min(np.mean(f1), 0.7)), folds(min(auc or 1, 0.7)))
    references |= {name: card(folds(score)) for name, score in fields.pop("references", {}).items()}
    grid = np.linspace(0, 1, 101)
    defaults = {
        "task": "classification",
        "quantum": model not in CLASSICAL,
        "leaking": params["protocol"] == "paper",
        "classes": classes,
        "rows": 100,
        "positives": 20,
        "data_hash": "hash-" + params["dataset"],
        "split_hash": params["dataset"] + params["protocol"] + params["seed"],
        "test_train_ratio": 0.25,
        "model": card(folds(f1), None if auc is None else folds(auc), len(classes)),
        "references": references,
        "noise": [
            NoisePoint(channel=channel, strength=strength, **dict(card(folds(score))))
            for (channel, strength), score in (noise or {}).items()
        ],
        "curves": Curves(true_positive_rate=list(grid**0.2), precision=list(1 - 0.8 * grid**4)),
        "losses": [list(0.2 + rng.uniform(0.5, 1) * 0.8 ** np.arange(20)) for _ in range(count)],
        "choices": [{"threshold": 0.5} | ({} if model in CLASSICAL else {"encoding": "arctan"})] * count,
        "resources": {}
        if model in CLASSICAL
        else {"qubits": 3, "weights": 12, "entanglers": 24, "depth": 40},
        "fit_seconds": 0.1,
    }
    summary = Summary(**defaults | fields)
    return Record(
        run_id=f"{rng.integers(2**60):032x}", params=params, started=started, code=code, summary=summary
    )


@pytest.fixture(scope="session")
def record():
    return make_record


@pytest.fixture
def unlabelled(record):
    """An anomaly model's run on healthy rows alone."""
    run = record("pqae1", task="anomaly", positives=0, classes=["normal"], curves=None)
    summary = run.summary
    for scores in (summary.model, *summary.references.values(), *summary.percentiles.values()):
        scores.metrics = {"false_alarm_rate": scores.metrics["false_alarm_rate"]}
        scores.confusion = [[95, 5], [0, 0]]
    return run
