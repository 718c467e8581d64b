"""Save a detector of each kind, a run summary and the guides, for the tests to try in every later release.

Run it once for a new format version: `python -m scripts.keep_format`.
"""

import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import qexp
from qexp.cli.main import main
from qexp.migration import FORMAT

TWO_CLASSES = (
    "qsvm_rqnn_v1 qsvm_rqnn_v2 qsvm_rqnn_adaptive bqae2 cae2 nn qae_fidelity qsvc logistic svm mahalanobis "
    "constant knn lof boosting qae_density qkernel_adaptive reuploading dressed projected_kernel"
)
TABLE = "dataset=table", "dataset.path=kept/rows.csv", "dataset.label=state"
SERIES = "dataset=series", "dataset.path=kept/series.csv", "dataset.label=state"
SMALL = "model.qubits=4", "model.landmarks=8"
LOG = "dataset=log", "dataset.path=kept/signal.csv", "dataset.time=time"
WINDOWS = "dataset=recordings", *LOG[1:], "dataset.window=16", "model=mahalanobis"


def cases() -> dict[str, tuple[str, ...]]:
    """The command line that trains each detector."""
    found: dict[str, tuple[str, ...]]
    found = {model: (*TABLE, "dataset.negative=ok", f"model={model}") for model in TWO_CLASSES.split()}
    found |= {f"{model}-3": (*TABLE, f"model={model}") for model in ("qsvm_qnn", "logistic", "svm")}
    for model in "random_forest", "isolation_forest":
        found[model] = (*TABLE, f"model={model}", "model.n_estimators=3")
    for model in "qae_density", "qkernel_adaptive":
        found[model] += SMALL
    return found | {
        "samples": (*SERIES, "model=logistic", "preprocessing.series=plain"),
        "statistics": (*SERIES, "model=logistic", "preprocessing=statistics"),
        "rocket": (*SERIES, "model=logistic", "preprocessing.components=2", "dataset.path=kept/few.csv"),
        "qrnn": (*SERIES, "model=qrnn", "model.memory=2"),
        "esn": (*SERIES, "model=esn"),
        "windows": WINDOWS,
        "bands": (*WINDOWS, "preprocessing=bands", "preprocessing.bands=2"),
        "log": (*LOG, "model=qae_density", *SMALL),
        "forecast": (*LOG, "model=forecast"),
        "conditions": (*LOG, "model=mahalanobis", "dataset.conditions=[x]"),
    }


def write_inputs() -> None:
    """A table of three classes, a file of series, and a recording."""
    rng, state = np.random.default_rng(0), np.arange(60) % 3
    rows = pd.DataFrame(rng.normal(size=(60, 4)) + state[:, None], columns=list("abcd")).round(2)
    names = np.array(["ok", "hot", "worn"])[state]
    rows.assign(mode=rng.choice(["idle", "load"], 60), spare=1.5, state=names).to_csv(
        "kept/rows.csv", index=False
    )
    series = pd.DataFrame(rng.normal(size=(60, 12)) * (1 + state[:, None] % 2)).round(2).add_prefix("t")
    series.assign(state=state % 2).to_csv("kept/series.csv", index=False)
    series.assign(state=state % 2)[:15].to_csv("kept/few.csv", index=False)  # each adds 10,000 numbers
    signal = pd.DataFrame(rng.normal(size=(800, 2)), columns=["x", "y"]).round(2)
    signal.assign(time=np.arange(800) / 100).to_csv("kept/signal.csv", index=False)


def keep(archive: Path) -> None:
    """Train and score each case in the working directory, and pack the results."""
    Path("kept").mkdir()
    write_inputs()
    inputs = {}
    for name, words in cases().items():
        path = next(word.partition("=")[2] for word in reversed(words) if word.startswith("dataset.path="))
        inputs[name] = Path(path).name
        for command in (
            [*words, "protocol=holdout"],
            ["export", "latest", "--out", f"kept/{name}"],
            ["predict", f"kept/{name}", path, "--out", f"kept/{name}.scores.csv"],
        ):
            if main(command):
                raise SystemExit(f"qexp {' '.join(command)} failed")
    Path("kept/inputs.json").write_text(json.dumps(inputs), encoding="utf-8")
    shutil.copy(next(Path("mlruns").rglob("summary.json")), "kept")
    for guide in (Path(qexp.__file__).parents[1] / "docs").glob("guide-*.md"):
        shutil.copy(guide, "kept")
    shutil.make_archive(str(archive), "xztar", "kept")


if __name__ == "__main__":
    target = Path(__file__).resolve().parents[1] / "tests" / "stored" / f"format-{FORMAT}"
    with TemporaryDirectory() as scratch, chdir(scratch):
        keep(target)
