"""The models' circuits."""

from qexp.architectures.adaptive import QsvmRqnnAdaptive
from qexp.architectures.base import Architecture
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.convolutional import Bqae, Pqae, Vqc
from qexp.architectures.feedforward import Qcnn, Qnn, Qsvm
from qexp.architectures.fidelity import FidelityAutoencoder
from qexp.architectures.own import OwnCircuit
from qexp.architectures.recurrent import QsvmRqnnV1, QsvmRqnnV2, RqnnV1, RqnnV2

__all__ = [
    "Architecture",
    "Blueprint",
    "Bqae",
    "FidelityAutoencoder",
    "OwnCircuit",
    "Pqae",
    "Qcnn",
    "Qnn",
    "Qsvm",
    "QsvmRqnnAdaptive",
    "QsvmRqnnV1",
    "QsvmRqnnV2",
    "RqnnV1",
    "RqnnV2",
    "Vqc",
]
