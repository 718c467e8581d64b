"""A detector as an MLflow model, which `mlflow.pyfunc.load_model` opens through this module."""

import platform
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import pandas as pd
import yaml

from qexp.evaluation.detector import Detector
from qexp.evaluation.detector_files import load_detector


@cache
def model_files() -> dict[str, bytes]:
    """What makes a detector's folder an MLflow model. `log_model` would take seconds to work this out."""
    flavor = {
        "loader_module": __name__,
        "python_version": platform.python_version(),
        "env": {"virtualenv": "python_env.yaml"},
    }
    environment = {
        "python": platform.python_version(),
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    return {
        "MLmodel": yaml.safe_dump({"flavors": {"python_function": flavor}}).encode(),
        "python_env.yaml": yaml.safe_dump(environment).encode(),
        "requirements.txt": f"qexp=={version('qexp')}\n".encode(),
    }


@dataclass(frozen=True)
class DetectorModel:
    """Gives the table that `qexp predict` writes."""

    detector: Detector

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        return self.detector.predict(pd.DataFrame(model_input))


def _load_pyfunc(path: str) -> DetectorModel:
    return DetectorModel(load_detector(path))
