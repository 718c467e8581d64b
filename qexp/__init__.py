"""Find out whether a small quantum model detects faults or anomalies in your data."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qexp.cli.api import run
    from qexp.detector.detector import Detector, Live
    from qexp.detector.files import load_detector
    from qexp.learning.estimators import QuantumAutoencoder, QuantumClassifier
    from qexp.learning.kernels import AdaptiveKernelClassifier, DensityAutoencoder, KernelSvm
    from qexp.preprocessing.resampling import QSMOTE

__all__ = [
    "QSMOTE",
    "AdaptiveKernelClassifier",
    "DensityAutoencoder",
    "Detector",
    "KernelSvm",
    "Live",
    "QuantumAutoencoder",
    "QuantumClassifier",
    "load_detector",
    "run",
]

# Each is imported when first asked for, so that `qexp --help` loads none of their libraries.
_MODULES = {
    "QSMOTE": "preprocessing.resampling",
    "AdaptiveKernelClassifier": "learning.kernels",
    "DensityAutoencoder": "learning.kernels",
    "Detector": "detector.detector",
    "KernelSvm": "learning.kernels",
    "Live": "detector.detector",
    "QuantumAutoencoder": "learning.estimators",
    "QuantumClassifier": "learning.estimators",
    "load_detector": "detector.files",
    "run": "cli.api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'qexp' has no attribute '{name}'")
    return resolve_name(f"qexp.{_MODULES[name]}:{name}")
