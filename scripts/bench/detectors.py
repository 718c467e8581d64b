"""Detectors for the scoring suites, fitted and exported by the command line."""

from functools import cache
from pathlib import Path

from scripts.bench.inputs import LABELLED, sensor_file
from scripts.bench.processes import QEXP, run


@cache
def exported(model: str) -> Path:
    """The folder of a detector for `inputs.sensors`."""
    data = "dataset=table", f"dataset.path={sensor_file(2_000, seed=1)}", *LABELLED
    run(QEXP, *data, f"model={model}", "protocol=holdout", "engine=batched")
    run(QEXP, "export", "latest", "--out", model)
    return Path(model).absolute()
