"""Turns the parts of a detector in format 1 into today's, with the same scores."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate

from qexp.data.reader import Reader
from qexp.detector.decisions import Decision
from qexp.detector.detector import Detector
from qexp.errors import unknown
from qexp.learning.conversion import as_arrays
from qexp.preprocessing.columns import Columns
from qexp.preprocessing.preprocessor import Preprocessor
from qexp.preprocessing.steps import Fill, Project


def from_format_1(name: str, fields: dict[str, Any]) -> Any:
    """The object for a stored class and its decoded fields; None if that class has not changed."""
    if name == "Projection":
        return SimpleNamespace(**fields)
    if name == "Classical":
        return fields["estimator"].apply(as_arrays)
    if name == "Detector":
        return _detector(SimpleNamespace(**fields))
    return None


def circuit_from_format_1(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit as format 1 ran it.

    It ran an evolution gate by its product formula. It read every qubit in order, whatever the circuit's
    layout and final measurements said.
    """
    while evolving := [step.name for step in circuit.data if _evolves(step)]:
        circuit = circuit.decompose(evolving)
    if circuit.layout is None and not circuit.num_clbits:
        return circuit
    return QuantumCircuit(circuit.num_qubits).compose(circuit.remove_final_measurements(inplace=False))


def _evolves(step: CircuitInstruction) -> bool:
    if isinstance(step.operation, PauliEvolutionGate):
        return True
    definition = None if step.is_standard_gate() else getattr(step.operation, "definition", None)
    return definition is not None and any(map(_evolves, definition.data))


def _detector(old: SimpleNamespace) -> Detector:
    """Format 1 fused its steps into one matrix, and kept the inputs that never varied apart from it."""
    projection, constants = old.projection, list(old.constants.values())
    sources, levels = projection.columns.sources, projection.columns.levels
    transform = Preprocessor(
        columns=Columns([*sources, *old.constants], [*levels, *[None] * len(constants)]),
        used=np.arange(len(sources)),
        preparation=[Fill(projection.fill)],
        reduction=[Project(projection.fill, projection.matrix, projection.offset)],
    )
    return Detector(
        reader=_reader(old.reader),
        features="cwru_statistics" if old.features == "statistics" else old.features,
        classes=old.classes,
        transform=transform,
        scorer=old.scorer,
        decision=Decision(threshold=old.threshold),
        low=np.append(old.low, constants),
        high=np.append(old.high, constants),
        typical=np.append(old.typical, constants),
        influence=np.append(np.linalg.norm(projection.matrix, axis=1), np.zeros(len(constants))),
        categories=old.categories,
    )


def _reader(stored: Mapping[str, Any]) -> Reader:
    from qexp.data.recordings.reader import RecordingReader
    from qexp.data.sources.images import ImageReader
    from qexp.data.sources.row_reader import TableReader
    from qexp.data.sources.series_reader import SeriesReader

    readers: dict[str, type[Reader]] = {
        "table": TableReader,
        "series": SeriesReader,
        "recordings": RecordingReader,
        "images": ImageReader,
    }
    if stored["kind"] not in readers:
        raise unknown("kind of data in the detector", stored["kind"], readers)
    return readers[stored["kind"]].from_format_1(stored)
