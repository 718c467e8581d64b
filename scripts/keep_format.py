"""Save a detector of each kind, and a run summary, for the tests to open in every later release.

Run it once for a new format version: `python -m scripts.keep_format`.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from qexp.cli.main import main
from qexp.evaluation.detector_files import FORMAT_VERSION

MODELS = "qsvm_rqnn_v1 qsvm_rqnn_v2 qsvm_qnn qsvm_rqnn_adaptive bqae2 cae2 nn qae_fidelity qsvc logistic"


def keep(archive: Path) -> None:
    """Train on a small three-class table, in the working directory, and pack the results."""
    rng, state = np.random.default_rng(0), np.arange(60) % 3
    rows = pd.DataFrame(rng.normal(size=(60, 4)) + state[:, None], columns=list("abcd")).round(2)
    rows = rows.assign(mode=rng.choice(["idle", "load"], 60), state=np.array(["ok", "hot", "worn"])[state])
    Path("kept").mkdir()
    rows.to_csv("kept/rows.csv", index=False)
    for model in MODELS.split():
        data = ["dataset=table", "dataset.path=kept/rows.csv", "dataset.label=state"]
        data += ["dataset.negative=ok"] * (model != "qsvm_qnn")
        for words in (
            [f"model={model}", "protocol=holdout", *data],
            ["export", "latest", "--out", f"kept/{model}"],
            ["predict", f"kept/{model}", "kept/rows.csv", "--out", f"kept/{model}.csv"],
        ):
            if main(words):
                raise SystemExit(f"qexp {' '.join(words)} failed")
    shutil.copy(next(Path("mlruns").rglob("summary.json")), "kept")
    shutil.make_archive(str(archive), "xztar", "kept")


if __name__ == "__main__":
    target = Path(__file__).parents[1] / "tests" / "stored" / f"format-{FORMAT_VERSION}"
    with TemporaryDirectory() as scratch, chdir(scratch):
        keep(target)
