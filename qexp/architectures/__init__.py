"""The models' circuits."""

from qexp.architectures.adaptive import QsvmRqnnAdaptive
from qexp.architectures.base import Architecture
from qexp.architectures.blueprint import Blueprint
from qexp.architectures.circuit_file import CircuitFile
from qexp.architectures.convolutional import Bqae, Pqae, Vqc
from qexp.architectures.feedforward import Qcnn, Qnn, Qsvm
from qexp.architectures.fidelity import FidelityAutoencoder
from qexp.architectures.memory.echo_state import EchoState
from qexp.architectures.memory.qrnn import Qrnn
from qexp.architectures.own import OwnCircuit
from qexp.architectures.pauli_readout import PauliReadout
from qexp.architectures.recurrent import QsvmRqnnV1, QsvmRqnnV2, RqnnV1, RqnnV2
from qexp.architectures.standard.circuit_centric import CircuitCentric
from qexp.architectures.standard.dressed import Dressed
from qexp.architectures.standard.iqp_variational import IqpVariational
from qexp.architectures.standard.reuploading import Reuploading

__all__ = [
    "Architecture",
    "Blueprint",
    "Bqae",
    "CircuitCentric",
    "CircuitFile",
    "Dressed",
    "EchoState",
    "FidelityAutoencoder",
    "IqpVariational",
    "OwnCircuit",
    "PauliReadout",
    "Pqae",
    "Qcnn",
    "Qnn",
    "Qrnn",
    "Qsvm",
    "QsvmRqnnAdaptive",
    "QsvmRqnnV1",
    "QsvmRqnnV2",
    "Reuploading",
    "RqnnV1",
    "RqnnV2",
    "Vqc",
]
