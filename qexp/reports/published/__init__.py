"""The values that the two papers publish, read from the CSV files beside this one."""

import csv
from collections.abc import Mapping
from importlib.resources import files


def _read(name: str, keys: int) -> dict[tuple[str, ...], dict[str, str]]:
    """A file's rows by their first `keys` columns. Its first line names the source."""
    lines = files(__name__).joinpath(f"{name}.csv").read_text("utf-8").splitlines()
    return {tuple(row.values())[:keys]: row for row in csv.DictReader(lines[1:])}


COMPARISON = _read("comparison", 3)
CIRCUITS = _read("circuits", 1)
ABLATION = _read("ablation", 4)
AUTOENCODERS = _read("autoencoders", 2)
STANDARD_MODELS = _read("standard_models", 2)
SKAB = _read("skab", 1)
TSB_AD = _read("tsb_ad", 1)

MODELS = [model for (model,) in CIRCUITS]
DATASETS = list(dict.fromkeys(dataset for dataset, _, _ in COMPARISON))
SOURCE = "Published (leaking)"
CWRU_NOTE = "The paper does not name its CWRU class pair, so its values stand beside both of ours."
SHAPE = {"model.timesteps": "4", "model.layers": "2"}
_CONDITIONS = {"control": "none", "engine.shots": "null", "engine.device": "null"}


def dataset_of(params: Mapping[str, str]) -> str:
    """The name under which the paper's scores for a run's data set are filed."""
    return {"cwru_severity": "cwru"}.get(params["dataset"], params["dataset"])


def comparable(params: Mapping[str, str], shape: Mapping[str, str] = SHAPE) -> bool:
    """Whether a run has the paper's shape of circuit, and no control, shots or device."""
    return all(params.get(key, value) == value for key, value in {**_CONDITIONS, **shape}.items())
