"""A detector as an MLflow model, which `mlflow.pyfunc.load_model` opens through this module."""

import json
import platform
from dataclasses import dataclass
from typing import Any

import pandas as pd
import yaml

from qexp.detector.detector import Detector
from qexp.detector.files import load_detector
from qexp.errors import UserError
from qexp.tracking.requirements import requirements


def model_files(detector: Detector) -> dict[str, bytes]:
    """What makes a detector's folder an MLflow model. `log_model` would take seconds to work this out."""
    flavor = {
        "loader_module": __name__,
        "python_version": platform.python_version(),
        "env": {"virtualenv": "python_env.yaml", "conda": "conda.yaml"},
    }
    environment = {
        "python": platform.python_version(),
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    needed = requirements()
    conda = {
        "name": "qexp",
        "channels": ["conda-forge"],
        "dependencies": [f"python={platform.python_version()}", "pip", {"pip": needed}],
    }
    model = {"flavors": {"python_function": flavor}, "signature": _signature(detector)}
    return {
        "MLmodel": yaml.dump(model, Dumper=yaml.CSafeDumper).encode(),
        "python_env.yaml": yaml.safe_dump(environment).encode(),
        "conda.yaml": yaml.safe_dump(conda).encode(),
        "requirements.txt": "".join(f"{line}\n" for line in needed).encode(),
    }


def _signature(detector: Detector) -> dict[str, str | None]:
    outputs = {
        "score": "double",
        "prediction": "long" if len(detector.classes) == 2 else "string",
        "drivers": "string",
        "out_of_range": "long",
        "out_of_range_input": "string",
        "gaps": "long",
    }
    signature: dict[str, str | None] = {"inputs": None, "params": None}
    signature["outputs"] = json.dumps([{"name": name, "type": kind} for name, kind in outputs.items()])
    plan = detector.reader.plan
    if plan and plan.named and not plan.log and not plan.series:
        # As "double", MLflow would refuse a column of whole numbers. The reader checks the cells itself.
        names = dict.fromkeys([*plan.ids, *plan.inputs])
        inputs = [{"name": name, "type": "any", "required": name in plan.inputs} for name in names]
        signature["inputs"] = json.dumps(inputs)
    return signature


@dataclass(frozen=True)
class DetectorModel:
    """Gives the table that `qexp predict` writes."""

    detector: Detector

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """See `Detector.predict`."""
        from mlflow.exceptions import MlflowException

        try:
            table = self.detector.predict(model_input)
        except UserError as error:  # a served model shows its caller the message of no other kind of error
            raise MlflowException.invalid_parameter_value(str(error)) from error
        # A server would write the score of a row with no input as NaN, which is not JSON.
        for name in table.columns[table.isna().any()]:
            table[name] = table[name].astype(object).where(table[name].notna(), None)
        return table


def _load_pyfunc(path: str) -> DetectorModel:
    return DetectorModel(load_detector(path))
